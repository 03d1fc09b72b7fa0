// The NodeLink of a real supervisor.
#pragma once

#include <csignal>
#include <cstdint>
#include <optional>
#include <vector>

#include <absl/status/statusor.h>

#include "io/net/channel.h"
#include "os/fd.h"
#include "protocol/supervisor.h"
#include "step/node_link.h"
#include "step/spawner/step_processes.h"

namespace hpcsched::step {

// A new daemon sends this to the supervisors that it finds, and they connect to it. Any other
// process ignores it by default.
inline constexpr int kReattachSignal = SIGURG;

class DaemonLink final : public NodeLink {
 public:
  // `lifeline` may be empty. The references must outlive the link.
  DaemonLink(io::Channel daemon, const os::Fd& lifeline, const LaunchSpec& spec,
             const StepProcesses& processes, const os::OomShield& oom_shield);
  // Also enters the run's mount namespace, if it has one.
  absl::Status Open();

  int fd() const override { return events_.get(); }
  std::vector<Instruction> Receive() override;
  const StepDeadlines& deadlines() const override { return deadlines_; }
  bool suspended() const override { return suspended_; }
  void SignalAll(int signal) override { processes_.Signal(signal); }
  bool HasProcesses() override { return StepProcesses::Exists(); }
  std::vector<os::ProcessInfo> Processes() override;
  void ReportMemory(const MemoryReport& report) override;
  const os::OomShield& oom_shield() const override { return oom_shield_; }
  uint64_t OutOfMemoryKills() override;
  std::string host_root() const override;
  void NoteSpent() override { spent_ = true; }
  StepPlugins* plugins() override { return plugins_; }

  void set_plugins(StepPlugins* plugins) { plugins_ = plugins; }
  // A line of a PluginLog. It is lost while the daemon is away.
  void Log(absl::string_view payload);

  uint64_t job_peak_rss_bytes() const { return job_peak_rss_bytes_; }
  std::optional<EndCause> end_cause() const { return end_cause_; }
  // Only a shortcut: a daemon that misses it reads the claim.
  void Report(const StepResult& result, wire::FrameKind kind = wire::kMessageFrame);

  // Also once the daemon that started the step has gone: its successor waits for this process to
  // end.
  bool spent() const { return spent_; }
  // Nothing if the daemon has gone, or has not taken all that was sent.
  std::optional<io::Channel> TakeChannel();

 private:
  absl::Status Watch(int fd) const;
  void Reconnect();
  void ReadOrders(std::vector<Instruction>& instructions);
  absl::StatusOr<io::Channel> TakeCaller(const ConnectionOrder& order);
  void Follow(const Order& order, std::vector<Instruction>& instructions);
  absl::Status WatchLease();
  void EnforceLease(std::vector<Instruction>& instructions);

  std::optional<io::Channel> daemon_;
  const os::Fd& lifeline_;
  const LaunchSpec& spec_;
  const StepProcesses& processes_;
  const os::OomShield& oom_shield_;
  StepPlugins* plugins_ = nullptr;
  os::Fd reattach_calls_;
  os::Fd events_;
  os::Fd lease_timer_;
  os::Fd host_root_;
  StepDeadlines deadlines_;
  uint32_t last_signal_;
  std::optional<EndCause> end_cause_;
  std::optional<MemoryReport> memory_;  // The latest, for a new daemon.
  uint64_t job_peak_rss_bytes_ = 0;
  bool suspended_ = false;
  bool spent_ = false;
};

}  // namespace hpcsched::step
