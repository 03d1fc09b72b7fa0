// topology.conf for topology/tree.
#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "config/key_table.h"
#include "config/lines.h"
#include "config/parts.h"
#include "config/report.h"

namespace hpcsched::config {

struct SwitchLine {
  std::string name;
  std::string nodes;
  std::string switches;
  int64_t link_speed = 1;
};

KeyTable SwitchKeys(SwitchLine& line);

absl::StatusOr<std::vector<Switch>> ReadSwitches(const std::vector<Line>& lines,
                                                 const NodeTable& table, Report& report);

}  // namespace hpcsched::config
