#include <hwloc.h>

#include <memory>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "base/path.h"
#include "base/status_macros.h"
#include "node/hardware.h"
#include "os/fd.h"
#include "os/file.h"
#include "os/kernel_text.h"

namespace hpcsched::node {
namespace {

using Topology = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

constexpr uint16_t kNvidiaVendor = 0x10de;
constexpr uint16_t kAmdVendor = 0x1002;

absl::StatusOr<Topology> NewTopology() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return os::ErrnoError("hwloc");
  return Topology(topology, hwloc_topology_destroy);
}

std::vector<CpuPlace> ThreadsOf(hwloc_topology_t topology) {
  std::vector<CpuPlace> threads;
  for (hwloc_obj_t thread = nullptr;
       (thread = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, thread)) != nullptr;) {
    const hwloc_obj* core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, thread);
    const hwloc_obj* socket = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, thread);
    const int numa_node = hwloc_bitmap_first(thread->nodeset);
    threads.push_back({.os_index = thread->os_index,
                       .core = (core != nullptr ? core : thread)->logical_index,
                       .socket = socket != nullptr ? socket->logical_index : 0,
                       .numa_node = numa_node > 0 ? static_cast<uint32_t>(numa_node) : 0});
  }
  return threads;
}

// Only a GPU whose compute driver is loaded has one.
std::optional<std::string> GpuFileOf(const hwloc_obj_attr_u::hwloc_pcidev_attr_s& device) {
  const std::string address =
      absl::StrFormat("%04x:%02x:%02x.%x", device.domain, device.bus, device.dev, device.func);
  if (device.vendor_id == kNvidiaVendor) {
    const std::string facts =
        os::ReadKernelFile(absl::StrCat("/proc/driver/nvidia/gpus/", address, "/information"));
    const size_t line = facts.find("Minor:");
    if (line == std::string::npos) return std::nullopt;
    if (const auto minor = os::NumberAfterKey(facts.substr(line), "Minor:"))
      return absl::StrCat("/dev/nvidia", *minor);
  } else if (device.vendor_id == kAmdVendor && PathExists("/dev/kfd")) {
    const auto names = os::ListDirectory(absl::StrCat("/sys/bus/pci/devices/", address, "/drm"));
    for (const std::string& name : names.value_or(std::vector<std::string>())) {
      if (absl::StartsWith(name, "renderD")) return "/dev/dri/" + name;
    }
  }
  return std::nullopt;
}

std::vector<Gpu> PciGpusOf(hwloc_topology_t topology) {
  std::vector<Gpu> gpus;
  for (hwloc_obj_t device = nullptr;
       (device = hwloc_get_next_pcidev(topology, device)) != nullptr;) {
    std::optional<std::string> file = GpuFileOf(device->attr->pcidev);
    if (!file) continue;
    Gpu& gpu = gpus.emplace_back(Gpu{.file = *std::move(file)});
    const hwloc_const_cpuset_t near = hwloc_get_non_io_ancestor_obj(topology, device)->cpuset;
    for (int cpu = hwloc_bitmap_first(near); cpu >= 0; cpu = hwloc_bitmap_next(near, cpu)) {
      gpu.near_cpus.push_back(static_cast<uint32_t>(cpu));
    }
  }
  return gpus;
}

absl::StatusOr<Hardware> LoadHardware(const Topology& topology) {
  if (hwloc_topology_load(topology.get()) != 0)
    return os::ErrnoError("cannot read the machine's topology");
  return Hardware{.threads = ThreadsOf(topology.get()),
                  .memory = Megabytes(
                      static_cast<int64_t>(hwloc_get_root_obj(topology.get())->total_memory >> 20)),
                  .gpus = PciGpusOf(topology.get())};
}

}  // namespace

absl::StatusOr<Hardware> DiscoverHardware(bool find_gpus) {
  std::vector<Gpu> nvidia = find_gpus ? FindNvidiaGpus() : std::vector<Gpu>();
  ASSIGN_OR_RETURN(const Topology topology, NewTopology());
  if (find_gpus && nvidia.empty()) {
    hwloc_topology_set_type_filter(topology.get(), HWLOC_OBJ_PCI_DEVICE,
                                   HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  }
  ASSIGN_OR_RETURN(Hardware hardware, LoadHardware(topology));
  if (!nvidia.empty()) hardware.gpus = std::move(nvidia);
  // The NUMA nodes' sum may count memory that is not plugged in yet; RealMemory is the kernel's
  // total.
  if (const auto total = os::NumberAfterKey(os::ReadKernelFile("/proc/meminfo"), "MemTotal:")) {
    hardware.memory = Megabytes(static_cast<int64_t>(*total >> 10));
  }
  return hardware;
}

absl::StatusOr<Hardware> SyntheticHardware(const std::string& description) {
  ASSIGN_OR_RETURN(const Topology topology, NewTopology());
  if (hwloc_topology_set_synthetic(topology.get(), description.c_str()) != 0)
    return os::ErrnoError(description);
  return LoadHardware(topology);
}

}  // namespace hpcsched::node
