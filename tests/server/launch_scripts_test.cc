#include "server/commit/launch_scripts.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "os/file.h"
#include "store/sqlite/connection.h"

namespace hpcsched::server {
namespace {

class LaunchScriptsTest : public testing::Test {
 protected:
  LaunchScriptsTest() { EXPECT_TRUE(store_->Load().ok() && store_->BeginTerm().ok()); }
  ~LaunchScriptsTest() override { os::RemoveTree(folder_).IgnoreError(); }

  static NewScript ScriptOf(uint32_t job, std::string text) {
    return {JobId(job), std::make_shared<const BatchScript>(BatchScript{.text = std::move(text)})};
  }
  void Store(NewScript script) {
    const Changes changes{.jobs = {{.id = script.job,
                                    .owner = std::make_shared<Identity>(),
                                    .request = std::make_shared<JobRequest>()}},
                          .scripts = {script}};
    ASSERT_EQ(store_->Commit({&changes, 1}), absl::OkStatus());
  }
  std::string Launched(uint32_t job, const std::vector<Changes>& unstored = {}) {
    BatchLaunch launch;
    const Launch wanted{JobId(job), &launch};
    const absl::Status filled = scripts_.Fill({&wanted, 1}, unstored);
    return filled.ok() ? launch.script->text : std::string(filled.message());
  }
  void DamageTexts() {
    using Connection = store::SqliteConnection;
    const auto database =
        Connection::Open(folder_ + "/store.db", Connection::Access::kWrite).value();
    ASSERT_EQ(database->Write(
                  [&] { return database->RunScript("UPDATE texts SET record = x'0102030405'"); }),
              absl::OkStatus());
  }
  std::vector<std::string> TakeDamage() { return scripts_.TakeDamage(); }

 private:
  const std::string folder_ = os::MakeTemporaryDirectory("store").value();
  const std::unique_ptr<store::Store> store_ = store::OpenStore(folder_).value();
  LaunchScripts scripts_{*store_};
};

TEST_F(LaunchScriptsTest, AScriptComesFromTheStoreOrFromTheCommitToCome) {
  Store(ScriptOf(1, "one"));
  Store(ScriptOf(2, "two"));
  const std::vector<Changes> unstored = {{.scripts = {ScriptOf(3, "three"), {JobId(4), JobId(1)}}},
                                         {.scripts = {{JobId(5), JobId(4)}, {JobId(6), JobId(3)}}}};
  EXPECT_EQ(Launched(2), "two");
  EXPECT_EQ(Launched(5, unstored), "one");
  EXPECT_EQ(Launched(6, unstored), "three");
  EXPECT_EQ(Launched(1), "one");
}

TEST_F(LaunchScriptsTest, AMissingScriptIsAnErrorAndNeverAnothers) {
  Store(ScriptOf(1, "one"));
  EXPECT_EQ(Launched(1), "one");
  EXPECT_EQ(Launched(7), "the store has no script for job 7");
  EXPECT_EQ(Launched(1), "one");
}

TEST_F(LaunchScriptsTest, ADamagedScriptFailsItsJobAndNotTheCommit) {
  using testing::HasSubstr;
  Store(ScriptOf(1, "one"));
  DamageTexts();
  EXPECT_THAT(Launched(1), HasSubstr("is damaged; submit it again' >&2\nexit 1\n"));
  EXPECT_THAT(TakeDamage(), testing::ElementsAre(HasSubstr("the script of job 1: ")));
  EXPECT_EQ(Launched(2, {{.scripts = {ScriptOf(2, "two")}}}), "two");
  EXPECT_THAT(TakeDamage(), testing::IsEmpty());
}

}  // namespace
}  // namespace hpcsched::server
