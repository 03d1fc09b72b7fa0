#include "server/filters/filter_queue.h"

#include <variant>

#include <absl/strings/str_cat.h>

#include "config/settings.h"
#include "os/machine.h"
#include "protocol/envelope.h"
#include "wire/codec.h"

namespace hpcsched::server {
namespace {

constexpr size_t kMostAwaitingFilters = 4096;
constexpr size_t kMostKeptVerdictBytes = size_t{64} << 20;
// So that the refusal comes while the client still waits.
constexpr absl::Duration kLongestWaitForFilters = absl::Seconds(30);

// Null for a request that changes no job in a way that filters see.
const JobFilter* JobsChangedBy(const Request& request) {
  if (const auto* update = std::get_if<UpdateJobRequest>(&request)) return &update->filter;
  const auto* action = std::get_if<JobActionRequest>(&request);
  return action != nullptr && PriorityStandingFor(action->action) ? &action->filter : nullptr;
}

size_t BytesToKeep(const Call& call, const Filtered& filtered) {
  const size_t sent = wire::Encode(RequestEnvelope{.request = call.request}).size();
  return (sent + sizeof(Request)) * (2 + filtered.updates.size());
}

}  // namespace

FilterQueue::FilterQueue(io::EventLoop& loop, os::Log& log, Controller& core,
                         std::shared_ptr<SubmitFilter> program_filter, Done done)
    : loop_(loop),
      log_(log),
      core_(core),
      has_program_filter_(program_filter != nullptr),
      done_(std::move(done)),
      chain_(std::move(program_filter)) {}

bool FilterQueue::Wants(const Call& call) const {
  if (!has_program_filter_ && SettingsOf(*core_.config()).filters.plugins.empty()) return false;
  if (call.filtered) return false;
  if (const auto* amend = std::get_if<AmendJobsRequest>(&call.request))
    return (amend->comment || amend->wckey) && amend->jobs.size() <= kMaxAmendedJobs;
  if (!std::holds_alternative<SubmitRequest>(call.request))
    return JobsChangedBy(call.request) != nullptr;
  // The client chooses the id, so only of a submission does a job under it prove a repetition.
  return !call.made && !core_.RemembersSubmission(call.id, call.caller->user);
}

FilterTask FilterQueue::TaskFor(const std::shared_ptr<const Call>& call) {
  FilterTask task = {
      .call = call, .lua = lua_, .give_up = os::SteadyNow() + kLongestWaitForFilters};
  const JobFilter* filter = JobsChangedBy(call->request);
  task.jobs =
      filter != nullptr ? core_.JobsToChange(*call, *filter) : core_.JobsToChange(*call, {});
  task.snapshot = task.jobs.empty() ? std::make_shared<const Snapshot>(core_.TakeRights())
                                    : core_.TakeSnapshot();
  return task;
}

std::optional<PeerId> FilterQueue::Run(Call call) {
  DropOldVerdicts();
  const Key key(call.caller->user, call.id);
  if (const auto known = entries_.find(key); known != entries_.end()) {
    const PeerId earlier = std::exchange(known->second.peer, call.peer);
    if (known->second.filtered == nullptr) return earlier;
    Deliver(known->second);
  } else if (entries_.size() - kept_.size() >= kMostAwaitingFilters) {
    done_(std::move(call), absl::ResourceExhaustedError(absl::StrCat(
                               "Resource temporarily unavailable\n", kMostAwaitingFilters,
                               " requests wait for the site's submit filter, which is the limit")));
  } else {
    Entry& entry = entries_[key];
    entry.peer = call.peer;
    entry.call = std::make_shared<const Call>(std::move(call));
    thread_.Run(
        [this, key, task = TaskFor(entry.call)] {
          const auto outcome = std::make_shared<FilterOutcome>(chain_.Run(task));
          loop_.Post([this, key, outcome] { Conclude(key, std::move(*outcome)); });
        },
        key.first);
  }
  return std::nullopt;
}

void FilterQueue::Conclude(const Key& key, FilterOutcome outcome) {
  WriteLuaLog(outcome.lua_log, log_);
  if (!outcome.failure.empty()) {
    ++failures_;
    log_.Error(outcome.failure);
  }
  Entry& entry = entries_.at(key);
  entry.filtered = std::make_shared<const Filtered>(std::move(outcome.filtered));
  entry.refusal = outcome.refusal;
  Deliver(entry);
  if (core_.RemembersSubmission(key.second, key.first)) {
    entries_.erase(key);
    return;
  }
  kept_.push_back(
      {key, os::SteadyNow() + kClientPatience, BytesToKeep(*entry.call, *entry.filtered)});
  kept_bytes_ += kept_.back().bytes;
  DropOldVerdicts();
}

void FilterQueue::Deliver(const Entry& entry) {
  Call call = *entry.call;
  call.peer = entry.peer;
  call.filtered = entry.filtered;
  done_(std::move(call), entry.refusal);
}

void FilterQueue::DropOldVerdicts() {
  const absl::Time now = os::SteadyNow();
  while (!kept_.empty() && (kept_.front().until < now || kept_bytes_ > kMostKeptVerdictBytes)) {
    entries_.erase(kept_.front().key);
    kept_bytes_ -= kept_.front().bytes;
    kept_.pop_front();
  }
}

void FilterQueue::AwaitReply(const Call& call) {
  if (call.filtered && !call.filtered->messages.empty())
    messages_[{call.peer, call.id}] = call.filtered->messages;
}

void FilterQueue::AddMessages(PeerId peer, RequestId request, Reply& reply) {
  const auto said = messages_.extract({peer, request});
  if (said.empty()) return;
  if (auto* refusal = std::get_if<Refusal>(&reply))
    refusal->status = WithFilterMessages(refusal->status, said.mapped());
  if (auto* submitted = std::get_if<SubmitReply>(&reply)) submitted->messages = said.mapped();
  if (auto* changed = std::get_if<JobsReply>(&reply)) changed->messages = said.mapped();
}

void FilterQueue::Forget(PeerId peer) {
  messages_.erase(messages_.lower_bound({peer, RequestId()}),
                  messages_.lower_bound({peer.next(), RequestId()}));
}

}  // namespace hpcsched::server
