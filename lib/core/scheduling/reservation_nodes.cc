#include "core/scheduling/reservation_nodes.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "core/scheduling/reservation_parts.h"
#include "core/scheduling/reservation_rivals.h"
#include "core/state/node_records.h"
#include "core/state/scheduler_context.h"
#include "hpcsched/hostlist.h"
#include "sched/state/view.h"
#include "select/features.h"
#include "select/refusal.h"

namespace hpcsched::core {
namespace {

using selection::FeatureMatch;

// Where to look for the nodes.
struct NodeWish {
  Bitstring among;
  Bitstring kept;               // Those to take first.
  std::optional<size_t> count;  // Unset for as many as its cores and generic resources need.
  bool takes_all = false;       // Of `among`, whether or not they are in service.
};

absl::StatusOr<Bitstring> NodesInScope(const Config& config, const Reservation& wanted) {
  const Partition* partition = wanted.partition.empty() ? config.default_partition()
                                                        : config.FindPartition(wanted.partition);
  if (partition != nullptr) return partition->nodes;
  if (wanted.partition.empty()) return Bitstring::Full(config.node_count());
  return absl::InvalidArgumentError("Invalid partition name specified");
}

Bitstring NodesWithFeatures(const FeatureMatch& match) {
  Bitstring nodes;
  for (const Bitstring& alternative : match.alternatives) {
    nodes.Resize(alternative.size());
    nodes |= alternative;
  }
  return nodes;
}

bool HaveFeatures(const FeatureMatch& match, const Bitstring& nodes) {
  return std::ranges::any_of(match.alternatives,
                             [&](const Bitstring& one) { return nodes.IsSubsetOf(one); }) &&
         std::ranges::all_of(match.counts, [&](const selection::FeatureCount& each) {
           return std::cmp_greater_equal(nodes.CountOverlap(each.nodes), each.count);
         });
}

// Those with most of `kept` first.
std::vector<Bitstring> AlternativesAmong(const FeatureMatch& match, const Bitstring& nodes,
                                         const Bitstring& kept) {
  std::vector<Bitstring> alternatives = match.alternatives;
  for (Bitstring& alternative : alternatives) alternative &= nodes;
  std::ranges::stable_sort(alternatives, std::greater(),
                           [&kept](const Bitstring& one) { return one.CountOverlap(kept); });
  return alternatives;
}

std::optional<Bitstring> PickWithFeatures(const FeatureMatch& match, const Bitstring& nodes,
                                          const Bitstring& kept, size_t count) {
  for (const Bitstring& alternative : AlternativesAmong(match, nodes, kept)) {
    Bitstring chosen(nodes.size());
    const auto fill = [&](const Bitstring& from, size_t total) {
      for (const Bitstring& some : {from & kept, from}) {
        const Bitstring more = some - chosen;
        const size_t lacking = total - std::min(total, chosen.CountOverlap(from));
        chosen |= more.Pick(lacking).value_or(more);
      }
    };
    for (const selection::FeatureCount& each : match.counts)
      fill(alternative & each.nodes, static_cast<size_t>(each.count));
    fill(alternative, count);
    if (chosen.Count() == count && HaveFeatures(match, chosen)) return chosen;
  }
  return std::nullopt;
}

Bitstring NodesBusyAtStart(const ClusterState& state, const Reservation& wanted) {
  Bitstring busy(state.config->node_count());
  ForEachRunAtStart(state, wanted,
                    [&busy](const JobRequest& /*request*/, const Allocation& allocation) {
                      for (const NodeShare& share : allocation.nodes) busy.Set(share.node.value());
                    });
  return busy;
}

class NodeChooser {
 public:
  NodeChooser(const ClusterState& state, const EditReservationRequest& request, Reservation& wanted,
              FeatureMatch match)
      : state_(state),
        config_(*state.config),
        request_(request),
        wanted_(wanted),
        match_(std::move(match)),
        present_(ReservedNodes(config_, wanted)) {}

  absl::Status Choose() {
    ASSIGN_OR_RETURN(scope_, NodesInScope(config_, wanted_));
    const bool stays = request_.edit != Edit::kCreate && !request_.node_list &&
                       !request_.node_count && !request_.core_counts && !request_.gres &&
                       request_.features.value_or("").empty();
    if (stays) return Keep();
    ASSIGN_OR_RETURN(const NodeWish wish, ReadWish());
    ASSIGN_OR_RETURN(const Bitstring nodes,
                     IsOfParts(wanted_) ? ChooseParts(wish) : ChooseWhole(wish));
    if (!IsOfParts(wanted_)) wanted_.parts.clear();
    wanted_.node_list = config_.FormatNodes(nodes);
    const Partition* usual = config_.default_partition();
    if (wanted_.choice == NodeChoice::kCounted && wanted_.partition.empty() && usual != nullptr)
      wanted_.partition = usual->name;
    return CheckHoldsSomething();
  }

