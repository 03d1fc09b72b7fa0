#include "config/gres.h"

#include <algorithm>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "base/size.h"
#include "base/status_macros.h"
#include "config/nodes.h"
#include "hpcsched/hostlist.h"

namespace hpcsched::config {
namespace {

absl::StatusOr<Gres> ParseOneGres(absl::string_view text) {
  std::vector<absl::string_view> fields = absl::StrSplit(text, ':');
  Gres gres{.name = absl::AsciiStrToLower(fields.front()), .count = 1};
  gres.consumable = std::erase(fields, "no_consume") == 0;
  if (fields.size() > 1) {
    // A type may begin with a digit, as in gpu:2080ti.
    if (const absl::StatusOr<int64_t> count = ParseScaledCount(fields.back()); count.ok()) {
      gres.count = *count;
      fields.pop_back();
    }
  }
  constexpr int64_t kMaxCount = int64_t{1} << 52;
  if (gres.name.empty() || fields.empty() || fields.size() > 2 || gres.count > kMaxCount ||
      (fields.size() == 2 && absl::StartsWith(fields.back(), "-"))) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", text, "' is not NAME[:TYPE][:no_consume][:COUNT]"));
  }
  if (fields.size() == 2) gres.type = std::string(fields.back());
  return gres;
}

// scontrol prints "gpu:2(S:0,1)" and "(null)", and people paste those back.
std::string WithoutParentheses(absl::string_view text) {
  std::string kept;
  bool inside = false;
  for (const char letter : text) {
    if (letter == '(') inside = true;
    if (!inside) kept += letter;
    if (letter == ')') inside = false;
  }
  return kept;
}

void AddGres(Gres gres, std::vector<Gres>& all) {
  const auto same = std::ranges::find_if(
      all, [&](const Gres& known) { return known.name == gres.name && known.type == gres.type; });
  if (same == all.end()) {
    all.push_back(std::move(gres));
    return;
  }
  same->count += gres.count;
  same->devices.insert(same->devices.end(), gres.devices.begin(), gres.devices.end());
}

// Numbers the devices of one name by their files, as their drivers do; those without come last.
void NumberDevices(std::vector<Gres>& all, absl::string_view name) {
  std::vector<GresDevice*> devices;
  for (Gres& gres : all) {
    if (gres.name != name) continue;
    for (GresDevice& device : gres.devices) devices.push_back(&device);
  }
  std::ranges::stable_sort(devices, [](const GresDevice* a, const GresDevice* b) {
    return !a->file.empty() && (b->file.empty() || HostnameLess(a->file, b->file));
  });
  for (int index = 0; GresDevice * device : devices) device->index = index++;
  for (Gres& gres : all) std::ranges::sort(gres.devices, {}, &GresDevice::index);
}

KeyTable GresFlags(GresLine& line) {
  const auto variable = [&line](absl::string_view name, bool GpuVariables::* which) {
    return Action(name, [&line, which] {
      if (!line.variables) line.variables = {false, false, false, false};
      if (which != nullptr) (*line.variables).*which = true;
    });
  };
  KeyTable flags = {
      variable("nvidia_gpu_env", &GpuVariables::cuda), variable("amd_gpu_env", &GpuVariables::rocr),
      variable("opencl_env", &GpuVariables::opencl),
      variable("intel_gpu_env", &GpuVariables::oneapi), variable("no_gpu_env", nullptr)};
  AddWithoutEffect(flags, "a resource without files is only counted anyway", "CountOnly");
  AddWithoutEffect(flags, "it is not implemented", "explicit; one_sharing; all_sharing");
  return flags;
}

struct ListedDevice {
  const GresLine* line = nullptr;
  GresDevice device;
};

// The devices that `lines` give a node.
absl::StatusOr<std::vector<ListedDevice>> ListDevices(const Node& node,
                                                      std::span<const GresLine* const> lines,
                                                      Report& report) {
  std::vector<ListedDevice> listed;
  const auto per_core = static_cast<size_t>(node.cpus_per_core());
  for (const GresLine* line : lines) {
    // These share a GPU's file with the GPU itself, so they are only counted.
    if (line->name == "mps" || line->name == "shard" || node.CountGres(line->name) == 0) continue;
    report.MoveTo(line->place);
    Bitstring near(static_cast<size_t>(node.cpus));
    if (const auto cores = Bitstring::Parse(line->cores, static_cast<size_t>(node.cores()));
        cores.ok()) {
      for (const size_t core : *cores) near.SetRange(core * per_core, (core + 1) * per_core);
    } else {
      report.Warn(absl::StrCat("Cores is ignored: ", cores.status().message()));
    }
    for (const std::string& file : line->files) {
      if (listed.size() >= kMaxDevices) {
        return report.Error(absl::StrCat("a node may have ", kMaxDevices, " devices at most"));
      }
      listed.push_back({line, {.file = file, .near_cpus = near}});
    }
  }
  return listed;
}

// Moves listed devices into `wanted`, whose count is in slurm.conf, and adds the result to `all`.
// A resource without a type takes its devices' types. Returns how many devices are missing.
int64_t TakeDevices(Gres wanted, std::vector<ListedDevice>& listed, std::vector<Gres>& all) {
  for (auto next = listed.begin(); next != listed.end() && wanted.count > 0;) {
    const GresLine& line = *next->line;
    const bool any_type = wanted.type.empty() || line.type.empty();
    if (line.name != wanted.name ||
        (!any_type && !absl::EqualsIgnoreCase(line.type, wanted.type))) {
      ++next;
      continue;
    }
    AddGres({.name = wanted.name,
             .type = wanted.type.empty() ? line.type : wanted.type,
             .count = 1,
             .consumable = wanted.consumable,
             .devices = {std::move(next->device)},
             .variables = line.variables.value_or(GpuVariables())},
            all);
    --wanted.count;
    next = listed.erase(next);
  }
  const int64_t missing = wanted.count;
  if (missing > 0) {
    wanted.devices.assign(static_cast<size_t>(missing), {});
    AddGres(std::move(wanted), all);
  }
  return missing;
}

absl::Status ApplyGresLines(std::span<const GresLine* const> lines, Node& node, Report& report) {
  for (const GresLine* line : lines) {
    node.detect_gpus = line->detect.value_or(node.detect_gpus);
    for (Gres& gres : node.gres) {
      if (gres.name != line->name) continue;
      gres.variables = line->variables.value_or(gres.variables);
    }
  }
  ASSIGN_OR_RETURN(std::vector<ListedDevice> listed, ListDevices(node, lines, report));
  const std::vector<ListedDevice> every_device = listed;
  std::vector<Gres> all;
  for (const Gres& gres : node.gres) {
    const auto named = std::ranges::find_if(
        every_device, [&](const ListedDevice& device) { return device.line->name == gres.name; });
    if (named == every_device.end() || gres.count > kMaxDevices) {
      AddGres(gres, all);
      continue;
    }
    const int64_t missing = TakeDevices(gres, listed, all);
    NumberDevices(all, gres.name);
    if (missing == 0 || node.detect_gpus) continue;
    const std::string fault = absl::StrCat("gres.conf has files for ", gres.count - missing, " of ",
                                           gres.count, " gres/", gres.name);
    report.MoveTo(named->line->place);
    report.Warn(absl::StrCat("node ", node.name, " is drained: ", fault));
    if (node.start_state == NodeStartState::kUp) {
      node.start_state = NodeStartState::kDrain;
      node.start_reason = fault;
    }
  }
  node.gres = std::move(all);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Gres>> ParseNodeGres(absl::string_view text) {
  std::vector<Gres> all;
  int64_t gpus = 0;
  const std::vector<std::string> items = SplitList(WithoutParentheses(text));
  if (items.size() > 256) return absl::InvalidArgumentError("a node may have 256 kinds at most");
  for (const std::string& item : items) {
    ASSIGN_OR_RETURN(Gres gres, ParseOneGres(item));
    if (gres.name == "gpu") {
      if ((gpus += gres.count) > kMaxDevices) {
        return absl::InvalidArgumentError(
            absl::StrCat("a node may have ", kMaxDevices, " GPUs at most"));
      }
      gres.devices.resize(static_cast<size_t>(gres.count));
    }
    if (gres.count > 0) AddGres(std::move(gres), all);
  }
  NumberDevices(all, "gpu");
  return all;
}

void KeepDevices(const std::vector<Gres>& before, std::vector<Gres>& after) {
  for (Gres& gres : after) {
    const auto old = std::ranges::find_if(before, [&](const Gres& known) {
      return known.name == gres.name && known.type == gres.type;
    });
    if (old == before.end() || old->devices.empty() || gres.count > kMaxDevices) continue;
    gres.variables = old->variables;
    gres.devices = old->devices;
    gres.devices.resize(static_cast<size_t>(gres.count));
    NumberDevices(after, gres.name);
  }
}

KeyTable GresKeys(GresLine& line) {
  KeyTable table = {Text("NodeName", line.hostlist),
                    Text("Name", line.name),
                    Text("Type", line.type),
                    Text("Cores", line.cores).Aliases("CPUs"),
                    Options("Flags", GresFlags(line)),
                    Custom("File",
                           [&line](absl::string_view text, Report&) -> absl::Status {
                             ASSIGN_OR_RETURN(line.files, ExpandHostlist(text, kMaxDevices));
                             return absl::OkStatus();
                           })
                        .Aliases("Files"),
                    Custom("MultipleFiles",
                           [&line](absl::string_view text, Report&) -> absl::Status {
                             ASSIGN_OR_RETURN(line.files, ExpandHostlist(text, kMaxDevices));
                             if (line.files.size() > 1) line.files.resize(1);
                             return absl::OkStatus();
                           })
                        .Remark("the first file stands for the device"),
                    Custom("AutoDetect", [&line](absl::string_view text, Report&) {
                      line.detect = !absl::EqualsIgnoreCase(text, "off");
                      return absl::OkStatus();
                    })};
  AddWithoutEffect(table, "the count is the one on the node's line in slurm.conf", "Count");
  AddWithoutEffect(table, "it is not implemented", "Link; Links");
  return table;
}

absl::Status ApplyGresConf(const std::vector<Line>& lines, std::vector<Node>& nodes,
                           Report& report) {
  std::vector<GresLine> parsed(lines.size());
  std::vector<const GresLine*> for_every_node;
  absl::flat_hash_map<size_t, std::vector<const GresLine*>> by_node;
  for (size_t i = 0; i < lines.size(); ++i) {
    GresLine& line = parsed[i];
    report.MoveTo(line.place = lines[i].place);
    RETURN_IF_ERROR(ApplyEntries(GresKeys(line), lines[i].entries, report));
    absl::AsciiStrToLower(&line.name);
    if (line.name.empty() && !line.detect) return report.Error("the line has no Name");
    const absl::StatusOr<std::vector<std::string>> names = ExpandHostlist(line.hostlist);
    if (!names.ok()) return report.Locate(names.status());
    if (names->empty()) for_every_node.push_back(&line);
    for (const std::string& name : *names) {
      if (const std::optional<size_t> node = FindSortedNode(nodes, name)) {
        by_node[*node].push_back(&line);
      } else {
        report.Warn(absl::StrCat("some of ", line.hostlist, " are not nodes of slurm.conf"));
      }
    }
  }
  for (size_t index = 0; index < nodes.size(); ++index) {
    std::vector<const GresLine*> own = for_every_node;
    if (const auto found = by_node.find(index); found != by_node.end()) {
      own.insert(own.end(), found->second.begin(), found->second.end());
    }
    if (!own.empty()) RETURN_IF_ERROR(ApplyGresLines(own, nodes[index], report));
  }
  return absl::OkStatus();
}

}  // namespace hpcsched::config
