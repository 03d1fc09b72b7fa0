// sacctmgr show event and show reservation.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/time/civil_time.h>

#include "accounting/records.h"
#include "accounting/tres.h"
#include "accounting/usage_pages.h"
#include "base/size.h"
#include "base/status_macros.h"
#include "cli/accounts/sacctmgr/manager.h"
#include "cli/accounts/sacctmgr/record_terms.h"
#include "hpcsched/hostlist.h"
#include "view/cluster/node_text.h"

namespace hpcsched::cli::accounts {
namespace {

struct PeriodLine : RecordedPeriod {
  std::string cluster;
  double unused_seconds = 0;

  std::optional<absl::Time> EndOrPlan() const {
    return !end && reservation ? std::optional(reservation->end()) : end;
  }
  absl::string_view Event() const { return outage ? "Node" : "Cluster"; }
  std::string Name() const { return reservation ? reservation->name : ""; }
  std::string ReasonText() const { return outage ? outage->reason : "Cluster Registered TRES"; }
  int64_t Cpus() const {
    return accounting::CountIn(accounting::TotalOf(*this), accounting::kCpuTres);
  }
};

absl::string_view StateOfOutage(const PeriodLine& line) {
  if (!line.outage) return "";
  if (line.outage->drain) return line.outage->fail ? "FAIL" : "DRAIN";
  if (line.outage->future) return line.outage->down ? "FUTURE" : "IDLE~";
  return line.outage->down ? "DOWN" : "REBOOT";
}

// Slurm's numbers for a base state and its flags.
int64_t RawStateOfOutage(const PeriodLine& line) {
  enum : uint16_t { kDown = 1, kIdle = 2, kFuture = 6, kDrain = 0x200, kFail = 0x2000 };
  if (!line.outage) return 0;
  const Outage& outage = *line.outage;
  constexpr int64_t kPoweredDownInCloud = 0x1000 + 0x80;
  if (outage.future && !outage.down) return kPoweredDownInCloud + int64_t{kIdle};
  const int64_t unless_future = outage.down || outage.rebooting ? kDown : kIdle;
  const int64_t drain = outage.fail ? kFail : kDrain;
  return (outage.future ? int64_t{kFuture} : unless_future) + (outage.drain ? drain : 0);
}

// As in Slurm, a reservation shows its CPUs and licences, and a node is not counted itself.
void PrintPeriodTres(const PeriodLine& line, Cell& cell) {
  std::vector<TresCount> shown = accounting::TotalOf(line);
  std::erase_if(shown, [&](const TresCount& one) {
    if (line.outage) return one.tres == accounting::kNodeTres;
    return line.reservation && one.tres != accounting::kCpuTres &&
           accounting::CountIn(line.licenses, one.tres) == 0;
  });
  cell.Text(absl::StrJoin(shown, ",", [](std::string* text, const TresCount& one) {
    absl::StrAppend(text, one.tres, "=", accounting::FormatTresAmount(one.tres, one.count));
  }));
}

constexpr Field<PeriodLine> kPeriodFields[] = {
    {{.names = "Cluster", .width = 10},
     [](const PeriodLine& line, Cell& cell) { cell.Text(line.cluster); }},
    {{.names = "NodeName NodeNames Nodes", .width = -15},
     [](const PeriodLine& line, Cell& cell) {
       if (line.kind != PeriodKind::kCluster) cell.Text(line.node_list);
     }},
    {{.names = "TimeStart Start", .width = 19},
     [](const PeriodLine& line, Cell& cell) { cell.Moment(line.start, ""); }},
    {{.names = "TimeEnd End", .width = 19},
     [](const PeriodLine& line, Cell& cell) { cell.Moment(line.EndOrPlan(), "Unknown"); }},
    {{.names = "Duration", .width = 13},
     [](const PeriodLine& line, Cell& cell) {
       cell.Duration(std::max(line.EndOrPlan().value_or(cell.display().now()), line.start) -
                     line.start);
     }},
    {{.names = "TRES", .width = 20}, PrintPeriodTres},
};

constexpr Field<PeriodLine> kEventFields[] = {
    {{.names = "State", .width = 6},
     [](const PeriodLine& line, Cell& cell) { cell.Text(StateOfOutage(line)); }},
    {{.names = "StateRaw", .width = 8},
     [](const PeriodLine& line, Cell& cell) { cell.Number(RawStateOfOutage(line)); }},
    {{.names = "Reason", .width = 30},
     [](const PeriodLine& line, Cell& cell) { cell.Text(line.ReasonText()); }},
    {{.names = "User", .width = 10},
     [](const PeriodLine& line, Cell& cell) {
       if (line.outage)
         cell.Text(
             absl::StrCat(cell.display().User(line.outage->by), "(", line.outage->by.value(), ")"));
     }},
    {{.names = "Event", .width = 7},
     [](const PeriodLine& line, Cell& cell) { cell.Text(line.Event()); }},
    {{.names = "EventRaw", .width = 8},
     [](const PeriodLine& line, Cell& cell) { cell.Number(line.outage ? 2 : 1); }},
    {{.names = "ClusterNodes", .title = "Cluster Nodes", .width = 20},
     [](const PeriodLine& line, Cell& cell) {
       if (!line.outage) cell.Text(line.node_list);
     }},
};

constexpr Field<PeriodLine> kReservedPeriodFields[] = {
    {{.names = "Name", .width = 10},
     [](const PeriodLine& line, Cell& cell) { cell.Text(line.Name()); }},
    {{.names = "ID", .width = 6},
     [](const PeriodLine& line, Cell& cell) { cell.Number(static_cast<int64_t>(line.number)); }},
    {{.names = "Flags", .width = 20},
     [](const PeriodLine& line, Cell& cell) {
       if (line.reservation)
         cell.Text(absl::StrJoin(view::ReservationFlags(*line.reservation), ","));
     }},
    {{.names = "UnusedWall", .width = 10},
     [](const PeriodLine& line, Cell& cell) {
       cell.Text(absl::StrFormat("%f", line.unused_seconds)).KeepWhole();
     }},
};

std::string AssociationsAdmitted(const Reservation& reservation,
                                 const accounting::AccountBook& book) {
  std::vector<uint32_t> ids;
  for (const auto& [key, association] : book.associations) {
    if (key.user.empty() == reservation.users.empty() &&
        MayUse(reservation, {.user = kAbsentUser, .name = key.user}, key.account))
      ids.push_back(association.id);
  }
  std::ranges::sort(ids);
  return absl::StrJoin(ids, ",");
}

absl::Status KeepPeriodsOn(absl::string_view node_list, std::vector<PeriodLine>& lines) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ExpandHostlist(node_list));
  const absl::flat_hash_set<std::string> wanted(names.begin(), names.end());
  std::erase_if(lines, [&wanted](const PeriodLine& line) {
    return line.kind == PeriodKind::kCluster ||
           std::ranges::none_of(
               ExpandHostlist(line.node_list).value_or(std::vector<std::string>()),
               [&wanted](const std::string& name) { return wanted.contains(name); });
  });
  return absl::OkStatus();
}

