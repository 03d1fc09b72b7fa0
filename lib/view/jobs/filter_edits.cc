#include "view/jobs/filter_edits.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <utility>
#include <variant>

#include <absl/container/flat_hash_map.h>

namespace hpcsched::view {
namespace {

bool IsNodeCount(const RequestField& field) {
  return field.member == AnyMember(kAt<&Resources::min_nodes>);
}

bool IsSharing(const RequestField& field) {
  return field.member == AnyMember(kAt<&JobRequest::sharing>);
}

// What a filter can set, though no update has a key for it.
struct UnkeyedMember {
  absl::string_view name;
  bool (*differs)(const JobRequest&, const JobRequest&);
  void (*copy)(const JobRequest& from, JobRequest& to);
};

template <auto kMember>
constexpr UnkeyedMember Unkeyed(absl::string_view name) {
  return {
      name,
      [](const JobRequest& a, const JobRequest& b) {
        return MemberOf<kMember>(a) != MemberOf<kMember>(b);
      },
      [](const JobRequest& from, JobRequest& to) { kAt<kMember>(to) = MemberOf<kMember>(from); }};
}

constexpr absl::string_view kCpusInAll = "min_cpus";
constexpr absl::string_view kMemoryPerGpuName = "memory_per_gpu";
constexpr std::array kUnkeyedMembers = {
    Unkeyed<&JobRequest::spread>("spread"), Unkeyed<&JobRequest::use_min_nodes>("use_min_nodes"),
    Unkeyed<&JobRequest::kill_on_invalid_dependency>("kill_on_invalid_dependency"),
    Unkeyed<&JobRequest::min_cpus>(kCpusInAll),
    Unkeyed<&Resources::memory_per_gpu>(kMemoryPerGpuName)};

bool FieldDiffers(const RequestField& field, const JobRequest& a, const JobRequest& b) {
  return std::visit([&](auto member) { return member.of(a) != member.of(b); }, field.member) ||
         (IsNodeCount(field) && a.resources.max_nodes != b.resources.max_nodes) ||
         (IsSharing(field) && a.exclusive_topo != b.exclusive_topo);
}

absl::string_view VariableNameOf(absl::string_view variable) {
  return variable.substr(0, variable.find('='));
}

// Finds text at one or two places, such as a script's second line and its end. What a filter
// replaced is not kept, since it may be a secret.
void FindInsertions(absl::string_view variable, absl::string_view before, absl::string_view after,
                    std::vector<FilterInsertion>& insertions) {
  if (after.size() <= before.size()) return;
  const auto note = [&](size_t offset, size_t size) {
    if (size == 0) return;
    insertions.push_back(
        {std::string(variable), static_cast<uint32_t>(offset), static_cast<uint32_t>(size)});
  };
  const auto same = static_cast<size_t>(std::ranges::mismatch(before, after).in1 - before.begin());
  // An added line may begin as the next one does.
  for (const size_t start : {same, before.substr(0, same).rfind('\n') + 1}) {
    const absl::string_view rest = before.substr(start);
    // Unlike find, memmem takes linear time.
    const auto* place = static_cast<const char*>(
        memmem(after.data() + start, after.size() - start, rest.data(), rest.size()));
    if (place == nullptr) continue;
    const auto found = static_cast<size_t>(place - after.data());
    note(found + rest.size(), after.size() - found - rest.size());
    return note(start, found - start);
  }
}

std::vector<FilterInsertion> InsertionsIn(const BatchScript& before, const BatchScript& after) {
  std::vector<FilterInsertion> insertions;
  FindInsertions("", before.text, after.text, insertions);
  if (before.environment == after.environment) return insertions;
  absl::flat_hash_map<absl::string_view, absl::string_view> earlier;
  for (const std::string& variable : before.environment)
    earlier[VariableNameOf(variable)] = variable;
  for (const std::string& variable : after.environment) {
    const absl::string_view name = VariableNameOf(variable);
    if (name.empty()) continue;
    // All of a new variable is an insertion.
    const auto known = earlier.find(name);
    FindInsertions(name, known != earlier.end() ? known->second : "", variable, insertions);
  }
  return insertions;
}

}  // namespace

std::vector<std::shared_ptr<const FilterEdits>> FilterEditsOf(const SubmitRequest& sent,
                                                              std::span<const JobRequest> filtered,
                                                              const BatchScript* script) {
  if (!sent.script || script == nullptr || sent.components.size() != filtered.size()) return {};
  std::vector<std::shared_ptr<const FilterEdits>> all(filtered.size());
  for (size_t i = 0; i < filtered.size(); ++i) {
    FilterEdits edits;
    JobRequest before;
    for (const RequestField& field : RequestFields()) {
      if (!FieldDiffers(field, sent.components[i], filtered[i])) continue;
      edits.keys.emplace_back(field.name());
      CopyField(field, sent.components[i], before);
    }
    for (const UnkeyedMember& member : kUnkeyedMembers) {
      if (!member.differs(sent.components[i], filtered[i])) continue;
      edits.keys.emplace_back(member.name);
      member.copy(sent.components[i], before);
    }
    if (i == 0) edits.insertions = InsertionsIn(*sent.script, *script);
    if (before != JobRequest())
      edits.before = std::make_shared<const JobRequest>(std::move(before));
    if (!edits.keys.empty() || !edits.insertions.empty())
      all[i] = std::make_shared<const FilterEdits>(std::move(edits));
  }
  return all;
}

std::shared_ptr<const FilterEdits> WithoutUpdated(FilterEdits edits,
                                                  const UpdateJobRequest& update) {
  for (const std::string& key : update.mask) std::erase(edits.keys, key);
  if (update.time_limit_change || update.end_time)
    std::erase(edits.keys, FieldOf(kAt<&JobRequest::time_limit>).name());
  if (update.cpus) std::erase(edits.keys, kCpusInAll);
  if (Sets<&Resources::memory_per_node>(update) || Sets<&Resources::memory_per_cpu>(update))
    std::erase(edits.keys, kMemoryPerGpuName);
  return std::make_shared<const FilterEdits>(std::move(edits));
}

void CopyField(const RequestField& field, const JobRequest& from, JobRequest& to) {
  std::visit([&](auto member) { member(to) = member.of(from); }, field.member);
  if (IsSharing(field)) to.exclusive_topo = from.exclusive_topo;
  if (!IsNodeCount(field)) return;
  to.resources.max_nodes = from.resources.max_nodes;
  to.resources.node_counts = from.resources.node_counts;
}

void UndoFilterEdits(const FilterEdits& edits, JobRequest& request) {
  const JobRequest nothing;
  for (const RequestField& field : RequestFields()) {
    if (std::ranges::count(edits.keys, field.name()) > 0)
      CopyField(field, edits.before ? *edits.before : nothing, request);
  }
  for (const UnkeyedMember& member : kUnkeyedMembers) {
    if (std::ranges::count(edits.keys, member.name) > 0)
      member.copy(edits.before ? *edits.before : nothing, request);
  }
}

BatchScript WithoutInsertions(const FilterEdits& edits, BatchScript script) {
  SharedStrings::List variables = script.environment;
  const auto take_out = [](const FilterInsertion& insertion, std::string& text) {
    if (insertion.offset < text.size()) text.erase(insertion.offset, insertion.size);
  };
  for (const FilterInsertion& insertion : edits.insertions) {
    if (insertion.variable.empty()) {
      take_out(insertion, script.text);
    } else if (const auto found = std::ranges::find(variables, insertion.variable, VariableNameOf);
               found != variables.end()) {
      take_out(insertion, *found);
    }
  }
  std::erase(variables, std::string());
  script.environment = std::move(variables);
  return script;
}

}  // namespace hpcsched::view
