// A workload's jobs as the users of a simulated cluster, and its outages as the administrator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "hpcsched/simulate.h"
#include "sched/state/shared_table.h"
#include "sim/metrics/cpu_numbers.h"
#include "sim/metrics/fragmentation.h"
#include "sim/replay/driver.h"
#include "sim/workloads/requests.h"

namespace hpcsched::sim {

inline constexpr absl::Time kWorkloadOrigin = absl::UnixEpoch();

// A copy shares what the two do not change.
class WorkloadReplay final : public JobSource {
 public:
  static absl::Status Check(const Workload& workload, const SimulationOptions& options,
                            const Config& config);
  // The arguments have to pass Check.
  WorkloadReplay(std::shared_ptr<const Workload> workload, const SimulationOptions& options,
                 ConfigPtr config);

  bool HasWork() const override {
    return records_.size() < script_->order.size() || !live_.empty();
  }
  absl::Time NextCall() const override { return next_call_; }
  void MakeNextCall(Driver& driver) override;
  void Answered(RequestId request, const Reply& reply) override;
  RunCourse Started(const Job& job) override;
  void Ended(const Job& job) override;

  std::optional<size_t> PositionOf(JobId job) const;
  // From the first call on it is added to, and the caller empties it.
  std::vector<SimulatedJob>& ended() { return ended_ ? *ended_ : ended_.emplace(); }
  // Once the driver can do no more.
  absl::StatusOr<Simulation> Result(Controller& core, const Driver& driver);

 private:
  struct NodeChange {
    absl::Duration time;
    NodeIndex node;
    bool fails = false;
  };
  // What is known from the beginning.
  struct Script {
    Script(std::shared_ptr<const Workload> jobs, const WarmUp& warm_up, ConfigPtr machine);

    std::shared_ptr<const Workload> workload;
    ConfigPtr config;
    CpuNumbers cpu_numbers;
    std::vector<size_t> order;  // For each turn, the position in the workload.
    size_t first_counted = 0;   // A turn.
    absl::Duration end_of_warm_up;
    std::vector<NodeChange> node_changes;
  };
  // A job that the core has.
  struct Live {
    size_t turn = 0;
    absl::Duration saved;   // By checkpoints, in time at its stated size.
    absl::Duration needed;  // By its present run.
    bool overruns = false;  // It is cut at its limit.
    std::shared_ptr<const Allocation> allocation;
  };

  const WorkloadJob& JobAt(size_t turn) const {
    return script_->workload->jobs[script_->order[turn]];
  }
  absl::Time NextSubmission() const;
  absl::Time NextNodeChange() const;
  void ChangeNode(Driver& driver);
  void Submit(Driver& driver);
  void EndRun(const Finished& finished, Live& live);
  void Drop(absl::string_view reason);
  void CountOver();

  std::shared_ptr<const Script> script_;
  bool keeps_cpu_ranges_;
  std::optional<absl::Duration> checkpoint_interval_;
  std::function<void(int64_t)> on_progress_;
  RequestMaker requests_;
  GpuFragmentation fragmentation_;

  planning::SharedTable<SimulatedJob> records_;  // By turn, of the jobs that have arrived.
  planning::SharedTable<SimulatedJob> earlier_runs_;
  absl::flat_hash_map<JobId, Live> live_;
  size_t node_changes_made_ = 0;
  std::optional<std::vector<SimulatedJob>> ended_;
  DroppedJobs dropped_;
  int64_t unreported_ = 0;
  absl::Time next_call_ = std::min(NextSubmission(), NextNodeChange());
};

}  // namespace hpcsched::sim
