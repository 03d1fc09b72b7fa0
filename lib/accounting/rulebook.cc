#include "accounting/rulebook.h"

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "accounting/fair_share.h"
#include "accounting/limit_kinds.h"
#include "config/settings.h"

namespace hpcsched::accounting {
namespace {

// Above every PriorityTier, so that a job is ahead in the queue of all that it may preempt.
constexpr int kTiersPerPreemptionRank = 1 << 16;

std::string HolderName(const Qos& qos) { return absl::StrCat("QOS ", qos.name); }

std::string HolderName(const AssociationKey& key) {
  if (key.user.empty()) return absl::StrCat("account ", key.account);
  return absl::StrCat("user ", key.user, " in account ", key.account,
                      key.partition.empty() ? "" : " and partition ", key.partition);
}

// The first QOS that has a limit takes the place of every later limit of that kind.
void AddRule(Rule rule, std::vector<Rule>& rules) {
  rule.binding = std::ranges::none_of(rules, [&](const Rule& earlier) {
    return earlier.of_qos && earlier.limit.kind == rule.limit.kind &&
           earlier.limit.tres == rule.limit.tres;
  });
  if (rule.binding || rule.counter) rules.push_back(std::move(rule));
}

AccountLimit ScaledBy(const Qos* qos, AccountLimit limit) {
  if (qos != nullptr && qos->limit_factor &&
      (limit.kind == LimitKind::kGrpTres || limit.kind == LimitKind::kMaxTres)) {
    constexpr double kLargest = 1e18;
    limit.value = static_cast<int64_t>(
        std::min(static_cast<double>(limit.value) * *qos->limit_factor, kLargest));
  }
  return limit;
}

bool IsPreemptable(const AccountBook& book, const Qos& qos) {
  return std::ranges::any_of(book.qos, [&](const auto& other) {
    return absl::c_linear_search(other.second.preempts, qos.name);
  });
}

}  // namespace

Rulebook::Rulebook(ConfigPtr config, BookPtr book)
    : config_(std::move(config)), book_(std::move(book)) {}

void Rulebook::Amend(BookPtr book) {
  book_ = std::move(book);
  terms_.clear();
}

void Rulebook::Follow(ConfigPtr config) {
  config_ = std::move(config);
  terms_.clear();
  partitions_.clear();
}

CounterId Rulebook::CounterFor(absl::string_view holder, const AccountLimit& limit,
                               absl::string_view member) {
  const CounterId next(static_cast<uint32_t>(counters_.size()));
  const std::string key =
      absl::StrCat(holder, "|", TraitsOf(limit.kind).name, "|", limit.tres, "|", member);
  return counters_.try_emplace(key, next).first->second;
}

Ledger Rulebook::OpenLedger(const UsageBook& usage, absl::Time now) {
  Ledger ledger;
  if (!SettingsOf(*config_).accounting.enforce_limits) return ledger;
  const auto open = [&](const auto& holder, const std::vector<AccountLimit>& limits,
                        const std::vector<TresUsage>& used, absl::Duration half_life) {
    for (const AccountLimit& limit : limits) {
      if (!IsBudget(limit)) continue;
      ledger.OpenBudget(CounterFor(HolderName(holder), limit), SecondsOf(used, limit.tres),
                        half_life, now);
    }
  };
  const std::vector<TreeEntry> tree = InTreeOrder(*book_);
  const std::vector<std::vector<TresUsage>> totals = TotalUsage(tree, usage, now);
  for (size_t index = 0; index < tree.size(); ++index) {
    const Association& association = *tree[index].association;
    open(association.key, association.limits, totals[index], usage.HalfLifeOf(""));
  }
  for (const auto& [name, qos] : book_->qos) {
    open(qos, qos.limits, usage.OfQos(name, now), usage.HalfLifeOf(name));
  }
  return ledger;
}

TermsPtr Rulebook::TermsFor(const std::string& user, const std::string& account,
                            const std::string& qos, const Partition& partition) {
  TermsKey key({account, user, partition.name}, qos);
  if (const auto known = terms_.find(key); known != terms_.end()) return known->second;
  // Names that are not in the book share an entry, so that users cannot make the table grow.
  const Association* association = AssociationFor(*book_, key.first);
  const Qos* known_qos = Find(book_->qos, qos);
  if (association == nullptr) key.first = {.partition = partition.name};
  if (known_qos == nullptr) key.second.clear();
  TermsPtr& terms = terms_[key];
  if (!terms) terms = std::make_shared<const Terms>(MakeTerms(association, known_qos, partition));
  return terms;
}

Terms Rulebook::MakeTerms(const Association* association, const Qos* qos,
                          const Partition& partition) {
  const Settings& settings = SettingsOf(*config_);
  Terms terms{.partition = PartitionFor(partition, qos), .safe = settings.accounting.enforce_safe};
  terms.billing = {terms.partition->billing_weights, settings.priority.bill_largest_tres};

  std::vector<const Qos*> by_rank;
  if (const Qos* own = Find(book_->qos, absl::AsciiStrToLower(partition.qos));
      own != nullptr && own != qos) {
    by_rank.push_back(own);
  }
  if (qos != nullptr) {
    by_rank.insert(HasFlag(*qos, QosFlag::kOverPartQos) ? by_rank.begin() : by_rank.end(), qos);
    terms.qos = qos->name;
    terms.usage_factor = qos->usage_factor;
    terms.no_reserve = HasFlag(*qos, QosFlag::kNoReserve);
    terms.preempts = qos->preempts;
    terms.preempt_exempt_time = qos->preempt_exempt_time;
  }
  for (const Qos* each : by_rank) {
    terms.charged_qos.push_back(each->name);
    terms.deny_on_limit |= HasFlag(*each, QosFlag::kDenyOnLimit);
  }
  if (association == nullptr) return terms;
  terms.association = association->key;
  if (settings.accounting.enforce_limits) AddRules(*association, by_rank, terms);
  return terms;
}

void Rulebook::AddRules(const Association& association, const std::vector<const Qos*>& by_rank,
                        Terms& terms) {
  const Qos* own_qos = Find(book_->qos, terms.qos);
  std::optional<int64_t> least_priority;
  const auto add = [&](const AccountLimit& limit, bool of_qos, std::string holder) {
    // Slurm keeps this one of an association, and sites' files have it, but it binds no job.
    if (!of_qos && limit.kind == LimitKind::kMaxTresRunMinsPerUser) return;
    const Measure measure = TraitsOf(limit.kind).measure;
    if (measure == Measure::kPriority) {
      least_priority = least_priority.value_or(limit.value);
      return;
    }
    Rule rule{.limit = of_qos ? limit : ScaledBy(own_qos, limit),
              .of_qos = of_qos,
              .holder = std::move(holder)};
    const Span span = TraitsOf(limit.kind).span;
    has_limits_on_minutes_ |= span != Span::kJob && CountsMinutes(measure);
    if (span == Span::kGroup) {
      rule.counter = CounterFor(rule.holder, limit);
    } else if (span != Span::kJob) {
      const AssociationKey& key = association.key;
      rule.counter = CounterFor(rule.holder, limit, span == Span::kUser ? key.user : key.account);
    }
    AddRule(std::move(rule), measure == Measure::kAccruing ? terms.accrual_rules : terms.rules);
  };
  for (const Qos* qos : by_rank) {
    for (const AccountLimit& limit : qos->limits) {
      // Age is the job's, in whichever partition it waits.
      if (qos == own_qos || TraitsOf(limit.kind).measure != Measure::kAccruing)
        add(limit, true, HolderName(*qos));
    }
  }
  for (const AccountLimit& limit : WithInherited(*book_, association).limits) {
    add(limit, false, HolderName(association.key));
  }
  for (const Association* above = ParentOf(*book_, association); above != nullptr;
       above = ParentOf(*book_, *above)) {
    for (const AccountLimit& limit : above->limits) {
      if (TraitsOf(limit.kind).span == Span::kGroup) add(limit, false, HolderName(above->key));
    }
  }
  terms.least_priority_to_reserve = static_cast<uint32_t>(least_priority.value_or(0));
  // A job that can never run is told so first.
  std::ranges::stable_partition(terms.rules, [](const Rule& rule) { return !rule.counter; });
}

// NOLINTNEXTLINE(misc-no-recursion): the book has no ring of preemption, and few QOS.
int Rulebook::PreemptionRankOf(const Qos& qos) {
  if (const auto known = preemption_ranks_.find(qos.name); known != preemption_ranks_.end()) {
    return known->second;
  }
  int rank = 0;
  for (const std::string& name : qos.preempts) {
    if (const Qos* victim = Find(book_->qos, name)) {
      rank = std::max(rank, PreemptionRankOf(*victim) + 1);
    }
  }
  return preemption_ranks_[qos.name] = rank;
}

std::shared_ptr<const Partition> Rulebook::PartitionFor(const Partition& partition,
                                                        const Qos* qos) {
  std::shared_ptr<const Partition>& known =
      partitions_[{partition.name, qos != nullptr ? qos->name : ""}];
  if (known) return known;
  Partition changed = partition;
  const Settings& settings = SettingsOf(*config_);
  if (qos != nullptr && settings.accounting.enforce_limits) {
    if (HasFlag(*qos, QosFlag::kPartitionTimeLimit)) {
      // Only a job that asks for more time gets it.
      changed.default_time = partition.default_time.value_or(partition.max_time);
      changed.max_time = absl::InfiniteDuration();
    }
    if (HasFlag(*qos, QosFlag::kPartitionMaxNodes)) changed.max_nodes.reset();
    if (HasFlag(*qos, QosFlag::kPartitionMinNodes)) changed.min_nodes = 0;
  }
  if (settings.preemption.by == PreemptBy::kQos) {
    changed.preempt_mode = PreemptMode::kOff;
    if (qos != nullptr) {
      changed.priority_tier += PreemptionRankOf(*qos) * kTiersPerPreemptionRank;
      if (qos->grace_time > absl::ZeroDuration()) changed.grace_time = qos->grace_time;
      if (partition.preempt_mode != PreemptMode::kOff && IsPreemptable(*book_, *qos)) {
        changed.preempt_mode = qos->preempt_mode.value_or(config_->PreemptModeOf(partition));
      }
    }
  }
  known = changed == partition ? std::shared_ptr<const Partition>(config_, &partition)
                               : std::make_shared<const Partition>(std::move(changed));
  return known;
}

}  // namespace hpcsched::accounting
