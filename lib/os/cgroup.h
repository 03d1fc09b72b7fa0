// Control groups of version 2, each named by its folder.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "os/fd.h"
#include "os/process_tree.h"

namespace hpcsched::os {

struct DeviceNumber {
  bool block = false;
  uint32_t major = 0;
  uint32_t minor = 0;

  friend bool operator==(const DeviceNumber&, const DeviceNumber&) = default;
};
// Nothing for a path that is not a device file.
std::optional<DeviceNumber> DeviceNumberOf(const std::string& path);

struct CpuTimes {
  absl::Duration user;
  absl::Duration system;
};

// A name only: it neither makes nor removes the group unless asked to.
class Cgroup {
 public:
  explicit Cgroup(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  Cgroup Child(absl::string_view name) const;
  Cgroup Parent() const;

  // It is no error if the group exists.
  absl::Status Make() const;
  // Removes it and the groups below it, as far as they hold no process. True if it is gone.
  bool Remove() const;

  absl::Status Set(absl::string_view file, absl::string_view value) const;
  // Empty if it cannot be read.
  std::string Get(absl::string_view file) const;
  // Refuses these devices to its processes, and leaves every other as it was. Needs root.
  absl::Status DenyDevices(std::span<const DeviceNumber> devices) const;

  // Those in it and in the groups below it.
  std::vector<pid_t> Processes() const;
  // Whether it has that process, no other, and no group below it.
  bool HoldsOnly(pid_t process) const;
  // SIGKILL to all its processes.
  void Kill() const;
  // Whether the memory controller covers it.
  bool CountsMemory() const;
  uint64_t OutOfMemoryKills() const;
  // Of every process that has ever been in it.
  CpuTimes UsedCpuTimes() const;

 private:
  std::vector<Cgroup> Children() const;

  std::string path_;
};

// What `leader` has started: the others in its group if it has one, and else its descendants.
std::vector<ProcessInfo> ProcessesOf(pid_t leader, const std::optional<Cgroup>& group);

struct CgroupHierarchy {
  Cgroup top;
  Cgroup own;  // This process's.
};
// NotFound if no version 2 hierarchy is mounted.
absl::StatusOr<CgroupHierarchy> FindCgroupHierarchy();
// The same, from the text of /proc/self/mountinfo and /proc/self/cgroup.
absl::StatusOr<CgroupHierarchy> ParseCgroupHierarchy(absl::string_view mounts,
                                                     absl::string_view membership);

// As fork, with the child born in the group whose folder is open as `group`; moving a process there
// afterwards would cost thirty times as much. Only for a process that has one thread.
absl::StatusOr<pid_t> ForkInto(const Fd& group);

}  // namespace hpcsched::os
