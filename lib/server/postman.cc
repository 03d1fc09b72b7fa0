#include "server/postman.h"

#include <utility>

#include <absl/strings/str_cat.h>

#include "os/hook.h"

namespace hpcsched::server {
namespace {

constexpr absl::Duration kMailPatience = absl::Minutes(2);

}  // namespace

void Postman::Send(Letter letter, const std::string& program) {
  if (!stop_.read) {
    absl::StatusOr<os::Pipe> pipe = os::MakePipe();
    if (!pipe.ok()) {
      LogFailure(letter.job, pipe.status().message());
      return;
    }
    stop_ = *std::move(pipe);
  }
  const UserId user = letter.user;
  if (waiting_[user] >= kMaxWaitingPerUser) {
    LogFailure(letter.job, absl::StrCat("its user has ", kMaxWaitingPerUser, " letters waiting"));
    return;
  }
  ++waiting_[user];
  runners_.Run(
      [this, user, program, letter = std::move(letter)] {
        const absl::Status sent =
            os::RunHook(program, letter.environment, kMailPatience, stop_.read.get(),
                        {"-s", letter.subject, letter.recipients});
        loop_.Post([this, user, sent, job = letter.job] {
          if (--waiting_[user] == 0) waiting_.erase(user);
          if (!sent.ok()) LogFailure(job, sent.message());
        });
      },
      user);
}

size_t Postman::waiting() const {
  size_t total = 0;
  for (const auto& [user, count] : waiting_) total += count;
  return total;
}

void Postman::LogFailure(JobId job, absl::string_view cause) {
  log_.Error(absl::StrCat("mail about job ", job.value(), " was not sent: ", cause));
}

}  // namespace hpcsched::server
