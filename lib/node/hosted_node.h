// One named node of a daemon: its reconciler, its connection to the controller and its supervisors.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/time/time.h>

#include "io/loop/link.h"
#include "node/hardware/hardware.h"
#include "node/net/step_listener.h"
#include "node/reconcile/reconciler.h"
#include "node/supervise/daemon_context.h"
#include "node/supervise/node_scripts.h"
#include "node/supervise/supervisor_handle.h"

namespace hpcsched::node {

class HostedNode final : private SupervisorHandle::Observer {
 public:
  // The daemon. None of these may destroy the node.
  class Host {
   public:
    virtual ~Host() = default;
    // Whether the configuration that the update presumes has arrived. If not, FollowHeldUpdates is
    // called when it has.
    virtual bool IsConfiguredFor(const NodeUpdate& update) const = 0;
    // The node holds such an update.
    virtual void WantsConfiguration() = 0;
    virtual void Disconnected(const HostedNode& node, const absl::Status& why) = 0;
    // Before an update is applied. An error refuses the controller.
    virtual absl::Status Accept(const NodeUpdate& update) = 0;
    // The controller has told the node all that it wants of it.
    virtual void Registered(HostedNode& node) = 0;
    // The node asks for Connect to be called.
    virtual void WantsConnection(HostedNode& node) = 0;
    // The node asks for BeginWaitingRuns to be called when the spawner has caught up.
    virtual void WantsSpawner(HostedNode& node) = 0;
    // One of its supervisors is free for another step.
    virtual void SupervisorStayed() = 0;
    // The node asks for WitnessesPolled to be called.
    virtual void WantsWitnesses(HostedNode& node, absl::Time asked) = 0;
    // One side will not have the other, and trying again is unlikely to help.
    virtual void Refused(HostedNode& node, const absl::Status& why) = 0;
  };

  HostedNode(Host& host, const DaemonContext& context, StepListener& step_listener,
             NodeScripts& node_scripts, FittedNode fitted);

  const std::string& name() const { return fitted_.node.name; }
  bool idle() const { return reconciler_.idle(); }
  bool Supervises(const WorkId& work) const { return supervisors_.contains(work); }

  void Reconfigure(FittedNode fitted);
  void Recover(const WorkId& work);
  void Connect(io::Channel controller);
  // For a controller that has been succeeded.
  void Reconnect();
  void FollowHeldUpdates();
  // At least one, so that no flood of steps can keep a new job from beginning.
  void BeginWaitingRuns();
  void CheckHealth();
  void WitnessesPolled(const WitnessPoll& poll);
  bool MissesController() const;

  void CallerArrived(CallerId caller, const StepHello& hello, UserId user);
  void CallerLeft(CallerId caller, const StepHello& hello) {
    reconciler_.CallerLeft(caller, hello);
  }
  void SessionArrived(CallerId caller, RunId run);
  void ListJobs(std::optional<UserId> user, std::vector<LocalJob>& jobs) const;
  // The job of that user with a process that holds one of these sockets.
  std::optional<JobId> FindHolder(UserId user, const std::vector<std::string>& sockets) const;
  void Reattach(const hpcsched::Reattach& who, io::Channel link, pid_t peer);
  void Inspect(const InspectRequest& request, UserId user, InspectReply& reply) const;

  // For the end of the daemon and its jobs together; the node is of no use afterwards.
  void DropSupervisorLinks();
  void KillEverything();
  void RemovePrivateFolders() const;

 private:
  void Detached(const WorkId& work) override { reconciler_.WorkDetached(work); }
  void Closing(const WorkId& work) override;
  void Ready(const WorkId& work) override;
  void Measured(const WorkId& work) override;
  bool Keep(IdleSupervisor supervisor) override;
  void Ended(const WorkId& work, WorkEnd end) override;

  void PumpController();
  absl::Status Hear(const wire::Frame& frame);
  absl::Status Follow(const NodeUpdate& update);
  void Disconnect(const absl::Status& why);
  void SendNews();

  void Settle();
  void PerformActions();
  void Perform(Action action);
  void Start(StartWork start);
  void ReportSurvivors(const WorkId& work);
  void Reboot();
  void LogFailure(const absl::Status& outcome) const;
  SupervisorHandle* Find(const WorkId& work);

  Host& host_;
  const DaemonContext& context_;
  StepListener& step_listener_;
  NodeScripts& node_scripts_;
  FittedNode fitted_;
  Reconciler reconciler_;
  std::map<WorkId, SupervisorHandle> supervisors_;

  std::optional<io::Link> controller_;
  std::vector<NodeUpdate> held_updates_;
  bool registered_ = false;
  bool awaits_spawner_ = false;
  absl::Duration redial_pause_;
  absl::Time machine_described_;
  std::optional<absl::Time> last_heard_;
  std::optional<absl::Time> reboot_obeyed_;
  io::Timer redial_;
  io::Timer settle_;
};

}  // namespace hpcsched::node
