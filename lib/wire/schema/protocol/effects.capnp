@0xba632e578728dd70;

using import "/common.capnp".Optional;
using import "/common.capnp".Time;
using import "/common.capnp".header;
using import "/common.capnp".root;
using import "/hpcsched/job.capnp".ExitStatus;
using import "/model/grant.capnp".RunFacts;
using import "/model/ids.capnp".RunId;
using import "/model/job.capnp".Outcome;
using import "/model/reservation.capnp".Reservation;
using import "/model/settings.capnp".SuspendExclusions;
using import "/protocol/requests.capnp".EditPartitionRequest;
using import "/protocol/requests.capnp".UpdateNodesRequest;

$header("protocol/effects.h");

struct ClusterRecord $root("hpcsched::ClusterRecord") {
  lastJob @0 :Optional(UInt32);
  reservations @1 :List(Reservation);
  partitionEdits @2 :List(EditPartitionRequest);
  nodeEdits @3 :List(UpdateNodesRequest);
  backedUp @4 :Optional(Time);
  unconfirmedRuns @5 :List(RunId);
  copied @6 :Bool;
  suspendExclusions @7 :SuspendExclusions;
}

enum HookKind {
  prolog @0;
  epilog @1;
}

struct HookCall $root("hpcsched::HookCall") {
  kind @0 :HookKind;
  facts @1 :RunFacts;
  outcome @2 :Outcome;
  worstStepExit @3 :ExitStatus;
  number @4 :UInt64;
}

struct Mail @0xe66518d856ea5da3 $root("hpcsched::Mail") {
  job @0 :UInt32;
  user @1 :UInt32;
  recipients @2 :Text;
  subject @3 :Text;
  environment @4 :List(Text);
  number @5 :UInt64;
  queued @6 :Time;
}
