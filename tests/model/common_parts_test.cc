#include "model/common_parts.h"

#include <string>
#include <utility>

#include <gtest/gtest.h>

namespace hpcsched {
namespace {

Job SharedJob(CommonParts& parts, int nice) {
  Job job = {.owner = std::make_shared<Identity>(),
             .request = std::make_shared<JobRequest>(JobRequest{.nice = nice})};
  parts.Share(job.owner, job.request);
  return job;
}

TEST(CommonParts, EqualJobsHoldOneCopy) {
  CommonParts parts;
  const Job first = SharedJob(parts, 0);
  const Job second = SharedJob(parts, 0);
  EXPECT_EQ(first.owner, second.owner);
  EXPECT_EQ(first.request, second.request);
}

TEST(CommonParts, ADifferenceThatTheHashLeavesOutIsKept) {
  CommonParts parts;
  const Job first = SharedJob(parts, 0);
  EXPECT_EQ(SharedJob(parts, 5).request->nice, 5);
}

TEST(CommonParts, KeepsNothingAlive) {
  CommonParts parts;
  const std::weak_ptr<const JobRequest> request = SharedJob(parts, 0).request.shared_bare();
  EXPECT_TRUE(request.expired());
}

SharedRequest Packed(CommonParts& parts, const JobRequest& request) {
  Job job = {.request = std::make_shared<JobRequest>(request)};
  parts.Share(job.owner, job.request);
  return job.request;
}

TEST(CommonParts, RequestsThatDifferInTheirTextsShareTheRest) {
  CommonParts parts;
  const JobRequest one{.name = "one",
                       .dependency = "singleton",
                       .working_directory = "/a",
                       .error = "e",
                       .submit_line = "sbatch a"};
  const JobRequest other{.input = "i", .output = "o", .comment = "c", .command = "b", .extra = "x"};
  const SharedRequest first = Packed(parts, one);
  const SharedRequest second = Packed(parts, other);
  EXPECT_EQ(first.shared_bare(), second.shared_bare());
  EXPECT_EQ(first.name(), "one");
  EXPECT_EQ(second.name(), "");
  EXPECT_TRUE(*first == one && *second == other && *second.Unpacked() == other);
  EXPECT_EQ(Packed(parts, one).identity(), first.identity());
  EXPECT_NE(second.identity(), first.identity());
}

TEST(CommonParts, EqualTextsDoNotMakeRequestsEqual) {
  CommonParts parts;
  const SharedRequest first = Packed(parts, {.name = "same"});
  EXPECT_EQ(first->nice, 0);
  EXPECT_EQ(Packed(parts, {.name = "same", .nice = 5})->nice, 5);
}

TEST(CommonParts, ATextMayHoldAnyByte) {
  CommonParts parts;
  const JobRequest request{.name = std::string("a\0b", 3), .comment = "c"};
  const SharedRequest packed = Packed(parts, request);
  EXPECT_TRUE(*packed == request);
  EXPECT_EQ(packed.name(), request.name);
}

}  // namespace
}  // namespace hpcsched
