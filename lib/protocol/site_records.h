// Reading a cluster's past, and bringing in that of another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "hpcsched/usage.h"
#include "model/job.h"
#include "model/job_selector.h"
#include "model/site_records.h"
#include "protocol/accounts.h"

namespace hpcsched {

// How long after a job's end its environment is kept, without AccountingStoreFlags=job_env.
inline constexpr absl::Duration kEnvironmentRetention = absl::Hours(24 * 28);

// All that it takes to submit a job again, for its owner and administrators. Of an array's id
// alone, the answer has one of its records.
struct KeptJobQuery {
  using Answer = struct KeptJob;
  JobSelector job;
};

struct KeptJob {
  std::vector<Job> components;  // The last run of each, without its allocation and steps.
  std::shared_ptr<const BatchScript> script;  // Null if it had none, or none is kept.
  bool has_environment = false;  // If not, `script` lacks its variables, limits and umask.
};

struct TransactionsQuery {
  using Answer = struct TransactionPage;
  absl::Time from = absl::InfinitePast();
  absl::Time to = absl::InfiniteFuture();
  std::optional<uint64_t> after;  // TransactionPage::more of the page before.
};

struct TransactionPage {
  absl::Time now;
  std::string cluster_name;
  std::vector<Transaction> transactions;  // Oldest first.
  std::optional<uint64_t> more;
};

// Those that touch the span, as far as PrivateData lets the caller see them.
struct PeriodsQuery {
  using Answer = struct PeriodPage;
  bool reservations = false;  // Instead of the periods of nodes and of the cluster.
  absl::Time from = absl::InfinitePast();
  absl::Time to = absl::InfiniteFuture();
  std::optional<uint64_t> after;  // PeriodPage::more of the page before.
};

struct PeriodRow {
  RecordedPeriod period;
  double unused_seconds = 0;  // Of a reservation, until now: its time, less its jobs' share.
};

struct PeriodPage {
  absl::Time now;
  std::string cluster_name;
  std::vector<PeriodRow> rows;
  std::optional<uint64_t> more;
};

inline constexpr size_t kMaxReportedTres = 256;

struct UsageQuery {
  using Answer = UsageReport;
  UsageSelection selection;
  // These narrow a report by size. The last three make it read the jobs' whole records.
  std::vector<std::string> partitions;
  std::vector<GroupId> groups;
  std::vector<JobSelector> jobs;
  std::vector<std::string> wckeys;
  std::string node_list;
};

// A run that is over, as sacct listed it.
struct ImportedJob {
  JobId listed_id;  // As JobOrigin::id.
  std::optional<JobId> own_id;
  std::optional<ArrayIndex> element;
  std::optional<HetPart> het;
  Identity owner;
  JobRequest request;  // With one partition.
  absl::Time submitted;
  std::optional<absl::Time> eligible;
  std::optional<absl::Time> started;
  absl::Duration suspended;
  Outcome outcome;
  TresAmounts tres;
  uint32_t priority = 0;
  ExitStatus derived_exit;
  absl::Duration user_cpu;
  absl::Duration system_cpu;
  IndexSet
      elements;  // Of a row that stands for several that never started. `element` is the first.
};

inline constexpr size_t kMaxImportedJobs = 2'000;

// Adds to history those that it lacks. Each keeps its id, unless another job has that.
struct ImportJobsRequest {
  using Terms = RequestTerms<AdminLevel::kAdministrator, struct JobsImported>;
  std::vector<ImportedJob> jobs;
  JobId highest_id;  // Of all that are to come. New jobs get higher ones.
  bool last = false;
};

struct JobsImported {
  uint32_t added = 0;
  uint32_t known = 0;
  uint32_t renumbered = 0;
  uint32_t charged = 0;    // Their use now counts for fair share.
  uint32_t uncharged = 0;  // For want of an association.
};

// What the store has of the jobs of an ImportJobsRequest.
struct ImportLookup {
  std::vector<ImportMark> marks;  // Of their listed ids.
  std::vector<JobId> taken;       // Those of their ids that some job has, ascending.
  std::vector<JobId> submitted;   // Those of `taken` that a submitter was given here.
  std::optional<JobId> last_job;
  uint64_t imports_before = 0;  // The driver's count, by which it knows that this is up to date.
};

}  // namespace hpcsched
