#include "core/jobs/crontabs.h"

#include <algorithm>
#include <string>
#include <utility>
#include <variant>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/cron_schedule.h"
#include "base/status_macros.h"
#include "core/accounts/authority.h"
#include "core/jobs/dependencies.h"
#include "core/jobs/ending.h"
#include "core/state/events.h"
#include "core/state/records.h"

namespace hpcsched::core {
namespace {

constexpr uint32_t kMostRunsOfCronJob = 1000;
constexpr size_t kMaxScheduleBytes = 1024;

absl::Status CheckScrontabEnabled(const ClusterState& state) {
  if (state.settings().jobs.scrontab) return absl::OkStatus();
  return absl::FailedPreconditionError(kScrontabDisabled);
}

std::shared_ptr<const Crontab> FindCrontab(const ClusterState& state, UserId user) {
  const auto found = state.crontabs->find(user);
  return found == state.crontabs->end() ? nullptr : found->second;
}

// Null removes it. Snapshots share the old map.
void StoreCrontab(ClusterState& state, UserId user, std::shared_ptr<const Crontab> crontab) {
  auto all = std::make_shared<Crontabs>(*state.crontabs);
  all->erase(user);
  if (crontab) all->emplace(user, crontab);
  state.crontabs = std::move(all);
  state.effects.changes.crontabs[user] = std::move(crontab);
}

void SetCronState(Job& job, CronState to) {
  auto entry = std::make_shared<CronEntry>(*job.cron);
  entry->state = to;
  job.cron = std::move(entry);
}

absl::Status CheckNewCrontab(const ClusterState& state, const SetCrontabRequest& request) {
  RETURN_IF_ERROR(CheckScrontabEnabled(state));
  if (request.text->size() > kMaxCrontabBytes || request.drafts.size() > kMaxCrontabEntries) {
    return absl::InvalidArgumentError(absl::StrCat("a crontab has at most ", kMaxCrontabBytes,
                                                   " bytes and ", kMaxCrontabEntries, " entries"));
  }
  const auto lines = std::ranges::count(*request.text, '\n') + 1;
  uint32_t line = 0;
  for (const JobId id : request.drafts) {
    const Job* job = state.jobs.Find(id);
    if (job == nullptr || job->owner->user != request.user || !IsCronDraft(*job) ||
        !std::holds_alternative<Pending>(job->phase)) {
      return absl::FailedPreconditionError(
          absl::StrCat("job ", id.value(), " does not wait to be installed as an entry"));
    }
    const CronEntry& entry = *job->cron;
    if (entry.first_line <= line || entry.last_line < entry.first_line || entry.last_line > lines)
      return absl::InvalidArgumentError("the entries do not fit the lines of the crontab");
    line = entry.last_line;
  }
  return absl::OkStatus();
}

// A run that is under way may finish.
void RetireCronJob(ClusterState& state, JobId id, UserId by) {
  Job& job = Change(state, id);
  SetCronState(job, CronState::kStopped);
  if (!std::holds_alternative<Pending>(job.phase)) return;
  EndJob(state, id,
         {.outcome = {.state = JobState::kCancelled,
                      .detail = "its crontab was replaced or removed",
                      .cancelled_by = by},
          .cause = EndCause::kCancelled});
}

// The new job waits for what an earlier crontab still runs under its name or with its command.
void StartRecurring(ClusterState& state, JobId id, std::span<const JobId> earlier) {
  Job& job = Change(state, id);
  SetCronState(job, CronState::kRecurring);
  AwaitNextTime(state, job);
  TermList::List terms = job.dependencies.terms.ToList();
  for (const JobId other : earlier) {
    const JobRequest& running = *state.jobs.Find(other)->request;
    if (running.name == job.request->name || running.command == job.request->command)
      terms.push_back({.kind = DependencyKind::kAfterAny, .job = other});
  }
  SetDependencies(state, id, {.terms = std::move(terms), .any = job.dependencies.any}, {});
}

}  // namespace

absl::StatusOr<std::shared_ptr<const CronEntry>> DraftCronEntry(const ClusterState& state,
                                                                const SubmitRequest& request) {
  RETURN_IF_ERROR(CheckScrontabEnabled(state));
  const JobRequest& job = request.components.front();
  if (!request.script || request.components.size() > 1 || !job.array.empty() || job.begin ||
      job.deadline || !(job.dependency.empty() || job.dependency == "singleton")) {
    return absl::InvalidArgumentError(
        "Invalid job specification\nan entry of a crontab is one batch job, without --array, "
        "--begin, --deadline or any dependency but singleton");
  }
  CronEntry entry = *request.cron;
  if (entry.schedule.size() > kMaxScheduleBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("an entry's times have at most ", kMaxScheduleBytes, " bytes"));
  }
  RETURN_IF_ERROR(CronSchedule::Parse(entry.schedule).status());
  entry.state = CronState::kDraft;
  return std::make_shared<const CronEntry>(std::move(entry));
}

