// Answers WhyQuery: finds the job, and explains one that waits.
#include <algorithm>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "accounting/entitlement.h"
#include "accounting/ledger.h"
#include "base/status_macros.h"
#include "core/query/answers.h"
#include "core/query/job_rows.h"
#include "core/query/privacy.h"
#include "core/query/selection.h"
#include "core/query/why/post_mortem.h"
#include "core/query/why/remedies.h"
#include "core/state/records.h"
#include "sched/explain/diagnosis.h"
#include "sched/state/view.h"

namespace hpcsched::query {
namespace {

constexpr size_t kMostJobsInTheWay = 5;
constexpr size_t kMostNodesOutOfService = 3;

class WaitExplainer {
 public:
  WaitExplainer(const QueryContext& context, const Job& leader, Explanation& explanation)
      : context_(context), visibility_(context), leader_(leader), explanation_(explanation) {}

  // `cause` is what squeue says beside the reason.
  void Explain(const std::string& cause) {
    const auto& pending = std::get<Pending>(leader_.phase);
    WaitingJob waiting(context_, leader_);
    if (pending.blocked == Reason::kBeginTime) {
      Find("begin_time",
           Recurs(leader_) ? "Its next time has not come. It then waits for jobs of the same name."
                           : "Its crontab has not been installed yet.");
    } else if (pending.blocked) {
      for (const JobId id : ComponentsOf(leader_)) {
        if (const Job* component = context_.snapshot.jobs.Find(id)) ExplainBlock(*component);
      }
      if (accounting::IsDenial(*pending.blocked))
        Find("account", absl::StrCat("It may not run: ", cause, "."));
      if (pending.blocked == Reason::kReservation)
        Find("reservation", "It names a reservation that it may no longer use.");
      if (explanation_.cause.empty()) Find("cleanup", "An earlier run is still being cleaned up.");
    } else {
      ExplainQueued(waiting.trial());
    }
    if (!pending.blocked && ElementCount(leader_) > 1) {
      Find("", absl::StrCat("That is the first of ", ElementCount(leader_),
                            " waiting elements; the others follow it."));
    }
    if (Recurs(leader_))
      Find("", absl::StrCat("It recurs by its owner's crontab: ", leader_.cron->schedule, "."));
    if (!pending.detail.empty()) Find("", absl::StrCat("Earlier: ", pending.detail.str(), "."));
    for (Remedy& remedy : waiting.FindRemedies()) {
      explanation_.suggestions.push_back(std::move(remedy.suggestion));
    }
    explanation_.tried_all_changes = !waiting.is_out_of_effort();
  }

 private:
  void Find(absl::string_view cause, std::string sentence) {
    if (explanation_.cause.empty()) explanation_.cause = std::string(cause);
    explanation_.findings.push_back(std::move(sentence));
  }

  void AddInTheWay(const Obstacle& obstacle) {
    if (!listed_.insert(obstacle.job).second ||
        ++explanation_.in_the_way_count > kMostJobsInTheWay) {
      return;
    }
    JobInTheWay& row = explanation_.in_the_way.emplace_back(
        JobInTheWay{.running = obstacle.running, .from = obstacle.from, .until = obstacle.until});
    const Job* job = context_.snapshot.jobs.Find(obstacle.job);
    if (job == nullptr || !visibility_.Shows(*job)) return;
    row.id = DisplayId(*job);
    row.user = job->owner->name;
  }

  void AddInTheWay(const Job& job) {
    if (const auto* running = std::get_if<Running>(&job.phase)) {
      AddInTheWay({job.id, true, running->run->summary.started, LimitTime(*running, context_.now)});
    } else if (std::holds_alternative<Pending>(job.phase)) {
      const std::shared_ptr<const Plan>& plan = context_.snapshot.plan;
      const absl::Time start =
          (plan ? plan->StartOf(job.id) : std::nullopt).value_or(absl::InfiniteFuture());
      AddInTheWay({job.id, false, start, start + job.demand.time_limit});
    }
  }

