#include "lower/spill.h"

#include <cmath>
#include <map>

#include "lower/allocate.h"
#include "lower/control_flow.h"
#include "lower/effects.h"
#include "lower/pressure.h"

namespace warpwise::lower {
namespace {

/// How often each block runs, guessed from the loops around it.
std::vector<double> block_frequencies(const Routine& routine) {
  constexpr double kTripsOfALoop = 8;
  constexpr int kMaxDepth = 8;
  const ControlFlow flow(routine);
  std::vector<double> frequencies;
  std::vector<uint32_t> open;
  for (uint32_t block = 0; block < routine.blocks.size(); ++block) {
    while (!open.empty() && open.back() <= block) open.pop_back();
    if (flow.loop_after[block] != 0) open.push_back(flow.loop_after[block]);
    frequencies.push_back(
        std::pow(kTripsOfALoop, std::min(static_cast<int>(open.size()), kMaxDepth)));
  }
  return frequencies;
}

/// The accesses that spilling each register would take.
std::vector<double> spill_costs(const Routine& routine) {
  const std::vector<double> frequencies = block_frequencies(routine);
  std::vector<double> costs(routine.registers.size());
  for (size_t block = 0; block < frequencies.size(); ++block) {
    const auto count = [&](Value value) {
      if (value.is_register()) costs[value.index] += frequencies[block];
    };
    for (const Instr& instr : routine.blocks[block].code) {
      instr.for_each_use(count);
      for (const Value result : instr.results()) {
        count(result);
        // Its store needs the guard as it was.
        if (result.is_register() && std::ranges::count(instr.results(), instr.guard) > 0) {
          costs[result.index] = HUGE_VAL;
        }
      }
    }
  }
  return costs;
}

/// Returns the ranges of the registers to spill, and empty ones for the others.
std::vector<LiveRange> choose_spills(const Routine& routine, uint32_t words) {
  const std::vector<LiveRange> ranges = live_ranges(routine);
  const std::vector<RangeEvent> events = in_order(ranges);
  const std::vector<double> costs = spill_costs(routine);
  constexpr int kFewestKept = 8;
  const int limit = std::max(
      static_cast<int>(peak_pressure(routine, events)) - static_cast<int>(words), kFewestKept);

  std::vector<LiveRange> spilled(ranges.size());
  std::map<uint32_t, uint32_t> live;  // The position at which each stops being so.
  int pressure = 0;
  for (const RangeEvent& event : events) {
    const int size = machine_registers(routine.registers[event.reg]);
    if (size == 0 || !spilled[event.reg].empty()) continue;
    pressure += event.starts ? size : -size;
    if (event.starts) {
      live[event.reg] = ranges[event.reg][event.interval].end + 1;
    } else {
      live.erase(event.reg);
    }
    while (pressure > limit) {
      // The fewest accesses for each position that is freed from here on.
      const uint32_t cheapest = std::ranges::min_element(live, {}, [&](const auto& entry) {
                                  return costs[entry.first] / (entry.second - event.position + 1);
                                })->first;
      if (std::isinf(costs[cheapest])) break;
      live.erase(cheapest);
      spilled[cheapest] = ranges[cheapest];
      pressure -= machine_registers(routine.registers[cheapest]);
    }
  }
  return spilled;
}

/// Rewrites the blocks of a kernel, whose frame starts at local address 0.
class Spiller {
 public:
  Spiller(Routine& kernel, InstrFactory& factory, uint32_t words)
      : kernel_(kernel),
        factory_(factory),
        spilled_(choose_spills(kernel, words)),
        places_(allocate_slots(kernel, spilled_)),
        wides_(kernel.frame_bytes),
        words_(wides_ + 8 * places_.used[index_of(alu::RegisterClass::kWide)]) {}

  uint32_t frame_bytes() const {
    return round_up(words_ + 4 * places_.used[index_of(alu::RegisterClass::kWord)],
                    kStackAlignment);
  }

  void rewrite(Block& block) {
    std::vector<Instr> code;
    std::map<uint32_t, std::pair<Value, size_t>> recent;  // A copy, and where it was last used.
    for (Instr instr : block.code) {
      for (Value& source : instr.sources()) {
        if (!is_spilled(source)) continue;
        auto& [copy, used_at] = recent[source.index];
        if (!copy || code.size() > used_at + kCopyLife) {
          copy = kernel_.new_register(source.register_class);
          code.push_back(access(OpKind::kLoad, source, copy));
          code.back().origin = instr.origin;
        }
        used_at = code.size();
        source = copy;
      }
      std::vector<Instr> stores;
      for (Value& result : instr.results()) {
        if (!is_spilled(result)) continue;
        const Value copy = kernel_.new_register(result.register_class);
        stores.push_back(in_place_of(instr, access(OpKind::kStore, result, copy)));
        recent[result.index] = {instr.guard ? Value{} : copy, code.size()};
        result = copy;
      }
      code.push_back(instr);
      code.insert(code.end(), stores.begin(), stores.end());
    }
    block.code = std::move(code);
  }

 private:
  /// A value that is needed again within this many instructions is not loaded again.
  static constexpr size_t kCopyLife = 16;

  bool is_spilled(Value value) const {
    return value.is_register() && !spilled_[value.index].empty();
  }

  Instr access(OpKind kind, Value value, Value copy) {
    const uint32_t slot = places_.slots[value.index];
    const uint32_t offset = value.is_wide() ? wides_ + 8 * slot : words_ + 4 * slot;
    return InstrFactory::local_access(kind, copy, factory_.word(0), static_cast<int32_t>(offset));
  }

  Routine& kernel_;
  InstrFactory& factory_;
  std::vector<LiveRange> spilled_;
  Allocation places_;
  uint32_t wides_;  // Where each class begins in the frame.
  uint32_t words_;
};

}  // namespace

void spill(Routine& kernel, InstrFactory& factory, uint32_t words) {
  Spiller spiller(kernel, factory, words);
  for (Block& block : kernel.blocks) spiller.rewrite(block);
  kernel.frame_bytes = spiller.frame_bytes();

  // A kernel that has a stack begins by putting its pointer above the frame.
  std::vector<Instr>& entry = kernel.blocks[0].code;
  const auto claim = std::ranges::find_if(entry, [](const Instr& instr) {
    return instr.is_move() && instr.values[0] == kStackPointer;
  });
  if (claim != entry.end()) claim->values[1] = factory.word(kernel.frame_bytes);
}

}  // namespace warpwise::lower
