// A virtual cluster, with a verb for each thing that users and administrators do to it. Every verb
// lets the cluster settle.
#pragma once

#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

#include "support/virtual_cluster.h"

namespace hpcsched::test {

SubmitRequest Batch(JobRequest request);
JobRequest WholeNodes(int nodes, absl::Duration limit = absl::Hours(1));

class Operator : public VirtualCluster {
 public:
  // Two nodes of two CPUs and two GPUs in partition "main", and then `extra_lines`.
  explicit Operator(absl::string_view extra_lines = "",
                    const std::vector<std::string>& more_hosts = {});
  static std::string Conf(absl::string_view extra_lines);

  Ticket Ask(Request request, UserId user = kUser);
  // The refusal or the first failure, if any.
  absl::Status Do(Request request, UserId user = kUser);
  absl::Status StatusOf(Ticket ticket) const;
  absl::Status Reconfigure(absl::string_view slurm_conf);
  JobId Submit(JobRequest request = {}, UserId user = kUser);
  JobId IdFrom(Ticket submission) const;
  absl::Status Act(JobAction action, absl::string_view ids, UserId user = kUser);
  absl::Status Act(JobAction action, JobId id, UserId user = kUser);
  void Restart();

  // Ends every running process of that work item, on all nodes.
  void Exit(JobId id, int code = 0, StepId step = StepId::Batch(), WorkKind kind = WorkKind::kStep);
  // As srun does, once it has its step.
  void Launch(const StepGrant& grant);

  // The last stored record.
  const Job& job(JobId id) const;
  JobId Element(JobId array, uint32_t index) const;
  // Such as "RUNNING", or "PENDING Dependency" where the core holds the job back.
  std::string State(JobId id) const;
  NodeRecord NodeState(size_t index);
  // Of the job's batch script on its first node.
  const VirtualProcess& Script(JobId id);
  size_t TimesBegun(JobId id, WorkKind kind = WorkKind::kStep);

  template <typename Kind>
  std::vector<Kind> Heard(Ticket ticket) {
    std::vector<Kind> heard;
    for (const Notice& notice : NoticesTo(ticket)) {
      if (const auto* match = std::get_if<Kind>(&notice)) heard.push_back(*match);
    }
    return heard;
  }
};

}  // namespace hpcsched::test
