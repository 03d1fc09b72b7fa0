#include "core/accounts/charges.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "accounting/limit_kinds.h"
#include "core/accounts/account_checks.h"
#include "core/accounts/accounts.h"
#include "core/state/scheduler_context.h"

namespace hpcsched::core {
namespace {

using accounting::Ledger;
using accounting::TermsPtr;

// A job waits in all its partitions, and runs in one.
absl::InlinedVector<TermsPtr, 1> TermsWhereCounted(const ClusterState& state, const Job& job) {
  if (RunOf(job) != nullptr) return {TermsOfRun(state, job)};
  absl::InlinedVector<TermsPtr, 1> all;
  for (const std::string& name : job.request.bare().partitions) {
    if (const Partition* partition = state.config->FindPartition(name)) {
      const auto here = TermsOfChoices(state, *job.owner, job.request.bare(), *partition);
      all.insert(all.end(), here.begin(), here.end());
    }
  }
  return all;
}

QueueCharge QueueChargeOf(const ClusterState& state, const Job& job) {
  const auto* completing = std::get_if<Completing>(&job.phase);
  if (OutcomeOf(job) != nullptr && (completing == nullptr || !completing->requeue)) return {};
  QueueCharge charge;
  for (const TermsPtr& terms : TermsWhereCounted(state, job)) {
    for (const accounting::Rule& rule : terms->rules) {
      if (accounting::TraitsOf(rule.limit.kind).measure == accounting::Measure::kSubmitted &&
          rule.counter && std::ranges::count(charge.counters, *rule.counter) == 0) {
        charge.counters.push_back(*rule.counter);
        charge.jobs = ElementCount(job);
      }
    }
  }
  return charge;
}

void CountSubmitted(const QueueCharge& charge, int sign, Ledger& ledger) {
  for (const accounting::CounterId counter : charge.counters) {
    ledger.AddSubmitted(counter, sign * int64_t{charge.jobs});
  }
}

// A crontab's drafts will take the place of its present jobs.
void DiscountCrontab(const ClusterState& state, UserId user, Ledger& ledger) {
  const auto crontab = state.crontabs->find(user);
  if (crontab == state.crontabs->end()) return;
  const auto& charges = state.accounts->queue_charges;
  for (const JobId id : crontab->second->jobs) {
    if (const auto charge = charges.find(id); charge != charges.end())
      CountSubmitted(charge->second, -1, ledger);
  }
}

void RechargeQueue(ClusterState& state, const Job& job) {
  auto& charges = state.accounts->queue_charges;
  Ledger& ledger = state.scheduler->state.ledger();
  QueueCharge charge = QueueChargeOf(state, job);
  if (const auto old = charges.find(job.id); old != charges.end()) {
    if (old->second == charge) return;
    CountSubmitted(old->second, -1, ledger);
    charges.erase(old);
  }
  if (charge.counters.empty()) return;
  CountSubmitted(charge, 1, ledger);
  charges.emplace(job.id, std::move(charge));
}

// It counts against limits then, but uses nothing up.
bool IsPaused(const Running& running) { return running.suspension || running.nodes_due; }

bool Describes(const RunCharge& charge, const Running& running) {
  return charge.allocation == running.run->allocation &&
         charge.stint.suspended == IsPaused(running) &&
         charge.stint.size.time_limit == running.run->summary.time_limit;
}

void EndCharge(ClusterState& state, const RunCharge& charge, absl::Time ended) {
  Accounts& accounts = *state.accounts;
  accounts.shares_outdated = true;
  accounts.usage.End(*charge.terms, charge.stint.size.total, ended, state.now);
  if (charge.terms->rules.empty()) return;
  state.scheduler->state.ledger().Remove(*charge.terms, charge.stint, ended, state.now);
  state.scheduler->state.NoteLimitsEased();
}

// A node may report an end late. Whatever its clock says, no more is taken back than this run cost.
absl::Time EndOfUse(const Job& job, absl::Time now) {
  const RunSummary* run = SummaryOf(job);
  if (run == nullptr || OutcomeOf(job) == nullptr) return now;
  return std::min(now, run->started + run->suspended_for + RunTime(job, now));
}

// A suspended job may turn out to have ended before that. It gets the difference back, as if it
// were resumed now and had ended that long ago.
void EndSuspendedCharge(ClusterState& state, RunCharge charge, const Job& job) {
  Ledger& ledger = state.scheduler->state.ledger();
  ledger.Remove(*charge.terms, charge.stint, state.now, state.now);
  charge.stint.suspended = false;
  ledger.Add(*charge.terms, charge.stint, state.now);
  state.accounts->usage.Begin(*charge.terms, charge.stint.size.total, state.now);
  const bool has_ended = SummaryOf(job) != nullptr && OutcomeOf(job) != nullptr;
  const absl::Duration excess =
      has_ended ? charge.ran_before - RunTime(job, state.now) : absl::ZeroDuration();
  EndCharge(state, charge, state.now - std::max(excess, absl::ZeroDuration()));
}

void RechargeRun(ClusterState& state, const Job& job) {
  Accounts& accounts = *state.accounts;
  const auto* running = std::get_if<Running>(&job.phase);
  if (const auto old = accounts.run_charges.find(job.id); old != accounts.run_charges.end()) {
    if (running != nullptr && Describes(old->second, *running)) return;
    if (old->second.stint.suspended) {
      EndSuspendedCharge(state, old->second, job);
    } else {
      EndCharge(state, old->second, EndOfUse(job, state.now));
    }
    // A cleanup calls for its own pass.
    if (!old->second.terms->rules.empty() && !std::holds_alternative<Completing>(job.phase)) {
      RequestPass(state);
    }
    accounts.run_charges.erase(old);
  }
  if (running == nullptr) return;
  const Run& run = *running->run;
  RunCharge charge{.terms = TermsOfRun(state, job),
                   .allocation = run.allocation,
                   .stint = {.size = accounting::SizeOf(*run.allocation, run.summary.time_limit),
                             .end = LimitTime(*running, state.now),
                             .suspended = IsPaused(*running)},
                   .ran_before = RunTime(job, state.now)};
  state.scheduler->state.ledger().Add(*charge.terms, charge.stint, state.now);
  if (!charge.stint.suspended)
    accounts.usage.Begin(*charge.terms, charge.stint.size.total, state.now);
  accounts.run_charges.emplace(job.id, std::move(charge));
}

}  // namespace

TermsPtr TermsIn(const ClusterState& state, const Identity& owner, const JobRequest& request,
                 const Partition& partition) {
  std::optional<accounting::Rulebook>& rules = state.accounts->rules;
  if (!rules) return nullptr;
  return rules->TermsFor(owner.name, request.account, std::string(QosChoicesOf(request).front()),
                         partition);
}

absl::InlinedVector<TermsPtr, 1> TermsOfChoices(const ClusterState& state, const Identity& owner,
                                                const JobRequest& request,
                                                const Partition& partition) {
  std::optional<accounting::Rulebook>& rules = state.accounts->rules;
  if (!rules) return {};
  const auto choices = QosChoicesOf(request);
  absl::InlinedVector<TermsPtr, 1> all;
  for (const absl::string_view choice : choices) {
    const std::string qos(choice);
    if (choices.size() > 1 &&
        accounting::CheckEntitlement(*state.accounts->book, state.settings().accounting, owner.name,
                                     request, qos, partition))
      continue;
    all.push_back(rules->TermsFor(owner.name, request.account, qos, partition));
  }
  return all;
}

TermsPtr TermsOfRun(const ClusterState& state, const Job& job) {
  if (!state.accounts->rules) return nullptr;
  // A job that outlives its partition still counts against its account and QOS.
  static const Partition* const kRemoved = new Partition;
  const Partition* partition = state.config->FindPartition(SummaryOf(job)->partition);
  return TermsIn(state, *job.owner, job.request.bare(),
                 partition != nullptr ? *partition : *kRemoved);
}

std::vector<TermsPtr> TermsOfWaiting(const ClusterState& state, const Job& job) {
  if (!state.accounts->rules) return {};
  std::vector<TermsPtr> usable;
  const std::vector<std::string>& names = job.request.bare().partitions;
  for (const std::string& name : names) {
    const Partition* partition = state.config->FindPartition(name);
    // A job that may use none of its partitions is not queued.
    if (partition != nullptr &&
        (names.size() == 1 || !DenialIn(state, *job.owner, job.request.bare(), *partition))) {
      const auto here = TermsOfChoices(state, *job.owner, job.request.bare(), *partition);
      usable.insert(usable.end(), here.begin(), here.end());
    }
  }
  return usable;
}

std::vector<TermsPtr> TermsWithoutLimits(const ClusterState& state, const Job& job) {
  std::vector<TermsPtr> all = TermsOfWaiting(state, job);
  for (TermsPtr& terms : all) {
    auto unlimited = std::make_shared<accounting::Terms>(*terms);
    unlimited->rules.clear();
    unlimited->no_reserve = false;
    terms = std::move(unlimited);
  }
  return all;
}

std::optional<int64_t> BillingOf(const ClusterState& state, const Partition& partition,
                                 const Allocation& allocation) {
  if (partition.billing_weights.empty()) return std::nullopt;
  return static_cast<int64_t>(accounting::AmountOf(
      accounting::kBillingTres, accounting::SizeOf(allocation, {}).total,
      {partition.billing_weights, state.settings().priority.bill_largest_tres}));
}

const Partition* PartitionOfRun(const ClusterState& state, const Job& job) {
  const Partition* partition = state.config->FindPartition(SummaryOf(job)->partition);
  if (partition == nullptr || !state.accounts->rules) return partition;
  return TermsIn(state, *job.owner, job.request.bare(), *partition)->partition.get();
}

void Recharge(ClusterState& state, const Job& job) {
  if (!state.accounts->rules) return;
  if (state.settings().accounting.enforce_limits) RechargeQueue(state, job);
  RechargeRun(state, job);
}

void DischargeRuns(ClusterState& state) {
  Accounts& accounts = *state.accounts;
  std::vector<JobId> charged;
  for (const auto& [id, charge] : accounts.run_charges) charged.push_back(id);
  std::ranges::sort(charged);
  for (const JobId id : charged) {
    // It may have ended in this very call.
    RechargeRun(state, *state.jobs.Find(id));
    const auto entry = accounts.run_charges.extract(id);
    if (!entry) continue;
    const RunCharge& charge = entry.mapped();
    state.scheduler->state.ledger().Remove(*charge.terms, charge.stint, state.now, state.now);
    if (!charge.stint.suspended)
      accounts.usage.End(*charge.terms, charge.stint.size.total, state.now, state.now);
  }
}

void CorrectCharge(ClusterState& state, const Job& job, absl::Duration charged) {
  Accounts& accounts = *state.accounts;
  if (!accounts.rules || accounts.run_charges.contains(job.id)) return;
  const Run& run = *RunOf(job);
  const TermsPtr terms = TermsOfRun(state, job);
  const accounting::Stint stint{.size = accounting::SizeOf(*run.allocation, run.summary.time_limit),
                                .end = state.now};
  // As if it had run on from the old end until now, and were then found to have ended at the new.
  const absl::Time old_end = run.summary.started + run.summary.suspended_for + charged;
  accounts.usage.Begin(*terms, stint.size.total, old_end, state.now);
  state.scheduler->state.ledger().Add(*terms, stint, old_end, state.now);
  EndCharge(state, {.terms = terms, .allocation = run.allocation, .stint = stint},
            EndOfUse(job, state.now));
}

bool IsChargedRightly(const ClusterState& state, const Job& job) {
  const Accounts& accounts = *state.accounts;
  if (!accounts.rules) return true;
  const auto queued = accounts.queue_charges.find(job.id);
  if (QueueChargeOf(state, job) !=
      (queued != accounts.queue_charges.end() ? queued->second : QueueCharge()))
    return false;
  const auto* running = std::get_if<Running>(&job.phase);
  const auto charge = accounts.run_charges.find(job.id);
  if (charge == accounts.run_charges.end()) return running == nullptr;
  return running != nullptr && Describes(charge->second, *running);
}

std::string QosOfStart(const Job& job, const ComponentStart& start) {
  const auto choices = QosChoicesOf(job.request.bare());
  return choices.size() > 1 && start.terms != nullptr ? start.terms->qos
                                                      : std::string(choices.front());
}

bool IsWithinLimits(const ClusterState& state, const PlannedStart& start) {
  std::optional<accounting::Rulebook>& rules = state.accounts->rules;
  if (!rules) return true;
  Ledger ledger = Ledger::Over(state.scheduler->state.ledger());
  const auto components = ComponentsOf(*state.jobs.Find(start.job));
  for (size_t index = 0; index < components.size(); ++index) {
    const Job& job = *state.jobs.Find(components[index]);
    const ComponentStart& part = start.components[index];
    const TermsPtr terms =
        rules->TermsFor(job.owner->name, job.request.bare().account, QosOfStart(job, part),
                        *state.config->FindPartition(part.partition->name));
    if (terms->rules.empty()) continue;
    const accounting::Stint stint{.size = accounting::SizeOf(part.allocation, part.time_limit),
                                  .end = state.now + part.time_limit};
    if (ledger.CheckStart(terms, stint.size, state.now)) return false;
    if (index + 1 < components.size()) ledger.Add(*terms, stint, state.now);
  }
  return true;
}

absl::Status CheckSubmitLimits(const ClusterState& state, std::span<const Job> jobs) {
  const Accounts& accounts = *state.accounts;
  if (!accounts.rules || !state.settings().accounting.enforce_limits) return absl::OkStatus();
  Ledger ledger = Ledger::Over(state.scheduler->state.ledger());
  for (const Job& job : jobs) {
    if (job.cron && job.cron->state == CronState::kDraft)
      DiscountCrontab(state, job.owner->user, ledger);
    const QueueCharge charge = QueueChargeOf(state, job);
    if (const auto old = accounts.queue_charges.find(job.id); old != accounts.queue_charges.end()) {
      if (old->second == charge) continue;
      CountSubmitted(old->second, -1, ledger);
    }
    for (const TermsPtr& terms : TermsWhereCounted(state, job)) {
      if (const auto breach = ledger.CheckSubmit(terms, ElementCount(job)))
        return PolicyViolation(*breach);
    }
    if (&job != &jobs.back()) CountSubmitted(charge, 1, ledger);
  }
  return absl::OkStatus();
}

}  // namespace hpcsched::core
