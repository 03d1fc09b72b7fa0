#include "store/store.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "base/check.h"
#include "base/status_macros.h"
#include "store/backend.h"
#include "store/chronicle.h"
#include "store/events.h"
#include "store/format.h"
#include "store/history.h"
#include "store/imports.h"
#include "store/jobs.h"
#include "store/purge.h"
#include "store/records.h"
#include "store/roll_up.h"
#include "store/run_spans.h"

namespace hpcsched::store {
namespace {

// A busy job is in several batches of one commit, and only its last record need be written.
using LastRecords = absl::flat_hash_map<RunId, const Job*>;

LastRecords LastRecordsIn(std::span<const Changes> batches) {
  LastRecords last;
  for (const Changes& changes : batches) {
    for (const Job& job : changes.jobs) last[job.run_id()] = &job;
  }
  return last;
}

class SqlStore final : public Store {
 public:
  SqlStore(std::unique_ptr<Backend> backend, Database& writer, int64_t format)
      : backend_(std::move(backend)), writer_(writer), format_(format) {}

  absl::StatusOr<StoredState> Load() override {
    StoredState state;
    if (format_ == kFormatVersion) {
      // Not through the writer: a server that is blocked on sending to a frozen one keeps its lock.
      ASSIGN_OR_RETURN(const std::unique_ptr<Database> reader, backend_->OpenReader());
      RETURN_IF_ERROR(reader->Read([&] { return LoadFrom(*reader, backend_.get(), state); }));
      return state;
    }
    // A rehearsal, which is rolled back: the last release must still be able to open the store if
    // this controller refuses to start. BeginTerm does the same again, with the same result.
    absl::Status rehearsed = absl::CancelledError("rehearsed");
    absl::Status outcome = writer_.Write([&]() -> absl::Status {
      RETURN_IF_ERROR(Migrate());
      RETURN_IF_ERROR(LoadFrom(writer_, nullptr, state));
      return rehearsed;
    });
    if (outcome != rehearsed) return outcome;
    return state;
  }

  absl::StatusOr<Term> BeginTerm() override {
    HPCSCHED_CHECK(term_.has_value(), "the store is not loaded");
    const auto begin = [&]() -> absl::Status {
      if (format_ != kFormatVersion) RETURN_IF_ERROR(Migrate());
      return writer_.Run("UPDATE store SET epoch = ?1, format = ?2",
                         {static_cast<int64_t>(term_->epoch), kFormatVersion});
    };
    RETURN_IF_ERROR(writer_.Write(begin));
    return *term_;
  }

  absl::Status Commit(std::span<const Changes> batches) override {
    HPCSCHED_CHECK(term_.has_value(), "the store is not loaded");
    const auto write = [&]() -> absl::Status {
      const auto before = std::pair(last_job_, jobs_.size());
      const LastRecords last_records = LastRecordsIn(batches);
      for (const Changes& changes : batches) RETURN_IF_ERROR(Write(changes, last_records));
      RETURN_IF_ERROR(TendHistory());
      if (before == std::pair(last_job_, jobs_.size())) return absl::OkStatus();
      const SqlValue last = last_job_ ? SqlValue(int64_t{last_job_->value()}) : SqlValue();
      return writer_.Run("UPDATE store SET last_job = ?1, live_jobs = ?2",
                         {last, static_cast<int64_t>(jobs_.size())});
    };
    RETURN_IF_ERROR(writer_.Write(write));
    purge_.EraseTraces(writer_);
    return absl::OkStatus();
  }

  bool IsPurging() const override { return purge_.unfinished() || roll_up_.due(); }

  absl::StatusOr<std::unique_ptr<HistorySource>> OpenHistory() const override {
    ASSIGN_OR_RETURN(std::unique_ptr<Database> reader, backend_->OpenReader());
    return HistoryIn(std::move(reader));
  }

  void WhenLost(std::function<void(const absl::Status&)> lost) override {
    backend_->WhenLost(std::move(lost));
  }

 private:
  absl::Status Migrate() {
    RETURN_IF_ERROR(DefineTables(writer_, format_, kFormatVersion));
    RETURN_IF_ERROR(writer_.Run("INSERT INTO unpaged_runs SELECT run FROM runs", {}));
    RETURN_IF_ERROR(AddAllToSpans(writer_));
    return SplitLiveJobs(writer_);
  }

