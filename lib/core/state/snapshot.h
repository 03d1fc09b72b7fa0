// The controller's state at one moment. Immutable, so any thread may read it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <absl/time/time.h>

#include "accounting/terms.h"
#include "config/logging.h"
#include "config/settings.h"
#include "core/state/job_table.h"
#include "hpcsched/config.h"
#include "model/node_status.h"
#include "model/reservation.h"
#include "protocol/queries.h"

namespace hpcsched {

class Plan;
struct SchedView;

// What explaining a waiting job needs of the planner.
struct PlannerCopy {
  struct OpenPartition {
    std::string name;
    accounting::TermsPtr terms;  // Null without accounts.
  };

  struct LimitedRun {
    JobId job;
    accounting::TermsPtr terms;
  };

  std::shared_ptr<const SchedView> view;
  std::vector<LimitedRun> limited_runs;  // Those that count against some limit, in no order.
  // For each waiting job that was asked about, the partitions that it is in or could be moved to.
  std::map<JobId, std::vector<OpenPartition>> partitions;
};

namespace accounting {
struct AccountBook;
class ShareTable;
}  // namespace accounting

struct Snapshot {
  absl::Time booted;
  std::shared_ptr<const Config> config;
  JobTable jobs;
  std::optional<JobId> last_job;
  std::vector<JobId> active;                             // The jobs that hold nodes, in no order.
  std::shared_ptr<const std::vector<NodeStatus>> nodes;  // By NodeIndex.
  std::vector<Reservation> reservations;
  // The latest plan, or null: the reason and planned start of a pending job that is not blocked.
  std::shared_ptr<const Plan> plan;
  std::shared_ptr<const PlannerCopy> planner;  // Null unless a waiting job is to be explained.
  std::vector<UserId> administrators;
  // Neither is null. The shares are those that priorities go by, and may be some seconds old.
  std::shared_ptr<const accounting::AccountBook> accounts;
  std::shared_ptr<const accounting::ShareTable> shares;
  bool accounts_in_use = false;
  Statistics statistics;
  Logging logging;
  std::shared_ptr<const Crontabs> crontabs{};
  std::optional<SuspendExclusions> suspend_exclusions{};  // If scontrol has changed them.
  // For each array whose % has room, but whose later records are kept from the planner: the last
  // record that the planner has. They wait for what that one does.
  std::map<JobId, JobId> last_offered{};

  // Null unless the job is such a record.
  const Job* OfferedAheadOf(const Job& job) const {
    const auto* pending = std::get_if<Pending>(&job.phase);
    if (pending == nullptr || pending->blocked != Reason::kJobArrayTaskLimit || !job.array)
      return nullptr;
    const auto found = last_offered.find(job.array->array);
    return found != last_offered.end() ? jobs.Find(found->second) : nullptr;
  }
};

}  // namespace hpcsched
