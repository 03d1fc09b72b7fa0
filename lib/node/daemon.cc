#include "node/daemon.h"

#include <algorithm>
#include <csignal>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "base/status_macros.h"
#include "base/text_file.h"
#include "config/dynamic_nodes.h"
#include "config/locate.h"
#include "config/plugstack.h"
#include "config/settings.h"
#include "node/hardware/device_search.h"
#include "node/hosted_node.h"
#include "node/self_report.h"
#include "node/setup.h"
#include "node/supervise/daemon_plugins.h"
#include "node/supervise/private_folders.h"
#include "node/supervise/waiting_callers.h"
#include "os/connections.h"
#include "os/limits.h"
#include "os/log/log.h"
#include "os/machine.h"
#include "os/service_manager.h"
#include "os/signals.h"
#include "os/spawn.h"
#include "os/users.h"

namespace hpcsched::node {
namespace {

constexpr int kDialsPerTurn = 256;
constexpr absl::Duration kFirstDialPause = absl::Milliseconds(1);
constexpr absl::Duration kLongestDialPause = absl::Milliseconds(100);
constexpr absl::Duration kTeardownPatience = absl::Seconds(10);

class Daemon final : private HostedNode::Host, private StepListener::Handler {
 public:
  // `network` is null in a cluster of one host.
  Daemon(const DaemonOptions& options, DaemonContext& context, Network* network,
         Membership& membership, os::Fd listener, os::Fd signals)
      : options_(options),
        context_(context),
        network_(network),
        membership_(membership),
        signals_(std::move(signals)),
        step_listener_(context.loop, context.log, *this, std::move(listener),
                       os::OpenFileLimit() / 4),
        node_scripts_(context.loop, context.log, context.spawner),
        plugins_(context.loop, context.log, context.spawner),
        device_search_(context.loop,
                       [this](FittedNode fitted) {
                         if (HostedNode* node = Find(fitted.node.name))
                           node->Reconfigure(std::move(fitted));
                       }),
        signal_watch_(context.loop, signals_.get(), [this] { TakeSignal(); }),
        dial_(context.loop, [this] { Dial(); }),
        admit_(context.loop, [this] { ServeWaitingCallers(); }),
        health_(context.loop, [this] { CheckHealth(); }),
        retire_(context.loop, [this] { RetireNodes(); }) {}

  absl::Status Run(ConfigPtr written, Roster roster) {
    written_ = std::move(written);
    membership_.OnChange([this] { Adopt(written_); });
    tenancy_ = roster.tenancy;
    context_.spawner.set_on_progress([this] {
      AdmitNextCaller();  // So that no flood of jobs can keep a step from beginning.
      ServeWaitingCallers();
      ServeWaitingNodes();
    });
    RETURN_IF_ERROR(RecoverWork(Enrol(std::move(roster))));
    membership_.Refresh();
    RETURN_IF_ERROR(AdjustNetwork());
    if (network_ != nullptr) network_->OnLeader(std::bind_front(&Daemon::FollowLeader, this));
    for (const auto& [name, node] : nodes_) unregistered_.insert(name);
    if (nodes_.empty()) {
      context_.log.Info(
          absl::StrCat("no node is named ", os::ShortHostName(), ", so this is a login host"));
      options_.on_ready();
    }
    os::NotifyReady();
    std::optional<io::Watch> lifeline;
    if (options_.lifeline)
      lifeline.emplace(context_.loop, *options_.lifeline, [this] { Stop(Ending::kWithLifeline); });
    health_.Soon();
    context_.loop.Run();
    context_.idle_supervisors.DismissAll();
    plugins_.Stop();
    if (ending_ != Ending::kAlone) EndJobs();
    return failure_;
  }

 private:
  enum class Ending { kAlone, kWithJobs, kWithLifeline };

  // A node whose required plugin cannot start is drained.
  void FollowPlugins(Roster& roster) {
    const Settings& settings = SettingsOf(*context_.config);
    if (const absl::Status published = config::PublishPlugins(settings); !published.ok())
      context_.log.Error(published.message());
    roster.nodes.empty() ? plugins_.Stop() : plugins_.Follow(settings);
    for (FittedNode& fitted : roster.nodes) {
      if (!fitted.shortfall) fitted.shortfall = plugins_.fault();
    }
  }

