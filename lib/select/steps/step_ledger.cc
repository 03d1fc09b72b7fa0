#include "select/steps/step_ledger.h"

namespace hpcsched {

void StepLedger::Hold(const StepLayout& layout) {
  for (const StepShare& share : layout.nodes) {
    Held& held = held_[share.job_node];
    if (held.cpus.size() < share.cpus.size()) {
      held.cpus.Resize(share.cpus.size());
      held.cpus_in_use.Resize(share.cpus.size());
    }
    held.cpus_in_use |= share.cpus;
    if (layout.holds_cpus) held.cpus |= share.cpus;
    if (layout.holds_memory) held.memory += share.memory;
    if (layout.holds_gres) held.gres.insert(held.gres.end(), share.gres.begin(), share.gres.end());
  }
}

}  // namespace hpcsched
