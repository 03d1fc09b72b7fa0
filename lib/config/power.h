// What slurm.conf says of power saving.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "config/key_table.h"
#include "config/parts.h"
#include "config/report.h"
#include "config/settings.h"
#include "hpcsched/bitstring.h"
#include "hpcsched/config.h"

namespace hpcsched::config {

struct PowerTimes {
  absl::Duration suspend_time;
  absl::Duration suspend_timeout;
  absl::Duration resume_timeout;
};

// By NodeIndex.
std::vector<PowerTimes> PowerTimesOf(const ConfigParts& parts);

// An item of SuspendExcNodes: all of those nodes, or so many of them.
struct KeptNodes {
  std::string hostlist;
  std::optional<int> count;
};

absl::StatusOr<std::vector<KeptNodes>> ParseKeptNodes(absl::string_view text);

// The exclusions by NodeIndex, without the names that the configuration lacks.
struct ExcludedNodes {
  struct Spares {
    Bitstring nodes;
    int count = 0;
  };

  Bitstring always;
  std::vector<Spares> spares;
  std::vector<std::string> states;  // In capitals.
  std::string unknown;              // The first name that is left out.
};

ExcludedNodes ResolveExclusions(const ConfigParts& parts, const SuspendExclusions& exclusions);

void AddExclusionKeys(KeyTable& table, SuspendExclusions& exclusions);
void AddPowerKeys(KeyTable& table, PowerSettings& power);
void AddPowerKeys(KeyTable& table, Partition& partition);
// The options of SlurmctldParameters.
void AddPowerParameters(KeyTable& table, PowerSettings& power);

// Once the nodes and partitions of the file `name` have been read.
void WorkOutPower(const std::string& name, ConfigParts& parts, Report& report);

}  // namespace hpcsched::config
