// Answers that read the store.
#include <algorithm>
#include <memory>
#include <utility>
#include <variant>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "core/query/answers.h"
#include "core/query/job_rows.h"
#include "core/query/selection.h"

namespace hpcsched::query {
namespace {

// Runs and steps together. One job's are never split over pages.
constexpr size_t kHistoryRecordsPerPage = 5'000;

// Users give and see whole seconds, so a window ends when its last second does.
absl::Time EndOfWindow(const HistoryQuery& query) {
  if (query.to == absl::InfiniteFuture()) return query.to;
  return absl::FromUnixSeconds(absl::ToUnixSeconds(query.to) + 1);
}

// History does not tell of prologs and clean-ups.
JobState RecordedStateOf(const Job& job) {
  if (const Outcome* outcome = OutcomeOf(job)) return outcome->state;
  const JobState state = StateOf(job);
  if (IsWaiting(state)) return JobState::kPending;
  return state == JobState::kConfiguring ? JobState::kRunning : state;
}

bool IsInWindow(const Job& job, const HistoryQuery& query) {
  const auto overlaps = [&](absl::Time begin, absl::Time end) {
    return begin < EndOfWindow(query) && end >= query.from;
  };
  const RunSummary* run = SummaryOf(job);
  const Outcome* outcome = OutcomeOf(job);
  const absl::Time ended = outcome != nullptr ? outcome->ended : absl::InfiniteFuture();
  if (query.filter.states.empty()) return overlaps(job.submitted, ended);

  return std::ranges::any_of(query.filter.states, [&](JobState state) {
    if (state == JobState::kPending) {
      return overlaps(job.submitted, run != nullptr ? run->started : ended);
    }
    if (state == JobState::kRunning) return run != nullptr && overlaps(run->started, ended);
    if (state != RecordedStateOf(job)) return false;
    if (outcome != nullptr) return overlaps(ended, ended);
    return overlaps(std::get<Running>(job.phase).suspension->since, ended);
  });
}

HistoryScope ScopeOf(const HistoryQuery& query) {
  HistoryScope scope{.users = query.filter.users,
                     .from = query.from,
                     .to = EndOfWindow(query),
                     .after = query.after};
  for (const JobSelector& selector : query.filter.ids) scope.ids.push_back(selector.id);
  std::vector<ArrayIndex> ends;
  for (const JobSelector& selector : query.filter.ids) {
    if (selector.elements && !selector.elements->empty())
      ends.insert(ends.end(), {selector.elements->First(), selector.elements->Last()});
  }
  if (ends.size() == 2 * scope.ids.size()) scope.elements = IndexSet::Of(std::move(ends));
  std::ranges::sort(scope.ids);
  scope.ids.erase(std::ranges::unique(scope.ids).begin(), scope.ids.end());
  return scope;
}

absl::StatusOr<std::vector<StepRecord>> SelectedSteps(const Job& job, const Selection& selection,
                                                      HistorySource& history) {
  ASSIGN_OR_RETURN(std::vector<StepRecord> steps, history.StepsOf(job.run_id()));
  std::erase_if(steps, [&](const StepRecord& step) { return !selection.AdmitsStep(job, step.id); });
  std::ranges::sort(steps, {}, &StepRecord::id);
  return steps;
}

}  // namespace

absl::StatusOr<HistoryPage> AnswerTo(const HistoryQuery& query, const QueryContext& context) {
  if (context.history == nullptr) return NoHistory();
  ASSIGN_OR_RETURN(const Selection selection, Selection::Create(query.filter, context));
  RowMaker maker(context, selection, JobDetailLevel::kRecord);
  HistoryPage page{.now = context.now,
                   .cluster_name = context.snapshot.config->settings().cluster_name};
  size_t records = 0;
  absl::Status trouble;
  const auto add_row = [&](const Job& job) {
    if (!IsInWindow(job, query) || !selection.Admits(job) ||
        (!query.groups.empty() && !absl::c_linear_search(query.groups, job.owner->group))) {
      return;
    }
    while (!query.earlier_runs && !page.runs.empty() && page.runs.back().job.id == job.id &&
           page.runs.back().job.detail->job.run_number != job.run_number) {
      page.runs.pop_back();
    }
    HistoryRow& row = page.runs.emplace_back();
    maker.Fill(job, row.job);
    row.job.state = RecordedStateOf(job);
    if (query.steps && SummaryOf(job) != nullptr && row.job.state != JobState::kResizing) {
      absl::StatusOr<std::vector<StepRecord>> steps =
          SelectedSteps(job, selection, *context.history);
      trouble.Update(steps.status());
      if (steps.ok()) row.steps = *std::move(steps);
    }
    records += 1 + row.steps.size();
  };
  RETURN_IF_ERROR(context.history->ForEachRun(ScopeOf(query), [&](const Job& job) {
    if (!job.owner || !job.request || job.request.bare().partitions.empty()) {
      trouble =
          absl::DataLossError(absl::StrCat("the record of job ", job.id.value(), " is damaged"));
      return false;
    }
    const bool same_job = !page.runs.empty() && page.runs.back().job.id == job.id;
    if (!same_job && records >= kHistoryRecordsPerPage) {
      page.more = page.runs.back().job.id;
      return false;
    }
    if (query.after >= job.id) return true;
    const RunSummary* run = SummaryOf(job);
    if (!query.each_size || run == nullptr || run->earlier_sizes.empty()) {
      add_row(job);
    } else {
      for (const Job& part : SplitAtResizes(job)) add_row(part);
    }
    return trouble.ok();
  }));
  RETURN_IF_ERROR(trouble);
  if (!page.more) return page;
  HistoryScope rest = ScopeOf(query);
  rest.after = page.more;
  ASSIGN_OR_RETURN(const std::optional<JobId> array, context.history->EarliestArrayIn(rest));
  if (array) page.earliest_to_come = std::min(*array, page.more->next());
  return page;
}

}  // namespace hpcsched::query
