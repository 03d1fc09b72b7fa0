#include "step/spawner/claim.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "base/status_macros.h"
#include "os/file.h"
#include "wire/codec.h"
#include "wire/frame.h"

namespace hpcsched::step {
namespace {

constexpr size_t kLargestClaim = size_t{1} << 20;

template <typename T>
absl::Status AppendToClaim(const os::Fd& file, const T& value, wire::FrameKind kind) {
  std::string bytes;
  wire::AppendMessage(value, bytes, kind);
  return os::WriteAll(file.get(), bytes);
}

template <typename T>
std::optional<T> NextInClaim(wire::FrameReader& reader, wire::FrameKind& kind) {
  const absl::StatusOr<std::optional<wire::Frame>> frame = reader.Next();
  if (!frame.ok() || !frame->has_value()) return std::nullopt;
  absl::StatusOr<T> value = wire::Decode<T>((*frame)->payload);
  if (!value.ok()) return std::nullopt;
  kind = (*frame)->kind;
  return *std::move(value);
}

}  // namespace

absl::StatusOr<Claim> Claim::Lock(const std::string& path) {
  ASSIGN_OR_RETURN(os::Fd file, os::Open(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0600));
  // A rival that holds the lock on an empty file is about to begin or to withdraw.
  constexpr int kLockAttempts = 500;
  for (int attempt = 0; attempt < kLockAttempts; ++attempt) {
    ASSIGN_OR_RETURN(const bool locked, os::TryLock(file.get()));
    struct stat state{};
    if (fstat(file.get(), &state) != 0) return os::ErrnoError(path);
    if (state.st_size > 0) break;
    if (locked) return Claim(std::move(file));
    absl::SleepFor(absl::Milliseconds(10));
  }
  return absl::AlreadyExistsError(absl::StrCat(path, " is claimed"));
}

absl::Status Claim::Begin(const ClaimHeader& header) {
  return AppendToClaim(file_, header, wire::kMessageFrame);
}

absl::Status Claim::Finish(const StepResult& result, wire::FrameKind kind) {
  return AppendToClaim(file_, result, kind);
}

absl::StatusOr<ClaimState> ReadClaim(const std::string& path) {
  const absl::StatusOr<os::Fd> file = os::Open(path, O_RDONLY | O_NOFOLLOW);
  if (absl::IsNotFound(file.status())) return ClaimState{};
  RETURN_IF_ERROR(file.status());
  ClaimState state;
  // The lock first: what is read after it was seen free can no longer change.
  ASSIGN_OR_RETURN(state.supervisor, os::LockHolder(file->get()));
  const absl::StatusOr<std::string> bytes = os::ReadToEnd(file->get(), kLargestClaim);
  state.begun = !bytes.ok() || !bytes->empty();
  if (!bytes.ok()) return state;
  wire::FrameReader reader(kLargestClaim);
  reader.Append(*bytes);
  wire::FrameKind last_kind = wire::kMessageFrame;
  state.header = NextInClaim<ClaimHeader>(reader, last_kind);
  if (state.header) state.result = NextInClaim<StepResult>(reader, last_kind);
  state.stayed = last_kind == kStaysFrame;
  return state;
}

}  // namespace hpcsched::step
