#include "select/placement.h"

#include <algorithm>
#include <deque>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "select/arithmetic.h"
#include "select/blocks.h"
#include "select/chosen_nodes.h"
#include "select/first_fit.h"

namespace hpcsched::selection {
namespace {

struct OfferedNode : ChosenNode {
  Candidate candidate;
  bool taken = false;
};

class Selection final : public SelectQuery, public PlacementBuilder {
 public:
  Selection(const Inventory& inventory, const Demand& demand, Offers& offers,
            std::optional<int> max_switches)
      : inventory_(inventory), demand_(demand), offers_(offers), max_switches_(max_switches) {}

  const Config& config() const override { return inventory_.config(); }
  const JobRequest& request() const override { return *demand_.request; }
  const Partition& partition() const override { return *demand_.partition; }
  std::optional<int> max_switches() const override { return max_switches_; }

  const Candidate* candidate(size_t position) const override {
    if (shown_) {
      if (position >= shown_->size()) return nullptr;
      position = (*shown_)[position];
    }
    while (position >= offered_.size()) {
      if (!FetchNext()) return nullptr;
    }
    last_seen_ = position;
    return &offered_[position].candidate;
  }

  absl::Status Take(NodeIndex node) override {
    OfferedNode* offered = Find(node);
    if (offered == nullptr)
      return absl::FailedPreconditionError("the node has no room for the job");
    if (offered->taken) return absl::AlreadyExistsError("the node is taken already");
    if (node_count() >= demand_.max_nodes) {
      return absl::OutOfRangeError("the job may have no more nodes");
    }
    Add(*offered);
    return absl::OkStatus();
  }

  void Clear() override {
    while (taken_.size() > given_) {
      OfferedNode& node = *taken_.back();
      node.taken = false;
      task_room_ -= node.room.tasks;
      gres_room_ -= node.room.shared_gres;
      taken_.pop_back();
    }
  }

  bool Has(NodeIndex node) const override {
    const OfferedNode* offered = FindFetched(node);
    return offered != nullptr && offered->taken;
  }
  int node_count() const override { return static_cast<int>(taken_.size()); }

  bool Sufficient() const override { return HasEnough() && LiesWithinBlocks(); }
  bool WantsMore() const override {
    return node_count() < demand_.max_nodes &&
           (node_count() < demand_.wanted_nodes || !HasEnough());
  }

  // Takes the nodes that the job names. False if they are not to be had.
  bool TakeNamedNodes() {
    if (demand_.rules == nullptr) return true;
    for (const NodeRules::Required& required : demand_.rules->required) {
      if (!Fetch(required.slot) || offered_.back().room.tasks < required.tasks) return false;
      offered_.back().fixed_tasks = required.tasks;
      Add(offered_.back());
    }
    return true;
  }

  // Returns whether the job is placed.
  bool Ask(const SelectPlugin& plugin) {
    if (demand_.rules != nullptr) {
      for (const FeatureCount& feature : demand_.rules->counts) {
        if (!TakeCounted(feature)) return false;
      }
    }
    given_ = taken_.size();
    plugin.Select(*this, *this);
    return Sufficient();
  }

  // A plugin need know nothing of blocks: it chooses among the nodes of those that suit best.
  bool AskWithinBlocks(const SelectPlugin& plugin) {
    while (FetchNext()) {
    }
    std::vector<BlockOffer> offers;
    offers.reserve(offered_.size());
    for (const OfferedNode& node : offered_)
      offers.push_back({node.candidate.node, node.room, node.taken});
    const std::optional<std::vector<size_t>> picks = ChooseWithinBlocks(config(), demand_, offers);
    if (!picks) return false;
    Bitstring blocks(config().blocks().size());
    for (const size_t pick : *picks) blocks.Set(*config().BlockOf(offers[pick].node));
    shown_.emplace();
    for (size_t position = 0; position < offers.size(); ++position) {
      if (blocks.Test(*config().BlockOf(offers[position].node))) shown_->push_back(position);
    }
    const size_t named = taken_.size();
    if (Ask(plugin)) return true;
    shown_.reset();
    given_ = named;
    Clear();
    if (!plugin.traits().accepts_any_nodes) return Ask(plugin);
    for (const size_t pick : *picks) {
      if (!offered_[pick].taken) Add(offered_[pick]);
    }
    return Sufficient();
  }

