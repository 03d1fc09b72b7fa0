#include "faults/storm.h"

#include <csignal>
#include <iostream>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "faults/account_storm.h"
#include "faults/dynamic_node_storm.h"
#include "faults/power_storm.h"
#include "faults/promises.h"
#include "faults/reservation_storm.h"
#include "hpcsched/hostlist.h"
#include "support/virtual_cluster.h"
#include "view/jobs/request_field.h"

namespace hpcsched::test {
namespace {

constexpr int kEventsPerStorm = 400;

bool HasAccounts(uint64_t seed) { return seed % 7 < 2; }
bool HasReservations(uint64_t seed) { return seed % 17 < 5; }
std::optional<size_t> JobsPerTurn(uint64_t seed) {
  return seed % 19 < 7 ? std::optional<size_t>(1 + (seed % 19 % 2)) : std::nullopt;
}

std::string StormConf(uint64_t seed, uint64_t variant, bool with_power = true) {
  constexpr const char* kModes[] = {"REQUEUE", "CANCEL", "SUSPEND"};
  return absl::StrCat(
      "GresTypes=gpu\nDefMemPerCPU=100\nLicenses=solver:2\nSlurmdTimeout=60\nMinJobAge=100\n"
      "ReturnToService=2\nPreemptType=preempt/partition_prio\nPreemptMode=",
      kModes[seed % 3], seed % 2 == 0 ? "\nProlog=/p\nEpilog=/e" : "",
      seed % 5 == 0 ? "\nPrologSlurmctld=/c" : "",
      // Nodes that never come up, but move the indices of the others.
      variant % 2 == 1 ? "\nNodeName=a[1-2] CPUs=1" : "",
      "\nNodeName=n[1-4] CPUs=2 RealMemory=1000 Gres=gpu:", variant % 3 == 2 ? 1 : 2,
      DynamicHosts(seed).empty() ? "" : "\nMaxNodeCount=8",
      "\nNodeSet=rented Feature=rented\nPartitionName=main Nodes=n[1-4],rented Default=YES "
      "GraceTime=",
      variant % 2 * 10, "\nPartitionName=high Nodes=n[2-4] PriorityTier=2\n",
      with_power ? PowerLines(seed, variant) : "",
      HasAccounts(seed) ? AccountStorm::ConfigLines(seed % 7 == 0) : "");
}

class Storm {
 public:
  Storm(uint64_t seed, const StormOptions& options)
      : seed_(seed),
        options_(options),
        random_(seed),
        cluster_(StormConf(seed, 0), DynamicHosts(seed), JobsPerTurn(seed)),
        promises_(cluster_) {
    cluster_.OnLog([this](const std::string& line) { Trace("log: ", line); });
    for (size_t index = 0; index < cluster_.node_count(); ++index) {
      if (options.planted == PlantedFault::kIgnoreLeases) cluster_.node(index).IgnoreLeases();
    }
  }

  absl::Status Run() {
    if (HasAccounts(seed_)) {
      accounts_.emplace(cluster_);
      Ask(AccountStorm::SetUp());
      cluster_.Settle();
    }
    for (int event = 0; event < kEventsPerStorm; ++event) {
      RETURN_IF_ERROR(OneEvent());
      ReadReplies();
      RETURN_IF_ERROR(promises_.CheckAlways());
      if (accounts_) RETURN_IF_ERROR(accounts_->CheckAlways());
      if (HasReservations(seed_)) RETURN_IF_ERROR(reservations_.CheckAlways());
    }
    RETURN_IF_ERROR(Calm());
    if (accounts_) RETURN_IF_ERROR(accounts_->CheckAtRest());
    return promises_.CheckAtRest();
  }

 private:
  // A client that has not been answered, and so retries after a crash.
  struct OpenCall {
    Ticket ticket;
    Request request;
    absl::Time sent;
  };

