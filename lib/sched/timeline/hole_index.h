// Where a plan leaves room on nodes, in the order of time, so that a job for parts of nodes finds
// its place without looking at them one by one.
//
// A job's earliest start is a moment at which some node has more free than just before. For each
// such moment the index has the node's holes: the amounts that stay free, and for how long. They
// form a tree in which each branch knows the largest holes below it, so a search descends only
// where there is one that fits. A plan only fills up, so what the index knows may be too large but
// is never too small, and it is corrected when a search is misled by it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <compare>
#include <cstdint>
#include <memory>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "sched/ticks.h"
#include "sched/timeline/profile.h"

namespace hpcsched::planning {

// Four amounts in one word, rounded so that whatever fits by exact amounts also fits by these.
// The default one covers no job.
class HoleSize {
 public:
  HoleSize() = default;
  HoleSize(Tick length, int64_t cpus, int64_t memory, int64_t gpus)
      : fields_(Field(length) | (Field(cpus) << 16) | (Field(memory) << 32) | (Field(gpus) << 48)) {
  }

  HoleSize WithLength(Tick length) const {
    HoleSize size;
    size.fields_ = (fields_ >> 16 << 16) | Field(length);
    return size;
  }
  bool empty() const { return fields_ == 0; }
  // A field that is too small borrows the spare bit above it.
  bool Covers(HoleSize other) const {
    constexpr uint64_t kSpareBits = 0x8000'8000'8000'8000;
    return (((fields_ | kSpareBits) - other.fields_) & kSpareBits) == kSpareBits;
  }

  // One that covers another is not before it.
  friend auto operator<=>(HoleSize, HoleSize) = default;

 private:
  // Six bits of a float's exponent, and nine of its fraction.
  static uint64_t Field(int64_t amount) {
    if (amount <= 0) return 0;
    const auto rounded = static_cast<float>(std::min(amount, kNever));
    return (std::bit_cast<uint32_t>(rounded) - std::bit_cast<uint32_t>(0.5F)) >> 14;
  }

  uint64_t fields_ = 0;
};

// For nodes of one shape.
class HoleIndex {
  struct Leaf;
  struct Branch;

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
  // A moment that a search has found, and where it was then.
  struct Spot {
    Moment moment;
    Leaf* leaf = nullptr;
    size_t at = 0;
  };

  // The moments within `starts` that have a hole for `wanted`, in order, by what the index knows.
  // Meanwhile the index may change only through the cursor.
  class Cursor {
   public:
    Cursor(HoleIndex& index, HoleSize wanted, Window starts);

    // Goes to the next moment, or at first to the first. False if there is none.
    bool Advance();
    const Spot& spot() const { return spot_; }
    // Unless it was shown the present moment before, `visit` is shown that and the next few, as far
    // as they are at hand.
    template <typename Visit>
    void LookAhead(size_t most, Visit visit) {
      if (shown_ahead_ > 0) {
        --shown_ahead_;
        return;
      }
      visit(spot_.moment);
      for (uint64_t rest = matches_; rest != 0 && shown_ahead_ < most;
           rest &= rest - 1, ++shown_ahead_)
        visit(spot_.leaf->moments[std::countr_zero(rest)]);
    }
    // Measures the present moment again. False if that takes HoleIndex::Correct.
    bool Correct(const Profile& profile);

   private:
    // Every branch but the root has at least eight children, so no memory holds a deeper tree.
    static constexpr size_t kMostLevels = 14;

    // The children of `parent` that are yet to be searched.
    struct Level {
      Branch* parent;
      Branch* next;
      Branch* end;
      size_t finds_before;
    };

    bool EnterNextLeaf();

    HoleIndex* index_;
    HoleSize wanted_;
    Window starts_;
    std::array<Level, kMostLevels> path_;
    size_t depth_ = 1;
    size_t finds_ = 0;
    size_t shown_ahead_ = 0;
    Spot spot_;
    uint64_t matches_ = 0;  // A bit for each hole of the leaf that is yet to be shown.
  };

  explicit HoleIndex(const selection::Shape& shape);

  // Sets the holes that begin at `moment` to those of the node's present profile.
  void Update(Moment moment, const Profile& profile);
  // Says that `moment` will be updated next.
  void Expect(Moment moment) { LeafFor(moment); }
  // The same as Update, but mostly without a search.
  void Correct(const Spot& spot, const Profile& profile);
  // Adds the moments before `window` whose holes last through it, by what the index knows. The
  // length of `wanted` is not read.
  void Across(HoleSize wanted, Window window, std::vector<Spot>& found);

 private:
  static constexpr size_t kHolesPerLeaf = 64;
  static constexpr size_t kMostHolesPerMoment = 15;

  // In order. A hole that is gone stays as an empty one, until its place is needed.
  struct Leaf {
    size_t count = 0;
    std::array<HoleSize, kHolesPerLeaf> sizes;
    std::array<Moment, kHolesPerLeaf> moments;
  };
  using Sizes = absl::InlinedVector<HoleSize, 7>;
  // It has either a leaf, or children in order.
  struct Branch {
    Sizes largest;                  // Each hole below it is covered by one of these.
    Moment first{.time = -kNever};  // Nothing below it is earlier.
    size_t misled = 0;  // Searches that found nothing below it, since `largest` was worked out.
    std::unique_ptr<Leaf> leaf;
    std::vector<Branch> children;
  };
  // The holes of one moment.
  struct Measured {
    Moment moment;
    size_t count = 0;
    bool is_exact = true;
    std::array<HoleSize, kMostHolesPerMoment> sizes;
  };

  static bool AnyCovers(const Sizes& sizes, HoleSize wanted);
  // Returns whether none of them covered it.
  static bool AddToLargest(HoleSize size, Sizes& largest);
  static Branch* ChildAt(Branch& branch, Moment moment);
  static void Summarize(Branch& branch);
  static void NoteMisled(Branch& branch);
  static void AcrossBelow(Branch& branch, HoleSize wanted, Window window, Tick latest,
                          std::vector<Spot>& found);
  void MeasureHoles(Moment moment, const Profile& profile);
  // `at` is where its moment begins or belongs. False if the leaf has no room.
  bool StoreMeasured(Leaf& leaf, size_t at);
  bool CorrectInPlace(const Spot& spot, const Profile& profile);
  // Makes `path_` lead to the leaf for `moment`.
  Leaf& LeafFor(Moment moment);
  // In the leaf at the end of `path_`, for the holes of any moment.
  void MakeRoom();

  std::vector<size_t> gpu_amounts_;  // Their positions among a node's amounts.
  Branch root_;
  // From the root to the leaf that was updated last: the nodes of one job come one after another.
  std::vector<Branch*> path_;
  Moment path_end_;     // Where the next leaf begins.
  size_t next_at_ = 0;  // In that leaf, behind the holes that were stored last.
  Measured measured_;
};

}  // namespace hpcsched::planning
