// Gives batch launches their scripts, which the core does not hold.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "store/store.h"

namespace hpcsched::server {

struct Launch {
  JobId job;
  BatchLaunch* launch = nullptr;
};
std::vector<Launch> LaunchesIn(Effects& effects);

class LaunchScripts {
 public:
  explicit LaunchScripts(const store::Store& store)
      : store_(store), history_(store.OpenHistory()) {}

  // Before `batches` are committed, since they may also purge the job. A damaged script is
  // replaced by one that says so and fails: to stop would only meet the same job after a restart.
  absl::Status Fill(std::span<const Launch> launches, std::span<const Changes> batches);
  // What Fill has found damaged since the last call.
  std::vector<std::string> TakeDamage() { return std::exchange(damage_, {}); }

 private:
  absl::StatusOr<std::shared_ptr<const BatchScript>> Read(JobId job);

  const store::Store& store_;
  absl::StatusOr<std::unique_ptr<HistorySource>> history_;
  // An array's elements all ask for the same.
  std::optional<JobId> last_job_;
  std::shared_ptr<const BatchScript> last_script_;
  std::vector<std::string> damage_;
};

}  // namespace hpcsched::server
