// Turns, and what leaves the server. What comes in is in intake.cc.
#include "server/server.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "base/overloaded.h"
#include "config/plugstack.h"
#include "config/settings.h"
#include "os/machine.h"
#include "protocol/envelope.h"
#include "wire/codec.h"

namespace hpcsched::server {
namespace {

// Deadlines are times of day, so a jump of that clock is noticed within this long.
constexpr absl::Duration kLongestSleep = absl::Seconds(5);
// Spares setting the timer again for the same deadline.
constexpr absl::Duration kWakeSlack = absl::Microseconds(100);

template <typename Message>
std::string FrameOf(const Message& message, wire::FrameKind kind) {
  std::string frame;
  wire::AppendMessage(message, frame, kind);
  return frame;
}

bool TellsOnlyOfAnEnd(const ClientMessage& message) {
  if (const auto* reply = std::get_if<ReplyTo>(&message))
    return std::holds_alternative<DoneReply>(reply->reply);
  const auto* ended = std::get_if<StepEnded>(&std::get<NoticeTo>(message).notice);
  return ended != nullptr && ended->cause == EndCause::kFinished;
}

bool BeginsOrEndsARun(const UpdateTo& message) {
  return message.update.complete ||
         std::ranges::any_of(message.update.runs,
                             [](const WantedRun& run) { return run.setup || run.ending; });
}

// As when a step has ended by itself, or a node has cleaned up, and nothing waited for either.
bool IsBookkeeping(const Effects& effects) {
  return effects.hooks.empty() && effects.power.empty() &&
         std::ranges::all_of(effects.to_clients, TellsOnlyOfAnEnd) &&
         std::ranges::none_of(effects.to_nodes, BeginsOrEndsARun);
}

// The nodes of a wide job report one by one, and a turn and a commit for each would cost more than
// all else. So the reports that are still to come may gather, for about as long as that would take.
absl::Duration TimeToGather(const Changes& changes) {
  constexpr size_t kWideNodes = 256;
  constexpr size_t kFewestGathered = 32;
  constexpr absl::Duration kForEachNode = absl::Microseconds(100);
  constexpr absl::Duration kLongest = absl::Milliseconds(50);
  size_t awaited = 0;
  const auto note = [&awaited](const Bitstring& nodes) {
    if (nodes.size() >= kWideNodes && !nodes.All()) awaited = std::max(awaited, nodes.Count());
  };
  for (const Step& step : changes.running_steps) note(step.unfinished);
  for (const Job& job : changes.jobs) {
    if (const auto* completing = std::get_if<Completing>(&job.phase)) note(completing->run->held);
  }
  if (awaited < kFewestGathered) return absl::ZeroDuration();
  return std::min(kLongest, kForEachNode * static_cast<int64_t>(awaited));
}

}  // namespace

Server::Server(io::EventLoop& loop, os::Log& log, ServerParts parts)
    : loop_(loop),
      log_(log),
      store_(std::move(parts.store)),
      term_(std::move(parts.term)),
      core_(std::move(parts.core)),
      limits_(parts.limits),
      clock_(*core_),
      slurm_user_(std::move(parts.slurm_user)),
      wake_(loop),
      sweep_(loop),
      readers_(*store_),
      identities_(loop, {}),
      connections_(loop, std::move(parts.listener), limits_, *this),
      events_({loop, *core_, connections_, readers_, workers_}, parts.events),
      commits_(
          loop, *store_,
          [this](const absl::Status& failure) {
            outcome_ = failure;
            loop_.Stop();
          },
          [this](const std::string& damage) { log_.Error(damage); }),
      planning_(loop, clock_, *core_, [this] { RequestTurn(); }),
      hooks_(loop, parts.epilogs.empty() ? 0 : parts.epilogs.back().number),
      mail_queue_(loop, log, std::move(parts.mail), [this] { RequestTurn(); }),
      filters_(loop, log, *core_, std::move(parts.program_filter),
               std::bind_front(&Server::TakeFiltered, this)) {
  filters_.Use(std::move(parts.lua_filter));
  if (parts.port)
    remote_hosts_.emplace(loop, log, std::move(parts.port), term_, *core_->config(), connections_);
  for (const HookCall& call : parts.epilogs) StartHook(call);
  RequestTurn();
}

// A failed commit or a lost lead stops the loop at once, but these lines tell of stored changes.
Server::~Server() {
  for (const LogLine& line : unwritten_log_) log_.Write(line.level, line.text);
}

void Server::Stop() {
  stepped_down_ = false;
  if (std::exchange(stopping_, true)) return;
  // Only once the last changes are stored does the queue have their messages.
  after_commit_.emplace_back([this] {
    mail_queue_.Finish([this] {
      after_commit_.emplace_back([this] { loop_.Stop(); });
      RequestTurn();
    });
  });
  RequestTurn();
}

void Server::RequestTurn() {
  if (!std::exchange(turn_requested_, true)) loop_.Post([this] { Turn(); });
}

void Server::Turn() {
  const bool more = connections_.Serve();
  turn_requested_ = false;
  if (const absl::Time now = clock_.Now(); now >= core_->NextDeadline()) core_->Advance(now);
  if (!stopping_) planning_.Poll();
  connections_.Flush();
  FollowConfig();
  ContinueAfterCommit();
  Publish();
  ScheduleWake();
  if (more) RequestTurn();
}

// So whatever comes meanwhile waits for the commit of one part, not for those of all.
void Server::ContinueAfterCommit() {
  if (stopping_ || !core_->HasUnfinishedCalls() || std::exchange(continuing_, true)) return;
  after_commit_.emplace_back([this] {
    loop_.Post([this] {
      continuing_ = false;
      if (stopping_) return;
      core_->ContinueCalls(clock_.Now());
      reply_awaited_ = true;
      RequestTurn();
    });
  });
}

void Server::Publish() {
  const auto effects = std::make_shared<Effects>(core_->TakeEffects());
  ExpireRecords(effects->changes);
  hooks_.Enter(*effects);
  events_.Enter(*effects);
  mail_queue_.Enter(*effects, clock_.Now());
  std::vector<JobSelector> to_explain;
  for (const Question& question : questions_) {
    if (const auto* why = std::get_if<WhyQuery>(&question.query)) to_explain.push_back(why->job);
  }
  const std::shared_ptr<const Snapshot> snapshot =
      questions_.empty() ? nullptr : core_->TakeSnapshot(to_explain);
  const bool awaited = std::exchange(reply_awaited_, false) || !questions_.empty() ||
                       !after_commit_.empty() || !IsBookkeeping(*effects);
  if (awaited) {
    connections_.ListenToNodes();
  } else if (const absl::Duration pause = TimeToGather(effects->changes);
             pause > absl::ZeroDuration()) {
    connections_.GatherFromNodes(pause);
  }
  io::Task then = [this, effects, snapshot, decided = os::SteadyNow(),
                   events = effects->changes.events, questions = std::exchange(questions_, {}),
                   tasks = std::exchange(after_commit_, {})]() mutable {
    Release(*effects);
    for (const PowerCall& call : effects->power) StartPowerProgram(call, decided);
    events_.Publish(events);
    for (Question& question : questions) StartAnswer(std::move(question), snapshot);
    for (const io::Task& task : tasks) task();
  };
  const bool was_full = !MayAdmit() && !stopping_;
  commits_.Commit(std::move(effects->changes), std::exchange(admitted_, {}), std::move(then),
                  awaited ? Urgency::kAwaited : Urgency::kDeferred, LaunchesIn(*effects));
  if (was_full && !std::exchange(awaiting_room_, true)) {
    commits_.Commit({}, {}, [this] {
      awaiting_room_ = false;
      RequestTurn();
    });
  }
}

void Server::ExpireRecords(Changes& changes) {
  const absl::Time steady = os::SteadyNow();
  if (records_expired_ && steady < *records_expired_ + absl::Hours(1)) return;
  records_expired_ = steady;
  const AccountingSettings& settings = SettingsOf(*core_->config()).accounting;
  const auto before = [this](absl::Duration age) {
    return age == absl::InfiniteDuration() ? std::nullopt : std::optional(clock_.Now() - age);
  };
  if (!settings.keeps_environments)
    changes.purge_environments_before = before(kEnvironmentRetention);
  changes.purge_transactions_before = before(settings.purge_transactions_after);
  changes.purge_periods_before = before(settings.purge_events_after);
}

void Server::Release(Effects& effects) {
  const uint64_t shared_generation = remote_hosts_ ? remote_hosts_->Share(*core_->config()) : 0;
  // Nodes first: a client that hears of its step goes straight to one of them.
  for (UpdateTo& message : effects.to_nodes) {
    if (remote_hosts_) message.update.config_generation = shared_generation;
    if (message.update.complete) {
      message.update.store_id = term_.store_id;
      message.update.epoch = term_.epoch;
    }
    connections_.Send(message.peer, FrameOf(message.update, kNodeUpdateFrame));
  }
  for (ClientMessage& message : effects.to_clients) {
    std::visit(Overloaded{[&](ReplyTo& reply) {
                            connections_.CloseRequest(reply.peer);
                            SendReply(reply.peer, reply.request, std::move(reply.reply));
                          },
                          [&](const NoticeTo& notice) {
                            connections_.Send(notice.peer, FrameOf(notice.notice, kNoticeFrame));
                          }},
               message);
  }
  for (LateReply& late : effects.late_replies) StartLateReply(std::move(late));
  connections_.Flush();
  for (const PeerId peer : effects.disconnect) {
    connections_.Close(peer, absl::CancelledError("the controller closed the connection"));
  }
  for (const HookCall& call : effects.hooks) StartHook(call);
  for (Mail& mail : effects.mail) {
    Trace(DebugFlag::kScript, [&] {
      return absl::StrCat(SettingsOf(*core_->config()).hooks.mail_program, " -s '", mail.subject,
                          "' ", mail.recipients);
    });
    mail_queue_.Send(std::move(mail));
  }
  log_.set_level(core_->logging().level());
  const bool is_writing = !unwritten_log_.empty();
  std::ranges::move(effects.log, std::back_inserter(unwritten_log_));
  if (!is_writing) WriteSomeLog();
  if (effects.step_down && !stopping_) {
    Stop();
    stepped_down_ = true;
  }
  if (effects.shut_down) Stop();
}

// One sacctmgr load can make tens of thousands of lines.
void Server::WriteSomeLog() {
  constexpr size_t kLinesPerTurn = 2000;
  constexpr size_t kMostUnwrittenLines = 200'000;
  for (size_t written = 0; !unwritten_log_.empty(); ++written, unwritten_log_.pop_front()) {
    if (written >= kLinesPerTurn && unwritten_log_.size() <= kMostUnwrittenLines)
      return loop_.Post([this] { WriteSomeLog(); });
    log_.Write(unwritten_log_.front().level, unwritten_log_.front().text);
  }
}

void Server::SendReply(PeerId peer, RequestId request, Reply reply) {
  filters_.AddMessages(peer, request, reply);
  if (const auto* refusal = std::get_if<Refusal>(&reply); refusal != nullptr && peer == kOwnPeer) {
    log_.Error(absl::StrCat("the configuration stays as it was: ", refusal->status.message()));
  }
  connections_.Send(peer,
                    FrameOf(ReplyEnvelope{.id = request, .reply = std::move(reply)}, kReplyFrame));
}

void Server::StartLateReply(LateReply late) {
  // Each holds a copy of the planner's state, also when its client has gone.
  constexpr size_t kMostPerUser = 128;
  const auto send = [this, peer = late.peer, request = late.request](Reply reply) {
    connections_.CloseRequest(peer);
    SendReply(peer, request, std::move(reply));
    connections_.Flush();
  };
  const UserId user = late.user;
  if (late_replies_[user] == kMostPerUser) {
    return send(Refusal{absl::ResourceExhaustedError(
        absl::StrCat("Resource temporarily unavailable\nuser ", user.value(), " has ", kMostPerUser,
                     " requests with --test-only waiting, which is the limit"))});
  }
  ++late_replies_[user];
  workers_.Run(
      [this, send, user, make = std::move(late.make)] {
        loop_.Post([this, send, user, reply = make()] {
          if (--late_replies_[user] == 0) late_replies_.erase(user);
          send(reply);
        });
      },
      user);
}

void Server::StartAnswer(Question question, std::shared_ptr<const Snapshot> snapshot) {
  DaemonStatistics statistics;
  if (std::holds_alternative<StatisticsQuery>(question.query)) statistics = DescribeDaemon();
  const UserId user = question.sender.identity->user;
  workers_.Run(
      [this, user, question = std::move(question), snapshot = std::move(snapshot),
       statistics = std::move(statistics)] {
        const absl::Time start = os::SteadyNow();
        const auto frame = std::make_shared<std::string>(
            readers_.AnswerFrame(question.query, {.snapshot = *snapshot,
                                                  .caller = *question.sender.identity,
                                                  .now = absl::Now(),
                                                  .daemon = &statistics}));
        loop_.Post([this, user, frame, peer = question.sender.peer,
                    kind = KindNumber(question.query), took = os::SteadyNow() - start] {
          CountRequest(kind, user, took);
          connections_.Send(peer, std::move(*frame));
          connections_.Flush();
          connections_.Resume(peer);
        });
      },
      user);
}

void Server::StartHook(const HookCall& call) {
  const bool prolog = call.kind == HookKind::kProlog;
  Trace(DebugFlag::kScript, [&] {
    return absl::StrCat(prolog ? "PrologSlurmctld" : "EpilogSlurmctld", " of job ",
                        call.facts.id.job.value());
  });
  hooks_.Run(call, *core_->config(), slurm_user_.credentials,
             [this, prolog, run = call.facts.id](const absl::Status& result) {
               if (!result.ok()) {
                 log_.Error(absl::StrCat(prolog ? "PrologSlurmctld" : "EpilogSlurmctld", " of job ",
                                         run.job.value(), ": ", result.message()));
               }
               if (prolog) core_->HookFinished(run, result, clock_.Now());
               RequestTurn();
             });
}

void Server::StartPowerProgram(const PowerCall& call, absl::Time decided) {
  // After a long halt, a standby may have taken over and given those nodes jobs. Calling for the
  // program anew takes a commit, which only the leader gets through.
  constexpr absl::Duration kLongestDelay = absl::Seconds(10);
  const PowerCall told{.program = call.program, .node_list = call.node_list};
  RequestTurn();
  if (call.program != PowerProgram::kResume && os::SteadyNow() - decided > kLongestDelay) {
    core_->PowerProgramEnded(told, absl::DeadlineExceededError("it is overdue"), clock_.Now());
    return;
  }
  const absl::Status started = power_programs_.Start(
      call, *core_->config(), slurm_user_.credentials, [this, told](const absl::Status& result) {
        if (!result.ok()) log_.Error(result.message());
        core_->PowerProgramEnded(told, result, clock_.Now());
        RequestTurn();
      });
  // One that cannot be started counts as one that has failed.
  if (!started.ok()) log_.Error(started.message());
  core_->PowerProgramBegun(told, clock_.Now());
}

void Server::FollowConfig() {
  if (followed_config_ == core_->config()) return;
  const bool changed = std::exchange(followed_config_, core_->config()) != nullptr;
  if (changed) ReopenLog();
  if (const absl::Status published = config::PublishPlugins(SettingsOf(*followed_config_));
      !published.ok()) {
    log_.Error(published.message());
  }
  FollowMetricsPort();
  FollowSlurmUser();
  FollowTokenKey();
  mail_queue_.Use({.program = SettingsOf(*followed_config_).hooks.mail_program,
                   .credentials = slurm_user_.credentials});
  const absl::Duration timeout = SettingsOf(*followed_config_).nodes.timeout;
  if (std::exchange(node_timeout_, timeout) != timeout) ScheduleSweep();
}

void Server::FollowSlurmUser() {
  const auto next = next_slurm_users_.extract(SettingsOf(*followed_config_).daemons.slurm_user);
  if (next) {
    slurm_user_ = next.mapped();
    core_->SetAdministrators(slurm_user_.administrators);
  }
  if (!slurm_user_.credentials.ok()) log_.Error(slurm_user_.credentials.status().message());
}

void Server::ScheduleWake() {
  const absl::Time now = clock_.Now();
  const absl::Duration sleep = std::min(core_->NextDeadline() - now, kLongestSleep);
  const absl::Time due = os::SteadyNow() + sleep;
  if (wake_at_ && *wake_at_ <= due + kWakeSlack) return;
  wake_at_ = due;
  wake_.After(sleep, [this] {
    wake_at_.reset();
    RequestTurn();
  });
}

void Server::ScheduleSweep() {
  sweep_.After(*node_timeout_ / Connections::kSweepsPerTimeout, [this] {
    connections_.SweepNodes();
    ScheduleSweep();
  });
}

}  // namespace hpcsched::server
