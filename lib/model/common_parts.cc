#include "model/common_parts.h"

#include <utility>

#include <absl/hash/hash.h>

namespace hpcsched {
namespace {

constexpr size_t kMostRememberedParts = 10'000;

template <typename Map>
auto& SlotFor(Map& parts, size_t hash) {
  if (parts.size() >= kMostRememberedParts) parts.clear();
  return parts[hash];
}

// Says whether there was an equal one. If not, `part` takes the slot.
template <typename Part>
bool TakeEqual(std::weak_ptr<const Part>& slot, std::shared_ptr<const Part>& part) {
  std::shared_ptr<const Part> known = slot.lock();
  const bool equal = known != nullptr && (known == part || *known == *part);
  if (equal) {
    part = std::move(known);
  } else {
    slot = part;
  }
  return equal;
}

// Of what usually tells two requests apart.
size_t HashOfRequest(const JobRequest& request) {
  const Resources& size = request.resources;
  return absl::HashOf(request.name, request.command, request.submit_line, request.output,
                      request.comment, request.dependency, request.working_directory,
                      absl::ToInt64Seconds(request.time_limit.value_or(absl::ZeroDuration())),
                      size.min_nodes, size.tasks, size.cpus_per_task);
}

}  // namespace

void CommonParts::Share(Job& job) {
  if (job.owner)
    TakeEqual(SlotFor(owners_, absl::HashOf(job.owner->user, job.owner->group)), job.owner);
  if (job.request) TakeEqual(SlotFor(requests_, HashOfRequest(*job.request)), job.request);
  if (job.script) ShareScript(job.script);
}

void CommonParts::ShareScript(std::shared_ptr<const BatchScript>& script) {
  const size_t environment_hash = absl::HashOf(script->environment.list());
  auto& slot = SlotFor(scripts_, absl::HashOf(environment_hash, script->text, script->arguments));
  if (TakeEqual(slot, script)) return;
  auto& neighbour_slot = SlotFor(environments_, environment_hash);
  if (const auto neighbour = neighbour_slot.lock();
      neighbour != nullptr && neighbour->environment == script->environment) {
    auto sharing = std::make_shared<BatchScript>(*script);
    sharing->environment = neighbour->environment;
    script = std::move(sharing);
  }
  slot = neighbour_slot = script;
}

}  // namespace hpcsched
