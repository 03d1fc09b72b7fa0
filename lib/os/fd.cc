#include "os/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"

namespace hpcsched::os {
namespace {

// Whether a failed read or write should be tried again, after waiting if it would have blocked.
bool AwaitRetry(int fd, short events) {
  if (errno == EINTR) return true;
  if (errno != EAGAIN) return false;
  pollfd waiting{.fd = fd, .events = events};
  return poll(&waiting, 1, -1) >= 0 || errno == EINTR;
}

absl::StatusOr<size_t> ReadSomeWaiting(int fd, char* buffer, size_t size) {
  while (true) {
    const ssize_t count = read(fd, buffer, size);
    if (count >= 0) return static_cast<size_t>(count);
    if (!AwaitRetry(fd, POLLIN)) return ErrnoError("read");
  }
}

void CloseRange(unsigned first, unsigned last) {
  if (first > last || close_range(first, last, 0) == 0) return;
  // Kernels before 5.9 have no close_range.
  const auto limit = static_cast<unsigned>(sysconf(_SC_OPEN_MAX));
  for (unsigned fd = first; fd <= last && fd < limit; ++fd) close(static_cast<int>(fd));
}

}  // namespace

Fd& Fd::operator=(Fd&& other) noexcept {
  if (this != &other) {
    Close();
    fd_ = other.Release();
  }
  return *this;
}

void Fd::Close() {
  if (!valid()) return;
  const int error = errno;
  close(Release());
  errno = error;
}

absl::Status ErrnoError(absl::string_view what) { return ErrnoError(errno, what); }

absl::StatusOr<Pipe> MakePipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoError("pipe");
  return Pipe{.read = Fd(ends[0]), .write = Fd(ends[1])};
}

absl::Status SetNonBlocking(int fd, bool non_blocking) {
  const int flags = fcntl(fd, F_GETFL);
  if (flags < 0 ||
      fcntl(fd, F_SETFL, non_blocking ? flags | O_NONBLOCK : flags & ~O_NONBLOCK) < 0) {
    return ErrnoError("fcntl");
  }
  return absl::OkStatus();
}

absl::Status SetCloseOnExec(int fd) {
  if (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0) return ErrnoError(absl::StrCat("descriptor ", fd));
  return absl::OkStatus();
}

absl::Status WriteAll(int fd, absl::string_view data) {
  while (!data.empty()) {
    const ssize_t count = write(fd, data.data(), data.size());
    if (count >= 0) {
      data.remove_prefix(static_cast<size_t>(count));
    } else if (!AwaitRetry(fd, POLLOUT)) {
      return ErrnoError("write");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadExactly(int fd, size_t size) {
  std::string data(size, '\0');
  for (size_t filled = 0; filled < size;) {
    ASSIGN_OR_RETURN(const size_t count, ReadSomeWaiting(fd, &data[filled], size - filled));
    if (count == 0) {
      return absl::OutOfRangeError(
          absl::StrCat("input ended after ", filled, " of ", size, " bytes"));
    }
    filled += count;
  }
  return data;
}

absl::StatusOr<std::string> ReadToEnd(int fd, size_t limit) {
  std::string data;
  std::array<char, 4096> buffer;
  while (true) {
    ASSIGN_OR_RETURN(const size_t count, ReadSomeWaiting(fd, buffer.data(), buffer.size()));
    if (count == 0) return data;
    if (count > limit - data.size()) {
      return absl::ResourceExhaustedError(
          absl::StrCat("larger than the limit of ", limit, " bytes"));
    }
    data.append(buffer.data(), count);
  }
}

void CloseOtherDescriptors(std::vector<int> keep) {
  std::ranges::sort(keep);
  unsigned first = STDERR_FILENO + 1;
  for (const int fd : keep) {
    if (std::cmp_less(fd, first)) continue;
    CloseRange(first, static_cast<unsigned>(fd) - 1);
    first = static_cast<unsigned>(fd) + 1;
  }
  CloseRange(first, UINT_MAX);
}

}  // namespace hpcsched::os
