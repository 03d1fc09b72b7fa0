#pragma once

#include <cstdint>
#include <string>
#include <tuple>

#include <absl/container/flat_hash_map.h>

#include "core/query/job_rows.h"

namespace hpcsched::query {

// Gathers jobs into AlikeJobs, with one model for each kind of row.
class AlikeGatherer {
 public:
  AlikeGatherer(RowMaker& maker, AlikeJobs& alike) : maker_(maker), alike_(alike) {}

  // False for a job that needs a row of its own.
  bool Add(const Job& job);

 private:
  uint32_t ModelOf(const JobRow& row);

  RowMaker& maker_;
  AlikeJobs& alike_;
  JobRow row_;
  absl::flat_hash_map<std::tuple<UserId, Reason, uint32_t, uint32_t, absl::Duration, std::string,
                                 std::string, std::string>,
                      uint32_t>
      models_;
};

}  // namespace hpcsched::query
