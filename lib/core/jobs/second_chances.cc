#include "core/jobs/second_chances.h"

#include <algorithm>
#include <utility>
#include <variant>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "base/status_macros.h"
#include "core/accounts/authority.h"
#include "core/jobs/dependencies.h"
#include "core/jobs/job_update.h"
#include "core/jobs/named_records.h"
#include "core/state/events.h"
#include "core/state/records.h"

namespace hpcsched::core {
namespace {

bool AwaitsDependency(const Job& job) {
  return std::holds_alternative<Pending>(job.phase) &&
         StateOf(job.dependencies) != DependencyState::kMet;
}

// Registrations end when a dependency fails, so this looks at every job. Requeueing one that has
// finished is rare.
std::vector<JobId> JobsThatRemember(const ClusterState& state,
                                    const absl::flat_hash_set<JobId>& named) {
  std::vector<JobId> found;
  if (named.empty()) return found;
  const auto remembers = [&named](const DependencyTerm& term) {
    return RemembersAnEnd(term) && named.contains(term.job);
  };
  state.jobs.ForEach([&](const Job& job) {
    const TermList& terms = job.dependencies.terms;
    if (terms.HasFailedOrSeenFailure() && AwaitsDependency(job) &&
        std::ranges::any_of(terms, remembers))
      found.push_back(job.id);
  });
  return found;
}

bool AwaitsSuccess(const DependencyTerm& term) {
  return term.state != DependencyState::kMet &&
         (term.kind == DependencyKind::kAfterOk || term.kind == DependencyKind::kAfterCorr);
}

// A script may divide its work by these.
void KeepShapeOfArray(const ArrayPart& old, ArrayPart& part) {
  if (part.min < old.min || part.max > old.max) return;
  part.count = old.count;
  part.min = old.min;
  part.max = old.max;
  part.stride = old.stride;
}

}  // namespace

void AddArraysToReconsider(const ClusterState& state, const JobFilter& requeued,
                           std::vector<JobId>& ids) {
  absl::flat_hash_set<JobId> arrays;
  for (const JobSelector& selector : requeued.ids) {
    const Job* job = state.jobs.Find(selector.id);
    const JobId array = job != nullptr && job->array ? job->array->array : selector.id;
    if (state.index.FindArray(array) != nullptr) arrays.insert(array);
  }
  if (!JobsThatRemember(state, arrays).empty()) ids.insert(ids.end(), arrays.begin(), arrays.end());
}

void ReconsiderDependents(ClusterState& state, std::span<const JobId> revived,
                          std::span<const Job> history) {
  absl::flat_hash_set<JobId> named;
  for (const JobId id : revived) {
    const Job& job = *state.jobs.Find(id);
    named.insert(SubmissionOf(job));
    for (const JobId component : ComponentsOf(job)) named.insert(component);
  }
  for (const JobId id : JobsThatRemember(state, named))
    DecideAnew(state, id, history, [&named](JobId job) { return named.contains(job); });
}

std::vector<JobId> PossibleFollowers(const ClusterState& state, UserId user, const RerunOf& old) {
  std::vector<JobId> ids;
  if (!old.dependents_follow) return ids;
  const auto may_name_it = [&](const DependencyTerm& term) {
    if (!AwaitsSuccess(term) || term.job < old.job) return false;
    const Job* named = state.jobs.Find(term.job);
    return named == nullptr || term.job == old.job || SubmissionOf(*named) == old.job ||
           LeaderOf(*named) == old.job;
  };
  state.jobs.ForEach([&](const Job& job) {
    if (job.owner->user == user && AwaitsDependency(job) &&
        std::ranges::any_of(job.dependencies.terms, may_name_it))
      ids.push_back(job.id);
  });
  return ids;
}

absl::StatusOr<Rerun> Rerun::Prepare(const ClusterState& state, const Call& call,
                                     const RerunOf& old, std::span<Job> drafts) {
  const std::vector<const Job*> records = NamedRecords(state, call.history).Of({.job = old.job});
  if (records.empty()) return UnknownJob();
  const Job& model = *records.front();
  if (IsHiddenFrom(state, *call.caller, model)) return UnknownJob();
  if (model.owner->user != call.caller->user)
    return absl::PermissionDeniedError("Access/permission denied\nonly its owner may rerun a job");
  Rerun rerun;
  rerun.old_ = old.job;
  rerun.components_ = static_cast<uint32_t>(drafts.size());
  if (Boxed<ArrayPart>& part = drafts.front().array; part && model.array) {
    rerun.elements_ = part->elements;
    KeepShapeOfArray(*model.array, *part);
  }
  if (!old.dependents_follow) return rerun;

  std::vector<ArrayIndex> unsuccessful;
  for (const Job* record : records) {
    Move& place = rerun.records_[record->id];
    if (!rerun.elements_ || !record->array) continue;
    place.element = record->array->index;
    const Outcome* outcome = OutcomeOf(*record);
    if (outcome != nullptr && outcome->state == JobState::kCompleted) continue;
    ElementsOf(*record->array).ForEach([&](ArrayIndex index) { unsuccessful.push_back(index); });
  }
  if (rerun.elements_)
    rerun.left_behind_ = IndexSet::Of(std::move(unsuccessful)).Difference(*rerun.elements_);
  uint32_t offset = 0;
  for (const JobId component : ComponentsOf(model)) rerun.records_[component].component = offset++;

  absl::Status status;
  state.jobs.ForEach([&](const Job& job) {
    if (job.owner->user == call.caller->user && AwaitsDependency(job))
      status.Update(rerun.Consider(state, call, job));
  });
  RETURN_IF_ERROR(status);
  for (const Follower& follower : rerun.followers_) {
    for (const Job& draft : drafts) {
      if (WaitsFor(state, draft.dependencies, *state.jobs.Find(follower.job)))
        return absl::InvalidArgumentError("Circular job dependency");
    }
  }
  return rerun;
}

absl::Status Rerun::Consider(const ClusterState& state, const Call& call, const Job& dependent) {
  Follower follower{.job = dependent.id};
  const TermList& terms = dependent.dependencies.terms;
  for (size_t position = 0; position < terms.size(); ++position) {
    const DependencyTerm term = terms[position];
    if (!AwaitsSuccess(term) || (term.job != old_ && !records_.contains(term.job))) continue;
    if (term.names_array) {
      RETURN_IF_ERROR(ConsiderWholeArray(dependent, position, follower));
      continue;
    }
    const auto record = records_.find(term.job);
    Move move = record == records_.end() ? Move() : record->second;
    move.position = position;
    if (term.element && elements_) move.element = term.element;
    if (move.component >= components_) move.component = 0;
    if (!move.element || elements_->Contains(*move.element)) follower.moves.push_back(move);
  }
  if (follower.moves.empty()) return absl::OkStatus();
  const absl::StatusOr<std::optional<UpdateJobRequest>> filtered =
      FilteredFollowing(state, call, dependent.id);
  if (!filtered.ok()) {
    return {filtered.status().code(), absl::StrCat(filtered.status().message(), "\nso job ",
                                                   DisplayId(dependent), " cannot follow")};
  }
  if (const std::optional<UpdateJobRequest>& added = *filtered) {
    follower.added = *added;
    followers_.push_back(std::move(follower));
  }
  return absl::OkStatus();
}

absl::Status Rerun::ConsiderWholeArray(const Job& dependent, size_t position,
                                       Follower& follower) const {
  constexpr size_t kLongestList = 64;
  if (!left_behind_.empty()) {
    if (dependent.dependencies.terms[position].kind != DependencyKind::kAfterCorr ||
        !dependent.array) {
      return absl::FailedPreconditionError(absl::StrCat(
          "Job dependency problem\njob ", DisplayId(dependent), " cannot follow: it also needs ",
          old_.value(), "_[", left_behind_.ToString(kLongestList),
          "], which has not succeeded and is not run again"));
    }
    IndexSet paired = ElementsOf(*dependent.array).Intersection(*elements_);
    if (paired.empty()) return absl::OkStatus();
    follower.elements = std::move(paired);
  }
  follower.moves.push_back({.position = position});
  return absl::OkStatus();
}

uint32_t Rerun::MoveDependents(ClusterState& state, const Call& call, JobId fresh,
                               std::vector<std::string>& warnings) const {
  const bool is_array = state.index.FindArray(fresh) != nullptr;
  uint32_t moved = 0;
  for (const Follower& follower : followers_) {
    Job* job = &Change(state, follower.job);
    if (follower.elements && !job->array->index)
      job = &SplitElements(state, follower.job, *follower.elements);
    TermList::List terms = job->dependencies.terms.ToList();
    for (const Move& move : follower.moves) {
      DependencyTerm& term = terms[move.position];
      term = {.kind = term.kind,
              .job = JobId(fresh.value() + move.component),
              .element = move.element,
              .names_array = is_array && !move.element};
    }
    Dependencies dependencies{.terms = std::move(terms), .any = job->dependencies.any};
    // Were it rerun in its turn, it would wait for the new job too.
    ChangeRequest(state, *job, [&](JobRequest& request) {
      request.dependency = absl::StrReplaceAll(
          FormatDependencies(dependencies), {{"(unfulfilled)", ""}, {"(failed)", ""}, {"_*", ""}});
    });
    moved += ElementCount(*job);
    TellOfUpdate(state, *job);
    const JobId id = job->id;
    SetDependencies(state, id, std::move(dependencies), call.history);
    if (const absl::Status added = ApplyFiltersAdditions(state, call, id, follower.added);
        !added.ok()) {
      warnings.push_back(
          absl::StrCat("job ", DisplayId(*state.jobs.Find(id)),
                       " follows without the submit filter's changes: ", added.message()));
    }
  }
  return moved;
}

}  // namespace hpcsched::core
