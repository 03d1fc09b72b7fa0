// What holds for every built-in policy and plugin, on seeded clusters and workloads.
// HPCSCHED_SEEDS=N tries more seeds than the usual few.
#include <cstdlib>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "hpcsched/backfill.h"
#include "planner/naive_planner.h"
#include "sched/planner.h"
#include "sched/random_world.h"

namespace hpcsched::test {
namespace {

using Decisions = std::vector<std::string>;

#ifdef __SANITIZE_ADDRESS__
constexpr int kUsualSeeds = 3;
#else
constexpr int kUsualSeeds = 6;
#endif

int SeedCount() {
  const char* const asked = std::getenv("HPCSCHED_SEEDS");
  int count = 0;
  return asked != nullptr && absl::SimpleAtoi(asked, &count) ? count : kUsualSeeds;
}

std::string PartInWords(NodeIndex node, int tasks, selection::AmountsView amounts) {
  return absl::StrCat(" n", node.value() + 1, "(", tasks, " tasks; ", absl::StrJoin(amounts, ","),
                      ")");
}

std::string ReservationInWords(JobId job, absl::Time start, const std::set<NodeIndex>& nodes) {
  std::string words =
      absl::StrCat("job ", job.value(), " at ", absl::FormatDuration(start - kEpoch), " on");
  for (const NodeIndex node : nodes) absl::StrAppend(&words, " n", node.value() + 1);
  return words;
}

Decisions StartsIn(const SchedView& view, const Plan& plan) {
  Decisions decisions;
  for (const PlannedStart& start : plan.starts) {
    std::string& words = decisions.emplace_back(absl::StrCat("job ", start.job.value()));
    for (const ComponentStart& component : start.components) {
      absl::StrAppend(&words, " for ", absl::FormatDuration(component.time_limit));
      for (const NodeShare& share : component.allocation.nodes) {
        words += PartInWords(share.node, share.tasks, view.inventory->AmountsOf(share));
      }
    }
  }
  return decisions;
}

Decisions StartsIn(const SchedView& view, const NaivePass& pass) {
  Decisions decisions;
  for (const NaivePass::Entry& start : pass.starts()) {
    std::string& words = decisions.emplace_back(absl::StrCat("job ", start.job.value()));
    for (const NaivePass::Part& part : start.parts) {
      absl::StrAppend(&words, " for ", absl::FormatDuration(planning::ToDuration(part.length)));
      for (const selection::PlacedNode& node : part.placement) {
        words += PartInWords(view.inventory->NodeAt(node.slot), node.tasks,
                             view.inventory->Consumed(node.slot, node.amounts));
      }
    }
  }
  return decisions;
}

std::map<JobId, std::string> ReservationsIn(const SchedView& view, const Plan& plan) {
  std::map<JobId, std::string> decisions;
  for (const PendingJob& job : view.queue.jobs()) {
    const std::optional<Forecast> forecast = plan.ForecastOf(job.id());
    if (!forecast || forecast->nodes.empty()) continue;
    decisions[job.id()] = ReservationInWords(job.id(), *forecast->start,
                                             {forecast->nodes.begin(), forecast->nodes.end()});
  }
  return decisions;
}

std::map<JobId, std::string> ReservationsIn(const SchedView& view, const NaivePass& pass) {
  std::map<JobId, std::string> decisions;
  for (const NaivePass::Entry& entry : pass.reservations()) {
    std::set<NodeIndex> nodes;
    for (const NaivePass::Part& part : entry.parts) {
      for (const auto& node : part.placement) nodes.insert(view.inventory->NodeAt(node.slot));
    }
    decisions[entry.job] = ReservationInWords(entry.job, planning::ToTime(entry.start), nodes);
  }
  // A job of several tiers may be reserved in one and then start in another.
  for (const PendingJob& job : view.queue.jobs()) {
    if (std::ranges::count(pass.starts(), job.id(), &NaivePass::Entry::job) == job.count()) {
      decisions.erase(job.id());
    }
  }
  return decisions;
}

// The parameters are a policy, and a plugin, or "tree" or "block" for cons_tres with a topology.
class EveryPolicy : public testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  static const std::string& policy() { return std::get<0>(GetParam()); }

