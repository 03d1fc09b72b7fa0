#include "rest/endpoints/job_fields.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "base/keywords.h"

namespace hpcsched::rest {
namespace {

using Given = std::optional<std::string>;
using Reader = Given (*)(const Fields& job, absl::string_view name);

Given AsText(const Fields& job, absl::string_view name) { return job.Text(name); }
Given AsWord(const Fields& job, absl::string_view name) { return job.Word(name); }
Given AsList(const Fields& job, absl::string_view name) { return job.Joined(name); }
Given AsNumber(const Fields& job, absl::string_view name) { return job.Number(name); }
Given AsCount(const Fields& job, absl::string_view name) { return job.Count(name); }
Given AsMoment(const Fields& job, absl::string_view name) { return job.Moment(name); }

Given AsFlag(const Fields& job, absl::string_view name) {
  const std::optional<bool> flag = job.Flag(name);
  return flag ? Given(*flag ? "yes" : "no") : std::nullopt;
}

Given AsMailTypes(const Fields& job, absl::string_view name) {
  const Given types = job.Joined(name);
  if (!types) return std::nullopt;
  return absl::StrReplaceAll(*types, {{"TIME=100%", "TIME_LIMIT"},
                                      {"TIME=", "TIME_LIMIT_"},
                                      {"%", ""},
                                      {"INVALID_DEPENDENCY", "INVALID_DEPEND"}});
}

// "gres/gpu:a100:2" or "gres/gpu=2", as "a100:2" or "2".
Given AsGpuAmount(const Fields& job, absl::string_view name) {
  const Given text = job.Word(name);
  if (!text) return std::nullopt;
  const std::string plain = absl::StrReplaceAll(*text, {{"gres/", ""}, {"gres:", ""}, {"=", ":"}});
  if (plain == "gpu") return "1";
  if (absl::StartsWith(plain, "gpu:")) return absl::StrReplaceAll(plain, {{"gpu:", ""}});
  job.Fail(name, "it is for gres/gpu alone");
  return std::nullopt;
}

Given AsNodeRange(const Fields& job, absl::string_view name) {
  const Given least = job.Count("minimum_nodes");
  const Given most = job.Count("maximum_nodes");
  if (Given range = job.Word(name)) return range;
  return most ? absl::StrCat(least.value_or("1"), "-", *most) : least;
}

Given AsSwitches(const Fields& job, absl::string_view name) {
  const Given count = job.Count(name);
  const Given seconds = job.Count("wait_for_switch");
  return count && seconds ? absl::StrCat(*count, "@0:", *seconds) : count;
}

Given AsDistribution(const Fields& job, absl::string_view name) {
  const Given size = job.Count("distribution_plane_size");
  const Given how = job.Word(name);
  return size && IsNamed(how.value_or("plane"), "plane") ? "plane=" + *size : how;
}

Given AsWarningSignal(const Fields& job, absl::string_view name) {
  const Given signal = job.Count(name);
  const Given delay = job.Count("kill_warning_delay");
  std::string whom;
  for (const std::string& flag :
       job.List("kill_warning_flags").value_or(std::vector<std::string>())) {
    if (!IsNamed(flag, "BATCH_JOB RESERVATION_JOB"))
      job.Fail("kill_warning_flags", "there are BATCH_JOB and RESERVATION_JOB");
    whom += absl::AsciiStrToUpper(flag.substr(0, 1));
  }
  if (!signal) return std::nullopt;
  return absl::StrCat(whom, whom.empty() ? "" : ":", *signal, delay ? "@" + *delay : "");
}

Given AsMemoryBinding(const Fields& job, absl::string_view name) {
  Given nodes = job.Word(name);
  const Given types = job.Joined("memory_binding_type");
  if (types.value_or("").empty()) return nodes;
  return absl::StrReplaceAll(
      absl::AsciiStrToLower(*types),
      {{"map", "map_mem:" + nodes.value_or("")}, {"mask", "mask_mem:" + nodes.value_or("")}});
}

struct JobField {
  absl::string_view name;
  Reader read;
  absl::string_view option;  // Of sbatch. Empty if a submission reads it by other means.
  absl::string_view key;     // Of `scontrol update`. Empty if it cannot be changed.
};

constexpr auto kJobFieldRows = std::to_array<JobField>({
    {"account", AsWord, "account", "Account"},
    {"account_gather_frequency", AsWord, "acctg-freq"},
    {"admin_comment", AsText, "", "AdminComment"},
    {"array", AsWord, "array"},
    {"batch_features", AsWord, "batch"},
    {"begin_time", AsMoment, "begin", "StartTime"},
    {"burst_buffer", AsWord, "bb"},
    {"cluster_constraint", AsWord, "cluster-constraint"},
    {"clusters", AsWord, "clusters"},
    {"comment", AsText, "comment", "Comment"},
    {"constraints", AsText, "constraint", "Features"},
    {"container", AsWord, "container"},
    {"contiguous", AsFlag, "contiguous", "Contiguous"},
    {"core_specification", AsCount, "core-spec"},
    {"cpu_frequency", AsWord, "cpu-freq"},
    {"cpus_per_task", AsCount, "cpus-per-task", "CPUsPerTask"},
    {"cpus_per_tres", AsGpuAmount, "cpus-per-gpu"},
    {"current_working_directory", AsWord, "chdir", "WorkDir"},
    {"deadline", AsMoment, "deadline", "Deadline"},
    {"delay_boot", AsCount, "delay-boot"},
    {"dependency", AsText, "dependency", "Dependency"},
    {"distribution", AsDistribution, "distribution"},
    {"end_time", AsMoment, "", "EndTime"},
    {"excluded_nodes", AsList, "exclude", "ExcNodeList"},
    {"extra", AsText, "extra", "Extra"},
    {"kill_warning_signal", AsWarningSignal, "signal"},
    {"licenses", AsText, "licenses", "Licenses"},
    {"mail_type", AsMailTypes, "mail-type", "MailType"},
    {"mail_user", AsText, "mail-user", "MailUser"},
    {"mcs_label", AsWord, "mcs-label"},
    {"memory_binding", AsMemoryBinding, "mem-bind"},
    {"memory_per_cpu", AsCount, "mem-per-cpu", "MinMemoryCPU"},
    {"memory_per_node", AsNumber, "mem", "MinMemoryNode"},
    {"memory_per_tres", AsGpuAmount, "mem-per-gpu"},
    {"minimum_cpus", AsCount, "", "NumCPUs"},
    {"minimum_cpus_per_node", AsCount, "mincpus", "MinCPUsNode"},
    {"name", AsWord, "job-name", "Name"},
    {"network", AsWord, "network"},
    {"nice", AsNumber, "nice", "Nice"},
    {"nodes", AsNodeRange, "nodes", "NumNodes"},
    {"ntasks_per_tres", AsCount, "ntasks-per-gpu"},
    {"oom_kill_step", AsCount, "oom-kill-step"},
    {"open_mode", AsList, "open-mode"},
    {"overcommit", AsFlag, "overcommit"},
    {"partition", AsWord, "partition", "Partition"},
    {"prefer", AsText, "prefer", "Prefer"},
    {"priority", AsNumber, "priority", "Priority"},
    {"qos", AsWord, "qos", "QOS"},
    {"reboot", AsFlag, "reboot"},
    {"requeue", AsFlag, "requeue", "Requeue"},
    {"required_nodes", AsList, "nodelist", "ReqNodeList"},
    {"required_switches", AsSwitches, "switches", "Switches"},
    {"reservation", AsText, "reservation", "ReservationName"},
    {"reserve_ports", AsCount, "resv-ports"},
    {"segment_size", AsCount, "segment", "SegmentSize"},
    {"site_factor", AsNumber, "", "SiteFactor"},
    {"sockets_per_node", AsCount, "sockets-per-node", "ReqSockets"},
    {"standard_error", AsWord, "error", "StdErr"},
    {"standard_input", AsWord, "input", "StdIn"},
    {"standard_output", AsWord, "output", "StdOut"},
    {"tasks", AsCount, "ntasks", "NumTasks"},
    {"tasks_per_core", AsCount, "ntasks-per-core"},
    {"tasks_per_node", AsCount, "ntasks-per-node", "TasksPerNode"},
    {"tasks_per_socket", AsCount, "ntasks-per-socket"},
    {"temporary_disk_per_node", AsCount, "tmp", "MinTmpDiskNode"},
    {"thread_specification", AsCount, "thread-spec"},
    {"threads_per_core", AsCount, "threads-per-core", "ReqThreads"},
    {"time_limit", AsNumber, "time", "TimeLimit"},
    {"time_minimum", AsCount, "time-min", "TimeMin"},
    {"tres_bind", AsWord, "tres-bind"},
    {"tres_per_job", AsGpuAmount, "gpus"},
    {"tres_per_node", AsText, "gres", "Gres"},
    {"tres_per_socket", AsGpuAmount, "gpus-per-socket"},
    {"tres_per_task", AsWord, "tres-per-task"},
    {"wait_for_switch", AsCount, "", "wait-for-switch"},
    {"wckey", AsText, "wckey", "WCKey"},
});

struct OptionWord {
  absl::string_view keywords;
  absl::string_view option;
};

constexpr auto kFlagOptions = std::to_array<OptionWord>({
    {"KILL_INVALID_DEPENDENCY", "--kill-on-invalid-dep=yes"},
    {"NO_KILL_INVALID_DEPENDENCY", "--kill-on-invalid-dep=no"},
    {"GRES_BINDING_ENFORCED", "--gres-flags=enforce-binding"},
    {"GRES_BINDING_DISABLED", "--gres-flags=disable-binding"},
    {"SPREAD_JOB", "--spread-job"},
    {"PREFER_MINIMUM_NODE_COUNT", "--use-min-nodes"},
    {"STEPMGR_ENABLED", "--stepmgr"},
    // These only say that another field is given.
    {"EXACT_TASK_COUNT_REQUESTED EXACT_CPU_COUNT_REQUESTED EXACT_MEMORY_REQUESTED", ""},
});

constexpr auto kSharingOptions = std::to_array<OptionWord>({
    {"none exclusive", "--exclusive"},
    {"oversubscribe", "--oversubscribe"},
    {"user", "--exclusive=user"},
    {"mcs", "--exclusive=mcs"},
    {"topo", "--exclusive=topo"},
});

void AddWordOptions(const Fields& job, absl::string_view name, std::span<const OptionWord> known,
                    std::vector<std::string>& options) {
  for (const std::string& word : job.List(name).value_or(std::vector<std::string>())) {
    const auto row = std::ranges::find_if(
        known, [&](const OptionWord& one) { return IsNamed(word, one.keywords); });
    if (row == known.end()) return job.Fail(name, absl::StrCat(word, " is not supported"));
    if (!row->option.empty()) options.emplace_back(row->option);
  }
}

void ReadAbsentFields(const Fields& job) {
  job.Refuse("container_id", "start the container from the job's own command");
  job.Refuse("crontab", "use scrontab");
  job.Refuse("spank_environment", "the options of SPANK plugins are for the commands");
  job.Refuse("selinux_context", "a job runs in its node daemon's context");
  job.Refuse("x11 x11_magic_cookie x11_target_host x11_target_port", "there is no X11 forwarding");
  job.Refuse("minimum_boards_per_node minimum_sockets_per_board tasks_per_board",
             "jobs are not placed by boards");
  job.Refuse("cpu_binding cpu_binding_flags", "give --cpu-bind to srun");
  job.Refuse("power_flags tres_freq", "power is neither measured nor managed");
  job.Refuse("allocation_node_port", "ask for the job's state, or follow the events");
  if (const Given most = job.Count("maximum_cpus"); most && most != job.Count("minimum_cpus"))
    job.RefuseValue("maximum_cpus", "it can only be the same as minimum_cpus");
  if (const std::string what = job.Joined("profile").value_or("");
      !what.empty() && !IsNamed(what, "NOT_SET NONE")) {
    job.RefuseValue("profile", "nothing is sampled");
  }
  job.Ignore("allocation_node_list hetjob_group job_id step_id", "it follows from the request");
  job.Skip("wait_all_nodes");  // Every job does.
}

}  // namespace

std::vector<std::string> OptionsFor(const Fields& job) {
  std::vector<std::string> options;
  for (const JobField& field : kJobFieldRows) {
    if (field.option.empty()) continue;
    const Given value = field.read(job, field.name);
    if (value.value_or("").empty()) continue;
    if (field.read != AsFlag) {
      options.push_back(absl::StrCat("--", field.option, "=", *value));
    } else if (value == "yes" || field.option == "requeue") {
      options.push_back(absl::StrCat(value == "yes" ? "--" : "--no-", field.option));
    }
  }
  if (job.Flag("hold").value_or(false)) options.emplace_back("--hold");
  if (!job.Flag("kill_on_node_fail").value_or(true)) options.emplace_back("--no-kill");
  AddWordOptions(job, "flags", kFlagOptions, options);
  AddWordOptions(job, "shared", kSharingOptions, options);
  job.Refuse("end_time", "give time_limit or deadline");
  job.Refuse("job_id", "the controller chooses it");
  if (!job.Count("required_switches")) job.Refuse("wait_for_switch", "give required_switches too");
  if (!job.Count("kill_warning_signal"))
    job.Refuse("kill_warning_delay kill_warning_flags", "give kill_warning_signal too");
  ReadAbsentFields(job);
  return options;
}

std::vector<cli::KeyedValue> KeysFor(const Fields& job) {
  constexpr absl::string_view kFixed = "it is fixed when the job is submitted";
  constexpr absl::string_view kClearedByZero =
      "minimum_cpus_per_node required_switches temporary_disk_per_node time_minimum";
  std::vector<cli::KeyedValue> keys;
  for (const JobField& field : kJobFieldRows) {
    if (field.key.empty()) {
      job.Refuse(field.name, kFixed);
    } else if (Given value = field.read(job, field.name)) {
      keys.push_back({.key = std::string(field.key), .value = *std::move(value)});
    } else if (IsNamed(field.name, kClearedByZero) && job.Number(field.name) == "0") {
      keys.push_back({.key = std::string(field.key), .value = "0"});
    }
  }
  // A range replaces the job's, so its least would become 1.
  if (!job.Count("minimum_nodes")) job.Refuse("maximum_nodes", "give minimum_nodes too");
  if (const std::string shared = job.Joined("shared").value_or(""); !shared.empty()) {
    if (!IsNamed(shared, "none oversubscribe")) job.Fail("shared", "it is none or oversubscribe");
    keys.push_back({.key = "OverSubscribe", .value = IsNamed(shared, "none") ? "no" : "yes"});
  }
  job.Refuse("script argv environment rlimits flags kill_on_node_fail user_id group_id", kFixed);
  job.Refuse("immediate distribution_plane_size memory_binding_type", kFixed);
  job.Refuse("kill_warning_delay kill_warning_flags", kFixed);
  ReadAbsentFields(job);
  return keys;
}

std::optional<absl::string_view> FieldOfOption(absl::string_view option) {
  const auto* row = std::ranges::find(kJobFieldRows, option, &JobField::option);
  return option.empty() || row == kJobFieldRows.end() ? std::nullopt : std::optional(row->name);
}

}  // namespace hpcsched::rest
