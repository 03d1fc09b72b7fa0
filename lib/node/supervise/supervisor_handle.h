// The daemon's hold on one supervisor and all its processes, from its start (or its discovery after
// a restart) until nothing of it is left.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "io/loop/event_loop.h"
#include "io/loop/link.h"
#include "node/reconcile/actions.h"
#include "node/supervise/idle_supervisors.h"
#include "os/cgroup.h"
#include "os/log/log.h"
#include "os/process_tree.h"
#include "protocol/supervisor.h"

namespace hpcsched::node {

// Where a work item's things are. A supervisor that is found says so in its claim.
struct WorkTraces {
  std::string claim_file;
  std::string boot_id;
  std::optional<os::Cgroup> cgroup;
  std::string scratch_dir;
  UserId owner;
  bool may_stay = false;  // As in its launch spec.
};

class SupervisorHandle {
 public:
  // Called from the event loop only, never from within a call to the handle.
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void Detached(const WorkId& work) = 0;
    virtual void Closing(const WorkId& work) = 0;
    // Of an extern supervisor.
    virtual void Ready(const WorkId& /*work*/) {}
    // Its resident memory has changed.
    virtual void Measured(const WorkId& work) = 0;
    // Takes over a supervisor that has stayed. On false it ends with its work item.
    virtual bool Keep(IdleSupervisor /*supervisor*/) { return false; }
    // May destroy the handle.
    virtual void Ended(const WorkId& work, WorkEnd end) = 0;
  };

  // With no link, it looks for the supervisor that the claim names.
  SupervisorHandle(io::EventLoop& loop, os::Log& log, Observer& observer, WorkId id,
                   WorkTraces traces, std::optional<io::Channel> link);

  const WorkTraces& traces() const { return traces_; }

  // Both do nothing while there is no link; the caller is then closed.
  void Send(const Order& order);
  void HandOver(os::Fd caller, ConnectionOrder order = {});
  // False unless `peer` is this work item's supervisor.
  bool Reattach(io::Channel link, pid_t peer);

  // So that a supervisor that has not claimed its work item yet never will.
  void DropLink() { link_.reset(); }
  void Force();

  // Nothing if its supervisor is not alive.
  std::optional<InspectedStep> Inspect() const;
  // What its processes held when they were last measured.
  uint64_t rss_bytes() const { return end_ ? 0 : memory_.rss_bytes; }
  // No more than they can still hold, by a quick look at each.
  uint64_t RecheckRssBytes();
  uint64_t job_peak_rss_bytes() const { return memory_.peaks.job_peak_rss_bytes; }
  // All the job's steps on the node hold this much now. Only in answer to Measured.
  void NoteJobMemory(uint64_t rss_bytes);

 private:
  void Pump();
  void OfferSupervisor();
  void Examine();
  void Adopt(pid_t supervisor);
  void NoteLoss(const std::optional<ClaimHeader>& header);
  void Sweep();
  std::optional<pid_t> FindSupervisor() const;

  io::EventLoop& loop_;
  os::Log& log_;
  Observer& observer_;
  const WorkId id_;
  WorkTraces traces_;
  std::optional<io::Link> link_;
  int untaken_callers_ = 0;
  // For a supervisor that an earlier daemon started.
  std::optional<pid_t> adopted_;
  os::Fd adopted_process_;
  std::optional<io::Watch> adopted_watch_;

  MemoryReport memory_;
  uint64_t rechecked_rss_bytes_ = 0;
  absl::Time recheck_stands_until_ = absl::InfinitePast();
  std::optional<WorkEnd> end_;
  std::string last_words_;  // Of one in which a plugin has crashed.
  bool forced_ = false;
  bool supervisor_gone_ = false;
  std::vector<os::ProcessInfo> doomed_;  // Killed without a cgroup, and not yet seen to end.
  absl::Duration pause_ = absl::Microseconds(200);
  io::Timer timer_;
};

}  // namespace hpcsched::node
