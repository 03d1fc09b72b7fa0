#include "core/admin/periods.h"

#include <algorithm>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_set.h>

#include "accounting/usage_pages.h"
#include "model/power_reasons.h"

namespace hpcsched::core {
namespace {

absl::Time SecondOf(absl::Time time) { return absl::FromUnixSeconds(absl::ToUnixSeconds(time)); }

std::optional<Outage> OutageOf(const NodeRecord& record, const Node& node) {
  const bool rebooting = record.reboot && record.reboot->issued;
  if (!record.down && !record.drain && !rebooting) {
    if (!node.cloud || record.power.state != PowerState::kOff) return std::nullopt;
    // Like a FUTURE node it has no machine, but it is not down.
    return Outage{.future = true, .reason = std::string(kPoweredDownReason), .by = UserId(0)};
  }
  const NodeReason reason =
      record.reason.value_or(rebooting ? record.reboot->reason : NodeReason());
  return Outage{
      .down = record.down,
      .drain = record.drain,
      .fail = record.fail,
      .future = record.future || (record.down && node.start_state == NodeStartState::kFuture),
      .rebooting = rebooting,
      .reason = reason.text,
      .by = reason.by};
}

// Whether time in the one counts as it does in the other.
bool HaveSameTerms(const Reservation& one, const Reservation& other) {
  const auto terms = [](const Reservation& r) {
    return std::tie(r.start, r.node_list, r.users, r.accounts, r.licenses, r.maintenance,
                    r.ignore_jobs, r.groups, r.parts);
  };
  return terms(one) == terms(other);
}

std::vector<AlikeNodes> CountsOfParts(const Reservation& reservation, const Config& config) {
  std::vector<AlikeNodes> each;
  for (const ReservedPart& part : reservation.parts) {
    const std::optional<NodeIndex> node = config.FindNode(part.node);
    if (!node) continue;
    const auto cpus = static_cast<uint32_t>(part.cores * config.node(*node).cpus_per_core());
    each.push_back({part.node, 1, accounting::CountsOf({.cpus = cpus, .gres = part.gres}, {})});
  }
  return each;
}

// Only its billing weights let an edit of a partition change what a node counts for.
bool CountsNodesAlike(const Config& before, const Config& after) {
  const auto bills = [](const Partition& partition) { return !partition.billing_weights.empty(); };
  return before.nodes().data() == after.nodes().data() && !before.nodes().empty() &&
         std::ranges::none_of(before.partitions(), bills) &&
         std::ranges::none_of(after.partitions(), bills);
}

class PeriodKeeper {
 public:
  explicit PeriodKeeper(ClusterState& state)
      : state_(state),
        open_(state.periods),
        config_(*state.config),
        now_(SecondOf(state.now)),
        first_ever_(state.periods.last_number == 0) {}

  void FollowCluster() {
    const Bitstring all = Bitstring::Full(config_.node_count());
    RecordedPeriod period{.start = now_,
                          .node_list = config_.FormatNodes(all),
                          .nodes = accounting::GroupAlikeNodes(all, config_)};
    std::vector<LicenseRequest> licenses;
    for (const License& license : state_.settings().licenses)
      licenses.push_back({license.name, license.count});
    period.licenses = accounting::CountsOfLicenses(licenses);
    if (open_.cluster) {
      RecordedPeriod& old = *open_.cluster;
      if (old.nodes == period.nodes && old.licenses == period.licenses) return;
      if (old.start == now_) {
        period.number = old.number;
      } else {
        Close(old, now_);
      }
    }
    open_.cluster = Saved(std::move(period));
  }

  void FollowNode(NodeIndex index, const NodeRecord& record) {
    const Node& node = config_.node(index);
    RecordedPeriod period{
        .kind = PeriodKind::kNode, .start = now_, .outage = OutageOf(record, node)};
    if (period.outage) period.nodes = {{node.name, 1, accounting::CountsOfNode(index, config_)}};
    if (const auto old = open_.nodes.find(node.name); old != open_.nodes.end()) {
      if (old->second.outage == period.outage && old->second.nodes == period.nodes) return;
      Close(old->second, now_);
      open_.nodes.erase(old);
    }
    if (!period.outage) return;
    period.node_list = node.name;
    if (first_ever_ && record.reason) period.start = std::min(now_, SecondOf(record.reason->since));
    if (IsEmpty(index)) {
      period.emptied = now_;
    } else {
      open_.emptying.push_back(index);
    }
    open_.nodes[node.name] = Saved(std::move(period));
  }

  void FollowAllNodes() {
    for (uint32_t bit = 0; bit < state_.nodes.size(); ++bit)
      FollowNode(NodeIndex(bit), state_.nodes[bit].record);
    open_.emptying.clear();
    for (auto entry = open_.nodes.begin(); entry != open_.nodes.end();) {
      const std::optional<NodeIndex> index = config_.FindNode(entry->first);
      if (!index) Close(entry->second, now_);
      if (index && !entry->second.emptied) open_.emptying.push_back(*index);
      entry = index ? std::next(entry) : open_.nodes.erase(entry);
    }
  }

