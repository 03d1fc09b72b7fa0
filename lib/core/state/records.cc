#include "core/state/records.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "base/check.h"
#include "core/state/events.h"
#include "core/state/scheduler_context.h"

namespace hpcsched::core {
namespace {

// Bounds the controller's memory however fast jobs pass through. History has the rest.
constexpr size_t kMaxRememberedFinishedJobs = 50'000;
// Jobs are purged many at a time, so that few commits have to move any to history.
constexpr size_t kPurgedTogether = 500;
constexpr absl::Duration kPurgePeriod = absl::Seconds(1);

void NoteChanged(ClusterState& state, JobId id) {
  state.unsettled.Add(id);
  if (state.options.keeps_records) state.unsaved.Add(id);
}

bool HoldsNodesIn(const JobPhase& phase) {
  return std::holds_alternative<Running>(phase) || std::holds_alternative<Completing>(phase);
}

void MakeSingleIfAlone(ArrayPart& part) {
  if (part.elements.size() != 1) return;
  part.index = part.elements.First();
  part.elements = {};
}

Job& InsertSplit(ClusterState& state, Job copy, IndexSet elements) {
  const JobId source = std::exchange(copy.id, NextJobId(state));
  if (copy.batch) state.effects.changes.scripts.push_back({copy.id, source});
  copy.array->elements = std::move(elements);
  MakeSingleIfAlone(*copy.array);
  Job& split = InsertJob(state, std::move(copy));
  TellOfChange(state, split);
  RegisterDependent(state, split);
  return split;
}

// Before the record of `job` stops telling what its dependents have heard.
void SaveNewsOf(ClusterState& state, JobId job) {
  if (!state.unsaved_news.of.contains(job)) return;
  for (const JobId id : std::exchange(state.unsaved_news, {}).heard_by) state.unsaved.Add(id);
}

// The throttle counts the elements that hold nodes. A single element cares only whether it is full.
void FollowThrottle(ClusterState& state, const ArrayPart& part, bool was_active) {
  const ArrayRecords& array = *state.index.FindArray(part.array);
  for (const JobId set : array.sets) {
    if (array.pending.contains(set)) Unsettle(state, set);
  }
  const auto line = state.throttled.find(part.array);
  if (line == state.throttled.end() || array.active + (was_active ? 1 : 0) != part.throttle) return;
  for (const JobId id : line->second.offered) Unsettle(state, id);
  for (const JobId id : line->second.unlike) Unsettle(state, id);
}

void PurgeJob(ClusterState& state, const Job& job) {
  const JobId id = job.id;
  SaveNewsOf(state, id);
  state.effects.changes.purged.push_back(id);
  state.index.Remove(job);
  state.index.Forget(job);
  state.timers.Clear({TimerKind::kJob, id.value()});
  state.jobs.Erase(id);
}

absl::Time TimeToPurge(const ClusterState& state, absl::Time ended) {
  if (!state.options.keeps_records) return ended;
  const absl::Duration age = state.settings().jobs.min_job_age;
  // MinJobAge=0 means that age is no reason to forget.
  if (age <= absl::ZeroDuration()) return absl::InfiniteFuture();
  return absl::UnixEpoch() + absl::Ceil(ended + age - absl::UnixEpoch(), kPurgePeriod);
}

}  // namespace

JobId PeekNextJobId(const ClusterState& state) {
  const JobId first = state.settings().jobs.first_job_id;
  return state.cluster.last_job ? std::max(first, state.cluster.last_job->next()) : first;
}

JobId NextJobId(ClusterState& state) {
  std::optional<JobId>& last = state.cluster.last_job;
  last = PeekNextJobId(state);
  state.effects.changes.last_job = last;
  return *last;
}

Job& InsertJob(ClusterState& state, Job&& job) {
  Job& inserted = state.jobs.Insert(std::move(job));
  state.index.Add(inserted);
  NoteChanged(state, inserted.id);
  return inserted;
}

Job& Change(ClusterState& state, JobId id) {
  state.unsettled.Add(id);
  return ChangeSettled(state, id);
}

Job& ChangeSettled(ClusterState& state, JobId id) {
  if (state.options.keeps_records) state.unsaved.Add(id);
  Job& job = state.jobs.Change(id);
  TellOfChange(state, job);
  return job;
}

void Reindex(ClusterState& state, Job& job, absl::FunctionRef<void()> change) {
  state.index.Remove(job);
  change();
  state.index.Add(job);
  NoteChanged(state, job.id);
}

void SetPhase(ClusterState& state, Job& job, JobPhase phase) {
  if (std::holds_alternative<Pending>(job.phase)) LeaveQueue(state, LeaderOf(job));
  const bool was_active = HoldsNodesIn(job.phase);
  if (was_active && HoldsNodesIn(phase)) {
    // No index tells the two apart, and the run may have moved to `phase` already.
    job.phase = std::move(phase);
    NoteChanged(state, job.id);
  } else {
    Reindex(state, job, [&] { job.phase = std::move(phase); });
  }
  TellOfChange(state, job);
  if (std::holds_alternative<Finished>(job.phase)) {
    state.finished.emplace_back(state.now, job.run_id());
  }
  if (std::holds_alternative<Pending>(job.phase)) {
    SaveNewsOf(state, job.id);
    SaveNewsOf(state, SubmissionOf(job));
  }
  if (job.array && job.array->throttle && was_active != HoldsNodesIn(job.phase))
    FollowThrottle(state, *job.array, was_active);
}

void ChangeRequest(ClusterState& state, Job& job, absl::FunctionRef<void(JobRequest&)> change) {
  auto request = std::make_shared<JobRequest>(*job.request);
  change(*request);
  if (std::holds_alternative<Pending>(job.phase)) LeaveQueue(state, LeaderOf(job));
  SharedRequest shared = std::move(request);
  if (state.options.keeps_records && std::holds_alternative<Pending>(job.phase)) {
    std::shared_ptr<const Identity> nobody;  // The owner stays, since callers may refer to it.
    state.common_parts.Share(nobody, shared);
  }
  Reindex(state, job, [&] { job.request = std::move(shared); });
}

Step& ChangeStep(ClusterState& state, Job& job, StepId id) {
  state.unsaved_steps.emplace(job.run_id(), id);
  return const_cast<Step&>(*FindStep(*RunOf(job), id));
}

std::vector<Step>& ChangeSteps(ClusterState& state, Job& job) {
  for (const Step& step : RunOf(job)->steps)
    state.unsaved_steps.emplace(job.run_id(), step.record.id);
  return RunOf(job)->steps;
}

void SaveRecords(ClusterState& state) {
  TellOfRest(state);
  Changes& changes = state.effects.changes;
  while (!state.unsaved.empty()) {
    Job& job = state.jobs.Change(state.unsaved.Pop());
    state.unsaved_news.heard_by.erase(job.id);
    Run* run = RunOf(job);
    std::vector<Step> steps = run != nullptr ? std::exchange(run->steps, {}) : std::vector<Step>();
    changes.jobs.push_back(job);
    if (run != nullptr) run->steps = std::move(steps);
  }
  for (const auto& [run, id] : std::exchange(state.unsaved_steps, {})) {
    const Job& job = *state.jobs.Find(run.job);
    // The steps of a run that is over go with it.
    if (job.run_id() != run || RunOf(job) == nullptr) continue;
    if (const Step* step = FindStep(*RunOf(job), id)) {
      changes.running_steps.push_back(*step);
    } else {
      changes.ended_steps.emplace_back(run, id);
    }
  }
}

void Unsettle(ClusterState& state, JobId id) { state.unsettled.Add(id); }

Job& SplitElements(ClusterState& state, JobId id, const IndexSet& elements) {
  Job& job = Change(state, id);
  HPCSCHED_CHECK(job.array && !job.array->index && !elements.empty(), "job ", id.value());
  if (elements.size() == job.array->elements.size()) {
    Reindex(state, job, [&] { MakeSingleIfAlone(*job.array); });
    return job;
  }
  if (elements.size() == 1) {
    job.array->elements.Remove(elements.First());
  } else {
    job.array->elements = job.array->elements.Difference(elements);
  }
  return InsertSplit(state, job, elements);
}

Job& SplitFirstElement(ClusterState& state, JobId id) {
  Job& job = Change(state, id);
  if (!job.array || job.array->index) return job;
  const ArrayIndex first = job.array->elements.First();
  return SplitElements(state, id, IndexSet::Range(first, first));
}

void ArchiveRun(ClusterState& state, Job job) {
  state.effects.changes.jobs.push_back(std::move(job));
}

void PurgeOldJobs(ClusterState& state) {
  const size_t most = state.finished.size() > kMaxRememberedFinishedJobs
                          ? kMaxRememberedFinishedJobs - kPurgedTogether
                          : kMaxRememberedFinishedJobs;
  const auto is_finished = [&](JobId id) {
    return std::holds_alternative<Finished>(state.jobs.Find(id)->phase);
  };
  absl::Time next = absl::InfiniteFuture();
  for (; !state.finished.empty(); state.finished.pop_front()) {
    const auto& [ended, run] = state.finished.front();
    if (const absl::Time due = TimeToPurge(state, ended);
        state.finished.size() <= most && due > state.now) {
      next = due;
      break;
    }
    const Job* job = state.jobs.Find(run.job);
    if (job == nullptr || job->run_id() != run) continue;  // Requeued since.
    // The components of a heterogeneous job go together, with the last of them.
    const auto components = ComponentsOf(*job);
    if (!std::ranges::all_of(components, is_finished)) continue;
    for (const JobId id : components) PurgeJob(state, *state.jobs.Find(id));
  }
  state.timers.Set({TimerKind::kPurge}, next);
  if (!state.unsaved.empty()) SaveRecords(state);
}

bool IsAdministrator(const ClusterState& state, UserId user) {
  return std::ranges::count(state.options.administrators, user) > 0;
}

absl::Status UnknownJob() { return absl::NotFoundError("Invalid job id specified"); }

absl::Status JobAlreadyOver() {
  return absl::AlreadyExistsError("Job/step already completing or completed");
}

void Log(ClusterState& state, LogLevel level, absl::FunctionRef<std::string()> text) {
  if (!state.options.keeps_records || level > state.logging.level()) return;
  state.effects.log.push_back({level, text()});
}

bool MayRequeue(const ClusterState& state, const Job& job) {
  return (job.batch || !state.options.has_clients) &&
         state.jobs.Find(LeaderOf(job))->request->requeue.value_or(state.settings().jobs.requeue);
}

void RegisterDependent(ClusterState& state, const Job& job) {
  // One that has failed goes on listening, since a rerun may mend that.
  if (StateOf(job.dependencies) == DependencyState::kMet) return;
  TermList terms = state.dependents.Add(job);
  if (!terms.SharesNamesWith(job.dependencies.terms))
    state.jobs.Change(job.id).dependencies.terms = std::move(terms);
}

}  // namespace hpcsched::core
