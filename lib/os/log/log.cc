#include "os/log/log.h"

#include <fcntl.h>

#include <utility>

#include <absl/strings/escaping.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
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

}  // namespace

Log::Log() : logger_(MakeLogger(std::make_shared<spdlog::sinks::stderr_sink_st>())) {}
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
  while (!text.empty()) {
    const size_t control = ControlLength(text);
    line += control > 0 ? absl::CHexEscape(text.substr(0, control)) : std::string(1, text.front());
    text.remove_prefix(control > 0 ? control : 1);
  }
  logger_->log(SpdlogLevel(level), spdlog::string_view_t(line));
}

}  // namespace hpcsched::os
