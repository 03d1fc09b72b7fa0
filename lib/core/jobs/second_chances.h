// What becomes of the jobs that wait for one that runs again, by a requeue or as a new job.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

// The arrays whose history ReconsiderDependents needs, if these jobs are requeued.
void AddArraysToReconsider(const ClusterState& state, const JobFilter& requeued,
                           std::vector<JobId>& ids);
// These jobs had finished, and wait again. Terms that are not met forget what they had seen of
// them.
void ReconsiderDependents(ClusterState& state, std::span<const JobId> revived,
                          std::span<const Job> history);

// For the site's filters, which are asked before history is read: the jobs that would follow a
// rerun, and those that only history could rule out.
std::vector<JobId> PossibleFollowers(const ClusterState& state, UserId user, const RerunOf& old);

// A job that is run again as a new one.
class Rerun {
 public:
  // Fails unless the job is the caller's, and every dependent that is to follow can. `drafts` are
  // the new job's components.
  static absl::StatusOr<Rerun> Prepare(const ClusterState& state, const Call& call,
                                       const RerunOf& old, std::span<Job> drafts);

  // Once the new job exists. Returns how many jobs now wait for it.
  uint32_t MoveDependents(ClusterState& state, const Call& call, JobId fresh,
                          std::vector<std::string>& warnings) const;

 private:
  // What a term is to name in the new job.
  struct Move {
    size_t position = 0;
    std::optional<ArrayIndex> element;
    uint32_t component = 0;
  };
  struct Follower {
    JobId job;
    std::optional<IndexSet> elements;  // If only these follow.
    std::vector<Move> moves;
    UpdateJobRequest added{};  // By the site's filters.
  };

  Rerun() = default;

  absl::Status Consider(const ClusterState& state, const Call& call, const Job& dependent);
  absl::Status ConsiderWholeArray(const Job& dependent, size_t position, Follower& follower) const;

  JobId old_;
  // The old job's records, with the element or the component that each is.
  absl::flat_hash_map<JobId, Move> records_;
  std::optional<IndexSet> elements_;  // Those that run again, if both jobs are arrays.
  IndexSet left_behind_;              // Those that have not succeeded, and do not run again.
  uint32_t components_ = 1;
  std::vector<Follower> followers_;
};

}  // namespace hpcsched::core
