#include "select/inventory.h"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "select/shared_gpus.h"

namespace hpcsched::selection {
namespace {

std::string HardwareKey(const Node& node) {
  std::string key =
      absl::StrCat(node.sockets, " ", node.cores_per_socket, " ", node.threads_per_core, " ",
                   node.cpus, " ", node.usable_memory().value(), " ", node.tmp_disk.value(), " ",
                   node.reserved_cpus.ToString(), node.awaits_memory ? "?" : "");
  const bool shares_gpus = MayShareGpus(node);
  for (const Gres& gres : node.gres) {
    absl::StrAppend(&key, " ", gres.name, ":", gres.type, ":", gres.count, ":",
                    gres.consumable ? "" : "shared");
    if (!shares_gpus) continue;
    absl::StrAppend(&key, ":", absl::StrJoin(gres.per_gpu, ","), gres.one_sharing ? "!" : "");
    for (const GresDevice& device : gres.devices) absl::StrAppend(&key, ":", device.index);
  }
  return key;
}

int CpuUnitOf(const Node& node, AllocationUnit unit) {
  if (unit == AllocationUnit::kSocket) return node.cpus_per_socket();
  return unit == AllocationUnit::kCore ? node.cpus_per_core() : 1;
}

}  // namespace

Inventory::Inventory(ConfigPtr config)
    : config_(std::move(config)), tracks_memory_(config_->settings().select.track_memory) {
  const size_t count = config_->node_count();
  node_at_.reserve(count);
  for (uint32_t index = 0; index < count; ++index) node_at_.emplace_back(index);
  std::ranges::stable_sort(node_at_, {},
                           [this](NodeIndex node) { return config_->node(node).weight; });

  slot_of_.resize(count);
  shape_of_.resize(count);
  absl::flat_hash_map<std::string, uint32_t> known;
  for (Slot slot = 0; slot < count; ++slot) {
    slot_of_[node_at_[slot].value()] = slot;
    const Node& node = config_->node(node_at_[slot]);
    const auto [entry, added] = known.try_emplace(HardwareKey(node), shapes_.size());
    if (added) shapes_.push_back(MakeShape(node));
    shape_of_[slot] = entry->second;
  }
  GroupIntoPools();
  GroupNeighbours();
}

Shape Inventory::MakeShape(const Node& node) {
  Shape shape{.model = &node,
              .cpus = Bitstring::Full(node.cpus),
              .cpus_per_core = std::max(node.cpus_per_core(), 1),
              .cpu_unit = std::max(CpuUnitOf(node, config_->settings().select.unit), 1)};
  // A core that is partly kept from jobs cannot be given out whole.
  const size_t kept_together = std::min(shape.cpu_unit, shape.cpus_per_core);
  for (const size_t cpu : node.reserved_cpus) {
    const size_t first = cpu - (cpu % kept_together);
    shape.cpus.ClearRange(first, first + kept_together);
  }
  shape.capacity = {static_cast<int64_t>(shape.cpus.Count()), node.usable_memory().value()};
  const auto word = [this](const std::string& text) {
    return gres_words_.try_emplace(absl::AsciiStrToLower(text), gres_words_.size()).first->second;
  };
  for (const Gres& gres : node.gres) {
    shape.capacity.push_back(gres.count);
    shape.gres.push_back({.name = word(gres.name),
                          .type = word(gres.type),
                          .consumable = gres.consumable,
                          .is_gpu = gres.name == "gpu"});
  }
  if (MayShareGpus(node)) AddSharedGpus(shape);
  return shape;
}

void Inventory::GroupIntoPools() {
  std::vector<std::string> memberships(size());
  const auto note_members = [&memberships](const Bitstring& nodes, size_t group) {
    for (const size_t node : nodes) absl::StrAppend(&memberships[node], " ", group);
  };
  size_t group = 0;
  for (const Partition& partition : config_->partitions()) note_members(partition.nodes, group++);

  pool_of_.resize(size());
  absl::flat_hash_map<std::string, uint32_t> known;
  for (Slot slot = 0; slot < size(); ++slot) {
    const Node& node = config_->node(node_at_[slot]);
    const auto [entry, added] = known.try_emplace(
        absl::StrCat(shape_of_[slot], " ", node.weight, memberships[node_at_[slot].value()], ";",
                     absl::StrJoin(node.features, ","), ";",
                     absl::StrJoin(node.inactive_features, ",")),
        pools_.size());
    if (added) pools_.push_back({.shape = shape_of_[slot], .weight = node.weight});
    pools_[entry->second].slots.push_back(slot);
    pool_of_[slot] = entry->second;
  }
}

void Inventory::GroupNeighbours() {
  const auto add = [this](const Bitstring& nodes) {
    neighbourhood_of_.resize(size());
    std::vector<Slot>& members = neighbourhoods_.emplace_back();
    for (const size_t node : nodes) {
      std::optional<uint32_t>& own = neighbourhood_of_[slot_of_[node]];
      if (own) continue;
      own = static_cast<uint32_t>(neighbourhoods_.size() - 1);
      members.push_back(slot_of_[node]);
    }
  };
  for (const Block& block : config_->blocks()) add(block.nodes);
  for (const Switch& each : config_->switches()) {
    if (each.level == 0) add(each.nodes);
  }
}

std::span<const Slot> Inventory::NeighboursOf(Slot slot) const {
  if (slot < neighbourhood_of_.size() && neighbourhood_of_[slot])
    return neighbourhoods_[*neighbourhood_of_[slot]];
  return {&slot_of_[node_at_[slot].value()], 1};
}

Bitstring Inventory::SlotsOf(const Bitstring& nodes) const {
  Bitstring slots(size());
  for (const size_t node : nodes) slots.Set(slot_of_[node]);
  return slots;
}

NodeSet Inventory::SetOf(Bitstring slots) const {
  NodeSet set{.slots = std::move(slots)};
  std::vector<size_t> in_pool(pools_.size());
  for (const size_t slot : set.slots) ++in_pool[pool_of_[slot]];

  std::vector<int> of_shape(shapes_.size());
  for (uint32_t pool = 0; pool < pools_.size(); ++pool) {
    if (in_pool[pool] == 0) continue;
    set.pools.push_back(pool);
    set.has_whole_pools = set.has_whole_pools && in_pool[pool] == pools_[pool].slots.size();
    of_shape[pools_[pool].shape] += static_cast<int>(in_pool[pool]);
  }
  for (uint32_t shape = 0; shape < shapes_.size(); ++shape) {
    if (of_shape[shape] > 0) set.shapes.push_back({.shape = shape, .nodes = of_shape[shape]});
    set.count += of_shape[shape];
  }
  return set;
}

std::optional<GresWord> Inventory::FindGresWord(absl::string_view word) const {
  const auto found = gres_words_.find(absl::AsciiStrToLower(word));
  if (found == gres_words_.end()) return std::nullopt;
  return found->second;
}

std::optional<size_t> Inventory::FindLicense(absl::string_view name) const {
  const std::vector<License>& licenses = config_->settings().licenses;
  for (size_t index = 0; index < licenses.size(); ++index) {
    if (absl::EqualsIgnoreCase(licenses[index].name, name)) return index;
  }
  return std::nullopt;
}

Amounts Inventory::Consumed(Slot slot, Amounts given) const {
  KeepConsumed(slot, given);
  return given;
}

void Inventory::KeepConsumed(Slot slot, Amounts& given) const {
  if (!tracks_memory_) given[kMemory] = 0;
  const Shape& shape = ShapeOf(slot);
  for (size_t kind = 0; kind < shape.gres.size(); ++kind) {
    if (!shape.gres[kind].consumable) given[kFirstGres + kind] = 0;
  }
}

Amounts Inventory::AmountsOf(const NodeShare& share) const {
  const Node& node = config_->node(share.node);
  const Shape& shape = ShapeOf(SlotOf(share.node));
  Amounts amounts(shape.capacity.size());
  amounts[kCpus] = static_cast<int64_t>(share.cpus.Count());
  amounts[kMemory] = tracks_memory_ ? share.memory.value() : 0;
  for (const GresShare& held : share.gres) {
    for (size_t kind = 0; kind < node.gres.size(); ++kind) {
      const Gres& gres = node.gres[kind];
      if (gres.consumable && gres.name == held.name && gres.type == held.type) {
        amounts[kFirstGres + kind] += held.count;
        if (!shape.gpus.empty()) CountHeldGpus(shape, kind, held, amounts);
      }
    }
  }
  return amounts;
}

}  // namespace hpcsched::selection
