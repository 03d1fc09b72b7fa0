#include "launch/launch_clock.h"

#include <utility>

#include <absl/strings/str_cat.h>

#include "os/machine.h"

namespace hpcsched::launch {
namespace {

// "    12.345 ms", so that the figures of successive lines stand in a column.
std::string InMilliseconds(absl::Duration duration, int width = 0) {
  const int64_t microseconds = absl::ToInt64Microseconds(duration);
  std::string text = absl::StrCat(microseconds / 1000, ".",
                                  absl::Dec(microseconds % 1000, absl::kZeroPad3), " ms");
  if (std::ssize(text) < width) text.insert(0, width - text.size(), ' ');
  return text;
}

}  // namespace

LaunchClock::LaunchClock(const LaunchOptions& options)
    : options_(options), began_(os::SteadyNow()), stage_began_(began_) {}

void LaunchClock::EndStage(absl::string_view stage) {
  if (!options_.report_times || !options_.on_message) return;
  constexpr int kColumn = 12;
  const absl::Time now = os::SteadyNow();
  options_.on_message(
      MessageLevel::kVerbose,
      absl::StrCat("time: ", InMilliseconds(now - std::exchange(stage_began_, now), kColumn),
                   ", in all ", InMilliseconds(now - began_, kColumn), ": ", stage));
}

void LaunchClock::NodeStarted(absl::string_view name, const TasksStarted& started, uint32_t nodes) {
  const std::string account =
      absl::StrCat(name, " prepared its tasks in ", InMilliseconds(started.preparing),
                   " and spawned them in ", InMilliseconds(started.spawning));
  if (const absl::Duration spent = started.preparing + started.spawning; spent >= slowest_) {
    slowest_ = spent;
    slowest_account_ = account;
  }
  if (++nodes_started_ == 1) {
    EndStage(absl::StrCat("starting the first node, with any prolog (", account, ")"));
  } else if (nodes_started_ == nodes) {
    EndStage(absl::StrCat("starting the other nodes (the last was ", name, "; the slowest, ",
                          slowest_account_, ")"));
  }
}

}  // namespace hpcsched::launch
