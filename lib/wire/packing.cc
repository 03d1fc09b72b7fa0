#include "wire/packing.h"

// clang-format off
#include "wire/binding/capnp.h"
// clang-format on

#include <absl/strings/str_cat.h>
#include <capnp/serialize-packed.h>

namespace hpcsched::wire {

std::string Pack(absl::string_view message) {
  // A word takes ten bytes at worst, and the stream wants that much room before each.
  std::string packed((message.size() / sizeof(capnp::word) + 2) * 10, '\0');
  kj::ArrayOutputStream output(
      kj::arrayPtr(reinterpret_cast<kj::byte*>(packed.data()), packed.size()));
  capnp::_::PackedOutputStream(output).write(message.data(), message.size());
  packed.resize(output.getArray().size());
  return packed;
}

absl::StatusOr<std::string> Unpack(absl::string_view packed) try {
  const auto bytes = kj::arrayPtr(reinterpret_cast<const kj::byte*>(packed.data()), packed.size());
  std::string message(capnp::computeUnpackedSizeInWords(bytes) * sizeof(capnp::word), '\0');
  kj::ArrayInputStream input(bytes);
  capnp::_::PackedInputStream(input).read(message.data(), message.size());
  return message;
} catch (const kj::Exception& error) {
  return absl::InvalidArgumentError(
      absl::StrCat("malformed message: ", error.getDescription().cStr()));
}

}  // namespace hpcsched::wire
