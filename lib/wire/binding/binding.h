// What the code that is made from the schemas includes. Nothing else should: it brings Cap'n Proto.
#pragma once

#include <string>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/strings/string_view.h>

#include "wire/binding/reader.h"
#include "wire/binding/writer.h"
#include "wire/codec.h"

namespace hpcsched::wire::binding {

void BuildMessage(absl::FunctionRef<void(capnp::AnyPointer::Builder)> write, std::string& out);
absl::Status ParseMessage(absl::string_view bytes,
                          absl::FunctionRef<void(capnp::AnyPointer::Reader, MemoryBudget&)> read);

}  // namespace hpcsched::wire::binding

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define HPCSCHED_DEFINE_CODEC(Kind, T)                                                            \
  template <>                                                                                     \
  void Codec<T>::Append(const T& value, std::string& out) {                                       \
    binding::BuildMessage(                                                                        \
        [&](capnp::AnyPointer::Builder root) { binding::WritePointer<Kind>(root, value); }, out); \
  }                                                                                               \
  template <>                                                                                     \
  absl::Status Codec<T>::Read(absl::string_view bytes, T& value) {                                \
    return binding::ParseMessage(                                                                 \
        bytes, [&](capnp::AnyPointer::Reader root, binding::MemoryBudget& budget) {               \
          binding::ReadPointer<Kind>(root, value, budget);                                        \
        });                                                                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)
