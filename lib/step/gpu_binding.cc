#include "step/gpu_binding.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <absl/strings/str_cat.h>

namespace hpcsched::step {

std::vector<Gpu> GpusOf(const Node& node, std::span<const GresShare> shares, bool others_hidden) {
  std::vector<uint32_t> held;
  for (const GresShare& share : shares) {
    if (share.name == "gpu") held.insert(held.end(), share.devices.begin(), share.devices.end());
  }
  std::vector<Gpu> gpus;
  for (const Gres& gres : node.gres) {
    if (gres.name != "gpu") continue;
    for (const GresDevice& device : gres.devices) {
      const auto index = static_cast<uint32_t>(device.index);
      if (std::ranges::find(held, index) == held.end()) continue;
      gpus.push_back({.index = index, .near_cpus = device.near_cpus, .variables = gres.variables});
    }
  }
  std::ranges::sort(gpus, {}, &Gpu::index);
  for (uint32_t i = 0; i < gpus.size(); ++i)
    gpus[i].visible_index = others_hidden ? i : gpus[i].index;
  return gpus;
}

absl::StatusOr<std::vector<Gpu>> BindGpus(const GpuBinding& binding, std::span<const Gpu> gpus,
                                          size_t task, const Bitstring& task_cpus) {
  std::vector<Gpu> bound;
  if (gpus.empty()) return bound;
  const size_t count = std::max(binding.count, 1U);
  if (binding.kind == GpuBindKind::kSingle) {
    bound.push_back(gpus[(task / count) % gpus.size()]);
  } else if (binding.kind == GpuBindKind::kPerTask) {
    for (size_t i = 0; i < std::min(count, gpus.size()); ++i) {
      bound.push_back(gpus[((task * count) + i) % gpus.size()]);
    }
    std::ranges::sort(bound, {}, &Gpu::index);
  } else if (binding.kind == GpuBindKind::kClosest) {
    for (const Gpu& gpu : gpus) {
      if (gpu.near_cpus.None() || gpu.near_cpus.Overlaps(task_cpus)) bound.push_back(gpu);
    }
  } else if (binding.kind == GpuBindKind::kList && !binding.list.empty()) {
    for (const uint32_t number : binding.list[task % binding.list.size()].indices) {
      if (number >= gpus.size()) {
        return absl::InvalidArgumentError(absl::StrCat("--gpu-bind names GPU ", number,
                                                       ", and the step has GPUs 0 to ",
                                                       gpus.size() - 1, " here"));
      }
      bound.push_back(gpus[number]);
    }
  }
  if (bound.empty()) bound.assign(gpus.begin(), gpus.end());
  return bound;
}

void SetVisibleGpus(std::span<const Gpu> gpus, Environment& environment) {
  constexpr std::array<std::pair<const char*, bool GpuVariables::*>, 4> kVariables = {{
      {"CUDA_VISIBLE_DEVICES", &GpuVariables::cuda},
      {"ROCR_VISIBLE_DEVICES", &GpuVariables::rocr},
      {"GPU_DEVICE_ORDINAL", &GpuVariables::opencl},
      {"ZE_AFFINITY_MASK", &GpuVariables::oneapi},
  }};
  for (const auto& [name, wanted] : kVariables) {
    std::string list;
    for (const Gpu& gpu : gpus) {
      if (gpu.variables.*wanted) absl::StrAppend(&list, list.empty() ? "" : ",", gpu.visible_index);
    }
    if (list.empty()) {
      environment.Unset(name);
    } else {
      environment.Set(name, list);
    }
  }
}

}  // namespace hpcsched::step
