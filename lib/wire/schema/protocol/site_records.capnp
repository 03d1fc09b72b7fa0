@0xe71b58c2a4d6930f;

using import "/common.capnp".Duration;
using import "/common.capnp".IndexSet;
using import "/common.capnp".Optional;
using import "/common.capnp".Time;
using import "/common.capnp".header;
using import "/hpcsched/job.capnp".BatchScript;
using import "/hpcsched/job.capnp".ExitStatus;
using import "/hpcsched/job.capnp".JobRequest;
using import "/model/ids.capnp".Identity;
using import "/model/job.capnp".HetPart;
using import "/model/job.capnp".Job;
using import "/model/job.capnp".Outcome;
using import "/model/job_selector.capnp".JobSelector;
using import "/model/site_records.capnp".RecordedPeriod;
using import "/model/site_records.capnp".Transaction;
using import "/model/step.capnp".TresAmounts;

$header("protocol/site_records.h");

struct KeptJobQuery {
  job @0 :JobSelector;
}

struct KeptJob {
  components @0 :List(Job);
  script @1 :BatchScript;
  hasEnvironment @2 :Bool;
}

struct TransactionsQuery {
  from @0 :Time;
  to @1 :Time;
  after @2 :Optional(UInt64);
}

struct TransactionPage {
  now @0 :Time;
  clusterName @1 :Text;
  transactions @2 :List(Transaction);
  more @3 :Optional(UInt64);
}

struct PeriodsQuery {
  reservations @0 :Bool;
  from @1 :Time;
  to @2 :Time;
  after @3 :Optional(UInt64);
}

struct PeriodRow {
  period @0 :RecordedPeriod;
  unusedSeconds @1 :Float64;
}

struct PeriodPage {
  now @0 :Time;
  clusterName @1 :Text;
  rows @2 :List(PeriodRow);
  more @3 :Optional(UInt64);
}

struct UsageSelection {
  from @0 :Time;
  to @1 :Time;
  tres @2 :List(Text);
  bySize @3 :Bool;
}

struct UsageQuery {
  selection @0 :UsageSelection;
  partitions @1 :List(Text);
  groups @2 :List(UInt32);
  jobs @3 :List(JobSelector);
  wckeys @4 :List(Text);
  nodeList @5 :Text;
}

struct AccountUsage {
  account @0 :Text;
  user @1 :Text;
  size @2 :Int64;
  jobs @3 :Int64;
  amounts @4 :List(Int64);
}

struct ClusterUsage {
  count @0 :Int64;
  allocated @1 :Int64;
  down @2 :Int64;
  plannedDown @3 :Int64;
  planned @4 :Int64;
  idle @5 :Int64;
  reported @6 :Int64;
  overcommitted @7 :Int64;
}

struct UsageReport {
  now @0 :Time;
  clusterName @1 :Text;
  accounts @2 :List(AccountUsage);
  cluster @3 :List(ClusterUsage);
}

struct ImportedJob {
  listedId @0 :UInt32;
  ownId @1 :Optional(UInt32);
  element @2 :Optional(UInt32);
  het @3 :HetPart;
  owner @4 :Identity;
  request @5 :JobRequest;
  submitted @6 :Time;
  eligible @7 :Optional(Time);
  started @8 :Optional(Time);
  suspended @9 :Duration;
  outcome @10 :Outcome;
  tres @11 :TresAmounts;
  priority @12 :UInt32;
  derivedExit @13 :ExitStatus;
  userCpu @14 :Duration;
  systemCpu @15 :Duration;
  elements @16 :IndexSet;
}

struct ImportJobsRequest {
  jobs @0 :List(ImportedJob);
  highestId @1 :UInt32;
  last @2 :Bool;
}

struct JobsImported {
  added @0 :UInt32;
  known @1 :UInt32;
  renumbered @2 :UInt32;
  charged @3 :UInt32;
  uncharged @4 :UInt32;
}
