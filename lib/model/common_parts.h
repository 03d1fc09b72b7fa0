// Lets jobs hold one copy of what they have in common. The jobs of a deep queue come from loops of
// sbatch calls, and their environments and requests are most of their size.
#pragma once

#include <cstddef>
#include <memory>

#include <absl/container/flat_hash_map.h>

#include "model/job.h"

namespace hpcsched {

// It remembers a bounded number of parts, and keeps none of them alive.
class CommonParts {
 public:
  // Replaces the job's owner, request, script and environment by equal ones seen before.
  void Share(Job& job);

 private:
  template <typename Part>
  using ByHash = absl::flat_hash_map<size_t, std::weak_ptr<const Part>>;

  void ShareScript(std::shared_ptr<const BatchScript>& script);

  ByHash<Identity> owners_;
  ByHash<JobRequest> requests_;
  ByHash<BatchScript> scripts_;
  ByHash<BatchScript> environments_;
};

}  // namespace hpcsched
