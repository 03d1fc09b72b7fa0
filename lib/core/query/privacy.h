// What PrivateData keeps from the caller. Operators see everything, and coordinators all of their
// accounts.
#pragma once

#include <string>

#include <absl/container/flat_hash_set.h>

#include "config/settings.h"
#include "core/query/answer.h"
#include "model/accounts.h"

namespace hpcsched::query {

AdminLevel CallerLevel(const QueryContext& context);
inline bool CallerIsOperator(const QueryContext& context) {
  return CallerLevel(context) != AdminLevel::kNone;
}

// Whether PrivateData has `setting` and the caller is no operator.
bool IsPrivate(bool AccountingSettings::* setting, const QueryContext& context);

// PrivateData=jobs
class JobVisibility {
 public:
  explicit JobVisibility(const QueryContext& context);

  bool shows_only_own() const { return restricted_ && coordinated_.empty(); }
  bool Shows(const Job& job) const {
    return !restricted_ || job.owner->user == caller_ ||
           coordinated_.contains(job.request.bare().account);
  }

 private:
  bool restricted_;
  UserId caller_;
  absl::flat_hash_set<std::string> coordinated_;
};

// PrivateData=usage, and also accounts and users, since usage is listed by them.
class UsageVisibility {
 public:
  explicit UsageVisibility(const QueryContext& context);

  bool Shows(const AssociationKey& key) const;

 private:
  bool hides_users_;
  bool hides_accounts_;
  std::string caller_;
  absl::flat_hash_set<std::string> own_;
  absl::flat_hash_set<std::string> coordinated_;
};

// PrivateData=reservations: only those that the caller may use, under any of their accounts.
bool MaySee(const Reservation& reservation, const QueryContext& context);

}  // namespace hpcsched::query
