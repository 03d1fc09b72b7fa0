#include "store/jobs.h"

#include <algorithm>
#include <array>
#include <future>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "model/common_parts.h"
#include "store/format.h"
#include "store/kept_texts.h"
#include "store/run_spans.h"
#include "store/scan_ahead.h"

namespace hpcsched::store {
namespace {

// Reading all of a deep queue's environments would take minutes. The others are checked as they are
// read, before their jobs start.
constexpr size_t kMostTextBytesChecked = size_t{128} << 20;

// Fewer are not worth a second connection.
constexpr int64_t kLeastJobsForTwoReaders = 1000;
// More than the finished jobs that the controller remembers, so only a deep queue has more.
constexpr size_t kMostRememberedArguments = 100'000;

// Null for none.
ScriptPtr ScriptWith(const SharedStrings& arguments) {
  if (arguments.empty()) return nullptr;
  return std::make_shared<const BatchScript>(BatchScript{.arguments = arguments.list()});
}

SqlValue FamilyOf(const Job& job) {
  if (job.array) return int64_t{job.array->array.value()};
  if (job.het) return int64_t{job.het->leader.value()};
  return {};
}

SqlValue ElementOf(const Job& job) {
  if (job.array && job.array->index) return int64_t{job.array->index->value()};
  return {};
}

SqlValue EndOf(const Job& job) {
  const auto* finished = std::get_if<Finished>(&job.phase);
  if (finished == nullptr) return {};
  return absl::ToUnixSeconds(finished->outcome.ended);
}

int64_t EndOrZero(const Job& job) {
  return OutcomeOf(job) != nullptr ? absl::ToUnixSeconds(OutcomeOf(job)->ended) : 0;
}

// Only for the job whose id the submitter was given.
SqlValue RequestOf(const Job& job) {
  if (SubmissionOf(job) != job.id) return {};
  return KeyOf(job.created_by);
}

absl::Status MoveToHistory(Database& database, JobId first, JobId last) {
  static constexpr std::array kStatements = {
      "INSERT INTO runs SELECT run, family, owner, submitted, ended, request, element FROM "
      "live_runs"
      " WHERE run BETWEEN ?1 AND ?2",
      "INSERT INTO run_records SELECT run, r.record, s.record FROM live_runs r"
      " JOIN submissions s ON s.id = submission WHERE run BETWEEN ?1 AND ?2",
      "INSERT INTO unpaged_runs SELECT run FROM live_runs WHERE run BETWEEN ?1 AND ?2",
      "DELETE FROM live_runs WHERE run BETWEEN ?1 AND ?2"};
  for (const char* sql : kStatements) {
    RETURN_IF_ERROR(database.Run(sql, {KeyOf(RunId{.job = first}), LastKeyOf(last)}));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status LiveJobs::RetainTexts(const StoredScript& script) {
  RETURN_IF_ERROR(texts_.Retain(script.text));
  return texts_.Retain(script.environment);
}

absl::Status LiveJobs::LoadScript(const StoredScript& script) {
  RETURN_IF_ERROR(texts_.RetainLoaded(script.text));
  return texts_.RetainLoaded(script.environment);
}

struct LiveJobs::LoadedSubmission {
  int64_t key = 0;
  std::shared_ptr<const Identity> owner;
  SharedRequest request;
  bool has_arguments = false;
};

// In the order of their keys. It touches only `submissions_`.
absl::StatusOr<std::vector<LiveJobs::LoadedSubmission>> LiveJobs::LoadSubmissions(
    Database& database) {
  std::vector<LoadedSubmission> submissions;
  CommonParts common;
  const auto decode = [&](int64_t key, absl::string_view body) -> absl::Status {
    Submission read;
    RETURN_IF_ERROR(UnpackInto(body, read));
    LoadedSubmission& loaded = submissions.emplace_back(
        LoadedSubmission{.key = key,
                         .owner = std::move(read.owner),
                         .has_arguments = read.script && !read.script->arguments.empty()});
    common.Share(loaded.owner, loaded.request);
    // The codec has just made it, and not as a constant.
    if (read.request)
      loaded.request = common.Pack(std::const_pointer_cast<JobRequest>(std::move(read.request)));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(submissions_.Load(database, decode));
  return submissions;
}

// As yet without their submissions.
absl::StatusOr<std::deque<Job>> LiveJobs::LoadRuns(Database& database) {
  RETURN_IF_ERROR(texts_.LoadSome(database, kMostTextBytesChecked));
  struct LoadedRun {
    RunId id;
    int64_t submission = 0;
    std::optional<StoredScript> script;
  };
  std::vector<LoadedRun> runs;
  std::deque<Job> jobs;
  const auto load = [&](const Row& row) -> absl::StatusOr<bool> {
    const int64_t id = JobNumberOf(row.Integer(0));
    if (!jobs.empty() && jobs.back().id.value() == id) jobs.pop_back();
    // In place, since moving a million of these takes most of a second.
    Job& job = jobs.emplace_back();
    absl::Status read = DecodeCheckedInto(row.Bytes(4), job);
    if (job.id.value() != id) read.Update(absl::DataLossError("it has another job's record"));
    if (!read.ok()) return DamagedJob(database, id, read);
    runs.push_back({.id = job.run_id(), .submission = row.Integer(3)});
    if (!row.IsNull(1))
      runs.back().script = StoredScript{row.Integer(1), row.Integer(2), EndOrZero(job)};
    return true;
  };
  RETURN_IF_ERROR(ScanAhead(
      database, "SELECT run, script, environment, submission, record FROM live_runs ORDER BY run",
      load));
  // Only now, so that the jobs lie side by side, and the core can use their memory again.
  for (const LoadedRun& run : runs) {
    runs_.try_emplace(runs_.end(), run.id, StoredSubmission{.key = run.submission});
    const size_t known = jobs_.size();
    std::optional<StoredScript>& script =
        jobs_.try_emplace(jobs_.end(), run.id.job, run.script)->second;
    if (!script || !run.script) continue;
    script->ended = run.script->ended;
    if (const absl::Status read = jobs_.size() > known ? LoadScript(*script) : absl::OkStatus();
        !read.ok())
      return database.Damaged(
          absl::StrCat("the script of job ", run.id.job.value(), ": ", read.message()));
  }
  return jobs;
}

absl::Status LiveJobs::GiveSubmissions(const Database& database,
                                       const std::vector<LoadedSubmission>& submissions,
                                       std::deque<Job>& jobs) {
  auto run = runs_.begin();
  auto job = jobs.begin();
  for (auto& [id, script] : jobs_) {
    for (; run != runs_.end() && run->first.job == id; ++run) {
      StoredSubmission& stored = run->second;
      if (const absl::Status sound = submissions_.Retain(stored.key); !sound.ok())
        return DamagedJob(database, id.value(), sound);
      const LoadedSubmission& loaded =
          *std::ranges::lower_bound(submissions, stored.key, {}, &LoadedSubmission::key);
      job->owner = loaded.owner;
      job->request = loaded.request;
      stored.request = loaded.request.identity();
      if (script) script->has_arguments = loaded.has_arguments;
    }
    ++job;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::deque<Job>> LiveJobs::Load(Database& database, const Backend* readers) {
  ASSIGN_OR_RETURN(const std::optional<int64_t> expected,
                   database.FindInteger("SELECT live_jobs FROM store"));
  const bool is_shared = readers != nullptr && expected >= kLeastJobsForTwoReaders;
  std::vector<LoadedSubmission> submissions;
  const auto load_from = [&](Database& source) -> absl::Status {
    ASSIGN_OR_RETURN(submissions, LoadSubmissions(source));
    return absl::OkStatus();
  };
  std::future<absl::Status> aside =
      std::async(is_shared ? std::launch::async : std::launch::deferred, [&]() -> absl::Status {
        if (!is_shared) return load_from(database);
        ASSIGN_OR_RETURN(const std::unique_ptr<Database> second, readers->OpenReader());
        return second->Read([&] { return load_from(*second); });
      });
  ASSIGN_OR_RETURN(std::deque<Job> jobs, LoadRuns(database));
  RETURN_IF_ERROR(aside.get());
  RETURN_IF_ERROR(GiveSubmissions(database, submissions, jobs));
  if (std::ssize(jobs) != expected) {
    return database.Damaged(absl::StrCat("it lists ", jobs.size(), " live jobs, and should have ",
                                         expected.value_or(0)));
  }
  RETURN_IF_ERROR(parts_.Load(database, jobs));
  return jobs;
}

absl::StatusOr<SharedStrings> LiveJobs::ArgumentsOf(Database& database, JobId job) {
  const std::optional<StoredScript>& script = jobs_.at(job);
  if (!script || !script->has_arguments) return SharedStrings();
  if (const auto known = arguments_.find(job); known != arguments_.end()) return known->second;
  Submission submission;
  RETURN_IF_ERROR(database.ForEachRow(
      "SELECT record FROM submissions WHERE id = ?1", {runs_.lower_bound({.job = job})->second.key},
      [&](const Row& row) -> absl::StatusOr<bool> {
        ASSIGN_OR_RETURN(submission,
                         DecodeChecked<Submission>(database, row.Bytes(0), "job ", job.value()));
        return false;
      }));
  if (!submission.script)
    return DamagedJob(database, job.value(), absl::DataLossError("its arguments are missing"));
  if (arguments_.size() < kMostRememberedArguments) arguments_[job] = submission.script->arguments;
  return submission.script->arguments;
}

absl::StatusOr<int64_t> LiveJobs::AddText(Database& database, BatchScript part,
                                          LatestText& latest) {
  if (part == latest.part && texts_.Retain(latest.key).ok()) return latest.key;
  ASSIGN_OR_RETURN(latest.key, texts_.Add(database, EncodeWithChecksum(part)));
  latest.part = std::move(part);
  return latest.key;
}

absl::Status LiveJobs::AddScript(Database& database, const NewScript& script) {
  StoredScript stored;
  if (const auto* source = std::get_if<JobId>(&script.source)) {
    stored = *jobs_.at(*source);
    RETURN_IF_ERROR(RetainTexts(stored));
    ASSIGN_OR_RETURN(SharedStrings arguments, ArgumentsOf(database, *source));
    if (stored.has_arguments) arguments_[script.job] = std::move(arguments);
  } else {
    // A new member stops the build here, rather than being lost.
    const auto& [text, arguments, environment, limits, umask, login] =
        *std::get<ScriptPtr>(script.source);
    ASSIGN_OR_RETURN(stored.text, AddText(database, {.text = text}, latest_text_));
    ASSIGN_OR_RETURN(
        stored.environment,
        AddText(database,
                {.environment = environment, .limits = limits, .umask = umask, .login = login},
                latest_environment_));
    stored.has_arguments = !arguments.empty();
    if (stored.has_arguments) arguments_[script.job] = arguments;
  }
  jobs_[script.job] = stored;
  return absl::OkStatus();
}

absl::Status LiveJobs::Write(Database& database, const Job& job) {
  std::optional<StoredScript>& script = jobs_[job.id];
  if (script) script->ended = std::max(script->ended, EndOrZero(job));
  auto run = runs_.find(job.run_id());
  if (const auto identity = job.request.identity();
      run == runs_.end() || run->second.request != identity) {
    ASSIGN_OR_RETURN(const SharedStrings arguments, ArgumentsOf(database, job.id));
    run = runs_.try_emplace(job.run_id()).first;
    StoredSubmission& stored = run->second;
    const StoredSubmission old = std::exchange(stored, {.request = identity});
    const Submission submission{job.owner, job.request.Unpacked(), ScriptWith(arguments)};
    ASSIGN_OR_RETURN(stored.key, submissions_.Add(database, EncodeWithChecksum(submission)));
    if (old.request) RETURN_IF_ERROR(submissions_.Release(database, old.key));
    if (arguments_.size() > kMostRememberedArguments) arguments_.erase(job.id);
  }
  ASSIGN_OR_RETURN(const std::string record, parts_.Write(database, job));
  return database.Run(
      "INSERT INTO live_runs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT "
      "(run)"
      " DO UPDATE SET submitted = ?4, ended = ?5, record = ?9, submission = ?10, element = ?11",
      {KeyOf(job.run_id()), FamilyOf(job), int64_t{job.owner->user.value()},
       absl::ToUnixSeconds(job.submitted), EndOf(job), RequestOf(job),
       script ? script->text : SqlValue(), script ? script->environment : SqlValue(), record,
       run->second.key, ElementOf(job)});
}

absl::Status LiveJobs::KeepScriptsOf(Database& database, const std::vector<JobId>& jobs) {
  std::vector<LeavingScript> scripts;
  for (const JobId job : jobs) {
    const auto entry = jobs_.find(job);
    const auto next = runs_.upper_bound({job, RunNumber(UINT32_MAX)});
    if (entry == jobs_.end() || next == runs_.begin() || std::prev(next)->first.job != job)
      continue;
    if (const std::optional<StoredScript>& script = entry->second) {
      ASSIGN_OR_RETURN(const SharedStrings arguments, ArgumentsOf(database, job));
      scripts.push_back({std::prev(next)->first, script->ended, script->text, script->environment,
                         ScriptWith(arguments)});
    }
  }
  return KeepScripts(database, scripts);
}

absl::Status LiveJobs::Forget(Database& database, std::vector<JobId> jobs) {
  std::ranges::sort(jobs);
  RETURN_IF_ERROR(KeepScriptsOf(database, jobs));
  const auto has_gap = [](JobId one, JobId next) { return one.next() != next; };
  for (auto first = jobs.begin(); first != jobs.end();) {
    const auto last = std::adjacent_find(first, jobs.end(), has_gap);
    const auto end = last == jobs.end() ? last : last + 1;
    RETURN_IF_ERROR(MoveToHistory(database, *first, *(end - 1)));
    first = end;
  }
  RETURN_IF_ERROR(AddToSpans(database, jobs));
  for (const JobId job : jobs) {
    arguments_.erase(job);
    if (const auto entry = jobs_.extract(job); entry && entry.mapped()) {
      RETURN_IF_ERROR(texts_.Release(database, entry.mapped()->text));
      RETURN_IF_ERROR(texts_.Release(database, entry.mapped()->environment));
    }
    for (auto run = runs_.lower_bound({.job = job}); run != runs_.end() && run->first.job == job;
         run = runs_.erase(run)) {
      RETURN_IF_ERROR(submissions_.Release(database, run->second.key));
    }
  }
  return absl::OkStatus();
}

absl::Status AmendHistory(Database& database, Job job) {
  const Submission submission{std::exchange(job.owner, {}), std::exchange(job.request, {})};
  return database.Run(
      "UPDATE run_records SET record = ?2, submission = ?3 WHERE run = ?1",
      {KeyOf(job.run_id()), EncodeWithChecksum(job), EncodeWithChecksum(submission)});
}

absl::Status AddToHistory(Database& database, Job job) {
  const int64_t key = KeyOf(job.run_id());
  RETURN_IF_ERROR(
      database.Run("INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5, NULL, ?6) ON CONFLICT DO NOTHING",
                   {key, FamilyOf(job), int64_t{job.owner->user.value()},
                    absl::ToUnixSeconds(job.submitted), EndOf(job), ElementOf(job)}));
  const Submission submission{std::exchange(job.owner, {}), std::exchange(job.request, {})};
  RETURN_IF_ERROR(database.Run("INSERT INTO run_records VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
                               {key, EncodeWithChecksum(job), EncodeWithChecksum(submission)}));
  RETURN_IF_ERROR(AddToSpans(database, {&job.id, 1}));
  return database.Run("INSERT INTO unpaged_runs VALUES (?1) ON CONFLICT DO NOTHING", {key});
}

absl::Status SplitLiveJobs(Database& database) {
  SharedRecords submissions(kSubmissionsTable);
  RunParts parts;
  return database.Scan(
      "SELECT run, record FROM live_runs ORDER BY run", {},
      [&](const Row& row) -> absl::StatusOr<bool> {
        const int64_t run = row.Integer(0);
        const absl::StatusOr<JobMessages> messages = VerifyJob(row.Bytes(1), "");
        Job job;
        const absl::Status read =
            messages.ok() ? UnpackInto(messages->state, job) : messages.status();
        if (!read.ok()) return DamagedJob(database, JobNumberOf(run), read);
        ASSIGN_OR_RETURN(
            const int64_t key,
            submissions.Add(database, WithChecksum(std::string(messages->submission))));
        ASSIGN_OR_RETURN(const std::string record, parts.Write(database, std::move(job)));
        RETURN_IF_ERROR(
            database.Run("UPDATE live_runs SET submission = ?2, record = ?3 WHERE run = ?1",
                         {run, key, record}));
        return true;
      });
}

}  // namespace hpcsched::store
