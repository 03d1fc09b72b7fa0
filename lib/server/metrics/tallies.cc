#include "server/metrics/tallies.h"

#include <array>
#include <variant>

namespace hpcsched::server {
namespace {

constexpr std::array kRequestNames = {"SUBMIT",
                                      "WATCH",
                                      "CREATE_STEP",
                                      "FINISH_STEP",
                                      "RELEASE",
                                      "JOB_ACTION",
                                      "UPDATE_JOB",
                                      "UPDATE_NODES",
                                      "EDIT_PARTITION",
                                      "EDIT_RESERVATION",
                                      "RECONFIGURE",
                                      "RESET_STATISTICS",
                                      "SHUTDOWN",
                                      "SET_LOGGING",
                                      "EDIT_ACCOUNTS",
                                      "PURGE_HISTORY",
                                      "EVENTS",
                                      "AMEND_JOBS",
                                      "REQUEST_TAKEOVER",
                                      "REQUEST_SET_FS_DAMPENING_FACTOR",
                                      "UPDATE_CRONTAB",
                                      "IMPORT_JOBS",
                                      "CREATE_NODE",
                                      "DELETE_NODE",
                                      "JOIN",
                                      "SET_SUSPEND_EXCLUSIONS"};
constexpr std::array kQueryNames = {
    "JOB_INFO",         "STEP_INFO",  "CLUSTER_INFO", "BATCH_SCRIPT", "HISTORY",
    "PRIORITY_FACTORS", "STATISTICS", "ACCOUNT_INFO", "SHARE_INFO",   "EXPLANATION",
    "CRONTAB",          "KEPT_JOB",   "TRANSACTIONS", "PERIODS",      "USAGE"};
static_assert(kRequestNames.size() == std::variant_size_v<Request>);
static_assert(kQueryNames.size() == std::variant_size_v<Query>);

constexpr uint32_t kFirstQueryNumber = 100;

}  // namespace

uint32_t KindNumber(const Request& request) { return static_cast<uint32_t>(request.index()); }

uint32_t KindNumber(const Query& query) {
  return kFirstQueryNumber + static_cast<uint32_t>(query.index());
}

std::string KindName(uint32_t kind) {
  return std::string("REQUEST_") + (kind < kFirstQueryNumber
                                        ? kRequestNames.at(kind)
                                        : kQueryNames.at(kind - kFirstQueryNumber));
}

void Tallies::Count(uint32_t kind, UserId user, absl::Duration time) {
  for (RequestTally* tally : {&by_kind_[kind], &by_user_[user.value()]}) {
    ++tally->count;
    tally->time += time;
  }
}

void Tallies::Report(DaemonStatistics& statistics) const {
  for (const auto& [kind, tally] : by_kind_) {
    statistics.by_type.push_back(
        {.name = KindName(kind), .id = kind, .count = tally.count, .time = tally.time});
  }
  for (const auto& [user, tally] : by_user_) {
    statistics.by_user.push_back({.id = user, .count = tally.count, .time = tally.time});
  }
}

}  // namespace hpcsched::server
