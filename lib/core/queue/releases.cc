#include "core/queue/releases.h"

#include <algorithm>
#include <variant>

#include "core/state/records.h"
#include "core/state/scheduler_context.h"

namespace hpcsched::core {
namespace {

constexpr absl::Duration kLongestRelease = absl::Milliseconds(250);

// Whether more free resources could give it a better place. One CPU is as good as another.
bool HasAShape(const Job& job) {
  return job.batch || job.het || job.demand.cpus > 1 || !job.request.bare().resources.gres.empty();
}

PendingRelease* ReleaseBefore(ClusterState& state, const Job& job) {
  if (job.eligible) return nullptr;
  for (const DependencyTerm& term : job.dependencies.terms) {
    const Job* awaited = state.jobs.Find(term.job);
    if (awaited != nullptr && state.releases.contains(LeaderOf(*awaited)))
      return &state.releases[LeaderOf(*awaited)];
  }
  if (job.run_number != RunNumber()) return nullptr;
  for (auto& [id, release] : state.releases) {
    if (release.by_client_of != job.owner->user || release.began > job.submitted) continue;
    // It must not overtake those that wait.
    if (HasAShape(job) || !release.successors.empty()) return &release;
  }
  return nullptr;
}

}  // namespace

void BeginRelease(ClusterState& state, const Job& job) {
  const auto& completing = std::get<Completing>(job.phase);
  PendingRelease& release = state.releases[LeaderOf(job)];
  release.began = completing.outcome.ended;
  if (!job.batch && completing.cause == EndCause::kFinished) release.by_client_of = job.owner->user;
}

absl::Time SettleRelease(ClusterState& state, const Job& job) {
  if (state.releases.empty()) return absl::InfiniteFuture();
  const auto release = state.releases.find(LeaderOf(job));
  if (release == state.releases.end()) return absl::InfiniteFuture();
  const absl::Time due = release->second.began + kLongestRelease;
  const auto cleans_up = [&](JobId id) {
    return std::holds_alternative<Completing>(state.jobs.Find(id)->phase);
  };
  if (state.now < due && std::ranges::any_of(ComponentsOf(job), cleans_up)) return due;

  for (const JobId successor : release->second.successors) {
    Unsettle(state, successor);
    const Job* next = state.jobs.Find(successor);  // One that depended takes its turn in the pass.
    if (next != nullptr && next->request->dependency.empty()) state.just_submitted.Add(successor);
  }
  for (auto& [id, open] : state.open_submissions) {
    if (release->second.began <= state.jobs.Find(id)->submitted)
      open.passes_before = state.passes_begun;
  }
  state.releases.erase(release);
  RequestPass(state);
  return absl::InfiniteFuture();
}

bool AwaitRelease(ClusterState& state, const Job& job) {
  PendingRelease* release = state.releases.empty() ? nullptr : ReleaseBefore(state, job);
  if (release != nullptr) release->successors.insert(job.id);
  return release != nullptr;
}

bool IsReleasingSince(const ClusterState& state, absl::Time time) {
  return std::ranges::any_of(state.releases,
                             [time](const auto& entry) { return entry.second.began <= time; });
}

}  // namespace hpcsched::core
