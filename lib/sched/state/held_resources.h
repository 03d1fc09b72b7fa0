// What running jobs hold, node by node, and until when. A copy shares the chunks that do not
// change.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>

#include "sched/sched_state.h"
#include "sched/state/job_details.h"
#include "sched/state/shared_table.h"
#include "sched/ticks.h"
#include "select/node_share.h"

namespace hpcsched::planning {

// A position in HeldResources::runs().
using RunIndex = uint32_t;

// How a run gets along with the others on its nodes.
struct Tenancy {
  UserId user;
  int tier = 0;
  int cpu_sharers = 1;
  bool exclusive_to_user = false;

  // Whether the two may not be on one node, whatever room it has.
  bool KeepsOut(const Tenancy& other) const {
    return user != other.user && (exclusive_to_user || other.exclusive_to_user);
  }

  static Tenancy Of(const selection::Demand& demand, UserId user) {
    return {user, demand.partition->priority_tier, demand.cpu_sharers, demand.exclusive_to_user};
  }
};

struct Run {
  RunId id;
  Tenancy tenancy;
  absl::Time started;
  Tick end = kNever;
  PreemptMode preempt_mode = PreemptMode::kOff;
  bool ending = false;
  std::optional<SuspendCause> suspended;
  int64_t cpus = 0;
  std::shared_ptr<const Allocation> allocation;  // Null in an unused entry.
  // Set under --exclusive=topo, to what the job was given. `allocation` then also has its nodes'
  // neighbours, as shares without a task.
  std::shared_ptr<const Allocation> granted;
  std::shared_ptr<const JobRequest> request;
  bool may_requeue = false;
  std::optional<Tick> predicted_end;
  LicenseCounts licenses;
  accounting::TermsPtr terms;  // Set if it is its QOS that decides who may preempt it.

  bool keeps_cpus() const { return suspended != SuspendCause::kAdministrator; }
};

// A run's part of one node. Small and trivial, because a node may have thousands.
struct NodeHold {
  Tick end = kNever;
  const NodeShare* share = nullptr;
  RunIndex run = 0;
  int32_t freed_cpus = 0;  // At its end. Fewer than it has, if a later hold has some of them too.
  int64_t memory = 0;
};

struct NodeUse {
  selection::FreeParts free;
  std::vector<NodeHold> holds;  // By their ends.
  bool has_overlaps = false;    // Some CPU belongs to several holds.
  bool withholds_devices = false;
};

// The CPUs that one run uses of a node.
struct CpuUser {
  const Bitstring* cpus = nullptr;
  int cpu_sharers = 1;
};

// Those of `all` that a job with `cpu_sharers` may use beside `users`, and that at most
// `most_users` of them use.
Bitstring CpusOpenTo(const Bitstring& all, std::span<const CpuUser> users, int cpu_sharers,
                     int most_users);

class HeldResources {
 public:
  explicit HeldResources(const Inventory& inventory);

  const NodeUse& node(Slot slot) const { return nodes_[slot]; }
  const SharedTable<Run>& runs() const { return runs_; }
  const std::vector<RunIndex>& license_holders() const { return *license_holders_; }
  const LicenseCounts& free_licenses() const { return free_licenses_; }

  // Sets of slots: those that may get jobs; of them, those with a free CPU; and with all free.
  const Bitstring& usable() const { return usable_; }
  const Bitstring& open() const { return open_; }
  const Bitstring& idle() const { return idle_; }
  int64_t free_cpus() const { return free_cpus_; }  // On usable nodes.

  bool has_suspended_runs() const { return suspended_runs_ > 0; }
  bool has_withheld_devices() const { return withholding_nodes_ > 0; }
  bool has_exclusive_users() const { return user_exclusive_runs_ > 0; }
  bool has_cpu_sharers() const { return sharing_runs_ > 0; }
  bool has_predictions() const { return predicted_runs_ > 0; }
  bool HasPreemptableBelow(int tier) const {
    return !preemptable_by_tier_.empty() && preemptable_by_tier_.begin()->first < tier;
  }

  // Fills the unused entry `index`, or appends if that is runs().size().
  void Add(RunIndex index, Run run);
  // For all but the allocation and the licences.
  void Change(RunIndex index, absl::FunctionRef<void(Run&)> change);
  void Predict(RunIndex index, Tick end);
  void ReleaseNode(RunIndex index, NodeIndex node);
  void Remove(RunIndex index);
  void SetUsable(Slot slot, bool usable);
  void WithholdDevices(Slot slot, bool withhold);

 private:
  void Attach(RunIndex index, const NodeShare& share);
  // False if it was not there.
  bool Detach(RunIndex index, const NodeShare& share);
  void RecountCpus(Slot slot, NodeUse& use) const;
  void NoteFreeCpus(Slot slot, int64_t before);
  void Tally(const Run& run, int sign);

  const Inventory* inventory_;
  SharedTable<NodeUse> nodes_;
  SharedTable<Run> runs_;
  CopyOnWrite<std::vector<RunIndex>> license_holders_;
  LicenseCounts free_licenses_;
  Bitstring usable_;
  Bitstring open_;
  Bitstring idle_;
  int64_t free_cpus_ = 0;
  int suspended_runs_ = 0;
  int withholding_nodes_ = 0;
  int user_exclusive_runs_ = 0;
  int sharing_runs_ = 0;
  int predicted_runs_ = 0;
  std::map<int, int> preemptable_by_tier_;
};

}  // namespace hpcsched::planning
