// Which waiting jobs are to hear of which starts and ends. Jobs with the same list of terms are one
// group, so a stage that waits for every job of another is listed once, and hears once.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "model/job.h"

namespace hpcsched::core {

class Dependents {
 public:
  using GroupNumber = uint64_t;
  // Each record with its index in its array, if it had just one when it was added. Some may have
  // started since, or have other terms.
  using Members = absl::btree_set<std::pair<std::optional<ArrayIndex>, JobId>>;

  struct Group {
    TermList model;  // Its members share its names.
    Members members;
    std::vector<bool> listens;  // By position.
    size_t listening = 0;
  };
  struct Listener {
    GroupNumber group = 0;
    size_t position = 0;
  };

  static Members::value_type MemberOf(const Job& job);

  bool empty() const { return listeners_.empty(); }
  // Returns the job's terms with the names of its group, which the job must take.
  TermList Add(const Job& job);
  // The terms that name the record, its array, or one of its elements.
  std::vector<Listener> ListenersOf(const Job& named) const;
  // It must have a listener.
  Group& group(GroupNumber number) { return groups_.at(number); }
  // Nothing more is to be heard of this finished record, nor of its array if that is over too.
  void Forget(const Job& named, bool array_is_over);

 private:
  using ByElement = absl::btree_map<std::optional<ArrayIndex>, std::vector<Listener>>;

  static std::vector<ArrayIndex> NamedElements(const ByElement& named, const ArrayPart& part);
  void Forget(JobId job);
  void Drop(const std::vector<Listener>& listeners);

  absl::flat_hash_map<JobId, ByElement> listeners_;
  absl::node_hash_map<GroupNumber, Group> groups_;
  absl::flat_hash_map<size_t, GroupNumber> by_hash_;
  GroupNumber last_group_ = 0;
};

// A long list is not stored anew for each job that it hears of. A restart hears again of the jobs
// in memory, so the list has to be stored only before one of those is purged or runs again.
struct UnsavedNews {
  absl::flat_hash_set<JobId> of;  // Records, and their arrays.
  absl::btree_set<JobId> heard_by;
};

}  // namespace hpcsched::core
