// Early returns for absl::Status and absl::StatusOr.
#pragma once

#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#define RETURN_IF_ERROR(expression)                           \
  do {                                                        \
    if (absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                         \
    }                                                         \
  } while (false)

// ASSIGN_OR_RETURN(const int count, ParseCount(text));
#define ASSIGN_OR_RETURN(target, expression) \
  HPCSCHED_ASSIGN_OR_RETURN(HPCSCHED_JOIN(status_or_, __COUNTER__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define HPCSCHED_ASSIGN_OR_RETURN(holder, target, expression) \
  auto holder = (expression);                                 \
  if (!holder.ok()) return std::move(holder).status();        \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)

#define HPCSCHED_JOIN(a, b) HPCSCHED_JOIN_EXPANDED(a, b)
#define HPCSCHED_JOIN_EXPANDED(a, b) a##b
