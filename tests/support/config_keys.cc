#include "support/config_keys.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "config/blocks.h"
#include "config/cgroup.h"
#include "config/gres.h"
#include "config/job_container.h"
#include "config/nodes.h"
#include "config/partitions.h"
#include "config/settings.h"
#include "config/settings_keys.h"
#include "config/topology.h"

namespace hpcsched {
namespace {

// `with_options` gives each list of options a section of its own, after this one.
void ListKeyTable(absl::string_view section, const config::KeyTable& table, bool with_options,
                  std::vector<ConfigKey>& keys) {
  const auto first = static_cast<std::ptrdiff_t>(keys.size());
  for (const config::Key& key : table) {
    const KeySupport absent = key.is_rule ? KeySupport::kRefused : KeySupport::kNoEffect;
    const KeySupport support = key.effective() ? KeySupport::kEffective : absent;
    keys.push_back({section, key.name, support, key.remark});
    for (const absl::string_view alias : absl::StrSplit(key.aliases, ' ', absl::SkipEmpty())) {
      keys.push_back({section, alias, support, key.remark});
    }
  }
  std::ranges::sort(keys.begin() + first, keys.end(), {},
                    [](const ConfigKey& key) { return absl::AsciiStrToUpper(key.name); });
  if (!with_options) return;
  for (const config::Key& key : table) ListKeyTable(key.name, key.options, false, keys);
}

}  // namespace

std::vector<ConfigKey> ListConfigKeys() {
  Settings settings;
  config::NodeLine node;
  Partition partition;
  const NodeTable no_nodes({});
  config::GresLine gres;
  config::SwitchLine link;
  std::vector<ConfigKey> keys;
  ListKeyTable("slurm.conf", config::SettingsKeys(settings), true, keys);
  ListKeyTable("NodeName", config::NodeKeys(node), false, keys);
  ListKeyTable("PartitionName", config::PartitionKeys(partition, no_nodes), false, keys);
  ListKeyTable("gres.conf", config::GresKeys(gres), true, keys);
  ListKeyTable("cgroup.conf", config::CgroupKeys(settings.cgroup), false, keys);
  std::vector<std::string> nodes;
  ListKeyTable("job_container.conf", config::JobContainerKeys(settings.containers.others, nodes),
               false, keys);
  config::KeyTable topology = config::SwitchKeys(link);
  config::BlockLine block;
  for (config::Key& key : config::BlockKeys(block)) {
    if (config::FindKey(topology, key.name) == nullptr) topology.push_back(std::move(key));
  }
  ListKeyTable("topology.conf", topology, false, keys);
  return keys;
}

}  // namespace hpcsched
