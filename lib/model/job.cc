#include "model/job.h"

#include <algorithm>
#include <utility>
#include <variant>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "base/overloaded.h"

namespace hpcsched {
namespace {

absl::InlinedVector<absl::string_view, 1> NamesInList(absl::string_view list) {
  if (list.empty()) return {list};
  absl::InlinedVector<absl::string_view, 1> names;
  for (const absl::string_view name : absl::StrSplit(list, ',')) names.push_back(name);
  return names;
}

}  // namespace

JobState StateOf(const Job& job) {
  return std::visit(Overloaded{[&job](const Pending&) {
                                 return job.hold == Hold::kSpecialExit ? JobState::kSpecialExit
                                                                       : JobState::kPending;
                               },
                               [](const Running& running) {
                                 if (running.suspension) return JobState::kSuspended;
                                 return running.configuring ? JobState::kConfiguring
                                                            : JobState::kRunning;
                               },
                               [](const Completing&) { return JobState::kCompleting; },
                               [](const Finished& finished) { return finished.outcome.state; }},
                    job.phase);
}

std::optional<ArrayPlace> PlaceOf(const ArrayPart* part) {
  if (part == nullptr) return std::nullopt;
  ArrayPlace place{.array = part->array, .index = part->index, .throttle = part->throttle};
  for (const IndexSet::Run& run : part->elements.runs())
    place.waiting.push_back({ArrayIndex(run.first), ArrayIndex(run.last), run.step});
  return place;
}

std::optional<HetPlace> PlaceOf(const std::optional<HetPart>& part) {
  if (!part) return std::nullopt;
  return HetPlace{.leader = part->leader, .component = part->offset};
}

const Run* RunOf(const Job& job) {
  if (const auto* running = std::get_if<Running>(&job.phase)) return &*running->run;
  if (const auto* completing = std::get_if<Completing>(&job.phase)) return &*completing->run;
  return nullptr;
}

Run* RunOf(Job& job) {
  if (auto* running = std::get_if<Running>(&job.phase)) return &*running->run;
  if (auto* completing = std::get_if<Completing>(&job.phase)) return &*completing->run;
  return nullptr;
}

const RunSummary* SummaryOf(const Job& job) {
  if (const Run* run = RunOf(job)) return &run->summary;
  const auto* finished = std::get_if<Finished>(&job.phase);
  return finished != nullptr && finished->run ? &*finished->run : nullptr;
}

const Outcome* OutcomeOf(const Job& job) {
  if (const auto* completing = std::get_if<Completing>(&job.phase)) return &completing->outcome;
  if (const auto* finished = std::get_if<Finished>(&job.phase)) return &finished->outcome;
  return nullptr;
}

const Step* FindStep(const Run& run, StepId id) {
  const auto step =
      std::ranges::lower_bound(run.steps, id, {}, [](const Step& s) { return s.record.id; });
  return step != run.steps.end() && step->record.id == id ? &*step : nullptr;
}

absl::InlinedVector<JobId, 1> ComponentsOf(const Job& job) {
  if (!job.het) return {job.id};
  absl::InlinedVector<JobId, 1> components;
  for (uint32_t offset = 0; offset < job.het->size; ++offset) {
    components.emplace_back(job.het->leader.value() + offset);
  }
  return components;
}

JobId LeaderOf(const Job& job) { return job.het ? job.het->leader : job.id; }

JobId SubmissionOf(const Job& job) { return job.array ? job.array->array : LeaderOf(job); }

const Usage& UsageOf(const Job& job) {
  static const Usage none;
  const RunSummary* summary = SummaryOf(job);
  return summary != nullptr && summary->usage ? *summary->usage : none;
}

absl::Duration RunTime(const Job& job, absl::Time now) {
  const RunSummary* summary = SummaryOf(job);
  if (summary == nullptr || AwaitsNodes(job)) return absl::ZeroDuration();
  absl::Time until = now;
  if (const Outcome* outcome = OutcomeOf(job)) {
    until = outcome->ended;
  } else if (const auto& suspension = std::get<Running>(job.phase).suspension) {
    until = suspension->since;
  }
  // The clock may have been set back.
  return std::max(absl::ZeroDuration(), until - summary->started - summary->suspended_for);
}

void AddPause(RunSummary& run, Pause pause) {
  constexpr size_t kMostPauses = 1000;
  if (pause.until <= pause.from) return;
  run.suspended_for += pause.until - pause.from;
  if (run.pauses.size() < kMostPauses) run.pauses.push_back(pause);
}

absl::Time LimitTime(const Running& running, absl::Time now) {
  const RunSummary& summary = running.run->summary;
  if (running.nodes_due) return std::max(*running.nodes_due, now) + summary.time_limit;
  absl::Time limit = summary.started + summary.suspended_for + summary.time_limit;
  if (running.suspension) limit += now - running.suspension->since;
  return limit;
}

absl::InlinedVector<absl::string_view, 1> QosChoicesOf(const JobRequest& request) {
  return NamesInList(request.qos);
}

absl::InlinedVector<absl::string_view, 1> ReservationChoicesOf(const JobRequest& request) {
  return NamesInList(request.reservation);
}

std::optional<absl::Time> AccrueTimeOf(const Job& job) {
  if (!job.eligible || job.awaits_accrual) return std::nullopt;
  return std::max({job.eligible, job.accrues_since.unboxed(), job.request.bare().accrue_from});
}

std::optional<absl::Time> EarliestStart(const Job& job) {
  return std::max(job.request.bare().begin, job.restart_after.unboxed());
}

std::vector<Job> SplitAtResizes(const Job& job) {
  std::vector<Job> parts;
  Job last = job;
  if (SummaryOf(job) == nullptr) return {std::move(last)};
  Run* run = RunOf(last);
  RunSummary& rest = run != nullptr ? run->summary : *std::get<Finished>(last.phase).run;
  absl::Duration suspended_before;
  for (EarlierSize& size : std::exchange(rest.earlier_sizes, {})) {
    RunSummary summary = rest;
    summary.tres = std::move(size.tres);
    summary.suspended_for = size.suspended_for - suspended_before;
    summary.usage = {};  // Steps are counted once, with the last size.
    Job& part = parts.emplace_back(last);
    part.request = std::move(size.request);
    part.phase = Finished{.outcome = {.state = JobState::kResizing, .ended = size.until},
                          .run = std::move(summary)};
    suspended_before = size.suspended_for;
    rest.started = last.submitted = size.until;
    last.eligible = size.until;
  }
  rest.suspended_for -= suspended_before;
  parts.push_back(std::move(last));
  return parts;
}

IndexSet ElementsOf(const ArrayPart& part) {
  return part.index ? IndexSet::Range(*part.index, *part.index) : part.elements;
}

uint32_t ElementCount(const Job& job) {
  return job.array && !job.array->index ? static_cast<uint32_t>(job.array->elements.size()) : 1;
}

std::string DisplayId(const Job& job) {
  if (job.het) return absl::StrCat(job.het->leader.value(), "+", job.het->offset);
  if (!job.array) return absl::StrCat(job.id.value());
  const ArrayPart& part = *job.array;
  if (part.index) return absl::StrCat(part.array.value(), "_", part.index->value());
  return absl::StrCat(part.array.value(), "_[", part.elements.ToString(),
                      part.throttle ? absl::StrCat("%", *part.throttle) : "", "]");
}

}  // namespace hpcsched
