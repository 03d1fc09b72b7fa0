#include "node/listener.h"

#include <utility>

#include "wire/socket.h"

namespace hpcsched::node {

Listener::Listener(EventLoop& loop, os::Log& log, os::Fd socket,
                   std::function<void(os::Fd)> on_connection)
    : loop_(loop),
      log_(log),
      socket_(std::move(socket)),
      on_connection_(std::move(on_connection)),
      listen_again_(loop, [this] { Listen(); }) {
  Listen();
}

void Listener::Listen() {
  listening_.emplace(loop_, socket_.get(), [this] { AcceptSome(); });
}

void Listener::AcceptSome() {
  constexpr int kAcceptsPerTurn = 64;
  for (int count = 0; count < kAcceptsPerTurn; ++count) {
    absl::StatusOr<std::optional<os::Fd>> connection = wire::Accept(socket_.get());
    if (!connection.ok()) {
      log_.Error(connection.status().message());
      listening_.reset();
      listen_again_.After(absl::Milliseconds(250));
      return;
    }
    if (!connection->has_value()) return;
    on_connection_(**std::move(connection));
  }
}

}  // namespace hpcsched::node
