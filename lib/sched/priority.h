// A pending job's priority: first come first served, or the weighted sum of priority/multifactor.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <absl/time/time.h>

#include "config/settings.h"
#include "hpcsched/config.h"
#include "hpcsched/job.h"
#include "sched/tres_factors.h"

namespace hpcsched {

// What is known of a job besides its request.
struct PriorityStanding {
  JobId id;
  absl::Time submitted;
  std::optional<absl::Time> eligible;  // Unset while it is held or waits for a dependency.
  // From accounting, each from 0 to 1.
  double association = 0;
  double fair_share = 0;
  double qos = 0;
};

struct PriorityPart {
  double normalized = 0;
  double weighted = 0;
};

// The columns of sprio. Every part is zero under first come first served, and for a job whose
// priority an administrator set.
struct PriorityParts {
  PriorityPart age;
  PriorityPart association;
  PriorityPart fair_share;
  PriorityPart job_size;
  PriorityPart partition;
  PriorityPart qos;
  std::vector<TresWeight> tres;  // The factor of each resource that has a weight.
  int nice = 0;
  int site = 0;
  // Higher goes first, and equals go by id. At least 1, since Slurm's tools read 0 as held.
  uint32_t total = 1;
};

// Pure. Making one walks the nodes, so keep it for as long as the configuration.
class PriorityFormula {
 public:
  explicit PriorityFormula(const Config& config);

  PriorityParts Compute(const JobRequest& request, const Partition& partition,
                        const PriorityStanding& standing, absl::Time now) const;

  // Whether priorities change as time passes, and so have to be computed again before a pass.
  bool changes_with_time() const { return settings_.multifactor && settings_.weight_age > 0; }
  // Whether its age factor has yet to grow, should nothing happen to it.
  bool StillAges(const PriorityStanding& standing, absl::Time now) const;

 private:
  std::optional<absl::Time> AgesSince(const PriorityStanding& standing) const {
    return settings_.accrue_always ? standing.submitted : standing.eligible;
  }
  double AgeFactor(const PriorityStanding& standing, absl::Time now) const;
  double SizeFactor(const JobRequest& request, const Partition& partition) const;
  double PartitionFactor(const Partition& partition) const;

  PrioritySettings settings_;
  TresFactors tres_;
  double nodes_ = 1;
  double cpus_ = 1;
  int highest_partition_factor_ = 0;
};

}  // namespace hpcsched
