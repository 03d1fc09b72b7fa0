#include "os/unix_socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <limits>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "os/file.h"

namespace hpcsched::os {
namespace {

struct UnixAddress {
  sockaddr_un address{.sun_family = AF_UNIX};
  Fd directory;  // Open while a long path is spelled through it.

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }
};

absl::StatusOr<UnixAddress> MakeUnixAddress(const std::string& path) {
  UnixAddress result;
  std::string spelled = path;
  if (spelled.size() >= sizeof result.address.sun_path) {
    ASSIGN_OR_RETURN(result.directory, Open(DirectoryOf(path), O_PATH | O_DIRECTORY));
    spelled = absl::StrCat("/proc/self/fd/", result.directory.get(), "/", BaseNameOf(path));
  }
  if (spelled.size() >= sizeof result.address.sun_path) return ErrnoError(ENAMETOOLONG, path);
  spelled.copy(result.address.sun_path, spelled.size());
  return result;
}

struct alignas(cmsghdr) DescriptorSpace {
  std::array<char, CMSG_SPACE(kMaxDescriptorsPerSend * sizeof(int))> bytes{};
};

void TakeDescriptors(msghdr& message, std::vector<Fd>& descriptors) {
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr;
       part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (size_t offset = 0; offset < part->cmsg_len - CMSG_LEN(0); offset += sizeof(int)) {
      int fd = 0;
      std::memcpy(&fd, CMSG_DATA(part) + offset, sizeof fd);
      descriptors.emplace_back(fd);
    }
  }
}

}  // namespace

absl::StatusOr<Fd> ListenUnix(const std::string& path, mode_t mode) {
  ASSIGN_OR_RETURN(const UnixAddress address, MakeUnixAddress(path));
  Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (struct stat old{}; lstat(path.c_str(), &old) == 0 && S_ISSOCK(old.st_mode))
    unlink(path.c_str());
  // Nobody can connect before listen, so the mode is in place in time. The kernel cuts the backlog
  // to net.core.somaxconn.
  if (!listener || bind(listener.get(), address.get(), sizeof address.address) != 0 ||
      chmod(path.c_str(), mode) != 0 ||
      listen(listener.get(), std::numeric_limits<int>::max()) != 0) {
    return ErrnoError(absl::StrCat("cannot listen on ", path));
  }
  return listener;
}

absl::StatusOr<Fd> ConnectUnix(const std::string& path, Blocking blocking) {
  const auto refusal = [&](absl::StatusCode code, int error) {
    return absl::Status(code,
                        ErrnoError(error, absl::StrCat("cannot connect to ", path)).message());
  };
  const absl::StatusOr<UnixAddress> address = MakeUnixAddress(path);
  if (absl::IsNotFound(address.status())) return refusal(absl::StatusCode::kUnavailable, ENOENT);
  RETURN_IF_ERROR(address.status());
  const int flags = SOCK_CLOEXEC | (blocking == Blocking::kYes ? 0 : SOCK_NONBLOCK);
  Fd connection(socket(AF_UNIX, SOCK_STREAM | flags, 0));
  if (!connection) return ErrnoError("socket");
  while (connect(connection.get(), address->get(), sizeof address->address) != 0) {
    const int error = errno;
    if (error == EINTR) continue;
    if (error == EAGAIN) return refusal(absl::StatusCode::kResourceExhausted, error);
    if (error == ENOENT) return refusal(absl::StatusCode::kUnavailable, error);
    return refusal(absl::ErrnoToStatusCode(error), error);
  }
  return connection;
}

absl::StatusOr<std::pair<Fd, Fd>> MakeSocketPair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return ErrnoError("socketpair");
  }
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

absl::StatusOr<PeerCredentials> PeerOf(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return ErrnoError("cannot identify the peer");
  }
  return PeerCredentials{.pid = peer.pid, .uid = UserId(peer.uid), .gid = GroupId(peer.gid)};
}

absl::StatusOr<size_t> SendSome(int socket, absl::string_view data,
                                std::span<const int> descriptors) {
  if (descriptors.size() > kMaxDescriptorsPerSend)
    return ErrnoError(EINVAL, "too many descriptors");
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): sendmsg only reads it.
  iovec bytes{.iov_base = const_cast<char*>(data.data()), .iov_len = data.size()};
  msghdr message{.msg_iov = &bytes, .msg_iovlen = 1};
  DescriptorSpace space;
  if (!descriptors.empty()) {
    message.msg_control = space.bytes.data();
    message.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
    cmsghdr* part = CMSG_FIRSTHDR(&message);
    part->cmsg_len = CMSG_LEN(descriptors.size_bytes());
    part->cmsg_level = SOL_SOCKET;
    part->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(part), descriptors.data(), descriptors.size_bytes());
  }
  const ssize_t count = sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count >= 0) return static_cast<size_t>(count);
  if (errno == EAGAIN) return 0;
  return ErrnoError("send");
}

absl::StatusOr<size_t> ReceiveSome(int socket, size_t most, std::string& data,
                                   std::vector<Fd>* descriptors) {
  std::array<char, 65536>
      buffer;  // Not initialised, so only the pages that are filled are touched.
  iovec bytes{.iov_base = buffer.data(), .iov_len = std::min(most, buffer.size())};
  msghdr message{.msg_iov = &bytes, .msg_iovlen = 1};
  DescriptorSpace space;
  if (descriptors != nullptr) {
    message.msg_control = space.bytes.data();
    message.msg_controllen = space.bytes.size();
  }
  const ssize_t count = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (count < 0 && errno == EAGAIN) return 0;
  if (count < 0 && errno != ECONNRESET) return ErrnoError("receive");
  if (count <= 0) return absl::OutOfRangeError("the connection was closed");
  if (descriptors != nullptr) {
    TakeDescriptors(message, *descriptors);
    if ((message.msg_flags & MSG_CTRUNC) != 0)
      return ErrnoError(EMFILE, "cannot take a descriptor");
  }
  data.append(buffer.data(), static_cast<size_t>(count));
  return static_cast<size_t>(count);
}

bool PeerHasClosed(int socket) {
  pollfd state{.fd = socket, .events = POLLRDHUP};
  return poll(&state, 1, 0) > 0;
}

}  // namespace hpcsched::os
