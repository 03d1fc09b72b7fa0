#include <string>
#include <utility>
#include <variant>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/inquirer.h"

namespace hpcsched::test {
namespace {

// Its clock starts at 22:13:20.
class CronCluster : public Inquirer {
 public:
  explicit CronCluster(absl::string_view more = "")
      : Inquirer(absl::StrCat("ScronParameters=enable", more)) {}

  JobId Draft(const std::string& schedule, JobRequest request = {.name = "tidy"}) {
    SubmitRequest draft = Batch(std::move(request));
    draft.cron = {.schedule = schedule, .first_line = 1, .last_line = 3};
    return IdFrom(Ask(std::move(draft)));
  }
  JobId Install(const std::string& schedule, JobRequest request = {.name = "tidy"}) {
    const JobId id = Draft(schedule, std::move(request));
    const std::string text = absl::StrCat("#SCRON -J tidy\nA=b\n", schedule, " tidy\n");
    EXPECT_EQ(Do(SetCrontabRequest{.user = kUser, .text = text, .drafts = {id}}), absl::OkStatus());
    return id;
  }
  std::shared_ptr<const Crontab> Table() {
    return controller().TakeSnapshot()->crontabs->at(kUser);
  }
  std::string Begin(JobId id) const {
    return absl::FormatTime("%H:%M", *job(id).request->begin, absl::UTCTimeZone());
  }
};

TEST(Crontab, AJobRecursThroughRestartsAndSkipsTheTimesAtWhichItStillRuns) {
  CronCluster cluster;
  const JobId id = cluster.Install("*/10 * * * *");
  EXPECT_EQ(cluster.Begin(id), "22:20");
  cluster.Restart();
  cluster.Pass(absl::Minutes(6));
  EXPECT_EQ(cluster.State(id), "PENDING");
  cluster.Pass(absl::Minutes(1));
  cluster.Pass(absl::Minutes(25));
  cluster.Restart();
  EXPECT_EQ(cluster.TimesBegun(id), 1);
  cluster.Exit(id, 3);
  EXPECT_EQ(StateOf(cluster.stored_jobs().at({id, RunNumber()})), JobState::kFailed);
  EXPECT_EQ(cluster.Begin(id), "22:50");
  ASSERT_TRUE(cluster.Act(JobAction::kRequeue, id).ok());
  EXPECT_EQ(cluster.Begin(id), "23:00");
}

TEST(Crontab, EachRunOfASingletonWaitsForItsNamesakes) {
  CronCluster cluster;
  const JobId id = cluster.Install("*/10 * * * *", {.name = "tidy", .dependency = "singleton"});
  for (int run = 0; run < 2; ++run) {
    const JobId namesake = cluster.Submit({.name = "tidy"});
    cluster.Pass(absl::Minutes(11));
    EXPECT_EQ(cluster.State(id), "PENDING Dependency");
    cluster.Exit(namesake);
    EXPECT_EQ(cluster.State(id), "RUNNING");
    cluster.Exit(id);
    cluster.Restart();
  }
}

TEST(Crontab, ASingletonWaitsFirstForItsTimeAndNotForANamesakeThatWasRequeued) {
  CronCluster cluster;
  const JobId id = cluster.Install("*/10 * * * *", {.name = "tidy", .dependency = "singleton"});
  const JobId namesake = cluster.Submit({.name = "tidy"});
  EXPECT_THAT(cluster.Summary(id), testing::StartsWith("BeginTime/begin_time: Its next time"));
  cluster.Pass(absl::Minutes(11));
  ASSERT_EQ(cluster.State(id), "PENDING Dependency");
  ASSERT_TRUE(cluster.Act(JobAction::kRequeueHold, namesake).ok());
  EXPECT_EQ(cluster.State(id), "RUNNING");
}

TEST(Crontab, AReplacedEntryWaitsForItsOwnLastRun) {
  CronCluster cluster;
  const JobId first = cluster.Install("* * * * *");
  cluster.Pass(absl::Minutes(1));
  const JobId second = cluster.Install("* * * * *");
  const JobId third = cluster.Install("* * * * *");
  cluster.Pass(absl::Minutes(5));
  EXPECT_EQ(cluster.State(second), "CANCELLED");
  EXPECT_EQ(cluster.State(third), "PENDING Dependency");
  cluster.Exit(first);
  EXPECT_EQ(cluster.State(first), "COMPLETED");
  EXPECT_EQ(cluster.State(third), "RUNNING");
}

TEST(Crontab, ShortRunsDoNotBackOffAndANewJobTakesOverAfterAThousand) {
  CronCluster cluster;
  const JobId id = cluster.Install("* * * * *");
  for (int run = 0; run < 1000; ++run) {
    cluster.Pass(absl::Minutes(1));
    ASSERT_EQ(cluster.State(id), "RUNNING") << run;
    cluster.Exit(id);
  }
  EXPECT_EQ(cluster.State(id), "COMPLETED");
  EXPECT_EQ(cluster.Table()->jobs, std::vector{id.next()});
  cluster.Pass(absl::Minutes(1));
  EXPECT_EQ(cluster.State(id.next()), "RUNNING");
}

TEST(Crontab, ATimeLimitOrAnOutageEndsOnlyTheRun) {
  CronCluster cluster;
  const JobId id = cluster.Install("@hourly", {.time_limit = absl::Minutes(5), .requeue = false});
  cluster.Pass(absl::Minutes(47));
  cluster.Pass(absl::Minutes(6));
  EXPECT_EQ(cluster.Begin(id), "00:00");
  cluster.Pass(absl::Minutes(54));
  ASSERT_TRUE(cluster.Do(ShutdownRequest{.end_jobs = true}, kRoot).ok());
  cluster.Restart();
  EXPECT_EQ(cluster.Begin(id), "01:00");
  EXPECT_EQ(cluster.State(id), "PENDING");
}

TEST(Crontab, ACancelCommentsTheEntryOutAndMayHaveToBeExplicit) {
  CronCluster cluster(",explicit_scancel");
  const JobId id = cluster.Install("@daily");
  EXPECT_FALSE(cluster.Act(JobAction::kCancel, id).ok());
  ASSERT_TRUE(cluster.Do(JobActionRequest{.filter = {.ids = {{id}}}, .cron = true}).ok());
  cluster.Restart();
  EXPECT_EQ(cluster.State(id), "CANCELLED");
  EXPECT_EQ(cluster.Table()->text, "#DISABLED: #SCRON -J tidy\nA=b\n#DISABLED: @daily tidy\n");
}

TEST(Crontab, ADraftNeverRunsAndIsOnlyForItsOwnersTable) {
  CronCluster cluster;
  const JobId id = cluster.Draft("* * * * *");
  for (const UserId user : {kUser, kOtherUser}) {
    EXPECT_FALSE(
        cluster.Do(SetCrontabRequest{.user = user, .text = "\n\n\n", .drafts = {id}}, kOtherUser)
            .ok());
  }
  EXPECT_FALSE(cluster.Do(SetCrontabRequest{.user = kUser, .text = "", .drafts = {id}}).ok());
  cluster.Pass(absl::Minutes(11));
  EXPECT_EQ(cluster.State(id), "CANCELLED");
  EXPECT_EQ(cluster.TimesBegun(id), 0);
}

TEST(Crontab, ATableThatUsesUpALimitCanBeReplacedButNotEnlarged) {
  CronCluster cluster("\nAccountingStorageEnforce=limits");
  cluster.Manage("add account lab; add user user1000 Account=lab MaxSubmitJobs=1");
  const JobId first = cluster.Install("@daily");
  const JobId second = cluster.Install("@hourly");
  EXPECT_EQ(cluster.State(first), "CANCELLED");
  EXPECT_EQ(cluster.Table()->jobs, std::vector{second});
  EXPECT_FALSE(cluster.Do(Batch({})).ok());
  cluster.Draft("@daily");
  SubmitRequest more = Batch({});
  more.cron = {.schedule = "@daily", .first_line = 4, .last_line = 4};
  EXPECT_FALSE(cluster.Do(std::move(more)).ok());
}

TEST(Crontab, TheSiteMustAllowIt) {
  Operator cluster;
  EXPECT_TRUE(absl::IsFailedPrecondition(cluster.Do(SetCrontabRequest{.user = kUser, .text = ""})));
}

}  // namespace
}  // namespace hpcsched::test
