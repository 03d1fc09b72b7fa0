#include "sim/replay/copied_jobs.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <variant>

#include <absl/strings/str_cat.h>

#include "accounting/ledger.h"
#include "base/status_macros.h"
#include "hpcsched/hostlist.h"
#include "sched/planner.h"
#include "sim/replay/driver.h"
#include "sim/workloads/power_saving.h"
#include "sim/workloads/requests.h"

namespace hpcsched::sim {
namespace {

bool WasInterrupted(const Finished& run) {
  return run.outcome.state == JobState::kPreempted || run.outcome.state == JobState::kNodeFail;
}

bool WasAbandoned(const Job& job) {
  const auto* finished = std::get_if<Finished>(&job.phase);
  return finished != nullptr && !finished->requeued && WasInterrupted(*finished);
}

void DescribeTres(const RunSummary& run, ScheduledJob& entry) {
  entry.partition = run.partition;
  entry.backfilled = run.backfilled;
  entry.cpus = run.tres.cpus;
  entry.gpus = CountGpus(run.tres);
}

}  // namespace

bool IsLost(const Finished& run) { return run.requeued && WasInterrupted(run); }

Schedule EmptySchedule(const ClusterCopy& copy, const SetUp& set_up) {
  Schedule schedule{
      .title = set_up.title, .config = set_up.config, .nodes = NodesInService(*set_up.config)};
  for (const Outage& outage : set_up.outages) {
    const std::optional<NodeIndex> node = set_up.config->FindNode(outage.node);
    if (node && outage.since <= copy.begin) schedule.nodes.Clear(node->value());
  }
  return schedule;
}

ScheduledJob DescribeJob(const Job& job, absl::Time origin) {
  const absl::Duration submit = job.submitted - origin;
  ScheduledJob entry{.abandoned = WasAbandoned(job),
                     .id = DisplayId(job),
                     .name = job.request->name,
                     .user = job.owner->name,
                     .account = job.request->account,
                     .partition = job.request->partitions.front(),
                     .submit = submit,
                     .start = submit,
                     .end = submit,
                     .cpus = job.demand.cpus};
  if (const RunSummary* run = SummaryOf(job)) DescribeTres(*run, entry);
  return entry;
}

std::string KnownNodesOf(const std::string& node_list, const Config& config) {
  if (node_list.empty() || config.ParseNodes(node_list).ok()) return node_list;
  std::vector<std::string> names = ExpandHostlist(node_list).value_or(std::vector<std::string>());
  std::erase_if(names, [&](const std::string& name) { return !config.FindNode(name); });
  return CompressHostlist(names);
}

void FitRequestTo(const Config& config, JobRequest& request) {
  const std::vector<std::string> asked = request.partitions;
  std::erase_if(request.partitions,
                [&](const std::string& name) { return config.FindPartition(name) == nullptr; });
  if (request.partitions.empty()) {
    const Partition* usual = config.default_partition();
    request.partitions = usual != nullptr ? std::vector{usual->name} : asked;
  }
  Resources& resources = request.resources;
  resources.required_nodes = KnownNodesOf(resources.required_nodes, config);
  resources.excluded_nodes = KnownNodesOf(resources.excluded_nodes, config);
}

absl::StatusOr<std::unique_ptr<Controller>> MakeCore(const ClusterCopy& copy, const SetUp& set_up,
                                                     StoredState stored, absl::Time now,
                                                     std::vector<UserId> administrators) {
  stored.accounting = copy.accounting;
  RETURN_IF_ERROR(CheckBootTime(*set_up.config, set_up.boot_time));
  std::map<std::string, NodeRecord> nodes;
  for (const Outage& outage : set_up.outages) {
    if (outage.since > copy.begin) continue;
    nodes[outage.node] = {.name = outage.node, .drain = true, .reason = NodeReason{"outage"}};
  }
  for (const auto& [name, power] : copy.power) {
    if (!SavesPower(*set_up.config) || !set_up.config->FindNode(name)) continue;
    NodeRecord& record = nodes[name];
    record.name = name;
    record.power = power;
    record.power.since = power.since.value_or(now);  // Or a cloud node would begin as off.
  }
  for (auto& [name, record] : nodes) stored.nodes.push_back(std::move(record));
  return Controller::Create(
      set_up.config,
      InSimulation({.policy = set_up.policy,
                    .select = set_up.select,
                    .administrators = std::move(administrators),
                    .zone = copy.zone,
                    .boot_time = set_up.boot_time.value_or(absl::InfiniteDuration())}),
      std::move(stored), now);
}

std::string NeverStarted(absl::string_view reason) {
  if (reason.empty() || reason == ReasonName(Reason::kNone)) return std::string(kNeverStarted);
  return absl::StrCat(kNeverStarted, " (", reason, ")");
}

void ForEachJobLeftWaiting(
    Controller& controller, absl::Time now,
    absl::FunctionRef<void(const Job& job, Reason reason, absl::string_view words)> visit) {
  std::vector<JobSelector> first;
  controller.TakeSnapshot()->jobs.ForEach([&](const Job& job) {
    if (first.empty() && std::holds_alternative<Pending>(job.phase))
      first.push_back({.id = job.id});
  });
  const std::shared_ptr<const Snapshot> left = controller.TakeSnapshot(first);
  if (left->planner == nullptr) return;
  // A simulated core makes no forecast of its own. Any policy gives the reasons.
  const Plan plan = MakePlan(*left->planner->view, now, **MakePolicy("fcfs"), {.forecast = true});
  left->jobs.ForEach([&](const Job& job) {
    const auto* pending = std::get_if<Pending>(&job.phase);
    if (pending == nullptr) return;
    const JobId leader = LeaderOf(job);
    const Reason reason = pending->blocked.value_or(plan.ReasonOf(leader).value_or(Reason::kNone));
    const accounting::Breach* breach = plan.BreachOf(leader);
    visit(job, reason, breach != nullptr ? breach->Name() : std::string(ReasonName(reason)));
  });
}

RunRecorder::RunRecorder(const ClusterCopy& copy, const SetUp& set_up)
    : origin_(copy.begin), cpu_numbers_(*set_up.config), schedule_(EmptySchedule(copy, set_up)) {}

void RunRecorder::Started(const Job& job, ScheduledJob entry) {
  const Run& run = *RunOf(job);
  DescribeTres(run.summary, entry);
  entry.start = std::max(run.summary.started - origin_, absl::ZeroDuration());
  entry.suspended_for = -run.summary.suspended_for;
  entry.place = cpu_numbers_.Of(*run.allocation);
  // A node that drains is in service for as long as it has a job.
  for (const NodeShare& share : run.allocation->nodes) schedule_.nodes.Set(share.node.value());
  running_.insert_or_assign(job.run_id(), std::move(entry));
}

bool RunRecorder::Ended(const Job& job) {
  const auto& finished = std::get<Finished>(job.phase);
  auto run = running_.extract(job.run_id());
  if (run.empty() || !finished.run) return false;
  ScheduledJob& entry = run.mapped();
  entry.end = std::max(finished.outcome.ended - origin_, entry.start);
  entry.suspended_for =
      std::min(entry.suspended_for + finished.run->suspended_for, entry.end - entry.start);
  entry.abandoned = entry.abandoned || WasAbandoned(job);
  // A job's wait lasts until its last run.
  if (finished.requeued) {
    entry.role = IsLost(finished) ? ScheduledJob::Role::kLost : ScheduledJob::Role::kBackground;
    entry.submit = entry.start;
  }
  entry.submit = std::min(entry.submit, entry.start);
  schedule_.jobs.push_back(std::move(entry));
  return true;
}

void RunRecorder::Waited(ScheduledJob entry, absl::Time until, uint32_t count) {
  entry.role = ScheduledJob::Role::kUnstarted;
  entry.start = entry.end = std::max(until - origin_, entry.submit);
  entry.count = count;
  schedule_.jobs.push_back(std::move(entry));
}

void RunRecorder::Drop(absl::string_view reason, int64_t jobs) {
  if (jobs > 0) schedule_.dropped[std::string(reason)] += jobs;
}

Schedule RunRecorder::Finish(const std::optional<PowerLog>& power) && {
  std::ranges::stable_sort(schedule_.jobs, {}, &ScheduledJob::start);
  AddUpEarlierRuns(schedule_.jobs);
  if (power) schedule_.power = power->Between(origin_, origin_ + MakespanOf(schedule_));
  return std::move(schedule_);
}

}  // namespace hpcsched::sim
