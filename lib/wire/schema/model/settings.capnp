@0xe311734d6307d1f2;

using import "/common.capnp".Duration;
using import "/common.capnp".Optional;
using import "/common.capnp".header;

$header("config/settings.h");

struct PortRange {
  first @0 :Int32;
  last @1 :Int32;
}

struct LaunchSettings {
  mpiDefault @0 :Text;
  mpiPorts @1 :PortRange;
  killOnBadExit @2 :Bool;
  waitTime @3 :Optional(Duration);
  treeWidth @4 :Int32;
  propagatePrioProcess @5 :Int32;
  propagateLimits @6 :List(Text);
  bindTasks @7 :Bool;
  useInteractiveStep @8 :Bool;
  interactiveStepOptions @9 :Text;
  tmpFs @10 :Text;
}

struct JobContainer {
  basePath @0 :Text;
  autoBasePath @1 :Bool;
  dirs @2 :List(Text);
  initScript @3 :Text;
  cloneScript @4 :Text;
  cloneScriptWait @5 :Duration;
  cloneEpilog @6 :Text;
  cloneEpilogWait @7 :Duration;
}

struct SpankPlugin {
  required @0 :Bool;
  path @1 :Text;
  arguments @2 :List(Text);
}

struct SuspendExclusions {
  nodes @0 :Text;
  partitions @1 :Text;
  states @2 :Text;
}
