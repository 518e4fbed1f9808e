// Matrix instructions: the tensor cores, and the warps that wait for them.
#include "timing/sm.h"
#include "timing/tensor_rates.h"

namespace warpwise::timing {

Sm::Wait Sm::with_listed_operands(const WarpSlot& slot, Wait earliest) {
  const lower::Program& program = slot.worker->context.grid.program;
  const lower::OperandList& list = program.operand_lists[slot.ops[slot.pc].target];
  for (const std::vector<alu::Operand>* operands : {&list.results, &list.sources}) {
    for (const alu::Operand operand : *operands) {
      if ((operand & alu::kConstantBit) != 0) continue;
      earliest = std::max(earliest, slot.scoreboard[program.register_layout.slot_at(operand)]);
    }
  }
  return earliest;
}

void Sm::time_matrices(const lower::Op& op, WarpSlot& slot) {
  if (op.kind == lower::OpKind::kGroupProduct) return start_group_product(op, slot);
  if (op.kind == lower::OpKind::kMatrixMove) {
    if (op.mode_as<lower::MatrixMove>() != lower::MatrixMove::kTranspose) {
      return time_access(op, slot);
    }
    return write_results(slot, slot.timings[slot.pc],
                         wait_until(memory_.shuffle(now_), exec::Stall::kShortScoreboard));
  }

  const lower::Program& program = slot.worker->context.grid.program;
  RateLimiter& core = tensor_cores_[slot.subcore];
  core.take_for(now_, tensor_cycles(gpu_, program.products[op.mode]));
  subcores_[slot.subcore].hold_tensor_core(core.free_at());
  const Wait ready =
      wait_until(core.free_at() + gpu_.pipeline(spec::Pipe::kTensor).latency, exec::Stall::kWait);
  for (const alu::Operand result : program.operand_lists[op.target].results) {
    slot.scoreboard[program.register_layout.slot_at(result)] = ready;
  }
}

/// The results are not on the scoreboard: only wgmma.wait_group waits for them.
void Sm::start_group_product(const lower::Op& op, WarpSlot& slot) {
  if (slot.warp->paths.active() == 0) return;  // It waits for the rest of its warpgroup.
  const lower::Product& product = slot.worker->context.grid.program.products[op.mode];
  Seat& seat = seat_of(slot);
  const exec::WarpMask group = exec::warpgroup_of(*slot.warp);
  seat.block.released &= ~group;
  WarpgroupUnit::Job job{.cycles = tensor_cycles(gpu_, product), .passes = shared_passes(product)};
  for (const unsigned index : SetBits(group)) {
    WarpSlot& member = slots_[seat.slot_of(index)];
    CopyGroups& products = copies_of(member).products;
    job.members[index % lower::kWarpgroupWarps] = {index_of(member), products.next()};
    products.add(kAllLanes, kNever, now_);
    ++member.warp->copies_in_flight;
    if (&member == &slot) continue;
    member.earliest = wait_until(slot.idle_since, exec::Stall::kGmma);
    offer(member);
  }
  warpgroups_.add(job, now_);
  update_horizon();
}

void Sm::feed_warpgroup_unit() {
  const std::optional<WarpgroupUnit::Job> ended = warpgroups_.step(now_, memory_);
  for (Subcore& subcore : subcores_) subcore.hold_tensor_core(warpgroups_.free_at());
  if (!ended) return;
  const Cycle done = warpgroups_.free_at() + gpu_.tensor.wgmma_latency;
  for (const WarpgroupUnit::Member& member : ended->members) {
    WarpSlot& slot = slots_[member.warp];
    copies_of(slot).products.finish(member.ticket, done);
    end_copy(slot, done);
    reconsider(slot);
  }
}

}  // namespace warpwise::timing
