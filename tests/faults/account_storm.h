// Accounts in a storm: their set-up and edits, and what must hold of them, judged from the job
// records alone.
#pragma once

#include <set>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "support/virtual_cluster.h"

namespace hpcsched::test {

class AccountStorm {
 public:
  // Gives a number below its argument.
  using Dice = absl::FunctionRef<int(size_t)>;

  explicit AccountStorm(VirtualCluster& cluster) : cluster_(&cluster) {}

  // For the end of slurm.conf.
  static std::string ConfigLines(bool preempt_by_qos);
  static EditAccountsRequest SetUp();
  // Lifts the limits that a job may be too large for.
  static EditAccountsRequest Relief();
  static void ChooseAccountAndQos(Dice below, JobRequest& request);
  EditAccountsRequest SomeEdit(Dice below);

  void Answered(const EditAccountsRequest& request, const Reply& reply);

  // No job starts, or is taken, beyond a limit.
  absl::Status CheckAlways();
  // No edit was lost or refused for its own retry, and each second of each run was charged once.
  absl::Status CheckAtRest() const;

 private:
  VirtualCluster* cluster_;
  int edits_ = 0;
  std::set<RunId> started_;
  std::set<JobId> submitted_;
  std::vector<std::string> added_accounts_;
  absl::Status refusal_;
};

}  // namespace hpcsched::test
