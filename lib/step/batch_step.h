#pragma once

#include "protocol/supervisor.h"
#include "step/node_link.h"

namespace hpcsched::step {

// Runs a batch script, which reads and writes its files itself, to its end.
StepResult SuperviseBatchScript(const Assignment& assignment, const BatchLaunch& batch,
                                NodeLink& node);

}  // namespace hpcsched::step
