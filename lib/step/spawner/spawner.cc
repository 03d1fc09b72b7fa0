#include "step/spawner/spawner.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "io/net/channel.h"
#include "io/net/tls.h"
#include "os/cgroup.h"
#include "os/file.h"
#include "os/process_tree.h"
#include "os/signals.h"
#include "step/spawner/daemon_link.h"
#include "step/spawner/step_processes.h"
#include "step/spawner/work.h"

namespace hpcsched::step {
namespace {

// Comparable with ProcessInfo::started, which is rounded down to a clock tick.
absl::Duration TickSinceBoot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return absl::Floor(absl::DurationFromTimespec(now), absl::Seconds(1) / sysconf(_SC_CLK_TCK));
}

absl::StatusOr<pid_t> ForkPlainly() {
  const pid_t child = fork();
  if (child < 0) return os::ErrnoError("cannot fork a supervisor");
  return child;
}

// Spares each supervisor the calls that would map, grow and trim its memory. Pages that are never
// touched cost nothing.
void KeepHeapInOnePiece() {
  constexpr int kRoomBytes = 1 << 20;
  mallopt(M_MMAP_THRESHOLD, kRoomBytes);
  mallopt(M_TOP_PAD, kRoomBytes);
  mallopt(M_TRIM_THRESHOLD, 4 * kRoomBytes);
}

class Spawner {
 public:
  Spawner(os::Fd lifeline, os::Fd ended_children, std::string cluster_cgroup)
      : requests_(io::Channel(os::Fd(kSpawnerRequestFd), {.accept_descriptors = true})),
        lifeline_(std::move(lifeline)),
        ended_children_(std::move(ended_children)),
        cluster_cgroup_(std::move(cluster_cgroup)) {}

  void Run() {
    bool more_requests = false;
    while (requests_ || lifeline_ || !supervisors_.empty()) {
      std::array<pollfd, 3> events = {{{.fd = lifeline_.get(), .events = POLLIN},
                                       {.fd = requests_ ? requests_->fd() : -1, .events = POLLIN},
                                       {.fd = ended_children_.get(), .events = POLLIN}}};
      if (poll(events.data(), events.size(), more_requests ? 0 : -1) < 0) continue;
      if (events[0].revents != 0) {
        EndEverything();
        return;
      }
      if (events[1].revents != 0 || more_requests) more_requests = ServeRequests();
      if (events[2].revents != 0) Reap();
    }
  }

 private:
  // Returns whether more may wait. A long burst is served in rounds, or the supervisors that ended
  // meanwhile would keep their process ids until none was left.
  bool ServeRequests() {
    constexpr int kForksPerRound = 32;
    for (int count = 0; count < kForksPerRound && requests_; ++count) {
      const absl::StatusOr<std::optional<wire::Frame>> request = requests_->TryReceiveFrame();
      if (request.ok() && !request->has_value()) return false;
      absl::StatusOr<os::Fd> link = request.ok() ? requests_->TakeDescriptor() : request.status();
      if (link.ok()) {
        StartSupervisor(std::string((*request)->payload), *std::move(link));
      } else {
        requests_.reset();
      }
    }
    return requests_.has_value();
  }

  void StartSupervisor(const std::string& cgroup, os::Fd link) {
    const absl::Duration born = TickSinceBoot();
    bool must_move = false;
    const absl::StatusOr<pid_t> child = Fork(cgroup, must_move);
    if (child.ok() && *child != 0) {
      supervisors_[*child] = cgroup.empty() ? std::optional(born) : std::nullopt;
      return;
    }
    absl::Status started = child.status();
    if (started.ok()) {
      os::CloseOtherDescriptors({link.get(), lifeline_.get()});
      if (must_move) started = os::Cgroup(cgroup).Set("cgroup.procs", "0");
      if (started.ok()) CarryOutWork(std::move(link), lifeline_);
    }
    io::Channel daemon(std::move(link));
    ReportNotBegun(daemon, started);
    if (child.ok()) _exit(EXIT_SUCCESS);
  }

