#include "hpcsched/client.h"

#include <utility>

#include <absl/functional/function_ref.h>
#include <absl/strings/str_cat.h>

#include "api/client_impl.h"
#include "base/status_macros.h"
#include "client/ask.h"
#include "client/session.h"
#include "client/tokens.h"
#include "os/file.h"
#include "os/machine.h"

namespace hpcsched {
namespace {

absl::Status FillDirectories(std::vector<JobRequest>& components) {
  ASSIGN_OR_RETURN(const std::string here, os::CurrentDirectory());
  for (JobRequest& component : components) {
    if (component.working_directory.empty()) component.working_directory = here;
    if (component.submit_directory.empty()) component.submit_directory = here;
  }
  return absl::OkStatus();
}

// The first notice that is `wanted`; the others are dropped.
absl::StatusOr<Notice> AwaitNotice(client::Session& session, absl::Duration patience,
                                   absl::FunctionRef<bool(const Notice&)> wanted) {
  const absl::Time deadline = os::SteadyNow() + patience;
  while (true) {
    ASSIGN_OR_RETURN(client::Event event, session.Next(deadline - os::SteadyNow()));
    auto* notice = std::get_if<Notice>(&event);
    if (notice != nullptr && wanted(*notice)) return std::move(*notice);
  }
}

bool IsEndOf(const Notice& notice, JobId job) {
  const auto* ended = std::get_if<JobEnded>(&notice);
  return ended != nullptr && ended->job == job;
}

bool IsGrantOf(const Notice& notice, JobId job) {
  const auto* granted = std::get_if<JobGranted>(&notice);
  return granted != nullptr && !granted->components.empty() &&
         granted->components.front().facts.id.job == job;
}

GrantedJob SummarizeGrant(JobId job, const JobGranted& granted) {
  GrantedJob summary = {.id = job};
  for (const JobGrant& component : granted.components) {
    summary.node_lists.push_back(component.facts.tres.node_list);
  }
  return summary;
}

client::SessionOptions SessionOptionsOf(ClientOptions given) {
  client::SessionOptions options{.socket = std::move(given.socket),
                                 .patience = given.patience.value_or(kClientPatience),
                                 .on_message = std::move(given.on_message)};
  // A user without a token is refused, and not taken for this process's own.
  if (given.token || given.token_user)
    options.login = {.token = given.token.value_or(""), .user = std::move(given.token_user)};
  return options;
}

JobListing ListingOf(JobRow row) {
  return {.id = row.id,
          .name = std::move(row.name),
          .user = row.user,
          .state = row.state,
          .reason = row.reason,
          .partition = std::move(row.partition),
          .node_list = std::move(row.node_list),
          .start = row.start};
}

}  // namespace

Client::Client(ClientOptions options)
    : impl_(std::make_unique<Impl>(SessionOptionsOf(std::move(options)))) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

absl::StatusOr<std::string> Client::CreateToken(std::optional<std::string> user,
                                                std::optional<absl::Duration> lifespan) {
  return client::OrderToken(impl_->session, {.user = std::move(user), .lifespan = lifespan});
}

absl::StatusOr<JobId> Client::Submit(std::vector<JobRequest> components, BatchScript script) {
  RETURN_IF_ERROR(FillDirectories(components));
  ASSIGN_OR_RETURN(const SubmitReply reply,
                   impl_->session.Call(SubmitRequest{
                       .components = std::move(components),
                       .script = std::make_shared<const BatchScript>(std::move(script))}));
  return reply.job;
}

absl::StatusOr<GrantedJob> Client::Allocate(std::vector<JobRequest> components,
                                            absl::Duration patience) {
  RETURN_IF_ERROR(FillDirectories(components));
  ASSIGN_OR_RETURN(const SubmitReply reply,
                   impl_->session.Call(SubmitRequest{
                       .components = std::move(components), .attached = true, .by_program = true}));
  const JobId job = reply.job;
  if (reply.granted) return SummarizeGrant(job, *reply.granted);

  const absl::StatusOr<Notice> news = AwaitNotice(
      impl_->session, patience,
      [&](const Notice& notice) { return IsGrantOf(notice, job) || IsEndOf(notice, job); });
  if (absl::IsDeadlineExceeded(news.status())) {
    RETURN_IF_ERROR(Cancel(job));
    return absl::DeadlineExceededError(
        absl::StrCat("job ", job.value(), " got no nodes within ", absl::FormatDuration(patience)));
  }
  if (!news.ok()) return news.status();
  if (const auto* granted = std::get_if<JobGranted>(&*news)) return SummarizeGrant(job, *granted);
  return absl::AbortedError(absl::StrCat("job ", job.value(), " ended as ",
                                         StateName(std::get<JobEnded>(*news).outcome.state),
                                         " before it got nodes"));
}

absl::Status Client::Release(JobId job, ExitStatus exit) {
  return impl_->session.Call(ReleaseRequest{.job = job, .exit = exit, .by_program = true}).status();
}

absl::StatusOr<JobResult> Client::Wait(JobId job, absl::Duration patience) {
  // An end that was heard of earlier may have been undone by a requeue since.
  while (impl_->session.Next(absl::ZeroDuration()).ok()) {
  }
  RETURN_IF_ERROR(impl_->session.Call(WatchRequest{.job = job}).status());
  ASSIGN_OR_RETURN(const Notice news,
                   AwaitNotice(impl_->session, patience,
                               [&](const Notice& notice) { return IsEndOf(notice, job); }));
  const Outcome& outcome = std::get<JobEnded>(news).outcome;
  return JobResult{.state = outcome.state, .exit = outcome.exit};
}

absl::Status Client::Cancel(JobId job) {
  ASSIGN_OR_RETURN(const JobsReply reply,
                   impl_->session.Call(JobActionRequest{.filter = {.ids = {JobSelector{.id = job}}},
                                                        .action = JobAction::kCancel}));
  for (const JobFailure& failure : reply.failures) {
    if (!absl::IsAlreadyExists(failure.status)) return failure.status;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<JobListing>> Client::ListJobs(const JobListOptions& options) {
  JobsQuery query = {.filter = {.users = options.users, .states = options.states}};
  for (const JobId id : options.ids) query.filter.ids.push_back({.id = id});
  if (query.filter.states.empty()) {
    query.filter.states = {JobState::kPending, JobState::kConfiguring, JobState::kRunning,
                           JobState::kSuspended, JobState::kCompleting};
  }
  std::vector<JobListing> jobs;
  do {  // NOLINT(cppcoreguidelines-avoid-do-while)
    absl::StatusOr<JobList> page = client::Ask(impl_->session, query);
    if (absl::IsNotFound(page.status())) break;
    if (!page.ok()) return page.status();
    for (JobRow& row : page->jobs) jobs.push_back(ListingOf(std::move(row)));
    query.after = page->more;
  } while (query.after);
  return jobs;
}

absl::StatusOr<std::vector<NodeListing>> Client::ListNodes() {
  ASSIGN_OR_RETURN(const ClusterView view,
                   client::Ask(impl_->session, ClusterQuery{.nodes = true}));
  std::vector<NodeListing> nodes;
  nodes.reserve(view.nodes.size());
  for (const NodeRow& row : view.nodes) {
    const NodeRecord& record = row.status.record;
    nodes.push_back(
        {.name = record.name,
         .available = (record.power.is_on() ? row.status.responding : row.status.wakeable) &&
                      !record.down && !record.drain,
         .cpus = row.cpus,
         .allocated_cpus = row.used_cpus,
         .memory = row.memory,
         .allocated_memory = row.used_memory});
  }
  return nodes;
}

}  // namespace hpcsched
