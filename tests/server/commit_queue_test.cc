#include "server/commit/commit_queue.h"

#include <memory>
#include <vector>

#include <gmock/gmock.h>

namespace hpcsched::server {
namespace {

// Remembers how many batches each commit had.
class CountingStore final : public store::Store {
 public:
  absl::StatusOr<StoredState> Load() override { return StoredState{}; }
  absl::StatusOr<store::Term> BeginTerm() override { return store::Term{}; }
  absl::StatusOr<std::unique_ptr<HistorySource>> OpenHistory() const override {
    return absl::UnimplementedError("no history");
  }
  void WhenLost(std::function<void(const absl::Status&)> /*lost*/) override {}
  absl::Status Commit(std::span<const Changes> batches) override {
    sizes_.push_back(batches.size());
    return absl::OkStatus();
  }

  const std::vector<size_t>& sizes() const { return sizes_; }

 private:
  std::vector<size_t> sizes_;
};

class CommitQueueTest : public testing::Test {
 protected:
  void Add(Changes changes, Urgency urgency) {
    const auto then = [this, number = added_++] {
      done_.push_back(number);
      if (done_.size() == added_) loop_.Stop();
    };
    queue_.Commit(std::move(changes), {}, then, urgency);
  }
  static Changes AChange() { return {.last_job = JobId(1)}; }

  io::EventLoop loop_;
  CountingStore store_;
  size_t added_ = 0;
  std::vector<size_t> done_;
  CommitQueue queue_{loop_, store_, [](const absl::Status& failure) { FAIL() << failure; },
                     [](const std::string& damage) { FAIL() << damage; }};
};

TEST_F(CommitQueueTest, DeferredChangesShareTheNextAwaitedCommit) {
  Add(AChange(), Urgency::kDeferred);
  Add(AChange(), Urgency::kDeferred);
  Add(AChange(), Urgency::kAwaited);
  loop_.Run();
  EXPECT_THAT(store_.sizes(), testing::ElementsAre(3));
  EXPECT_THAT(done_, testing::ElementsAre(0, 1, 2));
}

TEST_F(CommitQueueTest, ADeferredChangeIsStoredEvenIfNothingFollows) {
  Add(AChange(), Urgency::kAwaited);
  Add(AChange(), Urgency::kDeferred);
  loop_.Run();
  EXPECT_THAT(store_.sizes(), testing::ElementsAre(1, 1));
}

TEST_F(CommitQueueTest, AQueryIsNotAnsweredBeforeADeferredChangeIsStored) {
  Add(AChange(), Urgency::kDeferred);
  Add({}, Urgency::kAwaited);
  EXPECT_THAT(done_, testing::IsEmpty());
  loop_.Run();
  EXPECT_THAT(store_.sizes(), testing::ElementsAre(1));
  EXPECT_THAT(done_, testing::ElementsAre(0, 1));
}

}  // namespace
}  // namespace hpcsched::server
