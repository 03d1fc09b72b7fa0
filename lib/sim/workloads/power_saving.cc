#include "sim/workloads/power_saving.h"

#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "base/duration.h"
#include "config/parts.h"
#include "config/power.h"

namespace hpcsched::sim {

bool SavesPower(const Config& config) { return SettingsOf(config).power.enabled(); }

ConfigPtr WithSuspendTime(const Config& config, absl::Duration idle,
                          std::optional<absl::Duration> boot) {
  ConfigParts parts = ConfigAccess::PartsOf(config);
  Settings& settings = parts.written.settings;
  settings.power.resume_program = settings.power.suspend_program =
      idle == absl::InfiniteDuration() ? "" : "simulated";
  settings.power.suspend_time = idle;
  const bool sets_timeout = boot && !SavesPower(config);
  if (sets_timeout) settings.nodes.reboot_timeout = *boot;
  for (Partition& partition : parts.partitions) {
    partition.suspend_time.reset();
    if (sets_timeout) partition.resume_timeout.reset();
  }
  return ConfigAccess::Make(std::move(parts));
}

absl::Status CheckBootTime(const Config& config, std::optional<absl::Duration> boot) {
  if (!boot) return absl::OkStatus();
  if (*boot < absl::ZeroDuration())
    return absl::InvalidArgumentError("a boot time is not negative");
  if (!SavesPower(config)) return absl::OkStatus();
  const std::vector<config::PowerTimes> times = config::PowerTimesOf(ConfigAccess::PartsOf(config));
  for (size_t node = 0; node < times.size(); ++node) {
    if (*boot <= times[node].resume_timeout) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "a boot time of ", FormatShortDuration(*boot), " is longer than the ResumeTimeout of ",
        config.nodes()[node].name, ", ", FormatShortDuration(times[node].resume_timeout)));
  }
  return absl::OkStatus();
}

}  // namespace hpcsched::sim
