#include "cli/simulate/live_cluster.h"

#include <unistd.h>

#include <algorithm>
#include <utility>
#include <variant>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "base/moment.h"
#include "base/status_macros.h"
#include "client/ask.h"
#include "config/settings.h"
#include "view/jobs/job_text.h"

namespace hpcsched::cli {
namespace {

constexpr absl::Duration kUsualSpan = absl::Hours(7 * 24);
constexpr size_t kMostCopiedJobs = 5'000'000;

// Calls visit(page) for each page of the answer.
template <typename Page, typename PagedQuery, typename Visit>
absl::Status ForEachPage(client::Session& session, PagedQuery query, const Visit& visit) {
  do {
    ASSIGN_OR_RETURN(const Page page, client::Ask(session, query));
    RETURN_IF_ERROR(visit(page));
    query.after = page.more;
  } while (query.after);
  return absl::OkStatus();
}

absl::Status AddRecord(const JobRow& row, sim::ClusterCopy& copy) {
  if (!row.detail || !row.detail->job.request || !row.detail->job.owner) {
    return absl::DataLossError(absl::StrCat("job ", row.id.value(), " came without its record"));
  }
  if (copy.jobs.size() == kMostCopiedJobs) {
    return absl::ResourceExhaustedError(
        absl::StrCat("there are more than ", kMostCopiedJobs, " jobs; choose a shorter span"));
  }
  copy.jobs.push_back(row.detail->job);
  return absl::OkStatus();
}

absl::StatusOr<absl::Time> MomentOption(absl::string_view option, const std::string& text,
                                        MomentBias bias, absl::Time usual,
                                        const sim::ClusterCopy& copy) {
  if (text.empty()) return usual;
  absl::StatusOr<absl::Time> moment = ParseMoment(text, copy.now, copy.zone, bias);
  if (moment.ok()) return moment;
  return absl::InvalidArgumentError(absl::StrCat(option, ": ", moment.status().message()));
}

}  // namespace

absl::StatusOr<LiveCluster> LiveCluster::Connect() {
  client::Session session;
  const ClusterQuery all{
      .nodes = true, .partitions = true, .reservations = true, .switches = true, .config = true};
  ASSIGN_OR_RETURN(ClusterView view, client::Ask(session, all));
  return LiveCluster(std::move(session), std::move(view));
}

std::vector<sim::Outage> LiveCluster::Outages() const {
  std::vector<sim::Outage> outages;
  for (const NodeRow& node : view_.nodes) {
    const NodeRecord& record = node.status.record;
    const bool sleeps = node.status.wakeable && !record.power.is_on();
    if (!record.down && !record.drain && (node.status.responding || sleeps)) continue;
    outages.push_back(
        {.node = record.name, .since = record.reason ? record.reason->since : view_.now});
  }
  return outages;
}

absl::StatusOr<sim::ClusterCopy> LiveCluster::CopyWithoutJobs(const AccountsQuery& query) {
  sim::ClusterCopy copy{.begin = view_.now, .now = view_.now, .zone = TimeZone::Local()};
  for (const ReservationRow& row : view_.reservations) copy.reservations.push_back(row.reservation);
  ASSIGN_OR_RETURN(AccountsView accounts, client::Ask(session_, query));
  if (accounts.in_use) copy.accounting = std::move(accounts.records);
  return copy;
}

absl::StatusOr<sim::ClusterCopy> LiveCluster::CopyQueue() {
  ASSIGN_OR_RETURN(sim::ClusterCopy queue, CopyWithoutJobs({.with_usage = true}));
  const JobsQuery query{
      .filter = {.states = {JobState::kPending, JobState::kRunning, JobState::kSuspended,
                            JobState::kConfiguring, JobState::kCompleting}},
      .detail = JobDetailLevel::kAllocation};
  for (const NodeRow& node : view_.nodes) {
    if (node.status.wakeable) queue.power[node.status.record.name] = node.status.record.power;
  }
  int pages = 0;
  const auto add_page = [&](const JobList& page) {
    ++pages;
    queue.begin = queue.now = page.now;
    for (const JobRow& row : page.jobs) RETURN_IF_ERROR(AddRecord(row, queue));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ForEachPage<JobList>(session_, query, add_page));
  if (pages > 1) RETURN_IF_ERROR(DropEndedRuns(queue));
  return queue;
}

// Pages show different moments, so two runs may hold the same CPUs. Those that still run do not.
absl::Status LiveCluster::DropEndedRuns(sim::ClusterCopy& queue) {
  absl::flat_hash_set<std::pair<JobId, absl::Time>> runs;
  const JobsQuery query{
      .filter = {.states = {JobState::kRunning, JobState::kSuspended, JobState::kConfiguring}}};
  const auto add_page = [&](const JobList& page) {
    for (const JobRow& row : page.jobs) runs.emplace(row.id, row.start.value_or(page.now));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ForEachPage<JobList>(session_, query, add_page));
  for (Job& job : queue.jobs) {
    const auto* running = std::get_if<Running>(&job.phase);
    if (running != nullptr && !runs.contains({job.id, running->run->summary.started})) {
      job.phase = Finished{};
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<sim::ClusterCopy> LiveCluster::CopyHistory(const SpanOptions& span,
                                                          std::vector<sim::PlannedJob>* plan) {
  // Past usage is not on record, and the present one would count the span's jobs twice.
  ASSIGN_OR_RETURN(sim::ClusterCopy history, CopyWithoutJobs({.with_usage = false}));
  HistoryQuery query{.steps = false, .earlier_runs = true};
  ASSIGN_OR_RETURN(query.to, MomentOption("--to", span.to, MomentBias::kEndOfPast,
                                          absl::InfiniteFuture(), history));
  const absl::Time end = std::min(query.to, history.now);
  ASSIGN_OR_RETURN(query.from,
                   MomentOption("--from", span.from, MomentBias::kPast, end - kUsualSpan, history));
  if (query.from > end) {
    return absl::InvalidArgumentError(
        absl::StrCat("--from is ", FormatMoment(query.from, history.zone),
                     ", after the span's end at ", FormatMoment(end, history.zone)));
  }
  const auto add_page = [&](const HistoryPage& page) {
    history.now = page.now;
    for (const HistoryRow& run : page.runs) {
      const JobRow& row = run.job;
      RETURN_IF_ERROR(AddRecord(row, history));
      history.begin = std::min(history.begin, row.detail->job.submitted);
      if (plan != nullptr && row.state == JobState::kPending) {
        plan->push_back({.id = row.id,
                         .start = row.start,
                         .node_list = row.detail->planned_nodes,
                         .requested = row.detail->requested,
                         .reason = view::ReasonText(row)});
      }
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ForEachPage<HistoryPage>(session_, query, add_page));
  history.begin = history.jobs.empty() ? query.from : std::max(history.begin, query.from);
  return history;
}

std::optional<std::string> PrivacyNote(const Config& config) {
  if (!SettingsOf(config).accounting.private_jobs || geteuid() == 0) return std::nullopt;
  return "PrivateData=jobs is set: unless you are an administrator, other users' jobs are missing.";
}

}  // namespace hpcsched::cli
