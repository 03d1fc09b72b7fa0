#include "core/scheduling/reservation_parts.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "core/scheduling/reservation_rivals.h"
#include "core/state/scheduler_context.h"
#include "sched/state/view.h"
#include "select/arithmetic.h"

namespace hpcsched::core {
namespace {

using Counts = std::vector<int64_t>;

absl::Status BadCoreCount(absl::string_view cause) {
  return absl::InvalidArgumentError(absl::StrCat("CPU count specification invalid\n", cause));
}

// Which GPU a job gets is chosen at its start, so no count could keep the shards of one from
// others.
bool IsReservable(const selection::Shape& shape, size_t kind, const GresTotal& asked) {
  const Gres& gres = shape.model->gres[kind];
  const bool may_be_shared =
      !shape.gpus.empty() && (shape.gres[kind].is_gpu || shape.gres[kind].part);
  return gres.name == asked.name && (asked.type.empty() || gres.type == asked.type) &&
         gres.consumable && !may_be_shared;
}

std::string TresNameOf(const GresTotal& gres) {
  return absl::StrCat("gres/", gres.name, gres.type.empty() ? "" : ":", gres.type);
}

// Deals out `total` within `rooms`, at least `least` to each.
std::optional<Counts> DealOut(int64_t total, const Counts& rooms, int64_t least, bool evenly) {
  std::vector<size_t> order(rooms.size());
  std::iota(order.begin(), order.end(), 0);
  // What the smallest cannot take is then left for those that can.
  if (evenly) std::ranges::stable_sort(order, {}, [&rooms](size_t at) { return rooms[at]; });
  Counts shares(rooms.size());
  int64_t left = std::ssize(order);
  for (const size_t at : order) {
    const int64_t due = evenly ? selection::DivideUp(total, left) : total - (least * (left - 1));
    shares[at] = std::min(due, rooms[at]);
    if (shares[at] < least) return std::nullopt;
    total -= shares[at];
    --left;
  }
  return total == 0 ? std::optional(std::move(shares)) : std::nullopt;
}

}  // namespace

absl::Status CheckAskedParts(const ClusterState& state, const Reservation& wanted) {
  if (!IsOfParts(wanted)) return absl::OkStatus();
  const SchedView& view = state.scheduler->state.view();
  if (view.traits.whole_nodes) return BadCoreCount("this SelectType gives out only whole nodes");
  if (wanted.replace || wanted.replace_down)
    return BadCoreCount("REPLACE and REPLACE_DOWN are for reservations of whole nodes");
  if (std::ranges::any_of(wanted.core_counts, [](int cores) { return cores <= 0; }))
    return NodesAreBusy("CoreCnt must be above zero");
  for (const GresTotal& asked : wanted.gres) {
    const auto has_it = [&](const selection::Pool& pool) {
      const selection::Shape& shape = view.inventory->shape(pool.shape);
      for (size_t kind = 0; kind < shape.gres.size(); ++kind) {
        if (IsReservable(shape, kind, asked)) return true;
      }
      return false;
    };
    const bool is_count = asked.count > 0 && asked.count <= selection::kHugeCount;
    if (is_count && std::ranges::any_of(view.inventory->pools(), has_it)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("Invalid generic resource (gres) specification\n",
                     is_count ? "no node can set aside " : "the count must be above zero for ",
                     TresNameOf(asked)));
  }
  return absl::OkStatus();
}

RoomForParts::RoomForParts(const ClusterState& state, const Reservation& wanted, Jobs jobs)
    : inventory_(*state.scheduler->state.view().inventory),
      wanted_(wanted),
      taken_(inventory_.size()) {
  const Config& config = *state.config;
  room_.reserve(inventory_.size());
  for (uint32_t node = 0; node < inventory_.size(); ++node)
    room_.push_back(ShapeOf(NodeIndex(node)).capacity);
  absl::flat_hash_set<absl::string_view> confining;
  for (const Reservation* rival : RivalsOf(state, wanted)) {
    if (rival->parts.empty()) taken_ |= ReservedNodes(config, *rival);
    if (!rival->flexible && !rival->parts.empty() && rival->start <= wanted.start &&
        rival->end() > wanted.start)
      confining.insert(rival->name);
    for (const ReservedPart& part : rival->parts) {
      if (const std::optional<NodeIndex> node = config.FindNode(part.node))
        Subtract(*node, planning::AmountsOfPart(inventory_, inventory_.SlotOf(*node), part));
    }
  }
  if (jobs == Jobs::kIgnored) return;
  ForEachRunAtStart(state, wanted, [&](const JobRequest& request, const Allocation& allocation) {
    if (confining.contains(request.reservation)) return;
    for (const NodeShare& share : allocation.nodes)
      Subtract(share.node, inventory_.AmountsOf(share));
  });
}

void RoomForParts::Subtract(NodeIndex node, const selection::Amounts& amounts) {
  selection::Amounts& room = room_[node.value()];
  for (size_t at = 0; at < room.size(); ++at)
    room[at] = std::max<int64_t>(room[at] - amounts[at], 0);
}

const selection::Shape& RoomForParts::ShapeOf(NodeIndex node) const {
  return inventory_.ShapeOf(inventory_.SlotOf(node));
}

int64_t RoomForParts::CoresOn(NodeIndex node) const {
  return taken_.Test(node.value())
             ? 0
             : room_[node.value()][selection::kCpus] / ShapeOf(node).cpus_per_core;
}

int64_t RoomForParts::GresOn(NodeIndex node, const GresTotal& asked,
                             const ReservedPart& beside) const {
  const selection::Shape& shape = ShapeOf(node);
  const selection::Amounts held =
      planning::AmountsOfPart(inventory_, inventory_.SlotOf(node), beside);
  int64_t count = 0;
  for (size_t kind = 0; kind < shape.gres.size(); ++kind) {
    const size_t at = selection::kFirstGres + kind;
    if (IsReservable(shape, kind, asked)) count += room_[node.value()][at] - held[at];
  }
  return count;
}

Bitstring RoomForParts::WithRoomForOneOf(size_t count, Bitstring nodes) const {
  const std::vector<int>& asked = wanted_.core_counts;
  // It has no node left if the controller was started without them.
  const auto among = static_cast<int64_t>(std::max<size_t>(count, 1));
  int64_t cores = 1;
  if (!asked.empty())
    cores = asked.size() > 1 ? std::ranges::max(asked) : selection::DivideUp(asked.front(), among);
  for (const size_t index : nodes) {
    const NodeIndex node(static_cast<uint32_t>(index));
    const auto lacks = [&](const GresTotal& gres) {
      return GresOn(node, gres) < selection::DivideUp(gres.count, among);
    };
    if (CoresOn(node) < cores || std::ranges::any_of(wanted_.gres, lacks)) nodes.Clear(index);
  }
  return nodes;
}

std::optional<Bitstring> RoomForParts::Gather(const Bitstring& nodes, const Bitstring& kept) const {
  const Bitstring roomy = WithRoomForOneOf(1, nodes);
  if (roomy.Any()) return (roomy.Overlaps(kept) ? roomy & kept : roomy).Pick(1);
  Bitstring chosen(nodes.size());
  int64_t cores = wanted_.core_counts.empty() ? 0 : wanted_.core_counts.front();
  std::vector<GresTotal> lacking = wanted_.gres;
  // The generic resources first, as their nodes bring cores too.
  for (const bool for_cores : {false, true}) {
    for (const Bitstring& some : {nodes & kept, nodes - kept}) {
      for (const size_t index : some - chosen) {
        const NodeIndex node(static_cast<uint32_t>(index));
        const auto helps = [&](const GresTotal& gres) {
          return gres.count > 0 && GresOn(node, gres) > 0;
        };
        if (CoresOn(node) == 0 || !(for_cores ? cores > 0 : std::ranges::any_of(lacking, helps)))
          continue;
        chosen.Set(index);
        cores -= CoresOn(node);
        for (GresTotal& gres : lacking) gres.count -= GresOn(node, gres);
      }
    }
  }
  const bool lacks = cores > 0 || std::ranges::any_of(lacking, [](const GresTotal& gres) {
                       return gres.count > 0;
                     });
  return lacks ? std::nullopt : std::optional(std::move(chosen));
}

void RoomForParts::AddGres(NodeIndex node, GresTotal asked, ReservedPart& part) const {
  const selection::Shape& shape = ShapeOf(node);
  const selection::Amounts held =
      planning::AmountsOfPart(inventory_, inventory_.SlotOf(node), part);
  for (size_t kind = 0; kind < shape.gres.size(); ++kind) {
    const size_t at = selection::kFirstGres + kind;
    const int64_t count = std::min(asked.count, room_[node.value()][at] - held[at]);
    if (count <= 0 || !IsReservable(shape, kind, asked)) continue;
    const Gres& gres = shape.model->gres[kind];
    std::erase(part.gres, GresTotal{gres.name, gres.type, held[at]});
    part.gres.push_back({gres.name, gres.type, held[at] + count});
    asked.count -= count;
  }
}

// Without a core its GPUs would be of no use: one for each, but no more than their share of the
// node.
int RoomForParts::CoresBeside(NodeIndex node, const ReservedPart& part) const {
  const selection::Shape& shape = ShapeOf(node);
  int64_t gpus = 0;
  for (const GresTotal& gres : part.gres) gpus += gres.name == "gpu" ? gres.count : 0;
  const int64_t share =
      shape.model->cores() * gpus / std::max<int64_t>(shape.model->CountGres("gpu", ""), 1);
  const int64_t unit = std::max(shape.cpu_unit / shape.cpus_per_core, 1);
  const int64_t cores = std::max<int64_t>(std::min({gpus, share, CoresOn(node)}), 1);
  return static_cast<int>(selection::DivideUp(cores, unit) * unit);
}

absl::Status RoomForParts::ShareCores(std::span<const NodeIndex> nodes, bool evenly,
                                      std::vector<ReservedPart>& parts) const {
  const std::vector<int>& asked = wanted_.core_counts;
  Counts rooms;
  for (const NodeIndex node : nodes) rooms.push_back(CoresOn(node));
  std::optional<Counts> shares = Counts(asked.begin(), asked.end());
  if (asked.size() == 1) {
    if (std::cmp_less(asked.front(), nodes.size()))
      return BadCoreCount(absl::StrCat("each of the ", nodes.size(), " nodes needs a core"));
    shares = DealOut(asked.front(), rooms, 1, evenly);
  }
  if (!shares) {
    return NodesAreBusy(absl::StrCat(asked.front(), " cores were asked for; those nodes have ",
                                     std::reduce(rooms.begin(), rooms.end()),
                                     " free then, and each needs one"));
  }
  for (size_t at = 0; at < nodes.size(); ++at) {
    ReservedPart& part = parts[at];
    part.cores = asked.empty() ? CoresBeside(nodes[at], part) : static_cast<int>((*shares)[at]);
    if (part.cores > rooms[at])
      return NodesAreBusy(
          absl::StrCat(part.node, " has ", rooms[at], " cores free then, not ", part.cores));
    const selection::Shape& shape = ShapeOf(nodes[at]);
    if (part.cores * shape.cpus_per_core % shape.cpu_unit != 0)
      return BadCoreCount(absl::StrCat(part.node, " gives out whole sockets, of ",
                                       shape.cpu_unit / shape.cpus_per_core, " cores"));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<ReservedPart>> RoomForParts::Share(std::span<const NodeIndex> nodes,
                                                              bool evenly) const {
  if (const size_t counts = wanted_.core_counts.size(); counts > 1 && counts != nodes.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("Core count for reservation node list is not consistent!\nthere are ", counts,
                     " counts for ", nodes.size(), " nodes"));
  }
  std::vector<ReservedPart> parts;
  for (const NodeIndex node : nodes) parts.push_back({.node = inventory_.config().node(node).name});
  std::vector<GresTotal> typed_first = wanted_.gres;
  std::ranges::stable_partition(typed_first,
                                [](const GresTotal& gres) { return !gres.type.empty(); });
  for (const GresTotal& asked : typed_first) {
    Counts rooms;
    for (size_t at = 0; at < nodes.size(); ++at)
      rooms.push_back(GresOn(nodes[at], asked, parts[at]));
    const std::optional<Counts> shares = DealOut(asked.count, rooms, 0, evenly);
    if (!shares) {
      return NodesAreBusy(absl::StrCat(asked.count, " of ", TresNameOf(asked),
                                       " were asked for; those nodes have ",
                                       std::reduce(rooms.begin(), rooms.end()), " free then"));
    }
    for (size_t at = 0; at < nodes.size(); ++at)
      AddGres(nodes[at], {asked.name, asked.type, (*shares)[at]}, parts[at]);
  }
  RETURN_IF_ERROR(ShareCores(nodes, evenly, parts));
  return parts;
}

absl::Status RoomForParts::CheckPresentParts() const {
  for (const ReservedPart& part : wanted_.parts) {
    const std::optional<NodeIndex> node = inventory_.config().FindNode(part.node);
    if (!node) continue;
    selection::Amounts needed = planning::AmountsOfPart(inventory_, inventory_.SlotOf(*node), part);
    needed[selection::kMemory] = 0;
    if (!std::ranges::equal(needed, room_[node->value()], std::less_equal()))
      return NodesAreBusy(absl::StrCat("its part of ", part.node, " is not free then"));
  }
  return absl::OkStatus();
}

}  // namespace hpcsched::core
