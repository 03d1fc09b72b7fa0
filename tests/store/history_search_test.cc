#include <absl/strings/str_cat.h>

#include "store/store_fixture.h"

namespace hpcsched::store {
namespace {

class HistorySearch : public StoreFixture, public testing::WithParamInterface<Engine> {
 protected:
  void SetUp() override { Start(GetParam()); }

  void Archive(std::vector<Job> jobs) {
    std::vector<JobId> ids;
    for (const Job& job : jobs) ids.push_back(job.id);
    Commit({.jobs = std::move(jobs), .purged = std::move(ids)});
  }
};

Job ElementOfArray(uint32_t array, uint32_t id, uint32_t index) {
  Job job = EndedAt(StoredJob(id), int64_t{100} * id);
  job.array = ArrayPart{.array = JobId(array), .index = ArrayIndex(index)};
  return job;
}

TEST_P(HistorySearch, FindsRunsFarApartInOrderWithTheLiveOnesBetween) {
  Archive({EndedAt(StoredJob(1), 150), EndedAt(StoredJob(5000, 7), 500'050),
           EndedAt(StoredJob(9000), 900'050)});
  Archive({EndedAt(StoredJob(2, 7), 950'000)});
  Commit({.jobs = {StoredJob(3000), StoredJob(9500, 7)}});

  using testing::ElementsAre;
  EXPECT_THAT(History({}), ElementsAre("1.0", "2.0", "3000.0", "5000.0", "9000.0", "9500.0"));
  EXPECT_THAT(History({.users = {UserId(7)}}), ElementsAre("2.0", "5000.0", "9500.0"));
  EXPECT_THAT(History({.from = absl::FromUnixSeconds(900'051)}),
              ElementsAre("2.0", "3000.0", "9500.0"));
  EXPECT_THAT(History({.from = absl::FromUnixSeconds(151), .to = absl::FromUnixSeconds(500'000)}),
              ElementsAre("2.0", "3000.0", "5000.0"));
  EXPECT_THAT(History({.users = {UserId(7), UserId(1000)}, .after = JobId(3000)}),
              ElementsAre("5000.0", "9000.0", "9500.0"));
}

TEST_P(HistorySearch, APurgeTakesOnlyTheSpansThatAreEmpty) {
  Archive({EndedAt(StoredJob(1), 150), EndedAt(StoredJob(5000), 500'050),
           EndedAt(StoredJob(5001), 700'000)});
  Commit({.purge_before = absl::FromUnixSeconds(600'000)});
  for (int commits = 0; commits < 10 && store_->IsPurging(); ++commits) Commit({});
  EXPECT_THAT(History({}), testing::ElementsAre("5001.0"));
  EXPECT_EQ(Count("SELECT count(*) FROM run_spans"), 2);
}

TEST_P(HistorySearch, AnArrayIsFoundWholeOrByItsElements) {
  constexpr uint32_t kElements = 9000;
  std::vector<Job> jobs;
  for (uint32_t index = 0; index < kElements; ++index)
    jobs.push_back(ElementOfArray(1, 2 + index, index));
  Archive(std::move(jobs));

  const std::vector<std::string> all = History({.ids = {JobId(1)}});
  ASSERT_EQ(all.size(), kElements);
  EXPECT_EQ(all.back(), absl::StrCat(kElements + 1, ".0"));
  EXPECT_THAT(
      History({.ids = {JobId(1)}, .elements = IndexSet::Range(ArrayIndex(5), ArrayIndex(6))}),
      testing::ElementsAre("7.0", "8.0"));
  EXPECT_EQ(store_->OpenHistory().value()->EarliestArrayIn({.after = JobId(8000)}).value(),
            JobId(1));
}

INSTANTIATE_TEST_SUITE_P(Both, HistorySearch, testing::Values(Engine::kSqlite, Engine::kPostgres),
                         [](const auto& engine) {
                           return engine.param == Engine::kSqlite ? "Sqlite" : "Postgres";
                         });

}  // namespace
}  // namespace hpcsched::store