template <typename TextOf>
absl::Status KeepListed(const accounting::Clause& clause, std::vector<PeriodLine>& lines,
                        TextOf text_of) {
  std::erase_if(lines, [&](const PeriodLine& line) {
    return !ListsAnyCase(clause, std::invoke(text_of, line));
  });
  return absl::OkStatus();
}

// These two drop the lines that the condition does not admit.
absl::Status NarrowEvents(const accounting::Clause& clause, Display& display,
                          std::vector<PeriodLine>& lines) {
  if (clause.key.empty() && IsNamed(clause.value, "All_Time")) return absl::OkStatus();
  if (Abbreviates(clause.key, "Nodes")) return KeepPeriodsOn(clause.value, lines);
  if (Abbreviates(clause.key, "Events") ||
      (clause.key.empty() && IsNamed(clause.value, "Node Cluster")))
    return KeepListed(clause, lines, &PeriodLine::Event);
  if (Abbreviates(clause.key, "States")) return KeepListed(clause, lines, StateOfOutage);
  if (Abbreviates(clause.key, "Reasons")) return KeepListed(clause, lines, &PeriodLine::ReasonText);
  if (Abbreviates(clause.key, "Users"))
    return KeepListed(clause, lines, [&](const PeriodLine& line) {
      return line.outage ? display.User(line.outage->by) : "";
    });
  if (IsNamed(clause.key, "CondFlags") && IsNamed(clause.value, "Open")) {
    std::erase_if(lines, [](const PeriodLine& line) { return line.end || !line.outage; });
    return absl::OkStatus();
  }
  if (!Abbreviates(clause.key, "MinCPUs MaxCPUs", 2)) return accounting::UnknownCondition(clause);
  ASSIGN_OR_RETURN(const int64_t bound, ParseScaledCount(clause.value));
  const bool least = Abbreviates(clause.key, "MinCPUs");
  std::erase_if(lines, [&](const PeriodLine& line) {
    return least ? line.Cpus() < bound : line.Cpus() > bound;
  });
  return absl::OkStatus();
}

