#include "store/format.h"

#include <cstring>
#include <optional>
#include <random>

#include <absl/strings/str_format.h>

#include "base/status_macros.h"
#include "store/checksum.h"

namespace hpcsched::store {

std::string TableDefinitions(absl::string_view suffix, absl::string_view compound_suffix) {
  std::string script;
  for (const Table& table : kTables) {
    absl::StrAppend(&script, "CREATE TABLE ", table.name, " (", table.columns, ")", suffix,
                    table.compound_key ? compound_suffix : "", ";");
  }
  return script +
         "CREATE INDEX live_runs_by_family ON live_runs (family) WHERE family IS NOT NULL;"
         "CREATE INDEX runs_by_family ON runs (family) WHERE family IS NOT NULL;";
}

absl::Status StartStore(Database& database) {
  std::random_device random;
  const std::string id =
      absl::StrFormat("%08x%08x%08x%08x", random(), random(), random(), random());
  return database.Run("INSERT INTO store VALUES (?1, ?2, 0, NULL, 0)", {kFormatVersion, id});
}

absl::Status CheckFormat(Database& database) {
  ASSIGN_OR_RETURN(const std::optional<int64_t> format,
                   database.FindInteger("SELECT format FROM store"));
  if (format > kFormatVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat("the store ", database.name(), " has format ", *format,
                     ", and this program reads only up to ", kFormatVersion));
  }
  return format == kFormatVersion ? absl::OkStatus() : database.Damaged("it has no format version");
}

std::string WithChecksum(std::string body) {
  const uint32_t checksum = Crc32c(body);
  body.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
  return body;
}

absl::StatusOr<absl::string_view> VerifyChecksum(absl::string_view record) {
  uint32_t checksum = 0;
  if (record.size() <= sizeof checksum) return absl::DataLossError("its record is missing");
  const absl::string_view body = record.substr(0, record.size() - sizeof checksum);
  std::memcpy(&checksum, record.data() + body.size(), sizeof checksum);
  if (checksum != Crc32c(body)) return absl::DataLossError("its checksum is wrong");
  return body;
}

}  // namespace hpcsched::store
