#include "io/loop/ready_set.h"

#include <cstdint>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace hpcsched::io {
namespace {

class ReadySetTest : public testing::Test {
 protected:
  ReadySetTest() {
    EXPECT_TRUE(set_.Add(first_.read.get(), 1).ok() && set_.Add(second_.read.get(), 2).ok());
    deadline_.After(absl::Minutes(1));
  }

  static void Write(const os::Pipe& pipe) { EXPECT_TRUE(os::WriteAll(pipe.write.get(), "x").ok()); }

  const os::Pipe first_ = os::MakePipe().value();
  const os::Pipe second_ = os::MakePipe().value();
  EventLoop loop_;
  std::vector<uint64_t> heard_;
  ReadySet set_{loop_, [this](uint64_t key) {
                  heard_.push_back(key);
                  loop_.Stop();
                }};
  Timer deadline_{loop_, [this] { loop_.Stop(); }};
};

TEST_F(ReadySetTest, TellsOfEachInputOnce) {
  Write(second_);
  loop_.Run();
  Write(first_);
  loop_.Run();
  EXPECT_THAT(heard_, testing::ElementsAre(2, 1));
}

TEST_F(ReadySetTest, InputGathersUntilTheRestIsEnded) {
  set_.Rest(absl::Hours(1));
  Write(first_);
  Write(second_);
  deadline_.After(absl::Milliseconds(5));
  loop_.Run();
  EXPECT_THAT(heard_, testing::IsEmpty());
  set_.EndRest();
  EXPECT_THAT(heard_, testing::UnorderedElementsAre(1, 2));
}

TEST_F(ReadySetTest, ARestEndsByItselfAndIsNotProlonged) {
  set_.Rest(absl::Milliseconds(1));
  set_.Rest(absl::Hours(1));
  Write(first_);
  loop_.Run();
  EXPECT_THAT(heard_, testing::ElementsAre(1));
}

}  // namespace
}  // namespace hpcsched::io
