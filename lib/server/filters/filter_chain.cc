#include "server/filters/filter_chain.h"

#include <algorithm>
#include <utility>
#include <variant>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "accounting/entitlement.h"
#include "base/status_macros.h"
#include "config/settings.h"
#include "core/query/job_rows.h"
#include "os/machine.h"
#include "server/filters/built_in.h"
#include "view/jobs/filter_edits.h"
#include "view/jobs/request_field.h"
#include "view/json/error_numbers.h"

namespace hpcsched::server {
namespace {

UpdateJobRequest ShownAmendment(const AmendJobsRequest& sent) {
  UpdateJobRequest shown;
  if (sent.comment) shown = view::Changing<&JobRequest::comment>(*sent.comment);
  if (sent.wckey) shown = view::Changing<&JobRequest::wckey>(*sent.wckey, std::move(shown));
  return shown;
}

// As filters see it: without the values that its mask lacks, which would mislead them.
UpdateJobRequest ShownUpdate(const Request& request, const JobRow& job) {
  if (const auto* action = std::get_if<JobActionRequest>(&request))
    return view::Changing<&JobRequest::priority>(PriorityStandingFor(action->action));
  if (const auto* amend = std::get_if<AmendJobsRequest>(&request)) return ShownAmendment(*amend);
  // It follows a rerun, which has no id yet.
  if (std::holds_alternative<SubmitRequest>(request))
    return view::Changing<&JobRequest::dependency>(job.detail->job.request->dependency);
  const auto& sent = std::get<UpdateJobRequest>(request);
  UpdateJobRequest shown = {.mask = sent.mask,
                            .time_limit_change = sent.time_limit_change,
                            .end_time = sent.end_time,
                            .array_throttle = sent.array_throttle,
                            .node_list = sent.node_list,
                            .cpus = sent.cpus};
  for (const view::RequestField& field : view::RequestFields()) {
    if (view::Sets(sent, field)) view::CopyField(field, sent.values, shown.values);
  }
  // One that takes away too much is left for the core to refuse.
  if (!sent.time_limit_change || -*sent.time_limit_change > job.time_limit) return shown;
  shown.time_limit_change.reset();
  return view::Changing<&JobRequest::time_limit>(job.time_limit + *sent.time_limit_change,
                                                 std::move(shown));
}

absl::Status TakeVerdict(absl::string_view filter, FilterVerdict verdict, FilterCall& call,
                         FilterOutcome& outcome) {
  constexpr size_t kMostLogLines = 100'000;
  if (outcome.lua_log.size() < kMostLogLines)
    outcome.lua_log.insert(outcome.lua_log.end(), verdict.log.begin(), verdict.log.end());
  // What is said of each element of an array is shown once.
  std::vector<std::string>& messages = outcome.filtered.messages;
  if (std::ranges::search(messages, verdict.messages).empty()) {
    for (const std::string& line : verdict.messages) AddFilterMessage(line, messages);
  }
  if (!verdict.failure.empty()) {
    outcome.failure = absl::StrCat(filter, " failed, so a request of uid ",
                                   call.caller.user.value(), " is refused: ", verdict.failure);
    return absl::FailedPreconditionError(
        absl::StrCat(view::ErrorText(-1),
                     "\nthe site's submit filter failed; the controller's log has the cause"));
  }
  if (verdict.subject.script == nullptr) verdict.subject.script = call.subject.script;
  call.subject = std::move(verdict.subject);
  return verdict.refusal;
}

}  // namespace

FilterChain::FilterChain(std::shared_ptr<SubmitFilter> program_filter) {
  if (program_filter != nullptr) program_.emplace(std::move(program_filter));
}

FilterCall FilterChain::CallOf(const Identity& caller, const accounting::BookPtr& book) {
  if (std::exchange(indexed_book_, book) != book) {
    accounts_of_user_.clear();
    for (const auto& [key, association] : book->associations) {
      if (!key.user.empty()) accounts_of_user_[key.user].push_back(key.account);
    }
  }
  FilterCall call = {.caller = caller,
                     .default_account = accounting::DefaultAccountOf(*book, caller.name)};
  const auto own = accounts_of_user_.find(caller.name);
  if (own == accounts_of_user_.end()) return call;
  for (const std::string& account : own->second)
    call.default_qos[account] = accounting::DefaultQosOf(*book, {account, caller.name});
  return call;
}

absl::Status FilterChain::CheckInTime(const FilterTask& task) const {
  if (!stopped_ && os::SteadyNow() < task.give_up) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "Resource temporarily unavailable\nthe site's submit filter did not get through the request "
      "in time");
}

