// Conservative backfill that makes only the reservations which decide whether a job starts now.
//
// Whether a job can start depends on the plan only as far ahead as its time limit. A job ahead of
// it that has no room before that horizon is put off: a plan only fills up, so it would not have
// had any. One that has room is reserved; if it reaches beyond the horizon, the jobs ahead of it
// are first planned that far. So a pass over a queue of months plans its next few days.
#pragma once

#include "sched/pass/pass.h"

namespace hpcsched::planning {

// The pass must allow it, by MayPutOffReservations.
void BackfillLazily(PolicyPass& pass);

}  // namespace hpcsched::planning
