#pragma once
#include "step/node_link.h"
namespace hpcsched::step {
StepResult Supervise(const Assignment& assignment, NodeLink& link);
}
