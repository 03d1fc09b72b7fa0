// Slurm's keys that change nothing, each with the reason. Those that state a rule are refused.
#include "config/settings_keys.h"

namespace hpcsched::config {
namespace {

void AddKeysForBuiltInParts(KeyTable& table) {
  AddWithoutEffect(
      table, "job history is built in and always on",
      "AccountingStorageBackupHost; AccountingStorageExternalHost; AccountingStorageHost=localhost;"
      "AccountingStorageParameters; ~AccountingStoragePass; AccountingStoragePort=0;"
      "AccountingStorageUser=root;"
      "JobAcctGatherFrequency=30;"
      "JobAcctGatherType=jobacct_gather/none; JobCompHost=localhost; JobCompLoc; ~JobCompParams;"
      "~JobCompPass; JobCompPort=0; JobCompType=jobcomp/none; JobCompUser=root; MaxDBDMsgs=0");
  AddWithoutEffect(
      table, "the kernel says who a user is, and hosts prove themselves with hpcsched.key",
      "AuthInfo; AuthType=auth/none; CredType=cred/none;"
      "JobCredentialPrivateKey; JobCredentialPublicCertificate; ~CertgenParameters; ~CertgenType;"
      "~CertmgrParameters; ~CertmgrType; ~HashPlugin; ~TLSParameters; ~TLSType");
  AddWithoutEffect(table, "processes are tracked by a cgroup where there is one, else a subreaper",
                   "ProctrackType=proctrack/linuxproc");
  table.push_back(
      {.name = "JobAcctGatherParams",
       .remark = "a cgroup caps memory (ConstrainRAMSpace), and OverMemoryKill is refused",
       .rule_options = "OverMemoryKill"});
  AddWithoutEffect(table, "a daemon runs as the user who starts it", "SlurmdUser=root(0)");
  AddWithoutEffect(table, "CPUs, memory, nodes, billing and every GRES and licence are tracked",
                   "AccountingStorageTRES=cpu,mem,energy,node,billing,fs/disk,vmem,pages");
  AddWithoutEffect(table, "srun listens on no port", "SrunPortRange=0-0");
  AddWithoutEffect(table, "job ids are never reused", "MaxJobId=67043328");
  AddWithoutEffect(table,
                   "a prolog always runs when the job gets its nodes, and ssh needs no Contain",
                   "PrologFlags");
  AddWithoutEffect(
      table, "daemons follow events, and have no such timer or queue",
      "BatchStartTimeout=10 sec; CompleteWait=0 sec; EioTimeout=60; EpilogMsgTime=2000 usec;"
      "GetEnvTimeout=2 sec; GroupUpdateForce=1; GroupUpdateTime=600 sec; ~KeepAliveTime;"
      "~MaxBatchRequeue; PriorityCalcPeriod=00:05:00; TCPTimeout=2 sec");
  AddWithoutEffect(table, "Slurm's plugins are not loaded",
                   "~CliFilterParameters; CoreSpecPlugin=core_spec/none; ~DataParserParameters;"
                   "~HttpParserType; LaunchType=launch/slurm; MCSParameters; ~MetricsType;"
                   "NodeFeaturesPlugins; PrEpParameters; PriorityParameters;"
                   "PrioritySiteFactorParameters; RoutePlugin=route/default; SwitchParameters;"
                   "~UrlParserType");
  AddUnenforcedRules(table, "Slurm's plugins are not loaded",
                     "CliFilterPlugins;"
                     "MCSPlugin=mcs/none; PrEpPlugins=prep/script;"
                     "PrioritySiteFactorPlugin; SlurmctldPlugstack; ~SlurmdPlugstack;"
                     "SwitchType=switch/none");
}

void AddKeysForAbsentParts(KeyTable& table) {
  AddWithoutEffect(table, "a wckey is only a label", "TrackWCKey=No");
  table.push_back({.name = "CommunicationParameters",
                   .remark = "the daemons listen on every address, of IPv4 and IPv6, so "
                             "NoInAddrAny and NoCtldInAddrAny are refused",
                   .rule_options = "NoInAddrAny NoCtldInAddrAny"});
  AddWithoutEffect(table, "the database elects the leader, and nodes follow it by themselves",
                   "SlurmctldAddr; SlurmctldPrimaryOffProg; SlurmctldPrimaryOnProg;"
                   "SlurmctldTimeout=120 sec");
  AddWithoutEffect(
      table, "power is neither measured nor capped",
      "AcctGatherEnergyType=acct_gather_energy/none; AcctGatherNodeFreq=0 sec; CpuFreqDef=Unknown;"
      "CpuFreqGovernors; ExtSensorsFreq=0 sec; ExtSensorsType=ext_sensors/none; GpuFreqDef;"
      "PowerParameters; PowerPlugin");
  AddWithoutEffect(
      table, "it is not implemented",
      "AcctGatherFilesystemType=acct_gather_filesystem/none;"
      "AcctGatherInterconnectType=acct_gather_interconnect/none;"
      "AcctGatherProfileType=acct_gather_profile/none; AllowSpecResourcesUsage=No; BcastExclude;"
      "BcastParameters; BurstBufferType; FederationParameters;"
      "LogTimeFormat=iso8601_ms; ResvEpilog; ResvProlog;"
      "SchedulerTimeSlice=30 sec; SlurmSchedLogFile; SlurmSchedLogLevel=0;"
      "SlurmctldSyslogDebug; SlurmdSyslogDebug; TaskPluginParam; TopologyParam;"
      "X11Parameters");
  AddUnenforcedRules(table, "it is not implemented", "UsePAM=No; VSizeFactor=0 percent");
  AddWithoutEffect(
      table, "Slurm has retired it",
      "~AccountingStorageLoc; ~AccountingStoreJobComment; ~AcctGatherInfinibandType;"
      "~BurstBufferParameters; ~CacheGroups; ~CheckpointType; ~ChosLoc; ~CryptoType;"
      "~DefaultStorageHost; ~DefaultStorageLoc; ~DefaultStoragePass; ~DefaultStoragePort;"
      "~DefaultStorageType; ~DefaultStorageUser; ~DynAllocPort; ~FastSchedule; ~JobAcctFrequency;"
      "~JobAcctLogFile; ~JobAcctType; ~JobCheckpointDir; ~Layouts; ~MemLimitEnforce;"
      "~MsgAggregationParams; ~SallocDefaultCommand; ~SbcastParameters; ~SchedulerAuth;"
      "~SchedulerPort; ~SchedulerRootFilter");
}

}  // namespace

void AddKeysWithoutEffect(KeyTable& table) {
  AddKeysForBuiltInParts(table);
  AddKeysForAbsentParts(table);
}

}  // namespace hpcsched::config
