#pragma once

#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "base/check.h"
#include "hpcsched/config.h"

namespace hpcsched {

inline ConfigPtr Parsed(absl::string_view slurm_conf, absl::string_view gres_conf = {},
                        absl::string_view topology_conf = {}) {
  const absl::StatusOr<ConfigPtr> config = ParseConfig(slurm_conf, gres_conf, topology_conf);
  HPCSCHED_CHECK(config.ok(), config.status().message());
  return *config;
}

inline std::string ErrorOf(const absl::StatusOr<ConfigPtr>& config) {
  return std::string(config.status().message());
}

inline std::vector<std::string> NotesOf(const ConfigPtr& config) {
  std::vector<std::string> notes;
  for (const ConfigNote& note : config->notes()) notes.push_back(note.ToString());
  return notes;
}

}  // namespace hpcsched
