#include "core/queue/throttle.h"

#include <algorithm>

#include "core/state/records.h"

namespace hpcsched::core {
namespace {

constexpr size_t kOfferedBeyondRoom = 16;

uint32_t RoomInThrottle(const ClusterState& state, const ArrayPart& part) {
  return *part.throttle - std::min(state.index.FindArray(part.array)->active, *part.throttle);
}

bool TakesAnother(const ClusterState& state, const ArrayPart& part, const ThrottleLine& line) {
  const uint32_t room = RoomInThrottle(state, part);
  return room > 0 && line.offered.size() < room + kOfferedBeyondRoom;
}

}  // namespace

uint32_t StartableCount(const ClusterState& state, const Job& job) {
  if (!job.array || !job.array->throttle) return ElementCount(job);
  return std::min(ElementCount(job), RoomInThrottle(state, *job.array));
}

std::map<JobId, JobId> LastOffered(const ClusterState& state) {
  std::map<JobId, JobId> last;
  for (const auto& [array, line] : state.throttled) {
    // Without room none is offered.
    if (!line.parked.empty() && !line.offered.empty()) last[array] = *line.offered.rbegin();
  }
  return last;
}

void LeaveThrottleLine(ClusterState& state, const Job& job) {
  const auto entry = job.array ? state.throttled.find(job.array->array) : state.throttled.end();
  if (entry == state.throttled.end()) return;
  ThrottleLine& line = entry->second;
  line.offered.erase(job.id);
  line.parked.erase(job.id);
  line.unlike.erase(job.id);
  if (line.offered.empty() && line.parked.empty() && line.unlike.empty())
    state.throttled.erase(entry);
}

bool PassThrottle(ClusterState& state, const Job& job) {
  if (!job.array || !job.array->throttle) return true;
  ThrottleLine& line = state.throttled[job.array->array];
  if (line.offered.empty() && line.parked.empty()) line.request = job.request.shared_bare();
  if (!job.array->index || job.request.shared_bare() != line.request ||
      job.restart_after.unboxed() > state.now) {
    line.unlike.insert(job.id);
    return StartableCount(state, job) > 0;
  }
  const bool passes = TakesAnother(state, *job.array, line);
  (passes ? line.offered : line.parked).insert(job.id);
  return passes;
}

void AdvanceThrottleLine(ClusterState& state, const Job& job) {
  if (!job.array || !job.array->throttle) return;
  const auto line = state.throttled.find(job.array->array);
  if (line != state.throttled.end() && !line->second.parked.empty() &&
      TakesAnother(state, *job.array, line->second)) {
    Unsettle(state, *line->second.parked.begin());
  }
}

}  // namespace hpcsched::core
