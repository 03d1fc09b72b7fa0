#include "core/query/metrics.h"

#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <variant>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "base/version.h"
#include "core/query/answers.h"
#include "core/query/labelled_metrics.h"
#include "sched/plan.h"

namespace hpcsched {
namespace {

using query::Exposition;
using query::MetricLabel;
using query::Samples;

constexpr double kBytesPerMegabyte = 1 << 20;

double AsSample(uint64_t count) { return static_cast<double>(count); }
double AsSample(absl::Duration time) { return absl::ToDoubleSeconds(time); }

template <typename Value>
Samples OneSample(Value value) {
  return {{"", AsSample(value)}};
}

void ExposeJobs(const Snapshot& snapshot, Exposition& out) {
  std::map<std::pair<absl::string_view, JobState>, uint64_t> by_state;
  for (const Partition& partition : snapshot.config->partitions()) {
    by_state[{partition.name, JobState::kPending}] = 0;
    by_state[{partition.name, JobState::kRunning}] = 0;
  }
  std::map<Reason, uint64_t> by_reason;
  snapshot.jobs.ForEach([&](const Job& job) {
    if (const Run* run = RunOf(job)) ++by_state[{run->summary.partition, StateOf(job)}];
    const auto* pending = std::get_if<Pending>(&job.phase);
    if (pending == nullptr) return;
    by_state[{job.request.bare().partitions.front(), JobState::kPending}] += ElementCount(job);
    std::optional<Reason> reason = pending->blocked;
    if (!reason && snapshot.plan)
      reason = snapshot.plan->ReasonOf(job.het ? job.het->leader : job.id);
    by_reason[reason.value_or(Reason::kNone)] += ElementCount(job);
  });
  std::set<absl::string_view> labelled;
  for (const Partition& partition : snapshot.config->partitions()) {
    if (labelled.size() < query::kMostLabelledPartitions) labelled.insert(partition.name);
  }
  Samples jobs;
  for (const auto& [key, count] : by_state) {
    const absl::string_view partition =
        labelled.contains(key.first) ? key.first : query::kOtherLabel;
    jobs[absl::StrCat(MetricLabel("partition", partition), ",",
                      MetricLabel("state", absl::AsciiStrToLower(StateName(key.second))))] +=
        AsSample(count);
  }
  out.Gauge("jobs", "Jobs and array elements that have not ended.", jobs);
  Samples reasons;
  for (const auto& [reason, count] : by_reason) {
    reasons[MetricLabel("reason", ReasonName(reason))] = AsSample(count);
  }
  out.Gauge("pending_jobs", "Waiting jobs and array elements, by their reason.", reasons);
}

void ExposeCluster(const ClusterView& cluster, Exposition& out) {
  Samples nodes;
  for (const absl::string_view state : query::kNodeConditions)
    nodes[MetricLabel("state", state)] = 0;
  Samples total;
  Samples used;
  const auto add = [&](absl::string_view resource, double all, double taken) {
    const std::string label = MetricLabel("resource", resource);
    total[label] += all;
    used[label] += taken;
  };
  for (const NodeRow& node : cluster.nodes) {
    const absl::string_view condition = query::NodeCondition(node);
    if (condition.empty()) continue;
    ++nodes[MetricLabel("state", condition)];
    add("cpu", node.usable_cpus, node.used_cpus);
    add("memory_bytes", static_cast<double>(node.memory.value()) * kBytesPerMegabyte,
        static_cast<double>(node.used_memory.value()) * kBytesPerMegabyte);
    for (const GresUse& gres : node.gres) {
      add("gres/" + gres.name, static_cast<double>(gres.count), static_cast<double>(gres.used));
    }
  }
  for (const LicenseInfo& license : cluster.licenses) {
    add("license/" + license.name, static_cast<double>(license.total),
        static_cast<double>(license.used));
  }
  out.Gauge("nodes", "Nodes, each in one state.", nodes);
  out.Gauge("resources", "What the cluster has.", total);
  out.Gauge("resources_allocated", "What jobs hold of it.", used);
}

void ExposeScheduling(const Statistics& counts, Exposition& out) {
  out.Counter("jobs_submitted", "Jobs and array elements accepted.", OneSample(counts.submitted));
  out.Counter("jobs_started", "Runs started.", OneSample(counts.started));
  out.Counter("jobs_backfilled", "Runs started ahead of a job with a higher priority.",
              OneSample(counts.backfilled));
  out.Counter("jobs_ended", "Jobs that have ended.",
              {{MetricLabel("state", "cancelled"), AsSample(counts.cancelled)},
               {MetricLabel("state", "completed"), AsSample(counts.completed)},
               {MetricLabel("state", "failed"), AsSample(counts.failed)}});
  const auto by_kind = [&counts](auto member) {
    return Samples{{MetricLabel("kind", "all"), AsSample(counts.passes.*member)},
                   {MetricLabel("kind", "forecast"), AsSample(counts.forecasts.*member)}};
  };
  out.Counter("passes", "Scheduling passes.", by_kind(&PassStatistics::count));
  out.Counter("pass_seconds", "CPU time of those passes.", by_kind(&PassStatistics::total));
  out.Gauge("last_pass_seconds", "CPU time of the last pass.", by_kind(&PassStatistics::last));
  out.Gauge("last_pass_depth", "Jobs that the last pass started or planned.",
            by_kind(&PassStatistics::last_depth));
}

void ExposeDaemon(const DaemonStatistics& daemon, Exposition& out) {
  out.Gauge("connections", "Open connections of clients and nodes.",
            OneSample(uint64_t{daemon.connections}));
  out.Gauge("requests_awaiting_commit", "Requests whose changes are not stored yet.",
            OneSample(daemon.waiting_for_commit));
  out.Counter("commits", "Transactions of the store.", OneSample(daemon.commits));
  out.Counter("commit_seconds", "Time that they took.", OneSample(daemon.commit_time));
  out.Gauge("mail_waiting", "Messages that MailProg has not sent yet.",
            OneSample(daemon.waiting_mail));
  Samples counts;
  Samples seconds;
  for (const RequestTally& tally : daemon.by_type) {
    counts[MetricLabel("type", tally.name)] = AsSample(tally.count);
    seconds[MetricLabel("type", tally.name)] = AsSample(tally.time);
  }
  out.Counter("requests", "Requests and queries.", counts);
  out.Counter("request_seconds", "Time spent on them.", seconds);
}

void ExposeHost(const HostFigures& host, Exposition& out) {
  out.Counter("submit_filter_failures", "Requests that were refused because a filter failed.",
              OneSample(host.filter_failures));
  if (!host.disk_bytes || !host.free_disk_bytes) return;
  out.Gauge("store_disk_bytes", "The size of the store's disk.", OneSample(*host.disk_bytes));
  out.Gauge("store_disk_free_bytes", "What is free of it.", OneSample(*host.free_disk_bytes));
}

}  // namespace

std::string MetricsText(const QueryContext& context, const HostFigures& host) {
  const Snapshot& snapshot = context.snapshot;
  Exposition out;
  out.Gauge("info", "Always 1.",
            {{absl::StrCat(MetricLabel("cluster", snapshot.config->settings().cluster_name), ",",
                           MetricLabel("version", Version())),
              1}});
  out.Gauge("start_time_seconds", "When the controller started.",
            OneSample(snapshot.booted - absl::UnixEpoch()));
  ExposeJobs(snapshot, out);
  const absl::StatusOr<ClusterView> cluster =
      query::AnswerTo(ClusterQuery{.nodes = true, .licenses = true}, context);
  if (cluster.ok()) {
    ExposeCluster(*cluster, out);
    query::ExposeByLabel(snapshot, *cluster, out);
  }
  ExposeScheduling(snapshot.statistics, out);
  if (context.daemon != nullptr) ExposeDaemon(*context.daemon, out);
  ExposeHost(host, out);
  return out.Take();
}

}  // namespace hpcsched
