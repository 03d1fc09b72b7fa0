// A cluster's own history as the users of a simulated one.
#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/status_macros.h"
#include "sim/replay/administration.h"
#include "sim/replay/copied_jobs.h"
#include "sim/replay/driver.h"
#include "sim/replay/resubmissions.h"
#include "sim/workloads/requests.h"

namespace hpcsched::sim {
namespace {

constexpr UserId kReplayAdministrator(0);

absl::string_view DependencyWord(DependencyKind kind) {
  switch (kind) {
    case DependencyKind::kAfter:
      return "after";
    case DependencyKind::kAfterAny:
      return "afterany";
    case DependencyKind::kAfterOk:
      return "afterok";
    case DependencyKind::kAfterNotOk:
      return "afternotok";
    case DependencyKind::kAfterCorr:
      return "aftercorr";
    case DependencyKind::kSingleton:
      break;
  }
  return "singleton";
}

// Those who set a priority had the right to.
std::vector<UserId> AdministratorsIn(const ClusterCopy& history) {
  std::vector<UserId> users = {kReplayAdministrator};
  for (const Job& job : history.jobs) {
    if ((job.request->priority || job.request->nice < 0) &&
        std::ranges::count(users, job.owner->user) == 0) {
      users.push_back(job.owner->user);
    }
  }
  return users;
}

class HistoryReplay final : public JobSource {
 public:
  HistoryReplay(const ClusterCopy& history, const SetUp& set_up)
      : history_(&history),
        set_up_(&set_up),
        administration_(AdministrationOf(history, set_up)),
        submissions_(ResubmissionsOf(history)),
        accepted_(submissions_.size()),
        recorder_(history, set_up) {
    for (const AdministrativeCall& call : administration_) {
      events_.push_back({.time = call.time, .administration = &call.request});
    }
    for (size_t turn = 0; turn < submissions_.size(); ++turn) Index(turn);
    NoteWaitsOfJobsLeftOut();
    std::ranges::stable_sort(events_, {}, &Event::time);
  }

  bool HasWork() const override { return next_ < events_.size() || unfinished_ > 0; }
  absl::Time NextCall() const override {
    return next_ < events_.size() ? events_[next_].time : absl::InfiniteFuture();
  }

  void MakeNextCall(Driver& driver) override {
    const Event& event = events_[next_++];
    if (event.administration != nullptr) {
      driver.Send(OtherRequest(), administrator_, *event.administration);
    } else if (event.release) {
      ReleaseHold(event.turn, driver);
    } else if (event.withdrawn != nullptr) {
      Withdraw(event.turn, *event.withdrawn, driver);
    } else {
      Submit(event.turn, driver);
    }
  }

  // A submission's request id is its turn, counted from 1.
  void Answered(RequestId request, const Reply& reply) override {
    if (request == OtherRequest()) return;
    const size_t turn = request.value() - 1;
    const std::vector<const Job*>& records = submissions_[turn].records;
    if (const auto* refusal = std::get_if<Refusal>(&reply)) {
      recorder_.Drop(ReasonOfRefusal(refusal->status),
                     std::ranges::count_if(records, ReallyStarted));
      return;
    }
    accepted_[turn] = std::get<SubmitReply>(reply).job;
    turns_[*accepted_[turn]] = turn;
    unfinished_ += std::ranges::count_if(records, ReallyStarted);
  }

  RunCourse Started(const Job& job) override {
    const Resubmission& submission = submissions_[TurnOf(job)];
    const Job& record = RecordOf(job);
    ScheduledJob entry = DescribeJob(record, history_->begin);
    const auto* finished = std::get_if<Finished>(&record.phase);
    const bool under_way = submission.kind == Resubmission::Kind::kUnderWay;
    if (under_way || !ReallyStarted(&record) || (finished != nullptr && finished->requeued)) {
      entry.role = ScheduledJob::Role::kBackground;
      // Of a job that really ran before or again, the wait belongs to another record.
      if (ReallyStarted(&record)) entry.submit = SummaryOf(job)->started - history_->begin;
    }
    recorder_.Started(job, std::move(entry));

    const absl::Duration limit = SummaryOf(job)->time_limit;
    if (!ReallyStarted(&record)) return {.length = limit};
    absl::Duration length = RunTime(record, history_->now);
    if (under_way) length -= submission.time - SummaryOf(record)->started;
    const Outcome* outcome = OutcomeOf(record);
    const bool failed = outcome != nullptr && outcome->state != JobState::kCompleted;
    return {.length = std::min(length, limit), .exit = {.code = failed || length > limit ? 1 : 0}};
  }

