// What the nodes that one daemon hosts have in common.
#pragma once

#include <string>

#include "hpcsched/config.h"
#include "io/loop/event_loop.h"
#include "io/loop/worker_pool.h"
#include "model/node_status.h"
#include "node/supervise/containment.h"
#include "node/supervise/idle_supervisors.h"
#include "node/supervise/spawner_client.h"
#include "node/supervise/spool.h"
#include "os/log/log.h"

namespace hpcsched::node {

struct DaemonContext {
  io::EventLoop& loop;
  os::Log& log;
  Spool& spool;
  SpawnerClient& spawner;
  IdleSupervisors& idle_supervisors;
  io::WorkerPool& cleaner;  // Removes large trees of files.
  ConfigPtr config;
  Containment containment;
  std::string boot_id;
  std::string node_socket;
  absl::Time started;
  bool claims_reboot = false;  // It gives `started` as the time when the machine booted.
};

// Its load and free memory as they are now, with what never changes.
NodeMachine DescribeMachine(const DaemonContext& context);

}  // namespace hpcsched::node
