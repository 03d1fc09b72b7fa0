#include "filter/job_description.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/path.h"
#include "base/status_macros.h"
#include "filter/job_members.h"
#include "filter/named_rows.h"
#include "filter/resource_fields.h"
#include "submit/options/job_values.h"
#include "view/jobs/tables.h"

namespace hpcsched::filter {
namespace {

constexpr int64_t kNiceOffset = int64_t{1} << 31;

template <int64_t kValue>
LuaValue Always(const Description& /*description*/) {
  return kValue;
}

template <auto kMember>
constexpr OwnField WithNiceOffset(absl::string_view names) {
  return {names,
          [](const Description& d) {
            const int value = kAt<kMember>.of(d.job);
            const bool given = value != 0 || Names(d, kAt<kMember>) || d.call == nullptr;
            return LuaValue(given ? kNiceOffset + value : NoValue());
          },
          [](const Draft& draft, const LuaValue& value) -> absl::Status {
            ASSIGN_OR_RETURN(const Number number, AsNumber(value));
            return Put(draft, kAt<kMember>,
                       number ? std::optional<int>(*number - kNiceOffset) : std::nullopt);
          }};
}

// sbatch sends Slurm whole paths.
template <auto kMember>
constexpr OwnField Stream(absl::string_view names) {
  return {names,
          [](const Description& d) {
            const std::string& path = kAt<kMember>.of(d.job);
            if (!d.batch) return ReadMember(d, kAt<kMember>, 0);
            if (!path.empty()) return LuaValue(JoinPath(d.job.working_directory, path));
            return TextValue(kMember == &JobRequest::input ? "/dev/null" : "");
          },
          WriteAs<kMember, 0>};
}

LuaValue Never(const Description& /*description*/) { return {}; }

bool AsksForNothing(const LuaValue& value) {
  const absl::StatusOr<Number> number = AsNumber(value, kShort);
  return value == LuaValue(std::string()) || (number.ok() && number->value_or(0) == 0);
}
// These two follow sbatch, which warns of some options that it cannot serve, and refuses others.
absl::Status WriteIdle(const Draft& /*draft*/, const LuaValue& value) {
  return AsksForNothing(value) ? absl::OkStatus()
                               : absl::UnimplementedError("it is not implemented");
}
absl::Status WriteImpossible(const Draft& /*draft*/, const LuaValue& value) {
  return AsksForNothing(value) ? absl::OkStatus()
                               : absl::InvalidArgumentError("it is not implemented");
}
absl::Status WriteFixed(const Draft& /*draft*/, const LuaValue& /*value*/) {
  return absl::UnimplementedError("only the command decides that");
}

template <auto kMember>
constexpr OwnField ForGpus(absl::string_view names) {
  return {names,
          [](const Description& d) {
            const std::string& setting = kAt<kMember>.of(d.job);
            return TextValue(setting.empty() ? "" : "gpu:" + setting);
          },
          WriteFixed};
}

absl::Status WriteEndTime(const Draft& draft, const LuaValue& value) {
  if (draft.update == nullptr) return WriteIdle(draft, value);
  ASSIGN_OR_RETURN(const Number seconds, AsNumber(value, 52));
  ASSIGN_OR_RETURN(draft.update->end_time,
                   FromNumber<std::optional<absl::Time>>(seconds.value_or(0)));
  return absl::OkStatus();
}

absl::Status WritePriority(const Draft& draft, const LuaValue& value) {
  draft.job.hold = false;
  return WriteAs<&JobRequest::priority, 32>(draft,
                                            value == LuaValue(Infinite()) ? LuaValue() : value);
}

LuaValue ReadSwitchWait(const Description& d) {
  const std::optional<absl::Duration> wait = d.job.max_switch_wait;
  return NumberValue(wait ? Number(absl::ToInt64Seconds(*wait)) : std::nullopt);
}
absl::Status WriteSwitchWait(const Draft& draft, const LuaValue& value) {
  ASSIGN_OR_RETURN(const Number seconds, AsNumber(value));
  std::optional<std::optional<absl::Duration>> wait;
  if (seconds) wait.emplace(absl::Seconds(*seconds));
  return Put(draft, kAt<&JobRequest::max_switch_wait>, wait);
}

constexpr int64_t kSharedTopo = 4;

LuaValue ReadSharing(const Description& d) {
  const bool is_topo = d.update == nullptr && d.job.exclusive_topo &&
                       (d.job.sharing == Sharing::kDefault || d.job.sharing == Sharing::kExclusive);
  return is_topo ? LuaValue(kSharedTopo) : ReadMember(d, kAt<&JobRequest::sharing>, kShort);
}
absl::Status WriteSharing(const Draft& draft, const LuaValue& value) {
  ASSIGN_OR_RETURN(const Number number, AsNumber(value, kShort));
  const bool is_topo = number == kSharedTopo;
  if (is_topo && draft.update != nullptr) return NotInAnUpdate();
  RETURN_IF_ERROR(WriteMember(draft, kAt<&JobRequest::sharing>,
                              is_topo ? LuaValue(int64_t{0}) : value, kShort));
  if (draft.update == nullptr) draft.job.exclusive_topo = is_topo;
  return absl::OkStatus();
}

// By their bits.
constexpr auto kMailBits = std::to_array<absl::string_view>(
    {"BEGIN", "END", "FAIL", "REQUEUE", "TIME_LIMIT", "TIME_LIMIT_90", "TIME_LIMIT_80",
     "TIME_LIMIT_50", "STAGE_OUT", "ARRAY_TASKS", "INVALID_DEPEND"});

LuaValue ReadMailTypes(const Description& d) {
  if (d.update != nullptr && !Names(d, kAt<&JobRequest::mail_types>)) return NoValue(kShort);
  int64_t bits = 0;
  for (size_t bit = 0; bit < kMailBits.size(); ++bit) {
    if (std::ranges::count(d.job.mail_types, kMailBits.at(bit)) > 0) bits |= 1 << bit;
  }
  return bits;
}
absl::Status WriteMailTypes(const Draft& draft, const LuaValue& value) {
  ASSIGN_OR_RETURN(const Number bits, AsNumber(value, kShort));
  if (!bits) return Put(draft, kAt<&JobRequest::mail_types>, {});
  std::string words = "NONE";
  for (size_t bit = 0; bit < kMailBits.size(); ++bit) {
    if ((*bits >> bit & 1) != 0) absl::StrAppend(&words, ",", kMailBits.at(bit));
  }
  ASSIGN_OR_RETURN(std::vector<std::string> types, cli::ParseMailTypes(words));
  return Put(draft, kAt<&JobRequest::mail_types>, std::optional(std::move(types)));
}

enum JobBit : int {
  kKillInvalid = 0,
  kKeepInvalid = 1,
  kSpread = 8,
  kFewestNodes = 9,
  kTasksSet = 14,
  kCpusSet = 15,
  kCron = 22,
  kDefaultAccount = 25,
  kDefaultPartition = 26,
  kDefaultQuality = 27,
  kDefaultWckey = 28,
};

LuaValue ReadBitFlags(const Description& d) {
  const JobRequest& job = d.job;
  const std::pair<JobBit, bool> flags[] = {{kKillInvalid, job.kill_on_invalid_dependency == true},
                                           {kKeepInvalid, job.kill_on_invalid_dependency == false},
                                           {kSpread, job.spread},
                                           {kFewestNodes, job.use_min_nodes},
                                           {kTasksSet, TasksAskedFor(d).has_value()},
                                           {kCpusSet, job.resources.cpus_per_task.has_value()},
                                           {kCron, d.call != nullptr && d.call->cron},
                                           {kDefaultAccount, job.account.empty()},
                                           {kDefaultPartition, job.partitions.empty()},
                                           {kDefaultQuality, job.qos.empty()},
                                           {kDefaultWckey, job.wckey.empty()}};
  int64_t bits = 0;
  for (const auto& [bit, set] : flags) bits |= int64_t{set} << bit;
  return bits;
}
// The other bits follow from other fields.
absl::Status WriteBitFlags(const Draft& draft, const LuaValue& value) {
  if (draft.update != nullptr) return NotInAnUpdate();
  ASSIGN_OR_RETURN(const Number bits, AsNumber(value, 52));
  const auto has = [&bits](int bit) { return (bits.value_or(0) >> bit & 1) != 0; };
  draft.job.spread = has(kSpread);
  draft.job.use_min_nodes = has(kFewestNodes);
  draft.job.kill_on_invalid_dependency =
      has(kKillInvalid) || has(kKeepInvalid) ? std::optional(has(kKillInvalid)) : std::nullopt;
  constexpr int kEnforceBinding = 4;
  if (has(kEnforceBinding)) return absl::UnimplementedError("GRES_ENFORCE_BIND is not implemented");
  return absl::OkStatus();
}

absl::Status WriteScript(const Draft& draft, const LuaValue& value) {
  if (draft.script == nullptr) return absl::NotFoundError("there is no batch script");
  ASSIGN_OR_RETURN(draft.script->text, AsText(value));
  return absl::OkStatus();
}

LuaList ArgumentsOf(const Description& d) {
  LuaList list = {.first_index = d.call != nullptr ? 0 : 1};
  if (d.job.command.empty()) return list;
  if (d.script != nullptr) list.items = d.script->arguments;
  const std::string tail = absl::StrCat(" ", absl::StrJoin(list.items, " "));
  list.items.emplace(list.items.begin(), absl::StripSuffix(d.job.command, tail));
  return list;
}
LuaValue ListOrNil(LuaList list) { return list.items.empty() ? LuaValue() : std::move(list); }

LuaValue ReadDefaultQos(const Description& d) {
  if (d.call == nullptr) return {};
  const auto found = d.call->default_qos.find(
      d.job.account.empty() ? d.call->default_account : absl::AsciiStrToLower(d.job.account));
  return found == d.call->default_qos.end() ? LuaValue() : TextValue(found->second);
}

using D = const Description&;

constexpr OwnField kOwnFields[] = {
    {"user_id", [](D d) { return NumberValue(d.user.user.value()); }},
    {"group_id", [](D d) { return NumberValue(d.user.group.value()); }},
    {"user_name", [](D d) { return TextValue(d.user.name); }},
    {"default_account", [](D d) { return TextValue(d.call ? d.call->default_account : ""); }},
    {"default_qos", ReadDefaultQos},
    {"het_job_offset pack_job_offset", [](D d) { return NumberValue(d.het_offset); }},
    {"immediate", [](D d) { return NumberValue(d.call != nullptr && d.call->immediate); },
     WriteFixed},
    {"cron_job", [](D d) { return LuaValue(d.call != nullptr && d.call->cron); }},
    {"script", [](D d) { return TextValue(d.script ? d.script->text : ""); }, WriteScript},
    {"argv", [](D d) { return ListOrNil(ArgumentsOf(d)); }},
    {"argc", [](D d) { return NumberValue(std::ssize(ArgumentsOf(d).items)); }},
    {"spank_job_env", [](D d) { return ListOrNil({0, d.job.control_environment}); }},
    {"spank_job_env_size", [](D d) { return NumberValue(std::ssize(d.job.control_environment)); }},
    {"priority", [](D d) { return NumberValue(d.job.hold ? Number(0) : Number(d.job.priority)); },
     WritePriority},
    WithNiceOffset<&JobRequest::nice>("nice"),
    WithNiceOffset<&JobRequest::site_factor>("site_factor"),
    Plain<&JobRequest::begin, 52>("begin_time"),
    {"end_time",
     [](D d) { return FromView(d.update ? d.update->end_time : std::nullopt, view::Lua("")); },
     WriteEndTime},
    {"shared oversubscribe", ReadSharing, WriteSharing},
    ForGpus<&JobRequest::gpu_bind>("tres_bind"),
    ForGpus<&JobRequest::gpu_frequency>("tres_freq"),
    Stream<&JobRequest::input>("std_in"),
    Stream<&JobRequest::output>("std_out"),
    Stream<&JobRequest::error>("std_err"),
    {"wait4switch", ReadSwitchWait, WriteSwitchWait},
    {"mail_type", ReadMailTypes, WriteMailTypes},
    {"bitflags", ReadBitFlags, WriteBitFlags},
    // What no job has here.
    {"max_cpus delay_boot cpu_freq_min cpu_freq_max cpu_freq_gov", Always<NoValue()>, WriteIdle},
    {"core_spec", Always<NoValue(kShort)>, WriteIdle},
    {"power_flags", Always<0>, WriteIdle},
    {"acctg_freq network", Never, WriteIdle},
    {"reboot", Always<NoValue(kShort)>, WriteImpossible},
    {"burst_buffer clusters container selinux_context", Never, WriteImpossible},
    {"boards_per_node ntasks_per_board sockets_per_board", Always<0>},
};

const OwnField* FindOwnField(absl::string_view name) {
  static const auto all = [] {
    absl::flat_hash_map<absl::string_view, const OwnField*> fields;
    for (const auto table : {std::span<const OwnField>(kOwnFields), ResourceFields()}) {
      for (const OwnField& field : table) {
        for (const absl::string_view one : absl::StrSplit(field.names, ' ')) fields[one] = &field;
      }
    }
    return fields;
  }();
  const auto found = all.find(name);
  return found == all.end() ? nullptr : found->second;
}

}  // namespace

LuaValue ReadDescription(const Description& description, absl::string_view field) {
  if (const OwnField* own = FindOwnField(field)) return own->read(description);
  const auto [row, name] = JobRows().Find(field);
  if (row == nullptr || !row->request) return {};
  const int bits = name->label.width;
  return std::visit([&](auto member) { return ReadMember(description, member, bits); },
                    row->request->member);
}

absl::Status WriteDescription(const Draft& draft, absl::string_view field, const LuaValue& value) {
  const OwnField* own = FindOwnField(field);
  if (own != nullptr && own->write != nullptr) return own->write(draft, value);
  const auto [row, name] = JobRows().Find(field);
  if (own != nullptr || row == nullptr || !row->request)
    return absl::NotFoundError("it is no field that a filter can set");
  const int bits = name->label.width;
  return std::visit([&](auto member) { return WriteMember(draft, member, value, bits); },
                    row->request->member);
}

}  // namespace hpcsched::filter