absl::Status FilterChain::ShowToEach(const FilterTask& task, const QueryContext& cluster,
                                     FilterCall& call, FilterOutcome& outcome) {
  const ConfigPtr& config = task.snapshot->config;
  for (const SubmitPlugin plugin : SettingsOf(*config).filters.plugins) {
    switch (plugin) {
      case SubmitPlugin::kLua:
        RETURN_IF_ERROR(TakeVerdict(kLuaFilterFile, task.lua->Run(call, cluster), call, outcome));
        break;
      case SubmitPlugin::kRequireTimeLimit:
        RETURN_IF_ERROR(RequireTimeLimit(call.subject));
        break;
      case SubmitPlugin::kAllPartitions:
        OfferAllPartitions(*config, call.caller, call.subject);
        break;
    }
  }
  if (!program_) return absl::OkStatus();
  return TakeVerdict("the program's filter", program_->Run(call, config), call, outcome);
}

void FilterChain::RunForJobs(const FilterTask& task, const QueryContext& cluster, FilterCall call,
                             FilterOutcome& outcome) {
  const JobFilter every_job;
  const query::Selection selection = *query::Selection::Create(every_job, cluster);
  query::RowMaker rows(cluster, selection, JobDetailLevel::kRecord);
  for (const JobId id : task.jobs) {
    rows.Fill(*task.snapshot->jobs.Find(id), call.job.emplace());
    call.subject = {.update = ShownUpdate(task.call->request, *call.job)};
    outcome.refusal = CheckInTime(task);
    if (!outcome.refusal.ok()) return;
    const absl::Status verdict = ShowToEach(task, cluster, call, outcome);
    // The other jobs would each wait for the same failure.
    if (!outcome.failure.empty()) {
      outcome.refusal = verdict;
      return;
    }
    if (verdict.ok()) {
      outcome.filtered.updates[id] = *std::move(call.subject.update);
    } else if (absl::StrContains(verdict.message(), '\n')) {
      outcome.filtered.updates[id] = verdict;
    } else {
      outcome.filtered.updates[id] = absl::Status(
          verdict.code(), absl::StrCat(verdict.message(), "\nthe site's submit filter refuses it"));
    }
  }
}

FilterOutcome FilterChain::Run(const FilterTask& task) {
  FilterOutcome outcome = {.refusal = CheckInTime(task)};
  if (!outcome.refusal.ok()) return outcome;
  const Identity root = {.user = UserId(0)};
  const QueryContext cluster = {.snapshot = *task.snapshot, .caller = root, .now = absl::Now()};
  FilterCall call = CallOf(*task.call->caller, task.snapshot->accounts);
  const auto* submit = std::get_if<SubmitRequest>(&task.call->request);
  if (submit == nullptr) {
    RunForJobs(task, cluster, std::move(call), outcome);
    return outcome;
  }
  call.subject = {.components = submit->components, .script = submit->script};
  call.immediate = submit->immediate;
  call.cron = submit->cron.has_value();
  // The core refuses one with more.
  if (submit->components.size() <= kMaxHetComponents)
    outcome.refusal = ShowToEach(task, cluster, call, outcome);
  outcome.filtered.components = std::move(call.subject.components);
  outcome.filtered.script = std::move(call.subject.script);
  if (outcome.refusal.ok() && !task.jobs.empty())
    RunForJobs(task, cluster, CallOf(*task.call->caller, task.snapshot->accounts), outcome);
  return outcome;
}

}  // namespace hpcsched::server
