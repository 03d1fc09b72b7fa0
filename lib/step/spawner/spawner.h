// hpcsched-step: a small process that forks a node daemon's supervisors, because a fork from it
// costs an eighth of an exec. It never sees a job: each supervisor reads its own launch spec.
//
// It is a subreaper, and kills what a supervisor without a cgroup leaves by dying. So it outlives
// its daemon until its last supervisor has ended. With a lifeline it stays until that closes, and
// then kills everything below it and removes the cluster's cgroup.
#pragma once

#include <sys/types.h>

namespace hpcsched::step {

// A socket on which each frame asks for one supervisor: its payload is the folder of the cgroup to
// be born in, or empty, and the supervisor's end of its link comes with it.
inline constexpr int kSpawnerRequestFd = 3;
inline constexpr int kSpawnerLifelineFd = 4;

inline constexpr mode_t kSupervisorUmask = 022;  // Until it takes its job's.

// hpcsched-step serve [lifeline CGROUP]
int SpawnerMain(int argc, char** argv);

}  // namespace hpcsched::step