  // No run is purged before its use is in a page.
  absl::Status TendHistory() {
    const auto holds_up_purge = [this] { return purge_.purges_runs() && roll_up_.has_waiting(); };
    if (roll_up_.due() || holds_up_purge()) RETURN_IF_ERROR(roll_up_.Continue(writer_));
    return holds_up_purge() ? absl::OkStatus() : purge_.Continue(writer_);
  }

  absl::Status LoadFrom(Database& database, const Backend* readers, StoredState& state) {
    RETURN_IF_ERROR(LoadRecords(database, state));
    ASSIGN_OR_RETURN(state.jobs, jobs_.Load(database, readers));
    RETURN_IF_ERROR(chronicle_.Load(database, state));
    RETURN_IF_ERROR(roll_up_.Load(database));
    ASSIGN_OR_RETURN(state.last_event, ReadLastEvent(database));
    return database.ForEachRow("SELECT id, epoch, last_job FROM store", {},
                               [&](const Row& row) -> absl::StatusOr<bool> {
                                 term_ = {.store_id = std::string(row.Bytes(0)),
                                          .epoch = static_cast<uint64_t>(row.Integer(1)) + 1};
                                 if (!row.IsNull(2))
                                   last_job_ = JobId(static_cast<uint32_t>(row.Integer(2)));
                                 state.cluster.last_job = last_job_;
                                 return false;
                               });
  }

  absl::Status Write(const Changes& changes, const LastRecords& last_records) {
    for (const NewScript& script : changes.scripts)
      RETURN_IF_ERROR(jobs_.AddScript(writer_, script));
    for (const Step& step : changes.running_steps)
      RETURN_IF_ERROR(jobs_.parts().WriteStep(writer_, step));
    for (const auto& [run, step] : changes.ended_steps)
      RETURN_IF_ERROR(jobs_.parts().RemoveStep(writer_, run, step));
    for (const Job& job : changes.jobs) {
      if (last_records.at(job.run_id()) == &job) RETURN_IF_ERROR(jobs_.Write(writer_, job));
    }
    for (const StepRecord& step : changes.steps) {
      RETURN_IF_ERROR(writer_.Run(
          "INSERT INTO steps VALUES (?1, ?2, ?3) ON CONFLICT (run, step) DO UPDATE SET record = ?3",
          {KeyOf(step.run), KeyOf(step.id), EncodeWithChecksum(step)}));
    }
    RETURN_IF_ERROR(jobs_.Forget(writer_, changes.purged));
    for (const Job& job : changes.amended) RETURN_IF_ERROR(AmendHistory(writer_, job));
    const std::optional<JobId> last_job =
        std::max(changes.last_job, changes.cluster ? changes.cluster->last_job : std::nullopt);
    if (last_job) last_job_ = last_job;
    purge_.Begin(changes);
    RETURN_IF_ERROR(WriteImports(writer_, changes));
    roll_up_.NoteRuns(changes.purged.size() + changes.imported.size());
    RETURN_IF_ERROR(chronicle_.Write(writer_, changes));
    RETURN_IF_ERROR(WriteEvents(writer_, changes));
    return WriteRecords(writer_, changes);
  }

  const std::unique_ptr<Backend> backend_;
  Database& writer_;
  const int64_t format_;  // As it was found.
  std::optional<Term> term_;
  std::optional<JobId> last_job_;
  LiveJobs jobs_;
  HistoryPurge purge_;
  UsageRollUp roll_up_;
  Chronicle chronicle_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const std::string& location,
                                                 const Patience& patience) {
  ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, BackendAt(location));
  RETURN_IF_ERROR(backend->CheckFitForLiveStore());
  RETURN_IF_ERROR(Lock(*backend, patience));
  ASSIGN_OR_RETURN(const bool exists, backend->HasStore());
  if (!exists) RETURN_IF_ERROR(backend->Create(StartStore));
  ASSIGN_OR_RETURN(Database* const writer, backend->OpenWriter());
  ASSIGN_OR_RETURN(const int64_t format, ReadFormat(*writer));
  return std::make_unique<SqlStore>(std::move(backend), *writer, format);
}

}  // namespace hpcsched::store
