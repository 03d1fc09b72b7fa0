// How the nodes that suit a job stand at present: which have room for it, and what the others lack.
#pragma once

#include <optional>
#include <string>

#include <absl/strings/string_view.h>

#include "sched/state/view.h"

namespace hpcsched::planning {

// Each set is by slot, and a node that suits the job is in exactly one of the others.
struct Census {
  Bitstring suitable;
  Bitstring roomy;
  Bitstring down;
  Bitstring set_aside;  // By a reservation that begins before the job could end.
  Bitstring in_use;     // The job needs them whole, or to its own user.
  Bitstring short_of_cpus;
  Bitstring short_of_memory;
  Bitstring short_of_gres;
  // The most that is free on any of the nodes that are short of it.
  int64_t most_cpus = 0;
  int64_t most_memory = 0;
  int64_t most_gres = 0;
  // Over the roomy nodes.
  int64_t tasks = 0;
  int64_t shared_gres = 0;
  bool fits = false;  // On the roomy nodes, whatever the switches.
  // It does not, but would without topology/block and --exclusive=topo.
  bool lacks_blocks = false;
  Bitstring kept_idle;  // Those in use that only a job with --exclusive=topo keeps, without a task.

  // `inside` is the job's reservation, if that has nodes.
  static Census Take(const SchedView& view, const Way& way, UserId user, const SetAside* inside,
                     Tick now);

  // "blocks", "nodes", "cpus", "memory" or "gres".
  absl::string_view Scarcest(const selection::Demand& demand) const;
  std::string InWords(const selection::Demand& demand) const;
  // For `lacks_blocks`.
  std::string BlocksInWords(const Inventory& inventory, const selection::Demand& demand) const;
};

// Unset unless some occurrence of `aside` is in the way of a job that would start now.
std::optional<Window> OccurrenceInTheWay(const SetAside& aside, const Way& way, Tick now);

std::string NeedsInWords(const Inventory& inventory, const selection::Demand& demand);

}  // namespace hpcsched::planning
