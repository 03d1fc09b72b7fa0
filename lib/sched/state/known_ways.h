// Lets jobs that ask for the same size share the work of fitting it to a partition. A site's jobs
// differ in their names and time limits, but come in few sizes.
#pragma once

#include <cstddef>
#include <memory>

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "hpcsched/cluster.h"
#include "hpcsched/job.h"

namespace hpcsched::planning {

struct Way;

// It remembers a bounded number.
class KnownWays {
 public:
  // Given a request that has nothing but its size, and that the result must not refer to.
  using Make = absl::FunctionRef<std::shared_ptr<const Way>(const JobRequest&)>;

  // What `make` gave for that size, which may be null. Valid until the next call. The partition
  // must last as long as this does.
  const Way* Find(const JobRequest& request, const Partition& partition, Make make);

 private:
  struct Known;

  absl::flat_hash_map<size_t, std::shared_ptr<const Known>> by_hash_;
  JobRequest size_alone_;
};

}  // namespace hpcsched::planning
