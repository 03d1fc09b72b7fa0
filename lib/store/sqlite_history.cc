#include "store/sqlite_history.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <absl/cleanup/cleanup.h>

#include "base/status_macros.h"
#include "store/format.h"
#include "store/scripts.h"

namespace hpcsched::store {
namespace {

class SqliteHistory final : public HistorySource {
 public:
  explicit SqliteHistory(Database database) : database_(std::move(database)) {}

  absl::Status ForEachRun(const HistoryScope& scope, absl::FunctionRef<bool(Job)> visit) override {
    // One transaction, so that jobs and their steps are of the same moment.
    RETURN_IF_ERROR(database_.Run("BEGIN"));
    const absl::Cleanup end = [this] { database_.Run("ROLLBACK").IgnoreError(); };
    const int64_t after = scope.after ? LastKeyOf(*scope.after) : -1;
    const auto offer = [&](int64_t key) -> absl::StatusOr<bool> {
      ASSIGN_OR_RETURN(Job job, ReadRun(key));
      return visit(std::move(job));
    };
    if (scope.ids.empty()) {
      return database_.ForEachRow(
          "SELECT key, user FROM runs WHERE key > ? AND (ended IS NULL OR ended >= ?)"
          " AND submitted <= ? ORDER BY key",
          {after, absl::ToUnixSeconds(scope.from), absl::ToUnixSeconds(scope.to)},
          [&](const Row& row) -> absl::StatusOr<bool> {
            const UserId user(static_cast<uint32_t>(row.Integer(1)));
            const bool wanted = scope.users.empty() || std::ranges::count(scope.users, user) > 0;
            return wanted ? offer(row.Integer(0)) : true;
          });
    }
    ASSIGN_OR_RETURN(const std::vector<int64_t> keys, KeysOfFamilies(scope.ids, after));
    for (const int64_t key : keys) {
      ASSIGN_OR_RETURN(const bool more, offer(key));
      if (!more) break;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<StepRecord>> StepsOf(RunId run) override {
    std::vector<StepRecord> steps;
    RETURN_IF_ERROR(database_.ForEachRow(
        "SELECT record FROM steps WHERE run = ? ORDER BY step", {KeyOf(run)},
        [&](const Row& row) -> absl::StatusOr<bool> {
          ASSIGN_OR_RETURN(
              steps.emplace_back(),
              Unseal<StepRecord>(database_, row.Bytes(0), "a step of job ", run.job.value()));
          return true;
        }));
    return steps;
  }

  absl::StatusOr<std::shared_ptr<const BatchScript>> ScriptOf(JobId job) override {
    std::shared_ptr<const BatchScript> script;
    RETURN_IF_ERROR(database_.ForEachRow(
        "SELECT script, environment FROM live_jobs WHERE job = ? AND script IS NOT NULL",
        {int64_t{job.value()}}, [&](const Row& row) -> absl::StatusOr<bool> {
          ASSIGN_OR_RETURN(script, ReadScript(database_, {row.Integer(0), row.Integer(1)}, job));
          return false;
        }));
    return script;
  }

 private:
  absl::StatusOr<Job> ReadRun(int64_t key) {
    std::optional<Job> job;
    RETURN_IF_ERROR(database_.ForEachRow(
        "SELECT record FROM run_records WHERE key = ?", {key},
        [&](const Row& row) -> absl::StatusOr<bool> {
          ASSIGN_OR_RETURN(job, Unseal<Job>(database_, row.Bytes(0), "job ", JobNumberOf(key)));
          return false;
        }));
    if (!job) return database_.Damaged(absl::StrCat("job ", JobNumberOf(key), " has no record"));
    return *std::move(job);
  }

  absl::StatusOr<std::vector<int64_t>> KeysOfFamilies(std::vector<JobId> ids, int64_t after) {
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    std::vector<int64_t> keys;
    for (const JobId id : ids) {
      RETURN_IF_ERROR(database_.ForEachRow(
          "SELECT key FROM runs WHERE key BETWEEN ?1 AND ?2 UNION ALL"
          " SELECT key FROM runs WHERE family = ?3 AND key > ?4",
          {std::max(KeyOf(RunId{.job = id}), after + 1), LastKeyOf(id), int64_t{id.value()}, after},
          [&](const Row& row) -> absl::StatusOr<bool> {
            keys.push_back(row.Integer(0));
            return true;
          }));
    }
    std::ranges::sort(keys);
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    return keys;
  }

  Database database_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HistorySource>> OpenSqliteHistory(const std::string& path) {
  ASSIGN_OR_RETURN(Database database, Database::Open(path, Database::Access::kRead));
  return std::make_unique<SqliteHistory>(std::move(database));
}

}  // namespace hpcsched::store
