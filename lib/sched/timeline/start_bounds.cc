#include "sched/timeline/start_bounds.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>

#include "select/arithmetic.h"

namespace hpcsched::planning {
namespace {

constexpr int64_t kMaxBoundBlocks = 512;
constexpr size_t kMaxBoundTables = 1024;

}  // namespace

Tick ClassBounds::BoundOf(DemandClass job, Tick length) const {
  const auto found = facts_.find(job.kind);
  if (found == facts_.end()) return -kNever;
  for (const Fact& fact : std::views::reverse(found->second)) {
    if (fact.width <= job.width && fact.length <= length) return fact.start;
  }
  return -kNever;
}

void ClassBounds::Learn(DemandClass job, Tick length, Tick start) {
  std::vector<Fact>& facts = facts_[job.kind];
  const auto later = std::ranges::upper_bound(facts, start, {}, &Fact::start);
  const auto kept_end = std::remove_if(facts.begin(), later, [&](const Fact& fact) {
    return fact.width >= job.width && fact.length >= length;
  });
  facts.insert(facts.erase(kept_end, later), {job.width, length, start});
}

Footprint Footprint::Of(const Inventory& inventory, const selection::Demand& demand, Tick length) {
  const selection::NodeNeeds& needs = demand.needs;
  Footprint footprint{.nodes = demand.nodes.get(), .sizes = {length}};
  for (const selection::GresNeed& need : needs.gres) {
    footprint.gres_kinds.insert(footprint.gres_kinds.end(), {need.name, need.type});
    footprint.sizes.push_back(GresCount(needs, need, needs.least));
  }
  for (const selection::NodeSet::ShapeCount& kind : demand.nodes->shapes) {
    const selection::Shape& shape = inventory.shape(kind.shape);
    const int64_t cpus =
        needs.whole ? shape.capacity[kCpus] : CpusNeeded(needs, shape, needs.least);
    const bool usable = RoomFor(needs, shape, shape.capacity).has_value();
    footprint.sizes.push_back(usable ? cpus : selection::kHugeCount);
    footprint.sizes.push_back(usable ? MemoryNeeded(needs, shape, needs.least)
                                     : selection::kHugeCount);
  }
  return footprint;
}

bool Footprint::IsWithin(const Footprint& other) const {
  return nodes == other.nodes && sizes.size() == other.sizes.size() &&
         std::ranges::equal(sizes, other.sizes, std::less_equal()) &&
         gres_kinds == other.gres_kinds;
}

BlockBounds::BlockBounds(size_t node_count)
    : block_size_(std::max<int64_t>(
          selection::DivideUp(static_cast<int64_t>(node_count), kMaxBoundBlocks), 1)),
      block_count_((node_count + block_size_ - 1) / block_size_) {}

std::vector<Tick>& BlockBounds::For(Footprint footprint) {
  if (!tables_.empty()) tables_[lent_].least = std::ranges::min(tables_[lent_].bounds);
  const Table* tightest = nullptr;
  size_t stalest = 0;
  for (size_t index = 0; index < tables_.size(); ++index) {
    Table& table = tables_[index];
    if (table.last_used < tables_[stalest].last_used) stalest = index;
    if (!table.footprint.IsWithin(footprint)) continue;
    if (table.footprint.sizes == footprint.sizes) {
      lent_ = index;
      table.last_used = ++uses_;
      return table.bounds;
    }
    if (tightest == nullptr ||
        std::pair(table.least, table.last_used) > std::pair(tightest->least, tightest->last_used)) {
      tightest = &table;
    }
  }
  Table added{.footprint = std::move(footprint),
              .bounds = tightest != nullptr ? tightest->bounds : std::vector(block_count_, -kNever),
              .last_used = ++uses_};
  lent_ = tables_.size() < kMaxBoundTables ? tables_.size() : stalest;
  if (lent_ == tables_.size()) tables_.emplace_back();
  tables_[lent_] = std::move(added);
  return tables_[lent_].bounds;
}

}  // namespace hpcsched::planning
