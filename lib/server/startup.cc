#include "server/startup.h"

#include <utility>

#include <absl/time/clock.h>

#include "base/status_macros.h"
#include "config/locate.h"
#include "config/settings.h"
#include "io/net/socket.h"
#include "os/file.h"
#include "os/limits.h"

namespace hpcsched::server {
namespace {

// For the store, the log and site programs.
constexpr uint64_t kSpareDescriptors = 128;
// Changing and storing so many takes a few hundredths of a second.
constexpr size_t kJobsPerTurn = 1000;

}  // namespace

absl::StatusOr<ServerParts> PrepareServer(ConfigPtr config, ControllerOptions options,
                                          std::unique_ptr<store::Store> store) {
  const DaemonSettings daemons = SettingsOf(*config).daemons;
  ServerParts parts = {.store = std::move(store)};

  const uint64_t descriptors = config->node_count() + (2 * kSpareDescriptors);
  // After a reconfigure each node daemon has one more connection, but it may host many nodes.
  if (options.over_tcp) os::RaiseOpenFileLimit(descriptors + config->node_count()).IgnoreError();
  RETURN_IF_ERROR(os::RaiseOpenFileLimit(descriptors));
  parts.limits.connections = os::OpenFileLimit() - kSpareDescriptors;

  ASSIGN_OR_RETURN(parts.slurm_user, FindSlurmUser(daemons.slurm_user));
  options.administrators = parts.slurm_user.administrators;
  parts.lua_filter = MakeLuaFilter(*config, parts.slurm_user.credentials);
  parts.program_filter = options.program.submit_filter;
  options.zone = TimeZone::Local();
  options.has_workers = true;
  options.jobs_per_turn = kJobsPerTurn;
  ASSIGN_OR_RETURN(StoredState stored, parts.store->Load());
  parts.mail = std::move(stored.mail);
  parts.epilogs = std::move(stored.epilogs);
  parts.events = {.last = stored.last_event, .restored = stored.cluster.backed_up.has_value()};
  ASSIGN_OR_RETURN(parts.core, Controller::Create(std::move(config), std::move(options),
                                                  std::move(stored), absl::Now()));
  RETURN_IF_ERROR(os::MakeDirectories(daemons.socket_dir, 0755));
  ASSIGN_OR_RETURN(parts.listener, io::Listen(ControllerSocket(daemons.socket_dir)));
  // Last, since it makes a migration final.
  ASSIGN_OR_RETURN(parts.term, parts.store->BeginTerm());
  return parts;
}

}  // namespace hpcsched::server
