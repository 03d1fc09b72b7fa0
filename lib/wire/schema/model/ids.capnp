@0xcb9a1d064f29ce5f;

using import "/common.capnp".header;

$header("model/ids.h");

struct RunId {
  job @0 :UInt32;
  number @1 :UInt32;
}

enum StepKind {
  batch @0;
  numbered @1;
}

struct StepId {
  kind @0 :StepKind;
  number @1 :UInt32;
}

struct Identity {
  user @0 :UInt32;
  group @1 :UInt32;
  name @2 :Text;
  groups @3 :List(UInt32);
  groupNames @4 :List(Text);
}
