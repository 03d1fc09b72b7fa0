#include "store/records.h"

#include <string>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "store/format.h"

namespace hpcsched::store {
namespace {

template <typename T>
absl::Status PutRecord(Database& database, const std::string& name, const T& value) {
  return database.Run(
      "INSERT INTO records VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET record = ?2",
      {name, EncodeWithChecksum(value)});
}

absl::Status LoadRecord(const Database& database, const Row& row, StoredState& state) {
  const absl::string_view name = row.Bytes(0);
  const auto into = [&]<typename T>(T& value) -> absl::Status {
    ASSIGN_OR_RETURN(value, DecodeChecked<T>(database, row.Bytes(1), "the record '", name, "'"));
    return absl::OkStatus();
  };
  const absl::string_view kind = name.substr(0, name.find(' '));
  if (kind == "cluster") return into(state.cluster);
  if (kind == "node") return into(state.nodes.emplace_back());
  if (kind == "accounting") return into(state.accounting.emplace_back());
  if (kind == "crontab") return into(state.crontabs.emplace_back());
  if (kind == "mail") return into(state.mail.emplace_back());
  if (kind == "epilog") return into(state.epilogs.emplace_back());
  return database.Damaged(absl::StrCat("the record '", name, "' is of no known kind"));
}

absl::Status RemoveRecord(Database& database, const std::string& name) {
  return database.Run("DELETE FROM records WHERE name = ?1", {name});
}

template <typename Entry>
absl::Status WriteQueue(Database& database, absl::string_view kind, const std::vector<Entry>& added,
                        const std::vector<uint64_t>& removed) {
  // They sort by number.
  const auto name_of = [kind](uint64_t number) {
    return absl::StrCat(kind, " ", absl::Dec(number, absl::kZeroPad20));
  };
  for (const Entry& entry : added)
    RETURN_IF_ERROR(PutRecord(database, name_of(entry.number), entry));
  for (const uint64_t number : removed) RETURN_IF_ERROR(RemoveRecord(database, name_of(number)));
  return absl::OkStatus();
}

}  // namespace

absl::Status LoadRecords(Database& database, StoredState& state) {
  return database.Scan("SELECT name, record FROM records ORDER BY name", {},
                       [&](const Row& row) -> absl::StatusOr<bool> {
                         RETURN_IF_ERROR(LoadRecord(database, row, state));
                         return true;
                       });
}

absl::Status WriteRecords(Database& database, const Changes& changes) {
  if (changes.cluster) RETURN_IF_ERROR(PutRecord(database, "cluster", *changes.cluster));
  for (const std::string& name : changes.nodes_removed) {
    RETURN_IF_ERROR(RemoveRecord(database, "node " + name));
  }
  for (const NodeRecord& node : changes.nodes) {
    RETURN_IF_ERROR(PutRecord(database, "node " + node.name, node));
  }
  for (const AccountingRecord& record : changes.accounting) {
    RETURN_IF_ERROR(PutRecord(database, "accounting " + record.key, record));
  }
  for (const std::string& key : changes.accounting_removed) {
    RETURN_IF_ERROR(RemoveRecord(database, "accounting " + key));
  }
  for (const auto& [user, crontab] : changes.crontabs) {
    const std::string name = absl::StrCat("crontab ", user.value());
    RETURN_IF_ERROR(crontab ? PutRecord(database, name, *crontab) : RemoveRecord(database, name));
  }
  RETURN_IF_ERROR(WriteQueue(database, "mail", changes.mail, changes.mail_removed));
  return WriteQueue(database, "epilog", changes.epilogs, changes.epilogs_removed);
}

absl::StatusOr<ClusterRecord> ReadClusterRecord(Database& database) {
  StoredState state;
  const auto find = [&](const Row& row) -> absl::StatusOr<bool> {
    if (row.Bytes(0) != "cluster") return true;
    RETURN_IF_ERROR(LoadRecord(database, row, state));
    return false;
  };
  RETURN_IF_ERROR(database.ForEachRow("SELECT name, record FROM records ORDER BY name", {}, find));
  return std::move(state.cluster);
}

}  // namespace hpcsched::store
