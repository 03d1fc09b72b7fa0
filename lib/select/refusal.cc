#include "select/refusal.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "config/words.h"
#include "select/arithmetic.h"

namespace hpcsched::selection {
namespace {

absl::Status Refusal(absl::string_view line, absl::string_view cause) {
  return absl::InvalidArgumentError(absl::StrCat(line, "\n", cause));
}

std::string GresLabel(const GresRequest& gres) {
  return gres.type.empty() ? gres.name : absl::StrCat(gres.name, ":", gres.type);
}

class MisfitExplainer {
 public:
  MisfitExplainer(const Inventory& inventory, const Demand& demand)
      : inventory_(inventory), demand_(demand), needs_(demand.needs) {}

  std::string Explain() const {
    if (demand_.nodes->count == 0) {
      return absl::StrCat("no node of partition ", demand_.partition->name,
                          " is left by the job's features and excluded nodes");
    }
    for (const auto explain : {&MisfitExplainer::ShortHardware, &MisfitExplainer::ShortOfStated,
                               &MisfitExplainer::ShortGres, &MisfitExplainer::ShortCpusOrMemory,
                               &MisfitExplainer::ShortRequired, &MisfitExplainer::ShortNodes}) {
      if (std::optional<std::string> cause = (this->*explain)()) return *std::move(cause);
    }
    return absl::StrCat("partition ", demand_.partition->name, " has no ", demand_.min_nodes,
                        demand_.request->contiguous ? " consecutive" : "",
                        " nodes that meet the whole request together");
  }

 private:
  using Measure = std::function<int64_t(const Shape&)>;

  // Says so if every node has less of something than the job needs on it.
  std::optional<std::string> Short(absl::string_view unit, const Measure& needed,
                                   const Measure& present) const {
    int64_t least_needed = kHugeCount;
    int64_t most_present = 0;
    for (const NodeSet::ShapeCount& kind : demand_.nodes->shapes) {
      const Shape& shape = inventory_.shape(kind.shape);
      if (needed(shape) <= present(shape)) return std::nullopt;
      least_needed = std::min(least_needed, needed(shape));
      most_present = std::max(most_present, present(shape));
    }
    return absl::StrCat("the job needs ", least_needed, " ", unit,
                        " on one node; the most that any node it may use in partition ",
                        demand_.partition->name, " has is ", most_present);
  }
  std::optional<std::string> Short(absl::string_view unit, int64_t needed,
                                   const Measure& present) const {
    return Short(unit, [needed](const Shape&) { return needed; }, present);
  }

  std::optional<std::string> ShortHardware() const {
    const int threads = needs_.threads_per_core == kUnbounded ? 0 : needs_.threads_per_core;
    for (const std::optional<std::string>& cause :
         {Short("sockets", needs_.min_sockets, [](const Shape& s) { return s.model->sockets; }),
          Short("cores per socket", needs_.min_cores_per_socket,
                [](const Shape& s) { return s.model->cores_per_socket; }),
          Short("threads per core", threads,
                [](const Shape& s) { return s.model->threads_per_core; })}) {
      if (cause) return "Socket, core and/or thread specification can not be satisfied: " + *cause;
    }
    const std::optional<std::string> disk =
        Short("MB of temporary disk", needs_.tmp_disk,
              [](const Shape& s) { return s.model->tmp_disk.value(); });
    if (disk) return "Temporary disk specification can not be satisfied: " + *disk;
    return std::nullopt;
  }

  std::string LabelOf(const GresNeed& need) const {
    for (const GresRequest& gres : demand_.request->resources.gres) {
      if (inventory_.FindGresWord(gres.name) == need.name &&
          inventory_.FindGresWord(gres.type) == need.type) {
        return GresLabel(gres);
      }
    }
    return "gpu";
  }

  std::optional<std::string> ShortGres() const {
    for (const GresNeed& need : needs_.gres) {
      std::optional<std::string> cause =
          Short(LabelOf(need), GresCount(needs_, need, needs_.least),
                [&need](const Shape& shape) { return GresAmong(shape, need, shape.capacity); });
      if (cause) return IsPartOfGpu(need) ? *cause + " on one GPU" : *cause;
    }
    return std::nullopt;
  }

  bool IsPartOfGpu(const GresNeed& need) const {
    return std::ranges::any_of(demand_.nodes->shapes, [&](const NodeSet::ShapeCount& each) {
      return std::ranges::any_of(
          inventory_.shape(each.shape).gres,
          [&](const Shape::GresKind& kind) { return kind.name == need.name && kind.part; });
    });
  }

  Measure LeastCpus() const {
    return [this](const Shape& s) { return CpusNeeded(needs_, s, needs_.least); };
  }
  Measure LeastMemory() const {
    return [this](const Shape& s) { return MemoryNeeded(needs_, s, needs_.least); };
  }
  static int64_t AllCpus(const Shape& shape) { return shape.capacity[kCpus]; }
  static int64_t AllMemory(const Shape& shape) { return shape.capacity[kMemory]; }

  // Slurm has a hint only for what the options say of one node in so many words.
  std::optional<std::string> ShortOfStated() const {
    const std::optional<std::string> cpus = Short("CPUs", LeastCpus(), AllCpus);
    const std::optional<int> tasks = demand_.request->resources.tasks_per_node;
    const Measure stated = [&](const Shape& shape) {
      return tasks ? CpusNeeded(needs_, shape, {*tasks, needs_.least.shared_gres})
                   : std::max(needs_.cpus_per_task, needs_.min_cpus);
    };
    if (cpus && Short("", stated, AllCpus)) {
      return absl::StrCat("CPU count per node can not be satisfied: ", *cpus);
    }
    const std::optional<std::string> memory = Short("MB of memory", LeastMemory(), AllMemory);
    if (memory && needs_.memory_rule != MemoryRule::kPerGpu && Short("", needs_.memory, AllMemory))
      return absl::StrCat("Memory specification can not be satisfied: ", *memory);
    return std::nullopt;
  }

