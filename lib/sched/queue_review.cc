// SchedState: carrying the queue over a change of the configuration.
#include <memory>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "sched/sched_state_impl.h"

namespace hpcsched {

void SchedState::TakeQueueOf(SchedState&& earlier) {
  const std::unique_ptr<Impl> old = std::move(earlier.impl_);
  SchedView& view = impl_->view;
  view.queue = std::move(old->view.queue);
  view.blocked = std::move(old->view.blocked);
  view.wake_times = std::move(old->view.wake_times);
  view.ledger = std::move(old->view.ledger);
  view.revision = old->view.revision;
  impl_->queued = std::move(old->queued);
  impl_->by_revision = std::move(old->by_revision);
  impl_->last_unlisted = old->last_unlisted;
  impl_->needs_review = !impl_->queued.empty();
}

bool SchedState::needs_review() const { return impl_->needs_review; }

void SchedState::Review(absl::FunctionRef<QueuedJob(JobId)> as_it_is_now) {
  if (!std::exchange(impl_->needs_review, false)) return;
  // By the old details. All of those existed at once, so no address stands for two.
  absl::flat_hash_map<const planning::JobDetails*, PendingJob> reviewed;
  std::vector<std::pair<JobId, int64_t>> to_move;
  const auto renew = [&](PendingJob& entry, const PendingJob& model) {
    impl_->CountWakeTimes(entry, -1);
    PendingJobAccess::TakeDetailsOf(entry, model);
    impl_->CountWakeTimes(entry, 1);
  };
  const auto review = [&](PendingJob& entry) {
    const planning::JobDetails& old = planning::DetailsOf(entry);
    if (const auto known = reviewed.find(&old); known != reviewed.end())
      return renew(entry, known->second);
    const auto anew = impl_->describer.Describe(as_it_is_now(entry.id()), old.revision);
    const planning::JobDetails& details = planning::DetailsOf(anew.front());
    if (anew.size() > 1 || impl_->queued.at(entry.id()).keys.size() > 1 ||
        anew.front().priority_tier() != entry.priority_tier() ||
        (details.blocked_by == Reason::kNone) != (old.blocked_by == Reason::kNone)) {
      return to_move.push_back({entry.id(), entry.count()});
    }
    if (PendingJobAccess::SharedDetailsOf(entry).use_count() > 1 &&
        details.components.front().request == old.components.front().request) {
      reviewed.emplace(&old, anew.front());
    }
    renew(entry, anew.front());
  };
  impl_->view.queue.ChangeEach(review);
  impl_->view.blocked.ChangeEach(review);
  for (const auto& [id, count] : to_move) {
    QueuedJob job = as_it_is_now(id);
    job.count = count;
    Enqueue(std::move(job));
  }
  ++impl_->view.openings;
}

}  // namespace hpcsched
