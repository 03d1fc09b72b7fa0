#include "server/log.h"

#include <fcntl.h>

#include <utility>

#include <absl/strings/escaping.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/status_macros.h"
#include "os/file.h"

namespace hpcsched::server {
namespace {

std::unique_ptr<spdlog::logger> MakeLogger(spdlog::sink_ptr sink) {
  auto logger = std::make_unique<spdlog::logger>("controller", std::move(sink));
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
  RETURN_IF_ERROR(os::Open(file, O_WRONLY | O_CREAT | O_APPEND, 0600).status());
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
  for (const char letter : text) {
    if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7f') {
      line += absl::CHexEscape(absl::string_view(&letter, 1));
    } else {
      line += letter;
    }
  }
  logger_->log(SpdlogLevel(level), spdlog::string_view_t(line));
}

}  // namespace hpcsched::server
