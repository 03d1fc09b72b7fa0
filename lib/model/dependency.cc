#include "model/dependency.h"

#include <algorithm>
#include <array>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "base/status_macros.h"
#include "model/job_selector.h"

namespace hpcsched {
namespace {

// In the order of DependencyKind.
constexpr std::array<absl::string_view, 6> kDependencyWords = {
    "after", "afterany", "afterok", "afternotok", "aftercorr", "singleton"};

absl::Status DependencyProblem(absl::string_view cause) {
  return absl::InvalidArgumentError(absl::StrCat("Job dependency problem\n", cause));
}

absl::Status AddDependencyTarget(DependencyKind kind, absl::string_view text,
                                 std::vector<DependencyTerm>& terms) {
  DependencyTerm term{.kind = kind};
  // What squeue prints may be handed back to scontrol.
  const absl::string_view target = text.substr(0, text.find('('));
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(target, absl::MaxSplits('+', 1));
  uint32_t minutes = 0;
  if (absl::StrContains(target, '+') && !absl::SimpleAtoi(parts.second, &minutes)) {
    return DependencyProblem(absl::StrCat("'", parts.second, "' is not a number of minutes"));
  }
  if (minutes > 0 && kind != DependencyKind::kAfter) {
    return DependencyProblem(absl::StrCat("only 'after' takes a delay, as in '", text, "'"));
  }
  term.delay = absl::Minutes(minutes);
  const absl::StatusOr<JobSelector> job = ParseJobSelector(parts.first);
  if (!job.ok() || job->step || (job->elements && job->elements->empty())) {
    return DependencyProblem(absl::StrCat("'", text, "' is not a job id"));
  }
  term.job = job->id;
  if (terms.size() + (job->elements ? job->elements->size() : 1) > kMaxDependencyTerms) {
    return DependencyProblem(absl::StrCat("more than ", kMaxDependencyTerms, " jobs are named"));
  }
  if (!job->elements) {
    terms.push_back(term);
    return absl::OkStatus();
  }
  job->elements->ForEach([&](ArrayIndex index) {
    term.element = index;
    terms.push_back(term);
  });
  return absl::OkStatus();
}

absl::Status AddDependencyClause(absl::string_view clause, std::vector<DependencyTerm>& terms) {
  if (!clause.empty() && absl::ascii_isdigit(clause.front())) {
    return AddDependencyTarget(DependencyKind::kAfterAny, clause, terms);
  }
  const std::vector<absl::string_view> words = absl::StrSplit(clause, ':');
  absl::string_view name = words.front().substr(0, words.front().find('('));
  // With no burst buffer to stage out, that is the job's end.
  if (absl::EqualsIgnoreCase(name, "afterburstbuffer")) name = "afterany";
  const auto* word = std::ranges::find_if(kDependencyWords, [name](absl::string_view known) {
    return absl::EqualsIgnoreCase(known, name);
  });
  if (word == kDependencyWords.end()) {
    return DependencyProblem(absl::StrCat(
        "'", name, "' is none of after, afterany, afterok, afternotok, aftercorr and singleton"));
  }
  const auto kind = static_cast<DependencyKind>(word - kDependencyWords.begin());
  if ((kind == DependencyKind::kSingleton) != (words.size() == 1)) {
    return DependencyProblem(
        absl::StrCat("'", name, words.size() == 1 ? "' needs a job id" : "' takes no job id"));
  }
  if (kind == DependencyKind::kSingleton) terms.push_back({.kind = kind});
  for (size_t i = 1; i < words.size(); ++i) {
    RETURN_IF_ERROR(AddDependencyTarget(kind, words[i], terms));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Dependencies> ParseDependencies(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  Dependencies dependencies{.any = absl::StrContains(text, '?')};
  if (text.empty() || text == "0") return dependencies;
  if (dependencies.any && absl::StrContains(text, ',')) {
    return DependencyProblem("',' and '?' cannot be mixed");
  }
  std::vector<DependencyTerm> terms;
  for (const absl::string_view clause : absl::StrSplit(text, absl::ByAnyChar(",?"))) {
    RETURN_IF_ERROR(AddDependencyClause(absl::StripAsciiWhitespace(clause), terms));
    if (terms.size() > kMaxDependencyTerms) {
      return DependencyProblem(absl::StrCat("more than ", kMaxDependencyTerms, " jobs are named"));
    }
  }
  dependencies.terms = std::move(terms);
  return dependencies;
}

DependencyState StateOf(const Dependencies& dependencies) {
  if (dependencies.terms.empty()) return DependencyState::kMet;
  // One term in this state settles the whole; the other state needs all of them.
  const DependencyState decisive =
      dependencies.any ? DependencyState::kMet : DependencyState::kFailed;
  if (dependencies.terms.Count(decisive) > 0) return decisive;
  if (dependencies.terms.Count(DependencyState::kUnfulfilled) > 0)
    return DependencyState::kUnfulfilled;
  return dependencies.any ? DependencyState::kFailed : DependencyState::kMet;
}

std::string FormatDependencies(const Dependencies& dependencies) {
  std::string text;
  if (StateOf(dependencies) == DependencyState::kMet) return text;
  for (const DependencyTerm& term : dependencies.terms) {
    if (term.state == DependencyState::kMet) continue;
    if (!text.empty()) text += dependencies.any ? '?' : ',';
    absl::StrAppend(&text, kDependencyWords[static_cast<size_t>(term.kind)]);
    if (term.kind != DependencyKind::kSingleton) absl::StrAppend(&text, ":", term.job.value());
    if (term.element) {
      absl::StrAppend(&text, "_", term.element->value());
    } else if (term.names_array) {
      text += "_*";
    }
    if (term.delay > absl::ZeroDuration()) {
      absl::StrAppend(&text, "+", absl::ToInt64Minutes(term.delay));
    }
    text += term.state == DependencyState::kFailed ? "(failed)" : "(unfulfilled)";
  }
  return text;
}

}  // namespace hpcsched
