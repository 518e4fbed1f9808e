#include "lower/live_ranges.h"

#include <algorithm>

#include "lower/effects.h"
#include "lower/pressure.h"

namespace warpwise::lower {
namespace {

/// A write to a slot waits for the load that is still to fill it. So a result that nothing reads
/// keeps its slot until the rest of its vector is read, or else for this many positions.
constexpr uint32_t kUnreadLoadPositions = 64;

struct PendingLoad {
  const Instr* instr;
  uint32_t position;
};

void hold_unread_results(const PendingLoad& load, std::vector<LiveRange>& ranges) {
  std::vector<Interval*> unread;
  std::optional<uint32_t> arrived;
  for (const Value result : load.instr->results()) {
    if (!result.is_register()) continue;
    Interval& last = ranges[result.index].back();
    if (last.end == load.position) {
      unread.push_back(&last);
    } else {
      arrived = std::min(arrived.value_or(last.end), last.end);
    }
  }
  for (Interval* interval : unread) {
    interval->end = arrived.value_or(load.position + kUnreadLoadPositions);
  }
}

}  // namespace

std::vector<LiveRange> live_ranges(const Routine& routine) {
  const Liveness liveness(routine);
  std::vector<LiveRange> ranges(routine.registers.size());
  std::vector<PendingLoad> loads;
  uint32_t position = 0;
  const auto cover = [&](uint32_t reg) {
    if (ranges[reg].empty()) ranges[reg].push_back({position, position});
    ranges[reg].back().end = position;
  };
  for (size_t block = 0; block < routine.blocks.size(); ++block) {
    const uint32_t start = position;
    for (const uint32_t reg : liveness.in[block]) cover(reg);
    for (const Instr& instr : routine.blocks[block].code) {
      instr.for_each_use([&](Value use) {
        if (use.is_register()) cover(use.index);
      });
      ++position;
      for (const Value result : instr.results()) {
        if (!result.is_register()) continue;
        LiveRange& range = ranges[result.index];
        const uint32_t last = range.empty() ? position : range.back().end;
        const bool after_read = last >= start && last % 2 == 0 && last + 1 < position;
        if (after_read && !instr.guard) range.push_back({position, position});
        cover(result.index);
      }
      if (is_access(instr)) loads.push_back({&instr, position});
      ++position;
    }
    for (const uint32_t reg : liveness.out[block]) cover(reg);
    position += 2;
  }
  for (const PendingLoad& load : loads) hold_unread_results(load, ranges);
  return ranges;
}

std::vector<RangeEvent> in_order(const std::vector<LiveRange>& ranges) {
  std::vector<RangeEvent> events;
  for (uint32_t reg = 0; reg < ranges.size(); ++reg) {
    for (uint32_t index = 0; index < ranges[reg].size(); ++index) {
      events.push_back({ranges[reg][index].begin, true, reg, index});
      events.push_back({ranges[reg][index].end + 1, false, reg, index});
    }
  }
  std::ranges::sort(events);
  return events;
}

uint32_t peak_pressure(const Routine& routine, const std::vector<RangeEvent>& events) {
  int live = 0;
  int peak = 0;
  for (const RangeEvent& event : events) {
    live += (event.starts ? 1 : -1) * machine_registers(routine.registers[event.reg]);
    peak = std::max(peak, live);
  }
  return static_cast<uint32_t>(peak);
}

}  // namespace warpwise::lower
