// Callers whose steps wait for a supervisor while the spawner is behind.
#pragma once

#include <map>
#include <optional>

#include "node/reconcile/actions.h"
#include "protocol/launch.h"
#include "protocol/supervisor.h"

namespace hpcsched::node {

// Steps take turns. Within a step the latest caller goes first, since that follows the launch tree
// to its leaves, and a relay is free for another step only when its subtree has ended.
class WaitingCallers {
 public:
  struct Caller {
    CallerId id;
    StepHello hello;
  };

  void Add(Caller caller);
  void Remove(CallerId id, const StepHello& hello);
  std::optional<Caller> TakeNext();
  bool empty() const { return by_step_.empty(); }

 private:
  std::map<WorkId, std::map<CallerId, StepHello>> by_step_;
  WorkId last_served_;
};

inline WorkId WorkOf(const StepHello& hello) { return {hello.run, WorkKind::kStep, hello.step}; }

}  // namespace hpcsched::node
