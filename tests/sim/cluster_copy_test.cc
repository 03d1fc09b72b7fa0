// Copies of a cluster that ran on the real core and reconcilers, replayed and run ahead.
#include "sim/replay/cluster_copy.h"

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/virtual_cluster.h"

namespace hpcsched::sim {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;

std::string ConfOf(int nodes, absl::string_view more = "") {
  return absl::StrCat("SelectTypeParameters=CR_Core\nMinJobAge=0\nNodeName=n[1-", nodes,
                      "] CPUs=2\nPartitionName=main Nodes=ALL Default=YES\n", more);
}

SetUp SetUpOf(int nodes, absl::string_view more = "") {
  return {.config = ParseConfig(ConfOf(nodes, more)).value()};
}

JobRequest NodesFor(int nodes, int minutes) {
  return {.resources = {.min_nodes = nodes},
          .sharing = Sharing::kExclusive,
          .time_limit = absl::Minutes(minutes)};
}

class Site : public test::VirtualCluster {
 public:
  explicit Site(int nodes, absl::string_view more = "") : VirtualCluster(ConfOf(nodes, more)) {
    Settle();
  }

  const Reply& Ask(Request request) {
    const test::Ticket ticket = NewTicket();
    Send(ticket, std::move(request), test::kRoot);
    Settle();
    return *ReplyTo(ticket);
  }
  JobId Submit(std::vector<JobRequest> components) {
    auto script = std::make_shared<const BatchScript>(BatchScript{.text = "#!/bin/sh\n"});
    SubmitRequest request{.components = std::move(components), .script = std::move(script)};
    return std::get<SubmitReply>(Ask(std::move(request))).job;
  }
  // The nodes come back one by one, and the controller may plan in between.
  void End(JobId job, int code = 0) {
    for (size_t index = 0; index < node_count(); ++index) {
      for (const auto& [work, process] : node(index).processes()) {
        if (work.run.job != job || !process.running) continue;
        node(index).Exit(work, {.code = code}, now());
        DeliverToController(index);
        break;
      }
    }
    for (size_t turn = 0; turn < node_count(); ++turn) {
      if (controller().WantsPlan()) controller().PlanNow(now());
      Commit();
      const size_t index = (turn + job.value()) % node_count();
      while (DeliverToNode(index) || DeliverToController(index)) {
      }
    }
    Settle();
  }
  void Act(JobAction action, JobId job) {
    Ask(JobActionRequest{.filter = {.ids = {{.id = job}}}, .action = action});
  }

  // With all that the controller would give for that span.
  ClusterCopy Copy(absl::Time begin) const {
    ClusterCopy copy{.begin = begin, .now = now()};
    for (const auto& [run, job] : stored_jobs()) {
      if (OutcomeOf(job) == nullptr || OutcomeOf(job)->ended > begin) copy.jobs.push_back(job);
    }
    return copy;
  }
};

// By job, in `unit` since the origin.
std::map<std::string, int64_t> StartsIn(const Schedule& schedule,
                                        absl::Duration unit = absl::Minutes(1)) {
  std::map<std::string, int64_t> starts;
  for (const ScheduledJob& job : schedule.jobs) {
    if (job.role == ScheduledJob::Role::kCounted) starts[job.id] = job.start / unit;
  }
  return starts;
}

// Users who submit every kind of job, and hold, cancel and fail some. No two events coincide.
class RandomUsers {
 public:
  RandomUsers(Site& site, uint32_t seed) : site_(&site), random_(seed) {}

  void Live(int submissions) {
    for (absl::Time time = site_->now(); submissions > 0; --submissions) {
      events_.emplace(time += Within(absl::Minutes(15)), [this] { SubmitOne(); });
    }
    while (!events_.empty()) {
      const auto event = events_.extract(events_.begin());
      site_->Pass(event.key() - site_->now());
      event.mapped()();
      PlanEnds();
    }
  }

 private:
  int Below(int bound) { return static_cast<int>(random_() % static_cast<uint32_t>(bound)); }
  absl::Duration Within(absl::Duration most) {
    return absl::Milliseconds(1 + Below(static_cast<int>(absl::ToInt64Milliseconds(most)) - 1));
  }

