#include "submit/edits/reservation_keys.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/duration.h"
#include "base/moment.h"
#include "base/status_macros.h"
#include "hpcsched/hostlist.h"
#include "options/values.h"
#include "os/users.h"
#include "submit/options/job_values.h"

namespace hpcsched::cli {
namespace {

using Operator = KeyedValue::Operator;

// What Slurm makes of a reservation without an end.
constexpr absl::Duration kEndlessReservation = absl::Hours(365 * 24);

struct RecurrenceWord {
  absl::string_view keywords;
  Recurrence recurrence = Recurrence::kNone;
  size_t least = 1;
};

constexpr RecurrenceWord kRecurrenceWords[] = {
    {.keywords = "HOURLY", .recurrence = Recurrence::kHourly},
    {.keywords = "DAILY", .recurrence = Recurrence::kDaily},
    {.keywords = "WEEKDAY", .recurrence = Recurrence::kWeekday, .least = 5},
    {.keywords = "WEEKEND", .recurrence = Recurrence::kWeekend, .least = 5},
    {.keywords = "WEEKLY", .recurrence = Recurrence::kWeekly, .least = 5},
};

struct ReservationFlag {
  absl::string_view keywords;
  std::optional<bool> EditReservationRequest::* member = nullptr;
  size_t least = 1;
};

constexpr ReservationFlag kReservationFlags[] = {
    {"MAINTENANCE", &EditReservationRequest::maintenance, 3},
    {"MAGNETIC", &EditReservationRequest::magnetic, 3},
    {"IGNORE_JOBS", &EditReservationRequest::ignore_jobs},
    {"OVERLAP", &EditReservationRequest::overlap},
    {"FLEX", &EditReservationRequest::flexible},
    {"REPLACE", &EditReservationRequest::replace},
    {"REPLACE_DOWN", &EditReservationRequest::replace_down},
    {"STATIC_ALLOC", &EditReservationRequest::static_nodes, 2},
    {"NO_HOLD_JOBS_AFTER_END", &EditReservationRequest::no_hold_jobs_after},
};

constexpr absl::Duration kUsualIdleTime = absl::Minutes(5);  // Of PURGE_COMP.

absl::StatusOr<std::vector<int>> ParseCoreCounts(absl::string_view text) {
  std::vector<int> counts;
  for (const absl::string_view item : absl::StrSplit(text, ',')) {
    const absl::StatusOr<int> count = ParseInt<0>(item);
    if (!count.ok()) return absl::InvalidArgumentError(absl::StrCat("Invalid core count ", text));
    counts.push_back(*count);
  }
  return counts;
}

// As in what is shown, "gres/gpu=3,gres/gpu:a100=2" is three in all.
void CountTypesOnce(std::vector<GresTotal>& all) {
  for (GresTotal& any : all) {
    for (const GresTotal& typed : all) {
      if (any.type.empty() && !typed.type.empty() && typed.name == any.name)
        any.count -= std::min(any.count, typed.count);
    }
  }
  std::erase_if(all, [](const GresTotal& gres) { return gres.count == 0; });
}

absl::Status CheckReservationGroups(const std::vector<std::string>& groups) {
  for (const std::string& group : groups) {
    ASSIGN_OR_RETURN(const std::optional<GroupId> found, os::ResolveGroup(group));
    // Members are known by the names of their groups.
    if (found) {
      ASSIGN_OR_RETURN(const std::string name, os::GroupName(*found));
      if (name == group) continue;
    }
    return absl::InvalidArgumentError(
        absl::StrCat("Invalid group id\nno group has the name ", group));
  }
  return absl::OkStatus();
}

bool IsDenial(const std::string& name) { return name.starts_with('-'); }

// A list either admits names or denies them. Taking a name from one that admits nobody denies it.
void AdmitOrNot(absl::string_view name, bool admit, bool denies, std::vector<std::string>& list) {
  const std::string entry = absl::StrCat(denies ? "-" : "", name);
  std::erase(list, entry);
  if (admit != denies) list.push_back(entry);
}

// A count, or several that add up. Each may end in k.
absl::StatusOr<int> ParseReservedNodeCount(absl::string_view text) {
  constexpr int kKilo = 1024;
  constexpr int kMost = 1 << 20;
  int64_t total = 0;
  for (absl::string_view item : absl::StrSplit(text, ',')) {
    const bool kilo = absl::ConsumeSuffix(&item, "k") || absl::ConsumeSuffix(&item, "K");
    ASSIGN_OR_RETURN(const int64_t count, ParseInteger(item, 1, kMost));
    total += count * (kilo ? kKilo : 1);
  }
  return static_cast<int>(std::min<int64_t>(total, kMost));
}

// Reads the keys of one command. += and -= start from the reservation as it is.
class ReservationEditor {
 public:
  ReservationEditor(Edit edit, const ReservationContext& context)
      : context_(context), request_{.edit = edit} {}

