// The plainest choice of nodes, which the built-in plugins fall back on.
#pragma once

#include <span>
#include <vector>

#include "hpcsched/select.h"

namespace hpcsched::selection {

// Takes candidates in their order. If the job may not have that many nodes, it takes the roomiest.
class FirstFit final : public SelectPlugin {
 public:
  void Select(const SelectQuery& query, PlacementBuilder& placement) const override;
  SelectTraits traits() const override { return {.accepts_any_nodes = true}; }
};

std::vector<const Candidate*> AllCandidates(const SelectQuery& query);
// Adds `candidates` in their order for as long as the job wants more.
void TakeInOrder(std::span<const Candidate* const> candidates, PlacementBuilder& placement);

}  // namespace hpcsched::selection
