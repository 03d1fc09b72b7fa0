#include "step/spawner/spawner.h"

int main(int argc, char** argv) { return hpcsched::step::SpawnerMain(argc, argv); }
