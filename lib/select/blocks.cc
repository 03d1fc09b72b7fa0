#include "select/blocks.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include "select/arithmetic.h"

namespace hpcsched::selection {
namespace {

// A job's nodes lie in one domain, and there in at most `most_groups` groups. A domain or a group
// is a run of so many blocks of topology.conf, which begins at a multiple of that number.
struct BlockSpread {
  size_t domain_blocks = 1;
  size_t group_blocks = 1;
  size_t most_groups = 1;
};

BlockSpread SpreadOfNodes(const Config& config, int nodes) {
  const std::span<const int> sizes = config.block_sizes();
  const auto holding = std::ranges::lower_bound(sizes, nodes);
  if (holding == sizes.begin()) return {};
  const int lower = *std::prev(holding);
  return {.domain_blocks = holding == sizes.end() ? config.blocks().size()
                                                  : static_cast<size_t>(*holding / sizes.front()),
          .group_blocks = static_cast<size_t>(lower / sizes.front()),
          .most_groups = static_cast<size_t>(DivideUp(nodes, lower))};
}

// The spread of a job that gets `nodes`. More nodes than it wants do not let it spread further.
BlockSpread SpreadOf(const Config& config, const Demand& demand, int nodes) {
  const BlockRule& rule = *demand.blocks;
  if (!rule.segment) {
    return SpreadOfNodes(config, std::max({rule.spread_nodes, demand.min_nodes,
                                           std::min(nodes, demand.wanted_nodes)}));
  }
  const int size = std::min(*rule.segment, config.block_sizes().back());
  return {.domain_blocks = config.blocks().size(),
          .group_blocks = SpreadOfNodes(config, size).domain_blocks,
          .most_groups = config.blocks().size()};
}

struct RoomTally {
  int64_t nodes = 0;
  int64_t tasks = 0;
  int64_t gres = 0;

  static RoomTally Of(const BlockOffer& offer) {
    return {1, offer.room.tasks, offer.room.shared_gres};
  }
  friend RoomTally operator+(const RoomTally& a, const RoomTally& b) {
    return {a.nodes + b.nodes, a.tasks + b.tasks, a.gres + b.gres};
  }
};

// What counts as more room. The later ones are tried only where the first choice falls short.
enum class RoomMeasure { kNodes, kTasks, kGres };

std::pair<int64_t, int64_t> Measured(const RoomTally& room, RoomMeasure measure) {
  if (measure == RoomMeasure::kNodes) return {room.nodes, 0};
  return measure == RoomMeasure::kTasks ? std::pair(room.tasks, room.gres)
                                        : std::pair(room.gres, room.tasks);
}

class BlockChooser {
 public:
  using Picks = std::vector<size_t>;

  BlockChooser(const Config& config, const Demand& demand, std::span<const BlockOffer> offers)
      : config_(config),
        demand_(demand),
        offers_(offers),
        step_(demand.blocks->segment.value_or(1)),
        named_(std::ranges::count_if(offers, &BlockOffer::is_named)),
        by_block_(offers.size()),
        is_given_(offers.size()) {
    for (const BlockOffer& offer : offers) blocks_.push_back(*config.BlockOf(offer.node));
    std::iota(by_block_.begin(), by_block_.end(), size_t{0});
    std::ranges::stable_sort(by_block_, {}, [this](size_t offer) { return blocks_[offer]; });
    measures_ = {RoomMeasure::kNodes};
    if (demand.needs.least == demand.needs.most) return;
    measures_.push_back(RoomMeasure::kTasks);
    if (demand.shared_gres > 0) measures_.push_back(RoomMeasure::kGres);
  }

  // As near to `target` nodes as it can, within the spread of that many.
  std::optional<Picks> Choose(int target) {
    target_ = target;
    spread_ = SpreadOf(config_, demand_, target);
    std::optional<Picks> best;
    Score best_score;
    for (const Members domain : Split(by_block_, spread_.domain_blocks)) {
      std::optional<Picks> picks = ChooseIn(domain);
      if (!picks) continue;
      if (const Score score = ScoreOf(*picks, domain); !best || score < best_score) {
        best = std::move(picks);
        best_score = score;
      }
    }
    return best;
  }

 private:
  using Members = std::span<const size_t>;
  // Lower is better: the nodes towards the target (negated), the heaviest of them, the blocks that
  // they are in, the nodes with room in the domain, and the first of them among the offers.
  using Score = std::tuple<int64_t, uint32_t, size_t, size_t, size_t>;

  struct Group {
    Picks members;  // Those of its emptiest block first, so that few blocks are touched.
    RoomTally room;
    bool has_given = false;
  };

  std::vector<Members> Split(Members sorted, size_t blocks_in_each) const {
    std::vector<Members> parts;
    for (size_t first = 0, end = 1; first < sorted.size(); ++end) {
      if (end < sorted.size() &&
          blocks_[sorted[end]] / blocks_in_each == blocks_[sorted[first]] / blocks_in_each) {
        continue;
      }
      parts.push_back(sorted.subspan(first, end - first));
      first = end;
    }
    return parts;
  }

