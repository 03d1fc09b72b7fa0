// Reservations of parts of nodes, and those that draw jobs in, float, exchange nodes or end early.
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/inquirer.h"

namespace hpcsched::test {
namespace {

class ReservingCluster : public Inquirer {
 public:
  using Inquirer::Inquirer;

  // Unless it says otherwise: "r", for kUser, from now for an hour.
  absl::Status Book(EditReservationRequest request) {
    if (request.name.empty()) request.name = "r";
    if (!request.start) request.start = now();
    if (!request.duration && !request.end) request.duration = absl::Hours(1);
    if (!request.users) request.users = std::vector<std::string>{"user1000"};
    return Do(std::move(request), kRoot);
  }
  absl::Status Amend(EditReservationRequest request) {
    request.edit = Edit::kUpdate;
    request.name = "r";
    return Do(std::move(request), kRoot);
  }
  std::vector<Reservation> Booked() { return controller().TakeSnapshot()->reservations; }
  std::string Reserved() { return Booked().empty() ? "gone" : Booked().front().node_list; }
  // Such as "n2 in r", or its state.
  std::string Where(JobId id) {
    if (State(id) != "RUNNING") return State(id);
    const std::string& reservation = job(id).request->reservation;
    return SummaryOf(job(id))->tres.node_list + (reservation.empty() ? "" : " in " + reservation);
  }
  std::string Try(absl::string_view words, UserId user = kUser) {
    return Where(Queue(words, user));
  }
};

constexpr absl::string_view kLargeNode =
    "NodeName=n3 CPUs=4 RealMemory=4000 Gres=gpu:4 Features=big";

TEST(ReservedCores, LeaveTheRestToOthersAndBoundTheirOwnJobs) {
  ReservingCluster cluster(kLargeNode);
  ASSERT_TRUE(cluster.Book({.node_list = "n3", .core_counts = std::vector{2}}).ok());
  EXPECT_EQ(cluster.Try("nodelist=n3 time=30 reservation=r"), "n3 in r");
  EXPECT_EQ(cluster.Try("nodelist=n3 time=30 cpus-per-task=2"), "n3");
  const JobId outside = cluster.Queue("nodelist=n3 time=30");
  EXPECT_EQ(cluster.Where(outside), "PENDING");
  EXPECT_THAT(cluster.Summary(outside), testing::HasSubstr("Reservation r keeps a part of n3"));
  cluster.Restart();
  EXPECT_EQ(cluster.Try("time=30 reservation=r"), "n3 in r");
  const JobId third = cluster.Queue("time=30 reservation=r");
  cluster.Exit(JobId(2));
  EXPECT_EQ(cluster.Where(outside), "n3");
  EXPECT_EQ(cluster.Where(third), "PENDING");
}

TEST(ReservedCores, ComeWithTheirShareOfTheMemory) {
  ReservingCluster cluster(kLargeNode);
  ASSERT_TRUE(cluster.Book({.node_list = "n3", .core_counts = std::vector{1}}).ok());
  EXPECT_EQ(cluster.Try("time=30 mem=3001"), "PENDING");
  EXPECT_EQ(cluster.Try("time=30 mem=3000"), "n3");
  EXPECT_EQ(cluster.Try("time=30 mem=1000 reservation=r"), "n3 in r");
}

TEST(ReservedCores, ShareANodeWithOthersUntilItIsFull) {
  ReservingCluster cluster(kLargeNode);
  ASSERT_EQ(cluster.Try("nodelist=n3 time=30"), "n3");
  EXPECT_TRUE(cluster.Book({.node_list = "n3", .core_counts = std::vector{2}}).ok());
  EXPECT_FALSE(cluster.Book({.name = "s", .node_list = "n3", .core_counts = std::vector{2}}).ok());
  EXPECT_TRUE(cluster.Book({.name = "s", .node_list = "n3", .core_counts = std::vector{1}}).ok());
  EXPECT_FALSE(cluster.Book({.name = "t", .node_list = "n3", .ignore_jobs = true}).ok());
  EXPECT_FALSE(cluster.Amend({.core_counts = std::vector{3}}).ok());
  EXPECT_TRUE(cluster.Amend({.core_counts = std::vector{1}}).ok());
  EXPECT_EQ(cluster.Try("nodelist=n3 time=30"), "n3");
}

TEST(ReservedGpus, AreKeptWithACoreEachAndAreAllThatTheirJobsGet) {
  ReservingCluster cluster(kLargeNode);
  ASSERT_TRUE(
      cluster.Book({.features = "big", .gres = std::vector<GresTotal>{{"gpu", "", 2}}}).ok());
  EXPECT_THAT(cluster.Booked().at(0).parts,
              testing::ElementsAre(ReservedPart{"n3", 2, {{"gpu", "", 2}}}));
  EXPECT_EQ(cluster.Try("time=30 gres=gpu:3"), "PENDING");
  EXPECT_EQ(cluster.Try("time=30 gres=gpu:3 reservation=r"), "PENDING");
  EXPECT_EQ(cluster.Try("time=30 gres=gpu:2 nodelist=n3"), "n3");
  EXPECT_EQ(cluster.Try("time=30 gres=gpu:2 cpus-per-task=3 reservation=r"), "n3 in r");
}

TEST(MagneticReservation, DrawsInItsUsersJobsAndLetsThemOutlastIt) {
  ReservingCluster cluster;
  ASSERT_TRUE(cluster.Book({.node_list = "n2"}).ok());
  ASSERT_EQ(cluster.Try("time=500 exclusive", kOtherUser), "n1");
  const JobId member = cluster.Queue("time=90");
  const JobId stranger = cluster.Queue("time=5", kOtherUser);
  ASSERT_EQ(cluster.Where(member), "PENDING");
  ASSERT_TRUE(cluster.Amend({.magnetic = true}).ok());
  EXPECT_EQ(cluster.Where(member), "n2 in r");
  EXPECT_EQ(cluster.Where(stranger), "PENDING");
  cluster.Restart();
  cluster.Pass(absl::Minutes(70));
  EXPECT_EQ(cluster.Reserved(), "gone");
  EXPECT_EQ(cluster.Where(member), "n2 in r");
  ASSERT_TRUE(cluster.Act(JobAction::kRequeue, member).ok());
  cluster.Pass(absl::Minutes(3));
  EXPECT_EQ(cluster.Where(member), "n2");
}

TEST(MagneticReservation, DrawsInNoJobThatWouldDelayOneAheadOfIt) {
  for (const char* ahead : {"time=5", "time=5 exclusive"}) {
    ReservingCluster cluster;
    ASSERT_TRUE(cluster.Book({.node_list = "n2", .magnetic = true}).ok());
    ASSERT_EQ(cluster.Try("time=500 exclusive", kOtherUser), "n1");
    const JobId stranger = cluster.Queue(ahead, kOtherUser);
    EXPECT_EQ(cluster.Try("time=90 exclusive"), "PENDING");
    const JobId brief = cluster.Queue("time=59");
    EXPECT_EQ(cluster.Where(brief), "n2 in r");
    cluster.Exit(brief);
    cluster.Pass(absl::Minutes(61));
    EXPECT_EQ(cluster.Where(stranger), "n2");
  }
}

TEST(MagneticReservation, DrawsInNoJobThatWouldReachIntoTheNext) {
  ReservingCluster cluster;
  ASSERT_TRUE(cluster.Book({.node_list = "n2", .magnetic = true}).ok());
  ASSERT_TRUE(
      cluster.Book({.name = "s", .start = cluster.now() + absl::Hours(2), .node_list = "n2"}).ok());
  EXPECT_EQ(cluster.Try("time=121"), "n1");
  EXPECT_EQ(cluster.Try("time=119"), "n2 in r");
}

TEST(FlexibleReservation, ItsJobsStartEarlyUseOtherNodesAndOutlastIt) {
  ReservingCluster cluster;
  ASSERT_TRUE(
      cluster
          .Book({.start = cluster.now() + absl::Minutes(10), .node_list = "n2", .flexible = true})
          .ok());
  ASSERT_EQ(cluster.Try("time=5"), "n1");
  EXPECT_EQ(cluster.Try("time=500 reservation=r"), "n2 in r");
  const JobId wide = cluster.Queue("time=500 nodes=2 reservation=r");
  cluster.Pass(absl::Hours(2));
  EXPECT_EQ(cluster.Reserved(), "gone");
  EXPECT_EQ(cluster.Where(wide), "n[1-2] in r");
}

TEST(FloatingReservation, KeepsItsNodesForJobsThatAreNoLongerThanItsLead) {
  ReservingCluster cluster;
  ASSERT_TRUE(cluster.Book({.node_list = "n1", .float_lead = absl::Minutes(10)}).ok());
  const JobId too_long = cluster.Queue("time=11 nodelist=n1");
  cluster.Pass(absl::Hours(3));
  EXPECT_EQ(cluster.Where(too_long), "PENDING");
  EXPECT_THAT(cluster.Summary(too_long), testing::HasSubstr("never fit before a floating"));
  EXPECT_EQ(cluster.Try("time=10 nodelist=n1"), "n1");
  EXPECT_TRUE(absl::IsPermissionDenied(cluster.Do(Batch({.reservation = "r"}))));
}

TEST(FloatingReservation, WithAnEndGoesAtThatTime) {
  ReservingCluster cluster;
  ASSERT_TRUE(cluster
                  .Book({.end = cluster.now() + absl::Hours(1),
                         .node_list = "n1",
                         .float_lead = absl::Minutes(10)})
                  .ok());
  const JobId too_long = cluster.Queue("time=100 nodelist=n1");
  cluster.Pass(absl::Minutes(45));
  EXPECT_EQ(cluster.Where(too_long), "PENDING");
  cluster.Pass(absl::Minutes(16));
  EXPECT_EQ(cluster.Reserved(), "gone");
  EXPECT_EQ(cluster.Where(too_long), "n1");
}

TEST(CountedReservation, ExchangesADrainedNodeOnceAnotherIsIdleUnlessItIsStatic) {
  for (const bool is_static : {false, true}) {
    ReservingCluster cluster;
    ASSERT_TRUE(cluster.Book({.node_count = 1, .static_nodes = is_static}).ok());
    const JobId first = cluster.Queue("time=30 exclusive");
    const JobId second = cluster.Queue("time=30 exclusive");
    cluster.Command(NodeCommand::kDrain, "n1", "fan");
    EXPECT_EQ(cluster.Reserved(), "n1");
    cluster.Exit(first);
    cluster.Restart();
    EXPECT_EQ(cluster.Reserved(), is_static ? "n1" : "n2");
    EXPECT_EQ(cluster.Where(second), is_static ? "n2" : "PENDING");
  }
}

TEST(CountedReservation, UnderReplaceKeepsIdleNodes) {
  ReservingCluster cluster;
  ASSERT_TRUE(cluster.Book({.node_count = 1, .replace = true}).ok());
  EXPECT_EQ(cluster.Try("time=30 reservation=r"), "n1 in r");
  EXPECT_EQ(cluster.Reserved(), "n2");
  EXPECT_EQ(cluster.Try("time=30"), "n1");
  EXPECT_EQ(cluster.Try("time=30 exclusive reservation=r"), "n2 in r");
  EXPECT_EQ(cluster.Reserved(), "n2");
}

TEST(ReservationOfAllNodes, FollowsTheConfiguration) {
  ReservingCluster cluster;
  ASSERT_TRUE(cluster.Book({.node_list = "ALL"}).ok());
  ASSERT_TRUE(cluster.Reconfigure(Operator::Conf(kLargeNode)).ok());
  EXPECT_EQ(cluster.Reserved(), "n[1-3]");
  ASSERT_TRUE(cluster.Reconfigure(Operator::Conf("")).ok());
  EXPECT_EQ(cluster.Reserved(), "n[1-2]");
}

TEST(PurgedReservation, EndsOnceItHasBeenIdleForItsTime) {
  ReservingCluster cluster;
  ASSERT_TRUE(cluster.Book({.node_list = "n1", .purge_after = absl::Minutes(5)}).ok());
  cluster.Pass(absl::Minutes(4));
  const JobId job = cluster.Queue("time=30 reservation=r");
  cluster.Pass(absl::Minutes(12));
  cluster.Exit(job);
  cluster.Pass(absl::Minutes(2));
  cluster.Restart();
  cluster.Pass(absl::Seconds(170));
  EXPECT_EQ(cluster.Reserved(), "n1");
  cluster.Pass(absl::Seconds(20));
  EXPECT_EQ(cluster.Reserved(), "gone");
}

TEST(PurgedReservation, ThatRecursMovesOn) {
  ReservingCluster cluster;
  const absl::Time first = cluster.now();
  ASSERT_TRUE(cluster
                  .Book({.node_list = "n1",
                         .recurrence = Recurrence::kDaily,
                         .purge_after = absl::Minutes(5)})
                  .ok());
  cluster.Pass(absl::Minutes(6));
  EXPECT_EQ(cluster.Booked().at(0).start, first + absl::Hours(24));
}

TEST(EndedReservation, HoldsItsWaitingJobsUnlessToldNotTo) {
  for (const bool no_hold : {false, true}) {
    ReservingCluster cluster;
    ASSERT_TRUE(cluster.Book({.node_list = "n1", .no_hold_jobs_after = no_hold}).ok());
    const JobId wide = cluster.Queue("time=30 nodes=2 reservation=r");
    cluster.Pass(absl::Minutes(61));
    EXPECT_EQ(cluster.Where(wide), no_hold ? "n[1-2]" : "PENDING JobHeldUser");
  }
}

TEST(ChangedReservation, StartsNoJobOfAUserWhoWasTakenOff) {
  ReservingCluster cluster;
  ASSERT_TRUE(cluster.Book({.node_list = "n1"}).ok());
  const JobId first = cluster.Queue("time=30 exclusive reservation=r");
  const JobId second = cluster.Queue("time=30 exclusive reservation=r");
  ASSERT_TRUE(cluster.Amend({.users = std::vector<std::string>{"another"}}).ok());
  cluster.Exit(first);
  EXPECT_EQ(cluster.Where(second), "PENDING Reservation");
  EXPECT_THAT(cluster.Summary(second), testing::HasSubstr("that it may no longer use"));
  ASSERT_TRUE(cluster.Amend({.users = std::vector<std::string>{"user1000"}}).ok());
  EXPECT_EQ(cluster.Where(second), "n1 in r");
}

TEST(ReservedCores, NeedANode) {
  ReservingCluster cluster(kLargeNode);
  EXPECT_TRUE(absl::IsInvalidArgument(
      cluster.Book({.node_list = "", .node_count = 0, .core_counts = std::vector{1}})));
}

TEST(CountedReservation, TakesNoNodeOfOneThatFloats) {
  ReservingCluster cluster;
  ASSERT_TRUE(cluster.Book({.duration = absl::Hours(9), .node_count = 1}).ok());
  ASSERT_TRUE(cluster.Book({.name = "s", .node_list = "n2", .float_lead = absl::Minutes(10)}).ok());
  cluster.Pass(absl::Hours(2));
  cluster.Command(NodeCommand::kDrain, "n1", "fan");
  EXPECT_EQ(cluster.Reserved(), "n1");
}

TEST(RecurringReservation, WhySaysSoOfAJobThatIsTooWideForAMagnetOrAFlexibleOne) {
  ReservingCluster cluster;
  ASSERT_TRUE(cluster
                  .Book({.start = cluster.now() + absl::Minutes(10),
                         .duration = absl::Minutes(20),
                         .node_list = "n1",
                         .recurrence = Recurrence::kHourly})
                  .ok());
  ASSERT_TRUE(
      cluster.Book({.name = "s", .node_list = "n2", .magnetic = true, .flexible = true}).ok());
  for (const char* words : {"time=41 nodes=2", "time=41 nodes=2 reservation=s"})
    EXPECT_THAT(cluster.Summary(cluster.Queue(words)), testing::HasSubstr("can never fit between"));
}

TEST(RecurringReservation, WhySaysThatAJobFitsIntoNoGap) {
  ReservingCluster cluster;
  ASSERT_TRUE(cluster
                  .Book({.start = cluster.now() + absl::Minutes(10),
                         .duration = absl::Minutes(20),
                         .node_list = "n1",
                         .recurrence = Recurrence::kHourly})
                  .ok());
  const JobId never = cluster.Queue("time=41 nodes=2");
  const JobId later = cluster.Queue("time=40 nodes=2");
  EXPECT_THAT(
      cluster.Summary(never),
      testing::HasSubstr(
          "reservation: It can never fit between the occurrences of a recurring reservation: its "
          "time limit is 41:00. Reservation r leaves at most 40:00 at a time on n1."));
  EXPECT_EQ(cluster.Why(never).start, std::nullopt);
  EXPECT_THAT(cluster.Summary(later), testing::Not(testing::HasSubstr("never")));
  EXPECT_EQ(cluster.Why(later).start, cluster.now() + absl::Minutes(30));
}

}  // namespace
}  // namespace hpcsched::test
