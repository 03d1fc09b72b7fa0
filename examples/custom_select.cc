// A select plugin of one's own, for the simulator and for a cluster:
//
//   build/examples/custom_select simulate --workload gpu-training
//   build/examples/custom_select run --nodes 4 -- srun -N2 hostname
#include <hpcsched/program.h>
#include <hpcsched/select.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

namespace {

// Takes the nodes with the least left over, which keeps whole nodes free for wide jobs.
class BestFit final : public hpcsched::SelectPlugin {
 public:
  void Select(const hpcsched::SelectQuery& query,
              hpcsched::PlacementBuilder& placement) const override {
    std::vector<hpcsched::Candidate> candidates;
    for (const hpcsched::Candidate& candidate : query) candidates.push_back(candidate);

    std::ranges::stable_sort(candidates, {}, [](const hpcsched::Candidate& candidate) {
      return std::pair(candidate.free_gpus, candidate.free_cpus);
    });
    TakeInOrder(candidates, placement);
    if (placement.Sufficient()) return;

    // The job may have few nodes, and the fullest ones were too small together.
    placement.Clear();
    std::ranges::reverse(candidates);
    TakeInOrder(candidates, placement);
  }

 private:
  static void TakeInOrder(const std::vector<hpcsched::Candidate>& candidates,
                          hpcsched::PlacementBuilder& placement) {
    for (const hpcsched::Candidate& candidate : candidates) {
      if (!placement.WantsMore()) return;
      // The builder refuses a node that the request has named already, and that does no harm.
      placement.Take(candidate.node).IgnoreError();
    }
  }
};

}  // namespace

int main(int argc, char** argv) {
  return hpcsched::ProgramMain(argc, argv, {.select = std::make_shared<BestFit>()});
}
