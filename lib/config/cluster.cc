#include "hpcsched/cluster.h"

#include <algorithm>

#include <absl/strings/match.h>

namespace hpcsched {

bool Node::HasFeature(absl::string_view feature) const {
  return std::ranges::find(features, feature) != features.end();
}

int64_t Node::CountGres(absl::string_view gres_name, absl::string_view type) const {
  int64_t total = 0;
  for (const Gres& kind : gres) {
    if (kind.name == gres_name && (type.empty() || absl::EqualsIgnoreCase(kind.type, type))) {
      total += kind.count;
    }
  }
  return total;
}

}  // namespace hpcsched
