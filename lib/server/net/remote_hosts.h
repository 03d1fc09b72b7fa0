// What a leader does for other hosts: it takes their nodes and users in, gives them its
// configuration, and tells callers the way to a step.
#pragma once

#include <cstdint>
#include <memory>

#include "config/parts.h"
#include "core/controller.h"
#include "hpcsched/config.h"
#include "protocol/network.h"
#include "server/net/connections.h"
#include "server/net/gateway.h"
#include "store/store.h"

namespace hpcsched::server {

class RemoteHosts {
 public:
  RemoteHosts(io::EventLoop& loop, os::Log& log, std::shared_ptr<const TcpPort> port,
              store::Term term, const Config& config, Connections& connections);

  // Sends the files out if they have been read anew. Gives the generation that the hosts will have.
  uint64_t Share(const Config& config);
  Route FindRoute(const RouteQuery& query, UserId user, const Controller& core) const;

 private:
  void Admit(io::Channel channel, Introduction who);

  const store::Term term_;
  Connections& connections_;
  std::shared_ptr<const config::FlatFiles> shared_files_;
  uint64_t generation_ = 0;
  Gateway gateway_;
};

}  // namespace hpcsched::server
