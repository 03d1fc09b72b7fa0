#include "core/steps/steps.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "core/accounts/authority.h"
#include "core/queue/request_checks.h"
#include "core/state/grants.h"
#include "core/state/notices.h"
#include "core/state/records.h"
#include "core/state/wanted_state.h"
#include "core/steps/step_maker.h"
#include "model/derived_exit.h"

namespace hpcsched::core {
namespace {

constexpr size_t kMaxWaitingStepsPerJob = 100'000;

void GrantStep(ClusterState& state, PeerId peer, RequestId request, JobId leader,
               StepNumber number) {
  AddWatcher(state, leader, {.peer = peer, .step = number});
  SendReply(state, peer, request, StepReply{*StepGrantOf(state, *state.jobs.Find(leader), number)});
}

// The first step in any component of the job that `wanted` accepts.
const Step* FindStepIf(const ClusterState& state, const Job& leader,
                       absl::FunctionRef<bool(const Step&)> wanted) {
  for (const JobId id : ComponentsOf(leader)) {
    const Run* run = RunOf(*state.jobs.Find(id));
    if (run == nullptr) continue;
    const auto step = std::ranges::find_if(run->steps, wanted);
    if (step != run->steps.end()) return &*step;
  }
  return nullptr;
}

// Whether an srun has left and its nodes' reports are on their way. A wait for those is too short
// to mention, or to fail --immediate.
bool IsReleasingAStep(const ClusterState& state, JobId leader) {
  return FindStepIf(state, *state.jobs.Find(leader),
                    [](const Step& step) { return step.ending == EndCause::kFinished; }) != nullptr;
}

// Returns whether the step has had its answer.
bool TryWaitingStep(ClusterState& state, StepMaker& maker, JobId leader, WaitingStep& waiting) {
  const absl::StatusOr<StepNumber> made = maker.Make(waiting.request, waiting.id);
  if (made.ok()) {
    GrantStep(state, waiting.peer, waiting.id, leader, *made);
    return true;
  }
  absl::Status refusal = made.status();
  if (absl::IsUnavailable(refusal)) {
    if (waiting.told || IsReleasingAStep(state, leader)) return false;
    if (!waiting.request.immediate) {
      waiting.told = true;
      SendNotice(state, waiting.peer, StepWaiting{std::string(refusal.message())});
      return false;
    }
    refusal = absl::FailedPreconditionError(
        absl::StrCat("Requested nodes are busy\n", refusal.message()));
  }
  SendReply(state, waiting.peer, waiting.id, Refusal{refusal});
  return true;
}

void KeepWorstExit(ExitStatus& worst, ExitStatus exit) {
  if (exit.shell_status() > worst.shell_status()) worst = exit;
}

JobState FinalStateOf(const Step& step) {
  if (step.out_of_memory) return JobState::kOutOfMemory;
  if (!step.record.failure.empty()) return JobState::kFailed;
  if (step.killed || step.record.exit.signal != 0) return JobState::kCancelled;
  return step.record.exit.ok() ? JobState::kCompleted : JobState::kFailed;
}

// The node's tasks have gone to the others, whose results say how the pool has done.
bool IsLossThatAPoolOutlives(const Step& step, const StepResult& result) {
  const bool lost = result.killed || result.exit.signal != 0 || !result.failure.empty();
  return lost && !result.timed_out && step.record.request && step.record.request->hosts_pool &&
         (step.ending ? step.ending == EndCause::kFinished : step.unfinished.Any());
}

void ForgetStepClients(ClusterState& state, const Job& job, StepNumber number) {
  const auto clients = state.clients.find(LeaderOf(job));
  if (clients == state.clients.end()) return;
  const auto same = [number](const Step& s) { return s.record.id == StepId::Numbered(number); };
  if (job.het && FindStepIf(state, job, same) != nullptr) return;
  std::erase_if(clients->second.watchers, [number](const Watcher& w) { return w.step == number; });
  clients->second.steps_abandoned_at.erase(number);
}

StepRecord RetireStep(ClusterState& state, Job& job, Step& step) {
  Run& run = *RunOf(job);
  step.record.state = FinalStateOf(step);
  StepRecord record = std::move(step.record);
  run.steps.erase(run.steps.begin() + (&step - run.steps.data()));
  if (!IsUnlisted(record.id)) {
    auto usage = std::make_shared<Usage>(UsageOf(job));
    Accumulate(*usage, record.usage);
    run.summary.usage = std::move(usage);
    state.effects.changes.steps.push_back(record);
    if (!record.id.is_batch())
      run.summary.worst_step_exit = WorseStepExit(run.summary.worst_step_exit, record.exit);
  }
  if (!record.id.is_batch()) {
    ForgetStepClients(state, job, record.id.number);
    state.steps_freed.Add(LeaderOf(job));
  }
  return record;
}

}  // namespace

absl::Status CreateStep(ClusterState& state, const Call& call, const CreateStepRequest& request) {
  const Job* job = state.jobs.Find(request.job);
  if (job == nullptr) return UnknownJob();
  RETURN_IF_ERROR(CheckOwner(state, *call.caller, *job));
  RETURN_IF_ERROR(CheckStepRequests(request.components));
  const JobId leader = LeaderOf(*job);
  if (OutcomeOf(*state.jobs.Find(leader)) != nullptr) {
    return JobAlreadyOver();
  }
  if (const Step* made = FindStepIf(state, *job, [&](const Step& step) {
        return step.created_by == call.id && !step.record.id.is_batch();
      })) {
    GrantStep(state, call.peer, call.id, leader, made->record.id.number);
    return absl::OkStatus();
  }
  // A retry can come before its first connection is known to be broken.
  if (const auto clients = state.clients.find(leader); clients != state.clients.end()) {
    std::erase_if(clients->second.waiting_steps,
                  [&](const WaitingStep& earlier) { return earlier.id == call.id; });
  }
  WaitingStep waiting{.peer = call.peer, .id = call.id, .request = request};
  StepMaker maker(state, leader);
  if (TryWaitingStep(state, maker, leader, waiting)) return absl::OkStatus();
  std::deque<WaitingStep>& queue = ClientsOf(state, leader, call.peer).waiting_steps;
  if (queue.size() >= kMaxWaitingStepsPerJob) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "Step limit reached for this job\n", kMaxWaitingStepsPerJob, " steps are waiting already"));
  }
  queue.push_back(std::move(waiting));
  return absl::OkStatus();
}

