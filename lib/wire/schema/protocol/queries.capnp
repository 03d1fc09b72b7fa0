@0x8c1c9a49e6909036;

using import "/common.capnp".Duration;
using import "/common.capnp".Megabytes;
using import "/common.capnp".Optional;
using import "/common.capnp".Time;
using import "/common.capnp".header;
using import "/common.capnp".root;
using import "/hpcsched/cluster.capnp".NodeOrigin;
using import "/hpcsched/cluster.capnp".Partition;
using import "/hpcsched/cluster.capnp".PreemptMode;
using import "/hpcsched/cluster.capnp".TresWeight;
using import "/hpcsched/job.capnp".JobState;
using import "/hpcsched/job.capnp".Reason;
using import "/model/job.capnp".ArrayPart;
using import "/model/job.capnp".HetPart;
using import "/model/job.capnp".Job;
using import "/model/job_selector.capnp".JobSelector;
using import "/model/node_status.capnp".NodeStatus;
using import "/model/reservation.capnp".Reservation;
using import "/model/step.capnp".StepShare;
using import "/model/step.capnp".TresAmounts;
using import "/model/step.capnp".StepLayout;
using import "/model/step.capnp".StepRecord;
using import "/protocol/requests.capnp".JobFilter;
using import "/protocol/requests.capnp".Refusal;
using import "/protocol/requests.capnp".Setting;
using import "/protocol/accounts.capnp".AccountsQuery;
using import "/protocol/accounts.capnp".SharesQuery;
using import "/protocol/accounts.capnp".AccountsView;
using import "/protocol/accounts.capnp".ShareList;
using import "/protocol/why.capnp".Explanation;
using import "/protocol/why.capnp".WhyQuery;
using import "/protocol/site_records.capnp".KeptJobQuery;
using import "/protocol/site_records.capnp".TransactionsQuery;
using import "/protocol/site_records.capnp".PeriodsQuery;
using import "/protocol/site_records.capnp".UsageQuery;
using import "/protocol/site_records.capnp".KeptJob;
using import "/protocol/site_records.capnp".TransactionPage;
using import "/protocol/site_records.capnp".PeriodPage;
using import "/protocol/site_records.capnp".UsageReport;

$header("protocol/queries.h");

enum JobDetailLevel {
  row @0;
  record @1;
  allocation @2;
}

struct JobsQuery {
  filter @0 :JobFilter;
  licenses @1 :List(Text);
  detail @2 :JobDetailLevel;
  hidden @3 :Bool;
  after @4 :Optional(UInt32);
  alike @5 :Bool;
}

struct JobDetail {
  job @0 :Job;
  requested @1 :TresAmounts;
  memoryPerCpu @2 :Optional(Megabytes);
  memoryPerNode @3 :Optional(Megabytes);
  requeue @4 :Bool;
  plannedNodes @5 :Text;
  inUse @6 :List(StepShare);
}

struct JobRow {
  id @0 :UInt32;
  user @1 :UInt32;
  state @2 :JobState;
  reason @3 :Reason;
  priority @4 :UInt32;
  nodes @5 :UInt32;
  cpus @6 :UInt32;
  runTime @7 :Duration;
  timeLimit @8 :Duration;
  start @9 :Optional(Time);
  name @10 :Text;
  partition @11 :Text;
  nodeList @12 :Text;
  cause @13 :Text;
  array @14 :ArrayPart;
  het @15 :HetPart;
  detail @16 :JobDetail;
  limit @17 :Text;
  stopped @18 :Bool;
}

struct AlikeJob {
  id @0 :UInt32;
  model @1 :UInt32;
  priority @2 :UInt32;
  nameBegin @3 :UInt32;
  nameSize @4 :UInt32;
  start @5 :Time;
}

struct AlikeJobs {
  models @0 :List(JobRow);
  jobs @1 :List(AlikeJob);
  names @2 :Text;
}

struct JobList {
  now @0 :Time;
  clusterName @1 :Text;
  jobs @2 :List(JobRow);
  more @3 :Optional(UInt32);
  alike @4 :AlikeJobs;
}

