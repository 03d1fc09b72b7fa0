// Who may change, and who may see, which part of the book.
#pragma once

#include <string>

#include <absl/status/status.h>

#include "accounting/editing/edits.h"
#include "accounting/records.h"
#include "config/settings.h"

namespace hpcsched::accounting {

struct Actor {
  std::string name;
  AdminLevel level = AdminLevel::kNone;
};

// It goes by what the edits changed, so no way of wording them gets round it. PermissionDenied
// names the first record that the actor may not change.
absl::Status CheckRights(const Actor& actor, const AccountBook& before, const EditOutcome& outcome,
                         const BookChanges& changes);

// What PrivateData=accounts,users leaves the actor to see. The accounts above their own stay, since
// those decide their limits.
AccountBook VisiblePart(const AccountBook& book, const Actor& actor,
                        const AccountingSettings& settings);

}  // namespace hpcsched::accounting
