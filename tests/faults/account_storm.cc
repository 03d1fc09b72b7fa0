#include "faults/account_storm.h"

#include <map>
#include <variant>

#include <absl/strings/str_cat.h>

#include "accounting/fair_share.h"
#include "accounting/limit_kinds.h"
#include "base/status_macros.h"
#include "support/account_commands.h"

namespace hpcsched::test {
namespace {

// What the jobs that count against one record's limits have between them.
struct GroupLoad {
  int64_t submitted = 0;
  int64_t running = 0;
  int64_t cpus = 0;
  int64_t gpus = 0;
  std::set<NodeIndex> nodes;
  bool has_new_job = false;
  bool has_new_run = false;

  void AddRun(const Run& run) {
    ++running;
    for (const NodeShare& share : run.allocation->nodes) {
      nodes.insert(share.node);
      cpus += static_cast<int64_t>(share.cpus.Count());
      for (const GresShare& gres : share.gres) gpus += gres.count;
    }
  }

  // A limit that was lowered leaves alone the jobs that were there.
  bool Breaks(const AccountLimit& limit) const {
    if (limit.kind == LimitKind::kGrpSubmit) return has_new_job && submitted > limit.value;
    const std::map<std::string, int64_t> held = {
        {"", running}, {"cpu", cpus}, {"gres/gpu", gpus}, {"node", std::ssize(nodes)}};
    return has_new_run && held.at(limit.tres) > limit.value;
  }
};

}  // namespace

std::string AccountStorm::ConfigLines(bool preempt_by_qos) {
  return absl::StrCat(
      "AccountingStorageEnforce=limits,qos\nPriorityDecayHalfLife=0\n"
      "PriorityType=priority/multifactor\nPriorityWeightFairShare=100\n",
      preempt_by_qos ? "PreemptType=preempt/qos\n" : "");
}

// No two records have a limit of the same kind, so none takes another's place.
EditAccountsRequest AccountStorm::SetUp() {
  return {.edits = EditsOf("add qos urgent Preempt=normal MaxTRESPerUser=gres/gpu=3;"
                           "add account both GrpTRES=cpu=6 QOS=normal,urgent;"
                           "add account left Parent=both GrpJobs=2 GrpSubmit=12;"
                           "add account right Parent=both GrpTRES=node=2;"
                           "add user user0 Account=left,right")};
}

EditAccountsRequest AccountStorm::Relief() {
  return {.edits = EditsOf(
              "modify account both,right set GrpTRES=-1; modify qos urgent set MaxTRESPerUser=-1")};
}

void AccountStorm::ChooseAccountAndQos(Dice below, JobRequest& request) {
  request.account = below(2) == 0 ? "" : "right";
  request.qos = below(3) == 0 ? "urgent" : "";
}

EditAccountsRequest AccountStorm::SomeEdit(Dice below) {
  std::string commands = absl::StrCat("add account extra", ++edits_, ";");
  if (below(2) == 0)
    absl::StrAppend(&commands, "modify account both set GrpTRES=cpu=", 2 + below(7), ";");
  if (below(2) == 0) absl::StrAppend(&commands, "modify account left set GrpJobs=", 2 + below(3));
  return {.edits = EditsOf(commands)};
}

void AccountStorm::Answered(const EditAccountsRequest& request, const Reply& reply) {
  if (const auto* refusal = std::get_if<Refusal>(&reply)) refusal_.Update(refusal->status);
  const AccountEdit& first = request.edits.front();
  if (first.verb == AccountVerb::kAdd && first.entity == AccountEntity::kAccount)
    added_accounts_.push_back(first.words.front());
}

absl::Status AccountStorm::CheckAlways() {
  if (!cluster_->has_controller()) return absl::OkStatus();
  const std::shared_ptr<const Snapshot> snapshot = cluster_->controller().TakeSnapshot();
  const accounting::AccountBook& book = *snapshot->accounts;
  std::map<const std::vector<AccountLimit>*, GroupLoad> loads;
  snapshot->jobs.ForEach([&](const Job& job) {
    const auto* running = std::get_if<Running>(&job.phase);
    const bool new_job = submitted_.insert(job.array ? job.array->array : job.id).second;
    const bool new_run = running != nullptr && started_.insert(job.run_id()).second;

    if (OutcomeOf(job) != nullptr) return;
    for (const std::vector<AccountLimit>* limits :
         {&book.qos.at(job.request->qos).limits, &book.associations.at({"both"}).limits,
          &book.associations.at({job.request->account}).limits}) {
      GroupLoad& load = loads[limits];
      load.submitted += ElementCount(job);
      load.has_new_job |= new_job;
      load.has_new_run |= new_run;
      if (running != nullptr) load.AddRun(*running->run);
    }
  });
  for (const auto& [limits, load] : loads) {
    for (const AccountLimit& limit : *limits) {
      if (!load.Breaks(limit)) continue;
      return absl::InternalError(absl::StrCat("a job went beyond ",
                                              accounting::TraitsOf(limit.kind).name, " ",
                                              accounting::FormatLimit(limit)));
    }
  }
  return absl::OkStatus();
}

absl::Status AccountStorm::CheckAtRest() const {
  RETURN_IF_ERROR(refusal_);
  const std::shared_ptr<const Snapshot> snapshot = cluster_->controller().TakeSnapshot();
  for (const std::string& name : added_accounts_) {
    if (!snapshot->accounts->accounts.contains(name)) {
      return absl::InternalError(absl::StrCat("account ", name, " was acknowledged and lost"));
    }
  }
  absl::Duration ran;
  for (const auto& [run, job] : cluster_->stored_jobs()) {
    ran += RunTime(job, cluster_->controller_now());
  }
  const double charged = accounting::SecondsOf(snapshot->shares->rows().front().used, "");
  const double excess = charged - absl::ToDoubleSeconds(ran);
  if (excess > -1 && excess < 1) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("jobs ran for ", absl::ToDoubleSeconds(ran),
                                          " s and were charged for ", charged));
}

}  // namespace hpcsched::test
