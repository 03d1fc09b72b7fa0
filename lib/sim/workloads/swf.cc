#include "sim/workloads/swf.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "base/status_macros.h"
#include "sim/workloads/bounds.h"
#include "sim/workloads/job_log.h"

namespace hpcsched::sim {
namespace {

// Positions in a record, from 0.
enum SwfField : uint8_t {
  kSwfNumber = 0,
  kSwfSubmit = 1,
  kSwfRunTime = 3,
  kSwfAllocated = 4,
  kSwfRequested = 7,
  kSwfEstimate = 8,
  kSwfStatus = 10,
  kSwfUser = 11,
  kSwfGroup = 12,
  kSwfProgram = 13,
  kSwfFieldCount = 18,
};

using SwfRecord = std::array<double, kSwfFieldCount>;

// Takes the next word off `line`; empty at its end.
inline absl::string_view TakeSwfWord(absl::string_view& line) {
  // As absl::ascii_isspace, for less than a call.
  const auto is_space = [](char c) { return c <= ' ' && (c == ' ' || (c >= '\t' && c <= '\r')); };
  size_t begin = 0;
  while (begin < line.size() && is_space(line[begin])) ++begin;
  size_t end = begin;
  while (end < line.size() && !is_space(line[end])) ++end;
  const absl::string_view word(line.data() + begin, end - begin);
  line.remove_prefix(end);
  return word;
}

class SwfReader {
 public:
  explicit SwfReader(TraceLines lines) : lines_(lines) {}

  absl::StatusOr<Workload> Read() && {
    log_.Expect(lines_.CountAtLeast((2 * kSwfFieldCount) - 1));
    while (const std::optional<absl::string_view> next = lines_.Next()) {
      const absl::string_view line = absl::StripAsciiWhitespace(*next);
      if (line.front() == ';' || line.front() == '#') {
        RETURN_IF_ERROR(ReadComment(line.substr(1)));
      } else {
        ASSIGN_OR_RETURN(const SwfRecord record, ReadRecord(line.substr(0, line.find(';'))));
        RETURN_IF_ERROR(AddRecord(record));
      }
    }
    RETURN_IF_ERROR(AddJobsOfParts());
    if (rounded_) log_.Note("times with fractions are rounded up to seconds");
    Workload workload = std::move(log_).Finish();
    if (const std::optional<int> size = processors_ ? processors_ : nodes_) {
      workload.machine = Machine{.cpus_per_node = *size};
    }
    return workload;
  }

