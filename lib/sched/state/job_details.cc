#include "sched/state/job_details.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "config/settings.h"
#include "model/job.h"
#include "sched/limits/limit_plan.h"
#include "select/arithmetic.h"
#include "select/first_fit.h"
#include "select/neighbours.h"
#include "select/placement.h"
#include "select/refusal.h"

namespace hpcsched {

const JobRequest& PendingJob::request() const { return *details_->components.front().request; }
int64_t PendingJob::gpus() const { return details_->gpus; }
Megabytes PendingJob::memory() const { return details_->memory; }

int PendingJob::max_nodes() const {
  const Resources& asked = request().resources;
  int most = nodes_;
  if (details_->components.size() > 1 || !asked.min_nodes || asked.max_nodes <= asked.min_nodes) {
    return most;
  }
  for (const planning::Way& way : details_->components.front().ways) {
    most = std::max(most, way.demand.max_nodes);
  }
  return most;
}

PendingJob PendingJobAccess::Make(const QueuedJob& job, int tier,
                                  std::shared_ptr<const PendingJob::Details> details) {
  PendingJob pending;
  pending.id_ = job.id;
  pending.user_ = job.user;
  pending.priority_ = job.priority;
  pending.tier_ = tier;
  pending.submitted_ = job.submitted;
  pending.eligible_ = std::max({job.submitted, job.begin, job.eligible});
  pending.count_ = job.count;
  for (const planning::Component& component : details->components) {
    if (component.ways.empty()) continue;
    const selection::Demand& least = component.LeastDemand();
    pending.cpus_ += least.least_cpus;
    pending.nodes_ += least.min_nodes;
    pending.time_limit_ = std::max(pending.time_limit_, least.time_limit);
  }
  pending.details_ = std::move(details);
  return pending;
}

}  // namespace hpcsched

