@0xcc9758bf6f45a3cd;

using import "/common.capnp".Duration;
using import "/common.capnp".Empty;
using import "/common.capnp".Optional;
using import "/common.capnp".Status;
using import "/common.capnp".Time;
using import "/common.capnp".header;
using import "/common.capnp".retired;
using import "/common.capnp".root;
using import "/hpcsched/cluster.capnp".Node;
using import "/hpcsched/job.capnp".BatchScript;
using import "/hpcsched/job.capnp".ExitStatus;
using import "/hpcsched/job.capnp".JobRequest;
using import "/hpcsched/job.capnp".JobState;
using import "/hpcsched/job.capnp".LicenseRequest;
using import "/hpcsched/job.capnp".StepRequest;
using import "/model/crontab.capnp".CronEntry;
using import "/model/grant.capnp".JobGrant;
using import "/model/grant.capnp".SiteSettings;
using import "/model/grant.capnp".StepGrant;
using import "/model/job.capnp".Outcome;
using import "/model/job_selector.capnp".JobSelector;
using import "/model/node_status.capnp".AfterReboot;
using import "/model/reservation.capnp".Recurrence;
using import "/model/step.capnp".GresTotal;
using import "/model/step.capnp".EndCause;
using import "/protocol/accounts.capnp".EditAccountsRequest;
using import "/protocol/accounts.capnp".PurgeHistoryRequest;
using import "/protocol/accounts.capnp".AccountsEdited;
using import "/protocol/accounts.capnp".AmendJobsRequest;
using import "/protocol/events.capnp".EventPage;
using import "/protocol/events.capnp".EventsRequest;
using import "/protocol/site_records.capnp".ImportJobsRequest;
using import "/protocol/site_records.capnp".JobsImported;

$header("protocol/requests.h");

struct ClientProcess {
  host @0 :Text;
  pid @1 :Int32;
}

struct RerunOf {
  job @0 :UInt32;
  dependentsFollow @1 :Bool;
}

struct SubmitRequest {
  components @0 :List(JobRequest);
  script @1 :BatchScript;
  attached @2 :Bool;
  watch @3 :Bool;
  immediate @4 :Bool;
  testOnly @5 :Bool;
  firstStep @6 :List(StepRequest);
  client @7 :ClientProcess;
  byProgram @8 :Bool;
  rerun @9 :RerunOf;
  cron @10 :CronEntry;
}

struct WatchRequest {
  job @0 :UInt32;
  attach @1 :Bool;
  step @2 :Optional(UInt32);
}

struct CreateStepRequest {
  job @0 :UInt32;
  components @1 :List(StepRequest);
  immediate @2 :Bool;
  client @3 :ClientProcess;
  unlisted @4 :Bool;
}

struct FinishStepRequest {
  job @0 :UInt32;
  step @1 :UInt32;
  exit @2 :ExitStatus;
  cancelled @3 :Bool;
  releaseJob @4 :Bool;
  outOfMemory @5 :Bool;
}

struct ReleaseRequest {
  job @0 :UInt32;
  exit @1 :ExitStatus;
  byProgram @2 :Bool;
}

struct JobFilter {
  ids @0 :List(JobSelector);
  users @1 :List(UInt32);
  names @2 :List(Text);
  partitions @3 :List(Text);
  accounts @4 :List(Text);
  qos @5 :List(Text);
  reservations @6 :List(Text);
  wckeys @7 :List(Text);
  states @8 :List(JobState);
  nodeList @9 :Text;
}

enum JobAction {
  cancel @0;
  signal @1;
  hold @2;
  userHold @3;
  release @4;
  requeue @5;
  requeueHold @6;
  suspend @7;
  resume @8;
  top @9;
  notify @10;
}

struct JobActionRequest {
  filter @0 :JobFilter;
  action @1 :JobAction;
  signal @2 :Int32;
  batchOnly @3 :Bool;
  full @4 :Bool;
  incompleteOnly @5 :Bool;
  message @6 :Text;
  specialExit @7 :Bool;
  cron @8 :Bool;
}

struct UpdateJobRequest {
  filter @0 :JobFilter;
  values @1 :JobRequest;
  mask @2 :List(Text);
  timeLimitChange @3 :Optional(Duration);
  endTime @4 :Optional(Time);
  arrayThrottle @5 :Optional(UInt32);
  nodeList @6 :Text;
  cpus @7 :Optional(Int32);
}


struct Setting {
  key @0 :Text;
  value @1 :Text;
}

enum NodeCommand {
  drain @0;
  down @1;
  resume @2;
  undrain @3;
  reboot @4;
  cancelReboot @5;
  fail @6;
  future @7;
  powerUp @8;
  powerDown @9;
  powerDownAsap @10;
  powerDownForce @11;
}

struct UpdateNodesRequest {
  nodeList @0 :Text;
  command @1 :Optional(NodeCommand);
  reason @2 :Text;
  comment @3 :Text;
  extra @4 :Text;
  settings @5 :List(Setting);
  rebootAsap @6 :Bool;
  afterReboot @7 :AfterReboot;
  resumeAfter @8 :Optional(Duration);
}

enum Edit {
  create @0;
  update @1;
  delete @2;
}

struct EditPartitionRequest {
  edit @0 :Edit;
  name @1 :Text;
  settings @2 :List(Setting);
}

