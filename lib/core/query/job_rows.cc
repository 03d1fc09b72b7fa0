#include "core/query/job_rows.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "accounting/entitlement.h"
#include "accounting/ledger.h"
#include "base/overloaded.h"
#include "config/settings.h"
#include "core/query/billing.h"
#include "core/query/gpu_numbers.h"
#include "model/gres_count.h"
#include "model/resources.h"
#include "sched/plan.h"
#include "select/demand.h"

namespace hpcsched::query {
namespace {

uint32_t Saturated(int64_t count) {
  return static_cast<uint32_t>(std::clamp<int64_t>(count, 0, std::numeric_limits<int32_t>::max()));
}

// Requests for one resource by job, node, socket and task describe the same devices.
std::vector<GresTotal> GresAskedBy(const Resources& asked, const TresAmounts& counts) {
  std::vector<GresTotal> totals;
  for (const GresRequest& gres : GresInEffect(asked)) {
    auto same = std::ranges::find_if(totals, [&](const GresTotal& known) {
      return known.name == gres.name && known.type == gres.type;
    });
    if (same == totals.end()) same = totals.insert(same, {gres.name, gres.type});
    same->count = std::max(
        same->count, GresCountFor(gres, asked, {.nodes = counts.nodes, .tasks = counts.tasks}));
  }
  return totals;
}

// As Slurm counts them: an exclusive job's CPUs are those of its tasks until it starts.
TresAmounts CountsAskedBy(const Job& job) {
  const Resources& asked = job.request.bare().resources;
  // The request of a job that has shrunk is for what it has left, and its demand is not.
  const RunSummary* run = SummaryOf(job);
  const bool shrunk = run != nullptr && run->tres.nodes < job.demand.nodes;
  const int64_t nodes = shrunk ? run->tres.nodes : job.demand.nodes;
  const int64_t tasks =
      asked.tasks ? *asked.tasks : Saturated(nodes * asked.tasks_per_node.value_or(1));
  const int64_t cpus =
      std::max({(asked.overcommit ? nodes : tasks) * asked.cpus_per_task.value_or(1),
                nodes * asked.min_cpus_per_node.value_or(1),
                shrunk ? 0 : int64_t{job.request.bare().min_cpus.value_or(0)}});
  const bool from_gpus = asked.cpus_per_gpu || asked.tasks_per_gpu;
  const auto cpus_of_gpus = shrunk ? run->tres.cpus : job.demand.cpus;
  return {.nodes = Saturated(nodes),
          .cpus = from_gpus ? cpus_of_gpus : Saturated(cpus),
          .tasks = Saturated(tasks)};
}

std::string CauseOfDenial(const Job& job, const Snapshot& snapshot) {
  const Partition* partition =
      snapshot.config->FindPartition(job.request.bare().partitions.front());
  if (partition == nullptr) return "";
  return accounting::CheckEntitlement(*snapshot.accounts, SettingsOf(*snapshot.config).accounting,
                                      job.owner->name, job.request.bare(), *partition)
      .value_or(accounting::Denial())
      .cause;
}

// As in Slurm, the batch script does not count.
std::vector<StepShare> HeldBySteps(const Run& run) {
  std::vector<StepShare> held;
  for (const Step& step : run.steps) {
    if (!step.layout || step.record.id.is_batch() || IsUnlisted(step.record.id)) continue;
    held.resize(run.allocation->nodes.size());
    for (const StepShare& share : step.layout->nodes) {
      if (share.job_node >= held.size()) continue;
      StepShare& node = held[share.job_node];
      node.job_node = share.job_node;
      if (step.layout->holds_memory) node.memory += share.memory;
      if (!step.layout->holds_cpus) continue;
      if (node.cpus.size() == share.cpus.size()) {
        node.cpus |= share.cpus;
      } else {
        node.cpus = share.cpus;
      }
    }
  }
  return held;
}

// What a client is told. A new member stays with the controller until it is listed here. The ids of
// requests must stay, since whoever knew one could pass for its retry.
Job ShownPartOf(const Job& job, bool with_allocation) {
  const auto shown = [&](const Run& run) {
    return Run{.summary = run.summary,
               .allocation = with_allocation ? run.allocation : nullptr,
               .held = run.held};
  };
  const auto phase =
      Overloaded{[&](const Running& now) -> JobPhase {
                   return Running{.run = shown(*now.run),
                                  .configuring = now.configuring,
                                  .suspension = now.suspension,
                                  .preempt_at = now.preempt_at};
                 },
                 [&](const Completing& now) -> JobPhase {
                   return Completing{shown(*now.run), now.outcome, now.cause, now.requeue};
                 },
                 [](const auto& other) -> JobPhase { return other; }};
  return {.id = job.id,
          .run_number = job.run_number,
          .owner = job.owner,
          .request = job.request,
          .batch = job.batch,
          .attached = job.attached,
          .array = job.array,
          .het = job.het,
          .demand = job.demand,
          .dependencies = job.dependencies,
          .submitted = job.submitted,
          .eligible = job.eligible,
          .priority = job.priority,
          .hold = job.hold,
          .note = job.note,
          .phase = std::visit(phase, job.phase),
          .awaits_accrual = job.awaits_accrual,
          .restart_after = job.restart_after,
          .accrues_since = job.accrues_since,
          .last_block = job.last_block,
          .cron = job.cron};
}

// Like the job's environment, it may hold secrets. A run that has shrunk has its earlier requests.
void HideControlEnvironment(Job& job) {
  if (job.request.bare().control_environment.empty()) return;
  const auto hide = [](auto& request) {
    auto shown = std::make_shared<JobRequest>(*request);
    shown->control_environment.clear();
    request = std::move(shown);
  };
  job.request = job.request.Unpacked();
  hide(job.request);
  RunSummary* summary = nullptr;
  if (Run* run = RunOf(job)) summary = &run->summary;
  if (auto* finished = std::get_if<Finished>(&job.phase); finished != nullptr && finished->run)
    summary = &*finished->run;
  if (summary == nullptr) return;
  for (EarlierSize& size : summary->earlier_sizes) hide(size.request);
}

}  // namespace

const Node* RowMaker::SmallestNode(const Partition& partition) {
  const auto [entry, added] = smallest_node_.try_emplace(&partition);
  const Node*& smallest = entry->second;
  if (!added) return smallest;
  for (const size_t index : partition.nodes) {
    const Node& node = context_.snapshot.config->nodes()[index];
    if (node.awaits_memory || node.usable_memory() == Megabytes()) continue;
    if (smallest == nullptr || node.usable_memory() < smallest->usable_memory()) smallest = &node;
  }
  return smallest;
}

Megabytes RowMaker::UnnamedMemory(const JobRequest& request, const TresAmounts& size,
                                  const Partition& partition) {
  const Node* node = SmallestNode(partition);
  if (node == nullptr) return {};
  const Config& config = *context_.snapshot.config;
  const SelectSettings& select = config.settings().select;
  const ResourceDefaults limits = config.DefaultsOf(partition);
  const bool is_whole = request.sharing == Sharing::kExclusive || select.plugin == "linear" ||
                        selection::IsExclusiveTopo(partition, request) ||
                        partition.oversubscribe == OverSubscribeMode::kExclusive;
  const int64_t cpus = is_whole ? int64_t{node->usable_cpus()} * size.nodes : size.cpus;
  Megabytes memory = node->usable_memory() * size.nodes;
  if (select.track_memory && !request.resources.memory_per_node &&
      !request.resources.memory_per_cpu) {
    memory = std::min(memory, Megabytes((node->usable_memory() * cpus).value() /
                                        std::max(node->usable_cpus(), 1)));
  }
  if (limits.max_memory_per_cpu) return std::min(memory, *limits.max_memory_per_cpu * cpus);
  return limits.max_memory_per_node ? std::min(memory, *limits.max_memory_per_node * size.nodes)
                                    : memory;
}

void RowMaker::FillPending(const Job& job, const Pending& pending, JobRow& row) {
  row.cause = pending.detail;
  const Job* ahead = context_.snapshot.OfferedAheadOf(job);
  if (ahead != nullptr) {
    FillPending(*ahead, {.detail = pending.detail}, row);
    if (row.reason == Reason::kResources) row.reason = Reason::kPriority;
    row.start = EarliestStart(job) > context_.now ? EarliestStart(job) : std::nullopt;
  } else if (pending.blocked) {
    row.reason = *pending.blocked;
    if (EarliestStart(job) > context_.now) row.start = EarliestStart(job);
    if (accounting::IsDenial(row.reason)) row.cause = CauseOfDenial(job, context_.snapshot);
    if (accounting::IsDenialByPartition(row.reason)) row.limit = row.cause;
  } else if (const Plan* plan = context_.snapshot.plan.get()) {
    const JobId planned = job.het ? job.het->leader : job.id;
    row.reason = plan->ReasonOf(planned).value_or(Reason::kNone);
    row.start = plan->StartOf(planned);
    if (const accounting::Breach* breach = plan->BreachOf(planned)) {
      row.limit = breach->Name();
      row.cause = breach->Explain();
    }
    if (row.reason == Reason::kReqNodeNotAvail && row.cause.empty())
      row.cause = missing_nodes_.CauseFor(job);
  }
}

void RowMaker::FillRun(const Job& job, const RunSummary& summary, JobRow& row) const {
  row.partition = summary.partition;
  row.node_list = summary.tres.node_list;
  row.nodes = summary.tres.nodes;
  row.cpus = summary.tres.cpus;
  row.start = summary.started;
  row.time_limit = summary.time_limit;
  row.run_time = RunTime(job, context_.now);

  // A stored allocation's indices may be of another configuration.
  const auto* completing = std::get_if<Completing>(&job.phase);
  if (completing == nullptr || context_.snapshot.jobs.Find(job.id) != &job) return;
  const Run& run = *completing->run;
  if (run.held.None() || run.held.All()) return;
  std::vector<NodeIndex> held;
  row.cpus = 0;
  for (const size_t position : run.held) {
    const NodeShare& share = run.allocation->nodes[position];
    held.push_back(share.node);
    row.cpus += static_cast<uint32_t>(share.cpus.Count());
  }
  row.nodes = static_cast<uint32_t>(held.size());
  row.node_list = context_.snapshot.config->FormatNodes(held);
}

JobDetail RowMaker::DetailOf(const Job& job) {
  const Config& config = *context_.snapshot.config;
  const Resources& asked = job.request.bare().resources;
  JobDetail detail{.job = ShownPartOf(job, level_ == JobDetailLevel::kAllocation),
                   .requested = CountsAskedBy(job),
                   .memory_per_cpu = asked.memory_per_cpu,
                   .memory_per_node = asked.memory_per_node,
                   .requeue = job.request.bare().requeue.value_or(SettingsOf(config).jobs.requeue)};
  if (job.owner->user != context_.caller.user) HideControlEnvironment(detail.job);
  if (Run* run = RunOf(detail.job); run != nullptr && run->allocation) {
    run->allocation = WithGpuNumbers(*run->allocation, *context_.snapshot.nodes);
    detail.in_use = HeldBySteps(*RunOf(job));
  }

  TresAmounts& total = detail.requested;
  total.gres = GresAskedBy(asked, total);
  const int64_t gpus = CountGpus(total);

  const RunSummary* summary = SummaryOf(job);
  const Partition* partition = config.FindPartition(
      summary != nullptr ? summary->partition : job.request.bare().partitions.front());
  std::optional<Megabytes> per_gpu = asked.memory_per_gpu;
  if (partition != nullptr && !asked.memory_per_cpu && !asked.memory_per_node && !per_gpu) {
    const ResourceDefaults defaults = config.DefaultsOf(*partition);
    if (gpus > 0) per_gpu = defaults.default_memory_per_gpu;
    if (!per_gpu) {
      detail.memory_per_cpu = defaults.default_memory_per_cpu;
      detail.memory_per_node = defaults.default_memory_per_node;
    }
  }
  if (per_gpu) {
    total.memory = *per_gpu * gpus;
  } else if (detail.memory_per_cpu > Megabytes()) {
    total.memory = *detail.memory_per_cpu * total.cpus;
  } else if (detail.memory_per_node.value_or(Megabytes()) > Megabytes()) {
    total.memory = *detail.memory_per_node * total.nodes;
  } else if (summary != nullptr && summary->tres.memory > Megabytes()) {
    total.memory = summary->tres.memory;
  } else if (partition != nullptr) {
    total.memory = UnnamedMemory(job.request.bare(), total, *partition);
  }
  if (partition != nullptr)
    total.billing = BillingIn(config, *partition, total, job.request.bare().licenses);

  const auto* pending = std::get_if<Pending>(&job.phase);
  if (pending != nullptr && !pending->blocked && context_.snapshot.plan) {
    if (const std::optional<Forecast> forecast = context_.snapshot.plan->ForecastOf(job.id)) {
      detail.planned_nodes = config.FormatNodes(forecast->nodes);
    }
  }
  return detail;
}

void RowMaker::Fill(const Job& job, JobRow& row) {
  const JobRequest& request = job.request.bare();
  row.id = job.id;
  row.user = job.owner->user;
  row.state = StateOf(job);
  row.stopped = row.state == JobState::kRunning && std::get<Running>(job.phase).stopped;
  row.priority = job.hold == Hold::kNone ? job.priority : 0;
  row.name = std::string(job.request.name());
  if (const RunSummary* summary = SummaryOf(job)) {
    FillRun(job, *summary, row);
  } else {
    const TresAmounts asked = CountsAskedBy(job);
    row.nodes = asked.nodes;
    row.cpus = asked.cpus;
    row.time_limit = job.demand.time_limit;
    for (const std::string& partition : request.partitions) {
      if (!row.partition.empty()) row.partition += ',';
      row.partition += partition;
    }
  }
  if (const Outcome* outcome = OutcomeOf(job)) {
    row.reason = outcome->reason;
    row.cause = outcome->detail;
    if (!row.start) row.start = outcome->ended;
  } else if (const auto* pending = std::get_if<Pending>(&job.phase)) {
    FillPending(job, *pending, row);
  }
  if (job.array) row.array = std::make_shared<ArrayPart>(selection_.NamedPartOf(job));
  if (job.het) row.het = std::make_shared<HetPart>(*job.het);
  if (level_ != JobDetailLevel::kRow) row.detail = std::make_shared<JobDetail>(DetailOf(job));
}

}  // namespace hpcsched::query
