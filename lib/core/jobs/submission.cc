#include "core/jobs/submission.h"

#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "base/status_macros.h"
#include "config/change.h"
#include "config/settings.h"
#include "core/accounts/authority.h"
#include "core/accounts/charges.h"
#include "core/jobs/clients.h"
#include "core/jobs/cpu_count.h"
#include "core/jobs/crontabs.h"
#include "core/jobs/dependencies.h"
#include "core/jobs/mail.h"
#include "core/jobs/second_chances.h"
#include "core/queue/admission.h"
#include "core/queue/request_checks.h"
#include "core/queue/scheduler.h"
#include "core/state/events.h"
#include "core/state/grants.h"
#include "core/state/notices.h"
#include "core/state/records.h"
#include "sched/planner.h"
#include "view/jobs/filter_edits.h"

namespace hpcsched::core {
namespace {

// Leaves room for the elements of every array that has been accepted.
constexpr uint32_t kLastSubmittableId = std::numeric_limits<uint32_t>::max() - (1U << 28);

absl::Status BadArray(absl::string_view cause) {
  return absl::InvalidArgumentError(absl::StrCat("Invalid job array specification\n", cause));
}

absl::StatusOr<ArrayPart> ParseArray(absl::string_view text, const JobSettings& settings) {
  const std::vector<absl::string_view> parts = absl::StrSplit(text, absl::MaxSplits('%', 1));
  absl::StatusOr<IndexSet> elements = IndexSet::Parse(parts.front());
  if (!elements.ok()) return BadArray(elements.status().message());
  if (elements->empty()) return BadArray("it has no elements");
  if (elements->Last().value() >= settings.max_array_size) {
    return BadArray(absl::StrCat("index ", elements->Last().value(),
                                 " is not below MaxArraySize, which is ", settings.max_array_size));
  }
  const auto count = static_cast<uint32_t>(elements->size());
  if (settings.max_array_tasks && count > *settings.max_array_tasks) {
    return BadArray(absl::StrCat("it has ", count, " elements; max_array_tasks is ",
                                 *settings.max_array_tasks));
  }
  uint32_t throttle = 0;
  if (parts.size() > 1 && !absl::SimpleAtoi(parts.back(), &throttle)) {
    return BadArray(absl::StrCat("'", parts.back(), "' after % is not a number"));
  }
  return ArrayPart{.elements = *elements,
                   .throttle = throttle > 0 ? std::optional(throttle) : std::nullopt,
                   .count = count,
                   .min = elements->First(),
                   .max = elements->Last(),
                   .stride = elements->Step()};
}

absl::Status CheckShape(const ClusterState& state, const SubmitRequest& request) {
  const size_t components = request.components.size();
  if (components == 0 || components > kMaxHetComponents) {
    return absl::InvalidArgumentError(absl::StrCat(
        "Invalid job specification\na job has from 1 to ", kMaxHetComponents, " components"));
  }
  if (!request.first_step.empty()) {
    RETURN_IF_ERROR(CheckStepRequests(request.first_step));
    if (request.script || request.first_step.size() != components) {
      return absl::InvalidArgumentError(
          "Invalid job specification\na first step needs a part for each component, and no script");
    }
  }
  if (request.script) RETURN_IF_ERROR(CheckScript(*request.script, state.settings().jobs));
  const int64_t limit = state.settings().jobs.max_job_count;
  if (std::cmp_greater(state.index.unfinished() + components, limit) && state.options.has_clients) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "Resource temporarily unavailable\nthe queue is full: MaxJobCount is ", limit));
  }
  if (state.cluster.last_job >= JobId(kLastSubmittableId)) {
    return absl::ResourceExhaustedError("Resource temporarily unavailable\njob ids are used up");
  }
  return absl::OkStatus();
}

