#include "core/query/alike.h"

#include <variant>

namespace hpcsched::query {
namespace {

// Whatever RowMaker::Fill gives a plain job that waits, and an AlikeJob lacks.
auto KindOf(const JobRow& row) {
  return std::tie(row.user, row.reason, row.nodes, row.cpus, row.time_limit, row.partition,
                  row.cause, row.limit);
}

}  // namespace

bool AlikeGatherer::Add(const Job& job) {
  if (!std::holds_alternative<Pending>(job.phase) || job.array || job.het) return false;
  row_.partition.clear();
  row_.limit.clear();
  row_.reason = Reason::kNone;
  row_.start.reset();
  maker_.Fill(job, row_);
  alike_.jobs.push_back({.id = job.id,
                         .model = ModelOf(row_),
                         .priority = row_.priority,
                         .name_begin = static_cast<uint32_t>(alike_.names.size()),
                         .name_size = static_cast<uint32_t>(row_.name.size()),
                         .start = row_.start.value_or(absl::InfiniteFuture())});
  alike_.names += row_.name;
  return true;
}

uint32_t AlikeGatherer::ModelOf(const JobRow& row) {
  if (!alike_.jobs.empty() && KindOf(alike_.models[alike_.jobs.back().model]) == KindOf(row)) {
    return alike_.jobs.back().model;
  }
  const auto [model, added] = models_.try_emplace(decltype(models_)::key_type(KindOf(row)),
                                                  static_cast<uint32_t>(alike_.models.size()));
  if (added) alike_.models.push_back(row);
  return model->second;
}

}  // namespace hpcsched::query
