#include "submit/edits/job_keys.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/duration.h"
#include "base/moment.h"
#include "base/size.h"
#include "base/status_macros.h"
#include "options/values.h"
#include "os/users.h"
#include "submit/options/job_values.h"

namespace hpcsched::cli {
namespace {

using Update = UpdateJobRequest;

absl::StatusOr<uint32_t> ParseUnsigned(absl::string_view text) {
  ASSIGN_OR_RETURN(const int64_t number,
                   ParseInteger(text, 0, std::numeric_limits<uint32_t>::max() - 2));
  return static_cast<uint32_t>(number);
}

absl::StatusOr<absl::Duration> ParseWholeMinutes(absl::string_view text) {
  ASSIGN_OR_RETURN(const absl::Duration duration, ParseDuration(text));
  return RoundUpToMinutes(duration);
}

// By the type of the member.
template <typename T>
absl::StatusOr<T> ParseAs(absl::string_view text, const view::Display& display) {
  if constexpr (requires { *T(); }) {
    ASSIGN_OR_RETURN(T value, ParseAs<typename T::value_type>(text, display));
    return value;
  } else if constexpr (std::is_same_v<T, std::string>) {
    return std::string(text);
  } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    return ParseList(text);
  } else if constexpr (std::is_same_v<T, bool>) {
    return ParseYesOrNo(text);
  } else if constexpr (std::is_same_v<T, int>) {
    return ParseInt<1>(text);
  } else if constexpr (std::is_same_v<T, uint32_t>) {
    return ParseUnsigned(text);
  } else if constexpr (std::is_same_v<T, absl::Time>) {
    return ParseMoment(text, display.now(), display.zone());
  } else if constexpr (std::is_same_v<T, absl::Duration>) {
    return ParseWholeMinutes(text);
  } else if constexpr (std::is_same_v<T, Megabytes>) {
    return ParseMegabytes(text);
  } else if constexpr (std::is_same_v<T, Sharing>) {
    ASSIGN_OR_RETURN(const bool shared, ParseYesOrNo(text));
    return shared ? Sharing::kOversubscribe : Sharing::kExclusive;
  } else if constexpr (std::is_same_v<T, std::vector<GresRequest>>) {
    // Also as `scontrol show job` prints it.
    return text.empty() ? T()
                        : ParseGres(absl::StrReplaceAll(text, {{"gres:", ""}, {"gres/", ""}}));
  } else {
    static_assert(std::is_same_v<T, std::vector<LicenseRequest>>);
    return ParseLicenses(text);
  }
}

template <typename T>
absl::Status ParseInto(T& value, const JobEdit& edit) {
  ASSIGN_OR_RETURN(value, ParseAs<T>(edit.given.value, edit.display));
  return absl::OkStatus();
}

template <auto kMember>
absl::Status SetOwn(const JobEdit& edit) {
  return ParseInto(edit.request.*kMember, edit);
}

template <auto kMember>
absl::Status Set(const JobEdit& edit, view::TypeOf<kMember> value) {
  edit.request = view::Changing<kMember>(std::move(value), std::move(edit.request));
  return absl::OkStatus();
}

absl::Status SetTimeLimit(const JobEdit& edit) { return ReadTimeLimit(edit.given, edit.request); }

// Of a range, the least is asked for.
absl::Status SetCpuCount(const JobEdit& edit) {
  const std::pair<absl::string_view, absl::string_view> range =
      absl::StrSplit(edit.given.value, absl::MaxSplits('-', 1));
  ASSIGN_OR_RETURN(const int least, ParseInt<1>(range.first));
  edit.request.cpus = least;
  if (range.second.empty()) return absl::OkStatus();
  return ParseInteger(range.second, least, std::numeric_limits<int>::max()).status();
}

absl::Status SetSwitchCount(const JobEdit& edit) {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(edit.given.value, absl::MaxSplits('@', 1));
  if (!parts.second.empty()) {
    ASSIGN_OR_RETURN(const absl::Duration wait, ParseDuration(parts.second));
    RETURN_IF_ERROR(Set<&JobRequest::max_switch_wait>(edit, wait));
  }
  ASSIGN_OR_RETURN(const int count, ParseInt<0>(parts.first));
  return Set<&JobRequest::max_switches>(edit, count > 0 ? std::optional(count) : std::nullopt);
}

absl::Status SetSwitchWait(const JobEdit& edit) {
  ASSIGN_OR_RETURN(const int seconds, ParseInt<0>(edit.given.value));
  return Set<&JobRequest::max_switch_wait>(edit, absl::Seconds(seconds));
}

absl::Status SetLeastCpus(const JobEdit& edit) {
  ASSIGN_OR_RETURN(const int count, ParseInt<0>(edit.given.value));
  return Set<&Resources::min_cpus_per_node>(edit, count > 0 ? std::optional(count) : std::nullopt);
}

absl::Status SetLeastTime(const JobEdit& edit) {
  ASSIGN_OR_RETURN(const absl::Duration time, ParseWholeMinutes(edit.given.value));
  return Set<&JobRequest::min_time_limit>(
      edit, time > absl::ZeroDuration() ? std::optional(time) : std::nullopt);
}

absl::Status SetSiteFactor(const JobEdit& edit) {
  constexpr int64_t kMost = std::numeric_limits<int>::max() - 2;
  ASSIGN_OR_RETURN(const int64_t factor, ParseInteger(edit.given.value, -kMost, kMost));
  return Set<&JobRequest::site_factor>(edit, static_cast<int>(factor));
}

absl::Status ResetAccrueTime(const JobEdit& edit) {
  if (!edit.given.bare) return absl::InvalidArgumentError("it takes no value");
  return Set<&JobRequest::accrue_from>(edit, edit.display.now());
}

// It is only read, and then denied, as Slurm does without AllowSpecResourcesUsage.
absl::Status ReadCoreSpec(const JobEdit& edit) {
  return ParseInteger(edit.given.value, -1, std::numeric_limits<uint16_t>::max()).status();
}

// As --reboot is refused: the job would count on fresh nodes, and not get them.
absl::Status ReadReboot(const JobEdit& edit) {
  ASSIGN_OR_RETURN(const bool reboot, ParseYesOrNo(edit.given.value));
  return reboot ? absl::InvalidArgumentError("nodes are never rebooted for a job")
                : absl::OkStatus();
}

absl::Status SetNodeCount(const JobEdit& edit) {
  ASSIGN_OR_RETURN(const NodeRange range, ParseNodeRange(edit.given.value));
  edit.request.values.resources.max_nodes = range.max;
  edit.request.values.resources.node_counts = range.counts;
  return Set<&Resources::min_nodes>(edit, range.min);
}

absl::Status SetNice(const JobEdit& edit) {
  ASSIGN_OR_RETURN(const int nice, ParseNice(edit.given.bare ? "100" : edit.given.value));
  return Set<&JobRequest::nice>(edit, nice);
}

absl::Status SetMailTypes(const JobEdit& edit) {
  ASSIGN_OR_RETURN(std::vector<std::string> types, ParseMailTypes(edit.given.value));
  return Set<&JobRequest::mail_types>(edit, std::move(types));
}

absl::Status SelectIds(const JobEdit& edit) {
  std::vector<JobSelector>& ids = edit.request.filter.ids;
  ASSIGN_OR_RETURN(ids, ParseJobSelectors(edit.given.value));
  if (std::ranges::any_of(ids, [](const JobSelector& id) { return id.step.has_value(); })) {
    return absl::InvalidArgumentError("a step is changed with StepId=");
  }
  return ids.empty() ? absl::InvalidArgumentError("no id is given") : absl::OkStatus();
}

absl::Status SelectUser(const JobEdit& edit) {
  ASSIGN_OR_RETURN(const std::optional<UserId> user, os::ResolveUser(edit.given.value));
  if (!user) return absl::InvalidArgumentError("there is no such user");
  edit.request.filter.users = {*user};
  return absl::OkStatus();
}

// It names the jobs to change unless an id does, and then it is their new name.
absl::Status SelectName(const JobEdit& edit) {
  edit.request.filter.names = {edit.given.value};
  return absl::OkStatus();
}

// The keys that the field table lacks, or whose values need more than their type's parser.
constexpr JobKey kOwnJobKeys[] = {
    {.keywords = "JobId", .apply = SelectIds, .selects = true},
    {.keywords = "JobName", .apply = SelectName, .selects = true},
    {.keywords = "UserId", .apply = SelectUser, .selects = true},
    {.keywords = "TimeLimit", .apply = SetTimeLimit},
    {.keywords = "TimeMin", .apply = SetLeastTime},
    {.keywords = "NumNodes ReqNodes", .apply = SetNodeCount},
    {.keywords = "Nice", .apply = SetNice},
    {.keywords = "MailType", .apply = SetMailTypes},
    {.keywords = "EndTime", .apply = SetOwn<&Update::end_time>},
    {.keywords = "ArrayTaskThrottle", .apply = SetOwn<&Update::array_throttle>},
    {.keywords = "NodeList", .apply = SetOwn<&Update::node_list>},
    {.keywords = "NumCPUs", .apply = SetCpuCount},
    {.keywords = "MinCPUsNode", .apply = SetLeastCpus},
    {.keywords = "Switches", .apply = SetSwitchCount},
    {.keywords = "wait-for-switch", .apply = SetSwitchWait},
    {.keywords = "SiteFactor", .apply = SetSiteFactor},
    {.keywords = "ResetAccrueTime", .apply = ResetAccrueTime, .least = 5},
    {.keywords = "BurstBuffer", .why_not = "there are no burst buffers"},
    {.keywords = "Clusters ClusterFeatures", .why_not = "there are no federations"},
    {.keywords = "CoreSpec", .apply = ReadCoreSpec},
    {.keywords = "ThreadSpec", .apply = ReadCoreSpec},
    {.keywords = "Reboot", .apply = ReadReboot},
    {.keywords = "DelayBoot", .why_not = "nodes are never rebooted for a job", .only_warns = true},
};

}  // namespace

