@0xfb444a1eaeb49153;

using import "/common.capnp".Duration;
using import "/common.capnp".Optional;
using import "/common.capnp".Time;
using import "/common.capnp".header;
using import "/hpcsched/job.capnp".LicenseRequest;
using import "/model/step.capnp".GresTotal;

$header("model/reservation.h");

enum Recurrence {
  none @0;
  hourly @1;
  daily @2;
  weekday @3;
  weekend @4;
  weekly @5;
}

enum NodeChoice {
  named @0;
  all @1;
  partition @2;
  counted @3;
}

struct ReservedPart {
  node @0 :Text;
  cores @1 :Int32;
  gres @2 :List(GresTotal);
}

struct Reservation {
  name @0 :Text;
  start @1 :Time;
  duration @2 :Duration;
  recurrence @3 :Recurrence;
  nodeList @4 :Text;
  partition @5 :Text;
  users @6 :List(Text);
  accounts @7 :List(Text);
  licenses @8 :List(LicenseRequest);
  maintenance @9 :Bool;
  ignoreJobs @10 :Bool;
  overlap @11 :Bool;
  putOff @12 :Duration;
  groups @13 :List(Text);
  features @14 :Text;
  coreCounts @15 :List(Int32);
  gres @16 :List(GresTotal);
  choice @17 :NodeChoice;
  parts @18 :List(ReservedPart);
  magnetic @19 :Bool;
  flexible @20 :Bool;
  replace @21 :Bool;
  replaceDown @22 :Bool;
  staticNodes @23 :Bool;
  noHoldJobsAfter @24 :Bool;
  floatLead @25 :Optional(Duration);
  purgeAfter @26 :Optional(Duration);
  floatEnd @27 :Optional(Time);
  idleSince @28 :Optional(Time);
}
