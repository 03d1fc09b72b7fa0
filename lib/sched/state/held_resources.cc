#include "sched/state/held_resources.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace hpcsched::planning {

Bitstring CpusOpenTo(const Bitstring& all, std::span<const CpuUser> users, int cpu_sharers,
                     int most_users) {
  Bitstring open = all;
  std::vector<int> counts(cpu_sharers > 1 ? all.size() : 0);
  for (const CpuUser& user : users) {
    if (cpu_sharers > 1 && user.cpu_sharers > 1) {
      for (const size_t cpu : *user.cpus) ++counts[cpu];
    } else {
      open -= *user.cpus;
    }
  }
  if (cpu_sharers == 1) return open;
  for (const CpuUser& user : users) {
    const int full = std::min({cpu_sharers, user.cpu_sharers, most_users + 1});
    for (const size_t cpu : *user.cpus) {
      if (counts[cpu] >= full) open.Clear(cpu);
    }
  }
  return open;
}

HeldResources::HeldResources(const Inventory& inventory)
    : inventory_(&inventory),
      usable_(Bitstring::Full(inventory.size())),
      open_(inventory.size()),
      idle_(inventory.size()) {
  for (Slot slot = 0; slot < inventory.size(); ++slot) {
    nodes_.Append({.free = IdleParts(inventory, slot)});
    usable_.Assign(slot, !inventory.ShapeOf(slot).model->awaits_memory);
    NoteFreeCpus(slot, 0);
  }
  for (const License& license : inventory.config().settings().licenses) {
    free_licenses_.push_back(license.count);
  }
}

void HeldResources::Add(RunIndex index, Run run) {
  if (index == runs_.size()) runs_.Append({});
  Run& added = runs_.Mutable(index) = std::move(run);
  Tally(added, 1);
  for (const NodeShare& share : added.allocation->nodes) Attach(index, share);
  for (size_t license = 0; license < added.licenses.size(); ++license) {
    free_licenses_[license] -= added.licenses[license];
  }
  if (!added.licenses.empty()) license_holders_.Mutable().push_back(index);
}

void HeldResources::Change(RunIndex index, absl::FunctionRef<void(Run&)> change) {
  Run& run = runs_.Mutable(index);
  absl::InlinedVector<const NodeShare*, 4> held;
  for (const NodeShare& share : run.allocation->nodes) {
    if (Detach(index, share)) held.push_back(&share);
  }
  Tally(run, -1);
  change(run);
  Tally(run, 1);
  for (const NodeShare* share : held) Attach(index, *share);
}

void HeldResources::Predict(RunIndex index, Tick end) {
  if (runs_[index].suspended) return;
  if (!std::exchange(runs_.Mutable(index).predicted_end, end)) ++predicted_runs_;
}

void HeldResources::ReleaseNode(RunIndex index, NodeIndex node) {
  const std::vector<NodeShare>& shares = runs_[index].allocation->nodes;
  const auto share = std::ranges::lower_bound(shares, node, {}, &NodeShare::node);
  if (share != shares.end() && share->node == node) Detach(index, *share);
}

void HeldResources::Remove(RunIndex index) {
  Run& run = runs_.Mutable(index);
  for (const NodeShare& share : run.allocation->nodes) Detach(index, share);
  for (size_t license = 0; license < run.licenses.size(); ++license) {
    free_licenses_[license] += run.licenses[license];
  }
  if (!run.licenses.empty()) std::erase(license_holders_.Mutable(), index);
  Tally(run, -1);
  run = {};
}

void HeldResources::SetUsable(Slot slot, bool usable) {
  if (usable_.Test(slot) == usable) return;
  if (!usable) free_cpus_ -= nodes_[slot].free.amounts[kCpus];
  usable_.Assign(slot, usable);
  NoteFreeCpus(slot, 0);
}

// As if a job without CPUs had them for ever.
void HeldResources::WithholdDevices(Slot slot, bool withhold) {
  NodeUse& use = nodes_.Mutable(slot);
  if (std::exchange(use.withholds_devices, withhold) == withhold) return;
  const int sign = withhold ? 1 : -1;
  withholding_nodes_ += sign;
  const selection::Shape& shape = inventory_->ShapeOf(slot);
  for (size_t at = kFirstGres; at < shape.capacity.size(); ++at) {
    const size_t kind = at - kFirstGres;
    if (kind < shape.gres.size() && shape.model->gres[kind].devices.empty()) continue;
    use.free.amounts[at] -= sign * shape.capacity[at];
  }
}

