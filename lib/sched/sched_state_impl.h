// The inside of a SchedState, for the files that implement it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include "base/check.h"
#include "sched/sched_state.h"
#include "sched/state/known_details.h"
#include "sched/state/view.h"

namespace hpcsched {

struct SchedState::Impl {
  struct Queued {
    absl::InlinedVector<planning::QueueKey, 1> keys;
    bool blocked = false;
    uint64_t revision = 0;
  };

  // A forecast of a state older than `since` has planned no job around this one's run: it did not
  // know the job, or the job came last.
  struct Unplanned {
    JobId job;
    uint64_t since = 0;
  };

  struct Held {
    planning::RunIndex index = 0;
    std::optional<uint64_t> unplanned_since;
  };

  Impl(const std::shared_ptr<const planning::Inventory>& inventory,
       const std::shared_ptr<const SelectPlugin>& select, TimeZone time_zone)
      : view{.inventory = inventory,
             .select = select,
             .traits = select->traits(),
             .held_resources = planning::HeldResources(*inventory)},
        describer(*inventory, view.traits, /*classify=*/true),
        zone(time_zone) {
    view.total_cpus = view.held_resources.free_cpus();
  }

  planning::JobQueue& QueueOf(const Queued& job) { return job.blocked ? view.blocked : view.queue; }

  const Held& HeldBy(RunId run) const {
    const auto found = runs.find(run);
    HPCSCHED_CHECK(found != runs.end(), "job ", run.job.value(), " holds nothing");
    return found->second;
  }
  planning::RunIndex IndexOf(RunId run) const { return HeldBy(run).index; }

  // A short job that came and went in a gap of the plan leaves that plan as good as it was.
  void NoteEnding(const Held& run) {
    if (!run.unplanned_since || run.unplanned_since <= forecast_revision) ++view.openings;
  }

  void Change(RunId run, absl::FunctionRef<void(planning::Run&)> change) {
    view.held_resources.Change(IndexOf(run), change);
    ++view.openings;
  }

  void CountWakeTimes(const PendingJob& job, int sign) {
    const auto count = [&](planning::Tick time) {
      std::map<planning::Tick, int>& times = view.wake_times.Mutable();
      if ((times[time] += sign) == 0) times.erase(time);
    };
    // Also one before the submission, which lies in the future if the clock was set back.
    if (planning::DetailsOf(job).begin > -planning::kNever) count(planning::DetailsOf(job).begin);
    const planning::Tick submitted = planning::ToTick(job.submitted());
    for (const planning::Component& component : planning::DetailsOf(job).components) {
      for (const planning::Way& way : component.ways) {
        if (way.switch_limit_end > submitted) count(way.switch_limit_end);
      }
    }
  }

  bool IsFree(const NodeShare& share, const planning::Tenancy& tenancy,
              std::span<const RunId> suspends) const;
  bool AreNeighboursVacant(const Allocation& allocation, int tier,
                           std::span<const RunId> suspends) const;
  bool SawAllAhead(const Plan::PlanSnapshot& snapshot, const planning::QueueKey& key) const;

  SchedView view;
  planning::JobDescriber describer;
  planning::KnownDetails known_details;
  TimeZone zone;
  absl::btree_map<JobId, Queued> queued;  // Half the size of a hash table, and filled in order.
  // For starts between passes, so without the blocked jobs and those that came before any forecast.
  absl::btree_map<uint64_t, JobId> by_revision;
  uint64_t last_unlisted = 0;  // The revision of the last of the latter.
  absl::flat_hash_map<RunId, Held> runs;
  std::vector<planning::RunIndex> unused_runs;
  std::vector<RunId> preempted_by_suspension;
  uint64_t reservations_revision = 0;  // Jobs planned before it know nothing of the reservations.
  std::optional<uint64_t> forecast_revision;  // Of the state that the latest forecast began on.
  std::optional<Unplanned> last_dequeued;
  bool needs_review = false;
};

}  // namespace hpcsched
