// The driver of the controller's core. Each turn hands the core what has arrived, lets it act on
// the time and plan, and passes its effects to the store; what is to be sent waits for that commit.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include "core/controller.h"
#include "io/loop/event_loop.h"
#include "io/loop/worker_pool.h"
#include "os/log/log.h"
#include "protocol/envelope.h"
#include "protocol/tokens.h"
#include "server/admission/identities.h"
#include "server/admission/slurm_user.h"
#include "server/admission/tokens.h"
#include "server/clock.h"
#include "server/commit/commit_queue.h"
#include "server/commit/readers.h"
#include "server/events/event_feed.h"
#include "server/filters/filter_queue.h"
#include "server/metrics/disk_watch.h"
#include "server/metrics/metrics_port.h"
#include "server/metrics/tallies.h"
#include "server/net/connections.h"
#include "server/net/limits.h"
#include "server/net/remote_hosts.h"
#include "server/planning.h"
#include "server/programs/hooks.h"
#include "server/programs/mail_queue.h"
#include "server/programs/power_programs.h"
#include "store/store.h"

namespace hpcsched::server {

struct ServerParts {
  std::unique_ptr<store::Store> store;
  store::Term term;
  std::unique_ptr<Controller> core;
  os::Fd listener;
  std::shared_ptr<const TcpPort> port;  // Null in a cluster of one host.
  Limits limits;
  SlurmUser slurm_user;
  std::shared_ptr<LuaFilter> lua_filter;
  std::shared_ptr<SubmitFilter> program_filter;
  // What earlier terms left undone.
  std::vector<Mail> mail;
  std::vector<HookCall> epilogs;
  EventOrigin events;
};

// For the loop's thread. Once the loop has stopped it must not be run again.
class Server final : private Connections::Owner {
 public:
  Server(io::EventLoop& loop, os::Log& log, ServerParts parts);
  ~Server() override;

  // Admits nothing more, gives waiting mail a moment to leave, and stops the loop when all is
  // stored.
  void Stop();
  // As `scontrol reconfigure`; a refusal goes to the log.
  void Reconfigure();
  void ReopenLog();

  // Why the loop stopped: OK, or the commit that failed.
  const absl::Status& outcome() const { return outcome_; }
  // It was `scontrol takeover`, and the daemon is to go on as a standby.
  bool stepped_down() const { return stepped_down_; }

 private:
  // Stands for the daemon itself. No connection has it.
  static constexpr PeerId kOwnPeer{0};

  struct Question {
    Sender sender;
    Query query;
  };

  void OnInput() override { RequestTurn(); }
  absl::Status OnFrame(const Sender& sender, const wire::Frame& frame) override;
  void OnGone(const Sender& sender, const absl::Status& cause) override;
  bool MayAdmit() const override;
  bool IsAdministrator(UserId user) const override { return core_->IsAdministrator(user); }
  void OnTrouble(const absl::Status& trouble) override { log_.Error(trouble.message()); }

  absl::Status TakeNodeFrame(const Sender& sender, const wire::Frame& frame);
  absl::Status TakeHello(const Sender& sender, const wire::Frame& frame);
  absl::Status TakeRequest(const Sender& sender, const wire::Frame& frame);
  absl::Status TakeQuery(const Sender& sender, const wire::Frame& frame);
  absl::Status TakeRouteQuery(const Sender& sender, const wire::Frame& frame);

  absl::Status TakeLogin(const Sender& sender, const wire::Frame& frame);
  absl::Status TakeCallerQuery(const Sender& sender);
  absl::Status TakeTokenOrder(const Sender& sender, const wire::Frame& frame);
  absl::StatusOr<std::string> IssueToken(const Identity& caller, const Identity& user,
                                         const TokenOrder& order);
  absl::StatusOr<const TokenKey*> FindTokenKey(TokenKey::IfMissing if_missing);
  void FollowTokenKey();
  // Calls `then` with what a login gives the user of that name, or with NotFound.
  void LookUpLogin(PeerId peer, const std::string& name, Identities::Callback then);
  // Nothing is read from the peer meanwhile.
  void AwaitIdentity(PeerId peer, const Identity& known, Identities::Callback then);