  Placement Finish() {
    if (!request().resources.required_nodes.empty()) {
      for (size_t turn = 0; turn < taken_.size(); ++turn) taken_[turn]->turn = turn;
    }
    absl::InlinedVector<ChosenNode*, 4> nodes(taken_.begin(), taken_.end());
    return ShareOutAmong(inventory_, demand_, nodes);
  }

 private:
  bool HasEnough() const {
    return node_count() >= demand_.min_nodes && task_room_ >= demand_.tasks &&
           gres_room_ >= demand_.shared_gres && IsContiguousIfAsked() &&
           (!demand_.blocks || node_count() % demand_.blocks->segment.value_or(1) == 0);
  }

  bool LiesWithinBlocks() const {
    if (!demand_.blocks) return true;
    std::vector<NodeIndex> nodes;
    for (const OfferedNode* node : taken_) nodes.push_back(node->candidate.node);
    return KeepsBlockRule(config(), demand_, nodes);
  }

  bool AreNeighboursVacant(Slot slot) const {
    const std::span<const Slot> neighbours = inventory_.NeighboursOf(slot);
    const auto [known, added] = vacant_.try_emplace(neighbours.front());
    if (added) {
      known->second =
          std::ranges::all_of(neighbours, [this](Slot each) { return offers_.IsVacant(each); });
    }
    return known->second;
  }

  bool Fetch(Slot slot) const {
    Amounts free;
    if (!demand_.nodes->slots.Test(slot) || !offers_.FreeOn(slot, free)) return false;
    if (demand_.exclusive_topo && !AreNeighboursVacant(slot)) return false;
    const Shape& shape = inventory_.ShapeOf(slot);
    const std::optional<NodeLoad> room = RoomFor(demand_.needs, shape, free);
    if (!room) return false;
    int64_t gpus = 0;
    for (size_t kind = 0; kind < shape.gres.size(); ++kind) {
      if (shape.gres[kind].is_gpu) gpus += KindAmong(shape, kind, free);
    }
    const Candidate found{.node = inventory_.NodeAt(slot),
                          .free_cpus = static_cast<int>(free[kCpus]),
                          .free_memory = Megabytes(free[kMemory]),
                          .free_gpus = gpus,
                          .room = room->tasks};
    offered_.push_back(
        {{.node = found.node, .slot = slot, .free = std::move(free), .room = *room}, found});
    return true;
  }

  bool FetchNext() const {
    const bool has_named = demand_.rules != nullptr && !demand_.rules->required.empty();
    while (const std::optional<Slot> slot = offers_.Next()) {
      if (has_named && FindFetched(inventory_.NodeAt(*slot)) != nullptr) continue;
      if (Fetch(*slot)) return true;
    }
    return false;
  }

  // Plugins mostly ask about the candidate that they just read, so the index is seldom built.
  OfferedNode* FindFetched(NodeIndex node) const {
    if (last_seen_ < offered_.size() && offered_[last_seen_].candidate.node == node) {
      return &offered_[last_seen_];
    }
    for (size_t next = positions_.size(); next < offered_.size(); ++next) {
      positions_.emplace(offered_[next].candidate.node, next);
    }
    const auto found = positions_.find(node);
    return found == positions_.end() ? nullptr : &offered_[found->second];
  }

  OfferedNode* Find(NodeIndex node) {
    if (OfferedNode* offered = FindFetched(node)) return offered;
    while (FetchNext()) {
      if (offered_.back().candidate.node == node) return &offered_.back();
    }
    return nullptr;
  }

  void Add(OfferedNode& node) {
    node.taken = true;
    task_room_ += node.room.tasks;
    gres_room_ += node.room.shared_gres;
    taken_.push_back(&node);
  }

