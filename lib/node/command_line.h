#pragma once

namespace hpcsched::node {

// The program hpcsched-node. Returns its exit status.
int NodeMain(int argc, char** argv);

}  // namespace hpcsched::node
