#include "os/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <memory>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/path.h"
#include "base/status_macros.h"
#include "os/file.h"
#include "os/kernel_text.h"

namespace hpcsched::os {

Cgroup Cgroup::Child(absl::string_view name) const {
  return Cgroup(absl::StrCat(path_, "/", name));
}

Cgroup Cgroup::Parent() const { return Cgroup(std::string(DirName(path_))); }

absl::Status Cgroup::Make() const {
  if (mkdir(path_.c_str(), 0755) != 0 && errno != EEXIST) {
    return ErrnoError(absl::StrCat("cannot make the cgroup ", path_));
  }
  return absl::OkStatus();
}

bool Cgroup::Remove() const {
  const auto remove_leaf = [this] { return rmdir(path_.c_str()) == 0 || errno == ENOENT; };
  if (remove_leaf()) return true;
  for (const Cgroup& child : Children()) child.Remove();
  return remove_leaf();
}

absl::Status Cgroup::Set(absl::string_view file, absl::string_view value) const {
  const std::string path = absl::StrCat(path_, "/", file);
  ASSIGN_OR_RETURN(const Fd control, Open(path, O_WRONLY));
  if (write(control.get(), value.data(), value.size()) < 0) {
    return ErrnoError(absl::StrCat("cannot write '", value, "' to ", path));
  }
  return absl::OkStatus();
}

std::string Cgroup::Get(absl::string_view file) const {
  return ReadKernelFile(absl::StrCat(path_, "/", file));
}

std::vector<Cgroup> Cgroup::Children() const {
  std::vector<Cgroup> children;
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(path_.c_str()), closedir);
  if (!directory) return children;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): safe on a stream that no other thread has.
  while (const dirent* entry = readdir(directory.get())) {
    const absl::string_view name = entry->d_name;
    if (entry->d_type == DT_DIR && name != "." && name != "..") children.push_back(Child(name));
  }
  return children;
}

std::vector<pid_t> Cgroup::Processes() const {
  std::vector<pid_t> pids = ParsePids(Get("cgroup.procs"));
  for (const Cgroup& child : Children())
    std::ranges::copy(child.Processes(), std::back_inserter(pids));
  return pids;
}

bool Cgroup::HoldsOnly(pid_t process) const {
  // Each folder below would add a link.
  struct stat folder{};
  return stat(path_.c_str(), &folder) == 0 && folder.st_nlink == 2 &&
         Get("cgroup.procs") == absl::StrCat(process, "\n");
}

void Cgroup::Kill() const {
  if (Set("cgroup.kill", "1").ok()) return;
  for (const pid_t pid : Processes()) kill(pid, SIGKILL);  // Kernels before 5.14.
}

bool Cgroup::CountsMemory() const {
  // A process's first error costs it abseil's whole table of messages, and every step comes here.
  return access(absl::StrCat(path_, "/memory.events").c_str(), F_OK) == 0;
}

uint64_t Cgroup::OutOfMemoryKills() const {
  if (!CountsMemory()) return 0;
  return NumberAfterKey(Get("memory.events"), "oom_kill").value_or(0);
}

CpuTimes Cgroup::UsedCpuTimes() const {
  const std::string times = Get("cpu.stat");
  const auto read = [&](absl::string_view key) {
    return absl::Microseconds(NumberAfterKey(times, key).value_or(0));
  };
  return {.user = read("user_usec"), .system = read("system_usec")};
}

std::vector<ProcessInfo> ProcessesOf(pid_t leader, const std::optional<Cgroup>& group) {
  if (!group) return Descendants(leader);
  std::vector<ProcessInfo> processes;
  for (const pid_t member : group->Processes()) {
    if (member == leader) continue;
    if (std::optional<ProcessInfo> process = InspectProcess(member))
      processes.push_back(*std::move(process));
  }
  return processes;
}

absl::StatusOr<CgroupHierarchy> FindCgroupHierarchy() {
  return ParseCgroupHierarchy(ReadKernelFile("/proc/self/mountinfo"),
                              ReadKernelFile("/proc/self/cgroup"));
}

absl::StatusOr<CgroupHierarchy> ParseCgroupHierarchy(absl::string_view mounts,
                                                     absl::string_view membership) {
  std::optional<absl::string_view> own;
  for (absl::string_view line : absl::StrSplit(membership, '\n')) {
    if (absl::ConsumePrefix(&line, "0::")) own = absl::StripSuffix(line, "/");
  }
  for (const absl::string_view line : absl::StrSplit(mounts, '\n')) {
    const std::vector<absl::string_view> fields = absl::StrSplit(line, ' ');
    if (!own || !absl::StrContains(line, " - cgroup2 ") || fields.size() < 5) continue;
    // A container may mount only its own part of the hierarchy.
    absl::string_view below = *own;
    if (!absl::ConsumePrefix(&below, absl::StripSuffix(fields[3], "/"))) continue;
    if (!below.empty() && (below.front() != '/' || absl::StartsWith(below, "/.."))) continue;
    return CgroupHierarchy{.top = Cgroup(std::string(fields[4])),
                           .own = Cgroup(absl::StrCat(fields[4], below))};
  }
  return absl::NotFoundError("no cgroup v2 hierarchy is mounted");
}

absl::StatusOr<pid_t> ForkInto(const Fd& group) {
  clone_args arguments{};
  arguments.flags = CLONE_INTO_CGROUP;
  arguments.exit_signal = SIGCHLD;
  arguments.cgroup = static_cast<uint64_t>(group.get());
  // The C library keeps the thread's id there, and its own fork has the kernel renew it.
  if (int* thread_id = nullptr;
      prctl(PR_GET_TID_ADDRESS, &thread_id) == 0 && thread_id != nullptr) {
    arguments.flags |= CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID;
    arguments.child_tid = reinterpret_cast<uintptr_t>(thread_id);
  }
  const auto child = static_cast<pid_t>(syscall(SYS_clone3, &arguments, sizeof arguments));
  if (child < 0) return ErrnoError("cannot fork into a cgroup");
  return child;
}

}  // namespace hpcsched::os
