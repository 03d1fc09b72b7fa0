// Works out the terms of jobs from the book and the configuration.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/time/time.h>

#include "accounting/book.h"
#include "accounting/ledger.h"
#include "accounting/terms.h"
#include "accounting/usage.h"
#include "hpcsched/config.h"

namespace hpcsched::accounting {

// Its terms and its ledger go together. Not thread-safe.
class Rulebook {
 public:
  Rulebook(ConfigPtr config, BookPtr book);

  // With no job in it, and with what has been spent of each budget.
  Ledger OpenLedger(const UsageBook& usage, absl::Time now);

  // Never null. An account or a QOS that is not in the book has no limits. Jobs with the same terms
  // get the same pointer.
  TermsPtr TermsFor(const std::string& user, const std::string& account, const std::string& qos,
                    const Partition& partition);

  // Whether time alone can bring a job of some terms up to a limit, or back within it.
  bool has_limits_on_minutes() const { return has_limits_on_minutes_; }

  // For a book with the same QOS and budgets, that changes the terms of no unfinished job.
  void Amend(BookPtr book);
  // For a configuration that differs in its nodes and partitions alone. The ledger goes on.
  void Follow(ConfigPtr config);

 private:
  // The association with the job's partition, and the QOS.
  using TermsKey = std::pair<AssociationKey, std::string>;

  Terms MakeTerms(const Association* association, const Qos* qos, const Partition& partition);
  void AddRules(const Association& association, const std::vector<const Qos*>& by_rank,
                Terms& terms);
  CounterId CounterFor(absl::string_view holder, const AccountLimit& limit,
                       absl::string_view member = {});
  std::shared_ptr<const Partition> PartitionFor(const Partition& partition, const Qos* qos);
  int PreemptionRankOf(const Qos& qos);

  ConfigPtr config_;
  BookPtr book_;
  bool has_limits_on_minutes_ = false;
  absl::flat_hash_map<TermsKey, TermsPtr> terms_;
  absl::flat_hash_map<std::string, CounterId> counters_;
  // By the names of the partition and the QOS. The planner knows them by their addresses.
  absl::flat_hash_map<std::pair<std::string, std::string>, std::shared_ptr<const Partition>>
      partitions_;
  absl::flat_hash_map<std::string, int> preemption_ranks_;
};

}  // namespace hpcsched::accounting
