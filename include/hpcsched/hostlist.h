// Slurm's short form for many host names, such as "rack[1-2]n[001-064,100],login".
// These functions share no state and may run concurrently.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace hpcsched {

inline constexpr size_t kMaxHostlistNames = size_t{1} << 20;

// The names in the order written, with repeats. Commas and white space separate; a name may have
// several bracket groups, and zero padding is kept. InvalidArgument, naming the fault, for bad
// text; ResourceExhausted, before any name is made, for more than `max_names`.
absl::StatusOr<std::vector<std::string>> ExpandHostlist(absl::string_view hostlist,
                                                        size_t max_names = kMaxHostlistNames);

// Joins neighbours that differ only in their last number. Order and repeats are kept, so
// ExpandHostlist gives `names` back.
std::string CompressHostlist(std::span<const std::string> names);
std::string CompressHostlist(std::span<const absl::string_view> names);

// The order in which n2 comes before n10.
bool HostnameLess(absl::string_view a, absl::string_view b);

// CompressHostlist of the distinct names, in HostnameLess order.
std::string CompressSortedHostlist(std::vector<std::string> names);

}  // namespace hpcsched
