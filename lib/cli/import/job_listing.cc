#include "cli/import/job_listing.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/duration.h"
#include "base/keywords.h"
#include "base/moment.h"
#include "base/size.h"
#include "base/status_macros.h"
#include "model/ended_state.h"
#include "model/state_choice.h"
#include "os/users.h"
#include "protocol/requests.h"

namespace hpcsched::cli {
namespace {

constexpr auto kListedTexts =
    std::to_array<std::pair<absl::string_view, std::string JobRequest::*>>({
        {"JobName", &JobRequest::name},
        {"Account", &JobRequest::account},
        {"QOS", &JobRequest::qos},
        {"Reservation", &JobRequest::reservation},
        {"WCKey", &JobRequest::wckey},
        {"Comment", &JobRequest::comment},
        {"AdminComment", &JobRequest::admin_comment},
        {"WorkDir", &JobRequest::working_directory},
        {"SubmitLine", &JobRequest::submit_line},
    });

// "gres/gpu=2,gres/gpu:a100=2" is two GPUs, so what has a type is taken out of the plain count.
void SettleListedGres(std::vector<GresTotal>& gres) {
  for (GresTotal& plain : gres) {
    for (const GresTotal& typed : gres) {
      if (plain.type.empty() && !typed.type.empty() && typed.name == plain.name)
        plain.count -= std::min(plain.count, typed.count);
    }
  }
  std::erase_if(gres, [](const GresTotal& one) { return one.count == 0; });
}

absl::Status ReadListedTres(absl::string_view list, ImportedJob& job) {
  TresAmounts& tres = job.tres;
  for (const absl::string_view item : absl::StrSplit(list, ',', absl::SkipWhitespace())) {
    const std::pair<absl::string_view, absl::string_view> parts = absl::StrSplit(item, '=');
    const std::string key = absl::AsciiStrToLower(absl::StripAsciiWhitespace(parts.first));
    absl::string_view name = key;
    if (name == "mem") {
      ASSIGN_OR_RETURN(tres.memory, ParseMegabytes(absl::StripAsciiWhitespace(parts.second)));
      continue;
    }
    // It is measured, not held, and Slurm prints a failed measurement as 2^64 - 2.
    if (name == "energy") continue;
    ASSIGN_OR_RETURN(const int64_t count,
                     ParseScaledCount(absl::StripAsciiWhitespace(parts.second)));
    if (name == "cpu" || name == "node") {
      if (count > INT32_MAX) return absl::OutOfRangeError(key);
      (name == "cpu" ? tres.cpus : tres.nodes) = static_cast<uint32_t>(count);
    } else if (name == "billing") {
      tres.billing = count;
    } else if (absl::ConsumePrefix(&name, "gres/")) {
      const std::pair<std::string, std::string> kind =
          absl::StrSplit(name, absl::MaxSplits(':', 1));
      tres.gres.push_back({kind.first, kind.second, count});
    } else if (absl::ConsumePrefix(&name, "license/")) {
      job.request.licenses.push_back({std::string(name), count});
    }
  }
  SettleListedGres(tres.gres);
  return absl::OkStatus();
}

// `user` is a name, or else a uid.
absl::StatusOr<Identity> ListedOwner(const std::string& user, const std::string& group) {
  uint32_t uid = 0;
  const bool is_number = absl::SimpleAtoi(user, &uid);
  ASSIGN_OR_RETURN(const std::optional<os::User> entry,
                   is_number ? os::FindUser(UserId(uid)) : os::FindUser(user));
  Identity owner{.user = is_number ? UserId(uid) : kAbsentUser,
                 .group = GroupId(kAbsentUser.value()),
                 .name = user};
  if (entry) owner = {.user = entry->uid, .group = entry->gid, .name = entry->name};
  if (group.empty()) return owner;
  ASSIGN_OR_RETURN(const std::optional<GroupId> gid, os::ResolveGroup(group));
  owner.group = gid.value_or(owner.group);
  return owner;
}

}  // namespace

JobListingReader::JobListingReader(sim::TextTable table, TimeZone zone)
    : table_(std::move(table)),
      zone_(zone),
      at_{.id = table_.Column({"JobID", "JobIDRaw"}),
          .raw_id = table_.Column({"JobIDRaw"}),
          .user = table_.Column({"User", "UID"}),
          .uid = table_.Column({"UID"}),
          .group = table_.Column({"Group", "GID"}),
          .submit = table_.Column({"Submit"}),
          .eligible = table_.Column({"Eligible"}),
          .start = table_.Column({"Start"}),
          .end = table_.Column({"End"}),
          .elapsed = table_.Column({"ElapsedRaw", "Elapsed"}),
          .suspended = table_.Column({"Suspended"}),
          .state = table_.Column({"State"}),
          .exit = table_.Column({"ExitCode"}),
          .derived_exit = table_.Column({"DerivedExitCode"}),
          .limit = table_.Column({"Timelimit", "TimelimitRaw"}),
          .tres = table_.Column({"AllocTRES"}),
          .asked_tres = table_.Column({"ReqTRES"}),
          .cpus = table_.Column({"AllocCPUS", "NCPUS"}),
          .nodes = table_.Column({"AllocNodes", "NNodes"}),
          .node_list = table_.Column({"NodeList"}),
          .partition = table_.Column({"Partition"}),
          .priority = table_.Column({"Priority"}),
          .user_cpu = table_.Column({"UserCPU"}),
          .system_cpu = table_.Column({"SystemCPU"}),
          .total_cpu = table_.Column({"TotalCPU"}),
          // sacct does not escape the delimiter in what users typed.
          .free_text =
              table_.Column({"JobName", "Constraints", "Comment", "SubmitLine", "WorkDir"})} {
  for (const auto& [title, member] : kListedTexts) {
    if (const Place place = table_.Column({title})) texts_.emplace_back(*place, member);
  }
}

absl::StatusOr<JobListingReader> JobListingReader::Open(sim::TextTable table, TimeZone zone) {
  JobListingReader reader(std::move(table), zone);
  const Places& at = reader.at_;
  absl::string_view missing;
  if (!at.tres && !at.cpus) missing = "AllocTRES";
  if (!at.state) missing = "State";
  if (!at.end && !at.elapsed) missing = "End";
  if (!at.start) missing = "Start";
  if (!at.user) missing = "User";
  if (missing.empty()) return reader;
  return reader.table_.Damaged(absl::StrCat(
      "there is no ", missing, " column; 'hpcsched import --help' has the command for sacct"));
}

absl::StatusOr<std::optional<ImportedJob>> JobListingReader::Next() {
  while (true) {
    ASSIGN_OR_RETURN(const bool more, table_.NextRow(at_.free_text));
    if (!more) return std::nullopt;
    // A list of elements that is cut short has dots too.
    if (const absl::string_view id = table_.Cell(at_.id);
        absl::StrContains(id, '.') && !absl::StrContains(id, '[')) {
      ++steps_;
      continue;
    }
    ImportedJob job;
    RETURN_IF_ERROR(ReadId(job));
    ASSIGN_OR_RETURN(const std::optional<Outcome> outcome, ReadOutcome());
    job.outcome = outcome.value_or(Outcome());
    ASSIGN_OR_RETURN(const bool ended, ReadTimes(job));
    if (!outcome || !ended) {
      ++unfinished_;
      continue;
    }
    RETURN_IF_ERROR(ReadOwner(job));
    RETURN_IF_ERROR(ReadResources(job));
    RETURN_IF_ERROR(ReadRest(job));
    return job;
  }
}

absl::Status JobListingReader::ReadId(ImportedJob& job) const {
  const absl::string_view cell = table_.Cell(at_.id);
  const size_t mark = std::min(cell.find_first_of("_+"), cell.size());
  absl::string_view part = cell.substr(std::min(mark + 1, cell.size()));
  // Elements that never started are one row, such as 12_[3-9%2].
  if (absl::ConsumePrefix(&part, "[")) {
    const absl::StatusOr<IndexSet> elements =
        IndexSet::Parse(part.substr(0, part.find_first_of("%]")));
    if (!elements.ok() || elements->empty() || !absl::EndsWith(part, "]") || cell[mark] != '_') {
      return table_.BadCell(at_.id,
                            "a whole list of elements; set SLURM_BITSTR_LEN=0 for Slurm's sacct");
    }
    if (elements->size() > 1) job.elements = *elements;
    part = part.substr(0, part.find_first_of("-,%]"));
  }
  const absl::StatusOr<int64_t> id = ParseInteger(cell.substr(0, mark), 1, INT32_MAX);
  const bool is_component = mark < cell.size() && cell[mark] == '+';
  const absl::StatusOr<int64_t> place =
      mark == cell.size()
          ? 0
          : ParseInteger(part, 0, is_component ? int64_t{kMaxHetComponents} - 1 : INT32_MAX);
  if (!id.ok() || !place.ok()) return table_.BadCell(at_.id, "an id such as 12, 12_3 or 12+1");
  job.listed_id = JobId(static_cast<uint32_t>(*id));
  const auto number = static_cast<uint32_t>(*place);
  if (is_component) job.het = {.leader = job.listed_id, .offset = number};
  if (is_component || mark == cell.size()) {
    job.own_id = JobId(job.listed_id.value() + number);
  } else {
    job.element = ArrayIndex(number);
  }
  if (!at_.raw_id) return absl::OkStatus();
  const absl::StatusOr<int64_t> raw = ParseInteger(table_.Cell(at_.raw_id), 1, INT32_MAX);
  if (!raw.ok()) return table_.BadCell(at_.raw_id, "a job's number");
  job.own_id = JobId(static_cast<uint32_t>(*raw));
  return absl::OkStatus();
}

absl::Status JobListingReader::ReadOwner(ImportedJob& job) {
  std::pair<std::string, std::string> key(table_.Cell(at_.user), table_.Cell(at_.group));
  if (key.first.empty()) key.first = std::string(table_.Cell(at_.uid));
  if (key.first.empty()) return table_.BadCell(at_.user, "a user");
  auto known = owners_.find(key);
  if (known == owners_.end()) {
    ASSIGN_OR_RETURN(Identity owner, ListedOwner(key.first, key.second));
    known = owners_.emplace(std::move(key), std::move(owner)).first;
  }
  job.owner = known->second;
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Outcome>> JobListingReader::ReadOutcome() const {
  const std::pair<absl::string_view, absl::string_view> words =
      absl::StrSplit(table_.Cell(at_.state), " by ");
  absl::string_view name = words.first;
  if (IsNamed(name, "BOOT_FAIL")) name = "NODE_FAIL";
  if (IsNamed(name, "REVOKED")) name = "CANCELLED";
  const absl::StatusOr<StateChoice> choice = ParseJobStates(name);
  if (!choice.ok() || choice->states.size() != 1)
    return table_.BadCell(at_.state, "a state such as COMPLETED");
  Outcome outcome{.state = choice->states.front()};
  if (!HasEnded(outcome.state)) return std::nullopt;
  if (uint32_t by = 0; absl::SimpleAtoi(words.second, &by)) outcome.cancelled_by = UserId(by);
  ASSIGN_OR_RETURN(outcome.exit, ExitAt(at_.exit));
  return outcome;
}

absl::StatusOr<bool> JobListingReader::ReadTimes(ImportedJob& job) const {
  ASSIGN_OR_RETURN(const std::optional<absl::Time> submitted, TimeAt(at_.submit));
  ASSIGN_OR_RETURN(job.eligible, TimeAt(at_.eligible, submitted));
  ASSIGN_OR_RETURN(job.started, TimeAt(at_.start, submitted));
  ASSIGN_OR_RETURN(job.suspended, DurationAt(at_.suspended));
  ASSIGN_OR_RETURN(std::optional<absl::Time> ended, TimeAt(at_.end, job.started));
  if (!at_.end) {
    ASSIGN_OR_RETURN(const absl::Duration elapsed, DurationAt(at_.elapsed));
    ended = job.started ? *job.started + elapsed + job.suspended : submitted;
  }
  if (!ended) return false;
  // Slurm has such records of jobs whose start failed, and they used nothing.
  job.outcome.ended = std::max(*ended, job.started.value_or(*ended));
  job.submitted = submitted.value_or(job.eligible.value_or(job.started.value_or(*ended)));
  if (!at_.eligible) job.eligible = job.submitted;
  // Older versions of Slurm list the end of a job that never started as its start too.
  if (!job.elements.empty() && job.started == job.outcome.ended) job.started.reset();
  return true;
}

absl::Status JobListingReader::ReadResources(ImportedJob& job) const {
  TresAmounts& tres = job.tres;
  ASSIGN_OR_RETURN(tres.cpus, CountAt(at_.cpus));
  ASSIGN_OR_RETURN(tres.nodes, CountAt(at_.nodes));
  const Place list = job.started || !table_.Cell(at_.tres).empty() ? at_.tres : at_.asked_tres;
  if (!ReadListedTres(table_.Cell(list), job).ok())
    return table_.BadCell(list, "a list such as cpu=4,mem=8G,node=1");
  if (table_.Cell(at_.node_list) != "None assigned")
    tres.node_list = std::string(table_.Cell(at_.node_list));
  tres.nodes = std::max(tres.nodes, tres.cpus > 0 ? 1U : 0U);
  Resources& asked = job.request.resources;
  const int nodes = static_cast<int>(std::max(tres.nodes, 1U));
  asked.min_nodes = nodes;
  asked.tasks = static_cast<int>(std::max(tres.cpus, 1U));
  if (tres.memory.value() > 0)
    asked.memory_per_node = Megabytes(std::max<int64_t>(tres.memory.value() / nodes, 1));
  for (const GresTotal& gres : tres.gres)
    asked.gres.push_back({gres.name, gres.type, gres.count, GresScope::kJob});
  return absl::OkStatus();
}

absl::Status JobListingReader::ReadRest(ImportedJob& job) const {
  JobRequest& request = job.request;
  for (const auto& [place, member] : texts_) request.*member = std::string(table_.Cell(place));
  absl::AsciiStrToLower(&request.account);
  absl::AsciiStrToLower(&request.qos);
  const absl::string_view partitions = table_.Cell(at_.partition);
  request.partitions = {std::string(partitions.substr(0, partitions.find(',')))};
  if (at_.limit && !IsNamed(table_.Cell(at_.limit), "UNLIMITED Partition_Limit INVALID") &&
      !table_.Cell(at_.limit).empty()) {
    ASSIGN_OR_RETURN(request.time_limit, DurationAt(at_.limit, absl::Minutes(1)));
  }
  if (!table_.Cell(at_.priority).empty() &&
      !absl::SimpleAtoi(table_.Cell(at_.priority), &job.priority))
    return table_.BadCell(at_.priority, "a number");
  ASSIGN_OR_RETURN(job.derived_exit, ExitAt(at_.derived_exit));
  ASSIGN_OR_RETURN(job.system_cpu, DurationAt(at_.system_cpu));
  ASSIGN_OR_RETURN(job.user_cpu, DurationAt(at_.user_cpu ? at_.user_cpu : at_.total_cpu));
  if (!at_.user_cpu) job.user_cpu -= std::min(job.user_cpu, job.system_cpu);
  return absl::OkStatus();
}

// In the hour that is repeated when clocks go back, it is the first pass unless that is too early.
absl::StatusOr<std::optional<absl::Time>> JobListingReader::TimeAt(
    Place place, std::optional<absl::Time> not_before) const {
  const absl::string_view cell = table_.Cell(place);
  if (sim::IsUnsetCell(cell)) return std::nullopt;
  // A spreadsheet's count of days is smaller than any time in seconds.
  constexpr int64_t kEarliestSeconds = 100'000'000;
  if (const absl::StatusOr<int64_t> seconds = ParseInteger(cell, kEarliestSeconds, UINT32_MAX);
      seconds.ok())
    return absl::FromUnixSeconds(*seconds);
  const std::string text = absl::StrReplaceAll(cell, {{" ", "T"}});
  const auto read = [&](MomentBias bias) {
    return ParseMoment(text, absl::UnixEpoch(), zone_, bias);
  };
  absl::StatusOr<absl::Time> time = read(MomentBias::kPast);
  if (time.ok() && *time < not_before) time = read(MomentBias::kEndOfPast);
  constexpr size_t kDigitsOfYear = 4;
  if (time.ok() && text.find('-') == kDigitsOfYear && absl::StrContains(text, 'T')) return *time;
  return table_.BadCell(place, "a time such as 2024-03-01T17:00:00, or seconds since 1970");
}

// `raw_unit` is that of the column's twin whose name ends in "Raw".
absl::StatusOr<absl::Duration> JobListingReader::DurationAt(Place place,
                                                            absl::Duration raw_unit) const {
  const absl::string_view cell = table_.Cell(place);
  if (!place || sim::IsUnsetCell(cell) || IsNamed(cell, "INVALID")) return absl::ZeroDuration();
  if (absl::EndsWithIgnoreCase(table_.name_of(*place), "Raw")) {
    const absl::StatusOr<int64_t> count = ParseInteger(cell, 0, UINT32_MAX);
    if (count.ok()) return raw_unit * *count;
    return table_.BadCell(place, "a whole number");
  }
  const size_t point = std::min(cell.find('.'), cell.size());
  const absl::StatusOr<absl::Duration> whole = ParseDuration(cell.substr(0, point));
  const std::optional<double> fraction =
      sim::ParseTraceNumber(absl::StrCat("0", cell.substr(point)));
  if (whole.ok() && fraction && absl::StrContains(cell, ':'))
    return *whole + absl::Seconds(*fraction);
  return table_.BadCell(place, "a duration such as 1-02:30:00");
}

absl::StatusOr<ExitStatus> JobListingReader::ExitAt(Place place) const {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(table_.Cell(place), ':');
  ExitStatus exit;
  if (table_.Cell(place).empty() ||
      (absl::SimpleAtoi(parts.first, &exit.code) && absl::SimpleAtoi(parts.second, &exit.signal)))
    return exit;
  return table_.BadCell(place, "an exit code and a signal, such as 1:0");
}

absl::StatusOr<uint32_t> JobListingReader::CountAt(Place place) const {
  if (table_.Cell(place).empty()) return 0;
  const absl::StatusOr<int64_t> count = ParseScaledCount(table_.Cell(place));
  if (count.ok() && *count <= INT32_MAX) return static_cast<uint32_t>(*count);
  return table_.BadCell(place, "a count");
}

}  // namespace hpcsched::cli
