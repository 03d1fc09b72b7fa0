#include "core/nodes/power_round.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/strings/str_cat.h>

#include "core/nodes/power.h"
#include "core/state/node_power.h"
#include "core/state/node_records.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"
#include "sched/pass/power_budget.h"

namespace hpcsched::core {
namespace {

constexpr absl::Duration kPowerPausePerNode = absl::Microseconds(20);
// So that their names fit into one argument.
constexpr size_t kMostNodesInPowerCall = 1'000;

class PowerRound {
 public:
  explicit PowerRound(ClusterState& state)
      : state_(state),
        power_(state.power),
        settings_(state.settings().power),
        plan_(state.scheduler->state.queue_length() > 0 ? state.scheduler->standing : nullptr),
        repeats_(!std::exchange(state.power.has_looked, true) && state.options.has_node_daemons),
        excluded_(power_.excluded.always) {}

  void Run() {
    ExcludeReservations();
    for (uint32_t bit = 0; bit < state_.nodes.size(); ++bit) Look(NodeIndex(bit));
    KeepSpares();
    std::ranges::sort(to_wake_);
    KeepWithinPoweredNodes();
    to_wake_.resize(TakeRoom(power_.resumed, settings_.resume_rate, to_wake_.size()));
    for (const Waking& waking : to_wake_) {
      BeginPoweringUp(state_, waking.node);
      resumed_.push_back(waking.node);
    }
    to_suspend_.insert(to_suspend_.end(), idle_.begin(), idle_.end());
    to_suspend_.resize(TakeRoom(power_.suspended, settings_.suspend_rate, to_suspend_.size()));
    for (const NodeIndex node : to_suspend_) {
      BeginPoweringDown(state_, node);
      suspended_.push_back(node);
    }
    Call(PowerProgram::kResumeFail, "ResumeFailProgram", failed_);
    Call(PowerProgram::kSuspend, "SuspendProgram", suspended_);
    Call(PowerProgram::kResume, "ResumeProgram", resumed_);
    SetTimer();
  }

 private:
  // In the order in which ResumeRate lets them come.
  struct Waking {
    enum class For : uint8_t { kJob, kAdministrator, kPlan };

    For purpose = For::kJob;
    JobId job;
    NodeIndex node;

    friend auto operator<=>(const Waking&, const Waking&) = default;
  };

  const NodeStatus& StatusOf(NodeIndex node) const { return state_.nodes[node.value()]; }
  const config::PowerTimes& TimesOf(NodeIndex node) const { return power_.times[node.value()]; }
  bool IsBusy(NodeIndex node) const { return state_.scheduler->state.HasRuns(node); }
  bool Excludes(absl::string_view state) const {
    return std::ranges::count(power_.excluded.states, state) > 0;
  }

  absl::Time NeededAt(NodeIndex node) const {
    const bool is_known = plan_ != nullptr && plan_->needed_at.size() == state_.nodes.size();
    return is_known ? plan_->needed_at[node.value()] : absl::InfiniteFuture();
  }

  // Whether `time` has come; if not, it is remembered.
  bool Reached(absl::Time time) {
    if (time > state_.now) next_ = std::min(next_, time);
    return time <= state_.now;
  }

  void ExcludeReservations() {
    if (!Excludes("RESERVED") && !Excludes("MAINTENANCE")) return;
    for (const Reservation& reservation : state_.cluster.reservations) {
      if (!Excludes("RESERVED") && !reservation.maintenance) continue;
      const bool is_active = reservation.float_lead
                                 ? *reservation.float_lead == absl::ZeroDuration()
                                 : Reached(reservation.start) && !Reached(reservation.end());
      if (!is_active) continue;
      if (const auto nodes = state_.config->ParseNodes(reservation.node_list); nodes.ok())
        excluded_ |= *nodes;
    }
  }

  bool IsInExcludedState(NodeIndex node) const {
    if (power_.excluded.states.empty()) return false;
    const NodeStatus& status = StatusOf(node);
    const NodeRecord& record = status.record;
    const Node& configured = state_.config->node(node);
    return (configured.cloud && Excludes("CLOUD")) || (record.down && Excludes("DOWN")) ||
           (record.drain && Excludes(record.fail ? "FAIL" : "DRAIN")) ||
           (!status.responding && Excludes("NOT_RESPONDING")) ||
           (configured.origin != NodeOrigin::kConfigured &&
            Excludes(configured.origin == NodeOrigin::kFutureTaken ? "DYNAMIC_FUTURE"
                                                                   : "DYNAMIC_NORM")) ||
           (NeededAt(node) != absl::InfiniteFuture() && Excludes("PLANNED"));
  }

