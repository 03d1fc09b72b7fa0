#include "core/accounts/standing.h"

namespace hpcsched::core {

PriorityStanding StandingOf(const Job& job, const std::string& partition,
                            const accounting::ShareTable& shares,
                            const PrioritySettings& settings) {
  accounting::PriorityFactors factors;
  if (accounting::WeighsAccounts(settings)) {
    factors = shares.FactorsOf({job.request.bare().account, job.owner->name, partition},
                               std::string(QosChoicesOf(job.request.bare()).front()));
  }
  return {.id = SubmissionOf(job),
          .submitted = job.submitted,
          .eligible = AccrueTimeOf(job),
          .association = factors.association,
          .fair_share = factors.fair_share,
          .qos = factors.qos};
}

}  // namespace hpcsched::core
