#include "server/commit/launch_scripts.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"

namespace hpcsched::server {
namespace {

constexpr const char* kScriptForDamage =
    "#!/bin/sh\n"
    "echo 'error: the stored script or environment of this job is damaged; submit it again' >&2\n"
    "exit 1\n";

}  // namespace

std::vector<Launch> LaunchesIn(Effects& effects) {
  std::vector<Launch> launches;
  for (UpdateTo& message : effects.to_nodes) {
    for (WantedRun& run : message.update.runs) {
      if (run.setup && run.setup->batch) launches.push_back({run.id.job, &*run.setup->batch});
    }
  }
  return launches;
}

absl::StatusOr<std::shared_ptr<const BatchScript>> LaunchScripts::Read(JobId job) {
  if (!history_.ok()) history_ = store_.OpenHistory();
  RETURN_IF_ERROR(history_.status());
  absl::StatusOr<std::shared_ptr<const BatchScript>> script = (*history_)->ScriptOf(job);
  if (!absl::IsDataLoss(script.status())) return script;
  damage_.push_back(absl::StrCat(script.status().message(),
                                 "; unless it runs already, the job fails and must be submitted "
                                 "again; `hpcsched backup` checks the other records"));
  return std::make_shared<const BatchScript>(BatchScript{.text = kScriptForDamage});
}

absl::Status LaunchScripts::Fill(std::span<const Launch> launches,
                                 std::span<const Changes> batches) {
  if (launches.empty()) return absl::OkStatus();
  absl::flat_hash_map<JobId, const NewScript*> unstored;
  for (const Changes& changes : batches) {
    for (const NewScript& script : changes.scripts) unstored[script.job] = &script;
  }
  for (const auto [job, launch] : launches) {
    decltype(NewScript::source) source = job;
    while (std::holds_alternative<JobId>(source) && unstored.contains(std::get<JobId>(source))) {
      source = unstored[std::get<JobId>(source)]->source;
    }
    const auto* stored = std::get_if<JobId>(&source);
    if (stored != nullptr && *stored != last_job_) {
      last_job_.reset();
      ASSIGN_OR_RETURN(last_script_, Read(*stored));
      if (!last_script_)
        return absl::DataLossError(absl::StrCat("the store has no script for job ", job.value()));
      last_job_ = *stored;
    }
    launch->script = stored != nullptr ? last_script_ : std::get<0>(source);
  }
  return absl::OkStatus();
}

}  // namespace hpcsched::server
