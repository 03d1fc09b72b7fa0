#include "io/net/tcp.h"

#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "base/status_macros.h"
#include "base/status_prefix.h"
#include "base/text_file.h"

namespace hpcsched::io {
namespace {

const sockaddr* AsGeneric(const TcpAddress& address) {
  return reinterpret_cast<const sockaddr*>(&address.storage);
}

void SetSocketOption(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

void TuneTcp(int socket, Liveness liveness) {
  const bool long_keepalive = liveness == Liveness::kLongKeepalive;
  SetSocketOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  SetSocketOption(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  SetSocketOption(socket, IPPROTO_TCP, TCP_KEEPIDLE, long_keepalive ? 60 : 5);
  SetSocketOption(socket, IPPROTO_TCP, TCP_KEEPINTVL, long_keepalive ? 30 : 2);
  SetSocketOption(socket, IPPROTO_TCP, TCP_KEEPCNT, long_keepalive ? 18 : 5);
  // This also counts a peer that does not read, such as a stopped srun.
  if (!long_keepalive)
    SetSocketOption(socket, IPPROTO_TCP, TCP_USER_TIMEOUT,
                    static_cast<int>(absl::ToInt64Milliseconds(kShortKeepaliveSilence)));
}

os::Fd NewTcpSocket(const TcpAddress& address) {
  return os::Fd(socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

std::string NumericHost(const TcpAddress& address) {
  std::array<char, NI_MAXHOST> host = {};
  getnameinfo(AsGeneric(address), address.size, host.data(), host.size(), nullptr, 0,
              NI_NUMERICHOST);
  return std::string(absl::StripPrefix(host.data(), "::ffff:"));
}

absl::StatusOr<std::vector<TcpAddress>> LookUpTcp(const std::string& host, const std::string& port,
                                                  int flags) {
  const addrinfo wanted = {.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port.c_str(), &wanted, &found); error != 0) {
    const std::string why = absl::StrCat("cannot look up ", host, ": ", gai_strerror(error));
    return error == EAI_NONAME ? absl::NotFoundError(why) : absl::UnavailableError(why);
  }
  std::vector<TcpAddress> addresses;
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
    TcpAddress& address = addresses.emplace_back();
    address.size = one->ai_addrlen;
    std::memcpy(&address.storage, one->ai_addr, one->ai_addrlen);
  }
  freeaddrinfo(found);
  return addresses;
}

}  // namespace

std::string JoinHostPort(absl::string_view host, int port) {
  const bool needs_brackets = absl::StrContains(host, ':') && !absl::StartsWith(host, "[");
  return needs_brackets ? absl::StrCat("[", host, "]:", port) : absl::StrCat(host, ":", port);
}

absl::StatusOr<std::vector<TcpAddress>> Resolve(const std::string& host_and_port) {
  const size_t colon = host_and_port.rfind(':');
  if (colon == std::string::npos) return absl::InvalidArgumentError(host_and_port + " has no port");
  const std::string host(absl::StripSuffix(
      absl::StripPrefix(absl::string_view(host_and_port).substr(0, colon), "["), "]"));
  return LookUpTcp(host, host_and_port.substr(colon + 1), 0);
}

absl::StatusOr<TcpAddress> ParseAddress(const std::string& host, int port) {
  ASSIGN_OR_RETURN(const std::vector<TcpAddress> found,
                   LookUpTcp(host, absl::StrCat(port), AI_NUMERICHOST));
  return found.front();
}

absl::StatusOr<os::Fd> ListenTcp(const TcpAddress& address) {
  os::Fd listener = NewTcpSocket(address);
  if (!listener) return os::ErrnoError("cannot make a socket");
  SetSocketOption(listener.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  SetSocketOption(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (bind(listener.get(), AsGeneric(address), address.size) != 0 ||
      listen(listener.get(), INT32_MAX) != 0) {
    return os::ErrnoError("cannot listen");
  }
  return listener;
}

absl::StatusOr<os::Fd> ListenTcp(int port) {
  const bool has_ipv6 = os::Fd(socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)).valid();
  ASSIGN_OR_RETURN(const std::vector<TcpAddress> any,
                   Resolve(JoinHostPort(has_ipv6 ? "::" : "0.0.0.0", port)));
  absl::StatusOr<os::Fd> listener = ListenTcp(any.front());
  if (listener.ok()) return listener;
  return WithPrefix(absl::StrCat("port ", port, ": "), listener.status());
}

absl::StatusOr<Channel> CallOverTls(const TcpAddress& address, Credential credential,
                                    Liveness liveness, ChannelOptions options) {
  os::Fd connection = NewTcpSocket(address);
  if (connection) TuneTcp(connection.get(), liveness);
  if (!connection ||
      (connect(connection.get(), AsGeneric(address), address.size) != 0 && errno != EINPROGRESS)) {
    return absl::UnavailableError(os::ErrnoError("cannot connect").message());
  }
  ASSIGN_OR_RETURN(std::unique_ptr<Tls> tls, Tls::Call(connection.get(), std::move(credential)));
  return Channel(std::move(connection), options, std::move(tls));
}

absl::StatusOr<Channel> AnswerOverTls(os::Fd socket, SecretFinder find, Liveness liveness,
                                      ChannelOptions options, std::string opening) {
  TuneTcp(socket.get(), liveness);
  ASSIGN_OR_RETURN(std::unique_ptr<Tls> tls,
                   Tls::Answer(socket.get(), std::move(find), std::move(opening)));
  return Channel(std::move(socket), options, std::move(tls));
}

bool IsRefusal(const absl::Status& failure) {
  return absl::EndsWith(failure.message(), ErrnoError(ECONNREFUSED, "").message());
}

std::optional<std::string> OwnHostTowards(const std::string& host_and_port) {
  for (const TcpAddress& peer : Resolve(host_and_port).value_or(std::vector<TcpAddress>())) {
    // Connecting a datagram socket only chooses its route.
    const os::Fd probe(socket(peer.storage.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (connect(probe.get(), AsGeneric(peer), peer.size) == 0) return OwnHost(probe.get());
  }
  return std::nullopt;
}

std::optional<std::string> OwnHost(int socket) {
  TcpAddress own = {.size = sizeof own.storage};
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&own.storage), &own.size) != 0)
    return std::nullopt;
  return NumericHost(own);
}

std::string PeerHost(int socket) {
  TcpAddress peer = {.size = sizeof peer.storage};
  if (getpeername(socket, reinterpret_cast<sockaddr*>(&peer.storage), &peer.size) != 0) {
    return "a host that has left";
  }
  return NumericHost(peer);
}

bool IsAllAcknowledged(int socket) {
  int unacknowledged = 0;
  return ioctl(socket, SIOCOUTQ, &unacknowledged) != 0 || unacknowledged == 0;
}

}  // namespace hpcsched::io
