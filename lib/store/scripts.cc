#include "store/scripts.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "base/status_macros.h"
#include "store/format.h"

namespace hpcsched::store {
namespace {

constexpr size_t kKnownScripts = 16;

absl::StatusOr<BatchScript> ReadText(Database& database, int64_t id, JobId job) {
  std::string record;
  RETURN_IF_ERROR(database.ForEachRow("SELECT record FROM texts WHERE id = ?", {id},
                                      [&](const Row& row) -> absl::StatusOr<bool> {
                                        record = std::string(row.Bytes(0));
                                        return false;
                                      }));
  return Unseal<BatchScript>(database, record, "the script of job ", job.value());
}

// The row that holds `part`. A new one has no jobs yet.
absl::StatusOr<int64_t> FindOrAddText(Database& database, const BatchScript& part) {
  const std::string record = Seal(part);
  // Should this function ever change, equal texts are stored twice, and nothing worse.
  const auto hash = static_cast<int64_t>(std::hash<std::string>()(record));
  ASSIGN_OR_RETURN(
      const std::optional<int64_t> found,
      database.FindInteger(
          "SELECT id FROM text_uses JOIN texts USING (id) WHERE hash = ? AND record = ?",
          {hash, record}));
  if (found) return *found;
  RETURN_IF_ERROR(database.Run("INSERT INTO texts (record) VALUES (?)", {record}));
  const int64_t id = database.last_inserted_row();
  RETURN_IF_ERROR(database.Run("INSERT INTO text_uses VALUES (?, ?, 0)", {id, hash}));
  return id;
}

absl::Status CountJobs(Database& database, ScriptKeys keys, int64_t change) {
  for (const int64_t id : {keys.script, keys.environment}) {
    RETURN_IF_ERROR(
        database.Run("UPDATE text_uses SET jobs = jobs + ? WHERE id = ?", {change, id}));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::shared_ptr<const BatchScript>> ReadScript(Database& database, ScriptKeys keys,
                                                              JobId job) {
  ASSIGN_OR_RETURN(BatchScript script, ReadText(database, keys.script, job));
  ASSIGN_OR_RETURN(BatchScript surroundings, ReadText(database, keys.environment, job));
  script.environment = std::move(surroundings.environment);
  return std::make_shared<const BatchScript>(std::move(script));
}

absl::StatusOr<ScriptKeys> ScriptWriter::Retain(Database& database,
                                                const std::shared_ptr<const BatchScript>& script) {
  ScriptKeys keys;
  if (const auto known = std::ranges::find(recent_, script, &Known::script);
      known != recent_.end()) {
    keys = known->keys;
  } else {
    BatchScript program = *script;
    const BatchScript surroundings = {.environment = std::exchange(program.environment, {})};
    ASSIGN_OR_RETURN(keys.script, FindOrAddText(database, program));
    ASSIGN_OR_RETURN(keys.environment, FindOrAddText(database, surroundings));
    if (recent_.size() == kKnownScripts) recent_.pop_back();
    recent_.push_front({.script = script, .keys = keys});
  }
  RETURN_IF_ERROR(CountJobs(database, keys, 1));
  return keys;
}

absl::Status ScriptWriter::Release(Database& database, ScriptKeys keys) {
  RETURN_IF_ERROR(CountJobs(database, keys, -1));
  for (const int64_t id : {keys.script, keys.environment}) {
    RETURN_IF_ERROR(database.Run("DELETE FROM text_uses WHERE id = ? AND jobs = 0", {id}));
    if (database.changed_rows() == 0) continue;
    RETURN_IF_ERROR(database.Run("DELETE FROM texts WHERE id = ?", {id}));
    std::erase_if(recent_, [id](const Known& known) {
      return known.keys.script == id || known.keys.environment == id;
    });
  }
  return absl::OkStatus();
}

}  // namespace hpcsched::store
