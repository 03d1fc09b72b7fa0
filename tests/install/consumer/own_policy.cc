// Links the controller too, and so every library that the archive needs.
#include <hpcsched/backfill.h>
#include <hpcsched/program.h>

int main(int argc, char** argv) {
  return hpcsched::ProgramMain(argc, argv,
                               {.make_policy = [] { return hpcsched::MakeBackfillPolicy(); }});
}
