#include "os/log/log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include <absl/strings/escaping.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/printable.h"
#include "base/status_macros.h"
#include "os/file.h"

namespace hpcsched::os {
namespace {

std::unique_ptr<spdlog::logger> MakeLogger(spdlog::sink_ptr sink) {
  auto logger = std::make_unique<spdlog::logger>("daemon", std::move(sink));
  logger->set_pattern("[%Y-%m-%dT%H:%M:%S.%e] %l: %v");
  logger->set_level(spdlog::level::trace);
  logger->flush_on(spdlog::level::trace);
  return logger;
}

spdlog::level::level_enum SpdlogLevel(LogLevel level) {
  if (level <= LogLevel::kError) return spdlog::level::err;
  return level == LogLevel::kInfo ? spdlog::level::info : spdlog::level::debug;
}

// A local cluster has nobody to rotate its logs, so it names the file that standard error goes to.
spdlog::sink_ptr StandardErrorSink() {
  constexpr const char* kVariable = "HPCSCHED_ROTATED_LOG";
  constexpr size_t kRotatedBytes = 8 << 20;
  const std::string file(absl::NullSafeStringView(std::getenv(kVariable)));
  if (file.empty()) return std::make_shared<spdlog::sinks::stderr_sink_st>();
  unsetenv(kVariable);
  spdlog::file_event_handlers handlers;
  handlers.after_open = [](const std::string&, std::FILE* stream) {
    fchmod(fileno(stream), 0600);
    fcntl(fileno(stream), F_SETFD, FD_CLOEXEC);
    for (const int standard : {STDOUT_FILENO, STDERR_FILENO}) dup2(fileno(stream), standard);
  };
  try {
    return std::make_shared<spdlog::sinks::rotating_file_sink_st>(
        file, kRotatedBytes, /*max_files=*/1, /*rotate_on_open=*/false, handlers);
  } catch (const spdlog::spdlog_ex&) {
    return std::make_shared<spdlog::sinks::stderr_sink_st>();
  }
}

}  // namespace

Log::Log() : logger_(MakeLogger(StandardErrorSink())) {}
Log::~Log() = default;

absl::Status Log::Configure(const std::string& file, LogLevel level) {
  level_ = level;
  if (file.empty()) return absl::OkStatus();
  // Made here, so that it is private: it names every user's jobs.
  RETURN_IF_ERROR(Open(file, O_WRONLY | O_CREAT | O_APPEND, 0600).status());
  try {
    logger_ = MakeLogger(std::make_shared<spdlog::sinks::basic_file_sink_st>(file));
    has_file_ = true;
    return absl::OkStatus();
  } catch (const spdlog::spdlog_ex& error) {
    return absl::FailedPreconditionError(error.what());
  }
}

void Log::Write(LogLevel level, absl::string_view text) {
  if (level > level_) return;
  std::string line;
  line.reserve(text.size());
  while (!text.empty()) {
    const size_t control = ControlLength(text);
    if (control > 0) {
      line += absl::CHexEscape(text.substr(0, control));
    } else {
      line += text.front();
    }
    text.remove_prefix(control > 0 ? control : 1);
  }
  logger_->log(SpdlogLevel(level), spdlog::string_view_t(line));
}

}  // namespace hpcsched::os
