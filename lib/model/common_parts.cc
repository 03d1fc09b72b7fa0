#include "model/common_parts.h"

#include <optional>
#include <utility>

#include <absl/hash/hash.h>

namespace hpcsched {
namespace {

constexpr size_t kMostRememberedParts = 10'000;

// If there is no equal one, `part` takes the slot.
template <typename Map, typename Part>
void TakeEqual(Map& parts, size_t hash, std::shared_ptr<const Part>& part) {
  if (parts.size() >= kMostRememberedParts) parts.clear();
  std::weak_ptr<const Part>& slot = parts[hash];
  if (std::shared_ptr<const Part> known = slot.lock(); known != nullptr && *known == *part)
    part = std::move(known);
  slot = part;
}

// Of what usually tells two requests apart, once their texts are gone.
size_t HashOfRequest(const JobRequest& request) {
  const Resources& size = request.resources;
  const auto megabytes = [](std::optional<Megabytes> memory) {
    return memory.value_or(Megabytes()).value();
  };
  return absl::HashOf(request.partitions, request.account, request.qos, request.array,
                      request.submit_host, request.mail_user, request.hold,
                      absl::ToUnixSeconds(request.begin.value_or(absl::UnixEpoch())),
                      absl::ToInt64Seconds(request.time_limit.value_or(absl::ZeroDuration())),
                      size.min_nodes, size.tasks, size.cpus_per_task, size.tasks_per_node,
                      megabytes(size.memory_per_node), megabytes(size.memory_per_cpu),
                      size.required_nodes, size.constraint,
                      size.gres.empty() ? 0 : size.gres.front().count);
}

}  // namespace

void CommonParts::Share(std::shared_ptr<const Identity>& owner, SharedRequest& request) {
  if (owner) TakeEqual(owners_, absl::HashOf(owner->user, owner->group), owner);
  if (request) request = Pack(std::make_shared<JobRequest>(*request));
}

SharedRequest CommonParts::Pack(std::shared_ptr<JobRequest> request) {
  std::optional<std::string> packed = RequestTexts::TakeFrom(*request);
  std::shared_ptr<const JobRequest> bare = std::move(request);
  TakeEqual(requests_, HashOfRequest(*bare), bare);
  return {bare, packed ? ShareTexts(*std::move(packed), *bare) : nullptr};
}

std::shared_ptr<const RequestTexts> CommonParts::ShareTexts(std::string packed,
                                                            const JobRequest& bare) {
  if (texts_.size() >= kMostRememberedParts) texts_.clear();
  KnownTexts& known = texts_[absl::HashOf(packed, &bare)];
  std::shared_ptr<const RequestTexts> texts = known.texts.lock();
  if (texts == nullptr || known.bare != &bare || texts->packed() != packed) {
    texts = std::make_shared<const RequestTexts>(std::move(packed));
    known = {texts, &bare};
  }
  return texts;
}

std::shared_ptr<const BatchScript> CommonParts::Share(std::shared_ptr<const BatchScript> script) {
  if (script->environment != environment_) {
    environment_ = script->environment;
    return script;
  }
  auto sharing = std::make_shared<BatchScript>(*script);
  sharing->environment = environment_;
  return sharing;
}

}  // namespace hpcsched
