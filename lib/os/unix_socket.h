// Unix stream sockets: the kernel names the peer, and descriptors can travel with the bytes.
// Paths may be longer than sockaddr_un holds. No call here raises SIGPIPE.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "hpcsched/types.h"
#include "os/fd.h"

namespace hpcsched::os {

// A non-blocking listener with the permissions `mode`. It replaces a socket left at `path`, so the
// caller must already know that it is the only server (by a lock).
absl::StatusOr<Fd> ListenUnix(const std::string& path, mode_t mode);

enum class Blocking : bool { kNo, kYes };

// Unavailable if nothing listens at `path`. With Blocking::kNo, ResourceExhausted if the listener's
// backlog is full; a socket that is returned is always connected.
absl::StatusOr<Fd> ConnectUnix(const std::string& path, Blocking blocking = Blocking::kYes);

absl::StatusOr<std::pair<Fd, Fd>> MakeSocketPair();

struct PeerCredentials {
  pid_t pid = 0;
  UserId uid;
  GroupId gid;
};
absl::StatusOr<PeerCredentials> PeerOf(int socket);

inline constexpr size_t kMaxDescriptorsPerSend = 8;

// Sends the start of `data`, which must not be empty, and copies of `descriptors` with its first
// byte. Never waits: returns the bytes sent, and 0 (with no descriptor sent) if the socket is full.
absl::StatusOr<size_t> SendSome(int socket, absl::string_view data,
                                std::span<const int> descriptors = {});

// Appends up to `most` bytes to `data`, and the descriptors that came with them to `descriptors`
// (or closes them if that is null). Never waits: returns 0 if nothing has come. OutOfRange once the
// peer has closed.
absl::StatusOr<size_t> ReceiveSome(int socket, size_t most, std::string& data,
                                   std::vector<Fd>* descriptors = nullptr);

// Whether the peer has closed its end, even if there are bytes left to read.
bool PeerHasClosed(int socket);

}  // namespace hpcsched::os
