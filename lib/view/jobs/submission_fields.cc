// The jobs' field table: the rest of what it was submitted with.
#include <utility>

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "base/duration.h"
#include "select/demand.h"
#include "view/jobs/tables.h"

namespace hpcsched::view {
namespace {

template <typename T>
T BySharing(const JobRequest& request, T exclusive, T user, T topo, T oversubscribe, T usual) {
  if (selection::AsksForExclusiveTopo(request)) return topo;
  if (request.sharing == Sharing::kExclusive) return exclusive;
  if (request.sharing == Sharing::kExclusiveUser) return user;
  return request.sharing == Sharing::kOversubscribe ? oversubscribe : usual;
}

template <BatchStream kStream>
std::string PathOf(const JobRow& job) {
  return StreamPath(job, kStream);
}

absl::Duration SwitchWaitOf(const JobRequest& request) {
  return request.max_switch_wait.value_or(absl::ZeroDuration());
}

std::string SwitchesText(const JobRequest& request) {
  if (!request.max_switches) return "";
  return absl::StrCat(*request.max_switches, "@", FormatLongDuration(SwitchWaitOf(request)));
}

absl::string_view KillOnInvalidText(const JobRequest& request) {
  if (!request.kill_on_invalid_dependency) return "";
  return *request.kill_on_invalid_dependency ? "Yes" : "No";
}

std::string MailUserOf(const Job& job, Display& display) {
  return job.request->mail_user.empty() ? display.User(job.owner->user) : job.request->mail_user;
}

std::string MailEventsText(const JobRequest& request) {
  return absl::StrReplaceAll(absl::StrJoin(request.mail_types, ","),
                             {{"INVALID_DEPEND", "INVALID_DEPENDENCY"},
                              {"TIME_LIMIT", "TIME=100%"},
                              {"TIME_LIMIT_90", "TIME=90%"},
                              {"TIME_LIMIT_80", "TIME=80%"},
                              {"TIME_LIMIT_50", "TIME=50%"}});
}

// As it was given. Errors that go with the output have no file of their own.
template <BatchStream kStream>
absl::string_view PatternOf(const Job& job) {
  const JobRequest& request = *job.request;
  if (!job.batch) return "";
  if (kStream == BatchStream::kError) return request.error;
  if (kStream == BatchStream::kInput) return Or(request.input, "/dev/null");
  return Or(request.output, DefaultOutputPattern(job.array.has_value()));
}

std::string OwnErrorPath(const JobRow& job) {
  return job.detail->job.request->error.empty() ? "" : StreamPath(job, BatchStream::kError);
}

// "cpu=4,gres/gpu=1"
std::string TresPerTaskText(const Resources& asked) {
  std::string text = asked.cpus_per_task ? absl::StrCat("cpu=", *asked.cpus_per_task) : "";
  for (const GresRequest& gres : asked.gres) {
    if (gres.scope != GresScope::kTask) continue;
    absl::StrAppend(&text, text.empty() ? "" : ",", "gres/", gres.name,
                    gres.type.empty() ? "" : ":", gres.type, "=", gres.count);
  }
  return text;
}

std::vector<std::string> JobFlags(const Job& job) {
  const JobRequest& request = *job.request;
  const Resources& asked = request.resources;
  const std::pair<const char*, bool> known[] = {
      {"KILL_INVALID_DEPENDENCY", request.kill_on_invalid_dependency == true},
      {"NO_KILL_INVALID_DEPENDENCY", request.kill_on_invalid_dependency == false},
      {"SPREAD_JOB", request.spread},
      {"PREFER_MINIMUM_NODE_COUNT", request.use_min_nodes},
      {"HETEROGENEOUS_JOB", job.het.has_value()},
      {"EXACT_TASK_COUNT_REQUESTED", asked.tasks.has_value()},
      {"EXACT_CPU_COUNT_REQUESTED", asked.cpus_per_task.has_value()},
      {"JOB_WAS_RUNNING", SummaryOf(job) != nullptr},
      {"CRON_JOB", job.cron != nullptr},
      {"EXACT_MEMORY_REQUESTED", asked.memory_per_node || asked.memory_per_cpu},
      {"DEPENDENT", !request.dependency.empty()}};
  std::vector<std::string> flags;
  for (const auto& [name, set] : known) {
    if (set) flags.emplace_back(name);
  }
  return flags;
}

constexpr JobAttribute kSubmissionFields[] = {
    {kOf<&JobRequest::reservation>,
     {Squeue("Reservation", "RESERVATION", 'v'), Scontrol("Reservation", kOwnLine),
      Sacct("Reservation", 20), Json("resv_name"), SacctJson("reservation.name"),
      Lua("reservation resv_name")},
     {{kAt<&JobRequest::reservation>, "ReservationName", When::kPending, kMaxNameBytes,
       "--reservation"}}},
    {[](const JobRequest& request) {
       return BySharing(request, "NO", "USER", "TOPO", "YES", "OK");
     },
     {Squeue("OverSubscribe", "OVER_SUBSCRIBE", 'h'), Scontrol("OverSubscribe", kNewLine)},
     {{kAt<&JobRequest::sharing>, "OverSubscribe Shared"}}},
    {[](const JobRequest& request) {
       return BySharing(request, "none", "user", "topo", "oversubscribe", "");
     },
     {Json("shared", kAsList)}},
    {kOf<&JobRequest::contiguous>,
     {Squeue("Contiguous", "CONTIGUOUS", 'O'), Scontrol("Contiguous"), Json("contiguous"),
      Lua("contiguous", 16)},
     {{kAt<&JobRequest::contiguous>, "Contiguous"}}},
    {[](const JobRequest& request) { return LicensesText(request.licenses); },
     {Squeue("Licenses", "LICENSES", 'W'), Scontrol("Licenses"), Sacct("Licenses", 10),
      Json("licenses"), SacctJson("licenses"), Lua("licenses")},
     {{kAt<&JobRequest::licenses>, "Licenses", When::kByRule, kMaxNameBytes, "--licenses"}}},
    {kUnused, {Squeue("Network", "NETWORK"), Scontrol("Network"), Json("network")}},
    {kOf<&JobRequest::command>,
     {Squeue("Command", "COMMAND", 'o'), Scontrol("Command", kNewLine), Json("command")},
     {{kAt<&JobRequest::command>, "Command", When::kNever, kMaxEnvironmentBytes, "the command"}}},
    {kOf<&JobRequest::submit_line>,
     {Sacct("SubmitLine", 20), Json("submit_line"), SacctJson("submit_line"), Lua("submit_line")},
     {{kAt<&JobRequest::submit_line>, "SubmitLine", When::kNever, kMaxEnvironmentBytes,
       "the command line"}}},
    {{},
     {},
     {{kAt<&JobRequest::submit_directory>, "SubmitDir", When::kNever, kMaxPathBytes,
       "the folder"}}},
    {kOf<&JobRequest::working_directory>,
     {Squeue("WorkDir", "WORK_DIR", 'Z').Or(""), Scontrol("WorkDir", kNewLine).Or(""),
      Sacct("WorkDir", 20), Json("current_working_directory"), SacctJson("working_directory"),
      Lua("work_dir")},
     {{kAt<&JobRequest::working_directory>, "WorkDir", When::kPendingByOwner, kMaxPathBytes,
       "--chdir"}}},
    {kOf<&JobRequest::admin_comment>,
     {Squeue("admin_comment", "ADMIN_COMMENT"), Scontrol("AdminComment", kOwnLine | kPadded),
      Sacct("AdminComment", 15), Json("admin_comment"), SacctJson("comment.administrator"),
      Lua("admin_comment")},
     {{kAt<&JobRequest::admin_comment>, "AdminComment", When::kAnyTimeByOperator, kMaxTextBytes}}},
    {kOf<&JobRow::cause>,
     {Squeue("system_comment", "SYSTEM_COMMENT", kNoLetter, kBrief),
      Scontrol("SystemComment", kOwnLine | kPadded), Sacct("SystemComment", 15),
      Json("system_comment"), Json("state_description"), SacctJson("comment.system")}},
    {kOf<&JobRequest::comment>,
     {Squeue("Comment", "COMMENT", 'k'), Scontrol("Comment", kOwnLine | kPadded),
      Sacct("Comment", 14), Json("comment"), SacctJson("comment.job"), Lua("comment")},
     {{kAt<&JobRequest::comment>, "Comment", When::kAnyTime, kMaxTextBytes, "--comment"}}},
    {kOf<&JobRequest::extra>,
     {Scontrol("Extra", kOwnLine), Sacct("Extra", 14), Json("extra"), SacctJson("extra"),
      Lua("extra")},
     {{kAt<&JobRequest::extra>, "Extra", When::kAnyTime, kMaxTextBytes, "--extra"}}},
    {kOf<PathOf<BatchStream::kError>>,
     {Squeue("STDERR", "STDERR").Or(kNotApplicable), Scontrol("StdErr", kOwnLine),
      Sacct("StdErr", 20)},
     {{kAt<&JobRequest::error>, "StdErr", When::kPendingByOwner, kMaxPathBytes, "--error"}}},
    {kOf<PathOf<BatchStream::kInput>>,
     {Squeue("STDIN", "STDIN"), Scontrol("StdIn", kOwnLine), Sacct("StdIn", 20),
      Json("stdin_expanded"), SacctJson("stdin_expanded")},
     {{kAt<&JobRequest::input>, "StdIn", When::kPendingByOwner, kMaxPathBytes, "--input"}}},
    {kOf<PathOf<BatchStream::kOutput>>,
     {Squeue("STDOUT", "STDOUT").Or(kNotApplicable), Scontrol("StdOut", kOwnLine),
      Sacct("StdOut", 20), Json("stdout_expanded"), SacctJson("stdout_expanded")},
     {{kAt<&JobRequest::output>, "StdOut", When::kPendingByOwner, kMaxPathBytes, "--output"}}},
    {kOf<&JobRequest::max_switches>,
     {Squeue("ReqSwitch", "REQ_SWITCH").Or("0"), Json("required_switches"),
      Lua("req_switch").Or("0")},
     {{kAt<&JobRequest::max_switches>, "Switches", When::kAnyTime}}},
    {[](const JobRequest& request, Cell& cell) { cell.ShortDuration(SwitchWaitOf(request)); },
     {Squeue("Wait4Switch", "WAIT4SWITCH")},
     {{kAt<&JobRequest::max_switch_wait>, "wait-for-switch", When::kAnyTime}}},
    {{}, {}, {{kAt<&JobRequest::site_factor>, "SiteFactor", When::kAnyTimeByOperator}}},
    {kOf<SwitchesText>, {Scontrol("Switches", kOwnLine)}},
    {kOf<&JobRequest::segment_size>,
     {Squeue("SegmentSize", "SEGMENT_SIZE").Or(kNotApplicable), Scontrol("SegmentSize", kOwnLine),
      Json("segment_size").Or("0"), SacctJson("segment_size").Or("0"), Lua("segment_size", 16)},
     {{kAt<&JobRequest::segment_size>, "SegmentSize"}}},
    {kUnused, {Scontrol("Power", kNewLine).Or("")}},
    {kOf<KillOnInvalidText>,
     {Scontrol("KillOInInvalidDependent", kOwnLine)}},  // As Slurm spells it.
    {[](const JobRequest& request) { return request.spread ? "Yes" : ""; },
     {Scontrol("SpreadJob", kOwnLine)}},
    {kOf<JobFlags>, {Json("flags")}},
    {kOf<CpusPerTresText>,
     {Squeue("cpus-per-tres", "CPUS_PER_TRES").Or(kNotApplicable),
      Scontrol("CpusPerTres", kOwnLine)}},
    {kOf<MemoryPerTresText>,
     {Squeue("mem-per-tres", "MEM_PER_TRES").Or(kNotApplicable), Scontrol("MemPerTres", kOwnLine)}},
    {[](const JobRequest& request) { return ForGpus(request.gpu_bind); },
     {Squeue("tres-bind", "TRES_BIND").Or(kNotApplicable), Scontrol("TresBind", kOwnLine),
      Json("tres_bind")},
     {{kAt<&JobRequest::gpu_bind>, "TresBind", When::kNever, kMaxPathBytes, "--gpu-bind"}}},
    {[](const JobRequest& request) { return ForGpus(request.gpu_frequency); },
     {Squeue("tres-freq", "TRES_FREQ").Or(kNotApplicable), Scontrol("TresFreq", kOwnLine),
      Json("tres_freq")},
     {{kAt<&JobRequest::gpu_frequency>, "TresFreq", When::kNever, kMaxNameBytes, "--gpu-freq"}}},
    {kOf<GresPer<GresScope::kJob>>,
     {Squeue("tres-per-job", "TRES_PER_JOB").Or(kNotApplicable), Scontrol("TresPerJob", kOwnLine)}},
    {kOf<GresPer<GresScope::kNode>>,
     {Squeue("tres-per-node gres", "TRES_PER_NODE", 'b').Or(kNotApplicable),
      Scontrol("TresPerNode", kOwnLine)},
     {{kAt<&Resources::gres>, "Gres TresPerNode"}}},
    {kOf<GresPer<GresScope::kSocket>>,
     {Squeue("tres-per-socket", "TRES_PER_SOCKET").Or(kNotApplicable),
      Scontrol("TresPerSocket", kOwnLine)}},
    {kOf<GresPer<GresScope::kTask>>,
     {Squeue("tres-per-task", "TRES_PER_TASK").Or(kNotApplicable),
      Scontrol("TresPerTask", kOwnLine)}},
    {kOf<MailUserOf>,
     {Json("mail_user"), Lua("mail_user")},
     {{kAt<&JobRequest::mail_user>, "MailUser", When::kAnyTime, kMaxNameBytes, "--mail-user"}}},
    {[](const Job& job, Display& display) {
       return job.request->mail_types.empty() ? "" : MailUserOf(job, display);
     },
     {Scontrol("MailUser", kOwnLine)}},
    {kOf<&JobRequest::mail_types>,
     {Scontrol("MailType", kIfSet)},
     {{kAt<&JobRequest::mail_types>, "MailType", When::kAnyTime, kMaxNameBytes, "--mail-type"}}},
    {[](const Job& job) { return job.cron ? job.cron->schedule : ""; }, {Json("cron")}},
    {[](const Job& job) { return job.cron ? "Yes" : "No"; }, {Squeue("CronJob", "CRON_JOB")}},
    {[](const Job& job) { return job.cron ? "Yes" : ""; }, {Scontrol("CronJob", kOwnLine)}},
    {[](const Job& job) { return job.cron ? absl::StrCat("\"", job.cron->schedule, "\"") : ""; },
     {Scontrol("CrontabSpec", kIfSet)}},
    {kOf<&Resources::tasks_per_gpu>,
     {Scontrol("NtasksPerTRES", kOwnLine), Json("tasks_per_tres", kWrapped).Or("0")}},
    {kUnused,
     {Squeue("AllocSID", "ALLOC_SID").Or("0"), Squeue("BurstBuffer", "BURST_BUFFER"),
      Squeue("BurstBufferState", "BURST_BUFFER_STATE"), Squeue("Container", "CONTAINER"),
      Squeue("ContainerID", "CONTAINER_ID"), Squeue("Profile", "PROFILE").Or("NotSet"),
      Squeue("SelectJobInfo", "", 's').Or("")}},
    {kUnused,
     {Sacct("Container", 19), Json("burst_buffer"), Json("burst_buffer_state"), Json("container"),
      Json("profile", kAsList).Or("NOT_SET"), SacctJson("container")}},
    {[](const Job& job) {
       const RunSummary* run = SummaryOf(job);
       return Or(run != nullptr ? run->listed_reservations : kBlank, job.request->reservation);
     },
     {SacctJson("reservation.requested")}},
    // JSON has these in another form than the text.
    {kOf<PatternOf<BatchStream::kInput>>, {Json("standard_input"), SacctJson("stdin")}},
    {kOf<PatternOf<BatchStream::kOutput>>, {Json("standard_output"), SacctJson("stdout")}},
    {kOf<PatternOf<BatchStream::kError>>, {Json("standard_error"), SacctJson("stderr")}},
    {kOf<OwnErrorPath>, {Json("stderr_expanded"), SacctJson("stderr_expanded")}},
    {kOf<Respelt<CpusPerTresText>>, {Json("cpus_per_tres")}},
    {kOf<Respelt<MemoryPerTresText>>, {Json("memory_per_tres")}},
    {kOf<Respelt<GresPer<GresScope::kJob>>>, {Json("tres_per_job")}},
    {kOf<Respelt<GresPer<GresScope::kNode>>>, {Json("tres_per_node")}},
    {kOf<Respelt<GresPer<GresScope::kSocket>>>, {Json("tres_per_socket")}},
    {kOf<TresPerTaskText>, {Json("tres_per_task")}},
    {kOf<MailEventsText>, {Json("mail_type", kAsList)}},
    {[](const JobRequest& request) { return absl::ToInt64Seconds(SwitchWaitOf(request)); },
     {Json("maximum_switch_wait_time")}},
    {[](const Job& job) {
       return RunOf(job) != nullptr ? LicensesText(job.request->licenses) : "";
     },
     {Json("licenses_allocated")}},
    {kUnused,
     {Json("container_id"), Json("selinux_context"), Json("power.flags", kAsList),
      Json("preemptable_time", kWrapped).Or("0"), SacctJson("used_gres")}},
};

}  // namespace

std::span<const JobAttribute> SubmissionFields() { return kSubmissionFields; }

}  // namespace hpcsched::view
