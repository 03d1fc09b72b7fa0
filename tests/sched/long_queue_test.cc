// A pass without a forecast passes over most of a long queue, and starts what a whole pass would.
#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>
#include <gtest/gtest.h>

#include "planner/naive_planner.h"
#include "planner/sim_cluster.h"
#include "sched/planner.h"
#include "sched/state/view.h"

namespace hpcsched::test {
namespace {

std::vector<std::string> StartsOfLongQueue(const Plan& plan) {
  std::vector<std::string> starts;
  for (const PlannedStart& start : plan.starts) {
    std::string& words = starts.emplace_back(absl::StrCat("job ", start.job.value()));
    for (const ComponentStart& component : start.components) {
      absl::StrAppend(&words, " for ", absl::FormatDuration(component.time_limit));
      for (const NodeShare& share : component.allocation.nodes)
        absl::StrAppend(&words, " n", share.node.value() + 1, ":", share.cpus.ToString());
    }
  }
  return starts;
}

// No job fills a node, so none chooses its nodes by what is planned around them.
class LongQueue : public testing::TestWithParam<int> {
 protected:
  int Between(int least, int most) {
    return least + static_cast<int>(random_() % (most - least + 1));
  }

  void SubmitAnyJob(SimCluster& cluster, bool is_small) {
    const int minutes = Between(2, is_small ? 40 : 300);
    std::string words = absl::StrCat("time=", minutes, " priority=", Between(is_small ? 1 : 3, 6));
    const int kind = Between(0, 19);
    if (kind <= 3) {
      absl::StrAppend(&words, " mem-per-cpu=500 ntasks=", Between(2, is_small ? 6 : 30));
    } else {
      absl::StrAppend(&words, " cpus-per-task=", is_small ? Between(1, 4) : Between(5, 31),
                      " mem=", Between(1, is_small ? 4 : 30) * 1000);
    }
    if (kind == 4) absl::StrAppend(&words, " licenses=tool:", Between(1, 3));
    if (kind == 5) words += " time-min=2";
    if (kind == 6) absl::StrAppend(&words, " begin=", Between(1, 300));
    if (kind == 8 && !reservations_.empty() && cluster.now() == kEpoch)
      words = absl::StrCat("mem=1000 time=", minutes, " reservation=", reservations_[minutes % 3]);
    cluster.Submit(words, {.elements = kind == 7 ? Between(2, 25) : 1,
                           .run_time = absl::Minutes(Between(1, minutes))});
  }

  // A magnetic one, one of cores and a flexible one.
  void AddReservations(SimCluster& cluster) {
    reservations_ = {"magnet", "cores", "flex"};
    for (int index = 0; index < 3; ++index) {
      Reservation reservation{.name = reservations_[index]};
      reservation.start = kEpoch + absl::Minutes(10 * index);
      reservation.duration = absl::Minutes(45 + (40 * index));
      reservation.node_list = absl::StrCat("n", index + 1);
      reservation.magnetic = index == 0;
      reservation.flexible = index == 2;
      if (index == 1) {
        reservation.parts.push_back({reservation.node_list, 6});
        reservation.core_counts = {6};
      }
      cluster.AddReservation(reservation);
    }
  }

  void ExpectTheSameStarts(SimCluster& cluster) {
    for (int job = 0; job < 330; ++job) SubmitAnyJob(cluster, false);
    size_t backfilled = 0;
    size_t quick_depth = 0;
    size_t whole_depth = 0;
    cluster.on_plan = [&](const Plan& plan) {
      cluster.state().IndexQueue();
      const Plan quick = MakePlan(*cluster.state().Copy(), cluster.now(), cluster.policy());
      ASSERT_EQ(StartsOfLongQueue(quick), StartsOfLongQueue(plan)) << cluster.now() - kEpoch;
      for (const PlannedStart& start : plan.starts) backfilled += start.backfilled ? 1 : 0;
      quick_depth += quick.depth;
      whole_depth += plan.depth;
    };
    for (int round = 0; round < 15 && !HasFailure(); ++round) {
      for (int job = 0; job < 4; ++job) SubmitAnyJob(cluster, job < 2);
      cluster.Cancel(JobId(Between(100, 330)));
      cluster.RunFor(absl::Minutes(40) / GetParam());
    }
    cluster.on_plan = nullptr;
    EXPECT_GT(backfilled, 5);
    EXPECT_LT(quick_depth * 3, whole_depth);
  }

