// scontrol create, update and delete PartitionName=. The keys are those of slurm.conf.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "cli/scontrol/control.h"
#include "config/partitions.h"

namespace hpcsched::cli::views {
namespace {

// Each value is read here first, so that a bad one is reported in Slurm's words for its key.
class PartitionEditor {
 public:
  PartitionEditor(Control& control, Edit edit) : control_(control), request_{.edit = edit} {}

  int Read(const KeyedValue& given) {
    if (Abbreviates(given.key, "PartitionName", 3)) {
      request_.name = given.value;
      return 0;
    }
    if (given.bare) return Refuse(absl::StrCat("Invalid input: ", given.key, "\nRequest aborted"));
    const bool sets = given.op == KeyedValue::Operator::kSet;
    if (sets && Abbreviates(given.key, "JobDefaults", 4)) return ReadJobDefaults(given.value);
    const config::Key* key = Find(given.key);
    if (key == nullptr || (!sets && key->name != "Nodes")) {
      return Refuse(absl::StrCat("Update of this parameter is not supported: ", given.Spelling(),
                                 "\nRequest aborted"));
    }
    // Only the controller knows the nodes.
    if (key->name == "Nodes") {
      const absl::string_view sign = given.op == KeyedValue::Operator::kAdd ? "+" : "-";
      request_.settings.push_back({absl::StrCat("Nodes", sets ? "" : sign), given.value});
      return 0;
    }
    const absl::Status taken = Take(*key, given.value);
    return taken.ok() ? 0 : RefuseValue(*key, given, taken.message());
  }

  EditPartitionRequest& request() { return request_; }

 private:
  // A beginning will do if only one key has it.
  const config::Key* Find(absl::string_view typed) const {
    if (const config::Key* key = config::FindKey(keys_, typed)) return key;
    const auto begun = [typed](const config::Key& key) {
      return key.effective() && Abbreviates(typed, key.name);
    };
    return std::ranges::count_if(keys_, begun) == 1 ? &*std::ranges::find_if(keys_, begun)
                                                    : nullptr;
  }

  absl::Status Take(const config::Key& key, const std::string& value) {
    const std::string name(key.name);
    config::Report report;
    const absl::Status read = config::ApplyEntry(keys_, {name, value}, report);
    const std::vector<ConfigNote> notes = report.TakeNotes();
    request_.settings.push_back({name, value});
    return !read.ok() || notes.empty() ? read : absl::InvalidArgumentError(notes.front().message);
  }

  // It replaces both of its keys.
  int ReadJobDefaults(absl::string_view text) {
    for (const char* name : {"DefCpuPerGPU", "DefMemPerGPU"})
      request_.settings.push_back({name, "0"});
    for (const absl::string_view item : absl::StrSplit(text, ',', absl::SkipEmpty())) {
      const std::pair<std::string, std::string> parts = absl::StrSplit(item, '=');
      if (IsNamed(parts.first, "DefCpuPerGPU DefMemPerGPU") &&
          Take(*Find(parts.first), parts.second).ok())
        continue;
      return control_.view.Complain(
          "slurm_update error: Invalid JobDefaults specification\nit takes DefCpuPerGPU= and "
          "DefMemPerGPU=");
    }
    return 0;
  }

  int RefuseValue(const config::Key& key, const KeyedValue& given, absl::string_view cause) {
    if (key.name == "TRESBillingWeights") {
      return control_.view.Complain(
          absl::StrCat("slurm_update error: Invalid TRESBillingWeights specification\n", cause));
    }
    std::string line = absl::StrCat("Invalid ", key.name, " value: ", given.value);
    if (IsNamed(key.name,
                "State Default Hidden OverSubscribe PreemptMode LLN RootOnly ReqResv "
                "DisableRootJobs ExclusiveUser ExclusiveTopo")) {
      line = absl::StrCat("Invalid input: ", given.Spelling());
    } else if (IsNamed(key.name, "MaxTime DefaultTime CpuBind")) {
      line = absl::StrCat("Invalid input ", given.Spelling());
    } else if (key.name == "MaxNodes") {
      line = absl::StrCat("Invalid numeric value \"", given.value, "\" for MaxNodes.");
    }
    return Refuse(absl::StrCat(line, "\n", cause));
  }

  int Refuse(absl::string_view message) {
    return control_.view.Fail(absl::InvalidArgumentError(message));
  }

  Control& control_;
  EditPartitionRequest request_;
  Partition scratch_;
  NodeTable no_nodes_{std::vector<Node>()};
  config::KeyTable keys_ = config::PartitionKeys(scratch_, no_nodes_);
};

}  // namespace

int EditPartition(Control& control, Edit edit, std::span<const KeyedValue> assignments) {
  View& view = control.view;
  PartitionEditor editor(control, edit);
  for (const KeyedValue& given : assignments) {
    if (editor.Read(given) != 0) return 1;
  }
  EditPartitionRequest& request = editor.request();
  if (request.name.empty()) return view.Complain("PartitionName must be given.");
  if (edit == Edit::kCreate && IsNamed(request.name, "DEFAULT")) {
    return view.Fail(absl::InvalidArgumentError("PartitionName cannot be \"DEFAULT\"."));
  }
  if (edit == Edit::kUpdate && request.settings.empty())
    return view.Complain("No changes specified");
  std::string what = edit == Edit::kCreate ? "Error creating the partition" : "slurm_update error";
  if (edit == Edit::kDelete)
    what = absl::StrCat("delete_partition ", assignments.front().Spelling());
  const absl::Status done = view.Call(std::move(request)).status();
  if (absl::IsNotFound(done) || absl::IsAlreadyExists(done)) {
    return view.Complain(
        absl::StrCat(what, ": Invalid partition name specified\n", done.message()));
  }
  return done.ok() ? 0 : control.Complain(what, AsDenial(done));
}

}  // namespace hpcsched::cli::views
