#include "wire/binding/binding.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <exception>
#include <limits>
#include <stdexcept>
#include <vector>

#include <absl/strings/str_cat.h>

namespace hpcsched::wire::binding {
namespace {

constexpr unsigned kFirstSegmentWords = 256;
constexpr int kNestingLimit = 32;
// A message may decode to this many times its size, and this much more.
constexpr size_t kMemoryFactor = 16;
constexpr size_t kMemoryAllowance = size_t{4} << 20;

class StringOutput final : public kj::OutputStream {
 public:
  explicit StringOutput(std::string& out) : out_(out) {}

  void write(const void* buffer, size_t size) override {
    out_.append(static_cast<const char*>(buffer), size);
  }

 private:
  std::string& out_;
};

absl::Status MalformedMessage(absl::string_view cause) {
  return absl::InvalidArgumentError(absl::StrCat("malformed message: ", cause));
}

}  // namespace

void Malformed(const char* cause) { throw std::invalid_argument(cause); }

void BuildMessage(absl::FunctionRef<void(capnp::AnyPointer::Builder)> write, std::string& out) {
  capnp::MallocMessageBuilder message(kFirstSegmentWords);
  write(message.getRoot<capnp::AnyPointer>());
  const size_t size =
      out.size() + (capnp::computeSerializedSizeInWords(message) * sizeof(capnp::word));
  if (size > out.capacity()) out.reserve(std::max(size, 2 * out.size()));
  StringOutput stream(out);
  capnp::writeMessage(stream, message);
}

absl::Status ParseMessage(absl::string_view bytes,
                          absl::FunctionRef<void(capnp::AnyPointer::Reader, MemoryBudget&)> read) {
  const size_t words = bytes.size() / sizeof(capnp::word);
  if (words == 0 || bytes.size() % sizeof(capnp::word) != 0) {
    return MalformedMessage("its size is not a count of words");
  }
  std::vector<uint64_t> aligned;
  const void* start = bytes.data();
  if (reinterpret_cast<uintptr_t>(start) % alignof(uint64_t) != 0) {
    aligned.resize(words);
    start = std::memcpy(aligned.data(), bytes.data(), bytes.size());
  }
  try {
    // Each word is read once, so only pointers that share a target come near this limit.
    const capnp::ReaderOptions limits = {.traversalLimitInWords = (2 * words) + 1024,
                                         .nestingLimit = kNestingLimit};
    capnp::FlatArrayMessageReader message(
        kj::arrayPtr(static_cast<const capnp::word*>(start), words), limits);
    const capnp::AnyPointer::Reader root = message.getRoot<capnp::AnyPointer>();
    if (root.isNull()) return MalformedMessage("it is empty");
    MemoryBudget budget((kMemoryFactor * bytes.size()) + kMemoryAllowance);
    read(root, budget);
    return absl::OkStatus();
  } catch (const kj::Exception& error) {
    return MalformedMessage(error.getDescription().cStr());
  } catch (const std::exception& error) {
    return MalformedMessage(error.what());
  }
}

int64_t StandIn<absl::Duration>::Of(absl::Duration duration) {
  return absl::ToInt64Microseconds(duration);
}

absl::Duration StandIn<absl::Duration>::Restore(int64_t microseconds) {
  if (microseconds == std::numeric_limits<int64_t>::max()) return absl::InfiniteDuration();
  if (microseconds == std::numeric_limits<int64_t>::min()) return -absl::InfiniteDuration();
  return absl::Microseconds(microseconds);
}

int64_t StandIn<absl::Time>::Of(absl::Time time) { return absl::ToUnixMicros(time); }

absl::Time StandIn<absl::Time>::Restore(int64_t microseconds) {
  return absl::UnixEpoch() + StandIn<absl::Duration>::Restore(microseconds);
}

StandIn<absl::Status>::Type StandIn<absl::Status>::Of(const absl::Status& status) {
  return {.code = status.raw_code(), .message = std::string(status.message())};
}

absl::Status StandIn<absl::Status>::Restore(const Type& parts) {
  const bool known =
      parts.code >= 0 && parts.code <= static_cast<int>(absl::StatusCode::kUnauthenticated);
  return {known ? static_cast<absl::StatusCode>(parts.code) : absl::StatusCode::kUnknown,
          parts.message};
}

StandIn<Bitstring>::Type StandIn<Bitstring>::Of(const Bitstring& bits) {
  return {.size = bits.size(), .words = {bits.words().begin(), bits.words().end()}};
}

Bitstring StandIn<Bitstring>::Restore(const Type& parts) {
  const uint64_t room = parts.words.size() * Bitstring::kWordBits;
  if (parts.size > room || room - parts.size >= Bitstring::kWordBits) {
    Malformed("a bitstring's size does not fit its words");
  }
  return Bitstring::FromWords(parts.size, parts.words);
}

StandIn<IndexSet>::Type StandIn<IndexSet>::Of(const IndexSet& set) { return {.runs = set.runs()}; }

IndexSet StandIn<IndexSet>::Restore(const Type& parts) {
  // Runs that overlap would have to be expanded, which a few bytes could make very slow.
  for (size_t i = 1; i < parts.runs.size(); ++i) {
    if (parts.runs[i].first <= parts.runs[i - 1].last) Malformed("array indices are out of order");
  }
  absl::StatusOr<IndexSet> set = IndexSet::FromRuns(parts.runs);
  if (!set.ok()) Malformed("array indices are out of range");
  return *std::move(set);
}

}  // namespace hpcsched::wire::binding
