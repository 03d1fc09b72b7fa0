// What a driver gives the core: how it is to behave, and each client's request.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "base/time_zone.h"
#include "hpcsched/config.h"
#include "hpcsched/program_options.h"
#include "protocol/effects.h"

namespace hpcsched {

class Pass;

namespace core {
struct AccountDraft;
struct WalkProgress;
}  // namespace core

struct ControllerOptions {
  // Null for the ones that the configuration names, which may be those of `program`.
  std::shared_ptr<SchedulingPolicy> policy;
  std::shared_ptr<const SelectPlugin> select;
  ProgramOptions program;
  std::vector<UserId> administrators = {UserId(0)};
  TimeZone zone;  // For recurring reservations.
  // Off, nodes are always up, are told nothing and clean up at once, and no site program runs.
  bool has_node_daemons = true;
  // Off, the effects' changes are incomplete, nothing is logged or mailed, and a job leaves memory
  // as soon as it has finished.
  bool keeps_records = true;
  // Off, each submission is a batch job without a script, is answered at once and is never
  // repeated.
  bool has_clients = true;
  // Off, jobs start in whole passes only, no pass makes a forecast, and shares are refreshed only
  // while jobs run.
  bool plans_between_passes = true;
  // Off, accounts are in use only once there are any.
  bool follows_site_choices = true;
  // On, a reply that takes as long as a forecast is left to the driver, as a LateReply.
  bool has_workers = false;
  // A change to more jobs than this stops there, and goes on in ContinueCalls.
  std::optional<size_t> jobs_per_turn{};
  bool lists_runs = false;  // The effects have `started` and `ended`.
  bool over_tcp = false;    // Nodes are not reached through the Unix socket of one host.
  // Without node daemons, how long a node takes to power up. It is at most its ResumeTimeout.
  absl::Duration boot_time = absl::InfiniteDuration();
};

// What the site's filters made of a request.
struct Filtered {
  std::vector<JobRequest> components;
  std::shared_ptr<const BatchScript> script;
  // For each job that they were shown. That of a hold or a release has only what they added.
  std::map<JobId, absl::StatusOr<UpdateJobRequest>> updates;
  std::vector<std::string> messages;
};

// A client's request, with what the driver has looked up for it.
struct Call {
  PeerId peer;
  RequestId id;
  std::shared_ptr<const Identity> caller;
  Request request;
  // Every stored record of the jobs and arrays that HistoryNeeded named.
  std::vector<Job> history;
  // For a ReconfigureRequest by an administrator: the file as it reads now.
  std::optional<absl::StatusOr<std::shared_ptr<const Config>>> config;
  // For a repeated SubmitRequest: the purged job that it made. `history` is then that job's.
  std::optional<JobId> made;
  // For an ImportJobsRequest by an administrator.
  std::optional<ImportLookup> imported;
  // If set, it is what is done, while the caller's rights go by `request`.
  std::shared_ptr<const Filtered> filtered{};
  // For an EditAccountsRequest: see Controller::DrafterFor.
  std::shared_ptr<core::AccountDraft> account_draft{};
  // The core sets it, for a call that may take several turns.
  std::shared_ptr<core::WalkProgress> progress{};
};

enum class Forecasts { kAllowed, kPutOff };

// A scheduling pass over a copy of the state. Run may be called on any thread, once.
class PlanTask {
 public:
  virtual ~PlanTask() = default;
  virtual void Run() = 0;
  // Instead of Run, for a caller that decides by itself. It lasts as long as the task.
  virtual Pass& Open() = 0;
};

}  // namespace hpcsched