namespace hpcsched::planning {
namespace {

constexpr size_t kMaxKnownKinds = 1 << 14;

int TierOf(const Way& way) { return way.demand.partition->priority_tier; }

int64_t LeastGpusOf(const selection::Demand& demand) {
  const selection::NodeNeeds& needs = demand.needs;
  const int64_t tasks = std::max(demand.tasks, int64_t{demand.min_nodes} * needs.least.tasks);
  int64_t gpus = 0;
  for (const selection::GresNeed& need : needs.gres) {
    if (!need.is_gpu) continue;
    gpus += need.is_shared_out
                ? demand.shared_gres
                : std::max(selection::CappedProduct(need.per_node, demand.min_nodes),
                           selection::CappedProduct(need.per_task, tasks / needs.task_step));
  }
  return gpus;
}

void NoteWholeNodes(const Inventory& inventory, Way& way) {
  const selection::Demand& demand = way.planned();
  bool same_room = true;
  for (const selection::NodeSet::ShapeCount& kind : demand.nodes->shapes) {
    const selection::Shape& shape = inventory.shape(kind.shape);
    const std::optional<selection::NodeLoad> room = RoomFor(demand.needs, shape, shape.capacity);
    if (!room) continue;
    // The totals may leave a node with fewer than it has room for, but never with fewer than least.
    if (!demand.needs.whole &&
        CpusNeeded(demand.needs, shape, demand.needs.least) < shape.capacity[kCpus]) {
      return;
    }
    same_room = same_room && *room == demand.needs.most;
  }
  way.fills_nodes = true;
  // A PowerBudget has to know which nodes a plan takes.
  way.takes_any_idle_nodes =
      same_room && SettingsOf(inventory.config()).power.max_powered_nodes == 0 &&
      demand.rules == nullptr && !demand.blocks && !demand.exclusive_topo &&
      demand.nodes->has_whole_pools && demand.wanted_nodes == demand.min_nodes;
}

void RepeatForEachReservation(const Inventory& inventory, Component& component) {
  const auto ways = std::exchange(component.ways, {});
  for (const absl::string_view name : ReservationChoicesOf(*component.request)) {
    auto request = std::make_shared<JobRequest>(*component.request);
    request->reservation = std::string(name);
    for (Way way : ways) {
      way.demand.request = request.get();
      way.in_one_reservation = request;
      Rework(inventory, way);
      component.ways.push_back(std::move(way));
    }
  }
}

// They come before its own ways.
void AddDrawnWays(std::span<const std::string> magnets, Component& component) {
  const auto own = std::exchange(component.ways, {});
  for (const std::string& name : magnets) {
    auto request = std::make_shared<JobRequest>(*component.request);
    request->reservation = name;
    for (Way way : own) {
      way.demand.request = request.get();
      way.in_one_reservation = request;
      way.is_drawn_in = true;
      component.ways.push_back(std::move(way));
    }
  }
  component.ways.insert(component.ways.end(), own.begin(), own.end());
}

bool FitTogether(const Inventory& inventory, const JobDetails& details) {
  selection::RemainingOffers::Taken taken;
  return std::ranges::all_of(details.placing_order, [&](size_t index) {
    return std::ranges::any_of(details.components[index].ways, [&](const Way& way) {
      selection::IdleOffers idle(inventory, way.demand.nodes->slots);
      selection::RemainingOffers left(idle, taken, details.components_share_nodes);
      const std::optional<selection::Placement> placement =
          Place(inventory, way.demand, selection::FirstFit(), left);
      if (placement) {
        selection::RemainingOffers::Add(inventory,
                                        WithNeighbours(inventory, way.demand, *placement), taken);
      }
      return placement.has_value();
    });
  });
}

// How many more nodes would suit the component than it needs.
int ChoiceOf(const Inventory& inventory, const Component& component) {
  const selection::Demand& demand = component.ways.front().demand;
  if (demand.rules != nullptr && !demand.rules->required.empty()) return -1;
  int suitable = 0;
  for (const selection::NodeSet::ShapeCount& kind : demand.nodes->shapes) {
    const selection::Shape& shape = inventory.shape(kind.shape);
    if (RoomFor(demand.needs, shape, shape.capacity)) suitable += kind.nodes;
  }
  return suitable;
}

void ArrangeComponents(const Inventory& inventory, JobDetails& details) {
  details.placing_order.resize(details.components.size());
  std::iota(details.placing_order.begin(), details.placing_order.end(), 0);
  std::ranges::stable_sort(details.placing_order, {}, [&](size_t index) {
    return ChoiceOf(inventory, details.components[index]);
  });
  if (FitTogether(inventory, details)) return;
  details.components_share_nodes = true;
  if (!FitTogether(inventory, details)) details.blocked_by = Reason::kPartitionConfig;
}

}  // namespace

void Rework(const Inventory& inventory, Way& way) {
  if (way.demand.exclusive_to_user && !way.demand.needs.whole) {
    auto planned = std::make_shared<selection::Demand>(way.demand);
    planned->needs.whole = true;
    way.planned_demand = std::move(planned);
  }
  way.demand_class.reset();
  way.fills_nodes = way.takes_any_idle_nodes = false;
  NoteWholeNodes(inventory, way);
}

Way Confined(const Inventory& inventory, Way way, const Bitstring& within) {
  way.demand.nodes =
      std::make_shared<const selection::NodeSet>(inventory.SetOf(way.demand.nodes->slots & within));
  Rework(inventory, way);
  return way;
}

absl::Status AddLicenses(const Inventory& inventory, std::span<const LicenseRequest> licenses,
                         LicenseCounts& counts) {
  const std::vector<License>& known = inventory.config().settings().licenses;
  for (const LicenseRequest& license : licenses) {
    if (license.count <= 0) continue;
    const std::optional<size_t> index = inventory.FindLicense(license.name);
    if (!index) {
      return absl::InvalidArgumentError(
          absl::StrCat("Invalid license specification\nthere is no licence '", license.name, "'"));
    }
    counts.resize(known.size());
    counts[*index] += std::min(license.count, selection::kHugeCount);
    if (counts[*index] > known[*index].count) {
      return absl::InvalidArgumentError(
          absl::StrCat("Invalid license specification\nthe job needs ", counts[*index], " of '",
                       license.name, "'; the cluster has ", known[*index].count));
    }
  }
  return absl::OkStatus();
}

JobDescriber::JobDescriber(const Inventory& inventory, SelectTraits traits, bool classify)
    : inventory_(inventory),
      traits_(traits),
      classify_(classify),
      resolver_(inventory, traits.whole_nodes) {}

absl::StatusOr<Admission> JobDescriber::Admit(const JobRequest& request,
                                              const Partition& partition) {
  LicenseCounts licenses;
  RETURN_IF_ERROR(AddLicenses(inventory_, request.licenses, licenses));
  if (const std::string& excluded = request.resources.excluded_nodes; !excluded.empty()) {
    if (const auto known = inventory_.config().ParseNodes(excluded); !known.ok())
      return selection::RefuseNodeName(known.status().message());
  }
  if (const Way* usual = UsualWayOf(request, partition)) {
    return Admission{.time_limit = request.time_limit.value_or(usual->demand.time_limit),
                     .nodes = usual->demand.min_nodes,
                     .cpus = usual->demand.least_cpus};
  }
  ASSIGN_OR_RETURN(selection::Resolution resolution, resolver_.Resolve(request, partition));
  const selection::Demand& demand = resolution.demands.front();
  return Admission{.blocked_by = resolution.blocked_by,
                   .explanation = std::move(resolution.explanation),
                   .time_limit = demand.time_limit,
                   .nodes = demand.min_nodes,
                   .cpus = demand.least_cpus};
}

std::optional<accounting::JobSize> JobDescriber::LeastSize(const JobRequest& request,
                                                           const Partition& partition) {
  const absl::StatusOr<selection::Resolution> resolution = resolver_.Resolve(request, partition);
  if (!resolution.ok()) return std::nullopt;
  return LeastSizeOf(inventory_, resolution->demands.front());
}

absl::InlinedVector<PendingJob, 1> JobDescriber::Describe(const QueuedJob& job, uint64_t revision) {
  auto details = std::make_shared<JobDetails>();
  details->begin = ToTick(job.begin);
  details->revision = revision;
  for (const std::shared_ptr<const JobRequest>& request : job.components) {
    Component& component = details->components.emplace_back();
    component.request = request;
    Reason blocked_by = AddWays(job, details->components.size() - 1, component);
    details->is_limited |= std::ranges::any_of(component.ways, &Way::is_limited);
    if (!AddLicenses(inventory_, request->licenses, details->licenses).ok()) {
      blocked_by = Reason::kLicenses;
    }
    if (!component.ways.empty()) {
      details->gpus += LeastGpusOf(component.LeastDemand());
      details->memory += LeastMemoryOf(inventory_, component.LeastDemand()).total;
    }
    if (details->blocked_by == Reason::kNone) details->blocked_by = blocked_by;
    if (request->deadline)
      details->deadline = std::min(details->deadline, ToTick(*request->deadline));
  }
  const bool is_single = details->components.size() == 1;
  if (!is_single && details->blocked_by == Reason::kNone) ArrangeComponents(inventory_, *details);
  if (details->blocked_by != Reason::kNone) return {PendingJobAccess::Make(job, 0, details)};

  const auto& ways = details->components.front().ways;
  if (is_single && ways.size() == 1 && !ways.front().demand.exclusive_to_user &&
      job.components.front()->reservation.empty()) {
    details->only_class = ways.front().demand_class;
    details->least_length = ways.front().least_length;
  }
  const int top_tier = TierOf(ways.front());
  // Components wait in the lowest tier that any may run in. Ahead of a job that can preempt one of
  // them, they would start and be preempted for ever.
  int lowest_tier = top_tier;
  for (const Component& component : details->components) {
    lowest_tier = std::min(lowest_tier, TierOf(component.ways.back()));
  }
  if (!is_single || top_tier == lowest_tier) {
    return {PendingJobAccess::Make(job, lowest_tier, std::move(details))};
  }
  absl::InlinedVector<PendingJob, 1> entries;
  for (auto first = ways.begin(); first != ways.end();) {
    const int tier = TierOf(*first);
    const auto end =
        std::find_if(first, ways.end(), [tier](const Way& way) { return TierOf(way) != tier; });
    auto in_tier = std::make_shared<JobDetails>(*details);
    in_tier->in_several_tiers = true;
    in_tier->components.front().ways.assign(first, end);
    entries.push_back(PendingJobAccess::Make(job, tier, std::move(in_tier)));
    first = end;
  }
  return entries;
}

// Returns why there is none, if so.
Reason JobDescriber::AddWays(const QueuedJob& job, size_t index, Component& component) {
  const JobRequest& request = *component.request;
  Reason blocked_by = Reason::kPartitionConfig;
  const auto add = [&](const Partition* partition, const accounting::TermsPtr& terms) {
    if (partition == nullptr) return;
    if (const Way* usual = UsualWayOf(request, *partition)) {
      Way& way = component.ways.emplace_back(*usual);
      way.demand.request = &request;
      way.demand.time_limit = request.time_limit.value_or(way.demand.time_limit);
      return CompleteWay(job, terms, way);
    }
    absl::StatusOr<selection::Resolution> resolution = resolver_.Resolve(request, *partition);
    if (!resolution.ok()) {
      if (blocked_by == Reason::kPartitionConfig) blocked_by = Reason::kBadConstraints;
    } else if (resolution->blocked_by != Reason::kNone) {
      blocked_by = resolution->blocked_by;
    } else {
      for (selection::Demand& demand : resolution->demands) {
        CompleteWay(job, terms, component.ways.emplace_back(MakeWay(std::move(demand))));
      }
    }
  };
  const Config& config = inventory_.config();
  if (job.terms.empty()) {
    if (request.partitions.empty()) add(config.default_partition(), nullptr);
    for (const std::string& name : request.partitions) add(config.FindPartition(name), nullptr);
  } else {
    for (const accounting::TermsPtr& terms : job.terms[index]) add(terms->partition.get(), terms);
  }
  if (absl::StrContains(request.reservation, ',')) RepeatForEachReservation(inventory_, component);
  if (request.reservation.empty() && !job.magnets.empty())
    AddDrawnWays(job.magnets[index], component);
  if (component.ways.size() > 1) std::ranges::stable_sort(component.ways, std::greater(), TierOf);
  return component.ways.empty() ? blocked_by : Reason::kNone;
}

const Way* JobDescriber::UsualWayOf(const JobRequest& request, const Partition& partition) {
  // One that a QOS has changed may be gone before the describer is.
  const std::span<const Partition> lasting = inventory_.config().partitions();
  if (std::less()(&partition, lasting.data()) ||
      !std::less()(&partition, lasting.data() + lasting.size()) ||
      request.time_limit > partition.max_time || !request.resources.required_nodes.empty() ||
      selection::IsExclusiveToUser(partition, request.sharing)) {
    return nullptr;
  }
  return known_ways_.Find(request, partition, [&](const JobRequest& size) {
    absl::StatusOr<selection::Resolution> resolution = resolver_.Resolve(size, partition);
    std::shared_ptr<Way> way;
    if (resolution.ok() && resolution->blocked_by == Reason::kNone &&
        resolution->demands.size() == 1) {
      way = std::make_shared<Way>(MakeWay(std::move(resolution->demands.front())));
      way->demand.request = nullptr;
    }
    return way;
  });
}

Way JobDescriber::MakeWay(selection::Demand demand) {
  Way way{.demand = std::move(demand)};
  Rework(inventory_, way);
  // Among blocks, only the search for a number of nodes is sure to find whatever fits.
  const bool is_exact = !way.demand.blocks || way.demand.needs.least == way.demand.needs.most;
  if (classify_ && traits_.accepts_any_nodes && way.demand.rules == nullptr && is_exact)
    way.demand_class = Classify(way.planned());
  return way;
}

void JobDescriber::CompleteWay(const QueuedJob& job, const accounting::TermsPtr& terms,
                               Way& way) const {
  const JobRequest& request = *way.demand.request;
  way.terms = terms;
  if (terms != nullptr && KeepWithinNodeLimit(*terms, way.demand)) Rework(inventory_, way);
  way.length = way.least_length = ToTicks(way.demand.time_limit);
  if (request.min_time_limit) {
    way.least_length = std::min(way.length, ToTicks(*request.min_time_limit));
  } else if (request.deadline && !request.time_limit) {
    // As in Slurm, its limit is whatever is left until the deadline.
    way.least_length = std::min(way.length, kMinute);
  }
  const Config& config = inventory_.config();
  if (request.max_switches.value_or(0) > 0 && !config.switches().empty()) {
    const absl::Duration most = config.settings().scheduling.max_switch_wait;
    way.switch_limit_end = ToTick(std::max(job.submitted, job.begin) +
                                  std::min(request.max_switch_wait.value_or(most), most));
  }
}

DemandClass JobDescriber::Classify(const selection::Demand& demand) {
  enum Measure { kNothing, kNodes, kCpusPerTask, kTasks };
  KindKey key(demand.nodes, demand.needs, kNothing, demand.min_nodes, demand.max_nodes,
              demand.tasks, demand.shared_gres,
              TopologyKey(demand.exclusive_topo, std::nullopt, 0, 0));
  auto& [nodes, needs, measure, min_nodes, max_nodes, tasks, shared_gres, topology] = key;
  const Resources& resources = demand.request->resources;
  int64_t width = 1;
  if (demand.blocks) {
    // A wider job may spread further, so it may fit where a narrower one does not.
    topology = {demand.exclusive_topo, demand.blocks->segment, demand.blocks->spread_nodes,
                demand.wanted_nodes};
  } else if (shared_gres > 0 || needs.overcommit) {
    // Nothing simple orders these.
  } else if (max_nodes == 1 && needs.most.tasks == 1 && !needs.whole) {
    measure = kCpusPerTask;
    width = std::exchange(needs.cpus_per_task, 0);
  } else if (needs.least == needs.most) {
    measure = kNodes;
    width = std::exchange(min_nodes, 0);
    tasks = max_nodes = 0;
  } else if (!resources.min_nodes && !resources.tasks_per_node && !demand.partition->max_nodes &&
             demand.partition->min_nodes <= 1) {
    measure = kTasks;
    width = std::exchange(tasks, 0);
    min_nodes = max_nodes = 0;
    needs.least = needs.most = {};
  }
  const int64_t memory = std::exchange(needs.memory, 0);
  if (kinds_.size() == kMaxKnownKinds) kinds_.clear();
  const auto [entry, added] = kinds_.try_emplace(std::move(key), next_kind_);
  if (added) ++next_kind_;
  return {.kind = entry->second, .width = width, .memory = memory};
}

}  // namespace hpcsched::planning