  EditReservationRequest& request() { return request_; }

  absl::Status Read(const KeyedValue& given) {
    const auto is = [&given](absl::string_view keyword, size_t least) {
      return Abbreviates(given.key, keyword, least);
    };
    if (is("Flags", 2)) return ReadFlags(given);
    if (is("Users", 1)) return ReadNames(given, &Reservation::users, request_.users);
    if (is("Accounts", 1)) return ReadNames(given, &Reservation::accounts, request_.accounts);
    if (is("Groups", 1)) return ReadNames(given, &Reservation::groups, request_.groups);
    if (is("Duration", 1)) return ReadDuration(given);
    if (is("Nodes", 5)) return ReadNodes(given);
    if (given.op != Operator::kSet) return Unsupported(given);
    if (is("Skip", 2) && request_.edit == Edit::kUpdate) return SkipOccurrence();
    if (is("StartTime", 1) || is("EndTime", 1)) {
      ASSIGN_OR_RETURN((is("EndTime", 1) ? request_.end : request_.start),
                       ParseMoment(given.value, context_.now, context_.zone));
    } else if (is("NodeCnt NodeCount", 5)) {
      ASSIGN_OR_RETURN(request_.node_count, ParseReservedNodeCount(given.value));
    } else if (is("PartitionName", 1)) {
      request_.partition = given.value;
    } else if (is("Licenses", 1)) {
      ASSIGN_OR_RETURN(request_.licenses, ParseLicenses(given.value));
    } else if (is("TRES", 1)) {
      return ReadTres(given.value);
    } else if (is("CoreCnt CoreCount CPUCnt CPUCount", 1)) {
      ASSIGN_OR_RETURN(request_.core_counts, ParseCoreCounts(given.value));
    } else if (is("Features", 2)) {
      request_.features = given.value;
    } else if (is("BurstBuffer MaxStartDelay Watts", 1)) {
      return Unsupported(given);
    } else if (!is("ReservationName", 3)) {
      return absl::InvalidArgumentError(absl::StrCat("Unknown parameter ", given.Spelling(), "."));
    }
    return absl::OkStatus();
  }

  // The lead is worked out here, as the controller's "now" may be a second later.
  absl::Status ReadFloat() {
    if (request_.edit == Edit::kUpdate && (floats_ || request_.start)) {
      const absl::StatusOr<Reservation> present = Present();
      const bool floated = present.ok() && present->float_lead;
      if (floats_ && present.ok() && !floated) {
        return absl::InvalidArgumentError(
            "Error parsing flags TIME_FLOAT.\nIt cannot be added to a reservation.");
      }
      floats_ = floated;
    }
    if (floats_ && request_.start)
      request_.float_lead = absl::Ceil(*request_.start - context_.now, absl::Seconds(1));
    return absl::OkStatus();
  }

