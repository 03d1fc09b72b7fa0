// TCP, over IPv4 and IPv6. But for the metrics port, nothing but TLS is spoken on it.
#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "io/net/channel.h"
#include "io/net/tls.h"
#include "os/fd.h"

namespace hpcsched::io {

struct TcpAddress {
  sockaddr_storage storage = {};
  socklen_t size = 0;
};

inline constexpr absl::Duration kShortKeepaliveSilence = absl::Seconds(15);

// How soon the kernel gives up on a host that has gone silent.
enum class Liveness {
  kShortKeepalive,  // After kShortKeepaliveSilence: the connection is simply made again.
  kLongKeepalive,   // After 10 min or more: a step would end with it.
};

// "n1:6818" or "[fd00::1]:6818".
std::string JoinHostPort(absl::string_view host, int port);
// All the addresses of such a text. A name may make it wait for the name service.
absl::StatusOr<std::vector<TcpAddress>> Resolve(const std::string& host_and_port);
// For a numeric host alone, so it never waits.
absl::StatusOr<TcpAddress> ParseAddress(const std::string& host, int port);

// A non-blocking listener for Accept, on every address of this host unless one is given.
absl::StatusOr<os::Fd> ListenTcp(int port);
absl::StatusOr<os::Fd> ListenTcp(const TcpAddress& address);

// Begins to connect, and never waits: a failure may show only when the channel receives.
absl::StatusOr<Channel> CallOverTls(const TcpAddress& address, Credential credential,
                                    Liveness liveness, ChannelOptions options = {});
// For an accepted socket. `opening` is as for Tls::Answer.
absl::StatusOr<Channel> AnswerOverTls(os::Fd socket, SecretFinder find, Liveness liveness,
                                      ChannelOptions options = {}, std::string opening = {});

// Whether a call failed because nothing listens at that port.
bool IsRefusal(const absl::Status& failure);

// The numeric address of the other end, for the log.
std::string PeerHost(int socket);
// That of this end, once it has begun to connect.
std::optional<std::string> OwnHost(int socket);
// The numeric address from which this host would call there. Nothing is sent.
std::optional<std::string> OwnHostTowards(const std::string& host_and_port);
// Whether the other host has acknowledged all that was sent. Closing earlier can lose the rest.
bool IsAllAcknowledged(int socket);

}  // namespace hpcsched::io
