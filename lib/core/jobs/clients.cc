#include "core/jobs/clients.h"

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "base/status_macros.h"
#include "core/accounts/account_checks.h"
#include "core/accounts/authority.h"
#include "core/jobs/ending.h"
#include "core/queue/releases.h"
#include "core/queue/scheduler.h"
#include "core/state/grants.h"
#include "core/state/notices.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"
#include "core/steps/steps.h"

namespace hpcsched::core {
namespace {

// A client that lost its connection is back within milliseconds.
constexpr absl::Duration kClientGrace = absl::Seconds(5);
// After an outage of the controller it may be between two retries, or stopped by its user.
constexpr absl::Duration kClientGraceAfterRestart = absl::Minutes(2);

absl::Duration ClientGrace(const ClusterState& state) {
  return state.settings().jobs.inactive_limit.value_or(kClientGrace);
}

bool MayLaunch(const Job& job) {
  const auto* running = std::get_if<Running>(&job.phase);
  return running != nullptr && !running->configuring;
}

// What its watchers are to be told, if the submission that the record belongs to is over.
std::optional<JobEnded> EndOfSubmission(const ClusterState& state, const Job& job) {
  if (job.array) {
    const ArrayRecords& array = *state.index.FindArray(job.array->array);
    if (array.live() || !array.worst) return std::nullopt;
    return JobEnded{.job = job.array->array, .outcome = *array.worst, .ran = array.ran};
  }
  const Outcome* outcome = OutcomeOf(job);
  if (outcome == nullptr || LeaderOf(job) != job.id) return std::nullopt;
  if (job.batch && !std::holds_alternative<Finished>(job.phase)) return std::nullopt;
  return JobEnded{.job = job.id, .outcome = *outcome, .ran = SummaryOf(job) != nullptr};
}

// The same from stored records, which also know the elements that were purged from memory.
std::optional<JobEnded> EndInHistory(JobId submission, std::span<const Job> history) {
  std::optional<Outcome> worst;
  bool ran = false;
  for (const Job& job : history) {
    const auto* finished = std::get_if<Finished>(&job.phase);
    if (finished == nullptr || finished->requeued || (!job.array && job.id != submission)) continue;
    KeepWorst(worst, finished->outcome);
    ran = ran || finished->run.has_value();
  }
  if (!worst) return std::nullopt;
  return JobEnded{.job = submission, .outcome = *worst, .ran = ran};
}

const Job* AnyRecordOf(const ClusterState& state, JobId id) {
  if (const Job* job = state.jobs.Find(id)) return job;
  const ArrayRecords* array = state.index.FindArray(id);
  return array != nullptr ? state.jobs.Find(array->Members().front()) : nullptr;
}

// From memory and history together. `job` is any record that memory has of it, or null.
std::optional<JobEnded> EndAnywhere(const ClusterState& state, JobId submission, const Job* job,
                                    std::span<const Job> history) {
  std::optional<JobEnded> stored = EndInHistory(submission, history);
  if (job == nullptr) return stored;
  std::optional<JobEnded> remembered = EndOfSubmission(state, *job);
  if (remembered && stored && job->array) {
    std::optional<Outcome> worst = remembered->outcome;
    KeepWorst(worst, stored->outcome);
    remembered->outcome = *worst;
  }
  return remembered;
}

std::optional<OpenSubmission> TakeOpenSubmission(ClusterState& state, JobId id) {
  auto entry = state.open_submissions.extract(id);
  if (entry.empty()) return std::nullopt;
  return std::move(entry.mapped());
}

// Slurm's line for a job that waits for more than its turn; empty for any other.
absl::string_view ObstacleLine(Reason reason) {
  switch (reason) {
    case Reason::kPartitionTimeLimit:
    case Reason::kPartitionNodeLimit:
    case Reason::kPartitionConfig:
      return "Requested partition configuration not available now";
    case Reason::kPartitionDown:
      return "Partition in DOWN state";
    case Reason::kReqNodeNotAvail:
      return "Required node not available (down, drained or reserved)";
    case Reason::kReservation:
      return "Requested reservation not usable now";
    case Reason::kJobHeldUser:
      return "Job is in held state, pending scheduler release";
    default:
      return "";
  }
}

// The answer to --immediate. A warning from admission has the numbers.
absl::Status RefuseToWait(Reason reason, const std::vector<std::string>& warnings) {
  const bool not_its_turn = reason == Reason::kDependency || reason == Reason::kBeginTime ||
                            reason == Reason::kJobHeldUser ||
                            reason == Reason::kDependencyNeverSatisfied;
  absl::string_view line = not_its_turn ? "Job dependency problem" : ObstacleLine(reason);
  if (reason == Reason::kAssociationLimit || reason == Reason::kQosLimit) line = kPolicyViolation;
  return absl::DeadlineExceededError(absl::StrCat(
      line.empty() ? "Requested nodes are busy" : line, "\n",
      warnings.empty()
          ? absl::StrCat("the job would have to wait: ", ReasonName(reason))
          : absl::StrReplaceAll(warnings.front(), {{"will wait", "would have to wait"}})));
}

// The plan may be older than the job. One that its partitions hold back was warned at admission.
Reason ReasonOfNewJob(const ClusterState& state, const Job& job, const OpenSubmission& open) {
  const Reason planned = ReasonToWait(state, job);
  if (planned != Reason::kResources || open.warnings.empty()) return planned;
  Reason blocked = planned;
  for (const std::string& name : job.request->partitions) {
    const Partition* partition = state.config->FindPartition(name);
    if (partition == nullptr) continue;
    const absl::StatusOr<Admission> admission =
        state.scheduler->state.Admit(*job.request, *partition);
    if (!admission.ok()) continue;
    if (admission->blocked_by == Reason::kNone) return planned;
    blocked = admission->blocked_by;
  }
  return blocked;
}

void AnswerQueued(ClusterState& state, JobId id) {
  OpenSubmission open = *TakeOpenSubmission(state, id);
  const Job& job = *state.jobs.Find(id);
  const Reason reason = AwaitsNodes(job) ? Reason::kResources : ReasonOfNewJob(state, job, open);
  if (!open.immediate) {
    SendReply(state, open.peer, open.request,
              SubmitReply{.job = id,
                          .warnings = std::move(open.warnings),
                          .obstacle = std::string(ObstacleLine(reason))});
    return;
  }
  SendReply(state, open.peer, open.request, Refusal{RefuseToWait(reason, open.warnings)});
  state.clients.erase(id);
  EndJob(state, id,
         {.outcome = {.state = JobState::kFailed, .reason = reason, .detail = "--immediate"}});
}

}  // namespace

void WatchUntilEnd(ClusterState& state, PeerId peer, const Job& job, bool attach) {
  if (const std::optional<JobEnded> ended = EndOfSubmission(state, job)) {
    SendNotice(state, peer, *ended);
  } else {
    AddWatcher(state, SubmissionOf(job), {.peer = peer, .attached = attach});
  }
}

void WatchPurged(ClusterState& state, const Call& call, JobId submission) {
  const Job* element = AnyRecordOf(state, submission);
  if (const std::optional<JobEnded> ended = EndAnywhere(state, submission, element, call.history)) {
    SendNotice(state, call.peer, *ended);
  } else if (element != nullptr) {
    AddWatcher(state, submission, {.peer = call.peer});
  }
}

absl::Status Watch(ClusterState& state, const Call& call, const WatchRequest& request) {
  const Job* job = AnyRecordOf(state, request.job);
  if (job == nullptr && call.history.empty()) return UnknownJob();
  RETURN_IF_ERROR(CheckOwner(state, *call.caller, job != nullptr ? *job : call.history.front()));
  const std::optional<JobEnded> ended = EndAnywhere(state, request.job, job, call.history);
  SendReply(state, call.peer, call.id, DoneReply{});
  if (ended) SendNotice(state, call.peer, *ended);
  if (ended || job == nullptr) return absl::OkStatus();

  const Job& leader = *state.jobs.Find(LeaderOf(*job));
  if (request.attach || !request.step) {
    WatchUntilEnd(state, call.peer, leader, request.attach && leader.attached);
  }
  if (!leader.batch && MayLaunch(leader))
    SendNotice(state, call.peer, GrantedNotice(state, leader));
  if (request.step) ReattachToStep(state, call.peer, leader, *request.step);
  return absl::OkStatus();
}

void ClientGone(ClusterState& state, PeerId peer) {
  const auto jobs = state.jobs_of_peer.extract(peer);
  if (jobs.empty()) return;
  for (const JobId id : jobs.mapped()) {
    const auto open = state.open_submissions.find(id);
    if (open != state.open_submissions.end() && open->second.peer == peer) {
      state.open_submissions.erase(open);
    }
    const auto entry = state.clients.find(id);
    if (entry == state.clients.end()) continue;
    JobClients& clients = entry->second;
    std::erase_if(clients.waiting_steps, [peer](const WaitingStep& s) { return s.peer == peer; });
    const auto gone = std::ranges::stable_partition(
        clients.watchers, [peer](const Watcher& watcher) { return watcher.peer != peer; });
    const std::vector<Watcher> lost(gone.begin(), gone.end());
    clients.watchers.erase(gone.begin(), gone.end());
    for (const Watcher& watcher : lost) {
      const bool replaced = std::ranges::any_of(clients.watchers, [&](const Watcher& other) {
        return other.attached == watcher.attached && other.step == watcher.step;
      });
      if (replaced) continue;
      if (watcher.attached) clients.abandoned_at = state.now + ClientGrace(state);
      if (watcher.step) clients.steps_abandoned_at[*watcher.step] = state.now + kClientGrace;
    }
    Unsettle(state, id);
  }
}

void AwaitClient(ClusterState& state, const Job& job) {
  if (!job.attached || LeaderOf(job) != job.id || OutcomeOf(job) != nullptr) return;
  state.clients[job.id].abandoned_at =
      state.now + std::max(ClientGrace(state), kClientGraceAfterRestart);
}

void AnnounceGrant(ClusterState& state, const Job& leader) {
  if (leader.batch || !state.clients.contains(leader.id)) return;
  JobGranted granted = GrantedNotice(state, leader);
  if (granted.first_step) {
    for (const Watcher& watcher : std::vector(state.clients[leader.id].watchers)) {
      AddWatcher(state, leader.id, {.peer = watcher.peer, .step = granted.first_step->number});
    }
  }
  if (std::optional<OpenSubmission> open = TakeOpenSubmission(state, leader.id)) {
    SendReply(state, open->peer, open->request,
              SubmitReply{.job = leader.id,
                          .warnings = std::move(open->warnings),
                          .granted = std::move(granted)});
  } else {
    NotifyWatchers(state, leader.id, granted);
  }
}

void AnnounceEnd(ClusterState& state, const Job& job) {
  if (state.clients.empty()) return;
  RefuseWaitingSteps(state, job.id);
  if (job.array && job.array->array != job.id && std::holds_alternative<Finished>(job.phase)) {
    state.clients.erase(job.id);
  }
  const std::optional<JobEnded> ended = EndOfSubmission(state, job);
  if (!ended) return;
  if (const std::optional<OpenSubmission> open = TakeOpenSubmission(state, ended->job)) {
    const std::string& detail = ended->outcome.detail;
    SendReply(state, open->peer, open->request,
              Refusal{absl::AbortedError(detail.empty() ? "Job allocation was revoked" : detail)});
  } else {
    NotifyWatchers(state, ended->job, *ended);
  }
  state.clients.erase(ended->job);
}

void AnswerQueuedSubmissions(ClusterState& state) {
  if (state.open_submissions.empty()) return;
  std::vector<JobId> queued;
  for (const auto& [id, open] : state.open_submissions) {
    const Job& job = *state.jobs.Find(id);
    const auto* pending = std::get_if<Pending>(&job.phase);
    // A boot may take longer than a client waits for an answer.
    if (AwaitsNodes(job) && !open.immediate) queued.push_back(id);
    if (pending == nullptr) continue;
    const bool may_yet_start =
        IsReleasingSince(state, job.submitted) || !HasLookedSince(state, open.passes_before);
    if (pending->blocked.value_or(Reason::kResources) != Reason::kResources || !may_yet_start)
      queued.push_back(id);
  }
  for (const JobId id : queued) AnswerQueued(state, id);
}

absl::Time EndAbandoned(ClusterState& state, JobId id) {
  const auto entry = state.clients.find(id);
  if (entry == state.clients.end()) return absl::InfiniteFuture();
  JobClients& clients = entry->second;
  absl::Time next = clients.abandoned_at.value_or(absl::InfiniteFuture());
  if (next <= state.now) {
    clients.abandoned_at.reset();
    EndJob(state, id,
           {.outcome = {.state = JobState::kCancelled, .detail = "its srun or salloc is gone"},
            .cause = EndCause::kCancelled});
    return absl::InfiniteFuture();
  }
  std::vector<StepNumber> due;
  for (const auto& [step, when] : clients.steps_abandoned_at) {
    if (when <= state.now) {
      due.push_back(step);
    } else {
      next = std::min(next, when);
    }
  }
  for (const StepNumber step : due) clients.steps_abandoned_at.erase(step);
  for (const StepNumber step : due) EndStepEverywhere(state, id, step, EndCause::kCancelled);
  return next;
}

}  // namespace hpcsched::core