  // The engine's output is the same everywhere; that of a standard distribution is not.
  int Below(size_t bound) { return static_cast<int>(random_() % bound); }
  bool OneIn(size_t times) { return Below(times) == 0; }
  JobId SomeJob() {
    return JobId(1 + static_cast<uint32_t>(Below(cluster_.stored_jobs().size() + 1)));
  }

  template <typename... Parts>
  void Trace(const Parts&... parts) const {
    if (options_.trace) std::cout << absl::StrCat(parts...) << '\n';
  }

  JobRequest SomeRequest(const std::string& name) {
    JobRequest request{.name = name, .resources = {.min_nodes = 1 + (Below(5) / 3)}};
    request.time_limit = absl::Minutes(1 + Below(10));
    if (OneIn(3)) request.sharing = Sharing::kExclusive;
    if (OneIn(4)) request.resources.gres = {{.count = 1 + Below(2)}};
    if (OneIn(4)) request.partitions = {"high"};
    if (OneIn(8)) request.licenses = {{"solver", 1}};
    if (OneIn(4)) request.requeue = false;
    request.survive_node_failure = OneIn(4);
    if (HasReservations(seed_))
      reservations_.MaybeName([this](size_t bound) { return Below(bound); }, request);
    if (accounts_)
      AccountStorm::ChooseAccountAndQos([this](size_t bound) { return Below(bound); }, request);
    if (OneIn(6)) {
      constexpr const char* kKinds[] = {"after:", "afterok:", "afterany:", "aftercorr:"};
      request.dependency = absl::StrCat(kKinds[Below(4)], SomeJob().value());
      request.kill_on_invalid_dependency = true;
    }
    return request;
  }

  SubmitRequest SomeSubmission() {
    const std::string name = absl::StrCat("submission", ++submissions_);
    SubmitRequest submit{.components = {SomeRequest(name)}};
    const bool het = OneIn(6);
    if (het) submit.components.push_back(SomeRequest(name));
    if (OneIn(4)) {
      submit.attached = true;
      submit.first_step.resize(submit.components.size());
      return submit;
    }
    submit.script = std::make_shared<const BatchScript>(BatchScript{.text = "#!/bin/sh\n"});
    if (!het && OneIn(4)) submit.components[0].array = OneIn(2) ? "1-4" : "1-5%2";
    return submit;
  }

  Request SomeCommand() {
    if (accounts_ && OneIn(8))
      return accounts_->SomeEdit([this](size_t bound) { return Below(bound); });
    JobSelector selector{.id = SomeJob()};
    if (OneIn(6)) return FinishStepRequest{.job = selector.id, .release_job = true};
    if (OneIn(6))
      selector.elements = IndexSet::Of({ArrayIndex(1 + static_cast<uint32_t>(Below(4)))});
    JobFilter filter{.ids = {selector}};
    if (JobsPerTurn(seed_) && OneIn(6)) filter = {.users = {kRoot}};
    while (JobsPerTurn(seed_) && !filter.ids.empty() && OneIn(2))
      filter.ids.push_back({.id = SomeJob()});
    switch (Below(8)) {
      case 0:
        return UpdateNodesRequest{.node_list = absl::StrCat("n", 1 + Below(4)),
                                  .command = static_cast<NodeCommand>(Below(4)),
                                  .reason = "storm"};
      case 1:
        return OneIn(2)
                   ? view::Changing<&Resources::min_nodes>(1, {.filter = filter})
                   : view::Changing<&JobRequest::time_limit>(absl::Minutes(2), {.filter = filter});
      case 2:
      case 3:
        return CreateStepRequest{.job = selector.id, .components = {StepRequest{}}};
      default:
        constexpr JobAction kActions[] = {
            JobAction::kCancel,  JobAction::kCancel,      JobAction::kRequeue, JobAction::kRequeue,
            JobAction::kHold,    JobAction::kRequeueHold, JobAction::kRelease, JobAction::kSignal,
            JobAction::kSuspend, JobAction::kResume};
        return JobActionRequest{.filter = filter, .action = kActions[Below(10)], .signal = SIGUSR1};
    }
  }

