#include "sched/timeline/hole_index.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <ranges>
#include <span>
#include <utility>

#include "sched/prefetch.h"

namespace hpcsched::planning {
namespace {

constexpr size_t kChildrenPerBranch = 16;
// Working out a branch's largest holes costs about as much as being misled by it this often.
constexpr size_t kMostMisledSearches = 4;
// Past this many, or the most holes, the last hole of a moment is taken to go on for ever.
constexpr size_t kMostStepsPerMoment = 256;

// Whatever fits from any other time fits a little earlier too.
bool MayBeFirstFit(const Profile& profile, size_t step, Tick time) {
  if (time <= profile.start() + 1) return true;
  if (profile.StartOf(step) != time) return false;
  return !std::ranges::equal(profile.AmountsOf(step), profile.AmountsOf(step - 1),
                             std::less_equal());
}

// Unlike a binary search it never waits for one read before the next, and guesses no branch.
template <typename Items, typename MomentOf = std::identity>
size_t CountBefore(const Items& items, HoleIndex::Moment moment, MomentOf moment_of = {}) {
  size_t count = 0;
  for (const auto& item : items) {
    const HoleIndex::Moment& other = std::invoke(moment_of, item);
    count +=
        static_cast<size_t>(other.time < moment.time + static_cast<Tick>(other.slot < moment.slot));
  }
  return count;
}

}  // namespace

HoleIndex::HoleIndex(const selection::Shape& shape) {
  for (size_t kind = 0; kind < shape.gres.size(); ++kind) {
    if (shape.gres[kind].is_gpu) gpu_amounts_.push_back(kFirstGres + kind);
  }
  root_.leaf = std::make_unique<Leaf>();
}

inline bool HoleIndex::AnyCovers(const Sizes& sizes, HoleSize wanted) {
  return std::ranges::any_of(sizes, [wanted](HoleSize size) { return size.Covers(wanted); });
}

inline bool HoleIndex::AddToLargest(HoleSize size, Sizes& largest) {
  if (AnyCovers(largest, size)) return false;
  const auto covered =
      std::ranges::remove_if(largest, [size](HoleSize other) { return size.Covers(other); });
  largest.erase(covered.begin(), covered.end());
  largest.push_back(size);
  return true;
}

void HoleIndex::MeasureHoles(Moment moment, const Profile& profile) {
  const size_t first = profile.StepAt(moment.time);
  moment.step = static_cast<uint32_t>(first);
  measured_.moment = moment;
  measured_.count = 0;
  measured_.is_exact = true;
  int64_t cpus = profile.AmountsOf(first)[kCpus];
  if (cpus <= 0 || !MayBeFirstFit(profile, first, moment.time)) return;
  const auto gpus_in = [this](AmountsView amounts) {
    int64_t gpus = 0;
    for (const size_t at : gpu_amounts_) gpus += std::max<int64_t>(amounts[at], 0);
    return gpus;
  };
  int64_t memory = profile.AmountsOf(first)[kMemory];
  int64_t gpus = gpus_in(profile.AmountsOf(first));
  size_t step = first + 1;
  size_t count = 0;
  const auto may_fall = [&] {
    return step < profile.size() && profile.StartOf(step) <= profile.last_fall();
  };
  for (; step < first + kMostStepsPerMoment && cpus > 0 && may_fall(); ++step) {
    const AmountsView next = profile.AmountsOf(step);
    const int64_t next_gpus = gpus_in(next);
    if (next[kCpus] >= cpus && next[kMemory] >= memory && next_gpus >= gpus) continue;
    if (count + 1 == kMostHolesPerMoment) break;
    measured_.sizes[count++] = {profile.StartOf(step) - moment.time, cpus, memory, gpus};
    cpus = std::min(cpus, next[kCpus]);
    memory = std::min(memory, next[kMemory]);
    gpus = std::min(gpus, next_gpus);
  }
  if (cpus > 0) {
    measured_.sizes[count++] = {kNever, cpus, memory, gpus};
    measured_.is_exact = !may_fall();
  }
  measured_.count = count;
}

bool HoleIndex::StoreMeasured(Leaf& leaf, size_t at) {
  size_t old_end = at;
  while (old_end < leaf.count && leaf.moments[old_end] == measured_.moment) ++old_end;
  const size_t end = at + measured_.count;
  if (end > old_end) {
    const size_t count = leaf.count + end - old_end;
    if (count > kHolesPerLeaf) return false;
    const auto make_way = [&](auto* items) {
      std::copy_backward(items + old_end, items + leaf.count, items + count);
    };
    make_way(leaf.sizes.data());
    make_way(leaf.moments.data());
    leaf.count = count;
  }
  for (size_t hole = at; hole < std::max(end, old_end); ++hole) {
    leaf.sizes[hole] = hole < end ? measured_.sizes[hole - at] : HoleSize();
    leaf.moments[hole] = measured_.moment;
  }
  return true;
}

// Exact holes can only have shrunk, so no branch above them has to learn anything.
bool HoleIndex::CorrectInPlace(const Spot& spot, const Profile& profile) {
  Leaf& leaf = *spot.leaf;
  size_t at = spot.at;
  while (at < leaf.count && leaf.moments[at] < spot.moment) ++at;
  if (at >= leaf.count || leaf.moments[at] != spot.moment) return false;
  while (at > 0 && leaf.moments[at - 1] == spot.moment) --at;
  MeasureHoles(spot.moment, profile);
  return measured_.is_exact && StoreMeasured(leaf, at);
}

void HoleIndex::Correct(const Spot& spot, const Profile& profile) {
  profile.Expect(spot.moment.step);
  if (!CorrectInPlace(spot, profile)) Update(spot.moment, profile);
}

HoleIndex::Leaf& HoleIndex::LeafFor(Moment moment) {
  if (path_.empty() || moment < path_.back()->first || moment >= path_end_) {
    path_.assign(1, &root_);
    path_end_ = {.time = kNever};
    for (Branch* branch = &root_; branch->leaf == nullptr;) {
      Branch* const child = ChildAt(*branch, moment);
      if (child != &branch->children.back()) path_end_ = std::next(child)->first;
      path_.push_back(branch = child);
    }
    Prefetch(*path_.back()->leaf);
  }
  return *path_.back()->leaf;
}

void HoleIndex::Update(Moment moment, const Profile& profile) {
  MeasureHoles(moment, profile);
  const auto store = [&] {
    Leaf& leaf = LeafFor(moment);
    const bool is_next = next_at_ > 0 && next_at_ <= leaf.count &&
                         leaf.moments[next_at_ - 1] < moment &&
                         (next_at_ == leaf.count || leaf.moments[next_at_] >= moment);
    const size_t at =
        is_next ? next_at_ : CountBefore(std::span(leaf.moments).first(leaf.count), moment);
    next_at_ = at + measured_.count;
    return StoreMeasured(leaf, at);
  };
  while (!store()) MakeRoom();
  for (const HoleSize size : std::span(measured_.sizes).first(measured_.count)) {
    // What a branch covers already, those above it cover too.
    for (Branch* const branch : std::views::reverse(path_)) {
      if (!AddToLargest(size, branch->largest)) break;
    }
  }
}

void HoleIndex::MakeRoom() {
  static_assert(kHolesPerLeaf / 4 >= kMostHolesPerMoment);
  Leaf& leaf = *path_.back()->leaf;
  size_t kept = 0;
  for (size_t hole = 0; hole < leaf.count; ++hole) {
    leaf.sizes[kept] = leaf.sizes[hole];
    leaf.moments[kept] = leaf.moments[hole];
    kept += leaf.sizes[hole].empty() ? 0 : 1;
  }
  leaf.count = kept;
  if (kept + kMostHolesPerMoment <= kHolesPerLeaf) return;

  Branch second{.first = leaf.moments[kept / 2], .leaf = std::make_unique<Leaf>()};
  leaf.count = kept / 2;
  while (leaf.moments[leaf.count - 1] == second.first) --leaf.count;
  second.leaf->count = kept - leaf.count;
  std::copy_n(&leaf.sizes[leaf.count], second.leaf->count, second.leaf->sizes.begin());
  std::copy_n(&leaf.moments[leaf.count], second.leaf->count, second.leaf->moments.begin());

  for (; path_.size() > 1; path_.pop_back()) {
    Summarize(*path_.back());
    Summarize(second);
    std::vector<Branch>& children = path_[path_.size() - 2]->children;
    children.insert(children.begin() + (path_.back() - children.data()) + 1, std::move(second));
    if (children.size() <= kChildrenPerBranch) {
      path_.clear();
      return;
    }
    const auto cut = children.begin() + (kChildrenPerBranch / 2);
    second = Branch{.first = cut->first};
    second.children.assign(std::make_move_iterator(cut), std::make_move_iterator(children.end()));
    children.erase(cut, children.end());
  }
  path_.clear();
  Branch above;
  above.children.push_back(std::move(root_));
  above.children.push_back(std::move(second));
  for (Branch& child : above.children) Summarize(child);
  Summarize(above);
  root_ = std::move(above);
}

HoleIndex::Branch* HoleIndex::ChildAt(Branch& branch, Moment moment) {
  ++moment.slot;
  return &branch
              .children[CountBefore(std::span(branch.children).subspan(1), moment, &Branch::first)];
}

void HoleIndex::Summarize(Branch& branch) {
  branch.largest.resize(0);
  branch.misled = 0;
  if (branch.leaf != nullptr) {
    std::array<HoleSize, kHolesPerLeaf> sizes = branch.leaf->sizes;
    // No other covers the last in their order.
    for (std::span left(sizes.data(), branch.leaf->count); !left.empty();) {
      const HoleSize last = std::ranges::max(left);
      branch.largest.push_back(last);
      size_t kept = 0;
      for (const HoleSize size : left) {
        left[kept] = size;
        kept += last.Covers(size) ? 0 : 1;
      }
      left = left.first(kept);
    }
  }
  for (const Branch& child : std::views::reverse(branch.children)) {
    for (const HoleSize size : child.largest) AddToLargest(size, branch.largest);
  }
}

void HoleIndex::NoteMisled(Branch& branch) {
  if (++branch.misled == kMostMisledSearches) Summarize(branch);
}

HoleIndex::Cursor::Cursor(HoleIndex& index, HoleSize wanted, Window starts)
    : index_(&index), wanted_(wanted), starts_(starts) {
  path_[0] = {.next = &index.root_, .end = std::next(&index.root_)};
}

bool HoleIndex::Cursor::EnterNextLeaf() {
  while (depth_ > 0) {
    Level& level = path_[depth_ - 1];
    Branch* const branch = std::find_if(level.next, level.end, [this](const Branch& child) {
      return AnyCovers(child.largest, wanted_);
    });
    if (branch == level.end) {
      if (level.parent != nullptr && level.finds_before == finds_) NoteMisled(*level.parent);
      --depth_;
      continue;
    }
    if (branch->first.time >= starts_.end) return false;
    level.next = std::next(branch);
    const bool begins_earlier = branch->first.time < starts_.start;
    if (branch->leaf == nullptr) {
      Branch* const first = branch->children.data();
      path_[depth_++] = {.parent = branch,
                         .next = begins_earlier ? ChildAt(*branch, {.time = starts_.start}) : first,
                         .end = first + branch->children.size(),
                         .finds_before = finds_};
      continue;
    }
    Leaf& leaf = *branch->leaf;
    Prefetch(leaf.sizes);
    uint64_t matches = 0;
    for (size_t hole = leaf.count; hole-- > 0;)
      matches = (matches * 2) + (leaf.sizes[hole].Covers(wanted_) ? 1 : 0);
    if (matches == 0) {
      NoteMisled(*branch);
      continue;
    }
    ++finds_;
    while (begins_earlier && matches != 0 &&
           leaf.moments[std::countr_zero(matches)].time < starts_.start) {
      matches &= matches - 1;
    }
    spot_.leaf = &leaf;
    matches_ = matches;
    shown_ahead_ = 0;
    if (matches != 0) return true;
  }
  return false;
}

bool HoleIndex::Cursor::Advance() {
  if (matches_ == 0 && !EnterNextLeaf()) return false;
  spot_.at = std::countr_zero(matches_);
  spot_.moment = spot_.leaf->moments[spot_.at];
  do {
    matches_ &= matches_ - 1;
  } while (matches_ != 0 && spot_.leaf->moments[std::countr_zero(matches_)] == spot_.moment);
  return spot_.moment.time < starts_.end;
}

bool HoleIndex::Cursor::Correct(const Profile& profile) {
  const size_t before = spot_.leaf->count;
  if (!index_->CorrectInPlace(spot_, profile)) return false;
  matches_ <<= spot_.leaf->count - before;
  return true;
}

// No hole below `branch` begins after `latest`, so the further back that is, the longer it must be.
// NOLINTNEXTLINE(misc-no-recursion): the tree is a few levels deep.
void HoleIndex::AcrossBelow(Branch& branch, HoleSize wanted, Window window, Tick latest,
                            std::vector<Spot>& found) {
  const auto from = [&](Tick start) {
    return wanted.WithLength(window.end >= kNever ? kNever : window.end - start);
  };
  const HoleSize least = from(latest);
  if (!AnyCovers(branch.largest, least)) return;
  const size_t before = found.size();
  Leaf* const leaf = branch.leaf.get();
  for (size_t hole = 0; leaf != nullptr && hole < leaf->count; ++hole) {
    if (!leaf->sizes[hole].Covers(least)) continue;
    const Moment& moment = leaf->moments[hole];
    if (moment.time < window.start && leaf->sizes[hole].Covers(from(moment.time)) &&
        (found.size() == before || found.back().moment != moment)) {
      found.push_back({moment, leaf, hole});
    }
  }
  std::vector<Branch>& children = branch.children;
  for (size_t at = 0; at < children.size() && children[at].first.time < window.start; ++at) {
    const Tick next = at + 1 < children.size() ? children[at + 1].first.time : latest;
    AcrossBelow(children[at], wanted, window, std::min(next, latest), found);
  }
  if (found.size() == before) NoteMisled(branch);
}

void HoleIndex::Across(HoleSize wanted, Window window, std::vector<Spot>& found) {
  AcrossBelow(root_, wanted, window, window.start, found);
}

}  // namespace hpcsched::planning
