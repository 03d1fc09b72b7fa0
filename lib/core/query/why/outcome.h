// Why a job that has started is where it is, or ended as it did.
#pragma once

#include "core/query/answer.h"

namespace hpcsched::query {

// For a job that is not pending.
void ExplainRun(const Job& job, const QueryContext& context, Explanation& explanation);

}  // namespace hpcsched::query
