// What is counted against each limit, and whether one more job fits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/time/time.h>

#include "accounting/terms.h"
#include "accounting/tres.h"
#include "hpcsched/job.h"

namespace hpcsched::accounting {

// A limit that a job would break.
struct Breach {
  TermsPtr terms;
  const Rule* rule = nullptr;  // One of the terms'.
  double used = 0;             // By other jobs.
  double wanted = 0;

  Reason reason() const { return rule->of_qos ? Reason::kQosLimit : Reason::kAssociationLimit; }
  // Slurm's name for the reason.
  std::string Name() const;
  // "QOS debug has MaxTRESPerUser cpu=4; 3 in use, and the job needs 2"
  std::string Explain() const;
  // Whether the end of a run with those terms and that size would leave more of the limit.
  bool IsUsedUpBy(const Terms& other, const JobSize& size) const;
};

// A run, as limits see it.
struct Stint {
  JobSize size;
  absl::Time end = absl::InfiniteFuture();
  bool suspended = false;
};

// What to assume of a job whose nodes are not chosen yet. A group is charged for a node once,
// however many of its jobs run there.
enum class NodeGuess { kNewNodes, kNodesInUse };

// A plain value that is empty, and costs nothing, while no limit is set.
class Ledger {
 public:
  Ledger() = default;
  // One that starts as `base` and keeps only its own changes. `base` must outlive it, unchanged.
  static Ledger Over(const Ledger& base);

  // Begins a budget of minutes with what has been spent of it.
  void OpenBudget(CounterId counter, double spent_seconds, absl::Duration half_life,
                  absl::Time now);

  void Add(const Terms& terms, const Stint& stint, absl::Time now) { Add(terms, stint, now, now); }
  // Budgets are charged from `since` on.
  void Add(const Terms& terms, const Stint& stint, absl::Time since, absl::Time now);
  // No budget is charged for the time since `ended`.
  void Remove(const Terms& terms, const Stint& stint, absl::Time ended, absl::Time now);
  void AddSubmitted(CounterId counter, int64_t jobs);

  // The first limit that starting the job now would break.
  std::optional<Breach> CheckStart(const TermsPtr& terms, const JobSize& size, absl::Time now,
                                   NodeGuess guess = NodeGuess::kNewNodes) const;
  std::optional<Breach> CheckSubmit(const TermsPtr& terms, int64_t jobs) const;
  // A budget that has run out, so that a running job of that size has to end.
  std::optional<Breach> CheckBudgets(const TermsPtr& terms, const JobSize& size,
                                     absl::Time now) const;
  // For a limit on a group's nodes, those that the group has, in no order. Unset for any other.
  std::optional<std::vector<NodeIndex>> NodesUnder(const Rule& rule) const;

 private:
  struct Counter {
    int64_t jobs = 0;
    double held = 0;
    absl::flat_hash_map<NodeIndex, int> nodes;  // With the number of jobs on each.
    // The sum of what each job holds, times the minutes from `as_of` to its end.
    double promised = 0;
    double spent_seconds = 0;
    double spending = 0;
    absl::Duration half_life;
    absl::Time as_of;

    double PromisedAt(absl::Time now) const;
    double SpentSecondsAt(absl::Time now) const;
  };

  const Counter& Read(std::optional<CounterId> id) const;
  Counter& Write(CounterId id);
  void Count(const Terms& terms, const Stint& stint, int sign, absl::Time since, absl::Time now);
  Breach Weigh(const Terms& terms, const Rule& rule, const JobSize& size, absl::Time now,
               NodeGuess guess) const;

  const Ledger* base_ = nullptr;
  absl::flat_hash_map<CounterId, Counter> counters_;
};

// The first limit that the job would break even if no other had ever run.
std::optional<Breach> CheckAlone(const TermsPtr& terms, const JobSize& size);
// The longest time limit with which a job of that size breaks none alone. Infinite if any will do,
// or none.
absl::Duration LongestTimeLimit(const Terms& terms, const JobSize& size);
// The most nodes that one job may have.
std::optional<int64_t> MostNodes(const Terms& terms);

}  // namespace hpcsched::accounting
