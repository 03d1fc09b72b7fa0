#include "store/sqlite/log_check.h"

#include <endian.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "os/file.h"
#include "store/database.h"

namespace hpcsched::store {
namespace {

// Both as they lie in the file, where numbers are big-endian.
using LogPair = std::array<uint32_t, 2>;
struct LogHeader {
  std::array<uint32_t, 6> words;  // The first is a magic number, and the last two are the salt.
  LogPair checksum;
};
struct LogFrame {
  LogPair page_and_commit;  // The second is zero unless the frame ends a commit.
  LogPair salt;             // That of the header, unless the frame is from before a checkpoint.
  LogPair checksum;         // Continues that of the frame before.
  std::array<uint32_t, kPageBytes / sizeof(uint32_t)> page;
};
static_assert(sizeof(LogHeader) == kLogHeaderBytes && sizeof(LogFrame) == kLogFrameBytes);

LogPair ExtendLogChecksum(const LogHeader& header, LogPair from, std::span<const uint32_t> words) {
  const bool big_endian = (be32toh(header.words[0]) & 1) != 0;
  const auto number = [&](size_t at) {
    return big_endian ? be32toh(words[at]) : le32toh(words[at]);
  };
  uint32_t first = be32toh(from[0]);
  uint32_t second = be32toh(from[1]);
  for (size_t at = 0; at < words.size(); at += 2) {
    first += number(at) + second;
    second += number(at + 1) + first;
  }
  return {htobe32(first), htobe32(second)};
}

bool ContinuesLog(const LogHeader& header, LogPair before, const LogFrame& frame) {
  const LogPair begun = ExtendLogChecksum(header, before, frame.page_and_commit);
  return frame.page_and_commit[0] != 0 &&
         frame.checksum == ExtendLogChecksum(header, begun, frame.page);
}

// False at the end of the file.
template <typename Part>
absl::StatusOr<bool> ReadLogPart(const os::Fd& log, off_t offset, Part& part) {
  const ssize_t count = pread(log.get(), &part, sizeof part, offset);
  if (count < 0) return os::ErrnoError("cannot read the store's log");
  return count == sizeof part;
}

// A commit begins only when all before it are synced. So a bad frame is damage if a whole commit
// frame comes after it, and another frame continues that one.
absl::StatusOr<std::optional<off_t>> FindLogDamage(const os::Fd& log) {
  LogHeader header = {};
  RETURN_IF_ERROR(ReadLogPart(log, 0, header).status());
  const bool header_is_whole =
      header.words[0] != 0 && header.checksum == ExtendLogChecksum(header, {}, header.words);
  const LogPair salt = {header.words[4], header.words[5]};
  std::optional<off_t> first_bad;
  if (!header_is_whole) first_bad = 0;

  LogPair before = header.checksum;
  bool after_commit = false;
  LogFrame frame = {};
  for (off_t offset = sizeof header;; offset += sizeof frame) {
    ASSIGN_OR_RETURN(const bool present, ReadLogPart(log, offset, frame));
    if (!present) return std::nullopt;
    const bool good =
        (!header_is_whole || frame.salt == salt) && ContinuesLog(header, before, frame);
    if (good && after_commit && first_bad) return first_bad;
    if (!good && !first_bad) first_bad = offset;
    after_commit = good && frame.page_and_commit[1] != 0;
    before = frame.checksum;
  }
}

}  // namespace

absl::Status CheckLogOf(const std::string& database) {
  const std::string path = database + "-wal";
  // SQLite holds no lock on this file, which closing it would drop.
  const absl::StatusOr<os::Fd> log = os::Open(path, O_RDONLY);
  if (absl::IsNotFound(log.status())) return absl::OkStatus();
  RETURN_IF_ERROR(log.status());
  // A killed controller may have left a commit unsynced, and the next must not overtake it.
  if (fdatasync(log->get()) != 0) return os::ErrnoError(path);
  ASSIGN_OR_RETURN(const std::optional<off_t> damage, FindLogDamage(*log));
  if (!damage) return absl::OkStatus();
  return DamagedStore(database,
                      absl::StrCat("its log is bad at byte ", *damage,
                                   ", and commits follow; restore a backup, or give them up with "
                                   "`truncate -s ",
                                   *damage, " ", path, "`"));
}

}  // namespace hpcsched::store
