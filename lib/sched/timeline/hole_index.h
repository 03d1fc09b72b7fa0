// Where a plan leaves room on nodes, in the order of time, so that a job for parts of nodes finds
// its place without looking at them one by one.
//
// A job's earliest start is a moment at which some node has more free than just before. For each
// such moment the index has the node's holes: the amounts that stay free, and for how long. They
// form a tree in which each branch knows the largest holes below it, so a search descends only
// where there is one that fits. A plan only fills up, so what the index knows may be too large but
// is never too small, and it is corrected when a search is misled by it.
#pragma once

#include <array>
#include <bit>
#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

#include "sched/ticks.h"
#include "sched/timeline/profile.h"

namespace hpcsched::planning {

// Rounded so that whatever fits by exact amounts also fits by these.
struct HoleSize {
  float length = 0;
  float cpus = 0;
  float memory = 0;
  float gpus = 0;

  static HoleSize Of(Tick length, int64_t cpus, int64_t memory, int64_t gpus) {
    return {static_cast<float>(length), static_cast<float>(cpus), static_cast<float>(memory),
            static_cast<float>(gpus)};
  }
  // All four at once, with the compiler's portable vectors.
  bool Covers(const HoleSize& other) const {
    using Floats = float __attribute__((vector_size(16)));
    const auto lacks = std::bit_cast<std::array<uint64_t, 2>>(std::bit_cast<Floats>(*this) <
                                                              std::bit_cast<Floats>(other));
    return (lacks[0] | lacks[1]) == 0;
  }
};

// For nodes of one shape.
class HoleIndex {
 public:
  struct Moment {
    Tick time = 0;
    Slot slot = 0;
    uint32_t step = 0;  // Where it was in the node's profile when it was last measured.

    friend bool operator==(const Moment& a, const Moment& b) {
      return a.time == b.time && a.slot == b.slot;
    }
    friend auto operator<=>(const Moment& a, const Moment& b) {
      return a.time != b.time ? a.time <=> b.time : a.slot <=> b.slot;
    }
  };

  explicit HoleIndex(const selection::Shape& shape);

  // Sets the holes that begin at `moment` to those of the node's present profile.
  void Update(Moment moment, const Profile& profile);
  // The same for a moment that a search has found. Its holes can only have shrunk, so no branch
  // above them has to learn anything.
  void Correct(Moment moment, const Profile& profile);
  // These go by what the index knows. Next sets `found` to the first few moments from `from` on
  // that have a hole for `wanted`; to none if there are no more.
  void Next(const HoleSize& wanted, Moment from, std::vector<Moment>& found);
  // Adds the moments before `window` whose holes last through it. The length of `wanted` is not
  // read.
  void Across(HoleSize wanted, Window window, std::vector<Moment>& found);

 private:
  struct Hole {
    Moment moment;
    HoleSize size;
  };
  // A leaf has holes, and any other branch has children; both are in order.
  struct Branch {
    Moment first{.time = -kNever};  // Nothing below it is earlier.
    std::vector<HoleSize> largest;  // Each hole below it is covered by one of these.
    size_t misled = 0;  // Searches that found nothing below it, since `largest` was worked out.
    std::vector<Hole> holes;
    std::vector<Branch> children;
  };

  static std::vector<Branch>::iterator ChildAt(Branch& branch, Moment moment);
  static void Summarize(Branch& branch);
  static std::optional<Branch> SplitIfFull(Branch& branch);
  void NextBelow(Branch& branch, const HoleSize& wanted, Moment from, std::vector<Moment>& found);
  static void AcrossBelow(Branch& branch, HoleSize wanted, Window window, Tick latest,
                          std::vector<Moment>& found);
  void MeasureHoles(Moment moment, const Profile& profile);
  void StoreMeasured(Branch& leaf, Moment moment);
  std::optional<Branch> Replace(Branch& branch, Moment moment);

  std::vector<size_t> gpu_amounts_;  // Their positions among a node's amounts.
  Branch root_;
  Branch* last_leaf_ = nullptr;  // Where holes were found last, until the tree changes.
  std::vector<Hole> measured_;
};

}  // namespace hpcsched::planning
