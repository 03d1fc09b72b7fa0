// scontrol update NodeName=. The controller reads some of the keys as it reads slurm.conf.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "base/size.h"
#include "cli/scontrol/control.h"
#include "config/key_table.h"
#include "config/nodes.h"

namespace hpcsched::cli::views {
namespace {

struct NodeStateWord {
  absl::string_view keywords;
  std::optional<NodeCommand> command;
  absl::string_view why_not;  // For one that has no `command`.
  size_t least = 3;
};

constexpr NodeStateWord kNodeStateWords[] = {
    {.keywords = "DRAINING DRAINED", .command = NodeCommand::kDrain},
    {.keywords = "FAILING", .command = NodeCommand::kFail},
    {.keywords = "FUTURE", .command = NodeCommand::kFuture},
    {.keywords = "DOWN", .command = NodeCommand::kDown},
    {.keywords = "RESUME IDLE", .command = NodeCommand::kResume},
    {.keywords = "UNDRAIN", .command = NodeCommand::kUndrain},
    {.keywords = "CANCEL_REBOOT", .command = NodeCommand::kCancelReboot},
    {.keywords = "NoResp", .why_not = "a node responds for as long as it is connected"},
    {.keywords = "ALLOCATED MIXED", .why_not = "that follows from the node's jobs"},
    {.keywords = "POWER_DOWN", .command = NodeCommand::kPowerDown, .least = 7},
    {.keywords = "POWER_DOWN_ASAP", .command = NodeCommand::kPowerDownAsap, .least = 12},
    {.keywords = "POWER_DOWN_FORCE", .command = NodeCommand::kPowerDownForce, .least = 12},
    {.keywords = "POWER_UP", .command = NodeCommand::kPowerUp, .least = 7},
};

struct NodeSettingWord {
  absl::string_view keywords;
  size_t least = 3;
};

constexpr NodeSettingWord kNodeSettingWords[] = {
    {"ActiveFeatures"}, {"AvailableFeatures"}, {"Features", 1},     {"CpuBind"},
    {"Gres", 1},        {"NodeAddr", 5},       {"NodeHostname", 5}, {"Weight", 1},
    {"InstanceId", 9},  {"InstanceType", 9}};

int ReadNodeState(View& view, const KeyedValue& given, UpdateNodesRequest& request) {
  const NodeStateWord* word = FindKeyword(kNodeStateWords, given.value);
  if (word == nullptr) {
    return view.Complain(absl::StrCat("Invalid input: ", given.Spelling(),
                                      "\nRequest aborted\nValid states are: DOWN DRAIN FAIL FUTURE "
                                      "RESUME POWER_DOWN POWER_UP UNDRAIN"));
  }
  request.command = word->command;
  if (word->command) return 0;
  return view.Complain(
      absl::StrCat("slurm_update error: Invalid node state specified\n", word->why_not));
}

int ReadResumeAfter(View& view, const KeyedValue& given, UpdateNodesRequest& request) {
  const absl::StatusOr<int64_t> seconds =
      ParseInteger(given.value, -1, std::numeric_limits<int32_t>::max());
  if (!seconds.ok()) {
    return view.Fail(absl::InvalidArgumentError(
        absl::StrCat("Invalid value ", given.value,
                     " for ResumeAfter\nit is a number of seconds, or -1 for never")));
  }
  request.resume_after = *seconds < 0 ? absl::InfiniteDuration() : absl::Seconds(*seconds);
  return 0;
}

int ReadNodeSetting(Control& control, const KeyedValue& given, UpdateNodesRequest& request) {
  const NodeSettingWord* word = FindKeyword(kNodeSettingWords, given.key);
  if (word == nullptr) return control.RefuseKey(given);
  hpcsched::Setting setting{.key = std::string(word->keywords), .value = given.value};
  if (setting.key == "Weight") {
    constexpr uint32_t kHeaviest = std::numeric_limits<uint32_t>::max();
    if (config::IsUnlimited(setting.value)) setting.value = absl::StrCat(kHeaviest - 1);
    if (!ParseInteger(setting.value, 0, kHeaviest).ok()) {
      return control.view.Fail(absl::InvalidArgumentError(
          absl::StrCat("Weight value (", given.value, ") is not a valid number")));
    }
  }
  if (std::string bind; setting.key == "CpuBind") {
    config::Report report;
    const absl::Status read =
        config::ApplyEntry({config::CpuBindKey(bind)}, {setting.key, setting.value}, report);
    if (!read.ok() || !report.TakeNotes().empty()) {
      return control.view.Fail(absl::InvalidArgumentError(
          absl::StrCat("Invalid input ", given.Spelling(),
                       "\nit is one of none, socket, ldom, core, thread and off")));
    }
  }
  request.settings.push_back(std::move(setting));
  return 0;
}

int ReadNodeKey(Control& control, const KeyedValue& given, UpdateNodesRequest& request) {
  if (given.bare || given.op != KeyedValue::Operator::kSet) return control.RefuseKey(given);
  if (Abbreviates(given.key, "NodeName", 3)) {
    request.node_list = given.value;
  } else if (Abbreviates(given.key, "State", 1)) {
    return ReadNodeState(control.view, given, request);
  } else if (Abbreviates(given.key, "Reason", 1)) {
    request.reason = given.value;
  } else if (Abbreviates(given.key, "ResumeAfter", 3)) {
    return ReadResumeAfter(control.view, given, request);
  } else if (Abbreviates(given.key, "Comment", 3)) {
    request.comment = given.value;
  } else if (Abbreviates(given.key, "Extra", 1)) {
    request.extra = given.value;
  } else {
    return ReadNodeSetting(control, given, request);
  }
  return 0;
}

// It leaves names that are unknown or malformed for the controller to refuse.
absl::Status CheckNoJobsRun(View& view, const std::string& node_list) {
  const absl::StatusOr<ClusterView> cluster =
      view.Ask(ClusterQuery{.nodes = true, .node_list = node_list});
  if (!cluster.ok())
    return absl::IsUnavailable(cluster.status()) ? cluster.status() : absl::OkStatus();
  const auto busy = std::ranges::find_if(cluster->nodes, &NodeRow::running);
  if (busy == cluster->nodes.end()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("Invalid node state specified\n", busy->status.record.name,
                   " runs jobs; State=RESUME returns a node to service as it is"));
}

}  // namespace

int UpdateNodes(Control& control, std::span<const KeyedValue> assignments) {
  View& view = control.view;
  UpdateNodesRequest request;
  bool to_idle = false;
  for (const KeyedValue& given : assignments) {
    if (ReadNodeKey(control, given, request) != 0) return 1;
    if (Abbreviates(given.key, "State", 1)) to_idle = Abbreviates(given.value, "IDLE", 3);
  }
  if (assignments.size() == 1) return view.Complain("No changes specified");
  const bool takes_out = request.command == NodeCommand::kDrain ||
                         request.command == NodeCommand::kDown ||
                         request.command == NodeCommand::kFail;
  if (takes_out && absl::StripAsciiWhitespace(request.reason.value_or("")).empty()) {
    return view.Complain(
        "You must specify a reason when DOWNING or DRAINING a node. Request denied");
  }
  // IDLE is RESUME for a node without jobs, and is no mistake on one that is in service.
  if (to_idle) {
    if (const absl::Status idle = CheckNoJobsRun(view, request.node_list); !idle.ok())
      return control.Complain("slurm_update error", idle);
    const absl::Status resumed = view.Call(request).status();
    if (resumed.ok()) return 0;
    if (!absl::IsFailedPrecondition(resumed))
      return control.Complain("slurm_update error", AsDenial(resumed));
    request.command.reset();
  }
  return control.Change("slurm_update error", std::move(request));
}

}  // namespace hpcsched::cli::views
