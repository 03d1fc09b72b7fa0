#include "core/accounts/accrual.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "config/settings.h"
#include "core/accounts/accounts.h"
#include "core/accounts/charges.h"
#include "core/state/records.h"

namespace hpcsched::core {
namespace {

// Null unless the job waits for nothing but its turn, and has a limit on accrual.
accounting::TermsPtr AccrualTermsOf(const ClusterState& state, const Job& job) {
  if (!state.settings().accounting.enforce_limits || !job.eligible ||
      !std::holds_alternative<Pending>(job.phase)) {
    return nullptr;
  }
  const Partition* partition = state.config->FindPartition(job.request.bare().partitions.front());
  accounting::TermsPtr terms =
      partition != nullptr ? TermsIn(state, *job.owner, job.request.bare(), *partition) : nullptr;
  return terms != nullptr && !terms->accrual_rules.empty() ? terms : nullptr;
}

AccrualPlace PlaceInAllPools(const accounting::Terms& terms) {
  AccrualPlace place;
  for (const accounting::Rule& rule : terms.accrual_rules) {
    if (rule.counter) place.pools.push_back(*rule.counter);
  }
  return place;
}

AccrualPlace FindAccrualPlace(Accounts& accounts, const accounting::Terms& terms, JobId id) {
  for (const accounting::Rule& rule : terms.accrual_rules) {
    if (!rule.binding || !rule.counter) continue;
    AccrualPool& pool = accounts.accrual_pools[*rule.counter];
    pool.limit = rule.limit.value;
    if (pool.accruing >= pool.limit || (!pool.waiting.empty() && *pool.waiting.begin() < id)) {
      return {.pools = {*rule.counter}, .waits = true};
    }
  }
  return PlaceInAllPools(terms);
}

void TakeAccrualPlace(Accounts& accounts, JobId id, AccrualPlace place) {
  for (const accounting::CounterId counter : place.pools) {
    AccrualPool& pool = accounts.accrual_pools[counter];
    if (place.waits) {
      pool.waiting.insert(id);
    } else {
      ++pool.accruing;
    }
  }
  accounts.accrual_places[id] = std::move(place);
}

// Returns the place that the job had, which has no pools if there was none.
AccrualPlace LeaveAccrualPlace(Accounts& accounts, JobId id) {
  auto entry = accounts.accrual_places.extract(id);
  if (!entry) return {};
  for (const accounting::CounterId counter : entry.mapped().pools) {
    AccrualPool& pool = accounts.accrual_pools[counter];
    if (entry.mapped().waits) {
      pool.waiting.erase(id);
    } else {
      --pool.accruing;
    }
  }
  return std::move(entry.mapped());
}

void NoteAccrual(ClusterState& state, const Job& job, std::optional<absl::Time> since, bool waits) {
  if (job.accrues_since.unboxed() == since && job.awaits_accrual == waits) return;
  Job& changed = Change(state, job.id);
  changed.accrues_since = since;
  changed.awaits_accrual = waits;
}

}  // namespace

absl::Time SettleAccrual(ClusterState& state, JobId id) {
  Accounts& accounts = *state.accounts;
  const Job& job = *state.jobs.Find(id);
  const accounting::TermsPtr terms = AccrualTermsOf(state, job);
  if (terms == nullptr && accounts.accrual_places.empty() && !job.accrues_since &&
      !job.awaits_accrual) {
    return absl::InfiniteFuture();
  }
  const bool is_due = terms != nullptr && job.eligible <= state.now;
  const absl::Time due =
      terms != nullptr && !is_due ? job.eligible.value_or(state.now) : absl::InfiniteFuture();
  const AccrualPlace old = LeaveAccrualPlace(accounts, id);
  if (is_due) {
    // One that has its turn keeps it, also when the limit is lowered.
    AccrualPlace place =
        old == PlaceInAllPools(*terms) ? old : FindAccrualPlace(accounts, *terms, id);
    const std::optional<absl::Time> since =
        job.awaits_accrual ? state.now : std::max(job.eligible, job.accrues_since.unboxed());
    NoteAccrual(state, job, place.waits ? std::nullopt : since, place.waits);
    TakeAccrualPlace(accounts, id, std::move(place));
  } else if (std::holds_alternative<Pending>(job.phase)) {
    // If it is the limit that has gone, the job's age counts from now, or from when it did.
    const std::optional<absl::Time> since =
        job.awaits_accrual ? state.now : job.accrues_since.unboxed();
    NoteAccrual(state, job, job.eligible && terms == nullptr ? since : std::nullopt, false);
  }
  for (const accounting::CounterId counter : old.pools) {
    const AccrualPool& pool = accounts.accrual_pools[counter];
    if (pool.accruing < pool.limit && !pool.waiting.empty()) Unsettle(state, *pool.waiting.begin());
  }
  return due;
}

void RestoreAccrual(ClusterState& state) {
  if (!state.settings().accounting.enforce_limits) return;
  state.jobs.ForEach([&](const Job& job) {
    const accounting::TermsPtr terms = job.accrues_since ? AccrualTermsOf(state, job) : nullptr;
    if (terms != nullptr && !state.accounts->accrual_places.contains(job.id))
      TakeAccrualPlace(*state.accounts, job.id, PlaceInAllPools(*terms));
  });
}

}  // namespace hpcsched::core
