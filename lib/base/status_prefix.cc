#include "base/status_prefix.h"

#include <absl/strings/str_cat.h>

namespace hpcsched {

absl::Status WithPrefix(absl::string_view prefix, const absl::Status& status) {
  return {status.code(), absl::StrCat(prefix, status.message())};
}

}  // namespace hpcsched
