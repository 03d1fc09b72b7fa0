// The words of slurm.conf and scontrol: "UP", "REQUEUE", "FORCE:2", "gpu:a40:3,scratch:800".
#pragma once

#include <string>

#include <absl/strings/string_view.h>

#include "hpcsched/cluster.h"

namespace hpcsched {

absl::string_view PartitionStateName(PartitionState state);
absl::string_view PreemptModeName(PreemptMode mode);
std::string FormatOverSubscribe(const Partition& partition);
std::string FormatNodeGres(const Node& node);

}  // namespace hpcsched
