// What ResumeProgram finds in SLURM_RESUME_FILE.
#pragma once

#include <string>

#include "protocol/effects.h"

namespace hpcsched::view {

// With the keys of Slurm 22.05, and those of its later releases.
std::string ResumeFileText(const PowerCall& call);

}  // namespace hpcsched::view
