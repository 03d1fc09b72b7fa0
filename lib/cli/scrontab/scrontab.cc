#include "cli/scrontab/scrontab.h"

#include <unistd.h>

#include <csignal>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/cron_schedule.h"
#include "base/path.h"
#include "base/printable.h"
#include "base/status_macros.h"
#include "base/text_file.h"
#include "client/ask.h"
#include "hpcsched/commands.h"
#include "model/environment.h"
#include "options/parser.h"
#include "os/file.h"
#include "os/spawn.h"
#include "os/users.h"
#include "submit/crontab_install.h"

namespace hpcsched::cli {
namespace {

struct ScrontabOptions {
  bool edit = false;
  bool list = false;
  bool remove = false;
  std::optional<std::string> user;
};

constexpr Option<ScrontabOptions> kScrontabRows[] = {
    {.letter = 'e',
     .help = "edit the crontab with $VISUAL or $EDITOR",
     .apply = Enable<&ScrontabOptions::edit>},
    {.letter = 'l', .help = "print the crontab", .apply = Enable<&ScrontabOptions::list>},
    {.letter = 'r',
     .help = "remove the crontab; what runs may finish",
     .apply = Enable<&ScrontabOptions::remove>},
    {.letter = 'u',
     .argument = Required("USER"),
     .help =
         "the crontab of USER: operators may print it, administrators remove it, root replace it",
     .apply = AssignText<&ScrontabOptions::user>},
};

constexpr absl::string_view kExampleCrontab =
    "# Each entry has five times and a command. #SCRON lines above it hold options of sbatch.\n"
    "#\n"
    "#   minute  hour  day of the month  month  day of the week  command\n"
    "#\n"
    "# This one would run at 03:30 from Monday to Friday:\n"
    "#\n"
    "# #SCRON --time=20 --output=tidy.log\n"
    "# 30 3 * * mon-fri ./tidy\n";

// Editors may write UTF-16.
constexpr size_t kMaxCrontabFileBytes = (2 * kMaxCrontabBytes) + 2;

// Asks on the terminal.
bool WantsAnotherEdit(const Console& console) {
  if (::isatty(STDIN_FILENO) == 0) return false;
  console.Plain("Edit it again? (y/n) ");
  std::string answer;
  for (char letter = 0; ::read(STDIN_FILENO, &letter, 1) == 1 && letter != '\n';) {
    if (answer.empty()) answer = letter;
  }
  return absl::EqualsIgnoreCase(answer, "y");
}

absl::Status RunEditor(const std::string& path) {
  const Environment environment = Environment::OfThisProcess();
  absl::string_view editor = environment.Get("VISUAL").value_or("");
  if (editor.empty()) editor = environment.Get("EDITOR").value_or("");
  if (editor.empty()) editor = "vi";
  // Ctrl-C is for the editor.
  const auto on_interrupt = std::signal(SIGINT, SIG_IGN);
  const absl::StatusOr<pid_t> child = os::Spawn(
      {.program = "/bin/sh", .arguments = {"-c", absl::StrCat(editor, " \"$1\""), "sh", path}});
  const absl::StatusOr<int> status = child.ok() ? os::WaitFor(*child) : child;
  std::signal(SIGINT, on_interrupt);
  if (!status.ok() || *status == 0) return status.status();
  return absl::AbortedError(absl::StrCat("the editor ended with ", os::DescribeWaitStatus(*status),
                                         ", so the crontab is as it was"));
}

class Scrontab {
 public:
  Scrontab(const Console& console, UserId user) : console_(console), user_(user) {}

  absl::Status List() {
    ASSIGN_OR_RETURN(const CrontabText crontab, Read());
    const bool is_guarded = user_ != os::CurrentUser() && ::isatty(STDOUT_FILENO) != 0;
    if (crontab.text) return Print(is_guarded ? PrintableLines(*crontab.text) : *crontab.text);
    return absl::NotFoundError("no crontab for " +
                               os::UserName(user_).value_or(absl::StrCat(user_.value())));
  }

  absl::Status Remove() { return Connect().Call(SetCrontabRequest{.user = user_}).status(); }

  // With no path, it is standard input.
  absl::Status InstallFile(const std::optional<std::string>& path) {
    ASSIGN_OR_RETURN(const std::string text,
                     !path || *path == "-"
                         ? ReadDescriptor(STDIN_FILENO, "standard input", kMaxCrontabFileBytes)
                         : ReadFile(*path, kMaxCrontabFileBytes));
    // A bare scrontab in a script must not wipe the table.
    if (!path && absl::StripAsciiWhitespace(text).empty())
      return absl::InvalidArgumentError("standard input is empty; -r removes the crontab");
    RETURN_IF_ERROR(ReadToReplace().status());
    return Install(text);
  }

