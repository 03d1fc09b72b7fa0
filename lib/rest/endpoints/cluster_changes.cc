// Changing nodes and reservations, and reconfiguring.
#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "config/lines.h"
#include "rest/endpoints/handlers.h"
#include "submit/edits/reservation_keys.h"

namespace hpcsched::rest {
namespace {

struct NodeStateFlag {
  absl::string_view keywords;
  NodeCommand command;
  size_t least = absl::string_view::npos;
};

constexpr auto kNodeStateFlags = std::to_array<NodeStateFlag>({
    {"DRAIN", NodeCommand::kDrain},
    {"DOWN", NodeCommand::kDown},
    {"FAIL", NodeCommand::kFail},
    {"FUTURE", NodeCommand::kFuture},
    {"RESUME IDLE", NodeCommand::kResume},
    {"UNDRAIN", NodeCommand::kUndrain},
    {"REBOOT_REQUESTED", NodeCommand::kReboot},
    {"REBOOT_CANCELED", NodeCommand::kCancelReboot},
    {"POWER_UP", NodeCommand::kPowerUp},
    {"POWER_DOWN", NodeCommand::kPowerDown},
    {"POWER_DRAIN", NodeCommand::kPowerDownAsap},
});

// A field, and its key in slurm.conf.
constexpr auto kNodeSettingFields =
    std::to_array<std::pair<const char*, const char*>>({{"features", "AvailableFeatures"},
                                                        {"features_act", "ActiveFeatures"},
                                                        {"gres", "Gres"},
                                                        {"address", "NodeAddr"},
                                                        {"hostname", "NodeHostname"}});

template <typename Change>
absl::Status SendChange(ApiCall& call, Change request) {
  ASSIGN_OR_RETURN(const DoneReply done, call.Send(std::move(request)));
  for (const std::string& warning : done.warnings) call.findings.Warn(warning);
  return absl::OkStatus();
}

// As for scontrol, IDLE is RESUME for nodes without jobs, and no mistake on one that is in service.
absl::Status MakeNodesIdle(ApiCall& call, UpdateNodesRequest request) {
  ASSIGN_OR_RETURN(const ClusterView cluster,
                   call.Ask(ClusterQuery{.nodes = true, .node_list = request.node_list}));
  if (const auto busy = std::ranges::find_if(cluster.nodes, &NodeRow::running);
      busy != cluster.nodes.end()) {
    return absl::FailedPreconditionError(
        absl::StrCat("Invalid node state specified\n", busy->status.record.name,
                     " runs jobs; RESUME returns a node to service as it is"));
  }
  absl::Status resumed = SendChange(call, request);
  if (!absl::IsFailedPrecondition(resumed)) return resumed;
  request.command.reset();
  return SendChange(call, std::move(request));
}

// The flags as scontrol spells them, and the sign that they give to the duration.
std::string ReservationFlagsIn(const Fields& given, cli::KeyedValue::Operator& of_duration) {
  std::vector<std::string> flags;
  for (const std::string& flag : given.List("flags").value_or(std::vector<std::string>())) {
    if (IsNamed(flag, "DURATION_PLUS DURATION_MINUS")) {
      of_duration = IsNamed(flag, "DURATION_PLUS") ? cli::KeyedValue::Operator::kAdd
                                                   : cli::KeyedValue::Operator::kRemove;
    } else if (absl::string_view name = flag; !IsNamed(flag, "REOCCURRING")) {
      const bool off =
          !absl::StartsWithIgnoreCase(flag, "NO_HOLD") && absl::ConsumePrefix(&name, "NO_");
      flags.push_back(absl::StrCat(off ? "-" : "", name));
    }
  }
  const std::optional<std::string> idle = given.Object("purge_completed").Count("time");
  if (idle) flags.push_back(absl::StrCat("PURGE_COMP=", idle == "UNLIMITED" ? "" : "0:", *idle));
  return absl::StrJoin(flags, ",");
}

std::vector<cli::KeyedValue> ReservationKeysIn(const Fields& given) {
  std::vector<cli::KeyedValue> keys;
  const auto add = [&keys](const char* key, const std::optional<std::string>& value) {
    if (!value.value_or("").empty()) keys.push_back({.key = key, .value = *value});
  };
  add("ReservationName", given.Text("name"));
  add("StartTime", given.Moment("start_time"));
  add("EndTime", given.Moment("end_time"));
  add("Nodes", given.Joined("node_list"));
  add("NodeCnt", given.Count("node_count"));
  add("PartitionName", given.Text("partition"));
  const std::optional<std::string> users = given.Joined("users");
  const std::optional<std::string> groups = given.Joined("groups");
  // An empty list counts only where the other takes its place.
  if (users && (!users->empty() || !groups.value_or("").empty()))
    keys.push_back({.key = "Users", .value = *users});
  if (groups && (!groups->empty() || !users.value_or("").empty()))
    keys.push_back({.key = "Groups", .value = *groups});
  if (const std::optional<std::string> features = given.Text("features"))
    keys.push_back({.key = "Features", .value = *features});
  add("CoreCnt", given.Count("core_count"));
  add("TRES", given.Tres("tres"));
  add("Accounts", given.Joined("accounts"));
  add("Licenses", given.Joined("licenses"));
  // Whether these are supported is scontrol's to say.
  add("BurstBuffer", given.Text("burst_buffer"));

  add("MaxStartDelay", given.Count("max_start_delay"));
  given.Refuse("comment", "a reservation has none");

  cli::KeyedValue duration{.key = "Duration", .value = given.Count("duration").value_or("")};
  add("Flags", ReservationFlagsIn(given, duration.op));
  if (!duration.value.empty()) keys.push_back(std::move(duration));
  return keys;
}

absl::StatusOr<EditReservationRequest> ReadReservation(ApiCall& call, const Fields& given,
                                                       const ClusterView& cluster) {
  const std::string name = given.Text("name").value_or("");
  const bool exists = std::ranges::any_of(cluster.reservations, [&](const ReservationRow& row) {
    return row.reservation.name == name;
  });
  const auto present = [&cluster]() -> absl::StatusOr<ClusterView> { return cluster; };
  const auto warn = [&call](absl::string_view warning) { call.findings.Warn(warning); };
  ASSIGN_OR_RETURN(
      EditReservationRequest request,
      cli::ReadReservationEdit(exists ? Edit::kUpdate : Edit::kCreate, ReservationKeysIn(given),
                               {cluster.now, call.display.zone(), present, warn}));
  RETURN_IF_ERROR(cli::CheckReservationUsers(request));
  return request;
}

void WriteChangedReservation(const Reservation& reservation, view::Document& document) {
  document.Open()
      .Text("name", reservation.name)
      .OptionalMoment("start_time", reservation.start)
      .OptionalMoment("end_time", reservation.end())
      .Optional("duration", absl::ToInt64Minutes(reservation.duration))
      .Word("node_list", reservation.node_list)
      .Text("partition", reservation.partition)
      .Text("features", reservation.features)
      .Texts("users", reservation.users)
      .Texts("groups", reservation.groups)
      .Texts("accounts", reservation.accounts)
      .Close();
}

// Each is made, or changed if it is there. The answer has those that were done before any refusal.
absl::Status EditReservations(ApiCall& call, std::span<const Fields> descriptions) {
  constexpr size_t kMostAtOnce = 256;
  if (descriptions.empty() || descriptions.size() > kMostAtOnce)
    return absl::InvalidArgumentError(
        absl::StrCat("give from 1 to ", kMostAtOnce, " reservations"));
  ASSIGN_OR_RETURN(ClusterView cluster, call.Ask(ClusterQuery{.reservations = true}));
  std::vector<EditReservationRequest> requests;
  for (const Fields& given : descriptions) {
    ASSIGN_OR_RETURN(requests.emplace_back(), ReadReservation(call, given, cluster));
  }
  std::vector<std::string> names;
  for (const EditReservationRequest& request : requests) {
    const absl::StatusOr<DoneReply> done = call.Send(request);
    if (!done.ok()) {
      if (names.empty()) return done.status();
      call.Report(done.status());
      break;
    }
    names.push_back(request.name.empty() ? done->name : request.name);
  }
  ASSIGN_OR_RETURN(cluster, call.Ask(ClusterQuery{.reservations = true}));
  call.document.OpenList("reservations");
  for (const ReservationRow& row : cluster.reservations) {
    if (std::ranges::count(names, row.reservation.name) > 0)
      WriteChangedReservation(row.reservation, call.document);
  }
  call.document.Close();
  return absl::OkStatus();
}

}  // namespace

absl::Status Reconfigure(ApiCall& call) { return SendChange(call, ReconfigureRequest{}); }

absl::Status UpdateNodes(ApiCall& call) {
  const Fields given = call.body();
  const std::string named = given.Joined("name").value_or("");
  UpdateNodesRequest request{.node_list = call.name.empty() ? named : call.name,
                             .reason = given.Word("reason"),
                             .comment = given.Text("comment"),
                             .extra = given.Text("extra")};
  if (request.node_list.empty()) return absl::InvalidArgumentError("name names no node");
  if (!named.empty() && named != request.node_list) given.Fail("name", "the path names another");
  const std::string state = given.Joined("state").value_or("");
  if (!state.empty()) {
    const NodeStateFlag* flag = cli::FindKeyword(kNodeStateFlags, state);
    if (flag == nullptr) {
      return absl::InvalidArgumentError(
          "Invalid node state specified\ngive one of DRAIN, DOWN, FAIL, FUTURE, RESUME, UNDRAIN, "
          "REBOOT_REQUESTED and REBOOT_CANCELED");
    }
    request.command = flag->command;
  }
  for (const auto& [field, key] : kNodeSettingFields) {
    if (const std::optional<std::string> value = given.Joined(field))
      request.settings.push_back({key, *value});
  }
  if (const std::optional<int64_t> weight = given.Integer("weight", 0, UINT32_MAX - 1))
    request.settings.push_back({"Weight", absl::StrCat(*weight)});
  if (const std::optional<int64_t> seconds = given.Integer("resume_after", 0, INT32_MAX))
    request.resume_after =
        seconds == INT32_MAX ? absl::InfiniteDuration() : absl::Seconds(*seconds);
  given.Refuse("cpu_bind", "use scontrol update CpuBind=");
  given.Refuse("topology_str", "edit topology.conf and reconfigure");
  if (const std::optional<std::string> author = given.Word("reason_uid");
      author && author != call.caller.name && author != absl::StrCat(call.caller.user.value())) {
    given.RefuseValue("reason_uid", "a reason is recorded under the user who gives it");
  }
  if (!request.command && !request.reason && !request.comment && !request.extra &&
      !request.resume_after && request.settings.empty()) {
    return absl::InvalidArgumentError("No changes specified");
  }
  if (IsNamed(state, "IDLE")) return MakeNodesIdle(call, std::move(request));
  return SendChange(call, std::move(request));
}

absl::Status CreateNodes(ApiCall& call) {
  config::Report report;
  ASSIGN_OR_RETURN(
      const std::vector<config::Line> lines,
      config::SplitLines(call.body().Text("node_conf").value_or(""), "node_conf", report));
  if (const std::vector<ConfigNote> notes = report.TakeNotes(); !notes.empty())
    return absl::InvalidArgumentError(notes.front().ToString());
  if (lines.size() != 1 || !lines.front().StartsWith("NodeName"))
    return absl::InvalidArgumentError("node_conf is one line that begins with NodeName=");
  const std::span<const KeyValue> entries = lines.front().entries;
  CreateNodesRequest request{.node_list = entries.front().value};
  for (const KeyValue& entry : entries.subspan(1))
    request.settings.push_back({entry.key, entry.value});
  return SendChange(call, std::move(request));
}

absl::Status DeleteNodes(ApiCall& call) {
  return SendChange(call, DeleteNodesRequest{.node_list = call.name});
}

absl::Status PostReservation(ApiCall& call) {
  const Fields given = call.body();
  return EditReservations(call, {&given, 1});
}

absl::Status PostReservations(ApiCall& call) {
  return EditReservations(call,
                          call.body().Objects("reservations").value_or(std::vector<Fields>()));
}

absl::Status DeleteReservation(ApiCall& call) {
  return SendChange(call, EditReservationRequest{.edit = Edit::kDelete, .name = call.name});
}

}  // namespace hpcsched::rest
