// What the node daemon's command line says.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace hpcsched::node {

struct DaemonOptions {
  std::string config_file;
  // A hostlist, or ALL, which follows a reconfigure. If empty, the node that has this machine's
  // name, or none on a login host.
  std::string nodes;
  std::string spawner_program;
  std::string pid_file;
  // When this descriptor reaches its end, the daemon ends, and every job with it.
  std::optional<int> lifeline;
  // Use no cgroup, even where one could be had.
  bool without_cgroups = false;
  // As for Containment::Open.
  std::string delegated_cgroup;
  // Tell the controller that the machine has just booted.
  bool claims_reboot = false;
  // -Z: the nodes need not be configured, and are described by this machine and by `node_keys`.
  bool registers = false;
  std::optional<std::string> node_keys;
  // -F: host a FUTURE node that is like this machine, and has this feature unless it is empty.
  std::optional<std::string> future_feature;
  // Called once, when the controller has heard from every node.
  std::function<void()> on_ready;
};

}  // namespace hpcsched::node
