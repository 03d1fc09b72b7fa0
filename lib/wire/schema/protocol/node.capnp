@0xd5f04da500de3cbd;

using import "/common.capnp".Optional;
using import "/common.capnp".Time;
using import "/common.capnp".header;
using import "/common.capnp".root;
using import "/hpcsched/allocation.capnp".NodeShare;
using import "/hpcsched/job.capnp".BatchScript;
using import "/hpcsched/job.capnp".ExitStatus;
using import "/model/grant.capnp".JobGrant;
using import "/model/grant.capnp".RunFacts;
using import "/model/ids.capnp".RunId;
using import "/model/ids.capnp".StepId;
using import "/model/job.capnp".NumberedSignal;
using import "/model/job.capnp".Outcome;
using import "/model/node_status.capnp".NodeMachine;
using import "/model/step.capnp".EndCause;
using import "/model/step.capnp".StepShare;
using import "/model/step.capnp".Usage;

$header("protocol/node.h");

struct BatchLaunch {
  script @0 :BatchScript;
  components @1 :List(JobGrant);
}

struct RunSetup {
  facts @0 :RunFacts;
  position @1 :UInt32;
  share @2 :NodeShare;
  batch @3 :BatchLaunch;
}

struct WantedStep {
  id @0 :StepId;
  share @1 :StepShare;
  ending @2 :Optional(EndCause);
  deadline @3 :Optional(Time);
}

struct WantedRun {
  id @0 :RunId;
  setup @1 :RunSetup;
  steps @2 :List(WantedStep);
  ending @3 :Optional(EndCause);
  outcome @4 :Outcome;
  suspended @5 :Bool;
  deadline @6 :Optional(Time);
  signals @7 :List(NumberedSignal);
  requeueable @8 :Bool;
  worstStepExit @9 :ExitStatus;
}

struct NodeUpdate $root("hpcsched::NodeUpdate") {
  complete @0 :Bool;
  storeId @1 :Text;
  epoch @2 :UInt64;
  configGeneration @3 :UInt64;
  runs @4 :List(WantedRun);
  forget @5 :List(RunId);
  sent @6 :Time;
  reboot @7 :Optional(Time);
  pong @8 :Optional(Time);
  dynamicNodesChanged @9 :Bool;
}

struct NodeHello $root("hpcsched::NodeHello") {
  node @0 :Text;
  bootId @1 :Text;
  machine @2 :NodeMachine;
  runs @3 :List(RunId);
  ping @4 :Optional(Time);
}

struct StepResult $root("hpcsched::StepResult") {
  id @0 :StepId;
  exit @1 :ExitStatus;
  usage @2 :Usage;
  ended @3 :Time;
  killed @4 :Bool;
  timedOut @5 :Bool;
  outOfMemory @6 :Bool;
  failure @7 :Text;
  fenced @8 :Bool;
}

struct RunReport {
  id @0 :RunId;
  steps @1 :List(StepResult);
  prologFailure @2 :Text;
  epilogFailure @3 :Text;
  survivors @4 :Text;
  clean @5 :Bool;
  signalsDelivered @6 :UInt32;
}

struct NodeReport $root("hpcsched::NodeReport") {
  runs @0 :List(RunReport);
  machine @1 :NodeMachine;
  drain @2 :Text;
  ping @3 :Optional(Time);
}
