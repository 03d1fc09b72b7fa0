#include "node/supervise/supervisor_handle.h"

#include <algorithm>
#include <csignal>
#include <utility>

#include "os/machine.h"
#include "os/spawn.h"
#include "step/plugin_log.h"
#include "step/spawner/claim.h"
#include "step/spawner/daemon_link.h"

namespace hpcsched::node {
namespace {

// A supervisor that has stopped reading must not collect the daemon's descriptors.
constexpr int kMostUntakenCallers = 64;
constexpr absl::Duration kLongestPause = absl::Seconds(1);
constexpr absl::Duration kRecheckStandsFor = absl::Milliseconds(200);

// Resident memory is left to the supervisor: adding it up would hold the daemon up for too long.
Usage UsageOfLiveTask(const std::vector<os::ProcessInfo>& processes) {
  Usage task;
  for (const os::ProcessInfo& process : processes) {
    const os::ProcessFootprint footprint = os::FootprintOf(process.pid);
    task.user_cpu += process.user_cpu;
    task.system_cpu += process.system_cpu;
    task.peak_rss_bytes = std::max(task.peak_rss_bytes, footprint.peak_rss_bytes);
    task.peak_virtual_bytes += footprint.peak_virtual_bytes;
    task.read_bytes += footprint.read_bytes;
    task.written_bytes += footprint.written_bytes;
    task.page_faults += process.major_faults;
  }
  return OfOneTask(task);
}

void TakeMemoryPeaks(const Usage& measured, Usage& usage) {
  usage.peak_rss_bytes = std::max(usage.peak_rss_bytes, measured.peak_rss_bytes);
  usage.peak_rss_task = measured.peak_rss_task;
  usage.total_rss_bytes = std::max(usage.total_rss_bytes, measured.total_rss_bytes);
  usage.job_peak_rss_bytes = std::max(measured.job_peak_rss_bytes, usage.peak_rss_bytes);
}

void TakeCpuTimes(const os::Cgroup& cgroup, const ClaimHeader& header, Usage& usage) {
  const os::CpuTimes times = cgroup.UsedCpuTimes();
  usage.user_cpu = std::max(usage.user_cpu, times.user - header.earlier_user_cpu);
  usage.system_cpu = std::max(usage.system_cpu, times.system - header.earlier_system_cpu);
}

}  // namespace

SupervisorHandle::SupervisorHandle(io::EventLoop& loop, os::Log& log, Observer& observer, WorkId id,
                                   WorkTraces traces, std::optional<io::Channel> link)
    : loop_(loop),
      log_(log),
      observer_(observer),
      id_(id),
      traces_(std::move(traces)),
      timer_(loop, [this] { supervisor_gone_ ? Sweep() : Examine(); }) {
  if (!link) {
    timer_.Soon();
    return;
  }
  link_.emplace(loop_, *std::move(link), [this] { Pump(); });
  link_->Flush();
}

void SupervisorHandle::Send(const Order& order) {
  if (!link_) return;
  link_->channel().Queue(order);
  link_->Flush();
}

void SupervisorHandle::HandOver(os::Fd caller, ConnectionOrder order) {
  if (!link_) return;
  if (link_->channel().unsent_bytes() == 0) untaken_callers_ = 0;
  if (untaken_callers_ >= kMostUntakenCallers) return;
  ++untaken_callers_;
  link_->channel().Attach(std::move(caller));
  Send({std::move(order)});
}

bool SupervisorHandle::Reattach(io::Channel link, pid_t peer) {
  if (adopted_ != peer || supervisor_gone_) return false;
  link.set_payload_limit(wire::kDefaultPayloadLimit);
  link_.emplace(loop_, std::move(link), [this] { Pump(); });
  return true;
}

uint64_t SupervisorHandle::RecheckRssBytes() {
  if (const absl::Time now = os::SteadyNow(); now >= recheck_stands_until_) {
    recheck_stands_until_ = now + kRecheckStandsFor;
    rechecked_rss_bytes_ = 0;
    if (const std::optional<pid_t> pid = FindSupervisor()) {
      for (const os::ProcessInfo& process : os::ProcessesOf(*pid, traces_.cgroup))
        rechecked_rss_bytes_ += process.rss_bytes;
    }
  }
  return std::min(rss_bytes(), rechecked_rss_bytes_);
}

void SupervisorHandle::NoteJobMemory(uint64_t rss_bytes) {
  if (rss_bytes <= memory_.peaks.job_peak_rss_bytes) return;
  memory_.peaks.job_peak_rss_bytes = rss_bytes;
  // A supervisor that has stopped reading is told when the peak next rises.
  if (link_ && link_->channel().unsent_bytes() == 0) Send({JobPeakOrder{rss_bytes}});
}

void SupervisorHandle::Pump() {
  link_->Flush();
  while (true) {
    const absl::StatusOr<std::optional<wire::Frame>> frame = link_->channel().TryReceiveFrame();
    if (!frame.ok()) break;
    if (!frame->has_value()) {
      link_->channel().Trim();
      if (end_) observer_.Closing(id_);
      return;
    }
    if ((*frame)->kind == kExternReadyFrame) {
      if (id_.kind == WorkKind::kExtern) observer_.Ready(id_);
      continue;
    }
    if ((*frame)->kind == step::kPluginLogFrame) {
      const step::PluginLogLine line = step::ReadLogLine((*frame)->payload);
      log_.Write(std::max(line.level, LogLevel::kError), line.text);
      if (line.level == LogLevel::kFatal) last_words_ = std::string(line.text);
      continue;
    }
    if ((*frame)->kind == kMemoryReportFrame) {
      absl::StatusOr<MemoryReport> report = wire::Decode<MemoryReport>((*frame)->payload);
      if (!report.ok()) break;
      const uint64_t job_peak =
          std::max(memory_.peaks.job_peak_rss_bytes, report->peaks.job_peak_rss_bytes);
      memory_ = *std::move(report);
      recheck_stands_until_ = absl::InfinitePast();
      memory_.peaks.job_peak_rss_bytes = job_peak;
      observer_.Measured(id_);
      continue;
    }
    absl::StatusOr<StepResult> result = wire::Decode<StepResult>((*frame)->payload);
    if (!result.ok()) break;
    const bool begun = (*frame)->kind != kNotBegunFrame;
    end_ = WorkEnd{.how = begun ? WorkEnd::How::kReported : WorkEnd::How::kNodeFault,
                   .result = *std::move(result)};
    if ((*frame)->kind == kStaysFrame) {
      OfferSupervisor();
      break;
    }
  }
  link_.reset();
  observer_.Detached(id_);
  if (end_) {
    Sweep();
  } else {
    Examine();
  }
}

// One that was forced just after its report may be dying.
void SupervisorHandle::OfferSupervisor() {
  if (!traces_.may_stay || !traces_.cgroup || forced_ || link_->channel().unsent_bytes() > 0)
    return;
  io::Channel link = std::move(link_->channel());
  link_.reset();
  link.Trim();
  if (observer_.Keep({std::move(link), *traces_.cgroup})) traces_.cgroup.reset();
}

// Only the claim can say what became of a supervisor that is not on a link.
void SupervisorHandle::Examine() {
  const absl::StatusOr<step::ClaimState> claim = step::ReadClaim(traces_.claim_file);
  if (!claim.ok()) {
    log_.Error(claim.status().message());
    timer_.After(kLongestPause);
    return;
  }
  const bool rebooted = claim->header && claim->header->boot_id != traces_.boot_id;
  if (claim->header) {
    if (!rebooted && !claim->stayed && !claim->header->cgroup.empty())
      traces_.cgroup = os::Cgroup(claim->header->cgroup);
    traces_.scratch_dir = claim->header->scratch_dir;
    traces_.owner = claim->header->owner;
  }
  if (claim->supervisor) {
    Adopt(*claim->supervisor);
    if (claim->result) observer_.Closing(id_);
    return;
  }
  if (claim->result) {
    end_ = WorkEnd{.result = *claim->result};
  } else if (!claim->begun) {
    end_ = WorkEnd{.how = WorkEnd::How::kNotBegun};
  } else if (!end_) {
    NoteLoss(claim->header);
    if (rebooted) end_->result.failure = "the node was rebooted";
  }
  Sweep();
}

void SupervisorHandle::Adopt(pid_t supervisor) {
  if (adopted_ != supervisor) {
    adopted_watch_.reset();
    absl::StatusOr<os::Fd> process = os::OpenProcess(supervisor);
    // If it still holds the lock, the descriptor is of that very process.
    if (process.ok() && FindSupervisor() == supervisor) {
      adopted_ = supervisor;
      adopted_process_ = *std::move(process);
      adopted_watch_.emplace(loop_, adopted_process_.get(), [this] { Examine(); });
    }
  }
  const bool wants_link = (id_.kind == WorkKind::kStep || id_.kind == WorkKind::kExtern) && !link_;
  if (adopted_ == supervisor && !wants_link) return;
  if (adopted_ == supervisor)
    os::SignalProcess(adopted_process_, step::kReattachSignal).IgnoreError();
  timer_.After(kLongestPause);
}

void SupervisorHandle::NoteLoss(const std::optional<ClaimHeader>& header) {
  end_ = WorkEnd{.how = WorkEnd::How::kLost};
  end_->result.failure = last_words_;
  TakeMemoryPeaks(memory_.peaks, end_->result.usage);
  if (!traces_.cgroup) return;
  end_->result.out_of_memory = traces_.cgroup->OutOfMemoryKills() > 0;
  TakeCpuTimes(*traces_.cgroup, header.value_or(ClaimHeader()), end_->result.usage);
}

void SupervisorHandle::Sweep() {
  const bool first = !std::exchange(supervisor_gone_, true);
  link_.reset();
  adopted_watch_.reset();
  std::erase_if(doomed_, [](const os::ProcessInfo& process) { return !os::StillRuns(process); });
  if (doomed_.empty() && (!traces_.cgroup || traces_.cgroup->Remove())) {
    uint64_t& job_peak = end_->result.usage.job_peak_rss_bytes;
    job_peak = std::max(job_peak, memory_.peaks.job_peak_rss_bytes);
    observer_.Ended(id_, *std::move(end_));
    return;
  }
  // After a reported end it is most likely the supervisor itself, on its way out of the kernel.
  if (!first || end_->how != WorkEnd::How::kReported) Force();
  timer_.After(pause_);
  pause_ = std::min(pause_ * 2, kLongestPause);
  if (first) observer_.Closing(id_);
}

std::optional<pid_t> SupervisorHandle::FindSupervisor() const {
  if (supervisor_gone_) return std::nullopt;
  const absl::StatusOr<step::ClaimState> claim = step::ReadClaim(traces_.claim_file);
  return claim.ok() ? claim->supervisor : std::nullopt;
}

void SupervisorHandle::Force() {
  forced_ = true;
  if (traces_.cgroup) {
    traces_.cgroup->Kill();
    return;
  }
  const std::optional<pid_t> pid = FindSupervisor();
  const std::optional<os::ProcessInfo> supervisor = pid ? os::InspectProcess(*pid) : std::nullopt;
  if (supervisor && FindSupervisor() == pid) {
    // The supervisor goes last, since the others are found through it.
    doomed_ = os::Descendants(*pid);
    doomed_.push_back(*supervisor);
  }
  for (const os::ProcessInfo& process : doomed_) os::SignalExactly(process, SIGKILL);
}

std::optional<InspectedStep> SupervisorHandle::Inspect() const {
  if (supervisor_gone_) return std::nullopt;
  const step::ClaimState claim = step::ReadClaim(traces_.claim_file).value_or(step::ClaimState());
  const std::optional<pid_t> pid = claim.supervisor;
  const std::optional<os::ProcessInfo> supervisor = pid ? os::InspectProcess(*pid) : std::nullopt;
  if (!supervisor) return std::nullopt;
  const std::vector<os::ProcessInfo> processes = os::ProcessesOf(*pid, traces_.cgroup);
  InspectedStep step{.run = id_.run, .step = id_.step};
  // The supervisor's times include those of the tasks that have ended, of earlier steps too.
  if (!traces_.cgroup)
    step.usage = {.user_cpu = supervisor->user_cpu, .system_cpu = supervisor->system_cpu};
  for (const auto& [ancestor, task] : os::GroupByAncestor(processes))
    Accumulate(step.usage, UsageOfLiveTask(task));
  TakeMemoryPeaks(memory_.peaks, step.usage);
  for (const os::ProcessInfo& process : processes) {
    if (!process.ended) step.pids.push_back(process.pid);
  }
  if (traces_.cgroup && claim.header) TakeCpuTimes(*traces_.cgroup, *claim.header, step.usage);
  return step;
}

}  // namespace hpcsched::node
