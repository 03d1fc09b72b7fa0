#pragma once

#include <absl/strings/string_view.h>

#include "accounting/editing/edits.h"
#include "base/check.h"
#include "support/account_commands.h"

namespace hpcsched::accounting {

inline absl::StatusOr<EditOutcome> TryEdits(const AccountBook& book,
                                            std::span<const AccountEdit> edits) {
  return ApplyEdits(
      book, edits,
      {.cluster = "local",
       .tres = {"cpu", "mem", "node", "billing", "gres/gpu", "gres/gpu:a40", "license/solver"},
       .partitions = {"main", "long"}});
}

inline AccountBook BookAfter(absl::string_view commands, const AccountBook& book = InitialBook()) {
  absl::StatusOr<EditOutcome> outcome = TryEdits(book, test::EditsOf(commands));
  HPCSCHED_CHECK(outcome.ok(), outcome.status().message());
  return std::move(outcome->book);
}

}  // namespace hpcsched::accounting