  // Returns the nodes that are new to it.
  std::set<std::string> Enrol(Roster roster) {
    membership_.Follow(*written_, roster.nodes.empty());
    FollowPlugins(roster);
    if (network_ == nullptr) {
      if (const absl::Status listed = ListNodeNames(*context_.config, roster); !listed.ok())
        context_.log.Error(listed.message());
    }
    self_report_.set_log_file(PathFor(roster, SettingsOf(*context_.config).daemons.node_log_file));
    if (roster.nodes.size() == 1) {
      roster.nodes.front() = device_search_.Begin(std::move(roster.nodes.front()));
    } else {
      device_search_.End();
    }
    for (const auto& [name, node] : nodes_) retiring_.insert(name);
    std::set<std::string> arrivals;
    for (FittedNode& fitted : roster.nodes) {
      const std::string name = fitted.node.name;
      retiring_.erase(name);
      if (HostedNode* known = Find(name)) {
        known->Reconfigure(std::move(fitted));
      } else {
        arrivals.insert(name);
        HostedNode::Host& host = *this;
        WantsConnection(
            nodes_
                .try_emplace(name, host, context_, step_listener_, node_scripts_, std::move(fitted))
                .first->second);
      }
    }
    retire_.Soon();
    return arrivals;
  }

  // A node that has left the configuration stays until its last process has ended.
  void RetireNodes() {
    const size_t retired = std::erase_if(retiring_, [&](const std::string& name) {
      if (!nodes_.at(name).idle()) return false;
      to_dial_.erase(name);
      NoteRegistered(name);
      Disconnected(nodes_.at(name), absl::UnavailableError("its node has left the configuration"));
      nodes_.erase(name);
      return true;
    });
    if (const absl::Status adjusted = retired > 0 ? AdjustNetwork() : absl::OkStatus();
        !adjusted.ok())
      context_.log.Error(adjusted.message());
    if (!retiring_.empty()) retire_.After(absl::Seconds(5));
  }

  // What an earlier daemon has left on them. It may hear of a dynamic node well after its start.
  absl::Status RecoverWork(const std::set<std::string>& arrivals) {
    ASSIGN_OR_RETURN(const std::vector<HostedWork> claims, context_.spool.Claims());
    for (const HostedWork& claim : claims) {
      if (arrivals.contains(claim.node)) {
        nodes_.at(claim.node).Recover(claim.id);
      } else if (!nodes_.contains(claim.node)) {
        context_.log.Error(context_.spool.ClaimFile(claim) +
                           " is of a node that this daemon does not host");
      }
    }
    for (const std::string& name : arrivals) RemoveStrayPrivateFolders(context_, name);
    return absl::OkStatus();
  }

  void Reload() {
    Adopt(LoadConfig(context_.config->path()));
    membership_.Refresh();
  }

  absl::StatusOr<Roster> NextRoster(const Config& config) const {
    if (!std::ranges::any_of(context_.config->nodes(), IsDynamic) && !membership_.IsInUse(config))
      return RosterFor(options_, options_.nodes, config, network_ != nullptr);
    const std::optional<std::string> left = NodesThatExist(config, options_.nodes);
    return left ? RosterFor(options_, *left, config, true) : Roster();
  }

  void Adopt(const absl::StatusOr<ConfigPtr>& written) {
    absl::StatusOr<ConfigPtr> config = written.ok() ? membership_.AddTo(*written) : written;
    absl::StatusOr<Roster> roster = config.ok() ? NextRoster(**config) : config.status();
    if (!roster.ok()) {
      context_.log.Error(
          absl::StrCat("keeping the configuration as it was: ", roster.status().message()));
      return;
    }
    const auto interval_before = SettingsOf(*context_.config).nodes.health_check_interval;
    const bool had_cgroups = SettingsOf(*context_.config).cgroup.enabled;
    written_ = *written;
    context_.config = *std::move(config);
    if (const absl::Status opened = OpenNodeLog(*context_.config, *roster, context_.log);
        !opened.ok())
      context_.log.Error(opened.message());
    LogLostRules(*context_.config, context_.log);
    if (std::exchange(tenancy_, roster->tenancy) != roster->tenancy ||
        SettingsOf(*context_.config).cgroup.enabled != had_cgroups) {
      context_.idle_supervisors.DismissAll();
      if (context_.containment.root())
        context_.containment.root()->Remove();  // Unless jobs run in it.
      context_.containment =
          ContainmentFor(options_, *context_.config, context_.spool, *roster, context_.log);
    }
    const std::set<std::string> arrivals = Enrol(*std::move(roster));
    if (const absl::Status recovered = arrivals.empty() ? absl::OkStatus() : RecoverWork(arrivals);
        !recovered.ok())
      context_.log.Error(recovered.message());
    if (const absl::Status adjusted = AdjustNetwork(); !adjusted.ok())
      context_.log.Error(adjusted.message());
    if (SettingsOf(*context_.config).nodes.health_check_interval != interval_before) health_.Soon();
  }

