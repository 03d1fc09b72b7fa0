#include "step/file_receiver.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "base/path.h"
#include "base/status_macros.h"
#include "base/status_prefix.h"
#include "os/file.h"

namespace hpcsched::step {
namespace {

bool HaveSameBytes(const std::string& one, const std::string& other, uint64_t size) {
  constexpr uint64_t kBlockBytes = 1 << 20;
  const absl::StatusOr<os::Fd> first = os::Open(one, O_RDONLY);
  const absl::StatusOr<os::Fd> second = os::Open(other, O_RDONLY);
  if (!first.ok() || !second.ok()) return false;
  for (uint64_t offset = 0; offset < size; offset += kBlockBytes) {
    const size_t count = std::min(kBlockBytes, size - offset);
    const absl::StatusOr<std::string> block = os::ReadExactly(first->get(), count);
    if (!block.ok() || block != os::ReadExactly(second->get(), count)) return false;
  }
  return true;
}

}  // namespace

FileReceiver::FileReceiver(const FileDelivery& delivery, std::string path)
    : delivery_(delivery), path_(std::move(path)) {}

FileReceiver::~FileReceiver() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

bool FileReceiver::MayBeOwnCopy() const {
  struct stat found{};
  return lstat(path_.c_str(), &found) == 0 && S_ISREG(found.st_mode) &&
         static_cast<uint64_t>(found.st_size) == delivery_.size &&
         absl::TimeFromTimespec(found.st_ctim) >= delivery_.began;
}

absl::Status FileReceiver::Open() {
  if (IsDirectory(path_)) return os::ErrnoError(EISDIR, path_);
  if (!delivery_.replace && PathExists(path_) && !MayBeOwnCopy())
    return os::ErrnoError(EEXIST, path_);
  std::string name = JoinPath(DirName(path_), ".sbcast.XXXXXX");
  file_ = os::Fd(mkostemp(name.data(), O_CLOEXEC));
  if (!file_) return os::ErrnoError(path_);
  temporary_ = std::move(name);
  return delivery_.size == 0 ? Publish() : absl::OkStatus();
}

absl::Status FileReceiver::Take(absl::string_view& bytes) {
  const absl::string_view own = bytes.substr(0, delivery_.size - received_);
  bytes.remove_prefix(own.size());
  if (const absl::Status written = os::WriteAll(file_.get(), own); !written.ok()) {
    return WithPrefix(path_ + ": ", written);
  }
  received_ += own.size();
  return received_ == delivery_.size ? Publish() : absl::OkStatus();
}

absl::Status FileReceiver::Publish() {
  if (delivery_.modified && delivery_.accessed) {
    const std::array times = {absl::ToTimespec(*delivery_.accessed),
                              absl::ToTimespec(*delivery_.modified)};
    if (futimens(file_.get(), times.data()) != 0) return os::ErrnoError(path_);
  }
  // A network file system reports a full disk only when the file is closed.
  if (fchmod(file_.get(), delivery_.mode) != 0 || close(file_.Release()) != 0)
    return os::ErrnoError(path_);
  // Unlike rename, link never replaces a file.
  const auto put_in_place = delivery_.replace ? rename : link;
  if (put_in_place(temporary_.c_str(), path_.c_str()) != 0) {
    const int error = errno;
    if (error != EEXIST || !MayBeOwnCopy() || !HaveSameBytes(temporary_, path_, delivery_.size)) {
      return os::ErrnoError(error, path_);
    }
  }
  if (!delivery_.replace) unlink(temporary_.c_str());
  temporary_.clear();
  complete_ = true;
  return absl::OkStatus();
}

}  // namespace hpcsched::step