  RoomTally RoomOf(Members members) const {
    RoomTally room;
    for (const size_t offer : members) room = room + RoomTally::Of(offers_[offer]);
    return room;
  }
  bool IsEnough(const RoomTally& room) const {
    return room.nodes >= demand_.min_nodes && room.tasks >= demand_.tasks &&
           room.gres >= demand_.shared_gres;
  }
  bool IsAllItWants(const RoomTally& room) const { return room.nodes >= target_ && IsEnough(room); }

  Score ScoreOf(const Picks& picks, Members domain) const {
    uint32_t heaviest = 0;
    std::vector<size_t> blocks;
    for (const size_t offer : picks) {
      heaviest = std::max(heaviest, config_.node(offers_[offer].node).weight);
      blocks.push_back(blocks_[offer]);
    }
    std::ranges::sort(blocks);
    const size_t touched = blocks.size() - std::ranges::unique(blocks).size();
    return {-std::min<int64_t>(std::ssize(picks), target_), heaviest, touched, domain.size(),
            std::ranges::min(picks)};
  }

  std::optional<Picks> ChooseIn(Members domain) {
    const auto is_named = [this](size_t offer) { return offers_[offer].is_named; };
    if (!IsEnough(RoomOf(domain)) || std::ranges::count_if(domain, is_named) < named_)
      return std::nullopt;
    for (const size_t offer : domain) is_given_[offer] = is_named(offer);
    std::vector<Group> groups;
    for (const Members members : Split(domain, spread_.group_blocks)) {
      std::vector<Members> blocks = Split(members, 1);
      std::ranges::stable_sort(blocks, std::greater(), &Members::size);
      Group& group = groups.emplace_back(Group{.room = RoomOf(members)});
      for (const Members block : blocks)
        group.members.insert(group.members.end(), block.begin(), block.end());
    }
    if (!GiveCountedFeatures(groups)) return std::nullopt;
    if (demand_.blocks->segment) return ChooseSegments(groups);
    for (const RoomMeasure measure : measures_) {
      Rank(groups, measure);
      if (std::optional<Picks> picks = ChooseGroups(groups)) return picks;
    }
    return std::nullopt;
  }

  // Those with given nodes, and then the roomiest.
  void Rank(std::vector<Group>& groups, RoomMeasure measure) const {
    for (Group& group : groups) {
      group.has_given =
          std::ranges::any_of(group.members, [this](size_t offer) { return is_given_[offer]; });
    }
    std::ranges::stable_sort(groups, std::greater(), [measure](const Group& group) {
      return std::pair(group.has_given, Measured(group.room, measure));
    });
  }

  bool GiveCountedFeatures(std::vector<Group>& groups) {
    if (demand_.rules == nullptr) return true;
    for (const FeatureCount& feature : demand_.rules->counts) {
      Rank(groups, RoomMeasure::kNodes);
      int64_t lacking = feature.count;
      for (const bool given : {true, false}) {
        for (const Group& group : groups) {
          for (const size_t offer : group.members) {
            if (lacking == 0 || is_given_[offer] != given ||
                !feature.nodes.Test(offers_[offer].node.value())) {
              continue;
            }
            is_given_[offer] = true;
            --lacking;
          }
        }
      }
      if (lacking > 0) return false;
    }
    return true;
  }

  // Segments fill the gaps that other jobs leave, so the fullest groups go first.
  std::optional<Picks> ChooseSegments(std::vector<Group>& groups) const {
    Rank(groups, RoomMeasure::kNodes);
    std::ranges::stable_sort(groups, {}, [this](const Group& group) {
      return std::tuple(config_.node(offers_[group.members.front()].node).weight, !group.has_given,
                        group.room.nodes, group.members.front());
    });
    return Pick(groups);
  }

  // The roomiest of the ranked groups, but for the last, which is the smallest that does.
  std::optional<Picks> ChooseGroups(std::span<const Group> ranked) const {
    const size_t most = std::min(ranked.size(), spread_.most_groups);
    if (most < ranked.size() && ranked[most].has_given) return std::nullopt;
    std::vector<Group> chosen;
    RoomTally room;
    while (chosen.size() < most && (ranked[chosen.size()].has_given || !IsAllItWants(room))) {
      size_t next = chosen.size();
      if (!ranked[next].has_given) {
        for (size_t smaller = next + 1; smaller < ranked.size(); ++smaller) {
          if (!IsAllItWants(room + ranked[smaller].room)) break;
          if (ranked[smaller].room.nodes < ranked[next].room.nodes) next = smaller;
        }
      }
      room = room + ranked[next].room;
      chosen.push_back(ranked[next]);
    }
    if (std::optional<Picks> picks = Pick(chosen)) return picks;
    return most > 1 ? Pick(ranked.first(most)) : std::nullopt;
  }

