#include "sched/timeline/idle_index.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "base/check.h"

namespace hpcsched::planning {
namespace {

constexpr int kEndlessGaps = 63;

int LengthClassOf(Tick length) {
  return length >= kNever ? kEndlessGaps : std::bit_width(static_cast<uint64_t>(length));
}

Window WindowOf(const IdlePreference& gap) { return {-gap.negated_start, gap.end}; }

}  // namespace

void IdleIndex::Gap::Sort() {
  if (std::exchange(sorted, true) || std::ranges::is_sorted(slots, std::greater())) return;
  std::ranges::sort(slots, std::greater());
}

IdleIndex::Gaps& IdleIndex::GapsOf(uint32_t pool, Window idle) {
  const int length_class = idle.end >= kNever ? kEndlessGaps : LengthClassOf(idle.end - idle.start);
  pools_[pool]->used |= uint64_t{1} << length_class;
  return pools_[pool]->by_length[length_class];
}

void IdleIndex::Add(uint32_t pool, Window idle, std::span<const Slot> slots) {
  if (idle.start >= idle.end || slots.empty()) return;
  Gap& gap = GapsOf(pool, idle)[idle];
  gap.slots.insert(gap.slots.end(), slots.begin(), slots.end());
  gap.sorted = false;
}

void IdleIndex::AddRemainders(uint32_t pool, Window idle, Window busy,
                              std::span<const Slot> slots) {
  Add(pool, {idle.start, busy.start}, slots);
  Add(pool, {busy.end, idle.end}, slots);
}

void IdleIndex::Carve(uint32_t pool, Window idle, Slot slot, Window busy) {
  Gaps& gaps = GapsOf(pool, idle);
  const auto gap = gaps.find(idle);
  HPCSCHED_CHECK(gap != gaps.end());
  gap->second.Sort();
  auto& slots = gap->second.slots;
  auto* const found = std::ranges::lower_bound(slots, slot, std::greater());
  HPCSCHED_CHECK(found != slots.end() && *found == slot);
  slots.erase(found);
  if (slots.empty()) gaps.erase(gap);
  AddRemainders(pool, idle, busy, {&slot, 1});
}

void IdleIndex::OpenCursors(std::span<const uint32_t> pools, Tick length, Tick from) {
  cursors_.clear();
  const int shortest = LengthClassOf(length);
  for (const uint32_t pool : pools) {
    for (uint64_t used = pools_[pool]->used >> shortest << shortest; used != 0; used &= used - 1) {
      const int length_class = std::countr_zero(used);
      const Gaps& gaps = pools_[pool]->by_length[length_class];
      // A gap that began any earlier is over too soon.
      const auto first = length_class == kEndlessGaps
                             ? gaps.begin()
                             : gaps.lower_bound({from + length - (Tick{1} << length_class), 0});
      if (first != gaps.end()) cursors_.push_back({from, first, gaps.end(), pool});
    }
  }
}

size_t IdleIndex::Advance(Cursor& cursor, Tick until, Tick least_end, Tick length) {
  size_t nodes = 0;
  cursor.due = kNever;
  for (; cursor.next != cursor.end; ++cursor.next) {
    const auto& [idle, gap] = *cursor.next;
    if (idle.end < kNever && idle.end - idle.start < length) continue;
    if (idle.start > until) {
      cursor.due = idle.start;
      break;
    }
    if (idle.end < least_end) continue;
    nodes += gap.slots.size();
    met_.push_back({idle, gap.slots.size(), cursor.pool});
  }
  return nodes;
}

// Time goes in strides, since in most of them all gaps together have too few nodes.
std::optional<IdleIndex::Fit> IdleIndex::Find(std::span<const uint32_t> pools, size_t count,
                                              Tick length, Window starts) {
  OpenCursors(pools, length, starts.start);
  met_.clear();
  size_t nodes = 0;
  Tick stride = 0;
  for (Tick from = starts.start; from < starts.end;) {
    const Tick until = std::min(from + stride, starts.end - 1);
    const Tick least_end = Window::Of(from, length).end;
    Tick due = kNever;
    for (Cursor& cursor : cursors_) {
      if (cursor.due <= until) nodes += Advance(cursor, until, least_end, length);
      due = std::min(due, cursor.due);
    }
    if (nodes >= count) {
      std::erase_if(met_, [least_end](const Met& gap) { return gap.idle.end < least_end; });
      nodes = 0;
      for (const Met& gap : met_) nodes += gap.count;
    }
    if (nodes >= count) {
      if (const Tick start = FirstStartAmongMet(from, length, count); start < kNever) {
        return Choose(Window::Of(start, length), count);
      }
    }
    stride = std::min(std::max(2 * stride, due - from), length / 2);
    from = due;
  }
  return std::nullopt;
}

Tick IdleIndex::FirstStartAmongMet(Tick from, Tick length, size_t count) {
  int64_t lacking = static_cast<int64_t>(count);
  changes_.clear();
  for (const Met& gap : met_) {
    const auto nodes = static_cast<int64_t>(gap.count);
    if (gap.idle.start <= from) {
      lacking -= nodes;
    } else {
      changes_.emplace_back(gap.idle.start, nodes);
    }
  }
  if (lacking <= 0) return from;
  Tick last = from;
  for (const auto& [time, nodes] : changes_) last = std::max(last, time);
  for (const Met& gap : met_) {
    if (gap.idle.end < kNever && gap.idle.end - length < last) {
      changes_.emplace_back(gap.idle.end - length + 1, -static_cast<int64_t>(gap.count));
    }
  }
  // At one time, the losses come first.
  std::ranges::sort(changes_);
  for (const auto& [time, nodes] : changes_) {
    if ((lacking -= nodes) <= 0) return time;
  }
  return kNever;
}

IdleIndex::Fit IdleIndex::Choose(Window needed, size_t count) const {
  Fit fit{.start = needed.start, .count = count};
  fit.picks.reserve(met_.size());
  for (const Met& gap : met_) {
    if (gap.idle.start > needed.start || gap.idle.end < needed.end) continue;
    fit.picks.push_back({IdlePreference::Of(inventory_, gap.pool, gap.idle), gap.count});
  }
  std::ranges::sort(fit.picks, {}, &Pick::gap);
  auto last = fit.picks.begin();
  for (; last->count < count; ++last) count -= last->count;
  last->count = count;
  fit.picks.erase(last + 1, fit.picks.end());
  return fit;
}

void IdleIndex::Take(const Fit& fit, Tick length, std::span<Slot> taken) {
  auto next = taken.begin();
  for (const Pick& pick : fit.picks) {
    Gaps& gaps = GapsOf(pick.gap.pool, WindowOf(pick.gap));
    const auto gap = gaps.find(WindowOf(pick.gap));
    auto& slots = gap->second.slots;
    if (pick.count < slots.size()) gap->second.Sort();
    auto* const lowest = slots.end() - static_cast<std::ptrdiff_t>(pick.count);
    next = std::copy(lowest, slots.end(), next);
    slots.erase(lowest, slots.end());
    if (slots.empty()) gaps.erase(gap);
  }
  // Only now, or a remainder could join a gap that is yet to be picked from.
  std::span<const Slot> rest = taken;
  for (const Pick& pick : fit.picks) {
    AddRemainders(pick.gap.pool, WindowOf(pick.gap), Window::Of(fit.start, length),
                  rest.first(pick.count));
    rest = rest.subspan(pick.count);
  }
}

}  // namespace hpcsched::planning
