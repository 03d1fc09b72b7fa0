// Connected clients: who waits for an answer, who hears of a job, and whose job ends without them.
#pragma once

#include <optional>
#include <span>

#include <absl/status/status.h>

#include "core/cluster_state.h"

namespace hpcsched::core {

void SendReply(ClusterState& state, PeerId peer, RequestId request, Reply reply);
void SendNotice(ClusterState& state, PeerId peer, Notice notice);
// To the watchers of that submission. Returns whether there were any.
bool NotifyWatchers(ClusterState& state, JobId submission, const Notice& notice);

// What clients want of the job, with `peer` noted as one of them.
JobClients& ClientsOf(ClusterState& state, JobId submission, PeerId peer);
void AddWatcher(ClusterState& state, JobId submission, Watcher watcher);
// Tells the peer at once if the submission is over.
void WatchUntilEnd(ClusterState& state, PeerId peer, const Job& job, bool attach);
// The same for a submission whose first record is in history alone.
void WatchForgotten(ClusterState& state, const Call& call, JobId submission);
absl::Status Watch(ClusterState& state, const Call& call, const WatchRequest& request);
void ClientGone(ClusterState& state, PeerId peer);
// After a restart, gives the job's srun or salloc time to come back.
void AwaitClient(ClusterState& state, const Job& job);

// The job's programs may start.
void AnnounceGrant(ClusterState& state, const Job& leader);
// After a record has been told to end, and again when it has finished.
void AnnounceEnd(ClusterState& state, const Job& job);
void AnnounceStepEnd(ClusterState& state, const Job& job, const StepEnded& ended);

// Answers the submissions that the scheduler has looked at and left waiting.
void AnswerQueuedSubmissions(ClusterState& state);
// Ends the job or its steps if their clients have stayed away. Returns when to look again.
absl::Time EndAbandoned(ClusterState& state, JobId id);

}  // namespace hpcsched::core
