#include "server/net/remote_hosts.h"

#include <utility>

#include <absl/strings/str_cat.h>

#include "config/settings.h"
#include "hpcsched/hostlist.h"
#include "io/net/tcp.h"
#include "os/machine.h"
#include "os/users.h"

namespace hpcsched::server {

RemoteHosts::RemoteHosts(io::EventLoop& loop, os::Log& log, std::shared_ptr<const TcpPort> port,
                         store::Term term, const Config& config, Connections& connections)
    : term_(std::move(term)),
      connections_(connections),
      gateway_(loop, log, std::move(port), std::bind_front(&RemoteHosts::Admit, this)) {
  Share(config);
}

uint64_t RemoteHosts::Share(const Config& config) {
  if (shared_files_ == ConfigAccess::PartsOf(config).files) return generation_;
  shared_files_ = ConfigAccess::PartsOf(config).files;
  gateway_.SendHello({Leadership{
      .store_id = term_.store_id,
      .epoch = term_.epoch,
      .config_generation = ++generation_,
      .config = {shared_files_->slurm, shared_files_->gres, shared_files_->topology,
                 shared_files_->cgroup, shared_files_->job_container, shared_files_->plugstack},
      .host = os::ShortHostName(),
      .socket_dir = SettingsOf(config).daemons.socket_dir}});
  return generation_;
}

void RemoteHosts::Admit(io::Channel channel, Introduction who) {
  if (who.purpose == CallPurpose::kNode) {
    // Whoever has the cluster's key is as good as the controller's own user.
    connections_.Admit(std::move(channel), os::CurrentUser(), os::CurrentGroup(), {});
    return;
  }
  connections_.Admit(std::move(channel), who.user, who.group, std::move(who.groups),
                     std::bind_front(&Gateway::TakeBack, &gateway_));
}

Route RemoteHosts::FindRoute(const RouteQuery& query, UserId user, const Controller& core) const {
  const Config& config = *core.config();
  const absl::StatusOr<std::vector<std::string>> names =
      ExpandHostlist(query.node_list, config.node_count());
  if (!names.ok()) return {.refusal = names.status()};
  absl::StatusOr<StepKey> key = gateway_.key().ForStep(user, query.run, query.step);
  if (!key.ok()) return {.refusal = key.status()};
  Route route{.key = *std::move(key)};
  for (const std::string& name : *names) {
    const std::optional<NodeIndex> index = config.FindNode(name);
    if (!index) return {.refusal = absl::NotFoundError(absl::StrCat("there is no node ", name))};
    route.addresses.push_back(io::JoinHostPort(core.AddressOf(*index), config.node(*index).port));
  }
  return route;
}

}  // namespace hpcsched::server
