#include "core/requests.h"

#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "base/status_macros.h"
#include "core/accounts/authority.h"
#include "core/admin/account_edits.h"
#include "core/admin/audit.h"
#include "core/admin/configuration.h"
#include "core/admin/dynamic_nodes.h"
#include "core/admin/edits.h"
#include "core/admin/job_import.h"
#include "core/admin/shutdown.h"
#include "core/admin/suspend_exclusions.h"
#include "core/admin/upkeep.h"
#include "core/jobs/clients.h"
#include "core/jobs/crontabs.h"
#include "core/jobs/ending.h"
#include "core/jobs/job_actions.h"
#include "core/jobs/job_amendment.h"
#include "core/jobs/job_selection.h"
#include "core/jobs/job_update.h"
#include "core/jobs/submission.h"
#include "core/scheduling/reservations.h"
#include "core/state/notices.h"
#include "core/state/records.h"
#include "core/state/tracing.h"
#include "core/steps/steps.h"

namespace hpcsched::core {
namespace {

// These reply for themselves, perhaps later, unless they return an error.
absl::Status Perform(ClusterState& state, const Call& call, SubmitRequest& r) {
  return Submit(state, call, std::move(r));
}
absl::Status Perform(ClusterState& state, const Call& call, WatchRequest& r) {
  return Watch(state, call, r);
}
absl::Status Perform(ClusterState& state, const Call& call, CreateStepRequest& r) {
  return CreateStep(state, call, r);
}
absl::Status Perform(ClusterState& state, const Call& call, EditAccountsRequest& r) {
  ASSIGN_OR_RETURN(AccountsEdited reply, EditAccounts(state, call, r));
  SendReply(state, call.peer, call.id, std::move(reply));
  return absl::OkStatus();
}
absl::Status Perform(ClusterState& state, const Call& call, JoinRequest& r) {
  Join(state, {.peer = call.peer, .id = call.id, .caller = call.caller, .request = std::move(r)});
  return absl::OkStatus();
}

// Each gives the reply that its request declares. A Status stands for DoneReply.
struct Handlers {
  ClusterState& state;
  const Call& call;

  auto operator()(const FinishStepRequest& r) const { return FinishStep(state, call, r); }
  auto operator()(const ReleaseRequest& r) const { return Release(state, call, r); }
  absl::StatusOr<JobsReply> operator()(const JobActionRequest& r) const {
    return call.filtered ? HoldOrReleaseFiltered(state, call, r) : ActOnJobs(state, call, r);
  }
  auto operator()(const UpdateJobRequest& r) const { return UpdateJobs(state, call, r); }
  auto operator()(const UpdateNodesRequest& r) const { return UpdateNodes(state, *call.caller, r); }
  auto operator()(const CreateNodesRequest& r) const { return CreateNodes(state, *call.caller, r); }
  auto operator()(const DeleteNodesRequest& r) const { return DeleteNodes(state, r); }
  auto operator()(const EditPartitionRequest& r) const { return EditPartition(state, r); }
  auto operator()(const SetLoggingRequest& r) const { return SetLogging(state, *call.caller, r); }
  auto operator()(const StepDownRequest& /*request*/) const { return StepDown(state); }
  auto operator()(const SetDampeningRequest& r) const { return SetDampening(state, r.factor); }
  auto operator()(const SetCrontabRequest& r) const { return SetCrontab(state, call, r); }
  auto operator()(const SetSuspendExclusionsRequest& r) const {
    return SetSuspendExclusions(state, r);
  }
  auto operator()(const AmendJobsRequest& r) const { return AmendJobs(state, call, r); }
  absl::StatusOr<DoneReply> operator()(const EditReservationRequest& r) const {
    ASSIGN_OR_RETURN(std::string name, EditReservation(state, r));
    return DoneReply{std::move(name)};
  }
  absl::StatusOr<DoneReply> operator()(const ReconfigureRequest& /*request*/) const {
    if (!call.config) return absl::UnimplementedError("this controller has no file to read");
    RETURN_IF_ERROR(call.config->status());
    ASSIGN_OR_RETURN(std::vector<std::string> warnings, Reconfigure(state, **call.config));
    ResetSuspendExclusions(state);
    return DoneReply{.warnings = std::move(warnings)};
  }
  absl::Status operator()(const ResetStatisticsRequest& /*request*/) const {
    Statistics& counts = state.statistics;
    counts = {.since = state.now,
              .backfilled_before = counts.backfilled_before + counts.backfilled};
    return absl::OkStatus();
  }
  absl::Status operator()(const PurgeHistoryRequest& r) const {
    PurgeHistory(state, r.age);
    return absl::OkStatus();
  }
  auto operator()(const ImportJobsRequest& r) const { return ImportJobs(state, call, r); }
  // The driver keeps the events, and answers for them.
  absl::StatusOr<EventPage> operator()(const EventsRequest& /*request*/) const {
    return absl::UnimplementedError("this controller keeps no events");
  }
  absl::Status operator()(const ShutdownRequest& r) const {
    ShutDown(state, *call.caller, r);
    return absl::OkStatus();
  }
};

template <typename Kind>
absl::Status Perform(ClusterState& state, const Call& call, Kind& request) {
  const Audit audit(state, *call.caller);
  auto outcome = Handlers{state, call}(request);
  ReplyOf<Kind> reply;
  if constexpr (std::is_same_v<decltype(outcome), absl::Status>) {
    RETURN_IF_ERROR(outcome);
    reply = DoneReply();
  } else {
    ASSIGN_OR_RETURN(reply, std::move(outcome));
  }
  if constexpr (std::is_same_v<ReplyOf<Kind>, JobsReply>) {
    if (call.progress && call.progress->paused) {
      // With the commit of its first change, as a crash may cut the rest off.
      if (call.progress->reply.affected > 0 && !std::exchange(call.progress->is_on_record, true)) {
        RecordTransactions(state, *call.caller, call.id,
                           AsBegun(TransactionsOf(audit, request, {.affected = 1})));
      }
      return absl::OkStatus();
    }
  }
  RecordTransactions(state, *call.caller, call.id, TransactionsOf(audit, request, reply));
  SendReply(state, call.peer, call.id, std::move(reply));
  return absl::OkStatus();
}

template <typename Kind>
absl::Status Dispatch(ClusterState& state, const Call& call, Kind& request) {
  if (Kind::Terms::kNeeds == AdminLevel::kOperator)
    RETURN_IF_ERROR(CheckOperator(state, *call.caller));
  if (Kind::Terms::kNeeds == AdminLevel::kAdministrator)
    RETURN_IF_ERROR(CheckAdministrator(state, *call.caller));
  return Perform(state, call, request);
}

}  // namespace

absl::Status CarryOut(ClusterState& state, Call& call) {
  return std::visit([&](auto& request) { return Dispatch(state, call, request); }, call.request);
}

}  // namespace hpcsched::core
