#include <hpcsched/client.h>
#include <unistd.h>

#include <string>
#include <vector>

#include <absl/time/clock.h>

#include "expect.h"

namespace api {
namespace {

using hpcsched::NodeCommand;
using Texts = std::vector<std::string>;

void CheckNodes(hpcsched::Client& client) {
  const auto n2 = [&] { return client.Nodes("n2").value().items.at(0); };
  EXPECT(client.Nodes().value().items.size() == 2 && client.Nodes("other").value().items.empty());
  hpcsched::NodeInfo node = n2();
  EXPECT(node.name == "n2" && !node.hostname.empty() && !node.address.empty() && node.responding);
  EXPECT(node.sockets * node.cores_per_socket * node.threads_per_core == node.cpus &&
         node.cpus == 4);
  EXPECT(node.memory.value() > 0 && node.tmp_disk.value() == 0 &&
         node.allocated_memory.value() == 0);
  EXPECT(!node.running && !node.completing && !node.future && node.allocated_cpus == 0);
  EXPECT(!node.architecture.empty() && !node.os.empty() && !node.version.empty() && node.booted);
  EXPECT(node.port >= 0 && node.boards == 1 && node.usable_cpus == 4 && !node.billing);
  EXPECT(node.load >= 0.0 && node.free_memory);
  const hpcsched::GresUse gpus = node.gres.at(0);
  EXPECT(gpus.name == "gpu" && gpus.type.empty() && gpus.count == 2 && gpus.used == 0 &&
         gpus.used_devices.empty());

  EXPECT(absl::IsInvalidArgument(client.Drain("n2", "")) && client.Drain("n2", "fan").ok());
  const hpcsched::NodeReason reason = n2().reason.value();
  EXPECT(n2().drain && reason.text == "fan" && reason.since <= absl::Now() &&
         reason.by == hpcsched::UserId(getuid()));
  EXPECT(client.ChangeNodes("n2", {.command = NodeCommand::kUndrain}).ok() && !n2().drain);
  EXPECT(client.ChangeNodes("n2", {.command = NodeCommand::kDown, .reason = "x"}).ok() &&
         n2().down);
  EXPECT(client
             .ChangeNodes("n2", {.command = NodeCommand::kResume,
                                 .comment = "c",
                                 .extra = "e",
                                 .features = Texts{"a", "b"},
                                 .weight = 7,
                                 .gres = "gpu:2"})
             .ok());
  node = n2();
  EXPECT(!node.down && node.comment == "c" && node.extra == "e" &&
         node.features == Texts{"a", "b"} && node.weight == 7);
  // There is no RebootProgram.
  for (const auto after : {hpcsched::AfterReboot::kAsBefore, hpcsched::AfterReboot::kResume,
                           hpcsched::AfterReboot::kDown})
    EXPECT(!client
                .ChangeNodes(
                    "n2",
                    {.command = NodeCommand::kReboot, .reboot_asap = true, .after_reboot = after})
                .ok());
  client.ChangeNodes("n2", {.command = NodeCommand::kCancelReboot}).IgnoreError();
  EXPECT(!n2().reboot_requested);

  EXPECT(client.CreateNodes("x1", {{"CPUs", "3"}, {"State", "FUTURE"}}).ok());
  node = client.Nodes("x1").value().items.at(0);
  EXPECT(node.cpus == 3 && node.future && node.origin == hpcsched::NodeOrigin::kCreated);
  EXPECT(client.DeleteNodes("x1").ok() && absl::IsNotFound(client.DeleteNodes("x1")));
}

void CheckPartitions(hpcsched::Client& client) {
  EXPECT(client
             .CreatePartition("extra", {.node_list = "n2",
                                        .is_default = false,
                                        .hidden = true,
                                        .max_time = absl::Hours(30),
                                        .default_time = absl::Minutes(5),
                                        .min_nodes = 1,
                                        .max_nodes = 1,
                                        .priority_tier = 3,
                                        .settings = {{"RootOnly", "YES"}}})
             .ok());
  EXPECT(client.ChangePartition("extra", {.state = hpcsched::PartitionState::kDrain}).ok());
  const hpcsched::PartitionInfo extra = client.Partitions().value().at(1);
  const hpcsched::Partition& set = extra.settings;
  EXPECT(extra.total.node_list == "n2" && extra.total.cpus == 4 &&
         set.state == hpcsched::PartitionState::kDrain);
  EXPECT(set.hidden && set.root_only && set.max_time == absl::Hours(30) &&
         set.default_time == absl::Minutes(5) && set.priority_tier == 3);
  EXPECT(extra.preempt_mode == hpcsched::PreemptMode::kOff);
  EXPECT(!client.ChangePartition("extra", {.settings = {{"Colour", "red"}}}).ok());
  EXPECT(client.DeletePartition("extra").ok() && client.Partitions().value().size() == 1);
}

void CheckReservations(hpcsched::Client& client) {
  using hpcsched::Recurrence;
  const absl::Time start = absl::Now();
  const std::string name =
      client
          .CreateReservation("", {.start = start,
                                  .duration = absl::Minutes(10),
                                  .node_list = "n2",
                                  .users = Texts{"root"},
                                  .accounts = Texts{},
                                  .licenses = std::vector<hpcsched::LicenseRequest>{},
                                  .maintenance = true,
                                  .ignore_jobs = true,
                                  .overlap = true})
          .value();
  EXPECT(client.Nodes("n2").value().items.at(0).reservation == name &&
         client.Nodes("n2").value().items.at(0).maintenance);
  for (const Recurrence every : {Recurrence::kHourly, Recurrence::kDaily, Recurrence::kWeekday,
                                 Recurrence::kWeekend, Recurrence::kWeekly, Recurrence::kNone}) {
    EXPECT(client.ChangeReservation(name, {.recurrence = every}).ok());
    EXPECT(client.Reservations().value().at(0).recurrence == every);
  }
  const hpcsched::ReservationInfo made = client.Reservations().value().at(0);
  EXPECT(made.name == name && made.end - made.start == absl::Minutes(10) &&
         made.node_list == "n2" && made.cpus == 4);
  EXPECT(made.users == Texts{"root"} && made.accounts.empty() && made.licenses.empty() &&
         made.partition.empty());
  const hpcsched::UsageReport usage = client
                                          .ReportUsage({.from = absl::UnixEpoch(),
                                                        .to = absl::InfiniteFuture(),
                                                        .tres = {"cpu", "mem"},
                                                        .by_size = false})
                                          .value();
  const hpcsched::ClusterUsage& cpus = usage.cluster.at(0);
  EXPECT(usage.cluster.size() == 2 && !usage.cluster_name.empty() && usage.now > absl::UnixEpoch());
  EXPECT(cpus.count >= 0 && cpus.overcommitted >= 0 &&
         cpus.allocated + cpus.down + cpus.planned_down + cpus.planned + cpus.idle >=
             cpus.reported);
  for (const hpcsched::AccountUsage& row : usage.accounts) {
    EXPECT(row.amounts.size() == 2 && row.size == 0 && (row.jobs == 0 || !row.user.empty()) &&
           (row.jobs > 0 || !row.account.empty()));
  }
  EXPECT(client.Blocks().value().empty());
  const hpcsched::LicenseInfo license = client.Licenses().value().at(0);
  EXPECT(made.nodes == 1 && made.cores > 0 && license.name == "solver" && license.total == 3 &&
         license.used == 0 && license.reserved == 0);
  EXPECT(made.maintenance && made.ignore_jobs && made.overlap &&
         client.DeleteReservation(name).ok());
  EXPECT(client
             .CreateReservation("by-count", {.start = start,
                                             .end = start + absl::Hours(1),
                                             .node_count = 1,
                                             .partition = "main",
                                             .users = Texts{"root"}})
             .ok());
  EXPECT(client.DeleteReservation("by-count").ok() && !client.DeleteReservation("by-count").ok());
}

void CheckKindsOfReservations(hpcsched::Client& client) {
  const hpcsched::ReservationChange cores{.duration = absl::Hours(1),
                                          .groups = Texts{"root"},
                                          .features = "",
                                          .core_counts = std::vector{1},
                                          .gres = std::vector<hpcsched::GresTotal>{},
                                          .magnetic = true,
                                          .flexible = true,
                                          .replace = false,
                                          .replace_down = false,
                                          .static_nodes = true,
                                          .no_hold_jobs_after = true,
                                          .float_lead = absl::Minutes(10),
                                          .purge_after = absl::Minutes(2)};
  EXPECT(client.CreateReservation("cores", cores).ok());
  const hpcsched::ReservationInfo made = client.Reservations().value().at(0);
  const hpcsched::ReservedPart& part = made.parts.at(0);
  EXPECT(made.groups == Texts{"root"} && made.features.empty() && part.node == made.node_list &&
         part.cores == 1 && part.gres.empty());
  EXPECT(made.magnetic && made.flexible && !made.replace && !made.replace_down &&
         made.static_nodes && made.no_hold_jobs_after);
  EXPECT(made.float_lead == absl::Minutes(10) && made.purge_after == absl::Minutes(2));
  EXPECT(client.DeleteReservation("cores").ok());
}

void CheckTokens(hpcsched::Client& client) {
  hpcsched::Client holder({.token = client.CreateToken(std::nullopt, absl::Hours(1)).value()});
  EXPECT(holder.Partitions().ok());
  EXPECT(absl::IsPermissionDenied(holder.CreateToken().status()));
  EXPECT(absl::IsUnauthenticated(hpcsched::Client({.token = "a.b.c"}).Partitions().status()));
  EXPECT(absl::IsUnauthenticated(hpcsched::Client({.token_user = "root"}).Partitions().status()));
}

}  // namespace

void CheckClusterControl() {
  hpcsched::Client client;
  CheckNodes(client);
  CheckPartitions(client);
  CheckReservations(client);
  CheckKindsOfReservations(client);
  CheckTokens(client);
}

}  // namespace api