  static absl::StatusOr<pid_t> Fork(const std::string& cgroup, bool& must_move) {
    if (!cgroup.empty()) {
      ASSIGN_OR_RETURN(const os::Fd group, os::Open(cgroup, O_PATH | O_DIRECTORY));
      if (absl::StatusOr<pid_t> child = os::ForkInto(group); child.ok()) return child;
      must_move = true;  // An old kernel, or a container that forbids clone3.
    }
    return ForkPlainly();
  }

  void Reap() {
    os::NextSignal(ended_children_);
    std::optional<absl::Duration> orphans_since;
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
      const auto known = supervisors_.extract(child);
      if (known.empty() || !known.mapped() || status == 0) continue;
      orphans_since = std::min(*known.mapped(), orphans_since.value_or(absl::InfiniteDuration()));
    }
    if (orphans_since) KillOrphans(*orphans_since);
  }

  // An older orphan is a service that a prolog started, and is left alone.
  void KillOrphans(absl::Duration since) const {
    constexpr int kRounds = 64;
    std::set<pid_t> killed;
    for (int round = 0; round < kRounds; ++round) {
      const size_t before = killed.size();
      std::set<pid_t> doomed{getpid()};
      for (const os::ProcessInfo& process : os::Descendants(getpid())) {
        if (!doomed.contains(process.parent) || supervisors_.contains(process.pid) ||
            process.started < since)
          continue;
        doomed.insert(process.pid);
        if (killed.insert(process.pid).second) os::SignalExactly(process, SIGKILL);
      }
      if (killed.size() == before) return;
    }
  }

  void EndEverything() const {
    if (!cluster_cgroup_.empty()) os::Cgroup(cluster_cgroup_).Kill();
    StepProcesses(std::nullopt).End(absl::Seconds(10));
    if (!cluster_cgroup_.empty()) os::Cgroup(cluster_cgroup_).Remove();
  }

  std::optional<io::Channel> requests_;
  os::Fd lifeline_;
  os::Fd ended_children_;
  std::string cluster_cgroup_;
  // With the time of birth of those that have no cgroup.
  absl::flat_hash_map<pid_t, std::optional<absl::Duration>> supervisors_;
};

absl::Status RunSpawner(const std::vector<std::string>& arguments) {
  const bool has_lifeline = arguments.size() == 3 && arguments[1] == "lifeline";
  const bool over_tcp = !arguments.empty() && arguments[0] == "serve-tcp";
  if (arguments.empty() || (arguments[0] != "serve" && !over_tcp) ||
      (arguments.size() > 1 && !has_lifeline)) {
    return absl::InvalidArgumentError("this program is started by hpcsched-node, not by hand");
  }
  RETURN_IF_ERROR(os::SetCloseOnExec(kSpawnerRequestFd));
  if (has_lifeline) RETURN_IF_ERROR(os::SetCloseOnExec(kSpawnerLifelineFd));
  os::ResetSignalActions();
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  KeepHeapInOnePiece();
  umask(kSupervisorUmask);
  // Supervisors inherit the mask, so no call to reattach is lost before they listen.
  ASSIGN_OR_RETURN(os::Fd ended_children, os::CatchSignals({SIGCHLD, kReattachSignal}));
  // Once here, rather than 10 ms in every supervisor. OpenSSL draws new random state after a fork.
  if (over_tcp) RETURN_IF_ERROR(io::PrepareTls());
  os::BecomeSubreaper();
  Spawner(has_lifeline ? os::Fd(kSpawnerLifelineFd) : os::Fd(), std::move(ended_children),
          has_lifeline ? arguments[2] : "")
      .Run();
  return absl::OkStatus();
}

}  // namespace

int SpawnerMain(int argc, char** argv) {
  const absl::Status served = RunSpawner({argv + std::min(argc, 1), argv + argc});
  if (served.ok()) return EXIT_SUCCESS;
  os::WriteAll(STDERR_FILENO, absl::StrCat("hpcsched-step: error: ", served.message(), "\n"))
      .IgnoreError();
  return EXIT_FAILURE;
}

}  // namespace hpcsched::step
