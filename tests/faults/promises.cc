#include "faults/promises.h"

#include <string>
#include <variant>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/status_macros.h"
#include "core/query/answer.h"
#include "support/invariants.h"

namespace hpcsched::test {
namespace {

absl::Status Broken(JobId job, absl::string_view what) {
  return absl::InternalError(absl::StrCat("job ", job.value(), " ", what));
}

bool IsScript(const WorkId& work) { return work.kind == WorkKind::kStep && work.step.is_batch(); }

}  // namespace

absl::Status Promises::CheckNothingBeganTwice() {
  for (size_t node = 0; node < cluster_->node_count(); ++node) {
    const std::vector<WorkId>& begun = cluster_->node(node).begun();
    for (size_t& seen = work_items_seen_[node]; seen < begun.size(); ++seen) {
      const WorkId& work = begun[seen];
      if (!cluster_->stored_jobs().contains(work.run)) {
        return Broken(work.run.job, "ran before it was stored");
      }
      if (!work_items_.emplace(node, work).second ||
          (IsScript(work) && !scripts_.insert(work.run).second)) {
        return Broken(work.run.job, "began something twice in one run");
      }
      const Job& job = cluster_->stored_jobs().at(work.run);
      if (work.run.number > RunNumber() && !job.het && job.request->requeue == false) {
        return Broken(job.id, "ran again in spite of --no-requeue");
      }
    }
  }
  return absl::OkStatus();
}

// An old run may go on beside a new one only if somebody asked for that: by setting its silent
// node DOWN, or by requeueing a job that was over.
absl::Status Promises::CheckOverlappingRuns() {
  std::map<JobId, std::pair<RunId, size_t>> running;
  for (size_t node = 0; node < cluster_->node_count(); ++node) {
    for (const auto& [work, process] : cluster_->node(node).processes()) {
      if (!IsScript(work) || !process.running) continue;
      const auto [other, alone] = running.emplace(work.run.job, std::pair(work.run, node));
      const auto earlier = std::min(other->second, std::pair(work.run, node));
      if (alone || given_up_.contains(earlier)) continue;
      if (!ended_for_good_.contains(earlier.first))
        return Broken(work.run.job, "runs twice at once");
    }
  }
  return absl::OkStatus();
}

// Notes the runs that are suspended or over, and those that exist while a silent node is set DOWN.
void Promises::Observe(const Snapshot& snapshot) {
  for (const JobId id : snapshot.active) {
    const Job& job = *snapshot.jobs.Find(id);
    if (StateOf(job) == JobState::kSuspended) suspended_.insert(job.run_id());
  }
  snapshot.jobs.ForEach([&](const Job& job) {
    const auto* completing = std::get_if<Completing>(&job.phase);
    if (OutcomeOf(job) != nullptr && (completing == nullptr || !completing->requeue))
      ended_for_good_.insert(job.run_id());
  });
  for (size_t node = 0; node < cluster_->node_count(); ++node) {
    const VirtualNode& host = cluster_->node(node);
    const std::optional<NodeIndex> index = snapshot.config->FindNode(host.name());
    if (!index) continue;
    const NodeStatus& status = snapshot.nodes->at(index->value());
    const NodeRecord& record = status.record;
    const bool is_forced_off =
        record.power.by_administrator && record.power.request == PowerRequest::kDownNow;
    if (status.responding || !((record.down && !record.down_for_silence) || is_forced_off))
      continue;
    for (const auto& [run, job] : cluster_->stored_jobs()) given_up_.emplace(run, node);
  }
}

absl::Status Promises::CheckNothingIsHeldTwice(const Snapshot& snapshot) const {
  std::map<std::tuple<NodeIndex, std::string, size_t>, JobId> units;
  std::map<NodeIndex, Megabytes> memory;
  for (const JobId id : snapshot.active) {
    const Job& job = *snapshot.jobs.Find(id);
    const Run& run = *RunOf(job);
    // A job that is or was suspended lends its CPUs to others. That may have been between two
    // checks.
    const bool lends =
        suspended_.contains(job.run_id()) || cluster_->WasStoredAsSuspended(job.run_id());
    for (const size_t position : run.held) {
      const NodeShare& share = run.allocation->nodes[position];
      const Node& node = snapshot.config->node(share.node);
      if ((memory[share.node] += share.memory) > node.memory) {
        return Broken(id, absl::StrCat("holds more memory than is left on ", node.name));
      }
      std::vector<std::pair<std::string, size_t>> held;
      for (const size_t cpu : lends ? Bitstring() : share.cpus) held.emplace_back("cpu", cpu);
      for (const GresShare& gres : share.gres) {
        for (const uint32_t device : gres.devices) held.emplace_back(gres.name, device);
      }
      for (const auto& [kind, number] : held) {
        const JobId holder = units.try_emplace({share.node, kind, number}, id).first->second;
        if (holder == id) continue;
        return Broken(id, absl::StrCat("holds ", kind, " ", number, " of ", node.name,
                                       ", as does job ", holder.value()));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status Promises::CheckAlways() {
  RETURN_IF_ERROR(CheckNothingBeganTwice());
  if (cluster_->has_controller()) {
    RETURN_IF_ERROR(hpcsched::core::CheckInvariants(cluster_->controller().state()));
    const std::shared_ptr<const Snapshot> snapshot = cluster_->controller().TakeSnapshot();
    Observe(*snapshot);
    RETURN_IF_ERROR(CheckNothingIsHeldTwice(*snapshot));
  }
  return CheckOverlappingRuns();
}

absl::Status Promises::CheckSubmissions() const {
  std::map<std::string, JobId> stored;
  for (const auto& [run, job] : cluster_->stored_jobs()) {
    const JobId submission = job.array ? job.array->array : job.het ? job.het->leader : job.id;
    if (stored.emplace(job.request->name, submission).first->second != submission) {
      return Broken(job.id, "doubles an earlier submission");
    }
  }
  for (const auto& [name, id] : acknowledged_) {
    const auto found = stored.find(name);
    if (found == stored.end() || found->second != id)
      return Broken(id, "was acknowledged and lost");
  }
  return absl::OkStatus();
}

absl::Status Promises::CheckOutcome(const Job& job) const {
  const auto* finished = std::get_if<Finished>(&job.phase);
  if (std::holds_alternative<Pending>(job.phase)) {
    const JobSelector it{.id = job.id};
    const auto why = std::get<Explanation>(
        Answer(WhyQuery{it}, {*cluster_->controller().TakeSnapshot({&it, 1}),
                              Identity{.user = kRoot}, cluster_->controller_now()}));
    return Broken(job.id, absl::StrCat("(", DisplayId(job), ") still waits: ", why.reason, ": ",
                                       absl::StrJoin(why.findings, " ")));
  }
  if (finished == nullptr)
    return Broken(job.id, absl::StrCat("is still ", StateName(StateOf(job))));
  const Outcome& outcome = finished->outcome;
  const bool by_script =
      outcome.state == JobState::kCompleted || outcome.reason == Reason::kNonZeroExitCode;
  if (!HasScript(job) || !by_script) return absl::OkStatus();
  const auto code = exit_codes_.find(job.run_id());
  if (code != exit_codes_.end() && code->second == outcome.exit.code) return absl::OkStatus();
  return Broken(job.id, "ended otherwise than its script did");
}

absl::Status Promises::CheckAtRest() {
  RETURN_IF_ERROR(CheckAlways());
  RETURN_IF_ERROR(CheckSubmissions());
  for (const auto& [run, job] : cluster_->stored_jobs()) RETURN_IF_ERROR(CheckOutcome(job));
  const std::shared_ptr<const Snapshot> snapshot = cluster_->controller().TakeSnapshot();
  for (size_t node = 0; node < cluster_->node_count(); ++node) {
    const std::string& name = cluster_->node(node).name();
    const NodeStatus& status = snapshot->nodes->at(snapshot->config->FindNode(name)->value());
    if (!cluster_->node(node).idle() || status.cleaning || !status.responding) {
      return absl::InternalError(absl::StrCat(
          "node ", name, " is not idle: ", cluster_->node(node).processes().size(),
          " processes, runs ",
          absl::StrJoin(cluster_->node(node).Runs(), ",",
                        [](std::string* out, RunId run) {
                          absl::StrAppend(out, run.job.value(), "/", run.number.value());
                        }),
          status.cleaning ? ", cleaning" : "", status.responding ? "" : ", silent"));
    }
  }
  return absl::OkStatus();
}

}  // namespace hpcsched::test
