#include "store/run_spans.h"

#include <algorithm>

#include "base/status_macros.h"
#include "store/format.h"

namespace hpcsched::store {
namespace {

constexpr int64_t kEveryOwner = -1;
// In job ids. Reading so many narrow rows costs less than another statement.
constexpr uint32_t kGapWithinAWrite = 32;
constexpr int64_t kGapWithinARead = 1024;

absl::Status SpanRuns(Database& database, int64_t first, int64_t last) {
  static_assert(kRunNumberBits == 31, "the statement has it");
// SQLite and PostgreSQL have no name in common for the lesser of two values.
#define HPCSCHED_KEEP(column, sign)                                                        \
  column " = CASE WHEN excluded." column sign "run_spans." column " THEN excluded." column \
         " ELSE run_spans." column " END"
  static constexpr const char* kSql =
      "INSERT INTO run_spans SELECT CASE WHEN own = 1 THEN owner ELSE ?3 END, run >> 41, min(run),"
      " max(run), min(coalesce(family, run >> 31)), min(submitted),"
      " max(coalesce(ended, 9223372036854775807))"
      " FROM runs CROSS JOIN (SELECT 0 AS own UNION ALL SELECT 1) AS kinds"
      " WHERE run BETWEEN ?1 AND ?2 GROUP BY 1, 2 ON CONFLICT (owner, block) DO UPDATE SET "
      // clang-format off
      HPCSCHED_KEEP("first_run", " < ") ", " HPCSCHED_KEEP("last_run", " > ") ", "
      HPCSCHED_KEEP("family", " < ") ", " HPCSCHED_KEEP("submitted", " < ") ", "
      HPCSCHED_KEEP("ended", " > ");
  // clang-format on
#undef HPCSCHED_KEEP
  return database.Run(kSql, {first, last, kEveryOwner});
}

}  // namespace

absl::Status AddToSpans(Database& database, std::span<const JobId> jobs) {
  const auto are_apart = [](JobId one, JobId next) {
    return next.value() - one.value() > kGapWithinAWrite;
  };
  for (auto first = jobs.begin(); first != jobs.end();) {
    const auto last = std::min(std::adjacent_find(first, jobs.end(), are_apart), jobs.end() - 1);
    RETURN_IF_ERROR(SpanRuns(database, KeyOf(RunId{.job = *first}), LastKeyOf(*last)));
    first = last + 1;
  }
  return absl::OkStatus();
}

absl::Status AddAllToSpans(Database& database) { return SpanRuns(database, 0, INT64_MAX); }

absl::Status DropEmptySpans(Database& database, int64_t before) {
  return database.Run(
      "DELETE FROM run_spans WHERE ended < ?1 AND NOT EXISTS"
      " (SELECT 1 FROM runs WHERE run BETWEEN first_run AND last_run)",
      {before});
}

absl::StatusOr<std::vector<RunSpan>> SpansOf(Database& database, const HistoryScope& scope) {
  std::vector<int64_t> owners;
  for (const UserId user : scope.users) owners.push_back(user.value());
  if (owners.empty()) owners.push_back(kEveryOwner);
  const int64_t after = scope.after ? LastKeyOf(*scope.after) : -1;
  std::vector<RunSpan> found;
  for (const int64_t owner : owners) {
    RETURN_IF_ERROR(database.ForEachRow(
        "SELECT first_run, last_run, family FROM run_spans WHERE owner = ?1 AND ended >= ?2"
        " AND submitted <= ?3 AND last_run > ?4",
        {owner, absl::ToUnixSeconds(scope.from), absl::ToUnixSeconds(scope.to), after},
        [&](const Row& row) -> absl::StatusOr<bool> {
          found.push_back({std::max(row.Integer(0), after + 1), row.Integer(1),
                           JobId(static_cast<uint32_t>(row.Integer(2)))});
          return true;
        }));
  }
  std::ranges::sort(found, {}, &RunSpan::first);
  std::vector<RunSpan> spans;
  for (const RunSpan& span : found) {
    if (spans.empty() || JobNumberOf(span.first) - JobNumberOf(spans.back().last) > kGapWithinARead)
      spans.push_back(span);
    spans.back().last = std::max(spans.back().last, span.last);
    spans.back().family = std::min(spans.back().family, span.family);
  }
  return spans;
}

}  // namespace hpcsched::store
