@0xc3f1a7b95d42e861;

using import "/common.capnp".Optional;
using import "/common.capnp".Time;
using import "/common.capnp".header;
using import "/common.capnp".root;
using import "/hpcsched/job.capnp".ExitStatus;
using import "/hpcsched/job.capnp".JobState;
using import "/hpcsched/job.capnp".Reason;
using import "/model/node_status.capnp".PowerState;

$header("protocol/events.h");

struct ArrayRange {
  first @0 :UInt32;
  last @1 :UInt32;
  step @2 :UInt32;
}

struct ArrayPlace {
  array @0 :UInt32;
  index @1 :Optional(UInt32);
  waiting @2 :List(ArrayRange);
  throttle @3 :Optional(UInt32);
}

struct HetPlace {
  leader @0 :UInt32;
  component @1 :UInt32;
}

struct JobEvent {
  id @0 :UInt32;
  restarts @1 :UInt32;
  array @2 :ArrayPlace;
  het @3 :HetPlace;
  user @4 :UInt32;
  name @5 :Text;
  account @6 :Text;
  partition @7 :Text;
  state @8 :JobState;
  previous @9 :Optional(JobState);
  held @10 :Bool;
  nodeList @11 :Text;
  exit @12 :ExitStatus;
  reason @13 :Reason;
  outcome @14 :Optional(JobState);
}

struct NodeEvent {
  name @0 :Text;
  down @1 :Bool;
  drain @2 :Bool;
  rebootRequested @3 :Bool;
  reason @4 :Text;
  created @5 :Bool;
  deleted @6 :Bool;
  power @7 :PowerState;
}

struct ClusterEvent {
  cursor @0 :UInt64;
  time @1 :Time;
  job @2 :JobEvent;
  node @3 :NodeEvent;
}

struct EventFilter {
  jobs @0 :Bool;
  nodes @1 :Bool;
  ids @2 :List(UInt32);
  users @3 :List(UInt32);
  states @4 :List(JobState);
  partitions @5 :List(Text);
}

struct EventsRequest {
  filter @0 :EventFilter;
  after @1 :Optional(UInt64);
  wait @2 :Bool;
  oldest @3 :Bool;
}

struct EventPage $root("hpcsched::EventPage") {
  events @0 :List(ClusterEvent);
  last @1 :UInt64;
}
