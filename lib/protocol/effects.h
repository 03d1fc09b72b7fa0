// What the controller's core hands its driver: first what to store, then what to send.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "config/settings.h"
#include "model/accounts.h"
#include "model/grant.h"
#include "model/job.h"
#include "model/node_status.h"
#include "model/reservation.h"
#include "protocol/node.h"
#include "protocol/requests.h"

namespace hpcsched {

// One connection, of a client or a node. The driver never reuses one.
using PeerId = StrongId<struct PeerIdTag, uint64_t>;

// The stored state that belongs to no job or node.
struct ClusterRecord {
  std::optional<JobId> last_job;
  std::vector<Reservation> reservations;
  // Made with scontrol since the last reconfigure, and applied again after a restart.
  std::vector<EditPartitionRequest> partition_edits;
  std::vector<UpdateNodesRequest> node_edits;
  bool copied = false;  // The store has been through a backup or a move.
  // Set in a copy of the store that the cluster may have moved on from since that time.
  std::optional<absl::Time> backed_up;
  // The runs of such a copy whose first node has not said yet whether it still has them. In order.
  std::vector<RunId> unconfirmed_runs;
  std::optional<SuspendExclusions> suspend_exclusions{};  // As scontrol has changed them.
};

enum class HookKind { kProlog, kEpilog };

// Run PrologSlurmctld, and call HookFinished; or run EpilogSlurmctld, which nothing waits for.
struct HookCall {
  HookKind kind = HookKind::kProlog;
  RunFacts facts;
  std::optional<Outcome> outcome;
  ExitStatus worst_step_exit;
  uint64_t number = 0;  // From 1. The driver sets it when it stores an epilog.
};

enum class PowerProgram { kResume, kSuspend, kResumeFail };

// A job that nodes are powered up for.
struct ResumedJob {
  JobId id;
  std::shared_ptr<const JobRequest> request;
  std::string partition;
  Sharing sharing = Sharing::kDefault;  // Its partition may have made it exclusive.
  std::string allocated;
  std::string resumed;  // Those of them that this call names.
};

// Run that program. Call PowerProgramBegun once it runs, and PowerProgramEnded.
struct PowerCall {
  PowerProgram program = PowerProgram::kResume;
  std::string node_list;
  std::vector<ResumedJob> jobs;
};

// For MailProg.
struct Mail {
  JobId job;
  UserId user;
  std::string recipients;  // Joined by commas.
  std::string subject;
  std::vector<std::string> environment;
  // The driver sets these two when it stores the message.
  uint64_t number = 0;  // From 1, and rising.
  absl::Time queued;
};

// A new job's script: its own, or else that of the array's record from which it was split.
struct NewScript {
  JobId job;
  std::variant<std::shared_ptr<const BatchScript>, JobId> source;
};

// One transaction. Each record replaces the one with its key.
struct Changes {
  // By id and run number, in order, and without their steps. An earlier run's record stays as
  // history.
  std::vector<Job> jobs;
  // These three come with their jobs' records.
  std::vector<NewScript> scripts;
  std::vector<Step> running_steps;  // Those that changed.
  std::vector<std::pair<RunId, StepId>> ended_steps;
  std::vector<StepRecord> steps;  // By run and id. Only history reads them.
  std::vector<JobId> purged;      // Now history alone: not to be loaded again.
  std::vector<Job> amended;  // Runs that are history alone. Any that history has lost is left out.
  std::vector<NodeRecord> nodes;  // By name.
  std::optional<JobId> last_job;  // Updates that field of the cluster's record.
  std::optional<ClusterRecord> cluster;
  std::vector<AccountingRecord> accounting;
  std::vector<std::string> accounting_removed;  // Keys. None is also in `accounting`.
  std::vector<Mail> mail;
  std::vector<uint64_t> mail_removed;  // Numbers.
  std::vector<HookCall> epilogs;
  std::vector<uint64_t> epilogs_removed;  // Numbers.
  // The driver makes these two from Effects::events.
  std::vector<std::shared_ptr<const EventPage>> events;
  std::optional<EventCursor> drop_events_through;
  // History loses the jobs that have left memory and ended before this, perhaps over several
  // commits.
  std::optional<absl::Time> purge_before;
  // The same for the environments alone, for transactions, and for the periods that sacctmgr lists
  // as events. The driver sets these.
  std::optional<absl::Time> purge_environments_before;
  std::optional<absl::Time> purge_transactions_before;
  std::optional<absl::Time> purge_periods_before;
  std::vector<Transaction> transactions;
  std::vector<RecordedPeriod> periods;  // By number.
  std::vector<Job> imported;            // Runs that go straight to history.
  std::vector<ImportMark> import_marks;
  Crontabs crontabs{};                       // A null one is removed.
  std::vector<std::string> nodes_removed{};  // By name, before `nodes` are written.

  bool empty() const {
    return jobs.empty() && steps.empty() && purged.empty() && amended.empty() && nodes.empty() &&
           !last_job && !cluster && accounting.empty() && accounting_removed.empty() &&
           mail.empty() && mail_removed.empty() && epilogs.empty() && epilogs_removed.empty() &&
           events.empty() && crontabs.empty() && !purge_before && !purge_environments_before &&
           !purge_transactions_before && !purge_periods_before && transactions.empty() &&
           periods.empty() && imported.empty() && import_marks.empty() && nodes_removed.empty();
  }
};

// What a controller starts from.
struct StoredState {
  ClusterRecord cluster;
  // The last run of each that is not purged, by id, with its steps. A deque frees its memory as
  // the core takes them, so a deep queue is never held twice.
  std::deque<Job> jobs;
  std::vector<NodeRecord> nodes;
  std::vector<AccountingRecord> accounting;
  // The programs that the driver has yet to run, by number.
  std::vector<Mail> mail;
  std::vector<HookCall> epilogs;
  EventCursor last_event;
  std::vector<RecordedPeriod> open_periods;
  uint64_t last_period = 0;
  std::vector<Crontab> crontabs{};
};

struct ReplyTo {
  PeerId peer;
  RequestId request;
  Reply reply;
};
// The driver calls `make` once, on any thread, and sends what it gives.
struct LateReply {
  PeerId peer;
  RequestId request;
  UserId user;
  std::function<Reply()> make;
};
struct NoticeTo {
  PeerId peer;
  Notice notice;
};
// Replies and notices keep their order.
using ClientMessage = std::variant<ReplyTo, NoticeTo>;

struct UpdateTo {
  PeerId peer;
  NodeUpdate update;
};

struct LogLine {
  LogLevel level = LogLevel::kInfo;
  std::string text;
};

// Nothing else in it may be acted on until `changes`, and all earlier ones, are committed.
struct Effects {
  Changes changes;
  std::vector<ClientMessage> to_clients;
  std::vector<LateReply> late_replies;
  std::vector<UpdateTo> to_nodes;
  std::vector<PeerId> disconnect;
  std::vector<HookCall> hooks;
  std::vector<Mail> mail;
  std::vector<ClusterEvent> events;  // In order, and without their cursors.
  std::vector<LogLine> log;
  // For a simulator: the records as they were when a run began, and when it ended.
  std::vector<std::shared_ptr<const Job>> started;
  std::vector<std::shared_ptr<const Job>> ended;
  bool shut_down = false;
  bool step_down = false;  // The driver is to let a standby lead, and become one.
  std::vector<PowerCall> power;
};

}  // namespace hpcsched
