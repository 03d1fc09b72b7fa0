#include "select/switches.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <tuple>
#include <vector>

#include "select/first_fit.h"

namespace hpcsched::selection {
namespace {

// A leaf switch that has candidates.
struct OpenLeaf {
  std::vector<const Candidate*> candidates;
  int given_nodes = 0;  // Those that the request names.
  int64_t room = 0;
};

class SwitchPlacer {
 public:
  SwitchPlacer(const SelectQuery& query, PlacementBuilder& placement)
      : query_(query), placement_(placement), given_nodes_(placement.node_count()) {
    std::vector<const Candidate*> unassigned(query.config().node_count());
    for (const Candidate& candidate : query) unassigned[candidate.node.value()] = &candidate;
    for (const Switch& each : query.config().switches()) {
      if (each.level > 0) continue;
      OpenLeaf leaf;
      for (const size_t node : each.nodes) {
        const Candidate* candidate = std::exchange(unassigned[node], nullptr);
        if (candidate == nullptr) continue;
        leaf.candidates.push_back(candidate);
        leaf.given_nodes += given_nodes_ > 0 && placement.Has(candidate->node) ? 1 : 0;
        leaf.room += candidate->room;
      }
      std::ranges::stable_sort(leaf.candidates, {}, [&query](const Candidate* candidate) {
        return query.config().node(candidate->node).weight;
      });
      if (!leaf.candidates.empty()) leaves_.push_back(std::move(leaf));
    }
    std::ranges::stable_sort(leaves_, std::greater(), [](const OpenLeaf& leaf) {
      return std::tuple(leaf.given_nodes > 0, leaf.room, leaf.candidates.size());
    });
  }

  void Place() {
    const Switch* best = nullptr;
    Score best_score;
    for (const Switch& top : query_.config().switches()) {
      const std::optional<Score> score = TakeBelow(top);
      if (score && (best == nullptr || *score < best_score)) {
        best = &top;
        best_score = *score;
      }
    }
    if (best != nullptr) {
      TakeBelow(*best);
      return;
    }
    // Only the roomiest nodes would do, wherever they are, or the nodes are below no switch.
    placement_.Clear();
    FirstFit().Select(query_, placement_);
    if (IsOverLimit(LeavesInUse())) placement_.Clear();
  }

 private:
  // Lower is better: how many nodes it falls short of a range's top (negated count), the switch's
  // level, the leaves used, and the room that those had.
  using Score = std::tuple<int, int, int, int64_t>;

  bool IsOverLimit(int leaves) const { return leaves > query_.max_switches().value_or(leaves); }

  int LeavesInUse() const {
    return static_cast<int>(std::ranges::count_if(leaves_, [this](const OpenLeaf& leaf) {
      return std::ranges::any_of(
          leaf.candidates, [this](const Candidate* node) { return placement_.Has(node->node); });
    }));
  }

  std::optional<Score> TakeBelow(const Switch& top) {
    placement_.Clear();
    int used = 0;
    int given = 0;
    int64_t room = 0;
    for (const OpenLeaf& leaf : leaves_) {
      if (!top.nodes.Test(leaf.candidates.front()->node.value())) continue;
      if (leaf.given_nodes == 0 && (!placement_.WantsMore() || IsOverLimit(used + 1))) break;
      TakeInOrder(leaf.candidates, placement_);
      ++used;
      given += leaf.given_nodes;
      room += leaf.room;
    }
    if (given < given_nodes_ || !placement_.Sufficient()) return std::nullopt;
    return Score(placement_.WantsMore() ? -placement_.node_count() : -kEnoughNodes, top.level, used,
                 room);
  }

  static constexpr int kEnoughNodes = 1 << 30;

  const SelectQuery& query_;
  PlacementBuilder& placement_;
  int given_nodes_;
  std::vector<OpenLeaf> leaves_;  // In the order of use.
};

}  // namespace

void TakeFromFewestSwitches(const SelectQuery& query, PlacementBuilder& placement) {
  SwitchPlacer(query, placement).Place();
}

}  // namespace hpcsched::selection
