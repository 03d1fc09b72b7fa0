#include "core/jobs/job_selection.h"

#include <algorithm>
#include <csignal>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <absl/strings/match.h>

#include "base/status_macros.h"
#include "core/accounts/authority.h"
#include "core/state/records.h"

namespace hpcsched::core {
namespace {

constexpr size_t kMaxListedFailures = 1000;
constexpr absl::Duration kLongestOverlap = absl::Seconds(10);

template <typename T, typename Value>
bool PassesList(const std::vector<T>& wanted, const Value& value) {
  return wanted.empty() || std::ranges::find(wanted, value) != wanted.end();
}

// Accounts and QOS are stored in lower case.
bool PassesAnyCase(const std::vector<std::string>& wanted, absl::string_view name) {
  return wanted.empty() || std::ranges::any_of(wanted, [name](const std::string& one) {
           return absl::EqualsIgnoreCase(one, name);
         });
}

// As squeue's filter has it, a job whose prolog runs is running.
JobState StateForFilter(const Job& job) {
  const JobState state = StateOf(job);
  if (IsWaiting(state)) return JobState::kPending;
  return state == JobState::kConfiguring ? JobState::kRunning : state;
}

bool InPartitions(const std::vector<std::string>& wanted, const Job& job) {
  if (const RunSummary* run = SummaryOf(job)) return PassesList(wanted, run->partition);
  return std::ranges::any_of(job.request.bare().partitions,
                             [&](const std::string& name) { return PassesList(wanted, name); });
}

bool OnNodes(const Bitstring& nodes, const Job& job) {
  const Run* run = RunOf(job);
  return run != nullptr && std::ranges::any_of(run->held, [&](size_t position) {
           return nodes.Test(run->allocation->nodes[position].node.value());
         });
}

// Which records a filter selects for its caller.
class JobMatcher {
 public:
  JobMatcher(const ClusterState& state, const Call& call, const JobFilter& filter,
             std::optional<Bitstring> nodes)
      : state_(&state),
        call_(&call),
        filter_(&filter),
        nodes_(std::move(nodes)),
        own_only_(filter.users.empty() && !IsOperator(state, *call.caller)) {}

  bool Passes(const Job& job) const {
    const JobRequest& request = job.request.bare();
    return PassesList(filter_->users, job.owner->user) &&
           (filter_->names.empty() ||
            PassesList(filter_->names, std::string(job.request.name()))) &&
           PassesAnyCase(filter_->accounts, request.account) &&
           std::ranges::any_of(QosChoicesOf(request),
                               [this](absl::string_view qos) {
                                 return PassesAnyCase(filter_->qos, qos.empty() ? "normal" : qos);
                               }) &&
           std::ranges::any_of(ReservationChoicesOf(request),
                               [this](absl::string_view name) {
                                 return PassesList(filter_->reservations, std::string(name));
                               }) &&
           PassesList(filter_->wckeys, request.wckey) &&
           PassesList(filter_->states, StateForFilter(job)) &&
           InPartitions(filter_->partitions, job) && (!nodes_ || OnNodes(*nodes_, job));
  }

  // For a filter without ids.
  bool Selects(const Job& job) const {
    return !std::holds_alternative<Finished>(job.phase) && Passes(job) && Reaches(job);
  }

  std::vector<JobId> NamedBy(const JobSelector& selector) const {
    std::vector<JobId> ids = Candidates(selector);
    std::erase_if(ids, [&](JobId id) {
      const Job& job = *state_->jobs.Find(id);
      return !Matches(selector, job) || IsHiddenFrom(*state_, *call_->caller, job);
    });
    return ids;
  }

 private:
  // A coordinator reaches the jobs of others by naming their account. A refusal would tell of a
  // job, so under PrivateData there is none.
  bool Reaches(const Job& job) const {
    if (job.owner->user == call_->caller->user) return true;
    if (own_only_) return !filter_->accounts.empty() && Oversees(*state_, *call_->caller, job);
    return !IsHiddenFrom(*state_, *call_->caller, job);
  }

