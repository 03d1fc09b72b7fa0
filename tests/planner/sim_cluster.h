// The planner in virtual time, with no controller around it. Every start is audited, and a fault
// fails the present test.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "planner/audit.h"
#include "sched/plan.h"
#include "sched/sched_state.h"

namespace hpcsched::test {

// A Monday, at midnight.
inline constexpr absl::Time kEpoch = absl::FromUnixSeconds(1'704'067'200);

struct SimSetup {
  std::string slurm_conf;
  std::string gres_conf;
  std::string topology_conf;
  // Null for those that the configuration names.
  std::shared_ptr<SchedulingPolicy> policy;
  std::shared_ptr<const SelectPlugin> select;
};

// Nodes n1 to nN in the default partition "main", and then `extra_lines`.
SimSetup Nodes(int count, absl::string_view hardware = "CPUs=4 RealMemory=4000",
               absl::string_view extra_lines = "");

struct SimJob {
  UserId user;
  int64_t elements = 1;
  std::optional<absl::Duration> run_time;  // Its time limit, if unset or longer.
};

class SimCluster {
 public:
  // Preempted jobs take this long to go.
  static constexpr absl::Duration kCleanup = absl::Seconds(30);

  explicit SimCluster(const SimSetup& setup);

  // Takes the words of request_words.h. Nothing is planned until time passes.
  absl::StatusOr<JobId> TrySubmit(absl::string_view words, SimJob job = {});
  JobId Submit(absl::string_view words, SimJob job = {}) { return TrySubmit(words, job).value(); }
  // Submits and plans, and returns the job's nodes; none if it has to wait.
  std::string Start(absl::string_view words, SimJob job = {});
  void Cancel(JobId job);
  void SetUsable(absl::string_view nodes, bool usable);
  void AddReservation(Reservation reservation);

  // Each begins with a pass, and makes one after every event.
  void Plan() { RunFor(absl::ZeroDuration()); }
  void RunFor(absl::Duration duration);
  void RunUntilIdle() { RunFor(absl::Hours(24 * 365)); }

  absl::Time now() const { return now_; }
  const Config& config() const { return *config_; }
  SchedState& state() { return state_; }
  SchedulingPolicy& policy() { return *policy_; }
  const hpcsched::Plan& plan() const { return plan_; }
  JobId last_job() const { return last_job_; }

  // The victims of preemption, in order.
  const std::vector<JobId>& preempted() const { return preempted_; }

  // One for each component, element and requeue, in the order of their starts.
  std::vector<const AuditedRun*> RunsOf(JobId job) const;
  // These are about the first. Minutes count from the epoch, and -1 is never.
  std::string NodesOf(JobId job) const;
  const NodeShare& ShareOf(JobId job, size_t position = 0) const;
  double StartOf(JobId job) const;
  double PlannedStartOf(JobId job) const;
  std::string ReasonOf(JobId job) const;

  // Called with each plan before it is carried out.
  std::function<void(const hpcsched::Plan&)> on_plan;

 private:
  struct Submitted {
    QueuedJob queued;
    std::optional<absl::Duration> run_time;
    int64_t waiting = 0;
  };
  struct Active {
    AuditedRun* run = nullptr;
    absl::Time end;
    absl::Time limit;
    absl::Time suspended_at;
    absl::Duration left;  // Of its run time, while it is suspended.
    bool requeue = false;
  };

  void MakePass();
  void Begin(const PlannedStart& start);
  void Preempt(const Preemption& preemption);
  void EndDueRuns();
  void RefreshReservations();
  void Note(const std::vector<std::string>& faults) const;

  ConfigPtr config_;
  std::shared_ptr<SchedulingPolicy> policy_;
  SchedState state_;
  absl::Time now_ = kEpoch;
  hpcsched::Plan plan_;
  JobId last_job_;
  std::map<JobId, Submitted> jobs_;
  std::deque<AuditedRun> runs_;
  std::vector<std::shared_ptr<const JobRequest>> started_requests_;
  std::map<RunId, Active> active_;
  std::vector<Reservation> reservations_;
  Bitstring down_;
  std::vector<JobId> preempted_;
};

}  // namespace hpcsched::test
