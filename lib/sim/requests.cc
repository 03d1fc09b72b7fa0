#include "sim/requests.h"

#include <cstdint>
#include <utility>

#include <absl/strings/str_cat.h>

namespace hpcsched::sim {
namespace {

Megabytes ShareOf(Megabytes total, int parts) {
  return Megabytes((total.value() + parts - 1) / parts);
}

}  // namespace

absl::string_view ReasonOfRefusal(const absl::Status& refusal) {
  return refusal.message().substr(0, refusal.message().find('\n'));
}

RequestMaker::RequestMaker(const Config& config)
    : config_(&config), capacity_(CapacityOf(config)) {}

Resources RequestMaker::ResourcesOf(const WorkloadJob& job) const {
  const std::optional<int> nodes = config_->node_count() == 1 ? 1 : job.nodes;
  Resources resources{.min_nodes = nodes, .tasks = job.cpus};
  if (nodes && job.cpus % *nodes == 0) {
    resources.tasks = nodes;
    resources.cpus_per_task = job.cpus / *nodes;
  }
  if (job.gpus > 0) {
    const bool even = nodes && job.gpus % *nodes == 0;
    resources.gres.push_back({.count = even ? job.gpus / *nodes : job.gpus,
                              .scope = even ? GresScope::kNode : GresScope::kJob});
  }
  if (job.memory && config_->settings().select.track_memory) {
    if (nodes) {
      resources.memory_per_node = ShareOf(*job.memory, *nodes);
    } else {
      resources.memory_per_cpu = ShareOf(*job.memory, job.cpus);
    }
  }
  return resources;
}

absl::StatusOr<JobRequest> RequestMaker::RequestOf(const WorkloadJob& job) const {
  if (job.submit < absl::ZeroDuration() || job.submit == absl::InfiniteDuration()) {
    return absl::InvalidArgumentError("no submit time");
  }
  if (job.run_time <= absl::ZeroDuration() || job.run_time == absl::InfiniteDuration()) {
    return absl::InvalidArgumentError("no run time");
  }
  if (job.time_limit <= absl::ZeroDuration()) return absl::InvalidArgumentError("no time limit");
  if (job.cpus < 1 || job.nodes.value_or(1) < 1) return absl::InvalidArgumentError("no size");
  if (job.cpus > capacity_.cpus) return absl::OutOfRangeError("more CPUs than the machine has");
  if (job.gpus > capacity_.gpus) return absl::OutOfRangeError("more GPUs than the machine has");

  JobRequest request{.resources = ResourcesOf(job)};
  const Partition* partition =
      job.partition.empty() ? nullptr : config_->FindPartition(job.partition);
  if (partition == nullptr) partition = config_->default_partition();
  // Without a partition of its own, a job that the default one cannot take may use any that can.
  if (partition == nullptr || (job.gpus > 0 && partition->name != job.partition)) {
    for (const Partition& any : config_->partitions()) request.partitions.push_back(any.name);
  } else {
    if (job.time_limit != absl::InfiniteDuration() && job.time_limit > partition->max_time) {
      return absl::OutOfRangeError("time limit above the partition's");
    }
    request.partitions.push_back(partition->name);
    if (!partition->allow_accounts.empty()) request.account = partition->allow_accounts.front();
    if (!partition->allow_qos.empty()) request.qos = partition->allow_qos.front();
  }
  if (job.time_limit != absl::InfiniteDuration()) request.time_limit = job.time_limit;
  return request;
}

const std::shared_ptr<const Identity>& RequestMaker::IdentityOf(UserId user) {
  std::shared_ptr<const Identity>& known = identities_[user];
  if (known == nullptr) {
    Identity identity{.user = user, .name = absl::StrCat("user", user.value())};
    for (const Partition& partition : config_->partitions()) {
      identity.group_names.insert(identity.group_names.end(), partition.allow_groups.begin(),
                                  partition.allow_groups.end());
    }
    known = std::make_shared<const Identity>(std::move(identity));
  }
  return known;
}

}  // namespace hpcsched::sim