  absl::Status AdjustNetwork() {
    if (network_ == nullptr) return absl::OkStatus();
    const Config& config = *context_.config;
    network_->controllers().Know(SettingsOf(config).daemons);
    std::set<int> ports;
    std::string names;
    for (const auto& [name, node] : nodes_) {
      absl::StrAppend(&names, name, "\n");
      if (const std::optional<NodeIndex> index = config.FindNode(name)) {
        ports.insert(config.node(*index).port);
        network_->witnesses().Know(config, *index);
      }
    }
    RETURN_IF_ERROR(step_listener_.OpenPorts(ports, network_->key()));
    return WriteFile(HostedNodesFile(SettingsOf(config).daemons.socket_dir), names);
  }

  void FollowLeader(bool new_term) {
    Reload();
    for (auto& [name, node] : nodes_) {
      if (new_term) node.Reconnect();
      node.FollowHeldUpdates();
    }
    dial_.Soon();
  }

  // One attempt stands for all the nodes, so that thousands do not knock at a closed door.
  void Dial() {
    for (int count = 0; count < kDialsPerTurn && !to_dial_.empty(); ++count) {
      absl::StatusOr<io::Channel> channel =
          network_ != nullptr
              ? network_->CallForNode(*to_dial_.begin())
              : CallController(nullptr, SettingsOf(*context_.config).daemons.socket_dir);
      if (!channel.ok()) {
        const absl::Duration before =
            std::exchange(dial_pause_, std::min(dial_pause_ * 1.5, kLongestDialPause));
        if (before != dial_pause_ && dial_pause_ == kLongestDialPause) {
          context_.log.Info(
              absl::StrCat("waiting for the controller: ", channel.status().message()));
        }
        dial_.After(dial_pause_);
        return;
      }
      dial_pause_ = kFirstDialPause;
      nodes_.at(to_dial_.extract(to_dial_.begin()).value()).Connect(*std::move(channel));
    }
    if (!to_dial_.empty()) dial_.Soon();
  }

  bool LacksSupervisors() const {
    return context_.idle_supervisors.empty() && context_.spawner.is_behind();
  }

  void ServeWaitingCallers() {
    while (!waiting_callers_.empty() && !LacksSupervisors()) AdmitNextCaller();
  }

  void AdmitNextCaller() {
    if (const std::optional<WaitingCallers::Caller> next = waiting_callers_.TakeNext())
      AdmitCaller(next->id, next->hello, os::CurrentUser());
  }

  void ServeWaitingNodes() {
    while (!awaiting_spawner_.empty()) {
      HostedNode* node = Find(awaiting_spawner_.front());
      awaiting_spawner_.pop_front();
      if (node != nullptr) node->BeginWaitingRuns();
      if (context_.spawner.is_behind()) return;
    }
  }

  void CheckHealth() {
    const NodeSettings& settings = SettingsOf(*context_.config).nodes;
    if (!settings.health_check_interval) return;
    for (auto& [name, node] : nodes_) node.CheckHealth();
    health_.After(std::max(*settings.health_check_interval, absl::Seconds(1)));
  }

  void TakeSignal() {
    const std::optional<int> signal = os::NextSignal(signals_);
    if (signal == SIGHUP || signal == SIGUSR2) {
      Reload();
    } else if (signal) {
      Stop(signal == SIGQUIT ? Ending::kWithJobs : Ending::kAlone);
    }
  }

