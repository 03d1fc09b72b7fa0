// How a daemon that is starting waits for a controller's word.
#pragma once

#include <functional>
#include <optional>

#include "io/loop/event_loop.h"
#include "os/fd.h"

namespace hpcsched::node {

// Runs the loop until something stops it, or for 3 s if `may_go_on` then says so. False if a signal
// or the lifeline ends the daemon first.
bool AwaitController(io::EventLoop& loop, const os::Fd& signals, std::optional<int> lifeline,
                     const std::function<bool()>& may_go_on);

}  // namespace hpcsched::node
