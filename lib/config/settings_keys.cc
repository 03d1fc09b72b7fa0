#include "config/settings_keys.h"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/digits.h"
#include "base/index_set.h"
#include "base/keywords.h"
#include "base/size.h"
#include "base/status_macros.h"
#include "config/job_container.h"
#include "config/power.h"
#include "hpcsched/bitstring.h"

namespace hpcsched::config {
namespace {

Key ExitCodesKey(absl::string_view name, std::vector<int>& field) {
  return Custom(name, [&field](absl::string_view text, Report&) -> absl::Status {
    ASSIGN_OR_RETURN(const Bitstring codes, Bitstring::Parse(text, 256));
    for (const size_t code : codes) field.push_back(static_cast<int>(code));
    return absl::OkStatus();
  });
}

Key OverRunKey(absl::string_view name, absl::Duration& field) {
  return Minutes(name, field).Show([&field] {
    if (field == absl::InfiniteDuration()) return std::string("UNLIMITED");
    return absl::StrCat(absl::ToInt64Minutes(field), " min");
  });
}

absl::Status ReadLicenses(absl::string_view text, std::vector<License>& licenses) {
  for (const absl::string_view item :
       absl::StrSplit(text, absl::ByAnyChar(",;"), absl::SkipEmpty())) {
    const size_t mark = item.find_first_of(":*=");
    License license{.name = std::string(item.substr(0, mark))};
    if (mark != absl::string_view::npos) {
      ASSIGN_OR_RETURN(license.count, ParseInteger(item.substr(mark + 1), 0, UINT32_MAX));
    }
    const auto known = std::ranges::find(licenses, license.name, &License::name);
    if (known == licenses.end()) {
      licenses.push_back(std::move(license));
    } else {
      known->count += license.count;
    }
  }
  return absl::OkStatus();
}

void AddJobKeys(KeyTable& table, JobSettings& jobs) {
  KeyTable dependency = {Flag("kill_invalid_depend", jobs.kill_invalid_depend)};
  AddWithoutEffect(dependency, "it is not implemented",
                   "disable_remote_singleton; max_depend_depth");
  using enum EnforcePartitionLimits;
  table.insert(
      table.end(),
      {Custom("FirstJobId",
              [&jobs](absl::string_view text, Report&) -> absl::Status {
                ASSIGN_OR_RETURN(const int64_t id, ParseInteger(text, 1, INT32_MAX));
                jobs.first_job_id = JobId(static_cast<uint32_t>(id));
                return absl::OkStatus();
              })
           .Unset("1"),
       Number("MaxJobCount", jobs.max_job_count, 1)
           .Remark("the default is 1,000,000, where Slurm's is 10,000"),
       Number("MaxEventCount", jobs.max_event_count, 1)
           .Remark("hpcsched's own: how many events are kept for listeners that were away"),
       Number("MaxArraySize", jobs.max_array_size, IndexSet::kLimit),
       Number("MaxStepCount", jobs.max_step_count, 1),
       Number("MaxTasksPerNode", jobs.max_tasks_per_node, 1),
       Choice("EnforcePartLimits", jobs.enforce_partition_limits,
              {{"NO", kNo},
               {"ANY", kAny},
               {"ALL", kAll},
               {"YES", kAny},
               {"0", kNo},
               {"1", kAny},
               {"TRUE", kAny},
               {"FALSE", kNo},
               {"UP", kAny},
               {"DOWN", kNo}}),
       Flag("JobRequeue", jobs.requeue), Flag("JobFileAppend", jobs.append_files),
       ExitCodesKey("RequeueExit", jobs.requeue_exit),
       ExitCodesKey("RequeueExitHold", jobs.requeue_exit_hold),
       Options("DependencyParameters", std::move(dependency)),
       Options("ScronParameters", {Flag("enable", jobs.scrontab),
                                   Flag("explicit_scancel", jobs.explicit_cron_cancel)}),
       Seconds("MinJobAge", jobs.min_job_age), Seconds("KillWait", jobs.kill_wait),
       OverRunKey("OverTimeLimit", jobs.over_time_limit),
       OverRunKey("ResvOverRun", jobs.reservation_over_run),
       Seconds("InactiveLimit", jobs.inactive_limit)
           .Remark("with 0, an allocation whose srun or salloc is gone still ends, after a grace"),
       Flag("DisableRootJobs", jobs.disable_root_jobs).Show([&jobs] {
         return jobs.disable_root_jobs ? "Yes" : "No";
       })});
}

Key PropagateLimitsKey(absl::string_view name, LaunchSettings& launch, bool except) {
  return Custom(name, [&launch, except](absl::string_view text, Report&) -> absl::Status {
    const std::vector<std::string> all = LaunchSettings().propagate_limits;
    std::vector<absl::string_view> words(all.begin(), all.end());
    words.insert(words.end(), {"ALL", "NONE"});
    std::vector<absl::string_view> named;
    for (const std::string& item : SplitList(absl::AsciiStrToUpper(text))) {
      ASSIGN_OR_RETURN(const size_t word, FindWord(absl::StripPrefix(item, "RLIMIT_"), words));
      named.push_back(words[word]);
    }
    launch.propagate_limits = all;
    std::erase_if(launch.propagate_limits, [&](const std::string& limit) {
      return except == std::ranges::any_of(named, [&](absl::string_view word) {
               return word == limit || word == "ALL";
             });
    });
    return absl::OkStatus();
  });
}

absl::Status ReadMpiDefault(absl::string_view text, LaunchSettings& launch, Report& report) {
  const std::string type = absl::AsciiStrToLower(absl::StripPrefix(text, "mpi/"));
  if (absl::StartsWith(type, "pmix")) {
    launch.mpi_default = "pmix";
  } else if (type == "pmi2" || type == "none") {
    launch.mpi_default = type;
  } else {
    report.NoEffect(absl::StrCat("MpiDefault=", text), "the types are none, pmi2 and pmix");
  }
  return absl::OkStatus();
}

absl::Status ReadMpiPorts(absl::string_view text, LaunchSettings& launch) {
  const size_t dash = text.find('-');
  ASSIGN_OR_RETURN(const int64_t first, ParseInteger(text.substr(0, dash), 1, UINT16_MAX));
  ASSIGN_OR_RETURN(const int64_t last, ParseInteger(text.substr(dash + 1), first, UINT16_MAX));
  launch.mpi_ports = {static_cast<int>(first), static_cast<int>(last)};
  return absl::OkStatus();
}

void ReadTaskPlugins(absl::string_view text, LaunchSettings& launch, Report& report) {
  launch.bind_tasks = false;
  for (const std::string& item : SplitList(text)) {
    const std::string plugin = item.substr(item.find('/') + 1);
    if (IsNamed(plugin, "affinity cgroup")) {
      launch.bind_tasks = true;
    } else if (IsNamed(plugin, "cray cray_aries")) {
      report.NoEffect(item, "Slurm's plugins are not loaded");
    } else if (!IsNamed(plugin, "none")) {
      RefusePlugin(item, "task/affinity, task/cgroup or task/none", report);
    }
  }
}

void AddLaunchKeys(KeyTable& table, LaunchSettings& launch) {
  KeyTable parameters = {Flag("use_interactive_step", launch.use_interactive_step)};
  AddWithoutEffect(parameters, "it is not implemented",
                   "batch_step_set_cpu_freq; cray_net_exclusive; disable_send_gids;"
                   "enable_nss_slurm; lustre_no_flush; mem_sort; mpir_use_nodeaddr; send_gids;"
                   "slurmstepd_memlock; slurmstepd_memlock_all; test_exec; ulimit_pam_adopt");
  table.insert(
      table.end(),
      {Custom("MpiDefault",
              [&launch](absl::string_view text, Report& report) {
                return ReadMpiDefault(text, launch, report);
              })
           .Unset("none"),
       Options("MpiParams",
               {Custom("ports", [&launch](absl::string_view text,
                                          Report&) { return ReadMpiPorts(text, launch); })}),
       Flag("KillOnBadExit", launch.kill_on_bad_exit), Seconds("WaitTime", launch.wait_time),
       Number("TreeWidth", launch.tree_width, 1, UINT16_MAX),
       Number("PropagatePrioProcess", launch.propagate_prio_process, 0, 2),
       PropagateLimitsKey("PropagateResourceLimits", launch, false).Unset("ALL"),
       PropagateLimitsKey("PropagateResourceLimitsExcept", launch, true),
       Custom("TaskPlugin",
              [&launch](absl::string_view text, Report& report) {
                ReadTaskPlugins(text, launch, report);
                return absl::OkStatus();
              })
           .Unset("task/affinity")
           .Remark("tasks are bound to their CPUs unless it is task/none"),
       Options("LaunchParameters", std::move(parameters)),
       Text("InteractiveStepOptions", launch.interactive_step_options),
       Text("TmpFS", launch.tmp_fs)});
}

// A time-out for which 0 means never.
Key PatienceKey(absl::string_view name, absl::Duration& field) {
  return Custom(name, [&field](absl::string_view text, Report& report) {
    const absl::Status status = Seconds("", field).read(text, report);
    if (field == absl::ZeroDuration()) field = absl::InfiniteDuration();
    return status;
  });
}

void AddHookKeys(KeyTable& table, HookSettings& hooks) {
  table.insert(table.end(),
               {Text("Prolog", hooks.prolog), Text("Epilog", hooks.epilog),
                Text("PrologSlurmctld", hooks.controller_prolog),
                Text("EpilogSlurmctld", hooks.controller_epilog),
                Text("TaskProlog", hooks.task_prolog), Text("TaskEpilog", hooks.task_epilog),
                Text("SrunProlog", hooks.srun_prolog), Text("SrunEpilog", hooks.srun_epilog),
                PatienceKey("PrologEpilogTimeout", hooks.timeout)
                    .Aliases("PrologTimeout EpilogTimeout")
                    .Unset("65534")});
}

void AddNodeTimeoutKeys(KeyTable& table, NodeSettings& nodes) {
  KeyTable parameters = {Flag("config_overrides", nodes.config_overrides)};
  AddWithoutEffect(parameters, "it is not implemented",
                   "allow_ecores; conmgr_max_connections; conmgr_threads; contain_spank;"
                   "l3cache_as_socket; numa_node_as_socket; shutdown_on_reboot");
  table.insert(table.end(), {PatienceKey("SlurmdTimeout", nodes.timeout).Show([&nodes] {
                               const bool never = nodes.timeout == absl::InfiniteDuration();
                               return absl::StrCat(never ? 0 : absl::ToInt64Seconds(nodes.timeout),
                                                   " sec");
                             }),
                             Number("ReturnToService", nodes.return_to_service, 0, 2),
                             Limit("MaxNodeCount", nodes.max_count)
                                 .Unset(std::nullopt)
                                 .Remark("a reconfigure may change it"),
                             Options("SlurmdParameters", std::move(parameters)),
                             Seconds("UnkillableStepTimeout", nodes.unkillable_step_timeout)});
}

// "NAME" or "NAME(ADDRESS)".
ControllerHost ParseControllerHost(absl::string_view text) {
  const size_t open = text.find('(');
  return {.name = std::string(text.substr(0, open)),
          .address = std::string(absl::StripSuffix(text.substr(open + 1), ")"))};
}

// AddOlderControllers reads these, once the order of their lines no longer matters.
Key OlderControllerKey(absl::string_view name) {
  return Custom(name, [](absl::string_view, Report&) { return absl::OkStatus(); })
      .Unset(std::nullopt);
}

void AddOlderControllers(WrittenSettings& written) {
  const auto value_of = [&](const std::string& key, const std::string& otherwise) {
    const auto found = written.values.find(key);
    return found == written.values.end() ? otherwise : found->second;
  };
  std::vector<ControllerHost>& hosts = written.settings.daemons.controllers;
  if (!hosts.empty()) hosts[0].address = value_of("ControlAddr", hosts[0].address);
  if (const std::string backup = value_of("BackupController", ""); !backup.empty()) {
    hosts.push_back({.name = backup, .address = value_of("BackupAddr", backup)});
  }
}

Key ControllerPortKey(int& port) {
  return Custom("SlurmctldPort",
                [&port](absl::string_view text, Report& report) {
                  return Number("SlurmctldPort", port, 1, UINT16_MAX)
                      .read(text.substr(0, text.find('-')), report);
                })
      .Unset("6817")
      .Remark("of a range, only the first port is used");
}

void AddDaemonKeys(KeyTable& table, Settings& settings) {
  DaemonSettings& daemons = settings.daemons;
  KeyTable parameters = {Flag("preempt_send_user_signal", settings.preemption.send_user_signal)};
  AddPowerParameters(parameters, settings.power);
  AddWithoutEffect(
      parameters, "it is not implemented",
      "allow_user_triggers; conmgr_max_connections; conmgr_threads;"
      "disable_triggers; enable_configless; enable_job_state_cache; enable_rpc_queue;"
      "enable_stepmgr; max_dbd_msg_action;"
      "no_quick_restart; node_reg_mem_percent;"
      "reboot_from_controller; rl_bucket_size; rl_enable; rl_log_freq; rl_refill_period;"
      "rl_refill_rate; rl_table_size; user_resv_delete; validate_nodeaddr_threads");
  table.insert(
      table.end(),
      {Custom("SlurmctldHost",
              [&daemons](absl::string_view text, Report&) {
                for (const std::string& host : SplitList(text)) {
                  daemons.controllers.push_back(ParseControllerHost(host));
                }
                return absl::OkStatus();
              })
           .Aliases("ControlMachine")
           .Remark("whichever of them starts first leads"),
       OlderControllerKey("ControlAddr"), OlderControllerKey("BackupController"),
       OlderControllerKey("BackupAddr"), ControllerPortKey(daemons.controller_port),
       Number("SlurmdPort", daemons.node_port, 1, UINT16_MAX),
       Text("SlurmUser", daemons.slurm_user).Show([&daemons] {
         return daemons.slurm_user == "root" ? "root(0)" : daemons.slurm_user;
       }),
       Seconds("MessageTimeout", daemons.message_timeout),
       Text("StateSaveLocation", daemons.state_dir), Text("SlurmdSpoolDir", daemons.spool_dir),
       Text("SlurmctldLogFile", daemons.controller_log_file),
       Text("SlurmdLogFile", daemons.node_log_file),
       Text("SlurmctldPidFile", daemons.controller_pid_file),
       Text("SlurmdPidFile", daemons.node_pid_file),
       Options("SlurmctldParameters", std::move(parameters))});
}

void AddTokenKeys(KeyTable& table, TokenSettings& tokens) {
  KeyTable parameters = {
      Custom("jwt_key",
             [&tokens](absl::string_view path, Report&) {
               tokens.key_file = std::string(path);
               return absl::StartsWith(path, "/")
                          ? absl::OkStatus()
                          : absl::InvalidArgumentError("it takes an absolute path");
             }),
      Flag("disable_token_creation", tokens.administrators_only),
      Seconds("max_token_lifespan", tokens.max_lifespan),
      Text("userclaimfield", tokens.user_claim)};
  AddWithoutEffect(parameters, "only tokens that are signed with HS256 are accepted", "jwks");
  table.push_back(Options("AuthAltParameters", std::move(parameters)).Rule());
  table.push_back(Custom("AuthAltTypes", [](absl::string_view types, Report& report) {
                    if (!IsNamed(types, "auth/jwt jwt"))
                      report.NoEffect(absl::StrCat("AuthAltTypes=", types),
                                      "there is only auth/jwt");
                    return absl::OkStatus();
                  }).Remark("tokens are accepted without it too"));
}

// Slurm prints one key of each such pair: the one per CPU if it is set.
bool IsOutshone(absl::string_view key, const ResourceDefaults& defaults) {
  if (key == "DefMemPerCPU") return !defaults.default_memory_per_cpu;
  if (key == "DefMemPerNode") return defaults.default_memory_per_cpu.has_value();
  if (key == "MaxMemPerCPU") return !defaults.max_memory_per_cpu;
  return key == "MaxMemPerNode" && defaults.max_memory_per_cpu.has_value();
}

// As Slurm prints it: some lists in capitals, and a number with the unit that the key's default
// has.
std::string ShownAsWritten(const Key& key, const std::string& text) {
  if (IsNamed(key.name, "SelectTypeParameters PriorityFlags HealthCheckNodeState")) {
    return absl::AsciiStrToUpper(text);
  }
  const absl::string_view unset = key.unset.value_or("");
  const absl::string_view unit = unset.substr(LeadingDigits(unset).size());
  return ParseDigits(text) && absl::StartsWith(unit, " ") ? absl::StrCat(text, unit) : text;
}

}  // namespace

KeyTable SettingsKeys(Settings& settings) {
  KeyTable table = {
      Custom("ClusterName",
             [&settings](absl::string_view text, Report&) {
               settings.cluster_name = absl::AsciiStrToLower(text);
               return absl::OkStatus();
             })
          .Show([&settings] { return settings.cluster_name; }),
      Custom("Licenses", [&settings](absl::string_view text,
                                     Report&) { return ReadLicenses(text, settings.licenses); }),
      Custom("GresTypes",
             [&settings](absl::string_view text, Report&) {
               settings.gres_types = SplitList(absl::AsciiStrToLower(text));
               return absl::OkStatus();
             })
          .Show([&settings] {
            return settings.gres_types.empty() ? "(null)" : absl::StrJoin(settings.gres_types, ",");
          })
          .Remark("a resource that a node has need not be listed")};
  AddSchedulingKeys(table, settings);
  AddAccountingKeys(table, settings);
  AddJobKeys(table, settings.jobs);
  AddFilterKeys(table, settings.filters);
  AddLaunchKeys(table, settings.launch);
  AddHookKeys(table, settings.hooks);
  table.insert(
      table.end(),
      {Text("PlugStackConfig", settings.spank.stack_file),
       Text("PluginDir", settings.spank.folders).Remark("only SPANK plugins are looked for")});
  AddNodeTimeoutKeys(table, settings.nodes);
  AddDaemonKeys(table, settings);
  AddTokenKeys(table, settings.tokens);
  AddHealthKeys(table, settings);
  AddPowerKeys(table, settings.power);
  AddJobContainerTypeKeys(table, settings.containers);
  AddKeysWithoutEffect(table);
  return table;
}

absl::StatusOr<WrittenSettings> ReadSettings(const std::vector<const Line*>& lines,
                                             Report& report) {
  WrittenSettings written;
  const KeyTable table = SettingsKeys(written.settings);
  absl::flat_hash_map<const Key*, const KeyValue*> last_entry;
  for (const Line* line : lines) {
    for (const KeyValue& entry : line->entries) last_entry[FindKey(table, entry.key)] = &entry;
  }
  for (const Line* line : lines) {
    report.MoveTo(line->place);
    for (const KeyValue& entry : line->entries) {
      const Key* key = FindKey(table, entry.key);
      if (key != nullptr && key->name != "SlurmctldHost") {
        // An empty value leaves the default.
        if (entry.value.empty()) continue;
        if (last_entry[key] != &entry) {
          // Later releases of Slurm run each of several.
          if (absl::StrContains(key->name, "Prolog") || absl::StrContains(key->name, "Epilog")) {
            report.Warn(absl::StrCat(entry.key, "=", entry.value, " is replaced by a later line"));
          }
          continue;
        }
        written.values[key->name] = entry.value;
      }
      RETURN_IF_ERROR(ApplyEntry(table, entry, report));
    }
  }
  AddOlderControllers(written);
  return written;
}

std::vector<KeyValue> DescribeSettings(const WrittenSettings& written) {
  Settings settings = written.settings;
  std::vector<KeyValue> lines;
  for (const Key& key : SettingsKeys(settings)) {
    if (key.name == "SlurmctldHost" || IsOutshone(key.name, settings.jobs.defaults)) continue;
    std::string name(key.name);
    const auto text = written.values.find(name);
    if (key.show) {
      lines.push_back({std::move(name), key.show()});
    } else if (text != written.values.end()) {
      // Any user may ask for these lines.
      if (absl::EndsWith(name, "Pass")) continue;
      lines.push_back({std::move(name), ShownAsWritten(key, text->second)});
    } else if (name == "PropagateResourceLimits" && written.values.contains(name + "Except")) {
      lines.push_back({std::move(name), "(null)"});
    } else if (key.unset) {
      lines.push_back({std::move(name), std::string(*key.unset)});
    }
  }
  for (size_t rank = 0; const ControllerHost& host : settings.daemons.controllers) {
    lines.push_back(
        {absl::StrCat("SlurmctldHost[", rank++, "]"),
         host.address == host.name ? host.name : absl::StrCat(host.name, "(", host.address, ")")});
  }
  return lines;
}

}  // namespace hpcsched::config