  void Look(NodeIndex node) {
    const NodePower& power = StatusOf(node).record.power;
    if (repeats_ && power.program_owed) RepeatProgram(node);
    if (power.state == PowerState::kPoweringUp) LookAtPoweringUp(node);
    // A SuspendProgram that is still to be run must not find a job there.
    const bool awaits_program = power.program_owed && state_.options.has_node_daemons;
    if (power.state == PowerState::kPoweringDown && !awaits_program &&
        Reached(power.since.value_or(state_.now) + TimesOf(node).suspend_timeout)) {
      FinishPoweringDown(state_, node);
    }
    if (power.state == PowerState::kPoweringDown) return;
    if (power.wants_down() && !IsBusy(node)) {
      to_suspend_.push_back(node);
    } else if (power.state == PowerState::kOff) {
      LookAtOff(node);
    } else if (power.is_on()) {
      LookAtOn(node);
    }
  }

  // The change was stored, but the controller died or was held up before it ran the program.
  void RepeatProgram(NodeIndex node) {
    const PowerState state = StatusOf(node).record.power.state;
    EditPower(state_, node, [this](NodePower& power) { power.since = state_.now; });
    TellPlannerOfPower(state_, node);
    if (state == PowerState::kPoweringUp) resumed_.push_back(node);
    if (state == PowerState::kPoweringDown) suspended_.push_back(node);
    if (state == PowerState::kOff) failed_.push_back(node);
  }

  void LookAtPoweringUp(NodeIndex node) {
    const absl::Time since = StatusOf(node).record.power.since.value_or(state_.now);
    const absl::Duration timeout = TimesOf(node).resume_timeout;
    if (!state_.options.has_node_daemons) {
      if (Reached(since + std::min(timeout, state_.options.boot_time)))
        FinishPoweringUp(state_, node);
    } else if (Reached(std::max(since, state_.booted) + timeout)) {  // It needs someone to call.
      FailToPowerUp(state_, node);
      failed_.push_back(node);
    }
  }

  void LookAtOff(NodeIndex node) {
    const NodeStatus& status = StatusOf(node);
    // It will boot in any case.
    if (status.record.reboot && !status.responding)
      EditNodeRecord(state_, node, [](NodeRecord& record) { record.reboot.reset(); });
    if (const std::vector<JobId> jobs = JobsAwaiting(state_, node); !jobs.empty()) {
      to_wake_.push_back({Waking::For::kJob, jobs.front(), node});
    } else if (status.record.power.request == PowerRequest::kUp) {
      to_wake_.push_back({Waking::For::kAdministrator, JobId(), node});
    } else if (NeededAt(node) != absl::InfiniteFuture() && IsUsable(status) &&
               !state_.shutting_down && Reached(NeededAt(node) - TimesOf(node).resume_timeout)) {
      to_wake_.push_back({Waking::For::kPlan, JobId(), node});
    }
  }

  void LookAtOn(NodeIndex node) {
    const NodeStatus& status = StatusOf(node);
    const NodeRecord& record = status.record;
    const config::PowerTimes& times = TimesOf(node);
    if (IsAbsent(state_, node) || record.reboot || excluded_.Test(node.value()) || IsBusy(node) ||
        IsInExcludedState(node)) {
      return;
    }
    // It could not be back in time.
    if (NeededAt(node) != absl::InfiniteFuture() && IsUsable(status) &&
        NeededAt(node) <=
            state_.now + times.suspend_timeout + times.resume_timeout + settings_.min_interval) {
      return;
    }
    if (Reached(status.last_busy.value_or(state_.now) + times.suspend_time)) idle_.push_back(node);
  }

  // Of a set with a count in SuspendExcNodes, that many idle nodes stay up: the first ones.
  void KeepSpares() {
    if (idle_.empty() || power_.excluded.spares.empty()) return;
    Bitstring leaving(state_.nodes.size());
    for (const NodeIndex node : idle_) leaving.Set(node.value());
    for (const config::ExcludedNodes::Spares& spares : power_.excluded.spares) {
      std::vector<size_t> candidates;
      int lacking = spares.count;
      for (const size_t bit : spares.nodes) {
        const NodeIndex node(static_cast<uint32_t>(bit));
        const NodePower& power = StatusOf(node).record.power;
        if (!power.is_on() || power.wants_down() || !IsUsable(StatusOf(node)) || IsBusy(node))
          continue;
        if (leaving.Test(bit)) {
          candidates.push_back(bit);
        } else {
          --lacking;
        }
      }
      for (const size_t bit : candidates) {
        if (lacking-- > 0) leaving.Clear(bit);
      }
    }
    std::erase_if(idle_, [&](NodeIndex node) { return !leaving.Test(node.value()); });
  }

