#include "base/signal_name.h"

#include <csignal>
#include <optional>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "base/digits.h"

namespace hpcsched {
namespace {

constexpr std::pair<absl::string_view, int> kSignalNames[] = {
    {"HUP", SIGHUP},   {"INT", SIGINT},     {"QUIT", SIGQUIT}, {"ILL", SIGILL},
    {"TRAP", SIGTRAP}, {"ABRT", SIGABRT},   {"BUS", SIGBUS},   {"FPE", SIGFPE},
    {"KILL", SIGKILL}, {"USR1", SIGUSR1},   {"SEGV", SIGSEGV}, {"USR2", SIGUSR2},
    {"PIPE", SIGPIPE}, {"ALRM", SIGALRM},   {"TERM", SIGTERM}, {"CHLD", SIGCHLD},
    {"CONT", SIGCONT}, {"STOP", SIGSTOP},   {"TSTP", SIGTSTP}, {"TTIN", SIGTTIN},
    {"TTOU", SIGTTOU}, {"URG", SIGURG},     {"XCPU", SIGXCPU}, {"XFSZ", SIGXFSZ},
    {"PROF", SIGPROF}, {"WINCH", SIGWINCH}, {"IO", SIGIO},     {"VTALRM", SIGVTALRM},
    {"PWR", SIGPWR},   {"SYS", SIGSYS}};

}  // namespace

absl::StatusOr<int> ParseSignal(absl::string_view text) {
  const std::string upper = absl::AsciiStrToUpper(absl::StripAsciiWhitespace(text));
  if (const std::optional<int64_t> number = ParseDigits(upper); number && *number <= 64) {
    return static_cast<int>(*number);
  }
  for (const auto& [name, number] : kSignalNames) {
    if (name == absl::StripPrefix(upper, "SIG")) return number;
  }
  return absl::InvalidArgumentError(absl::StrCat("'", text, "' is not a signal's name or number"));
}

std::string SignalName(int signal) {
  for (const auto& [name, number] : kSignalNames) {
    if (number == signal) return std::string(name);
  }
  return absl::StrCat(signal);
}

}  // namespace hpcsched
