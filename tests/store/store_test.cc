#include "store/store.h"

#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "os/file.h"
#include "store/database.h"

namespace hpcsched::store {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::shared_ptr<const BatchScript> ScriptWith(std::string text, std::string variable) {
  return std::make_shared<BatchScript>(
      BatchScript{.text = std::move(text), .environment = {std::move(variable)}});
}

Job StoredJob(uint32_t id, uint32_t user = 1000) {
  return {.id = JobId(id),
          .owner = std::make_shared<Identity>(Identity{.user = UserId(user)}),
          .request = std::make_shared<JobRequest>(JobRequest{.name = "job" + std::to_string(id)}),
          .submitted = absl::FromUnixSeconds(id * 100)};
}

Job EndedAt(Job job, int64_t seconds) {
  job.phase = Finished{.outcome = {.ended = absl::FromUnixSeconds(seconds)}};
  return job;
}

class StoreTest : public testing::Test {
 protected:
  StoreTest() { Reopen(); }
  ~StoreTest() override { os::RemoveTree(folder_).IgnoreError(); }

  StoredState Reopen() {
    store_.reset();
    store_ = OpenSqliteStore(folder_).value();
    StoredState state = store_->Load().value();
    term_ = store_->BeginTerm().value();
    return state;
  }

  void Commit(Changes changes) { ASSERT_EQ(store_->Commit({&changes, 1}), absl::OkStatus()); }

  // "id.run" of each record.
  std::vector<std::string> History(const HistoryScope& scope) {
    std::vector<std::string> runs;
    EXPECT_EQ(store_->OpenHistory().value()->ForEachRun(
                  scope,
                  [&](const Job& job) {
                    runs.push_back(std::to_string(job.id.value()) + "." +
                                   std::to_string(job.run_number.value()));
                    return true;
                  }),
              absl::OkStatus());
    return runs;
  }

  int64_t CountTexts() {
    return *Database::Open(path_, Database::Access::kRead)
                ->FindInteger("SELECT count(*) FROM texts")
                .value();
  }

  void Tamper(const std::string& sql) {
    store_.reset();
    Database database = Database::Open(path_, Database::Access::kWrite).value();
    database.AllowCheckpointOnClose();
    ASSERT_EQ(database.RunScript(sql), absl::OkStatus());
  }

  std::string FileBytes() {
    std::ostringstream bytes;
    bytes << std::ifstream(path_).rdbuf();
    return bytes.str();
  }

  // Why the store cannot be used. It also checks that the attempt changed nothing.
  std::string Refusal() {
    store_.reset();
    const std::string before = FileBytes();
    absl::Status status;
    {
      const absl::StatusOr<std::unique_ptr<Store>> opened = OpenSqliteStore(folder_);
      status = opened.ok() ? (*opened)->Load().status() : opened.status();
    }
    EXPECT_TRUE(FileBytes() == before);
    return std::string(status.message());
  }

