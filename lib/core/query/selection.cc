#include "core/query/selection.h"

#include <algorithm>
#include <span>
#include <utility>

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "hpcsched/hostlist.h"

namespace hpcsched::query {
namespace {

template <typename T>
bool Allows(const std::vector<T>& allowed, const T& value) {
  return allowed.empty() || absl::c_linear_search(allowed, value);
}

bool AllowsAnyCase(const std::vector<std::string>& allowed, absl::string_view value) {
  return allowed.empty() || std::ranges::any_of(allowed, [value](const std::string& one) {
           return absl::EqualsIgnoreCase(one, value);
         });
}

// A word that is no node's name may be that of their host.
void ReplaceHostsByNodes(const Config& config, absl::flat_hash_set<std::string>& names) {
  absl::flat_hash_set<std::string> hosts;
  for (const std::string& name : names) {
    if (!config.FindNode(name)) hosts.insert(name);
  }
  if (hosts.empty()) return;
  for (const Node& node : config.nodes()) {
    if (!hosts.contains(node.hostname)) continue;
    names.erase(node.hostname);
    names.insert(node.name);
  }
}

uint32_t StateBit(JobState state) { return 1U << static_cast<unsigned>(state); }

}  // namespace

bool IsHiddenFromCaller(const Partition& partition, const QueryContext& context) {
  if (CallerIsOperator(context)) return false;
  const bool open = partition.allow_groups.empty() ||
                    absl::c_find_first_of(partition.allow_groups, context.caller.group_names) !=
                        partition.allow_groups.end();
  return partition.hidden || !open;
}

Selection::Selection(const JobFilter& filter, const QueryContext& context)
    : filter_(&filter), context_(&context), visibility_(context) {
  for (const JobSelector& selector : filter.ids) selectors_[selector.id].push_back(&selector);

  for (const JobState state : filter.states) state_bits_ |= StateBit(state);
  // To Slurm, a job whose prolog runs is running too.
  if ((state_bits_ & StateBit(JobState::kRunning)) != 0) {
    state_bits_ |= StateBit(JobState::kConfiguring);
  }
  if ((state_bits_ & StateBit(JobState::kPending)) != 0) {
    state_bits_ |= StateBit(JobState::kSpecialExit);
  }
  if (filter.states.empty()) state_bits_ = ~0U;
}

absl::StatusOr<Selection> Selection::Create(const JobFilter& filter, const QueryContext& context) {
  Selection selection(filter, context);
  if (!filter.node_list.empty()) {
    ASSIGN_OR_RETURN(std::vector<std::string> names, ExpandHostlist(filter.node_list));
    for (std::string& name : names) selection.nodes_.insert(std::move(name));
    ReplaceHostsByNodes(*context.snapshot.config, selection.nodes_);
  }
  return selection;
}

void Selection::HidePartitions() {
  if (!filter_->ids.empty()) return;
  for (const Partition& partition : context_->snapshot.config->partitions()) {
    if (IsHiddenFromCaller(partition, *context_) &&
        !absl::c_linear_search(filter_->partitions, partition.name)) {
      hidden_partitions_.insert(partition.name);
    }
  }
}

absl::Status Selection::CheckAgainstSnapshot() const {
  const Snapshot& snapshot = context_->snapshot;
  for (const std::string& name : nodes_) {
    if (!snapshot.config->FindNode(name)) {
      return absl::InvalidArgumentError(absl::StrCat("Invalid node name ", name));
    }
  }
  if (filter_->ids.size() != 1) return absl::OkStatus();
  const JobId id = filter_->ids.front().id;
  const Job* named = snapshot.jobs.Find(id);
  bool known = named != nullptr && visibility_.Shows(*named);
  if (!known) {
    JobPattern family;
    family.Allow(Trait::kFamily, id.value());
    snapshot.jobs.Search(id, family, [&](const Job& job) {
      known = SubmissionOf(job) == id && visibility_.Shows(job);
      return !known;
    });
  }
  return known ? absl::OkStatus() : absl::NotFoundError("Invalid job id specified");
}

bool Selection::AnySelector(const Job& job,
                            absl::FunctionRef<bool(const JobSelector&)> test) const {
  const auto any_under = [&](JobId id) {
    const auto found = selectors_.find(id);
    return found != selectors_.end() &&
           std::ranges::any_of(found->second, [&](const JobSelector* selector) {
             return Matches(*selector, job) && test(*selector);
           });
  };
  return any_under(job.id) || (job.array && any_under(job.array->array)) ||
         (job.het && any_under(job.het->leader));
}

bool Selection::AdmitsPartitions(const Job& job) const {
  if (filter_->partitions.empty() && hidden_partitions_.empty()) return true;
  const RunSummary* summary = SummaryOf(job);
  const std::span<const std::string> partitions = summary != nullptr
                                                      ? std::span(&summary->partition, 1)
                                                      : std::span(job.request.bare().partitions);
  return std::ranges::any_of(partitions, [&](const std::string& name) {
    return Allows(filter_->partitions, name) && !hidden_partitions_.contains(name);
  });
}

bool Selection::AdmitsNodes(const Job& job) const {
  if (nodes_.empty()) return true;
  const RunSummary* summary = SummaryOf(job);
  return summary != nullptr && AdmitsAnyOf(summary->tres.node_list);
}

bool Selection::AdmitsAnyOf(absl::string_view node_list) const {
  if (nodes_.empty()) return true;
  const absl::StatusOr<std::vector<std::string>> names = ExpandHostlist(node_list);
  return names.ok() && std::ranges::any_of(
                           *names, [&](const std::string& name) { return nodes_.contains(name); });
}

bool Selection::Admits(const Job& job) const {
  const JobFilter& filter = *filter_;
  const JobRequest& request = job.request.bare();
  if (!visibility_.Shows(job)) return false;
  if (!filter.ids.empty() && !AnySelector(job, [](const JobSelector&) { return true; })) {
    return false;
  }
  const auto is_wanted_qos = [&filter](absl::string_view qos) {
    return AllowsAnyCase(filter.qos, qos.empty() ? kDefaultQos : qos);
  };
  const auto is_wanted_reservation = [&filter](absl::string_view name) {
    return std::ranges::count(filter.reservations, name) > 0;
  };
  return Allows(filter.users, job.owner->user) && AllowsAnyCase(filter.names, job.request.name()) &&
         AllowsAnyCase(filter.accounts, request.account) &&
         (filter.qos.empty() || std::ranges::any_of(QosChoicesOf(request), is_wanted_qos)) &&
         (filter.reservations.empty() ||
          std::ranges::any_of(ReservationChoicesOf(request), is_wanted_reservation)) &&
         Allows(filter.wckeys, request.wckey) && AdmitsPartitions(job) && AdmitsNodes(job);
}

bool Selection::AdmitsStep(const Job& job, StepId step) const {
  return filter_->ids.empty() || AnySelector(job, [step](const JobSelector& selector) {
           return !selector.step || *selector.step == step;
         });
}

ArrayPart Selection::NamedPartOf(const Job& job) const {
  ArrayPart part = *job.array;
  if (part.index || filter_->ids.empty()) return part;
  std::vector<IndexSet::Run> named;
  const bool whole = AnySelector(job, [&named](const JobSelector& selector) {
    if (!selector.elements) return true;
    for (const IndexSet::Run& run : selector.elements->runs()) named.push_back(run);
    return false;
  });
  if (whole) return part;
  part.elements = part.elements.Intersection(IndexSet::FromRuns(named).value_or(IndexSet()));
  if (part.elements.size() == 1) {
    part.index = std::exchange(part.elements, {}).First();
  } else {
    part.throttle.reset();
  }
  return part;
}

bool Selection::AdmitsState(JobState state) const {
  return (state_bits_ & StateBit(state)) != 0 && (nodes_.empty() || !IsWaiting(state));
}

JobPattern Selection::Pattern() const {
  const JobFilter& filter = *filter_;
  JobPattern pattern;
  for (const auto& [id, selectors] : selectors_) {
    const Job* job = context_->snapshot.jobs.Find(id);
    pattern.Allow(Trait::kFamily, (job != nullptr ? SubmissionOf(*job) : id).value());
  }
  for (uint32_t state = 0; state <= static_cast<uint32_t>(JobState::kResizing); ++state) {
    if (AdmitsState(static_cast<JobState>(state))) pattern.Allow(Trait::kState, state);
  }
  for (const UserId user : filter.users) pattern.Allow(Trait::kUser, user.value());
  if (filter.users.empty() && visibility_.shows_only_own())
    pattern.Allow(Trait::kUser, context_->caller.user.value());
  for (const std::string& name : filter.names) pattern.Allow(Trait::kName, name);
  for (const std::string& name : filter.partitions) pattern.Allow(Trait::kPartition, name);
  for (const std::string& name : filter.accounts) pattern.Allow(Trait::kAccount, name);
  for (const std::string& name : filter.reservations) pattern.Allow(Trait::kReservation, name);
  for (const std::string& name : filter.qos) {
    pattern.Allow(Trait::kQos, name);
    if (absl::EqualsIgnoreCase(name, kDefaultQos)) pattern.Allow(Trait::kQos, absl::string_view());
  }
  return pattern;
}

std::optional<std::vector<const Job*>> Selection::FindPlainJobs() const {
  if (selectors_.empty()) return std::nullopt;
  std::vector<const Job*> jobs;
  for (const auto& [id, selectors] : selectors_) {
    const Job* job = context_->snapshot.jobs.Find(id);
    // The record that bears an array's id may be purged before its other elements are.
    if (job == nullptr || (job->array && job->array->array == id) || job->het) return std::nullopt;
    jobs.push_back(job);
  }
  std::ranges::sort(jobs, {}, &Job::id);
  return jobs;
}

void Selection::ForEach(std::optional<JobId> after,
                        absl::FunctionRef<bool(const Job&)> visit) const {
  JobId first = after ? after->next() : JobId();
  if (const std::optional<std::vector<const Job*>> jobs = FindPlainJobs()) {
    for (const Job* job : *jobs) {
      if (job->id >= first && AdmitsState(StateOf(*job)) && Admits(*job) && !visit(*job)) {
        return;
      }
    }
    return;
  }
  if (!filter_->ids.empty()) {
    first = std::max(first, std::ranges::min_element(filter_->ids, {}, &JobSelector::id)->id);
  }
  context_->snapshot.jobs.Search(first, Pattern(), [&](const Job& job) {
    return !AdmitsState(StateOf(job)) || !Admits(job) || visit(job);
  });
}

}  // namespace hpcsched::query