 private:
  absl::Status CheckHoldsSomething() const {
    if (!wanted_.node_list.empty() || !wanted_.licenses.empty()) return absl::OkStatus();
    return BadReservation("it needs Nodes, NodeCnt, CoreCnt, PartitionName or Licenses");
  }

  // What is already reserved and does not move earlier has been checked against the jobs before.
  absl::Status Keep() const {
    RETURN_IF_ERROR(CheckHoldsSomething());
    const bool moves = request_.start || request_.float_lead;
    if (!IsOfParts(wanted_)) return CheckWholeAreFree(present_, moves);
    const RoomForParts room(state_, wanted_,
                            moves ? RoomForParts::Jobs::kCounted : RoomForParts::Jobs::kIgnored);
    RETURN_IF_ERROR(CheckNoOverlap(config_, present_ & room.taken()));
    return room.CheckPresentParts();
  }

  absl::Status CheckWholeAreFree(const Bitstring& nodes, bool minds_jobs) const {
    RETURN_IF_ERROR(CheckNoOverlap(config_, nodes & NodesOfRivals(state_, wanted_)));
    if (!minds_jobs) return absl::OkStatus();
    const Bitstring busy = nodes & NodesBusyAtStart(state_, wanted_);
    if (busy.None()) return absl::OkStatus();
    return NodesAreBusy(absl::StrCat("jobs on ", config_.FormatNodes(busy),
                                     " run past its start; Flags=IGNORE_JOBS allows that"));
  }

  // Sets how the nodes are chosen.
  absl::StatusOr<NodeWish> ReadWish() {
    const std::string list = request_.node_list.value_or("");
    std::optional<size_t> count;
    if (request_.node_count) {
      // An empty list of no nodes takes the last one away.
      if (*request_.node_count < (request_.node_list == "" && !IsOfParts(wanted_) ? 0 : 1))
        return BadReservation("NodeCnt must be above zero");
      count = static_cast<size_t>(*request_.node_count);
    } else if (wanted_.core_counts.size() > 1) {
      count = wanted_.core_counts.size();
    }
    if (list == "ALL") return WishForAll(count);
    if (!list.empty()) return WishForNamed(list);
    if (request_.edit != Edit::kCreate) return WishForChange(count);
    if (count.value_or(0) > 0 || IsOfParts(wanted_)) return Counted({scope_, present_, count});
    if (!wanted_.partition.empty() && wanted_.licenses.empty()) return WishForAll(std::nullopt);
    return Exactly(present_, NodeChoice::kNamed);
  }

  NodeWish Counted(NodeWish wish) {
    wanted_.choice = NodeChoice::kCounted;
    return wish;
  }
  NodeWish Exactly(const Bitstring& nodes, NodeChoice choice) {
    wanted_.choice = choice;
    return {.among = nodes, .kept = nodes, .takes_all = true};
  }

  NodeWish WishForAll(std::optional<size_t> count) {
    const bool everywhere = wanted_.partition.empty();
    const Bitstring all = everywhere ? Bitstring::Full(config_.node_count()) : scope_;
    if (count || IsOfParts(wanted_)) return Counted({all, present_, count});
    return Exactly(all & NodesWithFeatures(match_),
                   everywhere ? NodeChoice::kAll : NodeChoice::kPartition);
  }

  // As in Slurm, NodeCnt beside Nodes takes some of them, or adds others.
  absl::StatusOr<NodeWish> WishForNamed(const std::string& list) {
    const absl::StatusOr<Bitstring> named = config_.ParseNodes(list);
    if (!named.ok()) return selection::RefuseNodeName(named.status().message());
    const auto count = static_cast<size_t>(request_.node_count.value_or(0));
    const bool is_exact = count == named->Count() && !wanted_.replace && !wanted_.replace_down;
    if (!request_.node_count || is_exact) return Exactly(*named, NodeChoice::kNamed);
    if (count >= named->Count()) return Counted({scope_ | *named, *named, count});
    wanted_.choice = NodeChoice::kNamed;
    return NodeWish{*named, present_, count};
  }

  NodeWish WishForChange(std::optional<size_t> count) {
    if (request_.node_list) {
      count = count.value_or(present_.Count());
      const Bitstring none(config_.node_count());
      return count == 0U ? Exactly(none, NodeChoice::kNamed) : Counted({scope_, none, count});
    }
    if (wanted_.choice == NodeChoice::kCounted ||
        (present_.None() && (count || IsOfParts(wanted_)))) {
      const bool has_new_totals = IsOfParts(wanted_) && (request_.core_counts || request_.gres);
      return Counted(
          {scope_ | present_, present_, count || has_new_totals ? count : present_.Count()});
    }
    if (request_.node_count) {
      wanted_.choice = NodeChoice::kNamed;
      return {scope_ | present_, present_, count};
    }
    if (wanted_.choice != NodeChoice::kNamed) return WishForAll(count);
    return Exactly(present_, NodeChoice::kNamed);
  }

