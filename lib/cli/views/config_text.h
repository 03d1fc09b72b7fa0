#pragma once

#include <string>

#include "protocol/queries.h"

namespace hpcsched::cli::views {

// The settings, nodes and partitions that a cluster has now, as a slurm.conf.
std::string ConfigText(const ClusterView& cluster);

// "cpu=1,mem=0.25G"; empty if there are none.
std::string BillingWeightsText(const Partition& partition);

}  // namespace hpcsched::cli::views