absl::Status NarrowReservations(const accounting::Clause& clause, std::vector<PeriodLine>& lines) {
  if (Abbreviates(clause.key, "Names")) return KeepListed(clause, lines, &PeriodLine::Name);
  if (Abbreviates(clause.key, "Nodes")) return KeepPeriodsOn(clause.value, lines);
  if (Abbreviates(clause.key, "IDs"))
    return KeepListed(clause, lines,
                      [](const PeriodLine& line) { return absl::StrCat(line.number); });
  return accounting::UnknownCondition(clause);
}

// By their starts.
absl::StatusOr<std::vector<PeriodLine>> FetchPeriods(PeriodsQuery query, const RecordTerms& terms,
                                                     views::View& view) {
  std::vector<PeriodLine> lines;
  do {
    ASSIGN_OR_RETURN(PeriodPage page, view.Ask(query));
    if (!terms.AdmitsCluster(page.cluster_name)) break;
    for (PeriodRow& row : page.rows)
      lines.push_back({std::move(row.period), page.cluster_name, row.unused_seconds});
    query.after = page.more;
  } while (query.after);
  std::ranges::stable_sort(lines, {}, &PeriodLine::start);
  return lines;
}

absl::Time MidnightBefore(int days, views::View& view) {
  const TimeZone zone = view.display.zone();
  return zone.InstantOf(absl::CivilDay(zone.CivilOf(view.link.Now())) - days);
}

absl::Status PrintPeriods(Manager& manager, const FieldSet<PeriodLine>& fields,
                          absl::string_view format, const std::vector<PeriodLine>& lines) {
  ASSIGN_OR_RETURN(const Columns columns, ParseManagerFormat(format, fields.labels()));
  Table table(columns, fields.labels(), manager.view.display, manager.view.out,
              manager.options.report.style);
  if (!manager.options.report.no_header) table.PrintHeader();
  for (const PeriodLine& line : lines) table.PrintRow(fields, line);
  return absl::OkStatus();
}

}  // namespace

absl::Status ShowEvents(Manager& manager, std::span<const std::string> words) {
  views::View& view = manager.view;
  ASSIGN_OR_RETURN(const RecordTerms terms, RecordTerms::Parse(words, view));
  // Since yesterday began; but asked for states, those that nodes are in now.
  absl::Time usual_start = MidnightBefore(1, view);
  for (const accounting::Clause& clause : terms.others) {
    if (Abbreviates(clause.key, "States") && !terms.to && usual_start != absl::InfinitePast())
      usual_start = absl::InfiniteFuture();
    if (IsNamed(clause.value, "All_Time")) usual_start = absl::InfinitePast();
  }
  ASSIGN_OR_RETURN(std::vector<PeriodLine> lines,
                   FetchPeriods({.from = terms.from.value_or(usual_start),
                                 .to = terms.to.value_or(absl::InfiniteFuture())},
                                terms, view));
  for (const accounting::Clause& clause : terms.others)
    RETURN_IF_ERROR(NarrowEvents(clause, view.display, lines));
  return PrintPeriods(manager, {kPeriodFields, kEventFields},
                      Or(terms.format, "Cluster,NodeName,Start,End,State,Reason,User"), lines);
}

absl::Status ShowReservations(Manager& manager, std::span<const std::string> words) {
  views::View& view = manager.view;
  ASSIGN_OR_RETURN(const RecordTerms terms, RecordTerms::Parse(words, view));
  const PeriodsQuery query{.reservations = true,
                           .from = terms.from.value_or(MidnightBefore(0, view)),
                           .to = terms.to.value_or(std::max(
                               view.link.Now(), terms.from.value_or(absl::InfinitePast())))};
  ASSIGN_OR_RETURN(std::vector<PeriodLine> lines, FetchPeriods(query, terms, view));
  std::erase_if(lines, [&](const PeriodLine& line) { return line.EndOrPlan() < query.from; });
  for (const accounting::Clause& clause : terms.others)
    RETURN_IF_ERROR(NarrowReservations(clause, lines));
  ASSIGN_OR_RETURN(const AccountsView site, view.Ask(AccountsQuery{}));
  ASSIGN_OR_RETURN(const accounting::AccountBook book, accounting::BookFrom(site.records));
  FieldSet<PeriodLine> fields{kReservedPeriodFields, kPeriodFields};
  fields.Add({.names = "Associations Assocs", .title = "Assocs", .width = 10},
             [&book](const PeriodLine& line, Cell& cell) {
               if (line.reservation) cell.Text(AssociationsAdmitted(*line.reservation, book));
             });
  return PrintPeriods(manager, fields,
                      Or(terms.format, "Cluster,Name%15,TRES%30,Start,End,UnusedWall"), lines);
}

}  // namespace hpcsched::cli::accounts
