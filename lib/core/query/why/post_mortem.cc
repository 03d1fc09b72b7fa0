#include "core/query/why/post_mortem.h"

#include <algorithm>
#include <deque>
#include <utility>
#include <variant>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/shell_words.h"
#include "base/status_macros.h"
#include "core/query/answers.h"
#include "model/consumption.h"
#include "model/file_pattern.h"

namespace hpcsched::query {
namespace {

constexpr size_t kMostGroups = 10;
constexpr size_t kLongestIndexList = 200;
constexpr size_t kMostEarlierRuns = 5;

// The record that its owner most likely wonders about is lowest.
int InterestIn(const Job& job) {
  if (std::holds_alternative<Pending>(job.phase)) return 0;
  if (std::holds_alternative<Running>(job.phase)) return 1;
  return OutcomeOf(job)->state == JobState::kCompleted ? 3 : 2;
}

bool WillRunAgain(const Job& job) {
  if (const auto* finished = std::get_if<Finished>(&job.phase)) return finished->requeued;
  const auto* completing = std::get_if<Completing>(&job.phase);
  return completing != nullptr && (completing->requeue || Recurs(job));
}

std::vector<OutputFile> FilesOf(const Job& job) {
  std::vector<OutputFile> files;
  const RunSummary* run = SummaryOf(job);
  if (run == nullptr || !HasScript(job)) return files;
  FileNameFacts facts{.job = job.id, .job_name = job.request->name, .user = job.owner->name};
  if (job.array) {
    facts.array = job.array->array;
    facts.index = job.array->index;
  }
  facts.PlaceScriptOn(run->batch_host);
  for (const BatchStream stream : {BatchStream::kOutput, BatchStream::kError}) {
    std::string path = BatchStreamPath(*job.request, stream, facts);
    if (path != "/dev/null" && (files.empty() || files.front().path != path))
      files.push_back({.path = std::move(path)});
  }
  return files;
}

void ExplainRunning(const Running& running, absl::Time now, Explanation& explanation) {
  const auto find = [&](const char* cause, const char* sentence) {
    explanation.cause = cause;
    explanation.findings.emplace_back(sentence);
  };
  explanation.cause = "running";
  if (running.nodes_due) {
    find("powering_up",
         "It has its nodes, and waits for them to come up. Its time limit counts from then, and it "
         "is given others if one fails.");
  } else if (running.configuring) {
    find("configuring", "It has its nodes, and waits for PrologSlurmctld.");
  } else if (running.preempt_at) {
    find("preempted", "It is in its grace time before a more urgent job.");
  } else if (running.suspension) {
    find("suspended", running.suspension->preempted
                          ? "It goes on when a more urgent job has done with its CPUs."
                          : "An administrator has suspended it.");
  }
  explanation.end =
      std::min(LimitTime(running, now), running.preempt_at.value_or(absl::InfiniteFuture()));
}

// As on sbatch's command line, a time limit and --follow come first, and carry over.
std::string OptionsFor(const Job& job, const std::vector<Advice>& advice) {
  std::string text;
  for (uint32_t part = 0; part < (job.het ? job.het->size : 1); ++part) {
    if (part > 0) text += " :";
    for (const Advice& each : advice) {
      const bool is_own =
          absl::StartsWith(each.option, "--mem") || absl::StartsWith(each.option, "--cpus");
      if (!each.option.empty() && part == (is_own && job.het ? job.het->offset : 0))
        absl::StrAppend(&text, " ", each.option);
    }
  }
  return absl::StrContains(text, "--") ? text : "";
}

// A list that is too long ends with a whole index.
std::string ShortListOf(const IndexSet& indices) {
  const std::string text = indices.ToString(kLongestIndexList);
  return absl::EndsWith(text, "...") ? text.substr(0, text.rfind(',') + 1) + "..." : text;
}

}  // namespace

absl::StatusOr<Job> PostMortem::FindSubject() {
  absl::Status trouble;
  selection_.ForEach(std::nullopt, [&](const Job& job) { return (trouble = See(job)).ok(); });
  RETURN_IF_ERROR(trouble);
  const Snapshot& snapshot = context_.snapshot;
  if (context_.history != nullptr && (!subject_ || IsAboutArray(*subject_))) {
    RETURN_IF_ERROR(context_.history->ForEachRun({.ids = {selector_.id}}, [&](const Job& job) {
      // History may be newer than the snapshot.
      const bool is_purged = job.owner && job.request && OutcomeOf(job) != nullptr &&
                             !WillRunAgain(job) && job.id <= snapshot.last_job &&
                             snapshot.jobs.Find(job.id) == nullptr;
      return !is_purged || !selection_.Admits(job) || (trouble = See(job)).ok();
    }));
    RETURN_IF_ERROR(trouble);
  }
  if (subject_) return *subject_;
  return absl::NotFoundError(absl::StrCat("there is no job ", FormatJobSelector(selector_)));
}

absl::Status PostMortem::See(const Job& job) {
  if (!subject_ || InterestIn(job) < InterestIn(*subject_)) subject_ = job;
  if (!IsAboutArray(job)) return absl::OkStatus();
  const IndexSet elements = ElementsOf(selection_.NamedPartOf(job));
  const auto count = static_cast<uint32_t>(elements.size());
  const Outcome* outcome = OutcomeOf(job);
  if (outcome == nullptr || WillRunAgain(job)) {
    (std::holds_alternative<Running>(job.phase) ? counts_.running : counts_.waiting) += count;
    return absl::OkStatus();
  }
  const bool completed = outcome->state == JobState::kCompleted;
  (completed ? counts_.completed : counts_.failed) += count;
  // Most elements had no step that failed, and their steps need not be read.
  const RunSummary* run = SummaryOf(job);
  const bool plain = run == nullptr || run->worst_step_exit.ok();
  ASSIGN_OR_RETURN(const Verdict verdict, plain ? VerdictOn(job, {}) : Judge(job));
  adviser_.See(job, verdict);
  if (verdict.cause != "completed") AddToGroup(job, verdict, elements);
  return absl::OkStatus();
}

void PostMortem::AddToGroup(const Job& job, const Verdict& verdict, const IndexSet& elements) {
  if (elements.empty()) return;
  const Outcome& outcome = *OutcomeOf(job);
  const bool by_exit = verdict.cause == "exit_code" || verdict.cause == "signal";
  Group& group = groups_[{outcome.state, verdict.cause, by_exit ? outcome.exit.shell_status() : 0}];
  if (group.indices.empty() || elements.First() < group.lowest) {
    group.lowest = elements.First();
    group.shown = {.state = outcome.state,
                   .cause = verdict.cause,
                   .example = absl::StrCat(job.array->array.value(), "_", group.lowest.value()),
                   .findings = verdict.findings,
                   .files = FilesOf(job)};
  }
  elements.ForEach([&](ArrayIndex index) { group.indices.push_back(index); });
}

absl::StatusOr<Verdict> PostMortem::Judge(const Job& job) const {
  std::vector<StepRecord> steps;
  if (context_.history == nullptr || SummaryOf(job) == nullptr) return VerdictOn(job, steps);
  for (const JobId component : ComponentsOf(job)) {
    if (selector_.het_offset && component != job.id) continue;
    ASSIGN_OR_RETURN(const std::vector<StepRecord> more,
                     context_.history->StepsOf({component, job.run_number}));
    steps.insert(steps.end(), more.begin(), more.end());
  }
  std::ranges::stable_sort(steps, {}, &StepRecord::id);
  return VerdictOn(job, steps);
}

bool PostMortem::IsAboutArray(const Job& subject) const {
  return subject.array && subject.array->array == selector_.id &&
         (!selector_.elements || selector_.elements->size() > 1);
}

ArraySummary PostMortem::SumUpArray(const Job& subject) const {
  ArraySummary summary = counts_;
  summary.array = subject.array->array;
  summary.most = adviser_.most();
  for (const auto& [key, group] : groups_) {
    ElementGroup& shown = summary.groups.emplace_back(group.shown);
    shown.count = static_cast<uint32_t>(group.indices.size());
    shown.indices = ShortListOf(IndexSet::Of(group.indices));
  }
  std::ranges::stable_sort(summary.groups, std::greater(), &ElementGroup::count);
  summary.groups.resize(std::min(summary.groups.size(), kMostGroups));
  return summary;
}

absl::Status PostMortem::AddEarlierRuns(const Job& subject, Explanation& explanation) const {
  if (subject.run_number == RunNumber() || context_.history == nullptr) return absl::OkStatus();
  std::deque<Job> runs;
  RETURN_IF_ERROR(context_.history->ForEachRun({.ids = {subject.id}}, [&](Job job) {
    if (job.id != subject.id || job.run_number >= subject.run_number || !job.owner ||
        !job.request || OutcomeOf(job) == nullptr) {
      return true;
    }
    if (runs.size() == kMostEarlierRuns) runs.pop_front();
    runs.push_back(std::move(job));
    return true;
  }));
  for (const Job& run : runs) {
    ASSIGN_OR_RETURN(const Verdict verdict, Judge(run));
    EarlierRun& shown = explanation.earlier_runs.emplace_back(
        EarlierRun{.number = run.run_number.value() + 1,
                   .state = OutcomeOf(run)->state,
                   .cause = verdict.cause,
                   .end = OutcomeOf(run)->ended,
                   .nodes = SummaryOf(run) ? SummaryOf(run)->tres.node_list : ""});
    for (const std::string& sentence : verdict.findings)
      absl::StrAppend(&shown.finding, shown.finding.empty() ? "" : " ", sentence);
  }
  if (!runs.empty() && SummaryOf(subject) == nullptr) explanation.files = FilesOf(runs.back());
  return absl::OkStatus();
}

std::optional<Advice> PostMortem::AdviceToFollow(const Job& subject) const {
  const bool is_all = IsAboutArray(subject) && !selector_.elements;
  if (IsAboutArray(subject) && (!is_all || counts_.running + counts_.waiting > 0))
    return std::nullopt;
  const auto awaits = [&](const DependencyTerm& term) {
    if (term.state != DependencyState::kFailed || term.kind == DependencyKind::kAfterNotOk)
      return false;
    if (term.job != SubmissionOf(subject)) return term.job == subject.id;
    return is_all || !subject.array || (term.element && term.element == subject.array->index);
  };
  std::string first;
  uint32_t count = 0;
  context_.snapshot.jobs.ForEach([&](const Job& job) {
    if (job.owner->user == subject.owner->user && std::holds_alternative<Pending>(job.phase) &&
        std::ranges::any_of(job.dependencies.terms, awaits) && count++ == 0) {
      first = DisplayId(job);
    }
  });
  if (count == 0) return std::nullopt;
  return Advice{"--follow",
                absl::StrCat("so that job ", first,
                             count > 1 ? absl::StrCat(" and ", count - 1, " more wait") : " waits",
                             " for the new job instead")};
}

absl::Status PostMortem::AddRerun(const Job& subject, Explanation& explanation) const {
  const bool of_array = IsAboutArray(subject);
  const bool failed =
      of_array ? counts_.failed > 0 : OutcomeOf(subject)->state != JobState::kCompleted;
  const bool went_wrong = of_array ? !groups_.empty() : explanation.cause != "completed";
  if (!subject.batch || subject.cron || subject.owner->user != context_.caller.user ||
      (!went_wrong && explanation.advice.empty()) ||
      (!failed && counts_.running + counts_.waiting > 0)) {
    return absl::OkStatus();
  }
  if (context_.history != nullptr) {
    ASSIGN_OR_RETURN(const KeptJob kept,
                     AnswerTo(KeptJobQuery{.job = {.id = subject.id}}, context_));
    if (!kept.script) return absl::OkStatus();
    if (!kept.has_environment)
      explanation.advice.push_back(
          {"--export=ALL", "your shell's variables, as its own are no longer kept"});
  }
  if (std::optional<Advice> follow = failed ? AdviceToFollow(subject) : std::nullopt)
    explanation.advice.push_back(*std::move(follow));
  JobSelector target = subject.het ? JobSelector{.id = LeaderOf(subject)} : selector_;
  if (of_array && !failed && went_wrong) {
    std::vector<ArrayIndex> indices;
    for (const auto& [key, group] : groups_)
      indices.insert(indices.end(), group.indices.begin(), group.indices.end());
    target.elements = IndexSet::Of(std::move(indices));
  }
  const std::string command =
      absl::StrCat("hpcsched rerun ", ShellWord(FormatJobSelector(target)),
                   of_array && failed ? " --failed" : "", OptionsFor(subject, explanation.advice));
  if (StateOf(subject.dependencies) != DependencyState::kFailed) {
    explanation.rerun = command;
    return absl::OkStatus();
  }
  explanation.advice.push_back(
      {.reason = absl::StrCat("Unless its dependency can be met by now, give it another: ", command,
                              " --dependency=...")});
  return absl::OkStatus();
}

absl::Status PostMortem::Explain(const Job& subject, Explanation& explanation) const {
  explanation.user = subject.owner->user;
  const RunSummary* run = SummaryOf(subject);
  if (run != nullptr) {
    explanation.start = run->started;
    explanation.nodes = run->tres.node_list;
  }
  if (const auto* running = std::get_if<Running>(&subject.phase))
    ExplainRunning(*running, context_.now, explanation);
  const Outcome* outcome = OutcomeOf(subject);
  Adviser alone;
  if (outcome != nullptr) {
    ASSIGN_OR_RETURN(Verdict verdict, Judge(subject));
    alone.See(subject, verdict);
    explanation.cause = std::move(verdict.cause);
    explanation.findings = std::move(verdict.findings);
    explanation.end = outcome->ended;
    if (run != nullptr) explanation.used = ConsumptionOf(subject, context_.now);
  }
  if (IsAboutArray(subject)) {
    explanation.array = SumUpArray(subject);
    explanation.advice = adviser_.Advise(context_.snapshot, counts_.running + counts_.waiting == 0);
    return AddRerun(subject, explanation);
  }
  RETURN_IF_ERROR(AddEarlierRuns(subject, explanation));
  if (outcome == nullptr) return absl::OkStatus();
  if (run != nullptr) explanation.files = FilesOf(subject);
  if (WillRunAgain(subject)) return absl::OkStatus();
  // One component tells too little to lower what the whole job asks for.
  explanation.advice = alone.Advise(context_.snapshot, /*seen_all=*/!subject.het);
  return AddRerun(subject, explanation);
}

}  // namespace hpcsched::query
