// The smallest changes that would start a waiting job sooner. Each is found by trials of the
// cluster's policy on a copy of the queue.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "core/query/answer.h"
#include "protocol/requests.h"
#include "sched/explain/trial.h"

namespace hpcsched::query {

struct Remedy {
  Suggestion suggestion;
  UpdateJobRequest update;  // What its command sends.
};

// One waiting job, or the leader of several components. The snapshot must have been taken for it.
class WaitingJob {
 public:
  WaitingJob(const QueryContext& context, const Job& leader);

  // As it is; or, if the core keeps it out of the queue, as if it did not.
  const Trial& trial() const { return baseline_; }
  // The soonest first.
  std::vector<Remedy> FindRemedies();
  bool is_out_of_effort() const;

 private:
  // A number that the job asks for, and that could be lower.
  struct Dial {
    int64_t value = 0;
    std::function<Remedy(int64_t)> set_to;
  };

  QueuedJob Changed(const UpdateJobRequest& update) const;
  absl::Time StartWith(const UpdateJobRequest& update);
  std::optional<Remedy> Checked(Remedy remedy);
  std::vector<Remedy> TurnDown(const Dial& dial);
  Remedy TurnUp(const Dial& dial, int64_t good, Remedy best, absl::Time latest);

  Remedy Make(std::string change, absl::string_view assignment, UpdateJobRequest update) const;
  std::optional<Remedy> Unblocking() const;
  std::vector<Dial> Dials() const;
  std::vector<Remedy> Alternatives() const;

  const QueryContext& context_;
  const Job& leader_;
  JobTrials trials_;
  Trial baseline_;
  absl::Time to_beat_;
};

}  // namespace hpcsched::query
