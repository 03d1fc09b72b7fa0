// Feature expressions, as in --constraint: "ib&(old|new)", "[rack1|rack2]", "[cpu*4&gpu*2]".
#pragma once

#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "hpcsched/bitstring.h"
#include "hpcsched/config.h"

namespace hpcsched::selection {

// At least `count` of the job's nodes are among `nodes`.
struct FeatureCount {
  Bitstring nodes;
  int count = 0;
};

// All sets are by NodeIndex.
struct FeatureMatch {
  // The job's nodes all come from one of these. There are several only after "[a|b]".
  std::vector<Bitstring> alternatives;
  std::vector<FeatureCount> counts;
};

// As in Slurm, & and | bind equally and from the left. An empty expression matches every node.
// InvalidArgument for bad syntax and for a feature that no node has.
absl::StatusOr<FeatureMatch> MatchFeatures(const Config& config, absl::string_view expression);

}  // namespace hpcsched::selection