  absl::Status CheckComplete() const {
    if (follows_partition_ &&
        (request_.node_list != "ALL" || (!request_.partition && request_.edit == Edit::kCreate))) {
      return absl::InvalidArgumentError(
          "PART_NODES flag requires specifying a Partition and ALL nodes.");
    }
    if (holds_no_nodes_ && (!request_.node_list.value_or("").empty() || request_.node_count > 0 ||
                            request_.core_counts || request_.gres)) {
      return absl::InvalidArgumentError(
          "ANY_NODES is for licences only. With FLEX, jobs may use other nodes than its own.");
    }
    if (request_.edit != Edit::kCreate) {
      return request_.name.empty() ? absl::InvalidArgumentError("Reservation must be given.")
                                   : absl::OkStatus();
    }
    absl::string_view missing;
    if (!request_.start) {
      missing = "A start time must be given.";
    } else if (!request_.end && !request_.duration) {
      missing = "An end time or duration must be given.";
    } else if (request_.end && request_.duration &&
               absl::AbsDuration(*request_.start + *request_.duration - *request_.end) >=
                   absl::Seconds(1)) {
      missing = "StartTime + Duration does not equal EndTime.";
    } else if (request_.end && *request_.end < *request_.start) {
      missing = "Start time cannot be after end time.";
    } else if (!request_.node_list && !request_.node_count && !request_.licenses &&
               !request_.partition && !request_.core_counts && !request_.gres) {
      missing = "CoreCnt, Nodes, NodeCnt, BurstBuffer, Licenses or Watts must be specified.";
    } else if (request_.users && !request_.users->empty() && request_.groups &&
               !request_.groups->empty()) {
      missing =
          "Users and Groups are mutually exclusive.  You can have one or the other, but not both.";
    } else if (!request_.users && !request_.groups && !request_.accounts) {
      missing = "Either Users/Groups and/or Accounts must be specified.";
    }
    return missing.empty() ? absl::OkStatus() : absl::InvalidArgumentError(missing);
  }

 private:
  static absl::Status Unsupported(const KeyedValue& given) {
    return absl::InvalidArgumentError(
        absl::StrCat("This parameter is not supported: ", given.Spelling(), "."));
  }

  absl::StatusOr<Reservation> Present() {
    ASSIGN_OR_RETURN(const ClusterView cluster, context_.reservations());
    for (const ReservationRow& row : cluster.reservations) {
      if (row.reservation.name == request_.name) return row.reservation;
    }
    return absl::NotFoundError("Requested reservation is invalid.");
  }

  static void Apply(Operator op, const std::vector<std::string>& names,
                    std::vector<std::string>& list) {
    std::erase_if(list,
                  [&](const std::string& name) { return std::ranges::count(names, name) > 0; });
    if (op != Operator::kRemove) list.insert(list.end(), names.begin(), names.end());
  }

  absl::Status ReadNames(const KeyedValue& given, std::vector<std::string> Reservation::* member,
                         std::optional<std::vector<std::string>>& list) {
    ASSIGN_OR_RETURN(const std::vector<std::string> names, ParseList(given.value));
    const bool signs = std::ranges::any_of(
        names, [](const std::string& name) { return IsDenial(name) || name.starts_with('+'); });
    // As in Slurm, Users=-ada takes her off the list, and does not let everybody else in.
    if (given.op == Operator::kSet && (!signs || request_.edit == Edit::kCreate)) {
      Apply(given.op, names, list.emplace());
      return absl::OkStatus();
    }
    if (!list) {
      ASSIGN_OR_RETURN(const Reservation present, Present());
      list = present.*member;
    }
    const std::optional<bool> denies =
        list->empty() ? std::nullopt : std::optional(IsDenial(list->front()));
    for (const absl::string_view name : names) {
      const bool admit = given.op != Operator::kRemove && !absl::StartsWith(name, "-");
      AdmitOrNot(absl::StripPrefix(absl::StripPrefix(name, "+"), "-"), admit,
                 denies.value_or(!admit), *list);
    }
    return absl::OkStatus();
  }

