#include "lower/coalesce.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <utility>

#include "lower/liveness.h"

namespace warpwise::lower {
namespace {

/// The first and last position of each stretch in which a register is live. An instruction reads
/// at one position and writes at the next.
using Stretches = std::map<uint32_t, uint32_t>;

bool copies_register(const Instr& instr) {
  return instr.is_move() && !instr.guard && instr.values[0].is_register() &&
         instr.values[1].is_register();
}

/// Only for the registers that are `wanted`.
std::vector<Stretches> live_stretches(const Routine& routine, const std::vector<bool>& wanted) {
  const Liveness liveness(routine);
  std::vector<Stretches> stretches(wanted.size());
  std::vector<uint32_t> live_until(wanted.size());  // 0 if it is not live.
  std::vector<uint32_t> opened;
  uint32_t position = ~uint32_t{0};
  const auto open = [&](uint32_t reg) {
    if (!wanted[reg] || live_until[reg] != 0) return;
    live_until[reg] = position;
    opened.push_back(reg);
  };
  const auto close = [&](uint32_t reg) {
    if (live_until[reg] != 0) stretches[reg].emplace(position, std::exchange(live_until[reg], 0));
  };
  for (size_t block = routine.blocks.size(); block-- > 0;) {
    for (const uint32_t reg : liveness.out[block]) open(reg);
    for (const Instr& instr : std::views::reverse(routine.blocks[block].code)) {
      --position;
      for (const Value result : instr.results()) {
        if (!result.is_register()) continue;
        const bool was_live = live_until[result.index] != 0;
        open(result.index);
        if (!instr.guard || !was_live) close(result.index);
      }
      --position;
      instr.for_each_use([&](Value use) {
        if (use.is_register()) open(use.index);
      });
    }
    for (const uint32_t reg : opened) close(reg);
    opened.clear();
    --position;
  }
  return stretches;
}

bool overlap(const Stretches& few, const Stretches& many) {
  return std::ranges::any_of(few, [&](const auto& stretch) {
    const auto after = many.upper_bound(stretch.second);
    return after != many.begin() && std::prev(after)->second >= stretch.first;
  });
}

}  // namespace

void coalesce_moves(Routine& routine) {
  constexpr size_t kMostStretches = 256;  // Keeps the comparisons linear in the number of moves.
  std::vector<std::pair<uint32_t, uint32_t>> moves;
  std::vector<bool> moved(routine.registers.size());
  for (const Block& block : routine.blocks) {
    for (const Instr& instr : block.code | std::views::filter(copies_register)) {
      moves.emplace_back(instr.values[0].index, instr.values[1].index);
      moved[instr.values[0].index] = moved[instr.values[1].index] = true;
    }
  }
  if (moves.empty()) return;

  std::vector<Stretches> stretches = live_stretches(routine, moved);
  std::vector<uint32_t> names(moved.size());
  std::iota(names.begin(), names.end(), 0);
  const auto name_of = [&](uint32_t reg) {
    while (names[reg] != reg) reg = names[reg] = names[names[reg]];
    return reg;
  };
  // From the end, so that a move in a loop goes before the one that leads into the loop.
  for (const auto& [to, from] : std::views::reverse(moves)) {
    uint32_t few = name_of(to);
    uint32_t many = name_of(from);
    if (stretches[few].size() > stretches[many].size()) std::swap(few, many);
    if (stretches[few].size() > kMostStretches || overlap(stretches[few], stretches[many]))
      continue;
    stretches[many].merge(stretches[few]);
    names[few] = many;
  }

  for (Block& block : routine.blocks) {
    for (Instr& instr : block.code) {
      for (Value& value : instr.operands()) {
        if (value.is_register()) value.index = name_of(value.index);
      }
      if (instr.guard.is_register()) instr.guard.index = name_of(instr.guard.index);
    }
    std::erase_if(block.code, [](const Instr& instr) {
      return instr.is_move() && instr.values[0] == instr.values[1];
    });
  }
}

}  // namespace warpwise::lower
