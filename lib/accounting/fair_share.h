// Shares and usage turned into the factors of a job's priority.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/time/time.h>

#include "accounting/book.h"
#include "accounting/usage.h"
#include "config/settings.h"

namespace hpcsched::accounting {

// Each from 0 to 1, unless PriorityFlags says not to normalise it.
struct PriorityFactors {
  double association = 0;
  double fair_share = 0;
  double qos = 0;

  friend bool operator==(const PriorityFactors&, const PriorityFactors&) = default;
};

inline bool WeighsAccounts(const PrioritySettings& settings) {
  return settings.multifactor &&
         (settings.weight_assoc > 0 || settings.weight_fair_share > 0 || settings.weight_qos > 0);
}

// Every association's standing at one moment. Immutable, so any thread may read it.
class ShareTable {
 public:
  ShareTable(const AccountBook& book, const UsageBook& usage, const PrioritySettings& settings,
             absl::Time now);

  absl::Time as_of() const { return as_of_; }
  // In the order of the tree.
  std::span<const ShareRow> rows() const { return rows_; }
  // What the rows were worked out from.
  std::span<const UsageRecord> usage() const { return usage_; }

  // `key` names the job's partition; the association for all partitions serves too.
  PriorityFactors FactorsOf(AssociationKey key, const std::string& qos) const;
  bool HasSameFactorsAs(const ShareTable& other) const;

 private:
  absl::Time as_of_;
  std::vector<ShareRow> rows_;
  std::vector<UsageRecord> usage_;
  absl::flat_hash_map<AssociationKey, PriorityFactors> by_association_;
  absl::flat_hash_map<std::string, double> by_qos_;
};

// For each entry of `tree`, with all that is below it.
std::vector<std::vector<TresUsage>> TotalUsage(std::span<const TreeEntry> tree,
                                               const UsageBook& usage, absl::Time now);

}  // namespace hpcsched::accounting
