// What can befall a store's files.
#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <string>

#include "store/store_fixture.h"

namespace hpcsched::store {
namespace {

class SqliteTest : public StoreFixture {
 protected:
  void SetUp() override { Start(Engine::kSqlite); }
};

TEST_F(SqliteTest, ACommitThatTheDiskCannotHoldFailsWholeAndKeepsEarlierOnes) {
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

  EXPECT_THAT(std::string(outcome.message()), testing::HasSubstr(folder_ + "/store.db"));
  EXPECT_EQ(Reopen().jobs.size(), 1);
}

TEST_F(SqliteTest, NamesAJobWhoseRecordHasOneChangedByte) {
  Commit({.jobs = {StoredJob(6), StoredJob(7)}});
  store_.reset();
  std::string bytes = FileBytes();
  bytes[bytes.find("job7")] = 'm';
  std::ofstream(folder_ + "/store.db") << bytes;
  EXPECT_THAT(Refusal(), testing::HasSubstr("store.db is damaged: job 7: its checksum is wrong"));
}

TEST_F(SqliteTest, NeverTakesAnEmptiedCutOrForeignFileForANewStore) {
  store_.reset();
  const std::string whole = FileBytes();
  for (const std::string& bytes : {std::string(), whole.substr(0, 5000), std::string(9000, 'x')}) {
    std::ofstream(folder_ + "/store.db") << bytes;
    EXPECT_THAT(Refusal(), testing::HasSubstr("store.db is damaged")) << bytes.size();
  }
}

TEST_F(SqliteTest, NeverMakesANewStoreBesideTheLogOfAMissingOne) {
  Commit({.jobs = {StoredJob(1)}});
  const std::string path = folder_ + "/store.db";
  ASSERT_EQ(std::rename(path.c_str(), (path + ".away").c_str()), 0);
  store_.reset();
  EXPECT_THAT(std::string(OpenStore(folder_).status().message()),
              testing::HasSubstr("its log is there"));
}

}  // namespace
}  // namespace hpcsched::store