  absl::Status SkipOccurrence() {
    ASSIGN_OR_RETURN(Reservation next, Present());
    if (!MoveToNextOccurrence(next, context_.zone))
      return absl::FailedPreconditionError(
          "Reservation given is not skipable, try deleting instead");
    request_.start = next.start;
    return absl::OkStatus();
  }

  absl::Status ReadNodes(const KeyedValue& given) {
    if (given.op == Operator::kSet) {
      request_.node_list = absl::EqualsIgnoreCase(given.value, "ALL") ? "ALL" : given.value;
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const Reservation present, Present());
    ASSIGN_OR_RETURN(std::vector<std::string> nodes,
                     ExpandHostlist(request_.node_list.value_or(present.node_list)));
    ASSIGN_OR_RETURN(const std::vector<std::string> names, ExpandHostlist(given.value));
    Apply(given.op, names, nodes);
    // An empty list by itself asks for as many other nodes.
    if (nodes.empty()) request_.node_count = 0;
    request_.node_list = CompressSortedHostlist(std::move(nodes));
    return absl::OkStatus();
  }

  // "node=2,cpu=1,3,license/solver=1" is NodeCnt=2 CoreCnt=1,3 Licenses=solver:1.
  absl::Status ReadTres(absl::string_view text) {
    std::vector<std::pair<std::string, std::string>> items;
    for (const absl::string_view item : absl::StrSplit(text, ',')) {
      if (!items.empty() && !absl::StrContains(item, '=')) {
        absl::StrAppend(&items.back().second, ",", item);
      } else {
        items.push_back(absl::StrSplit(item, absl::MaxSplits('=', 1)));
      }
    }
    std::string licenses;
    for (const auto& [tres, count] : items) {
      const std::pair<std::string, std::string> kind =
          absl::StrSplit(tres, absl::MaxSplits('/', 1));
      if (IsNamed(tres, "node")) {
        ASSIGN_OR_RETURN(request_.node_count, ParseReservedNodeCount(count));
      } else if (IsNamed(tres, "cpu")) {
        ASSIGN_OR_RETURN(request_.core_counts, ParseCoreCounts(count));
      } else if (IsNamed(kind.first, "license") && !kind.second.empty()) {
        absl::StrAppend(&licenses, licenses.empty() ? "" : ",", kind.second, ":", count);
      } else if (IsNamed(kind.first, "gres") && !kind.second.empty()) {
        const std::pair<std::string, std::string> gres =
            absl::StrSplit(kind.second, absl::MaxSplits(':', 1));
        ASSIGN_OR_RETURN(const int number, ParseInt<0>(count));
        if (!request_.gres) request_.gres.emplace();
        request_.gres->push_back({gres.first, gres.second, number});
      } else {
        return absl::InvalidArgumentError(absl::StrCat(
            "TRES type '", tres,
            "' not supported with reservations\nThere are cpu, node, gres/NAME and license/NAME."));
      }
    }
    if (request_.gres) CountTypesOnce(*request_.gres);
    if (licenses.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(request_.licenses, ParseLicenses(licenses));
    return absl::OkStatus();
  }

  absl::Status ReadDuration(const KeyedValue& given) {
    const absl::StatusOr<absl::Duration> read = ParseDuration(given.value);
    if (!read.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("Invalid duration ", given.Spelling(), ".\n", read.status().message()));
    }
    absl::Duration duration =
        *read == absl::InfiniteDuration() ? kEndlessReservation : RoundUpToMinutes(*read);
    if (given.op != Operator::kSet) {
      ASSIGN_OR_RETURN(const Reservation present, Present());
      duration = present.duration + (given.op == Operator::kAdd ? duration : -duration);
    }
    request_.duration = duration;
    return absl::OkStatus();
  }

  bool ReadPurge(absl::string_view idle_time, bool on) {
    if (!on) {
      request_.purge_after = absl::InfiniteDuration();
      return true;
    }
    const absl::StatusOr<absl::Duration> read =
        idle_time.empty() ? kUsualIdleTime : ParseDuration(idle_time);
    if (read.ok()) request_.purge_after = *read;
    return read.ok();
  }

