#include "submit/rerun_request.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "base/status_macros.h"
#include "client/ask.h"
#include "model/job_environment.h"
#include "submit/request/batch_request.h"
#include "view/jobs/filter_edits.h"

namespace hpcsched::cli {
namespace {

// What is to run again.
struct EarlierJob {
  KeptJob kept;
  IndexSet elements;               // Empty unless it is an array.
  bool awaited_something = false;  // It ended with its dependency unmet.
};

bool IsTyped(Submission& rerun, absl::string_view option) {
  return std::ranges::any_of(rerun.sources().command_line, [option](const ScannedWords& part) {
    return FindSetting(part.settings, option) != nullptr;
  });
}

// Options stand on both sides of JOB.
std::optional<int> ReadRerunLine(Submission& rerun, std::string& job) {
  if (std::optional<int> over = rerun.ReadCommandLine(/*command_per_component=*/false)) return over;
  std::vector<ScannedWords>& line = rerun.sources().command_line;
  const std::vector<std::string> rest = std::exchange(line.back().operands, {});
  const absl::Status misuse = absl::InvalidArgumentError("name one job, such as 12 or 12_3");
  if (rest.empty()) return rerun.Fail(misuse);
  job = rest.front();
  const absl::StatusOr<std::vector<ScannedWords>> more =
      ScanComponents(rerun.parser(), {rest.begin() + 1, rest.end()}, false);
  if (!more.ok()) return rerun.parser().ReportMisuse(more.status(), rerun.console());
  if (!more->back().operands.empty()) return rerun.Fail(misuse);
  for (const ScannedWords& part : *more) {
    if (&part != &more->front()) line.emplace_back();
    line.back().settings.insert(line.back().settings.end(), part.settings.begin(),
                                part.settings.end());
    if (rerun.for_program()) continue;
    if (std::optional<int> over = rerun.parser().AnswerInquiry(part.settings, rerun.console()))
      return over;
  }
  for (const char* option : {"wrap", "uid", "gid", "ignore-pbs"}) {
    if (!IsTyped(rerun, option)) continue;
    return rerun.Fail(absl::InvalidArgumentError(
        absl::StrCat("--", option, " is for sbatch: a rerun keeps the job's script and owner")));
  }
  if (IsTyped(rerun, "failed") && IsTyped(rerun, "array"))
    return rerun.Fail(absl::InvalidArgumentError("--failed and --array both choose the elements"));
  return std::nullopt;
}

// One that is on its way back into the queue would run twice.
bool HasEndedForGood(const Job& job) {
  const auto* completing = std::get_if<Completing>(&job.phase);
  return OutcomeOf(job) != nullptr && (completing == nullptr || !completing->requeue);
}

absl::Status CheckEnded(const JobRow& row, bool failed_only) {
  const Job& job = row.detail->job;
  if (HasEndedForGood(job) || (failed_only && job.array)) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("job ", DisplayId(job), " has not ended",
                   job.array ? "; --failed takes the elements that have failed so far" : ""));
}

absl::StatusOr<EarlierJob> FindEarlierJob(client::Session& session, absl::string_view name,
                                          bool failed_only) {
  ASSIGN_OR_RETURN(JobSelector selector, ParseJobSelector(name));
  if (selector.step || selector.het_offset)
    return absl::InvalidArgumentError("name a whole job, not a step or a component");
  EarlierJob earlier;
  std::vector<ArrayIndex> indices;
  std::optional<JobId> chosen;
  bool exists = false;
  HistoryQuery query{.filter = {.ids = {selector}}, .steps = false};
  do {  // NOLINT(cppcoreguidelines-avoid-do-while)
    ASSIGN_OR_RETURN(const HistoryPage page, client::Ask(session, query));
    for (const HistoryRow& row : page.runs) {
      exists = true;
      const Job& job = row.job.detail->job;
      RETURN_IF_ERROR(CheckEnded(row.job, failed_only));
      if (!HasEndedForGood(job) || (failed_only && row.job.state == JobState::kCompleted)) continue;
      chosen = SubmissionOf(job);
      earlier.awaited_something |= StateOf(job.dependencies) != DependencyState::kMet;
      if (!row.job.array) continue;
      ElementsOf(*row.job.array).ForEach([&](ArrayIndex index) { indices.push_back(index); });
    }
    query.after = page.more;
  } while (query.after);
  if (!exists) return absl::NotFoundError(absl::StrCat("there is no job ", name));
  if (!chosen)
    return absl::FailedPreconditionError(absl::StrCat("nothing of job ", name, " failed"));
  earlier.elements = IndexSet::Of(std::move(indices));
  selector = {.id = *chosen};
  if (!earlier.elements.empty())
    selector.elements = IndexSet::Range(earlier.elements.First(), earlier.elements.First());
  ASSIGN_OR_RETURN(earlier.kept, client::Ask(session, KeptJobQuery{.job = selector}));
  KeptJob& kept = earlier.kept;
  if (!kept.script || kept.components.empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "no script of job ", name, " is kept: only a batch job that was submitted here has one"));
  }
  if (const auto& edits = kept.components.front().filtered)
    kept.script =
        std::make_shared<const BatchScript>(view::WithoutInsertions(*edits, *kept.script));
  return earlier;
}

