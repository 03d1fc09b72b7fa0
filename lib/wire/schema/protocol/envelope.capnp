@0xbbefec60a85473de;

using import "/common.capnp".Duration;
using import "/common.capnp".Optional;
using import "/common.capnp".header;
using import "/common.capnp".root;
using import "/protocol/requests.capnp".Reply;
using import "/protocol/requests.capnp".Request;

$header("protocol/envelope.h");

struct RequestEnvelope $root("hpcsched::RequestEnvelope") {
  id @0 :UInt64;
  request @1 :Request;
  repeatedAfter @2 :Optional(Duration);
}

struct ReplyEnvelope $root("hpcsched::ReplyEnvelope") {
  id @0 :UInt64;
  reply @1 :Reply;
}