absl::Status CheckOperatorsParts(const ClusterState& state, const Identity& caller,
                                 const JobRequest& request) {
  if (request.priority > 0U || request.site_factor != 0 || !request.admin_comment.empty())
    return CheckOperator(state, caller);
  if (request.nice >= 0 || IsOperator(state, caller)) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "Invalid --nice value\nonly an administrator may give a value below zero");
}

// Makes `job` a record without an id, whose dependencies are not yet decided.
absl::Status DraftJob(const ClusterState& state, const Call& call, const SubmitRequest& submission,
                      const std::shared_ptr<std::vector<JobRequest>>& components, size_t component,
                      Job& job, std::vector<std::string>& warnings) {
  JobRequest& request = (*components)[component];
  AddressMail(state, *call.caller, request);
  if (const std::optional<int> cpus = request.min_cpus)
    RETURN_IF_ERROR(AskForCpus(state, *call.caller, *cpus, /*may_drop_tasks=*/false, request));
  ASSIGN_OR_RETURN(Admitted admitted, AdmitRequest(state, *call.caller, request));
  for (std::string& warning : admitted.warnings) warnings.push_back(std::move(warning));
  job.owner = call.caller;
  job.batch = submission.script != nullptr;
  job.attached = submission.attached && !submission.script;
  job.demand = admitted.demand;
  job.submitted = state.now;
  job.hold = request.hold || request.priority == 0U ? Hold::kUser : Hold::kNone;
  job.created_by = call.id;
  job.allocated_by_program = submission.by_program;
  if (request.priority == 0U) request.priority.reset();
  ASSIGN_OR_RETURN(job.dependencies,
                   CheckDependencies(state, request.dependency, call.history, std::nullopt));
  if (!request.array.empty()) {
    if (!job.batch && state.options.has_clients)
      return BadArray("only a batch job can be an array");
    if (components->size() > 1) return BadArray("a heterogeneous job cannot be an array");
    ASSIGN_OR_RETURN(job.array, ParseArray(request.array, state.settings().jobs));
  }
  if (!submission.first_step.empty()) {
    job.first_step = std::make_shared<const StepRequest>(submission.first_step[component]);
  }
  job.request = std::shared_ptr<const JobRequest>(components, &request);
  return absl::OkStatus();
}

QueuedJob AsIfQueued(const ClusterState& state, JobId id, std::vector<Job>& drafts) {
  Job& leader = drafts.front();
  leader.id = id;
  leader.array.reset();
  leader.hold = Hold::kNone;
  QueuedJob queued{.id = id,
                   .user = leader.owner->user,
                   .submitted = state.now,
                   .priority = PriorityOf(state, leader),
                   .begin = leader.request->begin.value_or(absl::InfinitePast())};
  for (const Job& draft : drafts) {
    queued.components.push_back(draft.request);
    queued.magnets.push_back(
        MagnetsFor(state.cluster.reservations, *draft.owner, draft.request->account));
    if (std::vector<accounting::TermsPtr> terms = TermsWithoutLimits(state, draft); !terms.empty())
      queued.terms.push_back(std::move(terms));
  }
  return queued;
}

absl::StatusOr<ExpectedRun> Foresee(const SchedView& view, const Config& config,
                                    const QueuedJob& queued) {
  const std::optional<ExpectedStart> start = WillRun(view, queued, queued.submitted);
  if (!start) {
    return absl::FailedPreconditionError(
        "Requested node configuration is not available\nno start can be foreseen: what the job "
        "needs is out of service, beyond a partition's limit, or held without a time limit");
  }
  const ComponentStart& first = start->components.front();
  const TresAmounts tres = TresAmountsOf(config, first.allocation);
  return ExpectedRun{.start = start->time,
                     .partition = first.partition->name,
                     .node_list = tres.node_list,
                     .cpus = tres.cpus};
}

