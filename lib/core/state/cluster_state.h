// All that the controller knows. The operations on it are in the other files of this folder, one
// subject each; they change jobs through records.h alone.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/time/time.h>

#include "config/logging.h"
#include "config/power.h"
#include "config/settings.h"
#include "core/state/dependents.h"
#include "core/state/inputs.h"
#include "core/state/job_index.h"
#include "core/state/job_table.h"
#include "core/state/published_nodes.h"
#include "core/state/timer_queue.h"
#include "hpcsched/config.h"
#include "hpcsched/policy.h"
#include "model/common_parts.h"
#include "model/node_status.h"
#include "protocol/effects.h"
#include "protocol/queries.h"

namespace hpcsched::core {

struct Accounts;
struct SchedulerContext;

// Ids in the order of their first mention, so that a seed replays exactly.
template <typename Id>
class WorkList {
 public:
  void Add(Id id) {
    if (ascending_ == order_.size() && (order_.empty() || order_.back() < id)) {
      ++ascending_;
    } else if (order_.back() == id || IsAmongAscending(id) || !listed_.insert(id).second) {
      return;
    }
    order_.push_back(id);
  }
  bool empty() const { return order_.empty(); }
  Id Pop() {
    const Id id = order_.front();
    order_.pop_front();
    if (ascending_ > 0) {
      --ascending_;
    } else {
      listed_.erase(id);
    }
    return id;
  }

 private:
  bool IsAmongAscending(Id id) const {
    return std::binary_search(order_.begin(), order_.begin() + static_cast<ptrdiff_t>(ascending_),
                              id);
  }

  std::deque<Id> order_;
  // So many at the front are in order, as when a whole queue is listed, and need no hashing.
  size_t ascending_ = 0;
  absl::flat_hash_set<Id> listed_;  // The others.
};

// A step that a node has not finished, and the node's position in its layout.
struct StepPresence {
  StepId step;
  uint32_t position = 0;
};

// A run that a node should have, and the node's position in its allocation.
struct RunPresence {
  uint32_t position = 0;
  absl::InlinedVector<StepPresence, 2> steps;
  bool setup_sent = false;
  bool known = false;  // The node listed it, or was sent it, on this connection.
  bool changed = true;
  uint32_t signals_delivered = 0;
};

// What a node's pings prove, by the rules of protocol/fencing.h.
struct Pings {
  std::optional<absl::Time> unanswered;  // In the node's own time.
  absl::Time last = absl::InfinitePast();
  // In this span it cannot have told another node that it misses the controller.
  absl::Time in_touch_from = absl::InfiniteFuture();
  absl::Time in_touch_until = absl::InfinitePast();
};

// The controller's side of one node's wanted state.
struct NodeLink {
  std::optional<PeerId> peer;
  absl::btree_map<RunId, RunPresence> runs;
  absl::btree_set<RunId> stale;  // Given up by the controller, and not yet reported clean.
  std::vector<RunId> forget;
  bool send_all = false;
  bool config_changed = false;
  bool dynamic_nodes_changed = false;
  std::optional<absl::Time> silent_since;
  Pings pings;
};

struct Watcher {
  PeerId peer;
  bool attached = false;
  std::optional<StepNumber> step;

  friend bool operator==(const Watcher&, const Watcher&) = default;
};

// A submission whose answer waits for the scheduler's first look at the job.
struct OpenSubmission {
  PeerId peer;
  RequestId request;
  std::vector<std::string> warnings;
  bool immediate = false;
  uint64_t passes_before = 0;
};

// See core/queue/releases.h.
struct PendingRelease {
  absl::Time began;
  std::optional<UserId> by_client_of;  // Whose srun or salloc has given it back.
  absl::btree_set<JobId> successors;
};

// The records of an array that wait for nothing but their turn. See core/queue/throttle.h.
struct ThrottleLine {
  std::shared_ptr<const JobRequest> request;  // Of those that are offered or parked.
  absl::btree_set<JobId> offered;
  absl::btree_set<JobId> parked;
  absl::btree_set<JobId> unlike;
};

struct WaitingStep {
  PeerId peer;
  RequestId id;
  CreateStepRequest request;
  bool told = false;
};

// See core/admin/dynamic_nodes.h.
struct WaitingJoin {
  PeerId peer;
  RequestId id;
  std::shared_ptr<const Identity> caller;
  JoinRequest request;
};

// What connected clients want of one job. An array's and a heterogeneous job's are under its id.
struct JobClients {
  std::vector<Watcher> watchers;
  std::deque<WaitingStep> waiting_steps;
  ClientProcess submitter;
  // When the job, or a step, ends for want of its client.
  std::optional<absl::Time> abandoned_at;
  absl::btree_map<StepNumber, absl::Time> steps_abandoned_at;
};

// What listeners know of a job. See core/state/events.h.
struct ToldOfJob {
  JobState state = JobState::kPending;
  bool held = false;

