#include "store/scripts.h"

#include <algorithm>
#include <string>

#include <absl/hash/hash.h>

#include "base/status_macros.h"
#include "store/format.h"

namespace hpcsched::store {
namespace {

ScriptPtr JoinScript(BatchScript script, const BatchScript& surroundings) {
  script.environment = surroundings.environment;
  return std::make_shared<const BatchScript>(std::move(script));
}

}  // namespace

absl::StatusOr<ScriptPtr> ReadScript(Database& database, JobId job) {
  ScriptPtr joined;
  RETURN_IF_ERROR(database.ForEachRow(
      "SELECT s.record, e.record FROM live_jobs LEFT JOIN texts s ON s.id = script"
      " LEFT JOIN texts e ON e.id = environment WHERE job = ?1 AND script IS NOT NULL",
      {int64_t{job.value()}}, [&](const Row& row) -> absl::StatusOr<bool> {
        const auto part = [&](size_t column) {
          return Unseal<BatchScript>(database, row.Bytes(column), "the script of job ",
                                     job.value());
        };
        ASSIGN_OR_RETURN(BatchScript script, part(0));
        ASSIGN_OR_RETURN(const BatchScript surroundings, part(1));
        joined = JoinScript(std::move(script), surroundings);
        return false;
      }));
  return joined;
}

absl::Status Scripts::Load(Database& database) {
  return database.Scan("SELECT id, record FROM texts", {},
                       [&](const Row& row) -> absl::StatusOr<bool> {
                         const int64_t key = row.Integer(0);
                         last_key_ = std::max(last_key_, key);
                         auto part = std::make_shared<BatchScript>();
                         if (absl::Status read = UnsealInto(row.Bytes(1), *part); !read.ok()) {
                           damaged_[key] = std::move(read);
                           return true;
                         }
                         const size_t hash = absl::HashOf(row.Bytes(1));
                         texts_[key] = {.holder = std::move(part), .hash = hash};
                         by_hash_.try_emplace(hash, key);
                         return true;
                       });
}

absl::StatusOr<ScriptPtr> Scripts::Adopt(ScriptKeys keys) {
  for (const int64_t key : {keys.script, keys.environment}) {
    if (const auto text = texts_.find(key); text != texts_.end()) {
      ++text->second.jobs;
      continue;
    }
    const auto cause = damaged_.find(key);
    return cause != damaged_.end() ? cause->second : absl::DataLossError("its record is missing");
  }
  ScriptPtr& joined = joined_[{keys.script, keys.environment}];
  if (joined == nullptr) {
    ScriptPtr& script = texts_[keys.script].holder;
    ScriptPtr& surroundings = texts_[keys.environment].holder;
    joined = JoinScript(*script, *surroundings);
    script = surroundings = joined;
  }
  return joined;
}

void Scripts::FinishLoading() {
  damaged_ = {};
  joined_ = {};
}

std::string Scripts::RecordOf(const BatchScript& script, Part part) {
  // A new field stops the build here, rather than being lost.
  const auto& [text, arguments, environment, limits, umask] = script;
  if (part == Part::kEnvironment) return Seal(BatchScript{.environment = environment});
  return Seal(BatchScript{.text = text, .arguments = arguments, .limits = limits, .umask = umask});
}

absl::StatusOr<int64_t> Scripts::FindOrAdd(Database& database, const ScriptPtr& script, Part part) {
  const std::string record = RecordOf(*script, part);
  const size_t hash = absl::HashOf(absl::string_view(record));
  if (const auto known = by_hash_.find(hash);
      known != by_hash_.end() && RecordOf(*texts_[known->second].holder, part) == record) {
    return known->second;
  }
  const int64_t key = ++last_key_;
  texts_[key] = {.holder = script, .hash = hash};
  by_hash_.try_emplace(hash, key);
  RETURN_IF_ERROR(database.Run("INSERT INTO texts VALUES (?1, ?2)", {key, record}));
  return key;
}

absl::StatusOr<ScriptKeys> Scripts::Retain(Database& database, const ScriptPtr& script) {
  auto& [latest, keys] = latest_;
  if (std::exchange(latest, script) != script) {
    ASSIGN_OR_RETURN(keys.script, FindOrAdd(database, script, Part::kScript));
    ASSIGN_OR_RETURN(keys.environment, FindOrAdd(database, script, Part::kEnvironment));
  }
  for (const int64_t key : {keys.script, keys.environment}) ++texts_[key].jobs;
  return keys;
}

absl::Status Scripts::Release(Database& database, ScriptKeys keys) {
  for (const int64_t key : {keys.script, keys.environment}) {
    const auto text = texts_.find(key);
    if (--text->second.jobs > 0) continue;
    if (const auto known = by_hash_.find(text->second.hash);
        known != by_hash_.end() && known->second == key) {
      by_hash_.erase(known);
    }
    texts_.erase(text);
    latest_ = {};
    RETURN_IF_ERROR(database.Run("DELETE FROM texts WHERE id = ?1", {key}));
  }
  return absl::OkStatus();
}

}  // namespace hpcsched::store
