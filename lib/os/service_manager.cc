#include "os/service_manager.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdlib>
#include <string>

#include <absl/strings/str_cat.h>

#include "os/fd.h"

namespace hpcsched::os {
namespace {

void TellServiceManager(const std::string& message) {
  const absl::string_view name = absl::NullSafeStringView(std::getenv("NOTIFY_SOCKET"));
  sockaddr_un address = {.sun_family = AF_UNIX};
  if (name.empty() || name.size() >= sizeof address.sun_path) return;
  name.copy(address.sun_path, name.size());
  if (name.front() == '@') address.sun_path[0] = '\0';
  const Fd sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(sender.get(), message.data(), message.size(), MSG_NOSIGNAL,
         reinterpret_cast<const sockaddr*>(&address),
         static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size()));
}

}  // namespace

void NotifyReady() { TellServiceManager("READY=1"); }

void NotifyStatus(absl::string_view status) { TellServiceManager(absl::StrCat("STATUS=", status)); }

}  // namespace hpcsched::os
