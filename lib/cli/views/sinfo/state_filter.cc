#include "cli/views/sinfo/state_filter.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "options/option.h"

namespace hpcsched::cli::views {
namespace {

struct NamedNodeState {
  absl::string_view names;  // Any prefix of one will do.
  bool (*test)(const view::NodeState&);
};

template <view::NodeBase kBase>
bool HasBase(const view::NodeState& state) {
  return state.base == kBase;
}

template <PowerState kPower>
bool HasPower(const view::NodeState& state) {
  return state.power == kPower;
}

// As in Slurm, a drained node is idle too, and a mixed one is allocated too.
constexpr NamedNodeState kNamedNodeStates[] = {
    {"unknown", HasBase<view::NodeBase::kUnregistered>},
    {"down", HasBase<view::NodeBase::kDown>},
    {"idle", HasBase<view::NodeBase::kIdle>},
    {"allocated",
     [](const view::NodeState& state) {
       return state.base == view::NodeBase::kAllocated || state.base == view::NodeBase::kMixed;
     }},
    {"mixed",
     [](const view::NodeState& state) {
       return state.base == view::NodeBase::kMixed && !state.drain;
     }},
    {"future futr", HasBase<view::NodeBase::kFuture>},
    {"drain", [](const view::NodeState& state) { return state.drain; }},
    {"drained", [](const view::NodeState& state) { return state.drain && !state.busy(); }},
    {"draining drng", [](const view::NodeState& state) { return state.drain && state.busy(); }},
    {"fail", [](const view::NodeState& state) { return state.fail; }},
    {"failing failg", [](const view::NodeState& state) { return state.fail && state.busy(); }},
    {"no_respond not_responding", [](const view::NodeState& state) { return state.silent; }},
    {"reserved resv", [](const view::NodeState& state) { return state.reserved; }},
    {"completing", [](const view::NodeState& state) { return state.completing; }},
    {"maintenance", [](const view::NodeState& state) { return state.maintenance; }},
    {"reboot_requested", [](const view::NodeState& state) { return state.reboot_requested; }},
    {"reboot_issued reboot^", [](const view::NodeState& state) { return state.reboot_issued; }},
    {"dynamic_future", [](const view::NodeState& state) { return state.dynamic_future; }},
    {"dynamic_norm", [](const view::NodeState& state) { return state.dynamic_normal; }},
    {"all", [](const view::NodeState&) { return true; }},
    {"cloud", [](const view::NodeState& state) { return state.cloud; }},
    {"power_down pow_dn", [](const view::NodeState& state) { return state.power_down_requested; }},
    {"power_up pow_up", [](const view::NodeState& state) { return state.power_up_requested; }},
    {"powering_down", HasPower<PowerState::kPoweringDown>},
    {"powered_down", HasPower<PowerState::kOff>},
    {"powering_up", HasPower<PowerState::kPoweringUp>},
    {"blocked", [](const view::NodeState& state) { return state.blocked; }},
    // Slurm's, which no node here is ever in.
    {"perfctrs npc planned plnd invalid_reg", [](const view::NodeState&) { return false; }},
};

const NamedNodeState* FindNodeState(absl::string_view word) {
  for (const NamedNodeState& state : kNamedNodeStates) {
    for (const absl::string_view name : absl::StrSplit(state.names, ' ')) {
      const bool fits = name != "allocated" || !absl::EqualsIgnoreCase(word, "all");
      if (fits && !word.empty() && absl::StartsWithIgnoreCase(name, word)) return &state;
    }
  }
  return nullptr;
}

}  // namespace

absl::StatusOr<NodeStateFilter> NodeStateFilter::Parse(absl::string_view text) {
  NodeStateFilter filter;
  filter.all_ = text.find_first_of("&+") != absl::string_view::npos;
  for (absl::string_view word : absl::StrSplit(text, absl::ByAnyChar(",&+"), absl::SkipEmpty())) {
    const bool negated = absl::ConsumePrefix(&word, "~");
    const NamedNodeState* state = FindNodeState(word);
    if (state == nullptr) {
      return Verbatim(absl::StrCat("Bad state string: \"", word,
                                   "\"\nvalid states: unknown,down,idle,allocated,mixed,future,"
                                   "drain,drained,draining,no_respond,reserved,completing,maint"));
    }
    filter.terms_.push_back({.test = state->test, .negated = negated});
  }
  return filter;
}

bool NodeStateFilter::Admits(const view::NodeState& state) const {
  const auto holds = [&state](const Term& term) { return term.test(state) != term.negated; };
  return all_ ? std::ranges::all_of(terms_, holds) : std::ranges::any_of(terms_, holds);
}

}  // namespace hpcsched::cli::views
