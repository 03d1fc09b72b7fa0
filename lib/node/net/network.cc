#include "node/net/network.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include <absl/strings/str_cat.h>

#include "base/path.h"
#include "base/status_macros.h"
#include "base/text_file.h"
#include "config/locate.h"
#include "config/plugstack.h"
#include "node/net/startup_wait.h"
#include "os/file.h"
#include "os/limits.h"
#include "os/machine.h"
#include "protocol/envelope.h"

namespace hpcsched::node {
namespace {

absl::StatusOr<io::Channel> IntroducedAsDaemon(absl::StatusOr<io::Channel> channel) {
  if (channel.ok()) channel->Queue(Introduction{.purpose = CallPurpose::kNode}, kIntroductionFrame);
  return channel;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Network>> Network::Join(io::EventLoop& loop, os::Log& log,
                                                       const std::string& config_file) {
  absl::StatusOr<io::ClusterKey> key = io::ClusterKey::Load(KeyFileOf(config_file));
  if (absl::IsNotFound(key.status())) return nullptr;
  RETURN_IF_ERROR(key.status());
  RETURN_IF_ERROR(io::PrepareTls());
  RETURN_IF_ERROR(os::RaiseOpenFileLimit(0));
  ASSIGN_OR_RETURN(const ConfigPtr config, LoadConfig(config_file));
  const DaemonSettings& first = SettingsOf(*config).daemons;
  if (first.controllers.empty()) {
    return absl::FailedPreconditionError(config_file + " has no SlurmctldHost to join");
  }
  std::unique_ptr<Network> network(
      new Network(loop, log, *std::move(key), first,
                  AbsolutePath(JoinPath(DirName(config_file), "plugstack.conf"))));
  const std::string folder(DirName(network->copy_));
  RETURN_IF_ERROR(os::MakeDirectories(folder, 0755));
  ASSIGN_OR_RETURN(network->lock_, os::Open(JoinPath(folder, "lock"), O_RDWR | O_CREAT, 0600));
  ASSIGN_OR_RETURN(const bool locked, os::TryLock(network->lock_.get()));
  if (!locked) {
    return absl::FailedPreconditionError("another node daemon is using " + first.socket_dir);
  }
  // So the copy names the same sockets as the file that it stands in for, also as $SLURM_CONF.
  if (first.socket_dir != DaemonSettings().socket_dir &&
      symlink("..", JoinPath(folder, kSocketFolder).c_str()) != 0 && errno != EEXIST) {
    return os::ErrnoError(folder);
  }
  RETURN_IF_ERROR(network->forwarder_.Open());
  return network;
}

Network::Network(io::EventLoop& loop, os::Log& log, io::ClusterKey key, const DaemonSettings& first,
                 std::string own_plugstack)
    : loop_(loop),
      log_(log),
      key_(std::move(key)),
      socket_dir_(first.socket_dir),
      copy_(ConfigCopyFile(socket_dir_)),
      own_plugstack_(std::move(own_plugstack)),
      controllers_(loop, log, key_.daemon(), first, std::bind_front(&Network::Follow, this)),
      witnesses_(loop, key_.daemon(), controllers_),
      // Each command takes two descriptors.
      forwarder_(loop, log, controllers_, ForwarderSocket(socket_dir_), os::OpenFileLimit() / 8) {}

bool Network::AwaitConfig(const os::Fd& signals, std::optional<int> lifeline) {
  OnLeader([this](bool) { loop_.Stop(); });
  const bool goes_on =
      AwaitController(loop_, signals, lifeline, [this] { return PathExists(copy_); });
  OnLeader(nullptr);
  return goes_on;
}

absl::StatusOr<io::Channel> Network::CallForNode(const std::string& node) {
  return IntroducedAsDaemon(controllers_.CallLeaderFor(node));
}

absl::StatusOr<io::Channel> Network::CallForRequest() {
  return IntroducedAsDaemon(controllers_.CallLeader());
}

void Network::Follow(const Leadership& leadership, bool new_term) {
  if (new_term) forwarder_.DropConnections();
  if (leadership.host == os::ShortHostName() && leadership.socket_dir == socket_dir_) {
    forwarder_.Close();
  } else if (const absl::Status opened = forwarder_.Open(); !opened.ok()) {
    log_.Error(opened.message());
  }
  if (const absl::Status written = WriteCopy(leadership.config); !written.ok()) {
    log_.Error(absl::StrCat("cannot keep the controller's configuration: ", written.message()));
  }
  generation_ = leadership.config_generation;
  if (on_leader_) on_leader_(new_term);
}

// Only the daemon's user may read them: a file that came from Slurm can hold passwords.
absl::Status Network::WriteCopy(const ConfigFiles& files) const {
  RETURN_IF_ERROR(WriteFile(JoinPath(DirName(copy_), "gres.conf"), files.gres, 0600));
  RETURN_IF_ERROR(WriteFile(JoinPath(DirName(copy_), "topology.conf"), files.topology, 0600));
  RETURN_IF_ERROR(
      WriteFile(JoinPath(DirName(copy_), "job_container.conf"), files.job_container, 0600));
  const std::string cgroup = JoinPath(DirName(copy_), "cgroup.conf");
  RETURN_IF_ERROR(files.cgroup ? WriteFile(cgroup, *files.cgroup, 0600) : os::RemoveTree(cgroup));
  // Sites install some plugins only where they are needed, so a host's own list comes first.
  RETURN_IF_ERROR(WriteFile(
      JoinPath(DirName(copy_), config::kLeadersPlugstack),
      PathExists(own_plugstack_) ? absl::StrCat("include ", own_plugstack_) : files.plugstack,
      0600));
  return WriteFile(copy_, files.slurm, 0600);
}

}  // namespace hpcsched::node