  const std::string folder_ = os::MakeTemporaryDirectory("store").value();
  const std::string path_ = folder_ + "/store.db";
  std::unique_ptr<Store> store_;
  Term term_;
};

TEST_F(StoreTest, GivesBackTheLastRunOfEachLiveJob) {
  Job requeued = StoredJob(2);
  requeued.script = ScriptWith("#!/bin/sh", "A=1");
  Commit({.jobs = {StoredJob(1), EndedAt(requeued, 250), StoredJob(3)}, .last_job = JobId(3)});
  requeued.run_number = RunNumber(1);
  Commit({.jobs = {requeued}, .forgotten = {JobId(3)}, .nodes = {{.name = "n1", .drain = true}}});

  const StoredState state = Reopen();
  ASSERT_EQ(state.jobs.size(), 2);
  EXPECT_EQ(state.jobs[0].script, nullptr);
  EXPECT_EQ(state.jobs[1].run_id(), requeued.run_id());
  EXPECT_EQ(state.jobs[1].script->text, "#!/bin/sh");
  EXPECT_THAT(state.jobs[1].script->environment, ElementsAre("A=1"));
  EXPECT_EQ(state.cluster.last_job, JobId(3));
  ASSERT_EQ(state.nodes.size(), 1);
  EXPECT_TRUE(state.nodes[0].drain);
  EXPECT_THAT(History({}), ElementsAre("1.0", "2.0", "2.1", "3.0"));
}

TEST_F(StoreTest, TheLastJobIdOutlivesALaterClusterRecord) {
  Commit({.last_job = JobId(9)});
  Commit({.cluster = ClusterRecord{.reservations = {{.name = "maintenance"}}}});
  const StoredState state = Reopen();
  EXPECT_EQ(state.cluster.last_job, JobId(9));
  EXPECT_EQ(state.cluster.reservations.at(0).name, "maintenance");
}

TEST_F(StoreTest, KeepsItsIdAndRaisesItsEpoch) {
  const Term first = term_;
  Reopen();
  EXPECT_EQ(first.store_id.size(), 32);
  EXPECT_EQ(term_.store_id, first.store_id);
  EXPECT_GT(term_.epoch, first.epoch);
  EXPECT_NE(OpenSqliteStore(folder_ + "/other").value()->BeginTerm()->store_id, first.store_id);
}

TEST_F(StoreTest, KeepsEachScriptAndEnvironmentOnceUntilItsLastJobIsForgotten) {
  std::vector<Job> jobs = {StoredJob(1), StoredJob(2), StoredJob(3)};
  jobs[0].script = ScriptWith("#!a", "SAME=1");
  jobs[1].script = ScriptWith("#!a", "SAME=1");
  jobs[2].script = ScriptWith("#!b", "SAME=1");
  Commit({.jobs = jobs});
  Commit({.jobs = jobs});
  EXPECT_EQ(CountTexts(), 3);

  Commit({.forgotten = {JobId(1), JobId(3)}});
  EXPECT_EQ(CountTexts(), 2);
  EXPECT_EQ(store_->OpenHistory().value()->ScriptOf(JobId(2)).value()->text, "#!a");
  EXPECT_EQ(store_->OpenHistory().value()->ScriptOf(JobId(3)).value(), nullptr);

  jobs[2].id = JobId(4);
  Commit({.jobs = {jobs[2]}, .forgotten = {JobId(2)}});
  EXPECT_EQ(Reopen().jobs.at(0).script->text, "#!b");
  Commit({.forgotten = {JobId(4)}});
  EXPECT_EQ(CountTexts(), 0);
}

TEST_F(StoreTest, NarrowsHistoryByIdFamilyUserAndTime) {
  Job element = EndedAt(StoredJob(4, 2000), 450);
  element.array = ArrayPart{.array = JobId(2)};
  Commit({.jobs = {EndedAt(StoredJob(1), 150), StoredJob(2), EndedAt(StoredJob(3), 350), element}});

  EXPECT_THAT(History({.ids = {JobId(2), JobId(1), JobId(4)}}), ElementsAre("1.0", "2.0", "4.0"));
  EXPECT_THAT(History({.ids = {JobId(2)}, .after = JobId(2)}), ElementsAre("4.0"));
  EXPECT_THAT(History({.users = {UserId(2000)}}), ElementsAre("4.0"));
  EXPECT_THAT(History({.from = absl::FromUnixSeconds(350), .to = absl::FromUnixSeconds(399)}),
              ElementsAre("2.0", "3.0"));
  EXPECT_THAT(History({.after = JobId(3)}), ElementsAre("4.0"));
}

TEST_F(StoreTest, ListsTheLatestRecordOfEachStepWithTheBatchStepFirst) {
  const RunId run = {.job = JobId(1)};
  StepRecord step = {.run = run, .id = StepId::Numbered(StepNumber(0))};
  Commit({.steps = {step, {.run = run, .id = StepId::Batch()}, {.run = {.job = JobId(2)}}}});
  step.state = JobState::kFailed;
  Commit({.steps = {step}});

  const std::vector<StepRecord> steps = store_->OpenHistory().value()->StepsOf(run).value();
  ASSERT_EQ(steps.size(), 2);
  EXPECT_TRUE(steps[0].id.is_batch());
  EXPECT_EQ(steps[1].state, JobState::kFailed);
}

TEST_F(StoreTest, ACommitThatTheDiskCannotHoldFailsWholeAndKeepsEarlierOnes) {
  Commit({.jobs = {StoredJob(1)}});
  Changes large = {.jobs = {StoredJob(2), StoredJob(3)}};
  large.jobs[1].script = ScriptWith(std::string(4 << 20, '#'), "A=1");

  rlimit original = {};
  getrlimit(RLIMIT_FSIZE, &original);
  const rlimit small = {.rlim_cur = 1 << 20, .rlim_max = original.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const absl::Status outcome = store_->Commit({&large, 1});
  setrlimit(RLIMIT_FSIZE, &original);
  (void)std::signal(SIGXFSZ, handler);

  EXPECT_THAT(std::string(outcome.message()), HasSubstr(path_));
  EXPECT_EQ(Reopen().jobs.size(), 1);
}

TEST_F(StoreTest, RefusesASecondController) {
  const absl::Status second = OpenSqliteStore(folder_, absl::ZeroDuration()).status();
  EXPECT_TRUE(absl::IsAlreadyExists(second));
  EXPECT_THAT(std::string(second.message()), HasSubstr("process " + std::to_string(getpid())));
}

TEST_F(StoreTest, RefusesANewerFormat) {
  Tamper("PRAGMA user_version = 2");
  EXPECT_THAT(Refusal(), HasSubstr("has format 2, and this program reads only up to 1"));
}

TEST_F(StoreTest, NamesAJobWhoseRecordHasOneChangedByte) {
  Commit({.jobs = {StoredJob(6), StoredJob(7)}});
  store_.reset();
  std::string bytes = FileBytes();
  bytes[bytes.find("job7")] = 'm';
  std::ofstream(path_) << bytes;
  EXPECT_THAT(Refusal(), HasSubstr("store.db is damaged: job 7: its checksum is wrong"));
}

TEST_F(StoreTest, NamesAJobWhoseScriptIsMissing) {
  Job job = StoredJob(5);
  job.script = ScriptWith("#!a", "A=1");
  Commit({.jobs = {job}});
  Tamper("DELETE FROM texts");
  EXPECT_THAT(Refusal(), HasSubstr("the script of job 5: its record is missing"));
}

TEST_F(StoreTest, NeverTakesAnEmptiedCutOrForeignFileForANewStore) {
  store_.reset();
  const std::string whole = FileBytes();
  for (const std::string& bytes : {std::string(), whole.substr(0, 5000), std::string(9000, 'x')}) {
    std::ofstream(path_) << bytes;
    EXPECT_THAT(Refusal(), HasSubstr("store.db is damaged")) << bytes.size();
  }
}

}  // namespace
}  // namespace hpcsched::store
