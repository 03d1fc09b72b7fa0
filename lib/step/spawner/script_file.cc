#include "step/spawner/script_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <string>

#include "base/path.h"
#include "base/status_macros.h"
#include "os/fd.h"
#include "os/file.h"
#include "os/users.h"

namespace hpcsched::step {
namespace {

bool FileHoldsExactly(const std::string& path, absl::string_view text) {
  const os::Fd file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  if (!file) return false;
  const absl::StatusOr<std::string> found = os::ReadToEnd(file.get(), text.size());
  return found.ok() && *found == text;
}

}  // namespace

absl::Status ProvideBatchScript(const Assignment& assignment, absl::string_view text,
                                bool may_have_spare) {
  const std::string& path = assignment.script_file;
  if (may_have_spare && FileHoldsExactly(path, text)) return absl::OkStatus();
  unlink(path.c_str());  // The spare may also be from a daemon that died before the job began.
  RETURN_IF_ERROR(os::MakeDirectories(std::string(DirName(path)), kScriptFolderMode));
  ASSIGN_OR_RETURN(const os::Fd file, os::Open(path, O_WRONLY | O_CREAT | O_EXCL, kScriptFileMode));
  const Identity& owner = *assignment.run.facts->owner;
  if (owner.user != os::CurrentUser() &&
      fchown(file.get(), owner.user.value(), owner.group.value()) != 0) {
    return os::ErrnoError(path);
  }
  return os::WriteAll(file.get(), text);
}

}  // namespace hpcsched::step
