// The reservations' field table.

#include <algorithm>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/duration.h"
#include "view/cluster/tables.h"

namespace hpcsched::view {
namespace {

std::vector<std::string> FlagsWithIdleTime(const Reservation& reservation) {
  std::vector<std::string> flags = ReservationFlags(reservation);
  if (reservation.purge_after) {
    std::ranges::replace(flags, std::string("PURGE_COMP"),
                         "PURGE_COMP=" + FormatLongDuration(*reservation.purge_after));
  }
  return flags;
}

// "n1(cores:2,gpu:a100:1),n2(cores:4)".
std::string ReservedPartsText(const Reservation& reservation) {
  return absl::StrJoin(reservation.parts, ",", [](std::string* text, const ReservedPart& part) {
    absl::StrAppend(text, part.node, "(cores:", part.cores);
    for (const GresTotal& gres : part.gres)
      absl::StrAppend(text, ",", GresText(gres.name, gres.type, gres.count));
    *text += ')';
  });
}

constexpr Attribute<ReservationLine> kReservationFields[] = {
    {kOf<&Reservation::name>, {Scontrol("ReservationName"), Lua("name"), Json("name")}},
    {kOf<&Reservation::start>,
     {Scontrol("StartTime"), Lua("start_time"), Json("start_time", kWrapped)}},
    {[](const Reservation& reservation) { return reservation.end(); },
     {Scontrol("EndTime"), Lua("end_time"), Json("end_time", kWrapped)}},
    {kOf<&Reservation::duration>, {Lua("duration"), Scontrol("Duration")}},
    {kOf<&Reservation::node_list>,
     {Scontrol("Nodes", kNewLine), Lua("node_list"), Json("node_list")}},
    {kOf<&ReservationRow::nodes>, {Scontrol("NodeCnt"), Lua("node_cnt"), Json("node_count")}},
    {kOf<&ReservationRow::cores>, {Scontrol("CoreCnt"), Lua("core_cnt"), Json("core_count")}},
    {kOf<&Reservation::features>, {Scontrol("Features"), Lua("features"), Json("features")}},
    {kOf<&Reservation::partition>,
     {Scontrol("PartitionName"), Lua("partition"), Json("partition")}},
    {kOf<FlagsWithIdleTime>, {Scontrol("Flags").Or("")}},
    {kOf<ReservationFlags>, {Json("flags")}},
    {kOf<ReservedPartsText>, {Scontrol("Parts", kOwnLine | kDetails)}},
    {[](const ReservationRow& row) {
       return TresOf({.cpus = row.cpus, .gres = GresOfParts(row.reservation)}, Billing::kWithout);
     },
     {Scontrol("TRES", kNewLine), Json("tres")}},
    {[](const Reservation& reservation) { return absl::StrJoin(reservation.users, ","); },
     {Scontrol("Users", kNewLine), Lua("users"), Json("users")}},
    {[](const Reservation& reservation) { return absl::StrJoin(reservation.groups, ","); },
     {Scontrol("Groups"), Lua("groups"), Json("groups")}},
    {[](const Reservation& reservation) { return absl::StrJoin(reservation.accounts, ","); },
     {Scontrol("Accounts"), Lua("accounts"), Json("accounts")}},
    {[](const Reservation& reservation) { return LicensesText(reservation.licenses); },
     {Scontrol("Licenses"), Lua("licenses"), Json("licenses")}},
    {[](const Reservation& reservation, Display& display) {
       return ReservationStateText(reservation, display.now());
     },
     {Scontrol("State")}},
    {kUnused,
     {Scontrol("BurstBuffer"), Scontrol("Watts").Or("n/a"), Scontrol("MaxStartDelay", kNewLine)}},
    {kUnused,
     {Json("burst_buffer"), Json("core_specializations", kAsList), Json("max_start_delay").Or("0"),
      Json("watts", kWrapped)}},
    {[](const Reservation& reservation) {
       return absl::ToInt64Seconds(reservation.purge_after.value_or(absl::ZeroDuration()));
     },
     {Json("purge_completed.time", kWrapped)}},
};

}  // namespace

std::span<const Attribute<ReservationLine>> ReservationFields() { return kReservationFields; }

}  // namespace hpcsched::view
