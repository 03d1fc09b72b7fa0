// A scheduling policy of one's own. The same class is measured and then runs a cluster:
//
//   build/examples/custom_policy simulate --workload lublin --policy shortest-first,easy
//   build/examples/custom_policy run --nodes 2 -- srun -N2 hostname
#include <hpcsched/policy.h>
#include <hpcsched/program.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

namespace {

// EASY backfill in the order of the time limits. Jobs that have waited a day go first.
class ShortestFirst final : public hpcsched::SchedulingPolicy {
 public:
  void Plan(hpcsched::Pass& pass) override {
    std::vector<const hpcsched::PendingJob*> jobs;
    for (const hpcsched::PendingJob& job : pass.pending()) jobs.push_back(&job);

    const absl::Time yesterday = pass.now() - absl::Hours(24);
    std::ranges::stable_sort(jobs, {}, [&](const hpcsched::PendingJob* job) {
      const bool overdue = job->submitted() <= yesterday;
      return std::pair(-job->priority_tier(), overdue ? absl::ZeroDuration() : job->time_limit());
    });

    bool reserved = false;
    for (const hpcsched::PendingJob* job : jobs) {
      if (pass.ShouldStop()) return;
      // Start refuses a job that does not fit, or that would delay the reservation.
      if (!pass.Start(*job).ok() && !reserved) reserved = pass.Reserve(*job, {}).has_value();
    }
  }
};

}  // namespace

int main(int argc, char** argv) {
  return hpcsched::ProgramMain(argc, argv, {.policy_name = "shortest-first", .make_policy = [] {
                                              return std::make_shared<ShortestFirst>();
                                            }});
}
