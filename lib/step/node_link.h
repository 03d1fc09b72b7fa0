// A supervisor's view of its node daemon. The daemon may die and come back; the link reattaches by
// itself. Suspension and the end of a local cluster are dealt with inside Receive.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "io/net/channel.h"
#include "os/oom_shield.h"
#include "os/process_tree.h"
#include "protocol/supervisor.h"

namespace hpcsched::step {

class StepPlugins;

// srun, a parent in the launch tree, sattach or sbcast.
struct Caller {
  io::Channel channel;
};

// A signal or a TerminateOrder comes once, however often the daemon repeats it.
using Instruction = std::variant<Caller, SignalOrder, TerminateOrder, KillOrder>;

class NodeLink {
 public:
  virtual ~NodeLink() = default;

  // Call Receive once at the start, and then whenever this is readable. It never changes.
  virtual int fd() const = 0;
  // Never waits.
  virtual std::vector<Instruction> Receive() = 0;
  virtual const StepDeadlines& deadlines() const = 0;
  virtual bool suspended() const = 0;

  // Signals every process that this one started, whatever has become of its parent or session. The
  // supervisor is a subreaper, so it must reap children that it does not know.
  virtual void SignalAll(int signal) = 0;
  // Whether any of them is left. One that has ended counts until it is reaped.
  virtual bool HasProcesses() = 0;
  virtual std::vector<os::ProcessInfo> Processes() = 0;

  // For sstat, and for the job's peak over all its steps.
  virtual void ReportMemory(const MemoryReport& report) = 0;
  // It must be lowered while a process is started.
  virtual const os::OomShield& oom_shield() const = 0;
  // How many of the step's processes the kernel has killed for lack of memory.
  virtual uint64_t OutOfMemoryKills() = 0;

  // Goes before the paths of standard streams' files. As in Slurm they are the host's, so that they
  // outlast a job's private folders. Empty for a job that has none.
  virtual std::string host_root() const { return {}; }

  // This process must serve no other step.
  virtual void NoteSpent() {}

  // Null at a site that has none.
  virtual StepPlugins* plugins() { return nullptr; }
};

}  // namespace hpcsched::step
