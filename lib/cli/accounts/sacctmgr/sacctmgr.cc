#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "accounting/editing/clauses.h"
#include "accounting/editing/dump.h"
#include "accounting/records.h"
#include "base/keywords.h"
#include "base/printable.h"
#include "base/status_macros.h"
#include "base/text_file.h"
#include "cli/accounts/commands.h"
#include "cli/accounts/sacctmgr/manager.h"
#include "cli/accounts/sacctmgr/prompt.h"
#include "config/purge_age.h"
#include "hpcsched/commands.h"
#include "options/parser.h"
#include "os/machine.h"

namespace hpcsched {
namespace cli {
namespace accounts {
namespace {

using accounting::Clause;
using Words = std::span<const std::string>;

constexpr size_t kMaxDumpBytes = size_t{8} << 20;

constexpr Option<ManagerOptions> kManagerOptions[] = {
    {.name = "associations",
     .letter = 's',
     .help = "list accounts and users with their associations",
     .apply = Enable<&ManagerOptions::with_associations>},
    {.name = "immediate",
     .letter = 'i',
     .help = "make changes without asking",
     .apply = Enable<&ManagerOptions::immediate>},
    {.name = "oneliner", .letter = 'o', .help = "print each record on one line, as always"},
    {.name = "quiet",
     .letter = 'Q',
     .help = "do not report changes",
     .apply = Enable<&ManagerOptions::quiet>},
    {.name = "readonly",
     .letter = 'r',
     .help = "refuse every change",
     .apply = Enable<&ManagerOptions::read_only>},
};

absl::Status SendEdits(Manager& manager, std::vector<AccountEdit> edits) {
  RETURN_IF_ERROR(CheckMayWrite(manager));
  views::View& view = manager.view;
  const bool asks = !manager.options.immediate;
  EditAccountsRequest request{.edits = std::move(edits), .dry_run = asks};
  ASSIGN_OR_RETURN(const AccountsEdited edited, view.Call(request));
  for (const std::string& warning : edited.warnings) view.console.Warning(warning);
  for (const std::string& line : edited.report) {
    if (asks || !manager.options.quiet) view.out.Line(Printable(line));
  }
  if (!asks) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool confirmed, Confirm(manager));
  request.dry_run = false;
  return confirmed ? view.Call(request).status() : absl::OkStatus();
}

struct EntityWord {
  absl::string_view names;
  AccountEntity entity;
};

constexpr auto kEntityWords = std::to_array<EntityWord>({
    {"Accounts Acct", AccountEntity::kAccount},
    {"Clusters", AccountEntity::kCluster},
    {"Coordinators", AccountEntity::kCoordinator},
    {"QOS", AccountEntity::kQos},
    {"Users", AccountEntity::kUser},
});

absl::Status NoValidEntity(AccountVerb verb) {
  if (verb == AccountVerb::kModify) {
    return AtMargin(
        "No valid entity in modify command\nInput line must include \"Account\", \"Cluster\", "
        "\"Job\", \"QOS\" or \"User\"");
  }
  return AtMargin(absl::StrCat("No valid entity in ", verb == AccountVerb::kAdd ? "add" : "delete",
                               " command\nInput line must include \"Account\", \"Cluster\", "
                               "\"Coordinator\", \"QOS\", or \"User\""));
}

template <AccountVerb kVerb>
absl::Status EditEntities(Manager& manager, Words words) {
  if (words.empty()) return NoValidEntity(kVerb);
  if (kVerb == AccountVerb::kModify && Abbreviates(words.front(), "Jobs"))
    return ModifyJobs(manager, words.subspan(1));
  const EntityWord* entity = accounting::FindRow(kEntityWords, words.front());
  if (entity == nullptr) return NoValidEntity(kVerb);
  return SendEdits(
      manager,
      {{.verb = kVerb, .entity = entity->entity, .words = {words.begin() + 1, words.end()}}});
}

struct FileWords {
  std::string cluster;
  std::string file;
  bool clean = false;
};

// A word that stands alone goes to `alone`.
absl::StatusOr<FileWords> ParseFileWords(Words words, std::string FileWords::* alone) {
  FileWords parsed;
  for (const std::string& word : words) {
    const Clause clause = Clause::Of(word);
    if (Abbreviates(clause.key, "File")) {
      parsed.file = clause.value;
    } else if (Abbreviates(clause.key, "Cluster")) {
      parsed.cluster = clause.value;
    } else if (IsNamed(word, "clean") && alone == &FileWords::file) {
      parsed.clean = true;
    } else if (clause.key.empty() && (parsed.*alone).empty()) {
      parsed.*alone = clause.value;
    } else {
      return accounting::UnknownOption(clause);
    }
  }
  return parsed;
}

absl::Status DumpBook(Manager& manager, Words words) {
  ASSIGN_OR_RETURN(FileWords wanted, ParseFileWords(words, &FileWords::cluster));
  ASSIGN_OR_RETURN(const AccountsView site, manager.view.Ask(AccountsQuery{}));
  if (!wanted.cluster.empty() && absl::AsciiStrToLower(wanted.cluster) != site.cluster_name) {
    return absl::InvalidArgumentError(absl::StrCat("Cluster ", wanted.cluster, " doesn't exist."));
  }
  ASSIGN_OR_RETURN(const accounting::AccountBook book, accounting::BookFrom(site.records));
  const std::string text = accounting::FormatDump(book, site.cluster_name);
  if (wanted.file == "-" || wanted.file == "/dev/stdout") {
    manager.view.out.Write(text);
    return absl::OkStatus();
  }
  if (wanted.file.empty()) {
    wanted.file = absl::StrCat("./", site.cluster_name, ".cfg");
    manager.view.console.Info(absl::StrCat("No filename given, using ", wanted.file, "."));
  }
  const absl::Status written = WriteIntoFile(wanted.file, text);
  return written.ok() ? written : absl::InvalidArgumentError(written.message());
}

absl::Status LoadBook(Manager& manager, Words words) {
  ASSIGN_OR_RETURN(const FileWords wanted, ParseFileWords(words, &FileWords::file));
  if (wanted.file.empty())
    return absl::InvalidArgumentError("No filename given, specify one with file=''");
  const absl::StatusOr<std::string> text = ReadTextFile(wanted.file, kMaxDumpBytes);
  if (!text.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("Unable to read \"", words.front(),
                     "\": ", absl::StripPrefix(text.status().message(), wanted.file + ": ")));
  }
  ASSIGN_OR_RETURN(std::vector<AccountEdit> edits,
                   accounting::ParseDump(*text, wanted.file, wanted.cluster));
  if (wanted.clean) edits.insert(edits.begin(), {.verb = AccountVerb::kClean});
  return SendEdits(manager, std::move(edits));
}

absl::Status PurgeJobs(Manager& manager, Words words) {
  const Clause clause = words.size() == 2 ? Clause::Of(words.back()) : Clause();
  if (!Abbreviates(clause.key, "PurgeJobAfter") || !Abbreviates(words.front(), "dump")) {
    return absl::UnimplementedError(
        "Only 'archive dump PurgeJobAfter=AGE' is supported. It writes no archive: 'hpcsched "
        "backup' copies the history.");
  }
  RETURN_IF_ERROR(CheckMayWrite(manager));
  ASSIGN_OR_RETURN(const absl::Duration age, ParsePurgeAge(clause.value));
  if (!manager.options.immediate) {
    manager.view.out.Line(absl::StrCat(" Purging the jobs that ended more than ", clause.value,
                                       " ago, without an archive"));
    ASSIGN_OR_RETURN(const bool confirmed, Confirm(manager));
    if (!confirmed) return absl::OkStatus();
  }
  return manager.view.Call(PurgeHistoryRequest{age}).status();
}

// For a word that does what an option does.
absl::Status RunOption(Manager& manager, const std::string& option) {
  const Invocation call = ParseCommandLine(kSacctmgrCommand, std::span(&option, 1), manager.options,
                                           manager.view.console);
  return call.exit_code.value_or(0) == 0 ? absl::OkStatus()
                                         : absl::UnknownError("It could not be printed.");
}

// The controller does what slurmdbd would, and scripts look for that name.
absl::Status PingKeeper(Manager& manager, Words /*words*/) {
  views::View& view = manager.view;
  const absl::Time asked = view.link.Now();
  const absl::StatusOr<ClusterView> cluster = view.link.Ping();
  const bool named = cluster.ok() && !cluster->controller_host.empty();
  view::ControllerPing ping{named ? cluster->controller_host : os::ShortHostName(), cluster.ok(),
                            view.link.Now() - asked};
  for (const KnownController& known : view.link.Controllers().controllers) {
    if (known.role == ControllerRole::kLeading) ping.host = known.name;
  }
  if (manager.options.syntax) {
    if (cluster.ok()) view.cluster = cluster->cluster_name;
    view.Write(*manager.options.syntax,
               [&](DocumentTarget target) { WriteStorePings({&ping, 1}, target); });
  } else {
    view.out.Line(
        absl::StrCat("slurmdbd(primary) at ", ping.host, " is ", ping.responding ? "UP" : "DOWN"));
  }
  return cluster.status();
}

template <bool ManagerOptions::* kOption, bool kValue = true>
absl::Status SwitchOption(Manager& manager, Words /*words*/) {
  manager.options.*kOption = kValue;
  return absl::OkStatus();
}

absl::Status SayNoEffect(Manager& manager, absl::string_view command, absl::string_view why) {
  manager.view.console.Warning(absl::StrCat(command, " has no effect: ", why));
  return absl::OkStatus();
}

struct ManagerCommand {
  absl::string_view names;
  absl::Status (*run)(Manager& manager, Words words);
};

constexpr auto kManagerCommands = std::to_array<ManagerCommand>({
    {"show list", ShowEntities},
    {"add create", EditEntities<AccountVerb::kAdd>},
    {"modify update", EditEntities<AccountVerb::kModify>},
    {"delete remove", EditEntities<AccountVerb::kDelete>},
    {"dump", DumpBook},
    {"load", LoadBook},
    {"archive", PurgeJobs},
    {"reconfigure",
     [](Manager& manager, Words) {
       return SayNoEffect(manager, "reconfigure", "every change counts at once");
     }},
    {"rollup", [](Manager& manager,
                  Words) { return SayNoEffect(manager, "rollup", "usage is always up to date"); }},
    {"clear",
     [](Manager& manager, Words) {
       return SayNoEffect(manager, "clear stats", "sdiag has the statistics, and resets them");
     }},
    {"shutdown",
     [](Manager&, Words) {
       return absl::UnimplementedError(
           "shutdown is not supported: there is no database daemon. 'scontrol shutdown' stops "
           "the controller.");
     }},
    {"ping", PingKeeper},
    {"help", [](Manager& manager, Words) { return RunOption(manager, "--help"); }},
    {"version", [](Manager& manager, Words) { return RunOption(manager, "--version"); }},
    {"exit quit",
     [](Manager& manager, Words) {
       manager.finished = true;
       return absl::OkStatus();
     }},
    {"associations", SwitchOption<&ManagerOptions::with_associations>},
    {"oneliner", [](Manager& manager, Words) { return RunOption(manager, "--oneliner"); }},
    {"quiet", SwitchOption<&ManagerOptions::quiet>},
    {"verbose", SwitchOption<&ManagerOptions::quiet, false>},
    {"readonly", SwitchOption<&ManagerOptions::read_only>},
});

absl::Status RunManagerCommand(Manager& manager, Words words) {
  if (words.empty()) return absl::OkStatus();
  const ManagerCommand* command = accounting::FindRow(kManagerCommands, words.front());
  if (command == nullptr) return AtMargin(absl::StrCat("invalid keyword: ", words.front()));
  if (manager.options.syntax && command->run != ShowEntities && command->run != PingKeeper)
    manager.view.console.Warning(
        absl::StrCat("--json and --yaml have no effect on ", words.front()));
  return command->run(manager, words.subspan(1));
}

int RunTypedCommands(Manager& manager) {
  return RunTypedLines(
      "sacctmgr: ", manager.view.out, manager.finished,
      [&manager](const absl::StatusOr<std::vector<std::string>>& words) {
        return Conclude(manager, words.ok() ? RunManagerCommand(manager, *words) : words.status());
      });
}

}  // namespace

int RunSacctmgr(std::span<const std::string> words, views::View& view) {
  Manager manager{.view = view};
  const Invocation call = ParseCommandLine(kSacctmgrCommand, words, manager.options, view.console);
  if (call.exit_code) return *call.exit_code;
  if (call.operands.empty()) return RunTypedCommands(manager);
  return Conclude(manager, RunManagerCommand(manager, call.operands));
}

}  // namespace accounts

