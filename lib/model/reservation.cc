#include "model/reservation.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <absl/time/civil_time.h>

namespace hpcsched {
namespace {

bool IsWeekend(absl::CivilSecond moment) {
  const absl::Weekday day = absl::GetWeekday(moment);
  return day == absl::Weekday::saturday || day == absl::Weekday::sunday;
}

bool ListAdmits(const std::vector<std::string>& list, absl::string_view name,
                absl::string_view alias) {
  bool only_denials = true;
  for (absl::string_view entry : list) {
    const bool denied = absl::ConsumePrefix(&entry, "-");
    if (entry == name || entry == alias) return !denied;
    only_denials = only_denials && denied;
  }
  return only_denials;
}

bool IsInAnyGroup(const Identity& user, const std::vector<std::string>& groups) {
  return std::ranges::find_first_of(groups, user.group_names) != groups.end();
}

}  // namespace

void FloatTo(absl::Time now, Reservation& reservation) {
  if (!reservation.float_lead) return;
  reservation.start = absl::FromUnixSeconds(absl::ToUnixSeconds(now)) + *reservation.float_lead;
  if (!reservation.float_end) return;
  reservation.start = std::min(reservation.start, *reservation.float_end);
  reservation.duration = *reservation.float_end - reservation.start;
}

std::vector<GresTotal> GresOfParts(const Reservation& reservation) {
  std::vector<GresTotal> totals;
  for (const ReservedPart& part : reservation.parts) {
    for (const GresTotal& gres : part.gres) {
      auto same = std::ranges::find_if(totals, [&gres](const GresTotal& known) {
        return known.name == gres.name && known.type == gres.type;
      });
      if (same == totals.end()) same = totals.insert(same, {gres.name, gres.type});
      same->count += gres.count;
    }
  }
  return totals;
}

std::vector<std::string> MagnetsFor(const std::vector<Reservation>& reservations,
                                    const Identity& user, absl::string_view account) {
  // Each is another way to run that the planner keeps for every waiting job.
  constexpr size_t kMostMagnets = 32;
  std::vector<std::string> names;
  for (const Reservation& reservation : reservations) {
    if (names.size() < kMostMagnets && reservation.magnetic && !reservation.float_lead &&
        MayUse(reservation, user, account))
      names.push_back(reservation.name);
  }
  return names;
}

bool MoveToNextOccurrence(Reservation& reservation, TimeZone zone) {
  const Recurrence recurrence = reservation.recurrence;
  if (recurrence == Recurrence::kNone) return false;
  const absl::Duration put_off = std::exchange(reservation.put_off, absl::ZeroDuration());
  if (recurrence == Recurrence::kHourly) {
    reservation.start += absl::Hours(1);
    return true;
  }
  // Days are counted on the calendar, so the hour stays across a change to summer time.
  constexpr int kDay = 24 * 60 * 60;
  absl::CivilSecond next = zone.CivilOf(reservation.start) - absl::ToInt64Seconds(put_off) +
                           (recurrence == Recurrence::kWeekly ? 7 * kDay : kDay);
  while ((recurrence == Recurrence::kWeekday && IsWeekend(next)) ||
         (recurrence == Recurrence::kWeekend && !IsWeekend(next))) {
    next += kDay;
  }
  reservation.start = zone.InstantOf(next);
  reservation.put_off = absl::Seconds(zone.CivilOf(reservation.start) - next);
  return true;
}

bool MayUse(const Reservation& reservation, const Identity& user, absl::string_view account) {
  return ListAdmits(reservation.users, user.name, absl::StrCat(user.user.value())) &&
         (reservation.groups.empty() || IsInAnyGroup(user, reservation.groups)) &&
         ListAdmits(reservation.accounts, account, account);
}

}  // namespace hpcsched
