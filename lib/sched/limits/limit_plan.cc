#include "sched/limits/limit_plan.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "model/gres_count.h"
#include "model/resources.h"
#include "sched/pass/draft.h"

namespace hpcsched::planning {
namespace {

using accounting::Breach;
using accounting::Footprint;
using accounting::JobSize;
using accounting::Ledger;

accounting::Stint StintOf(const Inventory& inventory, const Fit::Part& part, absl::Time now) {
  const selection::Demand& demand = part.way->demand;
  JobSize size = part.placement.empty() ? LeastSizeOf(inventory, demand) : JobSize();
  size.total.licenses = demand.request->licenses;
  size.time_limit = part.length == part.way->length ? demand.time_limit : ToDuration(part.length);
  for (const selection::PlacedNode& placed : part.placement) {
    const NodeIndex index = inventory.NodeAt(placed.slot);
    const Node& node = inventory.config().node(index);
    Footprint share{.cpus = placed.amounts[selection::kCpus],
                    .memory = Megabytes(placed.amounts[selection::kMemory])};
    for (size_t kind = 0; kind < node.gres.size(); ++kind) {
      share.CountOfGres(node.gres[kind].name, node.gres[kind].type) +=
          placed.amounts[selection::kFirstGres + kind];
    }
    size.AddNode(index, share);
  }
  const absl::Time end = now + size.time_limit;
  return {.size = std::move(size), .end = end};
}

}  // namespace

std::vector<Slot> SlotsByNeed(const Fit& fit) {
  std::vector<std::tuple<bool, int, Slot>> ranked;
  for (const Fit::Part& part : fit.parts) {
    const selection::NodeRules* rules = part.way->demand.rules.get();
    for (const selection::PlacedNode& node : part.placement) {
      const bool named =
          rules != nullptr &&
          std::ranges::count(rules->required, node.slot, &selection::NodeRules::Required::slot) > 0;
      ranked.emplace_back(!named, -node.tasks, node.slot);
    }
  }
  std::ranges::sort(ranked);
  std::vector<Slot> slots;
  slots.reserve(ranked.size());
  for (const auto& entry : ranked) slots.push_back(std::get<2>(entry));
  return slots;
}

LeastMemory LeastMemoryOf(const Inventory& inventory, const selection::Demand& demand) {
  std::optional<int64_t> least;
  for (const selection::NodeSet::ShapeCount& kind : demand.nodes->shapes) {
    const int64_t needed =
        MemoryNeeded(demand.needs, inventory.shape(kind.shape), demand.needs.least);
    least = std::min(least.value_or(needed), needed);
  }
  LeastMemory memory{.per_node = Megabytes(least.value_or(0))};
  memory.total = memory.per_node * demand.min_nodes;
  if (demand.needs.memory_rule == selection::MemoryRule::kPerCpu) {
    memory.total = std::max(memory.total, Megabytes(demand.needs.memory) * demand.least_cpus);
  }
  return memory;
}

JobSize LeastSizeOf(const Inventory& inventory, const selection::Demand& demand) {
  const JobRequest& request = *demand.request;
  const int64_t most_nodes = std::max(demand.max_nodes, 1);
  JobSize size{
      .total = {.nodes = demand.min_nodes, .cpus = demand.least_cpus, .licenses = request.licenses},
      .per_node = {.nodes = 1,
                   .cpus =
                       std::max<int64_t>(demand.needs.min_cpus, demand.least_cpus / most_nodes)},
      .time_limit =
          std::min(demand.time_limit, request.min_time_limit.value_or(demand.time_limit))};
  const LeastMemory memory = LeastMemoryOf(inventory, demand);
  size.per_node.memory = memory.per_node;
  size.total.memory = memory.total;
  const NodesAndTasks least{
      .nodes = demand.min_nodes,
      .tasks = std::max(demand.tasks, int64_t{demand.min_nodes} * demand.needs.least.tasks)};
  for (const GresRequest& gres : GresInEffect(request.resources)) {
    int64_t& total = size.total.CountOfGres(gres.name, gres.type);
    total = std::max(total, GresCountFor(gres, request.resources, least));
    size.per_node.CountOfGres(gres.name, gres.type) =
        gres.scope == GresScope::kJob ? total / most_nodes
                                      : std::max(gres.count, total / most_nodes);
  }
  return size;
}

bool KeepWithinNodeLimit(const accounting::Terms& terms, selection::Demand& demand) {
  const std::optional<int64_t> most = accounting::MostNodes(terms);
  if (!most || *most >= demand.max_nodes || *most < demand.min_nodes) return false;
  demand.max_nodes = static_cast<int>(*most);
  demand.wanted_nodes = std::min(demand.wanted_nodes, demand.max_nodes);
  return true;
}

LimitPlan::LimitPlan(const SchedView& view, absl::Time now)
    : inventory_(*view.inventory),
      now_(now),
      started_(Ledger::Over(view.ledger)),
      planned_(Ledger::Over(view.ledger)) {}

std::optional<Breach> LimitPlan::Check(const Ledger& ledger, const Way& way,
                                       accounting::NodeGuess guess) const {
  return ledger.CheckStart(way.terms, LeastSizeOf(inventory_, way.demand), now_, guess);
}

// Each component needs one way that is within the limits, beside the components before it.
std::optional<Breach> LimitPlan::BreachIn(const Ledger& ledger, const PendingJob& job) const {
  const auto& components = DetailsOf(job).components;
  Ledger together = Ledger::Over(ledger);
  for (const Component& component : components) {
    std::optional<Breach> first;
    const auto* const open = std::ranges::find_if(component.ways, [&](const Way& way) {
      if (!way.is_limited()) return true;
      const std::optional<Breach> breach = Check(together, way, accounting::NodeGuess::kNewNodes);
      if (!first) first = breach;
      return !breach;
    });
    if (open == component.ways.end()) return first;
    if (open->is_limited() && &component != &components.back()) {
      together.Add(*open->terms,
                   StintOf(inventory_, {.way = open, .length = open->least_length}, now_), now_);
    }
  }
  return std::nullopt;
}

bool LimitPlan::CheckFit(const PendingJob& job, const Fit& fit) {
  Ledger together = Ledger::Over(started_);
  for (const Fit::Part& part : fit.parts) {
    if (!part.way->is_limited()) continue;
    const accounting::Stint stint = StintOf(inventory_, part, now_);
    if (std::optional<Breach> breach = together.CheckStart(part.way->terms, stint.size, now_)) {
      refused_.insert_or_assign(job.id(), *std::move(breach));
      return false;
    }
    if (&part != &fit.parts.back()) together.Add(*part.way->terms, stint, now_);
  }
  refused_.erase(job.id());
  return true;
}

std::optional<Breach> LimitPlan::ExchangeRefusal(JobId job, std::optional<Breach> refusal) {
  auto before = refused_.extract(job);
  if (refusal) refused_.emplace(job, *std::move(refusal));
  return before.empty() ? std::nullopt : std::optional(std::move(before.mapped()));
}

std::optional<Bitstring> LimitPlan::SlotsWithinLimit(const PendingJob& job, const Fit& fit) const {
  const accounting::Rule& rule = *refused_.at(job.id()).rule;
  const std::optional<std::vector<NodeIndex>> own = started_.NodesUnder(rule);
  if (!own) return std::nullopt;
  Bitstring slots(inventory_.size());
  for (const NodeIndex node : *own) slots.Set(inventory_.SlotOf(node));
  int64_t spare = rule.limit.value - std::ssize(*own);
  for (const Slot slot : SlotsByNeed(fit)) {
    if (slots.Test(slot)) continue;
    if (spare-- <= 0) return slots;
    slots.Set(slot);
  }
  return std::nullopt;
}

void LimitPlan::Enter(const Fit& fit, Ledger& ledger) const {
  for (const Fit::Part& part : fit.parts) {
    if (part.way->is_limited()) ledger.Add(*part.way->terms, StintOf(inventory_, part, now_), now_);
  }
}

void LimitPlan::NoteStart(const Fit& fit) {
  Enter(fit, started_);
  Enter(fit, planned_);
}

void LimitPlan::NoteReservation(const Fit& fit) { Enter(fit, planned_); }

}  // namespace hpcsched::planning
