// Which nodes a job gets. A select plugin chooses among nodes that have room; the library works out
// what has room, checks each choice, and picks the CPUs and devices within a node.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "hpcsched/config.h"
#include "hpcsched/job.h"
#include "hpcsched/types.h"

namespace hpcsched {

// A node that the job may use, and what is free on it for the whole of the job's time limit.
struct Candidate {
  NodeIndex node;
  int free_cpus = 0;
  Megabytes free_memory;
  int64_t free_gpus = 0;
  // The most of the job's tasks that fit; at least 1.
  int room = 0;
};

// One request at one moment, now or in a plan's future. The library owns it, and it is valid only
// during the call of Select, on its thread. Only the library derives from it.
class SelectQuery {
 public:
  class Iterator;

  virtual const Config& config() const = 0;
  virtual const JobRequest& request() const = 0;
  virtual const Partition& partition() const = 0;
  // The most leaf switches that the job may span; unset once it has waited long enough.
  virtual std::optional<int> max_switches() const = 0;

  // The candidate at `position`, or null past the last. Lighter nodes come first. Candidates are
  // found on demand, so a plugin that stops early does not pay for the size of the cluster.
  virtual const Candidate* candidate(size_t position) const = 0;
  // `for (const Candidate& candidate : query)`
  Iterator begin() const;
  static std::default_sentinel_t end() { return {}; }

 protected:
  ~SelectQuery() = default;
};

// Collects a plugin's choice. It starts with the nodes that the request names (-w). It lives
// as the query does, and only the library derives from it.
class PlacementBuilder {
 public:
  // Adds a node. Nothing changes on an error: AlreadyExists if it is taken, FailedPrecondition if
  // it is no candidate, OutOfRange if the job may have no more nodes.
  virtual absl::Status Take(NodeIndex node) = 0;
  // Gives back all but the nodes that the request names.
  virtual void Clear() = 0;

  virtual bool Has(NodeIndex node) const = 0;
  virtual int node_count() const = 0;
  // Whether the job can run on the nodes taken: their number, its tasks, its generic resources,
  // its feature counts, --contiguous and the rule of topology/block are all met.
  virtual bool Sufficient() const = 0;
  // Whether the job has use for another node: it is not Sufficient, or asked for a range of nodes,
  // and is below its maximum.
  virtual bool WantsMore() const = 0;

 protected:
  ~PlacementBuilder() = default;
};

struct SelectTraits {
  // Every job gets its nodes to itself.
  bool whole_nodes = false;
  // A promise that Select fails only if no set of the candidates suffices. The planner then skips
  // hopeless times, and chooses the nodes of future reservations by itself, which is much faster.
  bool accepts_any_nodes = false;
};

// Stateless: several threads may call one plugin at once. Whatever is handed it shares its
// ownership.
class SelectPlugin {
 public:
  virtual ~SelectPlugin() = default;

  // Takes nodes from `query`. The job is placed if `placement` is Sufficient on return. It must not
  // throw. Under topology/block the candidates are at first those of the blocks that suit best.
  virtual void Select(const SelectQuery& query, PlacementBuilder& placement) const = 0;
  virtual SelectTraits traits() const { return {}; }
};

struct NamedSelectPlugin {
  std::string name;
  std::shared_ptr<const SelectPlugin> plugin;
};

// "cons_tres" shares nodes by core, memory and generic resource; "linear" gives whole nodes. Both
// use as few switches as they can where the configuration has a topology. NotFound for other names.
absl::StatusOr<std::shared_ptr<const SelectPlugin>> MakeSelectPlugin(absl::string_view name);

class SelectQuery::Iterator {
 public:
  using value_type = Candidate;
  using difference_type = std::ptrdiff_t;

  explicit Iterator(const SelectQuery& query) : query_(&query) {}

  const Candidate& operator*() const { return *query_->candidate(position_); }
  Iterator& operator++() {
    ++position_;
    return *this;
  }
  void operator++(int) { ++position_; }
  bool operator==(std::default_sentinel_t) const { return query_->candidate(position_) == nullptr; }

 private:
  const SelectQuery* query_;
  size_t position_ = 0;
};

inline SelectQuery::Iterator SelectQuery::begin() const { return Iterator(*this); }

}  // namespace hpcsched
