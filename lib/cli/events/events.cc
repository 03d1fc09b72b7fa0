// `hpcsched events`.
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "cli/hpcsched/subcommands.h"
#include "cli/views/filters.h"
#include "hpcsched/client.h"
#include "options/parser.h"
#include "os/users.h"
#include "view/json/event_lines.h"

namespace hpcsched::cli {
namespace {

constexpr size_t kPrintedTogetherBytes = 64 << 10;

struct EventsOptions {
  EventFilter filter;
  std::optional<EventCursor> after;
  bool json = false;
  bool oldest = false;
  bool selects_jobs = false;
  bool with_nodes = false;
};

// An empty list, as from a variable that was never set, must not stand for every job.
absl::StatusOr<std::vector<std::string>> ParseJobList(EventsOptions& options,
                                                      absl::string_view text) {
  options.selects_jobs = true;
  ASSIGN_OR_RETURN(std::vector<std::string> items, ParseList(text));
  if (items.empty()) return absl::InvalidArgumentError("the list is empty");
  return items;
}

absl::Status AddEventJobs(EventsOptions& options, absl::string_view text) {
  ASSIGN_OR_RETURN(const std::vector<std::string> items, ParseJobList(options, text));
  for (const std::string& item : items) {
    uint32_t id = 0;
    if (!absl::SimpleAtoi(item, &id)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "'", item,
          "' is not a job's id; that of an array or a heterogeneous job stands for all of it"));
    }
    options.filter.ids.emplace_back(id);
  }
  return absl::OkStatus();
}

absl::Status AddEventUsers(EventsOptions& options, absl::string_view text) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ParseJobList(options, text));
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const std::optional<UserId> user, os::ResolveUser(name));
    if (!user) return absl::InvalidArgumentError(absl::StrCat("there is no user ", name));
    options.filter.users.push_back(*user);
  }
  return absl::OkStatus();
}

absl::Status SetEventStates(EventsOptions& options, absl::string_view text) {
  options.selects_jobs = true;
  ASSIGN_OR_RETURN(const StateChoice choice, ParseJobStates(text));
  if (choice.selects_nothing()) return absl::InvalidArgumentError("no job is ever in those states");
  options.filter.states = choice.states;
  return absl::OkStatus();
}

constexpr Option<EventsOptions> kEventsOptions[] = {
    {.name = "after",
     .argument = Required("CURSOR"),
     .help = "begin after this event, or with the cluster's first for 0, and not from now",
     .apply =
         [](EventsOptions& options, absl::string_view text) {
           uint64_t cursor = 0;
           if (!absl::SimpleAtoi(text, &cursor))
             return absl::InvalidArgumentError(absl::StrCat("'", text, "' is not a cursor"));
           options.after = EventCursor(cursor);
           return absl::OkStatus();
         }},
    {.name = "oldest",
     .help = "begin with the oldest event that is kept",
     .apply = Enable<&EventsOptions::oldest>},
    {.name = "json",
     .help = "print a JSON object on each line",
     .apply = Enable<&EventsOptions::json>},
    {.name = "jobs",
     .aliases = "job",
     .letter = 'j',
     .argument = Required("IDS"),
     .help = "only these jobs",
     .apply = AddEventJobs},
    {.name = "user",
     .letter = 'u',
     .argument = Required("USERS"),
     .help = "only the jobs of these users",
     .apply = AddEventUsers},
    {.name = "me",
     .help = "only your own jobs",
     .apply =
         [](EventsOptions& options, absl::string_view /*value*/) {
           options.selects_jobs = true;
           options.filter.users.push_back(os::CurrentUser());
           return absl::OkStatus();
         }},
    {.name = "states",
     .letter = 't',
     .argument = Required("STATES"),
     .help = "only jobs that are now in these states",
     .apply = SetEventStates},
    {.name = "partition",
     .letter = 'p',
     .argument = Required("NAMES"),
     .help = "only the jobs of these partitions",
     .apply = [](EventsOptions& options, absl::string_view text) -> absl::Status {
       ASSIGN_OR_RETURN(options.filter.partitions, ParseJobList(options, text));
       return absl::OkStatus();
     }},
    {.name = "nodes",
     .letter = 'N',
     .help = "only nodes, beside any jobs that other options select",
     .apply = Enable<&EventsOptions::with_nodes>}};

// Until it fails.
absl::Status PrintEvents(EventsOptions options) {
  options.filter.jobs = options.selects_jobs || !options.with_nodes;
  options.filter.nodes = options.with_nodes || !options.selects_jobs;
  ASSIGN_OR_RETURN(Subscription events, Client().Subscribe({.filter = options.filter,
                                                            .after = options.after,
                                                            .from_oldest = options.oldest}));
  std::string lines;
  while (true) {
    const absl::StatusOr<std::optional<ClusterEvent>> next =
        events.Next(lines.empty() ? absl::InfiniteDuration() : absl::ZeroDuration());
    const std::optional<ClusterEvent> event = next.value_or(std::nullopt);
    if (event && (event->job || event->node))
      lines += options.json ? view::EventAsJson(*event) : view::EventAsText(*event);
    if (!event || lines.size() >= kPrintedTogetherBytes)
      RETURN_IF_ERROR(Print(std::exchange(lines, {})));
    if (absl::IsUnavailable(next.status())) {
      return absl::UnavailableError(
          absl::StrCat(next.status().message(), "\ngo on with --after ", events.cursor().value()));
    }
    RETURN_IF_ERROR(next.status());
  }
}

}  // namespace

constinit const CommandSpec kEventsCommand = {
    .name = "hpcsched events",
    .summary = "print the changes of jobs and nodes as they happen, one a line",
    .options = kEventsOptions,
    .h_is_help = true,
    .help_notes =
        "Each line has its cursor. Give the last one to --after, and nothing is missed or "
        "repeated."};

int EventsSubcommand(std::span<const std::string> words, const Program& /*program*/) {
  Console console(kEventsCommand.name);
  EventsOptions options;
  const Invocation call = ParseCommandLine(kEventsCommand, words, options, console);
  if (call.exit_code) return *call.exit_code;
  const absl::Status refused = views::RefuseOperands(call.operands);
  if (!refused.ok()) return console.Fail(refused);
  return console.Fail(PrintEvents(std::move(options)));
}

}  // namespace hpcsched::cli
