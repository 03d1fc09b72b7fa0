#include "node/net/startup_wait.h"

#include <csignal>

#include "os/service_manager.h"
#include "os/signals.h"

namespace hpcsched::node {

bool AwaitController(io::EventLoop& loop, const os::Fd& signals, std::optional<int> lifeline,
                     const std::function<bool()>& may_go_on) {
  constexpr absl::Duration kLeaderPatience = absl::Seconds(3);
  bool ended = false;
  const auto end = [&] {
    ended = true;
    loop.Stop();
  };
  const io::Watch signal_watch(loop, signals.get(), [&] {
    const std::optional<int> signal = os::NextSignal(signals);
    if (signal && signal != SIGHUP && signal != SIGUSR2) end();
  });
  std::optional<io::Watch> lifeline_watch;
  if (lifeline) lifeline_watch.emplace(loop, *lifeline, end);
  io::Timer patience(loop, [&] {
    os::NotifyReady();
    if (may_go_on()) loop.Stop();
  });
  patience.After(kLeaderPatience);
  os::NotifyStatus("waiting for a controller");
  loop.Run();
  return !ended;
}

}  // namespace hpcsched::node
