#include "store/history.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "store/chronicle.h"
#include "store/events.h"
#include "store/format.h"
#include "store/imports.h"
#include "store/job_record.h"
#include "store/kept_texts.h"
#include "store/roll_up.h"
#include "store/run_spans.h"

namespace hpcsched::store {
namespace {

class StoredHistory final : public HistorySource {
 public:
  explicit StoredHistory(std::unique_ptr<Database> database) : database_(std::move(database)) {}

  absl::Status ForEachRun(const HistoryScope& scope, absl::FunctionRef<bool(Job)> visit) override {
    const int64_t after = scope.after ? LastKeyOf(*scope.after) : -1;
    // One transaction, so that jobs and their steps are of the same moment.
    return InTransaction([&] {
      return scope.ids.empty() ? Search(scope, after, visit) : LookUp(scope, after, visit);
    });
  }

  absl::StatusOr<std::vector<StepRecord>> StepsOf(RunId run) override {
    std::vector<StepRecord> steps;
    RETURN_IF_ERROR(InTransaction([&] {
      return database_->ForEachRow(
          "SELECT record FROM steps WHERE run = ?1 ORDER BY step", {KeyOf(run)},
          [&](const Row& row) -> absl::StatusOr<bool> {
            ASSIGN_OR_RETURN(steps.emplace_back(),
                             DecodeChecked<StepRecord>(*database_, row.Bytes(0), "a step of job ",
                                                       run.job.value()));
            return true;
          });
    }));
    return steps;
  }

  absl::StatusOr<ScriptPtr> ScriptOf(JobId job) override {
    absl::StatusOr<ScriptPtr> script;
    RETURN_IF_ERROR(InTransaction([&] { return (script = ReadScript(*database_, job)).status(); }));
    return script;
  }

  absl::StatusOr<std::optional<JobId>> FindPurged(const Repetition& request) override {
    std::optional<JobId> made;
    const auto note = [&](const Row& row) -> absl::StatusOr<bool> {
      if (row.Integer(1) == KeyOf(request.id)) {
        made = JobId(static_cast<uint32_t>(JobNumberOf(row.Integer(0))));
      }
      return false;
    };
    // An index would cost each job a random page. Instead it reads back from the newest submission,
    // which is later than the one sought by no more than that has been waiting.
    const auto search_back = [&](const Row& newest) -> absl::StatusOr<bool> {
      const int64_t oldest_time = newest.Integer(1) - kSpareSeconds -
                                  absl::ToInt64Seconds(std::clamp(request.age, absl::ZeroDuration(),
                                                                  absl::Hours(1'000'000)));
      RETURN_IF_ERROR(database_->ForEachRow(
          "SELECT run, request FROM runs WHERE request IS NOT NULL AND ((request = ?1 AND"
          " owner = ?2) OR (request <> ?1 AND submitted < ?3 AND run < ?4))"
          " ORDER BY run DESC LIMIT 1",
          {KeyOf(request.id), int64_t{request.user.value()}, oldest_time,
           newest.Integer(0) - (kSpareJobs << kRunNumberBits)},
          note));
      return false;
    };
    RETURN_IF_ERROR(InTransaction([&] {
      return database_->ForEachRow(
          "SELECT run, submitted FROM runs WHERE request IS NOT NULL ORDER BY run DESC LIMIT 1", {},
          search_back);
    }));
    return made;
  }

  absl::StatusOr<std::vector<EventPage>> EventsAfter(EventCursor cursor) override {
    absl::StatusOr<std::vector<EventPage>> pages;
    RETURN_IF_ERROR(
        InTransaction([&] { return (pages = ReadEventsAfter(*database_, cursor)).status(); }));
    return pages;
  }

