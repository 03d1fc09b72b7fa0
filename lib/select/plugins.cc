// The built-in select plugins.
#include <algorithm>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include "hpcsched/select.h"
#include "select/first_fit.h"
#include "select/switches.h"

namespace hpcsched {
namespace {

// How many candidates are compared for the tightest fit, so that its cost does not grow with the
// cluster.
constexpr size_t kBestFitWindow = 16;
constexpr size_t kBestFitWindowWithBlocks = 256;

using FreeByBlock = absl::flat_hash_map<std::optional<size_t>, int64_t>;

// Of the candidates in the window. A block that goes on past it counts as the emptiest.
FreeByBlock FreeCpusByBlock(const SelectQuery& query) {
  FreeByBlock free;
  for (size_t position = 0; position <= kBestFitWindowWithBlocks; ++position) {
    const Candidate* candidate = query.candidate(position);
    if (candidate == nullptr) break;
    free[query.config().BlockOf(candidate->node)] +=
        position < kBestFitWindowWithBlocks ? candidate->free_cpus : INT32_MAX;
  }
  return free;
}

// Puts a job that one node can hold on the fullest such node among the lightest, and among equal
// ones into the fullest block.
bool TakeTightestNode(const SelectQuery& query, PlacementBuilder& placement) {
  if (placement.node_count() > 0) return false;
  const auto weight = [&query](const Candidate* node) {
    return query.config().node(node->node).weight;
  };
  const Candidate* first = query.candidate(0);
  const Candidate* best = nullptr;
  const bool has_blocks = !query.config().blocks().empty();
  const FreeByBlock in_block = has_blocks ? FreeCpusByBlock(query) : FreeByBlock();
  const auto room = [&](const Candidate* node) {
    return std::pair(node->free_cpus,
                     has_blocks ? in_block.at(query.config().BlockOf(node->node)) : 0);
  };
  const size_t window = has_blocks ? kBestFitWindowWithBlocks : kBestFitWindow;
  for (size_t position = 0; position < window; ++position) {
    const Candidate* candidate = query.candidate(position);
    if (candidate == nullptr || weight(candidate) != weight(first)) break;
    if (best != nullptr && room(candidate) >= room(best)) continue;
    if (placement.Take(candidate->node).ok() && placement.Sufficient() && !placement.WantsMore()) {
      best = candidate;
    }
    placement.Clear();
  }
  return best != nullptr && placement.Take(best->node).ok();
}

bool TakeLeastLoaded(const SelectQuery& query, PlacementBuilder& placement) {
  std::vector<const Candidate*> candidates = selection::AllCandidates(query);
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::free_cpus);
  selection::TakeInOrder(candidates, placement);
  return placement.Sufficient();
}

class BuiltInSelect final : public SelectPlugin {
 public:
  explicit BuiltInSelect(bool whole_nodes) : whole_nodes_(whole_nodes) {}

  void Select(const SelectQuery& query, PlacementBuilder& placement) const override {
    if (!query.request().contiguous) {
      const bool least_loaded = query.partition().least_loaded_first ||
                                query.config().settings().select.least_loaded_first;
      if (least_loaded ? TakeLeastLoaded(query, placement) : TakeTightestNode(query, placement)) {
        return;
      }
      placement.Clear();
      if (!query.config().switches().empty()) {
        return selection::TakeFromFewestSwitches(query, placement);
      }
    }
    selection::FirstFit().Select(query, placement);
  }

  SelectTraits traits() const override {
    return {.whole_nodes = whole_nodes_, .accepts_any_nodes = true};
  }

 private:
  bool whole_nodes_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const SelectPlugin>> MakeSelectPlugin(absl::string_view name) {
  if (name != "cons_tres" && name != "linear") {
    return absl::NotFoundError(
        absl::StrCat("there is no select plugin '", name, "'; choose cons_tres or linear"));
  }
  return std::make_shared<const BuiltInSelect>(name == "linear");
}

}  // namespace hpcsched
