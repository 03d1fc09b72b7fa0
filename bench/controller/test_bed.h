// A real controller, in a process of its own, on a SQLite store in $TMPDIR.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "client/session.h"
#include "io/net/tcp.h"
#include "os/fd.h"

namespace hpcsched::bench {

struct ProcessFigures {
  int64_t resident_mb = 0;  // Of 1,000,000 bytes.
  int64_t peak_mb = 0;
  int64_t open_files = 0;
  double cpu_seconds = 0;
  double core_seconds = 0;  // The part of the core's thread.
};

enum class Transport { kUnix, kTls };

struct TlsPort {
  // Of the loopback interface. With one alone, the kernel would search long for each free port.
  std::vector<io::TcpAddress> addresses;
  io::Credential credential;
};

// Any failure aborts.
class TestBed {
 public:
  TestBed(Transport transport, int nodes);
  ~TestBed();

  // Returns when the controller says that it serves.
  void Start();
  void Kill();
  // Adds the lines to its slurm.conf, and does not wait for them to take effect.
  void Reconfigure(const std::string& lines) const;
  ProcessFigures Measure() const;
  int64_t StoreMegabytes() const;
  std::string socket() const;
  const std::optional<TlsPort>& port() const { return port_; }
  client::Session Connect() const;

  // Sends the requests for `first` up to `end` on a new connection, and waits for the job ids.
  void Submit(int64_t first, int64_t end, absl::FunctionRef<SubmitRequest(int64_t)> make) const;

 private:
  const std::string folder_;
  os::Pipe lifeline_;
  std::optional<TlsPort> port_;
  pid_t controller_ = 0;
};

// What `sbatch -J runKIND job.sh KIND` sends from a login shell with 50 variables.
SubmitRequest BatchJob(int64_t kind);

void AwaitCondition(absl::FunctionRef<bool()> condition);

// Each prints its figures, and says whether the target held.
bool RunSoak(int64_t jobs);
bool RunScale(int nodes, int64_t jobs, int64_t kinds);
// These only print.
void RunWide(int nodes);
void RunHosts(int nodes);

}  // namespace hpcsched::bench