struct StepsQuery {
  filter @0 :JobFilter;
  withLayout @1 :Bool;
  paged @2 :Bool;
  after @3 :Optional(UInt32);
}

struct StepRow {
  record @0 :StepRecord;
  state @1 :JobState;
  user @2 :UInt32;
  partition @3 :Text;
  array @4 :ArrayPart;
  het @5 :HetPart;
  layout @6 :StepLayout;
}

struct StepList {
  now @0 :Time;
  clusterName @1 :Text;
  steps @2 :List(StepRow);
  more @3 :Optional(UInt32);
}

struct ClusterQuery {
  nodes @0 :Bool;
  nodeList @1 :Text;
  partitions @2 :Bool;
  hidden @3 :Bool;
  reservations @4 :Bool;
  licenses @5 :Bool;
  switches @6 :Bool;
  config @7 :Bool;
  firstNode @8 :Optional(UInt32);
}

struct GresUse {
  name @0 :Text;
  type @1 :Text;
  count @2 :Int64;
  used @3 :Int64;
  usedDevices @4 :List(UInt32);
}

struct NodeRow {
  index @0 :UInt32;
  status @1 :NodeStatus;
  hostname @2 :Text;
  address @3 :Text;
  port @4 :Int32;
  boards @5 :Int32;
  sockets @6 :Int32;
  coresPerSocket @7 :Int32;
  threadsPerCore @8 :Int32;
  cpus @9 :Int32;
  usableCpus @10 :Int32;
  memory @11 :Megabytes;
  tmpDisk @12 :Megabytes;
  weight @13 :UInt32;
  features @14 :Text;
  gres @15 :List(GresUse);
  usedCpus @16 :Int32;
  usedMemory @17 :Megabytes;
  running @18 :Bool;
  completing @19 :Bool;
  future @20 :Bool;
  maintenance @21 :Bool;
  reservation @22 :Text;
  billing @23 :Optional(Int64);
  activeFeatures @24 :Text;
  reservedCpus @25 :Text;
  reservedMemory @26 :Megabytes;
  cpuBind @27 :Text;
  owner @28 :Optional(UInt32);
  blocked @29 :Bool;
  origin @30 :NodeOrigin;
  cloud @31 :Bool;
  topology @32 :Text;
}

struct PartitionRow {
  partition @0 :Partition;
  nodeList @1 :Text;
  total @2 :TresAmounts;
  preemptMode @3 :PreemptMode;
}

struct ReservationRow {
  reservation @0 :Reservation;
  nodes @1 :UInt32;
  cores @2 :UInt32;
  cpus @3 :UInt32;
}

struct LicenseInfo {
  name @0 :Text;
  total @1 :Int64;
  used @2 :Int64;
  reserved @3 :Int64;
}

struct BlockInfo {
  name @0 :Text;
  level @1 :Int32;
  size @2 :Int32;
  nodeList @3 :Text;
}

struct SwitchRow {
  name @0 :Text;
  level @1 :Int32;
  linkSpeed @2 :Int64;
  nodeList @3 :Text;
  switchList @4 :Text;
}

struct ClusterView {
  now @0 :Time;
  booted @1 :Time;
  clusterName @2 :Text;
  controllerHost @3 :Text;
  configPath @4 :Text;
  nodes @5 :List(NodeRow);
  partitions @6 :List(PartitionRow);
  reservations @7 :List(ReservationRow);
  licenses @8 :List(LicenseInfo);
  switches @9 :List(SwitchRow);
  config @10 :List(Setting);
  moreNodes @11 :Optional(UInt32);
  selectFlags @12 :List(Text);
  blocks @13 :List(BlockInfo);
}

struct ScriptQuery {
  job @0 :JobSelector;
  environment @1 :Bool;
}

struct ScriptText {
  text @0 :Text;
}

struct HistoryQuery {
  filter @0 :JobFilter;
  from @1 :Time;
  to @2 :Time;
  groups @3 :List(UInt32);
  steps @4 :Bool;
  earlierRuns @5 :Bool;
  after @6 :Optional(UInt32);
  eachSize @7 :Bool;
}

struct HistoryRow {
  job @0 :JobRow;
  steps @1 :List(StepRecord);
}

