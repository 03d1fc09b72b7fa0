// Client's changes to nodes, partitions and reservations.
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "api/client_impl.h"
#include "base/duration.h"
#include "base/status_macros.h"
#include "config/words.h"

namespace hpcsched {
namespace {

std::string ValueText(const std::string& text) { return text; }
std::string ValueText(const std::vector<std::string>& list) { return absl::StrJoin(list, ","); }
std::string ValueText(bool flag) { return flag ? "YES" : "NO"; }
std::string ValueText(int number) { return absl::StrCat(number); }
std::string ValueText(uint32_t number) { return absl::StrCat(number); }
std::string ValueText(absl::Duration time) { return FormatLongDuration(RoundUpToMinutes(time)); }
std::string ValueText(PartitionState state) { return std::string(PartitionStateName(state)); }

template <typename T>
void AddSetting(const char* key, const std::optional<T>& value, std::vector<Setting>& settings) {
  if (value) settings.push_back({.key = key, .value = ValueText(*value)});
}

EditPartitionRequest PartitionEdit(Edit edit, const std::string& name,
                                   const PartitionChange& change) {
  EditPartitionRequest request{.edit = edit, .name = name};
  AddSetting("Nodes", change.node_list, request.settings);
  AddSetting("State", change.state, request.settings);
  AddSetting("Default", change.is_default, request.settings);
  AddSetting("Hidden", change.hidden, request.settings);
  AddSetting("MaxTime", change.max_time, request.settings);
  AddSetting("DefaultTime", change.default_time, request.settings);
  AddSetting("MinNodes", change.min_nodes, request.settings);
  AddSetting("MaxNodes", change.max_nodes, request.settings);
  AddSetting("PriorityTier", change.priority_tier, request.settings);
  for (const auto& [key, value] : change.settings) request.settings.push_back({key, value});
  return request;
}

EditReservationRequest ReservationEdit(Edit edit, const std::string& name,
                                       const ReservationChange& change) {
  return {.edit = edit,
          .name = name,
          .start = change.start,
          .end = change.end,
          .duration = change.duration,
          .node_list = change.node_list,
          .node_count = change.node_count,
          .partition = change.partition,
          .users = change.users,
          .accounts = change.accounts,
          .licenses = change.licenses,
          .recurrence = change.recurrence,
          .maintenance = change.maintenance,
          .ignore_jobs = change.ignore_jobs,
          .overlap = change.overlap,
          .groups = change.groups,
          .features = change.features,
          .core_counts = change.core_counts,
          .gres = change.gres,
          .magnetic = change.magnetic,
          .flexible = change.flexible,
          .replace = change.replace,
          .replace_down = change.replace_down,
          .static_nodes = change.static_nodes,
          .no_hold_jobs_after = change.no_hold_jobs_after,
          .float_lead = change.float_lead,
          .purge_after = change.purge_after};
}

}  // namespace

absl::Status Client::ChangeNodes(const std::string& node_list, const NodeChange& change) {
  if (node_list.empty()) return absl::InvalidArgumentError("no node is named");
  if (change.command != NodeCommand::kReboot &&
      (change.reboot_asap || change.after_reboot != AfterReboot::kAsBefore)) {
    return absl::InvalidArgumentError("reboot_asap and after_reboot go with kReboot alone");
  }
  UpdateNodesRequest request{.node_list = node_list,
                             .command = change.command,
                             .reason = change.reason,
                             .comment = change.comment,
                             .extra = change.extra,
                             .reboot_asap = change.reboot_asap,
                             .after_reboot = change.after_reboot};
  AddSetting("Features", change.features, request.settings);
  AddSetting("Weight", change.weight, request.settings);
  AddSetting("Gres", change.gres, request.settings);
  AddSetting("NodeAddr", change.address, request.settings);
  AddSetting("NodeHostname", change.hostname, request.settings);
  return impl_->session.Call(std::move(request)).status();
}

absl::Status Client::ChangeSuspendExclusions(const SuspendExclusionChange& change) {
  SetSuspendExclusionsRequest request;
  AddSetting("SuspendExcNodes", change.nodes, request.settings);
  AddSetting("SuspendExcParts", change.partitions, request.settings);
  AddSetting("SuspendExcStates", change.states, request.settings);
  return impl_->session.Call(std::move(request)).status();
}

absl::Status Client::Drain(const std::string& node_list, const std::string& reason) {
  return ChangeNodes(node_list, {.command = NodeCommand::kDrain, .reason = reason});
}

absl::Status Client::CreateNodes(const std::string& node_list,
                                 const std::vector<std::pair<std::string, std::string>>& settings) {
  CreateNodesRequest request{.node_list = node_list};
  for (const auto& [key, value] : settings) request.settings.push_back({key, value});
  return impl_->session.Call(std::move(request)).status();
}

absl::Status Client::DeleteNodes(const std::string& node_list) {
  return impl_->session.Call(DeleteNodesRequest{.node_list = node_list}).status();
}

absl::Status Client::CreatePartition(const std::string& name, const PartitionChange& settings) {
  return impl_->session.Call(PartitionEdit(Edit::kCreate, name, settings)).status();
}

absl::Status Client::ChangePartition(const std::string& name, const PartitionChange& change) {
  return impl_->session.Call(PartitionEdit(Edit::kUpdate, name, change)).status();
}

absl::Status Client::DeletePartition(const std::string& name) {
  return impl_->session.Call(PartitionEdit(Edit::kDelete, name, {})).status();
}

absl::StatusOr<std::string> Client::CreateReservation(const std::string& name,
                                                      const ReservationChange& settings) {
  ASSIGN_OR_RETURN(DoneReply done,
                   impl_->session.Call(ReservationEdit(Edit::kCreate, name, settings)));
  return std::move(done.name);
}

absl::Status Client::ChangeReservation(const std::string& name, const ReservationChange& change) {
  return impl_->session.Call(ReservationEdit(Edit::kUpdate, name, change)).status();
}

absl::Status Client::DeleteReservation(const std::string& name) {
  return impl_->session.Call(ReservationEdit(Edit::kDelete, name, {})).status();
}

}  // namespace hpcsched
