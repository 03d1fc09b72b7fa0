#include "server/recent_scripts.h"

#include <algorithm>

namespace hpcsched::server {
namespace {

constexpr size_t kRecentScriptCount = 8;

bool SameScript(const BatchScript& a, const BatchScript& b) {
  // A new field stops the build here, rather than being overlooked.
  const auto& [text, arguments, environment, limits, umask] = a;
  return umask == b.umask && text == b.text && arguments == b.arguments &&
         environment == b.environment &&
         std::ranges::equal(limits, b.limits, [](ProcessLimit first, ProcessLimit second) {
           return first.resource == second.resource && first.soft == second.soft;
         });
}

}  // namespace

std::shared_ptr<const BatchScript> RecentScripts::Share(std::shared_ptr<const BatchScript> script) {
  if (script == nullptr) return script;
  for (const std::weak_ptr<const BatchScript>& seen : recent_) {
    std::shared_ptr<const BatchScript> earlier = seen.lock();
    if (earlier != nullptr && SameScript(*earlier, *script)) return earlier;
  }
  if (recent_.size() == kRecentScriptCount) recent_.pop_back();
  recent_.push_front(script);
  return script;
}

}  // namespace hpcsched::server
