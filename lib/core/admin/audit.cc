#include "core/admin/audit.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/duration.h"
#include "base/moment.h"
#include "base/printable.h"
#include "base/size.h"
#include "core/accounts/accounts.h"
#include "core/accounts/authority.h"
#include "core/state/records.h"
#include "hpcsched/hostlist.h"
#include "view/jobs/request_field.h"

namespace hpcsched::core {
namespace {

constexpr size_t kMaxAuditedBytes = 16 << 10;

// KEY=VALUE words.
class AuditWords {
 public:
  explicit AuditWords(const Audit& audit) : zone_(audit.state.options.zone) {}

  template <typename T>
  AuditWords& Add(absl::string_view key, const T& value) {
    const std::string text = TextOf(value);
    const absl::string_view quote = absl::StrContains(text, ' ') ? "'" : "";
    absl::StrAppend(&text_, text_.empty() ? "" : " ", key, "=", quote, text, quote);
    return *this;
  }
  // Unless it is unset, empty or false.
  template <typename T>
  AuditWords& Given(absl::string_view key, const T& value) {
    if constexpr (requires { value.empty(); }) {
      return value.empty() ? *this : Add(key, value);
    } else {
      return value ? Add(key, value) : *this;
    }
  }
  AuditWords& AddAll(const std::vector<Setting>& settings) {
    for (const Setting& setting : settings) Add(setting.key, setting.value);
    return *this;
  }
  const std::string& text() const { return text_; }

 private:
  static std::string TextOf(absl::string_view text) { return std::string(text); }
  static std::string TextOf(bool flag) { return flag ? "YES" : "NO"; }
  static std::string TextOf(int number) { return absl::StrCat(number); }
  static std::string TextOf(uint32_t number) { return absl::StrCat(number); }
  template <typename Tag>
  static std::string TextOf(StrongId<Tag, uint32_t> id) {
    return absl::StrCat(id.value());
  }
  static std::string TextOf(Megabytes size) { return FormatMegabytes(size); }
  static std::string TextOf(absl::Duration span) {
    return absl::StrCat(span < absl::ZeroDuration() ? "-" : "",
                        FormatLongDuration(absl::AbsDuration(span)));
  }
  std::string TextOf(absl::Time time) const { return FormatMoment(time, zone_); }
  static std::string TextOf(ExitStatus exit) { return absl::StrCat(exit.code, ":", exit.signal); }
  static std::string TextOf(JobState state) { return std::string(StateName(state)); }
  static std::string TextOf(const JobSelector& job) { return FormatJobSelector(job); }
  static std::string TextOf(const LicenseRequest& one) {
    return absl::StrCat(one.name, ":", one.count);
  }
  static std::string TextOf(const GresRequest& one) {
    return absl::StrCat(one.name, one.type.empty() ? "" : ":", one.type, ":", one.count);
  }
  static std::string TextOf(const GresTotal& one) {
    return TextOf(GresRequest{one.name, one.type, one.count});
  }
  static std::string TextOf(Sharing sharing) {
    return std::array{"DEFAULT", "EXCLUSIVE", "USER", "YES"}.at(static_cast<size_t>(sharing));
  }
  static std::string TextOf(Recurrence recurrence) {
    return std::array{"NONE", "HOURLY", "DAILY", "WEEKDAY", "WEEKEND", "WEEKLY"}.at(
        static_cast<size_t>(recurrence));
  }
  static std::string TextOf(NodeCommand command) {
    return std::array{
        "DRAIN", "DOWN",   "RESUME",   "UNDRAIN",    "REBOOT",          "CANCEL_REBOOT",
        "FAIL",  "FUTURE", "POWER_UP", "POWER_DOWN", "POWER_DOWN_ASAP", "POWER_DOWN_FORCE"}
        .at(static_cast<size_t>(command));
  }
  template <typename T>
  std::string TextOf(const std::optional<T>& value) const {
    return value ? TextOf(*value) : "";
  }
  template <typename T>
  std::string TextOf(const std::vector<T>& list) const {
    return absl::StrJoin(list, ",",
                         [this](std::string* text, const T& one) { *text += TextOf(one); });
  }

