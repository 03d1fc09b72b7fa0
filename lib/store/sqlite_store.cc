#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "base/path.h"
#include "base/status_macros.h"
#include "base/text_file.h"
#include "os/file.h"
#include "store/format.h"
#include "store/scripts.h"
#include "store/sqlite_history.h"
#include "store/store.h"

namespace hpcsched::store {
namespace {

constexpr absl::Duration kLockRetryPause = absl::Milliseconds(5);
constexpr size_t kLongestLockFile = 32;

// A controller that was killed holds its lock until its last thread has left the kernel.
absl::StatusOr<os::Fd> LockFolder(const std::string& folder, absl::Duration patience) {
  const std::string path = folder + "/lock";
  ASSIGN_OR_RETURN(os::Fd lock, os::Open(path, O_RDWR | O_CREAT, 0600));
  for (absl::Duration waited; flock(lock.get(), LOCK_EX | LOCK_NB) != 0;
       waited += kLockRetryPause) {
    if (errno != EWOULDBLOCK) return os::ErrnoError(path);
    if (waited >= patience) {
      return absl::AlreadyExistsError(absl::StrCat(
          "another controller (process ", ReadFile(path, kLongestLockFile).value_or("unknown"),
          ") is using the store in ", folder));
    }
    absl::SleepFor(kLockRetryPause);
  }
  if (ftruncate(lock.get(), 0) != 0) return os::ErrnoError(path);
  RETURN_IF_ERROR(os::WriteAll(lock.get(), absl::StrCat(getpid())));
  return lock;
}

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

class SqliteStore final : public Store {
 public:
  SqliteStore(std::string path, os::Fd lock, Database database)
      : path_(std::move(path)), lock_(std::move(lock)), database_(std::move(database)) {}

  absl::StatusOr<StoredState> Load() override {
    StoredState state;
    RETURN_IF_ERROR(LoadCluster(state.cluster));
    RETURN_IF_ERROR(database_.ForEachRow(
        "SELECT name, record FROM nodes", {}, [&](const Row& row) -> absl::StatusOr<bool> {
          ASSIGN_OR_RETURN(state.nodes.emplace_back(),
                           Unseal<NodeRecord>(database_, row.Bytes(1), "node ", row.Bytes(0)));
          return true;
        }));
    RETURN_IF_ERROR(LoadJobs(state.jobs));
    return state;
  }

  absl::StatusOr<Term> BeginTerm() override {
    std::optional<Term> term;
    RETURN_IF_ERROR(database_.ForEachRow("UPDATE store SET epoch = epoch + 1 RETURNING id, epoch",
                                         {}, [&](const Row& row) -> absl::StatusOr<bool> {
                                           term = {.store_id = std::string(row.Bytes(0)),
                                                   .epoch = static_cast<uint64_t>(row.Integer(1))};
                                           return true;
                                         }));
    if (!term) return database_.Damaged("it has no id");
    database_.AllowCheckpointOnClose();
    return *std::move(term);
  }

  absl::Status Commit(std::span<const Changes> batches) override {
    RETURN_IF_ERROR(database_.Run("BEGIN IMMEDIATE"));
    absl::Status outcome;
    for (const Changes& changes : batches) {
      if (outcome.ok()) outcome = Write(changes);
    }
    if (outcome.ok()) outcome = database_.Run("COMMIT");
    if (!outcome.ok()) {
      database_.Run("ROLLBACK").IgnoreError();
      scripts_ = {};
    }
    return outcome;
  }

  absl::StatusOr<std::unique_ptr<HistorySource>> OpenHistory() const override {
    return OpenSqliteHistory(path_);
  }

 private:
  absl::Status LoadCluster(ClusterRecord& cluster) {
    RETURN_IF_ERROR(database_.ForEachRow(
        "SELECT record FROM cluster", {}, [&](const Row& row) -> absl::StatusOr<bool> {
          ASSIGN_OR_RETURN(cluster,
                           Unseal<ClusterRecord>(database_, row.Bytes(0), "the cluster's record"));
          return false;
        }));
    ASSIGN_OR_RETURN(const std::optional<int64_t> last,
                     database_.FindInteger("SELECT last_job FROM store"));
    if (last) cluster.last_job = JobId(static_cast<uint32_t>(*last));
    return absl::OkStatus();
  }

