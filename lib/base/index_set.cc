#include "base/index_set.h"

#include <algorithm>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "base/check.h"
#include "base/digits.h"
#include "hpcsched/bitstring.h"

namespace hpcsched {
namespace {

uint32_t RunLength(IndexSet::Run run) { return ((run.last - run.first) / run.step) + 1; }

// The run's smallest element from `value` up; above run.last if it has none.
uint32_t RunElementFrom(IndexSet::Run run, uint32_t value) {
  if (value <= run.first) return run.first;
  return run.first + ((value - run.first + run.step - 1) / run.step * run.step);
}

}  // namespace

// Makes a set from ascending runs, and joins those that continue each other.
class IndexSet::Builder {
 public:
  void Add(uint32_t value) { Add({value, value, 1}); }
  void Add(Run run) {
    size_ += RunLength(run);
    if (!runs_.empty()) {
      Run& previous = runs_.back();
      const uint32_t gap = run.first - previous.last;
      if ((previous.first == previous.last || previous.step == gap) &&
          (run.first == run.last || run.step == gap)) {
        previous = {previous.first, run.last, gap};
        return;
      }
    }
    runs_.push_back(run);
  }
  // Adds the elements of `run` from `begin` up to, but not including, `end`.
  void AddPart(Run run, uint32_t begin, uint32_t end) {
    const uint32_t first = RunElementFrom(run, begin);
    if (first > run.last || first >= end) return;
    const uint32_t last = std::min(run.last, end - 1);
    Add({first, last - ((last - first) % run.step), run.step});
  }

  IndexSet Finish() {
    IndexSet set;
    if (runs_.empty()) return set;
    set.first_ = runs_.front().first;
    set.size_ = size_;
    set.runs_ = std::make_shared<const std::vector<Run>>(std::move(runs_));
    return set;
  }

 private:
  std::vector<Run> runs_;
  uint32_t size_ = 0;
};

IndexSet IndexSet::Range(ArrayIndex first, ArrayIndex last) {
  Builder builder;
  if (first <= last) builder.Add({first.value(), last.value(), 1});
  return builder.Finish();
}

IndexSet IndexSet::Of(std::vector<ArrayIndex> indices) {
  std::sort(indices.begin(), indices.end());
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  Builder builder;
  for (const ArrayIndex index : indices) builder.Add(index.value());
  return builder.Finish();
}

absl::StatusOr<IndexSet> IndexSet::FromRuns(std::span<const Run> runs) {
  std::vector<Run> sorted;
  uint64_t listed = 0;
  for (Run run : runs) {
    if (run.first > run.last || run.step == 0 || run.last >= kLimit) {
      return absl::InvalidArgumentError(
          absl::StrCat("an array range has to ascend and stay below ", kLimit));
    }
    run.step = std::min(run.step, kLimit);
    run.last -= (run.last - run.first) % run.step;
    listed += RunLength(run);
    sorted.push_back(run);
  }
  if (listed > uint64_t{4} * kLimit) {
    return absl::InvalidArgumentError("the array's ranges repeat too many indices");
  }
  std::sort(sorted.begin(), sorted.end(), [](Run a, Run b) { return a.first < b.first; });
  Builder builder;
  const auto interleaved = [](Run a, Run b) { return a.last >= b.first; };
  if (std::adjacent_find(sorted.begin(), sorted.end(), interleaved) == sorted.end()) {
    for (const Run run : sorted) builder.Add(run);
    return builder.Finish();
  }
  Bitstring members(std::ranges::max(sorted, {}, &Run::last).last + 1);
  for (const Run run : sorted) {
    for (uint32_t value = run.first; value <= run.last; value += run.step) members.Set(value);
  }
  for (const size_t value : members) builder.Add(static_cast<uint32_t>(value));
  return builder.Finish();
}

absl::StatusOr<IndexSet> IndexSet::Parse(absl::string_view text) {
  if (absl::StartsWith(text, "[") && absl::EndsWith(text, "]")) {
    text = text.substr(1, text.size() - 2);
  }
  if (text.empty()) return absl::InvalidArgumentError("no index is given");
  std::vector<Run> runs;
  for (const absl::string_view part : absl::StrSplit(text, ',')) {
    const size_t colon = part.find(':');
    const absl::string_view range = part.substr(0, colon);
    const size_t dash = range.find('-');
    const std::optional<int64_t> first = ParseDigits(range.substr(0, dash));
    const std::optional<int64_t> last = ParseDigits(range.substr(dash + 1));
    const std::optional<int64_t> step =
        colon == absl::string_view::npos ? 1 : ParseDigits(part.substr(colon + 1));
    if (!first || !last || !step || *step == 0 || *first > *last) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", part, "' is not an index or a range such as 0-9 or 0-9:2"));
    }
    if (*last >= kLimit) {
      return absl::InvalidArgumentError(
          absl::StrCat("index ", *last, " is above the largest possible, ", kLimit - 1));
    }
    runs.push_back({static_cast<uint32_t>(*first), static_cast<uint32_t>(*last),
                    static_cast<uint32_t>(std::min<int64_t>(*step, kLimit))});
  }
  return FromRuns(runs);
}

