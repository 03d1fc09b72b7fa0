#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include <absl/status/statusor.h>

#include "launch/tree/branches.h"
#include "launch/tree/poller.h"
#include "protocol/launch.h"
#include "step/callers.h"
#include "step/mpi/fabric.h"
#include "step/mpi/pmi_server.h"
#include "step/mpi/pmix_relay.h"
#include "step/mpi/pmix_server.h"
#include "step/task_process.h"

namespace hpcsched::step {

// A supervisor's part in MPI start-up: its servers for the local tasks, and the traffic between
// them and the other nodes' servers.
class MpiExchange final : private MpiFabric {
 public:
  // The references must outlive this.
  MpiExchange(const StepPlan& plan, const TreeNode& node, std::string scratch_dir, Callers& callers,
              launch::Branches& branches)
      : plan_(plan),
        node_(node),
        scratch_dir_(std::move(scratch_dir)),
        callers_(callers),
        branches_(branches),
        pmi_(plan, node, *this) {}

  // Tells the task how to reach the servers. The socket that is returned, if any, is the task's
  // end.
  absl::StatusOr<os::Fd> Prepare(TaskSpec& task);
  // The task has ended. True if it had begun to use MPI and not finalized.
  bool Drop(uint32_t rank);

  // It can be started only once in a process.
  bool has_started_libpmix() const { return has_started_libpmix_; }

  void Watch(launch::Poller& poller);
  // Tells the parent once this node and all below it have reached the fence.
  void Advance();
  void Release(const FenceReleased& released);

  // Both also for what comes from other nodes.
  void EnterFence() override;
  void SendToPeer(PeerMessage message) override;
  void DeliverFromParent(const PeerMessage& message);

 private:
  void Join(uint32_t rank) override;
  void CheckAttendance();
  void ReachFence(std::string data) override { reached_ = std::move(data); }
  void Abort(MpiAborted aborted) override { callers_.Report(std::move(aborted)); }
  absl::Status StartPmix();
  absl::Status OfferPmix();
  absl::Status StartPmixLate();
  absl::Status AnswerPmixCalls();
  void FailWithoutPmix(const absl::Status& cause);
  bool Deliver(const PeerMessage& message);

  const StepPlan& plan_;
  const TreeNode& node_;
  std::string scratch_dir_;
  Callers& callers_;
  launch::Branches& branches_;
  PmiServer pmi_;
  std::unique_ptr<PmixServer> pmix_;
  bool has_started_libpmix_ = false;  // Even if in vain.
  // For PMIx on demand.
  PmixRelay relay_;
  Environment library_variables_;
  bool pmix_failed_ = false;

  std::set<uint32_t> joined_;  // Of the tasks that still run.
  bool one_never_joined_ = false;
  bool fence_announced_ = false;
  std::optional<std::string> reached_;
};

}  // namespace hpcsched::step
