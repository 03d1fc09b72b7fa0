// What a forecast pass leaves behind for readers and for starts between passes.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "sched/plan.h"
#include "sched/state/view.h"
#include "sched/timeline/slot_lists.h"

namespace hpcsched {

struct Plan::PlanSnapshot {
  struct Waiting {
    JobId job;
    Reason reason = Reason::kPriority;
    planning::Tick start = planning::kNever;
    planning::SlotList slots;
  };

  std::shared_ptr<const planning::Inventory> inventory;
  std::vector<Waiting> waiting;    // By id: a third of the size of a hash table.
  planning::SlotLists slot_lists;  // Which those point into.
  absl::flat_hash_map<JobId, accounting::Breach> breaches;        // Of those that a limit holds.
  absl::flat_hash_map<std::string, std::vector<JobId>> hindered;  // By reason, ascending.

  // Of the state that was planned.
  uint64_t revision = 0;
  uint64_t openings = 0;
  // The pass ran to its end, and no job waits for its victims.
  bool is_settled = false;
  // By slot; empty if nothing is reserved.
  std::vector<planning::Tick> first_reserved;
  bool reserves_licenses = false;
  Bitstring closed_to_endless_jobs;

  // Null if it was not waiting.
  const Waiting* Find(JobId job) const;

  bool IsCurrentFor(const SchedView& view) const {
    return is_settled && inventory == view.inventory && openings == view.openings;
  }
};

}  // namespace hpcsched