IndexSet::Run IndexSet::RunAt(size_t position) const {
  Run run = (*runs_)[skipped_runs_ + position];
  if (position == 0) run.first = first_;
  return run;
}

size_t IndexSet::FindRun(uint32_t value) const {
  if (empty()) return 0;
  const auto begin = runs_->begin() + skipped_runs_;
  const auto found =
      std::partition_point(begin, runs_->end(), [value](Run run) { return run.last < value; });
  return static_cast<size_t>(found - begin);
}

ArrayIndex IndexSet::First() const {
  HPCSCHED_CHECK(!empty());
  return ArrayIndex(first_);
}

ArrayIndex IndexSet::Last() const {
  HPCSCHED_CHECK(!empty());
  return ArrayIndex(runs_->back().last);
}

std::optional<ArrayIndex> IndexSet::After(ArrayIndex index) const {
  if (empty() || index >= Last()) return std::nullopt;
  const uint32_t from = index.value() + 1;
  return ArrayIndex(RunElementFrom(RunAt(FindRun(from)), from));
}

bool IndexSet::Contains(ArrayIndex index) const {
  const size_t position = FindRun(index.value());
  return position < run_count() && RunElementFrom(RunAt(position), index.value()) == index.value();
}

uint32_t IndexSet::Step() const {
  if (size_ < 2) return 1;
  const uint32_t step = After(First()).value_or(Last()).value() - first_;
  for (size_t position = 0; position < run_count(); ++position) {
    const Run run = RunAt(position);
    if (run.first != run.last && run.step != step) return 1;
    if (position > 0 && run.first - RunAt(position - 1).last != step) return 1;
  }
  return step;
}

std::vector<IndexSet::Run> IndexSet::runs() const {
  std::vector<Run> all;
  all.reserve(run_count());
  for (size_t position = 0; position < run_count(); ++position) all.push_back(RunAt(position));
  return all;
}

void IndexSet::ForEach(absl::FunctionRef<void(ArrayIndex)> visit) const {
  // Over a copy of the runs, so that `visit` may change the set.
  for (const Run run : runs()) {
    for (uint32_t value = run.first; value <= run.last; value += run.step) visit(ArrayIndex(value));
  }
}

bool IndexSet::Insert(ArrayIndex index) {
  if (Contains(index)) return false;
  Builder builder;
  const std::vector<Run> before = runs();
  for (const Run run : before) builder.AddPart(run, 0, index.value());
  builder.Add(index.value());
  for (const Run run : before) builder.AddPart(run, index.value(), UINT32_MAX);
  *this = builder.Finish();
  return true;
}

