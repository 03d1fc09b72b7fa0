#include "step/mpi/mpi_exchange.h"

#include <utility>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"

namespace hpcsched::step {

absl::Status MpiExchange::StartPmix() {
  absl::StatusOr<std::unique_ptr<PmixServer>> started =
      StartPmixServer(plan_, node_, scratch_dir_, *this);
  if (started.ok()) {
    pmix_ = *std::move(started);
  } else if (!plan_.pmix_guessed) {
    return started.status();
  } else if (node_.id == 0) {
    callers_.Report(NodeWarning{.text = absl::StrCat(node_.name, ": Open MPI will not start: ",
                                                     started.status().message())});
  }
  return absl::OkStatus();
}

absl::StatusOr<os::Fd> MpiExchange::Prepare(TaskSpec& task) {
  if (plan_.pmix && task.rank == node_.ranks.front()) RETURN_IF_ERROR(StartPmix());
  if (pmix_) RETURN_IF_ERROR(pmix_->AddTask(task.rank, task.environment));
  if (!plan_.pmi) return os::Fd();
  ASSIGN_OR_RETURN(os::Fd socket, pmi_.AddTask(task.rank));
  task.pmi_socket = socket.get();
  return socket;
}

bool MpiExchange::Drop(uint32_t rank) {
  const bool pmix_open = pmix_ && pmix_->Drop(rank);
  return pmi_.Drop(rank) || pmix_open;
}

void MpiExchange::Watch(launch::Poller& poller) {
  pmi_.Watch(poller);
  if (pmix_) pmix_->Watch(poller);
}

void MpiExchange::EnterFence() {
  if (!std::exchange(fence_announced_, true)) callers_.Report(FenceEntered());
}

void MpiExchange::Advance() {
  if (!reached_) return;
  const std::optional<std::string> below = branches_.TakeFence();
  if (!below) return;
  callers_.Report(FenceReached{.data = *std::move(reached_) + *below});
  reached_.reset();
}

void MpiExchange::Release(const FenceReleased& released) {
  fence_announced_ = false;
  if (pmi_.at_fence()) {
    pmi_.ReleaseFence(released.data);
  } else if (pmix_) {
    pmix_->ReleaseFence(released.data);
  }
}

bool MpiExchange::Deliver(const PeerMessage& message) {
  if (message.to != node_.id) return branches_.Route(message);
  if (pmix_) pmix_->Receive(message);
  return true;
}

void MpiExchange::SendToPeer(PeerMessage message) {
  if (!Deliver(message)) callers_.Report(std::move(message));
}

void MpiExchange::DeliverFromParent(const PeerMessage& message) { Deliver(message); }

}  // namespace hpcsched::step
