#include "hpcsched/commands.h"

int main(int argc, char** argv) { return hpcsched::SbcastMain(argc, argv); }