  absl::Status LoadJobs(std::vector<Job>& jobs) {
    absl::flat_hash_map<std::pair<int64_t, int64_t>, std::shared_ptr<const BatchScript>> scripts;
    return database_.ForEachRow(
        "SELECT job, script, environment, record FROM live_jobs"
        " LEFT JOIN run_records ON key = run ORDER BY job",
        {}, [&](const Row& row) -> absl::StatusOr<bool> {
          ASSIGN_OR_RETURN(Job job, Unseal<Job>(database_, row.Bytes(3), "job ", row.Integer(0)));
          if (!row.IsNull(1)) {
            const ScriptKeys keys = {.script = row.Integer(1), .environment = row.Integer(2)};
            std::shared_ptr<const BatchScript>& script = scripts[{keys.script, keys.environment}];
            if (script == nullptr) {
              ASSIGN_OR_RETURN(script, ReadScript(database_, keys, job.id));
            }
            job.script = script;
          }
          jobs.push_back(std::move(job));
          return true;
        });
  }

  absl::Status Write(const Changes& changes) {
    for (const Job& job : changes.jobs) RETURN_IF_ERROR(WriteJob(job));
    for (const StepRecord& step : changes.steps) {
      RETURN_IF_ERROR(database_.Run(
          "INSERT INTO steps VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET record = ?3",
          {KeyOf(step.run), KeyOf(step.id), Seal(step)}));
    }
    for (const JobId job : changes.forgotten) RETURN_IF_ERROR(Forget(job));
    for (const NodeRecord& node : changes.nodes) {
      RETURN_IF_ERROR(database_.Run("REPLACE INTO nodes VALUES (?, ?)", {node.name, Seal(node)}));
    }
    std::optional<JobId> last_job = changes.last_job;
    if (changes.cluster) {
      RETURN_IF_ERROR(
          database_.Run("REPLACE INTO cluster VALUES (1, ?)", {Seal(*changes.cluster)}));
      last_job = std::max(last_job, changes.cluster->last_job);
    }
    if (!last_job) return absl::OkStatus();
    return database_.Run("UPDATE store SET last_job = ?", {int64_t{last_job->value()}});
  }

  absl::Status WriteJob(const Job& job) {
    const int64_t key = KeyOf(job.run_id());
    Job record = job;
    record.script = nullptr;
    RETURN_IF_ERROR(database_.Run(
        "INSERT INTO run_records VALUES (?1, ?2) ON CONFLICT DO UPDATE SET record = ?2",
        {key, Seal(record)}));
    RETURN_IF_ERROR(
        database_.Run("INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET "
                      "submitted = ?4, ended = ?5",
                      {key, FamilyOf(job), int64_t{job.owner->user.value()},
                       absl::ToUnixSeconds(job.submitted), EndOf(job)}));
    const int64_t id = job.id.value();
    RETURN_IF_ERROR(
        database_.Run("UPDATE live_jobs SET run = max(run, ?) WHERE job = ?", {key, id}));
    if (database_.changed_rows() > 0) return absl::OkStatus();
    if (job.script == nullptr) {
      return database_.Run("INSERT INTO live_jobs VALUES (?, ?, NULL, NULL)", {id, key});
    }
    ASSIGN_OR_RETURN(const ScriptKeys keys, scripts_.Retain(database_, job.script));
    return database_.Run("INSERT INTO live_jobs VALUES (?, ?, ?, ?)",
                         {id, key, keys.script, keys.environment});
  }

  absl::Status Forget(JobId job) {
    std::optional<ScriptKeys> keys;
    RETURN_IF_ERROR(
        database_.ForEachRow("DELETE FROM live_jobs WHERE job = ? RETURNING script, environment",
                             {int64_t{job.value()}}, [&](const Row& row) -> absl::StatusOr<bool> {
                               if (!row.IsNull(0))
                                 keys = {.script = row.Integer(0), .environment = row.Integer(1)};
                               return true;
                             }));
    return keys ? scripts_.Release(database_, *keys) : absl::OkStatus();
  }

  const std::string path_;
  os::Fd lock_;  // Released only after the database is closed.
  Database database_;
  ScriptWriter scripts_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& folder,
                                                       absl::Duration lock_patience) {
  RETURN_IF_ERROR(os::MakeDirectories(std::string(DirName(folder)), 0755));
  RETURN_IF_ERROR(os::MakeDirectories(folder, 0700));
  ASSIGN_OR_RETURN(os::Fd lock, LockFolder(folder, lock_patience));
  ASSIGN_OR_RETURN(Database database, OpenStoreFile(folder));
  return std::make_unique<SqliteStore>(absl::StrCat(folder, "/", kStoreFileName), std::move(lock),
                                       std::move(database));
}

}  // namespace hpcsched::store
