// The node daemon's folder: the claims of its supervisors, batch scripts, and whom it obeys.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "os/fd.h"
#include "protocol/supervisor.h"

namespace hpcsched::node {

struct HostedWork {
  std::string node;
  WorkId id;

  friend bool operator==(const HostedWork&, const HostedWork&) = default;
};

// "n1.12.0" for run 0 of job 12, and "n1.12.0.batch". They name files and cgroups.
std::string RunName(absl::string_view node, RunId run);
std::string WorkName(const HostedWork& work);
std::optional<HostedWork> ParseWorkName(absl::string_view name);

class Spool {
 public:
  // Makes the folder if need be. FailedPrecondition if another daemon is using it.
  static absl::StatusOr<Spool> Open(const std::string& directory);

  // Drawn when the folder was made, so that two clusters on one machine share no cgroup.
  const std::string& cluster_id() const { return cluster_id_; }

  const std::string& directory() const { return directory_; }
  std::string ClaimFile(const HostedWork& work) const;
  std::string ScriptDir(const HostedWork& work) const;
  std::string ScriptFile(const HostedWork& work) const;
  // A new name in a folder where anyone may create but nobody may list, so nobody can get there
  // first.
  std::string NewScratchDir() const;
  absl::StatusOr<std::vector<HostedWork>> Claims() const;

  // A released claim's file is emptied and used again. Making a file can cost more than all the
  // rest of a launch, since ext4 searches past every inode that was freed in the last minutes.
  absl::Status ReleaseClaim(const HostedWork& work);
  // If there is none to spare, the supervisor makes the file. One that is there is left alone.
  void OfferBlankClaim(const HostedWork& work);
  // Likewise for a batch script's folder, between jobs of the daemon's own user. The script stays
  // in it, since the next is often the same. A folder that its job has changed is removed.
  absl::Status ReleaseScript(const HostedWork& work);
  void OfferSpareScript(const HostedWork& work);

  // Records that this controller is obeyed from now on. PermissionDenied for the controller of
  // another store, or for one that has been succeeded.
  absl::Status Obey(const std::string& store_id, uint64_t epoch);

 private:
  Spool() = default;
  std::string ControllerFile() const { return directory_ + "/controller"; }
  std::string BlankClaimFile(size_t number) const;
  std::string SpareScriptDir(size_t number) const;

  std::string directory_;
  size_t blank_claims_ = 0;
  size_t spare_scripts_ = 0;
  os::Fd lock_;
  std::string cluster_id_;
  std::string store_id_;
  uint64_t epoch_ = 0;
};

}  // namespace hpcsched::node
