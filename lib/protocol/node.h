// Between the controller and a node. The controller says what should exist there, never what to do;
// the node says what has become of it, and repeats that after a reconnect until it is told to
// forget.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "model/grant.h"
#include "model/job.h"
#include "model/node_status.h"

namespace hpcsched {

// For the first node of a batch job.
struct BatchLaunch {
  std::shared_ptr<const BatchScript>
      script;  // The core leaves it to its driver, which has the store.
  std::vector<JobGrant> components;
};

// The part of a wanted run that never changes.
struct RunSetup {
  std::shared_ptr<const RunFacts> facts;
  uint32_t position = 0;  // Of this node in the allocation.
  NodeShare share;
  std::optional<BatchLaunch> batch;
};

// A step that may be launched here, by the run's owner. The batch step is listed like any other.
// A step leaves the list once its result is committed.
struct WantedStep {
  StepId id;
  StepShare share;
  std::optional<EndCause> ending;  // If it was never launched, it is reported at once.
  std::optional<absl::Time> deadline;
};

struct WantedRun {
  RunId id;
  std::optional<RunSetup> setup;  // Only the first time on each connection.
  std::vector<WantedStep> steps;
  // End every process, run the epilog if the prolog's turn had come, and report `clean`.
  std::optional<EndCause> ending;
  std::optional<Outcome> outcome;  // With `ending`, for the epilog's variables.
  bool suspended = false;
  // The node ends the run by itself then, in case the controller is away.
  std::optional<absl::Time> deadline;
  std::vector<NumberedSignal> signals;
  // It may be started again elsewhere, so the node stops it when its lease ends (fencing.h).
  bool requeueable = false;
  ExitStatus worst_step_exit;  // So far, also for the epilog's variables.
};

// What a node needs of the configuration comes from its own copy; this says when to read it again.
struct NodeUpdate {
  // The first update on a connection lists every run. The node ends any other that it has, and
  // reports it clean.
  bool complete = false;
  // With `complete`: whose word this is. A node refuses another store, or an older epoch of its
  // own.
  std::string store_id;
  uint64_t epoch = 0;
  uint64_t config_generation = 0;
  std::vector<WantedRun> runs;
  std::vector<RunId> forget;  // Their results are committed.
  // By the controller's clock, from which the node tells how far off each deadline is.
  absl::Time sent;
  // The node is to reboot, as was decided at this time. It runs RebootProgram once for each.
  std::optional<absl::Time> reboot;
  std::optional<absl::Time> pong;      // The node's last ping, sent back.
  bool dynamic_nodes_changed = false;  // Its daemon is to send a JoinRequest again.
};

// The first message on a connection. A NodeReport with all that is not forgotten follows it.
struct NodeHello {
  std::string node;
  std::string boot_id;
  NodeMachine machine;
  std::vector<RunId> runs;  // All that it has not been told to forget.
  // The time on the node's steady clock. No other ping follows until this one is answered.
  std::optional<absl::Time> ping;
};

// How a step's tasks on one node ended.
struct StepResult {
  StepId id;
  ExitStatus exit;  // The worst task's.
  Usage usage;
  absl::Time ended;
  bool killed = false;  // Its tasks were still there when it was told to end.
  bool timed_out = false;
  bool out_of_memory = false;
  std::string failure;  // Why it could not be launched, or that its supervisor died.
  bool fenced = false;  // It was stopped because the node had lost the controller.
};

// Saying the same again does no harm.
struct RunReport {
  RunId id;
  std::vector<StepResult> steps;
  std::optional<std::string> prolog_failure;  // Drains the node and requeues the job.
  std::optional<std::string> epilog_failure;  // Drains the node.
  std::optional<std::string> survivors;       // Processes that will not die. Drains the node.
  // Nothing of it is left, and its epilog has run. The node that ran a batch script may clean up as
  // soon as that ends, without being told.
  bool clean = false;
  uint32_t signals_delivered = 0;  // Up to this sequence number.
};

struct NodeReport {
  std::vector<RunReport> runs;
  std::optional<NodeMachine> machine;
  std::optional<std::string> drain;  // The node finds itself unfit, for this reason.
  std::optional<absl::Time> ping;    // As in the hello.
};

}  // namespace hpcsched