  void SubmitOne() {
    // Compilers differ in the order of a call's arguments.
    const int nodes = 1 + Below(3);
    JobRequest request = NodesFor(nodes, 10 + Below(50));
    std::vector<JobRequest> components;
    const int kind = Below(10);
    if (kind == 0) request.array = "1-4%2";
    if (kind == 1)
      components.push_back(NodesFor(1, static_cast<int>(*request.time_limit / absl::Minutes(1))));
    if (kind == 2) request.hold = true;
    if (kind == 3) request = {.resources = {.tasks = 1}, .time_limit = absl::Minutes(30)};
    if (kind == 5 && last_) request.dependency = absl::StrCat("after:", last_->value());
    if (kind == 6) request = {.resources = {.tasks = 3}, .time_limit = request.time_limit};
    if (kind >= 8 && last_) {
      request.dependency = absl::StrCat(kind == 8 ? "afterok:" : "afterany:", last_->value());
    }
    components.push_back(request);
    const JobId id = site_->Submit(components);
    last_ = id;
    if (kind != 2 && kind != 4) return;
    events_.emplace(site_->now() + Within(absl::Minutes(20)), [=, this] {
      site_->Act(kind == 2 ? JobAction::kRelease : JobAction::kCancel, id);
    });
  }

  void PlanEnds() {
    for (const auto& [run, job] : site_->stored_jobs()) {
      const bool follows = job.het && job.het->offset > 0;
      if (StateOf(job) != JobState::kRunning || follows || !ending_.insert(job.id).second) continue;
      events_.emplace(site_->now() + Within(SummaryOf(job)->time_limit),
                      [this, id = job.id] { site_->End(id, Below(5) == 0 ? 1 : 0); });
    }
  }

