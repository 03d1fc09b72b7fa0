#include "os/limits.h"

#include <sys/resource.h>

#include <absl/strings/str_cat.h>
#include <absl/strings/string_view.h>

namespace hpcsched::os {
namespace {

absl::Status RaiseLimit(__rlimit_resource_t resource, uint64_t needed, absl::string_view name) {
  rlimit limit{};
  getrlimit(resource, &limit);
  const rlim_t most = limit.rlim_max < needed ? needed : limit.rlim_max;
  const rlimit raised{.rlim_cur = most, .rlim_max = most};
  if (setrlimit(resource, &raised) == 0 || limit.rlim_cur >= needed) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat("the limit on ", name, " is ", limit.rlim_max,
                                                   " and cannot be raised, but ", needed,
                                                   " are needed"));
}

}  // namespace

absl::Status RaiseOpenFileLimit(uint64_t needed) {
  return RaiseLimit(RLIMIT_NOFILE, needed, "open files (ulimit -n)");
}

absl::Status RaiseProcessLimit(uint64_t needed) {
  return RaiseLimit(RLIMIT_NPROC, needed, "processes (ulimit -u)");
}

uint64_t OpenFileLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

}  // namespace hpcsched::os