// What the owner asked for, without what was for that one time or is not theirs to set.
JobRequest RequestToRepeat(const Job& job, const EarlierJob& earlier) {
  JobRequest request = *job.request;
  if (const RunSummary* run = SummaryOf(job)) {
    if (!run->listed_qos.empty()) request.qos = run->listed_qos;
    if (!run->listed_reservations.empty() || run->reservation_lapses)
      request.reservation = run->listed_reservations;
    if (!run->earlier_sizes.empty())
      request.resources = run->earlier_sizes.front().request->resources;
  }
  if (job.filtered) view::UndoFilterEdits(*job.filtered, request);
  if (job.cron || request.begin < absl::Now()) request.begin.reset();
  if (request.deadline < absl::Now() || job.cron || OutcomeOf(job)->state == JobState::kDeadline)
    request.deadline.reset();
  if (!earlier.awaited_something) {
    const bool singleton =
        !job.dependencies.any && !std::ranges::all_of(job.dependencies.terms, NamesJob);
    request.dependency = singleton ? "singleton" : "";
  }
  request.hold = false;
  request.priority.reset();
  request.nice = std::max(request.nice, 0);
  request.site_factor = 0;
  request.admin_comment.clear();
  request.accrue_from.reset();
  if (job.array) {
    request.array = earlier.elements.ToString();
    if (job.array->throttle) absl::StrAppend(&request.array, "%", *job.array->throttle);
  }
  return request;
}

JobOptions OptionsToRepeat(JobRequest request, bool new_gpus_per_node) {
  JobOptions options;
  options.tasks.working_directory = request.working_directory;
  options.tasks.input = request.input;
  options.tasks.output = request.output;
  options.tasks.error = request.error;
  options.tasks.gpu_bind = request.gpu_bind;
  GresOptions& lists = options.gres;
  std::vector<GresRequest>& generic = lists.generic.emplace();
  for (const GresRequest& gres : request.resources.gres) {
    if (new_gpus_per_node && gres.name == "gpu" && gres.scope == GresScope::kNode) continue;
    (gres.scope == GresScope::kJob      ? lists.per_job
     : gres.scope == GresScope::kSocket ? lists.per_socket
     : gres.scope == GresScope::kTask   ? lists.per_task
                                        : generic)
        .push_back(gres);
  }
  options.job = std::move(request);
  return options;
}

