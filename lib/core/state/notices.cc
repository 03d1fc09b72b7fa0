#include "core/state/notices.h"

#include <algorithm>
#include <utility>

namespace hpcsched::core {

void SendReply(ClusterState& state, PeerId peer, RequestId request, Reply reply) {
  state.effects.to_clients.emplace_back(std::in_place_type<ReplyTo>, peer, request,
                                        std::move(reply));
}

void SendNotice(ClusterState& state, PeerId peer, Notice notice) {
  state.effects.to_clients.emplace_back(NoticeTo{peer, std::move(notice)});
}

bool NotifyWatchers(ClusterState& state, JobId submission, const Notice& notice) {
  const auto clients = state.clients.find(submission);
  if (clients == state.clients.end()) return false;
  absl::btree_set<PeerId> peers;
  for (const Watcher& watcher : clients->second.watchers) peers.insert(watcher.peer);
  for (const PeerId peer : peers) SendNotice(state, peer, notice);
  return !peers.empty();
}

JobClients& ClientsOf(ClusterState& state, JobId submission, PeerId peer) {
  state.jobs_of_peer[peer].insert(submission);
  return state.clients[submission];
}

void AddWatcher(ClusterState& state, JobId submission, Watcher watcher) {
  JobClients& clients = ClientsOf(state, submission, watcher.peer);
  if (watcher.attached) clients.abandoned_at.reset();
  if (watcher.step) clients.steps_abandoned_at.erase(*watcher.step);
  if (std::ranges::count(clients.watchers, watcher) == 0) clients.watchers.push_back(watcher);
}

void AnnounceStepEnd(ClusterState& state, const Job& job, const StepEnded& ended) {
  const auto clients = state.clients.find(LeaderOf(job));
  if (clients == state.clients.end()) return;
  for (const Watcher& watcher : clients->second.watchers) {
    if (watcher.step == ended.step) SendNotice(state, watcher.peer, ended);
  }
}

}  // namespace hpcsched::core
