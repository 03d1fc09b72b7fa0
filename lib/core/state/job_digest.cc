#include "core/state/job_digest.h"

#include <algorithm>

#include <absl/hash/hash.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

namespace hpcsched {
namespace {

// Stands for the partition, QOS or reservation of a job that waits in several. None has this name.
constexpr absl::string_view kSeveralNames = ",";

// The two bits of a filter that stand for a hash.
size_t LowBitOf(TraitHash hash) { return hash & 0xfffU; }
size_t HighBitOf(TraitHash hash) { return hash >> 4U; }

absl::string_view DigestedPartition(const Job& job) {
  if (const RunSummary* run = SummaryOf(job)) return run->partition;
  const std::vector<std::string>& names = job.request.bare().partitions;
  return names.size() == 1 ? absl::string_view(names.front()) : kSeveralNames;
}

absl::string_view DigestedList(absl::string_view names) {
  return absl::StrContains(names, ',') ? kSeveralNames : names;
}

}  // namespace

TraitHash HashTrait(Trait trait, uint32_t value) {
  return static_cast<TraitHash>(absl::HashOf(trait, value));
}

TraitHash HashTrait(Trait trait, absl::string_view value) {
  // Some filters disregard the case of letters.
  constexpr uint64_t kMultiplier = 131;
  uint64_t folded = 0;
  for (const char letter : value) {
    folded = (folded * kMultiplier) +
             static_cast<unsigned char>(absl::ascii_tolower(static_cast<unsigned char>(letter)));
  }
  return static_cast<TraitHash>(absl::HashOf(trait, folded));
}

JobDigest DigestOf(const Job& job) {
  if (!job.owner || !job.request) return {};
  const JobRequest& request = job.request.bare();
  return {HashTrait(Trait::kFamily, SubmissionOf(job).value()),
          HashTrait(Trait::kUser, job.owner->user.value()),
          HashTrait(Trait::kState, static_cast<uint32_t>(StateOf(job))),
          HashTrait(Trait::kName, job.request.name()),
          HashTrait(Trait::kPartition, DigestedPartition(job)),
          HashTrait(Trait::kAccount, request.account),
          HashTrait(Trait::kQos, DigestedList(request.qos)),
          HashTrait(Trait::kReservation, DigestedList(request.reservation))};
}

void DigestFilter::Add(const JobDigest& digest) {
  for (const TraitHash hash : digest) bits_[LowBitOf(hash)] = bits_[HighBitOf(hash)] = true;
}

bool DigestFilter::MightHave(TraitHash hash) const {
  return bits_[LowBitOf(hash)] && bits_[HighBitOf(hash)];
}

void JobPattern::AllowHash(Trait trait, TraitHash hash) {
  auto choice = std::ranges::find(choices_, trait, &Choice::trait);
  if (choice == choices_.end()) {
    choice = choices_.insert(choice, {.trait = trait});
    if (trait == Trait::kPartition || trait == Trait::kQos || trait == Trait::kReservation)
      choice->hashes = {HashTrait(trait, kSeveralNames)};
  }
  const auto place = std::ranges::lower_bound(choice->hashes, hash);
  if (place == choice->hashes.end() || *place != hash) choice->hashes.insert(place, hash);
}

bool JobPattern::MightMatch(const JobDigest& digest) const {
  return std::ranges::all_of(choices_, [&digest](const Choice& choice) {
    return std::ranges::binary_search(choice.hashes, digest[static_cast<size_t>(choice.trait)]);
  });
}

bool JobPattern::MightMatchSome(const DigestFilter& filter) const {
  return std::ranges::all_of(choices_, [&filter](const Choice& choice) {
    return std::ranges::any_of(choice.hashes,
                               [&filter](TraitHash hash) { return filter.MightHave(hash); });
  });
}

}  // namespace hpcsched
