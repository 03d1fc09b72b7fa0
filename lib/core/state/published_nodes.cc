#include "core/state/published_nodes.h"

namespace hpcsched::core {

void PublishedNodes::NoteChange(NodeIndex node) {
  if (copy_ == nullptr) return;
  changed_.push_back(node);
  if (changed_.size() > copy_->size()) reset();
}

std::shared_ptr<const std::vector<NodeStatus>> PublishedNodes::CopyOf(
    const std::vector<NodeStatus>& nodes) {
  if (copy_ == nullptr || (!changed_.empty() && copy_.use_count() > 1))
    copy_ = std::make_shared<std::vector<NodeStatus>>(nodes);
  // Unlike reading the count, raising it puts these writes after the reads of whoever has let go.
  std::shared_ptr<std::vector<NodeStatus>> copy = copy_;
  for (const NodeIndex node : changed_) (*copy)[node.value()] = nodes[node.value()];
  changed_.clear();
  return copy;
}

}  // namespace hpcsched::core
