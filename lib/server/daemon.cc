#include "server/daemon.h"

#include <fcntl.h>
#include <getopt.h>
#include <malloc.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <utility>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "base/status_macros.h"
#include "base/status_prefix.h"
#include "base/text_file.h"
#include "base/version.h"
#include "config/locate.h"
#include "config/refusals.h"
#include "config/settings.h"
#include "os/service_manager.h"
#include "os/signals.h"
#include "os/spawn.h"
#include "server/commit/standby.h"
#include "server/net/gateway.h"
#include "server/startup.h"

namespace hpcsched::server {
namespace {

constexpr absl::string_view kControllerUsage =
    R"(Usage: hpcsched-controller [OPTION]...
Schedules a cluster's jobs, and keeps them in its store. It stays in the foreground.
With a store in PostgreSQL, it stands by while another controller leads.

  -f, --config FILE    slurm.conf; by default the one that the commands would use
      --pid-file FILE  write the process id there, instead of to SlurmctldPidFile
      --ready-fd N     write "ready", or why not, to this descriptor and close it
      --lifeline-fd N  end when the other end of this pipe is closed
  -h, --help           print this
  -V, --version        print the version

SIGHUP reconfigures, SIGUSR2 reopens the log, and SIGTERM ends it. Jobs keep running.
)";

void AnnounceStart(os::Fd& ready, absl::string_view line) {
  if (ready) os::WriteAll(ready.get(), absl::StrCat(line, "\n")).IgnoreError();
  ready.Close();
}

void FollowSignals(io::Watch& watch, const os::Fd& signals, Server& server) {
  watch.WhenReadable([&] {
    while (const std::optional<int> signal = os::NextSignal(signals)) {
      if (signal == SIGHUP) {
        server.Reconfigure();
      } else if (signal == SIGUSR2) {
        server.ReopenLog();
      } else {
        server.Stop();
      }
    }
    FollowSignals(watch, signals, server);
  });
}

absl::Status WritePidFile(const DaemonOptions& options, const Config& config) {
  const std::string file =
      options.pid_file.value_or(SettingsOf(config).daemons.controller_pid_file);
  return file.empty() ? absl::OkStatus() : WriteIntoFile(file, absl::StrCat(getpid(), "\n"), 0644);
}

// The script first runs when the controller serves, since it may call the commands. Among standbys
// a broken one is no reason to leave nobody leading: jobs are then refused until it is mended.
absl::Status CheckLuaFilter(const Config& config, os::Log& log) {
  const DaemonSettings& daemons = SettingsOf(config).daemons;
  if (!HasLuaFilter(config)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const SlurmUser user, FindSlurmUser(daemons.slurm_user));
  absl::Status checked = LuaFilter(config, user.credentials).CheckSyntax();
  if (checked.ok() || !store::IsPostgresLocation(daemons.state_dir)) return checked;
  log.Error(checked.message());
  return absl::OkStatus();
}

// One term. It ends with OK when the daemon is told to end, and as cancelled if it steps down.
absl::Status Lead(const DaemonOptions& options, const ConfigPtr& config,
                  std::unique_ptr<store::Store> store, const std::shared_ptr<const TcpPort>& port,
                  const os::Fd& signals, os::Log& log, os::Fd& ready) {
  RETURN_IF_ERROR(CheckLuaFilter(*config, log));
  RETURN_IF_ERROR(WritePidFile(options, *config));
  ASSIGN_OR_RETURN(ServerParts parts,
                   PrepareServer(config, {.program = options.program, .over_tcp = port != nullptr},
                                 std::move(store)));
  parts.port = port;
  log.Info(absl::StrCat("hpcsched-controller ", Version(), " serves ",
                        parts.core->config()->node_count(), " nodes from store ",
                        parts.term.store_id, ", epoch ", parts.term.epoch));

  absl::Status lost;
  io::EventLoop loop;
  parts.store->WhenLost([&](const absl::Status& cause) {
    loop.Post([&, cause] {
      lost = cause;
      loop.Stop();
    });
  });
  Server server(loop, log, std::move(parts));
  io::Watch signal_watch(loop, signals.get());
  FollowSignals(signal_watch, signals, server);
  std::optional<io::Watch> lifeline;
  if (options.lifeline_fd && lifeline.emplace(loop, *options.lifeline_fd).ok()) {
    lifeline->WhenReadable([&] {
      unlink(ControllerSocket(SettingsOf(*config).daemons.socket_dir).c_str());
      server.Stop();
    });
  }
  AnnounceStart(ready, "ready");
  os::NotifyStatus("leading");
  os::NotifyReady();
  loop.Run();
  if (server.outcome().ok() && server.stepped_down())
    return absl::CancelledError("a standby is to take over");
  if (server.outcome().ok()) return lost;
  return WithPrefix("a commit failed: ", server.outcome());
}

absl::Status ServeCluster(const DaemonOptions& options, os::Log& log, os::Fd& ready) {
  // Before any thread starts. A write past a file size limit then fails as a full disk does.
  ASSIGN_OR_RETURN(const os::Fd signals,
                   os::CatchSignals({SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR2}));
  for (const int ignored : {SIGPIPE, SIGXFSZ}) (void)std::signal(ignored, SIG_IGN);
  RETURN_IF_ERROR(os::CheckProcessDescriptors());

  ASSIGN_OR_RETURN(ConfigPtr config, LoadConfigToServe(options.config_file));
  const DaemonSettings daemons = SettingsOf(*config).daemons;
  RETURN_IF_ERROR(log.Configure(daemons.controller_log_file, daemons.controller_log_level));
  ASSIGN_OR_RETURN(const std::shared_ptr<const TcpPort> port, OpenTcpPort(*config, log));
  std::optional<StandingBy> standing_by;
  const auto stand_by = [&] {
    if (!standing_by) standing_by.emplace(port, daemons);
    os::NotifyStatus("standing by");
    os::NotifyReady();
    if (const absl::Status noted = WritePidFile(options, *config); !noted.ok())
      log.Error(noted.message());
    AnnounceStart(ready, "ready");
  };
  bool stepped_down = false;
  while (true) {
    ASSIGN_OR_RETURN(std::unique_ptr<store::Store> store,
                     AwaitLead(daemons, log,
                               {.signals = signals,
                                .lifeline_fd = options.lifeline_fd,
                                .on_standing_by = stand_by,
                                .lets_others_first = stepped_down}));
    standing_by.reset();
    if (store == nullptr) return absl::OkStatus();
    // The file may have changed since the start. A broken one is no reason to leave nobody leading.
    if (store::IsPostgresLocation(daemons.state_dir)) {
      const absl::StatusOr<ConfigPtr> newer = LoadConfigToServe(options.config_file);
      if (!newer.ok())
        log.Error(absl::StrCat("the configuration stays as it was: ", newer.status().message()));
      config = newer.value_or(config);
    }
    absl::Status outcome = Lead(options, config, std::move(store), port, signals, log, ready);
    stepped_down = absl::IsCancelled(outcome);
    const bool lost = absl::IsUnavailable(outcome) && store::IsPostgresLocation(daemons.state_dir);
    if (!stepped_down && !lost) return outcome;
    log.Write(lost ? LogLevel::kError : LogLevel::kInfo,
              absl::StrCat("no longer leading: ", outcome.message()));
  }
}

int RefuseArguments(absl::string_view cause) {
  absl::FPrintF(stderr, "hpcsched-controller: %s (see --help)\n", cause);
  return 2;
}

// Otherwise each listing of a deep queue gets its megabytes anew from the kernel, page by page.
void KeepRoomForReplies() {
  constexpr int kLargestReplyBytes = 4 << 20;
  mallopt(M_MMAP_THRESHOLD, kLargestReplyBytes);
  mallopt(M_TRIM_THRESHOLD, 4 * kLargestReplyBytes);
}

}  // namespace

