// Placement under topology/block.
//
// A job lies within one block of the smallest of BlockSizes that holds it, and there on as few
// blocks of the next smaller size as could hold it. With --segment all that is asked is that each
// block, of the smallest size that holds a segment, has whole segments.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "select/demand.h"

namespace hpcsched::selection {

// A node, of some block, with room for the job.
struct BlockOffer {
  NodeIndex node;
  NodeLoad room;
  bool is_named = false;  // The job must have it.
};

// All of these are for a demand that has a BlockRule.
bool KeepsBlockRule(const Config& config, const Demand& demand, std::span<const NodeIndex> nodes);
// Positions in `offers`, whose order breaks ties. Of equal choices it takes the fullest blocks,
// which keeps the emptier ones for larger jobs.
std::optional<std::vector<size_t>> ChooseWithinBlocks(const Config& config, const Demand& demand,
                                                      std::span<const BlockOffer> offers);
// The least number of nodes that may spread further than the demand may now.
int NextWiderSpread(const Config& config, const Demand& demand);
// Such as "within one block".
std::string BlockRuleInWords(const Config& config, const Demand& demand);

}  // namespace hpcsched::selection
