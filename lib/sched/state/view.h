// The part of a SchedState that a pass reads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "hpcsched/select.h"
#include "sched/state/held_resources.h"
#include "sched/state/job_queue.h"
#include "sched/state/set_aside.h"
#include "sched/state/shared_table.h"
#include "sched/state/sleepers.h"
#include "sched/ticks.h"

namespace hpcsched {

struct SchedView {
  std::shared_ptr<const planning::Inventory> inventory;
  std::shared_ptr<const SelectPlugin> select;
  SelectTraits traits;
  planning::HeldResources held_resources;
  planning::JobQueue queue;
  planning::JobQueue blocked;  // Jobs that a partition's limit or state holds back.
  planning::CopyOnWrite<std::vector<planning::SetAside>> reservations;
  // When queued jobs reach their begin time or stop waiting for switches, and how many do.
  planning::CopyOnWrite<std::map<planning::Tick, int>> wake_times;
  planning::CopyOnWrite<planning::Sleepers> sleepers;
  accounting::Ledger ledger;
  int64_t total_cpus = 0;
  // Count the jobs that were queued, and the changes that may let a waiting job start sooner.
  uint64_t revision = 0;
  uint64_t openings = 0;

  // A node that a job only keeps idle has none, and may be powered down meanwhile.
  bool HasRunsOn(planning::Slot slot) const {
    return std::ranges::any_of(
        held_resources.node(slot).holds, [this](const planning::NodeHold& hold) {
          return held_resources.runs()[hold.run].granted == nullptr || hold.share->tasks > 0;
        });
  }

  // Whether a waiting job might get CPUs that are not free.
  bool MayTakeBusyCpus() const {
    const PendingJobs jobs = queue.jobs();
    return held_resources.has_cpu_sharers() ||
           (!jobs.empty() && held_resources.HasPreemptableBelow(jobs.begin()->priority_tier()));
  }
};

}  // namespace hpcsched
