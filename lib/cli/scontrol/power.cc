// scontrol power, and scontrol update of what power saving leaves alone.
#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <absl/strings/str_cat.h>

#include "base/keywords.h"
#include "cli/scontrol/control.h"

namespace hpcsched::cli::views {

int PowerNodes(Control& control, Words words) {
  View& view = control.view;
  if (!IsNamed(words.front(), "UP DOWN"))
    return view.Complain(
        absl::StrCat("unexpected argument: ", words.front(), "\nit is UP or DOWN"));
  const bool up = IsNamed(words.front(), "UP");
  UpdateNodesRequest request{.command = up ? NodeCommand::kPowerUp : NodeCommand::kPowerDown};
  for (const std::string& word : words.subspan(1)) {
    const KeyedValue given = ParseKeyedValues({&word, 1}).front();
    const bool is_manner = IsNamed(word, "ASAP FORCE");
    const bool is_reason = !given.bare && Abbreviates(given.key, "Reason", 1);
    if (up && (is_manner || is_reason))
      return view.Complain(absl::StrCat(word, " goes only with 'power down'"));
    if (is_manner) {
      request.command =
          IsNamed(word, "ASAP") ? NodeCommand::kPowerDownAsap : NodeCommand::kPowerDownForce;
    } else if (is_reason) {
      request.reason = given.value;
    } else if (given.bare && request.node_list.empty()) {
      request.node_list = IsNamed(word, "ALL") ? "ALL" : word;
    } else {
      return view.Complain(absl::StrCat("unexpected argument: ", word));
    }
  }
  if (request.node_list.empty()) return view.Complain("Missing node list. Specify ALL|<NodeList>");
  return control.Change("scontrol_power_nodes error", std::move(request));
}

int UpdateSuspendExclusions(Control& control, std::span<const KeyedValue> assignments) {
  constexpr std::array kKeys = {"SuspendExcNodes", "SuspendExcParts", "SuspendExcStates"};
  SetSuspendExclusionsRequest request;
  for (const KeyedValue& given : assignments) {
    const auto* key = std::ranges::find_if(
        kKeys, [&](const char* name) { return Abbreviates(given.key, name, 11); });
    if (given.bare || key == kKeys.end()) return control.RefuseKey(given);
    const absl::string_view sign = given.op == KeyedValue::Operator::kSet   ? ""
                                   : given.op == KeyedValue::Operator::kAdd ? "+"
                                                                            : "-";
    request.settings.push_back({absl::StrCat(*key, sign), given.value});
  }
  return control.Change("slurm_update error", std::move(request));
}

}  // namespace hpcsched::cli::views
