#include "sched/policies/lazy_backfill.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include <absl/container/inlined_vector.h>

namespace hpcsched::planning {
namespace {

// Whether its place affects other jobs, and theirs its own, only while both would run. Limits count
// the jobs that are planned, whenever they are, and endless jobs are kept away by any.
bool MattersOnlyWhileItRuns(const JobDetails& job) {
  return job.components.size() == 1 && !job.is_limited && !job.in_several_tiers &&
         !AnyWay(job.components, [](const Way& way) { return way.length >= kNever; });
}

class LazyBackfill {
 public:
  explicit LazyBackfill(PolicyPass& pass)
      : pass_(pass), queue_(pass.queue()), now_(pass.draft().now()) {}

  void Run() {
    for (Position at = pass_.FindStartable({}); at != queue_.end();
         at = pass_.FindStartable(queue_.After(at))) {
      const PendingJob& job = queue_.At(at);
      const JobDetails& details = DetailsOf(job);
      const Way& longest = *std::ranges::max_element(details.components[0].ways, {}, &Way::length);
      const bool may_start =
          PlanAhead(at, HorizonOf(details, Window::Of(now_, longest.length)), &job);
      if (pass_.ShouldStop()) return;
      if (may_start) pass_.Start(job).IgnoreError();
    }
  }

 private:
  using Position = JobQueue::Position;

  // Each job before `until` is reserved, or has no room before `horizon`.
  struct Planned {
    Position until;
    Tick horizon = 0;
  };

  // Horizons double, so that the queue is searched for only a few.
  Tick HorizonOf(const JobDetails& job, Window place) const {
    if (!MattersOnlyWhileItRuns(job) || place.end >= kNever) return kNever;
    const auto length = static_cast<uint64_t>(std::max(place.end - now_, kMinute));
    return Window::Of(now_, static_cast<Tick>(std::bit_ceil(length))).end;
  }

  // Returns false if it gave up, since the pass is to stop or `starter` can no longer start.
  bool PlanAhead(Position until, Tick horizon, const PendingJob* starter = nullptr) {
    Position from;
    for (const Planned& known : planned_) {
      if (known.horizon >= horizon) from = std::max(from, known.until);
    }
    if (from >= until) return true;
    size_t changes = 0;
    const Position reached = pass_.ForEachWaitingBefore(horizon, from, until, [&](Position at) {
      const PlanMark before = pass_.Mark();
      Reserve(at, horizon);
      if (pass_.ShouldStop()) return false;
      // The first reservations are the likeliest to take its room.
      return starter == nullptr || pass_.Mark() == before || !std::has_single_bit(++changes) ||
             pass_.MayYetStart(*starter);
    });
    const Position done = reached == until ? until : queue_.After(reached);
    if (auto* known = std::ranges::find(planned_, horizon, &Planned::horizon);
        known != planned_.end()) {
      known->until = done;
    } else {
      planned_.push_back({done, horizon});
    }
    return reached == until;
  }

  // The jobs ahead of it are planned as far as `horizon`.
  void Reserve(Position at, Tick horizon) {
    const PendingJob& job = queue_.At(at);
    const JobDetails& details = DetailsOf(job);
    while (std::optional<Fit> fit = pass_.NextPlaceOf(job, horizon)) {
      const Window place = Window::Of(fit->start, fit->parts.front().length);
      if (const Tick needed = HorizonOf(details, place); needed > horizon) {
        const PlanMark before = pass_.Mark();
        if (!PlanAhead(at, needed)) return;
        if (pass_.Mark() != before) continue;
      }
      if (!MattersOnlyWhileItRuns(details)) {
        pass_.Reserve(job, {});
        return;
      }
      pass_.ReserveElement(job, *std::move(fit));
    }
    // One without any place keeps endless jobs away.
    if (horizon >= kNever) pass_.Reserve(job, {});
  }

  PolicyPass& pass_;
  const JobQueue& queue_;
  Tick now_;
  absl::InlinedVector<Planned, 8> planned_;
};

}  // namespace

void BackfillLazily(PolicyPass& pass) { LazyBackfill(pass).Run(); }

}  // namespace hpcsched::planning