  absl::Status Edit() {
    ASSIGN_OR_RETURN(const CrontabText crontab, ReadToReplace());
    const std::string before = crontab.text.value_or(std::string(kExampleCrontab));
    ASSIGN_OR_RETURN(const std::string folder, os::MakeTemporaryDirectory("scrontab."));
    const std::string path = JoinPath(folder, "crontab");
    RETURN_IF_ERROR(WriteFile(path, before));
    absl::Status status = EditOnce(path, before);
    while (!status.ok() && !absl::IsAborted(status)) {
      console_.Error(status);
      if (!WantsAnotherEdit(console_))
        return absl::AbortedError("the crontab is as it was, and your edit is in " + path);
      status = EditOnce(path, before);
    }
    status.Update(os::RemoveTree(folder));
    return status;
  }

 private:
  client::Session Connect() const {
    return client::Session({.on_delay = [this](absl::string_view why) { console_.Info(why); }});
  }

  absl::StatusOr<CrontabText> Read() const {
    client::Session session = Connect();
    return client::Ask(session, CrontabQuery{.user = user_});
  }

  absl::StatusOr<CrontabText> ReadToReplace() const {
    if (user_ != os::CurrentUser() && os::CurrentUser() != UserId(0))
      return absl::PermissionDeniedError("only root may replace another user's crontab");
    ASSIGN_OR_RETURN(CrontabText crontab, Read());
    if (crontab.enabled) return crontab;
    return absl::FailedPreconditionError(kScrontabDisabled);
  }

  absl::Status EditOnce(const std::string& path, const std::string& before) {
    RETURN_IF_ERROR(RunEditor(path));
    ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxCrontabFileBytes));
    if (text != before) return Install(text);
    console_.Info("no changes made");
    return absl::OkStatus();
  }

  // The controller learns the user from the connection, so it is a new one.
  absl::Status Install(const std::string& text) {
    const auto install = [&]() -> absl::Status {
      client::Session session = Connect();
      std::vector<std::string> warnings;
      const absl::Status status =
          InstallCrontab(session, user_, text, CrontabPlugins::kLoad, warnings).status();
      for (const std::string& warning : warnings) console_.Warning(warning);
      return status;
    };
    if (user_ == os::CurrentUser()) return install();
    ASSIGN_OR_RETURN(const std::optional<os::User> entry, os::FindUser(user_));
    if (!entry) return absl::NotFoundError(absl::StrCat("there is no user ", user_.value()));
    return os::RunAs(os::LoginCredentials(*entry), install);
  }

  const Console& console_;
  UserId user_;
};

absl::Status RunScrontab(const ScrontabOptions& options, const std::vector<std::string>& files,
                         const Console& console) {
  if (std::ssize(files) + options.edit + options.list + options.remove > 1)
    return absl::InvalidArgumentError("give one of a file, -e, -l and -r");
  std::optional<UserId> user = os::CurrentUser();
  if (options.user) {
    ASSIGN_OR_RETURN(user, os::ResolveUser(*options.user));
    if (!user) return absl::NotFoundError(absl::StrCat("there is no user ", *options.user));
  }
  Scrontab scrontab(console, *user);
  if (options.list) return scrontab.List();
  if (options.remove) return scrontab.Remove();
  if (!files.empty()) return scrontab.InstallFile(files.front());
  if (options.edit || ::isatty(STDIN_FILENO) != 0) return scrontab.Edit();
  return scrontab.InstallFile(std::nullopt);
}

}  // namespace

constinit const CommandSpec kScrontabCommand = {
    .name = "scrontab",
    .operands = "[FILE|-]",
    .summary = "Set, edit, print or remove your table of recurring jobs.",
    .options = kScrontabRows,
    .h_is_help = true,
    .help_notes =
        "An entry is a line with five times, as for cron, or a word such as @daily, and a "
        "command.\n"
        "#SCRON lines above it hold options of sbatch. NAME=VALUE defines $NAME for the commands\n"
        "below. Times are the controller's. It takes ScronParameters=enable in slurm.conf."};

}  // namespace hpcsched::cli

int hpcsched::ScrontabMain(int argc, char** argv) {
  cli::Console console(cli::kScrontabCommand.name);
  cli::ScrontabOptions options;
  const cli::Invocation call =
      cli::ParseCommandLine(cli::kScrontabCommand, cli::Arguments(argc, argv), options, console);
  if (call.exit_code) return *call.exit_code;
  const absl::Status status = cli::RunScrontab(options, call.operands, console);
  return status.ok() ? 0 : console.Fail(status);
}