  Bitstring InService(Bitstring nodes) const {
    for (const size_t node : nodes) {
      if (!wanted_.maintenance && !IsUsable(state_.nodes[node])) nodes.Clear(node);
    }
    return nodes;
  }

  absl::Status CheckFeaturesOf(const Bitstring& nodes) const {
    if (wanted_.features.empty() || (nodes.Any() && HaveFeatures(match_, nodes)))
      return absl::OkStatus();
    return selection::RefuseNodes(
        absl::StrCat("its nodes do not have the features ", wanted_.features));
  }

  absl::Status TooFew(const NodeWish& wish, size_t free) const {
    const size_t count = wish.count.value_or(1);
    if (!wanted_.features.empty() && !PickWithFeatures(match_, wish.among, wish.kept, count)) {
      return selection::RefuseNodes(
          absl::StrCat("there are no ", count, " nodes with the features ", wanted_.features));
    }
    if (!wish.count) return NodesAreBusy("not that many cores or generic resources are free then");
    return NodesAreBusy(absl::StrCat(count, " were asked for; ", free, " are free then"));
  }

  absl::StatusOr<Bitstring> ChooseWhole(const NodeWish& wish) const {
    if (wish.takes_all) {
      RETURN_IF_ERROR(CheckFeaturesOf(wish.among));
      RETURN_IF_ERROR(CheckWholeAreFree(wish.among, /*minds_jobs=*/true));
      return wish.among;
    }
    const Bitstring free =
        InService(wish.among - NodesOfRivals(state_, wanted_) - NodesBusyAtStart(state_, wanted_));
    std::optional<Bitstring> nodes =
        PickWithFeatures(match_, free, wish.kept, wish.count.value_or(1));
    if (!nodes) return TooFew(wish, free.CountOverlap(NodesWithFeatures(match_)));
    return *std::move(nodes);
  }

  absl::StatusOr<Bitstring> NodesForParts(const NodeWish& wish, const RoomForParts& room) const {
    if (wish.takes_all) {
      RETURN_IF_ERROR(CheckFeaturesOf(wish.among));
      RETURN_IF_ERROR(CheckNoOverlap(config_, wish.among & room.taken()));
      return wish.among;
    }
    Bitstring free = InService(wish.among);
    if (wish.count) {
      free = room.WithRoomForOneOf(*wish.count, std::move(free));
      if (auto nodes = PickWithFeatures(match_, free, wish.kept, *wish.count))
        return *std::move(nodes);
      return TooFew(wish, free.CountOverlap(NodesWithFeatures(match_)));
    }
    for (const Bitstring& alternative : AlternativesAmong(match_, free, wish.kept)) {
      std::optional<Bitstring> nodes = room.Gather(alternative, wish.kept);
      if (nodes && HaveFeatures(match_, *nodes)) return *std::move(nodes);
    }
    return TooFew(wish, 0);
  }

  // A list of counts goes by the order in which the nodes were typed.
  std::vector<NodeIndex> InOrder(Bitstring nodes) const {
    std::vector<NodeIndex> order;
    for (const std::string& name :
         ExpandHostlist(request_.node_list.value_or("")).value_or(std::vector<std::string>())) {
      const std::optional<NodeIndex> node = config_.FindNode(name);
      if (!node || !nodes.Test(node->value())) continue;
      order.push_back(*node);
      nodes.Clear(node->value());
    }
    for (const size_t node : nodes) order.emplace_back(static_cast<uint32_t>(node));
    return order;
  }

  absl::StatusOr<Bitstring> ChooseParts(const NodeWish& wish) {
    const RoomForParts room(state_, wanted_, RoomForParts::Jobs::kCounted);
    ASSIGN_OR_RETURN(Bitstring nodes, NodesForParts(wish, room));
    ASSIGN_OR_RETURN(wanted_.parts, room.Share(InOrder(nodes), wish.takes_all || wish.count));
    return nodes;
  }

