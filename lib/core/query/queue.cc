// Answers about the jobs that the controller remembers.
#include <algorithm>
#include <memory>
#include <variant>

#include <absl/algorithm/container.h>

#include "base/status_macros.h"
#include "config/settings.h"
#include "core/accounts/standing.h"
#include "core/query/alike.h"
#include "core/query/answers.h"
#include "core/query/job_rows.h"
#include "core/query/selection.h"
#include "sched/priority.h"

namespace hpcsched::query {
namespace {

// They keep a reply to a few megabytes, however deep the queue is.
constexpr size_t kRowsPerPage = 50'000;
constexpr size_t kDetailedRowsPerPage = 2'000;

bool WantsAnyLicense(const Job& job, const std::vector<std::string>& names) {
  return names.empty() ||
         std::ranges::any_of(job.request.bare().licenses, [&](const auto& license) {
           return absl::c_linear_search(names, license.name);
         });
}

JobState ShownStateOf(const Step& step, const Job& job) {
  if (step.ending || std::holds_alternative<Completing>(job.phase)) return JobState::kCompleting;
  return StateOf(job) == JobState::kSuspended ? JobState::kSuspended : JobState::kRunning;
}

PriorityRow PriorityRowOf(const Job& job, const Partition& partition, const PriorityParts& parts) {
  return {.id = job.id,
          .user = job.owner->user,
          .partition = partition.name,
          .account = job.request.bare().account,
          .qos = job.request.bare().qos,
          .priority = parts.total,
          .nice = parts.nice,
          .factors = {.age = parts.age.normalized,
                      .association = parts.association.normalized,
                      .fair_share = parts.fair_share.normalized,
                      .size = parts.job_size.normalized,
                      .partition = parts.partition.normalized,
                      .qos = parts.qos.normalized,
                      .tres = parts.tres},
          .site = parts.site};
}

PriorityShares WeightsOf(const PrioritySettings& settings) {
  return {.age = static_cast<double>(settings.weight_age),
          .association = static_cast<double>(settings.weight_assoc),
          .fair_share = static_cast<double>(settings.weight_fair_share),
          .size = static_cast<double>(settings.weight_job_size),
          .partition = static_cast<double>(settings.weight_partition),
          .qos = static_cast<double>(settings.weight_qos),
          .tres = settings.weight_tres};
}

}  // namespace

absl::StatusOr<JobList> AnswerTo(const JobsQuery& query, const QueryContext& context) {
  ASSIGN_OR_RETURN(Selection selection, Selection::Create(query.filter, context));
  if (!query.after) RETURN_IF_ERROR(selection.CheckAgainstSnapshot());
  if (!query.hidden) selection.HidePartitions();

  JobList list{.now = context.now,
               .cluster_name = context.snapshot.config->settings().cluster_name};
  const size_t page = query.detail == JobDetailLevel::kRow ? kRowsPerPage : kDetailedRowsPerPage;
  RowMaker maker(context, selection, query.detail);
  AlikeGatherer alike(maker, list.alike);
  const bool gathers = query.alike && query.detail == JobDetailLevel::kRow;
  JobId last;
  selection.ForEach(query.after, [&](const Job& job) {
    if (!WantsAnyLicense(job, query.licenses)) return true;
    if (list.jobs.size() + list.alike.jobs.size() == page) {
      list.more = last;
      return false;
    }
    last = job.id;
    if (!gathers || !alike.Add(job)) maker.Fill(job, list.jobs.emplace_back());
    return true;
  });
  return list;
}

absl::StatusOr<StepList> AnswerTo(const StepsQuery& query, const QueryContext& context) {
  JobFilter filter = query.filter;
  filter.states = {JobState::kRunning, JobState::kSuspended, JobState::kCompleting};
  ASSIGN_OR_RETURN(const Selection selection, Selection::Create(filter, context));
  RETURN_IF_ERROR(selection.CheckAgainstSnapshot());

  StepList list{.now = context.now,
                .cluster_name = context.snapshot.config->settings().cluster_name};
  selection.ForEach(query.after, [&](const Job& job) {
    if (query.paged && list.steps.size() >= kDetailedRowsPerPage) {
      list.more = list.steps.back().record.run.job;
      return false;
    }
    const Run& run = *RunOf(job);
    for (const Step& step : run.steps) {
      if (IsUnlisted(step.record.id) || !selection.AdmitsStep(job, step.record.id) ||
          !selection.AdmitsAnyOf(step.record.tres.node_list))
        continue;
      list.steps.push_back({.record = step.record,
                            .state = ShownStateOf(step, job),
                            .user = job.owner->user,
                            .partition = run.summary.partition,
                            .array = job.array ? std::make_shared<ArrayPart>(*job.array) : nullptr,
                            .het = job.het ? std::make_shared<HetPart>(*job.het) : nullptr,
                            .layout = query.with_layout ? step.layout : nullptr});
    }
    return true;
  });
  return list;
}

absl::StatusOr<PriorityList> AnswerTo(const PriorityQuery& query, const QueryContext& context) {
  const Config& config = *context.snapshot.config;
  PriorityList list{.cluster_name = config.settings().cluster_name,
                    .multifactor = SettingsOf(config).priority.multifactor,
                    .weights = WeightsOf(SettingsOf(config).priority)};
  if (!list.multifactor || query.weights_only) return list;

  JobFilter filter = query.filter;
  filter.states = {JobState::kPending};
  ASSIGN_OR_RETURN(const Selection selection, Selection::Create(filter, context));
  const PriorityFormula formula(config);
  selection.ForEach(std::nullopt, [&](const Job& job) {
    if (!job.eligible || job.eligible > context.now) return true;

    for (const std::string& name : job.request.bare().partitions) {
      const Partition* partition = config.FindPartition(name);
      if (partition == nullptr) continue;
      if (!filter.partitions.empty() && !absl::c_linear_search(filter.partitions, name)) continue;
      const PriorityStanding standing =
          core::StandingOf(job, name, *context.snapshot.shares, SettingsOf(config).priority);
      list.jobs.push_back(PriorityRowOf(
          job, *partition, formula.Compute(job.request.bare(), *partition, standing, context.now)));
    }
    return true;
  });
  return list;
}

absl::StatusOr<StatisticsReport> AnswerTo(const StatisticsQuery& /*query*/,
                                          const QueryContext& context) {
  StatisticsReport report{.now = context.now, .counts = context.snapshot.statistics};
  context.snapshot.jobs.ForEach([&report](const Job& job) {
    if (std::holds_alternative<Pending>(job.phase)) report.pending += ElementCount(job);
    if (std::holds_alternative<Running>(job.phase)) ++report.running;
  });
  if (context.daemon != nullptr) report.daemon = *context.daemon;
  if (IsPrivate(&AccountingSettings::private_jobs, context) ||
      IsPrivate(&AccountingSettings::private_users, context)) {
    std::erase_if(report.daemon.by_user, [&](const RequestTally& tally) {
      return tally.id != context.caller.user.value();
    });
  }
  return report;
}

}  // namespace hpcsched::query
