#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "base/duration.h"
#include "base/size.h"
#include "base/status_macros.h"
#include "options/values.h"
#include "submit/options/job_options.h"
#include "submit/options/job_values.h"

namespace hpcsched::cli {
namespace {

constexpr int64_t kTopPriority = 4'294'967'293;

template <auto kMember>
constexpr auto kSetJobText = TextIn<&JobOptions::job, kMember>;
template <auto kMember, auto kParse>
constexpr auto kSetJobValue = SetIn<&JobOptions::job, kMember, kParse>;
template <auto kMember, auto kValue = true>
constexpr auto kEnableInJob = EnableIn<&JobOptions::job, kMember, kValue>;

// Slurm first says how much of the text it could read.
absl::StatusOr<absl::Time> ParseJobMoment(absl::string_view option, absl::string_view text) {
  absl::StatusOr<absl::Time> moment = ParseFutureMoment(option, text);
  if (moment.ok()) return moment;
  constexpr size_t kLongestMoment = 40;
  size_t read = std::min(text.size(), kLongestMoment);
  while (read > 0 && !ParseFutureMoment(option, text.substr(0, read)).ok()) --read;
  return Verbatim(absl::StrCat(kBadMomentLine, read, "): ", text, "\n", moment.status().message()));
}

absl::StatusOr<absl::Time> ParseBegin(absl::string_view text) {
  return ParseJobMoment("begin", text);
}

absl::StatusOr<absl::Time> ParseDeadline(absl::string_view text) {
  return ParseJobMoment("deadline", text);
}

absl::StatusOr<absl::Duration> ParseLeastTime(absl::string_view text) {
  return ParseTimeLimit("time-min", text);
}

absl::StatusOr<uint32_t> ParsePriority(absl::string_view text) {
  if (absl::StartsWith(text, "-")) return Verbatim("Priority must be >= 0");
  ASSIGN_OR_RETURN(const int64_t priority, absl::EqualsIgnoreCase(text, "top")
                                               ? kTopPriority
                                               : ParseInteger(text, 0, kTopPriority));
  return static_cast<uint32_t>(priority);
}

absl::StatusOr<bool> ParseKillOnInvalid(absl::string_view text) {
  return AsSpecification("kill-on-invalid-dep", ParseYesOrNo(text));
}

absl::Status SetWarningSignal(JobOptions& options, absl::string_view value) {
  ASSIGN_OR_RETURN(options.job.warning_signal, ParseWarningSignal(value));
  const size_t colon = value.find(':');
  if (colon != absl::string_view::npos && value.find_first_of("Rr") < colon) {
    options.warnings.emplace_back(
        "the R of --signal has no effect: no job runs into a reservation that it may not use");
  }
  return absl::OkStatus();
}

absl::Status SetSegment(JobOptions& options, absl::string_view value) {
  ASSIGN_OR_RETURN(options.job.segment_size, ParsePositive("segment", value));
  return absl::OkStatus();
}

absl::Status SetSwitches(JobOptions& options, absl::string_view value) {
  const std::pair<absl::string_view, absl::string_view> parts = absl::StrSplit(value, '@');
  ASSIGN_OR_RETURN(options.job.max_switches, ParsePositive("switches", parts.first));
  if (parts.second.empty()) return absl::OkStatus();
  return Assign<&JobRequest::max_switch_wait, ParseDuration>(options.job, parts.second);
}

// An unset shell variable must not send the job to the default partition.
absl::StatusOr<std::vector<std::string>> ParsePartitionNames(absl::string_view text) {
  if (text.find_first_not_of(',') != absl::string_view::npos) return ParseList(text);
  return RefusedJob(
      "Invalid partition name specified\ninvalid partition specified: (null); "
      "--partition has an empty value");
}

absl::StatusOr<std::string> ParseAccountName(absl::string_view text) {
  return absl::AsciiStrToLower(text);
}

// Slurm passes over blanks, empty items and a throttle that is no number.
absl::Status SetArray(JobOptions& options, absl::string_view value) {
  const std::string compact = absl::StrReplaceAll(value, {{" ", ""}, {"\t", ""}});
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(compact, absl::MaxSplits('%', 1));
  std::string& array = options.job.array;
  array = absl::StrJoin(absl::StrSplit(parts.first, ',', absl::SkipEmpty()), ",");
  if (array.empty()) {
    return RefusedJob("Invalid job array specification\n--array names no index");
  }
  if (ParseInteger(parts.second, 0, INT32_MAX).ok()) {
    absl::StrAppend(&array, "%", parts.second);
  } else if (absl::StrContains(compact, '%')) {
    options.warnings.push_back(
        absl::StrCat("--array=", value, " is not throttled, as no number follows the %"));
  }
  return absl::OkStatus();
}

absl::Status SetMailTypes(JobOptions& options, absl::string_view value) {
  ASSIGN_OR_RETURN(MailChoice choice, AddMailTypes(options.job.mail_types, value));
  options.job.mail_types = std::move(choice.types);
  if (!choice.complaint.empty())
    options.warnings.push_back(absl::StrCat("--mail-type: ", choice.complaint));
  return absl::OkStatus();
}

constexpr Option<JobOptions> kSchedulingRows[] = {
    {.name = "partition",
     .letter = 'p',
     .argument = Required("NAMES"),
     .env = "*PARTITION",
     .help = "run in whichever of these partitions is free first",
     .apply = kSetJobValue<&JobRequest::partitions, ParsePartitionNames>},
    {.name = "account",
     .letter = 'A',
     .argument = Required("NAME"),
     .env = "*ACCOUNT",
     .help = "charge the job to this account",
     .apply = kSetJobValue<&JobRequest::account, ParseAccountName>},
    {.name = "qos",
     .letter = 'q',
     .argument = Required("NAMES"),
     .env = "*QOS",
     .help = "run with this quality of service, or with whichever of several starts the job first",
     .apply = kSetJobText<&JobRequest::qos>},
    {.name = "reservation",
     .argument = Required("NAMES"),
     .env = "*RESERVATION",
     .help = "run in this reservation, or in the one of several that now offers the earliest start",
     .apply = kSetJobText<&JobRequest::reservation>},
    {.name = "licenses",
     .letter = 'L',
     .argument = Required("LIST"),
     .help = "take NAME[:COUNT] of each licence",
     .apply = kSetJobValue<&JobRequest::licenses, ParseLicenses>},
    {.name = "time-min",
     .argument = Required("TIME"),
     .help = "accept a limit as short as TIME to start sooner",
     .apply = kSetJobValue<&JobRequest::min_time_limit, ParseLeastTime>},
    {.name = "begin",
     .letter = 'b',
     .argument = Required("WHEN"),
     .help = "start no sooner than WHEN, such as 16:00, now+1hour or 2030-01-20T12:34",
     .apply = kSetJobValue<&JobRequest::begin, ParseBegin>},
    {.name = "deadline",
     .argument = Required("WHEN"),
     .help = "drop the job if it cannot end by WHEN",
     .apply = kSetJobValue<&JobRequest::deadline, ParseDeadline>},
    {.name = "signal",
     .argument = Required("[B:]SIG[@S]"),
     .env = "*SIGNAL",
     .help =
         "send SIG to the steps, or with B: to the script, S seconds (60) before the time limit",
     .apply = SetWarningSignal},
    {.name = "dependency",
     .letter = 'd',
     .argument = Required("LIST"),
     .env = "srun:SLURM_DEPENDENCY",
     .help = "wait for afterok:ID, afterany:ID, afternotok:ID, after:ID[+MINUTES], aftercorr:ID or "
             "singleton; a comma needs all of them, a ? any",
     .apply = kSetJobText<&JobRequest::dependency>},
    {.name = "kill-on-invalid-dep",
     .argument = Required("yes|no"),
     .commands = kSbatch,
     .help = "cancel the job once its dependency cannot be met",
     .apply = kSetJobValue<&JobRequest::kill_on_invalid_dependency, ParseKillOnInvalid>},
    {.name = "hold",
     .letter = 'H',
     .help = "wait for scontrol release",
     .apply = kEnableInJob<&JobRequest::hold>},
    {.name = "nice",
     .argument = Optional("N"),
     .help = "lower the job's priority by N (100)",
     .apply = kSetJobValue<&JobRequest::nice, ParseNice>},
    {.name = "priority",
     .argument = Required("N|TOP"),
     .help = "set the job's priority (administrators only)",
     .apply = kSetJobValue<&JobRequest::priority, ParsePriority>},
    {.name = "array",
     .letter = 'a',
     .argument = Required("INDICES"),
     .commands = kSbatch,
     .env = "*ARRAY_INX",
     .help = "submit one job for each index, as in 0-9:2,15%4, which runs four at a time",
     .apply = SetArray},
    {.name = "requeue",
     .commands = kSbatch,
     .env = "*REQUEUE",
     .help = "run the job again after a node's failure or a preemption",
     .apply = kEnableInJob<&JobRequest::requeue>},
    {.name = "no-requeue",
     .commands = kSbatch,
     .env = "*NO_REQUEUE",
     .help = "never run the job twice",
     .apply = kEnableInJob<&JobRequest::requeue, false>},
    {.name = "prefer",
     .argument = Required("FEATURES"),
     .help = "use nodes with these features if they are free",
     .apply = kSetJobText<&JobRequest::preferred_features>},
    {.name = "batch",
     .argument = Required("FEATURES"),
     .commands = kSbatch,
     .env = "*BATCH",
     .help = "run the script on a node with these of the --constraint's features",
     .apply = kSetJobText<&JobRequest::batch_features>},
    {.name = "contiguous",
     .help = "use consecutive nodes",
     .apply = kEnableInJob<&JobRequest::contiguous>},
    {.name = "spread-job",
     .env = "*SPREAD_JOB",
     .help = "spread the tasks over as many nodes as possible",
     .apply = kEnableInJob<&JobRequest::spread>},
    {.name = "use-min-nodes",
     .env = "*USE_MIN_NODES",
     .help = "prefer the low end of a range of nodes",
     .apply = kEnableInJob<&JobRequest::use_min_nodes>},
    {.name = "segment",
     .argument = Required("N"),
     .env = "*SEGMENT_SIZE",
     .help = "take nodes in groups of N, each within one block of topology/block",
     .apply = SetSegment},
    {.name = "switches",
     .argument = Required("N[@TIME]"),
     .env = "*REQ_SWITCH",
     .help = "wait up to TIME for nodes under at most N switches",
     .apply = SetSwitches},
    {.name = "comment",
     .argument = Required("TEXT"),
     .help = "attach TEXT to the job",
     .apply = kSetJobText<&JobRequest::comment>},
    {.name = "extra",
     .argument = Required("TEXT"),
     .help = "pass TEXT to the job and the site's prolog and epilog, as SLURM_JOB_EXTRA",
     .apply = kSetJobText<&JobRequest::extra>},
    {.name = "wckey",
     .argument = Required("KEY"),
     .env = "*WCKEY",
     .help = "record this workload key",
     .apply = kSetJobText<&JobRequest::wckey>},
    {.name = "mail-type",
     .argument = Required("EVENTS"),
     .help = "send mail on BEGIN, END, FAIL, REQUEUE, TIME_LIMIT or ALL",
     .apply = SetMailTypes},
    {.name = "mail-user",
     .argument = Required("ADDRESS"),
     .help = "send that mail to ADDRESS",
     .apply = kSetJobText<&JobRequest::mail_user>},
};

}  // namespace

constinit const OptionTable kSchedulingOptions = kSchedulingRows;

}  // namespace hpcsched::cli
