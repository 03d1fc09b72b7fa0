#include "node/command_line.h"

int main(int argc, char** argv) { return hpcsched::node::NodeMain(argc, argv); }
