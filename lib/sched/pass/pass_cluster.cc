// PolicyPass: what runs, and what is free.
#include <algorithm>
#include <memory>

#include <absl/strings/str_cat.h>

#include "sched/pass/pass.h"

namespace hpcsched::planning {
namespace {

void AddAmounts(const selection::Shape& shape, AmountsView amounts, ResourceAmounts& sum) {
  sum.cpus += amounts[kCpus];
  sum.memory += Megabytes(amounts[kMemory]);
  for (size_t kind = 0; kind < shape.gres.size(); ++kind) {
    if (shape.gres[kind].is_gpu) sum.gpus += KindAmong(shape, kind, amounts);
  }
}

}  // namespace

std::vector<RunningJob> PolicyPass::running() const {
  std::vector<RunningJob> jobs;
  const SharedTable<Run>& runs = predicted_view().held_resources.runs();
  jobs.reserve(runs.size());
  for (RunIndex index = 0; index < runs.size(); ++index) {
    const Run& run = runs[index];
    if (run.allocation == nullptr) continue;
    const std::shared_ptr<const Allocation>& given = run.granted ? run.granted : run.allocation;
    RunningJob& job =
        jobs.emplace_back(RunningJob{.id = run.id.job,
                                     .user = run.tenancy.user,
                                     .started = run.started,
                                     .expected_end = ToTime(run.end),
                                     .cpus = run.cpus,
                                     .nodes = static_cast<int>(given->nodes.size()),
                                     .priority_tier = run.tenancy.tier,
                                     .ending = run.ending,
                                     .preemptible = sheet_->draft.preemptor().MayBeChosen(run),
                                     .request = run.request,
                                     .allocation = given});
    if (run.predicted_end) job.predicted_end = ToTime(*run.predicted_end);
    for (const NodeShare& share : run.allocation->nodes) {
      job.memory += share.memory;
      for (const GresShare& gres : share.gres) job.gpus += gres.name == "gpu" ? gres.count : 0;
    }
  }
  return jobs;
}

std::optional<RunIndex> PolicyPass::FindRun(JobId job) {
  if (runs_.empty()) {
    const SharedTable<Run>& runs = view_.held_resources.runs();
    for (RunIndex index = 0; index < runs.size(); ++index) {
      if (runs[index].allocation != nullptr) runs_.emplace(runs[index].id.job, index);
    }
  }
  const auto found = runs_.find(job);
  return found == runs_.end() ? std::nullopt : std::optional(found->second);
}

absl::Status PolicyPass::ExpectEnd(JobId job, absl::Time end) {
  const std::optional<RunIndex> run = FindRun(job);
  if (!run) return absl::NotFoundError(absl::StrCat("job ", job.value(), " does not run"));
  if (!decisions_.empty()) {
    return absl::FailedPreconditionError("the plan has starts or reservations already");
  }
  // What a sheet has learnt by searching holds only for the ends that it knew.
  if (corrected_ == nullptr || sheet_->was_searched) {
    if (corrected_ == nullptr) corrected_ = std::make_unique<SchedView>(view_);
    sheet_.emplace(*corrected_, now_);
  }
  corrected_->held_resources.Predict(*run, ToTick(end));
  corrections_.push_back({.run = view_.held_resources.runs()[*run].id, .end = end});
  return absl::OkStatus();
}

ResourceAmounts PolicyPass::FreeOn(NodeIndex node) const {
  ResourceAmounts free;
  if (node.value() >= view_.inventory->size()) return free;
  const Slot slot = view_.inventory->SlotOf(node);
  if (view_.held_resources.usable().Test(slot)) {
    AddAmounts(view_.inventory->ShapeOf(slot), sheet_->draft.occupancy().FreeOn(slot).amounts,
               free);
  }
  return free;
}

ResourceAmounts PolicyPass::Free() const {
  ResourceAmounts free;
  for (const size_t slot : view_.held_resources.usable()) {
    AddAmounts(view_.inventory->ShapeOf(slot), sheet_->draft.occupancy().FreeOn(slot).amounts,
               free);
  }
  return free;
}

ResourceAmounts PolicyPass::Total() const {
  ResourceAmounts total;
  for (const size_t slot : view_.held_resources.usable()) {
    const selection::Shape& shape = view_.inventory->ShapeOf(slot);
    AddAmounts(shape, shape.capacity, total);
  }
  return total;
}

}  // namespace hpcsched::planning