  absl::StatusOr<std::optional<JobId>> EarliestArrayIn(const HistoryScope& scope) override {
    if (!scope.ids.empty()) return std::nullopt;
    JobId earliest(UINT32_MAX);
    RETURN_IF_ERROR(InTransaction([&]() -> absl::Status {
      ASSIGN_OR_RETURN(
          const std::optional<int64_t> live,
          database_->FindInteger("SELECT min(family) FROM live_runs WHERE family IS NOT NULL"));
      if (live) earliest = JobId(static_cast<uint32_t>(*live));
      ASSIGN_OR_RETURN(const std::vector<RunSpan> spans, SpansOf(*database_, scope));
      for (const RunSpan& span : spans) earliest = std::min(earliest, span.family);
      return absl::OkStatus();
    }));
    return earliest;
  }

  absl::StatusOr<KeptJob> KeptScriptOf(JobId job) override {
    absl::StatusOr<KeptJob> kept;
    RETURN_IF_ERROR(
        InTransaction([&] { return (kept = ReadKeptScript(*database_, job)).status(); }));
    return kept;
  }

  absl::Status ForEachTransaction(const TransactionsQuery& scope,
                                  absl::FunctionRef<bool(Transaction)> visit) override {
    return InTransaction([&] { return ReadTransactions(*database_, scope, visit); });
  }

  absl::Status ForEachPeriod(const PeriodsQuery& scope,
                             absl::FunctionRef<bool(RecordedPeriod)> visit) override {
    return InTransaction([&] { return ReadPeriods(*database_, scope, visit); });
  }

  absl::Status ForEachUsagePage(absl::Time from, absl::Time to,
                                absl::FunctionRef<void(const UsagePage&)> visit) override {
    return InTransaction([&] { return ReadUsagePages(*database_, from, to, visit); });
  }

  absl::StatusOr<std::optional<absl::Time>> FirstUse() override {
    absl::StatusOr<std::optional<absl::Time>> first;
    RETURN_IF_ERROR(InTransaction([&] { return (first = ReadFirstUse(*database_)).status(); }));
    return first;
  }

  absl::StatusOr<ImportLookup> LookUpImport(const ImportJobsRequest& request) override {
    absl::StatusOr<ImportLookup> found;
    RETURN_IF_ERROR(
        InTransaction([&] { return (found = ReadImportLookup(*database_, request)).status(); }));
    return found;
  }

 private:
  // For delays on the way, and for clocks that differ or are set.
  static constexpr int64_t kSpareSeconds = 60;
  static constexpr int64_t kSpareJobs = 10'000;
  static constexpr int64_t kKeysAtOnce = 8192;

  absl::Status InTransaction(Database::Work work) {
    if (std::exchange(reading_, true)) return work();
    absl::Status outcome = database_->Read(work);
    reading_ = false;
    return outcome;
  }

  absl::Status Search(const HistoryScope& scope, int64_t after,
                      absl::FunctionRef<bool(Job)> visit) {
    // The database narrows the users to a range, which is exact for the usual one.
    int64_t first_user = 0;
    int64_t last_user = UINT32_MAX;
    if (!scope.users.empty()) {
      first_user = std::ranges::min(scope.users).value();
      last_user = std::ranges::max(scope.users).value();
    }
    bool wanted = true;
    const auto take = [&](const Row& row) -> absl::StatusOr<bool> {
      const UserId user(static_cast<uint32_t>(row.Integer(1)));
      if (!scope.users.empty() && std::ranges::count(scope.users, user) == 0) return true;
      ASSIGN_OR_RETURN(
          Job job, DecodeJob(*database_, JobNumberOf(row.Integer(0)), row.Bytes(2), row.Bytes(3)));
      return wanted = visit(std::move(job));
    };
    ASSIGN_OR_RETURN(std::vector<RunSpan> spans, SpansOf(*database_, scope));
    // Each comes with the live runs up to its end, so this one is for the rest of those.
    spans.push_back({.first = INT64_MAX, .last = INT64_MAX});
    for (auto span = spans.begin(); wanted && span != spans.end(); after = (span++)->last) {
      RETURN_IF_ERROR(database_->Scan(
          "SELECT r.run, owner, record, submission FROM runs r LEFT JOIN run_records d"
          " ON d.run = r.run AND d.run >= ?6 WHERE r.run BETWEEN ?6 AND ?7 AND"
          " (ended IS NULL OR ended >= ?2) AND submitted <= ?3 AND owner BETWEEN ?4 AND ?5"
          " UNION ALL SELECT run, owner, r.record, s.record FROM live_runs r"
          " LEFT JOIN submissions s ON s.id = submission WHERE run > ?1 AND run <= ?7 AND"
          " (ended IS NULL OR ended >= ?2) AND submitted <= ?3 AND owner BETWEEN ?4 AND ?5"
          " ORDER BY 1",
          {after, absl::ToUnixSeconds(scope.from), absl::ToUnixSeconds(scope.to), first_user,
           last_user, span->first, span->last},
          take));
    }
    return absl::OkStatus();
  }

