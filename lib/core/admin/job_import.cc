#include "core/admin/job_import.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "accounting/usage_pages.h"
#include "base/status_macros.h"
#include "core/accounts/accounts.h"
#include "core/accounts/charges.h"
#include "core/admin/configuration.h"
#include "core/admin/upkeep.h"
#include "core/state/records.h"
#include "protocol/import_check.h"

namespace hpcsched::core {
namespace {

// Slurm's ids end at a thirty-second of this. Half of all ids stay for the jobs to come.
constexpr JobId kHighestImportedId{INT32_MAX};

absl::Status CheckImport(const ImportJobsRequest& request, absl::Time now) {
  if (request.jobs.size() > kMaxImportedJobs || request.highest_id > kHighestImportedId) {
    return absl::InvalidArgumentError(absl::StrCat("an import may have ", kMaxImportedJobs,
                                                   " jobs at once, with ids up to ",
                                                   kHighestImportedId.value()));
  }
  for (const ImportedJob& job : request.jobs) {
    if (const absl::string_view fault = FaultOfImport(job, request.highest_id, now); !fault.empty())
      return absl::InvalidArgumentError(absl::StrCat("job ", job.listed_id.value(), ": ", fault));
  }
  return absl::OkStatus();
}

JobOrigin OriginOf(const ImportedJob& job) {
  JobOrigin origin{.id = job.listed_id,
                   .submitted = absl::ToUnixSeconds(job.submitted),
                   .ended = absl::ToUnixSeconds(job.outcome.ended)};
  if (job.element) origin.part = int64_t{job.element->value()} + 1;
  if (job.het) origin.part = int64_t{job.het->offset} + 1;
  return origin;
}

Job RecordOfImport(const ImportedJob& job, RunId run) {
  const absl::Duration limit = job.request.time_limit.value_or(absl::InfiniteDuration());
  Finished finished{.outcome = job.outcome, .requeued = job.outcome.state == JobState::kRequeued};
  if (job.started) {
    finished.run = RunSummary{.partition = job.request.partitions.front(),
                              .tres = job.tres,
                              .started = *job.started,
                              .time_limit = limit,
                              .suspended_for = job.suspended,
                              .worst_step_exit = job.derived_exit,
                              .usage = std::make_shared<const Usage>(
                                  Usage{.user_cpu = job.user_cpu, .system_cpu = job.system_cpu})};
  }
  return {.id = run.job,
          .run_number = run.number,
          .owner = std::make_shared<const Identity>(job.owner),
          .request = std::make_shared<const JobRequest>(job.request),
          .demand = {std::max(job.tres.nodes, 1U), std::max(job.tres.cpus, 1U), limit},
          .submitted = job.submitted,
          .eligible = job.eligible,
          .priority = job.priority,
          .phase = std::move(finished)};
}

class JobImporter {
 public:
  JobImporter(ClusterState& state, const ImportLookup& stored)
      : state_(state),
        stored_(stored),
        last_job_(state.cluster.last_job),
        last_reset_(LastUsageReset(state)),
        taken_(stored.taken.begin(), stored.taken.end()) {
    for (const ImportMark& mark : stored.marks) Remember(mark);
  }

  void Take(const ImportedJob& job) {
    const JobOrigin origin = OriginOf(job);
    const auto known = marks_.find(origin);
    const bool is_new = known == marks_.end();
    ImportMark mark = is_new ? ImportMark{origin, Add(job, origin)} : known->second;
    ++(is_new ? done_.added : done_.known);
    if (mark.charged) return;
    mark.charged = Charge(job);
    if (!is_new && !mark.charged) return;
    Remember(mark);
    state_.effects.changes.import_marks.push_back(mark);
  }

  const JobsImported& done() const { return done_; }

 private:
  void Remember(const ImportMark& mark) {
    marks_[mark.origin] = mark;
    RunId& last = last_runs_[{mark.origin.id, mark.origin.part}];
    last = std::max(last, mark.run);
  }

  // Of a job that has been submitted since the store was read.
  bool IsRecent(JobId id) const { return id > stored_.last_job && id <= last_job_; }

