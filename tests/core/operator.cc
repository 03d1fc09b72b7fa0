#include "core/operator.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <absl/strings/str_cat.h>

#include "base/check.h"
#include "hpcsched/hostlist.h"

namespace hpcsched::test {

SubmitRequest Batch(JobRequest request) {
  return {.components = {std::move(request)},
          .script = std::make_shared<const BatchScript>(BatchScript{.text = "#!/bin/sh\n"})};
}

JobRequest WholeNodes(int nodes, absl::Duration limit) {
  return {.resources = {.min_nodes = nodes}, .sharing = Sharing::kExclusive, .time_limit = limit};
}

std::string Operator::Conf(absl::string_view extra_lines) {
  return absl::StrCat(
      "GresTypes=gpu\nDefMemPerCPU=100\nReturnToService=2\n"
      "NodeName=n[1-2] CPUs=2 RealMemory=1000 Gres=gpu:2\n"
      "PartitionName=main Nodes=ALL Default=YES\n",
      extra_lines);
}

Operator::Operator(absl::string_view extra_lines, const std::vector<std::string>& more_hosts)
    : VirtualCluster(Conf(extra_lines), more_hosts) {}

Ticket Operator::Ask(Request request, UserId user) {
  const Ticket ticket = NewTicket();
  Send(ticket, std::move(request), user);
  Settle();
  return ticket;
}

absl::Status Operator::StatusOf(Ticket ticket) const {
  const Reply* reply = ReplyTo(ticket);
  if (reply == nullptr) return absl::UnknownError("no reply yet");
  if (const auto* refusal = std::get_if<Refusal>(reply)) return refusal->status;
  const auto* jobs = std::get_if<JobsReply>(reply);
  return jobs != nullptr && !jobs->failures.empty() ? jobs->failures.front().status
                                                    : absl::OkStatus();
}

absl::Status Operator::Do(Request request, UserId user) {
  return StatusOf(Ask(std::move(request), user));
}

absl::Status Operator::Reconfigure(absl::string_view slurm_conf) {
  const Ticket ticket = NewTicket();
  SendReconfigure(ticket, slurm_conf);
  Settle();
  return StatusOf(ticket);
}

JobId Operator::IdFrom(Ticket submission) const {
  HPCSCHED_CHECK(StatusOf(submission).ok(), StatusOf(submission).message());
  return std::get<SubmitReply>(*ReplyTo(submission)).job;
}

JobId Operator::Submit(JobRequest request, UserId user) {
  return IdFrom(Ask(Batch(std::move(request)), user));
}

absl::Status Operator::Act(JobAction action, absl::string_view ids, UserId user) {
  return Do(JobActionRequest{.filter = {.ids = ParseJobSelectors(ids).value()}, .action = action},
            user);
}

absl::Status Operator::Act(JobAction action, JobId id, UserId user) {
  return Act(action, absl::StrCat(id.value()), user);
}

void Operator::Restart() {
  KillController();
  const absl::Status started = StartController();
  HPCSCHED_CHECK(started.ok(), started.message());
  Settle();
}

void Operator::Exit(JobId id, int code, StepId step, WorkKind kind) {
  for (size_t index = 0; index < node_count(); ++index) {
    const std::map<WorkId, VirtualProcess> processes = node(index).processes();
    for (const auto& [work, process] : processes) {
      if (work.run.job == id && work.kind == kind && work.step == step && process.running) {
        node(index).Exit(work, {.code = code}, now());
      }
    }
  }
  Settle();
}

void Operator::Launch(const StepGrant& grant) {
  for (const StepComponentGrant& component : grant.components) {
    const std::vector<std::string> names = ExpandHostlist(component.node_list).value();
    const RunFacts& facts = component.job.facts;
    for (size_t index = 0; index < node_count(); ++index) {
      if (std::ranges::count(names, node(index).name()) == 0) continue;
      node(index).Call(facts.id, StepId::Numbered(grant.number), facts.owner->user, now());
    }
  }
  Settle();
}

const Job& Operator::job(JobId id) const {
  const auto after = stored_jobs().lower_bound({id.next(), RunNumber()});
  HPCSCHED_CHECK(after != stored_jobs().begin() && std::prev(after)->first.job == id);
  return std::prev(after)->second;
}

JobId Operator::Element(JobId array, uint32_t index) const {
  const JobSelector wanted{.id = array, .elements = IndexSet::Of({ArrayIndex(index)})};
  for (const auto& [run, record] : stored_jobs()) {
    if (Matches(wanted, record)) return run.job;
  }
  HPCSCHED_UNREACHABLE();
}

std::string Operator::State(JobId id) const {
  const auto* pending = std::get_if<Pending>(&job(id).phase);
  if (pending == nullptr || !pending->blocked) return std::string(StateName(StateOf(job(id))));
  return absl::StrCat("PENDING ", ReasonName(*pending->blocked));
}

NodeRecord Operator::NodeState(size_t index) {
  return controller().TakeSnapshot()->nodes->at(index).record;
}

const VirtualProcess& Operator::Script(JobId id) {
  const NodeIndex first = RunOf(job(id))->allocation->nodes.front().node;
  return node(first.value()).processes().at({.run = job(id).run_id()});
}

size_t Operator::TimesBegun(JobId id, WorkKind kind) {
  size_t times = 0;
  for (size_t index = 0; index < node_count(); ++index) {
    times += std::ranges::count_if(node(index).begun(), [&](const WorkId& work) {
      return work.run.job == id && work.kind == kind;
    });
  }
  return times;
}

}  // namespace hpcsched::test
