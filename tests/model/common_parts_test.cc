#include "model/common_parts.h"

#include <string>
#include <utility>

#include <gtest/gtest.h>

namespace hpcsched {
namespace {

Job SharedJob(CommonParts& parts, int nice, std::string argument, uint32_t umask = 0) {
  Job job = {.owner = std::make_shared<Identity>(),
             .request = std::make_shared<JobRequest>(JobRequest{.nice = nice}),
             .script = std::make_shared<BatchScript>(BatchScript{
                 .arguments = {std::move(argument)}, .environment = {"A=1"}, .umask = umask})};
  parts.Share(job);
  return job;
}

TEST(CommonParts, EqualJobsHoldOneCopy) {
  CommonParts parts;
  const Job first = SharedJob(parts, 0, "a");
  const Job second = SharedJob(parts, 0, "a");
  EXPECT_EQ(first.owner, second.owner);
  EXPECT_EQ(first.request, second.request);
  EXPECT_EQ(first.script, second.script);
}

TEST(CommonParts, ScriptsThatDifferStillShareTheirEnvironment) {
  CommonParts parts;
  const Job first = SharedJob(parts, 0, "a");
  const Job second = SharedJob(parts, 0, "b");
  EXPECT_EQ(second.script->arguments.at(0), "b");
  EXPECT_EQ(&first.script->environment.list(), &second.script->environment.list());
}

TEST(CommonParts, ADifferenceThatTheHashLeavesOutIsKept) {
  CommonParts parts;
  const Job first = SharedJob(parts, 0, "a", 0);
  const Job second = SharedJob(parts, 5, "a", 077);
  EXPECT_EQ(second.request->nice, 5);
  EXPECT_EQ(second.script->umask, 077);
}

TEST(CommonParts, KeepsNothingAlive) {
  CommonParts parts;
  const std::weak_ptr<const BatchScript> script = SharedJob(parts, 0, "a").script;
  EXPECT_TRUE(script.expired());
}

}  // namespace
}  // namespace hpcsched