 private:
  std::mt19937 random_{7};
  std::vector<std::string> reservations_;
};

constexpr const char* kLongQueueNode = "CPUs=32 RealMemory=32000";

TEST_P(LongQueue, APassWithoutAForecastStartsTheSameJobs) {
  SimCluster cluster(Nodes(GetParam(), kLongQueueNode, "Licenses=tool:3\n"));
  ExpectTheSameStarts(cluster);
}

using LongQueueOnSomeNodes = LongQueue;

TEST_P(LongQueueOnSomeNodes, AndSoAmongReservations) {
  SimCluster cluster(Nodes(GetParam(), kLongQueueNode, "Licenses=tool:3\n"));
  AddReservations(cluster);
  ExpectTheSameStarts(cluster);
}

TEST_P(LongQueueOnSomeNodes, AndSoInBlocks) {
  SimSetup setup =
      Nodes(GetParam(), kLongQueueNode, "Licenses=tool:3\nTopologyPlugin=topology/block\n");
  setup.topology_conf = "BlockName=a Nodes=n[1-4]\nBlockName=b Nodes=n[5-8]\nBlockSizes=4,8\n";
  SimCluster cluster(setup);
  ExpectTheSameStarts(cluster);
}

INSTANTIATE_TEST_SUITE_P(OnNodes, LongQueueOnSomeNodes, testing::Values(8));
INSTANTIATE_TEST_SUITE_P(OnNodes, LongQueue, testing::Values(1, 3, 20));

// The naive planner's pass has no index, so there the policy ranks every job.
TEST(QueueIndex, LetsAPolicyThatRanksJobsStartTheSameOnes) {
  for (const char* policy : {"sjf", "wfp3", "wfp3:depth=3"}) {
    SimSetup setup = Nodes(2, kLongQueueNode, "PartitionName=urgent Nodes=n1 PriorityTier=2\n");
    setup.policy = MakePolicy(policy).value();
    SimCluster cluster(setup);
    std::mt19937 random(11);
    size_t starts = 0;
    cluster.on_plan = [&](const Plan& /*plan*/) {
      cluster.state().IndexQueue();
      const SchedView& view = cluster.state().view();
      ASSERT_NE(view.queue.index(), nullptr);
      NaivePass naive(view, cluster.now());
      cluster.policy().Plan(naive);
      const Plan plan = MakePlan(view, cluster.now(), cluster.policy());
      ASSERT_TRUE(std::ranges::equal(plan.starts, naive.starts(), {}, &PlannedStart::job,
                                     &NaivePass::Entry::job))
          << policy << " at " << cluster.now() - kEpoch;
      starts += plan.starts.size();
    };
    for (int round = 0; round < 8 && !HasFailure(); ++round) {
      for (int job = 0; job < (round == 0 ? 330 : 40); ++job) {
        const int minutes = 5 << (random() % 5);
        const auto cpus = 1 + (random() % 32);
        const auto priority = 1 + (random() % 3);
        cluster.Submit(absl::StrCat("mem=1000 time=", minutes, " cpus-per-task=", cpus,
                                    " priority=", priority,
                                    job % 50 == 7 ? " partition=urgent" : ""));
      }
      cluster.RunFor(absl::Minutes(20));
    }
    EXPECT_GT(starts, 20);
  }
}

TEST(QueueIndex, FindsWhatAWalkFindsAndLooksAtFewJobs) {
  SimCluster cluster(Nodes(1, "CPUs=64 RealMemory=64000"));
  std::mt19937 random(3);
  const auto submit = [&] {
    const bool is_small = random() % 200 == 0;
    cluster.Submit(absl::StrCat("mem=1000 time=", 1 + (random() % 50),
                                " priority=", 1 + (random() % 3),
                                " cpus-per-task=", is_small ? 1 : 2 + (random() % 60)));
  };
  const planning::JobQueue& queue = cluster.state().view().queue;
  for (int round = 0; round < 8; ++round) {
    for (int job = 0; job < 300; ++job) submit();
    for (int job = 0; job < 100; ++job)
      cluster.state().Dequeue(JobId(1 + (random() % cluster.last_job().value())));
    cluster.state().IndexQueue();

    std::vector<JobId> walked;
    for (const PendingJob& job : queue.jobs()) {
      if (job.cpus() == 1) walked.push_back(job.id());
    }
    std::vector<JobId> found;
    size_t looks = 0;
    queue.Search(
        {}, queue.end(), [](const planning::LeastJob& least) { return least.cpus == 1; },
        [&](planning::JobQueue::Position at) {
          ++looks;
          if (queue.At(at).cpus() == 1) found.push_back(queue.At(at).id());
          return false;
        });
    EXPECT_EQ(found, walked);
    EXPECT_LE(looks, (walked.size() + 1) * 2 * planning::QueueIndex::kStretch);
  }
}

}  // namespace
}  // namespace hpcsched::test
