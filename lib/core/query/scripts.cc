// Answers with a job's script and environment, which only its owner and administrators may read.
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "core/query/answers.h"
#include "core/query/privacy.h"

namespace hpcsched::query {
namespace {

// The last run of the first record that is named. An id alone names its own record if there is one.
absl::StatusOr<Job> FindLastRun(const JobSelector& selector, const QueryContext& context) {
  const bool whole = !selector.elements && !selector.het_offset;
  std::optional<Job> found;
  if (const Job* job = context.snapshot.jobs.Find(selector.id); job != nullptr && whole)
    return *job;
  if (context.history != nullptr) {
    RETURN_IF_ERROR(context.history->ForEachRun({.ids = {selector.id}}, [&](Job job) {
      if (found && found->id != job.id) return false;
      if (job.owner && job.request && Matches(selector, job)) found = std::move(job);
      return true;
    }));
  }
  if (!found) return absl::NotFoundError("Invalid job id specified");
  return *std::move(found);
}

absl::Status CheckMayReadScript(const Job& job, const QueryContext& context) {
  if (job.owner->user == context.caller.user || CallerLevel(context) == AdminLevel::kAdministrator)
    return absl::OkStatus();
  if (!JobVisibility(context).Shows(job)) return absl::NotFoundError("Invalid job id specified");
  return absl::PermissionDeniedError("Access/permission denied");
}

// Without `components`. A heterogeneous job's is its leader's.
absl::StatusOr<KeptJob> ScriptKeptFor(const Job& job, const QueryContext& context) {
  RETURN_IF_ERROR(CheckMayReadScript(job, context));
  if (!job.batch || context.history == nullptr) return KeptJob();
  ASSIGN_OR_RETURN(std::shared_ptr<const BatchScript> live,
                   context.history->ScriptOf(LeaderOf(job)));
  if (live) return KeptJob{.script = std::move(live), .has_environment = true};
  ASSIGN_OR_RETURN(KeptJob kept, context.history->KeptScriptOf(LeaderOf(job)));
  // Its row may stay longer, for a later job with an equal one.
  const bool expired = !SettingsOf(*context.snapshot.config).accounting.keeps_environments &&
                       OutcomeOf(job) != nullptr &&
                       OutcomeOf(job)->ended + kEnvironmentRetention < context.now;
  if (!kept.script || !expired) return kept;
  return KeptJob{.script = std::make_shared<const BatchScript>(
                     BatchScript{.text = kept.script->text, .arguments = kept.script->arguments})};
}

}  // namespace

absl::StatusOr<ScriptText> AnswerTo(const ScriptQuery& query, const QueryContext& context) {
  ASSIGN_OR_RETURN(const Job job, FindLastRun({.id = query.job.id}, context));
  ASSIGN_OR_RETURN(const KeptJob kept, ScriptKeptFor(job, context));
  ScriptText answer;
  if (!kept.script) return answer;
  if (!query.environment) return ScriptText{kept.script->text};
  for (const std::string& variable : kept.script->environment)
    absl::StrAppend(&answer.text, variable, "\n");
  return answer;
}

absl::StatusOr<KeptJob> AnswerTo(const KeptJobQuery& query, const QueryContext& context) {
  ASSIGN_OR_RETURN(const Job named, FindLastRun(query.job, context));
  ASSIGN_OR_RETURN(KeptJob kept, ScriptKeptFor(named, context));
  for (const JobId id : ComponentsOf(named)) {
    ASSIGN_OR_RETURN(
        Job job, id == named.id ? absl::StatusOr<Job>(named) : FindLastRun({.id = id}, context));
    RETURN_IF_ERROR(CheckMayReadScript(job, context));
    if (Run* run = RunOf(job)) *run = {.summary = run->summary};
    job.created_by = job.last_changed_by = RequestId();
    kept.components.push_back(std::move(job));
  }
  return kept;
}

}  // namespace hpcsched::query
