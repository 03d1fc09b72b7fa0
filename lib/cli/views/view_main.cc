#include <utility>
#include <variant>

#include <absl/time/clock.h>

#include "base/status_macros.h"
#include "cli/options/parser.h"
#include "cli/views/view.h"
#include "client/ask.h"
#include "config/locate.h"
#include "wire/channel.h"
#include "wire/socket.h"

namespace hpcsched::cli::views {
namespace {

constexpr absl::Duration kNodePatience = absl::Seconds(10);

class DaemonLink final : public ClusterLink {
 public:
  explicit DaemonLink(const Console& console)
      : session_({.on_delay = [&console](absl::string_view why) { console.Info(why); }}) {}

  absl::StatusOr<QueryReply> Ask(const Query& query) override {
    return client::AskAny(session_, query);
  }

  absl::StatusOr<Reply> Call(Request request) override {
    return std::visit(
        [this](auto& typed) -> absl::StatusOr<Reply> {
          if constexpr (requires { session_.Call(std::move(typed)); }) {
            ASSIGN_OR_RETURN(auto reply, session_.Call(std::move(typed)));
            return Reply(std::move(reply));
          } else {
            return SendAndAwait(std::move(typed));
          }
        },
        request);
  }

  absl::StatusOr<ClusterView> Ping() override {
    client::Session once({.patience = absl::ZeroDuration()});
    return client::Ask<ClusterView>(once, ClusterQuery{});
  }

  absl::StatusOr<InspectReply> Inspect(const InspectRequest& request) override {
    ASSIGN_OR_RETURN(os::Fd socket,
                     wire::Connect(NodeSocket(LocateCluster().socket_dir), kNodePatience));
    wire::Channel channel(std::move(socket));
    channel.Queue(request, kInspectFrame);
    RETURN_IF_ERROR(channel.Flush(kNodePatience));
    return channel.Receive<InspectReply>(kNodePatience);
  }

  absl::Time Now() override { return absl::Now(); }

 private:
  // For a kind of request that Session has no call of its own for.
  absl::StatusOr<Reply> SendAndAwait(Request request) {
    RETURN_IF_ERROR(session_.Send(std::move(request)).status());
    while (true) {
      ASSIGN_OR_RETURN(client::Event event, session_.Next(client::SessionOptions().patience));
      if (auto* answer = std::get_if<ReplyEnvelope>(&event)) return std::move(answer->reply);
    }
  }

  client::Session session_;
};

}  // namespace

int ViewMain(const CommandSpec& spec, ViewCommand command, int argc, char** argv) {
  Console console(spec.name);
  DaemonLink link(console);
  Output out;
  Display display = Display::FromEnvironment();
  View view{.link = link, .console = console, .out = out, .display = display};
  const int status = command(Arguments(argc, argv), view);
  if (const absl::Status written = out.Flush(); !written.ok()) return console.Fail(written);
  return status;
}

}  // namespace hpcsched::cli::views