// It costs as much as a forecast, so it works on a copy.
void AnswerTestOnly(ClusterState& state, const Call& call, std::vector<Job>& drafts,
                    std::vector<std::string> warnings) {
  ReviewQueue(state);
  auto make = [view = state.scheduler->state.Copy(), config = state.config,
               queued = AsIfQueued(state, PeekNextJobId(state), drafts),
               warnings = std::move(warnings)]() -> Reply {
    const absl::StatusOr<ExpectedRun> run = Foresee(*view, *config, queued);
    if (!run.ok()) return Refusal{run.status()};
    return SubmitReply{.job = queued.id, .warnings = warnings, .will_run = *run};
  };
  if (!state.options.has_workers) return SendReply(state, call.peer, call.id, make());
  state.effects.late_replies.push_back({call.peer, call.id, call.caller->user, std::move(make)});
}

// The configuration, were the drafts' partitions up.
absl::StatusOr<ConfigPtr> WithTheirPartitionsUp(ConfigPtr config, const std::vector<Job>& drafts) {
  const std::vector<KeyValue> up = {{"State", "UP"}};
  for (const Job& draft : drafts) {
    for (const std::string& name : draft.request->partitions) {
      const Partition* partition = config->FindPartition(name);
      if (partition == nullptr || partition->state != PartitionState::kDown) continue;
      ASSIGN_OR_RETURN(config, WithChangedPartition(*config, name, up, UnknownNodes::kAwaited));
    }
  }
  return config;
}

// Components that each fit may still be too much together, and would wait for ever.
absl::Status CheckFitTogether(const ClusterState& state, const std::vector<Job>& drafts) {
  QueuedJob queued{
      .id = PeekNextJobId(state), .user = drafts.front().owner->user, .submitted = state.now};
  for (const Job& draft : drafts) {
    auto anywhere = std::make_shared<JobRequest>(*draft.request);
    anywhere->reservation.clear();
    anywhere->deadline.reset();
    queued.components.push_back(std::move(anywhere));
  }
  ASSIGN_OR_RETURN(const ConfigPtr config, WithTheirPartitionsUp(state.config, drafts));
  const SchedState idle(config, state.scheduler->select);
  if (WillRun(idle.view(), queued, state.now)) return absl::OkStatus();
  // One that cannot run even alone waits for its partition to change, and was warned of that.
  for (const std::shared_ptr<const JobRequest>& component : std::exchange(queued.components, {})) {
    queued.components = {component};
    if (!WillRun(idle.view(), queued, state.now)) return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "Requested node configuration is not available\nthe components do not fit together, even on "
      "an idle cluster");
}

JobId InsertDrafts(ClusterState& state, const Call& call, std::vector<Job> drafts) {
  absl::InlinedVector<std::pair<JobId, Dependencies>, 1> inserted;
  for (Job& draft : drafts) {
    draft.id = NextJobId(state);
    if (draft.array) draft.array->array = draft.id;
    if (drafts.size() > 1) {
      draft.het = HetPart{.leader = inserted.empty() ? draft.id : inserted.front().first,
                          .offset = static_cast<uint32_t>(inserted.size()),
                          .size = static_cast<uint32_t>(drafts.size())};
    }
    state.statistics.submitted += ElementCount(draft);
    inserted.emplace_back(draft.id, std::exchange(draft.dependencies, {}));
    if (state.options.keeps_records) state.common_parts.Share(draft.owner, draft.request);
    TellOfSubmission(state, InsertJob(state, std::move(draft)));
  }
  // Only now, since deciding one may split an array and so take an id.
  for (auto& [id, dependencies] : inserted) {
    if (!dependencies.terms.empty())
      SetDependencies(state, id, std::move(dependencies), call.history);
  }
  return inserted.front().first;
}

