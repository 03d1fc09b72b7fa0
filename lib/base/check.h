// Invariants. A broken one is a bug, so the process stops rather than act on a wrong state.
// Never use these for bad input, which is an absl::Status.
#pragma once

#include <absl/strings/str_cat.h>
#include <absl/strings/string_view.h>

// HPCSCHED_CHECK(count > 0) or HPCSCHED_CHECK(count > 0, "job ", id.value()). Active in every
// build. The details are arguments of absl::StrCat, and are evaluated only on failure.
#define HPCSCHED_CHECK(condition, ...)                                      \
  (__builtin_expect(static_cast<bool>(condition), 1)                        \
       ? static_cast<void>(0)                                               \
       : ::hpcsched::AbortOnBrokenInvariant(__FILE__, __LINE__, #condition, \
                                            absl::StrCat(__VA_ARGS__)))

// Marks a place that no input reaches, such as the end of a switch over every enumerator.
#define HPCSCHED_UNREACHABLE() \
  ::hpcsched::AbortOnBrokenInvariant(__FILE__, __LINE__, "unreachable", "")

namespace hpcsched {

[[noreturn]] void AbortOnBrokenInvariant(const char* file, int line, const char* condition,
                                         absl::string_view details);

}  // namespace hpcsched