void ReattachToStep(ClusterState& state, PeerId peer, const Job& leader, StepNumber number) {
  const Step* step = FindStepIf(
      state, leader, [number](const Step& s) { return s.record.id == StepId::Numbered(number); });
  if (step != nullptr) AddWatcher(state, leader.id, {.peer = peer, .step = number});
  if (step != nullptr && !step->ending) return;
  SendNotice(state, peer,
             StepEnded{.job = leader.id,
                       .step = number,
                       .cause = step != nullptr ? *step->ending : EndCause::kFinished});
}

absl::Status CreateFirstSteps(ClusterState& state, JobId leader) {
  Job& first = Change(state, leader);
  if (first.batch && state.options.has_node_daemons) MakeBatchStep(state, first);
  if (!first.first_step) return absl::OkStatus();
  CreateStepRequest request{.job = leader};
  if (const auto clients = state.clients.find(leader); clients != state.clients.end()) {
    request.client = clients->second.submitter;
  }
  for (const JobId id : ComponentsOf(first)) {
    request.components.push_back(*state.jobs.Find(id)->first_step);
    request.components.back().het_group = static_cast<int>(id.value() - leader.value());
  }
  const RequestId created_by = first.created_by;
  return StepMaker(state, leader).Make(request, created_by).status();
}

void StartWaitingSteps(ClusterState& state, JobId leader) {
  const auto clients = state.clients.find(leader);
  if (clients == state.clients.end() || clients->second.waiting_steps.empty()) return;
  std::deque<WaitingStep> queue = std::exchange(clients->second.waiting_steps, {});
  StepMaker maker(state, leader);
  for (auto waiting = queue.begin(); waiting != queue.end();) {
    const bool skip = waiting->told && !maker.CouldFit(waiting->request);
    if (!skip && TryWaitingStep(state, maker, leader, *waiting)) {
      waiting = queue.erase(waiting);
    } else {
      ++waiting;
    }
  }
  state.clients[leader].waiting_steps = std::move(queue);
}

void RefuseWaitingSteps(ClusterState& state, JobId leader) {
  const auto clients = state.clients.find(leader);
  if (clients == state.clients.end()) return;
  for (const WaitingStep& waiting : std::exchange(clients->second.waiting_steps, {})) {
    SendReply(state, waiting.peer, waiting.id, Refusal{JobAlreadyOver()});
  }
}

void EndStep(ClusterState& state, Job& job, Step& step, EndCause cause) {
  if (step.ending) return;
  step.ending = cause;
  ResendStep(state, job, step);
  if (step.record.id.is_batch()) return;
  AnnounceStepEnd(state, job, {.job = job.id, .step = step.record.id.number, .cause = cause});
}

bool EndStepEverywhere(ClusterState& state, JobId job, StepNumber number, EndCause cause,
                       std::optional<UserId> by) {
  bool found = false;
  for (const JobId id : ComponentsOf(*state.jobs.Find(job))) {
    const Run* run = RunOf(*state.jobs.Find(id));
    if (run == nullptr || FindStep(*run, StepId::Numbered(number)) == nullptr) continue;
    found = true;
    Job& component = Change(state, id);
    Step& step = ChangeStep(state, component, StepId::Numbered(number));
    if (!step.ending) step.record.cancelled_by = by;
    EndStep(state, component, step, cause);
  }
  return found;
}

std::optional<StepRecord> TakeStepResult(ClusterState& state, JobId id, NodeIndex node,
                                         const StepResult& result) {
  const std::optional<uint32_t> position =
      WithdrawStep(state, node, state.jobs.Find(id)->run_id(), result.id);
  if (!position) return std::nullopt;
  Job& job = Change(state, id);
  Step& step = ChangeStep(state, job, result.id);
  StepRecord& record = step.record;
  step.unfinished.Clear(*position);
  if (!IsLossThatAPoolOutlives(step, result)) {
    step.killed = step.killed || result.killed || result.timed_out;
    KeepWorstExit(record.exit, result.exit);
    if (record.failure.empty()) record.failure = result.failure;
  }
  step.out_of_memory = step.out_of_memory || result.out_of_memory;
  Accumulate(record.usage, result.usage);
  // The node's clock is trusted only within what the controller knows.
  const absl::Time ended = std::max(record.started, std::min(result.ended, state.now));
  record.ended = std::max(record.ended.value_or(ended), ended);
  if (step.unfinished.Any()) return std::nullopt;
  return RetireStep(state, job, step);
}

}  // namespace hpcsched::core
