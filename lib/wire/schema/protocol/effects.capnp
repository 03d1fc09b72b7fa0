@0xba632e578728dd70;

using import "/common.capnp".Optional;
using import "/common.capnp".header;
using import "/common.capnp".root;
using import "/model/reservation.capnp".Reservation;
using import "/protocol/requests.capnp".EditPartitionRequest;
using import "/protocol/requests.capnp".UpdateNodesRequest;

$header("protocol/effects.h");

struct ClusterRecord $root("hpcsched::ClusterRecord") {
  lastJob @0 :Optional(UInt32);
  reservations @1 :List(Reservation);
  partitionEdits @2 :List(EditPartitionRequest);
  nodeEdits @3 :List(UpdateNodesRequest);
}
