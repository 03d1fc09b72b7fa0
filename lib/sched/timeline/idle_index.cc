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
  if (!std::exchange(sorted, true)) std::ranges::sort(slots, std::greater());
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
  std::vector<Slot>& slots = gap->second.slots;
  const auto found = std::ranges::lower_bound(slots, slot, std::greater());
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
      if (first != gaps.end()) cursors_.push_back({first, gaps.end(), pool});
    }
  }
}

std::optional<IdleIndex::Fit> IdleIndex::Find(std::span<const uint32_t> pools, size_t count,
                                              Tick length, Window starts) {
  OpenCursors(pools, length, starts.start);
  expiries_.clear();
  met_.clear();
  size_t idle_nodes = 0;
  for (Tick start = starts.start; start < starts.end;) {
    const Tick needed_until = Window::Of(start, length).end;
    Tick next_start = kNever;
    for (Cursor& cursor : cursors_) {
      for (; cursor.next != cursor.end; ++cursor.next) {
        const auto& [idle, gap] = *cursor.next;
        if (idle.end < kNever && idle.end - idle.start < length) continue;
        if (idle.start > start) {
          next_start = std::min(next_start, idle.start);
          break;
        }
        if (idle.end < needed_until) continue;
        idle_nodes += gap.slots.size();
        met_.push_back({IdlePreference::Of(inventory_, cursor.pool, idle), gap.slots.size()});
        if (idle.end >= kNever) continue;
        expiries_.push_back({idle.end - length, gap.slots.size()});
        std::ranges::push_heap(expiries_, std::greater(), &Expiry::last_start);
      }
    }
    // Gaps that have expired need counting out only when they might make the difference.
    while (idle_nodes >= count && !expiries_.empty() && expiries_.front().last_start < start) {
      idle_nodes -= expiries_.front().count;
      std::ranges::pop_heap(expiries_, std::greater(), &Expiry::last_start);
      expiries_.pop_back();
    }
    if (idle_nodes >= count) return Choose(start, length, count);
    start = next_start;
  }
  return std::nullopt;
}

IdleIndex::Fit IdleIndex::Choose(Tick start, Tick length, size_t count) {
  const Tick end = Window::Of(start, length).end;
  std::erase_if(met_, [end](const Pick& pick) { return pick.gap.end < end; });
  std::ranges::sort(met_, {}, &Pick::gap);
  auto last = met_.begin();
  for (; last->count < count; ++last) count -= last->count;
  last->count = count;
  return {.start = start, .picks = {met_.begin(), last + 1}};
}

std::vector<Slot> IdleIndex::Take(const Fit& fit, Tick length) {
  size_t total = 0;
  for (const Pick& pick : fit.picks) total += pick.count;
  std::vector<Slot> taken;
  taken.reserve(total);
  for (const Pick& pick : fit.picks) {
    Gaps& gaps = GapsOf(pick.gap.pool, WindowOf(pick.gap));
    const auto gap = gaps.find(WindowOf(pick.gap));
    std::vector<Slot>& slots = gap->second.slots;
    if (pick.count < slots.size()) gap->second.Sort();
    const auto lowest = slots.end() - static_cast<std::ptrdiff_t>(pick.count);
    taken.insert(taken.end(), lowest, slots.end());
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
  return taken;
}

}  // namespace hpcsched::planning