  void Stop(Ending ending) {
    ending_ = ending;
    context_.loop.Stop();
  }

  // The claims stay, so that a later daemon reports these jobs as lost and never starts them again.
  void EndJobs() {
    context_.spawner.Close();
    for (auto& [name, node] : nodes_) node.DropSupervisorLinks();
    // The spawner has the lifeline too, and finds all its descendants in one sweep.
    if (ending_ == Ending::kWithLifeline) context_.spawner.AwaitExit(kTeardownPatience);
    for (auto& [name, node] : nodes_) node.KillEverything();
    if (!options_.lifeline) context_.spawner.AwaitExit(kTeardownPatience);
    const std::optional<os::Cgroup>& root = context_.containment.root();
    for (const absl::Time deadline = os::SteadyNow() + kTeardownPatience;
         root && !root->Remove() && os::SteadyNow() < deadline;) {
      root->Kill();
      absl::SleepFor(absl::Milliseconds(5));
    }
    for (const auto& [name, node] : nodes_) node.RemovePrivateFolders();
  }

  HostedNode* Find(const std::string& name) {
    const auto found = nodes_.find(name);
    return found == nodes_.end() ? nullptr : &found->second;
  }

  void NoteRegistered(const std::string& name) {
    if (unregistered_.erase(name) > 0 && unregistered_.empty()) options_.on_ready();
  }

  bool IsConfiguredFor(const NodeUpdate& update) const override {
    return network_ == nullptr || update.config_generation <= network_->config_generation();
  }

  void WantsConfiguration() override {
    if (network_ != nullptr) network_->controllers().AwaitHello();
  }

  void Disconnected(const HostedNode& node, const absl::Status& why) override {
    if (network_ != nullptr) network_->controllers().NodeDisconnected(node.name(), why);
  }

  absl::Status Accept(const NodeUpdate& update) override {
    if (update.complete) {
      const absl::Status obeyed = context_.spool.Obey(update.store_id, update.epoch);
      if (absl::IsPermissionDenied(obeyed)) return obeyed;
      if (!obeyed.ok()) context_.log.Error(obeyed.message());
    }
    if (update.dynamic_nodes_changed) membership_.AskNow();
    const std::pair version(update.complete ? update.epoch : config_version_.first,
                            update.config_generation);
    if (version > config_version_ && network_ == nullptr) {
      config_version_ = version;
      Reload();
    }
    return absl::OkStatus();
  }

  // While it was not connected, or as the cause of that, it may have been deleted or given up.
  void CheckStillHosted(const HostedNode& node) {
    const std::optional<NodeIndex> index = context_.config->FindNode(node.name());
    if (index && IsDynamic(context_.config->node(*index))) membership_.AskNow();
  }

  void Registered(HostedNode& node) override {
    CheckStillHosted(node);
    NoteRegistered(node.name());
  }

  void WantsConnection(HostedNode& node) override {
    CheckStillHosted(node);
    if (to_dial_.empty()) dial_.Soon();
    to_dial_.insert(node.name());
  }

  void WantsSpawner(HostedNode& node) override { awaiting_spawner_.push_back(node.name()); }

  void SupervisorStayed() override {
    if (!waiting_callers_.empty()) admit_.Soon();
  }

  void WantsWitnesses(HostedNode& node, absl::Time asked) override {
    // On one host nothing can come between the daemons, so the controller is what is away.
    if (network_ == nullptr) return node.WitnessesPolled({.asked = asked});
    network_->witnesses().Poll(*context_.config, node.name(), asked,
                               [this, name = node.name()](const WitnessPoll& poll) {
                                 if (HostedNode* asker = Find(name)) asker->WitnessesPolled(poll);
                               });
  }

  void Refused(HostedNode& node, const absl::Status& why) override {
    const std::string message = absl::StrCat(node.name(), ": ", why.message());
    if (unregistered_.contains(node.name())) {
      failure_ = absl::Status(why.code(), message);
      Stop(Ending::kAlone);
    } else if (const absl::Time now = os::SteadyNow(); now - last_refusal_ > absl::Seconds(1)) {
      last_refusal_ = now;
      context_.log.Error(message);
      Reload();  // The node may have been taken out of the configuration.
    }
  }