  std::vector<JobId> Candidates(const JobSelector& selector) const {
    const ArrayRecords* array = state_->index.FindArray(selector.id);
    // "12.0" is a step of the element whose own id is 12.
    if (array != nullptr && (selector.elements || !selector.step)) {
      if (!selector.elements || selector.elements->size() != 1) return array->Members();
      const auto single = array->singles.find(selector.elements->First());
      if (single != array->singles.end()) return {single->second};
      return {array->sets.begin(), array->sets.end()};
    }
    const Job* job = state_->jobs.Find(selector.id);
    if (job == nullptr) return {};
    const auto components = ComponentsOf(*job);
    return {components.begin(), components.end()};
  }

  const ClusterState* state_;
  const Call* call_;
  const JobFilter* filter_;
  std::optional<Bitstring> nodes_;
  bool own_only_;
};

absl::StatusOr<JobMatcher> MatcherFor(const ClusterState& state, const Call& call,
                                      const JobFilter& filter) {
  std::optional<Bitstring> nodes;
  if (!filter.node_list.empty()) {
    ASSIGN_OR_RETURN(nodes, state.config->ParseNodes(filter.node_list));
  }
  return JobMatcher(state, call, filter, std::move(nodes));
}

bool KeepsJobsFromStarting(const Request& request) {
  const auto* act = std::get_if<JobActionRequest>(&request);
  if (act == nullptr) return false;
  return act->action == JobAction::kCancel || act->action == JobAction::kHold ||
         act->action == JobAction::kUserHold || act->action == JobAction::kRequeueHold ||
         (act->action == JobAction::kSignal && act->signal == SIGKILL);
}

void MakeStartsWait(const ClusterState& state, WalkProgress& walk) {
  absl::Time since = state.now;
  bool overlaps = false;
  for (const Call& other : state.unfinished_calls) {
    const std::optional<absl::Time>& others = other.progress->starts_wait_since;
    overlaps = overlaps || others.has_value();
    since = std::min(since, others.value_or(since));
  }
  walk.starts_wait_since = since;
  walk.starts_wait_until = overlaps ? since + kLongestOverlap : absl::InfiniteFuture();
}

// Several elements in one record, which may be split at any time.
bool IsSetOfElements(const Job& job) { return job.array && !job.array->index; }

class JobWalk {
 public:
  JobWalk(ClusterState& state, const Call& call, const JobMatcher& matcher,
          absl::FunctionRef<absl::Status(const Target&)> apply, WalkProgress& progress)
      : state_(&state), call_(&call), matcher_(&matcher), apply_(apply), progress_(&progress) {}

  JobsReply Run(const std::vector<JobSelector>& ids) {
    WalkProgress& walk = *progress_;
    while (true) {
      VisitListed(ids.empty() || walk.lists == 0 ? nullptr : &ids[walk.lists - 1]);
      if (walk.paused) return {};
      walk.listed.clear();
      walk.visited = 0;
      walk.any_live = false;
      walk.over = absl::OkStatus();
      if (walk.lists == std::max<size_t>(ids.size(), 1)) return std::move(walk.reply);
      if (walk.allowance == 0) {
        Pause();
        return {};
      }
      walk.listed = ids.empty() ? ListSelected() : ListNamed(ids[walk.lists]);
      ++walk.lists;
      // The sets are done in this turn, or the list would lack what is split off them meanwhile.
      if (walk.listed.size() > walk.allowance) {
        std::ranges::stable_partition(
            walk.listed, [this](JobId id) { return IsSetOfElements(*state_->jobs.Find(id)); });
      }
    }
  }

 private:
  void Pause() {
    if (!progress_->resumed && KeepsJobsFromStarting(call_->request))
      MakeStartsWait(*state_, *progress_);
    progress_->paused = progress_->resumed = true;
  }

  // The components of a heterogeneous job change together.
  bool MayWaitForATurn(JobId id) const {
    const Job* job = state_->jobs.Find(id);
    return job == nullptr || (!IsSetOfElements(*job) && LeaderOf(*job) == id);
  }

  void Fail(std::string job, absl::Status status) {
    std::vector<JobFailure>& failures = progress_->reply.failures;
    if (failures.size() < kMaxListedFailures)
      failures.push_back({std::move(job), std::move(status)});
  }

  absl::Status Visit(JobId id, const JobSelector* selector) {
    const Job& job = *state_->jobs.Find(id);
    if (absl::Status rights = CheckMayManage(*state_, *call_->caller, job); !rights.ok())
      return rights;
    const std::optional<StepId> step = selector != nullptr ? selector->step : std::nullopt;
    if (job.last_changed_by == call_->id && !step) return absl::OkStatus();
    const JobId selected = id;
    if (selector != nullptr && selector->elements && !job.array->index &&
        std::holds_alternative<Pending>(job.phase)) {
      id = SplitElements(*state_, id, selector->elements->Intersection(job.array->elements)).id;
    }
    const absl::Status status = apply_({.job = id, .step = step, .selected = selected});
    if (status.ok()) Change(*state_, id).last_changed_by = call_->id;
    return status;
  }

