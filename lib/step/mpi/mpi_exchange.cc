#include "step/mpi/mpi_exchange.h"

#include <utility>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"

namespace hpcsched::step {

absl::Status MpiExchange::StartPmix() {
  has_started_libpmix_ = true;
  ASSIGN_OR_RETURN(pmix_, StartPmixServer(plan_, node_, scratch_dir_, *this));
  return absl::OkStatus();
}

absl::Status MpiExchange::OfferPmix() {
  if (!plan_.pmix_on_demand) return StartPmix();
  if (const absl::Status opened = relay_.Open(plan_, node_, scratch_dir_);
      !opened.ok() && plan_.tasks > 1) {
    callers_.Report(NodeWarning{
        .text = absl::StrCat(node_.name, ": Open MPI would not start: ", opened.message())});
  }
  return absl::OkStatus();
}

absl::Status MpiExchange::StartPmixLate() {
  if (pmix_) return absl::OkStatus();
  RETURN_IF_ERROR(StartPmix());
  for (const uint32_t rank : node_.ranks) RETURN_IF_ERROR(pmix_->AddTask(rank, library_variables_));
  return absl::OkStatus();
}

absl::Status MpiExchange::AnswerPmixCalls() {
  ASSIGN_OR_RETURN(const bool called, relay_.Accept());
  if (!called) return absl::OkStatus();
  RETURN_IF_ERROR(StartPmixLate());
  return relay_.Connect(library_variables_);
}

void MpiExchange::FailWithoutPmix(const absl::Status& cause) {
  if (cause.ok() || std::exchange(pmix_failed_, true)) return;
  // A task that is turned away goes on as a world of one, which is right only if it is the only
  // one.
  if (plan_.tasks > 1) {
    Abort({.rank = node_.ranks.front(), .exit_code = 1, .message = std::string(cause.message())});
    return;
  }
  callers_.Report(NodeWarning{.text = absl::StrCat(node_.name, ": ", cause.message())});
  relay_.Close();
}

absl::StatusOr<os::Fd> MpiExchange::Prepare(TaskSpec& task) {
  if (plan_.pmix && task.rank == node_.ranks.front()) RETURN_IF_ERROR(OfferPmix());
  if (pmix_) RETURN_IF_ERROR(pmix_->AddTask(task.rank, task.environment));
  if (relay_.listener()) relay_.AddTask(task.rank, task.environment);
  if (!plan_.pmi) return os::Fd();
  ASSIGN_OR_RETURN(os::Fd socket, pmi_.AddTask(task.rank));
  task.pmi_socket = socket.get();
  return socket;
}

bool MpiExchange::Drop(uint32_t rank) {
  const bool pmix_open = pmix_ && pmix_->Drop(rank);
  const bool pmi_open = pmi_.Drop(rank);
  if (joined_.erase(rank) == 0) one_never_joined_ = true;
  CheckAttendance();
  return pmi_open || pmix_open;
}

void MpiExchange::Join(uint32_t rank) {
  joined_.insert(rank);
  CheckAttendance();
}

// A node's ranks first wait for each other, in libpmix or in shared memory, where it does not show.
void MpiExchange::CheckAttendance() {
  if (one_never_joined_ && !joined_.empty()) EnterFence();
}

void MpiExchange::Watch(launch::Poller& poller) {
  pmi_.Watch(poller);
  if (pmix_) pmix_->Watch(poller);
  relay_.Watch(poller);
  if (relay_.listener() && !pmix_failed_)
    poller.Watch(relay_.listener().get(), POLLIN, [this] { FailWithoutPmix(AnswerPmixCalls()); });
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
  if (message.to != node_.id) return branches_.Route(message.to, message);
  if (relay_.listener() && !pmix_failed_) FailWithoutPmix(StartPmixLate());
  if (pmix_) pmix_->Receive(message);
  return true;
}

void MpiExchange::SendToPeer(PeerMessage message) {
  if (!Deliver(message)) callers_.Report(std::move(message));
}

void MpiExchange::DeliverFromParent(const PeerMessage& message) { Deliver(message); }

}  // namespace hpcsched::step