  void Ask(Request request) {
    const OpenCall& call =
        open_.emplace_back(OpenCall{cluster_.NewTicket(), std::move(request), cluster_.now()});
    const auto* act = std::get_if<JobActionRequest>(&call.request);
    if (act != nullptr || std::holds_alternative<UpdateJobRequest>(call.request))
      changes_of_jobs_.insert(call.ticket.request);
    if (act != nullptr && !act->filter.ids.empty()) {
      Trace("action ", static_cast<int>(act->action), " on ",
            FormatJobSelector(act->filter.ids[0]));
    } else {
      Trace("request of kind ", call.request.index());
    }
    cluster_.Send(call.ticket, call.request, kRoot);
  }

  void Launch(const StepGrant& grant) {
    for (const StepComponentGrant& component : grant.components) {
      for (size_t index = 0; index < cluster_.node_count(); ++index) {
        VirtualNode& node = cluster_.node(index);
        if (!node.has_daemon() ||
            std::ranges::count(*ExpandHostlist(component.node_list), node.name()) == 0)
          continue;
        node.Call(component.job.facts.id, StepId::Numbered(grant.number), kRoot, cluster_.now());
      }
    }
  }

  void ReadReplies() {
    std::erase_if(open_, [&](const OpenCall& call) {
      const Reply* reply = cluster_.ReplyTo(call.ticket);
      if (const auto* submitted = std::get_if<SubmitReply>(reply)) {
        promises_.Acknowledged(std::get<SubmitRequest>(call.request).components[0].name,
                               submitted->job);
        if (submitted->granted && submitted->granted->first_step)
          Launch(*submitted->granted->first_step);
      } else if (const auto* step = std::get_if<StepReply>(reply)) {
        Launch(step->grant);
      }
      if (const auto* edit = std::get_if<EditAccountsRequest>(&call.request);
          edit != nullptr && reply != nullptr)
        accounts_->Answered(*edit, *reply);
      if (reply != nullptr && cluster_.has_controller() && OneIn(2))
        cluster_.HangUp(call.ticket.peer);
      return reply != nullptr;
    });
  }

  void ExitProcesses(VirtualNode& node, bool all) {
    const std::map<WorkId, VirtualProcess> processes = node.processes();
    for (const auto& [work, process] : processes) {
      if (!process.running || (!all && (process.suspended || !OneIn(2)))) continue;
      if (!node.processes().contains(work) || !node.processes().at(work).running) continue;
      const int code = work.kind == WorkKind::kStep ? Below(3) : 0;
      Trace(node.name(), ": ", node::DescribeWork(work), " exits with ", code);
      if (work.kind == WorkKind::kStep && work.step.is_batch())
        promises_.ScriptExited(work.run, code);
      node.Exit(work, {.code = code}, cluster_.now());
    }
  }

  void FinishHooks(bool may_fail) {
    for (const HookCall& hook : std::exchange(cluster_.hooks(), {})) {
      cluster_.controller().HookFinished(
          hook.facts.id,
          may_fail && OneIn(8) ? absl::UnknownError("exit code 1") : absl::OkStatus(),
          cluster_.controller_now());
    }
  }

  void CrashController() {
    const bool early = options_.planted == PlantedFault::kSendBeforeCommit;
    const bool stored = !early && OneIn(2);
    Trace("the controller dies ", stored ? "after" : "before", " its commit");
    cluster_.Commit(stored, early);
    ReadReplies();
    pass_.reset();
    cluster_.KillController();
  }

  absl::Status CheckChangesAreOnRecord() const {
    for (const auto& [run, job] : cluster_.stored_jobs()) {
      if (changes_of_jobs_.contains(job.last_changed_by) &&
          !cluster_.IsOnRecord(job.last_changed_by))
        return absl::InternalError(
            absl::StrCat("no transaction tells of a change to job ", run.job.value()));
    }
    return absl::OkStatus();
  }

