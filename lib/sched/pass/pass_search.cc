// PolicyPass: finding the jobs of a long queue that matter.
#include <algorithm>

#include "sched/pass/pass.h"
#include "sched/prefetch.h"

namespace hpcsched::planning {
namespace {

// How many elements of one array get a reservation, as with Slurm's bf_max_job_array_resv.
constexpr int64_t kMaxReservedElements = 20;
constexpr size_t kMostJobsPlannedInOrder = 256;

}  // namespace

void PolicyPass::PrefetchBehind(JobQueue::Position at) const {
  const auto go_on = [&] {
    for (int jobs = 0; jobs < 2 && at != queue().end(); ++jobs) at = queue().After(at);
    return at != queue().end();
  };
  // Its details came two jobs ago.
  if (!go_on()) return;
  Prefetch(queue().At(at).request().reservation);
  if (!go_on()) return;
  const PendingJob& job = queue().At(at);
  Prefetch(DetailsOf(job));
  sheet_->progress.prefetch(job.id());
}

// Components are placed one by one, so a reservation may steer one off the nodes that another
// needs.
bool PolicyPass::MayYetStart(const PendingJob& job) {
  return CanStart(job) || (DetailsOf(job).components.size() > 1 && ElementsLeft(job) > 0 &&
                           draft().EachComponentFitsAlone(job));
}

bool PolicyPass::MayYetStart(const LeastJob& least) {
  if (least.cpus > max_startable_cpus()) return false;
  const Occupancy& occupancy = draft().occupancy();
  if (!least.demand_class || may_take_busy_cpus_ || occupancy.has_cpu_sharers() ||
      occupancy.has_exclusive_users()) {
    return true;
  }
  sheet_->was_searched = true;
  if (draft().IsKnownToLackFreeRoom(*least.details)) return false;
  draft().LookForFreeRoom(*least.details);
  return !draft().IsKnownToLackFreeRoom(*least.details);
}

JobQueue::Position PolicyPass::FindStartable(JobQueue::Position from) {
  const int64_t most = max_startable_cpus();
  if (most == 0) return queue().end();
  const auto may_start = [this](const LeastJob& least) { return MayYetStart(least); };
  return queue().Search(from, queue().end(), may_start, [&](JobQueue::Position at) {
    if (queue().At(at).cpus() > most) return false;
    near_ = at;
    return MayYetStart(queue().At(at));
  });
}

// A fuller plan has to leave no more room, as it may with victims or a choosy plugin.
bool PolicyPass::MayPutOffReservations() const {
  return !options_.forecast && !may_take_busy_cpus_ && !view_.sleepers->any() &&
         view_.traits.accepts_any_nodes &&
         (view_.inventory->size() == 1 || pending().size() > kMostJobsPlannedInOrder);
}

JobQueue::Position PolicyPass::ForEachWaitingBefore(
    Tick horizon, JobQueue::Position from, JobQueue::Position until,
    absl::FunctionRef<bool(JobQueue::Position)> visit) {
  sheet_->was_searched = true;
  // A job that never has room may still keep endless ones away.
  const bool wants_all = horizon >= kNever;
  horizon = std::min(horizon, EndOfWindow());
  const auto lacks_room = [&](const JobDetails& job) {
    return !wants_all && draft().IsKnownToLackRoomBefore(job, horizon);
  };
  const auto may_have_room = [&](const LeastJob& least) {
    if (wants_all || !least.demand_class) return true;
    if (lacks_room(*least.details)) return false;
    draft().LookForRoomBefore(*least.details, horizon);
    return !lacks_room(*least.details);
  };
  return queue().Search(from, until, may_have_room, [&](JobQueue::Position at) {
    const PendingJob& job = queue().At(at);
    if (lacks_room(DetailsOf(job)) || ElementsToReserve(job) == 0) return false;
    // As Start tells it, which has found no room.
    const Window starts = draft().StartsOf(DetailsOf(job));
    if (starts.start > draft().now() || starts.end <= draft().now() ||
        !absl::IsResourceExhausted(WhyNotStarted(job))) {
      return false;
    }
    return !visit(at);
  });
}

int64_t PolicyPass::ElementsToReserve(const PendingJob& job) const {
  const Progress& progress = ProgressOf(job);
  const int64_t left = job.count() - progress.started - progress.awaiting_victims;
  return std::max<int64_t>(std::min(left, kMaxReservedElements) - progress.reserved, 0);
}

std::optional<Fit> PolicyPass::NextPlaceOf(const PendingJob& job, Tick horizon) {
  if (ElementsToReserve(job) == 0) return std::nullopt;
  sheet_->was_searched = true;
  return draft().FitLater(job, {draft().now(), std::min(horizon, EndOfWindow())});
}

}  // namespace hpcsched::planning
