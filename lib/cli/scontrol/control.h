// scontrol's commands. Each takes the words after its keyword and returns the exit status.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "cli/scontrol/words.h"
#include "cli/views/text.h"
#include "cli/views/view.h"

namespace hpcsched::cli::views {

struct ControlOptions {
  bool one_line = false;
  bool details = false;
  bool hidden = false;
  bool future = false;
  bool quiet = false;
  bool verbose = false;
  std::optional<DataSyntax> syntax;
  std::optional<std::string> user;  // --uid
};

inline constexpr absl::string_view kInvalidUser = "Invalid user id";

// Where a change is not the caller's to make, Slurm's line is `denial`. Other failures stay.
absl::Status AsDenial(const absl::Status& failure, absl::string_view denial = kInvalidUser);

struct Control {
  View& view;
  ControlOptions options;
  bool quit = false;

  Record NewRecord() { return {view.out, options.one_line}; }
  // A record with the rows of a field table, for the caller to end.
  template <typename Rows, typename Line>
  Record Shown(const Rows& rows, const Line& line) {
    Record record = NewRecord();
    ShowRecord(rows, line, options.details, view.display, record);
    return record;
  }
  // Says, unless quiet, that there is nothing to show.
  int SayNothing(absl::string_view message, int status = 0);
  // After -v: when the records that follow were read, and how many the controller has.
  void CountRecords(absl::Time read, size_t count);
  // For a key that the update lacks, or that has no value.
  int RefuseKey(const KeyedValue& given, absl::string_view cause = "");
  // "`what`: " and the failure.
  int Complain(absl::string_view what, const absl::Status& failure);
  // Sends a request that is answered by DoneReply. `denial` is as for AsDenial.
  int Change(absl::string_view what, Request request, absl::string_view denial = kInvalidUser);
};

int Show(Control& control, Words words);
int ShowJobs(Control& control, Words words);
int ShowResources(Control& control, Words words);
int ShowSteps(Control& control, Words words);
int ShowNodes(Control& control, Words words);
int ShowPartitions(Control& control, Words words);
int ShowReservations(Control& control, Words words);
int ShowCompleting(Control& control, Words words);
int ShowLimits(Control& control, Words words);
int PrintToken(Control& control, Words words);
int Ping(Control& control, Words words);

int ActOnJobs(Control& control, JobAction action, Words words);
int Notify(Control& control, Words words);
int WaitForJob(Control& control, Words words);
// Reports each job that failed as Slurm does.
int ReportJobs(Control& control, const JobFilter& filter, const absl::StatusOr<JobsReply>& reply,
               absl::string_view denial = kInvalidUser);

int UpdateJobs(Control& control, std::span<const KeyedValue> assignments);
int UpdateSteps(Control& control, std::span<const KeyedValue> assignments);
int UpdateNodes(Control& control, std::span<const KeyedValue> assignments);
int CreateNodes(Control& control, std::span<const KeyedValue> assignments);
int DeleteNodes(Control& control, std::span<const KeyedValue> assignments);
int EditPartition(Control& control, Edit edit, std::span<const KeyedValue> assignments);
int EditReservation(Control& control, Edit edit, std::span<const KeyedValue> assignments);

int RebootNodes(Control& control, Words words);
int CancelReboot(Control& control, Words words);
int PowerNodes(Control& control, Words words);
int UpdateSuspendExclusions(Control& control, std::span<const KeyedValue> assignments);
int SetDebugLevel(Control& control, Words words);
int SetDebugFlags(Control& control, Words words);
int SetSchedulerLog(Control& control, Words words);
int SetDampening(Control& control, Words words);
int TakeOver(Control& control, Words words);

int Write(Control& control, Words words);
int ListPids(Control& control, Words words);
int ListJobs(Control& control, Words words);
int ListJobOwners(Control& control, Words words);
int ListSteps(Control& control, Words words);
int ShowNodeDaemon(Control& control, Words words);
int PidInfo(Control& control, Words words);
int ExplainErrorNumber(Control& control, Words words);

}  // namespace hpcsched::cli::views
