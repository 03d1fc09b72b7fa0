#include "config/blocks.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "config/parts.h"
#include "hpcsched/hostlist.h"

namespace hpcsched::config {
namespace {

constexpr int kMaxBlockSize = 1 << 24;

absl::Status ReadBlockSizes(absl::string_view text, std::vector<int>& sizes) {
  sizes.clear();
  for (const std::string& word : SplitList(text)) {
    int size = 0;
    if (!absl::SimpleAtoi(word, &size) || size < 1 || size > kMaxBlockSize) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", word, "' is not a number from 1 to ", kMaxBlockSize));
    }
    if (!sizes.empty() && (size <= sizes.back() || size % sizes.back() != 0 ||
                           !std::has_single_bit(static_cast<unsigned>(size / sizes.back())))) {
      return absl::InvalidArgumentError(
          absl::StrCat(size, " is not ", sizes.back(), " times 2, 4, 8 or a higher power of two"));
    }
    sizes.push_back(size);
  }
  return absl::OkStatus();
}

// That of the smallest block, and its doubles until one block has all.
std::vector<int> DefaultBlockSizes(const std::vector<std::vector<std::string>>& listed) {
  std::optional<size_t> smallest;
  for (const std::vector<std::string>& names : listed) {
    if (!names.empty()) smallest = std::min(smallest.value_or(names.size()), names.size());
  }
  std::vector<int> sizes = {static_cast<int>(smallest.value_or(1))};
  for (size_t blocks = 1; blocks < listed.size() && sizes.back() <= kMaxBlockSize / 2; blocks *= 2)
    sizes.push_back(sizes.back() * 2);
  return sizes;
}

class BlockReader {
 public:
  BlockReader(const NodeTable& table, Report& report) : table_(table), report_(report) {}

  absl::Status Read(const Line& line) {
    report_.MoveTo(line.place);
    if (line.StartsWith("SwitchName")) {
      report_.NoEffect("SwitchName", "TopologyPlugin is topology/block");
      return absl::OkStatus();
    }
    BlockLine read;
    RETURN_IF_ERROR(ApplyEntries(BlockKeys(read), line.entries, report_));
    if (!read.sizes.empty()) {
      if (!topology_.sizes.empty()) return report_.Error("BlockSizes is given twice");
      topology_.sizes = read.sizes;
      if (read.name.empty() && read.nodes.empty()) return absl::OkStatus();
    }
    if (read.name.empty()) return report_.Error("the line has no BlockName");
    if (!names_.insert(read.name).second) {
      return report_.Error(absl::StrCat("block ", read.name, " is defined twice"));
    }
    topology_.blocks.push_back({.name = read.name});
    lines_.push_back(&line);
    return report_.Locate(AddNodes(read));
  }

  BlockTopology Finish() && {
    if (listed_.empty()) return {};
    if (topology_.sizes.empty()) topology_.sizes = DefaultBlockSizes(listed_);
    for (size_t block = 0; block < listed_.size(); ++block) {
      const auto count = std::ssize(listed_[block]);
      if (count == 0 || count >= topology_.sizes.front()) continue;
      report_.MoveTo(lines_[block]->place);
      report_.Warn(absl::StrCat("block ", topology_.blocks[block].name, " has ", count, " of the ",
                                topology_.sizes.front(), " nodes of BlockSizes"));
    }
    topology_.listed = std::make_shared<const decltype(listed_)>(std::move(listed_));
    return std::move(topology_);
  }

 private:
  absl::Status AddNodes(const BlockLine& line) {
    ASSIGN_OR_RETURN(std::vector<std::string> names, ExpandHostlist(line.nodes));
    std::vector<std::string>& own = listed_.emplace_back();
    bool has_unknown = false;
    for (std::string& name : names) {
      const auto [entry, added] = block_of_.try_emplace(name, line.name);
      if (entry->second != line.name) {
        return absl::InvalidArgumentError(
            absl::StrCat("node ", name, " is in block ", entry->second, " already"));
      }
      has_unknown = has_unknown || !table_.by_name.contains(name);
      if (added) own.push_back(std::move(name));
    }
    if (has_unknown)
      report_.Warn(absl::StrCat("block ", line.name, " has nodes that are not in slurm.conf"));
    return absl::OkStatus();
  }

  const NodeTable& table_;
  Report& report_;
  BlockTopology topology_;
  std::vector<const Line*> lines_;  // For each block.
  std::vector<std::vector<std::string>> listed_;
  absl::flat_hash_set<std::string> names_;
  absl::flat_hash_map<std::string, std::string> block_of_;
};

}  // namespace

KeyTable BlockKeys(BlockLine& line) {
  return {Text("BlockName", line.name), Text("Nodes", line.nodes),
          Custom("BlockSizes", [&line](absl::string_view text, Report&) {
            return ReadBlockSizes(text, line.sizes);
          })};
}

void BlockTopology::Bind(const NodeTable& table) {
  if (blocks.empty()) return;
  block_of.assign(table.nodes.size(), std::nullopt);
  for (size_t block = 0; block < blocks.size(); ++block) {
    blocks[block].nodes = Bitstring(table.nodes.size());
    for (const std::string& name : (*listed)[block]) {
      const auto node = table.by_name.find(name);
      if (node == table.by_name.end()) continue;
      blocks[block].nodes.Set(node->second.value());
      block_of[node->second.value()] = block;
    }
  }
  absl::flat_hash_map<absl::string_view, size_t> by_name;
  for (size_t block = 0; block < blocks.size(); ++block) by_name[blocks[block].name] = block;
  for (size_t node = 0; node < table.nodes.size(); ++node) {
    const auto own = by_name.find(table.nodes[node].topology_unit);
    if (own == by_name.end()) continue;
    if (const std::optional<size_t> other = std::exchange(block_of[node], own->second))
      blocks[*other].nodes.Clear(node);
    blocks[own->second].nodes.Set(node);
  }
}

absl::StatusOr<BlockTopology> ReadBlocks(const std::vector<Line>& lines, const NodeTable& table,
                                         Report& report) {
  BlockReader reader(table, report);
  for (const Line& line : lines) RETURN_IF_ERROR(reader.Read(line));
  return std::move(reader).Finish();
}

}  // namespace hpcsched::config
