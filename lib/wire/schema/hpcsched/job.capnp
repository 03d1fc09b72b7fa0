@0xba134e18381cfe88;

using import "/common.capnp".Duration;
using import "/common.capnp".Megabytes;
using import "/common.capnp".Optional;
using import "/common.capnp".Time;
using import "/common.capnp".fallback;
using import "/common.capnp".header;
using import "/common.capnp".root;

$header("hpcsched/job.h");

enum GresScope {
  node @0;
  job @1;
  task @2;
  socket @3;
}

struct GresRequest {
  name @0 :Text;
  type @1 :Text;
  count @2 :Int64;
  scope @3 :GresScope;
}

struct LicenseRequest {
  name @0 :Text;
  count @1 :Int64;
}

enum NodeDistribution {
  default @0;
  block @1;
  cyclic @2;
  plane @3;
  arbitrary @4;
}

enum CpuDistribution {
  default @0;
  block @1;
  cyclic @2;
  fullCyclic @3;
}

struct Distribution {
  nodes @0 :NodeDistribution;
  planeSize @1 :Int32;
  sockets @2 :CpuDistribution;
  cores @3 :CpuDistribution;
  pack @4 :Optional(Bool);
}

struct Resources {
  minNodes @0 :Optional(Int32);
  maxNodes @1 :Optional(Int32);
  tasks @2 :Optional(Int32);
  cpusPerTask @3 :Optional(Int32);
  tasksPerNode @4 :Optional(Int32);
  tasksPerSocket @5 :Optional(Int32);
  tasksPerCore @6 :Optional(Int32);
  tasksPerGpu @7 :Optional(Int32);
  cpusPerGpu @8 :Optional(Int32);
  minCpusPerNode @9 :Optional(Int32);
  socketsPerNode @10 :Optional(Int32);
  coresPerSocket @11 :Optional(Int32);
  threadsPerCore @12 :Optional(Int32);
  memoryPerNode @13 :Optional(Megabytes);
  memoryPerCpu @14 :Optional(Megabytes);
  memoryPerGpu @15 :Optional(Megabytes);
  tmpDisk @16 :Optional(Megabytes);
  gres @17 :List(GresRequest);
  requiredNodes @18 :Text;
  excludedNodes @19 :Text;
  constraint @20 :Text;
  distribution @21 :Distribution;
  overcommit @22 :Bool;
  nodeCounts @23 :List(Int32);
}

enum Sharing {
  default @0;
  exclusive @1;
  exclusiveUser @2;
  oversubscribe @3;
}

struct WarningSignal {
  signal @0 :Int32;
  before @1 :Duration;
  batchOnly @2 :Bool;
}

struct JobRequest {
  name @0 :Text;
  resources @1 :Resources;
  sharing @2 :Sharing;
  contiguous @3 :Bool;
  spread @4 :Bool;
  useMinNodes @5 :Bool;
  preferredFeatures @6 :Text;
  maxSwitches @7 :Optional(Int32);
  maxSwitchWait @8 :Optional(Duration);
  licenses @9 :List(LicenseRequest);
  partitions @10 :List(Text);
  reservation @11 :Text;
  account @12 :Text;
  qos @13 :Text;
  timeLimit @14 :Optional(Duration);
  minTimeLimit @15 :Optional(Duration);
  begin @16 :Optional(Time);
  deadline @17 :Optional(Time);
  warningSignal @18 :WarningSignal;
  nice @19 :Int32;
  priority @20 :Optional(UInt32);
  hold @21 :Bool;
  dependency @22 :Text;
  killOnInvalidDependency @23 :Optional(Bool);
  requeue @24 :Optional(Bool);
  surviveNodeFailure @25 :Bool;
  array @26 :Text;
  workingDirectory @27 :Text;
  input @28 :Text;
  output @29 :Text;
  error @30 :Text;
  appendOutput @31 :Optional(Bool);
  comment @32 :Text;
  wckey @33 :Text;
  mailUser @34 :Text;
  mailTypes @35 :List(Text);
  command @36 :Text;
  submitLine @37 :Text;
  submitHost @38 :Text;
  submitDirectory @39 :Text;
  extra @40 :Text;
  batchFeatures @41 :Text;
  reservedPorts @42 :Optional(Int32);
  gpuBind @43 :Text;
  gpuFrequency @44 :Text;
  adminComment @45 :Text;
  siteFactor @46 :Int32;
  accrueFrom @47 :Optional(Time);
  minCpus @48 :Optional(Int32);
  controlEnvironment @49 :List(Text);
  segmentSize @50 :Optional(Int32);
  exclusiveTopo @51 :Bool;
}

struct ProcessLimit {
  resource @0 :Int32;
  soft @1 :UInt64;
}

struct LoginShell {
  patience @0 :Duration;
  replaceable @1 :List(Text);
  commandsFolder @2 :Text;
}

struct BatchScript $root("hpcsched::BatchScript") {
  text @0 :Text;
  arguments @1 :List(Text);
  environment @2 :List(Text);
  limits @3 :List(ProcessLimit);
  umask @4 :UInt32;
  login @5 :LoginShell;
}

enum StepSharing {
  default @0;
  exact @1;
  overlap @2;
}

struct StepRequest {
  name @0 :Text;
  resources @1 :Resources;
  sharing @2 :StepSharing;
  noGres @3 :Bool;
  hostsLauncher @4 :Bool;
  relativeNode @5 :Optional(Int32);
  hetGroup @6 :Optional(Int32);
  reservedPorts @7 :Optional(Int32);
  timeLimit @8 :Optional(Duration);
  submitLine @9 :Text;
  hostsPool @10 :Bool;
  gpuBind @11 :Text;
  gpuFrequency @12 :Text;
}

enum JobState {
  pending @0;
  running @1;
  suspended @2;
  completing @3;
  configuring @4;
  completed @5;
  cancelled @6;
  failed @7;
  timeout @8;
  nodeFail @9;
  outOfMemory @10;
  preempted @11;
  deadline @12;
  requeued @13;
  specialExit @14;
  resizing @15;
}

enum Reason {
  none @0 $fallback;
  resources @1;
  priority @2;
  dependency @3;
  dependencyNeverSatisfied @4;
  beginTime @5;
  jobHeldUser @6;
  jobHeldAdmin @7;
  jobArrayTaskLimit @8;
  licenses @9;
  reservation @10;
  reqNodeNotAvail @11;
  partitionDown @12;
  partitionInactive @13;
  partitionTimeLimit @14;
  partitionNodeLimit @15;
  partitionConfig @16;
  badConstraints @17;
  nonZeroExitCode @18;
  jobLaunchFailure @19;
  timeLimit @20;
  nodeDown @21;
  outOfMemory @22;
  deadline @23;
  preempted @24;
  invalidAccount @25;
  invalidQos @26;
  accountNotAllowed @27;
  qosNotAllowed @28;
  associationLimit @29;
  qosLimit @30;
}

struct ExitStatus {
  code @0 :Int32;
  signal @1 :Int32;
}
