// A batch job's script in the node's spool.
#pragma once

#include <sys/types.h>

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

#include "protocol/supervisor.h"

namespace hpcsched::step {

inline constexpr mode_t kScriptFolderMode = 0711;
inline constexpr mode_t kScriptFileMode = 0500;

// Makes `assignment.script_file`, which only the job's user can read and execute. With
// `may_have_spare`, the daemon may have put an earlier job's there, which is kept if it is the
// same.
absl::Status ProvideBatchScript(const Assignment& assignment, absl::string_view text,
                                bool may_have_spare);

}  // namespace hpcsched::step
