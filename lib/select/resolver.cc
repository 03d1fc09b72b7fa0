#include "select/resolver.h"

#include <algorithm>
#include <utility>

#include <absl/container/inlined_vector.h>
#include <absl/strings/str_cat.h>

#include "base/duration.h"
#include "base/status_macros.h"
#include "hpcsched/hostlist.h"
#include "model/resources.h"
#include "select/arithmetic.h"
#include "select/blocks.h"
#include "select/placement.h"
#include "select/refusal.h"
#include "select/sizing.h"

namespace hpcsched::selection {
namespace {

constexpr size_t kMaxKnownNodeChoices = 1024;

// The nodes that can reach each other: those in blocks or below each top switch, and the rest.
std::vector<Bitstring> Fabrics(const Config& config) {
  Bitstring unconnected = Bitstring::Full(config.node_count());
  std::vector<const Switch*> by_height;
  for (const Switch& each : config.switches()) by_height.push_back(&each);
  std::ranges::stable_sort(by_height, std::greater(), &Switch::level);
  std::vector<Bitstring> fabrics;
  if (!config.blocks().empty()) {
    Bitstring& in_blocks = fabrics.emplace_back(config.node_count());
    for (const hpcsched::Block& block : config.blocks()) in_blocks |= block.nodes;
    unconnected -= in_blocks;
  }
  for (const Switch* top : by_height) {
    if (!top->nodes.Overlaps(unconnected)) continue;
    fabrics.push_back(top->nodes);
    unconnected -= top->nodes;
  }
  if (unconnected.Any() || fabrics.empty()) fabrics.push_back(std::move(unconnected));
  return fabrics;
}

absl::StatusOr<Bitstring> NamedNodes(const Config& config, const std::string& hostlist) {
  if (hostlist.empty()) return Bitstring(config.node_count());
  absl::StatusOr<Bitstring> nodes = config.ParseNodes(hostlist);
  if (!nodes.ok()) return RefuseNodeName(nodes.status().message());
  return nodes;
}

// A node that was deleted after the job was admitted is no reason for it to wait.
absl::StatusOr<Bitstring> ExcludedNodes(const Config& config, const std::string& hostlist) {
  absl::StatusOr<Bitstring> nodes = NamedNodes(config, hostlist);
  if (nodes.ok()) return nodes;
  const absl::StatusOr<std::vector<std::string>> names = ExpandHostlist(hostlist);
  if (!names.ok()) return nodes;
  Bitstring known(config.node_count());
  for (const std::string& name : *names) {
    if (const std::optional<NodeIndex> node = config.FindNode(name)) {
      known.Set(node->value());
    } else if (const absl::StatusOr<Bitstring> set = config.ParseNodes(name); set.ok()) {
      known |= *set;
    }
  }
  return known;
}

void AddNodesBetween(Bitstring& nodes) {
  if (nodes.None()) return;
  const size_t first = *nodes.begin();
  size_t last = first;
  for (const size_t node : nodes) last = node;
  nodes.SetRange(first, last + 1);
}

// With -m arbitrary, a node is named once for each of its tasks.
int TimesNamed(const std::vector<std::string>& sorted_names, const std::string& name) {
  return static_cast<int>(std::ranges::equal_range(sorted_names, name).size());
}

void Block(Resolution& resolution, Reason reason, std::string explanation) {
  resolution.blocked_by = reason;
  resolution.explanation = std::move(explanation);
}

// Slurm queues a job that is too large for its partition, which might grow.
void CheckPartitionSize(const Demand& demand, Resolution& resolution) {
  const Partition& partition = *demand.partition;
  const int present = demand.nodes->count >= demand.min_nodes
                          ? demand.nodes->count
                          : static_cast<int>(partition.nodes.Count());
  const int allowed = partition.max_nodes.value_or(kUnbounded);
  const auto needs = [&](int64_t count, absl::string_view unit, absl::string_view verb,
                         int64_t limit) {
    return absl::StrCat("the job needs ", count, unit, "; partition ", partition.name, verb, limit);
  };
  if (demand.min_nodes > allowed) {
    Block(resolution, Reason::kPartitionNodeLimit,
          needs(demand.min_nodes, " nodes", " allows ", allowed));
  } else if (demand.max_nodes < partition.min_nodes) {
    Block(resolution, Reason::kPartitionNodeLimit,
          needs(demand.max_nodes, " nodes", " takes jobs of at least ", partition.min_nodes));
  } else if (demand.min_nodes > present && demand.request->resources.min_nodes > present) {
    Block(resolution, Reason::kPartitionNodeLimit,
          needs(demand.min_nodes, " nodes", " has ", present));
  } else if (demand.least_cpus > partition.total_cpus) {
    Block(resolution, Reason::kPartitionConfig,
          needs(demand.least_cpus, " CPUs", " has ", partition.total_cpus));
  }
}

void CheckPartitionTimeAndState(const JobRequest& request, const Partition& partition,
                                Resolution& resolution) {
  const absl::Duration limit = resolution.demands.front().time_limit;
  if (std::min(limit, request.min_time_limit.value_or(limit)) > partition.max_time) {
    Block(resolution, Reason::kPartitionTimeLimit,
          absl::StrCat("the job's time limit is ", FormatLongDuration(limit), "; partition ",
                       partition.name, " allows ", FormatLongDuration(partition.max_time)));
    return;
  }
  for (Demand& demand : resolution.demands) demand.time_limit = std::min(limit, partition.max_time);
  if (partition.state == PartitionState::kDown) {
    Block(resolution, Reason::kPartitionDown,
          absl::StrCat("partition ", partition.name, " is down"));
  } else if (partition.state == PartitionState::kInactive) {
    Block(resolution, Reason::kPartitionInactive,
          absl::StrCat("partition ", partition.name, " is inactive"));
  }
}

bool LeastFitsSomeNode(const Inventory& inventory, const Demand& demand) {
  return std::ranges::any_of(demand.nodes->shapes, [&](const NodeSet::ShapeCount& kind) {
    const Shape& shape = inventory.shape(kind.shape);
    return demand.needs.least.tasks <= demand.needs.most.tasks &&
           Fits(demand.needs, shape, demand.needs.least, shape.capacity);
  });
}

// Either all of a set's nodes are in blocks, or none is.
bool IsInBlocks(const Inventory& inventory, const NodeSet& nodes) {
  return !inventory.config().blocks().empty() && nodes.count > 0 &&
         inventory.config().BlockOf(inventory.NodeAt(*nodes.slots.begin()));
}

// Leaves only the numbers of nodes that are whole segments.
absl::Status FitToSegments(const Inventory& inventory, int segment, Demand& demand) {
  const int64_t least = DivideUp(demand.min_nodes, segment) * segment;
  if (least > demand.max_nodes) {
    return RefuseNodeCount(absl::StrCat(demand.min_nodes, " nodes do not make whole segments of ",
                                        segment, ", as --segment asks"));
  }
  demand.blocks = {.segment = segment};
  demand.min_nodes = static_cast<int>(least);
  demand.max_nodes -= demand.max_nodes % segment;
  demand.wanted_nodes = std::clamp(demand.wanted_nodes, demand.min_nodes, demand.max_nodes);
  FitToNodes(inventory, demand);
  return absl::OkStatus();
}

// Gives a demand, which fits the idle cluster without it, the rule of topology/block.
absl::Status FitToBlocks(const Inventory& inventory, Demand& demand) {
  const Config& config = inventory.config();
  if (config.blocks().empty() || demand.max_nodes == 1) return absl::OkStatus();
  std::optional<int> segment = demand.request->segment_size;
  if (segment < 1) segment.reset();
  if (!IsInBlocks(inventory, *demand.nodes)) {
    const auto is_in_partition = [&](const hpcsched::Block& block) {
      return block.nodes.Overlaps(demand.partition->nodes);
    };
    if (segment <= 1 || std::ranges::none_of(config.blocks(), is_in_partition))
      return absl::OkStatus();
    return RefuseNodes("--segment needs blocks, and the nodes that suit the job are in none");
  }
  demand.blocks.emplace();
  // A job that is smaller than a segment is one.
  if (segment && demand.min_nodes == demand.max_nodes)
    segment = std::min(*segment, demand.min_nodes);
  if (segment && *segment <= demand.wanted_nodes)
    RETURN_IF_ERROR(FitToSegments(inventory, *segment, demand));
  const std::string rule = BlockRuleInWords(config, demand);
  while (!FitsIdleCluster(inventory, demand)) {
    if (demand.blocks->segment || NextWiderSpread(config, demand) > demand.max_nodes) {
      return RefuseNodes(absl::StrCat(
          "the job's ", demand.min_nodes, " nodes have to lie ", rule, ", and in partition ",
          demand.partition->name, " none that suit it do; --segment=1 lets it span any blocks"));
    }
    demand.blocks->spread_nodes = NextWiderSpread(config, demand);
  }
  return absl::OkStatus();
}

// One way to run: the demand fits, `resolution` is told what blocks it, or there is an error.
absl::Status ResolveOn(const Inventory& inventory, Demand& demand, Resolution& resolution) {
  const Partition& partition = *demand.partition;
  if (partition.nodes.None()) {
    Block(resolution, Reason::kPartitionConfig,
          absl::StrCat("partition ", partition.name, " has no nodes"));
  } else if (!FitToNodes(inventory, demand) || !LeastFitsSomeNode(inventory, demand)) {
    return ExplainMisfit(inventory, demand);
  } else {
    CheckPartitionSize(demand, resolution);
  }
  if (resolution.blocked_by == Reason::kNone) {
    demand.min_nodes = std::max(demand.min_nodes, partition.min_nodes);
    demand.max_nodes = std::min(demand.max_nodes, partition.max_nodes.value_or(kUnbounded));
    demand.wanted_nodes = std::clamp(demand.wanted_nodes, demand.min_nodes, demand.max_nodes);
    if (!FitsIdleCluster(inventory, demand)) return ExplainMisfit(inventory, demand);
    if (demand.max_nodes > demand.nodes->count) {
      demand.max_nodes = demand.nodes->count;
      demand.wanted_nodes = std::min(demand.wanted_nodes, demand.max_nodes);
      FitToNodes(inventory, demand);
    }
    RETURN_IF_ERROR(FitToBlocks(inventory, demand));
  }
  return absl::OkStatus();
}

// A job that lacks only memory is not refused while a node that it may use has yet to say how much
// it has.
absl::Status ResolveOrAwaitMemory(const Inventory& inventory, Demand& demand,
                                  Resolution& resolution) {
  const auto awaits = [&](const NodeSet::ShapeCount& kind) {
    return inventory.shape(kind.shape).model->awaits_memory;
  };
  if (std::ranges::none_of(demand.nodes->shapes, awaits))
    return ResolveOn(inventory, demand, resolution);
  Demand without_memory = demand;
  without_memory.needs.memory = 0;
  if (ResolveOn(inventory, demand, resolution).ok()) return absl::OkStatus();
  demand = std::move(without_memory);
  RETURN_IF_ERROR(ResolveOn(inventory, demand, resolution));
  if (resolution.blocked_by != Reason::kNone) return absl::OkStatus();
  Bitstring silent(inventory.size());
  for (const size_t slot : demand.nodes->slots) {
    silent.Assign(inventory.NodeAt(slot).value(), inventory.ShapeOf(slot).model->awaits_memory);
  }
  Block(resolution, Reason::kReqNodeNotAvail,
        absl::StrCat("the memory of ", inventory.config().FormatNodes(silent),
                     " is not known yet: there is no RealMemory, and no daemon has connected"));
  return absl::OkStatus();
}

// Of the demand that was added last, `verdict` says what blocks it. Ways that can run are better
// than one that is blocked.
void KeepBest(Resolution& verdict, Resolution& best) {
  if (best.demands.size() > 1 && best.blocked_by == Reason::kNone) {
    if (verdict.blocked_by != Reason::kNone) best.demands.pop_back();
    return;
  }
  if (best.demands.size() > 1) best.demands.erase(best.demands.begin());
  Block(best, verdict.blocked_by, std::move(verdict.explanation));
}

}  // namespace

Resolver::Resolver(const Inventory& inventory, bool whole_nodes)
    : inventory_(inventory), whole_nodes_(whole_nodes) {}

absl::StatusOr<Resolution> Resolver::Resolve(const JobRequest& request,
                                             const Partition& partition) {
  ASSIGN_OR_RETURN(const NodeChoices* choices, ChoicesFor(request, partition));
  ASSIGN_OR_RETURN(const std::shared_ptr<const NodeRules> rules, MakeRules(request, *choices));
  const std::vector<int> listed = NodeCountsInEffect(request.resources);
  absl::InlinedVector<std::optional<int>, 1> counts(listed.begin(), listed.end());
  if (request.use_min_nodes) std::ranges::reverse(counts);
  if (counts.empty()) counts.emplace_back();

  // A demand is large, so each is made where it stays.
  Resolution best;
  absl::Status unread;
  absl::Status failure;
  for (const std::shared_ptr<const NodeSet>& nodes : choices->sets) {
    for (const std::optional<int> count : counts) {
      Demand& demand = best.demands.emplace_back();
      demand.request = &request;
      demand.partition = &partition;
      demand.nodes = nodes;
      demand.rules = rules;
      Resolution verdict;
      if (absl::Status read = ReadSizes(inventory_, whole_nodes_, count, demand); !read.ok()) {
        unread = std::move(read);
        best.demands.pop_back();
      } else if (absl::Status way = ResolveOrAwaitMemory(inventory_, demand, verdict); !way.ok()) {
        // What the blocks lack says more than what the nodes beside them do.
        if (failure.ok() || inventory_.config().blocks().empty() || IsInBlocks(inventory_, *nodes))
          failure = std::move(way);
        best.demands.pop_back();
      } else {
        KeepBest(verdict, best);
      }
    }
  }
  if (best.demands.empty()) return failure.ok() ? unread : failure;
  if (best.blocked_by == Reason::kNone) CheckPartitionTimeAndState(request, partition, best);
  return best;
}

absl::StatusOr<const Resolver::NodeChoices*> Resolver::ChoicesFor(const JobRequest& request,
                                                                  const Partition& partition) {
  ChoicesKey key(&partition, request.resources.constraint, request.preferred_features,
                 request.resources.excluded_nodes);
  if (const auto found = known_.find(key); found != known_.end()) return &found->second;
  ASSIGN_OR_RETURN(NodeChoices choices, MakeChoices(request, partition));
  if (known_.size() == kMaxKnownNodeChoices) known_.clear();
  return &known_.emplace(std::move(key), std::move(choices)).first->second;
}

absl::StatusOr<Resolver::NodeChoices> Resolver::MakeChoices(const JobRequest& request,
                                                            const Partition& partition) const {
  const Config& config = inventory_.config();
  ASSIGN_OR_RETURN(FeatureMatch match, MatchFeatures(config, request.resources.constraint));
  ASSIGN_OR_RETURN(const Bitstring excluded,
                   ExcludedNodes(config, request.resources.excluded_nodes));
  std::vector<Bitstring> preferences;
  if (!request.preferred_features.empty()) {
    absl::StatusOr<FeatureMatch> preferred = MatchFeatures(config, request.preferred_features);
    if (!preferred.ok()) {
      const absl::string_view refusal = preferred.status().message();
      return absl::InvalidArgumentError(absl::StrCat("Invalid preferred feature specification\n",
                                                     refusal.substr(refusal.find('\n') + 1)));
    }
    preferences = std::move(preferred->alternatives);
  }
  preferences.push_back(partition.nodes);

  NodeChoices choices{.counts = std::move(match.counts)};
  const auto add = [&](const Bitstring& nodes) {
    choices.sets.push_back(
        std::make_shared<const NodeSet>(inventory_.SetOf(inventory_.SlotsOf(nodes))));
  };
  const std::vector<Bitstring> fabrics = Fabrics(config);
  for (const Bitstring& preferred : preferences) {
    for (const Bitstring& featured : match.alternatives) {
      for (const Bitstring& fabric : fabrics) {
        const Bitstring nodes = (partition.nodes & preferred & featured & fabric) - excluded;
        if (nodes.Any()) add(nodes);
      }
    }
  }
  if (choices.sets.empty()) add(Bitstring());
  return choices;
}

absl::StatusOr<std::shared_ptr<const NodeRules>> Resolver::MakeRules(
    const JobRequest& request, const NodeChoices& choices) const {
  const Resources& resources = request.resources;
  if (resources.required_nodes.empty() && choices.counts.empty() && !request.contiguous) {
    return nullptr;
  }
  const Config& config = inventory_.config();
  ASSIGN_OR_RETURN(Bitstring required, NamedNodes(config, resources.required_nodes));
  if (request.contiguous) AddNodesBetween(required);
  ASSIGN_OR_RETURN(const Bitstring excluded, ExcludedNodes(config, resources.excluded_nodes));
  if (required.Overlaps(excluded)) {
    return RefuseNodeName(
        absl::StrCat(config.FormatNodes(required & excluded), " is both required and excluded"));
  }
  std::vector<std::string> ranks;
  if (resources.distribution.nodes == NodeDistribution::kArbitrary) {
    ranks = ExpandHostlist(resources.required_nodes).value_or(ranks);
    if (resources.tasks != static_cast<int>(ranks.size())) ranks.clear();
    std::ranges::sort(ranks);
  }
  NodeRules rules{.counts = choices.counts, .contiguous = request.contiguous};
  for (const size_t index : required) {
    const NodeIndex node(index);
    rules.required.push_back(
        {.slot = inventory_.SlotOf(node), .tasks = TimesNamed(ranks, config.node(node).name)});
  }
  return std::make_shared<const NodeRules>(std::move(rules));
}

}  // namespace hpcsched::selection