bool IndexSet::Remove(ArrayIndex index) {
  if (!Contains(index)) return false;
  if (index.value() == first_ && size_ > 1) {
    const Run run = RunAt(0);
    --size_;
    first_ = run.first == run.last ? (*runs_)[++skipped_runs_].first : first_ + run.step;
    return true;
  }
  if (size_ == 1) {
    *this = {};
    return true;
  }
  // Only its run and the two beside it are built anew.
  const size_t position = FindRun(index.value());
  const size_t begin = position - std::min<size_t>(position, 1);
  const size_t end = std::min(position + 2, run_count());
  Builder builder;
  for (size_t near = begin; near < end; ++near) {
    builder.AddPart(RunAt(near), 0, index.value());
    builder.AddPart(RunAt(near), index.value() + 1, UINT32_MAX);
  }
  const std::vector<Run> middle = builder.Finish().runs();
  const auto old = std::span(*runs_).subspan(skipped_runs_);
  std::vector<Run> all;
  all.reserve(old.size() + 1);
  for (const auto part : {old.first(begin), std::span(middle), old.subspan(end)})
    all.insert(all.end(), part.begin(), part.end());
  all.front().first = first_;
  runs_ = std::make_shared<const std::vector<Run>>(std::move(all));
  skipped_runs_ = 0;
  --size_;
  return true;
}

IndexSet IndexSet::Union(const IndexSet& other) const {
  std::vector<Run> both = runs();
  for (const Run run : other.runs()) both.push_back(run);
  absl::StatusOr<IndexSet> set = FromRuns(both);
  HPCSCHED_CHECK(set.ok(), set.status().message());
  return *std::move(set);
}

IndexSet IndexSet::Intersection(const IndexSet& other) const {
  if (other.size_ < size_) return other.Intersection(*this);
  Builder builder;
  ForEach([&](ArrayIndex index) {
    if (other.Contains(index)) builder.Add(index.value());
  });
  return builder.Finish();
}

IndexSet IndexSet::Difference(const IndexSet& other) const {
  // Walks the elements to drop, so that taking a few from a million is quick.
  const IndexSet dropped = Intersection(other);
  std::optional<ArrayIndex> next;
  if (!dropped.empty()) next = dropped.First();
  Builder builder;
  for (const Run run : runs()) {
    uint32_t begin = run.first;
    for (; next && next->value() <= run.last; next = dropped.After(*next)) {
      builder.AddPart(run, begin, next->value());
      begin = next->value() + 1;
    }
    builder.AddPart(run, begin, UINT32_MAX);
  }
  return builder.Finish();
}

bool IndexSet::Equals(const IndexSet& other) const {
  if (size_ != other.size_) return false;
  if (empty() || (runs_ == other.runs_ && first_ == other.first_)) return true;
  return Intersection(other).size_ == size_;
}

std::string IndexSet::ToString(std::optional<size_t> max_length) const {
  if (empty()) return "";
  // Slurm spells out the elements of a short evenly spaced set.
  if (const uint32_t step = Step(); step > 1 && size_ > 5 && Last().value() - first_ > 10) {
    return absl::StrCat(first_, "-", Last().value(), ":", step);
  }
  std::string text;
  for (std::optional<ArrayIndex> first = First(); first;) {
    ArrayIndex last = *first;
    while (Contains(last.next())) {
      const Run run = RunAt(FindRun(last.value() + 1));
      last = run.step == 1 ? ArrayIndex(run.last) : last.next();
    }
    absl::StrAppend(&text, text.empty() ? "" : ",", first->value());
    if (last != *first) absl::StrAppend(&text, "-", last.value());
    if (max_length && text.size() > *max_length) {
      text.resize(std::max<size_t>(*max_length, 3) - 3);
      return text + "...";
    }
    first = After(last);
  }
  return text;
}

}  // namespace hpcsched
