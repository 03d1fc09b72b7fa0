// The keys about accounts, fair share, privacy and history.
#include <cmath>
#include <string>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/keywords.h"
#include "base/status_macros.h"
#include "config/purge_age.h"
#include "config/settings.h"
#include "config/settings_keys.h"

namespace hpcsched::config {
namespace {

// The names whose flags are set, as `scontrol show config` has them.
std::string NamesOfSet(std::initializer_list<std::pair<absl::string_view, bool>> flags) {
  std::vector<absl::string_view> names;
  for (const auto& [name, set] : flags) {
    if (set) names.push_back(name);
  }
  return names.empty() ? "none" : absl::StrJoin(names, ",");
}

Key EnforceKey(AccountingSettings& accounting) {
  const auto implying = [&accounting](absl::string_view name, std::vector<bool*> flags) {
    return Action(name, [&accounting, flags = std::move(flags)] {
      accounting.enforce_associations = true;
      for (bool* flag : flags) *flag = true;
    });
  };
  bool* const limits = &accounting.enforce_limits;
  KeyTable options = {implying("associations", {}).Aliases("1"),
                      implying("limits", {limits}).Aliases("2"),
                      implying("qos", {&accounting.enforce_qos}),
                      implying("safe", {limits, &accounting.enforce_safe}),
                      implying("all", {limits, &accounting.enforce_qos, &accounting.enforce_safe}),
                      Action("none", [] {}).Aliases("0")};
  AddWithoutEffect(options, "history keeps every job and step", "nojobs; nosteps");
  AddUnenforcedRules(options, "a wckey is only a label", "wckeys");
  return Options("AccountingStorageEnforce", std::move(options)).Rule().Show([&accounting] {
    return NamesOfSet({{"associations", accounting.enforce_associations},
                       {"limits", accounting.enforce_limits},
                       {"qos", accounting.enforce_qos},
                       {"safe", accounting.enforce_safe}});
  });
}

Key PurgeKey(absl::string_view name, absl::Duration& age) {
  return Custom(name,
                [&age](absl::string_view text, Report&) -> absl::Status {
                  ASSIGN_OR_RETURN(age, ParsePurgeAge(text));
                  return absl::OkStatus();
                })
      .Unset(std::nullopt);
}

Key StoreFlagsKey(AccountingSettings& accounting) {
  const auto always = [](absl::string_view name) {
    return Action(name, [] {}).Remark("always kept");
  };
  KeyTable options = {always("job_comment"), always("job_extra"), always("job_script"),
                      Flag("job_env", accounting.keeps_environments)
                          .Remark("without it, an environment is kept for 28 days")};
  AddWithoutEffect(options, "history keeps the names of a job's files", "no_stdio");
  return Options("AccountingStoreFlags", std::move(options));
}

Key PrivateDataKey(AccountingSettings& accounting) {
  KeyTable options = {Flag("accounts", accounting.private_accounts).Aliases("account"),
                      Flag("events", accounting.private_events).Aliases("event"),
                      Flag("jobs", accounting.private_jobs).Aliases("job"),
                      Flag("nodes", accounting.private_nodes).Aliases("node"),
                      Flag("partitions", accounting.private_partitions).Aliases("partition"),
                      Flag("reservations", accounting.private_reservations).Aliases("reservation"),
                      Flag("usage", accounting.private_usage),
                      Flag("users", accounting.private_users).Aliases("user"),
                      Action("none", [] {})};
  AddWithoutEffect(options, "cloud nodes are always shown", "cloud");
  return Options("PrivateData", std::move(options)).Rule().Show([&accounting] {
    return NamesOfSet({{"accounts", accounting.private_accounts},
                       {"events", accounting.private_events},
                       {"jobs", accounting.private_jobs},
                       {"nodes", accounting.private_nodes},
                       {"partitions", accounting.private_partitions},
                       {"reservations", accounting.private_reservations},
                       {"usage", accounting.private_usage},
                       {"users", accounting.private_users}});
  });
}

// "0.25G" is a weight for each gigabyte, or for each 2^30 of any other resource.
absl::StatusOr<double> ParseBillingWeight(absl::string_view tres, absl::string_view text) {
  constexpr absl::string_view kUnits = "KMGTP";
  constexpr double kUnitStep = 1024;
  absl::string_view number = text;
  double divisor = 1;
  if (const size_t unit =
          text.empty() ? absl::string_view::npos : kUnits.find(absl::ascii_toupper(text.back()));
      unit != absl::string_view::npos) {
    number.remove_suffix(1);
    divisor = std::pow(kUnitStep, static_cast<double>(unit) + (tres == "mem" ? -1 : 1));
  }
  double weight = 0;
  if (!absl::SimpleAtod(number, &weight) || !std::isfinite(weight)) {
    return absl::InvalidArgumentError(absl::StrCat("'", text, "' is not a weight for ", tres));
  }
  return weight / divisor;
}

bool IsHeldResource(const std::string& tres) {
  return IsNamed(tres, "cpu mem node") || absl::StartsWith(tres, "gres/") ||
         absl::StartsWith(tres, "license/");
}

Key TresPriorityKey(PrioritySettings& priority) {
  const auto read = [&priority](absl::string_view text, Report& report) -> absl::Status {
    priority.weight_tres.clear();
    for (const std::string& item : SplitList(absl::AsciiStrToLower(text))) {
      const std::pair<std::string, std::string> parts = absl::StrSplit(item, '=');
      ASSIGN_OR_RETURN(const double weight, ParseBillingWeight(parts.first, parts.second));
      if (IsHeldResource(parts.first) || parts.first == "billing") {
        priority.weight_tres.push_back({parts.first, weight});
      } else {
        report.NoEffect(absl::StrCat("PriorityWeightTRES=", parts.first),
                        "jobs ask for CPU, Mem, Node, Billing, GRES/NAME and License/NAME");
      }
    }
    return absl::OkStatus();
  };
  return Custom("PriorityWeightTRES", read);
}

}  // namespace

Key BillingWeightsKey(Partition& partition) {
  return Custom(
      "TRESBillingWeights", [&partition](absl::string_view text, Report& report) -> absl::Status {
        std::vector<TresWeight>& weights = partition.billing_weights;
        weights.clear();
        partition.billing_weights_text = absl::StrJoin(SplitList(text), ",");
        for (const std::string& item : SplitList(absl::AsciiStrToLower(text))) {
          const std::pair<std::string, std::string> parts = absl::StrSplit(item, '=');
          const std::string& tres = parts.first;
          ASSIGN_OR_RETURN(const double weight, ParseBillingWeight(tres, parts.second));
          if (IsHeldResource(tres)) {
            weights.push_back({tres, weight});
          } else if (IsNamed(tres, "energy billing vmem pages fs/disk")) {
            // As in Slurm: these are only ever used, and a job is billed for what it holds.
            weights.push_back({tres, 0});
          } else {
            report.NoEffect(absl::StrCat("TRESBillingWeights=", tres),
                            "jobs are billed for CPU, Mem, Node, GRES/NAME and License/NAME");
          }
        }
        return absl::OkStatus();
      });
}

void AddAccountingKeys(KeyTable& table, Settings& settings) {
  AccountingSettings& accounting = settings.accounting;
  PrioritySettings& priority = settings.priority;
  table.insert(
      table.end(),
      {Custom("AccountingStorageType",
              [&accounting](absl::string_view text, Report&) {
                accounting.enabled = !absl::EndsWithIgnoreCase(text, "none");
                return absl::OkStatus();
              })
           .Unset("accounting_storage/none")
           .Remark("any but none gives jobs an account and a QOS; both are built in"),
       EnforceKey(accounting), PrivateDataKey(accounting), StoreFlagsKey(accounting),
       PurgeKey("PurgeJobAfter", accounting.purge_jobs_after)
           .Remark("as in slurmdbd.conf: history loses jobs that ended longer ago"),
       PurgeKey("PurgeEventAfter", accounting.purge_events_after).Remark("as in slurmdbd.conf"),
       PurgeKey("PurgeTXNAfter", accounting.purge_transactions_after).Remark("as in slurmdbd.conf"),
       Number("PriorityWeightAssoc", priority.weight_assoc),
       Number("PriorityWeightFairShare", priority.weight_fair_share),
       Number("PriorityWeightQOS", priority.weight_qos), TresPriorityKey(priority),
       Minutes("PriorityDecayHalfLife", priority.decay_half_life),
       Number("FairShareDampeningFactor", priority.fair_share_dampening, 1),
       Choice("PriorityUsageResetPeriod", priority.usage_reset,
              {{"NONE", UsageReset::kNever},
               {"NOW", UsageReset::kAtStart},
               {"DAILY", UsageReset::kDaily},
               {"WEEKLY", UsageReset::kWeekly},
               {"MONTHLY", UsageReset::kMonthly},
               {"QUARTERLY", UsageReset::kQuarterly},
               {"YEARLY", UsageReset::kYearly}})});
}

}  // namespace hpcsched::config
