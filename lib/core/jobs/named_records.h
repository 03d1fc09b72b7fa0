// Finds the records that dependency terms name, in memory or else in history.
#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <absl/container/btree_map.h>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

// Whether the record is, or has, something that the term names.
bool Names(const DependencyTerm& term, const Job& job);

class NamedRecords {
 public:
  NamedRecords(const ClusterState& state, std::span<const Job> history)
      : state_(&state), history_(history) {}

  // The last run of each, by id.
  std::vector<const Job*> Of(const DependencyTerm& term);

 private:
  // A whole job or array has no index, and an array's sets are under one that no element has.
  using Key = std::pair<JobId, std::optional<ArrayIndex>>;

  // Each is filled at its first use, since a large array is mostly named as a whole.
  struct Index {
    Key (*key_of)(const Job&);
    std::optional<absl::btree_map<Key, std::vector<const Job*>>> records;
  };

  static Key SubmissionKey(const Job& job);
  static Key IdKey(const Job& job);
  static Key ElementKey(const Job& job);

  std::vector<JobId> InMemory(const DependencyTerm& term) const;
  std::span<const Job* const> InHistory(Index& index, const Key& key) const;

  const ClusterState* state_;
  std::span<const Job> history_;
  Index by_submission_ = {SubmissionKey};
  Index by_id_ = {IdKey};
  Index by_element_ = {ElementKey};
};

}  // namespace hpcsched::core