  bool TakeCounted(const FeatureCount& feature) {
    const auto has_it = [&feature](const OfferedNode* node) {
      return feature.nodes.Test(node->candidate.node.value());
    };
    int64_t lacking = feature.count - std::ranges::count_if(taken_, has_it);
    for (size_t position = 0; lacking > 0 && candidate(position) != nullptr; ++position) {
      OfferedNode& node = offered_[last_seen_];
      if (node.taken || !has_it(&node)) continue;
      Add(node);
      --lacking;
    }
    return lacking <= 0 && node_count() <= demand_.max_nodes;
  }

  bool IsContiguousIfAsked() const {
    if (demand_.rules == nullptr || !demand_.rules->contiguous) return true;
    const auto [first, last] = std::ranges::minmax(
        taken_, {}, [](const OfferedNode* node) { return node->candidate.node; });
    return last->candidate.node.value() - first->candidate.node.value() + 1 == taken_.size();
  }

  const Inventory& inventory_;
  const Demand& demand_;
  Offers& offers_;
  std::optional<int> max_switches_;
  // Filled as the plugin reads on.
  mutable std::deque<OfferedNode> offered_;
  mutable absl::flat_hash_map<NodeIndex, size_t> positions_;
  mutable size_t last_seen_ = 0;
  mutable absl::flat_hash_map<Slot, bool> vacant_;  // By the first of the neighbours.
  std::optional<std::vector<size_t>> shown_;  // If set, the plugin sees only these of `offered_`.

  absl::InlinedVector<OfferedNode*, 4> taken_;
  size_t given_ = 0;  // Clear keeps this many.
  int64_t task_room_ = 0;
  int64_t gres_room_ = 0;
};

}  // namespace

std::optional<Slot> IdleOffers::Next() {
  if (next_ == slots_.end()) return std::nullopt;
  return *next_++;
}

bool IdleOffers::FreeOn(Slot slot, Amounts& free) {
  free = inventory_.ShapeOf(slot).capacity;
  return slots_.Test(slot);
}

void RemainingOffers::Add(const Inventory& inventory, const Placement& placement, Taken& taken) {
  for (const PlacedNode& node : placement) {
    const Amounts consumed = inventory.Consumed(node.slot, node.amounts);
    Amounts& total = taken.try_emplace(node.slot, consumed.size()).first->second;
    for (size_t index = 0; index < total.size(); ++index) total[index] += consumed[index];
  }
}

bool RemainingOffers::FreeOn(Slot slot, Amounts& free) {
  const auto taken = taken_.find(slot);
  if (taken == taken_.end()) return offers_.FreeOn(slot, free);
  if (!share_nodes_ || !offers_.FreeOn(slot, free)) return false;
  for (size_t index = 0; index < free.size(); ++index) free[index] -= taken->second[index];
  return true;
}

std::optional<Placement> Place(const Inventory& inventory, const Demand& demand,
                               const SelectPlugin& plugin, Offers& offers,
                               std::optional<int> max_switches) {
  Selection selection(inventory, demand, offers, max_switches);
  if (!selection.TakeNamedNodes()) return std::nullopt;
  const bool by_blocks = demand.blocks && !demand.request->contiguous;
  if (!(by_blocks ? selection.AskWithinBlocks(plugin) : selection.Ask(plugin))) return std::nullopt;
  return selection.Finish();
}

bool FitsIdleCluster(const Inventory& inventory, const Demand& demand) {
  // Nodes of one shape mostly suffice, and counting those costs nothing in the cluster's size.
  const auto suffice = [&](const NodeSet::ShapeCount& kind) {
    const Shape& shape = inventory.shape(kind.shape);
    const std::optional<NodeLoad> room = RoomFor(demand.needs, shape, shape.capacity);
    const int nodes = std::min(kind.nodes, demand.max_nodes);
    return room && nodes >= demand.min_nodes && CappedProduct(nodes, room->tasks) >= demand.tasks &&
           CappedProduct(nodes, room->shared_gres) >= demand.shared_gres;
  };
  if (demand.rules == nullptr && !demand.blocks) {
    if (std::ranges::any_of(demand.nodes->shapes, suffice)) return true;
    if (demand.nodes->shapes.size() == 1) return false;
  }
  IdleOffers offers(inventory, demand.nodes->slots);
  return Place(inventory, demand, FirstFit(), offers).has_value();
}

}  // namespace hpcsched::selection
