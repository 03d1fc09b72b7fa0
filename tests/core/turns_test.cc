// A change of more jobs than one turn takes, with other calls in between.
#include <memory>
#include <string>
#include <utility>
#include <variant>

#include <gtest/gtest.h>

#include "core/operator.h"

namespace hpcsched::test {
namespace {

// A controller that changes two records in a turn, and plans only when it is told to.
class Turns : public testing::Test {
 protected:
  Turns() {
    ControllerOptions options;
    options.has_node_daemons = options.has_clients = options.plans_between_passes = false;
    options.jobs_per_turn = 2;
    core_ =
        Controller::Create(Operator().controller().config(), std::move(options), {}, now_).value();
  }

  Controller& core() { return *core_; }
  void Wait(absl::Duration time) { now_ += time; }

  void Begin(Request request) {
    Call call;
    call.peer = PeerId(1);
    call.id = RequestId(++calls_);
    call.caller = caller_;
    call.request = std::move(request);
    core_->Handle(std::move(call), now_);
  }
  void Begin(JobAction action, absl::string_view ids) {
    Begin(JobActionRequest{.filter = {.ids = ParseJobSelectors(ids).value()}, .action = action});
  }
  void SubmitJobs(int count) {
    for (int i = 0; i < count; ++i) Begin(Batch({}));
  }
  void Continue() { core_->ContinueCalls(now_); }
  void Finish() {
    while (core_->HasUnfinishedCalls()) Continue();
  }

  // A letter for each record: W if it waits, H if it is held, C if it is cancelled, or else R.
  std::string Records() const {
    std::string letters;
    for (JobId id(1); core_->FindJob(id) != nullptr; id = id.next()) {
      const Job& job = *core_->FindJob(id);
      if (std::holds_alternative<Pending>(job.phase)) {
        letters += job.hold == Hold::kNone ? 'W' : 'H';
      } else {
        letters += StateOf(job) == JobState::kCancelled ? 'C' : 'R';
      }
    }
    return letters;
  }

 private:
  absl::Time now_ = absl::FromUnixSeconds(1'700'000'000);
  std::shared_ptr<const Identity> caller_ =
      std::make_shared<const Identity>(Identity{.user = UserId(0), .group = GroupId(0)});
  uint64_t calls_ = 0;
  std::unique_ptr<Controller> core_;
};

TEST_F(Turns, ReachElementsThatAreSplitOffANamedArrayMeanwhile) {
  SubmitJobs(2);
  Begin(Batch({.array = "1-5"}));
  Begin(JobAction::kCancel, "1,2,3");
  ASSERT_EQ(Records(), "CCW");
  Begin(JobAction::kUserHold, "3_2");
  Finish();
  EXPECT_EQ(Records(), "CCCC");
}

TEST_F(Turns, TakeASelectedArrayBeforeItCanBeSplit) {
  SubmitJobs(3);
  Begin(Batch({.array = "1-5"}));
  Begin(JobActionRequest{.filter = {.users = {UserId(0)}}, .action = JobAction::kUserHold});
  EXPECT_EQ(Records(), "HWWH");
  SubmitJobs(1);
  Finish();
  EXPECT_EQ(Records(), "HHHHW");
}

TEST_F(Turns, DoNotPartAHeterogeneousJob) {
  SubmitJobs(1);
  SubmitRequest pair = Batch({});
  pair.components.emplace_back();
  Begin(std::move(pair));
  SubmitJobs(1);
  Begin(JobAction::kUserHold, "1,2,4");
  EXPECT_EQ(Records(), "HHHW");
}

TEST_F(Turns, LetNoPassBeginDuringAHold) {
  SubmitJobs(4);
  Begin(JobAction::kUserHold, "1,2,3");
  EXPECT_FALSE(core().WantsPlan());
  Finish();
  EXPECT_TRUE(core().WantsPlan());
}

TEST_F(Turns, OfHoldsThatKeepOverlappingLetPassesBeginAgain) {
  SubmitJobs(4);
  Begin(JobAction::kUserHold, "1,2,3");
  for (const bool passes : {false, true}) {
    Wait(absl::Seconds(6));
    Begin(JobAction::kUserHold, "1,2,3");
    Continue();
    ASSERT_TRUE(core().HasUnfinishedCalls());
    EXPECT_EQ(core().WantsPlan(), passes);
  }
}

TEST_F(Turns, AreOnRecordWithTheFirstCommit) {
  const auto recorded = [this] {
    std::string text;
    const Effects effects = core().TakeEffects();
    for (const Transaction& made : effects.changes.transactions)
      text += made.action + ": " + made.info + ";";
    return text;
  };
  SubmitJobs(5);
  Begin(JobAction::kCancel, "1,2,3,4,5");
  EXPECT_EQ(recorded(), "Cancel Jobs: Begun=YES;");
  Finish();
  EXPECT_EQ(recorded(), "Cancel Jobs: Jobs=5;");
}

}  // namespace
}  // namespace hpcsched::test
