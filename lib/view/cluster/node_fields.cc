// The nodes' field table. What sinfo sums up over a line's nodes is in node_groups.cc.

#include <absl/strings/str_cat.h>

#include "view/cluster/tables.h"

namespace hpcsched::view {
namespace {

// "RESUME" or "DOWN" for a node that is to be so after its reboot, or else empty.
absl::string_view NextStateText(const NodeRow& node) {
  const NodeRecord& record = node.status.record;
  if (!record.reboot) return "";
  if (record.reboot->next == AfterReboot::kDown) return "DOWN";
  const bool only_for_reboot = record.reboot->asap && !record.drain && !record.down;
  return record.reboot->next == AfterReboot::kResume || only_for_reboot ? "RESUME" : "";
}

std::optional<absl::Time> LastBusyOf(const NodeRow& node) {
  return node.status.last_busy ? node.status.last_busy : node.status.machine.daemon_started;
}

TresAmounts ConfiguredOn(const NodeRow& node) {
  TresAmounts total{.cpus = static_cast<uint32_t>(node.usable_cpus), .memory = node.memory};
  total.billing = node.billing;
  for (const GresUse& gres : node.gres) total.gres.push_back({gres.name, gres.type, gres.count});
  return total;
}

TresAmounts UsedOn(const NodeRow& node) {
  TresAmounts used{.cpus = static_cast<uint32_t>(node.used_cpus), .memory = node.used_memory};
  for (const GresUse& gres : node.gres) used.gres.push_back({gres.name, gres.type, gres.used});
  return used;
}

std::string ReasonWithAuthor(const NodeRecord& node, Display& display) {
  if (!node.reason) return "";
  return absl::StrCat(node.reason->text, " [", display.User(node.reason->by), "@",
                      display.Moment(node.reason->since), "]");
}

constexpr Attribute<NodeLine> kNodeFields[] = {
    {kOf<&NodeRecord::name>, {Scontrol("NodeName"), Json("name")}},
    {kOf<&NodeMachine::architecture>, {Scontrol("Arch", kIfSet), Json("architecture")}},
    {[](const NodeRow& node) { return CpuBindText(node.cpu_bind); }, {Scontrol("CpuBind", kIfSet)}},
    {[](const NodeRow& node) { return CpuBindBit(node.cpu_bind); }, {Json("cpu_binding")}},
    {kOf<&NodeRow::cores_per_socket>,
     {Sinfo("Cores", "CORES", 'Y', kLeast), Scontrol("CoresPerSocket", kPadded), Json("cores")}},
    {kOf<&NodeRow::used_cpus>, {Scontrol("CPUAlloc", kNewLine), Json("alloc_cpus")}},
    {[](const NodeRow& node) { return node.usable_cpus - node.used_cpus; },
     {Json("alloc_idle_cpus")}},
    {kOf<&NodeRow::usable_cpus>, {Scontrol("CPUEfctv"), Json("effective_cpus")}},
    {kOf<&NodeRow::cpus>, {Sinfo("CPUs", "CPUS", 'c', kLeast), Scontrol("CPUTot"), Json("cpus")}},
    {kOf<&NodeMachine::load>, {Scontrol("CPULoad")}},
    {kOf<LoadInHundredths>, {Json("cpu_load")}},
    {kOf<&NodeRow::features>,
     {Sinfo("Features", "AVAIL_FEATURES", 'f'), Scontrol("AvailableFeatures", kNewLine),
      Json("features", kAsList)}},
    {[](const NodeRow& node) { return node.active_features.value_or(node.features); },
     {Sinfo("features_act", "ACTIVE_FEATURES", 'b'), Scontrol("ActiveFeatures", kNewLine),
      Json("active_features", kAsList)}},
    {kOf<NodeGresText>, {Sinfo("Gres", "GRES", 'G'), Scontrol("Gres", kNewLine), Json("gres")}},
    {kUnused,
     {Scontrol("GresDrain", kNewLine | kDetails).Or(kNotApplicable),
      Json("gres_drained").Or(kNotApplicable)}},
    {kOf<NodeGresUsedText>,
     {Sinfo("GresUsed", "GRES_USED"), Scontrol("GresUsed", kNewLine | kDetails),
      Json("gres_used")}},
    {[](const NodeRow& node) { return Hosts{node.address}; },
     {Sinfo("NodeAddr", "NODE_ADDR", 'o'), Scontrol("NodeAddr", kNewLine).Or(""), Json("address")}},
    {[](const NodeRow& node) { return Hosts{node.hostname}; },
     {Sinfo("NodeHost", "HOSTNAMES", 'n'), Scontrol("NodeHostName").Or(""), Json("hostname")}},
    {kOf<&NodeRow::port>, {Sinfo("Port", "PORT"), Json("port")}},
    {kOf<&NodeMachine::version>,
     {Sinfo("Version", "VERSION", 'v').Or(kNotApplicable), Scontrol("Version", kIfSet),
      Json("version")}},
    {kOf<&NodeMachine::os>, {Scontrol("OS", kOwnLine | kPadded), Json("operating_system")}},
    {[](const NodeRow& node) { return node.memory.value(); },
     {Sinfo("Memory", "MEMORY", 'm', kLeast), Scontrol("RealMemory", kNewLine),
      Json("real_memory")}},
    {[](const NodeRow& node) { return node.used_memory.value(); },
     {Sinfo("AllocMem", "ALLOCMEM"), Scontrol("AllocMem"), Json("alloc_memory")}},
    {kOf<FreeMegabytes>, {Scontrol("FreeMem"), Json("free_mem", kWrapped)}},
    {kOf<&NodeRow::sockets>,
     {Sinfo("Sockets", "SOCKETS", 'X', kLeast), Scontrol("Sockets"), Json("sockets")}},
    {kOf<&NodeRow::boards>, {Scontrol("Boards"), Json("boards")}},
    {[](const NodeRow& node) { return NodeState::Of(node).Complete(); },
     {Scontrol("State", kNewLine)}},
    {[](const NodeRow& node) { return NodeState::Of(node).Names(); }, {Json("state")}},
    {kOf<&NodeRow::threads_per_core>,
     {Sinfo("Threads", "THREADS", 'Z', kLeast), Scontrol("ThreadsPerCore"), Json("threads")}},
    {[](const NodeRow& node) { return node.tmp_disk.value(); },
     {Sinfo("Disk", "TMP_DISK", 'd', kLeast), Scontrol("TmpDisk"), Json("temporary_disk")}},
    {kOf<&NodeRow::weight>,
     {Sinfo("Weight", "WEIGHT", 'w', kLeast), Scontrol("Weight"), Json("weight")}},
    {[](const NodeRow& node, Display& display) {
       return node.owner ? absl::StrCat(display.User(*node.owner), "(", node.owner->value(), ")")
                         : "";
     },
     {Scontrol("Owner").Or(kNotApplicable)}},
    {[](const NodeRow& node, Display& display) {
       return node.owner ? display.User(*node.owner) : "";
     },
     {Json("owner")}},
    {kUnused,
     {Scontrol("MCS_label").Or(kNotApplicable), Json("mcs_label"),
      Json("burstbuffer_network_address")}},
    {[](const NodeRow& node) { return node.status.record.resume_at; },
     {Scontrol("ResumeAfterTime", kOwnLine), Json("resume_after", kWrapped)}},
    {kOf<NextStateText>,
     {Scontrol("NextState", kOwnLine), Json("next_state_after_reboot", kAsList).Or("INVALID")}},
    {[](const NodeLine& line) { return PartitionsOf(line.node, line.partitions); },
     {Scontrol("Partitions", kOwnLine | kPadded), Json("partitions")}},
    {kOf<&NodeMachine::booted>,
     {Scontrol("BootTime", kNewLine).Or("None"), Json("boot_time", kWrapped)}},
    {kOf<&NodeMachine::daemon_started>,
     {Scontrol("SlurmdStartTime").Or("None"), Json("slurmd_start_time", kWrapped)}},
    {kOf<LastBusyOf>, {Scontrol("LastBusyTime", kNewLine), Json("last_busy", kWrapped)}},
    {[](const NodeRow& node) { return TresOf(ConfiguredOn(node), Billing::kByCpus); },
     {Scontrol("CfgTRES", kNewLine).Or(""), Json("tres")}},
    {[](const NodeRow& node) { return TresOf(UsedOn(node), Billing::kWithout); },
     {Scontrol("AllocTRES", kNewLine).Or(""), Json("tres_used")}},
    {kUnused,
     {Scontrol("CapWatts", kNewLine).Or("n/a"), Scontrol("CurrentWatts", kNewLine).Or("0"),
      Scontrol("AveWatts").Or("0"), Scontrol("ExtSensorsJoules", kNewLine).Or("n/s"),
      Scontrol("ExtSensorsWatts").Or("0"), Scontrol("ExtSensorsTemp").Or("n/s")}},
    {kOf<ReasonWithAuthor>, {Scontrol("Reason", kOwnLine)}},
    {[](const NodeRecord& node) { return node.reason ? node.reason->text : ""; },
     {Sinfo("Reason", "REASON", 'E').Or("none"), Json("reason")}},
    {[](const NodeRecord& node) {
       return node.reason ? std::optional(node.reason->since) : std::nullopt;
     },
     {Sinfo("TimeStamp", "TIMESTAMP", 'H').Or(kUnknown), Json("reason_changed_at", kWrapped)}},
    {[](const NodeRecord& node, Display& display) {
       return node.reason ? display.User(node.reason->by) : "";
     },
     {Sinfo("User", "USER", 'u').Or(kUnknown), Json("reason_set_by_user")}},
    {[](const NodeRecord& node, Display& display) {
       return node.reason
                  ? absl::StrCat(display.User(node.reason->by), "(", node.reason->by.value(), ")")
                  : "";
     },
     {Sinfo("UserLong", "USER", 'U').Or(kUnknown)}},
    {kOf<&NodeRecord::comment>,
     {Sinfo("Comment", "COMMENT"), Scontrol("Comment", kOwnLine), Json("comment")}},
    {kOf<&NodeRecord::extra>,
     {Sinfo("Extra", "EXTRA"), Scontrol("Extra", kOwnLine), Json("extra")}},
    {[](const NodeRecord& node) { return node.instance ? node.instance->id : ""; },
     {Scontrol("InstanceId", kOwnLine), Json("instance_id")}},
    {[](const NodeRecord& node) { return node.instance ? node.instance->type : ""; },
     {Scontrol("InstanceType", kOwnLine), Json("instance_type")}},
    {kOf<&NodeRow::reservation>,
     {Sinfo("Reservation", "RESERVATION", 'i').Or(""), Scontrol("ReservationName", kOwnLine),
      Json("reservation")}},
    {kOf<&NodeMachine::not_enforced>, {Scontrol("NotEnforced", kOwnLine | kDetails)}},
    {kOf<&NodeRow::topology>, {Json("topology")}},
    {kOf<&NodeRow::reserved_cpus>, {Json("specialized_cpus")}},
    {kOf<&NodeRow::reserved_memory>, {Json("specialized_memory")}},
    {[](const NodeRow& node) {
       return (node.cpus - node.usable_cpus) * node.sockets * node.cores_per_socket / node.cpus;
     },
     {Json("specialized_cores")}},
    {kUnused,
     {Json("cluster_name"), Json("cert_flags", kAsList),
      Json("tls_cert_last_renewal", kWrapped).Or("0"), Json("gpu_spec"),
      Json("res_cores_per_gpu").Or("0"), Json("tres_weighted").Or("0"),
      Json("external_sensors").Or("{}"), Json("power").Or("{}"),
      Json("energy.average_watts").Or("0"), Json("energy.base_consumed_energy").Or("0"),
      Json("energy.consumed_energy").Or("0"), Json("energy.current_watts", kWrapped).Or("0"),
      Json("energy.last_collected").Or("0"), Json("energy.previous_consumed_energy").Or("0")}},
};

}  // namespace

std::span<const Attribute<NodeLine>> NodeFields() { return kNodeFields; }

}  // namespace hpcsched::view
