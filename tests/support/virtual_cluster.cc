#include "support/virtual_cluster.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>

#include "base/check.h"
#include "config/dynamic_nodes.h"
#include "config/settings.h"
#include "hpcsched/hostlist.h"
#include "model/job_selector.h"
#include "support/invariants.h"
#include "wire/codec.h"

namespace hpcsched::test {
namespace {

std::shared_ptr<const Identity> IdentityOf(UserId user) {
  return std::make_shared<const Identity>(
      Identity{.user = user, .name = absl::StrCat("user", user.value())});
}

void CheckOk(const absl::Status& status) { HPCSCHED_CHECK(status.ok(), status.message()); }

}  // namespace

VirtualCluster::VirtualCluster(absl::string_view slurm_conf,
                               const std::vector<std::string>& more_hosts,
                               std::optional<size_t> jobs_per_turn)
    : jobs_per_turn_(jobs_per_turn) {
  const absl::StatusOr<ConfigPtr> config = ParseConfig(slurm_conf);
  CheckOk(config.status());
  config_ = *config;
  const Settings& settings = SettingsOf(*config_);
  const node::Rules rules{.prolog = !settings.hooks.prolog.empty(),
                          .epilog = !settings.hooks.epilog.empty(),
                          .kill_wait = settings.jobs.kill_wait,
                          .unkillable_after = settings.nodes.unkillable_step_timeout,
                          .fencing = {.timeout = settings.nodes.timeout}};
  for (const Node& node : config_->nodes()) hosts_.push_back({VirtualNode(node.name, rules, now_)});
  for (const std::string& name : more_hosts) hosts_.push_back({VirtualNode(name, rules, now_)});
  CheckOk(StartController());
  Settle();
}

Ticket VirtualCluster::NewTicket() {
  last_ticket_ = {last_ticket_.peer.next(), last_ticket_.request.next()};
  return last_ticket_;
}

std::vector<Job> VirtualCluster::History(const std::vector<JobId>& ids) const {
  std::vector<Job> history;
  if (ids.empty()) return history;
  for (const auto& [run, job] : stored_jobs_) {
    const auto names = [&record = job](JobId id) { return Matches({.id = id}, record); };
    if (std::ranges::any_of(ids, names)) history.push_back(job);
  }
  return history;
}

void VirtualCluster::Send(Ticket ticket, Request request, UserId user) {
  std::optional<JobId> made;
  if (const auto known = submissions_.find({ticket.request, user});
      known != submissions_.end() && !controller_->RemembersSubmission(ticket.request, user)) {
    made = known->second;
  }
  std::vector<Job> history =
      History(made ? std::vector{*made} : controller_->HistoryNeeded(request));
  controller_->Handle({.peer = ticket.peer,
                       .id = ticket.request,
                       .caller = IdentityOf(user),
                       .request = std::move(request),
                       .history = std::move(history),
                       .made = made},
                      controller_now());
}

void VirtualCluster::SendReconfigure(Ticket ticket, absl::string_view slurm_conf) {
  const absl::StatusOr<ConfigPtr> config = ParseConfig(slurm_conf);
  const ConfigPtr before = controller_->config();
  controller_->Handle({.peer = ticket.peer,
                       .id = ticket.request,
                       .caller = IdentityOf(kRoot),
                       .request = ReconfigureRequest{},
                       .config = config},
                      controller_now());
  // The administrator puts the old file back if the new one is refused.
  if (config.ok() && controller_->config() != before) config_ = *config;
}

// A step that the core changes without saying so would be lost only at a restart.
void VirtualCluster::CheckStepsAreStored(JobId job, const Run& stored) {
  const std::shared_ptr<const Snapshot> snapshot = controller_->TakeSnapshot();
  const auto bytes = [](const Step& step) { return wire::Encode(step); };
  HPCSCHED_CHECK(
      std::ranges::equal(RunOf(*snapshot->jobs.Find(job))->steps, stored.steps, {}, bytes, bytes),
      "the stored steps of job ", job.value(), " are out of date");
}

void VirtualCluster::Store(const Changes& changes) {
  for (const auto& [job, source] : changes.scripts) {
    const auto* other = std::get_if<JobId>(&source);
    stored_scripts_[job] = other != nullptr ? stored_scripts_.at(*other) : std::get<0>(source);
  }
  for (const Step& step : changes.running_steps)
    running_steps_[step.record.run].insert_or_assign(step.record.id, step);
  for (const auto& [run, step] : changes.ended_steps) running_steps_[run].erase(step);
  for (const Job& job : changes.jobs) {
    if (Run* run = RunOf(stored_jobs_[job.run_id()] = job)) {
      for (const auto& [id, step] : running_steps_[job.run_id()]) run->steps.push_back(step);
      CheckStepsAreStored(job.id, *run);
    }
    if (StateOf(job) == JobState::kSuspended) stored_as_suspended_.insert(job.run_id());
    submissions_.try_emplace({job.created_by, job.owner->user}, SubmissionOf(job));
  }
  stored_steps_.insert(stored_steps_.end(), changes.steps.begin(), changes.steps.end());
  for (const Transaction& made : changes.transactions) on_record_.insert(made.request);
  purged_.insert(changes.purged.begin(), changes.purged.end());
  for (const std::string& name : changes.nodes_removed) stored_nodes_.erase(name);
  for (const NodeRecord& record : changes.nodes) stored_nodes_[record.name] = record;
  for (const AccountingRecord& record : changes.accounting)
    stored_accounting_.insert_or_assign(record.key, record);
  for (const std::string& key : changes.accounting_removed) stored_accounting_.erase(key);
  for (const auto& [user, crontab] : changes.crontabs) stored_crontabs_[user] = crontab;
  purged_before_ = std::max(purged_before_, changes.purge_before);
  if (changes.cluster) stored_cluster_ = *changes.cluster;
  if (changes.last_job) stored_cluster_.last_job = changes.last_job;
}

void VirtualCluster::Distribute(Effects effects) {
  for (ClientMessage& message : effects.to_clients) {
    if (auto* reply = std::get_if<hpcsched::ReplyTo>(&message)) {
      replies_.insert_or_assign(reply->request, std::move(reply->reply));
    } else {
      auto& notice = std::get<NoticeTo>(message);
      notices_[notice.peer].push_back(std::move(notice.notice));
    }
  }
  for (size_t index = 0; index < hosts_.size(); ++index) {
    Host& host = hosts_[index];
    for (UpdateTo& update : effects.to_nodes) {
      if (update.peer != host.peer) continue;
      for (WantedRun& run : update.update.runs) {
        if (run.setup && run.setup->batch)
          run.setup->batch->script = stored_scripts_.at(run.id.job);
      }
      host.to_node.push_back(std::move(update.update));
    }
    if (host.peer && std::ranges::count(effects.disconnect, *host.peer) > 0) Cut(index);
  }
  for (const LogLine& line : effects.log) on_log_(line.text);
  hooks_.insert(hooks_.end(), effects.hooks.begin(), effects.hooks.end());
  power_calls_.insert(power_calls_.end(), effects.power.begin(), effects.power.end());
  mail_.insert(mail_.end(), effects.mail.begin(), effects.mail.end());
}

void VirtualCluster::Commit(bool store, bool send) {
  Effects effects = controller_->TakeEffects();
  if (store) Store(effects.changes);
  if (send) Distribute(std::move(effects));
}

void VirtualCluster::CollectReport(Host& host) {
  if (!host.peer) return;
  if (std::optional<NodeReport> report = host.node.TakeReport()) {
    host.to_controller.emplace_back(*std::move(report));
  }
}

bool VirtualCluster::DeliverToNode(size_t index) {
  Host& host = hosts_[index];
  if (host.to_node.empty()) return false;
  host.node.Update(host.to_node.front(), now_);
  host.to_node.pop_front();
  CollectReport(host);
  return true;
}

bool VirtualCluster::DeliverToController(size_t index) {
  Host& host = hosts_[index];
  CollectReport(host);
  if (host.to_controller.empty()) return false;
  if (const auto* hello = std::get_if<NodeHello>(&host.to_controller.front())) {
    controller_->NodeConnected(*host.peer, *hello, controller_now());
  } else {
    controller_->NodeReported(*host.peer, std::get<NodeReport>(host.to_controller.front()),
                              controller_now());
  }
  host.to_controller.pop_front();
  return true;
}

void VirtualCluster::Connect(size_t index) {
  Host& host = hosts_[index];
  if (host.peer || host.network != kControllersNetwork || !controller_ || !host.node.has_daemon())
    return;
  host.peer = NewTicket().peer;
  host.to_controller.emplace_back(host.node.Hello(now_));
  host.to_controller.emplace_back(host.node.FullReport());
}

void VirtualCluster::Disconnect(size_t index) {
  Host& host = hosts_[index];
  if (host.peer && controller_)
    controller_->PeerGone(*host.peer, controller_now(), controller_now());
  host.peer.reset();
  host.to_node.clear();
  host.to_controller.clear();
}

void VirtualCluster::Cut(size_t index) { CutTogether({index}); }

void VirtualCluster::CutTogether(const std::vector<size_t>& indices) {
  ++last_network_;
  for (const size_t index : indices) {
    Disconnect(index);
    hosts_[index].network = last_network_;
  }
}

void VirtualCluster::RunPowerPrograms(const std::function<bool(const std::string&)>& fails) {
  for (const PowerCall& call : std::exchange(power_calls_, {})) {
    controller_->PowerProgramBegun(call, controller_now());
    const std::vector<std::string> names = ExpandHostlist(call.node_list).value();
    for (size_t index = 0; index < hosts_.size(); ++index) {
      VirtualNode& host = node(index);
      if (std::ranges::count(names, host.name()) == 0 || (fails && fails(host.name()))) continue;
      if (call.program != PowerProgram::kResume) {
        Disconnect(index);
        host.Reboot();
      } else if (!host.has_daemon()) {
        host.StartDaemon(now_);
      }
    }
    controller_->PowerProgramEnded(call, absl::OkStatus(), controller_now());
  }
}

void VirtualCluster::AnswerPoll(Host& host) {
  const std::optional<absl::Time> asked = host.node.TakePoll();
  if (!asked || !host.node.has_daemon()) return;
  // A daemon knows the files, and of the dynamic nodes only its own.
  ConfigPtr known = config_;
  if (const auto own = stored_nodes_.find(host.node.name());
      own != stored_nodes_.end() && own->second.definition)
    known = WithDynamicNodes(config_, {*own->second.definition}).value();
  const std::optional<NodeIndex> index = known->FindNode(host.node.name());
  if (!index) return;
  const std::vector<NodeIndex> witnesses = WitnessesOf(*known, *index);
  node::WitnessPoll poll{.asked = *asked,
                         .witnesses = WitnessesToCount(*known, *index, witnesses.size())};
  for (const Host& other : hosts_) {
    if (other.network == host.network && other.node.has_daemon() &&
        std::ranges::count(witnesses, known->FindNode(other.node.name())) > 0) {
      ++(other.node.MissesController(now_) ? poll.missing_controller : poll.hearing_controller);
    }
  }
  if (!controller_ && host.network == kControllersNetwork) poll.nobody_leads = now_;
  host.node.WitnessesPolled(poll, now_);
}

absl::Time VirtualCluster::NextWakeOfNodes() const {
  absl::Time next = absl::InfiniteFuture();
  for (const Host& host : hosts_) next = std::min(next, host.node.next_wake());
  return next;
}

std::function<void()> VirtualCluster::BackUp() {
  ClusterRecord cluster = stored_cluster_;
  cluster.backed_up = controller_now();
  return [this, cluster, jobs = stored_jobs_, purged = purged_] {
    stored_cluster_ = cluster;
    stored_jobs_ = jobs;
    purged_ = purged;
  };
}

void VirtualCluster::KillController() {
  controller_.reset();
  hooks_.clear();
  power_calls_.clear();
  for (size_t index = 0; index < hosts_.size(); ++index) {
    // What the controller had written may still arrive.
    while (DeliverToNode(index)) {
    }
    Disconnect(index);
  }
}

absl::Status VirtualCluster::StartController() {
  StoredState stored{.cluster = stored_cluster_};
  for (const auto& [run, job] : stored_jobs_) {
    if (purged_.contains(run.job)) continue;
    if (!stored.jobs.empty() && stored.jobs.back().id == run.job) stored.jobs.pop_back();
    stored.jobs.push_back(job);
  }
  for (const auto& [name, record] : stored_nodes_) stored.nodes.push_back(record);
  for (const auto& [key, record] : stored_accounting_) stored.accounting.push_back(record);
  for (const auto& [user, crontab] : stored_crontabs_) {
    if (crontab) stored.crontabs.push_back(*crontab);
  }
  auto controller = Controller::Create(config_, {.jobs_per_turn = jobs_per_turn_, .over_tcp = true},
                                       std::move(stored), controller_now());
  if (!controller.ok()) return controller.status();
  controller_ = *std::move(controller);
  return absl::OkStatus();
}

void VirtualCluster::SetClock(absl::Time now) {
  do {
    now_ = std::clamp(NextWakeOfNodes(), now_, now);
    for (Host& host : hosts_) {
      host.node.Tick(now_);
      AnswerPoll(host);
    }
  } while (now_ < now);
  if (controller_) controller_->Advance(controller_now());
}

void VirtualCluster::JumpControllersClock(absl::Duration by) {
  lead_ += by;
  if (controller_) controller_->ClockJumped(by, controller_now());
}

bool VirtualCluster::SettleOnce() {
  if (!controller_) return false;
  bool busy = controller_->WantsPlan();
  if (busy) controller_->PlanNow(controller_now());
  CheckOk(hpcsched::core::CheckInvariants(controller_->state()));
  Commit();
  // As in the daemon, a turn follows the commit of the one before.
  busy = busy || controller_->HasUnfinishedCalls();
  controller_->ContinueCalls(controller_now());
  for (size_t index = 0; index < hosts_.size(); ++index) {
    Connect(index);
    while (DeliverToNode(index) || DeliverToController(index)) busy = true;
  }
  return busy;
}

void VirtualCluster::Settle() {
  for (int rounds = 0; SettleOnce(); ++rounds) HPCSCHED_CHECK(rounds < 100'000, "it never settles");
}

void VirtualCluster::Pass(absl::Duration duration) {
  const absl::Time end = now_ + duration;
  Settle();
  while (now_ < end) {
    const absl::Time next = controller_ ? std::min(end, controller_->NextDeadline() - lead_) : end;
    SetClock(std::max(std::min(next, NextWakeOfNodes()), now_));
    Settle();
  }
}

const Reply* VirtualCluster::ReplyTo(Ticket ticket) const {
  const auto reply = replies_.find(ticket.request);
  return reply == replies_.end() ? nullptr : &reply->second;
}

}  // namespace hpcsched::test
