#include "accounting/fair_share.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace hpcsched::accounting {
namespace {

constexpr double kUnusedShare = std::numeric_limits<double>::infinity();

double FractionOf(double part, double whole) { return whole > 0 ? part / whole : 0; }

bool IsUserRow(const ShareRow& row) { return !row.key.user.empty(); }

// Who competes with whom. An account with Fairshare=parent is only a label: its members compete in
// the account above it.
class Rivals {
 public:
  Rivals(std::span<const TreeEntry> tree, const std::vector<ShareRow>& rows)
      : arena_(rows.size()), members_(rows.size()), shares_(rows.size()) {
    for (size_t row = 1; row < rows.size(); ++row) {
      const size_t parent = tree[row].parent.value_or(0);
      arena_[row] = rows[parent].shares ? parent : arena_[parent];
      if (!rows[row].shares && !IsUserRow(rows[row])) continue;
      members_[arena_[row]].push_back(row);
      shares_[arena_[row]] += rows[row].shares.value_or(0);
    }
  }

  size_t ArenaOf(size_t row) const { return arena_[row]; }
  const std::vector<size_t>& MembersOf(size_t arena) const { return members_[arena]; }
  double PartOfShares(size_t row, uint32_t shares) const {
    return FractionOf(shares, shares_[arena_[row]]);
  }

 private:
  std::vector<size_t> arena_;
  std::vector<std::vector<size_t>> members_;
  std::vector<double> shares_;
};

// Fair Tree: every user of a better-served account ranks below every user of its rivals.
class TreeRanking {
 public:
  TreeRanking(const Rivals& rivals, std::vector<ShareRow>& rows)
      : rivals_(rivals),
        rows_(rows),
        users_(static_cast<double>(std::ranges::count_if(rows, IsUserRow))),
        unranked_(users_) {}

  void Run() {
    for (size_t index = 1; index < rows_.size(); ++index) {
      ShareRow& row = rows_[index];
      const ShareRow& arena = rows_[rivals_.ArenaOf(index)];
      row.effective_usage = FractionOf(row.usage, arena.usage);
      row.normalized_shares =
          row.shares ? rivals_.PartOfShares(index, *row.shares) : arena.normalized_shares;
      if (row.shares == 0U) {
        row.level_fair_share = 0;
      } else if (row.shares) {
        row.level_fair_share =
            row.effective_usage > 0 ? row.normalized_shares / row.effective_usage : kUnusedShare;
      }
    }
    Rank(rivals_.MembersOf(0));
  }

 private:
  double LevelOf(size_t row) const { return rows_[row].level_fair_share.value_or(kUnusedShare); }

  // Equal users share a rank. Equal accounts are ranked as one, and their best user shares the rank
  // of the users that they equal.
  void Rank(
      std::vector<size_t> members) {  // NOLINT(misc-no-recursion): the tree's depth is bounded.
    std::ranges::stable_sort(members, std::greater(), [this](size_t row) { return LevelOf(row); });
    for (auto member = members.begin(); member != members.end();) {
      const double level = LevelOf(*member);
      const double unranked_before = unranked_;
      std::vector<size_t> below;
      for (; member != members.end() && LevelOf(*member) == level; ++member) {
        if (IsUserRow(rows_[*member])) {
          if (!rank_) rank_ = unranked_;
          rows_[*member].fair_share = *rank_ / users_;
          --unranked_;
        }
        const std::vector<size_t>& own = rivals_.MembersOf(*member);
        below.insert(below.end(), own.begin(), own.end());
      }
      Rank(std::move(below));
      if (unranked_ < unranked_before) rank_.reset();
    }
  }

