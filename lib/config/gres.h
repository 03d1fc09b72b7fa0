// Generic resources: Gres= on a node's line says how many, and gres.conf says which.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "config/key_table.h"
#include "config/lines.h"
#include "config/report.h"
#include "hpcsched/cluster.h"

namespace hpcsched::config {

// Of one name on one node.
inline constexpr int kMaxDevices = 4096;

// "gpu:a40:3,bandwidth:no_consume:10G". GPUs get devices that have no files.
absl::StatusOr<std::vector<Gres>> ParseNodeGres(absl::string_view text);

// Gives the devices of `after` the files and CPUs that those of the same index had `before`.
void KeepDevices(const std::vector<Gres>& before, std::vector<Gres>& after);

struct GresLine {
  Place place;
  std::string hostlist;
  std::string name;
  std::string type;
  std::vector<std::string> files;
  std::string cores;
  std::optional<bool> detect;
  std::optional<GpuVariables> variables;
};

KeyTable GresKeys(GresLine& line);

// `nodes` is in HostnameLess order.
absl::Status ApplyGresConf(const std::vector<Line>& lines, std::vector<Node>& nodes,
                           Report& report);

}  // namespace hpcsched::config
