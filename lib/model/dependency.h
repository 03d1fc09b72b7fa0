// What a job waits for: --dependency.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "hpcsched/types.h"

namespace hpcsched {

enum class DependencyKind { kAfter, kAfterAny, kAfterOk, kAfterNotOk, kAfterCorr, kSingleton };
enum class DependencyState { kUnfulfilled, kMet, kFailed };

struct DependencyTerm {
  DependencyKind kind = DependencyKind::kAfterAny;
  JobId job;  // A job or a whole array. Unused by kSingleton.
  std::optional<ArrayIndex> element;
  bool names_array = false;
  absl::Duration delay;  // after:ID+MINUTES
  DependencyState state = DependencyState::kUnfulfilled;
  // What the jobs that it names have done so far. They may be forgotten before the last one ends.
  bool saw_failure = false;
  std::optional<absl::Time> last_start;
};

// An immutable list of terms. What they name is kept apart from how far they have got, and is
// shared: a copy costs a pointer, and a list with some progress about a byte for each term.
class TermList {
 public:
  using List = std::vector<DependencyTerm>;
  // The term may differ from the old one only in its last three members.
  struct Progress {
    size_t position = 0;
    DependencyTerm term;
  };
  struct Iterator {
    using value_type = DependencyTerm;
    using difference_type = ptrdiff_t;

    DependencyTerm operator*() const { return (*list)[position]; }
    Iterator& operator++() { return *this = {list, position + 1}; }
    Iterator operator++(int) { return {list, position++}; }
    friend bool operator==(const Iterator&, const Iterator&) = default;

    const TermList* list = nullptr;
    size_t position = 0;
  };

  TermList() = default;
  TermList(List terms);  // NOLINT(google-explicit-constructor): it stands for one.

  bool empty() const { return state_ == nullptr; }
  void clear() { state_.reset(); }
  size_t size() const;
  // A term that is decided has no `last_start`.
  DependencyTerm operator[](size_t position) const;
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size()}; }
  List ToList() const;

  // These take constant time.
  size_t Count(DependencyState state) const;
  bool Has(DependencyKind kind) const;
  bool HasFailedOrSeenFailure() const;
  // The positions of the open terms that wait for no news of a job that they name: singletons, and
  // those of which only the delay is left.
  std::vector<size_t> AwaitingNoNews() const;

  TermList With(std::span<const Progress> progress) const;

  size_t HashOfNames() const;
  // Lets go of its own names for those of `other`, if they are equal. Returns whether they are.
  bool TakeNamesOf(const TermList& other);
  bool SharesNamesWith(const TermList& other) const;
  // Whether it shares its names, and has got exactly as far.
  bool IsLevelWith(const TermList& other) const;

 private:
  struct Names;
  struct State;

  std::shared_ptr<const State> state_;
};

struct Dependencies {
  TermList terms;
  bool any = false;  // Joined by '?' rather than ','.
};

inline constexpr size_t kMaxDependencyTerms = 20'000;

absl::StatusOr<Dependencies> ParseDependencies(absl::string_view text);
DependencyState StateOf(const Dependencies& dependencies);
// The terms that are not met, as squeue shows them: "afterok:12(unfulfilled)".
std::string FormatDependencies(const Dependencies& dependencies);

inline bool IsOpen(const DependencyTerm& term) {
  return term.state == DependencyState::kUnfulfilled;
}
inline bool NamesJob(const DependencyTerm& term) { return term.kind != DependencyKind::kSingleton; }

}  // namespace hpcsched
