// The dynamic nodes that a daemon hosts. They are in no file, so it asks the controller for them,
// and with -Z or -F it registers first. It keeps the answer, so that a restart needs no controller.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include <absl/status/statusor.h>

#include "hpcsched/config.h"
#include "io/loop/link.h"
#include "node/net/network.h"
#include "node/options.h"
#include "os/fd.h"
#include "os/log/log.h"
#include "protocol/requests.h"

namespace hpcsched::node {

// A connection to the controller, wherever that is. `network` is null in a cluster of one host.
absl::StatusOr<io::Channel> CallController(Network* network, const std::string& socket_dir);

// What the daemon is to ask. With -Z or -F it describes this machine.
absl::StatusOr<JoinRequest> JoinRequestFor(const DaemonOptions& options);

// In each call, `written` is the configuration of the files.
class Membership {
 public:
  Membership(io::EventLoop& loop, os::Log& log, Network* network, const Config& written,
             JoinRequest request);

  // False in a cluster that has no dynamic nodes, where nothing is ever asked.
  bool IsInUse(const Config& written) const;
  // Waits for the first answer, if the daemon's nodes depend on it. False if the daemon is to end.
  absl::StatusOr<bool> AwaitFirstAnswer(const Config& written, const os::Fd& signals,
                                        std::optional<int> lifeline);
  absl::StatusOr<ConfigPtr> AddTo(ConfigPtr written) const;

  void OnChange(std::function<void()> handler) { on_change_ = std::move(handler); }
  // After each change of the daemon's nodes. One that hosts none asks every few seconds.
  void Follow(const Config& written, bool hosts_none);
  // Asks again, unless it has nothing to do with dynamic nodes.
  void Refresh();
  void AskNow() { ask_.Soon(); }

 private:
  bool HostsAll() const;
  bool MayHostDynamicNodes(const Config& written) const;
  void Ask();
  void Pump();
  static absl::StatusOr<JoinReply> ReadAnswer(const wire::Frame& frame);
  void Conclude(absl::StatusOr<JoinReply> answer);
  void Keep(JoinReply answer);

  io::EventLoop& loop_;
  os::Log& log_;
  Network* network_;
  const std::string socket_dir_;
  const bool registers_;
  JoinRequest request_;
  JoinReply known_;
  bool awaited_ = false;
  bool involved_ = false;
  bool polls_ = false;
  absl::Status refusal_;
  std::string last_failure_;
  absl::Duration pause_;
  std::function<void()> on_change_;
  std::optional<io::Link> call_;
  io::Timer ask_;
  io::Timer give_up_;
};

}  // namespace hpcsched::node
