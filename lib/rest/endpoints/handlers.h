// The handlers of the endpoints. Each reads its fields and writes the keys of its answer. Where one
// serves a list and a single record, ApiCall::name is empty for the list.
#pragma once

#include <absl/status/status.h>

#include "rest/api/api_call.h"

namespace hpcsched::rest {

absl::Status GetJobs(ApiCall& call);
absl::Status GetJobStates(ApiCall& call);
absl::Status GetJobResources(ApiCall& call);
absl::Status GetHistory(ApiCall& call);

absl::Status SubmitJob(ApiCall& call);
absl::Status AllocateJob(ApiCall& call);
absl::Status UpdateJob(ApiCall& call);
absl::Status SignalJob(ApiCall& call);
absl::Status SignalJobs(ApiCall& call);
absl::Status AmendJobs(ApiCall& call);

absl::Status GetPing(ApiCall& call);
absl::Status GetStorePing(ApiCall& call);
absl::Status GetStatistics(ApiCall& call);
absl::Status GetStoreStatistics(ApiCall& call);
absl::Status GetNodes(ApiCall& call);
absl::Status GetPartitions(ApiCall& call);
absl::Status GetReservations(ApiCall& call);
absl::Status GetLicenses(ApiCall& call);

absl::Status Reconfigure(ApiCall& call);
absl::Status UpdateNodes(ApiCall& call);
absl::Status CreateNodes(ApiCall& call);
absl::Status DeleteNodes(ApiCall& call);
absl::Status PostReservation(ApiCall& call);
absl::Status PostReservations(ApiCall& call);
absl::Status DeleteReservation(ApiCall& call);

absl::Status GetShares(ApiCall& call);
absl::Status GetAccounts(ApiCall& call);
absl::Status GetUsers(ApiCall& call);
absl::Status GetAssociations(ApiCall& call);
absl::Status GetQos(ApiCall& call);
absl::Status GetTres(ApiCall& call);
absl::Status GetClusters(ApiCall& call);
absl::Status GetWckeys(ApiCall& call);
absl::Status GetInstances(ApiCall& call);
absl::Status GetAccountingConfig(ApiCall& call);

absl::Status PostAccounts(ApiCall& call);
absl::Status PostUsers(ApiCall& call);
absl::Status PostAssociations(ApiCall& call);
absl::Status PostQos(ApiCall& call);
absl::Status AddAccountsWithAssociations(ApiCall& call);
absl::Status AddUsersWithAssociations(ApiCall& call);
absl::Status DeleteAccount(ApiCall& call);
absl::Status DeleteUser(ApiCall& call);
absl::Status DeleteQos(ApiCall& call);
absl::Status DeleteAssociation(ApiCall& call);
absl::Status DeleteAssociations(ApiCall& call);

absl::Status GetEvents(ApiCall& call);

}  // namespace hpcsched::rest