  // Calls `then` with the sender's names, or without any if they are neither known nor needed.
  // Nothing is read from the sender meanwhile.
  void Identify(const Sender& sender, bool needs_names, Identities::Callback then);
  void Admit(PeerId peer, std::shared_ptr<const Identity> caller, RequestEnvelope envelope);
  // Hands a call to the core, once what it needs from files has been read. `known` are the jobs
  // that its history already covers.
  void Dispatch(Call call, const std::vector<JobId>& known = {});
  // The same for a submission that was first sent `age` ago, and may have made a job then.
  void DispatchRepeated(Call call, absl::Duration age);
  // Runs `read` on a worker when all earlier changes are stored, and dispatches the call again.
  void Prepare(Call call, std::vector<JobId> jobs, std::function<absl::Status(Call&)> read);
  // Dispatches the call again when the site's filters have seen it.
  void Filter(Call call);
  void TakeFiltered(Call call, const absl::Status& refusal);
  // On a worker, for a reconfigure. HandleReconfigure puts it in force with its configuration.
  absl::Status LoadNextLuaFilter(const ConfigPtr& config, const SlurmUser& user);
  void HandleReconfigure(Call call);
  void SendReply(PeerId peer, RequestId request, Reply reply);
  void StartLateReply(LateReply late);
  void StartAnswer(Question question, std::shared_ptr<const Snapshot> snapshot);

  void RequestTurn();
  void Turn();
  void ContinueAfterCommit();
  void Publish();
  void Release(Effects& effects);
  void WriteSomeLog();
  void StartHook(const HookCall& call);
  void StartPowerProgram(const PowerCall& call, absl::Time decided);  // By the steady clock.
  void DispatchImport(Call call);
  void ExpireRecords(Changes& changes);
  void FollowConfig();
  void FollowSlurmUser();
  void ScheduleWake();
  void ScheduleSweep();

  void Trace(DebugFlag flag, absl::FunctionRef<std::string()> text);
  void CountRequest(uint32_t kind, UserId user, absl::Duration took);
  DaemonStatistics DescribeDaemon();
  void FollowMetricsPort();
  void RenderMetrics();

  io::EventLoop& loop_;
  os::Log& log_;
  const std::unique_ptr<store::Store> store_;
  const store::Term term_;
  const std::unique_ptr<Controller> core_;
  const Limits limits_;
  Clock clock_;

  absl::Status outcome_;
  bool stepped_down_ = false;
  bool stopping_ = false;
  bool turn_requested_ = false;
  bool awaiting_room_ = false;  // A turn will come when the backlog has been stored.
  bool continuing_ = false;     // An unfinished call will go on after a commit.
  absl::flat_hash_map<UserId, size_t> late_replies_;
  std::deque<LogLine> unwritten_log_;
  // Of this turn.
  Backlog admitted_;
  bool reply_awaited_ = false;
  std::vector<Question> questions_;
  std::vector<io::Task> after_commit_;

  std::shared_ptr<const Config> followed_config_;
  SlurmUser slurm_user_;
  // Looked up for a reconfigure that the core has yet to accept.
  absl::flat_hash_map<std::string, SlurmUser> next_slurm_users_;
  std::pair<ConfigPtr, std::shared_ptr<LuaFilter>> next_lua_filter_;
  std::optional<absl::Duration> node_timeout_;
  absl::flat_hash_map<PeerId, std::string> node_names_;
  io::Timer wake_;
  std::optional<absl::Time> wake_at_;  // By the steady clock.
  io::Timer sweep_;
  uint64_t imports_ = 0;                       // Those that the core has handled.
  std::optional<absl::Time> records_expired_;  // By the steady clock.
  Tallies tallies_;
  Readers readers_;
  std::optional<TokenKey> token_key_;  // Read on first use.
  Identities identities_;
  Connections connections_;
  EventFeed events_;
  std::optional<RemoteHosts> remote_hosts_;
  MetricsPort metrics_{loop_, [this] { RenderMetrics(); }};
  PowerPrograms power_programs_{loop_};
  DiskWatch disk_{loop_, log_, SettingsOf(*core_->config()).daemons.state_dir};

  // These have threads, which use all of the above, so they end first.
  static constexpr size_t kWorkers = 4;
  static constexpr size_t kWorkersPerUser = 2;
  io::WorkerPool workers_{kWorkers, kWorkersPerUser};
  CommitQueue commits_;
  Planning planning_;
  Hooks hooks_;
  MailQueue mail_queue_;
  FilterQueue filters_;
};

}  // namespace hpcsched::server
