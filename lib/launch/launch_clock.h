#pragma once

#include <cstdint>
#include <string>

#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "hpcsched/launch.h"
#include "protocol/launch.h"

namespace hpcsched::launch {

// Says how long each stage of a launch took, as it ends, if the options ask for that.
class LaunchClock {
 public:
  // The first stage begins now. `options` must outlive this.
  explicit LaunchClock(const LaunchOptions& options);

  void EndStage(absl::string_view stage);
  // The first and the last of the step's `nodes` to report each end a stage.
  void NodeStarted(absl::string_view name, const TasksStarted& started, uint32_t nodes);

 private:
  const LaunchOptions& options_;
  absl::Time began_;
  absl::Time stage_began_;
  uint32_t nodes_started_ = 0;
  absl::Duration slowest_;
  std::string slowest_account_;
};

}  // namespace hpcsched::launch
