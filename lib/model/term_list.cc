// The TermList of dependency.h.
#include <algorithm>
#include <array>
#include <cstdint>
#include <tuple>
#include <utility>

#include <absl/container/btree_map.h>
#include <absl/hash/hash.h>

#include "model/dependency.h"

namespace hpcsched {
namespace {

// A term's byte has its state, and this bit.
constexpr uint8_t kSawFailureBit = 4;

auto NamedBy(const DependencyTerm& term) {
  return std::tie(term.kind, term.job, term.element, term.names_array, term.delay);
}

uint32_t BitOfKind(DependencyKind kind) { return 1U << static_cast<unsigned>(kind); }

}  // namespace

struct TermList::Names {
  List terms;  // Their progress is not read.
  std::vector<size_t> singletons;
  uint32_t kinds = 0;
  size_t hash = 0;
};

struct TermList::State {
  void Set(size_t position, const DependencyTerm& term) {
    uint8_t& mark = marks[position];
    --with_mark[mark];
    mark = static_cast<uint8_t>(term.state) | (term.saw_failure ? kSawFailureBit : 0);
    ++with_mark[mark];
    if (term.last_start && IsOpen(term)) {
      starts[position] = *term.last_start;
    } else if (!starts.empty()) {
      starts.erase(position);
    }
  }

  std::shared_ptr<const Names> names;
  std::vector<uint8_t> marks;
  std::array<uint32_t, size_t{2} * kSawFailureBit> with_mark{};
  absl::btree_map<size_t, absl::Time> starts;
};

TermList::TermList(List terms) {
  if (terms.empty()) return;
  auto names = std::make_shared<Names>();
  auto state = std::make_shared<State>();
  state->marks.resize(terms.size());
  state->with_mark[0] = static_cast<uint32_t>(terms.size());
  for (size_t position = 0; position < terms.size(); ++position) {
    const DependencyTerm& term = terms[position];
    state->Set(position, term);
    if (!NamesJob(term)) names->singletons.push_back(position);
    names->kinds |= BitOfKind(term.kind);
    names->hash =
        absl::HashOf(names->hash, term.kind, term.job, term.element.value_or(ArrayIndex()));
  }
  names->terms = std::move(terms);
  state->names = std::move(names);
  state_ = std::move(state);
}

size_t TermList::size() const { return empty() ? 0 : state_->marks.size(); }

DependencyTerm TermList::operator[](size_t position) const {
  DependencyTerm term = state_->names->terms[position];
  const uint8_t mark = state_->marks[position];
  term.state = static_cast<DependencyState>(mark % kSawFailureBit);
  term.saw_failure = mark >= kSawFailureBit;
  term.last_start.reset();
  if (state_->starts.empty()) return term;
  if (const auto start = state_->starts.find(position); start != state_->starts.end())
    term.last_start = start->second;
  return term;
}

TermList::List TermList::ToList() const {
  List terms;
  terms.reserve(size());
  for (const DependencyTerm& term : *this) terms.push_back(term);
  return terms;
}

size_t TermList::Count(DependencyState state) const {
  const auto mark = static_cast<size_t>(state);
  return empty() ? 0 : state_->with_mark[mark] + state_->with_mark[mark | kSawFailureBit];
}

bool TermList::Has(DependencyKind kind) const {
  return !empty() && (state_->names->kinds & BitOfKind(kind)) != 0;
}

bool TermList::HasFailedOrSeenFailure() const {
  return Count(DependencyState::kFailed) > 0 || (!empty() && state_->with_mark[kSawFailureBit] > 0);
}

std::vector<size_t> TermList::AwaitingNoNews() const {
  std::vector<size_t> positions;
  if (empty()) return positions;
  for (const size_t position : state_->names->singletons) {
    if (IsOpen((*this)[position])) positions.push_back(position);
  }
  for (const auto& [position, start] : state_->starts) positions.push_back(position);
  return positions;
}

TermList TermList::With(std::span<const Progress> progress) const {
  if (progress.empty()) return *this;
  auto state = std::make_shared<State>(*state_);
  for (const auto& [position, term] : progress) state->Set(position, term);
  TermList next;
  next.state_ = std::move(state);
  return next;
}

size_t TermList::HashOfNames() const { return empty() ? 0 : state_->names->hash; }

bool TermList::TakeNamesOf(const TermList& other) {
  if (SharesNamesWith(other)) return true;
  if (empty() || other.empty() ||
      !std::ranges::equal(state_->names->terms, other.state_->names->terms, {}, NamedBy, NamedBy)) {
    return false;
  }
  auto state = std::make_shared<State>(*state_);
  state->names = other.state_->names;
  state_ = std::move(state);
  if (IsLevelWith(other)) state_ = other.state_;
  return true;
}

bool TermList::SharesNamesWith(const TermList& other) const {
  return !empty() && !other.empty() && state_->names == other.state_->names;
}

bool TermList::IsLevelWith(const TermList& other) const {
  return state_ == other.state_ ||
         (SharesNamesWith(other) && state_->with_mark == other.state_->with_mark &&
          state_->marks == other.state_->marks && state_->starts == other.state_->starts);
}

}  // namespace hpcsched
