#include "sim/workloads/requests.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"

namespace hpcsched::sim {
namespace {

Megabytes ShareOf(Megabytes total, int parts) {
  return Megabytes((total.value() + parts - 1) / parts);
}

// A log's names are only labels, and no reason to drop a job.
constexpr size_t kLongestLabel = 200;

bool IsSound(const Moldable& range, const WorkloadJob& job) {
  return job.nodes && range.min_nodes >= 1 && range.min_nodes <= *job.nodes &&
         *job.nodes <= range.max_nodes && job.cpus % *job.nodes == 0 &&
         job.gpus % *job.nodes == 0 && range.serial_share >= 0 && range.serial_share <= 1;
}

absl::Duration LimitOf(const WorkloadJob& job) {
  return job.moldable ? absl::Ceil(job.time_limit * SlowdownOn(job, job.moldable->min_nodes),
                                   absl::Seconds(1))
                      : job.time_limit;
}

// The most that one job can have there.
Capacity LargestJobIn(const Partition& partition, const Config& config,
                      const Bitstring& in_service) {
  const Bitstring usable = partition.nodes & in_service;
  std::vector<size_t> nodes(usable.begin(), usable.end());
  std::ranges::stable_sort(nodes, std::greater(), [&](size_t index) {
    return std::pair(config.nodes()[index].CountGres("gpu"), config.nodes()[index].cpus);
  });
  nodes.resize(
      std::min(nodes.size(), static_cast<size_t>(partition.max_nodes.value_or(INT32_MAX))));
  Bitstring largest(usable.size());
  for (const size_t index : nodes) largest.Set(index);
  return CapacityOf(config, largest);
}

}  // namespace

double SlowdownOn(const WorkloadJob& job, int nodes) {
  if (!job.moldable || nodes == job.nodes) return 1;
  const double serial = job.moldable->serial_share;
  return serial + ((1 - serial) * job.nodes.value_or(1) / nodes);
}

absl::string_view ReasonOfRefusal(const absl::Status& refusal) {
  return refusal.message().substr(0, refusal.message().find('\n'));
}

RequestMaker::RequestMaker(const Config& config) : config_(&config), capacity_(CapacityOf(config)) {
  const Bitstring in_service = NodesInService(config);
  for (const Partition& partition : config.partitions()) {
    if (partition.state != PartitionState::kUp || partition.root_only ||
        partition.requires_reservation) {
      continue;
    }
    open_partitions_.emplace(
        partition.is_default ? open_partitions_.begin() : open_partitions_.end(), &partition,
        LargestJobIn(partition, config, in_service));
  }
}

void RequestMaker::FillInResources(const WorkloadJob& job, Resources& resources) const {
  const std::optional<int> nodes = config_->node_count() == 1 ? 1 : job.nodes;
  resources.min_nodes = nodes;
  resources.tasks = job.cpus;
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
  if (job.moldable) {
    resources.tasks.reset();
    resources.min_nodes = job.moldable->min_nodes;
    resources.max_nodes = job.moldable->max_nodes;
  }
}

// As a user would choose: the job's own, or else the default one, or else the first that suits it.
absl::StatusOr<const Partition*> RequestMaker::PartitionOf(const WorkloadJob& job) const {
  const auto has_time = [&job](const Partition& partition) {
    return job.time_limit == absl::InfiniteDuration() || LimitOf(job) <= partition.max_time;
  };
  const Partition* own = job.partition.empty() ? nullptr : config_->FindPartition(job.partition);
  if (own != nullptr && has_time(*own)) return own;
  bool fits_one = false;
  for (const auto& [partition, capacity] : open_partitions_) {
    if (own != nullptr || job.cpus > capacity.cpus || job.gpus > capacity.gpus ||
        job.nodes > partition->max_nodes.value_or(INT32_MAX)) {
      continue;
    }
    if (has_time(*partition)) return partition;
    fits_one = true;
  }
  return absl::OutOfRangeError(own != nullptr || fits_one ? "time limit above the partition's"
                                                          : "larger than every partition");
}

absl::Status RequestMaker::FillIn(const WorkloadJob& job, JobRequest& request) const {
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
  if (job.moldable && (config_->node_count() == 1 || !IsSound(*job.moldable, job))) {
    return absl::InvalidArgumentError("a range of sizes that does not suit it or the machine");
  }

  request.name.assign(job.name, 0, kLongestLabel);
  request.account.assign(job.account, 0, kLongestLabel);
  FillInResources(job, request.resources);
  ASSIGN_OR_RETURN(const Partition* partition, PartitionOf(job));
  request.partitions.push_back(partition->name);
  // Whoever submitted it was let in.
  if (!partition->allow_accounts.empty()) request.account = partition->allow_accounts.front();
  if (std::ranges::count(partition->allow_accounts, job.account) > 0) request.account = job.account;
  if (!partition->allow_qos.empty()) request.qos = partition->allow_qos.front();
  if (!partition->submit_hosts.empty()) request.submit_host = partition->submit_hosts.front();
  if (job.time_limit != absl::InfiniteDuration()) request.time_limit = LimitOf(job);
  return absl::OkStatus();
}

const std::shared_ptr<const Identity>& RequestMaker::IdentityOf(UserId user) {
  std::shared_ptr<const Identity>& known = identities_[user];
  if (known == nullptr) {
    // User 0 of a trace is not root.
    constexpr UserId kNobody(65534);
    Identity identity{.user = user == UserId(0) ? kNobody : user,
                      .name = absl::StrCat("user", user.value())};
    for (const Partition& partition : config_->partitions()) {
      identity.group_names.insert(identity.group_names.end(), partition.allow_groups.begin(),
                                  partition.allow_groups.end());
    }
    known = std::make_shared<const Identity>(std::move(identity));
  }
  return known;
}

}  // namespace hpcsched::sim
