#include "graph/labels.h"

#include <gtest/gtest.h>

#include "graph/ops/gather.h"

namespace convoy::test {
namespace {

TEST(LabelUses, IncludeTheIndicesOfAnEmbeddingButNotThoseOfABatch) {
  Graph graph;
  const ValueId table = graph.add_variable({.name = "table", .shape = {7, 3}});
  const ValueId rows = graph.add(Gather{}, {table, graph.add_input("words", {2})});
  graph.add(Gather{}, {rows, graph.add_input("order", {2})});
  const std::vector<LabelUse> uses = label_uses(graph);
  ASSERT_EQ(uses.size(), 1U);
  EXPECT_EQ(uses[0].input, "words");
  EXPECT_EQ(uses[0].classes, 7);
}

}  // namespace
}  // namespace convoy::test
