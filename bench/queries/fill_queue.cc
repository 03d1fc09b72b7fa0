// Submits COUNT separate jobs to the cluster of $SLURM_CONF, far faster than a loop of sbatch.
#include <algorithm>
#include <iostream>
#include <memory>
#include <string>
#include <utility>
#include <variant>

#include <absl/strings/numbers.h>

#include "base/status_macros.h"
#include "client/session.h"

namespace hpcsched {
namespace {

constexpr int kSubmissionsAtOnce = 1000;

absl::Status FillQueue(int count) {
  client::Session session;
  const auto script = std::make_shared<const BatchScript>(BatchScript{.text = "#!/bin/sh\n"});
  for (int first = 0; first < count; first += kSubmissionsAtOnce) {
    const int end = std::min(count, first + kSubmissionsAtOnce);
    for (int number = first; number < end; ++number) {
      JobRequest job{
          .name = "job" + std::to_string(number), .working_directory = "/", .output = "/dev/null"};
      RETURN_IF_ERROR(
          session.Send(SubmitRequest{.components = {std::move(job)}, .script = script}).status());
    }
    for (int number = first; number < end; ++number) {
      ASSIGN_OR_RETURN(const client::Event event, session.Next());
      const auto* answer = std::get_if<ReplyEnvelope>(&event);
      if (answer == nullptr) return absl::InternalError("a notice came, with nothing watched");
      RETURN_IF_ERROR(client::Expect<SubmitReply>(answer->reply).status());
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace hpcsched

int main(int argc, char** argv) {
  int count = 0;
  const absl::Status filled = argc == 2 && absl::SimpleAtoi(argv[1], &count)
                                  ? hpcsched::FillQueue(count)
                                  : absl::InvalidArgumentError("usage: fill_queue COUNT");
  if (!filled.ok()) std::cerr << filled.message() << '\n';
  return filled.ok() ? 0 : 1;
}
