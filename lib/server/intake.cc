// What comes into the server: frames, and what a request needs before the core may see it.
#include <algorithm>
#include <iterator>
#include <utility>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "config/refusals.h"
#include "config/settings.h"
#include "os/machine.h"
#include "os/users.h"
#include "protocol/envelope.h"
#include "server/server.h"
#include "wire/codec.h"

namespace hpcsched::server {
namespace {

absl::Status UnexpectedFrame(const wire::Frame& frame) {
  return absl::InvalidArgumentError(
      absl::StrCat("a frame of kind ", frame.kind, " is out of place"));
}

// Names decide accounts, operators' rights and what is private. What keeps a job running needs
// none, and nor does an administrator, who so can work while the name service is away.
bool NeedsNames(const Request& request, bool administrator) {
  if (std::holds_alternative<SubmitRequest>(request) ||
      std::holds_alternative<EditAccountsRequest>(request)) {
    return true;
  }
  return !administrator && !std::holds_alternative<WatchRequest>(request) &&
         !std::holds_alternative<CreateStepRequest>(request) &&
         !std::holds_alternative<FinishStepRequest>(request) &&
         !std::holds_alternative<ReleaseRequest>(request);
}

}  // namespace

bool Server::MayAdmit() const {
  const Backlog waiting = commits_.backlog();
  return !stopping_ && waiting.requests + admitted_.requests < limits_.backlog_requests &&
         waiting.bytes + admitted_.bytes < limits_.backlog_bytes;
}

absl::Status Server::OnFrame(const Sender& sender, const wire::Frame& frame) {
  if (sender.is_node) return TakeNodeFrame(sender, frame);
  ++admitted_.requests;
  admitted_.bytes += frame.payload.size();
  // A token gets no keys, not even to its user's steps, and hosts no node.
  if (sender.by_token && frame.kind != kRequestFrame && frame.kind != kQueryFrame &&
      frame.kind != kCallerFrame) {
    return absl::PermissionDeniedError("Access/permission denied\na token is not enough for that");
  }
  switch (frame.kind) {
    case kTokenLoginFrame:
      return TakeLogin(sender, frame);
    case kCallerFrame:
      return TakeCallerQuery(sender);
    case kTokenOrderFrame:
      return TakeTokenOrder(sender, frame);
    case kRequestFrame:
      return TakeRequest(sender, frame);
    case kQueryFrame:
      return TakeQuery(sender, frame);
    case kRouteFrame:
      return TakeRouteQuery(sender, frame);
    case kNodeHelloFrame:
      return TakeHello(sender, frame);
    default:
      return UnexpectedFrame(frame);
  }
}

void Server::OnGone(const Sender& sender, const absl::Status& cause) {
  const absl::Time now = clock_.Now();
  const bool silent = sender.is_node && absl::IsDeadlineExceeded(cause);
  core_->PeerGone(sender.peer, silent ? now - *node_timeout_ : now, now);
  events_.Forget(sender.peer);
  filters_.Forget(sender.peer);
  RequestTurn();
  const auto node = node_names_.extract(sender.peer);
  if (absl::IsUnavailable(cause) || absl::IsCancelled(cause)) return;
  // A client could fill the log with these.
  log_.Write(node ? LogLevel::kError : LogLevel::kVerbose,
             absl::StrCat("dropped a connection of ", node ? "node " : "user ",
                          node ? node.mapped() : absl::StrCat(sender.identity->user.value()), ": ",
                          cause.message()));
}

absl::Status Server::TakeHello(const Sender& sender, const wire::Frame& frame) {
  if (!core_->IsAdministrator(sender.identity->user)) {
    return absl::PermissionDeniedError(
        "only root, SlurmUser or the controller's user may host a node");
  }
  ASSIGN_OR_RETURN(const NodeHello hello, wire::Decode<NodeHello>(frame.payload));
  RETURN_IF_ERROR(connections_.MarkAsNode(sender.peer));
  node_names_[sender.peer] = hello.node;
  core_->NodeConnected(sender.peer, hello, clock_.Now());
  const std::optional<NodeIndex> node = core_->config()->FindNode(hello.node);
  if (node && core_->config()->node(*node).cloud) {
    if (const std::optional<std::string> host = connections_.RemoteHostOf(sender.peer))
      core_->NodeCallsFrom(sender.peer, *host, clock_.Now());
  }
  return absl::OkStatus();
}

absl::Status Server::TakeNodeFrame(const Sender& sender, const wire::Frame& frame) {
  if (frame.kind == kHeartbeatFrame) return absl::OkStatus();
  if (frame.kind != kNodeReportFrame) return UnexpectedFrame(frame);
  ASSIGN_OR_RETURN(const NodeReport report, wire::Decode<NodeReport>(frame.payload));
  core_->NodeReported(sender.peer, report, clock_.Now());
  return absl::OkStatus();
}

absl::Status Server::TakeQuery(const Sender& sender, const wire::Frame& frame) {
  ASSIGN_OR_RETURN(Query query, wire::Decode<Query>(frame.payload));
  const bool needs_names = !IsAdministrator(sender.identity->user);
  Identify(sender, needs_names,
           [this, peer = sender.peer, query = std::move(query)](Identities::Named caller) mutable {
             if (!caller.ok()) {
               std::string answer;
               wire::AppendMessage(QueryReply(Refusal{caller.status()}), answer, kAnswerFrame);
               connections_.Send(peer, std::move(answer));
               return;
             }
             connections_.Pause(peer);
             questions_.push_back({.sender = {.peer = peer, .identity = *std::move(caller)},
                                   .query = std::move(query)});
           });
  return absl::OkStatus();
}

void Server::Identify(const Sender& sender, bool needs_names, Identities::Callback then) {
  if (sender.by_token) return then(sender.identity);
  if (auto known = identities_.Find(*sender.identity)) return then(std::move(known));
  if (!needs_names) return then(sender.identity);
  AwaitIdentity(sender.peer, *sender.identity, std::move(then));
}

void Server::AwaitIdentity(PeerId peer, const Identity& known, Identities::Callback then) {
  connections_.Pause(peer);
  const bool by_name = !known.name.empty();
  identities_.Await(known, [this, peer, by_name, then = std::move(then)](Identities::Named caller) {
    if (!connections_.Has(peer) || stopping_) return;
    if (!caller.ok() && !(by_name && absl::IsNotFound(caller.status()))) {
      caller = absl::FailedPreconditionError(
          absl::StrCat("Resource temporarily unavailable\non the controller's host, ",
                       caller.status().message()));
    }
    connections_.Resume(peer);
    ++admitted_.requests;
    then(std::move(caller));
    RequestTurn();
  });
}

// It promises nothing, so it waits for no commit.
absl::Status Server::TakeRouteQuery(const Sender& sender, const wire::Frame& frame) {
  ASSIGN_OR_RETURN(const RouteQuery query, wire::Decode<RouteQuery>(frame.payload));
  const Route route =
      remote_hosts_ ? remote_hosts_->FindRoute(query, sender.identity->user, *core_) : Route{};
  std::string answer;
  wire::AppendMessage(route, answer, kAnswerFrame);
  connections_.Send(sender.peer, std::move(answer));
  return absl::OkStatus();
}

absl::Status Server::TakeRequest(const Sender& sender, const wire::Frame& frame) {
  ASSIGN_OR_RETURN(RequestEnvelope envelope, wire::Decode<RequestEnvelope>(frame.payload));
  if (!connections_.OpenRequest(sender.peer)) {
    SendReply(sender.peer, envelope.id,
              Refusal{absl::ResourceExhaustedError(absl::StrCat(
                  "Resource temporarily unavailable\nuser ", sender.identity->user.value(), " has ",
                  limits_.unanswered_requests_per_user, " requests waiting, which is the limit"))});
    return absl::OkStatus();
  }
  const bool needs_names = NeedsNames(envelope.request, IsAdministrator(sender.identity->user));
  Identify(
      sender, needs_names,
      [this, peer = sender.peer, envelope = std::move(envelope)](Identities::Named caller) mutable {
        if (caller.ok()) return Admit(peer, *std::move(caller), std::move(envelope));
        connections_.CloseRequest(peer);
        SendReply(peer, envelope.id, Refusal{caller.status()});
      });
  return absl::OkStatus();
}

void Server::Admit(PeerId peer, std::shared_ptr<const Identity> caller, RequestEnvelope envelope) {
  const absl::Time start = os::SteadyNow();
  const UserId user = caller->user;
  const uint32_t kind = KindNumber(envelope.request);
  if (auto* events = std::get_if<EventsRequest>(&envelope.request)) {
    events_.Serve(peer, envelope.id, std::move(caller), std::move(*events));
    return CountRequest(kind, user, os::SteadyNow() - start);
  }
  reply_awaited_ = reply_awaited_ || !std::holds_alternative<FinishStepRequest>(envelope.request);
  if (std::holds_alternative<ResetStatisticsRequest>(envelope.request) &&
      core_->MayAdminister(*caller)) {
    tallies_ = {};
  }
  Call call = {.peer = peer,
               .id = envelope.id,
               .caller = std::move(caller),
               .request = std::move(envelope.request)};
  if (envelope.repeated_after && !core_->RemembersSubmission(call.id, user)) {
    DispatchRepeated(std::move(call), *envelope.repeated_after);
  } else {
    Dispatch(std::move(call));
  }
  CountRequest(kind, user, os::SteadyNow() - start);
}

void Server::Reconfigure() {
  const Identity self = {.user = os::CurrentUser(), .group = os::CurrentGroup()};
  Dispatch({.peer = kOwnPeer,
            .caller = std::make_shared<const Identity>(self),
            .request = ReconfigureRequest{}});
  RequestTurn();
}

void Server::Dispatch(Call call, const std::vector<JobId>& known) {
  if (std::holds_alternative<ReconfigureRequest>(call.request) && !call.config &&
      core_->MayAdminister(*call.caller)) {
    Prepare(
        std::move(call), {},
        [this, path = core_->config()->path(), known = slurm_user_](Call& waiting) -> absl::Status {
          waiting.config = LoadConfigToServe(path);
          if (!waiting.config->ok()) return absl::OkStatus();
          const std::string& name = SettingsOf(***waiting.config).daemons.slurm_user;
          if (name == known.name && known.credentials.ok())
            return LoadNextLuaFilter(**waiting.config, known);
          ASSIGN_OR_RETURN(const SlurmUser found, FindSlurmUser(name));
          loop_.Post([this, found] { next_slurm_users_[found.name] = found; });
          return LoadNextLuaFilter(**waiting.config, found);
        });
    return;
  }
  if (const auto* import = std::get_if<ImportJobsRequest>(&call.request);
      import != nullptr && import->jobs.size() <= kMaxImportedJobs &&
      core_->MayAdminister(*call.caller)) {
    return DispatchImport(std::move(call));
  }
  if (call.config) return HandleReconfigure(std::move(call));
  if (std::function<void(Call&)> draft = core_->DrafterFor(call)) {
    return Prepare(std::move(call), {}, [draft = std::move(draft)](Call& waiting) {
      draft(waiting);
      return absl::OkStatus();
    });
  }
  if (filters_.Wants(call)) return Filter(std::move(call));
  // More may have been purged while history was being read.
  std::vector<JobId> needed =
      call.made ? std::vector{*call.made} : core_->HistoryNeeded(call.request);
  if (call.filtered)
    std::ranges::copy(core_->HistoryNeeded(*call.filtered), std::back_inserter(needed));
  std::ranges::sort(needed);
  needed.erase(std::unique(needed.begin(), needed.end()), needed.end());
  if (std::ranges::includes(known, needed)) {
    core_->Handle(std::move(call), clock_.Now());
    return;
  }
  Prepare(std::move(call), needed, [this, needed](Call& waiting) -> absl::Status {
    ASSIGN_OR_RETURN(waiting.history, readers_.HistoryOf(needed));
    return absl::OkStatus();
  });
}

// If another import was handled while history was being read, it may have had the same jobs.
void Server::DispatchImport(Call call) {
  if (call.imported && call.imported->imports_before == imports_) {
    ++imports_;
    core_->Handle(std::move(call), clock_.Now());
    return;
  }
  Prepare(std::move(call), {}, [this, before = imports_](Call& waiting) -> absl::Status {
    ASSIGN_OR_RETURN(ImportLookup found,
                     readers_.LookUpImport(std::get<ImportJobsRequest>(waiting.request)));
    found.imports_before = before;
    waiting.imported = std::move(found);
    return absl::OkStatus();
  });
}

void Server::DispatchRepeated(Call call, absl::Duration age) {
  Prepare(std::move(call), {}, [this, age](Call& waiting) -> absl::Status {
    const Repetition request = {.id = waiting.id, .user = waiting.caller->user, .age = age};
    ASSIGN_OR_RETURN(waiting.made, readers_.FindPurged(request));
    return absl::OkStatus();
  });
}

void Server::Prepare(Call call, std::vector<JobId> jobs, std::function<absl::Status(Call&)> read) {
  connections_.Pause(call.peer);
  const auto waiting = std::make_shared<Call>(std::move(call));
  const auto resume = [this, waiting, jobs = std::move(jobs)](const absl::Status& outcome) {
    const PeerId peer = waiting->peer;
    // The core must not hear from a peer after it has heard that the peer is gone.
    if (peer != kOwnPeer && !connections_.Has(peer)) return;
    connections_.Resume(peer);
    if (outcome.ok()) {
      Dispatch(std::move(*waiting), jobs);
    } else {
      connections_.CloseRequest(peer);
      SendReply(peer, waiting->id, Refusal{outcome});
    }
    RequestTurn();
  };
  after_commit_.emplace_back([this, waiting, resume, read = std::move(read)] {
    workers_.Run([this, waiting, resume,
                  read] { loop_.Post([resume, outcome = read(*waiting)] { resume(outcome); }); },
                 waiting->caller->user);
  });
}

}  // namespace hpcsched::server
