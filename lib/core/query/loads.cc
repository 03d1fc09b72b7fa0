#include "core/query/loads.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <variant>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include "accounting/tres.h"
#include "config/settings.h"

namespace hpcsched::query {
namespace {

using LoadKey = std::pair<AssociationKey, std::string>;

struct LoadTally {
  LimitLoad load;
  absl::flat_hash_set<NodeIndex> nodes;  // A shared one counts once.
};

// Everything that the job counts against, each once.
std::set<LoadKey> LoadKeysOf(const Job& job, const Snapshot& snapshot) {
  const accounting::AccountBook& book = *snapshot.accounts;
  const JobRequest& request = job.request.bare();
  std::set<LoadKey> keys;
  const auto add_qos = [&](const std::string& qos) {
    if (!book.qos.contains(qos)) return;
    keys.insert({{{}, qos}, {{.account = request.account}, qos}, {{.user = job.owner->name}, qos}});
  };
  for (const absl::string_view qos : QosChoicesOf(request)) add_qos(std::string(qos));
  const RunSummary* run = SummaryOf(job);
  for (const std::string& name : request.partitions) {
    if (run != nullptr && run->partition != name) continue;
    if (const Partition* partition = snapshot.config->FindPartition(name))
      add_qos(absl::AsciiStrToLower(partition->qos));
    for (const Association* association =
             accounting::AssociationFor(book, {request.account, job.owner->name, name});
         association != nullptr; association = accounting::ParentOf(book, *association)) {
      keys.emplace(association->key, "");
    }
  }
  return keys;
}

std::vector<TresLoad> LoadOfRun(const Job& job, const Running& running,
                                const QueryContext& context) {
  const Snapshot& snapshot = context.snapshot;
  accounting::Billing billing{.largest_only =
                                  SettingsOf(*snapshot.config).priority.bill_largest_tres};
  if (const Partition* partition = snapshot.config->FindPartition(running.run->summary.partition)) {
    billing.weights = partition->billing_weights;
  }
  const absl::Duration left =
      std::max(LimitTime(running, context.now) - context.now, absl::ZeroDuration());
  const Qos* qos = accounting::Find(snapshot.accounts->qos, job.request.bare().qos);
  const double seconds =
      left == absl::InfiniteDuration()
          ? 0
          : absl::ToDoubleSeconds(left) * (qos != nullptr ? qos->usage_factor : 1);
  const accounting::Footprint footprint = accounting::SizeOf(*running.run->allocation, left).total;
  std::vector<TresLoad> loads;
  for (const std::string& tres : accounting::TresNamesOf(footprint)) {
    const double held = accounting::AmountOf(tres, footprint, billing);
    loads.push_back({tres, held, held * seconds});
  }
  return loads;
}

void AddRunTo(LoadTally& tally, const std::vector<TresLoad>& loads, const Allocation& allocation) {
  for (const NodeShare& share : allocation.nodes) tally.nodes.insert(share.node);
  std::vector<TresLoad>& totals = tally.load.running;
  for (const TresLoad& one : loads) {
    auto total = std::ranges::find(totals, one.tres, &TresLoad::tres);
    if (total == totals.end()) total = totals.insert(total, {.tres = one.tres});
    total->held = one.tres == accounting::kNodeTres ? static_cast<double>(tally.nodes.size())
                                                    : total->held + one.held;
    total->promised_seconds += one.promised_seconds;
  }
}

}  // namespace

std::vector<LimitLoad> LoadsOf(const QueryContext& context, bool waiting) {
  const Snapshot& snapshot = context.snapshot;
  std::map<LoadKey, LoadTally> tallies;
  const auto count = [&](const Job& job) {
    if (OutcomeOf(job) != nullptr) return;
    const auto* running = std::get_if<Running>(&job.phase);
    const std::vector<TresLoad> own =
        running != nullptr ? LoadOfRun(job, *running, context) : std::vector<TresLoad>();
    const bool accrues =
        running == nullptr && AccrueTimeOf(job).value_or(absl::InfiniteFuture()) <= context.now;
    for (const LoadKey& key : LoadKeysOf(job, snapshot)) {
      LoadTally& tally = tallies[key];
      tally.load.submitted += ElementCount(job);
      tally.load.accruing += accrues ? 1 : 0;
      if (running != nullptr) AddRunTo(tally, own, *running->run->allocation);
    }
  };
  if (waiting) {
    snapshot.jobs.ForEach(count);
  } else {
    for (const JobId id : snapshot.active) count(*snapshot.jobs.Find(id));
  }
  std::vector<LimitLoad> loads;
  for (auto& [key, tally] : tallies) {
    tally.load.association = key.first;
    tally.load.qos = key.second;
    loads.push_back(std::move(tally.load));
  }
  return loads;
}

}  // namespace hpcsched::query
