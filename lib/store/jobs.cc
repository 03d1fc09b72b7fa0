#include "store/jobs.h"

#include <optional>
#include <utility>

#include "base/status_macros.h"
#include "model/common_parts.h"
#include "store/format.h"
#include "store/scan_ahead.h"

namespace hpcsched::store {
namespace {

SqlValue FamilyOf(const Job& job) {
  if (job.array) return int64_t{job.array->array.value()};
  if (job.het) return int64_t{job.het->leader.value()};
  return {};
}

SqlValue EndOf(const Job& job) {
  const auto* finished = std::get_if<Finished>(&job.phase);
  if (finished == nullptr) return {};
  return absl::ToUnixSeconds(finished->outcome.ended);
}

absl::Status WriteRun(Database& database, const Job& job) {
  const int64_t key = KeyOf(job.run_id());
  Job record = job;
  record.script = nullptr;
  RETURN_IF_ERROR(database.Run(
      "INSERT INTO run_records VALUES (?1, ?2) ON CONFLICT (run) DO UPDATE SET record = ?2",
      {key, Seal(record)}));
  return database.Run(
      "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (run) DO UPDATE SET "
      "submitted = ?4, ended = ?5",
      {key, FamilyOf(job), int64_t{job.owner->user.value()}, absl::ToUnixSeconds(job.submitted),
       EndOf(job)});
}

}  // namespace

absl::StatusOr<std::deque<Job>> LiveJobs::Load(Database& database) {
  ASSIGN_OR_RETURN(const std::optional<int64_t> expected,
                   database.FindInteger("SELECT live_jobs FROM store"));
  ASSIGN_OR_RETURN(const std::optional<int64_t> listed,
                   database.FindInteger("SELECT count(*) FROM live_jobs"));
  if (listed != expected) {
    return database.Damaged(absl::StrCat("it lists ", listed.value_or(0),
                                         " live jobs, and should have ", expected.value_or(0)));
  }
  std::deque<Job> jobs;
  RETURN_IF_ERROR(scripts_.Load(database));
  CommonParts parts;
  RETURN_IF_ERROR(ScanAhead(
      database,
      "SELECT job, script, environment, record FROM live_jobs LEFT JOIN run_records USING (run)"
      " ORDER BY job",
      [&](const Row& row) -> absl::StatusOr<bool> {
        const int64_t id = row.Integer(0);
        // In place, since moving a million of these takes most of a second.
        Job& job = jobs.emplace_back();
        if (const absl::Status read = UnsealInto(row.Bytes(3), job); !read.ok()) {
          return database.Damaged(absl::StrCat("job ", id, ": ", read.message()));
        }
        if (job.id.value() != id) {
          return database.Damaged(
              absl::StrCat("job ", id, " has the record of job ", job.id.value()));
        }
        const ScriptKeys keys = {.script = row.Integer(1), .environment = row.Integer(2)};
        absl::StatusOr<ScriptPtr> script = keys ? scripts_.Adopt(keys) : ScriptPtr();
        if (!script.ok()) {
          return database.Damaged(
              absl::StrCat("the script of job ", id, ": ", script.status().message()));
        }
        parts.Share(job);
        job.script = *std::move(script);
        live_.try_emplace(live_.end(), job.id, Entry{.run = job.run_number, .keys = keys});
        return true;
      }));
  scripts_.FinishLoading();
  return jobs;
}

absl::Status LiveJobs::Write(Database& database, const Job& job) {
  RETURN_IF_ERROR(WriteRun(database, job));
  const int64_t id = job.id.value();
  const int64_t key = KeyOf(job.run_id());
  const auto [place, is_new] = live_.try_emplace(job.id, Entry{.run = job.run_number});
  Entry& entry = place->second;
  if (!is_new) {
    if (job.run_number <= entry.run) return absl::OkStatus();
    entry.run = job.run_number;
    return database.Run("UPDATE live_jobs SET run = ?2 WHERE job = ?1", {id, key});
  }
  if (job.script == nullptr) {
    return database.Run("INSERT INTO live_jobs VALUES (?1, ?2, NULL, NULL)", {id, key});
  }
  ASSIGN_OR_RETURN(entry.keys, scripts_.Retain(database, job.script));
  return database.Run("INSERT INTO live_jobs VALUES (?1, ?2, ?3, ?4)",
                      {id, key, entry.keys.script, entry.keys.environment});
}

absl::Status LiveJobs::Forget(Database& database, JobId job) {
  const auto entry = live_.find(job);
  if (entry == live_.end()) return absl::OkStatus();
  if (entry->second.keys) RETURN_IF_ERROR(scripts_.Release(database, entry->second.keys));
  live_.erase(entry);
  return database.Run("DELETE FROM live_jobs WHERE job = ?1", {int64_t{job.value()}});
}

}  // namespace hpcsched::store
