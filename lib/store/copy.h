// Copies a whole store, history included, between any two locations.
#pragma once

#include <cstdint>
#include <string>

#include <absl/status/statusor.h>

namespace hpcsched::store {

enum class CopySource {
  kLive,     // As it is at one moment, while a controller may go on.
  kStopped,  // AlreadyExists while a controller has it.
};

struct CopyReport {
  int64_t live_jobs = 0;
  int64_t runs = 0;
  // Those that fail their checksum. They are copied as they are, to lose nothing else.
  int64_t damaged_records = 0;
  std::string first_damage;
};

// The copy is whole and durable, or absent. AlreadyExists if there is a store at `to`, and NotFound
// if there is none at `from`. The copy keeps the store's id, and nodes take it over the original.
absl::StatusOr<CopyReport> CopyStore(const std::string& from, const std::string& to,
                                     CopySource source);

}  // namespace hpcsched::store
