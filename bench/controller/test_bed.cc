#include "test_bed.h"

#include <netinet/in.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>

#include "base/check.h"
#include "base/path.h"
#include "base/text_file.h"
#include "config/locate.h"
#include "io/net/cluster_key.h"
#include "os/file.h"
#include "os/limits.h"
#include "os/spawn.h"

namespace hpcsched::bench {
namespace {

constexpr size_t kLargestProcFile = 1 << 16;
constexpr int kLoopbackAddresses = 200;

void Must(const absl::Status& status) { HPCSCHED_CHECK(status.ok(), status.message()); }

int64_t MegabytesAfter(const std::string& status, const std::string& label) {
  return std::stoll(status.substr(status.find(label) + label.size())) * 1024 / 1'000'000;
}

double CpuSecondsOf(const std::string& task) {
  const std::vector<std::string> stat =
      absl::StrSplit(ReadFile(task + "/stat", kLargestProcFile).value(), ' ');
  const double user_and_system_ticks = std::stod(stat.at(13)) + std::stod(stat.at(14));
  return user_and_system_ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
}

int FreePort() {
  const os::Fd listener = io::ListenTcp(io::ParseAddress("127.0.0.1", 0).value()).value();
  sockaddr_in address = {};
  socklen_t size = sizeof address;
  HPCSCHED_CHECK(getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0);
  return ntohs(address.sin_port);
}

}  // namespace

TestBed::TestBed(Transport transport, int nodes)
    : folder_(os::MakeTemporaryDirectory("controller-benchmark").value()),
      lifeline_(os::MakePipe().value()) {
  Must(os::RaiseOpenFileLimit((transport == Transport::kTls ? 2 * nodes : nodes) + 256));
  const int port = FreePort();
  if (transport == Transport::kTls) {
    const std::string key = KeyFileOf(folder_ + "/slurm.conf");
    Must(io::ClusterKey::Generate(key));
    TlsPort& tls = port_.emplace(TlsPort{.credential = io::ClusterKey::Load(key).value().daemon()});
    for (int host = 1; host <= kLoopbackAddresses; ++host)
      tls.addresses.push_back(io::ParseAddress(absl::StrCat("127.0.0.", host), port).value());
  }
  Must(os::MakeDirectories(JoinPath(folder_, kSocketFolder), 0700));
  Must(WriteFile(
      folder_ + "/slurm.conf",
      absl::StrCat("StateSaveLocation=", folder_, "/state\nSlurmctldDebug=error\n",
                   "SlurmctldPort=", port, "\nMaxJobCount=100000000\nNodeName=n[1-", nodes,
                   "] CPUs=32 RealMemory=128000\n", "PartitionName=main Nodes=ALL Default=YES\n")));
  Start();
}

TestBed::~TestBed() {
  Kill();
  os::RemoveTree(folder_).IgnoreError();
}

void TestBed::Start() {
  os::Pipe ready = os::MakePipe().value();
  controller_ =
      os::Spawn(
          {.program = JoinPath(DirName(os::ProgramPath().value()), "../bin/hpcsched-controller"),
           .arguments = {"-f", folder_ + "/slurm.conf", "--ready-fd=3", "--lifeline-fd=4"},
           .descriptors = {{ready.write.get(), 3}, {lifeline_.read.get(), 4}}})
          .value();
  ready.write.Close();
  const std::string said = os::ReadToEnd(ready.read.get(), kLargestProcFile).value();
  HPCSCHED_CHECK(said == "ready\n", said);
}

void TestBed::Kill() {
  kill(controller_, SIGKILL);
  Must(os::WaitFor(controller_).status());
}

void TestBed::Reconfigure(const std::string& lines) const {
  const std::string path = folder_ + "/slurm.conf";
  Must(WriteFile(path, ReadFile(path, kLargestProcFile).value() + lines));
  kill(controller_, SIGHUP);
}

ProcessFigures TestBed::Measure() const {
  const std::string process = absl::StrCat("/proc/", controller_);
  const std::string status = ReadFile(process + "/status", kLargestProcFile).value();
  return {.resident_mb = MegabytesAfter(status, "VmRSS:"),
          .peak_mb = MegabytesAfter(status, "VmHWM:"),
          .open_files = std::ssize(os::ListDirectory(process + "/fd").value()),
          .cpu_seconds = CpuSecondsOf(process),
          .core_seconds = CpuSecondsOf(absl::StrCat(process, "/task/", controller_))};
}

int64_t TestBed::StoreMegabytes() const {
  struct stat file = {};
  HPCSCHED_CHECK(stat((folder_ + "/state/store.db").c_str(), &file) == 0);
  return file.st_size / 1'000'000;
}

std::string TestBed::socket() const { return ControllerSocket(JoinPath(folder_, kSocketFolder)); }

client::Session TestBed::Connect() const {
  return client::Session({.socket = socket(), .patience = absl::Minutes(10)});
}

void TestBed::Submit(int64_t first, int64_t end,
                     absl::FunctionRef<SubmitRequest(int64_t)> make) const {
  client::Session session = Connect();
  for (int64_t number = first; number < end; ++number) Must(session.Send(make(number)).status());
  for (int64_t number = first; number < end; ++number) {
    Must(client::Expect<SubmitReply>(std::get<ReplyEnvelope>(session.Next().value()).reply)
             .status());
  }
}

SubmitRequest BatchJob(int64_t kind) {
  static const BatchScript common = [] {
    std::vector<std::string> environment;
    for (int i = 0; i < 50; ++i)
      environment.push_back(absl::StrCat("V", i, "=", std::string(60, 'v')));
    return BatchScript{.text = "#!/bin/bash\nmodule load solver\nsrun solve --input \"case$1\"\n",
                       .environment = environment};
  }();
  auto script = std::make_shared<BatchScript>(common);
  script->arguments = {absl::StrCat(kind)};
  const std::string folder = "/home/someone/project";
  return {.components = {{.name = absl::StrCat("run", kind),
                          .resources = {.memory_per_cpu = Megabytes(1000)},
                          .time_limit = absl::Hours(1 + (kind % 24)),
                          .working_directory = folder,
                          .command = absl::StrCat(folder, "/job.sh ", kind),
                          .submit_line = absl::StrCat("sbatch -J run", kind, " job.sh ", kind),
                          .submit_host = "login1",
                          .submit_directory = folder}},
          .script = std::move(script)};
}

void AwaitCondition(absl::FunctionRef<bool()> condition) {
  while (!condition()) absl::SleepFor(absl::Milliseconds(5));
}

}  // namespace hpcsched::bench