  void Ended(const Job& job) override {
    const bool ran = recorder_.Ended(job);
    if (std::get<Finished>(job.phase).requeued) return;
    const size_t turn = TurnOf(job);
    if (!ran) NoteWait(job, OutcomeOf(job)->ended);
    const auto count = [&](const Job& record) {
      if (!ReallyStarted(&record)) return;
      --unfinished_;
      if (!ran) recorder_.Drop(kNeverStarted, 1);
    };
    if (job.array && !job.array->index) {
      job.array->elements.ForEach([&](ArrayIndex index) { count(*elements_.at({turn, index})); });
    } else {
      count(RecordOf(job));
    }
    if (awaited_turns_.contains(turn)) ended_[turn].push_back(job);
  }

  Schedule Finish(Controller& core, const Driver& driver) && {
    const absl::Time now = driver.now();
    ForEachJobLeftWaiting(core, now, [&](const Job& job, Reason, absl::string_view words) {
      recorder_.Drop(NeverStarted(words), ElementCount(job));
      unfinished_ -= ElementCount(job);
      NoteWait(job, now);
    });
    recorder_.Drop(kNeverStarted, unfinished_);
    return std::move(recorder_).Finish(driver.power());
  }

 private:
  // A submission, its release, the cancelling of one of its records, or an administrator's request.
  struct Event {
    absl::Time time;
    size_t turn = 0;
    bool release = false;
    const Job* withdrawn = nullptr;
    const Request* administration = nullptr;
  };
  // What an id of history means in the replay.
  struct Target {
    size_t turn = 0;
    uint32_t component = 0;
    std::optional<ArrayIndex> element;
  };

  static bool ReallyStarted(const Job* record) { return SummaryOf(*record) != nullptr; }
  static bool WasHeld(const Resubmission& submission) {
    return submission.eligible > submission.time &&
           std::ranges::any_of(submission.records,
                               [](const Job* job) { return job->request->hold; });
  }
  RequestId OtherRequest() const { return RequestId(submissions_.size() + 1); }

  void Index(size_t turn) {
    const Resubmission& submission = submissions_[turn];
    events_.push_back({.time = submission.time, .turn = turn});
    if (WasHeld(submission)) {
      events_.push_back({.time = submission.eligible, .turn = turn, .release = true});
    }
    for (const DependencyTerm& term : submission.records.front()->dependencies.terms) {
      if (const auto target = targets_.find(term.job); target != targets_.end()) {
        awaited_turns_.insert(target->second.turn);
      }
    }
    uint32_t component = 0;
    for (const Job* record : submission.records) {
      if (submission.kind == Resubmission::Kind::kArray) {
        const ArrayPart& part = *record->array;
        if (part.index) elements_[{turn, *part.index}] = record;
        part.elements.ForEach([&](ArrayIndex index) { elements_[{turn, index}] = record; });
        targets_[record->id] = {.turn = turn, .element = part.index};
        targets_[part.array] = {.turn = turn};
      } else if (!record->array) {
        targets_[record->id] = {.turn = turn, .component = component++};
      }
      if (ReallyStarted(record)) continue;
      const Outcome* outcome = OutcomeOf(*record);
      const absl::Time end = outcome != nullptr ? outcome->ended : history_->now;
      events_.push_back(
          {.time = std::max(end, submission.time), .turn = turn, .withdrawn = record});
    }
  }

  size_t TurnOf(const Job& job) const {
    if (job.array) return turns_.at(job.array->array);
    return turns_.at(job.het ? job.het->leader : job.id);
  }

  // One that was held to the end is not submitted again, but it waited all the same.
  void NoteWaitsOfJobsLeftOut() {
    absl::flat_hash_set<const Job*> submitted;
    for (const Resubmission& submission : submissions_) {
      submitted.insert(submission.records.begin(), submission.records.end());
    }
    for (const Job& job : history_->jobs) {
      if (ReallyStarted(&job) || submitted.contains(&job)) continue;
      const Outcome* outcome = OutcomeOf(job);
      recorder_.Waited(DescribeJob(job, history_->begin),
                       outcome != nullptr ? outcome->ended : history_->now, ElementCount(job));
    }
  }

  void NoteWait(const Job& job, absl::Time until) {
    const Job& record = *submissions_[TurnOf(job)].records.front();
    recorder_.Waited(DescribeJob(record, history_->begin), until, ElementCount(job));
  }

  const Job& RecordOf(const Job& job) const {
    const size_t turn = TurnOf(job);
    if (job.array) return *elements_.at({turn, *job.array->index});
    return *submissions_[turn].records[job.het ? job.het->offset : 0];
  }

