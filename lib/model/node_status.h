// What the controller knows of a node beyond its configuration.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "hpcsched/records.h"

namespace hpcsched {

// `scontrol reboot`, from the request until the node has returned.
struct NodeReboot {
  bool asap = false;  // It gets no new jobs meanwhile.
  AfterReboot next = AfterReboot::kAsBefore;
  NodeReason reason;
  std::optional<absl::Time> issued;  // When it was idle, and was told.
};

// What is to be done with a node's power as soon as it can be.
enum class PowerRequest {
  kNone,
  kUp,
  kDown,      // Once it happens to be idle.
  kDownAsap,  // It is drained until then.
  kDownNow,   // It is idle, or its jobs are being ended.
};

struct NodePower {
  PowerState state = PowerState::kOn;
  std::optional<absl::Time> since;  // Unset if it has never changed.
  // The program of the last change has not been started, so the next controller has to.
  bool program_owed = false;
  PowerRequest request = PowerRequest::kNone;
  bool by_administrator = false;     // The request is, so powering down also ends DOWN and DRAIN.
  std::optional<NodeReason> reason;  // Of `scontrol power down`, until it is powered up.

  bool is_on() const { return state == PowerState::kOn; }
  bool wants_down() const { return request != PowerRequest::kNone && request != PowerRequest::kUp; }
};

// The machine that a cloud node is for the time being. What is empty is as configured.
struct CloudInstance {
  std::string address;
  std::string hostname;
  std::string id;
  std::string type;
};

// The part that is stored.
struct NodeRecord {
  std::string name;
  bool down = false;
  bool down_for_silence = false;  // So it may return by itself (ReturnToService).
  bool drain = false;
  std::optional<NodeReason> reason;
  std::string boot_id;  // A new one means that its runs are lost.
  std::string comment;
  std::string extra;
  std::optional<NodeReboot> reboot;
  std::optional<Megabytes> memory;  // Its machine's, when it last connected.
  bool fail = false;                // With `drain`: it is expected to fail.
  bool future = false;              // With `down`: it is left out of the views.
  std::optional<absl::Time> resume_at;
  std::shared_ptr<const Node> definition;  // Null unless it is a dynamic node.
  NodePower power{};
  std::shared_ptr<const CloudInstance> instance{};  // May be null.
};

// What its daemon last said of the machine.
struct NodeMachine {
  std::string architecture;
  std::string os;
  std::string version;
  std::optional<absl::Time> booted;
  std::optional<absl::Time> daemon_started;
  std::optional<double> load;
  std::optional<Megabytes> free_memory;
  std::string not_enforced;  // The limits that it cannot enforce, in words.
  std::optional<Megabytes> memory;
  // The number that jobs know each GPU by, by GresDevice::index.
  std::vector<uint32_t> gpu_numbers;
  // It is still looking for GPUs or their files, so it gets only jobs that need no device.
  bool awaits_devices = false;
};

struct NodeStatus {
  NodeRecord record;
  NodeMachine machine;
  bool responding = false;
  bool cleaning = false;  // It still has processes of runs that the controller has given up.
  std::optional<absl::Time> last_busy;
  bool wakeable = false;  // The cluster saves power, so it can get jobs while it is not on.
};

}  // namespace hpcsched