std::vector<JobKey> JobKeys() {
  std::vector<JobKey> keys;
  for (const view::RequestField& field : view::RequestFields()) {
    if (field.when != view::When::kNever) keys.push_back({.keywords = field.keys, .field = &field});
  }
  for (const JobKey& own : kOwnJobKeys) {
    const auto same = std::ranges::find(keys, own.keywords, &JobKey::keywords);
    (same != keys.end() ? *same : keys.emplace_back()) = own;
  }
  // An abbreviation means the first key that it fits: ReqNode is a count, and Std is StdOut.
  std::ranges::stable_partition(keys, [](const JobKey& key) {
    return key.keywords == "Requeue" || key.keywords == "StdOut" || key.apply == SetNodeCount;
  });
  return keys;
}

absl::Status ApplyJobKey(const JobKey& key, const JobEdit& edit) {
  if (key.apply != nullptr) return key.apply(edit);
  if (!Sets(edit.request, *key.field)) edit.request.mask.emplace_back(key.field->name());
  return std::visit([&](auto member) { return ParseInto(member(edit.request.values), edit); },
                    key.field->member);
}

absl::Status ReadTimeLimit(const KeyedValue& given, UpdateJobRequest& request) {
  absl::string_view text = given.value;
  const bool more = given.op == KeyedValue::Operator::kAdd || absl::ConsumePrefix(&text, "+");
  const bool less = given.op == KeyedValue::Operator::kRemove || absl::ConsumePrefix(&text, "-");
  ASSIGN_OR_RETURN(const absl::Duration time, ParseWholeMinutes(text));
  if (more || less) {
    request.time_limit_change = less ? -time : time;
  } else {
    request = view::Changing<&JobRequest::time_limit>(
        time == absl::ZeroDuration() ? absl::InfiniteDuration() : time, std::move(request));
  }
  return absl::OkStatus();
}

}  // namespace hpcsched::cli
