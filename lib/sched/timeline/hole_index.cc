#include "sched/timeline/hole_index.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

namespace hpcsched::planning {
namespace {

constexpr size_t kHolesPerLeaf = 64;
// A job for one node mostly takes one of the first few that it is shown.
constexpr size_t kMomentsPerSearch = 8;
constexpr size_t kChildrenPerBranch = 16;
// Working out a branch's largest holes costs about as much as being misled by it this often.
constexpr size_t kMostMisledSearches = 16;
// Past this many of either, the last hole of a moment is taken to go on for ever.
constexpr size_t kMostStepsPerMoment = 256;
constexpr size_t kMostHolesPerMoment = 16;

bool AnyCovers(const std::vector<HoleSize>& sizes, const HoleSize& wanted) {
  return std::ranges::any_of(sizes,
                             [&wanted](const HoleSize& size) { return size.Covers(wanted); });
}

// Returns whether none of them covered it.
bool AddToLargest(const HoleSize& size, std::vector<HoleSize>& largest) {
  if (AnyCovers(largest, size)) return false;
  std::erase_if(largest, [&size](const HoleSize& other) { return size.Covers(other); });
  largest.push_back(size);
  return true;
}

template <typename Item>
std::vector<Item> CutOffFrom(std::vector<Item>& items, typename std::vector<Item>::iterator cut) {
  std::vector<Item> rest(std::make_move_iterator(cut), std::make_move_iterator(items.end()));
  items.erase(cut, items.end());
  return rest;
}

}  // namespace

HoleIndex::HoleIndex(const selection::Shape& shape) {
  for (size_t kind = 0; kind < shape.gres.size(); ++kind) {
    if (shape.gres[kind].is_gpu) gpu_amounts_.push_back(kFirstGres + kind);
  }
}

void HoleIndex::MeasureHoles(Moment moment, const Profile& profile) {
  const auto gpus_at = [&](size_t step) {
    int64_t gpus = 0;
    for (const size_t at : gpu_amounts_) gpus += std::max<int64_t>(profile.AmountsOf(step)[at], 0);
    return gpus;
  };
  measured_.clear();
  const size_t first = profile.StepAt(moment.time);
  moment.step = static_cast<uint32_t>(first);
  const size_t end = std::min(profile.size(), first + kMostStepsPerMoment);
  int64_t cpus = profile.AmountsOf(first)[kCpus];
  int64_t memory = profile.AmountsOf(first)[kMemory];
  int64_t gpus = gpus_at(first);
  for (size_t step = first + 1; step < end && cpus > 0; ++step) {
    const AmountsView next = profile.AmountsOf(step);
    const int64_t next_gpus = gpus_at(step);
    if (next[kCpus] >= cpus && next[kMemory] >= memory && next_gpus >= gpus) continue;
    if (measured_.size() == kMostHolesPerMoment) break;
    measured_.push_back(
        {moment, HoleSize::Of(profile.StartOf(step) - moment.time, cpus, memory, gpus)});
    cpus = std::min(cpus, next[kCpus]);
    memory = std::min(memory, next[kMemory]);
    gpus = std::min(gpus, next_gpus);
  }
  if (cpus > 0) measured_.push_back({moment, HoleSize::Of(kNever, cpus, memory, gpus)});
}

void HoleIndex::StoreMeasured(Branch& leaf, Moment moment) {
  auto old = std::ranges::lower_bound(leaf.holes, moment, {}, &Hole::moment);
  const auto is_old = [&](const Hole& hole) { return hole.moment == moment; };
  auto fresh = measured_.begin();
  while (old != leaf.holes.end() && is_old(*old) && fresh != measured_.end()) *old++ = *fresh++;
  if (fresh != measured_.end()) {
    leaf.holes.insert(old, fresh, measured_.end());
  } else {
    leaf.holes.erase(old, std::find_if_not(old, leaf.holes.end(), is_old));
  }
}

void HoleIndex::Correct(Moment moment, const Profile& profile) {
  MeasureHoles(moment, profile);
  if (last_leaf_ == nullptr || last_leaf_->holes.empty() || moment < last_leaf_->first ||
      moment > last_leaf_->holes.back().moment) {
    last_leaf_ = &root_;
    while (!last_leaf_->children.empty()) last_leaf_ = &*ChildAt(*last_leaf_, moment);
  }
  StoreMeasured(*last_leaf_, moment);
}

void HoleIndex::Update(Moment moment, const Profile& profile) {
  last_leaf_ = nullptr;
  MeasureHoles(moment, profile);
  std::optional<Branch> second = Replace(root_, moment);
  if (!second) return;
  Branch above;
  above.first = root_.first;
  above.children.push_back(std::move(root_));
  above.children.push_back(*std::move(second));
  Summarize(above);
  root_ = std::move(above);
}

// NOLINTBEGIN(misc-no-recursion): the tree is a few levels deep.
std::optional<HoleIndex::Branch> HoleIndex::Replace(Branch& branch, Moment moment) {
  if (branch.children.empty()) {
    StoreMeasured(branch, moment);
  } else {
    const auto child = ChildAt(branch, moment);
    if (std::optional<Branch> split = Replace(*child, moment)) {
      branch.children.insert(std::next(child), *std::move(split));
    }
  }
  // What a branch covers already, those above it cover too.
  std::erase_if(measured_,
                [&](const Hole& hole) { return !AddToLargest(hole.size, branch.largest); });
  return SplitIfFull(branch);
}

void HoleIndex::NextBelow(Branch& branch, const HoleSize& wanted, Moment from,
                          std::vector<Moment>& found) {
  if (!AnyCovers(branch.largest, wanted)) return;
  const bool from_first = from <= branch.first;
  if (branch.children.empty()) {
    last_leaf_ = &branch;
    auto hole = from_first ? branch.holes.begin()
                           : std::ranges::lower_bound(branch.holes, from, {}, &Hole::moment);
    for (; hole != branch.holes.end(); ++hole) {
      if (!hole->size.Covers(wanted) || (!found.empty() && found.back() == hole->moment)) continue;
      found.push_back(hole->moment);
      if (found.size() == kMomentsPerSearch) return;
    }
  } else {
    for (auto child = from_first ? branch.children.begin() : ChildAt(branch, from);
         child != branch.children.end() && found.empty(); ++child) {
      NextBelow(*child, wanted, from, found);
    }
  }
  if (found.empty() && ++branch.misled == kMostMisledSearches) Summarize(branch);
}

// No hole below `branch` begins after `latest`, so the further back that is, the longer it must be.
void HoleIndex::AcrossBelow(Branch& branch, HoleSize wanted, Window window, Tick latest,
                            std::vector<Moment>& found) {
  const auto from = [&](Tick start) {
    wanted.length = static_cast<float>(window.end >= kNever ? kNever : window.end - start);
    return wanted;
  };
  if (!AnyCovers(branch.largest, from(latest))) return;
  const size_t before = found.size();
  for (const Hole& hole : branch.holes) {
    if (hole.size.Covers(from(hole.moment.time)) && hole.moment.time < window.start) {
      found.push_back(hole.moment);
    }
  }
  std::vector<Branch>& children = branch.children;
  for (size_t at = 0; at < children.size() && children[at].first.time < window.start; ++at) {
    const Tick next = at + 1 < children.size() ? children[at + 1].first.time : latest;
    AcrossBelow(children[at], wanted, window, std::min(next, latest), found);
  }
  if (found.size() == before && ++branch.misled == kMostMisledSearches) Summarize(branch);
}
// NOLINTEND(misc-no-recursion)

void HoleIndex::Next(const HoleSize& wanted, Moment from, std::vector<Moment>& found) {
  found.clear();
  NextBelow(root_, wanted, from, found);
}

void HoleIndex::Across(HoleSize wanted, Window window, std::vector<Moment>& found) {
  AcrossBelow(root_, wanted, window, window.start, found);
}

std::vector<HoleIndex::Branch>::iterator HoleIndex::ChildAt(Branch& branch, Moment moment) {
  return std::prev(std::ranges::upper_bound(branch.children.begin() + 1, branch.children.end(),
                                            moment, {}, &Branch::first));
}

void HoleIndex::Summarize(Branch& branch) {
  branch.largest.clear();
  branch.misled = 0;
  for (const Hole& hole : std::views::reverse(branch.holes))
    AddToLargest(hole.size, branch.largest);
  for (const Branch& child : std::views::reverse(branch.children)) {
    for (const HoleSize& size : child.largest) AddToLargest(size, branch.largest);
  }
}

std::optional<HoleIndex::Branch> HoleIndex::SplitIfFull(Branch& branch) {
  Branch second;
  if (branch.holes.size() > kHolesPerLeaf) {
    static_assert(kHolesPerLeaf / 2 > kMostHolesPerMoment + 1, "or the first half may be empty");
    second.first = branch.holes[branch.holes.size() / 2].moment;
    second.holes = CutOffFrom(
        branch.holes, std::ranges::lower_bound(branch.holes, second.first, {}, &Hole::moment));
  } else if (branch.children.size() > kChildrenPerBranch) {
    second.children =
        CutOffFrom(branch.children, branch.children.begin() + (kChildrenPerBranch / 2));
    second.first = second.children.front().first;
  } else {
    return std::nullopt;
  }
  Summarize(branch);
  Summarize(second);
  return second;
}

}  // namespace hpcsched::planning
