#include "view/json/event_lines.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "base/moment.h"
#include "base/printable.h"
#include "view/cluster/node_text.h"

namespace hpcsched::view {
namespace {

using EventJson = nlohmann::ordered_json;

std::string RangesText(const std::vector<ArrayRange>& ranges) {
  return absl::StrJoin(ranges, ",", [](std::string* text, const ArrayRange& range) {
    absl::StrAppend(text, range.first.value());
    if (range.last != range.first) absl::StrAppend(text, "-", range.last.value());
    if (range.last != range.first && range.step != 1) absl::StrAppend(text, ":", range.step);
  });
}

std::string IdText(const JobEvent& job) {
  if (job.het) return absl::StrCat(job.het->leader.value(), "+", job.het->component);
  if (!job.array) return absl::StrCat(job.id.value());
  if (job.array->index)
    return absl::StrCat(job.array->array.value(), "_", job.array->index->value());
  return absl::StrCat(job.array->array.value(), "_[", RangesText(job.array->waiting), "]");
}

std::string NodeStateText(const NodeEvent& node) {
  std::vector<absl::string_view> words;
  if (node.created) words.emplace_back("CREATED");
  if (node.deleted) words.emplace_back("DELETED");
  if (node.down) words.emplace_back("DOWN");
  if (node.drain) words.emplace_back("DRAIN");
  if (node.reboot_requested) words.emplace_back("REBOOT_REQUESTED");
  if (node.power != PowerState::kOn) words.push_back(PowerStateName(node.power));
  return words.empty() ? "UP" : absl::StrJoin(words, "+");
}

void AddJob(const JobEvent& job, EventJson& line) {
  const auto when = [](bool known, const auto& value) {
    return known ? EventJson(value) : EventJson();
  };
  const ArrayPlace array = job.array.value_or(ArrayPlace());
  const HetPlace het = job.het.value_or(HetPlace());
  const ExitStatus exit = job.exit.value_or(ExitStatus());
  line["job_id"] = job.id.value();
  line["state"] = std::string(StateName(job.state));
  line["previous_state"] =
      when(job.previous.has_value(), std::string(StateName(job.previous.value_or(job.state))));
  line["held"] = job.held;
  line["restart_count"] = job.restarts;
  line["array_job_id"] = when(job.array.has_value(), array.array.value());
  line["array_task_id"] = when(array.index.has_value(), array.index.value_or(ArrayIndex()).value());
  line["array_tasks"] = when(!array.waiting.empty(), RangesText(array.waiting));
  line["het_job_id"] = when(job.het.has_value(), het.leader.value());
  line["het_job_offset"] = when(job.het.has_value(), het.component);
  line["user_id"] = job.user.value();
  line["name"] = job.name;
  line["account"] = job.account;
  line["partition"] = job.partition;
  line["nodes"] = job.node_list;
  line["outcome"] =
      when(job.outcome.has_value(), std::string(StateName(job.outcome.value_or(job.state))));
  line["exit_code"] = when(job.exit.has_value(), exit.code);
  line["signal"] = when(job.exit.has_value(), exit.signal);
  line["reason"] = when(job.reason != Reason::kNone, std::string(ReasonName(job.reason)));
}

}  // namespace

std::string EventAsText(const ClusterEvent& event) {
  std::string line =
      absl::StrCat(event.cursor.value(), " ", FormatMoment(event.time, TimeZone::Local()));
  if (const std::optional<JobEvent>& job = event.job) {
    absl::StrAppend(&line, " job ", IdText(*job), " ", StateName(job->state),
                    job->held ? " held" : "");
    if (!job->node_list.empty()) absl::StrAppend(&line, " nodes=", job->node_list);
    if (job->outcome && job->outcome != job->state)
      absl::StrAppend(&line, " outcome=", StateName(*job->outcome));
    if (job->exit) absl::StrAppend(&line, " exit=", job->exit->code, ":", job->exit->signal);
    absl::StrAppend(&line, " name=", job->name);
  } else if (const std::optional<NodeEvent>& node = event.node) {
    absl::StrAppend(&line, " node ", node->name, " ", NodeStateText(*node));
    if (!node->reason.empty()) absl::StrAppend(&line, " reason=", node->reason);
  }
  return Printable(line) + "\n";
}

std::string EventAsJson(const ClusterEvent& event) {
  EventJson line = {{"cursor", event.cursor.value()},
                    {"time", static_cast<double>(absl::ToUnixMillis(event.time)) / 1000},
                    {"kind", event.job ? "job" : "node"},
                    {"job_id", nullptr}};
  if (event.job) AddJob(*event.job, line);
  if (const std::optional<NodeEvent>& node = event.node) {
    line["state"] = NodeStateText(*node);
    line["node"] = node->name;
    line["reason"] = node->reason.empty() ? EventJson() : EventJson(node->reason);
  }
  return line.dump(-1, ' ', false, EventJson::error_handler_t::replace) + "\n";
}

}  // namespace hpcsched::view