  std::optional<std::string> ShortCpusOrMemory() const {
    for (const std::optional<std::string>& cause :
         {Short("CPUs", LeastCpus(), AllCpus), Short("MB of memory", LeastMemory(), AllMemory),
          Short("CPUs within the partition's limits", LeastCpus(),
                [this](const Shape&) { return needs_.max_cpus; }),
          Short("MB of memory within the partition's limits", LeastMemory(),
                [this](const Shape&) { return MemoryAllowedOnNode(needs_); }),
          Short("places for tasks", needs_.least.tasks, [this](const Shape& s) {
            return std::min<int64_t>(needs_.most.tasks,
                                     int64_t{needs_.tasks_per_socket} * s.model->sockets);
          })}) {
      if (cause) return cause;
    }
    return std::nullopt;
  }

  bool IsInABlock(Slot slot) const {
    return inventory_.config().BlockOf(inventory_.NodeAt(slot)).has_value();
  }

  std::optional<std::string> ShortRequired() const {
    if (demand_.rules == nullptr) return std::nullopt;
    for (const NodeRules::Required& required : demand_.rules->required) {
      const Shape& shape = inventory_.ShapeOf(required.slot);
      const std::string& name = inventory_.config().node(inventory_.NodeAt(required.slot)).name;
      if (!IsInABlock(required.slot) &&
          std::ranges::any_of(demand_.rules->required,
                              [this](const auto& other) { return IsInABlock(other.slot); })) {
        return absl::StrCat("node ", name,
                            " is in no block, so it shares no job with nodes that are");
      }
      if (!demand_.nodes->slots.Test(required.slot)) {
        return absl::StrCat("node ", name, " is not among those of partition ",
                            demand_.partition->name, " that have the job's features");
      }
      const NodeLoad load{std::max(required.tasks, needs_.least.tasks), needs_.least.shared_gres};
      if (!IsSuitable(needs_, shape) || !Fits(needs_, shape, load, shape.capacity)) {
        return absl::StrCat(
            "node ", name, " has ", shape.capacity[kCpus], " CPUs, ", shape.capacity[kMemory],
            " MB and ", shape.gres.empty() ? "no GRES" : FormatNodeGres(*shape.model),
            ", which is too little for the job's part of it (", CpusNeeded(needs_, shape, load),
            " CPUs, ", MemoryNeeded(needs_, shape, load), " MB)");
      }
    }
    return std::nullopt;
  }

  std::optional<std::string> ShortNodes() const {
    int64_t nodes = 0;
    int64_t tasks = 0;
    int64_t gres = 0;
    for (const NodeSet::ShapeCount& kind : demand_.nodes->shapes) {
      const Shape& shape = inventory_.shape(kind.shape);
      if (const std::optional<NodeLoad> room = RoomFor(needs_, shape, shape.capacity)) {
        nodes += kind.nodes;
        tasks += int64_t{kind.nodes} * room->tasks;
        gres += CappedProduct(kind.nodes, room->shared_gres);
      }
    }
    const auto cause = [this](int64_t needed, absl::string_view unit, int64_t present) {
      return absl::StrCat("the job needs ", needed, " ", unit,
                          "; the nodes that suit it in partition ", demand_.partition->name,
                          " offer ", present);
    };
    if (nodes == 0) return "no one node has all of the CPUs, memory and GRES that the job needs";
    if (gres < demand_.shared_gres) return cause(demand_.shared_gres, "GPUs", gres);
    if (tasks < demand_.tasks) return cause(demand_.tasks, "places for tasks", tasks);
    if (nodes < demand_.min_nodes) return cause(demand_.min_nodes, "nodes", nodes);
    return std::nullopt;
  }

  const Inventory& inventory_;
  const Demand& demand_;
  const NodeNeeds& needs_;
};

}  // namespace

absl::Status RefuseNodes(absl::string_view cause) {
  return Refusal("Requested node configuration is not available", cause);
}

absl::Status RefuseNodeCount(absl::string_view cause) {
  return Refusal("Node count specification invalid", cause);
}

absl::Status RefuseNodeName(absl::string_view cause) {
  return Refusal("Invalid node name specified", cause);
}

absl::Status RefuseGres(absl::string_view cause) {
  return Refusal("Invalid generic resource (gres) specification", cause);
}

absl::Status RefuseUnknownGres(const Config& config, const GresRequest& gres) {
  const std::vector<std::string>& known = config.settings().gres_types;
  if (std::ranges::find(known, absl::AsciiStrToLower(gres.name)) != known.end()) {
    return RefuseNodes(
        absl::StrCat("the job needs ", gres.count, " ", GresLabel(gres), "; no node has any"));
  }
  return RefuseGres(absl::StrCat("there is no generic resource '", gres.name, "'; the cluster has ",
                                 known.empty() ? "none" : absl::StrJoin(known, ", ")));
}

absl::Status ExplainMisfit(const Inventory& inventory, const Demand& demand) {
  return RefuseNodes(MisfitExplainer(inventory, demand).Explain());
}

}  // namespace hpcsched::selection