  void ExplainBlock(const Job& job) {
    if (job.hold != Hold::kNone) {
      Find("held", absl::StrCat(job.hold != Hold::kAdmin ? "It is held; its owner"
                                                         : "It is held; only an administrator",
                                " can release it with: scontrol release ", DisplayId(job)));
    }
    if (const DependencyState state = StateOf(job.dependencies); state != DependencyState::kMet) {
      Find("dependency",
           absl::StrCat(state == DependencyState::kFailed ? "Its dependency can never be met: "
                                                          : "It waits for its dependency: ",
                        FormatDependencies(job.dependencies), "."));
      AddAwaitedJobs(job);
      if (state == DependencyState::kFailed) AdviseOnFailedDependency(job);
    }
    if (const Job* ahead = context_.snapshot.OfferedAheadOf(job)) {
      Find("priority",
           absl::StrCat("Its array may run more elements, but earlier ones wait too, such as ",
                        DisplayId(*ahead), "."));
      AddInTheWay(*ahead);
    } else if (std::get<Pending>(leader_.phase).blocked == Reason::kJobArrayTaskLimit) {
      Find("array_limit",
           absl::StrCat("Its array may run ", Counted(*job.array->throttle, "element"),
                        " at once, and that many have started."));
      for (const JobId id : context_.snapshot.active) {
        const Job& other = *context_.snapshot.jobs.Find(id);
        if (other.array && other.array->array == job.array->array) AddInTheWay(other);
      }
    }
  }

  void AdviseOnFailedDependency(const Job& job) {
    for (const DependencyTerm& term : job.dependencies.terms) {
      if (term.state != DependencyState::kFailed || term.kind == DependencyKind::kAfterNotOk)
        continue;
      explanation_.advice.push_back(
          {.reason = absl::StrCat(
               "It can still run, after a new attempt of that job: hpcsched rerun ",
               term.job.value(), term.element ? absl::StrCat("_", term.element->value()) : "",
               term.names_array ? " --failed" : "", " --follow")});
      return;
    }
  }

  void AddAwaitedJobs(const Job& job) {
    absl::flat_hash_set<JobId> awaited;
    bool singleton = false;
    for (const DependencyTerm& term : job.dependencies.terms) {
      if (term.state != DependencyState::kUnfulfilled) continue;
      singleton = singleton || term.kind == DependencyKind::kSingleton;
      if (term.kind != DependencyKind::kSingleton) awaited.insert(term.job);
    }
    context_.snapshot.jobs.ForEach([&](const Job& other) {
      const bool is_namesake =
          singleton && other.id != job.id && (other.id < job.id || RunOf(other) != nullptr) &&
          other.owner->user == job.owner->user && other.request.name() == job.request.name();
      if (is_namesake || awaited.contains(other.id) ||
          (other.array && awaited.contains(other.array->array))) {
        AddInTheWay(other);
      }
    });
  }

  // The one that ends first comes first, as that may be enough.
  void AddUsersOf(const accounting::Breach& breach) {
    std::vector<std::pair<absl::Time, JobId>> users;
    for (const PlannerCopy::LimitedRun& each : context_.snapshot.planner->limited_runs) {
      const Job* job = context_.snapshot.jobs.Find(each.job);
      const auto* running = job != nullptr ? std::get_if<Running>(&job->phase) : nullptr;
      if (running == nullptr) continue;
      const Run& run = *running->run;
      if (breach.IsUsedUpBy(*each.terms,
                            accounting::SizeOf(*run.allocation, run.summary.time_limit))) {
        users.emplace_back(LimitTime(*running, context_.now), each.job);
      }
    }
    std::ranges::sort(users);
    for (const auto& [end, id] : users) AddInTheWay(*context_.snapshot.jobs.Find(id));
  }

  void ExplainQueued(const Trial& trial) {
    Diagnosis diagnosis = Diagnose(trial, context_.now, [this](const std::string& name) {
      const std::vector<Reservation>& all = context_.snapshot.reservations;
      const auto found = std::ranges::find(all, name, &Reservation::name);
      return found != all.end() && MaySee(*found, context_);
    });
    explanation_.reason = diagnosis.reason;
    for (std::string& sentence : diagnosis.findings) Find(diagnosis.cause, std::move(sentence));
    ExplainOutages(diagnosis.missed_nodes);
    for (const Obstacle& obstacle : diagnosis.obstacles) AddInTheWay(obstacle);
    if (const accounting::Breach* breach = trial.plan.BreachOf(leader_.id)) AddUsersOf(*breach);

    explanation_.start = trial.start;
    if (const std::optional<Forecast> forecast = trial.plan.ForecastOf(leader_.id)) {
      explanation_.nodes = context_.snapshot.config->FormatNodes(forecast->nodes);
      ExplainSleep(forecast->nodes);
    }
    absl::flat_hash_set<JobId> queued;
    for (const PendingJob& entry : trial.view->queue.jobs()) {
      if (queued.insert(entry.id()).second && entry.id() == leader_.id) {
        explanation_.place = static_cast<uint32_t>(queued.size());
      }
    }
    explanation_.queue_length = static_cast<uint32_t>(queued.size());
  }