  // The nodes that jobs have are in the budget already.
  void KeepWithinPoweredNodes() {
    if (to_wake_.empty()) return;
    const SchedView& view = state_.scheduler->state.view();
    std::optional<planning::PowerBudget> budget = planning::PowerBudget::Of(view);
    if (!budget) return;
    for (const Waking& waking : std::exchange(to_wake_, {})) {
      if (budget->Take(view.inventory->SlotOf(waking.node))) to_wake_.push_back(waking);
    }
  }

  // How many of `wanted` nodes the rate allows now.
  size_t TakeRoom(std::deque<absl::Time>& recent, int rate, size_t wanted) {
    if (rate == 0) return wanted;
    while (!recent.empty() && recent.front() + absl::Minutes(1) <= state_.now) recent.pop_front();
    const auto most = static_cast<size_t>(rate);
    const size_t taken = std::min(wanted, most - std::min(most, recent.size()));
    recent.insert(recent.end(), taken, state_.now);
    if (taken < wanted) Reached(recent.front() + absl::Minutes(1));
    return taken;
  }

  std::vector<ResumedJob> JobsOn(std::span<const NodeIndex> nodes) const {
    absl::btree_map<JobId, std::vector<NodeIndex>> by_job;
    for (const NodeIndex node : nodes) {
      for (const JobId id : JobsAwaiting(state_, node)) by_job[id].push_back(node);
    }
    std::vector<ResumedJob> jobs;
    for (const auto& [id, own] : by_job) {
      const Job& job = *state_.jobs.Find(id);
      const RunSummary& run = *SummaryOf(job);
      const Partition* partition = state_.config->FindPartition(run.partition);
      const bool is_exclusive =
          partition != nullptr && partition->oversubscribe == OverSubscribeMode::kExclusive;
      jobs.push_back({.id = id,
                      .request = job.request,
                      .partition = run.partition,
                      .sharing = is_exclusive ? Sharing::kExclusive : job.request->sharing,
                      .allocated = run.tres.node_list,
                      .resumed = state_.config->FormatNodes(own)});
    }
    return jobs;
  }

  void Call(PowerProgram program, absl::string_view name, std::vector<NodeIndex>& nodes) {
    if (program == PowerProgram::kResumeFail && settings_.resume_fail_program.empty()) return;
    std::ranges::sort(nodes);
    for (std::span<const NodeIndex> left = nodes; !left.empty();) {
      const std::span<const NodeIndex> some =
          left.first(std::min(left.size(), kMostNodesInPowerCall));
      left = left.subspan(some.size());
      PowerCall call{.program = program, .node_list = state_.config->FormatNodes(some)};
      if (program == PowerProgram::kResume) call.jobs = JobsOn(some);
      Log(state_, LogLevel::kInfo,
          [&] { return absl::StrCat(name, " is run for ", call.node_list); });
      state_.effects.power.push_back(std::move(call));
    }
  }

  void SetTimer() {
    absl::Duration pause = kPowerPausePerNode * static_cast<int64_t>(state_.nodes.size() + 1);
    // Jobs that come in a burst then share a call.
    if (!resumed_.empty() || !suspended_.empty()) pause = std::max(pause, settings_.min_interval);
    power_.earliest_look = state_.now + pause;
    // What this round has changed has asked for another.
    power_.next_look = std::max(std::min(next_, power_.next_look), power_.earliest_look);
    state_.timers.Set({TimerKind::kPower}, power_.next_look);
  }

  ClusterState& state_;
  PowerSaving& power_;
  const PowerSettings& settings_;
  const std::shared_ptr<const Plan> plan_;  // May be null.
  const bool repeats_;
  Bitstring excluded_;
  absl::Time next_ = absl::InfiniteFuture();

  // What is due, whatever the rates allow.
  std::vector<Waking> to_wake_;
  std::vector<NodeIndex> to_suspend_;
  std::vector<NodeIndex> idle_;
  // What the programs are told.
  std::vector<NodeIndex> resumed_;
  std::vector<NodeIndex> suspended_;
  std::vector<NodeIndex> failed_;
};

}  // namespace

void LookAtPower(ClusterState& state) {
  FollowConfigForPower(state);
  state.power.next_look = absl::InfiniteFuture();
  if (state.power.enabled) PowerRound(state).Run();
}

}  // namespace hpcsched::core
