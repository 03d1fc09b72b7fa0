// Owned file descriptors and whole reads and writes. Every descriptor that this layer makes is
// close-on-exec.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "base/text_file.h"

namespace hpcsched::os {

// Closes its descriptor when destroyed.
class Fd {
 public:
  Fd() = default;
  // Takes `fd` over. A failed system call's -1 gives an empty Fd.
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.Release()) {}
  Fd& operator=(Fd&& other) noexcept;
  ~Fd() { Close(); }

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }
  explicit operator bool() const { return valid(); }
  [[nodiscard]] int Release() { return std::exchange(fd_, -1); }
  // Leaves errno as it was.
  void Close();

 private:
  int fd_ = -1;
};

// "WHAT: No such file or directory", with the code that fits errno.
absl::Status ErrnoError(absl::string_view what);
using hpcsched::ErrnoError;

struct Pipe {
  Fd read;
  Fd write;
};
absl::StatusOr<Pipe> MakePipe();

absl::Status SetNonBlocking(int fd, bool non_blocking = true);
absl::Status SetCloseOnExec(int fd);

// These three wait where they must, even on a non-blocking descriptor.
absl::Status WriteAll(int fd, absl::string_view data);
// OutOfRange if the input ends first.
absl::StatusOr<std::string> ReadExactly(int fd, size_t size);
// ResourceExhausted if there are more than `limit` bytes.
absl::StatusOr<std::string> ReadToEnd(int fd, size_t limit);

// Closes every descriptor above standard error that is not in `keep`.
void CloseOtherDescriptors(std::vector<int> keep);

}  // namespace hpcsched::os