absl::Status SetCrontab(ClusterState& state, const Call& call, const SetCrontabRequest& request) {
  const UserId caller = call.caller->user;
  if (caller != request.user &&
      (request.text || LevelOf(state, *call.caller) != AdminLevel::kAdministrator)) {
    return absl::PermissionDeniedError("Access/permission denied");
  }
  const std::shared_ptr<const Crontab> old = FindCrontab(state, request.user);
  if (old ? old->installed_by == call.id : !request.text) return absl::OkStatus();
  if (request.text) RETURN_IF_ERROR(CheckNewCrontab(state, request));
  if (old) {
    for (const JobId id : old->jobs) RetireCronJob(state, id, caller);
  }
  if (!request.text) {
    StoreCrontab(state, request.user, nullptr);
    return absl::OkStatus();
  }
  std::vector<JobId> earlier;
  for (const JobId id : state.index.active()) {
    const Job& job = *state.jobs.Find(id);
    if (job.cron && job.owner->user == request.user) earlier.push_back(id);
  }
  for (const JobId id : request.drafts) StartRecurring(state, id, earlier);
  StoreCrontab(state, request.user,
               std::make_shared<const Crontab>(
                   Crontab{request.user, *request.text, request.drafts, call.id}));
  return absl::OkStatus();
}

void RestoreCrontabs(ClusterState& state, std::vector<Crontab> stored) {
  auto all = std::make_shared<Crontabs>();
  for (Crontab& crontab : stored) {
    const UserId user = crontab.user;
    all->emplace(user, std::make_shared<const Crontab>(std::move(crontab)));
  }
  state.crontabs = std::move(all);
}

void AwaitNextTime(ClusterState& state, Job& job) {
  const absl::StatusOr<CronSchedule> schedule = CronSchedule::Parse(job.cron->schedule);
  if (!schedule.ok()) {
    job.hold = Hold::kAdmin;
    job.note = std::string(schedule.status().message());
    return;
  }
  // The clock may have been set back during the run.
  const absl::Time next = schedule->NextAfter(
      std::max(state.now, job.request->begin.value_or(state.now)), state.options.zone);
  ChangeRequest(state, job, [next](JobRequest& request) { request.begin = next; });
  job.submitted = state.now;
  job.eligible.reset();
  job.quick_requeues = 0;
  if (job.request->dependency == "singleton") {
    const DependencyTerm singleton{.kind = DependencyKind::kSingleton};
    SetDependencies(state, job.id, {.terms = TermList::List{singleton}}, {});
  }
}

bool IsDueForSuccessor(const Job& job) { return job.run_number.value() + 1 >= kMostRunsOfCronJob; }

void HandOverToSuccessor(ClusterState& state, Job& job) {
  Job next{.id = NextJobId(state),
           .owner = job.owner,
           .request = job.request,
           .batch = true,
           .demand = job.demand,
           .submitted = state.now,
           .hold = job.hold,
           .created_by = job.created_by,
           .restart_after = job.restart_after,
           .cron = job.cron};
  SetCronState(job, CronState::kStopped);
  auto crontab = std::make_shared<Crontab>(*FindCrontab(state, job.owner->user));
  std::ranges::replace(crontab->jobs, job.id, next.id);
  StoreCrontab(state, job.owner->user, std::move(crontab));
  state.effects.changes.scripts.push_back({next.id, job.id});
  ++state.statistics.submitted;
  Job& successor = InsertJob(state, std::move(next));
  TellOfSubmission(state, successor);
  AwaitNextTime(state, successor);
}

void DisableCronEntry(ClusterState& state, Job& job) {
  SetCronState(job, CronState::kStopped);
  auto crontab = std::make_shared<Crontab>(*FindCrontab(state, job.owner->user));
  std::erase(crontab->jobs, job.id);
  std::vector<std::string> lines = absl::StrSplit(crontab->text, '\n');
  for (uint32_t number = job.cron->first_line; number <= job.cron->last_line; ++number) {
    std::string& line = lines.at(number - 1);
    if (number == job.cron->last_line ||
        absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "#SCRON")) {
      line.insert(0, "#DISABLED: ");
    }
  }
  crontab->text = absl::StrJoin(lines, "\n");
  StoreCrontab(state, job.owner->user, std::move(crontab));
}

}  // namespace hpcsched::core
