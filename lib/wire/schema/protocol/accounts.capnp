@0xb18f5d27c6a3e940;

using import "/common.capnp".Duration;
using import "/common.capnp".header;
using import "/model/accounts.capnp".AccountEdit;
using import "/model/accounts.capnp".AccountLimit;
using import "/model/accounts.capnp".AccountingRecord;
using import "/model/accounts.capnp".ShareRow;
using import "/model/accounts.capnp".TresUsage;

$header("protocol/accounts.h");

struct EditAccountsRequest {
  edits @0 :List(AccountEdit);
  dryRun @1 :Bool;
}

struct AccountsEdited {
  report @0 :List(Text);
  warnings @1 :List(Text);
}

struct PurgeHistoryRequest {
  age @0 :Duration;
}

struct AccountsQuery {
  withUsage @0 :Bool;
}

struct AccountsView {
  clusterName @0 :Text;
  controllerHost @1 :Text;
  controllerPort @2 :Int32;
  inUse @3 :Bool;
  tres @4 :List(Text);
  records @5 :List(AccountingRecord);
}

struct SharesQuery {
  accounts @0 :List(Text);
  users @1 :List(Text);
}

struct ShareLine {
  row @0 :ShareRow;
  limits @1 :List(AccountLimit);
  promised @2 :List(TresUsage);
}

struct ShareList {
  clusterName @0 :Text;
  fairTree @1 :Bool;
  tres @2 :List(Text);
  lines @3 :List(ShareLine);
}