  void FollowEmptying() {
    std::erase_if(open_.emptying, [this](NodeIndex index) {
      if (!IsEmpty(index)) return false;
      const auto entry = open_.nodes.find(config_.node(index).name);
      if (entry != open_.nodes.end() && !entry->second.emptied) {
        entry->second.emptied = now_;
        Saved(entry->second);
      }
      return true;
    });
  }

  void FollowReservations() {
    absl::flat_hash_set<absl::string_view> present;
    for (const Reservation& reservation : state_.cluster.reservations) {
      // One that floats never holds anything.
      if (reservation.float_lead) continue;
      present.insert(reservation.name);
      FollowReservation(reservation);
    }
    for (auto entry = open_.reservations.begin(); entry != open_.reservations.end();) {
      const bool gone = !present.contains(entry->first);
      if (gone) Close(entry->second, EndOfHold(entry->second));
      entry = gone ? open_.reservations.erase(entry) : std::next(entry);
    }
  }

 private:
  void FollowReservation(const Reservation& reservation) {
    RecordedPeriod period{.kind = PeriodKind::kReservation};
    // One that is dated back has held nothing until now.
    absl::Time earliest = first_ever_ ? absl::InfinitePast() : now_;
    if (const auto known = open_.reservations.find(reservation.name);
        known != open_.reservations.end()) {
      RecordedPeriod& old = known->second;
      const Reservation was = old.reservation.value_or(Reservation());
      if (HaveSameTerms(was, reservation)) {
        old.reservation = reservation;
        if (std::tie(was.duration, was.recurrence, was.overlap) !=
            std::tie(reservation.duration, reservation.recurrence, reservation.overlap))
          Saved(old);
        return;
      }
      if (old.start >= now_) {
        period.number = old.number;
      } else {
        earliest = EndOfHold(old);
        Close(old, earliest);
      }
    }
    period.start = std::max(earliest, reservation.start);
    period.node_list = reservation.node_list;
    if (const absl::StatusOr<Bitstring> nodes = config_.ParseNodes(reservation.node_list);
        nodes.ok() && !reservation.node_list.empty())
      period.nodes = reservation.parts.empty() ? accounting::GroupAlikeNodes(*nodes, config_)
                                               : CountsOfParts(reservation, config_);
    period.licenses = accounting::CountsOfLicenses(reservation.licenses);
    period.reservation = reservation;
    open_.reservations[reservation.name] = Saved(std::move(period));
  }

  absl::Time EndOfHold(const RecordedPeriod& period) const {
    return period.reservation ? std::min(now_, period.reservation->end()) : now_;
  }
  bool IsEmpty(NodeIndex node) const { return state_.links[node.value()].runs.empty(); }

  RecordedPeriod Saved(RecordedPeriod period) {
    if (period.number == 0) period.number = ++open_.last_number;
    state_.effects.changes.periods.push_back(period);
    return period;
  }
  void Close(RecordedPeriod period, absl::Time end) {
    // The clock may have been set back.
    period.end = period.reservation ? end : std::max(end, period.start);
    Saved(std::move(period));
  }

  ClusterState& state_;
  OpenPeriods& open_;
  const Config& config_;
  const absl::Time now_;
  const bool first_ever_;  // As after an upgrade, when what lasts may have begun long ago.
};

}  // namespace

void RestorePeriods(ClusterState& state, std::vector<RecordedPeriod> open, uint64_t last_number) {
  state.periods.last_number = last_number;
  for (RecordedPeriod& period : open) {
    const std::string name = period.reservation ? period.reservation->name : period.node_list;
    if (period.kind == PeriodKind::kCluster) {
      state.periods.cluster = std::move(period);
    } else {
      (period.reservation ? state.periods.reservations : state.periods.nodes)[name] =
          std::move(period);
    }
  }
}

void RecordPeriods(ClusterState& state) {
  if (!state.options.keeps_records) return;
  const Changes& changes = state.effects.changes;
  ConfigPtr& compared = state.periods.config;
  if (compared != nullptr && compared != state.config && CountsNodesAlike(*compared, *state.config))
    compared = state.config;
  const bool reconfigured = compared != state.config;
  PeriodKeeper keeper(state);
  if (reconfigured) keeper.FollowCluster();
  for (const NodeRecord& record : changes.nodes) {
    if (const std::optional<NodeIndex> index = state.config->FindNode(record.name))
      keeper.FollowNode(*index, record);
  }
  if (reconfigured) {
    compared = state.config;
    keeper.FollowAllNodes();
  }
  if (reconfigured || !changes.jobs.empty()) keeper.FollowEmptying();
  if (reconfigured || changes.cluster) keeper.FollowReservations();
}

}  // namespace hpcsched::core