  absl::Status LookUp(const HistoryScope& scope, int64_t after,
                      absl::FunctionRef<bool(Job)> visit) {
    for (bool more = true; more;) {
      ASSIGN_OR_RETURN(const Keys next, KeysOfFamilies(scope, after));
      for (const int64_t key : next.keys) {
        ASSIGN_OR_RETURN(Job job, RunWithKey(key));
        if (!visit(std::move(job))) return absl::OkStatus();
        after = key;
      }
      more = next.more;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Job> RunWithKey(int64_t key) {
    absl::StatusOr<Job> job = DecodeJob(*database_, JobNumberOf(key), "", "");
    RETURN_IF_ERROR(database_->ForEachRow(
        "SELECT record, submission FROM run_records WHERE run = ?1 UNION ALL SELECT r.record,"
        " s.record FROM live_runs r LEFT JOIN submissions s ON s.id = submission WHERE run = ?1",
        {key}, [&](const Row& row) -> absl::StatusOr<bool> {
          job = DecodeJob(*database_, JobNumberOf(key), row.Bytes(0), row.Bytes(1));
          return false;
        }));
    return job;
  }

  struct Keys {
    std::vector<int64_t> keys;
    bool more = false;
  };

  // The first few thousand of each family, so that a page of a large array does not list all of it.
  absl::StatusOr<Keys> KeysOfFamilies(const HistoryScope& scope, int64_t after) {
    const int64_t first_element = scope.elements.empty() ? 0 : scope.elements.First().value();
    const int64_t last_element = scope.elements.empty() ? INT64_MAX : scope.elements.Last().value();
    std::vector<JobId> ids = scope.ids;
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    std::vector<int64_t> keys;
    int64_t complete_up_to = INT64_MAX;
    for (const JobId id : ids) {
      const int64_t before = std::ssize(keys);
      RETURN_IF_ERROR(database_->ForEachRow(
          "SELECT run FROM runs WHERE run BETWEEN ?1 AND ?2 UNION ALL"
          " SELECT run FROM runs WHERE family = ?3 AND run > ?4 AND run <= ?5"
          " AND (element IS NULL OR element BETWEEN ?7 AND ?8) UNION ALL"
          " SELECT run FROM live_runs WHERE run BETWEEN ?1 AND ?2 UNION ALL"
          " SELECT run FROM live_runs WHERE family = ?3 AND run > ?4 AND run <= ?5"
          " AND (element IS NULL OR element BETWEEN ?7 AND ?8) ORDER BY 1 LIMIT ?6",
          {std::max(KeyOf(RunId{.job = id}), after + 1), LastKeyOf(id), int64_t{id.value()}, after,
           complete_up_to, kKeysAtOnce, first_element, last_element},
          [&](const Row& row) -> absl::StatusOr<bool> {
            keys.push_back(row.Integer(0));
            return true;
          }));
      if (std::ssize(keys) - before == kKeysAtOnce)
        complete_up_to = std::min(complete_up_to, keys.back());
    }
    std::erase_if(keys, [&](int64_t key) { return key > complete_up_to; });
    std::ranges::sort(keys);
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    return Keys{.keys = std::move(keys), .more = complete_up_to != INT64_MAX};
  }

  const std::unique_ptr<Database> database_;
  bool reading_ = false;
};

}  // namespace

std::unique_ptr<HistorySource> HistoryIn(std::unique_ptr<Database> reader) {
  return std::make_unique<StoredHistory>(std::move(reader));
}

}  // namespace hpcsched::store
