#pragma once

#include "cli/options/option.h"

namespace hpcsched::cli {

extern const CommandSpec kScancelCommand;

}  // namespace hpcsched::cli
