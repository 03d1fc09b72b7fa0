#include "core/state/published_nodes.h"

#include <vector>

#include <gtest/gtest.h>

namespace hpcsched::core {
namespace {

TEST(PublishedNodes, ACopyIsMendedOnlyOnceItsReadersAreGone) {
  std::vector<NodeStatus> nodes(3);
  PublishedNodes published;
  const auto start_cleaning = [&](uint32_t node) {
    nodes[node].cleaning = true;
    published.NoteChange(NodeIndex(node));
  };
  const auto held = published.CopyOf(nodes);
  start_cleaning(0);
  const NodeStatus* second = published.CopyOf(nodes)->data();
  start_cleaning(2);
  const auto third = published.CopyOf(nodes);

  EXPECT_FALSE((*held)[0].cleaning || (*held)[2].cleaning);
  EXPECT_EQ(third->data(), second);
  EXPECT_TRUE((*third)[0].cleaning && !(*third)[1].cleaning && (*third)[2].cleaning);
}

}  // namespace
}  // namespace hpcsched::core