  TimeZone zone_;
  std::string text_;
};

// What others do to jobs is to their own alone.
bool MayOverseeAnyJob(const Audit& audit) {
  return IsOperator(audit.state, audit.caller) ||
         std::ranges::any_of(audit.book_before->accounts, [&](const auto& entry) {
           return std::ranges::count(entry.second.coordinators, audit.caller.name) > 0;
         });
}

Transactions OfJobs(const Audit& audit, absl::string_view verb, const JobFilter& filter,
                    AuditWords values, const JobsReply& reply) {
  if (reply.affected == 0 || !MayOverseeAnyJob(audit)) return {};
  std::vector<std::string> failed;
  failed.reserve(reply.failures.size());
  for (const JobFailure& failure : reply.failures) failed.push_back(failure.job);
  AuditWords where(audit);
  where.Given("JobId", filter.ids).Given("UserId", filter.users).Given("Name", filter.names);
  where.Given("Partition", filter.partitions).Given("Account", filter.accounts);
  where.Given("QOS", filter.qos).Given("Reservation", filter.reservations);
  where.Given("WCKey", filter.wckeys).Given("State", filter.states);
  where.Given("NodeList", filter.node_list).Given("Except", failed);
  if (reply.affected > 1) values.Add("Jobs", reply.affected);
  return {{.action = absl::StrCat(verb, " Jobs"), .where = where.text(), .info = values.text()}};
}

std::string ActionOf(Edit edit, absl::string_view things) {
  return absl::StrCat(std::array{"Add ", "Modify ", "Remove "}.at(static_cast<size_t>(edit)),
                      things);
}

Transactions OfController(const char* action, const Audit& audit, std::string info = "") {
  return {
      {.action = action, .where = audit.state.settings().cluster_name, .info = std::move(info)}};
}

// The settings that `after` has and `before` has not.
void AddChangedSettings(const Config& before, const Config& after, AuditWords& words) {
  std::map<std::string, std::string> old;
  for (KeyValue& line : before.Describe()) old[line.key] = std::move(line.value);
  for (const KeyValue& line : after.Describe()) {
    if (old[line.key] != line.value) words.Add(line.key, line.value);
  }
  const auto all_nodes = [](const Config& config) {
    return config.FormatNodes(Bitstring::Full(config.node_count()));
  };
  if (all_nodes(before) != all_nodes(after)) words.Add("Nodes", all_nodes(after));
}

}  // namespace

Audit::Audit(const ClusterState& audited, const Identity& author)
    : state(audited),
      caller(author),
      book_before(audited.accounts->book),
      config_before(audited.config) {}

Transactions TransactionsOf(const Audit& audit, const JobActionRequest& request,
                            const JobsReply& reply) {
  constexpr std::array kVerbs = {"Cancel",  "Signal",  "Hold",   "Hold",    "Release", "Requeue",
                                 "Requeue", "Suspend", "Resume", "Promote", "Notify"};
  AuditWords values(audit);
  values.Given("Signal", request.signal)
      .Given("Batch", request.batch_only)
      .Given("Full", request.full);
  values.Given("UserHold", request.action == JobAction::kUserHold);
  values.Given("Hold", request.action == JobAction::kRequeueHold);
  values.Given("SpecialExit", request.special_exit).Given("Message", request.message);
  return OfJobs(audit, kVerbs.at(static_cast<size_t>(request.action)), request.filter, values,
                reply);
}

Transactions TransactionsOf(const Audit& audit, const UpdateJobRequest& request,
                            const JobsReply& reply) {
  AuditWords values(audit);
  for (const view::RequestField& field : view::RequestFields()) {
    if (!view::Sets(request, field)) continue;
    std::visit([&](auto member) { values.Add(field.name(), member.of(request.values)); },
               field.member);
  }
  values.Given("TimeLimit+", request.time_limit_change).Given("EndTime", request.end_time);
  values.Given("ArrayTaskThrottle", request.array_throttle).Given("NodeList", request.node_list);
  values.Given("NumCPUs", request.cpus);
  return OfJobs(audit, "Modify", request.filter, values, reply);
}

Transactions TransactionsOf(const Audit& audit, const AmendJobsRequest& request,
                            const DoneReply& /*reply*/) {
  JobFilter filter;
  for (const JobId id : request.jobs) filter.ids.push_back({.id = id});
  AuditWords values(audit);
  values.Given("Comment", request.comment).Given("AdminComment", request.admin_comment);
  values.Given("SystemComment", request.system_comment).Given("WCKey", request.wckey);
  values.Given("DerivedExitCode", request.derived_exit);
  return OfJobs(audit, "Modify", filter, values,
                {.affected = static_cast<uint32_t>(request.jobs.size())});
}

Transactions TransactionsOf(const Audit& audit, const ReleaseRequest& request,
                            const DoneReply& /*reply*/) {
  const Job* job = audit.state.jobs.Find(request.job);
  if (job == nullptr || job->owner->user == audit.caller.user) return {};
  return OfJobs(audit, "End", {.ids = {{.id = request.job}}},
                AuditWords(audit).Add("ExitCode", request.exit), {.affected = 1});
}

// Its text stays out, as a script's does.
Transactions TransactionsOf(const Audit& audit, const SetCrontabRequest& request,
                            const DoneReply& /*reply*/) {
  if (request.user == audit.caller.user) return {};
  return {{.action = request.text ? "Modify Crontabs" : "Remove Crontabs",
           .where = AuditWords(audit).Add("UserId", request.user).text(),
           .info = AuditWords(audit).Given("JobId", request.drafts).text()}};
}

Transactions TransactionsOf(const Audit& audit, const UpdateNodesRequest& request,
                            const DoneReply& /*reply*/) {
  AuditWords values(audit);
  values.Given("State", request.command).Given("Reason", request.reason);
  values.Given("Comment", request.comment).Given("Extra", request.extra).AddAll(request.settings);
  values.Given("ASAP", request.reboot_asap).Given("ResumeAfter", request.resume_after);
  if (request.after_reboot != AfterReboot::kAsBefore) {
    values.Add("NextState", request.after_reboot == AfterReboot::kDown ? NodeCommand::kDown
                                                                       : NodeCommand::kResume);
  }
  return {{.action = "Modify Nodes", .where = request.node_list, .info = values.text()}};
}

Transactions TransactionsOf(const Audit& audit, const CreateNodesRequest& request,
                            const DoneReply& /*reply*/) {
  return {{.action = "Add Nodes",
           .where = request.node_list,
           .info = AuditWords(audit).AddAll(request.settings).text()}};
}

Transactions TransactionsOf(const Audit& /*audit*/, const DeleteNodesRequest& request,
                            const DoneReply& /*reply*/) {
  return {{.action = "Remove Nodes", .where = request.node_list}};
}

Transactions TransactionsOf(const Audit& audit, const JoinRequest& request,
                            const JoinReply& reply) {
  std::vector<std::string> names;
  names.reserve(reply.nodes.size());
  for (const Node& node : reply.nodes) names.push_back(node.name);
  AuditWords values(audit);
  values.Add("Host", request.host).Given("Address", request.address).AddAll(request.settings);
  return {{.action = "Register Nodes", .where = CompressHostlist(names), .info = values.text()}};
}

Transactions TransactionsOf(const Audit& audit, const EditPartitionRequest& request,
                            const DoneReply& /*reply*/) {
  return {{.action = ActionOf(request.edit, "Partitions"),
           .where = request.name,
           .info = AuditWords(audit).AddAll(request.settings).text()}};
}

Transactions TransactionsOf(const Audit& audit, const EditReservationRequest& request,
                            const DoneReply& reply) {
  AuditWords values(audit);
  values.Given("StartTime", request.start).Given("EndTime", request.end);
  values.Given("Duration", request.duration).Given("Nodes", request.node_list);
  values.Given("NodeCnt", request.node_count).Given("PartitionName", request.partition);
  values.Given("Users", request.users).Given("Accounts", request.accounts);
  values.Given("Licenses", request.licenses).Given("Recurs", request.recurrence);
  values.Given("MAINT", request.maintenance).Given("IGNORE_JOBS", request.ignore_jobs);
  values.Given("OVERLAP", request.overlap).Given("Groups", request.groups);
  values.Given("Features", request.features)
      .Given("CoreCnt", request.core_counts)
      .Given("Gres", request.gres);
  values.Given("MAGNETIC", request.magnetic).Given("FLEX", request.flexible);
  values.Given("REPLACE", request.replace).Given("REPLACE_DOWN", request.replace_down);
  values.Given("STATIC_ALLOC", request.static_nodes)
      .Given("NO_HOLD_JOBS_AFTER", request.no_hold_jobs_after);
  values.Given("TIME_FLOAT", request.float_lead).Given("PURGE_COMP", request.purge_after);
  return {{.action = ActionOf(request.edit, "Reservations"),
           .where = reply.name,
           .info = values.text()}};
}

Transactions TransactionsOf(const Audit& audit, const ReconfigureRequest& /*request*/,
                            const DoneReply& /*reply*/) {
  AuditWords values(audit);
  AddChangedSettings(*audit.config_before, *audit.state.config, values);
  return OfController("Reconfigure", audit, values.text());
}

Transactions TransactionsOf(const Audit& audit, const SetLoggingRequest& request,
                            const DoneReply& /*reply*/) {
  AuditWords values(audit);
  values.Given("SlurmctldDebug", request.level).Given("DebugFlags+", request.flags_on);
  return OfController("Modify Clusters", audit,
                      values.Given("DebugFlags-", request.flags_off).text());
}

Transactions TransactionsOf(const Audit& audit, const SetSuspendExclusionsRequest& request,
                            const DoneReply& /*reply*/) {
  return OfController("Modify Clusters", audit, AuditWords(audit).AddAll(request.settings).text());
}

Transactions TransactionsOf(const Audit& audit, const SetDampeningRequest& request,
                            const DoneReply& /*reply*/) {
  return OfController("Modify Clusters", audit,
                      AuditWords(audit).Add("FairShareDampeningFactor", request.factor).text());
}

Transactions TransactionsOf(const Audit& audit, const ResetStatisticsRequest& /*request*/,
                            const DoneReply& /*reply*/) {
  return OfController("Reset Statistics", audit);
}

Transactions TransactionsOf(const Audit& audit, const ShutdownRequest& request,
                            const DoneReply& /*reply*/) {
  return OfController("Shut Down", audit,
                      AuditWords(audit).Given("EndJobs", request.end_jobs).text());
}

Transactions TransactionsOf(const Audit& audit, const StepDownRequest& /*request*/,
                            const DoneReply& /*reply*/) {
  return OfController("Take Over", audit);
}

Transactions TransactionsOf(const Audit& audit, const PurgeHistoryRequest& request,
                            const DoneReply& /*reply*/) {
  return OfController("Purge Jobs", audit,
                      AuditWords(audit).Add("PurgeJobAfter", request.age).text());
}

Transactions TransactionsOf(const Audit& audit, const ImportJobsRequest& request,
                            const JobsImported& reply) {
  if (reply.added == 0 && reply.charged == 0) return {};
  AuditWords values(audit);
  values.Add("Added", reply.added)
      .Given("Renumbered", reply.renumbered)
      .Add("Charged", reply.charged);
  return {{.action = "Import Jobs",
           .where = absl::StrCat("JobId=", request.jobs.front().listed_id.value(), "-",
                                 request.jobs.back().listed_id.value()),
           .info = values.text()}};
}

Transactions AsBegun(Transactions transactions) {
  for (Transaction& one : transactions)
    one.info = absl::StrCat("Begun=YES", one.info.empty() ? "" : " ", one.info);
  return transactions;
}

void RecordTransactions(ClusterState& state, const Identity& caller, RequestId request,
                        Transactions transactions) {
  if (!state.options.keeps_records) return;
  for (Transaction& one : transactions) {
    one.time = state.now;
    one.request = request;
    one.by = caller.user;
    one.actor = caller.name;
    for (std::string* text : {&one.where, &one.info}) {
      if (text->size() > kMaxAuditedBytes)
        text->replace(kMaxAuditedBytes, std::string::npos, "...");
    }
    Log(state, LogLevel::kInfo, [&] {
      return Printable(absl::StrCat(one.action, " by ", one.actor.empty() ? "uid" : one.actor, "(",
                                    one.by.value(), "): ", one.where, one.info.empty() ? "" : ": ",
                                    one.info));
    });
  }
  Transactions& all = state.effects.changes.transactions;
  if (all.empty()) return all.swap(transactions);
  std::ranges::move(transactions, std::back_inserter(all));
}

}  // namespace hpcsched::core
