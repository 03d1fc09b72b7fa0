#include "server/programs/power_programs.h"

#include <fcntl.h>
#include <unistd.h>

#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "base/path.h"
#include "base/status_macros.h"
#include "base/status_prefix.h"
#include "base/text_file.h"
#include "config/settings.h"
#include "model/hook_environment.h"
#include "os/file.h"
#include "os/spawn.h"
#include "view/json/resume_file.h"

namespace hpcsched::server {
namespace {

struct PowerProgramFacts {
  absl::string_view key;
  absl::string_view context;
  std::string path;
};

PowerProgramFacts FactsOfProgram(PowerProgram program, const PowerSettings& settings) {
  if (program == PowerProgram::kResume) return {"ResumeProgram", "resume", settings.resume_program};
  if (program == PowerProgram::kSuspend)
    return {"SuspendProgram", "suspend", settings.suspend_program};
  return {"ResumeFailProgram", "resume_fail", settings.resume_fail_program};
}

// Sets `folder` even if it then fails.
absl::StatusOr<pid_t> SpawnPowerProgram(const PowerCall& call, const PowerProgramFacts& facts,
                                        const Config& config, std::string& folder) {
  std::vector<std::string> environment = HookEnvironment(facts.context, config.path());
  if (call.program == PowerProgram::kResume) {
    ASSIGN_OR_RETURN(folder, os::MakeTemporaryDirectory("hpcsched-resume-"));
    const std::string file = JoinPath(folder, "resume.json");
    RETURN_IF_ERROR(WriteFile(file, view::ResumeFileText(call)));
    environment.push_back(absl::StrCat("SLURM_RESUME_FILE=", file));
  }
  ASSIGN_OR_RETURN(const os::Fd nothing, os::Open("/dev/null", O_RDWR));
  return os::Spawn({.program = facts.path,
                    .arguments = {call.node_list},
                    .environment = std::move(environment),
                    .directory = "/",
                    .descriptors = {{nothing.get(), STDIN_FILENO},
                                    {nothing.get(), STDOUT_FILENO},
                                    {nothing.get(), STDERR_FILENO}},
                    .group = os::ProcessGroup::kNewSession});
}

}  // namespace

absl::Status PowerPrograms::Start(const PowerCall& call, const Config& config,
                                  const absl::StatusOr<os::Credentials>& credentials, Done done) {
  const PowerProgramFacts facts = FactsOfProgram(call.program, SettingsOf(config).power);
  std::string description = absl::StrCat(facts.key, " for ", call.node_list, ": ");
  std::string folder;
  pid_t pid = 0;
  os::Fd process;
  const auto start = [&]() -> absl::Status {
    if (children_.size() >= kMostAtOnce)
      return absl::ResourceExhaustedError(
          absl::StrCat(kMostAtOnce, " such programs are still running"));
    ASSIGN_OR_RETURN(pid, SpawnPowerProgram(call, facts, config, folder));
    ASSIGN_OR_RETURN(process, os::OpenProcess(pid));
    return absl::OkStatus();
  };
  const absl::Status started =
      credentials.ok() ? os::RunAs(*credentials, start) : credentials.status();
  if (!started.ok()) {
    if (!folder.empty()) os::RemoveTree(folder).IgnoreError();
    return WithPrefix(description, started);
  }
  Child& child = children_[pid];
  child.description = std::move(description);
  child.folder = std::move(folder);
  child.done = std::move(done);
  child.process = std::move(process);
  child.watch.emplace(loop_, child.process.get()).WhenReadable([this, pid] { Reap(pid); });
  return absl::OkStatus();
}

void PowerPrograms::Reap(pid_t pid) {
  const absl::StatusOr<int> status = os::WaitFor(pid, absl::ZeroDuration());
  if (std::optional<io::Watch>& watch = children_.at(pid).watch;
      watch && absl::IsDeadlineExceeded(status.status()))
    return watch->WhenReadable([this, pid] { Reap(pid); });
  const auto entry = children_.extract(pid);
  const Child& child = entry.mapped();
  if (!child.folder.empty()) os::RemoveTree(child.folder).IgnoreError();
  absl::Status outcome = status.status();
  if (status.ok() && *status != 0)
    outcome = absl::AbortedError(absl::StrCat("it ended with ", os::DescribeWaitStatus(*status)));
  child.done(outcome.ok() ? outcome : WithPrefix(child.description, outcome));
}

}  // namespace hpcsched::server
