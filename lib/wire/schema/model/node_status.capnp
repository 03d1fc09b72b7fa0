@0xeca2636c4d6a3cfa;

using import "/common.capnp".Megabytes;
using import "/common.capnp".Optional;
using import "/common.capnp".Time;
using import "/common.capnp".header;
using import "/common.capnp".root;
using import "/hpcsched/cluster.capnp".Node;

$header("model/node_status.h");

struct NodeReason {
  text @0 :Text;
  by @1 :UInt32;
  since @2 :Time;
}

enum AfterReboot {
  asBefore @0;
  resume @1;
  down @2;
}

struct NodeReboot {
  asap @0 :Bool;
  next @1 :AfterReboot;
  reason @2 :NodeReason;
  issued @3 :Optional(Time);
}

enum PowerState {
  on @0;
  poweringDown @1;
  off @2;
  poweringUp @3;
}

enum PowerRequest {
  none @0;
  up @1;
  down @2;
  downAsap @3;
  downNow @4;
}

struct NodePower {
  state @0 :PowerState;
  since @1 :Optional(Time);
  programOwed @2 :Bool;
  request @3 :PowerRequest;
  byAdministrator @4 :Bool;
  reason @5 :NodeReason;
}

struct CloudInstance {
  address @0 :Text;
  hostname @1 :Text;
  id @2 :Text;
  type @3 :Text;
}

struct NodeRecord $root("hpcsched::NodeRecord") {
  name @0 :Text;
  down @1 :Bool;
  downForSilence @2 :Bool;
  drain @3 :Bool;
  reason @4 :NodeReason;
  bootId @5 :Text;
  comment @6 :Text;
  extra @7 :Text;
  reboot @8 :NodeReboot;
  memory @9 :Optional(Megabytes);
  fail @10 :Bool;
  future @11 :Bool;
  resumeAt @12 :Optional(Time);
  definition @13 :Node;
  power @14 :NodePower;
  instance @15 :CloudInstance;
}

struct NodeMachine {
  architecture @0 :Text;
  os @1 :Text;
  version @2 :Text;
  booted @3 :Optional(Time);
  daemonStarted @4 :Optional(Time);
  load @5 :Optional(Float64);
  freeMemory @6 :Optional(Megabytes);
  notEnforced @7 :Text;
  memory @8 :Optional(Megabytes);
  gpuNumbers @9 :List(UInt32);
  awaitsDevices @10 :Bool;
}

struct NodeStatus {
  record @0 :NodeRecord;
  machine @1 :NodeMachine;
  responding @2 :Bool;
  cleaning @3 :Bool;
  lastBusy @4 :Optional(Time);
  wakeable @5 :Bool;
}
