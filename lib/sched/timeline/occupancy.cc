#include "sched/timeline/occupancy.h"

#include <algorithm>
#include <utility>

#include "select/neighbours.h"

namespace hpcsched::planning {

const selection::FreeParts& Occupancy::FreeOn(Slot slot) const {
  EnterLatest();
  if (!changed_.empty()) {
    if (const auto found = changed_.find(slot); found != changed_.end()) return found->second.free;
  }
  return view_.held_resources.node(slot).free;
}

std::span<const Occupancy::Started> Occupancy::StartedOn(Slot slot) const {
  EnterLatest();
  const auto found = changed_.find(slot);
  if (found == changed_.end()) return {};
  return found->second.started;
}

bool Occupancy::Admits(Slot slot, const Tenancy& tenancy,
                       absl::FunctionRef<bool(RunIndex)> ignored) const {
  if (!tenancy.exclusive_to_user && !has_exclusive_users()) return true;
  const auto clashes = [&tenancy](const Tenancy& other) { return other.KeepsOut(tenancy); };
  return std::ranges::none_of(StartedOn(slot), clashes, &Started::tenancy) &&
         std::ranges::none_of(view_.held_resources.node(slot).holds, [&](const NodeHold& hold) {
           return !ignored(hold.run) && clashes(view_.held_resources.runs()[hold.run].tenancy);
         });
}

std::vector<CpuUser> Occupancy::CpuUsersOf(Slot slot,
                                           absl::FunctionRef<bool(RunIndex)> ignored) const {
  std::vector<CpuUser> users;
  for (const NodeHold& hold : view_.held_resources.node(slot).holds) {
    const Run& run = view_.held_resources.runs()[hold.run];
    if (run.keeps_cpus() && !ignored(hold.run)) {
      users.push_back({&hold.share->cpus, run.tenancy.cpu_sharers});
    }
  }
  for (const Started& started : StartedOn(slot)) {
    users.push_back({&started.share->cpus, started.tenancy.cpu_sharers});
  }
  return users;
}

void Occupancy::TakeNeighbours(const Allocation& allocation, const Tenancy& tenancy) {
  for (NodeShare& made : NeighbourShares(*view_.inventory, allocation)) {
    const NodeShare& share =
        *neighbour_shares_.emplace_back(std::make_unique<const NodeShare>(std::move(made)));
    Take(share, tenancy, view_.inventory->AmountsOf(share));
  }
}

void Occupancy::Take(const NodeShare& share, const Tenancy& tenancy, Amounts consumed) {
  const Slot slot = view_.inventory->SlotOf(share.node);
  started_exclusive_user_ = started_exclusive_user_ || tenancy.exclusive_to_user;
  started_cpu_sharer_ = started_cpu_sharer_ || tenancy.cpu_sharers > 1;
  // Free CPUs are taken before any that are shared or preempted.
  consumed[kCpus] = std::min(consumed[kCpus], FreeOn(slot).amounts[kCpus]);
  if (view_.held_resources.usable().Test(slot)) free_cpus_ -= consumed[kCpus];
  latest_ = Taken{.by = {&share, tenancy}, .consumed = std::move(consumed)};
}

void Occupancy::Enter() const {
  const NodeShare& share = *latest_->by.share;
  const Slot slot = view_.inventory->SlotOf(share.node);
  const auto [entry, added] = changed_.try_emplace(slot);
  ChangedNode& node = entry->second;
  if (added) node.free = view_.held_resources.node(slot).free;
  node.started.push_back(latest_->by);
  node.free.cpus -= share.cpus;
  node.free.amounts[kCpus] -= latest_->consumed[kCpus];
  TakeMemoryAndGres(view_.inventory->config().node(share.node), share, latest_->consumed,
                    node.free);
  latest_.reset();

  if (!open_) {
    open_ = view_.held_resources.open();
    idle_ = view_.held_resources.idle();
  }
  idle_->Clear(slot);
  if (node.free.amounts[kCpus] == 0) open_->Clear(slot);
}

}  // namespace hpcsched::planning
