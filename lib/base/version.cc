#include "base/version.h"

namespace hpcsched {

absl::string_view Version() { return HPCSCHED_VERSION; }

}  // namespace hpcsched