int RunController(const DaemonOptions& options) {
  os::Fd ready(options.ready_fd.value_or(-1));
  os::Log log;
  const absl::Status outcome = ServeCluster(options, log, ready);
  if (outcome.ok()) {
    log.Info("stopped");
    return 0;
  }
  log.Error(outcome.message());
  if (!log.is_on_standard_error())
    absl::FPrintF(stderr, "hpcsched-controller: %s\n", outcome.message());
  AnnounceStart(ready, outcome.message());
  return 1;
}

int ControllerMain(int argc, char** argv, const std::function<int(const DaemonOptions&)>& run) {
  KeepRoomForReplies();
  static constexpr std::array<option, 7> kOptions = {
      {{"config", required_argument, nullptr, 'f'},
       {"pid-file", required_argument, nullptr, 'p'},
       {"ready-fd", required_argument, nullptr, 'r'},
       {"lifeline-fd", required_argument, nullptr, 'l'},
       {"help", no_argument, nullptr, 'h'},
       {"version", no_argument, nullptr, 'V'},
       {}}};
  DaemonOptions options;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread so far.
  for (int letter = 0;
       (letter = getopt_long(argc, argv, "f:hV", kOptions.data(), nullptr)) != -1;) {
    if (letter == 'f') {
      options.config_file = optarg;
    } else if (letter == 'p') {
      options.pid_file = optarg;
    } else if (letter == 'r' || letter == 'l') {
      int fd = 0;
      if (!absl::SimpleAtoi(optarg, &fd) || !os::SetCloseOnExec(fd).ok()) {
        return RefuseArguments(absl::StrCat("'", optarg, "' is not an open descriptor"));
      }
      (letter == 'r' ? options.ready_fd : options.lifeline_fd) = fd;
    } else if (letter == 'h' || letter == 'V') {
      absl::PrintF("%s", letter == 'h' ? std::string(kControllerUsage)
                                       : absl::StrCat("hpcsched-controller ", Version(), "\n"));
      return 0;
    } else {
      return 2;  // getopt_long has said why.
    }
  }
  if (optind < argc)
    return RefuseArguments(absl::StrCat("unexpected argument '", argv[optind], "'"));
  if (options.config_file.empty()) options.config_file = LocateCluster().config_file;
  return run(options);
}

}  // namespace hpcsched::server
