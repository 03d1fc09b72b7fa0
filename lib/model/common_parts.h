// Lets jobs hold one copy of what they have in common. The jobs of a deep queue come from loops of
// sbatch calls, and their requests are most of their size.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "model/job.h"

namespace hpcsched {

// It remembers a bounded number of parts, and keeps only the latest environment alive.
class CommonParts {
 public:
  // Replaces each by an equal one seen before. A request is packed, and shares what it can.
  void Share(std::shared_ptr<const Identity>& owner, SharedRequest& request);
  // The same for a request that nobody else holds, which spares a copy.
  SharedRequest Pack(std::shared_ptr<JobRequest> request);
  // For the time until it is stored: with the environment of the one before, if that is equal.
  std::shared_ptr<const BatchScript> Share(std::shared_ptr<const BatchScript> script);

 private:
  template <typename Part>
  using ByHash = absl::flat_hash_map<size_t, std::weak_ptr<const Part>>;

  // Whoever holds the texts holds `bare` too, so its address is not used again while they live.
  struct KnownTexts {
    std::weak_ptr<const RequestTexts> texts;
    const JobRequest* bare = nullptr;
  };

  std::shared_ptr<const RequestTexts> ShareTexts(std::string packed, const JobRequest& bare);

  ByHash<Identity> owners_;
  ByHash<JobRequest> requests_;
  absl::flat_hash_map<size_t, KnownTexts> texts_;
  SharedStrings environment_;
};

}  // namespace hpcsched
