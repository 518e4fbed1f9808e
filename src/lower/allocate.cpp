#include "lower/allocate.h"

#include <algorithm>
#include <set>

#include "lower/liveness.h"

namespace warpwise::lower {
namespace {

using alu::RegisterClass;

struct Interval {
  uint32_t begin = ~uint32_t{0};
  uint32_t end = 0;

  void cover(uint32_t position) {
    begin = std::min(begin, position);
    end = std::max(end, position);
  }
};

/// An instruction reads at an even position and writes at the next, so a result can take the slot
/// of a source that dies there.
std::vector<Interval> live_intervals(const Routine& routine) {
  const Liveness liveness(routine);
  std::vector<Interval> intervals(routine.registers.size());
  uint32_t position = 0;
  const auto cover = [&](Value value) {
    if (value.is_register()) intervals[value.index].cover(position);
  };
  for (size_t block = 0; block < routine.blocks.size(); ++block) {
    for (const uint32_t reg : liveness.in[block]) intervals[reg].cover(position);
    for (const Instr& instr : routine.blocks[block].code) {
      instr.for_each_use(cover);
      ++position;
      for (const Value result : instr.results()) cover(result);
      ++position;
    }
    for (const uint32_t reg : liveness.out[block]) intervals[reg].cover(position);
    position += 2;
  }
  return intervals;
}

/// The instructions that push the `live` registers before a call, and pop them after it.
struct SaveArea {
  std::vector<Instr> push;
  std::vector<Instr> pop;

  SaveArea(Routine& routine, InstrFactory& factory, const std::set<uint32_t>& live) {
    uint32_t bytes = 0;
    for (const uint32_t reg : live) {
      const Value value{Value::Kind::kRegister, routine.registers[reg], reg};
      const bool predicate = value.register_class == RegisterClass::kPredicate;
      const Value word = predicate ? routine.new_register(RegisterClass::kWord) : value;
      bytes = value.is_wide() ? round_up(bytes, 8) + 8 : bytes + 4;
      const int32_t below = -static_cast<int32_t>(bytes);
      if (predicate) {
        push.push_back(factory.alu("selp.b32", {word, factory.word(1), factory.word(0), value}));
      }
      push.push_back(InstrFactory::local_access(OpKind::kStore, word, kStackPointer, below));
      pop.push_back(InstrFactory::local_access(OpKind::kLoad, word, kStackPointer, below));
      if (predicate) pop.push_back(factory.alu("setp.ne.b32", {value, word, factory.word(0)}));
    }
    // Never empty, so that endless recursion overflows the stack as it would on a GPU.
    const Value size = factory.word(round_up(std::max(bytes, 1U), kStackAlignment));
    const Value unused = routine.new_register(RegisterClass::kWord);
    push.insert(push.begin(), InstrFactory::make(OpKind::kAlloca, {unused, kStackPointer},
                                                 {size, kStackPointer}));
    pop.push_back(factory.alu("sub.s32", {kStackPointer, kStackPointer, size}));
  }
};

}  // namespace

Allocation allocate_registers(const Routine& routine) {
  const std::vector<Interval> intervals = live_intervals(routine);
  std::vector<std::pair<uint32_t, uint32_t>> starts;
  std::vector<std::pair<uint32_t, uint32_t>> ends;
  for (uint32_t reg = 0; reg < intervals.size(); ++reg) {
    if (intervals[reg].begin > intervals[reg].end) continue;
    starts.emplace_back(intervals[reg].begin, reg);
    ends.emplace_back(intervals[reg].end, reg);
  }
  std::ranges::sort(starts);
  std::ranges::sort(ends);

  constexpr PerClass kMachineRegisters = {0, 1, 2};
  Allocation allocation{.slots = std::vector<uint32_t>(intervals.size())};
  std::array<std::vector<uint32_t>, 3> free_slots;
  uint32_t pressure = 0;
  auto next_end = ends.begin();
  for (const auto& [position, reg] : starts) {
    for (; next_end->first < position; ++next_end) {
      const size_t kind = index_of(routine.registers[next_end->second]);
      free_slots[kind].push_back(allocation.slots[next_end->second]);
      pressure -= kMachineRegisters[kind];
    }
    const size_t kind = index_of(routine.registers[reg]);
    if (free_slots[kind].empty()) free_slots[kind].push_back(allocation.used[kind]++);
    allocation.slots[reg] = free_slots[kind].back();
    free_slots[kind].pop_back();
    pressure += kMachineRegisters[kind];
    allocation.pressure = std::max(allocation.pressure, pressure);
  }
  return allocation;
}

void save_across_calls(Routine& routine, InstrFactory& factory,
                       const std::function<bool(const Instr& call)>& reenters) {
  const Liveness liveness(routine);
  for (size_t block = 0; block < routine.blocks.size(); ++block) {
    std::vector<Instr>& code = routine.blocks[block].code;
    std::set<uint32_t> live(liveness.out[block].begin(), liveness.out[block].end());
    for (size_t index = code.size(); index-- > 0;) {
      const Instr instr = code[index];
      if (instr.is_call() && reenters(instr)) {
        SaveArea area(routine, factory, live);
        area.push.push_back(instr);
        area.push.insert(area.push.end(), area.pop.begin(), area.pop.end());
        for (Instr& added : area.push) added.origin = instr.origin;
        const auto place = code.erase(code.begin() + static_cast<std::ptrdiff_t>(index));
        code.insert(place, area.push.begin(), area.push.end());
      }
      for (const Value result : instr.results()) {
        if (result.is_register() && !instr.guard) live.erase(result.index);
      }
      instr.for_each_use([&](Value use) {
        if (use.is_register()) live.insert(use.index);
      });
    }
  }
}

}  // namespace warpwise::lower
