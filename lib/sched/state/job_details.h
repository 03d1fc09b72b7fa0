// All that the planner works out about a job once, when it is queued.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/status/statusor.h>

#include "hpcsched/policy.h"
#include "sched/sched_state.h"
#include "sched/state/known_ways.h"
#include "sched/ticks.h"
#include "select/resolver.h"

namespace hpcsched::planning {

// Demands of one kind differ only in their width and their memory: wherever one fits, so does one
// with no more of either.
struct DemandClass {
  uint64_t kind = 0;
  int64_t width = 1;
  int64_t memory = 0;  // As in NodeNeeds.

  friend bool operator==(const DemandClass&, const DemandClass&) = default;
};

// One way for a component to run: in one partition, on one set of nodes.
struct Way {
  selection::Demand demand;
  // Stands in for `demand` in reservations, if set. A job that keeps other users off its nodes is
  // planned as if it took them whole.
  std::shared_ptr<const selection::Demand> planned_demand;
  Tick length = kNever;
  Tick least_length = kNever;  // Shorter under --time-min.
  // Unset where one demand says nothing about another, as with a plugin that may refuse any nodes.
  std::optional<DemandClass> demand_class;
  // As planned it leaves no CPU on its nodes; and then, whether any min_nodes idle nodes will do.
  bool fills_nodes = false;
  bool takes_any_idle_nodes = false;
  // Until when --switches holds it back.
  Tick switch_limit_end = -kNever;
  accounting::TermsPtr terms;  // Null without accounts.
  // Of a job that names several reservations: the demand's request, which names one.
  std::shared_ptr<const JobRequest> in_one_reservation;
  bool is_drawn_in = false;  // It has that too, though the job named none: a magnetic one.

  const std::string& reservation() const { return demand.request->reservation; }
  bool is_limited() const { return terms != nullptr && !terms->rules.empty(); }
  const selection::Demand& planned() const { return planned_demand ? *planned_demand : demand; }
  std::optional<int> MaxSwitchesAt(Tick time) const {
    return time < switch_limit_end ? demand.request->max_switches : std::nullopt;
  }
};

// After a change to its demand: works out again what follows from that. It then has no class, since
// a refusal of it says nothing of other jobs.
void Rework(const Inventory& inventory, Way& way);
// On those of its nodes that are in `within`.
Way Confined(const Inventory& inventory, Way way, const Bitstring& within);

struct Component {
  std::shared_ptr<const JobRequest> request;
  absl::InlinedVector<Way, 1> ways;  // The preferred first.

  // There must be a way.
  const selection::Demand& LeastDemand() const {
    return std::ranges::min_element(ways, {}, [](const Way& way) { return way.demand.least_cpus; })
        ->demand;
  }
};

inline bool AnyWay(std::span<const Component> components, const auto& holds) {
  return std::ranges::any_of(components, [&](const Component& component) {
    return std::ranges::any_of(component.ways, holds);
  });
}

// A count for each of Settings::licenses, or empty for none at all.
using LicenseCounts = std::vector<int64_t>;

// InvalidArgument, as for SchedState::Admit, for an unknown licence or more than there are.
absl::Status AddLicenses(const Inventory& inventory, std::span<const LicenseRequest> licenses,
                         LicenseCounts& counts);

}  // namespace hpcsched::planning

namespace hpcsched {

struct PendingJob::Details {
  // Set if the job has just one way, outside any reservation: that way's class and least length.
  // They come first, because most looks at a job in a deep queue need nothing else.
  std::optional<planning::DemandClass> only_class;
  planning::Tick least_length = planning::kNever;

  absl::InlinedVector<planning::Component, 1> components;
  // The order in which several components are placed, the choosiest first; and whether they fit
  // only if they may share nodes.
  std::vector<size_t> placing_order;
  bool components_share_nodes = false;
  bool is_limited = false;  // Some way is.
  bool in_several_tiers = false;
  planning::LicenseCounts licenses;
  planning::Tick begin = -planning::kNever;
  planning::Tick deadline = planning::kNever;
  Reason blocked_by = Reason::kNone;  // If not kNone, some component has no way.
  uint64_t revision = 0;
  // The least that it can run on.
  int64_t gpus = 0;
  Megabytes memory;
};

// The library's way into a PendingJob.
class PendingJobAccess {
 public:
  using Details = PendingJob::Details;

  static PendingJob Make(const QueuedJob& job, int tier,
                         std::shared_ptr<const PendingJob::Details> details);
  static const PendingJob::Details* DetailsOf(const PendingJob& job) { return job.details_.get(); }
  static const auto& SharedDetailsOf(const PendingJob& job) { return job.details_; }
  static void SetDetails(PendingJob& job, std::shared_ptr<const PendingJob::Details> details) {
    job.details_ = std::move(details);
  }
  // With all that follows from them.
  static void TakeDetailsOf(PendingJob& job, const PendingJob& model) {
    job.details_ = model.details_;
    job.cpus_ = model.cpus_;
    job.nodes_ = model.nodes_;
    job.time_limit_ = model.time_limit_;
  }
  static void SetPriority(PendingJob& job, uint32_t priority) { job.priority_ = priority; }
  static void SetCount(PendingJob& job, int64_t count) { job.count_ = count; }
};

}  // namespace hpcsched

namespace hpcsched::planning {

using JobDetails = PendingJobAccess::Details;
inline const JobDetails& DetailsOf(const PendingJob& job) {
  return *PendingJobAccess::DetailsOf(job);
}

// Not thread-safe.
class JobDescriber {
 public:
  // Jobs of different describers must not be compared, so all but one leave them unclassified.
  JobDescriber(const Inventory& inventory, SelectTraits traits, bool classify);

  absl::StatusOr<Admission> Admit(const JobRequest& request, const Partition& partition);
  std::optional<accounting::JobSize> LeastSize(const JobRequest& request,
                                               const Partition& partition);
  // One entry for each priority tier in which it can run, or else one that is blocked.
  absl::InlinedVector<PendingJob, 1> Describe(const QueuedJob& job, uint64_t revision);

 private:
  // Under a topology: --exclusive=topo, the segment, and the nodes by which it may spread.
  using TopologyKey = std::tuple<bool, std::optional<int>, int, int>;
  // The set is held so that its address is not used again.
  using KindKey = std::tuple<std::shared_ptr<const selection::NodeSet>, selection::NodeNeeds, int,
                             int, int, int64_t, int64_t, TopologyKey>;

  Reason AddWays(const QueuedJob& job, size_t index, Component& component);
  // The request's only way, but without the request and its time limit. Null if it has several or
  // none, is blocked, or is unusual. Valid until the next call.
  const Way* UsualWayOf(const JobRequest& request, const Partition& partition);
  // What follows from the demand's size alone; and then what depends on the job.
  Way MakeWay(selection::Demand demand);
  void CompleteWay(const QueuedJob& job, const accounting::TermsPtr& terms, Way& way) const;
  DemandClass Classify(const selection::Demand& demand);

  const Inventory& inventory_;
  SelectTraits traits_;
  bool classify_;
  selection::Resolver resolver_;
  KnownWays known_ways_;
  absl::flat_hash_map<KindKey, uint64_t> kinds_;
  uint64_t next_kind_ = 0;
};

}  // namespace hpcsched::planning