// Without a colon, options are for every component. With one, they carry over as in sbatch.
absl::Status SpreadOverComponents(std::vector<ScannedWords>& line, size_t components) {
  if (line.size() > components) {
    return absl::InvalidArgumentError(absl::StrCat("there are options for ", line.size(),
                                                   " components, and the job has ", components));
  }
  const bool for_all = line.size() == 1;
  line.resize(components);
  for (size_t i = 1; i < components; ++i) {
    std::vector<Setting> carried = line[i - 1].settings;
    std::erase_if(carried, [for_all](const Setting& each) {
      return !for_all &&
             (each.option->table == &kResourceOptions || each.option->info.name == "partition");
    });
    line[i].settings.insert(line[i].settings.begin(), carried.begin(), carried.end());
  }
  return absl::OkStatus();
}

bool ChoosesVariables(Submission& rerun) {
  return IsTyped(rerun, "export") || IsTyped(rerun, "export-file") ||
         IsTyped(rerun, "get-user-env");
}

absl::Status StartFromEarlierJob(Submission& rerun, const EarlierJob& earlier) {
  const KeptJob& kept = earlier.kept;
  if (kept.has_environment) {
    rerun.environment() = Environment(kept.script->environment);
    // It repeats the old --gpus-per-node, which a new --gres replaces.
    if (IsTyped(rerun, "gres")) rerun.environment().Unset("SLURM_GPUS_PER_NODE");
  } else if (ChoosesVariables(rerun)) {
    ForgetEnclosingJob(rerun.environment());
  } else {
    return absl::FailedPreconditionError(
        "the job's variables are no longer kept\n--export=ALL gives it those of this shell");
  }
  RETURN_IF_ERROR(SpreadOverComponents(rerun.sources().command_line, kept.components.size()));
  for (const Job& component : kept.components) {
    // It may have been requeued since it was listed.
    if (!HasEndedForGood(component)) return absl::FailedPreconditionError("the job has not ended");
    rerun.sources().earlier.push_back(
        OptionsToRepeat(RequestToRepeat(component, earlier), IsTyped(rerun, "gpus-per-node")));
  }
  return absl::OkStatus();
}

absl::StatusOr<SubmitRequest> MakeRerunRequest(Submission& rerun, const KeptJob& kept) {
  ASSIGN_OR_RETURN(SubmitRequest request, MakeBatchRequest(rerun, {.text = kept.script->text}, {}));
  BatchScript script = *request.script;
  script.arguments = kept.script->arguments;
  if (kept.has_environment) {
    script.umask = kept.script->umask;
    if (!script.login) script.login = kept.script->login;
    if (!IsTyped(rerun, "propagate")) script.limits = kept.script->limits;
  }
  request.script = std::make_shared<const BatchScript>(std::move(script));
  for (size_t i = 0; i < request.components.size(); ++i) {
    const JobRequest& before = *kept.components[i].request;
    request.components[i].command = before.command;
    // Scripts find their files by SLURM_SUBMIT_DIR.
    request.components[i].submit_directory = before.submit_directory;
  }
  request.rerun = {.job = SubmissionOf(kept.components.front()),
                   .dependents_follow = rerun.job().whole().batch.dependents_follow};
  return request;
}

}  // namespace

std::optional<int> DescribeRerun(Submission& rerun, client::Session& session,
                                 SubmitRequest& request) {
  std::string name;
  if (std::optional<int> over = ReadRerunLine(rerun, name)) return over;
  const absl::StatusOr<EarlierJob> earlier =
      FindEarlierJob(session, name, IsTyped(rerun, "failed"));
  if (!earlier.ok()) return rerun.Fail(earlier.status());
  if (const absl::Status begun = StartFromEarlierJob(rerun, *earlier); !begun.ok())
    return rerun.Fail(begun);
  if (std::optional<int> over = rerun.Describe()) return over;
  absl::StatusOr<SubmitRequest> made = MakeRerunRequest(rerun, earlier->kept);
  if (!made.ok()) return rerun.Fail(made.status());
  request = *std::move(made);
  return std::nullopt;
}

}  // namespace hpcsched::cli