  // Each case has seeds of its own, so together they see many worlds.
  template <typename Check>
  static void ForEachWorld(WorldKind kind, Check check) {
    const std::string& select = std::get<1>(GetParam());
    kind.policy = policy();
    kind.topology = select == "tree";
    kind.blocks = select == "block";
    kind.plugin = kind.topology || kind.blocks ? "cons_tres" : select;

    uint32_t seed = 0;
    for (const char letter : policy() + select) seed = (seed * 31) + letter;
    for (int left = SeedCount(); left > 0; --left) {
      kind.shards = left % 3 == 0;
      RandomWorld world(kind, ++seed);
      check(world);
      ASSERT_FALSE(HasFailure()) << world.Story();
    }
  }
};

// SimCluster audits each start: its request is met, and nothing is oversubscribed.
TEST_P(EveryPolicy, EveryFeasibleJobStartsAsAskedWithNothingOversubscribed) {
  for (const bool contested : {false, true}) {
    ForEachWorld({.contested = contested}, [](RandomWorld& world) {
      world.Run();
      for (const JobId job : world.feasible_jobs()) {
        EXPECT_FALSE(world.cluster().state().IsQueued(job)) << "job " << job;
      }
    });
  }
}

// The naive planner knows nothing of predictions.
class EveryPolicyByLimits : public EveryPolicy {};

TEST_P(EveryPolicyByLimits, DecidesExactlyAsTheNaivePlanner) {
  const std::map<std::string, int> depths = {{"easy", 1},
                                             {"conservative", std::numeric_limits<int>::max()},
                                             {"backfill", std::numeric_limits<int>::max()}};
  ForEachWorld({}, [&](RandomWorld& world) {
    SimCluster& cluster = world.cluster();
    cluster.on_plan = [&](const Plan& plan) {
      if (HasFailure()) return;
      const SchedView& view = cluster.state().view();
      NaivePass naive(view, cluster.now());
      if (depths.contains(policy())) {
        PlanNaively(naive, depths.at(policy()));
      } else {
        cluster.policy().Plan(naive);
      }
      ASSERT_EQ(StartsIn(view, plan), StartsIn(view, naive)) << cluster.now() - kEpoch;
      ASSERT_EQ(ReservationsIn(view, plan), ReservationsIn(view, naive)) << cluster.now() - kEpoch;
    };
    world.Run();
  });
}

void ExpectTheSameStartsWithoutAForecast(RandomWorld& world) {
  SimCluster& cluster = world.cluster();
  cluster.on_plan = [&](const Plan& plan) {
    if (testing::Test::HasFailure()) return;
    const std::shared_ptr<const SchedView> copy = cluster.state().Copy();
    const Plan quick = MakePlan(*copy, cluster.now(), cluster.policy());
    EXPECT_EQ(StartsIn(*copy, quick), StartsIn(*copy, plan)) << cluster.now() - kEpoch;
    EXPECT_EQ(quick.preemptions.size(), plan.preemptions.size());
    EXPECT_TRUE(plan.starts.empty() || cluster.state().MightStartAnything());
  };
  world.Run();
}

TEST_P(EveryPolicy, APassWithoutAForecastStartsTheSameJobs) {
  ForEachWorld({.contested = true}, ExpectTheSameStartsWithoutAForecast);
}

TEST(PassWithoutAForecast, StartsAHeterogeneousJobThatFitsOnlyBesideAReservation) {
  WorldKind kind{.contested = true};
  kind.policy = "backfill";
  kind.plugin = "cons_tres";
  kind.blocks = true;
  RandomWorld world(kind, 2772391934U);
  ExpectTheSameStartsWithoutAForecast(world);
}

// Each reservation of a pass is checked against all that the pass starts, whatever the order.
TEST_P(EveryPolicyByLimits, NoStartTakesWhatIsReserved) {
  ForEachWorld({}, [](RandomWorld& world) {
    SimCluster& cluster = world.cluster();
    cluster.on_plan = [&](const Plan& plan) {
      for (const PendingJob& job : cluster.state().view().queue.jobs()) {
        const std::optional<Forecast> forecast = plan.ForecastOf(job.id());
        if (!forecast || forecast->nodes.empty() || job.request().sharing != Sharing::kExclusive ||
            planning::DetailsOf(job).components.size() > 1) {
          continue;
        }
        for (const PlannedStart& start : plan.starts) {
          for (const ComponentStart& component : start.components) {
            if (cluster.now() + component.time_limit <= *forecast->start) continue;
            for (const NodeShare& share : component.allocation.nodes) {
              EXPECT_THAT(forecast->nodes, testing::Not(testing::Contains(share.node)))
                  << "job " << start.job << " delays job " << job.id();
            }
          }
        }
      }
    };
    world.Run();
  });
}

INSTANTIATE_TEST_SUITE_P(BuiltIn, EveryPolicy,
                         testing::Combine(testing::Values("fcfs", "easy", "conservative",
                                                          "backfill", "adaptive", "easy++", "wfp3"),
                                          testing::Values("cons_tres", "linear", "tree", "block")));
INSTANTIATE_TEST_SUITE_P(BuiltIn, EveryPolicyByLimits,
                         testing::Combine(testing::Values("fcfs", "easy", "conservative",
                                                          "backfill", "adaptive", "wfp3"),
                                          testing::Values("cons_tres", "linear", "tree", "block")));

class EveryQueueOrderPolicy : public EveryPolicy {};

TEST_P(EveryQueueOrderPolicy, TheFirstJobStartsNoLaterThanItWasEverPromised) {
  ForEachWorld({.orderly = true}, [](RandomWorld& world) {
    SimCluster& cluster = world.cluster();
    std::multimap<JobId, absl::Time> promises;
    cluster.on_plan = [&](const Plan& plan) {
      const PendingJobs queue = cluster.state().view().queue.jobs();
      if (queue.empty()) return;
      const JobId first = queue.begin()->id();
      if (const auto start = plan.StartOf(first)) promises.emplace(first, *start);
    };
    world.Run();
    for (const auto& [job, promised] : promises) {
      ASSERT_FALSE(cluster.RunsOf(job).empty()) << "job " << job;
      EXPECT_LE(cluster.RunsOf(job).front()->started, promised) << "job " << job;
    }
  });
}

INSTANTIATE_TEST_SUITE_P(BuiltIn, EveryQueueOrderPolicy,
                         testing::Combine(testing::Values("easy", "conservative", "backfill"),
                                          testing::Values("cons_tres", "linear", "tree", "block")));

// Hundreds of reservations in one pass, which the indexes need to grow past one level.
TEST(ADeepQueue, IsPlannedExactlyAsTheNaivePlannerDoes) {
  for (int seed = 0; seed < SeedCount() / 2; ++seed) {
    RandomWorld world({.group_size = 8}, seed);
    SimCluster& cluster = world.cluster();
    world.Submit(60);
    cluster.RunFor(absl::Minutes(5));
    world.Submit(400);
    const SchedView& view = cluster.state().view();
    NaivePass naive(view, cluster.now());
    PlanNaively(naive, std::numeric_limits<int>::max());
    const Plan plan = MakePlan(view, cluster.now(), cluster.policy(), {.forecast = true});
    EXPECT_GT(naive.reservations().size(), 200);
    ASSERT_EQ(ReservationsIn(view, plan), ReservationsIn(view, naive)) << world.Story();
  }
}

// SimCluster audits besides that each reservation has its part of a node, and its jobs no more.
TEST(ReservationsOfEveryKind, ArePlannedExactlyAsTheNaivePlannerDoes) {
  for (int seed = 0; seed < 4 * SeedCount(); ++seed) {
    const bool is_easy = seed % 3 == 0;
    RandomWorld world({.policy = is_easy ? "easy" : "backfill",
                       .plugin = seed % 8 == 7 ? "linear" : "cons_tres",
                       .reservations = true},
                      seed);
    SimCluster& cluster = world.cluster();
    cluster.on_plan = [&](const Plan& plan) {
      if (HasFailure()) return;
      const SchedView& view = cluster.state().view();
      NaivePass naive(view, cluster.now());
      PlanNaively(naive, is_easy ? 1 : std::numeric_limits<int>::max());
      ASSERT_EQ(StartsIn(view, plan), StartsIn(view, naive)) << cluster.now() - kEpoch;
      ASSERT_EQ(ReservationsIn(view, plan), ReservationsIn(view, naive)) << cluster.now() - kEpoch;
      EXPECT_EQ(StartsIn(view, MakePlan(view, cluster.now(), cluster.policy())),
                StartsIn(view, plan));
    };
    world.Run();
    ASSERT_FALSE(HasFailure()) << world.Story();
  }
}

TEST(ReservationsOfEveryKind, AreKeptWhileJobsPreemptAndShare) {
  for (int seed = 0; seed < 4 * SeedCount(); ++seed) {
    RandomWorld world({.policy = seed % 2 == 0 ? "easy++" : "backfill",
                       .contested = true,
                       .shards = seed % 5 == 0,
                       .reservations = true},
                      seed);
    world.Run();
    ASSERT_FALSE(HasFailure()) << world.Story();
  }
}

TEST(EveryDepth, DecidesExactlyAsTheNaivePlanner) {
  for (int depth = 0; depth <= 8; ++depth) {
    RandomWorld world({}, depth);
    SimCluster& cluster = world.cluster();
    cluster.on_plan = [&](const Plan& /*plan*/) {
      const SchedView& view = cluster.state().view();
      NaivePass naive(view, cluster.now());
      PlanNaively(naive, depth);
      const Plan plan =
          MakePlan(view, cluster.now(), *MakeBackfillPolicy({.reservation_depth = depth}),
                   {.forecast = true});
      EXPECT_EQ(StartsIn(view, plan), StartsIn(view, naive));
      EXPECT_EQ(ReservationsIn(view, plan), ReservationsIn(view, naive));
    };
    world.Run();
    ASSERT_FALSE(HasFailure()) << world.Story();
  }
}

}  // namespace
}  // namespace hpcsched::test
