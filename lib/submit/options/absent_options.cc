#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/duration.h"
#include "options/values.h"
#include "submit/options/gpu_options.h"
#include "submit/options/job_options.h"
#include "submit/options/job_values.h"

namespace hpcsched::cli {
namespace {

constexpr Support kNoPowerControl = WithoutEffect("there is no control of power or frequency");
constexpr Support kNoSampling = WithoutEffect("usage is recorded at a step's end and on request");
constexpr Support kNoSpecialCores =
    WithoutEffect("only slurm.conf sets cores aside for the system");
constexpr Support kNoBurstBuffers = Refused("there are no burst buffers");
constexpr Support kNoLibraryCopies = WithoutEffect("--bcast copies the program alone, as it is");

// A value that Slurm refuses is refused here too, so that a slip does not travel on unseen.
template <const absl::string_view& kSubject, int kLeast>
absl::Status CheckNumber(JobOptions& /*options*/, absl::string_view value) {
  return ParseNumberFor(kSubject, value, kLeast).status();
}
constexpr absl::string_view kCoreSpec = "--core-spec";
constexpr absl::string_view kThreadSpec = "--thread-spec";
constexpr absl::string_view kThreads = "--threads";
constexpr absl::string_view kMessageTimeout = "--msg-timeout";

std::optional<absl::string_view> SpeltAsKnown(absl::string_view word,
                                              std::initializer_list<absl::string_view> known) {
  const auto* found = std::ranges::find_if(
      known, [word](absl::string_view each) { return absl::EqualsIgnoreCase(word, each); });
  return found == known.end() ? std::nullopt : std::optional(*found);
}

absl::Status SetSampling(JobOptions& options, absl::string_view value) {
  for (const absl::string_view item : absl::StrSplit(value, ',')) {
    const size_t equals = item.find('=');
    const bool known =
        equals == absl::string_view::npos ||
        SpeltAsKnown(item.substr(0, equals), {"task", "energy", "network", "filesystem"});
    if (known && ParseInt<0>(item.substr(equals + 1)).ok()) continue;
    return Verbatim(absl::StrCat("Invalid --acctg-freq specification: ", item));
  }
  options.idle.sampling = std::string(value);
  return absl::OkStatus();
}

absl::Status SetProfile(JobOptions& options, absl::string_view value) {
  std::vector<absl::string_view> kinds;
  for (const absl::string_view item : absl::StrSplit(value, ',')) {
    const std::optional<absl::string_view> kind =
        SpeltAsKnown(item, {"All", "None", "Energy", "Task", "Lustre", "Filesystem", "Network"});
    if (!kind) return Verbatim(absl::StrCat("invalid --profile=", value, " option"));
    kinds.push_back(*kind);
  }
  std::ranges::sort(kinds);
  options.idle.profile =
      kinds.front() == "All" ? "Energy,Lustre,Network,Task" : absl::StrJoin(kinds, ",");
  return absl::OkStatus();
}

absl::Status SetCpuFrequency(JobOptions& options, absl::string_view value) {
  std::string text(value);
  for (const absl::string_view item : absl::StrSplit(value, absl::ByAnyChar("-:"))) {
    if (ParseInt<1>(item).ok()) continue;
    const std::optional<absl::string_view> word =
        SpeltAsKnown(item, {"Low", "Medium", "High", "Highm1", "Conservative", "OnDemand",
                            "Performance", "PowerSave", "SchedUtil", "UserSpace"});
    if (!word) {
      return Verbatim(absl::StrCat("unrecognized --cpu-freq argument \"", item,
                                   "\"\nerror: Invalid --cpu-freq argument"));
    }
    text.replace(static_cast<size_t>(item.data() - value.data()), item.size(), word->data(),
                 word->size());
  }
  options.idle.cpu_frequency = text;
  return absl::OkStatus();
}

absl::Status CheckBootDelay(JobOptions& /*options*/, absl::string_view value) {
  return AsSpecification("delay-boot", ParseDuration(value)).status();
}

absl::Status CheckSendingLibraries(JobOptions& /*options*/, absl::string_view value) {
  return AsSpecification("send-libs", ParseYesOrNo(value)).status();
}

constexpr Option<JobOptions> kAbsentRows[] = {
    {.name = "acctg-freq",
     .argument = Required("LIST"),
     .env = "*ACCTG_FREQ",
     .status = kNoSampling,
     .apply = SetSampling},
    {.name = "profile",
     .argument = Required("LIST"),
     .env = "*PROFILE",
     .status = kNoSampling,
     .apply = SetProfile},
    {.name = "cpu-freq",
     .argument = Required("FREQUENCY"),
     .env = "*CPU_FREQ_REQ",
     .status = kNoPowerControl,
     .apply = SetCpuFrequency},
    {.name = "gpu-freq",
     .argument = Required("FREQUENCY"),
     .env = "*GPU_FREQ",
     .status = kNoPowerControl,
     .apply = SetGpuFrequency},
    {.name = "power", .argument = Required("FLAGS"), .env = "*POWER", .status = kNoPowerControl},
    {.name = "core-spec",
     .letter = 'S',
     .argument = Required("N"),
     .env = "*CORE_SPEC",
     .status = kNoSpecialCores,
     .apply = CheckNumber<kCoreSpec, 0>},
    {.name = "thread-spec",
     .argument = Required("N"),
     .env = "*THREAD_SPEC",
     .status = kNoSpecialCores,
     .apply = CheckNumber<kThreadSpec, 1>},
    {.name = "stepmgr",
     .commands = kSbatch | kSalloc,
     .status = WithoutEffect("the controller places every step")},
    {.name = "oom-kill-step",
     .argument = Optional("0|1"),
     .status = WithoutEffect("--kill-on-bad-exit ends a step that loses a task")},
    {.name = "network",
     .argument = Required("TYPE"),
     .env = "*NETWORK",
     .status = WithoutEffect("there are no switch plugins")},
    {.name = "mcs-label",
     .argument = Required("LABEL"),
     .status = WithoutEffect("there are no MCS labels")},
    {.name = "cluster-constraint",
     .argument = Required("FEATURES"),
     .status = WithoutEffect("there are no federations")},
    {.name = "delay-boot",
     .argument = Required("MINUTES"),
     .env = "*DELAY_BOOT",
     .status = WithoutEffect("nodes are never rebooted for a job"),
     .apply = CheckBootDelay},
    {.name = "get-user-env",
     .argument = Optional("SECONDS"),
     .commands = kSalloc,
     .status = WithoutEffect("the command gets salloc's own variables")},
    {.name = "threads",
     .letter = 'T',
     .argument = Required("N"),
     .commands = kSrun,
     .env = "*THREADS",
     .status = WithoutEffect("a launch needs no threads"),
     .apply = CheckNumber<kThreads, 1>},
    {.name = "msg-timeout",
     .argument = Required("SECONDS"),
     .commands = kSrun,
     .status = WithoutEffect("a launch waits until the controller gives a node up"),
     .apply = CheckNumber<kMessageTimeout, 1>},
    {.name = "slurmd-debug",
     .argument = Required("LEVEL"),
     .commands = kSrun,
     .env = "SLURMD_DEBUG",
     .status = WithoutEffect("a step's errors always reach srun")},
    {.name = "compress",
     .argument = Optional("TYPE"),
     .commands = kSrun,
     .env = "*COMPRESS",
     .status = kNoLibraryCopies},
    {.name = "send-libs",
     .argument = Optional("yes|no"),
     .commands = kSrun,
     .env = "*SEND_LIBS",
     .status = kNoLibraryCopies,
     .apply = CheckSendingLibraries},
    {.name = "bcast-exclude",
     .argument = Required("PATHS"),
     .commands = kSrun,
     .env = "*BCAST_EXCLUDE",
     .status = kNoLibraryCopies},
    {.name = "bb", .argument = Required("SPEC"), .env = "*BURST_BUFFER", .status = kNoBurstBuffers},
    {.name = "bbf", .argument = Required("FILE"), .status = kNoBurstBuffers},
    {.name = "container",
     .argument = Required("BUNDLE"),
     .env = "*CONTAINER srun:SRUN_CONTAINER",
     .status = Refused("start the container from the job's own command")},
    {.name = "reboot", .status = Refused("nodes are never rebooted for a job")},

    {.name = "x11",
     .argument = Optional("NODES"),
     .commands = kSrun | kSalloc,
     .status = Refused("there is no X11 forwarding")},
    {.name = "no-allocate",
     .letter = 'Z',
     .commands = kSrun,
     .status = Refused("every task belongs to a job")},
};

}  // namespace

constinit const OptionTable kAbsentOptions = kAbsentRows;

}  // namespace hpcsched::cli
