// A program that uses all of the public API of release 0.1. Later releases compile and pass it
// unchanged; what they add gets a program of its own, as in since_0_2/.
//
//   api_test library | cluster      checks what needs no cluster, or what does
//   api_test COMMAND [ARGUMENT]...  is that command
#include <hpcsched/backfill.h>
#include <hpcsched/commands.h>
#include <hpcsched/program.h>

#include <algorithm>
#include <cstdio>
#include <iostream>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <absl/strings/str_split.h>

#include "expect.h"

namespace api {
namespace {

int checks = 0;
int failures = 0;

// Takes the last node that has room, which no built-in plugin does.
class LastNode final : public hpcsched::SelectPlugin {
 public:
  void Select(const hpcsched::SelectQuery& query,
              hpcsched::PlacementBuilder& placement) const override {
    hpcsched::NodeIndex last;
    for (const hpcsched::Candidate& candidate : query) last = candidate.node;
    placement.Take(last).IgnoreError();
  }
};

hpcsched::ProgramOptions OwnOptions() {
  return {.policy_name = "mine",
          .make_policy = [] { return hpcsched::MakeBackfillPolicy(); },
          .select = std::make_shared<LastNode>()};
}

int RunCommand(int argc, char** argv) {
  const std::map<std::string, int (*)(int, char**)> mains = {
      {"hpcsched", hpcsched::HpcschedMain}, {"sacct", hpcsched::SacctMain},
      {"sacctmgr", hpcsched::SacctmgrMain}, {"salloc", hpcsched::SallocMain},
      {"sattach", hpcsched::SattachMain},   {"sbatch", hpcsched::SbatchMain},
      {"sbcast", hpcsched::SbcastMain},     {"scancel", hpcsched::ScancelMain},
      {"scontrol", hpcsched::ScontrolMain}, {"sdiag", hpcsched::SdiagMain},
      {"sinfo", hpcsched::SinfoMain},       {"sprio", hpcsched::SprioMain},
      {"squeue", hpcsched::SqueueMain},     {"srun", hpcsched::SrunMain},
      {"sreport", hpcsched::SreportMain},   {"sshare", hpcsched::SshareMain},
      {"sstat", hpcsched::SstatMain}};
  const std::string name = argv[0];
  if (name == "own") return hpcsched::ProgramMain(argc, argv, OwnOptions());
  if (name == "own-controller") return hpcsched::ControllerMain(argc, argv, OwnOptions());
  return mains.at(name)(argc, argv);
}

}  // namespace

void Expect(bool holds, const char* condition, const char* file, int line) {
  ++checks;
  if (holds) return;
  ++failures;
  std::cerr << file << ':' << line << ": expected " << condition << '\n';
}

void ExpectWords(const std::string& text, absl::string_view words, const char* file, int line) {
  const std::vector<std::string> present = absl::StrSplit(text, absl::ByAnyChar(" \n"));
  for (const absl::string_view word : absl::StrSplit(words, ' ')) {
    const std::string wish = std::string(word) + " in: " + text;
    Expect(std::ranges::count(present, word) > 0, wish.c_str(), file, line);
  }
}

std::string OutputOf(const std::string& command) {
  std::string output;
  // NOLINTNEXTLINE(bugprone-command-processor): the tests give shell commands.
  FILE* pipe = popen(command.c_str(), "r");
  for (int byte = 0; (byte = fgetc(pipe)) != EOF;) output += static_cast<char>(byte);
  pclose(pipe);
  return output;
}

}  // namespace api

int main(int argc, char** argv) {
  const std::string part = argc > 1 ? argv[1] : "library";
  if (part == "library") {
    api::CheckValues();
    api::CheckConfig();
    api::CheckPlanning();
    api::CheckSimulation();
  } else if (part == "cluster") {
    api::CheckClient();
    api::CheckLaunch();
  } else {
    return api::RunCommand(argc - 1, argv + 1);
  }
  std::cout << api::failures << " of " << api::checks << " checks failed\n";
  return api::failures == 0 ? 0 : 1;
}