constinit const CommandSpec kSacctmgrCommand = {
    .name = "sacctmgr",
    .operands = "[COMMAND]",
    .summary = "show and change accounts, users and QOS",
    .options = accounts::kManagerOptions,
    .more_options = accounts::kReportOptionTables<accounts::ManagerOptions>,
    .h_is_help = true,
    .help_notes = R"(Commands, which are read from standard input if none is given:
  show account|user|association|qos|cluster|tres|problem|configuration
       [NAMES] [KEY=VALUE...] [format=FIELDS] [withassoc] [withcoord] [tree]
  show event|reservation|transactions [Start=TIME] [End=TIME] [KEY=VALUE...]
  add account NAMES [Parent=ACCOUNT] [Fairshare=N] [LIMIT=VALUE...]
  add user NAMES Account=ACCOUNTS [Partition=NAMES] [QOS=NAMES] [LIMIT=VALUE...]
  add qos NAMES [Priority=N] [Preempt=NAMES] [Flags=FLAGS] [LIMIT=VALUE...]
  add|delete coordinator Account=ACCOUNTS Names=USERS
  modify account|user|qos|cluster NAMES [where KEY=VALUE...] set KEY=VALUE...
  modify job JobID=IDS set Comment=|AdminComment=|DerivedExitCode=VALUE...
  delete account|user|qos NAMES [where KEY=VALUE...]
  dump [file=FILE], load FILE [clean]
  ping
  archive dump PurgeJobAfter=AGE
A value of -1 clears a limit.)"};

}  // namespace cli

int SacctmgrMain(int argc, char** argv) {
  return cli::views::ViewMain(cli::kSacctmgrCommand, cli::accounts::RunSacctmgr, argc, argv);
}

}  // namespace hpcsched
