// A virtual cluster whose jobs are written as words, and that `hpcsched why` can be asked about.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <gtest/gtest.h>

#include "core/operator.h"
#include "core/query/answer.h"
#include "planner/request_words.h"
#include "support/account_commands.h"

namespace hpcsched::test {

class Inquirer : public Operator {
 public:
  using Operator::Operator;

  JobId Queue(absl::string_view words, UserId user = kUser) {
    SubmitRequest request = Batch({});
    request.components = ComponentsFrom(words, now());
    return IdFrom(Ask(std::move(request), user));
  }

  std::shared_ptr<const Snapshot> SnapshotFor(JobId id) {
    const JobSelector job{.id = id};
    return controller().TakeSnapshot({&job, 1});
  }
  QueryReply AskWhy(JobId id, UserId user) {
    return Answer(WhyQuery{{.id = id}},
                  {*SnapshotFor(id),
                   Identity{.user = user, .name = absl::StrCat("user", user.value())}, now()});
  }
  Explanation Why(JobId id, UserId user = kUser) { return std::get<Explanation>(AskWhy(id, user)); }

  // "Reason/cause: findings [the jobs in its way] {changes@minutes from now}"
  std::string Summary(JobId id) {
    const Explanation why = Why(id);
    std::vector<std::string> in_the_way;
    for (const JobInTheWay& job : why.in_the_way) in_the_way.push_back(job.id);
    std::vector<std::string> changes;
    for (const Suggestion& each : why.suggestions) {
      changes.push_back(absl::StrCat(each.change, "@", absl::ToInt64Minutes(each.start - now())));
    }
    return absl::StrCat(why.reason, "/", why.cause, ": ", absl::StrJoin(why.findings, " "), " [",
                        absl::StrJoin(in_the_way, " "), "] {", absl::StrJoin(changes, "; "), "}");
  }

  void Reserve(absl::string_view nodes, int from_minute) {
    EditReservationRequest request{.edit = Edit::kCreate, .name = "r"};
    request.start = now() + absl::Minutes(from_minute);
    request.duration = absl::Hours(2);
    request.node_list = std::string(nodes);
    request.users = std::vector<std::string>{absl::StrCat(kUser.value())};
    ASSERT_TRUE(Do(request, kRoot).ok());
  }

  void Manage(absl::string_view commands) {
    ASSERT_EQ(Do(EditAccountsRequest{.edits = EditsOf(commands)}, kRoot), absl::OkStatus())
        << commands;
  }

  void Command(NodeCommand command, const std::string& nodes, const std::string& reason) {
    ASSERT_EQ(
        Do(UpdateNodesRequest{.node_list = nodes, .command = command, .reason = reason}, kRoot),
        absl::OkStatus());
  }

  void EditMain(const std::string& key, const std::string& value) {
    ASSERT_TRUE(
        Do(EditPartitionRequest{.edit = Edit::kUpdate, .name = "main", .settings = {{key, value}}},
           kRoot)
            .ok());
  }
};

}  // namespace hpcsched::test
