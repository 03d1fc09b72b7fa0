// What this machine has, and how a configured node lies on it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "hpcsched/cluster.h"
#include "hpcsched/types.h"
#include "protocol/supervisor.h"

namespace hpcsched::node {

struct Gpu {
  std::string file;
  std::string type;                 // Such as "nvidia_a100-sxm4-40gb"; may be empty.
  std::vector<uint32_t> near_cpus;  // As the operating system counts.
};

struct Hardware {
  // Every hardware thread that this process may use, socket by socket and core by core.
  std::vector<CpuPlace> threads;
  Megabytes memory;
  std::optional<Megabytes> tmp_disk;  // The size of TmpFS, if that was looked at.
  std::vector<Gpu> gpus;              // In the order of the PCI bus.
};

// Takes some milliseconds, and far longer with `find_gpus`.
absl::StatusOr<Hardware> DiscoverHardware(bool find_gpus);
// From hwloc's description of a machine, such as "package:2 numa:1 core:4 pu:2".
absl::StatusOr<Hardware> SyntheticHardware(const std::string& description);

// Through NVIDIA's management library, which is loaded only now. None if there is no such library.
std::vector<Gpu> FindNvidiaGpus(const std::string& library = "libnvidia-ml.so.1");

// The line for slurm.conf.
std::string NodeLine(absl::string_view name, const Hardware& hardware);

struct FittedNode {
  Node node;                         // With what was detected filled in.
  std::vector<CpuPlace> cpu_places;  // Empty if the machine has too few CPUs.
  // What the machine lacks of the configuration's claims, with the numbers.
  std::optional<std::string> shortfall;
};
FittedNode FitNode(Node node, const Hardware& hardware);

}  // namespace hpcsched::node
