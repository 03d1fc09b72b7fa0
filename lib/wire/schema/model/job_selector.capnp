@0x8c4293e1ca11d9cc;

using import "/common.capnp".IndexSet;
using import "/common.capnp".Optional;
using import "/common.capnp".header;
using import "/model/ids.capnp".StepId;

$header("model/job_selector.h");

struct JobSelector {
  id @0 :UInt32;
  elements @1 :IndexSet;
  hetOffset @2 :Optional(UInt32);
  step @3 :StepId;
}
