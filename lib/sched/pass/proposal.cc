#include "sched/pass/proposal.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <absl/functional/function_ref.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "select/sizing.h"

namespace hpcsched::planning {
namespace {

// A way for which `change` is false is left out.
PendingJob WithWays(PendingJob job, absl::FunctionRef<bool(Way&)> change) {
  auto details = std::make_shared<JobDetails>(DetailsOf(job));
  details->only_class.reset();
  for (Component& component : details->components) {
    for (Way& way : std::exchange(component.ways, {})) {
      if (change(way)) component.ways.push_back(std::move(way));
    }
  }
  PendingJobAccess::SetDetails(job, std::move(details));
  return job;
}

bool Resize(const Inventory& inventory, int nodes, Way& way) {
  selection::Demand& demand = way.demand;
  if (nodes < demand.min_nodes || nodes > demand.max_nodes) return false;
  demand.min_nodes = demand.max_nodes = demand.wanted_nodes = nodes;
  FitToNodes(inventory, demand);
  Rework(inventory, way);
  return true;
}

absl::StatusOr<PendingJob> Resized(const Inventory& inventory, const PendingJob& job, int nodes) {
  if (nodes >= job.nodes() && nodes <= job.max_nodes()) {
    // The only size of a heterogeneous job is the least of each component.
    const bool has_components = DetailsOf(job).components.size() > 1;
    PendingJob resized = WithWays(job, [&](Way& way) {
      return Resize(inventory, has_components ? way.demand.min_nodes : nodes, way);
    });
    if (!DetailsOf(resized).components.front().ways.empty()) return resized;
  }
  return absl::InvalidArgumentError(absl::StrCat("the job runs on ", job.nodes(), " to ",
                                                 job.max_nodes(), " nodes, not on ", nodes));
}

absl::StatusOr<PendingJob> ConfinedTo(const Inventory& inventory, const PendingJob& job,
                                      Bitstring nodes) {
  const size_t named = nodes.Count();
  nodes.Resize(inventory.size());
  if (nodes.Count() < named) {
    return absl::InvalidArgumentError("only_nodes has a node that the cluster lacks");
  }
  const Bitstring slots = inventory.SlotsOf(nodes);
  const auto needs_another = [&](const Way& way) {
    return way.demand.rules != nullptr &&
           !std::ranges::all_of(way.demand.rules->required,
                                [&](const auto& required) { return slots.Test(required.slot); });
  };
  if (AnyWay(DetailsOf(job).components, needs_another)) {
    return absl::InvalidArgumentError("only_nodes lacks a node that the job asks for by name");
  }
  return WithWays(job, [&](Way& way) {
    way = Confined(inventory, std::move(way), slots);
    return true;
  });
}

bool SharesLicenses(const LicenseCounts& a, const LicenseCounts& b) {
  for (size_t license = 0; license < std::min(a.size(), b.size()); ++license) {
    if (a[license] > 0 && b[license] > 0) return true;
  }
  return false;
}

}  // namespace

absl::StatusOr<Proposal> Proposal::Make(const SchedView& view, const PendingJob& job,
                                        const SlotOptions& options) {
  const Inventory& inventory = *view.inventory;
  Proposal proposal(view, job);
  const auto has_range = [](const Way& way) { return way.demand.max_nodes > way.demand.min_nodes; };
  if (options.nodes &&
      (options.nodes != job.nodes() || AnyWay(DetailsOf(job).components, has_range))) {
    ASSIGN_OR_RETURN(proposal.shaped_, Resized(inventory, job, *options.nodes));
  }
  if (options.only_nodes) {
    ASSIGN_OR_RETURN(proposal.shaped_,
                     ConfinedTo(inventory, proposal.with_limit(), *options.only_nodes));
  }
  if (options.run_time) {
    if (*options.run_time <= absl::ZeroDuration()) {
      return absl::InvalidArgumentError("a predicted run time has to be above zero");
    }
    // The demand keeps its time limit, and that is what a job gets if its whole length fits.
    proposal.predicted_ = WithWays(proposal.with_limit(), [&](Way& way) {
      way.length = std::min(way.length, ToTicks(*options.run_time));
      way.least_length = std::min(way.least_length, way.length);
      return true;
    });
  }
  return proposal;
}

bool Proposal::MayTrustPredictionAt(Tick start) const {
  const JobDetails& job = DetailsOf(with_limit());
  if (job.deadline < kNever) return false;
  for (const SetAside& aside : *view_->reservations) {
    const std::optional<Window> next = aside.NextAt(start);
    if (!next) continue;
    const auto reaches_in = [&](const Way& way) {
      return way.reservation() != aside.name && next->Overlaps(Window::Of(start, way.length)) &&
             (way.demand.nodes->slots.Overlaps(aside.slots) ||
              SharesLicenses(job.licenses, aside.licenses));
    };
    if (AnyWay(job.components, reaches_in)) return false;
  }
  return true;
}

}  // namespace hpcsched::planning
