@0xc8eaabeb47c75f3e;

using import "/common.capnp".Bitstring;
using import "/common.capnp".Duration;
using import "/common.capnp".Megabytes;
using import "/common.capnp".Optional;
using import "/common.capnp".header;

$header("hpcsched/cluster.h");

struct GresDevice {
  index @0 :Int32;
  file @1 :Text;
  nearCpus @2 :Bitstring;
  moreFiles @3 :List(Text);
  number @4 :Optional(Int32);
  uuid @5 :Text;
}

struct GpuVariables {
  cuda @0 :Bool;
  rocr @1 :Bool;
  opencl @2 :Bool;
  oneapi @3 :Bool;
}

struct Gres {
  name @0 :Text;
  type @1 :Text;
  count @2 :Int64;
  consumable @3 :Bool;
  devices @4 :List(GresDevice);
  variables @5 :GpuVariables;
  hasVariableFlags @6 :Bool;
  perGpu @7 :List(Int64);
  oneSharing @8 :Bool;
}

enum NodeStartState {
  up @0;
  down @1;
  drain @2;
  fail @3;
  future @4;
}

enum NodeOrigin {
  configured @0;
  created @1;
  registered @2;
  futureTaken @3;
}

struct Node {
  name @0 :Text;
  hostname @1 :Text;
  address @2 :Text;
  port @3 :Int32;
  boards @4 :Int32;
  sockets @5 :Int32;
  coresPerSocket @6 :Int32;
  threadsPerCore @7 :Int32;
  cpus @8 :Int32;
  memory @9 :Megabytes;
  tmpDisk @10 :Megabytes;
  reservedCpus @11 :Bitstring;
  reservedMemory @12 :Megabytes;
  weight @13 :UInt32;
  features @14 :List(Text);
  gres @15 :List(Gres);
  detectGpus @16 :Bool;
  cpuBind @17 :Text;
  startState @18 :NodeStartState;
  startReason @19 :Text;
  detectMemory @20 :Bool;
  awaitsMemory @21 :Bool;
  inactiveFeatures @22 :List(Text);
  origin @23 :NodeOrigin;
  topologyUnit @24 :Text;
  cloud @25 :Bool;
}

enum PartitionState {
  up @0;
  down @1;
  drain @2;
  inactive @3;
}

enum OverSubscribeMode {
  no @0;
  exclusive @1;
  yes @2;
  force @3;
}

enum PreemptMode {
  off @0;
  cancel @1;
  requeue @2;
  suspend @3;
}

struct ResourceDefaults {
  defaultMemoryPerCpu @0 :Optional(Megabytes);
  defaultMemoryPerNode @1 :Optional(Megabytes);
  maxMemoryPerCpu @2 :Optional(Megabytes);
  maxMemoryPerNode @3 :Optional(Megabytes);
  defaultMemoryPerGpu @4 :Optional(Megabytes);
  defaultCpusPerGpu @5 :Optional(Int32);
}

struct TresWeight {
  tres @0 :Text;
  weight @1 :Float64;
}

struct Partition {
  name @0 :Text;
  nodes @1 :Bitstring;
  totalCpus @2 :Int64;
  state @3 :PartitionState;
  isDefault @4 :Bool;
  hidden @5 :Bool;
  alternate @6 :Text;
  maxTime @7 :Duration;
  defaultTime @8 :Optional(Duration);
  overTimeLimit @9 :Optional(Duration);
  minNodes @10 :Int32;
  maxNodes @11 :Optional(Int32);
  maxCpusPerNode @12 :Optional(Int32);
  defaults @13 :ResourceDefaults;
  oversubscribe @14 :OverSubscribeMode;
  maxShare @15 :Int32;
  exclusiveUser @16 :Bool;
  leastLoadedFirst @17 :Bool;
  cpuBind @18 :Text;
  priorityTier @19 :Int32;
  priorityJobFactor @20 :Int32;
  preemptMode @21 :Optional(PreemptMode);
  graceTime @22 :Duration;
  allowGroups @23 :List(Text);
  allowAccounts @24 :List(Text);
  denyAccounts @25 :List(Text);
  allowQos @26 :List(Text);
  denyQos @27 :List(Text);
  submitHosts @28 :List(Text);
  qos @29 :Text;
  rootOnly @30 :Bool;
  disableRootJobs @31 :Bool;
  requiresReservation @32 :Bool;
  billingWeights @33 :List(TresWeight);
  billingWeightsText @34 :Text;
  exclusiveTopo @35 :Bool;
  nodeTerms @36 :List(Text);
  suspendTime @37 :Optional(Duration);
  suspendTimeout @38 :Optional(Duration);
  resumeTimeout @39 :Optional(Duration);
  powerDownOnIdle @40 :Bool;
}
