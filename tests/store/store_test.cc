// What both kinds of store must do.
#include "store/store.h"

#include <string>
#include <vector>

#include "store/backend.h"
#include "store/copy.h"
#include "store/shared_records.h"
#include "store/store_fixture.h"

namespace hpcsched::store {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class StoreTest : public StoreFixture, public testing::WithParamInterface<Engine> {
 protected:
  void SetUp() override { Start(GetParam()); }
};

INSTANTIATE_TEST_SUITE_P(Both, StoreTest, testing::Values(Engine::kSqlite, Engine::kPostgres),
                         [](const auto& engine) {
                           return engine.param == Engine::kSqlite ? "Sqlite" : "Postgres";
                         });

TEST_P(StoreTest, GivesBackTheLastRunOfEachLiveJob) {
  Job requeued = StoredJob(2);
  Commit({.jobs = {StoredJob(1), EndedAt(requeued, 250), StoredJob(3)},
          .scripts = {{JobId(2), ScriptWith("#!/bin/sh", "A=1")}},
          .last_job = JobId(3)});
  requeued.run_number = RunNumber(1);
  Commit({.jobs = {requeued}, .purged = {JobId(3)}, .nodes = {{.name = "n1", .drain = true}}});

  const StoredState state = Reopen();
  ASSERT_EQ(state.jobs.size(), 2);
  EXPECT_EQ(ScriptOf(1), nullptr);
  EXPECT_EQ(state.jobs[1].run_id(), requeued.run_id());
  EXPECT_EQ(ScriptOf(2)->text, "#!/bin/sh");
  EXPECT_THAT(ScriptOf(2)->environment, ElementsAre("A=1"));
  EXPECT_EQ(state.cluster.last_job, JobId(3));
  ASSERT_EQ(state.nodes.size(), 1);
  EXPECT_TRUE(state.nodes[0].drain);
  EXPECT_THAT(History({}), ElementsAre("1.0", "2.0", "2.1", "3.0"));
}

TEST_P(StoreTest, TheLastJobIdOutlivesALaterClusterRecord) {
  Commit({.last_job = JobId(9)});
  Commit({.cluster = ClusterRecord{.reservations = {{.name = "maintenance"}}}});
  const StoredState state = Reopen();
  EXPECT_EQ(state.cluster.last_job, JobId(9));
  EXPECT_EQ(state.cluster.reservations.at(0).name, "maintenance");
}

TEST_P(StoreTest, KeepsItsIdAndRaisesItsEpoch) {
  const Term first = term_;
  Reopen();
  EXPECT_EQ(first.store_id.size(), 32);
  EXPECT_EQ(term_.store_id, first.store_id);
  EXPECT_GT(term_.epoch, first.epoch);
  location_ = folder_ + "/other";
  Reopen();
  EXPECT_NE(term_.store_id, first.store_id);
}

TEST_P(StoreTest, KeepsEachScriptAndEnvironmentOnceUntilItsLastJobIsForgotten) {
  std::vector<Job> jobs = {StoredJob(1), StoredJob(2), StoredJob(3)};
  Commit({.jobs = jobs,
          .scripts = {{JobId(1), ScriptWith("#!a", "SAME=1")},
                      {JobId(2), ScriptWith("#!a", "SAME=1")},
                      {JobId(3), ScriptWith("#!b", "SAME=1")}}});
  Commit({.jobs = jobs});
  EXPECT_EQ(Count("SELECT count(*) FROM texts"), 3);

  Commit({.purged = {JobId(1), JobId(3)}});
  EXPECT_EQ(Count("SELECT count(*) FROM texts"), 2);
  EXPECT_EQ(store_->OpenHistory().value()->ScriptOf(JobId(2)).value()->text, "#!a");
  EXPECT_EQ(store_->OpenHistory().value()->ScriptOf(JobId(3)).value(), nullptr);

  jobs[2].id = JobId(4);
  Commit({.jobs = {jobs[2]},
          .scripts = {{JobId(4), ScriptWith("#!b", "SAME=1")}},
          .purged = {JobId(2)}});
  Reopen();
  EXPECT_EQ(ScriptOf(4)->text, "#!b");
  Commit({.purged = {JobId(4)}});
  EXPECT_EQ(Count("SELECT count(*) FROM texts"), 0);
}

TEST_P(StoreTest, JobsThatDifferOnlyInTheirArgumentsShareAScript) {
  BatchScript script = {
      .text = "#!a", .environment = {"A=1"}, .limits = {{.resource = 1, .soft = 2}}, .umask = 7};
  std::vector<Job> jobs = {StoredJob(1), StoredJob(2), StoredJob(3), StoredJob(4)};
  std::vector<NewScript> scripts;
  for (const Job& job : jobs) {
    if (job.id == JobId(4)) script.limits[0].resource = 2;
    scripts.push_back({job.id, std::make_shared<BatchScript>(script)});
    script.arguments.push_back(job.request->name);
  }
  Commit({.jobs = jobs, .scripts = scripts});
  EXPECT_EQ(Count("SELECT count(*) FROM texts"), 3);
  Reopen();
  // A changed request is a new submission, which must still have the arguments.
  jobs[3].request = std::make_shared<JobRequest>();
  Commit({.jobs = {jobs[3]}});
  for (const auto& [job, source] : scripts)
    EXPECT_TRUE(*ScriptOf(job.value()) == *std::get<0>(source)) << job.value();
}

// So many are read through two connections, and their arguments stay in the store.
TEST_P(StoreTest, ADeepQueueComesBackWithEachJobsOwnRequestAndArguments) {
  constexpr uint32_t kJobs = 1001;
  Changes changes;
  for (uint32_t id = 1; id <= kJobs; ++id) {
    changes.jobs.push_back(StoredJob(id, 1000 + (id % 3)));
    changes.scripts.push_back({JobId(id), std::make_shared<BatchScript>(BatchScript{
                                              .text = "#!a", .arguments = {std::to_string(id)}})});
  }
  Commit(changes);
  const StoredState state = Reopen();
  ASSERT_EQ(state.jobs.size(), kJobs);
  for (const Job& job : state.jobs) {
    EXPECT_EQ(job.request.name(), "job" + std::to_string(job.id.value()));
    EXPECT_EQ(job.owner->user, UserId(1000 + (job.id.value() % 3)));
  }
  Job requeued = state.jobs[6];
  requeued.run_number = RunNumber(1);
  Commit({.jobs = {EndedAt(state.jobs[6], 900), requeued, EndedAt(state.jobs[7], 900)},
          .purged = {JobId(8)}});
  EXPECT_EQ(Count("SELECT count(*) FROM submissions"), kJobs - 1);
  EXPECT_EQ(Count("SELECT count(*) FROM run_texts WHERE arguments IS NOT NULL"), 1);
  EXPECT_THAT(ScriptOf(7)->arguments, testing::ElementsAre("7"));
  Tamper("DELETE FROM submissions WHERE id = 500");
  EXPECT_THAT(Refusal(), testing::HasSubstr("job 500: its record is missing"));
}

TEST_P(StoreTest, AnElementKeepsItsArraysScriptAfterTheArrayIsForgotten) {
  const auto script =
      std::make_shared<const BatchScript>(BatchScript{.text = "#!a", .arguments = {"x"}});
  Commit({.jobs = {StoredJob(1), StoredJob(2)},
          .scripts = {{JobId(1), script}, {JobId(2), JobId(1)}},
          .purged = {JobId(1)}});
  Reopen();
  Commit({.jobs = {StoredJob(3)}, .scripts = {{JobId(3), JobId(2)}}, .purged = {JobId(2)}});
  EXPECT_TRUE(*ScriptOf(3) == *script);
}

TEST_P(StoreTest, JobsSubmittedAlikeShareASubmissionUntilTheLastHasChangedOrGone) {
  std::vector<Job> jobs(3, StoredJob(1));
  jobs[1].id = JobId(2);
  jobs[2].id = JobId(3);
  Commit({.jobs = jobs});
  EXPECT_EQ(Count("SELECT count(*) FROM submissions"), 1);
  Commit({.jobs = {StoredJob(2)}, .purged = {JobId(1)}});
  EXPECT_EQ(Count("SELECT count(*) FROM submissions"), 2);
  EXPECT_EQ(Reopen().jobs.at(0).request->name, "job2");
  Commit({.jobs = {StoredJob(3)}, .purged = {JobId(2), JobId(3)}});
  EXPECT_EQ(Count("SELECT count(*) FROM submissions"), 0);
  std::vector<std::string> names;
  const auto note = [&](const Job& job) {
    names.push_back(job.request->name);
    return true;
  };
  ASSERT_EQ(store_->OpenHistory().value()->ForEachRun({}, note), absl::OkStatus());
  EXPECT_THAT(names, ElementsAre("job1", "job2", "job3"));
}

TEST_P(StoreTest, ARunHasItsAllocationAndTheLatestOfItsStepsUntilItIsOver) {
  const Job job = RunningOn(StoredJob(1), 3);
  std::vector<Step> steps = {StepOn(job.run_id(), 0, 3), StepOn(job.run_id(), 1, 2),
                             StepOn(job.run_id(), 2, 1)};
  steps[0].record.id = StepId::Batch();
  Commit({.jobs = {job}, .running_steps = steps});
  steps[2].killed = true;
  steps[2].layout = steps[1].layout;
  Commit({.jobs = {job},
          .running_steps = {steps[2]},
          .ended_steps = {{job.run_id(), steps[1].record.id}}});

  const hpcsched::Run run = *RunOf(Reopen().jobs.at(0));
  EXPECT_EQ(run.allocation->nodes.size(), 3);
  ASSERT_EQ(run.steps.size(), 2);
  EXPECT_TRUE(run.steps[0].record.id.is_batch());
  EXPECT_TRUE(run.steps[1].killed);
  EXPECT_EQ(run.steps[1].layout->nodes.size(), 2);
  Commit({.jobs = {EndedAt(job, 150)}});
  EXPECT_EQ(Count("SELECT count(*) FROM live_parts"), 0);
}

TEST_P(StoreTest, NamesARunThatLacksAPart) {
  const Job job = RunningOn(StoredJob(4), 1);
  Commit({.jobs = {job}, .running_steps = {StepOn(job.run_id(), 0, 1)}});
  Tamper("DELETE FROM live_parts WHERE part = 4");
  EXPECT_THAT(Refusal(), HasSubstr("job 4: a part of its run is missing"));
  Tamper("DELETE FROM live_parts");
  EXPECT_THAT(Refusal(), HasSubstr("job 4: a part of its run is missing"));
}

TEST_P(StoreTest, ARequeuedJobTakesAllItsRunsToHistoryAndLetsGoOfItsScript) {
  Job job = StoredJob(2);
  Commit({.jobs = {StoredJob(1), EndedAt(job, 250), StoredJob(3), StoredJob(4)},
          .scripts = {{job.id, ScriptWith("#!a", "A=1")}}});
  job.run_number = RunNumber(1);
  Commit({.jobs = {job}});
  Reopen();
  Commit({.purged = {JobId(4), JobId(2), JobId(1)}});
  EXPECT_EQ(Count("SELECT count(*) FROM texts"), 0);
  EXPECT_EQ(Reopen().jobs.at(0).id, JobId(3));
  EXPECT_THAT(History({}), ElementsAre("1.0", "2.0", "2.1", "3.0", "4.0"));
}

TEST_P(StoreTest, FindsTheForgottenJobOfARepeatedSubmissionAsFarBackAsItHasWaited) {
  Changes past;
  for (const uint32_t id : {1, 2, 3, 20'000, 20'001, 20'002}) {
    Job& job = past.jobs.emplace_back(StoredJob(id));
    job.created_by = RequestId(UINT64_MAX - std::min(id, 20'001U));
    if (id > 20'000) job.array = ArrayPart{.array = JobId(20'001)};
    past.purged.push_back(job.id);
  }
  Commit(past);
  const auto find = [&](uint32_t id, int64_t age, uint32_t user = 1000) {
    const Repetition request = {RequestId(UINT64_MAX - id), UserId(user), absl::Seconds(age)};
    return store_->OpenHistory().value()->FindPurged(request).value();
  };
  EXPECT_EQ(find(20'001, 0), JobId(20'001));
  EXPECT_EQ(find(20'000, 0), JobId(20'000));
  EXPECT_EQ(find(20'000, 0, /*user=*/2000), std::nullopt);
  EXPECT_EQ(find(1, 2'000'000), JobId(1));
  EXPECT_EQ(find(1, 1000), std::nullopt);
  EXPECT_EQ(find(4, INT64_MAX), std::nullopt);
}

TEST_P(StoreTest, NarrowsHistoryByIdFamilyUserAndTime) {
  Job element = EndedAt(StoredJob(4, 2000), 450);
  element.array = ArrayPart{.array = JobId(2)};
  Commit({.jobs = {EndedAt(StoredJob(1), 150), StoredJob(2), EndedAt(StoredJob(3), 350), element},
          .purged = {JobId(1), JobId(4)}});

  EXPECT_THAT(History({.ids = {JobId(2), JobId(1), JobId(4)}}), ElementsAre("1.0", "2.0", "4.0"));
  EXPECT_THAT(History({.ids = {JobId(2)}, .after = JobId(2)}), ElementsAre("4.0"));
  EXPECT_THAT(History({.users = {UserId(2000)}}), ElementsAre("4.0"));
  EXPECT_THAT(History({.from = absl::FromUnixSeconds(350), .to = absl::FromUnixSeconds(399)}),
              ElementsAre("2.0", "3.0"));
  EXPECT_THAT(History({.after = JobId(3)}), ElementsAre("4.0"));
}

TEST_P(StoreTest, ListsTheLatestRecordOfEachStepWithTheBatchStepFirst) {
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

TEST_P(StoreTest, ScriptsAreStillSharedAndCountedAfterARestart) {
  std::vector<Job> jobs = {StoredJob(1), StoredJob(2), StoredJob(3)};
  const std::vector<NewScript> scripts = {{JobId(1), ScriptWith("#!a", "A=1")},
                                          {JobId(2), ScriptWith("#!a", "A=2")},
                                          {JobId(3), ScriptWith("#!b", "A=1")}};
  Commit({.jobs = jobs, .scripts = scripts});
  Reopen();
  for (const auto& [job, source] : scripts)
    EXPECT_TRUE(*ScriptOf(job.value()) == *std::get<0>(source));
  Commit({.jobs = {StoredJob(4)}, .scripts = {{JobId(4), ScriptWith("#!b", "A=2")}}});
  EXPECT_EQ(Count("SELECT count(*) FROM texts"), 4);
  Commit({.purged = {JobId(1), JobId(2), JobId(3)}});
  EXPECT_EQ(Count("SELECT count(*) FROM texts"), 2);
  Reopen();
  EXPECT_THAT(ScriptOf(4)->environment, ElementsAre("A=2"));
}

TEST_P(StoreTest, APurgeTakesOldForgottenRunsWithTheirStepsOverSeveralCommits) {
  Changes past;
  for (uint32_t id = 1; id <= 1300; ++id) {
    past.jobs.push_back(EndedAt(StoredJob(id), id == 2 ? 999'999 : id * 100));
    past.steps.push_back({.run = {.job = JobId(id)}});
    if (id != 1) past.purged.push_back(JobId(id));
  }
  Commit(past);
  Commit({.purge_before = absl::FromUnixSeconds(1299 * 100)});
  EXPECT_TRUE(store_->IsPurging());
  while (store_->IsPurging()) Commit({});

  EXPECT_THAT(History({}), ElementsAre("1.0", "2.0", "1299.0", "1300.0"));
  EXPECT_EQ(Count("SELECT count(*) FROM steps"), 4);
  EXPECT_EQ(Count("SELECT count(*) FROM run_records"), 3);
  EXPECT_EQ(Reopen().jobs.size(), 1);
}

TEST_P(StoreTest, ReplacesAndRemovesRecordsOfAccountingByKey) {
  Commit({.accounting = {{"a", Account{.name = "old"}}, {"b", Account{.name = "gone"}}}});
  Commit({.accounting = {{"a", Account{.name = "new"}}}, .accounting_removed = {"b"}});
  const StoredState state = Reopen();
  ASSERT_EQ(state.accounting.size(), 1);
  EXPECT_EQ(std::get<Account>(state.accounting[0].value).name, "new");
}

TEST_P(StoreTest, UsersBytesStayBytes) {
  const std::string awkward("'); DROP TABLE runs; -- \\x00 ?1 $1 \0\xff", 37);
  Commit({.jobs = {StoredJob(1)},
          .scripts = {{JobId(1), ScriptWith(awkward, awkward)}},
          .nodes = {{.name = awkward}}});
  const StoredState state = Reopen();
  EXPECT_EQ(ScriptOf(1)->text, awkward);
  EXPECT_EQ(state.nodes.at(0).name, awkward);
}

TEST_P(StoreTest, ACommitAndASearchMayBeLargerThanOneMessage) {
  Changes many;
  for (uint32_t id = 1; id <= 2000; ++id) many.jobs.push_back(StoredJob(id));
  many.scripts = {{JobId(2000), ScriptWith(std::string(4 << 20, '#'), "A=1")}};
  Commit(many);
  EXPECT_EQ(History({}).size(), 2000);
  Reopen();
  EXPECT_EQ(ScriptOf(2000)->text.size(), 4 << 20);
  Tamper("UPDATE live_runs SET record = ?2 WHERE run >> 31 = ?1", {int64_t{500}, ""});
  EXPECT_THAT(Refusal(), HasSubstr("job 500: its record is missing"));
}

TEST_P(StoreTest, ASearchSeesOneMomentAndDelaysNoCommit) {
  Commit({.jobs = {StoredJob(1), StoredJob(2)}});
  const std::unique_ptr<HistorySource> history = store_->OpenHistory().value();
  const RunId second = {.job = JobId(2)};
  const auto commit_and_look = [&](const Job&) {
    Commit({.steps = {{.run = second}}});
    EXPECT_EQ(history->StepsOf(second).value().size(), 0);
    return true;
  };
  EXPECT_EQ(history->ForEachRun({}, commit_and_look), absl::OkStatus());
  EXPECT_EQ(history->StepsOf(second).value().size(), 1);
}

TEST_P(StoreTest, AFailedCommitStoresNoPartOfItself) {
  Tamper("DROP TABLE steps");
  Reopen();
  Changes doomed = {.steps = {{}}, .last_job = JobId(1000)};
  for (uint32_t id = 1; id <= 1000; ++id) doomed.jobs.push_back(StoredJob(id));
  EXPECT_THAT(std::string(store_->Commit({&doomed, 1}).message()), HasSubstr("is damaged"));
  EXPECT_EQ(Reopen().cluster.last_job, std::nullopt);
  EXPECT_THAT(History({}), ElementsAre());
}

TEST_P(StoreTest, RefusesASecondControllerUntilTheFirstIsGone) {
  const absl::Status second = OpenStore(location_, WaitAtMost(absl::ZeroDuration())).status();
  EXPECT_TRUE(absl::IsAlreadyExists(second));
  EXPECT_THAT(std::string(second.message()), HasSubstr("another controller"));
  const auto close_the_first = [&](const absl::Status&) {
    store_.reset();
    return true;
  };
  EXPECT_EQ(OpenStore(location_, close_the_first).status(), absl::OkStatus());
}

TEST_P(StoreTest, RefusesANewerFormat) {
  Tamper("UPDATE store SET format = 3");
  EXPECT_THAT(Refusal(), HasSubstr("has format 3, and this program reads only up to 2"));
  EXPECT_TRUE(absl::IsFailedPrecondition(
      CopyStore(location_, folder_ + "/copy", CopySource::kLive).status()));
}

TEST_P(StoreTest, NamesAJobWhoseScriptIsMissing) {
  Commit({.jobs = {StoredJob(5)}, .scripts = {{JobId(5), ScriptWith("#!a", "A=1")}}});
  Tamper("DELETE FROM texts");
  EXPECT_THAT(Refusal(), HasSubstr("the script of job 5: its record is missing"));
}

TEST_P(StoreTest, ChecksTheTextsPastItsLimitOnlyAsTheyAreRead) {
  Commit({.jobs = {StoredJob(1)}, .scripts = {{JobId(1), ScriptWith("#!a", "A=1")}}});
  const std::unique_ptr<Backend> backend = BackendAt(location_).value();
  const std::unique_ptr<Database> reader = backend->OpenReader().value();
  SharedRecords texts(kTextsTable);
  ASSERT_EQ(reader->Read([&] { return texts.LoadSome(*reader, 1); }), absl::OkStatus());
  EXPECT_TRUE(absl::IsDataLoss(texts.Retain(2)));
  EXPECT_EQ(texts.RetainLoaded(1), absl::OkStatus());
  EXPECT_EQ(texts.RetainLoaded(2), absl::OkStatus());
  EXPECT_TRUE(absl::IsDataLoss(texts.RetainLoaded(3)));
}

TEST_P(StoreTest, NamesADamagedJobOrNode) {
  Commit({.jobs = {StoredJob(1)}, .nodes = {{.name = "n7"}}});
  Tamper("UPDATE live_runs SET record = ?1", {"rubbish"});
  EXPECT_THAT(Refusal(), HasSubstr("is damaged: job 1: its checksum is wrong"));
  Tamper("UPDATE records SET record = ?1", {"rubbish"});
  EXPECT_THAT(Refusal(), HasSubstr("is damaged: the record 'node n7': its checksum is wrong"));
}

TEST_P(StoreTest, NoticesALiveJobThatHasVanished) {
  Commit({.jobs = {StoredJob(1), StoredJob(2)}});
  Tamper("DELETE FROM live_runs WHERE run >> 31 = 2");
  EXPECT_THAT(Refusal(), HasSubstr("it lists 1 live jobs, and should have 2"));
}

TEST_P(StoreTest, DamagedHistoryIsNamedByASearchAndByABackupAndStopsNeither) {
  Commit({.jobs = {EndedAt(StoredJob(3), 400)}, .purged = {JobId(3)}});
  Tamper("UPDATE run_records SET record = ?1", {"rubbish"});
  Reopen();
  const absl::Status search =
      store_->OpenHistory().value()->ForEachRun({}, [](const Job&) { return true; });
  EXPECT_THAT(std::string(search.message()), HasSubstr("is damaged: job 3"));
  const CopyReport report = CopyStore(location_, folder_ + "/copy", CopySource::kLive).value();
  EXPECT_EQ(report.damaged_records, 1);
  EXPECT_EQ(report.first_damage, "a record of job 3");
}

TEST_P(StoreTest, ABackupOfALiveStoreRestoresAllOfItUnderAHigherEpoch) {
  Commit({.jobs = {EndedAt(StoredJob(1), 150), StoredJob(2)},
          .scripts = {{JobId(2), ScriptWith("#!a", "A=1")}},
          .steps = {{.run = {.job = JobId(1)}}},
          .purged = {JobId(1)},
          .nodes = {{.name = "n1"}},
          .last_job = JobId(2)});
  const std::string backup = folder_ + "/backup";
  const CopyReport report = CopyStore(location_, backup, CopySource::kLive).value();
  EXPECT_EQ(report.live_jobs, 1);
  EXPECT_EQ(report.runs, 2);
  Commit({.jobs = {StoredJob(3)}});
  Reopen();
  const Term last = term_;
  store_.reset();
  EXPECT_TRUE(absl::IsAlreadyExists(CopyStore(backup, location_, CopySource::kStopped).status()));

  if (GetParam() == Engine::kPostgres) {
    Tamper("DROP SCHEMA hpcsched CASCADE");
  } else {
    location_ = folder_ + "/restored";
  }
  ASSERT_EQ(CopyStore(backup, location_, CopySource::kStopped).status(), absl::OkStatus());
  const StoredState state = Reopen();
  EXPECT_EQ(term_.store_id, last.store_id);
  EXPECT_GT(term_.epoch, last.epoch);
  EXPECT_EQ(state.cluster.last_job, JobId(2));
  EXPECT_TRUE(state.cluster.backed_up);
  EXPECT_EQ(state.nodes.size(), 1);
  EXPECT_EQ(ScriptOf(2)->text, "#!a");
  EXPECT_THAT(History({}), ElementsAre("1.0", "2.0"));
  EXPECT_EQ(store_->OpenHistory().value()->StepsOf({.job = JobId(1)}).value().size(), 1);
}

TEST_P(StoreTest, AMovedStoreIsNoBackupButTheOneLeftBehindIs) {
  Commit({.jobs = {StoredJob(1)}});
  store_.reset();
  const std::string old = std::exchange(location_, folder_ + "/moved");
  EXPECT_FALSE(CopyStore(old, location_, CopySource::kStopped).value().backed_up);
  EXPECT_FALSE(Reopen().cluster.backed_up);
  store_.reset();
  EXPECT_EQ(CopyStore(location_, folder_ + "/snapshot", CopySource::kOutdated).value().backed_up,
            absl::FromUnixSeconds(100));
  EXPECT_FALSE(CopyStore(location_, folder_ + "/back", CopySource::kStopped).value().backed_up);
  location_ = old;
  EXPECT_TRUE(Reopen().cluster.backed_up);
}

TEST_P(StoreTest, ABackupOfTheFirstReleaseIsKnownByItsEpoch) {
  constexpr int64_t kTaken = 1'700'000'000;
  Commit({.jobs = {StoredJob(1)}});
  Tamper("UPDATE store SET epoch = ?1", {kTaken});
  EXPECT_EQ(CopyStore(location_, folder_ + "/copy", CopySource::kStopped).value().backed_up,
            absl::FromUnixSeconds(kTaken));
}

TEST_P(StoreTest, MailsAreKeptInOrderUntilTheyAreRemovedAndAreNoHistory) {
  Commit({.mail = {{.subject = "a", .number = 1}, {.subject = "b", .number = 2}}});
  Commit({.mail = {{.subject = "c", .number = 10}},
          .mail_removed = {2},
          .purge_before = absl::FromUnixSeconds(1000)});
  EXPECT_THAT(Reopen().mail, ElementsAre(testing::Field(&Mail::subject, "a"),
                                         testing::Field(&Mail::subject, "c")));
  EXPECT_THAT(History({}), testing::IsEmpty());
}

}  // namespace
}  // namespace hpcsched::store
