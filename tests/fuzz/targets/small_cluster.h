#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/controller.h"
#include "protocol/queries.h"

namespace hpcsched::fuzz {

// A controller's core with four connected nodes. Job 1 runs, and array 2 waits for it. After each
// event it plans, checks the invariants, and checks that every record could be stored and read.
class SmallCluster {
 public:
  static constexpr UserId kOwner{1000};

  SmallCluster();

  // Nothing if the reply has to wait.
  std::optional<Reply> Call(Request request, UserId user = kOwner);
  QueryReply Ask(const Query& query, UserId user = kOwner);
  // From the first node.
  void Report(const NodeReport& report);
  void Pass(absl::Duration duration);
  absl::Time now() const { return now_; }

 private:
  class History;

  Effects Settle();

  absl::Time now_ = absl::FromUnixSeconds(1'700'000'000);
  std::unique_ptr<Controller> core_;
  RequestId last_request_;
  std::vector<Job> stored_;
};

}  // namespace hpcsched::fuzz
