#include "base/index_set.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <string>

#include <absl/strings/str_cat.h>
#include <gtest/gtest.h>

#include "base/property.h"

namespace hpcsched {
namespace {

using Indices = std::set<uint32_t>;

Indices IndicesOf(const IndexSet& set) {
  Indices indices;
  set.ForEach([&](ArrayIndex index) { indices.insert(index.value()); });
  RC_ASSERT(indices.size() == set.size());
  return indices;
}

IndexSet DrawIndexSet(Indices& model) {
  std::string text;
  for (int runs = Draw(1, 4); runs > 0; --runs) {
    const uint32_t first = Draw(0U, 60U);
    const uint32_t last = first + Draw(0U, 20U);
    const uint32_t step = Draw(1U, 4U);
    absl::StrAppend(&text, text.empty() ? "" : ",", first, "-", last, ":", step);
    for (uint32_t index = first; index <= last; index += step) model.insert(index);
  }
  return IndexSet::Parse(text).value();
}

TEST(IndexSet, ChangesMatchTheModelAndSpareCopies) {
  ExpectProperty([] {
    Indices model;
    IndexSet set = DrawIndexSet(model);
    const Indices at_first = model;
    const IndexSet copy = set;
    for (int change = 0; change < 20 && !model.empty(); ++change) {
      const uint32_t index = Draw(0, 2) == 0 ? *model.begin() : Draw(0U, 80U);
      if (Draw(0, 3) == 0) {
        RC_ASSERT(set.Insert(ArrayIndex(index)) == model.insert(index).second);
      } else {
        RC_ASSERT(set.Remove(ArrayIndex(index)) == (model.erase(index) == 1));
      }
      RC_ASSERT(IndicesOf(set) == model);
      RC_ASSERT(IndexSet::FromRuns(set.runs()).value() == set);
      if (model.empty()) break;
      RC_ASSERT(IndicesOf(IndexSet::Parse(set.ToString()).value()) == model);
      RC_ASSERT(set.First().value() == *model.begin() && set.Last().value() == *model.rbegin());
      const auto above = model.upper_bound(index);
      RC_ASSERT(set.After(ArrayIndex(index)).value_or(ArrayIndex(0)).value() ==
                (above == model.end() ? 0 : *above));
    }
    RC_ASSERT(IndicesOf(copy) == at_first);
  });
}

TEST(IndexSet, SetOperationsMatchTheModel) {
  ExpectProperty([] {
    Indices a;
    Indices b;
    const IndexSet left = DrawIndexSet(a);
    const IndexSet right = DrawIndexSet(b);
    Indices either;
    Indices both;
    Indices only;
    std::ranges::set_union(a, b, std::inserter(either, either.end()));
    std::ranges::set_intersection(a, b, std::inserter(both, both.end()));
    std::ranges::set_difference(a, b, std::inserter(only, only.end()));
    RC_ASSERT(IndicesOf(left.Union(right)) == either);
    RC_ASSERT(IndicesOf(left.Intersection(right)) == both);
    RC_ASSERT(IndicesOf(left.Difference(right)) == only);
    RC_ASSERT((left == right) == (a == b));
  });
}

TEST(IndexSet, AMillionElementsAreOneRun) {
  const IndexSet set = IndexSet::Parse("0-1999999:2").value();
  EXPECT_EQ(set.size(), 1'000'000U);
  EXPECT_EQ(set.runs().size(), 1U);
  EXPECT_EQ(set.Step(), 2U);
}

TEST(IndexSet, PrintsAsSlurmDoes) {
  EXPECT_EQ(IndexSet::Parse("[0-9:2,15]")->ToString(), "0,2,4,6,8,15");
  EXPECT_EQ(IndexSet::Parse("6,1,5")->ToString(), "1,5-6");
  EXPECT_EQ(IndexSet::Parse("2-10:4")->ToString(), "2,6,10");
  EXPECT_EQ(IndexSet::Parse("1-100:3")->ToString(), "1-100:3");
  EXPECT_EQ(IndexSet::Parse("0,1-100:3")->ToString(12), "0-1,4,7,1...");
}

TEST(IndexSet, RefusesBadText) {
  for (const char* text : {"", "5-1", "1-5:0", "1,", "a", "1-2%3", "0-4000001", "-1"}) {
    EXPECT_FALSE(IndexSet::Parse(text).ok()) << text;
  }
}

}  // namespace
}  // namespace hpcsched
