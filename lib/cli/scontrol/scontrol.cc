// scontrol's options, its table of commands and its prompt.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "base/status_macros.h"
#include "cli/scontrol/control.h"
#include "cli/views/commands.h"
#include "cli/views/filters.h"
#include "hpcsched/commands.h"
#include "options/help.h"
#include "options/parser.h"
#include "os/users.h"

namespace hpcsched {
namespace cli {
namespace views {
namespace {

constexpr size_t kMaxPromptLineBytes = 1 << 20;

constexpr Option<ControlOptions> kControlOptions[] = {
    {.name = "all",
     .letter = 'a',
     .env = "SCONTROL_ALL",
     .help = "include hidden partitions",
     .apply = Enable<&ControlOptions::hidden>},
    {.name = "details",
     .letter = 'd',
     .help = "show each job's CPUs and devices, node by node",
     .apply = Enable<&ControlOptions::details>},
    {.name = "future",
     .letter = 'F',
     .env = "SCONTROL_FUTURE",
     .help = "include nodes in the state FUTURE",
     .apply = Enable<&ControlOptions::future>},
    {.name = "hide",
     .help = "leave out hidden partitions, which is the default",
     .apply = Enable<&ControlOptions::hidden, false>},
    {.name = "oneliner",
     .letter = 'o',
     .help = "print each record on one line",
     .apply = Enable<&ControlOptions::one_line>},
    {.name = "quiet",
     .letter = 'Q',
     .help = "print only records and errors",
     .apply = Enable<&ControlOptions::quiet>},
    {.name = "uid",
     .letter = 'u',
     .argument = Required("UID"),
     .help = "act as this user; only root may",
     .apply = AssignText<&ControlOptions::user>},
};

constexpr absl::string_view kControlHelp =
    R"(Commands (any letter case; they may be cut short; with none, they are read from a prompt):
  show job|step|node|partition|reservation|licenses|topology [NAME]
  show config|daemons|slurmd, show aliases [HOST]
  show hostnames|hostlist|hostlistsorted LIST
  update JobId=IDS|JobName=NAME|StepId=ID|NodeName=LIST KEY=VALUE...
  create|update|delete PartitionName=NAME|ReservationName=NAME KEY=VALUE...
  create NodeName=LIST State=FUTURE|CLOUD KEY=VALUE..., delete NodeName=LIST
  hold|uhold|release|suspend|resume|top IDS
  requeue [Incomplete] IDS, requeuehold IDS
  notify ID MESSAGE, wait_job ID, completing
  listpids [ID[.STEP]] [NODE], listjobs [NODE], liststeps [NODE], pidinfo PID
  getent [NODE]
  write batch_script ID [FILE|-], write config [FILE]
  reboot [ASAP] [NextState=RESUME|DOWN] [Reason=TEXT] ALL|NODES, cancel_reboot NODES
  power UP|DOWN [ASAP|FORCE] ALL|NODES [Reason=TEXT]
  update SuspendExcNodes|SuspendExcParts|SuspendExcStates[+|-]=LIST
  token [username=NAME] [lifespan=SECONDS]
  setdebug LEVEL, setdebugflags +FLAG|-FLAG..., fsdampeningfactor FACTOR, takeover [INDEX]
  ping, reconfigure, shutdown, version, errnumstr NUMBER, help
  At the prompt: all, hide, details, oneliner, quiet, verbose, !!, exit, quit
)";

template <JobAction kAction>
int Act(Control& control, Words words) {
  return ActOnJobs(control, kAction, words);
}

template <bool ControlOptions::* kOption, bool kValue = true>
int SetOption(Control& control, Words /*words*/) {
  control.options.*kOption = kValue;
  return 0;
}

template <bool kVerbose>
int SetTalk(Control& control, Words /*words*/) {
  control.options.verbose = kVerbose;
  control.options.quiet = !kVerbose;
  return 0;
}

bool HasKey(std::span<const KeyedValue> values, absl::string_view keywords, size_t least) {
  return std::ranges::any_of(
      values, [&](const KeyedValue& value) { return Abbreviates(value.key, keywords, least); });
}

template <Edit kEdit>
int EditSomething(Control& control, Words words) {
  const std::vector<KeyedValue> values = ParseKeyedValues(words);
  // In this order, since a job or a reservation may name a partition too.
  if (kEdit == Edit::kUpdate && HasKey(values, "StepId", 4)) return UpdateSteps(control, values);
  if (kEdit == Edit::kUpdate && HasKey(values, "JobId JobName", 3) &&
      !HasKey(values, "JobDefaults", 4)) {
    return UpdateJobs(control, values);
  }
  if (kEdit == Edit::kUpdate &&
      HasKey(values, "SuspendExcNodes SuspendExcParts SuspendExcStates", 11))
    return UpdateSuspendExclusions(control, values);
  if (HasKey(values, "ReservationName", 3)) return EditReservation(control, kEdit, values);
  if (HasKey(values, "NodeName", 3)) {
    if (kEdit == Edit::kUpdate) return UpdateNodes(control, values);
    return kEdit == Edit::kCreate ? CreateNodes(control, values) : DeleteNodes(control, values);
  }
  if (HasKey(values, "PartitionName", 3)) return EditPartition(control, kEdit, values);
  if (kEdit != Edit::kUpdate) {
    std::string line = absl::StrCat("Invalid ", kEdit == Edit::kCreate ? "creation" : "deletion",
                                    " entity: ", words.front());
    if (kEdit == Edit::kDelete && values.front().bare) {
      line = "Proper format is 'delete <ENTITY>=<ID>' or 'delete <ENTITY> <ID>'";
    }
    return control.view.Fail(absl::InvalidArgumentError(
        absl::StrCat(line, "\nInput line must include \"PartitionName\" or \"Reservation\"")));
  }
  return control.view.Complain(
      "No valid entity in update command\nInput line must include \"NodeName\", "
      "\"PartitionName\", \"Reservation\", \"JobId\", or \"StepId\"");
}

int Reconfigure(Control& control, Words /*words*/) {
  return control.Change("slurm_reconfigure error", ReconfigureRequest{});
}

int Shutdown(Control& control, Words words) {
  if (!words.empty() && !Abbreviates(words.front(), "slurmctld controller", 1)) {
    return control.view.Complain(absl::StrCat("invalid shutdown argument:", words.front()));
  }
  return control.Change("slurm_shutdown error", ShutdownRequest{});
}

int Quit(Control& control, Words /*words*/) {
  control.quit = true;
  return 0;
}

int PrintHelp(Control& control, Words /*words*/) {
  control.view.out.Write(HelpText(kScontrolCommand));
  return 0;
}

int PrintVersion(Control& control, Words /*words*/) {
  control.view.out.Line(absl::StripSuffix(VersionText(), "\n"));
  return 0;
}

int SelectCluster(Control& control, Words words) {
  const absl::StatusOr<ClusterView> cluster = control.view.Ask(ClusterQuery{});
  absl::Status known = cluster.status();
  if (known.ok())
    known = CheckClusters({.clusters = {words.begin(), words.end()}}, cluster->cluster_name);
  return known.ok() ? 0 : control.view.Fail(known);
}

struct ControlCommand {
  absl::string_view keywords;
  size_t least = 0;  // Letters that must be typed.
  size_t min_words = 0;
  std::optional<size_t> max_words;
  int (*run)(Control&, Words) = nullptr;
  absl::string_view why_not;  // For one that has no `run`.
};

constexpr ControlCommand Command(absl::string_view keywords, size_t least, size_t min_words,
                                 std::optional<size_t> max_words, int (*run)(Control&, Words)) {
  return {.keywords = keywords,
          .least = least,
          .min_words = min_words,
          .max_words = max_words,
          .run = run};
}

constexpr std::optional<size_t> kAnyWords;

constexpr ControlCommand kControlCommands[] = {
    Command("all", 2, 0, 0, SetOption<&ControlOptions::hidden>),
    Command("cancel_reboot", 3, 1, 1, CancelReboot),
    Command("cluster", 2, 0, 1, SelectCluster),
    Command("completing", 2, 0, 0, ShowCompleting),
    Command("create", 2, 1, kAnyWords, EditSomething<Edit::kCreate>),
    Command("delete", 3, 1, 2, EditSomething<Edit::kDelete>),
    Command("details", 1, 0, 0, SetOption<&ControlOptions::details>),
    Command("errnumstr", 2, 1, 1, ExplainErrorNumber),
    Command("exit quit", 2, 0, 0, Quit),
    Command("getent", 6, 0, 1, ListJobOwners),
    Command("fsdampeningfactor", 3, 1, 1, SetDampening),
    Command("help", 2, 0, kAnyWords, PrintHelp),
    Command("hide", 2, 0, 0, SetOption<&ControlOptions::hidden, false>),
    Command("hold", 4, 1, kAnyWords, Act<JobAction::kHold>),
    Command("listpids", 1, 0, 2, ListPids),
    Command("listjobs", 5, 0, 1, ListJobs),
    Command("liststeps", 5, 0, 1, ListSteps),
    Command("notify", 1, 2, kAnyWords, Notify),
    Command("oneliner", 1, 0, 0, SetOption<&ControlOptions::one_line>),
    Command("pidinfo", 3, 1, 1, PidInfo),
    Command("ping", 3, 0, 0, Ping),
    Command("power", 2, 1, 4, PowerNodes),
    Command("quiet", 4, 0, 0, SetTalk<false>),
    Command("reboot reboot_nodes", 3, 0, kAnyWords, RebootNodes),
    Command("reconfigure", 3, 0, 0, Reconfigure),
    Command("release", 3, 1, kAnyWords, Act<JobAction::kRelease>),
    Command("requeue", 3, 1, kAnyWords, Act<JobAction::kRequeue>),
    Command("requeuehold", 8, 1, kAnyWords, Act<JobAction::kRequeueHold>),
    Command("resume", 3, 1, kAnyWords, Act<JobAction::kResume>),
    Command("schedloglevel", 3, 1, 1, SetSchedulerLog),
    Command("setdebug", 2, 1, 1, SetDebugLevel),
    Command("setdebugflags", 9, 1, kAnyWords, SetDebugFlags),
    Command("show", 3, 1, kAnyWords, Show),
    Command("shutdown", 8, 0, 1, Shutdown),
    Command("suspend", 2, 1, kAnyWords, Act<JobAction::kSuspend>),
    Command("token", 3, 0, 2, PrintToken),
    Command("takeover", 8, 0, 1, TakeOver),
    Command("top", 3, 1, 1, Act<JobAction::kTop>),
    Command("uhold holdu", 5, 1, kAnyWords, Act<JobAction::kUserHold>),
    Command("update", 1, 1, kAnyWords, EditSomething<Edit::kUpdate>),
    Command("verbose", 4, 0, 0, SetTalk<true>),
    Command("version", 4, 0, 0, PrintVersion),
    Command("wait_job", 2, 1, 1, WaitForJob),
    Command("write", 5, 1, 3, Write),
    {.keywords = "abort", .least = 5, .why_not = "use 'scontrol shutdown'"},
};

int Execute(Control& control, Words words) {
  const std::string& keyword = words.front();
  const ControlCommand* command = FindKeyword(kControlCommands, keyword);
  View& view = control.view;
  if (command == nullptr) return view.Complain(absl::StrCat("invalid keyword: ", keyword));
  if (command->run == nullptr) {
    return view.console.Fail(
        absl::UnimplementedError(absl::StrCat(keyword, " is not supported: ", command->why_not)));
  }
  const Words rest = words.subspan(1);
  if (rest.size() < command->min_words) {
    const bool edits =
        Abbreviates(command->keywords, "create update delete", absl::string_view::npos);
    return view.Complain(edits ? absl::StrCat("too few arguments for ", keyword, " keyword")
                               : absl::StrCat("too few arguments for keyword:", keyword));
  }
  if (command->max_words && rest.size() > *command->max_words) {
    return view.Complain(absl::StrCat("too many arguments for keyword:", keyword));
  }
  return command->run(control, rest);
}

// In "setdebugflags -Steps", what follows the keyword is no option.
std::vector<std::string> WithFlagsAsOperands(Words words) {
  std::vector<std::string> marked(words.begin(), words.end());
  const auto keyword = std::ranges::find_if(
      marked, [](const std::string& word) { return word == "--" || !word.starts_with('-'); });
  if (keyword != marked.end() && Abbreviates(*keyword, "setdebugflags", 9))
    marked.insert(keyword, "--");
  return marked;
}

// False at the end of the input. What is past the limit is dropped, and the line is refused later.
bool ReadPromptLine(std::string& line) {
  line.clear();
  int c = std::getchar();
  for (; c != EOF && c != '\n'; c = std::getchar()) {
    if (line.size() <= kMaxPromptLineBytes) line.push_back(static_cast<char>(c));
  }
  return c != EOF || !line.empty();
}

// Before the first request, as the kernel tells the controller who connects.
absl::Status ActAs(const std::string& name) {
  ASSIGN_OR_RETURN(const std::optional<UserId> id, os::ResolveUser(name));
  if (id == os::CurrentUser()) return absl::OkStatus();
  std::optional<os::User> user;
  if (id) {
    ASSIGN_OR_RETURN(user, os::FindUser(*id));
  }
  if (!user) return absl::NotFoundError(absl::StrCat("--uid=\"", name, "\" invalid"));
  if (os::CurrentUser() != UserId(0))
    return absl::PermissionDeniedError("--uid only permitted by root user");
  return os::BecomeUser(os::LoginCredentials(*user));
}

// Fails if any command did.
int RunPrompt(Control& control) {
  View& view = control.view;
  const bool typed = isatty(STDIN_FILENO) == 1;
  int status = 0;
  std::vector<std::string> last;
  for (std::string line; !control.quit;) {
    view.out.Write("scontrol: ");
    if (!view.out.Flush().ok()) return 1;
    const bool more = ReadPromptLine(line);
    if (!typed || !more) view.out.Line(Printable(absl::StripSuffix(line, "\r")));
    if (!more) break;
    absl::StatusOr<std::vector<std::string>> words =
        line.size() > kMaxPromptLineBytes
            ? absl::InvalidArgumentError("a line can have 1 MiB at most")
            : SplitCommandLine(absl::StripPrefix(line, "\xef\xbb\xbf"));
    if (!words.ok()) {
      status = view.Fail(words.status());
      continue;
    }
    if (words->empty() || words->front().starts_with('#')) continue;
    if (words->front() != "!!") last = *std::move(words);
    if (!last.empty() && Execute(control, last) != 0) status = 1;
  }
  return status;
}

}  // namespace

absl::Status AsDenial(const absl::Status& failure, absl::string_view denial) {
  absl::string_view cause = failure.message();
  if (!absl::IsPermissionDenied(failure) ||
      !absl::ConsumePrefix(&cause, "Access/permission denied"))
    return failure;
  if (!absl::ConsumePrefix(&cause, "\n")) cause = "the job is another user's";
  return absl::PermissionDeniedError(absl::StrCat(denial, "\npermission denied: ", cause));
}

int Control::SayNothing(absl::string_view message, int status) {
  if (!options.quiet) view.out.Line(Printable(message));
  return status;
}

void Control::CountRecords(absl::Time read, size_t count) {
  if (!options.verbose || options.syntax) return;
  view.out.Line(absl::StrCat("last_update_time=", view.display.Moment(read), ", records=", count));
}

int Control::RefuseKey(const KeyedValue& given, absl::string_view cause) {
  return view.Complain(
      absl::StrCat(given.bare ? "Invalid input: " : "Update of this parameter is not supported: ",
                   given.Spelling(), "\nRequest aborted", cause.empty() ? "" : "\n", cause));
}

int Control::Complain(absl::string_view what, const absl::Status& failure) {
  return view.Complain(absl::StrCat(what, ": ", failure.message()));
}

int Control::Change(absl::string_view what, Request request, absl::string_view denial) {
  const absl::StatusOr<DoneReply> done =
      client::Expect<DoneReply>(view.link.Call(std::move(request)));
  if (!done.ok()) return Complain(what, AsDenial(done.status(), denial));
  for (const std::string& warning : done->warnings) view.console.Warning(warning);
  return 0;
}

int RunScontrol(std::span<const std::string> words, View& view) {
  Control control{.view = view};
  const Invocation call =
      ParseCommandLine(kScontrolCommand, WithFlagsAsOperands(words), control.options, view.console);
  if (call.exit_code) return *call.exit_code;
  if (control.options.user) {
    if (const absl::Status acts = ActAs(*control.options.user); !acts.ok()) return view.Fail(acts);
  }
  control.options.verbose = view.console.verbosity() > 0;
  if (!call.common.clusters.empty() && SelectCluster(control, call.common.clusters) != 0) return 1;
  return call.operands.empty() ? RunPrompt(control) : Execute(control, call.operands);
}

}  // namespace views

constinit const CommandSpec kScontrolCommand = {
    .name = "scontrol",
    .operands = "[COMMAND]",
    .summary = "show and change jobs, nodes, partitions and reservations",
    .options = views::kControlOptions,
    .more_options = views::kSharedOptions<views::ControlOptions>,
    .takes_clusters = true,
    .h_is_help = true,
    .help_notes = views::kControlHelp};

}  // namespace cli

int ScontrolMain(int argc, char** argv) {
  return cli::views::ViewMain(cli::kScontrolCommand, cli::views::RunScontrol, argc, argv);
}

}  // namespace hpcsched
