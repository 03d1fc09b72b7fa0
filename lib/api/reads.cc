// Client's reads.
#include <algorithm>
#include <utility>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_split.h>

#include "api/client_impl.h"
#include "base/status_macros.h"
#include "client/ask.h"

namespace hpcsched {

class PageMarkAccess {
 public:
  template <typename Id>
  static std::optional<Id> PlaceOf(std::optional<PageMark> mark) {
    return mark ? std::optional(Id(mark->position_)) : std::nullopt;
  }
  template <typename Id>
  static std::optional<PageMark> MarkOf(std::optional<Id> place) {
    return place ? std::optional(PageMark(place->value())) : std::nullopt;
  }
};

namespace {

// The controller refuses a filter that is one unknown id, as squeue must.
template <typename Kind>
absl::StatusOr<typename Kind::Answer> AskAboutJobs(client::Session& session, Kind query) {
  absl::StatusOr<typename Kind::Answer> answer = client::Ask(session, std::move(query));
  if (absl::IsNotFound(answer.status())) return typename Kind::Answer();
  return answer;
}

// The controller matches names in any letter case, for squeue and sacct. A program's selection must
// list just the jobs that it would cancel.
bool HasChosenName(const JobSelection& selection, const JobRow& row) {
  return selection.names.empty() || std::ranges::count(selection.names, row.name) > 0;
}

absl::StatusOr<absl::flat_hash_set<JobId>> JobsNamedBy(const JobSelection& selection,
                                                       Client& client) {
  const JobSelection by_name{.names = selection.names};
  absl::flat_hash_set<JobId> ids;
  std::optional<PageMark> from;
  do {  // NOLINT(cppcoreguidelines-avoid-do-while)
    ASSIGN_OR_RETURN(const Page<JobInfo> page, client.Jobs(by_name, from));
    for (const JobInfo& job : page.items) ids.insert(job.id);
    from = page.next;
  } while (from);
  return ids;
}

StepInfo InfoOf(StepRow row) {
  StepRecord& step = row.record;
  StepInfo info{.job = step.run.job,
                .array = PlaceOf(row.array.get()),
                .het = PlaceOf(row.het ? std::optional(*row.het) : std::nullopt),
                .user = row.user,
                .partition = std::move(row.partition),
                .state = row.state,
                .allocated = std::move(step.tres),
                .start = step.started,
                .end = step.ended,
                .exit = step.exit,
                .usage = std::move(step.usage),
                .failure = std::move(step.failure)};
  if (!step.id.is_batch()) info.number = step.id.number;
  if (step.request) {
    info.name = step.request->name;
    info.time_limit = step.request->time_limit;
  }
  return info;
}

absl::StatusOr<JobInfo> InfoOf(JobRow row) {
  if (!row.detail || !row.detail->job.owner || !row.detail->job.request)
    return absl::InternalError("the controller's answer lacks a job's record");
  const Job& job = row.detail->job;
  JobInfo info{.id = row.id,
               .restarts = job.run_number.value(),
               .array = PlaceOf(row.array.get()),
               .het = PlaceOf(job.het),
               .user = row.user,
               .group = job.owner->group,
               .request = *job.request,
               .state = row.state,
               .reason = row.reason,
               .cause = std::move(row.cause),
               .limit = std::move(row.limit),
               .held = job.hold != hpcsched::Hold::kNone,
               .priority = row.priority,
               .partition = std::move(row.partition),
               .submitted = job.submitted,
               .eligible = job.eligible,
               .run_time = row.run_time,
               .time_limit = row.time_limit,
               .requested = row.detail->requested,
               .memory_per_cpu = row.detail->memory_per_cpu,
               .memory_per_node = row.detail->memory_per_node,
               .requeue = row.detail->requeue,
               .planned_nodes = row.detail->planned_nodes,
               .usage = UsageOf(job)};
  info.stopped = row.stopped;
  if (IsWaiting(row.state)) info.planned_start = row.start;
  if (const RunSummary* run = SummaryOf(job)) {
    info.start = run->started;
    info.allocated = run->tres;
    info.batch_host = run->batch_host;
    info.worst_step_exit = run->worst_step_exit;
  }
  if (const Run* run = RunOf(job)) info.allocation = run->allocation;
  if (const Outcome* outcome = OutcomeOf(job)) {
    info.end = outcome->ended;
    info.exit = outcome->exit;
    info.cancelled_by = outcome->cancelled_by;
  }
  return info;
}

NodeInfo InfoOf(NodeRow row) {
  NodeRecord& record = row.status.record;
  NodeMachine& machine = row.status.machine;
  return {.name = std::move(record.name),
          .hostname = std::move(row.hostname),
          .address = std::move(row.address),
          .port = row.port,
          .boards = row.boards,
          .sockets = row.sockets,
          .cores_per_socket = row.cores_per_socket,
          .threads_per_core = row.threads_per_core,
          .cpus = row.cpus,
          .usable_cpus = row.usable_cpus,
          .memory = row.memory,
          .tmp_disk = row.tmp_disk,
          .weight = row.weight,
          .billing = row.billing,
          .features = absl::StrSplit(row.features, ',', absl::SkipEmpty()),
          .gres = std::move(row.gres),
          .responding = row.status.responding,
          .down = record.down,
          .drain = record.drain,
          .reboot_requested = record.reboot.has_value(),
          .future = row.future,
          .running = row.running,
          .completing = row.completing,
          .reason = std::move(record.reason),
          .comment = std::move(record.comment),
          .extra = std::move(record.extra),
          .reservation = std::move(row.reservation),
          .maintenance = row.maintenance,
          .allocated_cpus = row.used_cpus,
          .allocated_memory = row.used_memory,
          .architecture = std::move(machine.architecture),
          .os = std::move(machine.os),
          .version = std::move(machine.version),
          .booted = machine.booted,
          .load = machine.load,
          .free_memory = machine.free_memory,
          .cpu_bind = std::move(row.cpu_bind),
          .blocked = row.blocked,
          .origin = row.origin,
          .cloud = row.cloud,
          .power = record.power.state,
          .power_down_requested = record.power.wants_down()};
}

ReservationInfo InfoOf(const ReservationRow& row) {
  const Reservation& one = row.reservation;
  return {.name = one.name,
          .start = one.start,
          .end = one.end(),
          .recurrence = one.recurrence,
          .node_list = one.node_list,
          .nodes = row.nodes,
          .cores = row.cores,
          .cpus = row.cpus,
          .partition = one.partition,
          .users = one.users,
          .accounts = one.accounts,
          .licenses = one.licenses,
          .maintenance = one.maintenance,
          .ignore_jobs = one.ignore_jobs,
          .overlap = one.overlap,
          .groups = one.groups,
          .features = one.features,
          .parts = one.parts,
          .magnetic = one.magnetic,
          .flexible = one.flexible,
          .replace = one.replace,
          .replace_down = one.replace_down,
          .static_nodes = one.static_nodes,
          .no_hold_jobs_after = one.no_hold_jobs_after,
          .float_lead = one.float_lead,
          .purge_after = one.purge_after};
}

}  // namespace

absl::StatusOr<Page<JobInfo>> Client::Jobs(const JobSelection& selection,
                                           std::optional<PageMark> from) {
  JobsQuery query{.detail = JobDetailLevel::kAllocation,
                  .after = PageMarkAccess::PlaceOf<JobId>(from)};
  ASSIGN_OR_RETURN(query.filter, FilterOf(selection));
  ASSIGN_OR_RETURN(JobList list, AskAboutJobs(impl_->session, std::move(query)));
  Page<JobInfo> page{.next = PageMarkAccess::MarkOf(list.more)};
  page.items.reserve(list.jobs.size());
  for (JobRow& row : list.jobs) {
    if (!HasChosenName(selection, row)) continue;
    ASSIGN_OR_RETURN(page.items.emplace_back(), InfoOf(std::move(row)));
  }
  return page;
}

absl::StatusOr<Page<StepInfo>> Client::Steps(const JobSelection& selection,
                                             std::optional<PageMark> from) {
  StepsQuery query{.paged = true, .after = PageMarkAccess::PlaceOf<JobId>(from)};
  ASSIGN_OR_RETURN(query.filter, FilterOf(selection));
  ASSIGN_OR_RETURN(StepList list, AskAboutJobs(impl_->session, std::move(query)));
  Page<StepInfo> page{.next = PageMarkAccess::MarkOf(list.more)};
  if (!selection.names.empty() && !list.steps.empty()) {
    ASSIGN_OR_RETURN(const absl::flat_hash_set<JobId> named, JobsNamedBy(selection, *this));
    std::erase_if(list.steps,
                  [&named](const StepRow& row) { return !named.contains(row.record.run.job); });
  }
  for (StepRow& row : list.steps) {
    if (selection.states.empty() || std::ranges::count(selection.states, row.state) > 0)
      page.items.push_back(InfoOf(std::move(row)));
  }
  return page;
}

absl::StatusOr<Page<JobInfo>> Client::History(const HistorySelection& selection,
                                              std::optional<PageMark> from) {
  HistoryQuery query{.from = selection.from,
                     .to = selection.to,
                     .groups = selection.groups,
                     .steps = selection.steps,
                     .earlier_runs = selection.earlier_runs,
                     .after = PageMarkAccess::PlaceOf<JobId>(from),
                     .each_size = selection.earlier_sizes};
  ASSIGN_OR_RETURN(query.filter, FilterOf(selection.jobs));
  ASSIGN_OR_RETURN(HistoryPage history, client::Ask(impl_->session, std::move(query)));
  Page<JobInfo> page{.next = PageMarkAccess::MarkOf(history.more)};
  page.items.reserve(history.runs.size());
  for (HistoryRow& row : history.runs) {
    if (!HasChosenName(selection.jobs, row.job)) continue;
    ASSIGN_OR_RETURN(page.items.emplace_back(), InfoOf(row.job));
    for (StepRecord& step : row.steps) {
      const JobState state = step.state;
      page.items.back().steps.push_back(InfoOf(StepRow{.record = std::move(step),
                                                       .state = state,
                                                       .user = row.job.user,
                                                       .partition = row.job.partition,
                                                       .array = row.job.array,
                                                       .het = row.job.het}));
    }
  }
  return page;
}

absl::StatusOr<std::string> Client::Script(JobId job) {
  ASSIGN_OR_RETURN(ScriptText script, client::Ask(impl_->session, ScriptQuery{.job = {.id = job}}));
  return std::move(script.text);
}

absl::StatusOr<std::string> Client::Variables(JobId job) {
  ASSIGN_OR_RETURN(
      ScriptText variables,
      client::Ask(impl_->session, ScriptQuery{.job = {.id = job}, .environment = true}));
  return std::move(variables.text);
}

absl::StatusOr<std::vector<BlockInfo>> Client::Blocks() {
  ASSIGN_OR_RETURN(ClusterView view, client::Ask(impl_->session, ClusterQuery{.switches = true}));
  return std::move(view.blocks);
}

absl::StatusOr<std::vector<LicenseInfo>> Client::Licenses() {
  ASSIGN_OR_RETURN(ClusterView view, client::Ask(impl_->session, ClusterQuery{.licenses = true}));
  return std::move(view.licenses);
}

absl::StatusOr<Page<NodeInfo>> Client::Nodes(const std::string& node_list,
                                             std::optional<PageMark> from) {
  const ClusterQuery query{
      .nodes = true,
      .node_list = node_list,
      .first_node = PageMarkAccess::PlaceOf<NodeIndex>(from).value_or(NodeIndex())};
  ASSIGN_OR_RETURN(ClusterView view, client::Ask(impl_->session, query));
  Page<NodeInfo> page{.next = PageMarkAccess::MarkOf(view.more_nodes)};
  for (NodeRow& row : view.nodes) page.items.push_back(InfoOf(std::move(row)));
  return page;
}

absl::StatusOr<std::vector<PartitionInfo>> Client::Partitions() {
  ASSIGN_OR_RETURN(ClusterView view, client::Ask(impl_->session, ClusterQuery{.partitions = true}));
  std::vector<PartitionInfo> partitions;
  for (PartitionRow& row : view.partitions) {
    row.total.node_list = std::move(row.node_list);
    partitions.push_back({.settings = std::move(row.partition),
                          .total = std::move(row.total),
                          .preempt_mode = row.preempt_mode});
  }
  return partitions;
}

absl::StatusOr<std::vector<ReservationInfo>> Client::Reservations() {
  ASSIGN_OR_RETURN(const ClusterView view,
                   client::Ask(impl_->session, ClusterQuery{.reservations = true}));
  std::vector<ReservationInfo> reservations;
  reservations.reserve(view.reservations.size());
  for (const ReservationRow& row : view.reservations) reservations.push_back(InfoOf(row));
  return reservations;
}

}  // namespace hpcsched
