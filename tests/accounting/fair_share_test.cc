#include "accounting/fair_share.h"

#include <cmath>
#include <map>
#include <numbers>
#include <random>

#include <absl/strings/str_cat.h>
#include <gtest/gtest.h>

#include "accounting/books.h"
#include "config/settings.h"

namespace hpcsched::accounting {
namespace {

constexpr absl::Time kEpoch = absl::UnixEpoch();

ShareTable TableOf(const AccountBook& book, const std::map<AssociationKey, double>& used,
                   const PrioritySettings& settings = {}) {
  UsageBook usage;
  for (const auto& [key, seconds] : used)
    usage.Restore({.association = key, .used = {{"billing", seconds}}});
  return {book, usage, settings, kEpoch};
}

double FactorOf(const ShareTable& table, const std::string& account, const std::string& user) {
  return table.FactorsOf({account, user, "main"}, "").fair_share;
}

TEST(FairTree, RanksByAccountFirstAndThenWithinIt) {
  const AccountBook book = BookAfter(
      "delete user root; add account big Fairshare=30; add account small Fairshare=10;"
      "add user a,b Account=big; add user c,d Account=small");
  // big has 3/4 of the shares and 2/3 of the usage, so even its heavy user is ahead of small's idle
  // one.
  const ShareTable table = TableOf(book, {{{"big", "a"}, 200}, {{"small", "c"}, 100}});
  EXPECT_EQ(FactorOf(table, "big", "b"), 1);
  EXPECT_EQ(FactorOf(table, "big", "a"), 0.75);
  EXPECT_EQ(FactorOf(table, "small", "d"), 0.5);
  EXPECT_EQ(FactorOf(table, "small", "c"), 0.25);
  EXPECT_DOUBLE_EQ(*table.rows()[1].level_fair_share, 0.75 / (2.0 / 3));
}

TEST(FairTree, EqualAccountsAreRankedAsOneAndEqualUsersShareARank) {
  const AccountBook book = BookAfter(
      "delete user root; add account x,y; add user a,b Account=x; add user c,d Account=y");
  const ShareTable table =
      TableOf(book, {{{"x", "a"}, 10}, {{"x", "b"}, 90}, {{"y", "c"}, 50}, {{"y", "d"}, 50}});
  EXPECT_EQ(FactorOf(table, "x", "a"), 1);
  EXPECT_EQ(FactorOf(table, "y", "c"), 0.75);
  EXPECT_EQ(FactorOf(table, "y", "d"), 0.75);
  EXPECT_EQ(FactorOf(table, "x", "b"), 0.25);
  EXPECT_EQ(FactorOf(TableOf(book, {}), "x", "b"), 1);
}

TEST(FairTree, MembersOfAnAccountWithParentSharesCompeteAbove) {
  const AccountBook book = BookAfter(
      "delete user root; add account label Fairshare=parent; add user a,b Account=label; add user "
      "c Account=root");
  const ShareTable table =
      TableOf(book, {{{"label", "a"}, 1}, {{"label", "b"}, 9}, {{"root", "c"}, 5}});
  EXPECT_GT(FactorOf(table, "label", "a"), FactorOf(table, "root", "c"));
  EXPECT_GT(FactorOf(table, "root", "c"), FactorOf(table, "label", "b"));
}

TEST(FairTree, NoUserOfABetterServedAccountIsEverAhead) {
  std::mt19937 random(7);
  for (int round = 0; round < 30; ++round) {
    std::string commands = "delete user root;";
    std::map<AssociationKey, double> used;
    for (int account = 0; account < 4; ++account) {
      absl::StrAppend(&commands, "add account a", account, " Fairshare=", 1 + (random() % 9), ";");
      for (uint32_t user = random() % 4; user < 4; ++user) {
        absl::StrAppend(&commands, "add user u", user, " Account=a", account, ";");
        used[{absl::StrCat("a", account), absl::StrCat("u", user)}] =
            static_cast<double>(random() % 1000);
      }
    }
    const ShareTable table = TableOf(BookAfter(commands), used);
    std::map<std::string, double> levels;
    for (const ShareRow& row : table.rows())
      levels.try_emplace(row.key.account, row.level_fair_share.value_or(0));
    for (const auto& [one, ignored] : used) {
      for (const auto& [other, unused] : used) {
        if (levels[one.account] <= levels[other.account]) continue;
        EXPECT_GT(FactorOf(table, one.account, one.user),
                  FactorOf(table, other.account, other.user))
            << commands;
      }
    }
  }
}

TEST(ClassicFairShare, UsingExactlyOnesShareGivesAHalf) {
  const AccountBook book =
      BookAfter("delete user root; add user a Account=root Fairshare=3; add user b Account=root");
  const std::map<AssociationKey, double> used = {{{"root", "a"}, 300}, {{"root", "b"}, 100}};
  EXPECT_DOUBLE_EQ(FactorOf(TableOf(book, used, {.fair_tree = false}), "root", "a"), 0.5);
  EXPECT_DOUBLE_EQ(
      FactorOf(TableOf(book, used, {.fair_share_dampening = 2, .fair_tree = false}), "root", "b"),
      std::sqrt(0.5));
}

TEST(PriorityFactors, AreRelativeToTheHighest) {
  const AccountBook book = BookAfter(
      "add qos top Priority=200; add qos mid Priority=50; add account x Priority=10; add user a "
      "Account=x;"
      "add user b Account=x Priority=40");
  const PriorityFactors factors = TableOf(book, {}).FactorsOf({"x", "a", "main"}, "mid");
  EXPECT_EQ(factors.qos, 0.25);
  EXPECT_EQ(factors.association, 0.25);
  EXPECT_EQ(TableOf(book, {}, {.normalize_qos = false}).FactorsOf({}, "mid").qos, 50);
}

class UsageTest : public ::testing::Test {
 protected:
  UsageTest() {
    usage_.Configure(book_, absl::Hours(1), kEpoch);
    footprint_.cpus = 4;
  }
  double Billed(const AssociationKey& key, absl::Duration at) const {
    return SecondsOf(usage_.Of(key, kEpoch + at), "billing");
  }

