// Puts each change by an administrator, an operator or a coordinator in the log and in the store.
// Every request that has succeeded passes through here, so a new one does not compile until
// TransactionsOf says what it changed.
#pragma once

#include <concepts>
#include <vector>

#include "accounting/records.h"
#include "core/state/cluster_state.h"

namespace hpcsched::core {

// Made before the request is carried out.
struct Audit {
  Audit(const ClusterState& audited, const Identity& author);

  const ClusterState& state;
  const Identity& caller;
  accounting::BookPtr book_before;
  ConfigPtr config_before;
};

// Without their time and author.
using Transactions = std::vector<Transaction>;

Transactions TransactionsOf(const Audit& audit, const JobActionRequest& request,
                            const JobsReply& reply);
Transactions TransactionsOf(const Audit& audit, const UpdateJobRequest& request,
                            const JobsReply& reply);
Transactions TransactionsOf(const Audit& audit, const AmendJobsRequest& request,
                            const DoneReply& reply);
Transactions TransactionsOf(const Audit& audit, const ReleaseRequest& request,
                            const DoneReply& reply);
Transactions TransactionsOf(const Audit& audit, const SetCrontabRequest& request,
                            const DoneReply& reply);
Transactions TransactionsOf(const Audit& audit, const UpdateNodesRequest& request,
                            const DoneReply& reply);
Transactions TransactionsOf(const Audit& audit, const CreateNodesRequest& request,
                            const DoneReply& reply);
Transactions TransactionsOf(const Audit& audit, const DeleteNodesRequest& request,
                            const DoneReply& reply);
// For one that has changed the nodes of the reply.
Transactions TransactionsOf(const Audit& audit, const JoinRequest& request, const JoinReply& reply);
Transactions TransactionsOf(const Audit& audit, const EditPartitionRequest& request,
                            const DoneReply& reply);
Transactions TransactionsOf(const Audit& audit, const EditReservationRequest& request,
                            const DoneReply& reply);
Transactions TransactionsOf(const Audit& audit, const ReconfigureRequest& request,
                            const DoneReply& reply);
Transactions TransactionsOf(const Audit& audit, const SetLoggingRequest& request,
                            const DoneReply& reply);
Transactions TransactionsOf(const Audit& audit, const SetDampeningRequest& request,
                            const DoneReply& reply);
Transactions TransactionsOf(const Audit& audit, const SetSuspendExclusionsRequest& request,
                            const DoneReply& reply);
Transactions TransactionsOf(const Audit& audit, const ResetStatisticsRequest& request,
                            const DoneReply& reply);
Transactions TransactionsOf(const Audit& audit, const ShutdownRequest& request,
                            const DoneReply& reply);
Transactions TransactionsOf(const Audit& audit, const StepDownRequest& request,
                            const DoneReply& reply);
Transactions TransactionsOf(const Audit& audit, const PurgeHistoryRequest& request,
                            const DoneReply& reply);
Transactions TransactionsOf(const Audit& audit, const ImportJobsRequest& request,
                            const JobsImported& reply);

// These are as many as the records that change, so they are made with the edit's draft.
Transactions TransactionsOf(const EditAccountsRequest& request,
                            const accounting::AccountBook& before,
                            const accounting::AccountBook& after,
                            const accounting::BookChanges& changes);

// These are a job's own work, or change nothing.
template <typename Kind>
  requires std::same_as<Kind, FinishStepRequest> || std::same_as<Kind, EventsRequest>
Transactions TransactionsOf(const Audit& /*audit*/, const Kind& /*request*/,
                            const ReplyOf<Kind>& /*reply*/) {
  return {};
}

// For a change that has further turns to come.
Transactions AsBegun(Transactions transactions);

void RecordTransactions(ClusterState& state, const Identity& caller, RequestId request,
                        Transactions transactions);

}  // namespace hpcsched::core
