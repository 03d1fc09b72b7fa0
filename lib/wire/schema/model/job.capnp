@0x881c0acd257d4b57;

using import "/common.capnp".Bitstring;
using import "/common.capnp".Duration;
using import "/common.capnp".IndexSet;
using import "/common.capnp".Optional;
using import "/common.capnp".Time;
using import "/common.capnp".header;
using import "/common.capnp".retired;
using import "/common.capnp".root;
using import "/hpcsched/allocation.capnp".Allocation;
using import "/hpcsched/job.capnp".BatchScript;
using import "/hpcsched/job.capnp".ExitStatus;
using import "/hpcsched/job.capnp".JobRequest;
using import "/hpcsched/job.capnp".JobState;
using import "/hpcsched/job.capnp".Reason;
using import "/hpcsched/job.capnp".StepRequest;
using import "/model/crontab.capnp".CronEntry;
using import "/model/dependency.capnp".Dependencies;
using import "/model/ids.capnp".Identity;
using import "/model/ids.capnp".StepId;
using import "/model/step.capnp".EndCause;
using import "/model/step.capnp".TresAmounts;
using import "/model/step.capnp".Step;
using import "/model/step.capnp".Usage;

$header("model/job.h");

struct ArrayPart {
  array @0 :UInt32;
  index @1 :Optional(UInt32);
  elements @2 :IndexSet;
  throttle @3 :Optional(UInt32);
  count @4 :UInt32;
  min @5 :UInt32;
  max @6 :UInt32;
  stride @7 :UInt32;
}

struct HetPart {
  leader @0 :UInt32;
  offset @1 :UInt32;
  size @2 :UInt32;
}

struct NumberedSignal {
  sequence @0 :UInt32;
  signal @1 :Int32;
  toBatch @2 :Bool;
  toBatchChildren @3 :Bool;
  toSteps @4 :Bool;
  onlyStep @5 :StepId;
  message @6 :Text;
}

struct EarlierSize {
  tres @0 :TresAmounts;
  request @1 :JobRequest;
  until @2 :Time;
  suspendedFor @3 :Duration;
}

struct Pause {
  from @0 :Time;
  until @1 :Time;
}

struct RunSummary {
  partition @0 :Text;
  tres @1 :TresAmounts;
  batchHost @2 :Text;
  started @3 :Time;
  timeLimit @4 :Duration;
  suspendedFor @5 :Duration;
  backfilled @6 :Bool;
  worstStepExit @7 :ExitStatus;
  usage @8 :Usage;
  earlierSizes @9 :List(EarlierSize);
  listedQos @10 :Text;
  listedReservations @11 :Text;
  pauses @12 :List(Pause);
  reservationLapses @13 :Bool;
}

struct Run {
  summary @0 :RunSummary;
  allocation @1 :Allocation;
  held @2 :Bitstring;
  steps @3 :List(Step);
  nextStep @4 :UInt32;
  signals @5 :List(NumberedSignal);
  warned @6 :Bool;
  mailedPercent @7 :UInt32;
}

struct Outcome {
  state @0 :JobState;
  exit @1 :ExitStatus;
  reason @2 :Reason;
  detail @3 :Text;
  cancelledBy @4 :Optional(UInt32);
  ended @5 :Time;
  failedNode @6 :Text;
}

struct Suspension {
  since @0 :Time;
  preempted @1 :Bool;
}

struct Pending {
  blocked @0 :Optional(Reason);
  detail @1 :Text;
}

struct Running {
  run @0 :Run;
  configuring @1 :Bool;
  suspension @2 :Suspension;
  preemptAt @3 :Optional(Time);
  stopped @4 :Bool;
  nodesDue @5 :Optional(Time);
}

struct Completing {
  run @0 :Run;
  outcome @1 :Outcome;
  cause @2 :EndCause;
  requeue @3 :Bool;
  announced @4 :Bool $retired;
}

struct Finished {
  outcome @0 :Outcome;
  run @1 :RunSummary;
  requeued @2 :Bool;
}

struct JobPhase {
  union {
    pending @0 :Pending;
    running @1 :Running;
    completing @2 :Completing;
    finished @3 :Finished;
  }
}

struct ExpectedSize {
  nodes @0 :UInt32;
  cpus @1 :UInt32;
  timeLimit @2 :Duration;
}

enum Hold {
  none @0;
  user @1;
  admin @2;
  specialExit @3;
}

struct FilterInsertion {
  variable @0 :Text;
  offset @1 :UInt32;
  size @2 :UInt32;
}

struct FilterEdits {
  keys @0 :List(Text);
  before @1 :JobRequest;
  insertions @2 :List(FilterInsertion);
}

struct Job $root("hpcsched::Job") {
  id @0 :UInt32;
  runNumber @1 :UInt32;
  owner @2 :Identity;
  request @3 :JobRequest;
  script @4 :BatchScript $retired;
  batch @5 :Bool;
  attached @6 :Bool;
  firstStep @7 :StepRequest;
  array @8 :ArrayPart;
  het @9 :HetPart;
  demand @10 :ExpectedSize;
  dependencies @11 :Dependencies;
  submitted @12 :Time;
  eligible @13 :Optional(Time);
  priority @14 :UInt32;
  hold @15 :Hold;
  note @16 :Text;
  createdBy @17 :UInt64;
  lastChangedBy @18 :UInt64;
  phase @19 :JobPhase;
  allocatedByProgram @20 :Bool;
  quickRequeues @21 :UInt32;
  restartAfter @22 :Optional(Time);
  accruesSince @23 :Optional(Time);
  awaitsAccrual @24 :Bool;
  lastBlock @25 :Text;
  cron @26 :CronEntry;
  filtered @27 :FilterEdits;
}

# It has the layout of a Job's first fields, which is what format 1 of the store has in its place.
struct Submission $root("hpcsched::Submission") {
  id @0 :UInt32 $retired;
  runNumber @1 :UInt32 $retired;
  owner @2 :Identity;
  request @3 :JobRequest;
  script @4 :BatchScript;
}