  // Returns whether it is one.
  bool ReadFlag(absl::string_view flag, bool on) {
    const std::pair<absl::string_view, absl::string_view> timed =
        absl::StrSplit(flag, absl::MaxSplits('=', 1));
    if (Abbreviates(timed.first, "PURGE_COMP", 2)) return ReadPurge(timed.second, on);
    if (const ReservationFlag* known = FindKeyword(kReservationFlags, flag)) {
      request_.*known->member = on;
    } else if (const RecurrenceWord* word = FindKeyword(kRecurrenceWords, flag)) {
      if (on && request_.recurrence.value_or(Recurrence::kNone) != Recurrence::kNone &&
          request_.recurrence != word->recurrence)
        context_.warn(absl::StrCat("a reservation recurs in one way: ", word->keywords, " counts"));
      request_.recurrence = on ? word->recurrence : Recurrence::kNone;
    } else if (on && Abbreviates(flag, "TIME_FLOAT", 1)) {
      floats_ = true;
    } else if (on && Abbreviates(flag, "PART_NODES", 2)) {
      follows_partition_ = true;
    } else if (on && Abbreviates(flag, "LICENSE_ONLY ANY_NODES", 2)) {
      holds_no_nodes_ = true;
    } else {
      // These only say how the nodes were asked for.
      return on && Abbreviates(flag, "SPEC_NODES ALL_NODES", 2);
    }
    return true;
  }

  absl::Status ReadFlags(const KeyedValue& given) {
    for (absl::string_view flag : absl::StrSplit(given.value, ',', absl::SkipEmpty())) {
      absl::ConsumePrefix(&flag, "+");
      const bool on = !absl::ConsumePrefix(&flag, "-") && given.op != Operator::kRemove;
      if (ReadFlag(flag, on)) continue;
      return absl::InvalidArgumentError(
          absl::StrCat("Error parsing flags ", given.value, ".\nThe flag ", flag,
                       on ? " is not supported" : " cannot be removed",
                       "; there are MAINT, IGNORE_JOBS, OVERLAP, MAGNETIC, FLEX, REPLACE, "
                       "REPLACE_DOWN, STATIC_ALLOC, PART_NODES, TIME_FLOAT, PURGE_COMP[=TIME], "
                       "NO_HOLD_JOBS_AFTER, HOURLY, DAILY, WEEKDAY, WEEKEND and WEEKLY."));
    }
    return absl::OkStatus();
  }

  const ReservationContext& context_;
  EditReservationRequest request_;
  bool floats_ = false;
  bool follows_partition_ = false;
  bool holds_no_nodes_ = false;
};

}  // namespace

absl::StatusOr<EditReservationRequest> ReadReservationEdit(Edit edit,
                                                           std::span<const KeyedValue> assignments,
                                                           const ReservationContext& context) {
  ReservationEditor editor(edit, context);
  for (const KeyedValue& given : assignments) {
    const bool names_it = Abbreviates(given.key, "ReservationName", 3) && !given.value.empty();
    if (names_it) editor.request().name = given.value;
  }
  for (const KeyedValue& given : assignments) RETURN_IF_ERROR(editor.Read(given));
  RETURN_IF_ERROR(editor.CheckComplete());
  RETURN_IF_ERROR(editor.ReadFloat());
  return std::move(editor.request());
}

absl::Status CheckReservationUsers(const EditReservationRequest& request) {
  if (request.groups) RETURN_IF_ERROR(CheckReservationGroups(*request.groups));
  if (!request.users) return absl::OkStatus();
  for (const std::string& user : *request.users) {
    ASSIGN_OR_RETURN(const std::optional<UserId> found,
                     os::ResolveUser(std::string(absl::StripPrefix(user, "-"))));
    if (found && IsDenial(user) == IsDenial(request.users->front())) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "Invalid user id\n",
        found ? "users are either all admitted or all denied, unlike " : "there is no user ",
        user));
  }
  return absl::OkStatus();
}

}  // namespace hpcsched::cli