  bool IsStillMeant(JobId id, const JobSelector* selector) const {
    const Job* job = state_->jobs.Find(id);
    if (job == nullptr) return false;
    if (selector == nullptr) return matcher_->Selects(*job);
    return Matches(*selector, *job) && matcher_->Passes(*job);
  }

  // Jobs that are over are passed by in silence, unless nothing else was named.
  void VisitListed(const JobSelector* selector) {
    WalkProgress& walk = *progress_;
    for (; walk.visited < walk.listed.size(); ++walk.visited) {
      const JobId id = walk.listed[walk.visited];
      if (walk.allowance == 0 && MayWaitForATurn(id)) return Pause();
      if (walk.allowance > 0) --walk.allowance;
      if (walk.resumed && !IsStillMeant(id, selector)) continue;
      const absl::Status status = Visit(id, selector);
      if (absl::IsAlreadyExists(status)) {
        walk.over = status;
        continue;
      }
      walk.any_live = true;
      if (status.ok()) {
        ++walk.reply.affected;
      } else if (selector != nullptr &&
                 (walk.listed.size() == 1 || absl::IsPermissionDenied(status))) {
        return Fail(FormatJobSelector(*selector), status);
      } else {
        Fail(DisplayId(*state_->jobs.Find(id)), status);
      }
    }
    if (!walk.any_live && !walk.over.ok() && selector != nullptr)
      Fail(FormatJobSelector(*selector), walk.over);
  }

  std::vector<JobId> ListSelected() const {
    std::vector<JobId> ids;
    state_->jobs.ForEach([&](const Job& job) {
      if (matcher_->Selects(job)) ids.push_back(job.id);
    });
    return ids;
  }

  std::vector<JobId> ListNamed(const JobSelector& selector) {
    std::vector<JobId> ids = matcher_->NamedBy(selector);
    if (ids.empty()) Fail(FormatJobSelector(selector), UnknownJob());
    std::erase_if(ids, [&](JobId id) { return !matcher_->Passes(*state_->jobs.Find(id)); });
    return ids;
  }

  ClusterState* state_;
  const Call* call_;
  const JobMatcher* matcher_;
  absl::FunctionRef<absl::Status(const Target&)> apply_;
  WalkProgress* progress_;
};

}  // namespace

JobsReply ApplyToJobs(ClusterState& state, const Call& call, const JobFilter& filter,
                      absl::FunctionRef<absl::Status(const Target&)> apply) {
  const absl::StatusOr<JobMatcher> matcher = MatcherFor(state, call, filter);
  if (!matcher.ok()) return {.failures = {{filter.node_list, matcher.status()}}};
  WalkProgress at_once;
  return JobWalk(state, call, *matcher, apply, call.progress ? *call.progress : at_once)
      .Run(filter.ids);
}

bool StartsMustWait(const ClusterState& state) {
  return std::ranges::any_of(state.unfinished_calls, [&state](const Call& call) {
    return state.now < call.progress->starts_wait_until;
  });
}

std::vector<JobId> JobsToChange(const ClusterState& state, const Call& call,
                                const JobFilter& filter) {
  const absl::StatusOr<JobMatcher> matcher = MatcherFor(state, call, filter);
  if (!matcher.ok()) return {};
  std::set<JobId> ids;
  const auto consider = [&](const Job& job) {
    if (!std::holds_alternative<Finished>(job.phase) && matcher->Passes(job) &&
        job.last_changed_by != call.id && CheckMayManage(state, *call.caller, job).ok()) {
      ids.insert(job.id);
    }
  };
  if (filter.ids.empty()) {
    state.jobs.ForEach([&](const Job& job) {
      if (matcher->Selects(job)) consider(job);
    });
  }
  for (const JobSelector& selector : filter.ids) {
    if (selector.step) continue;
    for (const JobId id : matcher->NamedBy(selector)) consider(*state.jobs.Find(id));
  }
  return {ids.begin(), ids.end()};
}

}  // namespace hpcsched::core