  std::optional<Picks> Pick(std::span<const Group> groups) const {
    for (const RoomMeasure measure : measures_) {
      if (std::optional<Picks> picks = PickBy(groups, measure)) return picks;
    }
    return std::nullopt;
  }

  // Segment after segment, which without --segment is node after node.
  std::optional<Picks> PickBy(std::span<const Group> groups, RoomMeasure measure) const {
    const auto rank = [&](Members segment) {
      const bool is_given = is_given_[segment.front()];
      return std::pair(is_given, Measured(RoomOf(segment), measure));
    };
    Picks line;
    for (const Group& group : groups) {
      Picks members = group.members;
      std::ranges::stable_sort(members, std::greater(),
                               [&](const size_t& offer) { return rank(Members(&offer, 1)); });
      const size_t usable = members.size() - (members.size() % step_);
      if (usable < members.size() && is_given_[members[usable]]) return std::nullopt;
      members.resize(usable);
      line.insert(line.end(), members.begin(), members.end());
    }
    std::vector<Members> segments;
    for (size_t first = 0; first < line.size(); first += step_)
      segments.push_back(Members(line).subspan(first, step_));
    std::ranges::stable_sort(segments, std::greater(), rank);

    Picks picks;
    RoomTally room;
    for (const Members segment : segments) {
      const bool is_full = std::cmp_greater(picks.size() + step_, demand_.max_nodes);
      if (is_full && is_given_[segment.front()]) return std::nullopt;
      if (is_full || (!is_given_[segment.front()] && IsAllItWants(room))) break;
      picks.insert(picks.end(), segment.begin(), segment.end());
      room = room + RoomOf(segment);
    }
    if (!IsEnough(room)) return std::nullopt;
    return picks;
  }

  const Config& config_;
  const Demand& demand_;
  std::span<const BlockOffer> offers_;
  size_t step_;
  int64_t named_;
  std::vector<size_t> blocks_;  // For each offer.
  Picks by_block_;
  std::vector<bool> is_given_;  // Named, or taken for the count of a feature.
  std::vector<RoomMeasure> measures_;
  int target_ = 1;
  BlockSpread spread_;
};

}  // namespace

bool KeepsBlockRule(const Config& config, const Demand& demand, std::span<const NodeIndex> nodes) {
  const BlockSpread spread = SpreadOf(config, demand, static_cast<int>(nodes.size()));
  absl::flat_hash_map<size_t, int> in_group;
  for (const NodeIndex node : nodes) {
    const size_t block = *config.BlockOf(node);
    if (block / spread.domain_blocks != *config.BlockOf(nodes.front()) / spread.domain_blocks)
      return false;
    ++in_group[block / spread.group_blocks];
  }
  const int segment = demand.blocks->segment.value_or(1);
  return in_group.size() <= spread.most_groups &&
         std::ranges::all_of(in_group,
                             [segment](const auto& group) { return group.second % segment == 0; });
}

std::optional<std::vector<size_t>> ChooseWithinBlocks(const Config& config, const Demand& demand,
                                                      std::span<const BlockOffer> offers) {
  if (std::ssize(offers) < demand.min_nodes) return std::nullopt;
  BlockChooser chooser(config, demand, offers);
  // A job for a range of nodes that gets fewer than it wants has to lie closer together.
  for (int target = std::min(demand.wanted_nodes, demand.max_nodes);;) {
    std::optional<std::vector<size_t>> picks = chooser.Choose(target);
    if (!picks || std::ssize(*picks) >= target) return picks;
    std::vector<NodeIndex> nodes;
    for (const size_t offer : *picks) nodes.push_back(offers[offer].node);
    if (KeepsBlockRule(config, demand, nodes)) return picks;
    target = static_cast<int>(nodes.size());
  }
}

int NextWiderSpread(const Config& config, const Demand& demand) {
  const BlockSpread spread = SpreadOf(config, demand, 1);
  return (static_cast<int>(spread.most_groups * spread.group_blocks) *
          config.block_sizes().front()) +
         1;
}

std::string BlockRuleInWords(const Config& config, const Demand& demand) {
  const BlockSpread spread = SpreadOf(config, demand, 1);
  const auto of_size = [&config](size_t blocks) {
    return blocks == 1 ? "" : absl::StrCat(" of ", blocks * config.block_sizes().front());
  };
  if (const std::optional<int> segment = demand.blocks->segment) {
    return absl::StrCat("in segments of ", *segment, ", each within one block",
                        of_size(spread.group_blocks));
  }
  if (spread.most_groups == 1) return "within one block";
  return absl::StrCat("within ", spread.most_groups, " blocks", of_size(spread.group_blocks),
                      spread.domain_blocks < config.blocks().size()
                          ? " that are part of one" + of_size(spread.domain_blocks)
                          : "");
}

}  // namespace hpcsched::selection
