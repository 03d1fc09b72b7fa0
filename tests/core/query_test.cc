#include <algorithm>
#include <memory>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/operator.h"
#include "core/query/answer.h"
#include "core/query/metrics.h"

namespace hpcsched::test {
namespace {

Job DrawnJob(uint32_t id, std::mt19937& random) {
  const auto word = [&](uint32_t choices) { return std::to_string(random() % choices); };
  JobRequest request{.name = word(500), .partitions = {word(4)}, .account = word(20)};
  if (random() % 10 == 0) request.partitions.push_back(word(4));
  Job job{.id = JobId(id),
          .owner = std::make_shared<Identity>(Identity{.user = UserId(random() % 50)}),
          .request = std::make_shared<JobRequest>(request)};
  if (random() % 100 == 0) job.phase = Finished{};
  return job;
}

JobFilter DrawnFilter(std::mt19937& random) {
  const auto sometimes = [&] { return random() % 3 == 0; };
  const auto word = [&](uint32_t choices) { return std::to_string(random() % choices); };
  JobFilter filter;
  if (sometimes()) filter.names = {word(500), word(500)};
  if (sometimes()) filter.partitions = {word(5)};
  if (sometimes()) filter.accounts = {word(20)};
  if (sometimes()) filter.users = {UserId(random() % 50)};
  if (sometimes()) filter.states = {sometimes() ? JobState::kCompleted : JobState::kPending};
  return filter;
}

bool PlainlyPasses(const Job& job, const JobFilter& filter) {
  const auto has = [](const auto& list, const auto& value) {
    return list.empty() || std::ranges::count(list, value) > 0;
  };
  return has(filter.names, job.request->name) && has(filter.accounts, job.request->account) &&
         has(filter.users, job.owner->user) && has(filter.states, StateOf(job)) &&
         std::ranges::any_of(job.request->partitions,
                             [&](const std::string& name) { return has(filter.partitions, name); });
}

std::vector<JobId> Listed(const Snapshot& snapshot, JobsQuery query, UserId user = kRoot) {
  const Identity caller{.user = user};
  std::vector<JobId> ids;
  do {
    const auto page = std::get<JobList>(Answer(query, {.snapshot = snapshot, .caller = caller}));
    for (const JobRow& row : page.jobs) ids.push_back(row.id);
    query.after = page.more;
  } while (query.after);
  return ids;
}

TEST(Queries, SkippingByDigestsFindsWhatAPlainScanFindsAsJobsChange) {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must replay.
  Snapshot snapshot = *Operator().controller().TakeSnapshot();
  JobTable table;
  for (int round = 0; round < 20; ++round) {
    for (int change = 0; change < 300; ++change) {
      const Job job = DrawnJob(1 + (random() % 3000), random);
      if (table.Find(job.id) == nullptr) {
        table.Insert(Job(job));
      } else if (random() % 4 == 0) {
        table.Erase(job.id);
      } else {
        table.Change(job.id) = job;
      }
    }
    snapshot.jobs = table.Snapshot();
    for (int question = 0; question < 10; ++question) {
      const JobFilter filter = DrawnFilter(random);
      std::vector<JobId> expected;
      table.ForEach([&](const Job& job) {
        if (PlainlyPasses(job, filter)) expected.push_back(job.id);
      });
      ASSERT_EQ(Listed(snapshot, {.filter = filter}), expected) << round << " " << question;
    }
  }
}

TEST(JobTable, ASharedRecordStaysAsItWasAndIsCopiedOnlyWhileItIsHeld) {
  JobTable table;
  table.Insert({.id = JobId(300), .priority = 1});
  std::shared_ptr<const Job> shared = table.Share(JobId(300));
  Job& changed = table.Change(JobId(300));
  changed.priority = 2;
  EXPECT_EQ(shared->priority, 1);
  shared = table.Share(JobId(300));
  EXPECT_EQ(shared->priority, 2);
  shared.reset();
  EXPECT_EQ(&table.Change(JobId(300)), &changed);
}

TEST(Queries, PagesTogetherHoldEveryJobOnce) {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must replay.
  Snapshot snapshot = *Operator().controller().TakeSnapshot();
  JobTable table;
  std::vector<JobId> ids;
  for (uint32_t id = 1; id <= 4500; ++id) ids.push_back(table.Insert(DrawnJob(id, random)).id);
  snapshot.jobs = table.Snapshot();
  EXPECT_EQ(Listed(snapshot, {.detail = JobDetailLevel::kRecord}), ids);
}

TEST(Queries, JobsThatAreAlikeSayWhatTheirOwnRowsWould) {
  Operator cluster;
  for (int number = 0; number < 24; ++number) {
    JobRequest request = WholeNodes(1 + (number % 2), absl::Hours(1 + (number % 3)));
    request.name = "job" + std::to_string(number);
    request.hold = number % 5 == 4;
    cluster.Submit(request, number < 12 ? kUser : kOtherUser);
  }
  cluster.Pass(absl::Seconds(1));
  const auto snapshot = cluster.controller().TakeSnapshot();
  const Identity caller;
  const auto ask = [&](bool alike) {
    return std::get<JobList>(
        Answer(JobsQuery{.alike = alike}, {.snapshot = *snapshot, .caller = caller}));
  };
  const JobList rows = ask(false);
  const AlikeJobs alike = ask(true).alike;
  EXPECT_EQ(alike.jobs.size(), std::ranges::count(rows.jobs, JobState::kPending, &JobRow::state));
  EXPECT_LT(alike.models.size(), alike.jobs.size());
  const auto rest = [](const JobRow& row) {
    return std::tie(row.user, row.state, row.reason, row.nodes, row.cpus, row.run_time,
                    row.time_limit, row.partition, row.node_list, row.cause);
  };
  for (const AlikeJob& job : alike.jobs) {
    const JobRow& row = rows.jobs.at(job.id.value() - 1);
    EXPECT_TRUE(rest(alike.models.at(job.model)) == rest(row)) << row.name;
    EXPECT_EQ(alike.names.substr(job.name_begin, job.name_size), row.name);
    EXPECT_EQ(job.priority, row.priority);
    EXPECT_EQ(job.start, row.start.value_or(absl::InfiniteFuture()));
  }
}

TEST(Queries, AnArraysIdFindsItsElementsAndAnElementsOwnIdFindsItAlone) {
  Operator cluster;
  const JobId array = cluster.Submit({.array = "0-9%2"});
  const JobId element = cluster.Element(array, 1);
  cluster.Submit();
  const auto snapshot = cluster.controller().TakeSnapshot();
  EXPECT_EQ(Listed(*snapshot, {.filter = {.ids = {{.id = array}}}}).size(), 3);
  EXPECT_THAT(Listed(*snapshot, {.filter = {.ids = {{.id = element}, {.id = JobId(99)}}}}),
              ::testing::ElementsAre(element));
}

TEST(Metrics, CountElementsNodesAndResources) {
  Operator cluster;
  cluster.Submit({.resources = {.gres = {{.count = 2}}}, .array = "0-9"});
  const Identity nobody;
  const std::string text =
      MetricsText({.snapshot = *cluster.controller().TakeSnapshot(), .caller = nobody});
  for (const char* line : {"hpcsched_jobs{partition=\"main\",state=\"pending\"} 8\n",
                           "hpcsched_jobs{partition=\"main\",state=\"running\"} 2\n",
                           "hpcsched_nodes{state=\"mixed\"} 2\n",
                           "hpcsched_resources_allocated{resource=\"gres/gpu\"} 4\n",
                           "hpcsched_jobs_submitted_total 10\n"}) {
    EXPECT_THAT(text, ::testing::HasSubstr(line));
  }
}

}  // namespace
}  // namespace hpcsched::test
