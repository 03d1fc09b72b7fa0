// The controller as a state machine: events and the time go in, and what to store and send comes
// out. It has no sockets, threads, clock or files. A driver makes any number of calls, then calls
// TakeEffects, commits the changes, and only then acts on the rest. Not thread-safe.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "core/state/inputs.h"
#include "core/state/snapshot.h"
#include "hpcsched/config.h"
#include "protocol/effects.h"

namespace hpcsched {

namespace core {
struct ClusterState;
}  // namespace core

// As in Effects.
struct RunEffects {
  std::vector<ClientMessage> to_clients;
  std::vector<std::shared_ptr<const Job>> started;
  std::vector<std::shared_ptr<const Job>> ended;
};

class Controller {
 public:
  // Fails if the configuration lacks a node or device that a stored run holds.
  static absl::StatusOr<std::unique_ptr<Controller>> Create(std::shared_ptr<const Config> config,
                                                            ControllerOptions options,
                                                            StoredState stored, absl::Time now);
  ~Controller();
  // One that goes on by itself from here, also on another thread, under `policy`.
  std::unique_ptr<Controller> Copy(std::shared_ptr<SchedulingPolicy> policy);

  // The jobs that the request depends on and that memory may no longer tell all about.
  std::vector<JobId> HistoryNeeded(const Request& request) const;
  std::vector<JobId> HistoryNeeded(const Filtered& filtered) const;
  // The records that the caller would change by that filter, by id.
  std::vector<JobId> JobsToChange(const Call& call, const JobFilter& filter) const;
  // Whether a job that this request made is in memory. If not, history may have one.
  bool RemembersSubmission(RequestId request, UserId user) const;
  // An edit of accounts takes as long as there are accounts. This does most of that, on any thread,
  // for the call to bring to Handle. Null for a call that needs nothing of the kind.
  std::function<void(Call&)> DrafterFor(const Call& call) const;
  // Every call gets exactly one reply, now or later, unless its peer goes first.
  void Handle(Call call, absl::Time now);
  // See ControllerOptions::jobs_per_turn. Each call does one turn's part of one request.
  bool HasUnfinishedCalls() const;
  void ContinueCalls(absl::Time now);

  // A node that the configuration does not have is disconnected.
  void NodeConnected(PeerId peer, const NodeHello& hello, absl::Time now);
  void NodeReported(PeerId peer, const NodeReport& report, absl::Time now);
  // A client's or a node's connection ended. SlurmdTimeout counts from `last_heard`.
  void PeerGone(PeerId peer, absl::Time last_heard, absl::Time now);
  void HookFinished(RunId run, const absl::Status& result, absl::Time now);
  // Once the connected node's daemon is known to call from that numeric address.
  void NodeCallsFrom(PeerId peer, const std::string& address, absl::Time now);
  void PowerProgramBegun(const PowerCall& call, absl::Time now);
  void PowerProgramEnded(const PowerCall& call, const absl::Status& result, absl::Time now);

  // Acts on time limits and all else that is due. Call it no later than NextDeadline.
  void Advance(absl::Time now);
  absl::Time NextDeadline() const;
  // Whether, without a call, nothing will happen but what happens every week.
  bool AwaitsOnlyRecurrences() const;
  // The time of day was set `by` ahead. To be called before any other call with the new time.
  void ClockJumped(absl::Duration by, absl::Time now);
  // Puts on record what the driver itself has done for an administrator.
  void Record(const Identity& author, Transaction done, absl::Time now);

  // Whether a pass could change anything. False while one is under way. The driver paces passes,
  // and may put off forecasts, which cost as much as the queue is long.
  bool WantsPlan(Forecasts forecasts = Forecasts::kAllowed) const;
  size_t QueueLength() const;
  // One pass, inline.
  void PlanNow(absl::Time now, Forecasts forecasts = Forecasts::kAllowed);
  // The same in three parts. Other calls may come between them.
  std::unique_ptr<PlanTask> BeginPlan(absl::Time now, Forecasts forecasts = Forecasts::kAllowed);
  void FinishPlan(std::unique_ptr<PlanTask> task, absl::Time now);
  // For the statistics, by the driver's clock. Returns whether the last pass made a forecast.
  bool RecordPassTime(absl::Duration took);

  Effects TakeEffects();
  // The same for a simulator, which drops the rest. The two swap their memory, so `effects` must be
  // empty. Until it is emptied again, a change to one of its jobs costs a copy.
  void TakeRunEffects(RunEffects& effects);
  // Null if memory has none. Valid until the next call.
  const Job* FindJob(JobId id) const;
  // It may show what is not committed yet, so its answers wait like any other effect.
  // A WhyQuery needs one that was taken for its job.
  std::shared_ptr<const Snapshot> TakeSnapshot(std::span<const JobSelector> to_explain = {});
  // Only what decides who may see what, which takes constant time.
  Snapshot TakeRights() const;
  const std::shared_ptr<const Config>& config() const;
  // A cloud node's may not be that of the configuration.
  const std::string& AddressOf(NodeIndex node) const;
  // One of ControllerOptions::administrators; and that, or a user with AdminLevel=Administrator.
  bool IsAdministrator(UserId user) const;
  bool MayAdminister(const Identity& user) const;
  void SetAdministrators(std::vector<UserId> users);
  const Logging& logging() const;

  // For the tests' invariants. No driver reads it.
  const core::ClusterState& state() const { return *state_; }

 private:
  explicit Controller(std::unique_ptr<core::ClusterState> state);

  void CompleteEffects();

  std::unique_ptr<core::ClusterState> state_;
};

}  // namespace hpcsched