 private:
  absl::Status ReadComment(absl::string_view comment) {
    std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(comment, absl::MaxSplits(':', 1));
    const absl::string_view key = absl::StripAsciiWhitespace(parts.first);
    const bool is_processors = absl::EqualsIgnoreCase(key, "MaxProcs");
    if (!is_processors && !absl::EqualsIgnoreCase(key, "MaxNodes")) return absl::OkStatus();
    const absl::string_view word = TakeSwfWord(parts.second);
    const std::optional<double> size = ParseTraceNumber(word);
    if (size && *size >= 1 && *size <= kMaxMachineCpus && *size == std::floor(*size)) {
      (is_processors ? processors_ : nodes_) = static_cast<int>(*size);
    } else if (is_processors && size != -1) {
      return lines_.Damaged(absl::StrCat("MaxProcs is ", Excerpt(word),
                                         ", not a whole number from 1 to ", kMaxMachineCpus));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<SwfRecord> ReadRecord(absl::string_view line) {
    SwfRecord record{};
    size_t count = 0;
    for (absl::string_view word = TakeSwfWord(line); !word.empty(); word = TakeSwfWord(line)) {
      if (++count > record.size()) continue;
      const std::optional<double> number = ParseTraceNumber(word);
      if (!number) {
        return lines_.Damaged(absl::StrCat(
            "field ", count, " is ", Excerpt(word), ", not a number",
            width_ ? ""
                   : "; a trace is SWF, the output of sacct -P with its header line, a workload "
                     "of Batsim, or a CSV whose columns --columns names"));
      }
      record.at(count - 1) = *number;
    }
    // Some logs add fields of their own, but then to every record.
    if (!width_) width_ = std::max(count, record.size());
    if (count != *width_) {
      return lines_.Damaged(absl::StrCat("the record has ", count, " fields, not ", *width_));
    }
    for (const size_t field : {kSwfNumber, kSwfSubmit, kSwfRunTime, kSwfEstimate}) {
      if (std::abs(record.at(field)) > kMaxTraceSeconds) {
        return lines_.Damaged(absl::StrCat("field ", field + 1, " is beyond ", kMaxTraceSeconds));
      }
    }
    return record;
  }

  absl::Duration WholeSeconds(double seconds) {
    rounded_ = rounded_ || seconds != std::ceil(seconds);
    return absl::Seconds(static_cast<int64_t>(std::ceil(seconds)));
  }

  // A job that was swapped out or checkpointed has a record for each part, with a status from 2 to
  // 4, and should have one for the whole.
  absl::Status AddRecord(const SwfRecord& record) {
    const auto number = static_cast<int64_t>(record[kSwfNumber]);
    if (record[kSwfStatus] < 2 || record[kSwfStatus] > 4) {
      whole_jobs_.push_back(number);
      return AddJob(record);
    }
    const auto [sum, added] = parts_.try_emplace(number, record);
    if (!added) {
      sum->second[kSwfRunTime] =
          std::max(sum->second[kSwfRunTime], 0.0) + std::max(record[kSwfRunTime], 0.0);
    }
    return absl::OkStatus();
  }

  absl::Status AddJobsOfParts() {
    if (parts_.empty()) return absl::OkStatus();
    log_.Note(absl::StrCat(parts_.size(), parts_.size() == 1 ? " job is" : " jobs are",
                           " recorded in parts; each runs once, in one piece"));
    for (const int64_t number : whole_jobs_) parts_.erase(number);
    for (const auto& [number, sum] : parts_) RETURN_IF_ERROR(AddJob(sum));
    return absl::OkStatus();
  }

  absl::Status AddJob(const SwfRecord& record) {
    const double size = record[kSwfRequested] > 0 ? record[kSwfRequested] : record[kSwfAllocated];
    if (record[kSwfSubmit] < 0) {
      log_.Drop("no submit time");
      return absl::OkStatus();
    }
    if (size > 0 && size != std::floor(size)) {
      return lines_.Damaged(absl::StrCat("the size is ", size, ", not a whole number"));
    }
    const auto count = [](double value) {
      return static_cast<int>(std::clamp<double>(value, 0, INT32_MAX));
    };
    const auto label = [&](absl::string_view word, SwfField field) {
      return record.at(field) < 0 ? "" : absl::StrCat(word, count(record.at(field)));
    };
    const absl::Status added =
        log_.Add({.id = absl::StrCat(static_cast<int64_t>(record[kSwfNumber])),
                  .submit = WholeSeconds(record[kSwfSubmit]),
                  .run_time = WholeSeconds(record[kSwfRunTime]),
                  .time_limit = WholeSeconds(record[kSwfEstimate]),
                  .cpus = count(size),
                  .user = UserId(count(record[kSwfUser])),
                  .name = label("program", kSwfProgram),
                  .account = label("group", kSwfGroup)});
    return added.ok() ? added : lines_.Damaged(added.message());
  }

  TraceLines lines_;
  JobLog log_;
  std::vector<int64_t> whole_jobs_;
  std::map<int64_t, SwfRecord> parts_;  // The first of each job, with the run time of all.
  std::optional<int> processors_;
  std::optional<int> nodes_;
  std::optional<size_t> width_;
  bool rounded_ = false;
};

}  // namespace

absl::StatusOr<Workload> ParseSwf(TraceLines lines) { return SwfReader(lines).Read(); }

}  // namespace hpcsched::sim
