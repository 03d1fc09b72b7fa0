// What the controller has to look at again, and when. Each subject has at most one time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/time/time.h>

namespace hpcsched::core {

enum class TimerKind {
  kJob,
  kNodeSilence,
  kReboot,
  kNodeResume,
  kNodeMemory,
  kPower,
  kJoins,
  kReservations,
  kPurge,
  kPass,
  kPolicyWakes,
  kAccounts,
  kPriorities  // The last.
};

struct TimerKey {
  TimerKind kind = TimerKind::kJob;
  uint32_t subject = 0;  // A job's id or a node's index.

  friend auto operator<=>(const TimerKey&, const TimerKey&) = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const TimerKey& timer) {
    return Hash::combine(std::move(hash), timer.kind, timer.subject);
  }
};

class TimerQueue {
 public:
  // Replaces the timer's time. The infinite future clears it.
  void Set(TimerKey timer, absl::Time when);
  void Clear(TimerKey timer) { Set(timer, absl::InfiniteFuture()); }
  bool Has(TimerKey timer) const { return times_.contains(timer); }
  size_t size() const { return times_.size(); }
  void Shift(absl::Duration by);
  absl::Time Next() const;
  std::optional<TimerKey> PopDue(absl::Time now);

 private:
  struct Entry {
    absl::Time time;
    TimerKey timer;
  };

  void DropOutdated();
  void MakeHeap();

  absl::flat_hash_map<TimerKey, absl::Time> times_;
  // Most timers are cleared long before their time. They stay in this heap until they come to its
  // top, which is always a current one, or until they are most of it.
  std::vector<Entry> by_time_;
  std::array<size_t, static_cast<size_t>(TimerKind::kPriorities) + 1> counts_{};
};

}  // namespace hpcsched::core