  void ExplainSleep(std::vector<NodeIndex> planned) {
    if (IsPrivate(&AccountingSettings::private_nodes, context_)) return;
    std::erase_if(planned, [this](NodeIndex node) {
      const PowerState state = context_.snapshot.nodes->at(node.value()).record.power.state;
      return state == PowerState::kOn || state == PowerState::kPoweringUp;
    });
    if (planned.empty()) return;
    Find("", absl::StrCat("Powered down or powering down, and to be powered up for it: ",
                          context_.snapshot.config->FormatNodes(planned), "."));
  }

  // Nodes that are out for the same reason share a sentence.
  void ExplainOutages(const Bitstring& nodes) {
    if (IsPrivate(&AccountingSettings::private_nodes, context_)) return;
    std::vector<std::pair<std::string, std::vector<NodeIndex>>> groups;
    for (const size_t index : nodes) {
      const NodeRecord& record = context_.snapshot.nodes->at(index).record;
      const std::string state =
          absl::StrCat(record.down                 ? "Down"
                       : record.drain              ? "Drained"
                       : record.power.wants_down() ? "To be powered down"
                       : !record.power.is_on()     ? "Powered down"
                                                   : "Not responding",
                       record.reason ? absl::StrCat(" (", record.reason->text, ")") : "");
      auto group = std::ranges::find_if(groups, [&](const auto& g) { return g.first == state; });
      if (group == groups.end() && groups.size() == kMostNodesOutOfService) continue;
      if (group == groups.end()) group = groups.insert(group, {state, {}});
      group->second.emplace_back(index);
    }
    for (const auto& [state, members] : groups) {
      Find("", absl::StrCat(state, ": ", context_.snapshot.config->FormatNodes(members), "."));
    }
  }

  const QueryContext& context_;
  JobVisibility visibility_;
  const Job& leader_;
  Explanation& explanation_;
  absl::flat_hash_set<JobId> listed_;
};

void ExplainBoot(const Job& job, const QueryContext& context, Explanation& explanation) {
  const Snapshot& snapshot = context.snapshot;
  if (snapshot.jobs.Find(job.id) == nullptr ||
      IsPrivate(&AccountingSettings::private_nodes, context))
    return;
  std::vector<NodeIndex> booting;
  std::vector<NodeIndex> held_back;
  for (const JobId id : ComponentsOf(job)) {
    const Run* run = RunOf(*snapshot.jobs.Find(id));
    if (run == nullptr) continue;
    for (const NodeShare& share : run->allocation->nodes) {
      const NodePower& power = snapshot.nodes->at(share.node.value()).record.power;
      if (!power.is_on())
        (power.state == PowerState::kPoweringUp ? booting : held_back).push_back(share.node);
    }
  }
  const auto find = [&](absl::string_view what, const std::vector<NodeIndex>& nodes) {
    if (!nodes.empty())
      explanation.findings.push_back(absl::StrCat(what, snapshot.config->FormatNodes(nodes), "."));
  };
  find("Powering up: ", booting);
  find("Still off, until ResumeRate allows: ", held_back);
}

}  // namespace

absl::StatusOr<Explanation> AnswerTo(const WhyQuery& query, const QueryContext& context) {
  const JobFilter named{.ids = {query.job}};
  ASSIGN_OR_RETURN(const Selection selection, Selection::Create(named, context));
  PostMortem post_mortem(query.job, selection, context);
  ASSIGN_OR_RETURN(const Job job, post_mortem.FindSubject());
  JobRow row;
  RowMaker(context, selection, JobDetailLevel::kRow).Fill(job, row);
  Explanation explanation{.now = context.now,
                          .id = DisplayId(job),
                          .name = row.name,
                          .state = row.state,
                          .reason = std::string(ReasonName(row.reason))};
  RETURN_IF_ERROR(post_mortem.Explain(job, explanation));
  if (AwaitsNodes(job)) ExplainBoot(job, context, explanation);
  if (!std::holds_alternative<Pending>(job.phase)) return explanation;
  const PlannerCopy* planner = context.snapshot.planner.get();
  if (planner == nullptr || !planner->partitions.contains(job.id)) {
    return absl::UnavailableError("the snapshot was not taken for this job");
  }
  const Job* leader = context.snapshot.jobs.Find(LeaderOf(job));
  if (leader == nullptr || !std::holds_alternative<Pending>(leader->phase)) leader = &job;
  WaitExplainer(context, *leader, explanation).Explain(row.cause);
  return explanation;
}

}  // namespace hpcsched::query