  AccountBook book_ = BookAfter("add qos kept Flags=NoDecay; add account x; add user a Account=x");
  Terms terms_{.association = AssociationKey{"x", "a"}, .charged_qos = {"kept"}};
  Footprint footprint_;
  UsageBook usage_;
};

TEST_F(UsageTest, DecaysByHalfInEachHalfLifeUnlessTheQosSaysNot) {
  usage_.Begin(terms_, footprint_, kEpoch);
  usage_.End(terms_, footprint_, kEpoch + absl::Hours(1), kEpoch + absl::Hours(1));
  const double at_end = 4 * 3600 / std::numbers::ln2 / 2;
  EXPECT_NEAR(Billed({"x", "a"}, absl::Hours(1)), at_end, 1e-6);
  EXPECT_NEAR(Billed({"x", "a"}, absl::Hours(3)), at_end / 4, 1e-6);
  usage_.ResetAll(kEpoch + absl::Hours(3));
  EXPECT_EQ(Billed({"x", "a"}, absl::Hours(3)), 0);
  EXPECT_EQ(SecondsOf(usage_.OfQos("kept", kEpoch + absl::Hours(3)), "cpu"), 4 * 3600);
}

TEST_F(UsageTest, AnEndThatIsLearntLateCostsNoMore) {
  usage_.Begin(terms_, footprint_, kEpoch);
  usage_.End(terms_, footprint_, kEpoch + absl::Hours(1), kEpoch + absl::Hours(3));
  EXPECT_NEAR(Billed({"x", "a"}, absl::Hours(3)), 4 * 3600 / std::numbers::ln2 / 8, 1e-6);
}

TEST_F(UsageTest, ARemovedUsersUsageStaysWithTheAccount) {
  usage_.Begin(terms_, footprint_, kEpoch);
  const absl::Time end = kEpoch + absl::Minutes(1);
  usage_.End(terms_, footprint_, end, end);
  const double before = Billed({"x", "a"}, absl::Minutes(1));
  usage_.DropRemoved(book_, BookAfter("delete user a", book_), end);
  EXPECT_EQ(Billed({"x"}, absl::Minutes(1)), before);
  std::vector<AccountingRecord> written;
  std::vector<std::string> removed;
  usage_.TakeChanges(written, removed);
  EXPECT_EQ(written.size(), 2);
  EXPECT_EQ(removed.size(), 1);
}

TEST(Billing, SumsTheWeightsOrTakesTheLargest) {
  const std::vector<LicenseRequest> licenses = {{"Solver", 2}};
  Footprint job{.nodes = 1, .cpus = 2, .memory = Megabytes(8192), .licenses = licenses};
  job.CountOfGres("gpu", "a40") = 1;
  const ConfigPtr config = ParseConfig(
                               "NodeName=n\nPartitionName=p Nodes=n "
                               "TRESBillingWeights=\"CPU=1.0,Mem=.5G,GRES/gpu=8,License/solver=3\"")
                               .value();
  EXPECT_EQ(AmountOf("billing", job, {}), 2);
  EXPECT_EQ(AmountOf("billing", job, {config->partitions()[0].billing_weights}), 2 + 4 + 8 + 6);
  EXPECT_EQ(AmountOf("billing", job, {config->partitions()[0].billing_weights, true}), 8 + 6);
  EXPECT_EQ(AmountOf("gres/gpu:t4", job, {}), 0);
}

}  // namespace
}  // namespace hpcsched::accounting
