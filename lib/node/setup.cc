#include "node/setup.h"

#include <absl/strings/str_cat.h>

#include "base/path.h"
#include "base/text_file.h"
#include "config/local_files.h"
#include "config/locate.h"
#include "config/settings.h"
#include "os/file.h"
#include "os/machine.h"

namespace hpcsched::node {

void LogLostRules(const Config& config, os::Log& log) {
  for (const ConfigNote& note : config.notes()) {
    if (note.refused) log.Error(note.ToString());
  }
}

absl::Status OpenNodeLog(const Config& config, const Roster& roster, os::Log& log) {
  const DaemonSettings& daemons = SettingsOf(config).daemons;
  return log.Configure(PathFor(roster, daemons.node_log_file), daemons.node_log_level);
}

absl::StatusOr<Roster> RosterFor(const DaemonOptions& options, const std::string& wanted,
                                 const Config& config, bool may_be_empty) {
  const bool has_cgroups = !options.without_cgroups && SettingsOf(config).cgroup.enabled;
  return DrawUpRoster(config, wanted, has_cgroups ? CpusForJobs(options.delegated_cgroup) : "",
                      may_be_empty);
}

Containment ContainmentFor(const DaemonOptions& options, const Config& config, const Spool& spool,
                           const Roster& roster, os::Log& log) {
  Containment containment =
      options.without_cgroups || !SettingsOf(config).cgroup.enabled
          ? Containment(absl::StrCat(
                "CPU, memory and device limits (",
                options.without_cgroups ? "--no-cgroups" : "CgroupPlugin=disabled", ")"))
          : Containment::Open(spool.cluster_id(), roster.tenancy, options.delegated_cgroup);
  if (!containment.not_enforced().empty() && !roster.nodes.empty())
    log.Info("not enforced: " + containment.not_enforced());
  return containment;
}

absl::Status ListNodeNames(const Config& config, const Roster& roster) {
  const std::string& sockets = SettingsOf(config).daemons.socket_dir;
  if (BaseName(sockets) != kSocketFolder) return absl::OkStatus();
  const std::string host = os::ShortHostName();
  std::string names;
  for (const FittedNode& fitted : roster.nodes) {
    if (fitted.node.name != host) absl::StrAppend(&names, fitted.node.name, "\n");
  }
  const std::string file = JoinPath(DirName(sockets), kNodeNamesFile);
  return names.empty() ? os::RemoveTree(file) : WriteFile(file, names);
}

}  // namespace hpcsched::node