  Site* site_;
  std::mt19937 random_;
  std::multimap<absl::Time, std::function<void()>> events_;
  std::set<JobId> ending_;
  std::optional<JobId> last_;
};

// A sanitized build is fifty times as slow.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr uint32_t kHistorySeeds = 3;
#else
constexpr uint32_t kHistorySeeds = 40;
#endif

TEST(HistoryReplay, UnderTheSameConfigurationEveryJobStartsWhenItDid) {
  for (const char* policy : {"backfill", "easy", "builtin", "adaptive"}) {
    for (uint32_t seed = 1; seed <= kHistorySeeds; ++seed) {
      const std::string line = absl::StrCat("SchedulerType=sched/", policy);
      Site site(4, line);
      const absl::Time begin = site.now();
      RandomUsers(site, seed).Live(40);
      const ClusterCopy history = site.Copy(begin);
      const Schedule recorded = RecordedSchedule(history, SetUpOf(4, line));
      const Schedule replayed = ReplayHistory(history, SetUpOf(4, line)).value();
      EXPECT_GT(FiguresOf(recorded).metrics.mean_wait, absl::Minutes(1));
      EXPECT_EQ(StartsIn(replayed, absl::Milliseconds(1)),
                StartsIn(recorded, absl::Milliseconds(1)))
          << policy << ", seed " << seed;
      EXPECT_THAT(replayed.dropped, IsEmpty());
    }
  }
}

// Job 1 has one of two nodes for 30 of its 60 minutes, 2 needs both, and 3 backfills.
Site SiteWithThreeJobs() {
  Site site(2);
  site.Submit({NodesFor(1, 60)});
  site.Submit({NodesFor(2, 60)});
  site.Pass(absl::Minutes(5));
  site.Submit({NodesFor(1, 20)});
  return site;
}

void FinishThreeJobs(Site& site) {
  for (const auto& [minutes, job] : {std::pair(10, 3U), {15, 1U}, {10, 2U}}) {
    site.Pass(absl::Minutes(minutes));
    site.End(JobId(job));
  }
}

TEST(HistoryReplay, AnotherPolicyOrMachineGivesOtherStarts) {
  Site site = SiteWithThreeJobs();
  FinishThreeJobs(site);
  const ClusterCopy history = site.Copy(site.now() - absl::Minutes(40));
  const auto starts = [&](const sim::SetUp& set_up) {
    return StartsIn(ReplayHistory(history, set_up).value());
  };
  EXPECT_THAT(starts(SetUpOf(2)), ElementsAre(Pair("1", 0), Pair("2", 30), Pair("3", 5)));
  EXPECT_THAT(starts(SetUpOf(2, "SchedulerType=sched/builtin")),
              ElementsAre(Pair("1", 0), Pair("2", 30), Pair("3", 40)));
  EXPECT_THAT(starts(SetUpOf(3)), ElementsAre(Pair("1", 0), Pair("2", 0), Pair("3", 10)));
  EXPECT_THAT(ReplayHistory(history, SetUpOf(1)).value().dropped,
              ElementsAre(Pair("never started (PartitionNodeLimit)", 1)));

  sim::SetUp drained = SetUpOf(2);
  drained.outages = {{.node = "n2", .since = history.begin + absl::Minutes(1)}};
  const Schedule schedule = ReplayHistory(history, drained).value();
  EXPECT_THAT(StartsIn(schedule), ElementsAre(Pair("1", 0), Pair("3", 30)));
  EXPECT_THAT(schedule.dropped, ElementsAre(Pair("never started (ReqNodeNotAvail)", 1)));
}

TEST(HistoryReplay, JobsThatWereRunningWhenTheSpanBeganKeepTheirNodes) {
  Site site = SiteWithThreeJobs();
  FinishThreeJobs(site);
  const ClusterCopy history = site.Copy(site.now() - absl::Minutes(30));
  for (const Schedule& schedule :
       {RecordedSchedule(history, SetUpOf(2)), ReplayHistory(history, SetUpOf(2)).value()}) {
    EXPECT_THAT(StartsIn(schedule), ElementsAre(Pair("2", 20)));
    const Figures figures = FiguresOf(schedule);
    EXPECT_EQ(figures.metrics.max_wait, absl::Minutes(30));
    EXPECT_NEAR(figures.metrics.utilisation, (20 + 5 + (2 * 10)) / 60.0, 1e-6);
  }
}

TEST(HistoryReplay, PurgeCompEndsAReservationThatHasNoJobs) {
  Site site(2);
  const absl::Time begin = site.now();
  site.Ask(EditReservationRequest{.name = "course",
                                  .start = begin,
                                  .duration = absl::Hours(5),
                                  .node_list = "n1",
                                  .users = std::vector<std::string>{"nobody"},
                                  .purge_after = absl::Minutes(30)});
  site.Submit({NodesFor(1, 600)});
  site.Pass(absl::Minutes(20));
  ClusterCopy history = site.Copy(begin);
  history.reservations = site.controller().TakeSnapshot()->reservations;
  // Without n2 the job has to wait for the reserved node.
  EXPECT_THAT(StartsIn(ReplayHistory(history, SetUpOf(1)).value()), ElementsAre(Pair("1", 30)));
}

TEST(HistoryReplay, AReservationHoldsBackOnlyTheJobsThatCameAfterIt) {
  Site site(2);
  const absl::Time begin = site.now();
  site.Submit({NodesFor(1, 60)});
  site.Pass(absl::Minutes(1));
  site.Ask(EditReservationRequest{.name = "repair",
                                  .start = begin + absl::Minutes(30),
                                  .duration = absl::Hours(1),
                                  .node_list = "ALL",
                                  .users = std::vector<std::string>{"nobody"},
                                  .ignore_jobs = true});
  site.Submit({NodesFor(1, 60)});
  site.Pass(absl::Minutes(1));
  site.Submit({NodesFor(1, 10)});
  site.Pass(absl::Minutes(1));
  ClusterCopy history = site.Copy(begin);
  history.reservations = site.controller().TakeSnapshot()->reservations;
  EXPECT_THAT(StartsIn(ReplayHistory(history, SetUpOf(2)).value()),
              ElementsAre(Pair("1", 0), Pair("3", 2)));

  ClusterCopy queue = site.Copy(site.now());
  queue.reservations = history.reservations;
  EXPECT_THAT(StartsIn(RunAhead(queue, SetUpOf(2), {}).value()), ElementsAre(Pair("2", 87)));
}

TEST(HistoryReplay, PreemptsForItself) {
  const std::string preempting =
      "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n"
      "PartitionName=high Nodes=ALL PriorityTier=2\n";
  Site site(1, preempting);
  const absl::Time begin = site.now();
  site.Submit({NodesFor(1, 60)});
  site.Pass(absl::Minutes(5));
  JobRequest urgent = NodesFor(1, 60);
  urgent.partitions = {"high"};
  site.Submit({urgent});
  for (const uint32_t job : {2, 1}) {
    site.Pass(absl::Minutes(10));
    site.End(JobId(job));
  }
  const ClusterCopy history = site.Copy(begin);
  EXPECT_THAT(StartsIn(ReplayHistory(history, SetUpOf(1, preempting)).value()),
              ElementsAre(Pair("1", 15), Pair("2", 5)));
  // Without that partition, its job goes to the default one.
  EXPECT_THAT(StartsIn(ReplayHistory(history, SetUpOf(1)).value()),
              ElementsAre(Pair("1", 0), Pair("2", 10)));
}

TEST(HistoryReplay, TheWorkOfAJobThatPreemptionCancelsIsLost) {
  const std::string high = "PartitionName=high Nodes=ALL PriorityTier=2\n";
  const std::string preempting = "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n" + high;
  Site site(1, high);
  const absl::Time begin = site.now();
  site.Submit({NodesFor(1, 60)});
  site.Pass(absl::Minutes(10));
  JobRequest urgent = NodesFor(1, 60);
  urgent.partitions = {"high"};
  site.Submit({urgent});
  for (const uint32_t job : {1, 2}) {
    site.Pass(absl::Minutes(30));
    site.End(JobId(job));
  }
  const Metrics metrics =
      FiguresOf(ReplayHistory(site.Copy(begin), SetUpOf(1, preempting)).value()).metrics;
  EXPECT_NEAR(metrics.lost_work, 0.25, 0.01);
  EXPECT_NEAR(metrics.utilisation, 0.75, 0.01);
}

TEST(RunAhead, JobsRunToTheirLimitsOrTheGivenShare) {
  Site site = SiteWithThreeJobs();
  const ClusterCopy queue = site.Copy(site.now());
  const Schedule schedule = RunAhead(queue, SetUpOf(2), {}).value();
  EXPECT_THAT(StartsIn(schedule), ElementsAre(Pair("2", 55)));
  EXPECT_EQ(FiguresOf(schedule).metrics.max_wait, absl::Minutes(60));
  EXPECT_DOUBLE_EQ(FiguresOf(schedule).cpu_hours, (55 + 20 + (2 * 60)) * 2 / 60.0);
  EXPECT_THAT(StartsIn(RunAhead(queue, SetUpOf(2), {.share_of_limit = 0.2}).value()),
              ElementsAre(Pair("2", 11)));
  EXPECT_THAT(StartsIn(RunAhead(queue, SetUpOf(4), {}).value()), ElementsAre(Pair("2", 0)));
  EXPECT_THAT(RunAhead(queue, SetUpOf(1), {}).value().dropped,
              ElementsAre(Pair("never started (PartitionNodeLimit)", 1)));
}

TEST(RunAhead, KeepsArraysDependenciesAndHolds) {
  Site site(2);
  JobRequest array = NodesFor(1, 10);
  array.array = "1-3%1";
  JobRequest dependent = NodesFor(2, 10);
  dependent.dependency = "afterok:1";
  JobRequest held = NodesFor(1, 10);
  held.hold = true;
  for (const JobRequest& request : {array, dependent, held}) site.Submit({request});
  const Schedule schedule = RunAhead(site.Copy(site.now()), SetUpOf(2), {}).value();
  EXPECT_THAT(StartsIn(schedule), ElementsAre(Pair("1_2", 10), Pair("1_3", 20), Pair("3", 30)));
  EXPECT_THAT(schedule.dropped, ElementsAre(Pair("never started (JobHeldUser)", 1)));
}

TEST(RunAhead, OutwaitsABeginTimeButNotAReservationThatRecurs) {
  Site site(2);
  site.Ask(EditReservationRequest{.name = "course",
                                  .start = site.now() + absl::Hours(1),
                                  .duration = absl::Hours(2),
                                  .node_list = "n1",
                                  .users = std::vector<std::string>{"nobody"},
                                  .recurrence = Recurrence::kDaily});
  JobRequest late = NodesFor(1, 10);
  late.begin = site.now() + absl::Hours(24 * 40);
  site.Submit({late});
  site.Submit({NodesFor(2, 48 * 60)});
  ClusterCopy queue = site.Copy(site.now());
  queue.reservations = site.controller().TakeSnapshot()->reservations;
  const Schedule schedule = RunAhead(queue, SetUpOf(2), {}).value();
  EXPECT_THAT(StartsIn(schedule, absl::Hours(24)), ElementsAre(Pair("1", 40)));
  EXPECT_EQ(schedule.dropped.size(), 1);
  for (const ScheduledJob& job : schedule.jobs) EXPECT_LT(job.end, absl::Hours(24 * 41));
}

TEST(RunAhead, AJobOnANodeThatIsTakenAwayWaitsAgain) {
  Site site(2);
  site.Submit({NodesFor(1, 60)});
  site.Submit({{.resources = {.min_nodes = 1}, .sharing = Sharing::kExclusive}});
  const Schedule schedule =
      RunAhead(site.Copy(site.now()), SetUpOf(1), {.without_limit = absl::Hours(2)}).value();
  EXPECT_THAT(StartsIn(schedule), ElementsAre(Pair("2", 60)));
  EXPECT_EQ(FiguresOf(schedule).metrics.makespan, absl::Hours(3));
}

TEST(RecordedSchedule, ShowsWhatRunsUntilItsLimitAndWhatIsPlanned) {
  Site site = SiteWithThreeJobs();
  const absl::Time begin = site.now() - absl::Minutes(5);
  const std::vector<PlannedJob> plan = {
      {.id = JobId(2), .start = begin + absl::Hours(1), .node_list = "n[1-2]"}};
  std::vector<std::string> jobs;
  for (const ScheduledJob& job : RecordedSchedule(site.Copy(begin), SetUpOf(2), &plan).jobs) {
    jobs.push_back(
        absl::StrCat(job.id, job.role == ScheduledJob::Role::kPlanned ? " planned " : " ",
                     job.start / absl::Minutes(1), "-", job.end / absl::Minutes(1), "+",
                     job.time_left.value() / absl::Minutes(1), " on ", FormatCpuRanges(job.place)));
  }
  EXPECT_THAT(jobs, ElementsAre("1 0-5+55 on 0-1", "3 5-5+20 on 2-3", "2 planned 60-60+60 on 0-3"));
}

TEST(RecordedSchedule, GivesEachComponentItsOwnNodesAndPlansNoJobThatHasNone) {
  Site site(3);
  const absl::Time begin = site.now();
  site.Submit({NodesFor(3, 60)});
  site.Submit({NodesFor(1, 10), NodesFor(2, 10)});
  site.Submit({NodesFor(1, 10)});
  const absl::Time start = begin + absl::Hours(1);
  const std::vector<PlannedJob> plan = {{.id = JobId(2), .start = start, .node_list = "n[1-3]"},
                                        {.id = JobId(3), .start = start},
                                        {.id = JobId(4), .start = start}};
  std::vector<std::string> planned;
  for (const ScheduledJob& job : RecordedSchedule(site.Copy(begin), SetUpOf(3), &plan).jobs) {
    if (job.role != ScheduledJob::Role::kPlanned) continue;
    planned.push_back(absl::StrCat(job.id, " on ", FormatCpuRanges(job.place)));
  }
  EXPECT_THAT(planned, ElementsAre("2+0 on 0-1", "2+1 on 2-5"));
}

}  // namespace
}  // namespace hpcsched::sim
