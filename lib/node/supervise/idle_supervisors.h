// Supervisors that have stayed after a step, each in its own cgroup. They spare the next steps a
// fork and a new cgroup, which cost about as much as a short task itself.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include <absl/time/time.h>

#include "io/loop/event_loop.h"
#include "io/net/channel.h"
#include "os/cgroup.h"

namespace hpcsched::node {

struct IdleSupervisor {
  io::Channel link;  // The supervisor ends when this closes.
  os::Cgroup cgroup;
};

// One that has waited for a second is dismissed.
class IdleSupervisors {
 public:
  explicit IdleSupervisors(io::EventLoop& loop) : timer_(loop, [this] { Tidy(); }) {}

  void Add(IdleSupervisor supervisor);
  // The one that came last, of those that still live.
  std::optional<IdleSupervisor> Take();
  bool empty() const { return waiting_.empty(); }
  // Waits a moment for their cgroups to be gone.
  void DismissAll();

 private:
  struct Waiting {
    IdleSupervisor supervisor;
    absl::Time until;
  };

  void Tidy();
  void DismissOldest();
  void RemoveCgroups();

  std::deque<Waiting> waiting_;  // The oldest first.
  std::vector<os::Cgroup> dismissed_;
  bool tidy_is_due_ = false;
  io::Timer timer_;
};

}  // namespace hpcsched::node
