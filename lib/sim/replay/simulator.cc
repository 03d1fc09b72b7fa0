#include "hpcsched/simulator.h"

#include <utility>

#include "base/status_macros.h"
#include "sim/replay/workload_replay.h"

namespace hpcsched {
namespace {

// A core, its users and the driver between them.
struct SimulatedCluster {
  static absl::StatusOr<std::unique_ptr<Controller>> MakeCore(const Workload& workload,
                                                              ConfigPtr config,
                                                              SimulationOptions& options) {
    if (config == nullptr) return absl::InvalidArgumentError("a simulation needs a configuration");
    RETURN_IF_ERROR(sim::WorkloadReplay::Check(workload, options, *config));
    if (options.policy == nullptr) {
      ASSIGN_OR_RETURN(options.policy, MakePolicy(config->settings().scheduling.policy));
    }
    return Controller::Create(
        std::move(config),
        sim::InSimulation({.policy = options.policy,
                           .select = options.select,
                           .boot_time = options.boot_time.value_or(absl::InfiniteDuration())}),
        {}, sim::kWorkloadOrigin);
  }

  SimulatedCluster(std::unique_ptr<Controller> made, std::shared_ptr<const Workload> workload,
                   const SimulationOptions& options)
      : policy(options.policy),
        core(std::move(made)),
        replay(std::move(workload), options, core->config()),
        driver(*core, replay, sim::kWorkloadOrigin) {}
  SimulatedCluster(SimulatedCluster& other, std::shared_ptr<SchedulingPolicy> own_policy)
      : policy(std::move(own_policy)),
        core(other.core->Copy(policy)),
        replay(other.replay),
        driver(other.driver, *core, replay) {}
  SimulatedCluster(const SimulatedCluster&) = delete;
  SimulatedCluster& operator=(const SimulatedCluster&) = delete;

  std::shared_ptr<SchedulingPolicy> policy;
  std::unique_ptr<Controller> core;
  sim::WorkloadReplay replay;
  sim::Driver driver;
};

}  // namespace

absl::StatusOr<Simulation> Simulate(const Workload& workload, ConfigPtr config,
                                    const SimulationOptions& options) {
  SimulationOptions chosen = options;
  ASSIGN_OR_RETURN(std::unique_ptr<Controller> core,
                   SimulatedCluster::MakeCore(workload, std::move(config), chosen));
  SimulatedCluster cluster(std::move(core), {std::shared_ptr<void>(), &workload}, chosen);
  cluster.driver.Run();
  return cluster.replay.Result(*cluster.core, cluster.driver);
}

struct Simulator::Impl : SimulatedCluster {
  using SimulatedCluster::SimulatedCluster;

  void CarryOutOpenPass() {
    replay.ended().clear();
    if (open_pass != nullptr) driver.FinishPlan(std::move(open_pass));
  }

  std::unique_ptr<PlanTask> open_pass;
};

Simulator::Simulator(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Simulator::Simulator(Simulator&&) noexcept = default;
Simulator& Simulator::operator=(Simulator&&) noexcept = default;
Simulator::~Simulator() = default;

absl::StatusOr<Simulator> Simulator::Create(Workload workload, ConfigPtr config,
                                            SimulationOptions options) {
  ASSIGN_OR_RETURN(std::unique_ptr<Controller> core,
                   SimulatedCluster::MakeCore(workload, std::move(config), options));
  return Simulator(std::make_unique<Impl>(
      std::move(core), std::make_shared<const Workload>(std::move(workload)), options));
}

Pass* Simulator::Step() {
  impl_->CarryOutOpenPass();
  if (!impl_->driver.AwaitPass()) return nullptr;
  // So that the jobs which have just ended or arrived are known.
  impl_->driver.Deliver();
  impl_->open_pass = impl_->core->BeginPlan(impl_->driver.now());
  return &impl_->open_pass->Open();
}

void Simulator::Run(absl::Duration until) {
  impl_->CarryOutOpenPass();
  while (impl_->driver.AwaitPass() && now() <= until) impl_->driver.Plan();
}

absl::Duration Simulator::now() const { return impl_->driver.now() - sim::kWorkloadOrigin; }

std::span<const SimulatedJob> Simulator::ended() const { return impl_->replay.ended(); }

std::optional<size_t> Simulator::PositionOf(JobId job) const {
  return impl_->replay.PositionOf(job);
}

absl::StatusOr<Simulator> Simulator::Copy(std::shared_ptr<SchedulingPolicy> policy) {
  if (policy == nullptr) policy = impl_->policy->Clone();
  if (policy == nullptr) {
    return absl::FailedPreconditionError(
        "the policy has no Clone, so the copy needs one of its own");
  }
  SimulatedCluster& original = *impl_;
  return Simulator(std::make_unique<Impl>(original, std::move(policy)));
}

absl::StatusOr<Simulation> Simulator::Result() {
  if (!impl_->driver.is_over()) return absl::FailedPreconditionError("the simulation is not over");
  return impl_->replay.Result(*impl_->core, impl_->driver);
}

}  // namespace hpcsched