  absl::Status RestartController() {
    Trace("the controller starts");
    RETURN_IF_ERROR(CheckChangesAreOnRecord());
    RETURN_IF_ERROR(cluster_.StartController());
    std::erase_if(open_, [this](const OpenCall& call) {
      return cluster_.now() - call.sent >= kClientPatience;
    });
    for (OpenCall& call : open_) {
      const Ticket fresh = cluster_.NewTicket();
      call.ticket.peer = fresh.peer;
      if (options_.planted == PlantedFault::kForgetRequestIds) call.ticket = fresh;
      cluster_.Send(call.ticket, call.request, kRoot);
    }
    return absl::OkStatus();
  }

  void PlanSomehow() {
    Controller& controller = cluster_.controller();
    if (pass_) {
      pass_->Run();
      controller.FinishPlan(std::move(pass_), cluster_.controller_now());
    } else if (controller.WantsPlan() && OneIn(2)) {
      pass_ = controller.BeginPlan(cluster_.controller_now());
    } else if (controller.WantsPlan()) {
      controller.PlanNow(cluster_.controller_now());
    }
  }

  void PowerEvent() {
    if (!OneIn(4)) {
      Trace("the power programs run");
      return cluster_.RunPowerPrograms([this](const std::string&) { return OneIn(6); });
    }
    if (OneIn(12)) {
      Trace("power saving is switched off");
      cluster_.Commit();
      return cluster_.SendReconfigure(cluster_.NewTicket(), StormConf(seed_, 0, false));
    }
    Ask(SomePowerCommand([this](size_t bound) { return Below(bound); }));
  }

  void ControllerEvent() {
    if (cluster_.controller().HasUnfinishedCalls() && OneIn(3)) {
      Trace("the next turn");
      cluster_.Commit();
      return OneIn(6) ? CrashController()
                      : cluster_.controller().ContinueCalls(cluster_.controller_now());
    }
    if (HasReservations(seed_) && OneIn(14)) {
      return Ask(reservations_.SomeEdit([this](size_t bound) { return Below(bound); }));
    }
    if (SavesPower(seed_) && OneIn(8)) return PowerEvent();
    if (!DynamicHosts(seed_).empty() && OneIn(12))
      return Ask(SomeChangeOfNodes(seed_, [this](size_t bound) { return Below(bound); }));
    const int roll = Below(100);
    if (roll < 14) {
      Ask(SomeSubmission());
    } else if (roll < 30) {
      Ask(SomeCommand());
    } else if (roll < 32) {
      Trace("reconfigure");
      // The file is only edited when the store holds nothing that the edit would take away.
      cluster_.Commit();
      cluster_.SendReconfigure(cluster_.NewTicket(), StormConf(seed_, random_()));
    } else if (roll < 35) {
      CrashController();
    } else if (roll < 40) {
      FinishHooks(true);
    } else if (roll < 41) {
      const absl::Duration by = absl::Minutes(Below(240) - 120);
      Trace("the controller's clock jumps by ", absl::FormatDuration(by));
      cluster_.JumpControllersClock(by);
      // A controller that dies before it has stored a jump cannot tell it from an outage, and
      // charges it.
      if (accounts_) cluster_.Commit();
    } else if (roll < 70) {
      PlanSomehow();
    } else {
      cluster_.Commit();
    }
  }

  void NodeFault(size_t index) {
    VirtualNode& node = cluster_.node(index);
    const int fault = Below(6);
    Trace(node.name(), ": fault ", fault);
    if (fault == 0) {
      node.habits() = {.ignores_sigterm = OneIn(2),
                       .hooks_linger = OneIn(2),
                       .prolog_fails = OneIn(6),
                       .overloaded = OneIn(3)};
      return;
    }
    cluster_.Disconnect(index);
    if (fault == 1) cluster_.Cut(index);
    if (fault == 4)
      cluster_.CutTogether({index, static_cast<size_t>(Below(cluster_.node_count()))});
    if (fault == 2) node.Reboot();
    if (fault == 3) node.KillDaemon();
    if (fault == 3 && options_.planted == PlantedFault::kLoseClaims) node.LoseClaims();
  }