  // Its fork would have to wait too, and meanwhile a supervisor may become free.
  void CallerArrived(CallerId caller, const StepHello& hello, UserId user) override {
    const HostedNode* node = Find(hello.node);
    if (LacksSupervisors() && context_.containment.only_tracks() && user == os::CurrentUser() &&
        node != nullptr && !node->Supervises(WorkOf(hello))) {
      waiting_callers_.Add({caller, hello});
    } else {
      AdmitCaller(caller, hello, user);
    }
  }

  void AdmitCaller(CallerId caller, const StepHello& hello, UserId user) {
    if (HostedNode* node = Find(hello.node)) {
      node->CallerArrived(caller, hello, user);
    } else {
      step_listener_.Refuse(caller,
                            absl::StrCat("this daemon does not host the node ", hello.node));
    }
  }

  void CallerLeft(CallerId caller, const StepHello& hello) override {
    waiting_callers_.Remove(caller, hello);
    if (HostedNode* node = Find(hello.node)) node->CallerLeft(caller, hello);
  }

  void SessionArrived(CallerId caller, const StepHello& hello) override {
    if (HostedNode* node = Find(hello.node)) return node->SessionArrived(caller, hello.run);
    step_listener_.Refuse(caller, NoSessionsIn(hello.run));
  }

  LocalJobs ListJobs(std::optional<UserId> user) override {
    LocalJobs reply;
    for (const auto& [name, node] : nodes_) node.ListJobs(user, reply.jobs);
    return reply;
  }

  OriginReply FindOrigin(const OriginQuery& query) override {
    const std::vector<std::string> sockets =
        os::TcpSocketsBetween(query.client_port, query.server_port);
    OriginReply reply;
    for (const auto& [name, node] : nodes_) {
      if (!reply.job && !sockets.empty()) reply.job = node.FindHolder(query.user, sockets);
    }
    return reply;
  }

  void SupervisorReturned(const Reattach& who, io::Channel link, pid_t peer) override {
    if (HostedNode* node = Find(who.node)) node->Reattach(who, std::move(link), peer);
  }

  InspectReply Inspect(const InspectRequest& request, UserId user) override {
    InspectReply reply;
    if (request.daemon) reply.daemon = self_report_.Make(context_);
    for (const auto& [name, node] : nodes_) node.Inspect(request, user, reply);
    return reply;
  }

  WitnessReply Testify(const WitnessQuery& query) override {
    const HostedNode* node = Find(query.node);
    return {.misses_controller = node != nullptr && node->MissesController()};
  }

  KnownControllers DescribeControllers() override {
    return network_ == nullptr ? KnownControllers{} : network_->controllers().Describe();
  }

  const DaemonOptions& options_;
  DaemonContext& context_;
  Network* network_;
  Membership& membership_;
  ConfigPtr written_;  // The configuration without its dynamic nodes.
  os::Fd signals_;
  StepListener step_listener_;
  NodeScripts node_scripts_;
  DaemonPlugins plugins_;
  SelfReport self_report_;
  Tenancy tenancy_ = Tenancy::kSharedMachine;
  std::map<std::string, HostedNode> nodes_;
  std::set<std::string> unregistered_;  // Of those it started with, until it is ready.
  std::set<std::string> to_dial_;
  std::set<std::string> retiring_;
  std::deque<std::string> awaiting_spawner_;
  WaitingCallers waiting_callers_;
  std::pair<uint64_t, uint64_t> config_version_;  // The controller's epoch and generation.
  absl::Duration dial_pause_ = kFirstDialPause;
  absl::Time last_refusal_ = absl::InfinitePast();
  Ending ending_ = Ending::kAlone;
  absl::Status failure_;
  DeviceSearch device_search_;
  io::Watch signal_watch_;
  io::Timer dial_;
  io::Timer admit_;
  io::Timer health_;
  io::Timer retire_;
};

}  // namespace

absl::Status HostNodes(const DaemonOptions& options, DaemonContext& context, DaemonStart start) {
  return Daemon(options, context, start.network, start.membership, std::move(start.listener),
                std::move(start.signals))
      .Run(std::move(start.written), std::move(start.roster));
}

}  // namespace hpcsched::node
