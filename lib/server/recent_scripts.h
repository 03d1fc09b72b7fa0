#pragma once

#include <deque>
#include <memory>

#include "hpcsched/job.h"

namespace hpcsched::server {

// Lets the jobs of a loop of sbatch calls share one copy of their script and environment.
class RecentScripts {
 public:
  // An equal script that was seen lately, or else `script` itself.
  std::shared_ptr<const BatchScript> Share(std::shared_ptr<const BatchScript> script);

 private:
  std::deque<std::weak_ptr<const BatchScript>> recent_;
};

}  // namespace hpcsched::server
