@0x929ee4b3c4b4c35b;

using import "/common.capnp".Duration;
using import "/common.capnp".Optional;
using import "/common.capnp".Time;
using import "/common.capnp".header;

$header("model/dependency.h");

enum DependencyKind {
  after @0;
  afterAny @1;
  afterOk @2;
  afterNotOk @3;
  afterCorr @4;
  singleton @5;
}

enum DependencyState {
  unfulfilled @0;
  met @1;
  failed @2;
}

struct DependencyTerm {
  kind @0 :DependencyKind;
  job @1 :UInt32;
  element @2 :Optional(UInt32);
  namesArray @3 :Bool;
  delay @4 :Duration;
  state @5 :DependencyState;
  sawFailure @6 :Bool;
  lastStart @7 :Optional(Time);
}

struct Dependencies {
  terms @0 :List(DependencyTerm);
  any @1 :Bool;
}
