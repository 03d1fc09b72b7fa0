#pragma once

#include <deque>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/string_view.h>

#include "hpcsched/config.h"
#include "select/steps/step_placer.h"

namespace hpcsched::steps {

// A job on the first nodes of a small cluster, and the steps that run in it.
class JobWithSteps {
 public:
  // One element of `cpus` for each node of the job. Every node gives 1,000 MB for each CPU.
  JobWithSteps(const std::vector<int>& cpus, const Resources& job, int gpus = 0,
               absl::string_view node_shape = "CPUs=4")
      : config_(ParseConfig(absl::StrCat("GresTypes=gpu\nNodeName=n[1-2] Features=old ", node_shape,
                                         " RealMemory=64000 Gres=gpu:4\n",
                                         "NodeName=n[3-6] Features=new ", node_shape,
                                         " RealMemory=64000 Gres=gpu:4\n",
                                         "PartitionName=main Nodes=ALL Default=YES\n"))
                    .value()),
        job_{.resources = job} {
    for (uint32_t i = 0; i < cpus.size(); ++i) {
      NodeShare share{.node = NodeIndex(i),
                      .cpus = Bitstring(static_cast<size_t>(config_->node(NodeIndex(i)).cpus)),
                      .memory = Megabytes(1000) * cpus[i],
                      .tasks = cpus[i] / job.cpus_per_task.value_or(1)};
      share.cpus.SetRange(0, static_cast<size_t>(cpus[i]));
      if (gpus > 0) share.gres.push_back({.name = "gpu", .count = gpus});
      for (int device = 0; device < gpus; ++device) {
        share.gres.back().devices.push_back(static_cast<uint32_t>(device));
      }
      allocation_.nodes.push_back(std::move(share));
    }
  }

  const Allocation& allocation() const { return allocation_; }
  std::deque<StepLayout>& running() { return running_; }

  StepPlacer Placer() const {
    StepPlacer placer(*config_, job_, allocation_);
    for (const StepLayout& layout : running_) placer.Hold(layout);
    return placer;
  }
  absl::StatusOr<StepLayout> Place(const StepRequest& step) const { return Placer().Place(step); }
  const StepLayout& Run(const StepRequest& step) {
    return running_.emplace_back(Place(step).value());
  }

  // The node of each rank, as "n1 n1 n2"; or why there is none.
  std::string Ranks(const Resources& resources) const { return RanksOf({.resources = resources}); }
  std::string RanksOf(const StepRequest& step) const {
    const absl::StatusOr<StepLayout> layout = Place(step);
    if (!layout.ok()) return std::string(layout.status().message());
    std::vector<std::string> names(layout->tasks);
    for (const StepShare& share : layout->nodes) {
      for (const uint32_t rank : share.ranks)
        names.at(rank) = absl::StrCat("n", share.job_node + 1);
    }
    return absl::StrJoin(names, " ");
  }

  // The devices on each node, as "0,1 0"; or why there are none.
  std::string Gpus(const StepRequest& step) const {
    const absl::StatusOr<StepLayout> layout = Place(step);
    if (!layout.ok()) return std::string(layout.status().message());
    std::vector<std::string> lists;
    for (const StepShare& share : layout->nodes) {
      lists.push_back(share.gres.empty() ? "none" : absl::StrJoin(share.gres[0].devices, ","));
    }
    return absl::StrJoin(lists, " ");
  }

 private:
  ConfigPtr config_;
  JobRequest job_;
  Allocation allocation_;
  std::deque<StepLayout> running_;
};

inline std::vector<GresRequest> GpuRequest(int count, GresScope scope = GresScope::kNode) {
  return {{.count = count, .scope = scope}};
}

}  // namespace hpcsched::steps
