// The keys that decide which job runs when and where.
#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/duration.h"
#include "base/size.h"
#include "base/status_macros.h"
#include "base/suggest.h"
#include "config/settings.h"
#include "config/settings_keys.h"
#include "config/words.h"

namespace hpcsched::config {
namespace {

// "Select/Linear" and "linear" both give "linear".
std::string PluginName(absl::string_view text) {
  return absl::AsciiStrToLower(text.substr(text.find('/') + 1));
}

KeyTable SchedulerOptions(Settings& settings) {
  SchedulingSettings& scheduling = settings.scheduling;
  KeyTable options = {
      Minutes("bf_window", scheduling.bf_window),
      Limit("bf_max_job_test", scheduling.bf_max_job_test).Aliases("max_job_bf"),
      Limit("bf_max_job_user", scheduling.bf_max_job_user),
      Limit("bf_max_job_part", scheduling.bf_max_job_part),
      Limit("bf_max_job_user_part", scheduling.bf_max_job_user_part),
      Limit("bf_max_job_start", scheduling.bf_max_job_start),
      Limit("bf_reservation_depth", scheduling.bf_reservation_depth)
          .Remark("hpcsched's own: how many waiting jobs get a reservation; 1 is EASY backfill"),

      Seconds("max_switch_wait", scheduling.max_switch_wait),
      Flag("nohold_on_prolog_fail", scheduling.nohold_on_prolog_fail),
      Flag("preempt_youngest_first", settings.preemption.youngest_first),
      Flag("kill_invalid_depend", settings.jobs.kill_invalid_depend),
      Flag("enable_user_top", settings.jobs.enable_user_top),
      Number("max_script_size", settings.jobs.max_script_bytes, 1),
      Custom("max_array_tasks", [&settings](absl::string_view text, Report&) -> absl::Status {
        ASSIGN_OR_RETURN(settings.jobs.max_array_tasks, ParseInteger(text, 0, UINT32_MAX));
        return absl::OkStatus();
      })};
  AddWithoutEffect(options, "planning follows events, and no timer delays a start",
                   "batch_sched_delay; bf_interval; bf_max_time; bf_yield_interval; bf_yield_sleep;"
                   "bf_yield_rpc_cnt; build_queue_timeout; defer; defer_batch; max_rpc_cnt;"
                   "max_sched_time; sched_interval; sched_max_job_start; sched_min_interval;"
                   "default_queue_depth; step_retry_count; step_retry_time");
  AddWithoutEffect(options, "backfill is exact, and covers every job and resource",
                   "bf_continue; bf_hetjob_immediate; bf_hetjob_prio; bf_job_part_count_reserve;"
                   "bf_licenses; bf_max_job_array_resv; bf_min_age_reserve; bf_min_prio_reserve;"
                   "bf_node_space_size; bf_one_resv_per_job; bf_resolution; bf_running_job_reserve;"
                   "bf_window_linear; partition_job_depth; correspond_after_task_cnt");
  AddWithoutEffect(
      options, "it is not implemented",
      "allow_zero_lic; assoc_limit_continue; assoc_limit_stop; bb_array_stage_cnt;"
      "bf_allow_magnetic_slot; bf_busy_nodes; bf_max_job_assoc; bf_topopt_enable;"
      "bf_topopt_iterations; delay_boot;"
      "disable_user_top; enable_hetero_steps; enable_hetjob_steps; enable_job_state_cache;"
      "extra_constraints; Ignore_NUMA; ignore_constraint_validation;"
      "ignore_prefer_validation; max_depend_depth; max_submit_line_size; no_backup_scheduling;"
      "no_env_cache; pack_serial_at_end; permit_job_expansion; preempt_reorder_count;"
      "preempt_strict_order; reduce_completing_frag; requeue_setup_env_fail; rl_enable;"
      "salloc_wait_nodes; sbatch_wait_nodes; spec_cores_first; time_min_as_soft_limit;"
      "whole_hetjob");
  AddUnenforcedRules(options, "it is not implemented", "disable_hetjob_steps; disable_job_shrink");
  return options;
}

Key SchedulerTypeKey(SchedulingSettings& scheduling) {
  return Custom("SchedulerType",
                [&scheduling](absl::string_view text, Report& report) {
                  // The values of parameters keep their case, and may have slashes.
                  const absl::string_view name = text.substr(0, text.find(':'));
                  scheduling.policy = absl::StrCat(PluginName(name), text.substr(name.size()));
                  if (absl::StartsWith(scheduling.policy, "wiki") || scheduling.policy == "hold") {
                    report.NoEffect(text, "Slurm has retired it; sched/backfill is used");
                    scheduling.policy = "backfill";
                  }
                  return absl::OkStatus();
                })
      .Show([&scheduling] {
        return absl::StrCat("sched/", scheduling.policy.empty() ? "backfill" : scheduling.policy);
      })
      .Remark(
          "sched/NAME selects any policy by its name, and sched/NAME:KEY=VALUE gives it "
          "parameters");
}

Key SelectTypeKey(SelectSettings& select) {
  return Custom("SelectType",
                [&select](absl::string_view text, Report& report) {
                  select.plugin = PluginName(text);
                  for (const char* absent : {"cray", "cray_aries", "serial", "bluegene", "alps"}) {
                    if (select.plugin != absent) continue;
                    report.NoEffect(text, "there is no such plugin; select/cons_tres is used");
                    select.plugin = "cons_tres";
                  }
                  if (select.plugin == "cons_res") select.plugin = "cons_tres";
                  return absl::OkStatus();
                })
      .Show([&select] { return absl::StrCat("select/", select.plugin); })
      .Remark("select/cons_res is select/cons_tres, which is the default");
}

KeyTable SelectOptions(SelectSettings& select) {
  const auto unit_option = [&select](absl::string_view name, AllocationUnit unit, bool memory) {
    return Action(name, [&select, unit, memory] {
      select.unit = unit;
      select.track_memory = memory;
    });
  };
  KeyTable options = {unit_option("CR_CPU", AllocationUnit::kCpu, false),
                      unit_option("CR_CPU_Memory", AllocationUnit::kCpu, true),
                      unit_option("CR_Core", AllocationUnit::kCore, false),
                      unit_option("CR_Core_Memory", AllocationUnit::kCore, true),
                      unit_option("CR_Socket", AllocationUnit::kSocket, false),
                      unit_option("CR_Socket_Memory", AllocationUnit::kSocket, true),
                      Flag("CR_Memory", select.track_memory),
                      Flag("CR_ONE_TASK_PER_CORE", select.one_task_per_core),
                      Flag("CR_CORE_DEFAULT_DIST_BLOCK", select.block_across_cores),
                      Flag("CR_LLN", select.least_loaded_first),
                      Flag("CR_Pack_Nodes", select.pack_nodes)};
  AddWithoutEffect(options, "it is not implemented",
                   "OTHER_CONS_RES; OTHER_CONS_TRES; CR_ALLOCATE_FULL_SOCKET; NHC_NO; NHC_NO_STEPS;"
                   "ENFORCE_BINDING_GRES; LL_SHARED_GRES; MULTIPLE_SHARING_GRES_PJ;"
                   "ONE_TASK_PER_SHARING_GRES");
  return options;
}

// A key whose one plugin `on` is built in, and whose plugins `off` mean doing without.
Key PluginSwitch(absl::string_view name, bool& field, absl::string_view on,
                 std::vector<absl::string_view> off) {
  const absl::string_view shown_off = off.front();
  return Custom(name,
                [&field, on, off = std::move(off)](absl::string_view text, Report& report) {
                  const std::string plugin = PluginName(text);
                  field = absl::StartsWith(plugin, PluginName(on));
                  const auto is_named = [&](absl::string_view word) {
                    return PluginName(word) == plugin;
                  };
                  if (field || std::ranges::any_of(off, is_named)) return absl::OkStatus();
                  const std::string wanted = PluginName(on);
                  if (NearestName(plugin, std::array<absl::string_view, 1>{wanted})) {
                    RefusePlugin(text, absl::StrCat(on, " or ", off.front()), report);
                  } else {
                    report.NoEffect(text, absl::StrCat("the only such plugin is ", on));
                  }
                  return absl::OkStatus();
                })
      .Show([&field, on, shown_off] { return std::string(field ? on : shown_off); });
}

Key TopologyPluginKey(SelectSettings& select) {
  return Custom("TopologyPlugin",
                [&select](absl::string_view text, Report& report) {
                  constexpr std::array<absl::string_view, 2> kPlugins = {"tree", "block"};
                  const std::string plugin = PluginName(text);
                  select.use_topology = plugin == "tree";
                  select.use_blocks = plugin == "block";
                  if (select.use_topology || select.use_blocks || plugin == "none" ||
                      plugin == "default" || plugin == "flat") {
                    return absl::OkStatus();
                  }
                  if (NearestName(plugin, kPlugins)) {
                    RefusePlugin(text, "topology/tree, topology/block or topology/none", report);
                  } else {
                    report.NoEffect(text,
                                    "the only such plugins are topology/tree and topology/block");
                  }
                  return absl::OkStatus();
                })
      .Show([&select] {
        return std::string(select.use_blocks     ? "topology/block"
                           : select.use_topology ? "topology/tree"
                                                 : "topology/none");
      });
}

void AddPriorityKeys(KeyTable& table, PrioritySettings& priority) {
  KeyTable flags = {
      Flag("SMALL_RELATIVE_TO_TIME", priority.small_relative_to_time),
      Flag("ACCRUE_ALWAYS", priority.accrue_always),
      Flag("MAX_TRES", priority.bill_largest_tres),
      Flag("FAIR_TREE", priority.fair_tree),
      Action("NO_FAIR_TREE", [&priority] { priority.fair_tree = false; }),
      Action("NO_NORMAL_PART", [&priority] { priority.normalize_partition = false; }),
      Action("NO_NORMAL_ASSOC", [&priority] { priority.normalize_association = false; }),
      Action("NO_NORMAL_QOS", [&priority] { priority.normalize_qos = false; }),
      Action("NO_NORMAL_TRES", [&priority] { priority.normalize_tres = false; }),
      Action("NO_NORMAL_ALL", [&priority] {
        priority.normalize_partition = priority.normalize_association = priority.normalize_qos =
            priority.normalize_tres = false;
      })};
  AddWithoutEffect(flags, "it is not implemented",
                   "CALCULATE_RUNNING; DEPTH_OBLIVIOUS; INCR_ONLY; MAX_TRES_GRES;"
                   "TICKET_BASED");
  table.insert(table.end(), {PluginSwitch("PriorityType", priority.multifactor,
                                          "priority/multifactor", {"priority/basic"}),
                             Number("PriorityWeightAge", priority.weight_age),
                             Number("PriorityWeightJobSize", priority.weight_job_size),
                             Number("PriorityWeightPartition", priority.weight_partition),
                             Minutes("PriorityMaxAge", priority.max_age),
                             Flag("PriorityFavorSmall", priority.favor_small).Show([&priority] {
                               return priority.favor_small ? "Yes" : "No";
                             }),
                             Options("PriorityFlags", std::move(flags))});
}

void AddPreemptionKeys(KeyTable& table, PreemptionSettings& preemption) {
  KeyTable parameters = {Flag("youngest_first", preemption.youngest_first),
                         Flag("send_user_signal", preemption.send_user_signal)};
  AddWithoutEffect(parameters, "it is not implemented",
                   "reclaim_licenses; reorder_count; strict_order; suspend_grace_time");
  AddUnenforcedRules(parameters, "it is not implemented", "min_exempt_priority");
  table.insert(
      table.end(),
      {Custom("PreemptType",
              [&preemption](absl::string_view text, Report& report) {
                const std::string plugin = PluginName(text);
                if (plugin == "partition_prio") {
                  preemption.by = PreemptBy::kPartitionTier;
                } else if (plugin == "qos") {
                  preemption.by = PreemptBy::kQos;
                } else if (plugin != "none") {
                  RefusePlugin(text, "preempt/partition_prio, preempt/qos or preempt/none", report);
                }
                return absl::OkStatus();
              })
           .Unset("preempt/none"),
       Options("PreemptMode",
               PreemptModeOptions([&preemption](PreemptMode mode) { preemption.mode = mode; }))
           .Rule()
           .Show([&preemption] { return std::string(PreemptModeName(preemption.mode)); }),
       Custom("PreemptExemptTime",
              [&preemption](absl::string_view text, Report&) -> absl::Status {
                ASSIGN_OR_RETURN(preemption.exempt_time, ParseDuration(text == "-1" ? "0" : text));
                return absl::OkStatus();
              })
           .Show([&preemption] { return FormatLongDuration(preemption.exempt_time); }),
       Options("PreemptParameters", std::move(parameters)).Unset(std::nullopt)});
}

}  // namespace

KeyTable PreemptModeOptions(const std::function<void(PreemptMode)>& set) {
  KeyTable options;
  for (const PreemptMode mode :
       {PreemptMode::kOff, PreemptMode::kCancel, PreemptMode::kRequeue, PreemptMode::kSuspend}) {
    options.push_back(Action(PreemptModeName(mode), [set, mode] { set(mode); }));
  }
  AddWithoutEffect(options, "jobs are not time-sliced, and SUSPEND works without it", "GANG");
  AddWithoutEffect(options, "it is not implemented", "WITHIN; PRIORITY; CHECKPOINT; CLUSTER");
  return options;
}

void AddResourceDefaultKeys(KeyTable& table, ResourceDefaults& defaults) {
  table.insert(
      table.end(),
      {SizeLimit("DefMemPerCPU", defaults.default_memory_per_cpu,
                 &defaults.default_memory_per_node),
       SizeLimit("DefMemPerNode", defaults.default_memory_per_node,
                 &defaults.default_memory_per_cpu),
       SizeLimit("MaxMemPerCPU", defaults.max_memory_per_cpu, &defaults.max_memory_per_node),
       SizeLimit("MaxMemPerNode", defaults.max_memory_per_node, &defaults.max_memory_per_cpu),
       SizeLimit("DefMemPerGPU", defaults.default_memory_per_gpu).Unset(std::nullopt),
       Limit("DefCpuPerGPU", defaults.default_cpus_per_gpu).Unset(std::nullopt)});
}

void AddSchedulingKeys(KeyTable& table, Settings& settings) {
  table.insert(
      table.end(),
      {SchedulerTypeKey(settings.scheduling),
       Options("SchedulerParameters", SchedulerOptions(settings)), SelectTypeKey(settings.select),
       Options("SelectTypeParameters", SelectOptions(settings.select)).Unset("CR_CORE_MEMORY"),
       TopologyPluginKey(settings.select)});
  AddPriorityKeys(table, settings.priority);
  AddPreemptionKeys(table, settings.preemption);
  AddResourceDefaultKeys(table, settings.jobs.defaults);
}

}  // namespace hpcsched::config
