#include "store/purge.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/status_macros.h"
#include "store/chronicle.h"
#include "store/kept_texts.h"
#include "store/run_spans.h"

namespace hpcsched::store {
namespace {

#define HPCSCHED_OLD_RUNS                                                                         \
  " WHERE run IN (SELECT old.run FROM runs old WHERE old.run > ?1 AND old.run <= ?2 AND ended < " \
  "?3)"
constexpr std::array kPurgeStatements = {
    "DELETE FROM steps" HPCSCHED_OLD_RUNS, "DELETE FROM run_texts" HPCSCHED_OLD_RUNS,
    "DELETE FROM run_records" HPCSCHED_OLD_RUNS, "DELETE FROM runs" HPCSCHED_OLD_RUNS};
#undef HPCSCHED_OLD_RUNS

void ExtendPurge(std::optional<int64_t>& before, std::optional<absl::Time> time) {
  if (time) before = std::max(before, std::optional(absl::ToUnixSeconds(*time)));
}

absl::Status ContinuePurge(Database& database, std::optional<int64_t>& before,
                           absl::FunctionRef<absl::StatusOr<bool>(Database&, int64_t)> purge_some) {
  if (!before) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool more, purge_some(database, *before));
  if (!more) before.reset();
  return absl::OkStatus();
}

absl::StatusOr<bool> PurgeSomeScripts(Database& database, int64_t before) {
  return PurgeSomeTexts(database, TextKind::kScript, before);
}

absl::StatusOr<bool> PurgeSomeEnvironments(Database& database, int64_t before) {
  return PurgeSomeTexts(database, TextKind::kEnvironment, before);
}

}  // namespace

void HistoryPurge::Begin(const Changes& changes) {
  if (changes.purge_before) {
    // A purge that is under way may reach further.
    const int64_t before = absl::ToUnixSeconds(*changes.purge_before);
    before_ = purges_runs() ? std::max(before_, before) : before;
    done_up_to_ = -1;
  }
  ExtendPurge(scripts_before_, changes.purge_before);
  ExtendPurge(environments_before_,
              std::max(changes.purge_before, changes.purge_environments_before));
  ExtendPurge(transactions_before_, changes.purge_transactions_before);
  ExtendPurge(periods_before_, changes.purge_periods_before);
  if (environments_before_) may_erase_ = true;
}

absl::Status HistoryPurge::Continue(Database& database) {
  RETURN_IF_ERROR(ContinuePurge(database, scripts_before_, PurgeSomeScripts));
  RETURN_IF_ERROR(ContinuePurge(database, environments_before_, PurgeSomeEnvironments));
  if (environments_before_) has_traces_ = true;
  RETURN_IF_ERROR(ContinuePurge(database, transactions_before_, PurgeSomeTransactions));
  RETURN_IF_ERROR(ContinuePurge(database, periods_before_, PurgeSomePeriods));
  return ContinueRuns(database);
}

void HistoryPurge::EraseTraces(Database& database) {
  if (!environments_before_ && std::exchange(may_erase_, false) && has_traces_)
    has_traces_ = !database.EraseDeleted();
}

absl::Status HistoryPurge::ContinueRuns(Database& database) {
  if (!done_up_to_) return absl::OkStatus();
  const int64_t start = *done_up_to_;
  // Ids rise with time, so the first slice in which all was submitted later is the end.
  ASSIGN_OR_RETURN(
      done_up_to_,
      database.FindInteger(
          "SELECT CASE WHEN min(submitted) < ?2 THEN max(run) END FROM"
          " (SELECT run, submitted FROM runs WHERE run > ?1 ORDER BY run LIMIT 500) AS slice",
          {start, before_}));
  if (!done_up_to_) return DropEmptySpans(database, before_);
  for (const char* sql : kPurgeStatements) {
    RETURN_IF_ERROR(database.Run(sql, {start, *done_up_to_, before_}));
  }
  return absl::OkStatus();
}

}  // namespace hpcsched::store
