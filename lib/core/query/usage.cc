// Answers for sreport.
#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "accounting/book.h"
#include "accounting/tres.h"
#include "accounting/usage_pages.h"
#include "base/status_macros.h"
#include "core/query/answers.h"
#include "core/query/selection.h"
#include "core/query/usage_tally.h"
#include "hpcsched/hostlist.h"

namespace hpcsched::query {
namespace {

// Where several claim a node at once, its time goes to the first of these.
enum class ClaimKind : uint8_t { kPlannedDown, kDown, kReserved };

ClaimKind KindOfClaim(const RecordedPeriod& period) {
  if (period.outage) return period.outage->future ? ClaimKind::kPlannedDown : ClaimKind::kDown;
  return period.reservation && period.reservation->maintenance ? ClaimKind::kPlannedDown
                                                               : ClaimKind::kReserved;
}

// A period's hold on each of some alike nodes.
struct NodeClaim {
  size_t period = 0;
  ClaimKind kind = ClaimKind::kDown;
  SecondSpan span;
  TresSums each;
  int64_t cpus = 0;
  bool is_part = false;
};

// Gives each second of one node to one of its claims, or to all that have only a part of it.
void SettleClaims(const std::vector<NodeClaim>& claims, const std::vector<size_t>& own,
                  std::vector<TresSums>& held, HourlyCpus& busy) {
  std::vector<std::pair<int64_t, size_t>> edges;
  for (const size_t claim : own) {
    edges.emplace_back(claims[claim].span.from, claim);
    edges.emplace_back(claims[claim].span.to, claim);
  }
  std::ranges::sort(edges);
  std::set<std::pair<ClaimKind, size_t>> active;
  int64_t since = 0;
  for (const auto& [time, claim] : edges) {
    for (const auto& [kind, each] : active) {
      const NodeClaim& one = claims[each];
      const NodeClaim& first = claims[active.begin()->second];
      if (&one != &first && !(one.is_part && first.is_part)) break;
      AddTimes(held[one.period], one.each, time - since);
      busy.Add({since, time}, one.cpus);
    }
    since = time;
    if (active.erase({claims[claim].kind, claim}) == 0) active.emplace(claims[claim].kind, claim);
  }
}

// What each outage and each counted reservation took of the cluster, by position.
absl::StatusOr<std::vector<TresSums>> HeldByPeriods(const std::vector<RecordedPeriod>& periods,
                                                    const std::vector<std::string>& tres,
                                                    SecondSpan whole, HourlyCpus& busy) {
  std::vector<TresSums> held(periods.size(), TresSums(tres.size()));
  std::vector<NodeClaim> claims;
  absl::flat_hash_map<std::string, std::vector<size_t>> claims_of_node;
  for (size_t at = 0; at < periods.size(); ++at) {
    const RecordedPeriod& period = periods[at];
    SecondSpan span = SpanOf(period).Within(whole);
    if (period.emptied) span.from = std::max(span.from, absl::ToUnixSeconds(*period.emptied));
    if (span.length() == 0 || (!period.emptied && !IsCountedReservation(period))) continue;
    AddTimes(held[at], CountsFor(tres, period.licenses), span.length());
    for (const AlikeNodes& group : period.nodes) {
      ASSIGN_OR_RETURN(const std::vector<std::string> names, ExpandHostlist(group.node_list));
      for (const std::string& name : names) claims_of_node[name].push_back(claims.size());
      claims.push_back({at, KindOfClaim(period), span, CountsFor(tres, group.each),
                        accounting::CountIn(group.each, accounting::kCpuTres),
                        period.reservation && !period.reservation->parts.empty()});
    }
  }
  for (const auto& [name, own] : claims_of_node) SettleClaims(claims, own, held, busy);
  return held;
}

// As in Slurm: the accounts that it names, or else each association of its users.
std::vector<AssociationKey> PayersOf(const Reservation& reservation,
                                     const accounting::AccountBook& book) {
  const auto is_denial = [](const std::string& name) { return absl::StartsWith(name, "-"); };
  std::vector<AssociationKey> payers;
  if (reservation.users.empty() && !reservation.accounts.empty() &&
      std::ranges::none_of(reservation.accounts, is_denial)) {
    for (const std::string& account : reservation.accounts)
      payers.push_back({absl::AsciiStrToLower(account)});
    return payers;
  }
  for (const auto& [key, association] : book.associations) {
    const AssociationKey payer{key.account, key.user};
    if (!key.user.empty() && (payers.empty() || payers.back() != payer) &&
        MayUse(reservation, {.user = kAbsentUser, .name = key.user}, key.account))
      payers.push_back(payer);
  }
  if (payers.empty()) payers.push_back({std::string(accounting::kRootAccount)});
  return payers;
}

void ChargeIdleTime(const TresSums& idle, const std::vector<AssociationKey>& payers,
                    UsageTally& tally) {
  const int64_t count = std::ssize(payers);
  int64_t place = 0;
  for (const AssociationKey& payer : payers) {
    TresSums share = idle;
    for (int64_t& one : share) one = (one / count) + (place < one % count ? 1 : 0);
    AddTimes(tally.RowOf(payer.account, payer.user).amounts, share, 1);
    ++place;
  }
}

struct ClusterSize {
  TresSums reported;
  TresSums count;
  HourlyCpus cpus;
};

ClusterSize SizeOverTime(const std::vector<RecordedPeriod>& periods,
                         const std::vector<std::string>& tres, SecondSpan whole) {
  ClusterSize size{TresSums(tres.size()), TresSums(tres.size()), HourlyCpus(whole)};
  for (const RecordedPeriod& period : periods) {
    if (period.kind != PeriodKind::kCluster) continue;
    const SecondSpan span = SpanOf(period).Within(whole);
    if (span.length() == 0) continue;
    const std::vector<TresCount> total = accounting::TotalOf(period);
    size.count = CountsFor(tres, total);
    AddTimes(size.reported, size.count, span.length());
    size.cpus.Add(span, accounting::CountIn(total, accounting::kCpuTres));
  }
  return size;
}

// Hour by hour, waiting jobs account for idle CPUs as far as there are any.
void SplitOffPlanned(const HourlyCpus& cpus, UsageTally& tally, ClusterUsage& usage) {
  const std::vector<double> present = cpus.Sums();
  const std::vector<double> busy = tally.busy().Sums();
  const std::vector<double> awaited = tally.awaited().Sums();
  double planned = 0;
  double all = 0;
  for (size_t hour = 0; hour < present.size(); ++hour) {
    planned += std::min(awaited[hour], std::max(present[hour] - busy[hour], 0.0));
    all += awaited[hour];
  }
  constexpr double kLargest = 9e18;
  usage.planned = std::min<int64_t>(usage.idle, std::llround(std::min(planned, kLargest)));
  usage.overcommitted = std::llround(std::min(all, kLargest)) - usage.planned;
  usage.idle -= usage.planned;
}

absl::StatusOr<std::vector<ClusterUsage>> AccountForCluster(
    const std::vector<RecordedPeriod>& periods, const std::vector<std::string>& tres,
    SecondSpan whole, const accounting::AccountBook& book, UsageTally& tally) {
  TresSums allocated(tres.size());
  TresSums down(tres.size());
  TresSums planned_down(tres.size());
  for (const AccountUsage& row : tally.rows()) AddTimes(allocated, row.amounts, 1);
  ASSIGN_OR_RETURN(std::vector<TresSums> held, HeldByPeriods(periods, tres, whole, tally.busy()));
  for (size_t period = 0; period < periods.size(); ++period) {
    TresSums& unused = held[period];
    for (size_t at = 0; at < tres.size(); ++at)
      unused[at] = std::max<int64_t>(unused[at] - tally.UsedIn(period)[at], 0);
    if (std::ranges::count(unused, 0) == std::ssize(unused)) continue;
    const ClaimKind kind = KindOfClaim(periods[period]);
    TresSums& lost = kind == ClaimKind::kDown ? down : planned_down;
    AddTimes(kind == ClaimKind::kReserved ? allocated : lost, unused, 1);
    if (const auto& reservation = periods[period].reservation)
      ChargeIdleTime(unused, PayersOf(*reservation, book), tally);
  }
  const ClusterSize size = SizeOverTime(periods, tres, whole);
  std::vector<ClusterUsage> all;
  for (size_t at = 0; at < tres.size(); ++at) {
    ClusterUsage usage{.count = size.count[at],
                       .allocated = allocated[at],
                       .down = down[at],
                       .planned_down = planned_down[at],
                       .idle = size.reported[at],
                       .reported = size.reported[at]};
    for (const int64_t part : {usage.allocated, usage.down, usage.planned_down})
      usage.idle -= std::min(usage.idle, part);
    if (tres[at] == accounting::kCpuTres) SplitOffPlanned(size.cpus, tally, usage);
    all.push_back(usage);
  }
  return all;
}

// Those of the span, and the first size on record at its end or later.
absl::StatusOr<std::vector<RecordedPeriod>> PeriodsOfReport(SecondSpan span,
                                                            HistorySource& history) {
  const absl::Time from = absl::FromUnixSeconds(span.from);
  const absl::Time to = absl::FromUnixSeconds(span.to);
  std::vector<RecordedPeriod> periods;
  const auto keep = [&](RecordedPeriod period) {
    periods.push_back(std::move(period));
    return true;
  };
  for (const bool reservations : {false, true})
    RETURN_IF_ERROR(
        history.ForEachPeriod({.reservations = reservations, .from = from, .to = to}, keep));
  RETURN_IF_ERROR(history.ForEachPeriod({.from = to}, [&](RecordedPeriod period) {
    if (period.kind != PeriodKind::kCluster) return true;
    if (period.start > to) keep(std::move(period));
    return false;
  }));
  // Jobs from before the first record, such as imported ones, ran on a cluster of that first size.
  const auto first = std::ranges::find(periods, PeriodKind::kCluster, &RecordedPeriod::kind);
  if (first != periods.end() && first->start > from) {
    ASSIGN_OR_RETURN(const std::optional<absl::Time> first_use, history.FirstUse());
    first->start = std::min(first->start, first_use.value_or(first->start));
  }
  return periods;
}

// For the filters that the pages cannot answer.
absl::Status AddSelectedRuns(const UsageQuery& query, SecondSpan span, const QueryContext& context,
                             UsageTally& tally) {
  const JobFilter filter{.ids = query.jobs, .wckeys = query.wckeys, .node_list = query.node_list};
  ASSIGN_OR_RETURN(const Selection selection, Selection::Create(filter, context));
  HistoryScope scope{.from = absl::FromUnixSeconds(span.from),
                     .to = absl::FromUnixSeconds(span.to)};
  for (const JobSelector& job : query.jobs) scope.ids.push_back(job.id);
  accounting::UsagePager pager;
  RETURN_IF_ERROR(context.history->ForEachRun(scope, [&](const Job& job) {
    if (job.owner && job.request && selection.Admits(job)) pager.Add(job, context.now);
    return true;
  }));
  for (const UsagePage& page : pager.pages()) tally.Add(page);
  return absl::OkStatus();
}

void DropPrivateUsage(bool of_jobs, const QueryContext& context, std::vector<AccountUsage>& rows) {
  const UsageVisibility visibility(context);
  const bool only_own = of_jobs && IsPrivate(&AccountingSettings::private_jobs, context);
  std::erase_if(rows, [&](const AccountUsage& row) {
    if (row.user == context.caller.name) return false;
    return !visibility.Shows({row.account, row.user}) ||
           (only_own &&
            !accounting::Coordinates(*context.snapshot.accounts, context.caller.name, row.account));
  });
}

}  // namespace

absl::StatusOr<UsageReport> AnswerTo(const UsageQuery& query, const QueryContext& context) {
  if (context.history == nullptr) return NoHistory();
  const UsageSelection& asked = query.selection;
  if (asked.tres.empty() || asked.tres.size() > kMaxReportedTres)
    return absl::InvalidArgumentError(
        absl::StrCat("a report is of 1 to ", kMaxReportedTres, " resources"));
  const bool reads_records =
      !query.jobs.empty() || !query.wckeys.empty() || !query.node_list.empty();
  if (!asked.by_size && (reads_records || !query.partitions.empty() || !query.groups.empty()))
    return absl::InvalidArgumentError("only a report by size can be narrowed to some jobs");
  const SecondSpan span = SpanUntilNow(asked.from, asked.to, context.now);
  std::vector<RecordedPeriod> periods;
  if (!asked.by_size) {
    ASSIGN_OR_RETURN(periods, PeriodsOfReport(span, *context.history));
  }
  UsageTally tally(query, span, periods);
  RETURN_IF_ERROR(reads_records ? AddSelectedRuns(query, span, context, tally)
                                : tally.AddAll(context));
  UsageReport report{.now = context.now,
                     .cluster_name = context.snapshot.config->settings().cluster_name};
  if (!asked.by_size) {
    ASSIGN_OR_RETURN(report.cluster, AccountForCluster(periods, asked.tres, span,
                                                       *context.snapshot.accounts, tally));
  }
  report.accounts = std::move(tally.rows());
  DropPrivateUsage(asked.by_size, context, report.accounts);
  std::ranges::sort(report.accounts, {}, [](const AccountUsage& row) {
    return std::tie(row.account, row.user, row.size);
  });
  return report;
}

}  // namespace hpcsched::query