// Also for a retry, which finds the job wherever it has got to.
void AnswerSubmission(ClusterState& state, const Call& call, const SubmitRequest& request, JobId id,
                      std::vector<std::string> warnings, uint32_t followers = 0) {
  const Job& job = *state.jobs.Find(id);
  const bool waits_for_scheduler = !job.batch && state.options.has_clients;
  if (!waits_for_scheduler || OutcomeOf(job) != nullptr) {
    SendReply(state, call.peer, call.id,
              SubmitReply{.job = id, .warnings = std::move(warnings), .followers = followers});
    if (request.watch || request.attached) WatchUntilEnd(state, call.peer, job, false);
    return;
  }
  ClientsOf(state, id, call.peer).submitter = request.client;
  if (request.watch || request.attached) WatchUntilEnd(state, call.peer, job, request.attached);
  state.open_submissions[id] = {.peer = call.peer,
                                .request = call.id,
                                .warnings = std::move(warnings),
                                .immediate = request.immediate,
                                .passes_before = state.passes_begun};
  const auto* running = std::get_if<Running>(&job.phase);
  if (running != nullptr && !running->configuring) AnnounceGrant(state, job);
}

}  // namespace

absl::Status Submit(ClusterState& state, const Call& call, SubmitRequest request) {
  if (const std::optional<JobId> known = state.index.FindCreatedBy(call.id);
      known && state.options.has_clients &&
      state.jobs.Find(*known)->owner->user == call.caller->user) {
    AnswerSubmission(state, call, request, *known, {});
    if (state.open_submissions.contains(*known)) RequestPass(state);  // Its answer follows one.
    return absl::OkStatus();
  }
  if (call.made) {
    SendReply(state, call.peer, call.id, SubmitReply{.job = *call.made});
    if (request.watch || request.attached) WatchPurged(state, call, *call.made);
    return absl::OkStatus();
  }
  for (const JobRequest& component : request.components)
    RETURN_IF_ERROR(CheckOperatorsParts(state, *call.caller, component));
  std::vector<std::shared_ptr<const FilterEdits>> edits;
  if (call.filtered) {
    edits = view::FilterEditsOf(request, call.filtered->components, call.filtered->script.get());
    request.components = call.filtered->components;
    request.script = call.filtered->script;
  }
  RETURN_IF_ERROR(CheckShape(state, request));
  std::shared_ptr<const CronEntry> cron;
  if (request.cron) {
    ASSIGN_OR_RETURN(cron, DraftCronEntry(state, request));
  }
  // Requests and records are large, so each stays where it is.
  const auto components = std::make_shared<std::vector<JobRequest>>(std::move(request.components));
  std::vector<Job> drafts(components->size());
  std::vector<std::string> warnings;
  for (size_t component = 0; component < drafts.size(); ++component) {
    RETURN_IF_ERROR(
        DraftJob(state, call, request, components, component, drafts[component], warnings));
    if (component < edits.size()) drafts[component].filtered = std::move(edits[component]);
  }
  drafts.front().cron = std::move(cron);
  std::optional<Rerun> rerun;
  if (request.rerun) {
    ASSIGN_OR_RETURN(rerun, Rerun::Prepare(state, call, *request.rerun, drafts));
  }
  RETURN_IF_ERROR(CheckSubmitLimits(state, drafts));
  if (drafts.size() > 1) RETURN_IF_ERROR(CheckFitTogether(state, drafts));
  WarnAboutMail(*drafts.front().request, warnings);
  if (request.test_only) {
    AnswerTestOnly(state, call, drafts, std::move(warnings));
    return absl::OkStatus();
  }
  // First, since an element that is split off at once refers to it.
  if (request.script)
    state.effects.changes.scripts.push_back(
        {PeekNextJobId(state), state.common_parts.Share(request.script)});
  const JobId id = InsertDrafts(state, call, std::move(drafts));
  const uint32_t followers = rerun ? rerun->MoveDependents(state, call, id, warnings) : 0;
  Log(state, LogLevel::kVerbose, [&] {
    return absl::StrCat("job ", id.value(), " submitted by uid ", call.caller->user.value());
  });
  if (state.options.plans_between_passes) state.just_submitted.Add(id);
  AnswerSubmission(state, call, request, id, std::move(warnings), followers);
  return absl::OkStatus();
}

}  // namespace hpcsched::core