  const ClusterState& state_;
  const Config& config_;
  const EditReservationRequest& request_;
  Reservation& wanted_;
  FeatureMatch match_;
  Bitstring present_;
  Bitstring scope_;
};

// Whether a job has any of the node at the reservation's start, or now if that has been.
bool IsBusyThen(const planning::NodeUse& use, absl::Time start, absl::Time now) {
  return !use.holds.empty() && (start <= now || use.holds.back().end > planning::ToTick(start));
}

// Those that could take the place of `leaving` among `nodes`.
Bitstring StandInsFor(size_t leaving, const Bitstring& nodes, const FeatureMatch& match,
                      Bitstring spare) {
  spare &= std::ranges::max(match.alternatives, {},
                            [&nodes](const Bitstring& one) { return one.CountOverlap(nodes); });
  for (const selection::FeatureCount& each : match.counts) {
    if (each.nodes.Test(leaving) && std::cmp_less_equal(nodes.CountOverlap(each.nodes), each.count))
      spare &= each.nodes;
  }
  return spare;
}

}  // namespace

absl::Status ChooseReservedNodes(const ClusterState& state, const EditReservationRequest& request,
                                 Reservation& wanted) {
  constexpr size_t kMostFeatureBytes = 1024;
  if (wanted.features.size() > kMostFeatureBytes)
    return BadReservation(absl::StrCat("Features may have at most ", kMostFeatureBytes, " bytes"));
  RETURN_IF_ERROR(CheckAskedParts(state, wanted));
  ASSIGN_OR_RETURN(FeatureMatch match, selection::MatchFeatures(*state.config, wanted.features));
  RETURN_IF_ERROR(NodeChooser(state, request, wanted, std::move(match)).Choose());
  if ((!wanted.replace && !wanted.replace_down) || wanted.choice == NodeChoice::kCounted)
    return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      request.edit == Edit::kCreate ? "Invalid node name specified"
                                    : "Requested operation not supported on this system",
      "\nREPLACE and REPLACE_DOWN are for nodes that were chosen by NodeCnt"));
}

bool FollowsConfiguration(const Reservation& reservation) {
  return (reservation.choice == NodeChoice::kAll || reservation.choice == NodeChoice::kPartition) &&
         !reservation.static_nodes;
}

bool ExchangesNodes(const Reservation& reservation) {
  return reservation.replace || reservation.replace_down ||
         (reservation.choice == NodeChoice::kCounted && !reservation.static_nodes &&
          !reservation.maintenance && !IsOfParts(reservation));
}

std::optional<Bitstring> NodesToFollow(const ClusterState& state, const Reservation& reservation) {
  if (!FollowsConfiguration(reservation)) return std::nullopt;
  const Config& config = *state.config;
  const Bitstring present = ReservedNodes(config, reservation);
  Bitstring nodes = reservation.choice == NodeChoice::kAll
                        ? Bitstring::Full(config.node_count())
                        : NodesInScope(config, reservation).value_or(present);
  const absl::StatusOr<FeatureMatch> match = selection::MatchFeatures(config, reservation.features);
  nodes &= match.ok() ? NodesWithFeatures(*match) : present;
  if (nodes != present) nodes -= NodesOfRivals(state, reservation) - present;
  if (config.FormatNodes(nodes) == reservation.node_list) return std::nullopt;
  return nodes;
}

std::optional<Bitstring> NodesAfterExchange(const ClusterState& state,
                                            const Reservation& reservation,
                                            const planning::SetAside& aside) {
  const SchedView& view = state.scheduler->state.view();
  const planning::HeldResources& held = view.held_resources;
  const absl::Time start =
      reservation.float_lead ? state.now + *reservation.float_lead : reservation.start;
  std::vector<size_t> leaving;
  for (const size_t slot : aside.slots - (reservation.replace ? held.idle() : held.usable())) {
    const size_t node = view.inventory->NodeAt(slot).value();
    const NodeRecord& record = state.nodes[node].record;
    if (record.down || record.drain ||
        (reservation.replace && IsBusyThen(held.node(slot), start, state.now)))
      leaving.push_back(node);
  }
  if (leaving.empty()) return std::nullopt;
  const Config& config = *state.config;
  const absl::StatusOr<Bitstring> scope = NodesInScope(config, reservation);
  Bitstring spare(config.node_count());
  for (const size_t slot : (start <= state.now ? held.idle() : held.usable()) - aside.slots) {
    const size_t node = view.inventory->NodeAt(slot).value();
    spare.Assign(node,
                 scope.ok() && scope->Test(node) && !IsBusyThen(held.node(slot), start, state.now));
  }
  if (spare.None()) return std::nullopt;
  const absl::StatusOr<FeatureMatch> match = selection::MatchFeatures(config, reservation.features);
  if (!match.ok()) return std::nullopt;
  spare -= NodesOfRivals(state, reservation);
  const Bitstring present = ReservedNodes(config, reservation);
  Bitstring nodes = present;
  for (const size_t node : leaving) {
    const std::optional<size_t> other = StandInsFor(node, nodes, *match, spare).FindFirst();
    if (!other) continue;
    nodes.Clear(node);
    nodes.Set(*other);
    spare.Clear(*other);
  }
  return nodes == present ? std::nullopt : std::optional(std::move(nodes));
}

}  // namespace hpcsched::core