  friend bool operator==(const ToldOfJob&, const ToldOfJob&) = default;
};

// See core/admin/periods.h.
struct OpenPeriods {
  uint64_t last_number = 0;
  ConfigPtr config;  // The one that they were last compared with.
  std::optional<RecordedPeriod> cluster;
  absl::btree_map<std::string, RecordedPeriod> nodes;
  absl::btree_map<std::string, RecordedPeriod> reservations;
  std::vector<NodeIndex> emptying;  // Out of service, but with jobs.
};

// See core/nodes/power.h. What is by NodeIndex is of `config`.
struct PowerSaving {
  ConfigPtr config;
  uint64_t config_generation = 0;
  bool enabled = false;
  std::vector<config::PowerTimes> times;
  config::ExcludedNodes excluded;
  // By the name of each of their nodes, the jobs that wait for some node to come up.
  absl::flat_hash_map<std::string, absl::btree_set<JobId>> awaiting;
  // Nodes that are powering up, but whose daemons have stayed connected all along.
  absl::flat_hash_set<std::string> stayed_connected;
  // When each node of the last minute was.
  std::deque<absl::Time> resumed;
  std::deque<absl::Time> suspended;
  bool has_looked = false;
  absl::Time earliest_look = absl::InfinitePast();
  absl::Time next_look = absl::InfiniteFuture();
};

// What a plain copy duplicates.
struct ClusterValues {
  ConfigPtr config;
  uint64_t config_generation = 0;
  uint64_t file_generation = 0;  // Counts only the configurations that were read from the file.
  ControllerOptions options;
  absl::Time booted;
  absl::Time now;
  Statistics statistics;
  Logging logging;
  ClusterRecord cluster;
  OpenPeriods periods;
  PowerSaving power;
  std::shared_ptr<const Crontabs> crontabs = std::make_shared<const Crontabs>();

  JobTable jobs;
  JobIndex index;
  CommonParts common_parts;
  std::deque<std::pair<absl::Time, RunId>> finished;  // In the order that they are purged.
  Dependents dependents;
  UnsavedNews unsaved_news;
  absl::flat_hash_map<JobId, ThrottleLine> throttled;  // By array.
  std::deque<Call> unfinished_calls;                   // See ControllerOptions::jobs_per_turn.
  uint64_t passes_begun = 0;
  uint64_t passes_finished = 0;
  bool pass_under_way = false;
  bool policy_woken = false;               // The time has come for which it asked for a pass.
  std::vector<EndedJob> ends_during_pass;  // The policy hears of them after it.
  bool priorities_scheduled = false;
  bool shutting_down = false;  // No job starts, and the controller stops when none is active.
  TimerQueue timers;

  std::vector<NodeStatus> nodes;
  PublishedNodes published_nodes;
  std::vector<NodeLink> links;
  absl::flat_hash_map<PeerId, NodeIndex> node_of_peer;
  std::vector<WaitingJoin> joins;

  absl::flat_hash_map<JobId, JobClients> clients;
  absl::flat_hash_map<PeerId, absl::btree_set<JobId>> jobs_of_peer;
  absl::btree_map<JobId, OpenSubmission> open_submissions;
  absl::btree_map<JobId, PendingRelease> releases;  // By leader.

  // Work that is left until the end of the call, or until the effects are taken.
  WorkList<JobId> untold;  // They have started or finished, and their dependents are yet to hear.
  WorkList<JobId> unsettled;
  WorkList<JobId> just_submitted;
  WorkList<JobId> steps_freed;
  WorkList<JobId> unsaved;
  absl::btree_map<JobId, ToldOfJob> told;  // Of the jobs that are being changed.
  absl::btree_set<std::pair<RunId, StepId>> unsaved_steps;
  WorkList<NodeIndex> unsent;
  bool cluster_unsaved = false;
  Effects effects;

  const Settings& settings() const { return SettingsOf(*config); }
};

struct ClusterState : ClusterValues {
  ClusterState();
  ~ClusterState();

  std::unique_ptr<Accounts> accounts;
  std::unique_ptr<SchedulerContext> scheduler;
};

}  // namespace hpcsched::core
