// `scontrol show`, and those of its subjects that need no file of their own.
#include <algorithm>
#include <cstdlib>
#include <span>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "base/path.h"
#include "base/status_macros.h"
#include "base/text_file.h"
#include "cli/scontrol/control.h"
#include "config/cgroup.h"
#include "config/locate.h"
#include "hpcsched/hostlist.h"
#include "os/machine.h"

namespace hpcsched::cli::views {
namespace {

constexpr size_t kMaxHostFileBytes = 64 << 20;

int ShowHostnames(Control& control, Words words) {
  const char* list = words.empty() ? std::getenv("SLURM_JOB_NODELIST") : words.front().c_str();
  if (list == nullptr) list = std::getenv("SLURM_NODELIST");
  if (list == nullptr) return control.view.Fail(absl::InvalidArgumentError("host list is empty"));
  const absl::StatusOr<std::vector<std::string>> names = ExpandHostlist(list);
  if (!names.ok()) return control.Complain("Invalid hostlist", names.status());
  for (const std::string& name : *names) control.view.out.Line(name);
  return 0;
}

// A list, or the absolute name of a file of them.
absl::StatusOr<std::vector<std::string>> ReadHosts(const std::string& source) {
  if (!source.starts_with('/')) return ExpandHostlist(source);
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(source, kMaxHostFileBytes));
  return ExpandHostlist(text);
}

template <bool kSorted>
int ShowHostlist(Control& control, Words words) {
  if (words.empty()) return control.view.Complain("invalid encode argument");
  absl::StatusOr<std::vector<std::string>> names = ReadHosts(words.front());
  if (!names.ok()) return control.Complain("Invalid hostlist", names.status());
  if (kSorted) std::ranges::sort(*names, HostnameLess);
  control.view.out.Line(CompressHostlist(*names));
  return 0;
}

std::vector<KnownController> ControllersToList(Control& control,
                                               const absl::StatusOr<ClusterView>& cluster) {
  std::vector<KnownController> known = control.view.link.Controllers().controllers;
  if (known.empty()) {
    const bool named = cluster.ok() && !cluster->controller_host.empty();
    known.push_back(
        {named ? cluster->controller_host : os::ShortHostName(), ControllerRole::kLeading});
  }
  for (KnownController& controller : known) {
    if (controller.role == ControllerRole::kLeading && !cluster.ok())
      controller.role = ControllerRole::kAway;
  }
  return known;
}

void PrintPing(Control& control, const absl::StatusOr<ClusterView>& cluster,
               absl::Duration latency = {}) {
  View& view = control.view;
  std::vector<view::ControllerPing> pings;
  for (const KnownController& known : ControllersToList(control, cluster)) {
    pings.push_back({known.name, known.role != ControllerRole::kAway,
                     known.role == ControllerRole::kLeading ? latency : absl::ZeroDuration()});
  }
  if (control.options.syntax) {
    if (cluster.ok()) view.cluster = cluster->cluster_name;
    return view.Write(*control.options.syntax,
                      [&](DocumentTarget target) { WritePings(pings, target); });
  }
  for (size_t rank = 0; rank < pings.size(); ++rank) {
    view.out.Line(absl::StrCat("Slurmctld(", view::ControllerMode(rank, pings.size()), ") at ",
                               pings[rank].host, " is ", pings[rank].responding ? "UP" : "DOWN"));
  }
}

int ShowConfig(Control& control, Words words) {
  View& view = control.view;
  if (!words.empty())
    view.console.Warning(absl::StrCat(words.front(), " has no effect: every key is shown"));
  absl::StatusOr<ClusterView> cluster = view.Ask(ClusterQuery{.config = true});
  if (!cluster.ok()) return control.Complain("slurm_load_ctl_conf error", cluster.status());
  std::vector<hpcsched::Setting>& lines = cluster->config;
  lines.push_back({.key = "BOOT_TIME", .value = view.display.Moment(cluster->booted)});
  std::ranges::stable_sort(lines, {},
                           [](const auto& line) { return absl::AsciiStrToUpper(line.key); });
  if (control.options.syntax) {
    view.Write(*control.options.syntax, [&](DocumentTarget target) {
      target.document.Open("config");
      for (const auto& [key, value] : lines) target.document.Text(key, value);
      target.document.Close();
    });
    return 0;
  }
  view.out.Line(absl::StrCat("Configuration data as of ", view.display.Moment(cluster->now)));
  const auto print = [&view](const auto& section) {
    for (const auto& [key, value] : section) {
      view.out.Line(Printable(absl::StrFormat("%-23s = %s", key, value)));
    }
    view.out.EndLine();
  };
  const auto cgroups = std::stable_partition(
      lines.begin(), lines.end(), [](const auto& line) { return !config::IsCgroupKey(line.key); });
  print(std::span(lines.begin(), cgroups));
  if (cgroups != lines.end()) {
    view.out.Line("Cgroup Support Configuration:");
    print(std::span(cgroups, lines.end()));
  }
  PrintPing(control, cluster);
  return 0;
}

int ShowLicenses(Control& control, Words words) {
  absl::StatusOr<ClusterView> cluster = control.view.Ask(ClusterQuery{.licenses = true});
  if (!cluster.ok()) return control.Complain("slurm_load_licenses error", cluster.status());
  const bool none = cluster->licenses.empty();
  std::erase_if(cluster->licenses, [&](const LicenseInfo& row) {
    return !words.empty() && row.name != words.front();
  });
  if (control.options.syntax) {
    control.view.Write(*control.options.syntax,
                       [&](DocumentTarget target) { WriteLicenses(*cluster, target); });
    return 0;
  }
  if (none) return control.SayNothing("No licenses configured in Slurm.");
  for (const LicenseInfo& row : cluster->licenses) {
    Record record = control.NewRecord();
    record.Add("LicenseName", row.name).Line("    ").Add("Total", row.total).Add("Used", row.used);
    record.Add("Free", row.total - row.used).Add("Reserved", row.reserved).Add("Remote", "no");
    record.End(/*blank_line=*/false);
  }
  return 0;
}

template <typename Row>
bool IsOrHolds(const Row& row, const std::string& name) {
  const absl::StatusOr<std::vector<std::string>> nodes = ExpandHostlist(row.node_list);
  return row.name == name || (nodes.ok() && std::ranges::count(*nodes, name) > 0);
}

std::vector<std::string> TopologyLines(const ClusterView& cluster, Words words) {
  std::vector<std::string> lines;
  for (const SwitchRow& row : cluster.switches) {
    if (!words.empty() && !IsOrHolds(row, words.front())) continue;
    lines.push_back(absl::StrCat("SwitchName=", row.name, " Level=", row.level,
                                 " LinkSpeed=", row.link_speed, " Nodes=", row.node_list,
                                 row.switch_list.empty() ? "" : " Switches=", row.switch_list));
  }
  for (size_t index = 0; index < cluster.blocks.size(); ++index) {
    const BlockInfo& row = cluster.blocks[index];
    if (!words.empty() && !IsOrHolds(row, words.front())) continue;
    lines.push_back(absl::StrCat(
        row.level == 0 ? "BlockName=" : "AggregatedBlock=", row.name, " BlockIndex=", index,
        row.node_list.empty() ? "" : " Nodes=", row.node_list, " BlockSize=", row.size));
  }
  return lines;
}

int ShowTopology(Control& control, Words words) {
  const absl::StatusOr<ClusterView> cluster = control.view.Ask(ClusterQuery{.switches = true});
  if (!cluster.ok()) return control.Complain("slurm_load_topo error", cluster.status());
  const std::vector<std::string> lines = TopologyLines(*cluster, words);
  if (lines.empty()) {
    control.view.console.Error(words.empty()
                                   ? "No topology information available"
                                   : absl::StrCat("Topology information contains no ",
                                                  cluster->blocks.empty() ? "switch" : "block",
                                                  " or node named ", words.front()));
  }
  const char* limit = std::getenv("SLURM_TOPO_LEN");
  size_t length = 0;
  const bool cuts = limit != nullptr && absl::SimpleAtoi(limit, &length) && length > 0;
  for (const std::string& line : lines)
    control.view.out.Line(Printable(cuts ? line.substr(0, length) : line));
  return 0;
}

int ShowAliases(Control& control, Words words) {
  const absl::StatusOr<ClusterView> cluster = control.view.Ask(ClusterQuery{.nodes = true});
  if (!cluster.ok()) return control.Complain("slurm_load_node error", cluster.status());
  const std::string host = words.empty() ? os::ShortHostName() : words.front();
  std::vector<absl::string_view> names;
  for (const NodeRow& node : cluster->nodes) {
    if (node.hostname == host) names.emplace_back(node.status.record.name);
  }
  if (!names.empty()) control.view.out.Line(absl::StrJoin(names, " "));
  return 0;
}

// By Slurm's names, which scripts look for.
int ShowDaemons(Control& control, Words /*words*/) {
  const std::string sockets = LocateCluster().socket_dir;
  std::vector<absl::string_view> names;
  if (PathExists(ControllerSocket(sockets))) names.emplace_back("slurmctld");
  if (PathExists(NodeSocket(sockets))) names.emplace_back("slurmd");
  control.view.out.Line(absl::StrJoin(names, " "));
  return 0;
}

// What Slurm shows on a cluster that has none.
int ShowNone(Control& /*control*/, Words /*words*/) { return 0; }
int ShowFrontEnds(Control& control, Words /*words*/) {
  return control.SayNothing("No nodes in the system");
}

struct Subject {
  absl::string_view keywords;
  size_t least = 1;
  int (*show)(Control&, Words) = nullptr;
  bool has_document = false;
  size_t most_words = 1;
};

constexpr Subject kSubjects[] = {
    {.keywords = "aliases", .show = ShowAliases},
    {.keywords = "bbstat burstbuffer dwstat", .least = 2, .show = ShowNone},
    {.keywords = "config", .show = ShowConfig, .has_document = true},
    {.keywords = "daemons", .show = ShowDaemons},
    {.keywords = "federations", .show = ShowNone},
    {.keywords = "frontendname", .least = 2, .show = ShowFrontEnds},
    {.keywords = "hostnames", .least = 5, .show = ShowHostnames},
    {.keywords = "hostlist", .least = 5, .show = ShowHostlist<false>},
    {.keywords = "hostlistsorted", .least = 9, .show = ShowHostlist<true>},
    {.keywords = "jobs jobid", .show = ShowJobs, .has_document = true},
    {.keywords = "licenses", .show = ShowLicenses, .has_document = true},
    {.keywords = "nodes nodename", .show = ShowNodes, .has_document = true},
    {.keywords = "partitions partitionname",
     .least = 2,
     .show = ShowPartitions,
     .has_document = true},
    {.keywords = "reservations reservationname", .show = ShowReservations, .has_document = true},
    {.keywords = "resources", .least = 4, .show = ShowResources, .has_document = true},
    {.keywords = "steps stepid", .least = 2, .show = ShowSteps, .has_document = true},
    {.keywords = "topology", .show = ShowTopology},
    {.keywords = "assoc_mgr cache", .least = 2, .show = ShowLimits, .most_words = 4},
    {.keywords = "slurmd", .least = 2, .show = ShowNodeDaemon},
};

}  // namespace

int Show(Control& control, Words words) {
  View& view = control.view;
  std::vector<std::string> rest(words.begin() + 1, words.end());
  const size_t equals = words.front().find('=');
  const std::string keyword = words.front().substr(0, equals);
  if (equals != std::string::npos) rest.insert(rest.begin(), words.front().substr(equals + 1));

  const Subject* subject = FindKeyword(kSubjects, keyword);
  if (subject == nullptr) {
    return view.Complain(absl::StrCat("invalid entity:", keyword, " for keyword:show "));
  }
  if (rest.size() > subject->most_words)
    return view.Complain("too many arguments for keyword:show");
  if (control.options.syntax && !subject->has_document) {
    view.console.Warning(absl::StrCat("--json and --yaml have no effect on show ", keyword));
  }
  return subject->show(control, rest);
}

int Ping(Control& control, Words /*words*/) {
  ClusterLink& link = control.view.link;
  const absl::Time asked = link.Now();
  const absl::StatusOr<ClusterView> cluster = link.Ping();
  PrintPing(control, cluster, link.Now() - asked);
  return cluster.ok() ? 0 : control.view.Fail(cluster.status());
}

}  // namespace hpcsched::cli::views
