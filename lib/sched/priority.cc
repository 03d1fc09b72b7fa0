#include "sched/priority.h"

#include <algorithm>
#include <cstdint>

namespace hpcsched {
namespace {

// Slurm counts down from here for each job, which leaves room above for negative nice values.
constexpr double kFirstComePriority = 0xffff0000;
// Slurm's tools read the two values above this as "not set" and "infinite".
constexpr double kHighestPriority = 0xfffffffd;

uint32_t ClampPriority(double value) {
  return static_cast<uint32_t>(std::clamp(value, 1.0, kHighestPriority));
}

PriorityPart Weigh(double factor, uint32_t weight) {
  if (weight == 0) return {};
  return {.normalized = factor, .weighted = factor * weight};
}

double RequestedCpuCount(const Resources& resources) {
  const double nodes = resources.min_nodes.value_or(1);
  const double tasks =
      resources.tasks ? *resources.tasks : nodes * resources.tasks_per_node.value_or(1);
  return std::max(resources.overcommit ? nodes : tasks * resources.cpus_per_task.value_or(1),
                  nodes * resources.min_cpus_per_node.value_or(1));
}

}  // namespace

PriorityFormula::PriorityFormula(const Config& config)
    : settings_(SettingsOf(config).priority), tres_(config) {
  double cpus = 0;
  for (const Node& node : config.nodes()) cpus += node.cpus;
  cpus_ = std::max(cpus, 1.0);
  nodes_ = std::max(static_cast<double>(config.node_count()), 1.0);
  for (const Partition& partition : config.partitions()) {
    highest_partition_factor_ = std::max(highest_partition_factor_, partition.priority_job_factor);
  }
}

PriorityParts PriorityFormula::Compute(const JobRequest& request, const Partition& partition,
                                       const PriorityStanding& standing, absl::Time now) const {
  PriorityParts parts;
  if (request.priority) {
    parts.total = ClampPriority(*request.priority);
    return parts;
  }
  parts.nice = request.nice;
  if (!settings_.multifactor) {
    parts.total = ClampPriority(kFirstComePriority - standing.id.value() - request.nice);
    return parts;
  }
  parts.site = request.site_factor;
  parts.age = Weigh(AgeFactor(standing, now), settings_.weight_age);
  parts.association = Weigh(standing.association, settings_.weight_assoc);
  parts.fair_share = Weigh(standing.fair_share, settings_.weight_fair_share);
  parts.job_size = Weigh(SizeFactor(request, partition), settings_.weight_job_size);
  parts.partition = Weigh(PartitionFactor(partition), settings_.weight_partition);
  parts.qos = Weigh(standing.qos, settings_.weight_qos);
  parts.tres = tres_.Of(request, RequestedCpuCount(request.resources), partition);
  double of_tres = 0;
  for (size_t index = 0; index < parts.tres.size(); ++index)
    of_tres += parts.tres[index].weight * settings_.weight_tres[index].weight;
  parts.total =
      ClampPriority(of_tres + parts.age.weighted + parts.association.weighted +
                    parts.fair_share.weighted + parts.job_size.weighted + parts.partition.weighted +
                    parts.qos.weighted + parts.site - request.nice);
  return parts;
}

bool PriorityFormula::StillAges(const PriorityStanding& standing, absl::Time now) const {
  const std::optional<absl::Time> since = AgesSince(standing);
  return since && now - *since <= settings_.max_age;
}

double PriorityFormula::AgeFactor(const PriorityStanding& standing, absl::Time now) const {
  const std::optional<absl::Time> since = AgesSince(standing);
  if (!since || now <= *since) return 0;
  if (now - *since >= settings_.max_age) return 1;
  return absl::FDivDuration(now - *since, settings_.max_age);
}

double PriorityFormula::SizeFactor(const JobRequest& request, const Partition& partition) const {
  const double cpus = RequestedCpuCount(request.resources);
  double size = 0;
  if (settings_.small_relative_to_time) {
    const absl::Duration limit =
        request.time_limit.value_or(partition.default_time.value_or(partition.max_time));
    size = cpus / cpus_ / std::max(absl::ToDoubleMinutes(limit), 1.0);
  } else {
    size = ((request.resources.min_nodes.value_or(1) / nodes_) + (cpus / cpus_)) / 2;
  }
  size = std::min(size, 1.0);
  return settings_.favor_small ? 1 - size : size;
}

double PriorityFormula::PartitionFactor(const Partition& partition) const {
  const double factor = partition.priority_job_factor;
  if (!settings_.normalize_partition) return factor;
  return highest_partition_factor_ == 0 ? 0 : factor / highest_partition_factor_;
}

}  // namespace hpcsched
