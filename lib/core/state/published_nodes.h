// The copy of the nodes' states that snapshots share. While thousands of nodes come or go, making
// it anew for each query would take most of the core's time.
#pragma once

#include <memory>
#include <vector>

#include "model/node_status.h"

namespace hpcsched::core {

class PublishedNodes {
 public:
  void NoteChange(NodeIndex node);
  // For a change to all of them.
  void reset() { *this = {}; }
  // It never changes while anyone else holds it.
  std::shared_ptr<const std::vector<NodeStatus>> CopyOf(const std::vector<NodeStatus>& nodes);

 private:
  std::shared_ptr<std::vector<NodeStatus>> copy_;
  std::vector<NodeIndex> changed_;  // Since it was made or mended.
};

}  // namespace hpcsched::core
