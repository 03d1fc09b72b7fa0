#include "core/turns.h"

#include <cstddef>
#include <memory>
#include <utility>
#include <variant>

#include "core/jobs/job_selection.h"
#include "core/requests.h"
#include "core/state/notices.h"

namespace hpcsched::core {
namespace {

bool MayTakeSeveralTurns(const ClusterState& state, const Request& request) {
  constexpr size_t kMostUnfinishedCalls = 64;
  if (!state.options.jobs_per_turn || state.unfinished_calls.size() >= kMostUnfinishedCalls)
    return false;
  const auto* act = std::get_if<JobActionRequest>(&request);
  return act != nullptr ? act->action != JobAction::kTop
                        : std::holds_alternative<UpdateJobRequest>(request);
}

void GiveTurn(ClusterState& state, Call& call) {
  if (call.progress) {
    call.progress->allowance = *state.options.jobs_per_turn;
    call.progress->paused = false;
  }
  const absl::Status status = CarryOut(state, call);
  if (!status.ok()) {
    SendReply(state, call.peer, call.id, Refusal{status});
  } else if (call.progress && call.progress->paused) {
    state.unfinished_calls.push_back(std::move(call));
  }
}

}  // namespace

void GiveFirstTurn(ClusterState& state, Call& call) {
  if (MayTakeSeveralTurns(state, call.request)) call.progress = std::make_shared<WalkProgress>();
  GiveTurn(state, call);
}

void GiveNextTurn(ClusterState& state) {
  Call call = std::move(state.unfinished_calls.front());
  state.unfinished_calls.pop_front();
  GiveTurn(state, call);
}

}  // namespace hpcsched::core
