#include "server/daemon.h"

int main(int argc, char** argv) { return hpcsched::server::ControllerMain(argc, argv); }
