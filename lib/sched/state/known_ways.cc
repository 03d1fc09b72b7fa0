#include "sched/state/known_ways.h"

#include <optional>
#include <tuple>
#include <utility>

#include <absl/hash/hash.h>

namespace hpcsched::planning {
namespace {

constexpr size_t kMostKnownWays = 4096;

// All that lib/select reads of a request, but for the time limits. tests/layering/check_sizing
// holds that, since a member that is missing here would have no effect on most jobs.
auto SizingMembersOf(auto& request) {
  return std::tie(request.resources, request.sharing, request.contiguous, request.spread,
                  request.use_min_nodes, request.preferred_features, request.min_cpus,
                  request.segment_size, request.exclusive_topo);
}

template <typename... Members>
std::tuple<Members...> CopyOfMembers(std::tuple<const Members&...> members) {
  return members;
}

// Of what usually tells two sizes apart.
size_t HashOfSize(const JobRequest& request, const Partition& partition) {
  const Resources& size = request.resources;
  const auto megabytes = [](std::optional<Megabytes> memory) {
    return memory.value_or(Megabytes()).value();
  };
  return absl::HashOf(&partition, request.sharing, size.min_nodes.value_or(0),
                      size.tasks.value_or(0), size.cpus_per_task.value_or(0),
                      size.tasks_per_node.value_or(0), megabytes(size.memory_per_node),
                      megabytes(size.memory_per_cpu),
                      size.gres.empty() ? 0 : size.gres.front().count, size.constraint.size());
}

}  // namespace

struct KnownWays::Known {
  const Partition* partition = nullptr;
  decltype(CopyOfMembers(SizingMembersOf(std::declval<const JobRequest&>()))) size;
  std::shared_ptr<const Way> way;
};

const Way* KnownWays::Find(const JobRequest& request, const Partition& partition, Make make) {
  if (by_hash_.size() >= kMostKnownWays) by_hash_.clear();
  std::shared_ptr<const Known>& known = by_hash_[HashOfSize(request, partition)];
  const auto size = SizingMembersOf(request);
  if (known == nullptr || known->partition != &partition || known->size != size) {
    SizingMembersOf(size_alone_) = size;
    known = std::make_shared<const Known>(&partition, size, make(size_alone_));
  }
  return known->way.get();
}

}  // namespace hpcsched::planning
