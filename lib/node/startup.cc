#include "node/startup.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "base/status_macros.h"
#include "base/text_file.h"
#include "config/locate.h"
#include "config/settings.h"
#include "io/net/socket.h"
#include "node/daemon.h"
#include "node/setup.h"
#include "os/file.h"
#include "os/limits.h"
#include "os/machine.h"
#include "os/signals.h"
#include "os/spawn.h"

namespace hpcsched::node {
namespace {

// A node's connection, a supervisor's link, and that link's other end or a caller on their way.
constexpr uint64_t kDescriptorsPerNode = 4;
constexpr uint64_t kSpareDescriptors = 64;

// A second daemon would take the socket, by which steps, supervisors and commands find the first.
absl::StatusOr<os::Fd> LockSocketFolder(const std::string& folder) {
  RETURN_IF_ERROR(os::MakeDirectories(folder, 0755));
  ASSIGN_OR_RETURN(os::Fd lock,
                   os::Open(NodeSocket(folder) + ".lock", O_RDWR | O_CREAT | O_NOFOLLOW, 0600));
  ASSIGN_OR_RETURN(const bool locked, os::TryLock(lock.get()));
  if (locked) return lock;
  return absl::FailedPreconditionError(absl::StrCat(
      "another node daemon is using ", folder, "; one daemon can host several nodes, see --nodes"));
}

}  // namespace

absl::Status RunDaemon(const DaemonOptions& options) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  RETURN_IF_ERROR(os::CheckProcessDescriptors());
  umask(022);  // Supervisors read their cgroups as the job's user.
  ASSIGN_OR_RETURN(os::Fd signals, os::CatchSignals({SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR2}));
  os::Log log;
  io::EventLoop loop;
  ASSIGN_OR_RETURN(const std::unique_ptr<Network> network,
                   Network::Join(loop, log, options.config_file));
  if (network && !network->AwaitConfig(signals, options.lifeline)) return absl::OkStatus();
  const std::string& file = network ? network->config_file() : options.config_file;
  ASSIGN_OR_RETURN(ConfigPtr written, LoadConfig(file));
  ASSIGN_OR_RETURN(JoinRequest join, JoinRequestFor(options));
  Membership membership(loop, log, network.get(), *written, std::move(join));
  ASSIGN_OR_RETURN(const bool goes_on,
                   membership.AwaitFirstAnswer(*written, signals, options.lifeline));
  if (!goes_on) return absl::OkStatus();
  // The leader may have sent other files meanwhile.
  if (network && membership.IsInUse(*written)) {
    ASSIGN_OR_RETURN(written, LoadConfig(file));
  }
  ASSIGN_OR_RETURN(ConfigPtr config, membership.AddTo(written));
  ASSIGN_OR_RETURN(Roster roster, RosterFor(options, options.nodes, *config, network != nullptr));
  RETURN_IF_ERROR(OpenNodeLog(*config, roster, log));
  LogLostRules(*config, log);
  RETURN_IF_ERROR(
      os::RaiseOpenFileLimit(roster.nodes.size() * kDescriptorsPerNode + kSpareDescriptors));
  RETURN_IF_ERROR(os::RaiseProcessLimit(0));
  ASSIGN_OR_RETURN(std::string boot_id, os::BootId());
  ASSIGN_OR_RETURN(Spool spool,
                   Spool::Open(PathFor(roster, SettingsOf(*config).daemons.spool_dir)));
  const std::string socket_dir = SettingsOf(*config).daemons.socket_dir;
  ASSIGN_OR_RETURN(const os::Fd socket_lock, LockSocketFolder(socket_dir));
  ASSIGN_OR_RETURN(os::Fd listener, io::Listen(NodeSocket(socket_dir)));
  const std::string pid_file = options.pid_file.empty()
                                   ? PathFor(roster, SettingsOf(*config).daemons.node_pid_file)
                                   : options.pid_file;
  if (!pid_file.empty())
    RETURN_IF_ERROR(WriteIntoFile(pid_file, absl::StrCat(getpid(), "\n"), 0644));

  Containment containment = ContainmentFor(options, *config, spool, roster, log);
  SpawnerClient spawner(loop, log,
                        {.program = options.spawner_program,
                         .lifeline = options.lifeline,
                         .cluster_cgroup = containment.root() ? containment.root()->path() : "",
                         .over_tcp = network != nullptr});
  IdleSupervisors idle_supervisors(loop);
  io::WorkerPool cleaner(1, 1);
  DaemonContext context{.loop = loop,
                        .log = log,
                        .spool = spool,
                        .spawner = spawner,
                        .idle_supervisors = idle_supervisors,
                        .cleaner = cleaner,
                        .config = std::move(config),
                        .containment = std::move(containment),
                        .boot_id = std::move(boot_id),
                        .node_socket = NodeSocket(socket_dir),
                        .started = absl::Now(),
                        .claims_reboot = options.claims_reboot};
  absl::Status status = spawner.Start();
  if (status.ok()) {
    status = HostNodes(options, context,
                       {.network = network.get(),
                        .membership = membership,
                        .listener = std::move(listener),
                        .signals = std::move(signals),
                        .written = std::move(written),
                        .roster = std::move(roster)});
  }
  if (context.containment.root())
    context.containment.root()->Remove();  // Unless jobs run on in it.
  if (!pid_file.empty()) unlink(pid_file.c_str());
  return status;
}

}  // namespace hpcsched::node
