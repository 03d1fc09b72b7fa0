#include "cli/views/sacct/documents.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/signal_name.h"
#include "cli/views/job_text.h"
#include "cli/views/sacct/fields.h"
#include "cli/views/tres.h"
#include "hpcsched/hostlist.h"

namespace hpcsched::cli::views {
namespace {

void AddTresList(absl::string_view key, const std::vector<Tres>& list, Document& document) {
  // Slurm's fixed ids. Those of GRES and licences differ from site to site.
  constexpr auto kById = std::to_array<absl::string_view>(
      {"cpu", "mem", "energy", "node", "billing", "fs", "vmem", "pages"});
  document.OpenList(key);
  for (const Tres& tres : list) {
    const auto* known = std::ranges::find(kById, tres.type);
    document.Open().Text("type", tres.type).Number("count", tres.count);
    document.Number("id",
                    known == kById.end() ? std::nullopt : std::optional(known - kById.begin() + 1));
    tres.name.empty() ? document.Number("name", std::nullopt) : document.Text("name", tres.name);
    document.Close();
  }
  document.Close();
}

void AddExit(absl::string_view key, ExitStatus exit, Document& document) {
  document.Open(key);
  if (exit.signal == 0) {
    document.Text("status", exit.ok() ? "SUCCESS" : "ERROR").Number("return_code", exit.code);
  } else {
    document.Text("status", "SIGNALED").Number("return_code", std::nullopt).Open("signal");
    document.Number("signal_id", exit.signal).Text("name", SignalName(exit.signal)).Close();
  }
  document.Close();
}

void AddCpuTimes(const Usage& usage, Document& document) {
  const auto add = [&document](absl::string_view key, absl::Duration time) {
    const int64_t microseconds = absl::ToInt64Microseconds(time);
    document.Open(key).Number("seconds", microseconds / 1'000'000);
    document.Number("microseconds", microseconds % 1'000'000).Close();
  };
  add("user", usage.user_cpu);
  add("system", usage.system_cpu);
  add("total", usage.user_cpu + usage.system_cpu);
}

void AddCanceller(std::optional<UserId> user, Display& display, Document& document) {
  constexpr absl::string_view kKey = "kill_request_user";
  user ? document.Text(kKey, display.User(*user)) : document.Number(kKey, std::nullopt);
}

// Slurm files what tasks took in under "requested", and what they wrote under "consumed".
void AddStepTres(const StepRecord& step, Document& document) {
  const Usage& usage = step.usage;
  const auto count = [](uint64_t amount) { return static_cast<int64_t>(amount); };
  const auto add_sums = [&](std::vector<Tres> sums) {
    AddTresList("total", sums, document);
    for (Tres& tres : sums) tres.count /= std::max<int64_t>(step.holdings.tasks, 1);
    AddTresList("average", sums, document);
    AddTresList("min", {}, document);
  };
  document.Open("tres");
  AddTresList("allocated", TresOf(step.holdings, Billing::kWithout), document);
  document.Open("requested");
  AddTresList("max",
              {{.type = "mem", .count = count(usage.peak_rss_bytes)},
               {.type = "vmem", .count = count(usage.peak_virtual_bytes)}},
              document);
  add_sums({{.type = "cpu", .count = absl::ToInt64Milliseconds(usage.user_cpu + usage.system_cpu)},
            {.type = "mem", .count = count(usage.total_rss_bytes)},
            {.type = "fs", .name = "disk", .count = count(usage.read_bytes)},
            {.type = "pages", .count = count(usage.page_faults)}});
  document.Close().Open("consumed");
  AddTresList("max", {}, document);
  add_sums({{.type = "fs", .name = "disk", .count = count(usage.written_bytes)}});
  document.Close().Close();
}

void AddRunIdentity(const JobRow& job, absl::string_view cluster, Display& display,
                    Document& document) {
  const Job& record = job.detail->job;
  const JobRequest& request = *record.request;
  const ArrayPart array = job.array ? *job.array : ArrayPart();
  document.Number("job_id", job.id.value())
      .Text("name", job.name)
      .Text("cluster", cluster)
      .Text("user", display.User(job.user))
      .Text("group", display.Group(record.owner->group))
      .Text("account", request.account)
      .Text("partition", job.partition)
      .Text("qos", Or(request.qos, kDefaultQos))
      .Text("constraints", request.resources.constraint)
      .Text("working_directory", request.working_directory)
      .Text("submit_line", request.submit_line)
      .Number("priority", job.priority)
      .Number("restart_cnt", record.run_number.value())
      .Number("container", std::nullopt);
  document.Open("association").Text("account", request.account).Text("cluster", cluster);
  document.Number("partition", std::nullopt).Text("user", display.User(job.user)).Close();
  document.Open("comment").Number("administrator", std::nullopt).Text("job", request.comment);
  document.Text("system", job.cause).Close();
  document.Open("array").Number("job_id", array.array.value());
  document.Number("task_id", array.index ? std::optional(array.index->value()) : std::nullopt);
  array.elements.empty() ? document.Number("task", std::nullopt)
                         : document.Text("task", ElementsText(array, display));
  document.Open("limits").Open("max").Open("running").Number("tasks", array.throttle.value_or(0));
  document.Close().Close().Close().Close();
  document.Open("het").Number("job_id", job.het ? job.het->leader.value() : 0);
  document.Number("job_offset", job.het ? std::optional(job.het->offset) : std::nullopt).Close();
  document.Open("reservation").Number("id", 0).Text("name", request.reservation).Close();
  document.Open("wckey").Text("wckey", request.wckey).Texts("flags", {}).Close();
  document.Open("mcs").Text("label", "").Close();
}

void AddRunResult(const JobRow& job, Display& display, Document& document) {
  const Job& record = job.detail->job;
  const RunSummary* run = SummaryOf(record);
  const Outcome* outcome = OutcomeOf(record);
  const Holdings& wanted = job.detail->requested;
  const AccountLine line{.job = &job};
  document.Open("state").Text("current", StateName(job.state));
  document.Text("reason", ReasonName(job.reason)).Close();
  AddExit("exit_code", AccountedExitOf(job), document);
  AddExit("derived_exit_code", WorstStepExitOf(job), document);
  AddCanceller(outcome != nullptr ? outcome->cancelled_by : std::nullopt, display, document);
  document.Text("nodes", Or(HoldingsOf(job).node_list, "None assigned"));
  document.Number("allocation_nodes", run != nullptr ? run->holdings.nodes : 0).OpenList("flags");
  if (run != nullptr)
    document.Text({}, run->backfilled ? "STARTED_ON_BACKFILL" : "STARTED_ON_SCHEDULE");
  document.Close().Open("time").Moment("submission", record.submitted);
  document.Moment("eligible", EligibleOf(job)).Moment("start", StartOf(line));
  document.Moment("end", EndOf(line)).Minutes("limit", job.time_limit);
  document.Number("elapsed", absl::ToInt64Seconds(ElapsedOf(line, display.now())));
  document.Number("suspended", run != nullptr ? absl::ToInt64Seconds(run->suspended_for) : 0);
  AddCpuTimes(run != nullptr ? run->usage : Usage(), document);
  document.Close().Open("required").Number("CPUs", wanted.cpus);
  const Megabytes memory =
      job.detail->memory_per_cpu.value_or(job.detail->memory_per_node.value_or(Megabytes()));
  document.Number("memory", memory.value()).Close().Open("tres");
  AddTresList("requested", TresOf(wanted, Billing::kByCpus), document);
  AddTresList("allocated", TresOf(run != nullptr ? run->holdings : Holdings(), Billing::kByCpus),
              document);
  document.Close();
}

}  // namespace

void AddStep(const StepRecord& step, Display& display, Document& document) {
  document.Open("step").Number("job_id", step.run.job.value()).Text("name", StepName(step));
  step.id.is_batch() ? document.Text("id", "batch") : document.Number("id", step.id.number.value());
  document.Close().Text("state", StateName(step.state));
  AddExit("exit_code", step.exit, document);
  AddCanceller(step.cancelled_by, display, document);
  document.Open("nodes")
      .Number("count", step.holdings.nodes)
      .Text("range", step.holdings.node_list);
  document.Texts("list",
                 ExpandHostlist(step.holdings.node_list).value_or(std::vector<std::string>()));
  document.Close().Open("tasks").Number("count", step.holdings.tasks).Close();
  document.Open("task").Text("distribution", LayoutText(step)).Close();
  document.Open("time").Moment("start", step.started).Moment("end", step.ended);
  document.Number("elapsed", absl::ToUnixSeconds(step.ended.value_or(display.now())) -
                                 absl::ToUnixSeconds(step.started));
  AddCpuTimes(step.usage, document);
  document.Close();
  AddStepTres(step, document);
}

void WriteHistory(const HistoryPage& history, DataSyntax syntax, View& view) {
  Document document(syntax, "jobs", view.out);
  for (const HistoryRow& run : history.runs) {
    document.Open();
    AddRunIdentity(run.job, history.cluster_name, view.display, document);
    AddRunResult(run.job, view.display, document);
    document.OpenList("steps");
    for (const StepRecord& step : run.steps) {
      AddStep(step, view.display, document.Open());
      document.Close();
    }
    document.Close().Close();
  }
  document.Finish();
}

}  // namespace hpcsched::cli::views
