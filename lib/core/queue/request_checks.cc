#include "core/queue/request_checks.h"

#include <array>
#include <csignal>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "model/resources.h"
#include "protocol/requests.h"
#include "view/jobs/request_field.h"

namespace hpcsched::core {
namespace {

// Far above any machine, and low enough that products of two cannot overflow.
constexpr int kMaxCount = 1 << 24;
constexpr int64_t kMaxAmount = int64_t{1} << 38;
constexpr size_t kMaxListLength = 1024;
// Below what execve takes in one variable, since a prolog that cannot start drains its node.
constexpr size_t kMaxControlBytes = 64 << 10;

absl::Status RangeRefusal(absl::string_view what, int64_t value, int64_t least, int64_t most) {
  return absl::InvalidArgumentError(absl::StrCat("Invalid job specification\n", what, " is ", value,
                                                 "; it must be from ", least, " to ", most));
}

inline absl::Status OutOfRange(absl::string_view what, int64_t value, int64_t least, int64_t most) {
  return value >= least && value <= most ? absl::OkStatus()
                                         : RangeRefusal(what, value, least, most);
}

absl::Status LengthRefusal(absl::string_view what, size_t length, size_t limit) {
  return absl::InvalidArgumentError(
      absl::StrCat("Pathname of a file, directory or other parameter too long\nthe length of ",
                   what, " is ", length, "; the limit is ", limit));
}

inline absl::Status CheckLengths(
    size_t limit, std::initializer_list<std::pair<absl::string_view, size_t>> fields) {
  for (const auto& [what, length] : fields) {
    if (length > limit) return LengthRefusal(what, length, limit);
  }
  return absl::OkStatus();
}

using NamedCount = std::pair<absl::string_view, std::optional<int> Resources::*>;
constexpr auto kNamedCounts =
    std::to_array<NamedCount>({{"the number of nodes", &Resources::min_nodes},
                               {"the most nodes", &Resources::max_nodes},
                               {"--ntasks", &Resources::tasks},
                               {"--cpus-per-task", &Resources::cpus_per_task},
                               {"--ntasks-per-node", &Resources::tasks_per_node},
                               {"--ntasks-per-socket", &Resources::tasks_per_socket},
                               {"--ntasks-per-core", &Resources::tasks_per_core},
                               {"--ntasks-per-gpu", &Resources::tasks_per_gpu},
                               {"--cpus-per-gpu", &Resources::cpus_per_gpu},
                               {"--mincpus", &Resources::min_cpus_per_node},
                               {"--sockets-per-node", &Resources::sockets_per_node},
                               {"--cores-per-socket", &Resources::cores_per_socket},
                               {"--threads-per-core", &Resources::threads_per_core}});

absl::Status CheckResources(const Resources& r) {
  for (const auto& [what, member] : kNamedCounts) {
    const std::optional<int>& count = r.*member;
    if (!count) continue;
    if (*count > kMaxCount) {
      return absl::InvalidArgumentError(absl::StrCat("More processors requested than permitted\n",
                                                     what, " may be at most ", kMaxCount));
    }
    RETURN_IF_ERROR(OutOfRange(what, *count, 1, kMaxCount));
  }
  if (r.min_nodes && r.max_nodes && *r.max_nodes < *r.min_nodes) {
    return absl::InvalidArgumentError(absl::StrCat("Node count specification invalid\nat least ",
                                                   *r.min_nodes, " and at most ", *r.max_nodes));
  }
  RETURN_IF_ERROR(CheckLengths(kMaxNodeCounts, {{"--nodes", r.node_counts.size()}}));
  for (const int count : r.node_counts) RETURN_IF_ERROR(OutOfRange("--nodes", count, 1, kMaxCount));
  RETURN_IF_ERROR(OutOfRange("the plane size", r.distribution.plane_size, 1, kMaxCount));
  for (const auto* size : {&r.memory_per_node, &r.memory_per_cpu, &r.memory_per_gpu, &r.tmp_disk}) {
    if (*size) RETURN_IF_ERROR(OutOfRange("a size in megabytes", (*size)->value(), 0, kMaxAmount));
  }
  for (const GresRequest& gres : r.gres) {
    RETURN_IF_ERROR(OutOfRange("a count of generic resources", gres.count, 0, kMaxAmount));
  }
  RETURN_IF_ERROR(CheckLengths(kMaxListLength, {{"--gres", r.gres.size()}}));
  RETURN_IF_ERROR(CheckLengths(view::kMaxPathBytes, {{"--constraint", r.constraint.size()}}));
  return CheckLengths(view::kMaxTextBytes, {{"--nodelist", r.required_nodes.size()},
                                            {"--exclude", r.excluded_nodes.size()}});
}

absl::Status CheckTimeLimit(const std::optional<absl::Duration>& limit) {
  if (!limit || *limit > absl::ZeroDuration()) return absl::OkStatus();
  return absl::InvalidArgumentError("Invalid time limit specification\nit must be above zero");
}

template <typename T>
size_t LengthOf(view::Member<T> member, const JobRequest& request) {
  if constexpr (requires { T().size(); }) return member.of(request).size();
  return 0;
}

size_t TotalBytes(const std::vector<std::string>& words) {
  size_t total = 0;
  for (const std::string& word : words) total += word.size() + 1;
  return total;
}

}  // namespace

absl::Status CheckJobNumbers(const JobRequest& request) {
  RETURN_IF_ERROR(CheckResources(request.resources));
  RETURN_IF_ERROR(CheckTimeLimit(request.time_limit));
  RETURN_IF_ERROR(CheckTimeLimit(request.min_time_limit));
  if (request.min_time_limit > request.time_limit && request.time_limit) {
    return absl::InvalidArgumentError(
        "Invalid time-min specification (exceeds job's time or other limits)\n--time-min is longer "
        "than --time");
  }
  RETURN_IF_ERROR(OutOfRange("--resv-ports", request.reserved_ports.value_or(0), 0, kMaxCount));
  RETURN_IF_ERROR(OutOfRange("the number of CPUs", request.min_cpus.value_or(1), 1, kMaxCount));
  RETURN_IF_ERROR(OutOfRange("--segment", request.segment_size.value_or(1), 1, kMaxCount));
  if (request.warning_signal) {
    RETURN_IF_ERROR(OutOfRange("--signal", request.warning_signal->signal, 1, NSIG - 1));
  }
  for (const LicenseRequest& license : request.licenses) {
    RETURN_IF_ERROR(OutOfRange("a count of licences", license.count, 1, kMaxAmount));
  }
  return absl::OkStatus();
}

absl::Status CheckJobRequest(const JobRequest& request) {
  RETURN_IF_ERROR(CheckJobNumbers(request));
  RETURN_IF_ERROR(CheckLengths(kMaxControlBytes, {{"the options and variables of SPANK plugins",
                                                   TotalBytes(request.control_environment)}}));
  for (const view::RequestField& field : view::RequestFields()) {
    const size_t length =
        std::visit([&](auto member) { return LengthOf(member, request); }, field.member);
    if (length > field.limit) return LengthRefusal(field.typed_as, length, field.limit);
  }
  return absl::OkStatus();
}

absl::Status CheckScript(const BatchScript& script, const JobSettings& settings) {
  if (!absl::StartsWith(script.text, "#!")) {
    return absl::InvalidArgumentError(
        "This does not look like a batch script\nits first line must start with #!");
  }
  RETURN_IF_ERROR(CheckLengths(static_cast<size_t>(settings.max_script_bytes),
                               {{"the script", script.text.size()}}));
  if (script.login) {
    RETURN_IF_ERROR(CheckLengths(view::kMaxPathBytes,
                                 {{"the login's variables", TotalBytes(script.login->replaceable)},
                                  {"the commands' folder", script.login->commands_folder.size()}}));
  }
  return CheckLengths(kMaxEnvironmentBytes, {{"the environment", TotalBytes(script.environment)},
                                             {"the arguments", TotalBytes(script.arguments)}});
}

absl::Status CheckStepRequests(std::span<const StepRequest> components) {
  RETURN_IF_ERROR(OutOfRange("the number of components", static_cast<int64_t>(components.size()), 1,
                             kMaxHetComponents));
  for (const StepRequest& step : components) {
    RETURN_IF_ERROR(CheckResources(step.resources));
    RETURN_IF_ERROR(CheckTimeLimit(step.time_limit));
    RETURN_IF_ERROR(OutOfRange("--het-group", step.het_group.value_or(0), 0, kMaxCount));
    RETURN_IF_ERROR(OutOfRange("--relative", step.relative_node.value_or(0), 0, kMaxCount));
    RETURN_IF_ERROR(OutOfRange("--resv-ports", step.reserved_ports.value_or(0), 0, kMaxCount));
    RETURN_IF_ERROR(CheckLengths(view::kMaxNameBytes, {{"the step's name", step.name.size()},
                                                       {"--gpu-freq", step.gpu_frequency.size()}}));
    RETURN_IF_ERROR(CheckLengths(view::kMaxPathBytes, {{"--gpu-bind", step.gpu_bind.size()}}));
    RETURN_IF_ERROR(
        CheckLengths(kMaxEnvironmentBytes, {{"the command line", step.submit_line.size()}}));
  }
  return absl::OkStatus();
}

}  // namespace hpcsched::core
