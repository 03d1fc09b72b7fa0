@0xf9056babb321341e;

using import "/common.capnp".Duration;
using import "/common.capnp".Megabytes;
using import "/common.capnp".Optional;
using import "/common.capnp".Time;
using import "/common.capnp".header;
using import "/common.capnp".root;
using import "/hpcsched/cluster.capnp".Node;
using import "/model/settings.capnp".JobContainer;
using import "/model/settings.capnp".LaunchSettings;
using import "/model/settings.capnp".SpankPlugin;
using import "/model/ids.capnp".RunId;
using import "/model/ids.capnp".StepId;
using import "/model/step.capnp".EndCause;
using import "/model/step.capnp".StepShare;
using import "/model/step.capnp".Usage;
using import "/protocol/node.capnp".RunSetup;

$header("protocol/supervisor.h");

struct CpuPlace {
  osIndex @0 :UInt32;
  core @1 :UInt32;
  socket @2 :UInt32;
  numaNode @3 :UInt32;
  otherThreads @4 :List(UInt32);
}

struct TopologyAddress {
  address @0 :Text;
  pattern @1 :Text;
}

struct Assignment {
  node @0 :Node;
  cpuPlaces @1 :List(CpuPlace);
  run @2 :RunSetup;
  step @3 :StepId;
  share @4 :StepShare;
  scriptFile @5 :Text;
  scratchDir @6 :Text;
  devicesConstrained @7 :Bool;
  nodeSocket @8 :Text;
  launch @9 :LaunchSettings;
  taskProlog @10 :Text;
  taskEpilog @11 :Text;
  appendFiles @12 :Bool;
  topology @13 :TopologyAddress;
}

struct HookAssignment {
  pattern @0 :Text;
  environment @1 :List(Text);
  timeLimit @2 :Duration;
  holdsPlugins @3 :Bool;
}

struct PrivateFolders {
  container @0 :JobContainer;
  folder @1 :Text;
  kept @2 :List(Text);
  environment @3 :List(Text);
}

enum WorkKind {
  prolog @0;
  step @1;
  epilog @2;
  extern @3;
}

struct WorkId {
  run @0 :RunId;
  kind @1 :WorkKind;
  step @2 :StepId;
}

struct StepDeadlines {
  run @0 :Optional(Time);
  step @1 :Optional(Time);
  lease @2 :Optional(Time);
  killWait @3 :Duration;
}

struct LaunchSpec @0xb44c9e51f7a41ce9 $root("hpcsched::LaunchSpec") {
  node @0 :Text;
  id @1 :WorkId;
  claimFile @2 :Text;
  bootId @3 :Text;
  cgroup @4 :Text;
  nodeSocket @5 :Text;
  signalsBefore @6 :UInt32;
  assignment @7 :AssignmentChoice;
  deadlines @8 :StepDeadlines;
  privateFolders @9 :PrivateFolders;
  externClaimFile @10 :Text;
  plugins @11 :List(SpankPlugin);
  pluginVerbosity @12 :Int32;
  mayStay @13 :Bool;

  struct AssignmentChoice {
    union {
      assignment @0 :Assignment;
      hookAssignment @1 :HookAssignment;
    }
  }
}

struct ConnectionOrder {
  opening @0 :Text;
  secret @1 :Text;
}

struct SignalOrder {
  sequence @0 :UInt32;
  signal @1 :Int32;
  shellOnly @2 :Bool;
  message @3 :Text;
}

struct TerminateOrder {
  cause @0 :EndCause;
}

struct KillOrder {}

struct SuspendOrder {
  suspended @0 :Bool;
}

struct JobPeakOrder {
  rssBytes @0 :UInt64;
}

struct Order $root("hpcsched::Order") {
  what @0 :WhatChoice;
  deadlines @1 :StepDeadlines;

  struct WhatChoice {
    union {
      connectionOrder @0 :ConnectionOrder;
      signalOrder @1 :SignalOrder;
      terminateOrder @2 :TerminateOrder;
      killOrder @3 :KillOrder;
      suspendOrder @4 :SuspendOrder;
      jobPeakOrder @5 :JobPeakOrder;
    }
  }
}

struct MemoryReport $root("hpcsched::MemoryReport") {
  rssBytes @0 :UInt64;
  peaks @1 :Usage;
}

struct ClaimHeader $root("hpcsched::ClaimHeader") {
  bootId @0 :Text;
  cgroup @1 :Text;
  scratchDir @2 :Text;
  owner @3 :UInt32;
  privateFolder @4 :Text;
  earlierUserCpu @5 :Duration;
  earlierSystemCpu @6 :Duration;
}

struct StandingOrders {
  deadlines @0 :StepDeadlines;
  suspended @1 :Bool;
  ending @2 :Optional(EndCause);
}

struct Reattach $root("hpcsched::Reattach") {
  node @0 :Text;
  work @1 :WorkId;
  orders @2 :StandingOrders;
}

struct InspectRequest $root("hpcsched::InspectRequest") {
  job @0 :Optional(UInt32);
  step @1 :StepId;
  pid @2 :Optional(Int32);
  daemon @3 :Bool;
}

struct InspectedStep {
  node @0 :Text;
  run @1 :RunId;
  step @2 :StepId;
  usage @3 :Usage;
  pids @4 :List(Int32);
}

struct InspectedDaemon {
  host @0 :Text;
  pid @1 :Int32;
  started @2 :Time;
  lastHeard @3 :Optional(Time);
  boards @4 :Int32;
  sockets @5 :Int32;
  coresPerSocket @6 :Int32;
  threadsPerCore @7 :Int32;
  memory @8 :Megabytes;
  tmpDisk @9 :Megabytes;
  logLevel @10 :Int32;
  logFile @11 :Text;
}

struct InspectReply $root("hpcsched::InspectReply") {
  steps @0 :List(InspectedStep);
  daemon @1 :InspectedDaemon;
}
