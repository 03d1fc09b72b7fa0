#include "core/accounts/authority.h"

#include "core/accounts/accounts.h"
#include "core/state/records.h"

namespace hpcsched::core {
namespace {

absl::Status RefusalOfJob(const ClusterState& state, const Identity& caller, const Job& job) {
  return IsHiddenFrom(state, caller, job) ? UnknownJob()
                                          : absl::PermissionDeniedError("Access/permission denied");
}

}  // namespace

AdminLevel LevelOf(const ClusterState& state, const Identity& user) {
  if (IsAdministrator(state, user.user)) return AdminLevel::kAdministrator;
  return accounting::LevelOf(*state.accounts->book, user.name);
}

absl::Status CheckAdministrator(const ClusterState& state, const Identity& caller) {
  if (LevelOf(state, caller) == AdminLevel::kAdministrator) return absl::OkStatus();
  return absl::PermissionDeniedError("Access/permission denied\nonly an administrator may do that");
}

absl::Status CheckOperator(const ClusterState& state, const Identity& caller) {
  if (IsOperator(state, caller)) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "Access/permission denied\nonly an administrator or an operator may do that");
}

bool Oversees(const ClusterState& state, const Identity& caller, const Job& job) {
  return IsOperator(state, caller) ||
         accounting::Coordinates(*state.accounts->book, caller.name, job.request.bare().account);
}

bool IsHiddenFrom(const ClusterState& state, const Identity& caller, const Job& job) {
  return state.settings().accounting.private_jobs && caller.user != job.owner->user &&
         !Oversees(state, caller, job);
}

absl::Status CheckOwner(const ClusterState& state, const Identity& caller, const Job& job) {
  if (caller.user == job.owner->user || IsAdministrator(state, caller.user))
    return absl::OkStatus();
  return RefusalOfJob(state, caller, job);
}

absl::Status CheckMayManage(const ClusterState& state, const Identity& caller, const Job& job) {
  if (caller.user == job.owner->user || Oversees(state, caller, job)) return absl::OkStatus();
  return RefusalOfJob(state, caller, job);
}

}  // namespace hpcsched::core
