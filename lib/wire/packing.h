// Cap'n Proto's packed encoding, which leaves out the zeros that make up most of a message.
#pragma once

#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace hpcsched::wire {

// `message` is whole words, as Encode gives.
std::string Pack(absl::string_view message);
// InvalidArgument if it is cut short. The result can be 1,024 times as large, so this is not for
// bytes from a peer.
absl::StatusOr<std::string> Unpack(absl::string_view packed);

}  // namespace hpcsched::wire