  void NodeEvent(size_t index) {
    VirtualNode& node = cluster_.node(index);
    const int roll = Below(100);
    if (roll < 5) {
      NodeFault(index);
    } else if (roll < 20) {
      ExitProcesses(node, false);
    } else if (!cluster_.connected(index)) {
      if (!node.has_daemon()) node.StartDaemon(cluster_.now());
      if (OneIn(4)) cluster_.Heal(index);
      cluster_.Connect(index);
    } else {
      // Any number of the messages that are under way arrive.
      while (cluster_.DeliverToNode(index) && !OneIn(4)) {
      }
      while (cluster_.DeliverToController(index) && !OneIn(4)) {
      }
    }
  }

  // Time passes with messages on time, so that leases, witnesses and SlurmdTimeout come into play.
  absl::Status PassQuietly(absl::Duration duration) {
    Trace("time passes quietly: ", absl::FormatDuration(duration));
    for (const absl::Time end = cluster_.now() + duration; cluster_.now() < end;) {
      cluster_.Pass(absl::Seconds(10));
      RETURN_IF_ERROR(promises_.CheckAlways());
    }
    return absl::OkStatus();
  }

  void MendNodes() {
    for (size_t index = 0; index < cluster_.node_count(); ++index) {
      if (!cluster_.node(index).has_daemon()) cluster_.node(index).StartDaemon(cluster_.now());
      cluster_.Heal(index);
    }
  }

  // Of the nodes that exist.
  int StepsFenced(const Config& config) {
    int steps = 0;
    for (size_t index = 0; index < cluster_.node_count(); ++index) {
      if (config.FindNode(cluster_.node(index).name()))
        steps += cluster_.node(index).steps_fenced();
    }
    return steps;
  }

  // The controller alone is away, dead or cut off, for much longer than SlurmdTimeout.
  absl::Status Outage() {
    cluster_.Settle();  // A node that was just deleted is cut off now, and mended with the rest.
    MendNodes();
    cluster_.Pass(absl::Seconds(10));
    const ConfigPtr config = cluster_.controller().config();
    const int before = StepsFenced(*config);
    // Witnesses that never came up cannot testify, but a host that refuses calls still does.
    const bool dies = OneIn(2) || cluster_.controller().config()->node_count() > 4;
    Trace("an outage: the controller ", dies ? "dies" : "is cut off");
    if (dies) CrashController();
    if (!dies) cluster_.CutTogether({0, 1, 2, 3});
    RETURN_IF_ERROR(PassQuietly(absl::Minutes(3)));
    if (StepsFenced(*config) != before)
      return absl::InternalError("a mere outage has stopped a job");
    MendNodes();
    return dies ? RestartController() : absl::OkStatus();
  }

  // Some nodes are away for longer than their leases, while the others are fit to take their jobs.
  absl::Status Partition() {
    MendNodes();
    Ask(UpdateNodesRequest{.node_list = "n[1-4]", .command = NodeCommand::kResume});
    RETURN_IF_ERROR(PassQuietly(absl::Seconds(10)));
    std::vector<size_t> away;
    for (size_t index = 0; index < cluster_.node_count(); ++index) {
      if (OneIn(3)) away.push_back(index);
    }
    Trace("a partition of ", away.size(), " nodes");
    cluster_.CutTogether(away);
    return PassQuietly(absl::Minutes(3));
  }

