#include "core/query/why/remedies.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/size.h"
#include "config/settings.h"
#include "core/jobs/job_update.h"
#include "core/query/selection.h"
#include "sched/priority.h"
#include "view/jobs/request_field.h"

namespace hpcsched::query {
namespace {

using view::Changing;

// A trial plans every job ahead, so this many turns of jobs are about a second.
constexpr size_t kMostTrialTurns = 400'000;
constexpr size_t kLongestIdInCommand = 200;
constexpr size_t kMostRemedies = 4;
constexpr size_t kMostOtherPartitions = 8;
constexpr absl::Duration kLongestLimitTried = absl::Hours(24 * 365);

// A program's own policy may be in the middle of a pass, so backfill stands in for it.
std::shared_ptr<SchedulingPolicy> PolicyForTrials(const Config& config) {
  return MakePolicy(config.settings().scheduling.policy).value_or(*MakePolicy("backfill"));
}

// The part of the priority that depends on what the job asks for.
int64_t PriorityOfRequest(const Config& config, const JobRequest& request, absl::Time now) {
  if (!SettingsOf(config).priority.multifactor) return 0;
  const PriorityFormula formula(config);
  double highest = 0;
  for (const std::string& name : request.partitions) {
    if (const Partition* partition = config.FindPartition(name)) {
      const PriorityParts parts = formula.Compute(request, *partition, {}, now);
      highest = std::max(highest, parts.job_size.weighted + parts.partition.weighted);
    }
  }
  return static_cast<int64_t>(highest);
}

std::string GresInWords(const GresRequest& gres) {
  return absl::StrCat(gres.name, gres.type.empty() ? "" : ":", gres.type, ":", gres.count);
}

}  // namespace

WaitingJob::WaitingJob(const QueryContext& context, const Job& leader)
    : context_(context),
      leader_(leader),
      trials_(*context.snapshot.planner->view, leader.id, PolicyForTrials(*context.snapshot.config),
              context.now),
      baseline_(trials_.Try(Changed({}), /*with_snapshot=*/true)),
      to_beat_(baseline_.start.value_or(absl::InfiniteFuture())) {}

bool WaitingJob::is_out_of_effort() const { return trials_.turns() >= kMostTrialTurns; }

QueuedJob WaitingJob::Changed(const UpdateJobRequest& update) const {
  const Config& config = *context_.snapshot.config;
  QueuedJob queued{.id = leader_.id, .user = leader_.owner->user, .submitted = leader_.submitted};
  for (const JobId id : ComponentsOf(leader_)) {
    const Job* component = context_.snapshot.jobs.Find(id);
    if (component == nullptr) continue;
    JobRequest request = core::UpdatedRequest(*component->request, update);
    queued.begin = std::max(queued.begin, request.begin.value_or(queued.begin));
    std::vector<accounting::TermsPtr> terms;
    for (const std::string& name : request.partitions) {
      for (const PlannerCopy::OpenPartition& open : context_.snapshot.planner->partitions.at(id)) {
        if (open.name == name && open.terms != nullptr) terms.push_back(open.terms);
      }
    }
    if (context_.snapshot.accounts_in_use) queued.terms.push_back(std::move(terms));
    queued.magnets.push_back(
        MagnetsFor(context_.snapshot.reservations, *component->owner, request.account));
    queued.components.push_back(std::make_shared<const JobRequest>(std::move(request)));
  }
  const int64_t priority = int64_t{leader_.priority} +
                           PriorityOfRequest(config, *queued.components.front(), context_.now) -
                           PriorityOfRequest(config, *leader_.request, context_.now);
  queued.priority = static_cast<uint32_t>(std::clamp<int64_t>(priority, 1, UINT32_MAX));
  return queued;
}

absl::Time WaitingJob::StartWith(const UpdateJobRequest& update) {
  if (is_out_of_effort()) return absl::InfiniteFuture();
  return trials_.Try(Changed(update)).start.value_or(absl::InfiniteFuture());
}

std::optional<Remedy> WaitingJob::Checked(Remedy remedy) {
  remedy.suggestion.start = StartWith(remedy.update);
  if (remedy.suggestion.start >= to_beat_) return std::nullopt;
  return remedy;
}

// The highest value that starts the job as early as the lowest that can run at all. If the job
// cannot run as it is, then also the highest that lets it.
std::vector<Remedy> WaitingJob::TurnDown(const Dial& dial) {
  for (int64_t good = 1; good < dial.value; good *= 2) {
    Remedy lowest = dial.set_to(good);
    const absl::Time start = lowest.suggestion.start = StartWith(lowest.update);
    if (start == absl::InfiniteFuture()) continue;
    if (start >= to_beat_) break;
    std::vector<Remedy> found = {TurnUp(dial, good, lowest, start)};
    if (to_beat_ != absl::InfiniteFuture()) return found;
    Remedy highest = TurnUp(dial, good, std::move(lowest), absl::InfiniteFuture());
    if (highest.suggestion.start > start) found.push_back(std::move(highest));
    return found;
  }
  return {};
}

// The highest value that starts the job by `latest`. `best` does, and is for the value `good`.
Remedy WaitingJob::TurnUp(const Dial& dial, int64_t good, Remedy best, absl::Time latest) {
  for (int64_t too_high = dial.value; too_high - good > 1;) {
    const int64_t middle = good + ((too_high - good) / 2);
    std::optional<Remedy> remedy = Checked(dial.set_to(middle));
    const bool is_as_good = remedy && remedy->suggestion.start <= latest;
    (is_as_good ? good : too_high) = middle;
    if (is_as_good) best = *std::move(remedy);
  }
  return best;
}

Remedy WaitingJob::Make(std::string change, absl::string_view assignment,
                        UpdateJobRequest update) const {
  // Of an array it names only these elements, since a shorter limit would also end those that run.
  const Boxed<ArrayPart>& array = leader_.array;
  JobSelector target{.id = array ? array->array : leader_.id};
  if (array && !update.array_throttle) {
    target.elements = array->index ? IndexSet::Of({*array->index}) : array->elements;
  }
  const std::string id = FormatJobSelector(target);
  const absl::string_view quote = absl::StrContains(id, '[') ? "'" : "";
  const bool has_command = !assignment.empty() && id.size() <= kLongestIdInCommand;
  update.filter.ids = {std::move(target)};
  return {.suggestion = {.change = std::move(change),
                         .command = has_command ? absl::StrCat("scontrol update JobId=", quote, id,
                                                               quote, " ", assignment)
                                                : ""},
          .update = std::move(update)};
}

// For what keeps the job out of the queue, if that is one thing.
std::optional<Remedy> WaitingJob::Unblocking() const {
  const Reason blocked = *std::get<Pending>(leader_.phase).blocked;
  const bool depends = StateOf(leader_.dependencies) != DependencyState::kMet;
  if (leader_.het ||
      (leader_.array && leader_.array->throttle && blocked != Reason::kJobArrayTaskLimit)) {
    return std::nullopt;
  }
  if (leader_.hold == Hold::kNone && depends) {
    return Make("without its dependency", "Dependency=", Changing<&JobRequest::dependency>(""));
  }
  if (blocked == Reason::kJobArrayTaskLimit &&
      context_.snapshot.OfferedAheadOf(leader_) == nullptr) {
    return Make("without the array's limit", "ArrayTaskThrottle=0", {.array_throttle = 0});
  }
  return std::nullopt;
}

std::vector<WaitingJob::Dial> WaitingJob::Dials() const {
  const JobRequest& request = *leader_.request;
  const Resources& asked = request.resources;
  absl::Duration limit = kLongestLimitTried;
  for (const JobId id : ComponentsOf(leader_)) {
    if (const Job* job = context_.snapshot.jobs.Find(id))
      limit = std::min(limit, job->demand.time_limit);
  }
  std::vector<Dial> dials = {
      {absl::ToInt64Minutes(limit), [this](int64_t minutes) {
         return Make(absl::StrCat("with --time=", minutes), absl::StrCat("TimeLimit=", minutes),
                     Changing<&JobRequest::time_limit>(absl::Minutes(minutes)));
       }}};
  if (leader_.het) return dials;

  const auto add_count = [&](std::optional<int> value, const char* option, const char* key,
                             auto change) {
    dials.push_back({value.value_or(0), [=, this](int64_t count) {
                       return Make(absl::StrCat("with ", option, count), absl::StrCat(key, count),
                                   change(static_cast<int>(count), {}));
                     }});
  };
  add_count(asked.min_nodes, "--nodes=", "NumNodes=", &Changing<&Resources::min_nodes>);
  add_count(asked.min_nodes ? std::nullopt : asked.tasks,
            "--ntasks=", "NumTasks=", &Changing<&Resources::tasks>);
  add_count(asked.tasks_per_node,
            "--ntasks-per-node=", "TasksPerNode=", &Changing<&Resources::tasks_per_node>);
  add_count(asked.cpus_per_task,
            "--cpus-per-task=", "CPUsPerTask=", &Changing<&Resources::cpus_per_task>);

  const auto add_size = [&](std::optional<Megabytes> value, const char* option, const char* key,
                            auto change) {
    dials.push_back({value.value_or(Megabytes()).value(), [=, this](int64_t megabytes) {
                       const std::string size = FormatMegabytes(Megabytes(megabytes));
                       return Make(absl::StrCat("with ", option, size), key + size,
                                   change(Megabytes(megabytes), {}));
                     }});
  };
  add_size(asked.memory_per_node,
           "--mem=", "MinMemoryNode=", &Changing<&Resources::memory_per_node>);
  add_size(asked.memory_per_cpu,
           "--mem-per-cpu=", "MinMemoryCPU=", &Changing<&Resources::memory_per_cpu>);

  // scontrol changes only what is asked for on each node.
  if (asked.gres.size() == 1 && asked.gres[0].scope != GresScope::kSocket) {
    dials.push_back({asked.gres[0].count, [this, gres = asked.gres[0]](int64_t count) mutable {
                       gres.count = count;
                       const bool per_node = gres.scope == GresScope::kNode;
                       const std::string words = GresInWords(gres);
                       const std::string gpus = words.substr(words.find(':') + 1);
                       return Make(per_node                         ? "with --gres=" + words
                                   : gres.scope == GresScope::kTask ? "with --gpus-per-task=" + gpus
                                                                    : "with --gpus=" + gpus,
                                   per_node ? "Gres=" + words : "",
                                   Changing<&Resources::gres>(std::vector{gres}));
                     }});
  }
  if (request.licenses.size() == 1) {
    dials.push_back(
        {request.licenses[0].count, [this, name = request.licenses[0].name](int64_t count) {
           const std::string words = absl::StrCat(name, ":", count);
           return Make("with --licenses=" + words, "Licenses=" + words,
                       Changing<&JobRequest::licenses>(std::vector{LicenseRequest{name, count}}));
         }});
  }
  return dials;
}

std::vector<Remedy> WaitingJob::Alternatives() const {
  const JobRequest& request = *leader_.request;
  const Resources& asked = request.resources;
  std::vector<Remedy> all;
  if (request.begin > context_.now) {
    all.push_back(
        Make("without --begin", "StartTime=now", Changing<&JobRequest::begin>(context_.now)));
  }
  if (leader_.het) return all;
  if (!asked.required_nodes.empty()) {
    all.push_back(
        Make("without --nodelist", "ReqNodeList=", Changing<&Resources::required_nodes>("")));
  }
  if (!asked.excluded_nodes.empty()) {
    all.push_back(
        Make("without --exclude", "ExcNodeList=", Changing<&Resources::excluded_nodes>("")));
  }
  if (!asked.constraint.empty()) {
    all.push_back(Make("without --constraint", "Features=", Changing<&Resources::constraint>("")));
  }
  if (!context_.snapshot.config->blocks().empty() && leader_.demand.nodes > 1 &&
      request.segment_size != 1) {
    all.push_back(Make("with --segment=1, across blocks", "SegmentSize=1",
                       Changing<&JobRequest::segment_size>(1)));
  }
  if (request.contiguous) {
    all.push_back(
        Make("without --contiguous", "Contiguous=no", Changing<&JobRequest::contiguous>(false)));
  }
  if (request.sharing == Sharing::kExclusive || request.sharing == Sharing::kExclusiveUser) {
    all.push_back(Make("with --oversubscribe for --exclusive", "OverSubscribe=yes",
                       Changing<&JobRequest::sharing>(Sharing::kOversubscribe)));
  }
  const size_t most = all.size() + kMostOtherPartitions;
  bool needs_reservation = false;
  for (const PlannerCopy::OpenPartition& open :
       context_.snapshot.planner->partitions.at(leader_.id)) {
    const Partition& partition = *context_.snapshot.config->FindPartition(open.name);
    if (std::ranges::count(request.partitions, open.name) > 0) {
      needs_reservation = needs_reservation || partition.requires_reservation;
    } else if (all.size() < most && !IsHiddenFromCaller(partition, context_)) {
      all.push_back(Make("with --partition=" + open.name, "Partition=" + open.name,
                         Changing<&JobRequest::partitions>(std::vector{open.name})));
    }
  }
  if (!request.reservation.empty() && !needs_reservation) {
    all.push_back(
        Make("without --reservation", "ReservationName=", Changing<&JobRequest::reservation>("")));
  }
  return all;
}

std::vector<Remedy> WaitingJob::FindRemedies() {
  std::vector<Remedy> found;
  if (std::get<Pending>(leader_.phase).blocked) {
    std::optional<Remedy> remedy = Unblocking();
    if (!remedy || !baseline_.start) return found;
    remedy->suggestion.start = *baseline_.start;
    found.push_back(*std::move(remedy));
    return found;
  }
  if (to_beat_ <= context_.now || baseline_.awaits_victims) return found;
  // It has no planned start before its begin time, but a later one would be no gain.
  if (leader_.request->begin > context_.now) to_beat_ = std::min(to_beat_, *leader_.request->begin);
  for (const Dial& dial : Dials()) {
    for (Remedy& remedy : TurnDown(dial)) found.push_back(std::move(remedy));
  }
  for (Remedy& alternative : Alternatives()) {
    if (std::optional<Remedy> remedy = Checked(std::move(alternative))) {
      found.push_back(*std::move(remedy));
    }
  }
  std::ranges::stable_sort(found, {}, [](const Remedy& each) { return each.suggestion.start; });
  found.resize(std::min(found.size(), kMostRemedies));
  return found;
}

}  // namespace hpcsched::query