  // Unset if it names a job that the replay does not have. The core forgets what has ended, so that
  // is added to `ended`.
  std::optional<std::string> TermText(const DependencyTerm& term, std::vector<Job>& ended) const {
    if (term.kind == DependencyKind::kSingleton) return std::string(DependencyWord(term.kind));
    const auto found = targets_.find(term.job);
    if (found == targets_.end() || !accepted_[found->second.turn]) return std::nullopt;
    const Target& target = found->second;
    const std::optional<ArrayIndex> element = term.element ? term.element : target.element;
    if (element && !elements_.contains({target.turn, *element})) return std::nullopt;
    if (const auto records = ended_.find(target.turn); records != ended_.end()) {
      ended.insert(ended.end(), records->second.begin(), records->second.end());
    }
    std::string text = absl::StrCat(DependencyWord(term.kind), ":",
                                    accepted_[target.turn]->value() + target.component);
    if (element) absl::StrAppend(&text, "_", element->value());
    if (term.delay > absl::ZeroDuration()) {
      absl::StrAppend(&text, "+", absl::ToInt64Minutes(term.delay));
    }
    return text;
  }

  void Submit(size_t turn, Driver& driver) {
    const Resubmission& submission = submissions_[turn];
    const Job& record = *submission.records.front();
    SubmitRequest call{.components = RequestsOf(submission, *history_, *set_up_->config)};
    JobRequest& request = call.components.front();
    std::vector<std::string> terms;
    std::vector<Job> ended;
    if (submission.kind != Resubmission::Kind::kUnderWay && !record.dependencies.terms.empty()) {
      driver.Deliver();
      for (const DependencyTerm& term : record.dependencies.terms) {
        if (std::optional<std::string> text = TermText(term, ended)) terms.push_back(*text);
      }
    }
    const bool all_terms = terms.size() == record.dependencies.terms.size();
    if (all_terms || !record.dependencies.any) {
      request.dependency = absl::StrJoin(terms, record.dependencies.any ? "?" : ",");
    }
    // A hold or its dependencies explain why it became eligible late; otherwise a requeue does.
    request.hold = WasHeld(submission);
    const bool explained = request.hold || (all_terms && !terms.empty());
    if (!explained && submission.eligible > submission.time) {
      request.begin = std::max(request.begin.value_or(submission.eligible), submission.eligible);
    }
    driver.Send(RequestId(turn + 1), record.owner, std::move(call), std::move(ended));
  }

  void ReleaseHold(size_t turn, Driver& driver) {
    driver.Deliver();
    if (!accepted_[turn]) return;
    driver.Send(OtherRequest(), administrator_,
                JobActionRequest{.filter = {.ids = {{.id = *accepted_[turn]}}},
                                 .action = JobAction::kRelease});
  }

  void Withdraw(size_t turn, const Job& record, Driver& driver) {
    driver.Deliver();
    if (!accepted_[turn]) return;
    JobSelector job{.id = *accepted_[turn]};
    if (submissions_[turn].kind == Resubmission::Kind::kArray) {
      const ArrayPart& part = *record.array;
      job.elements = part.index ? IndexSet::Range(*part.index, *part.index) : part.elements;
    }
    driver.Send(OtherRequest(), record.owner, JobActionRequest{.filter = {.ids = {job}}});
  }

  const ClusterCopy* history_;
  const SetUp* set_up_;
  std::shared_ptr<const Identity> administrator_ =
      std::make_shared<const Identity>(Identity{.user = kReplayAdministrator});
  std::vector<AdministrativeCall> administration_;
  std::vector<Resubmission> submissions_;
  std::vector<Event> events_;
  size_t next_ = 0;
  absl::flat_hash_map<JobId, Target> targets_;
  absl::flat_hash_map<std::pair<size_t, ArrayIndex>, const Job*> elements_;  // By turn and index.
  absl::flat_hash_set<size_t> awaited_turns_;  // Those that some job depends on.

  std::vector<std::optional<JobId>> accepted_;  // By turn: the id in the replay.
  absl::flat_hash_map<JobId, size_t> turns_;
  absl::flat_hash_map<size_t, std::vector<Job>> ended_;  // By awaited turn.
  int64_t unfinished_ = 0;                               // Of the jobs that really started.
  RunRecorder recorder_;
};

}  // namespace

absl::StatusOr<Schedule> ReplayHistory(const ClusterCopy& history, const SetUp& set_up) {
  HistoryReplay replay(history, set_up);
  const absl::Time begin = std::min(replay.NextCall(), history.begin);
  ASSIGN_OR_RETURN(const std::unique_ptr<Controller> core,
                   MakeCore(history, set_up, {}, begin, AdministratorsIn(history)));
  Driver driver(*core, replay, begin);
  driver.Run();
  return std::move(replay).Finish(*core, driver);
}

}  // namespace hpcsched::sim
