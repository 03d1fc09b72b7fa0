// A whole cluster in virtual time: the real controller core, the real reconciler on every node, and
// a store and connections that a test can delay, break and crash.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

#include "core/controller.h"
#include "support/virtual_node.h"

namespace hpcsched::test {

inline constexpr UserId kRoot{0};
inline constexpr UserId kUser{1000};
inline constexpr UserId kOtherUser{1001};

// One request on a connection of its own, or on that of an earlier one.
struct Ticket {
  PeerId peer;
  RequestId request;
};

class VirtualCluster {
 public:
  // `more_hosts` come after those of the configuration. Each is cut off whenever it calls as a node
  // that does not exist.
  explicit VirtualCluster(absl::string_view slurm_conf,
                          const std::vector<std::string>& more_hosts = {},
                          std::optional<size_t> jobs_per_turn = std::nullopt);

  // Hears each line of the controller's log.
  void OnLog(std::function<void(const std::string&)> listener) { on_log_ = std::move(listener); }
  absl::Time now() const { return now_; }
  absl::Time controller_now() const { return now_ + lead_; }
  Controller& controller() { return *controller_; }
  bool has_controller() const { return controller_ != nullptr; }
  size_t node_count() const { return hosts_.size(); }
  VirtualNode& node(size_t index) { return hosts_[index].node; }
  // Every run of every job that was committed.
  const std::map<RunId, Job>& stored_jobs() const { return stored_jobs_; }
  bool WasStoredAsSuspended(RunId run) const { return stored_as_suspended_.contains(run); }
  // Whether a transaction of that request was committed.
  bool IsOnRecord(RequestId request) const { return on_record_.contains(request); }
  const std::vector<StepRecord>& stored_steps() const { return stored_steps_; }
  std::optional<absl::Time> purged_before() const { return purged_before_; }
  std::vector<HookCall>& hooks() { return hooks_; }
  std::vector<Mail>& mail() { return mail_; }
  std::vector<PowerCall>& power_calls() { return power_calls_; }

  // Single events. Nothing follows from one until the next is called.
  Ticket NewTicket();
  void Send(Ticket ticket, Request request, UserId user);
  void SendReconfigure(Ticket ticket, absl::string_view slurm_conf);
  void HangUp(PeerId peer) { controller_->PeerGone(peer, controller_now(), controller_now()); }
  // Stores the controller's changes and then sends its messages, or does only one of the two.
  void Commit(bool store = true, bool send = true);
  // Each returns whether there was a message.
  bool DeliverToNode(size_t index);
  bool DeliverToController(size_t index);
  void Connect(size_t index);
  bool connected(size_t index) const { return hosts_[index].peer.has_value(); }
  // What was under way is lost. A cut node does not come back until it is healed.
  void Disconnect(size_t index);
  void Cut(size_t index);
  // Cuts them from the controller and the other nodes, but not from each other.
  void CutTogether(const std::vector<size_t>& indices);
  void Heal(size_t index) { hosts_[index].network = kControllersNetwork; }
  // Takes the calls, and stops and starts hosts as they say, but for those that `fails` names.
  void RunPowerPrograms(const std::function<bool(const std::string& host)>& fails = nullptr);
  // The result puts the stored jobs and cluster record back, while there is no controller.
  std::function<void()> BackUp();
  void KillController();
  absl::Status StartController();
  // Nodes act at each time that they have set on the way, and the controller at the end.
  void SetClock(absl::Time now);
  // No time passes, and the nodes' clocks stay as they are.
  void JumpControllersClock(absl::Duration by);

  // Lets everything happen that needs no time, checking the invariants.
  void Settle();
  void Pass(absl::Duration duration);

  const Reply* ReplyTo(Ticket ticket) const;
  const std::vector<Notice>& NoticesTo(Ticket ticket) { return notices_[ticket.peer]; }

 private:
  static constexpr int kControllersNetwork = 0;

  struct Host {
    VirtualNode node;
    std::optional<PeerId> peer;
    int network = kControllersNetwork;
    std::deque<NodeUpdate> to_node;
    std::deque<std::variant<NodeHello, NodeReport>> to_controller;
  };

  void Store(const Changes& changes);
  void CheckStepsAreStored(JobId job, const Run& stored);
  void Distribute(Effects effects);
  void CollectReport(Host& host);
  void AnswerPoll(Host& host);
  absl::Time NextWakeOfNodes() const;
  std::vector<Job> History(const std::vector<JobId>& ids) const;
  bool SettleOnce();

  ConfigPtr config_;
  std::optional<size_t> jobs_per_turn_;
  absl::Time now_ = absl::FromUnixSeconds(1'700'000'000);
  absl::Duration lead_;
  std::function<void(const std::string&)> on_log_ = [](const std::string&) {};
  std::unique_ptr<Controller> controller_;
  std::vector<Host> hosts_;
  Ticket last_ticket_;
  int last_network_ = kControllersNetwork;

  std::map<RunId, Job> stored_jobs_;
  std::map<JobId, std::shared_ptr<const BatchScript>> stored_scripts_;
  std::map<RunId, std::map<StepId, Step>> running_steps_;
  std::set<RunId> stored_as_suspended_;
  std::map<std::pair<RequestId, UserId>, JobId> submissions_;
  std::set<JobId> purged_;
  std::set<RequestId> on_record_;
  std::vector<StepRecord> stored_steps_;
  std::map<std::string, NodeRecord> stored_nodes_;
  ClusterRecord stored_cluster_;
  std::map<std::string, AccountingRecord> stored_accounting_;
  Crontabs stored_crontabs_;
  std::optional<absl::Time> purged_before_;

  std::map<RequestId, Reply> replies_;
  std::map<PeerId, std::vector<Notice>> notices_;
  std::vector<HookCall> hooks_;
  std::vector<PowerCall> power_calls_;
  std::vector<Mail> mail_;
};

}  // namespace hpcsched::test
