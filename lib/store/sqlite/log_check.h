// SQLite takes the first bad frame of its write-ahead log for the end of a commit that a crash cut
// short, and silently drops all that follows. This tells damage from such an end.
#pragma once

#include <string>

#include <absl/status/status.h>

namespace hpcsched::store {

inline constexpr int kPageBytes = 4096;
// The log's header, and that of each page in it: https://sqlite.org/fileformat2.html#walformat
inline constexpr int kLogHeaderBytes = 32;
inline constexpr int kLogFrameBytes = 24 + kPageBytes;

// DataLoss if SQLite would drop a commit that was synced. Damage to the last two commits may pass.
// Nobody may be writing to the database.
absl::Status CheckLogOf(const std::string& database);

}  // namespace hpcsched::store