struct EditReservationRequest {
  edit @0 :Edit;
  name @1 :Text;
  start @2 :Optional(Time);
  end @3 :Optional(Time);
  duration @4 :Optional(Duration);
  nodeList @5 :Text;
  nodeCount @6 :Optional(Int32);
  partition @7 :Text;
  users @8 :List(Text);
  accounts @9 :List(Text);
  licenses @10 :List(LicenseRequest);
  recurrence @11 :Optional(Recurrence);
  maintenance @12 :Optional(Bool);
  ignoreJobs @13 :Optional(Bool);
  overlap @14 :Optional(Bool);
  groups @15 :List(Text);
  features @16 :Text;
  coreCounts @17 :List(Int32);
  gres @18 :List(GresTotal);
  magnetic @19 :Optional(Bool);
  flexible @20 :Optional(Bool);
  replace @21 :Optional(Bool);
  replaceDown @22 :Optional(Bool);
  staticNodes @23 :Optional(Bool);
  noHoldJobsAfter @24 :Optional(Bool);
  floatLead @25 :Optional(Duration);
  purgeAfter @26 :Optional(Duration);
}

struct SetLoggingRequest {
  level @0 :Text;
  flagsOn @1 :List(Text);
  flagsOff @2 :List(Text);
}

struct SetCrontabRequest {
  user @0 :UInt32;
  text @1 :Text;
  drafts @2 :List(UInt32);
}

struct ReconfigureRequest {}

struct ResetStatisticsRequest {}

struct ShutdownRequest {
  endJobs @0 :Bool;
}

struct StepDownRequest {}

struct SetDampeningRequest {
  factor @0 :Int32;
}

struct CreateNodesRequest {
  nodeList @0 :Text;
  settings @1 :List(Setting);
}

struct DeleteNodesRequest {
  nodeList @0 :Text;
}

enum JoinAs {
  known @0;
  new @1;
  future @2;
}

struct JoinRequest {
  role @0 :JoinAs;
  nodeList @1 :Text;
  host @2 :Text;
  address @3 :Text;
  settings @4 :List(Setting);
  feature @5 :Text;
}

struct SetSuspendExclusionsRequest {
  settings @0 :List(Setting);
}

struct Request {
  union {
    submitRequest @0 :SubmitRequest;
    watchRequest @1 :WatchRequest;
    createStepRequest @2 :CreateStepRequest;
    finishStepRequest @3 :FinishStepRequest;
    releaseRequest @4 :ReleaseRequest;
    jobActionRequest @5 :JobActionRequest;
    updateJobRequest @6 :Empty $retired;
    updateJobByMask @16 :UpdateJobRequest;
    updateNodesRequest @7 :UpdateNodesRequest;
    editPartitionRequest @8 :EditPartitionRequest;
    editReservationRequest @9 :EditReservationRequest;
    reconfigureRequest @10 :ReconfigureRequest;
    resetStatisticsRequest @11 :ResetStatisticsRequest;
    shutdownRequest @12 :ShutdownRequest;
    setLoggingRequest @13 :SetLoggingRequest;
    editAccountsRequest @14 :EditAccountsRequest;
    purgeHistoryRequest @15 :PurgeHistoryRequest;
    eventsRequest @17 :EventsRequest;
    amendJobsRequest @18 :AmendJobsRequest;
    stepDownRequest @19 :StepDownRequest;
    setDampeningRequest @20 :SetDampeningRequest;
    setCrontabRequest @21 :SetCrontabRequest;
    importJobsRequest @22 :ImportJobsRequest;
    createNodesRequest @23 :CreateNodesRequest;
    deleteNodesRequest @24 :DeleteNodesRequest;
    joinRequest @25 :JoinRequest;
    setSuspendExclusionsRequest @26 :SetSuspendExclusionsRequest;
  }
}

struct Refusal $root("hpcsched::Refusal") {
  status @0 :Status;
}

struct DoneReply {
  name @0 :Text;
  warnings @1 :List(Text);
}

struct JobGranted {
  components @0 :List(JobGrant);
  firstStep @1 :StepGrant;
  site @2 :SiteSettings;
}

struct ExpectedRun {
  start @0 :Time;
  partition @1 :Text;
  nodeList @2 :Text;
  cpus @3 :UInt32;
}

struct SubmitReply {
  job @0 :UInt32;
  warnings @1 :List(Text);
  granted @2 :JobGranted;
  willRun @3 :ExpectedRun;
  obstacle @4 :Text;
  messages @5 :List(Text);
  followers @6 :UInt32;
}

struct StepReply {
  grant @0 :StepGrant;
}

struct JobFailure {
  job @0 :Text;
  status @1 :Status;
}

struct JobsReply {
  affected @0 :UInt32;
  failures @1 :List(JobFailure);
  messages @2 :List(Text);
}

struct JoinReply $root("hpcsched::JoinReply") {
  nodes @0 :List(Node);
}

struct Reply {
  union {
    refusal @0 :Refusal;
    doneReply @1 :DoneReply;
    submitReply @2 :SubmitReply;
    stepReply @3 :StepReply;
    jobsReply @4 :JobsReply;
    accountsEdited @5 :AccountsEdited;
    eventPage @6 :EventPage;
    jobsImported @7 :JobsImported;
    joinReply @8 :JoinReply;
  }
}

struct JobEnded {
  job @0 :UInt32;
  outcome @1 :Outcome;
  ran @2 :Bool;
}

struct StepWaiting {
  cause @0 :Text;
}

struct StepEnded {
  job @0 :UInt32;
  step @1 :UInt32;
  cause @2 :EndCause;
  lostNodes @3 :Text;
}

struct JobMessage {
  job @0 :UInt32;
  text @1 :Text;
}

struct Notice $root("hpcsched::Notice") {
  union {
    jobGranted @0 :JobGranted;
    jobEnded @1 :JobEnded;
    stepWaiting @2 :StepWaiting;
    stepEnded @3 :StepEnded;
    jobMessage @4 :JobMessage;
  }
}
