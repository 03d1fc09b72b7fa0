// The plainest planner that makes the same decisions as the real one: a list of time slices, each
// with a bitmap of nodes, and a search that tries every slice in turn. It is the reference for the
// property tests and the baseline of the benchmark.
//
// It shares the select library with the real planner, and nothing of its timeline. It knows nothing
// of preemption, shared CPUs or exclusive users. For all but the plainest reservations it asks
// NaiveClaims what is free, and the slices only say when that may change.
#pragma once

#include <cstdlib>
#include <optional>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "hpcsched/policy.h"
#include "planner/naive_claims.h"
#include "sched/state/view.h"
#include "select/placement.h"

namespace hpcsched::test {

class NaivePass final : public Pass {
 public:
  struct Part {
    planning::Tick length = 0;
    selection::Placement placement;
    selection::Placement kept;  // The same, and what it keeps idle.
    const planning::SetAside* inside = nullptr;
  };
  // A start or a reservation, of a job or of one element of an array.
  struct Entry {
    JobId job;
    planning::Tick start = 0;
    std::vector<Part> parts;
  };

  NaivePass(const SchedView& view, absl::Time now);

  const std::vector<Entry>& starts() const { return starts_; }
  const std::vector<Entry>& reservations() const { return reservations_; }

  absl::Time now() const override { return planning::ToTime(now_); }
  const Config& config() const override { return inventory_.config(); }
  PendingJobs pending() const override { return view_.queue.jobs(); }
  int64_t free_cpus() const override;
  int64_t max_startable_cpus() const override { return view_.total_cpus; }
  bool CanStart(const PendingJob& job) override;
  std::optional<absl::Time> Earliest(const PendingJob& job, const SlotOptions& options) override;
  absl::Status Start(const PendingJob& job) override;
  std::optional<absl::Time> Reserve(const PendingJob& job, const SlotOptions& options) override;
  bool wants_forecast() const override { return true; }
  void WakeAt(absl::Time /*time*/) override {}
  bool ShouldStop() override { return false; }

  // The policies that it is compared under use none of these.
  std::vector<RunningJob> running() const override { std::abort(); }
  ResourceAmounts FreeOn(NodeIndex /*node*/) const override { std::abort(); }
  ResourceAmounts Free() const override { std::abort(); }
  ResourceAmounts Total() const override { std::abort(); }
  bool CanStart(const PendingJob& /*job*/, const SlotOptions& /*options*/) override {
    std::abort();
  }
  absl::Status Start(const PendingJob& /*job*/, const SlotOptions& /*options*/) override {
    std::abort();
  }
  absl::Status ExpectEnd(JobId /*job*/, absl::Time /*end*/) override { std::abort(); }
  PlanMark Mark() const override { std::abort(); }
  absl::Status GoBackTo(PlanMark /*mark*/) override { std::abort(); }

 private:
  class ListedOffers;

  // Each lasts until the next. The bitmaps leave out the nodes that are down or set aside.
  struct Slice {
    planning::Tick start = 0;
    Bitstring idle;
    Bitstring open;             // With a free CPU.
    std::vector<int32_t> free;  // Amounts, node after node; empty if all jobs take whole nodes.
    planning::LicenseCounts licenses;
    Bitstring used;  // By a job or a reservation, whether or not the node is down.
  };

  size_t Split(planning::Tick time);
  selection::Amounts FreeIn(const Slice& slice, selection::Slot slot) const;
  void Take(planning::Window window, const selection::Placement& placement,
            const planning::LicenseCounts& licenses);
  // With all CPUs of the other nodes in its blocks, for a job that shares no block.
  selection::Placement WithItsBlocks(selection::Placement placement) const;
  void Enter(const PendingJob& job, const Entry& entry);

  bool HasLicenses(const planning::JobDetails& job, size_t first, planning::Tick end) const;
  std::optional<selection::Amounts> LeastByClaims(selection::Slot slot, size_t first,
                                                  planning::Tick end) const;
  bool IsIdleIn(const Slice& slice, selection::Slot slot) const;
  bool FindRoomyNodes(const planning::Way& way, size_t first, planning::Tick end);
  std::vector<selection::Slot> InOrderOfPreference(const planning::Way& way, size_t first) const;
  std::optional<Part> PlaceWay(const planning::JobDetails& job, const planning::Way& way,
                               size_t first, planning::Tick start,
                               const selection::RemainingOffers::Taken& taken, bool as_planned);
  std::optional<Entry> FitAt(const PendingJob& job, size_t first, planning::Tick start);
  std::optional<Entry> FitComponents(const PendingJob& job, size_t first, planning::Tick start,
                                     bool as_planned);
  std::optional<Entry> FitLater(const PendingJob& job, planning::Window starts);
  bool FitsUsableNodes(const planning::JobDetails& job) const;

  const SchedView& view_;
  const selection::Inventory& inventory_;
  planning::Tick now_;
  size_t stride_ = 0;
  std::vector<Slice> slices_;
  std::vector<planning::Tick> first_reserved_;
  Bitstring roomy_;  // What FindRoomyNodes found last.
  std::optional<NaiveClaims> claims_;
  const planning::SetAside* inside_ = nullptr;  // Of the way that is being placed.
  absl::flat_hash_map<JobId, int64_t> started_;
  absl::flat_hash_map<JobId, bool> reserved_;
  std::vector<Entry> starts_;
  std::vector<Entry> reservations_;
};

// Backfill with no short cuts: every job is tried, and the first `depth` that wait are reserved.
void PlanNaively(Pass& pass, int depth);

}  // namespace hpcsched::test
