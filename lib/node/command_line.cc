#include "node/command_line.h"

#include <getopt.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/path.h"
#include "base/size.h"
#include "base/status_macros.h"
#include "base/version.h"
#include "config/locate.h"
#include "node/hardware/hardware.h"
#include "node/startup.h"
#include "node/supervise/containment.h"
#include "os/fd.h"
#include "os/file.h"
#include "os/machine.h"

namespace hpcsched::node {
namespace {

constexpr absl::string_view kNodeHelp = R"(Usage: hpcsched-node [OPTION]...
Runs the jobs of this machine's node, in the foreground. With hpcsched.key beside slurm.conf it joins
the SlurmctldHost named there, takes its configuration from it, and forwards this host's commands.

  -b, --rebooted         report a reboot, for a RebootProgram that only restarts the daemon
  -C, --describe         print this machine's NodeName= line and exit
  -f, --config=FILE      slurm.conf (default: $SLURM_CONF, or /etc/slurm/slurm.conf)
  -N, --nodes=NODES      host these nodes, or ALL (default: the one with this machine's name)
  -Z, --dynamic          register as a new node, as -C describes this machine
      --conf=KEYS        with -Z: keys of a NodeName= line that replace or add to that description
  -F, --future[=TAG]     take the place of a FUTURE node like this machine, with that feature
      --cgroup=PATH      keep jobs in this delegated cgroup, which may be relative to the daemon's
      --keep-cgroup      do nothing but wait, so that systemd keeps that cgroup while no job runs
      --no-cgroups       use no cgroup, even where one could be had
      --pid-file=FILE    keep the daemon's process id there
      --ready-fd=FD      write "ready", or why not, to FD once the controller knows every node
      --lifeline-fd=FD   kill every job and exit when FD reaches its end
  -h, --help             print this help
  -V, --version          print the version

SIGTERM and SIGINT end the daemon and leave its jobs running; SIGQUIT ends them too.
SIGHUP and SIGUSR2 read the configuration again and reopen SlurmdLogFile.
)";

enum LongOnlyOption {
  kNoCgroupsOption = CHAR_MAX + 1,
  kCgroupOption,
  kConfOption,
  kKeepCgroupOption,
  kPidFileOption,
  kReadyFdOption,
  kLifelineFdOption
};

constexpr std::array<option, 16> kNodeOptions = {
    {{"describe", no_argument, nullptr, 'C'},
     {"rebooted", no_argument, nullptr, 'b'},
     {"config", required_argument, nullptr, 'f'},
     {"nodes", required_argument, nullptr, 'N'},
     {"dynamic", no_argument, nullptr, 'Z'},
     {"conf", required_argument, nullptr, kConfOption},
     {"future", optional_argument, nullptr, 'F'},
     {"cgroup", required_argument, nullptr, kCgroupOption},
     {"keep-cgroup", no_argument, nullptr, kKeepCgroupOption},
     {"no-cgroups", no_argument, nullptr, kNoCgroupsOption},
     {"pid-file", required_argument, nullptr, kPidFileOption},
     {"ready-fd", required_argument, nullptr, kReadyFdOption},
     {"lifeline-fd", required_argument, nullptr, kLifelineFdOption},
     {"help", no_argument, nullptr, 'h'},
     {"version", no_argument, nullptr, 'V'},
     {}}};

absl::StatusOr<int> InheritedDescriptor(const char* text) {
  ASSIGN_OR_RETURN(const int64_t fd, ParseInteger(text, 0, INT_MAX));
  RETURN_IF_ERROR(os::SetCloseOnExec(static_cast<int>(fd)));
  return static_cast<int>(fd);
}

absl::Status PrintNodeLine() {
  ASSIGN_OR_RETURN(const Hardware hardware, DiscoverHardware(CpusForJobs()));
  return os::WriteAll(STDOUT_FILENO,
                      NodeLine(os::ShortHostName(), hardware, FindGpus(/*ask_nvml=*/true)) + "\n");
}

absl::Status ServeNodes(DaemonOptions options, os::Fd& ready) {
  if (options.node_keys && !options.registers)
    return absl::InvalidArgumentError("--conf goes with -Z; --config names slurm.conf");
  if (options.future_feature && (options.registers || !options.nodes.empty()))
    return absl::InvalidArgumentError(
        "with -F the controller chooses the node, so -Z and -N have no place");
  if (options.registers && absl::EqualsIgnoreCase(options.nodes, "ALL"))
    return absl::InvalidArgumentError("-Z needs the names of the nodes, not ALL");
  if (options.config_file.empty()) options.config_file = LocateCluster().config_file;
  ASSIGN_OR_RETURN(const std::string program, os::ProgramPath());
  options.spawner_program = JoinPath(DirName(program), "hpcsched-step");
  options.on_ready = [&ready] {
    if (ready) os::WriteAll(ready.get(), "ready\n").IgnoreError();
    ready.Close();
  };
  return RunDaemon(options);
}

[[noreturn]] void KeepCgroup() {
  // So that a signal by name, meant for the daemon, passes it by.
  prctl(PR_SET_NAME, "hpcsched-jobs");
  while (true) pause();
}

absl::Status RunNodeCommand(int argc, char** argv, os::Fd& ready) {
  DaemonOptions options;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
  for (int letter = 0;
       (letter = getopt_long(argc, argv, "bCf:F::N:hVZ", kNodeOptions.data(), nullptr)) != -1;) {
    switch (letter) {
      case 'C':
        return PrintNodeLine();
      case 'h':
        return os::WriteAll(STDOUT_FILENO, kNodeHelp);
      case 'V':
        return os::WriteAll(STDOUT_FILENO, absl::StrCat("hpcsched ", Version(), "\n"));
      case 'b':
        options.claims_reboot = true;
        break;
      case 'f':
        options.config_file = optarg;
        break;
      case 'N':
        options.nodes = optarg;
        break;
      case 'Z':
        options.registers = true;
        break;
      case kConfOption:
        options.node_keys = optarg;
        break;
      case 'F':
        options.future_feature = optarg != nullptr ? optarg : "";
        break;
      case kCgroupOption:
        options.delegated_cgroup = optarg;
        break;
      case kKeepCgroupOption:
        KeepCgroup();
      case kNoCgroupsOption:
        options.without_cgroups = true;
        break;
      case kPidFileOption:
        options.pid_file = optarg;
        break;
      case kLifelineFdOption: {
        ASSIGN_OR_RETURN(options.lifeline, InheritedDescriptor(optarg));
        break;
      }
      case kReadyFdOption: {
        ASSIGN_OR_RETURN(const int fd, InheritedDescriptor(optarg));
        ready = os::Fd(fd);
        break;
      }
      default:
        return absl::InvalidArgumentError("see hpcsched-node --help");
    }
  }
  if (optind < argc)
    return absl::InvalidArgumentError(absl::StrCat("unexpected argument '", argv[optind], "'"));
  return ServeNodes(std::move(options), ready);
}

}  // namespace

int NodeMain(int argc, char** argv) {
  os::Fd ready;
  const absl::Status status = RunNodeCommand(argc, argv, ready);
  if (status.ok()) return EXIT_SUCCESS;
  if (ready) os::WriteAll(ready.get(), absl::StrCat(status.message(), "\n")).IgnoreError();
  os::WriteAll(STDERR_FILENO, absl::StrCat("hpcsched-node: error: ", status.message(), "\n"))
      .IgnoreError();
  return EXIT_FAILURE;
}

}  // namespace hpcsched::node