  const Rivals& rivals_;
  std::vector<ShareRow>& rows_;
  double users_;
  double unranked_;
  std::optional<double> rank_;  // Set while the next user ties with the last.
};

// PriorityFlags=NO_FAIR_TREE: the factor halves each time that usage grows by the share.
void ApplyClassicFormula(const Rivals& rivals, double dampening, std::vector<ShareRow>& rows) {
  rows.front().normalized_shares = 1;
  for (size_t index = 1; index < rows.size(); ++index) {
    ShareRow& row = rows[index];
    const size_t arena = rivals.ArenaOf(index);
    const double part = row.shares ? rivals.PartOfShares(index, *row.shares) : 1;
    row.normalized_shares = part * rows[arena].normalized_shares;
    row.effective_usage = row.normalized_usage;
    if (arena != 0)
      row.effective_usage += (rows[arena].effective_usage - row.normalized_usage) * part;
    row.fair_share = row.normalized_shares > 0
                         ? std::exp2(-row.effective_usage / row.normalized_shares / dampening)
                         : 0;
  }
}

}  // namespace

std::vector<std::vector<TresUsage>> TotalUsage(std::span<const TreeEntry> tree,
                                               const UsageBook& usage, absl::Time now) {
  std::vector<std::vector<TresUsage>> totals(tree.size());
  for (size_t index = tree.size(); index-- > 0;) {
    AddUsage(totals[index], usage.Of(tree[index].association->key, now));
    if (const std::optional<size_t> parent = tree[index].parent) {
      AddUsage(totals[*parent], totals[index]);
    }
  }
  return totals;
}

ShareTable::ShareTable(const AccountBook& book, const UsageBook& usage,
                       const PrioritySettings& settings, absl::Time now)
    : as_of_(now), usage_(usage.Records()) {
  const std::vector<TreeEntry> tree = InTreeOrder(book);
  std::vector<std::vector<TresUsage>> totals = TotalUsage(tree, usage, now);
  const double all_usage = SecondsOf(totals.front(), kBillingTres);
  std::vector<double> priorities;
  for (size_t index = 0; index < tree.size(); ++index) {
    const Association& association = *tree[index].association;
    const double used = SecondsOf(totals[index], kBillingTres);
    rows_.push_back({.key = association.key,
                     .id = association.id,
                     .depth = tree[index].depth,
                     .shares = association.shares,
                     .usage = used,
                     .normalized_usage = FractionOf(used, all_usage),
                     .effective_usage = 1,
                     .used = std::move(totals[index])});
    const double inherited = index > 0 ? priorities[tree[index].parent.value_or(0)] : 0;
    priorities.push_back(association.priority ? *association.priority : inherited);
  }

  const Rivals rivals(tree, rows_);
  if (settings.fair_tree) {
    TreeRanking(rivals, rows_).Run();
  } else {
    ApplyClassicFormula(rivals, settings.fair_share_dampening, rows_);
  }

  const double highest = settings.normalize_association ? std::ranges::max(priorities) : 1;
  for (size_t index = 0; index < rows_.size(); ++index) {
    if (!IsUserRow(rows_[index])) continue;
    by_association_[rows_[index].key] = {.association = FractionOf(priorities[index], highest),
                                         .fair_share = rows_[index].fair_share.value_or(0)};
  }
  uint32_t highest_qos = 0;
  for (const auto& [name, qos] : book.qos) highest_qos = std::max(highest_qos, qos.priority);
  for (const auto& [name, qos] : book.qos) {
    by_qos_[name] = FractionOf(qos.priority, settings.normalize_qos ? highest_qos : 1);
  }
}

PriorityFactors ShareTable::FactorsOf(AssociationKey key, const std::string& qos) const {
  auto found = by_association_.find(key);
  if (found == by_association_.end()) {
    key.partition.clear();
    found = by_association_.find(key);
  }
  PriorityFactors factors = found != by_association_.end() ? found->second : PriorityFactors();
  if (const auto known = by_qos_.find(qos); known != by_qos_.end()) factors.qos = known->second;
  return factors;
}

bool ShareTable::HasSameFactorsAs(const ShareTable& other) const {
  return by_association_ == other.by_association_ && by_qos_ == other.by_qos_;
}

}  // namespace hpcsched::accounting
