// The library's side of bench/growth/run: `library_calls CALL [ARGUMENT]` makes one kind of call on
// the cluster of $SLURM_CONF, and reads every page of its answer.
#include <cstdint>
#include <functional>
#include <iostream>
#include <map>
#include <optional>
#include <string>

#include <absl/strings/numbers.h>

#include "base/status_macros.h"
#include "hpcsched/client.h"

namespace hpcsched {
namespace {

using Mark = std::optional<PageMark>;

absl::Status ReadPages(const auto& ask) {
  Mark next;
  do {
    ASSIGN_OR_RETURN(const auto page, ask(next));
    next = page.next;
  } while (next);
  return absl::OkStatus();
}

absl::Status ReadHistory(Client& client, const HistorySelection& selection) {
  return ReadPages([&](Mark from) { return client.History(selection, from); });
}

absl::Status SubmitMany(Client& client, uint32_t count) {
  for (; count > 0; --count)
    RETURN_IF_ERROR(client.Submit({{.name = "new"}}, {.text = "#!/bin/sh\n"}).status());
  return absl::OkStatus();
}

JobSelection JobsOnInput() {
  JobSelection jobs;
  for (uint32_t id = 0; std::cin >> id;) jobs.ids.push_back({.id = JobId(id)});
  return jobs;
}

absl::Status Call(const std::string& name, const std::string& word) {
  uint32_t number = 0;
  if (!absl::SimpleAtoi(word, &number)) number = 0;
  Client client;
  const JobSelection waiting{.states = {JobState::kPending}};
  const std::map<std::string, std::function<absl::Status()>> calls = {
      {"submit", [&] { return SubmitMany(client, number); }},
      {"jobs", [&] { return ReadPages([&](Mark from) { return client.Jobs({}, from); }); }},
      {"nodes", [&] { return ReadPages([&](Mark from) { return client.Nodes("", from); }); }},
      {"history", [&] { return ReadHistory(client, {}); }},
      {"history-since",
       [&] { return ReadHistory(client, {.from = absl::FromUnixSeconds(number)}); }},
      {"history-of", [&] { return ReadHistory(client, {.jobs = {.users = {UserId(number)}}}); }},
      {"why", [&] { return client.Explain({.id = JobId(number)}).status(); }},
      {"usage", [&] { return client.ReportUsage({}).status(); }},
      {"partitions", [&] { return client.Partitions().status(); }},
      {"reservations", [&] { return client.Reservations().status(); }},
      {"licenses", [&] { return client.Licenses().status(); }},
      {"hold", [&] { return client.Hold(waiting).status; }},
      {"release", [&] { return client.ReleaseHold(waiting).status; }},
      {"cancel", [&] { return client.CancelJobs(waiting).status; }},
      {"requeue", [&] { return client.Requeue(JobsOnInput()).status; }},
      {"top", [&] { return client.MoveToTop(JobSelection::Of(JobId(number))).status; }},
      {"update",
       [&] {
         return client.Update(waiting, JobUpdate().Set(&JobRequest::time_limit, absl::Minutes(20)))
             .status;
       }},
      {"partition", [&] { return client.ChangePartition(word, {.max_time = absl::Hours(1)}); }},
      {"drain", [&] { return client.Drain(word, "a benchmark"); }}};
  const auto call = calls.find(name);
  return call != calls.end() ? call->second()
                             : absl::InvalidArgumentError("usage: library_calls CALL [ARGUMENT]");
}

}  // namespace
}  // namespace hpcsched

int main(int argc, char** argv) {
  const absl::Status done = hpcsched::Call(argc > 1 ? argv[1] : "", argc > 2 ? argv[2] : "");
  if (!done.ok()) std::cerr << done.message() << '\n';
  return done.ok() ? 0 : 1;
}
