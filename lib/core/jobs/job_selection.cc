#include "core/jobs/job_selection.h"

#include <algorithm>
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
    std::erase_if(ids, [&](JobId id) { return !Matches(selector, *state_->jobs.Find(id)); });
    return ids;
  }

 private:
  // A coordinator reaches the jobs of others by naming their account. A refusal would tell of a
  // job, so under PrivateData there is none.
  bool Reaches(const Job& job) const {
    if (job.owner->user == call_->caller->user) return true;
    if (own_only_) return !filter_->accounts.empty() && Oversees(*state_, *call_->caller, job);
    return !state_->settings().accounting.private_jobs || Oversees(*state_, *call_->caller, job);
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

class JobWalk {
 public:
  JobWalk(ClusterState& state, const Call& call, const JobMatcher& matcher,
          absl::FunctionRef<absl::Status(const Target&)> apply, WalkProgress& progress)
      : state_(&state), call_(&call), matcher_(&matcher), apply_(apply), progress_(&progress) {}

  JobsReply Run(const std::vector<JobSelector>& ids) {
    do {
      VisitListed(ids.empty() || progress_->lists == 0 ? nullptr : &ids[progress_->lists - 1]);
      if (progress_->paused) return {};
      progress_->listed.clear();
      progress_->visited = 0;
      progress_->any_live = false;
      progress_->over = absl::OkStatus();
    } while (ids.empty() ? ListSelected() : ListNamed(ids));
    return std::move(progress_->reply);
  }

 private:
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
      if (walk.allowance == 0) {
        walk.paused = walk.resumed = true;
        return;
      }
      --walk.allowance;
      const JobId id = walk.listed[walk.visited];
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

  // These two return whether there is another list.
  bool ListSelected() {
    WalkProgress& walk = *progress_;
    const auto consider = [&](const Job& job) {
      if (matcher_->Selects(job)) walk.listed.push_back(job.id);
    };
    const JobId end = PeekNextJobId(*state_);
    if (walk.lists++ == 0) {
      walk.first_new = walk.first_unseen = end;
      state_->jobs.ForEach(consider);
    }
    // Arrays may have been split between two turns, and their new records match too.
    for (; walk.first_unseen < end; walk.first_unseen = walk.first_unseen.next()) {
      const Job* split = state_->jobs.Find(walk.first_unseen);
      if (split != nullptr && SubmissionOf(*split) < walk.first_new &&
          split->last_changed_by != call_->id) {
        consider(*split);
      }
    }
    return !walk.listed.empty();
  }

  bool ListNamed(const std::vector<JobSelector>& selectors) {
    if (progress_->lists == selectors.size()) return false;
    const JobSelector& selector = selectors[progress_->lists++];
    std::vector<JobId>& ids = progress_->listed = matcher_->NamedBy(selector);
    if (ids.empty()) Fail(FormatJobSelector(selector), UnknownJob());
    std::erase_if(ids, [&](JobId id) { return !matcher_->Passes(*state_->jobs.Find(id)); });
    return true;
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
