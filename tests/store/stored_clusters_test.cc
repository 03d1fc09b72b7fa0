// The stores of every release, which fixtures/make wrote, open whole in this one.
#include <algorithm>
#include <string>
#include <vector>

#include "base/text_file.h"
#include "core/controller.h"
#include "os/file.h"
#include "store/copy.h"
#include "store/store_fixture.h"
#include "support/invariants.h"

namespace hpcsched::store {
namespace {

constexpr absl::string_view kFixtures = HPCSCHED_TESTS_DIR "/store/fixtures/";

std::vector<std::string> StoredReleases() {
  std::vector<std::string> names = os::ListDirectory(std::string(kFixtures)).value();
  std::erase(names, "make");
  return names;
}

template <typename Kind>
std::vector<std::string> NamesOf(const StoredState& state) {
  std::vector<std::string> names;
  for (const AccountingRecord& record : state.accounting) {
    if (const auto* entry = std::get_if<Kind>(&record.value)) names.push_back(entry->name);
  }
  return names;
}

class StoredClusterTest : public StoreFixture, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    location_ = folder_ = os::MakeTemporaryDirectory("store").value();
    ASSERT_EQ(WriteFile(folder_ + "/store.db", ReadFile(FileOf("store.db"), 1 << 24).value()),
              absl::OkStatus());
  }

  static std::string FileOf(absl::string_view name) {
    return absl::StrCat(kFixtures, GetParam(), "/", name);
  }
};

INSTANTIATE_TEST_SUITE_P(Releases, StoredClusterTest, testing::ValuesIn(StoredReleases()));

TEST_P(StoredClusterTest, HasItsJobsWithTheirScriptsAndHistory) {
  const auto jobs = Reopen().jobs;
  std::vector<std::string> rows;
  for (const Job& job : jobs) {
    rows.push_back(
        absl::StrCat(DisplayId(job), " ", job.request->name, " ", StateName(StateOf(job))));
  }
  ASSERT_THAT(rows, testing::ElementsAre("1 finished FAILED", "2 running RUNNING",
                                         "3 requeued PENDING", "4_[1,3,5,7,9%2] array PENDING",
                                         "5+0 components PENDING", "5+1 components PENDING"));
  EXPECT_EQ(OutcomeOf(jobs[0])->exit.code, 3);
  EXPECT_EQ(SummaryOf(jobs[1])->tres.node_list, "n[1-2]");
  EXPECT_EQ(RunOf(jobs[1])->steps.size(), 2);
  EXPECT_EQ(FormatDependencies(jobs[3].dependencies), "afterok:2(unfulfilled)");
  EXPECT_THAT(ScriptOf(4)->text, testing::HasSubstr("echo array"));
  EXPECT_THAT(ScriptOf(4)->environment, testing::Contains("FIXTURE=kept"));

  EXPECT_THAT(History({}), testing::ElementsAre("1.0", "2.0", "3.0", "3.1", "4.0", "5.0", "6.0"));
  EXPECT_EQ(store_->OpenHistory().value()->StepsOf(jobs[0].run_id()).value().size(), 2);
  EXPECT_EQ(CopyStore(location_, folder_ + "/copy", CopySource::kLive).value().damaged_records, 0);
}

TEST_P(StoredClusterTest, StartsAControllerWithAllThatWasSet) {
  const StoredState state = Reopen();
  EXPECT_EQ(state.cluster.last_job, JobId(6));
  EXPECT_EQ(state.cluster.reservations.at(0).name, "service");
  // So it neither exchanges its nodes nor follows the configuration.
  EXPECT_EQ(state.cluster.reservations.at(0).choice, NodeChoice::kNamed);
  EXPECT_EQ(state.nodes.at(2).reason.value().text, "fan");
  EXPECT_THAT(NamesOf<Account>(state), testing::Contains("physics"));
  EXPECT_THAT(NamesOf<Qos>(state), testing::Contains("short"));

  const std::unique_ptr<Controller> core =
      Controller::Create(LoadConfig(FileOf("slurm.conf")).value(), {}, state,
                         state.jobs.back().submitted)
          .value();
  EXPECT_EQ(hpcsched::core::CheckInvariants(core->state()), absl::OkStatus());
  EXPECT_NE(core->config()->FindPartition("extra"), nullptr);
  EXPECT_EQ(core->config()->nodes()[0].weight, 7);
}

}  // namespace
}  // namespace hpcsched::store
