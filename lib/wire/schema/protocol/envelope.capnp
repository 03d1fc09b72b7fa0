@0xbbefec60a85473de;

using import "/common.capnp".header;
using import "/common.capnp".root;
using import "/protocol/requests.capnp".Reply;
using import "/protocol/requests.capnp".Request;

$header("protocol/envelope.h");

struct RequestEnvelope $root("hpcsched::RequestEnvelope") {
  id @0 :UInt64;
  request @1 :Request;
}

struct ReplyEnvelope $root("hpcsched::ReplyEnvelope") {
  id @0 :UInt64;
  reply @1 :Reply;
}
