// NVML is declared here and loaded at run time, so that neither building nor running needs it.
#include <array>
#include <climits>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "node/hardware.h"
#include "os/shared_library.h"

namespace hpcsched::node {
namespace {

using NvmlDevice = void*;
using NvmlCpuWord = unsigned long;

// False if the function is missing or fails.
template <typename... Arguments>
bool CallNvml(const os::SharedLibrary& library, const char* name, Arguments... arguments) {
  auto* const function = library.Find<int(Arguments...)>(name);
  return function != nullptr && function(arguments...) == 0;
}

std::optional<Gpu> DescribeNvidiaGpu(const os::SharedLibrary& library, unsigned index) {
  NvmlDevice device = nullptr;
  unsigned minor = 0;
  if (!CallNvml(library, "nvmlDeviceGetHandleByIndex_v2", index, &device) ||
      !CallNvml(library, "nvmlDeviceGetMinorNumber", device, &minor)) {
    return std::nullopt;
  }
  Gpu gpu{.file = absl::StrCat("/dev/nvidia", minor)};
  if (std::array<char, 128> name{};
      CallNvml(library, "nvmlDeviceGetName", device, name.data(), unsigned{name.size() - 1})) {
    gpu.type = absl::StrReplaceAll(absl::AsciiStrToLower(name.data()), {{" ", "_"}});
  }
  constexpr size_t kWordBits = sizeof(NvmlCpuWord) * CHAR_BIT;
  if (std::array<NvmlCpuWord, 128> mask{};
      CallNvml(library, "nvmlDeviceGetCpuAffinity", device, unsigned{mask.size()}, mask.data())) {
    for (uint32_t cpu = 0; cpu < mask.size() * kWordBits; ++cpu) {
      if ((mask[cpu / kWordBits] >> (cpu % kWordBits) & 1U) != 0) gpu.near_cpus.push_back(cpu);
    }
  }
  return gpu;
}

}  // namespace

std::vector<Gpu> FindNvidiaGpus(const std::string& library) {
  const absl::StatusOr<os::SharedLibrary> nvml = os::SharedLibrary::Open(library, "GPUs need NVML");
  if (!nvml.ok() || !CallNvml(*nvml, "nvmlInit_v2")) return {};
  unsigned count = 0;
  if (!CallNvml(*nvml, "nvmlDeviceGetCount_v2", &count)) count = 0;
  std::vector<Gpu> gpus;
  for (unsigned index = 0; index < count; ++index) {
    if (std::optional<Gpu> gpu = DescribeNvidiaGpu(*nvml, index)) gpus.push_back(*std::move(gpu));
  }
  CallNvml(*nvml, "nvmlShutdown");
  return gpus;
}

}  // namespace hpcsched::node