  absl::Status OneEvent() {
    if (OneIn(300)) return PassQuietly(absl::Seconds(Below(180)));
    if (OneIn(400) && cluster_.has_controller()) return Partition();
    if (OneIn(800) && cluster_.has_controller()) return Outage();
    const int roll = Below(100);
    if (roll < 5) {
      const absl::Duration step = absl::Seconds(OneIn(4) ? Below(120) : Below(10));
      Trace("time passes: ", absl::FormatDuration(step));
      cluster_.SetClock(cluster_.now() + step);
    } else if (roll < 55) {
      NodeEvent(static_cast<size_t>(Below(cluster_.node_count())));
    } else if (cluster_.has_controller()) {
      ControllerEvent();
    } else if (OneIn(2)) {
      return RestartController();
    }
    return absl::OkStatus();
  }

  // An administrator's work after the storm. No job is cancelled: each must end by itself.
  void PutRight() {
    const JobFilter all{.users = {kRoot}};
    for (EditReservationRequest& deletion : reservations_.Relief()) Ask(std::move(deletion));
    for (const std::string& host : DynamicHosts(seed_)) {
      if (!cluster_.controller().config()->FindNode(host)) Ask(Registration(host, 2));
      Ask(UpdateNodesRequest{.node_list = host, .command = NodeCommand::kResume});
      MendNodes();
    }
    Ask(UpdateNodesRequest{.node_list = "n[1-4]", .command = NodeCommand::kResume});
    Ask(JobActionRequest{.filter = all, .action = JobAction::kRelease});
    Ask(JobActionRequest{.filter = all, .action = JobAction::kResume});
  }

  absl::Status Calm() {
    Trace("calm");
    if (!cluster_.has_controller()) RETURN_IF_ERROR(RestartController());
    if (pass_) PlanSomehow();
    cluster_.SendReconfigure(cluster_.NewTicket(), StormConf(seed_, 0));
    if (accounts_) Ask(AccountStorm::Relief());
    cluster_.Commit();
    cluster_.RunPowerPrograms();  // One that is overdue may stop a node that is on again.
    for (size_t index = 0; index < cluster_.node_count(); ++index)
      cluster_.node(index).habits() = {};
    MendNodes();
    for (int round = 0; round < 500 && (round < 2 || !AllFinished()); ++round) {
      cluster_.Settle();
      RETURN_IF_ERROR(promises_.CheckAlways());
      PutRight();
      FinishHooks(false);
      cluster_.RunPowerPrograms();
      for (size_t index = 0; index < cluster_.node_count(); ++index) cluster_.Heal(index);
      for (size_t index = 0; index < cluster_.node_count(); ++index) {
        ExitProcesses(cluster_.node(index), true);
      }
      cluster_.Pass(absl::Minutes(1));
      ReadReplies();
      RETURN_IF_ERROR(promises_.CheckAlways());
    }
    if (SavesPower(seed_)) {
      cluster_.SendReconfigure(cluster_.NewTicket(), StormConf(seed_, 0, false));
      cluster_.Settle();
      MendNodes();
    }
    // Long enough for a node to refuse the last srun that came too late.
    cluster_.Pass(absl::Minutes(3));
    ReadReplies();
    return open_.empty() ? absl::OkStatus() : absl::InternalError("a request was never answered");
  }

  bool AllFinished() const {
    return std::ranges::all_of(cluster_.stored_jobs(), [](const auto& entry) {
      return std::holds_alternative<Finished>(entry.second.phase);
    });
  }

  uint64_t seed_;
  StormOptions options_;
  std::mt19937_64 random_;
  VirtualCluster cluster_;
  Promises promises_;
  std::optional<AccountStorm> accounts_;
  ReservationStorm reservations_{cluster_};
  std::vector<OpenCall> open_;
  std::set<RequestId> changes_of_jobs_;
  std::unique_ptr<PlanTask> pass_;
  int submissions_ = 0;
};

}  // namespace

absl::Status RunStorm(uint64_t seed, const StormOptions& options) {
  return Storm(seed, options).Run();
}

}  // namespace hpcsched::test