void HeldResources::Attach(RunIndex index, const NodeShare& share) {
  Run& run = runs_.Mutable(index);
  const Slot slot = inventory_->SlotOf(share.node);
  NodeUse& use = nodes_.Mutable(slot);
  const int64_t before = use.free.amounts[kCpus];
  const Amounts amounts = inventory_->AmountsOf(share);
  const int64_t cpus = run.keeps_cpus() ? amounts[kCpus] : 0;
  run.cpus += cpus;
  use.holds.insert(std::ranges::upper_bound(use.holds, run.end, {}, &NodeHold::end),
                   {.end = run.end,
                    .share = &share,
                    .run = index,
                    .freed_cpus = static_cast<int32_t>(cpus),
                    .memory = amounts[kMemory]});
  TakeMemoryAndGres(inventory_->config().node(share.node), share, amounts, use.free);
  if (cpus > 0 && (use.has_overlaps || !share.cpus.IsSubsetOf(use.free.cpus))) {
    RecountCpus(slot, use);
  } else if (cpus > 0) {
    use.free.cpus -= share.cpus;
    use.free.amounts[kCpus] -= cpus;
  }
  NoteFreeCpus(slot, before);
}

bool HeldResources::Detach(RunIndex index, const NodeShare& share) {
  Run& run = runs_.Mutable(index);
  const Slot slot = inventory_->SlotOf(share.node);
  NodeUse& use = nodes_.Mutable(slot);
  const auto same_end = std::ranges::equal_range(use.holds, run.end, {}, &NodeHold::end);
  const auto hold = std::ranges::find(same_end, &share, &NodeHold::share);
  if (hold == same_end.end()) return false;
  // The hold mostly tells what counting the CPUs again would.
  const Amounts amounts = share.gres.empty() && !use.has_overlaps
                              ? Amounts{hold->freed_cpus, hold->memory}
                              : inventory_->AmountsOf(share);
  use.holds.erase(hold);

  const int64_t before = use.free.amounts[kCpus];
  ReturnMemoryAndGres(inventory_->config().node(share.node), share, amounts, use.free);
  if (!run.keeps_cpus()) return true;
  run.cpus -= amounts[kCpus];
  if (use.has_overlaps) {
    RecountCpus(slot, use);
  } else {
    use.free.cpus |= share.cpus;
    use.free.amounts[kCpus] += amounts[kCpus];
  }
  NoteFreeCpus(slot, before);
  return true;
}

// A CPU comes free with the last hold that has it.
void HeldResources::RecountCpus(Slot slot, NodeUse& use) const {
  use.free.cpus = inventory_->ShapeOf(slot).cpus;
  use.has_overlaps = false;
  for (NodeHold& hold : std::views::reverse(use.holds)) {
    if (!runs_[hold.run].keeps_cpus()) continue;
    const Bitstring& cpus = hold.share->cpus;
    hold.freed_cpus = static_cast<int32_t>(cpus.CountOverlap(use.free.cpus));
    use.has_overlaps = use.has_overlaps || !cpus.IsSubsetOf(use.free.cpus);
    use.free.cpus -= cpus;
  }
  use.free.amounts[kCpus] = static_cast<int64_t>(use.free.cpus.Count());
}

void HeldResources::NoteFreeCpus(Slot slot, int64_t before) {
  const bool usable = usable_.Test(slot);
  const int64_t free = nodes_[slot].free.amounts[kCpus];
  if (usable) free_cpus_ += free - before;
  open_.Assign(slot, usable && free > 0);
  idle_.Assign(slot, usable && free == inventory_->ShapeOf(slot).capacity[kCpus]);
}

void HeldResources::Tally(const Run& run, int sign) {
  if (run.suspended) suspended_runs_ += sign;
  if (run.predicted_end) predicted_runs_ += sign;
  if (run.tenancy.exclusive_to_user) user_exclusive_runs_ += sign;
  if (run.tenancy.cpu_sharers > 1) sharing_runs_ += sign;
  if (run.preempt_mode != PreemptMode::kOff &&
      (preemptable_by_tier_[run.tenancy.tier] += sign) == 0) {
    preemptable_by_tier_.erase(run.tenancy.tier);
  }
}

}  // namespace hpcsched::planning
