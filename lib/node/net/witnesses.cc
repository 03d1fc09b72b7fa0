#include "node/net/witnesses.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "config/settings.h"
#include "protocol/network.h"

namespace hpcsched::node {
namespace {

constexpr absl::Duration kWitnessPatience = absl::Seconds(5);

std::string AddressOfWitness(const Node& node) { return io::JoinHostPort(node.address, node.port); }

}  // namespace

struct Witnesses::AddressBook : std::enable_shared_from_this<AddressBook> {
  // What is known now. A name with no address yet is looked up for the next time.
  std::optional<io::TcpAddress> Find(const std::string& name) {
    const std::lock_guard lock(mutex);
    std::vector<io::TcpAddress>& found = known[name];
    if (!found.empty()) return found.front();
    if (std::ranges::count(wanted, name) > 0) return std::nullopt;
    wanted.push_back(name);
    if (wanted.size() == 1) std::thread(&AddressBook::LookUp, shared_from_this()).detach();
    return std::nullopt;
  }

  // Only after a call that failed: the next tries another of the host's addresses.
  void Rotate(const std::string& name) {
    const std::lock_guard lock(mutex);
    std::vector<io::TcpAddress>& found = known[name];
    if (!found.empty()) std::ranges::rotate(found, found.begin() + 1);
  }

  void LookUp() {
    for (std::unique_lock lock(mutex); !wanted.empty(); wanted.pop_front()) {
      const std::string name = wanted.front();
      lock.unlock();
      absl::StatusOr<std::vector<io::TcpAddress>> found = io::Resolve(name);
      lock.lock();
      if (found.ok()) known[name] = *std::move(found);
    }
  }

  std::mutex mutex;
  std::map<std::string, std::vector<io::TcpAddress>> known;
  std::deque<std::string> wanted;
};

Witnesses::Witnesses(io::EventLoop& loop, io::Credential credential, const Controllers& controllers)
    : loop_(loop),
      credential_(std::move(credential)),
      controllers_(controllers),
      addresses_(std::make_shared<AddressBook>()) {}

void Witnesses::Know(const Config& config, NodeIndex node) {
  for (const NodeIndex witness : WitnessesOf(config, node)) {
    addresses_->Find(AddressOfWitness(config.node(witness)));
  }
}

void Witnesses::Poll(const Config& config, const std::string& node, absl::Time asked, Done done) {
  const std::optional<NodeIndex> index = config.FindNode(node);
  if (!index || polls_.contains(node)) return;
  const std::vector<NodeIndex> witnesses = WitnessesOf(config, *index);
  OpenPoll& poll = polls_[node];
  poll.result = {.asked = asked, .witnesses = WitnessesToCount(config, *index, witnesses.size())};
  poll.done = std::move(done);
  const FencingTimes times{.timeout = SettingsOf(config).nodes.timeout};
  poll.end.emplace(loop_, [this, node] { Finish(node); })
      .After(std::min(kWitnessPatience, times.ping_interval() * 0.9));
  for (const NodeIndex witness : witnesses) Call(poll, config.node(witness));
  if (poll.calls.empty()) poll.end->Soon();
}

void Witnesses::Call(OpenPoll& poll, const Node& witness) {
  const std::string name = AddressOfWitness(witness);
  const std::optional<io::TcpAddress> address = addresses_->Find(name);
  if (!address) return;
  poll.unanswered.insert(name);
  absl::StatusOr<io::Channel> channel =
      io::CallOverTls(*address, credential_, io::Liveness::kShortKeepalive);
  if (!channel.ok()) return;
  channel->Queue(WitnessQuery{.node = witness.name}, kWitnessFrame);
  poll.calls.try_emplace(name, loop_, *std::move(channel), [&poll, name] { Pump(poll, name); })
      .first->second.Flush();
}

void Witnesses::Pump(OpenPoll& poll, const std::string& name) {
  const auto call = poll.calls.find(name);
  const absl::StatusOr<std::optional<wire::Frame>> frame = call->second.channel().TryReceiveFrame();
  if (frame.ok() && !frame->has_value()) return call->second.Flush();
  if (frame.ok() && (*frame)->kind == kWitnessFrame) {
    if (const auto reply = wire::Decode<WitnessReply>((*frame)->payload); reply.ok()) {
      ++(reply->misses_controller ? poll.result.missing_controller
                                  : poll.result.hearing_controller);
      poll.unanswered.erase(name);
    }
  }
  if (poll.calls.size() == 1) poll.end->Soon();
  poll.calls.erase(call);
}

void Witnesses::Finish(const std::string& node) {
  const auto entry = polls_.extract(node);
  OpenPoll& poll = entry.mapped();
  for (const std::string& name : poll.unanswered) addresses_->Rotate(name);
  poll.result.nobody_leads = controllers_.NobodyLeadsAsOf();
  poll.done(poll.result);
}

}  // namespace hpcsched::node
