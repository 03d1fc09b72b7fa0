#include "cli/submit/sbatch/sbatch.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include <absl/strings/str_cat.h>

#include "base/status_prefix.h"
#include "hpcsched/commands.h"
#include "submit/request/batch_request.h"

namespace hpcsched::cli {
namespace {

absl::Status AnnounceJob(const Submission& sbatch, JobId job) {
  const JobOptions& options = sbatch.job().whole();
  const std::string& cluster = sbatch.cluster_name();
  if (options.batch.parsable)
    return Print(absl::StrCat(job.value(), cluster.empty() ? "" : ";", cluster, "\n"));
  if (options.quiet) return absl::OkStatus();
  return Print(absl::StrCat("Submitted batch job ", job.value(),
                            cluster.empty() ? "" : " on cluster ", cluster, "\n"));
}

// Zero only for a job that ran to its end and succeeded.
int AwaitBatchJob(Submission& sbatch, JobId job) {
  while (true) {
    const absl::StatusOr<client::Event> event = sbatch.session().Next();
    if (!event.ok()) return sbatch.Fail(event.status());
    const auto* ended = std::get_if<JobEnded>(std::get_if<Notice>(&*event));
    if (ended == nullptr) continue;
    const Outcome& outcome = ended->outcome;
    if (outcome.state == JobState::kCompleted && ended->ran)
      return outcome.exit.ok() ? 0 : std::max(outcome.exit.code, 1);
    if (outcome.state != JobState::kFailed || !outcome.detail.empty() || !ended->ran) {
      sbatch.console().Error(
          absl::StrCat("job ", job.value(), " ended as ", StateName(outcome.state),
                       ended->ran ? "" : " without having run", outcome.detail.empty() ? "" : ": ",
                       outcome.detail.str()));
    }
    return std::max(outcome.exit.code, 1);
  }
}

int RunSbatch(Submission& sbatch) {
  SubmitRequest request;
  if (const std::optional<int> over = DescribeBatchJob(sbatch, std::nullopt, request)) return *over;
  return SubmitBatchJob(sbatch, std::move(request));
}

}  // namespace

int SubmitBatchJob(Submission& sbatch, SubmitRequest request) {
  if (sbatch.job().whole().test_only) return sbatch.Rehearse(std::move(request));
  const bool dependents_follow = request.rerun && request.rerun->dependents_follow;
  const absl::StatusOr<SubmitReply> reply = sbatch.Submit(std::move(request));
  if (!reply.ok()) return sbatch.Fail(reply.status());
  if (const absl::Status printed = AnnounceJob(sbatch, reply->job); !printed.ok()) {
    return sbatch.Fail(
        WithPrefix(absl::StrCat("job ", reply->job.value(), " is queued, but: "), printed));
  }
  if (dependents_follow) {
    sbatch.console().Info(absl::StrCat(
        reply->followers, reply->followers == 1 ? " job waits" : " jobs wait", " for it now"));
  }
  return sbatch.job().whole().batch.wait ? AwaitBatchJob(sbatch, reply->job) : 0;
}

}  // namespace hpcsched::cli

int hpcsched::SbatchMain(int argc, char** argv) {
  cli::Submission sbatch(cli::kSbatchCommand, argc, argv);
  return cli::RunSbatch(sbatch);
}