struct HistoryPage {
  now @0 :Time;
  clusterName @1 :Text;
  runs @2 :List(HistoryRow);
  more @3 :Optional(UInt32);
  earliestToCome @4 :Optional(UInt32);
}

struct PriorityQuery {
  filter @0 :JobFilter;
  weightsOnly @1 :Bool;
}

struct PriorityShares {
  age @0 :Float64;
  association @1 :Float64;
  fairShare @2 :Float64;
  size @3 :Float64;
  partition @4 :Float64;
  qos @5 :Float64;
  tres @6 :List(TresWeight);
}

struct PriorityRow {
  id @0 :UInt32;
  user @1 :UInt32;
  partition @2 :Text;
  account @3 :Text;
  qos @4 :Text;
  priority @5 :UInt32;
  nice @6 :Int32;
  factors @7 :PriorityShares;
  site @8 :Int32;
}

struct PriorityList {
  clusterName @0 :Text;
  multifactor @1 :Bool;
  weights @2 :PriorityShares;
  jobs @3 :List(PriorityRow);
}

struct StatisticsQuery {}

struct RequestTally {
  name @0 :Text;
  id @1 :UInt32;
  count @2 :UInt64;
  time @3 :Duration;
}

struct DaemonStatistics {
  threads @0 :UInt32;
  connections @1 :UInt32;
  waitingForCommit @2 :UInt64;
  byType @3 :List(RequestTally);
  byUser @4 :List(RequestTally);
  commits @5 :UInt64;
  commitTime @6 :Duration;
  waitingMail @7 :UInt64;
}

struct PassStatistics {
  count @0 :UInt64;
  lastAt @1 :Optional(Time);
  last @2 :Duration;
  longest @3 :Duration;
  total @4 :Duration;
  lastQueueLength @5 :UInt64;
  totalQueueLength @6 :UInt64;
  lastDepth @7 :UInt64;
  totalDepth @8 :UInt64;
}

struct Statistics {
  since @0 :Time;
  submitted @1 :UInt64;
  started @2 :UInt64;
  backfilled @3 :UInt64;
  backfilledBefore @4 :UInt64;
  completed @5 :UInt64;
  cancelled @6 :UInt64;
  failed @7 :UInt64;
  passes @8 :PassStatistics;
  forecasts @9 :PassStatistics;
}

struct StatisticsReport {
  now @0 :Time;
  counts @1 :Statistics;
  pending @2 :UInt64;
  running @3 :UInt64;
  daemon @4 :DaemonStatistics;
}

struct CrontabQuery {
  user @0 :UInt32;
}

struct CrontabText {
  text @0 :Text;
  enabled @1 :Bool;
}

struct Query $root("hpcsched::Query") {
  union {
    jobsQuery @0 :JobsQuery;
    stepsQuery @1 :StepsQuery;
    clusterQuery @2 :ClusterQuery;
    scriptQuery @3 :ScriptQuery;
    historyQuery @4 :HistoryQuery;
    priorityQuery @5 :PriorityQuery;
    statisticsQuery @6 :StatisticsQuery;
    accountsQuery @7 :AccountsQuery;
    sharesQuery @8 :SharesQuery;
    whyQuery @9 :WhyQuery;
    crontabQuery @10 :CrontabQuery;
    keptJobQuery @11 :KeptJobQuery;
    transactionsQuery @12 :TransactionsQuery;
    periodsQuery @13 :PeriodsQuery;
    usageQuery @14 :UsageQuery;
  }
}

struct QueryReply $root("hpcsched::QueryReply") {
  union {
    refusal @0 :Refusal;
    jobList @1 :JobList;
    stepList @2 :StepList;
    clusterView @3 :ClusterView;
    scriptText @4 :ScriptText;
    historyPage @5 :HistoryPage;
    priorityList @6 :PriorityList;
    statisticsReport @7 :StatisticsReport;
    accountsView @8 :AccountsView;
    shareList @9 :ShareList;
    explanation @10 :Explanation;
    crontabText @11 :CrontabText;
    keptJob @12 :KeptJob;
    transactionPage @13 :TransactionPage;
    periodPage @14 :PeriodPage;
    usageReport @15 :UsageReport;
  }
}
