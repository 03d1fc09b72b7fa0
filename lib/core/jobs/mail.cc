#include "core/jobs/mail.h"

#include <algorithm>
#include <utility>
#include <variant>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/duration.h"
#include "base/printable.h"
#include "core/state/grants.h"
#include "core/state/records.h"
#include "model/hook_environment.h"
#include "model/job_environment.h"

namespace hpcsched::core {
namespace {

constexpr uint32_t kMailedPercents[] = {50, 80, 90};
constexpr absl::string_view kBegan = "Began";

bool WantsMail(const Job& job, absl::string_view type) {
  return absl::c_linear_search(job.request.bare().mail_types, type);
}

bool IsMailedAsWholeArray(const Job& job) { return job.array && !WantsMail(job, "ARRAY_TASKS"); }

// Mail programs take "-x" for an option, "|x" for a command and "/x" or "+x" for a file, and this
// one runs as SlurmUser.
bool IsPlainAddress(absl::string_view address) {
  const auto starts_word = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  return !address.empty() && starts_word(address.front()) &&
         std::ranges::all_of(
             address, [&](char c) { return starts_word(c) || absl::StrContains(".-+=@", c); });
}

std::vector<absl::string_view> AddressesIn(absl::string_view list) {
  std::vector<absl::string_view> addresses = absl::StrSplit(list, ',', absl::SkipWhitespace());
  for (absl::string_view& address : addresses) address = absl::StripAsciiWhitespace(address);
  return addresses;
}

std::string DefaultAddress(const Identity& owner, absl::string_view domain) {
  const bool whole = domain.empty() || absl::StrContains(owner.name, '@');
  return whole ? owner.name : absl::StrCat(owner.name, "@", domain);
}

std::string RecipientsOf(const Job& job, absl::string_view domain) {
  const std::string& asked = job.request->mail_user;
  const std::string list = asked.empty() ? DefaultAddress(*job.owner, domain) : asked;
  std::vector<absl::string_view> recipients = AddressesIn(list);
  std::erase_if(recipients, [](absl::string_view address) { return !IsPlainAddress(address); });
  return absl::StrJoin(recipients, ",");
}

std::string SubjectStart(const Job& job, bool whole_array) {
  if (!job.array) return absl::StrCat("Slurm Job_id=", job.id.value());
  const uint32_t array = job.array->array.value();
  if (whole_array) return absl::StrCat("Slurm Array Summary Job_id=", array, "_* (", array, ")");
  return absl::StrCat("Slurm Array Task Job_id=", DisplayId(job), " (", job.id.value(), ")");
}

struct Letter {
  absl::string_view event;
  std::string details;
  bool whole_array = false;
  const Allocation* allocation = nullptr;  // Of a run that the job's record no longer has.
  std::vector<std::string> variables;      // Those that only this event has.
};

std::vector<std::string> MailEnvironment(const ClusterState& state, const Job& job,
                                         const Letter& letter) {
  RunFacts facts = FactsOf(state, job);
  AddFactsForHooks(state, job, facts);
  if (letter.allocation != nullptr) facts.cpus_per_node = CpusPerNodeText(*letter.allocation);
  const RunSummary* run = SummaryOf(job);
  if (run == nullptr) facts.partition = absl::StrJoin(job.request->partitions, ",");
  const Outcome* outcome = OutcomeOf(job);
  std::vector<std::string> environment = HookEnvironment("mail", state.config->path());
  AddJobVariables(facts, outcome != nullptr ? std::optional(*outcome) : std::nullopt, environment);
  if (outcome != nullptr)
    AddDerivedExitVariable(run != nullptr ? run->worst_step_exit : ExitStatus(), environment);
  environment.push_back(absl::StrCat("SLURM_JOB_MAIL_TYPE=", letter.event));
  environment.push_back(absl::StrCat("SLURM_JOB_STATE=", StateName(StateOf(job))));
  if (letter.event != kBegan) {
    environment.push_back(
        absl::StrCat("SLURM_JOB_RUN_TIME=", FormatLongDuration(RunTime(job, state.now))));
  }
  environment.insert(environment.end(), letter.variables.begin(), letter.variables.end());
  return environment;
}

void Post(ClusterState& state, const Job& job, const Letter& letter) {
  if (!state.options.keeps_records) return;
  std::string recipients = RecipientsOf(job, state.settings().hooks.mail_domain);
  if (recipients.empty()) return;
  state.effects.mail.push_back(
      {.job = job.id,
       .user = job.owner->user,
       .recipients = std::move(recipients),
       .subject = Printable(absl::StrCat(SubjectStart(job, letter.whole_array), " Name=",
                                         job.request->name, " ", letter.event, letter.details)),
       .environment = MailEnvironment(state, job, letter)});
}

std::string RunTimeWords(const ClusterState& state, const Job& job) {
  return absl::StrCat(", Run time ", FormatLongDuration(RunTime(job, state.now)));
}

// Empty if the job wants no mail about such an end. A job that was cancelled has not failed.
absl::string_view EndEvent(const Job& job, JobState end) {
  const bool failed = end != JobState::kCompleted && end != JobState::kCancelled;
  if (failed && WantsMail(job, "FAIL")) return "Failed";
  return WantsMail(job, "END") ? "Ended" : "";
}

void MailArrayEnded(ClusterState& state, const Job& job, const Allocation* allocation) {
  const ArrayRecords& records = *state.index.FindArray(job.array->array);
  if (records.live()) return;
  JobState end = records.worst->state;
  int least = records.worst->exit.shell_status();
  int most = least;
  bool mixed = false;
  for (const JobId member : records.Members()) {
    const Outcome& outcome = *OutcomeOf(*state.jobs.Find(member));
    least = std::min(least, outcome.exit.shell_status());
    most = std::max(most, outcome.exit.shell_status());
    mixed = mixed || outcome.state != records.worst->state;
    if (end == JobState::kCancelled && outcome.state != JobState::kCompleted) end = outcome.state;
  }
  const absl::string_view event = EndEvent(job, end);
  if (event.empty()) return;
  Post(state, job,
       {.event = event,
        .details = absl::StrCat(", ", mixed ? "Mixed" : StateName(end), ", ExitCode [", least, "-",
                                most, "]"),
        .whole_array = true,
        .allocation = allocation,
        .variables = {absl::StrCat("SLURM_JOB_EXIT_CODE_MIN=", least),
                      absl::StrCat("SLURM_JOB_EXIT_CODE_MAX=", most)}});
}

}  // namespace

void WarnAboutMail(const JobRequest& request, std::vector<std::string>& warnings) {
  if (request.mail_types.empty()) return;
  for (const absl::string_view address : AddressesIn(request.mail_user)) {
    if (IsPlainAddress(address)) continue;
    warnings.push_back(absl::StrCat("no mail will go to '", Printable(address),
                                    "': an address has letters, digits and . _ - + = @ only"));
  }
}

void AddressMail(const ClusterState& state, const Identity& owner, JobRequest& request) {
  const std::string& domain = state.settings().hooks.mail_domain;
  if (domain.empty() || request.mail_types.empty() || !request.mail_user.empty()) return;
  request.mail_user = DefaultAddress(owner, domain);
}

void MailBegun(ClusterState& state, const Job& job) {
  if (!WantsMail(job, "BEGIN")) return;
  if (IsMailedAsWholeArray(job)) {
    const ArrayRecords& records = *state.index.FindArray(job.array->array);
    if (records.active == 1 && !records.ran && job.run_number == RunNumber()) {
      Post(state, job, {.event = kBegan, .whole_array = true});
    }
    return;
  }
  const std::string queued =
      FormatLongDuration(std::max(state.now - job.submitted, absl::ZeroDuration()));
  Post(state, job,
       {.event = kBegan,
        .details = absl::StrCat(", Queued time ", queued),
        .variables = {absl::StrCat("SLURM_JOB_QUEUED_TIME=", queued)}});
}

void MailEnded(ClusterState& state, const Job& job, const Allocation* allocation) {
  if (job.request.bare().mail_types.empty()) return;
  const Outcome& outcome = *OutcomeOf(job);
  if (outcome.reason == Reason::kDependencyNeverSatisfied) MailInvalidDependency(state, job);
  if (outcome.state == JobState::kTimeout && WantsMail(job, "TIME_LIMIT")) {
    Post(state, job,
         {.event = "Reached time limit",
          .details = RunTimeWords(state, job),
          .allocation = allocation});
  }
  if (IsMailedAsWholeArray(job)) {
    MailArrayEnded(state, job, allocation);
  } else if (const absl::string_view event = EndEvent(job, outcome.state); !event.empty()) {
    const bool was_killed = outcome.state == JobState::kFailed && outcome.exit.signal != 0;
    const std::string code = was_killed ? "" : absl::StrCat(", ExitCode ", outcome.exit.code);
    Post(state, job,
         {.event = event,
          .details = absl::StrCat(RunTimeWords(state, job), ", ", StateName(outcome.state), code),
          .allocation = allocation,
          .variables = {absl::StrCat("SLURM_JOB_EXIT_CODE_MAX=", outcome.exit.code)}});
  }
}

void MailInvalidDependency(ClusterState& state, const Job& job) {
  if (WantsMail(job, "INVALID_DEPEND")) Post(state, job, {.event = "Invalid dependency"});
}

void MailRequeued(ClusterState& state, const Job& earlier, const Allocation* allocation) {
  if (!WantsMail(earlier, "REQUEUE")) return;
  Post(state, earlier,
       {.event = "Requeued", .details = RunTimeWords(state, earlier), .allocation = allocation});
}

absl::Time MailTimeUsed(ClusterState& state, JobId id) {
  const Job& job = *state.jobs.Find(id);
  if (job.request.bare().mail_types.empty()) return absl::InfiniteFuture();
  const auto& running = std::get<Running>(job.phase);
  const absl::Duration limit = running.run->summary.time_limit;
  if (limit == absl::InfiniteDuration()) return absl::InfiniteFuture();
  for (const uint32_t percent : kMailedPercents) {
    if (percent <= running.run->mailed_percent) continue;
    if (!WantsMail(job, absl::StrCat("TIME_LIMIT_", percent))) continue;
    const absl::Time due = LimitTime(running, state.now) - limit * (100 - percent) / 100;
    if (due > state.now) return due;
    const std::string event = absl::StrCat("Reached ", percent, "% of time limit");
    Post(state, job, {.event = event, .details = RunTimeWords(state, job)});
    // That changes the job, so it is settled again.
    RunOf(Change(state, id))->mailed_percent = percent;
    break;
  }
  return absl::InfiniteFuture();
}

}  // namespace hpcsched::core
