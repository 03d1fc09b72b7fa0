#include "store/store_fixture.h"

#include <cstdio>
#include <cstdlib>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "base/text_file.h"
#include "os/file.h"
#include "store/backend.h"

namespace hpcsched::store {
namespace {

// One server for the whole program.
class TestPostgres {
 public:
  // Null if it is not installed.
  static const TestPostgres* Get() {
    static const TestPostgres server;
    return server.shell_ != nullptr ? &server : nullptr;
  }

  std::string uri() const { return "postgresql://hpcsched@/postgres?host=" + folder_; }

 private:
  TestPostgres() {
    const std::string helpers =
        "bash -c 'source \"" HPCSCHED_TESTS_DIR "/support/postgres.bash\"; ";
    // NOLINTBEGIN(bugprone-command-processor): the helpers are shell functions.
    if (std::system((helpers + "has_postgres'").c_str()) != 0) return;
    const std::string script = "start_postgres \"$0\"; read -r; stop_postgres \"$0\"' ";
    shell_ = popen((helpers + script + folder_).c_str(), "we");
    // NOLINTEND(bugprone-command-processor)
  }
  ~TestPostgres() {
    if (shell_ != nullptr) pclose(shell_);
    os::RemoveTree(folder_).IgnoreError();
  }

  const std::string folder_ = os::MakeTemporaryDirectory("postgres").value();
  FILE* shell_ = nullptr;
};

// Also waits for the server to start.
std::unique_ptr<Backend> LockedBackend(const std::string& location) {
  std::unique_ptr<Backend> backend = BackendAt(location).value();
  const absl::Time deadline = absl::Now() + absl::Minutes(2);
  EXPECT_EQ(Lock(*backend,
                 [&](const absl::Status&) {
                   absl::SleepFor(absl::Milliseconds(20));
                   return absl::Now() < deadline;
                 }),
            absl::OkStatus());
  return backend;
}

}  // namespace

std::shared_ptr<const BatchScript> ScriptWith(std::string text, std::string variable) {
  return std::make_shared<BatchScript>(
      BatchScript{.text = std::move(text), .environment = {std::move(variable)}});
}

Job StoredJob(uint32_t id, uint32_t user) {
  return {.id = JobId(id),
          .owner = std::make_shared<Identity>(Identity{.user = UserId(user)}),
          .request = std::make_shared<JobRequest>(JobRequest{.name = absl::StrCat("job", id)}),
          .submitted = absl::FromUnixSeconds(id * 100)};
}

Job EndedAt(Job job, int64_t seconds) {
  job.phase = Finished{.outcome = {.ended = absl::FromUnixSeconds(seconds)}};
  return job;
}

Job RunningOn(Job job, uint32_t nodes) {
  Allocation allocation;
  for (uint32_t node = 0; node < nodes; ++node)
    allocation.nodes.push_back({.node = NodeIndex(node), .cpus = Bitstring::Full(1)});
  job.phase = Running{
      Run{.allocation = std::make_shared<Allocation>(allocation), .held = Bitstring::Full(nodes)}};
  return job;
}

Step StepOn(RunId run, uint32_t number, uint32_t nodes) {
  StepLayout layout;
  for (uint32_t node = 0; node < nodes; ++node)
    layout.nodes.push_back({.job_node = node, .ranks = {node}});
  return {.record = {.run = run,
                     .id = StepId::Numbered(StepNumber(number)),
                     .request = std::make_shared<StepRequest>()},
          .layout = std::make_shared<StepLayout>(layout),
          .unfinished = Bitstring::Full(nodes)};
}

StoreFixture::~StoreFixture() {
  store_.reset();
  if (!folder_.empty()) os::RemoveTree(folder_).IgnoreError();
}

void StoreFixture::Start(Engine engine) {
  location_ = folder_ = os::MakeTemporaryDirectory("store").value();
  if (engine == Engine::kPostgres) {
    if (TestPostgres::Get() == nullptr) GTEST_SKIP() << "PostgreSQL is not installed";
    location_ = TestPostgres::Get()->uri();
    ASSERT_EQ(LockedBackend(location_)->OpenWriter().value()->RunScript(
                  "DROP SCHEMA IF EXISTS hpcsched CASCADE"),
              absl::OkStatus());
  }
  Reopen();
}

StoredState StoreFixture::Reopen() {
  store_.reset();
  store_ = OpenStore(location_).value();
  StoredState state = store_->Load().value();
  term_ = store_->BeginTerm().value();
  return state;
}

void StoreFixture::Commit(Changes changes) {
  ASSERT_EQ(store_->Commit({&changes, 1}), absl::OkStatus());
}

std::shared_ptr<const BatchScript> StoreFixture::ScriptOf(uint32_t job) {
  return store_->OpenHistory().value()->ScriptOf(JobId(job)).value();
}

std::vector<std::string> StoreFixture::History(const HistoryScope& scope) {
  std::vector<std::string> runs;
  const auto note = [&](const Job& job) {
    runs.push_back(absl::StrCat(job.id.value(), ".", job.run_number.value()));
    return true;
  };
  EXPECT_EQ(store_->OpenHistory().value()->ForEachRun(scope, note), absl::OkStatus());
  return runs;
}

int64_t StoreFixture::Count(const char* sql) {
  return BackendAt(location_).value()->OpenReader().value()->FindInteger(sql).value().value();
}

void StoreFixture::Tamper(const char* sql, SqlValues values) {
  store_.reset();
  const std::unique_ptr<Backend> backend = LockedBackend(location_);
  Database& database = *backend->OpenWriter().value();
  ASSERT_EQ(database.Write([&] {
    return values.empty() ? database.RunScript(sql) : database.Run(sql, values);
  }),
            absl::OkStatus());
}

std::string StoreFixture::Refusal() {
  store_.reset();
  const auto fingerprint = [this] {
    return location_ == folder_ ? FileBytes() : absl::StrCat(Count("SELECT epoch FROM store"));
  };
  const std::string before = fingerprint();
  absl::Status status;
  {
    const absl::StatusOr<std::unique_ptr<Store>> opened = OpenStore(location_);
    status = opened.ok() ? (*opened)->Load().status() : opened.status();
  }
  EXPECT_TRUE(fingerprint() == before);
  return std::string(status.message());
}

std::string StoreFixture::FileBytes() const {
  return ReadFile(folder_ + "/store.db", size_t{1} << 30).value();
}

}  // namespace hpcsched::store
