#include "core/accounts/account_checks.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "accounting/editing/clauses.h"
#include "base/status_macros.h"
#include "config/settings.h"
#include "core/accounts/accounts.h"
#include "core/accounts/charges.h"
#include "core/state/scheduler_context.h"

namespace hpcsched::core {
namespace {

// A request in one of its partitions.
struct Prospect {
  accounting::TermsPtr terms;
  accounting::JobSize least;
};

// Empty if no limit applies in one of the partitions, or with one of the QOS.
std::vector<Prospect> ProspectsOf(const ClusterState& state, const Identity& owner,
                                  const JobRequest& request) {
  std::vector<Prospect> prospects;
  for (const std::string& name : request.partitions) {
    for (accounting::TermsPtr& terms :
         TermsOfChoices(state, owner, request, *state.config->FindPartition(name))) {
      if (terms->rules.empty()) return {};
      std::optional<accounting::JobSize> least =
          state.scheduler->state.LeastSize(request, *terms->partition);
      if (least) prospects.push_back({std::move(terms), *std::move(least)});
    }
  }
  return prospects;
}

std::optional<accounting::Denial> DenialEverywhere(const ClusterState& state, const Identity& owner,
                                                   const JobRequest& request) {
  std::optional<accounting::Denial> first;
  for (const std::string& name : request.partitions) {
    const Partition* partition = state.config->FindPartition(name);
    if (partition == nullptr) continue;
    std::optional<accounting::Denial> denial = DenialIn(state, owner, request, *partition);
    if (!denial) return std::nullopt;
    if (!first) first = std::move(denial);
  }
  return first;
}

// Each once, the highest Priority first.
std::string RankedQos(const accounting::AccountBook& book, absl::string_view list) {
  std::vector<std::string> names = accounting::ItemsOf(list);
  std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) {
    const Qos* qos = accounting::Find(book.qos, name);
    return qos != nullptr ? qos->priority : 0;
  });
  return absl::StrJoin(names, ",");
}

// A list must name nothing that the user lacks, although a partition may keep some of it out.
absl::Status CheckListedQos(const ClusterState& state, const Identity& owner,
                            const JobRequest& request, const Partition& partition) {
  const auto choices = QosChoicesOf(request);
  if (choices.size() == 1 || !state.accounts->rules) return absl::OkStatus();
  const accounting::AccountBook& book = *state.accounts->book;
  for (const absl::string_view choice : choices) {
    const std::string qos(choice);
    if (!book.qos.contains(qos)) {
      return accounting::Denial{Reason::kInvalidQos, absl::StrCat("there is no QOS '", qos, "'")}
          .ToStatus();
    }
    const std::optional<accounting::Denial> denial = accounting::CheckEntitlement(
        book, state.settings().accounting, owner.name, request, qos, partition);
    if (denial && !accounting::IsDenialByPartition(denial->reason)) return denial->ToStatus();
  }
  return absl::OkStatus();
}

}  // namespace

void FillInAccount(const ClusterState& state, const Identity& owner, JobRequest& request) {
  if (!state.accounts->rules) return;
  absl::AsciiStrToLower(&request.account);
  if (request.account.empty()) {
    request.account = accounting::DefaultAccountOf(*state.accounts->book, owner.name);
  }
}

void FillInQos(const ClusterState& state, const Identity& owner, JobRequest& request) {
  if (!state.accounts->rules) return;
  absl::AsciiStrToLower(&request.qos);
  if (absl::StrContains(request.qos, ','))
    request.qos = RankedQos(*state.accounts->book, request.qos);
  if (request.qos.empty()) {
    request.qos = accounting::DefaultQosOf(
        *state.accounts->book, {request.account, owner.name, request.partitions.front()});
  }
}

std::optional<accounting::Denial> DenialIn(const ClusterState& state, const Identity& owner,
                                           const JobRequest& request, const Partition& partition) {
  const Accounts& accounts = *state.accounts;
  return accounting::CheckEntitlement(
      *accounts.book, accounts.rules ? state.settings().accounting : AccountingSettings(),
      owner.name, request, partition);
}

absl::Status CheckEntitledToQueue(const ClusterState& state, const Identity& owner,
                                  const JobRequest& request, const Partition& partition) {
  RETURN_IF_ERROR(CheckListedQos(state, owner, request, partition));
  const std::optional<accounting::Denial> denial = DenialIn(state, owner, request, partition);
  if (!denial) return absl::OkStatus();
  const bool may_wait =
      state.accounts->rules && accounting::IsDenialByPartition(denial->reason) &&
      state.settings().jobs.enforce_partition_limits == EnforcePartitionLimits::kNo;
  return may_wait ? absl::OkStatus() : denial->ToStatus();
}

std::optional<Reason> AccountBlockOf(const ClusterState& state, const Job& job) {
  // Whatever changes the answer takes the job out of the queue.
  if (!state.accounts->rules || state.scheduler->state.IsQueued(job.id)) return std::nullopt;
  const std::optional<accounting::Denial> denial =
      DenialEverywhere(state, *job.owner, job.request.bare());
  return denial ? std::optional(denial->reason) : std::nullopt;
}

absl::Status ApplyJobLimits(const ClusterState& state, const Identity& owner, JobRequest& request,
                            Admitted& admitted) {
  if (!state.accounts->rules) return absl::OkStatus();
  if (const std::optional<accounting::Denial> denial = DenialEverywhere(state, owner, request)) {
    admitted.warnings.push_back(absl::StrCat("the job will wait: ", denial->cause));
  }
  std::vector<Prospect> prospects = ProspectsOf(state, owner, request);
  if (prospects.empty()) return absl::OkStatus();

  absl::Duration longest;
  for (const Prospect& prospect : prospects) {
    longest = std::max(longest, accounting::LongestTimeLimit(*prospect.terms, prospect.least));
  }
  const bool may_shorten =
      request.min_time_limit ? *request.min_time_limit <= longest : !request.time_limit;
  if (may_shorten && longest < admitted.demand.time_limit) {
    request.time_limit = admitted.demand.time_limit = longest;
  }

  std::optional<accounting::Breach> first;
  for (Prospect& prospect : prospects) {
    if (may_shorten) prospect.least.time_limit = std::min(prospect.least.time_limit, longest);
    std::optional<accounting::Breach> breach =
        accounting::CheckAlone(prospect.terms, prospect.least);
    if (!breach) return absl::OkStatus();
    if (!first) first = std::move(breach);
  }
  if (!first) return absl::OkStatus();
  if (first->terms->deny_on_limit) return PolicyViolation(*first);
  admitted.warnings.push_back(
      absl::StrCat("the job will wait (", first->Name(), "): ", first->Explain()));
  return absl::OkStatus();
}

absl::Status PolicyViolation(const accounting::Breach& breach) {
  return absl::FailedPreconditionError(
      absl::StrCat(kPolicyViolation, "\n", breach.Name(), ": ", breach.Explain()));
}

}  // namespace hpcsched::core
