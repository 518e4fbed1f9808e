#include "check/updates.h"

#include <algorithm>

#include "check/register_shadow.h"

namespace warpwise::check {
namespace {

using lower::OpKind;

constexpr uint32_t kReachOfStore = 48;
constexpr uint32_t kReachOfUses = 512;

// Ordinary, and of similar size, as numbers of any type.
constexpr uint64_t kFirstValue = 0x4040'4040'4040'4040;
constexpr uint64_t kOtherOperand = 0x4141'4141'4141'4141;

bool writes_back(const lower::Op& store, const lower::Op& load) {
  return store.kind == OpKind::kStore && store.source(0) == load.source(0) &&
         store.access.space == load.access.space &&
         store.access.displacement == load.access.displacement;
}

}  // namespace

uint32_t Updates::store_of(uint32_t op) {
  if (stores_.empty()) {
    stores_.resize(program_.ops.size());
    for (uint32_t pc = 0; pc < program_.ops.size(); ++pc) {
      if (program_.ops[pc].kind == OpKind::kLoad) follow(pc);
    }
  }
  return stores_[op];
}

/// Follows the loaded value through the operations behind it, as if no branch were taken.
void Updates::follow(uint32_t load) {
  const lower::Op& first = program_.ops[load];
  std::vector<alu::Operand> carriers = {first.operands[0]};
  const auto carries = [&](alu::Operand operand) {
    return std::ranges::find(carriers, operand) != carriers.end();
  };
  Update update;
  update.load = load;
  uint32_t store = 0;
  for (uint32_t pc = load + 1; pc < program_.ops.size() && !carriers.empty(); ++pc) {
    if (pc - load > (store == 0 ? kReachOfStore : kReachOfUses)) break;
    const lower::Op& op = program_.ops[pc];
    if (store == 0 && carries(first.source(0))) return;
    if (store == 0 && writes_back(op, first) && carries(op.source(1))) {
      store = pc;
      continue;
    }
    uint32_t carried = 0;
    for (unsigned index = 0; index < op.sources; ++index) {
      carried |= carries(op.source(index)) ? 1U << index : 0;
    }
    const bool computes = carried != 0 && op.kind == OpKind::kAlu;
    update.escapes |= carries(op.guard) || (carried != 0 && !computes) || op.has_operand_list();
    if (computes && store == 0) update.chain.push_back({pc, carried});
    for (const alu::Operand result : std::span(op.operands).first(op.results)) {
      if (store == 0 && result == first.source(0)) return;
      std::erase(carriers, result);
      if (computes) carriers.push_back(result);
    }
  }
  if (store == 0) return;
  stores_[load] = stores_[store] = store;
  updates_[store] = std::move(update);
}

uint64_t Updates::apply(const Update& update, const Step& step, uint64_t value) const {
  const lower::RegisterLayout& layout = program_.register_layout;
  std::vector<UndefinedBits::Row> rows(
      divide_up<size_t>(layout.bytes(), sizeof(UndefinedBits::Row)));
  auto* const room = reinterpret_cast<std::byte*>(rows.data());
  const RegisterFile file(layout, room);
  const alu::Registers registers(room, step.warp.registers.lanes<std::byte>(alu::kConstantBit));
  file.set(program_.ops[update.load].operands[0], 0, value);
  for (const Link& link : update.chain) {
    const lower::Op& op = program_.ops[link.op];
    for (unsigned index = 0; index < op.sources; ++index) {
      if ((link.carried >> index & 1) != 0 || (op.source(index) & alu::kConstantBit) != 0) continue;
      file.set(op.source(index), 0, kOtherOperand);
    }
    op.handler(op.operands.data(), registers, lane_bit(0), op.mode);
  }
  return file.get(step.op.source(1), 0);
}

bool Updates::accumulates(const Step& step) {
  const uint32_t pc = step.warp.paths.pc();
  if (pc == 0 || store_of(pc) != pc) return false;
  Update& update = updates_.at(pc);
  if (!update.accumulates) {
    const uint64_t once = apply(update, step, kFirstValue);
    update.accumulates = !update.escapes && apply(update, step, once) != once;
  }
  return *update.accumulates;
}

}  // namespace warpwise::check
