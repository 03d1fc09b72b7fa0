#include "server/commit/commit_queue.h"

#include <utility>

#include "os/machine.h"

namespace hpcsched::server {
namespace {

// Long enough for a script to start its next srun.
constexpr absl::Duration kLongestLinger = absl::Milliseconds(4);

}  // namespace

CommitQueue::CommitQueue(io::EventLoop& loop, store::Store& store,
                         std::function<void(const absl::Status&)> on_failure,
                         std::function<void(const std::string&)> on_damage)
    : loop_(loop),
      store_(store),
      on_failure_(std::move(on_failure)),
      on_damage_(std::move(on_damage)) {}

void CommitQueue::Commit(Changes changes, Backlog cause, io::Task then, Urgency urgency,
                         std::span<const Launch> launches) {
  const bool needs_store = !changes.empty() || !launches.empty();
  if (!needs_store && idle()) return then();
  Group& group = !needs_store && next_.batches.empty() ? current_ : next_;
  if (needs_store) next_.batches.push_back(std::move(changes));
  next_.launches.insert(next_.launches.end(), launches.begin(), launches.end());
  group.tasks.push_back(std::move(then));
  group.backlog.requests += cause.requests;
  group.backlog.bytes += cause.bytes;
  group.due = group.due || urgency == Urgency::kAwaited;
  WriteWhenDue();
}

void CommitQueue::WriteWhenDue() {
  if (writing_ || next_.batches.empty()) return;
  if (next_.due) return WriteNext();
  if (std::exchange(lingering_, true)) return;
  linger_.After(kLongestLinger, [this] {
    lingering_ = false;
    next_.due = !next_.batches.empty();
    WriteWhenDue();
  });
}

Backlog CommitQueue::backlog() const {
  return {.requests = current_.backlog.requests + next_.backlog.requests,
          .bytes = current_.backlog.bytes + next_.backlog.bytes};
}

void CommitQueue::WriteNext() {
  writing_ = true;
  write_began_ = os::SteadyNow();
  current_ = std::exchange(next_, {});
  writer_.Run([this] {
    absl::Status outcome = scripts_.Fill(current_.launches, current_.batches);
    if (outcome.ok()) outcome = store_.Commit(current_.batches);
    loop_.Post([this, outcome] { Written(outcome); });
  });
}

void CommitQueue::Written(const absl::Status& outcome) {
  for (const std::string& damage : scripts_.TakeDamage()) on_damage_(damage);
  if (!outcome.ok()) {
    on_failure_(outcome);
    return;
  }
  ++count_;
  total_time_ += os::SteadyNow() - write_began_;
  const Group stored = std::exchange(current_, {});
  writing_ = false;
  if (store_.IsPurging()) WriteNext();
  WriteWhenDue();
  for (const io::Task& task : stored.tasks) task();
}

}  // namespace hpcsched::server
