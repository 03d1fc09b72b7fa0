// A node daemon's place in a cluster of several hosts: the key, the controllers, a copy of the
// leader's configuration, and the forwarding for this host's commands.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "config/settings.h"
#include "hpcsched/config.h"
#include "io/net/cluster_key.h"
#include "node/net/controllers.h"
#include "node/net/forwarder.h"
#include "node/net/witnesses.h"

namespace hpcsched::node {

class Network {
 public:
  // Null for a cluster without a key, which is one host. Of `config_file` only SlurmctldHost and
  // SlurmctldPort count.
  static absl::StatusOr<std::unique_ptr<Network>> Join(io::EventLoop& loop, os::Log& log,
                                                       const std::string& config_file);

  // Runs the loop until the leader has sent its configuration. After 3 s a copy that an earlier
  // daemon left will do. False if a signal or the lifeline ends the daemon first.
  bool AwaitConfig(const os::Fd& signals, std::optional<int> lifeline);

  // The copy. It outlasts the daemon, so that a restart needs no controller.
  const std::string& config_file() const { return copy_; }
  uint64_t config_generation() const { return generation_; }
  const io::ClusterKey& key() const { return key_; }
  Controllers& controllers() { return controllers_; }
  Witnesses& witnesses() { return witnesses_; }

  // Called whenever the copy has been written. `new_term` is as for Controllers.
  void OnLeader(std::function<void(bool new_term)> handler) { on_leader_ = std::move(handler); }
  // A connection to the leader, on which a NodeHello is due.
  absl::StatusOr<io::Channel> CallForNode(const std::string& node);
  // The same for a request of the daemon itself.
  absl::StatusOr<io::Channel> CallForRequest();

 private:
  Network(io::EventLoop& loop, os::Log& log, io::ClusterKey key, const DaemonSettings& first,
          std::string own_plugstack);

  void Follow(const Leadership& leadership, bool new_term);
  absl::Status WriteCopy(const ConfigFiles& files) const;

  io::EventLoop& loop_;
  os::Log& log_;
  const io::ClusterKey key_;
  const std::string socket_dir_;
  const std::string copy_;
  const std::string own_plugstack_;  // Where this host may have a plugstack.conf.
  os::Fd lock_;
  uint64_t generation_ = 0;
  std::function<void(bool)> on_leader_;
  Controllers controllers_;
  Witnesses witnesses_;
  Forwarder forwarder_;
};

}  // namespace hpcsched::node