  // As in Slurm, a job that is listed again under its id is a later run.
  RunId PlaceFor(const ImportedJob& job, const JobOrigin& origin) {
    if (const auto last = last_runs_.find({origin.id, origin.part}); last != last_runs_.end())
      return {last->second.job, last->second.number.next()};
    if (!job.own_id) return {.job = NextJobId(state_)};
    if (!IsRecent(*job.own_id) && taken_.insert(*job.own_id).second) return {.job = *job.own_id};
    ++done_.renumbered;
    return {.job = NextJobId(state_)};
  }

  RunId Add(const ImportedJob& job, const JobOrigin& origin) {
    const RunId run = PlaceFor(job, origin);
    taken_.insert(run.job);
    Job& record = state_.effects.changes.imported.emplace_back(RecordOfImport(job, run));
    // It must not pass for a part of a job of this cluster.
    const bool family_is_free =
        !IsRecent(job.listed_id) && !std::ranges::binary_search(stored_.submitted, job.listed_id);
    if (job.element && family_is_free) {
      record.array = ArrayPart{.array = job.listed_id,
                               .index = job.elements.empty() ? job.element : std::nullopt,
                               .elements = job.elements,
                               .count = std::max(static_cast<uint32_t>(job.elements.size()), 1U),
                               .min = *job.element,
                               .max = job.elements.empty() ? *job.element : job.elements.Last()};
    } else if (job.het && family_is_free && job.own_id == run.job) {
      record.het = {job.listed_id, job.het->offset, job.het->size};
    } else if (job.listed_id != run.job && job.request.admin_comment.empty()) {
      auto request = std::make_shared<JobRequest>(job.request);
      request->admin_comment = absl::StrCat("imported job ", job.listed_id.value());
      if (!job.elements.empty()) {
        absl::StrAppend(&request->admin_comment, "_[", job.elements.ToString(), "]");
      } else if (origin.part > 0) {
        absl::StrAppend(&request->admin_comment, job.het ? "+" : "_", origin.part - 1);
      }
      record.request = std::move(request);
    }
    return run;
  }

  // False if it is left for a later import, when its association may exist.
  bool Charge(const ImportedJob& job) {
    if (!job.started) return true;
    const Partition* partition = state_.config->FindPartition(job.request.partitions.front());
    const accounting::TermsPtr terms =
        TermsIn(state_, job.owner, job.request, partition != nullptr ? *partition : no_partition_);
    if (!terms || !terms->association) {
      ++done_.uncharged;
      return false;
    }
    std::vector<TresUsage> rates = {{.rate = 1}};
    for (const TresCount& one : accounting::CountsOf(job.tres, job.request.licenses))
      rates.push_back({.tres = one.tres, .rate = static_cast<double>(one.count)});
    const absl::Time ended = job.outcome.ended;
    const absl::Duration lasted = ended - std::max(*job.started + job.suspended, last_reset_);
    state_.accounts->usage.AddPast(*terms, rates, lasted, ended, state_.now);
    ++done_.charged;
    return true;
  }

  ClusterState& state_;
  const ImportLookup& stored_;
  const std::optional<JobId> last_job_;
  const absl::Time last_reset_;
  const Partition no_partition_{};
  absl::flat_hash_set<JobId> taken_;
  std::map<JobOrigin, ImportMark> marks_;
  std::map<std::pair<JobId, int64_t>, RunId> last_runs_;  // By the origin's id and part.
  JobsImported done_;
};

}  // namespace

absl::StatusOr<JobsImported> ImportJobs(ClusterState& state, const Call& call,
                                        const ImportJobsRequest& request) {
  RETURN_IF_ERROR(CheckImport(request, state.now));
  if (!call.imported) return absl::UnimplementedError("this controller keeps no history");
  JobImporter importer(state, *call.imported);
  if (request.highest_id > state.cluster.last_job.value_or(JobId()))
    state.effects.changes.last_job = state.cluster.last_job = request.highest_id;
  for (const ImportedJob& job : request.jobs) importer.Take(job);
  state.accounts->shares_outdated = true;
  // Budgets start from the usage.
  if (request.last) ReplanAll(state);
  return importer.done();
}

}  // namespace hpcsched::core
