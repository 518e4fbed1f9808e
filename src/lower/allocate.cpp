#include "lower/allocate.h"

#include <algorithm>
#include <map>
#include <set>

#include "lower/liveness.h"

namespace warpwise::lower {
namespace {

using alu::RegisterClass;

/// The free slots of one class. One that lies in a gap of its register is free only until then.
class SlotPool {
 public:
  static constexpr uint32_t kForever = ~uint32_t{0};

  struct Lease {
    uint32_t slot = 0;
    uint32_t until = kForever;
  };

  /// The slot that fits most tightly, and of those the one that was freed last.
  Lease take(uint32_t last_position) {
    const auto fit = free_.upper_bound(last_position);
    if (fit == free_.end()) return {used++};
    const Lease lease{fit->second.back(), fit->first};
    fit->second.pop_back();
    if (fit->second.empty()) free_.erase(fit);
    return lease;
  }

  void give(Lease lease) { free_[lease.until].push_back(lease.slot); }

  uint32_t used = 0;

 private:
  std::map<uint32_t, std::vector<uint32_t>> free_;
};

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
  return allocate_slots(routine, live_ranges(routine));
}

Allocation allocate_slots(const Routine& routine, const std::vector<LiveRange>& ranges) {
  const std::vector<RangeEvent> events = in_order(ranges);
  std::array<SlotPool, 3> pools;
  std::vector<SlotPool::Lease> leases(ranges.size());
  for (const RangeEvent& event : events) {
    SlotPool& pool = pools[index_of(routine.registers[event.reg])];
    SlotPool::Lease& lease = leases[event.reg];
    const LiveRange& range = ranges[event.reg];
    if (event.starts) {
      if (event.interval == 0) lease = pool.take(range.back().end);
    } else if (event.interval + 1 < range.size()) {
      pool.give({lease.slot, range[event.interval + 1].begin});
    } else {
      pool.give(lease);
    }
  }

  Allocation allocation{.pressure = peak_pressure(routine, events)};
  for (const SlotPool::Lease& lease : leases) allocation.slots.push_back(lease.slot);
  std::ranges::transform(pools, allocation.used.begin(), &SlotPool::used);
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
        if (result.is_register() && liveness.replaces(instr, result)) live.erase(result.index);
      }
      instr.for_each_use([&](Value use) {
        if (use.is_register()) live.insert(use.index);
      });
    }
  }
}

}  // namespace warpwise::lower
