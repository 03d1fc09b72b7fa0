// What a daemon tells systemd, by the protocol of sd_notify(3).
#pragma once

#include <absl/strings/string_view.h>

namespace hpcsched::os {

// Each does nothing unless $NOTIFY_SOCKET is set. `status` is one line for `systemctl status`.
void NotifyReady();
void NotifyStatus(absl::string_view status);

}  // namespace hpcsched::os
