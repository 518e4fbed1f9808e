#include "lower/overheads.h"

#include <algorithm>
#include <bit>
#include <map>

#include "lower/constant_fetches.h"
#include "lower/definitions.h"
#include "lower/uniformity.h"

namespace warpwise::lower {
namespace {

using spec::Pipe;

/// The stack pointer; from sm_80 the descriptor of global memory; on sm_90 the base of the block's
/// shared memory.
void charge_prologue(Routine& routine, const ControlFlow& flow, uint32_t architecture) {
  bool global = false;
  bool shared = false;
  Instr* first = nullptr;
  for (uint32_t index = 0; index < routine.blocks.size(); ++index) {
    const bool runs_once = flow.loop[index] == kNoBlock;
    for (Instr& instr : routine.blocks[index].code) {
      const bool can_pay = runs_once && instr.op.cost.operations != 0 && !instr.origin.steering;
      if (first == nullptr && can_pay) first = &instr;
      const Access& access = instr.op.access;
      if (access.bytes() == 0) continue;
      global |= access.space == ptx::Space::kGlobal || access.space == ptx::Space::kGeneric;
      shared |= access.space == ptx::Space::kShared;
    }
  }
  if (first == nullptr) return;
  charge_ahead(*first,
               1 + (global && architecture >= 80 ? 1 : 0) + (shared && architecture >= 90 ? 3 : 0));
}

/// BSSY and BSYNC, once for each place where lanes meet again. The first branch pays for both.
void charge_convergence(Routine& routine, const ControlFlow& flow, const Uniformity& uniformity) {
  std::vector<bool> charged(routine.blocks.size());
  for (uint32_t index = 0; index < routine.blocks.size(); ++index) {
    const uint32_t meeting = flow.meeting[index];
    if (meeting == kNoBlock || charged[meeting] || !uniformity.splits(routine.blocks[index])) {
      continue;
    }
    // Lanes that leave a loop one by one meet once, not in each trip.
    const uint32_t loop = flow.loop[index];
    if (loop != kNoBlock && meeting >= flow.loop_after[loop]) continue;
    charged[meeting] = true;
    Instr& branch = routine.blocks[index].code.back();
    charge_ahead(branch, 2);
    branch.op.cost.pipe_uses += 2;
  }
}

/// Work that some single instructions bring with them.
void charge_companions(Instr& instr) {
  constexpr unsigned kElectAndCount = 5;
  const Access& access = instr.op.access;
  if (access.combines) charge_ahead(instr, kElectAndCount);
  // A PRMT takes each narrow element out of its register, or puts it in.
  if (access.elements > 1 && access.element_bytes < 4) {
    charge_ahead(instr, access.elements - (instr.op.kind == OpKind::kStore ? 1U : 0U));
  }
}

/// A load from one address of the constant space is ULDC, which does not go through the LSU.
void use_uniform_datapath(Instr& instr, const Uniformity& uniformity) {
  if (instr.op.kind == OpKind::kLoad && instr.op.access.space == ptx::Space::kConst &&
      uniformity.reads_only_uniform(instr)) {
    instr.op.cost.pipe_uses = 0;
  }
}

/// Moves, adds and left shifts have a form on each integer pipe, as IMAD.MOV and MOV.
bool fits_either_pipe(const Instr& instr, const InstrFactory& factory) {
  if (instr.op.cost.operations == 0 || instr.paired) return false;
  if (instr.is_move()) return instr.values[0].register_class != alu::RegisterClass::kPredicate;
  if (is_integer(&instr, "add", 32) || is_integer(&instr, "sub", 32)) return true;
  const std::optional<uint64_t> literal = factory.literal_of(instr.values[2]);
  return literal && (is_integer(&instr, "shl", 32) ||
                     (is_integer(&instr, "mad.lo", 32) && std::has_single_bit(*literal)));
}

/// The work of one loop, or of all that is in none.
struct PipeLoad {
  int alu = 0;
  int multiplier = 0;  // Integer multiplies share it with floating-point arithmetic.
  int movable = 0;
  int owed = 0;

  /// Spreads the operations that must move for the loads to be even among those that can.
  Pipe place(int uses) {
    owed += uses * std::clamp((alu + movable - multiplier) / 2, 0, movable);
    if (2 * owed < uses * movable) return Pipe::kAlu;
    owed -= uses * movable;
    return Pipe::kImad;
  }
};

void balance_pipes(Routine& routine, const ControlFlow& flow, const InstrFactory& factory) {
  std::map<uint32_t, PipeLoad> loads;
  std::vector<std::pair<alu::Cost*, PipeLoad*>> movable;
  for (uint32_t index = 0; index < routine.blocks.size(); ++index) {
    PipeLoad& load = loads[flow.loop[index]];
    for (Instr& instr : routine.blocks[index].code) {
      alu::Cost& cost = instr.op.cost;
      if (cost.operations == 0) continue;
      if (fits_either_pipe(instr, factory)) {
        load.movable += cost.pipe_uses;
        movable.emplace_back(&cost, &load);
      } else if (cost.pipe == Pipe::kAlu) {
        load.alu += cost.pipe_uses;
      } else if (cost.pipe == Pipe::kImad || cost.pipe == Pipe::kFp32) {
        load.multiplier += cost.pipe_uses;
      }
    }
  }
  for (const auto& [cost, load] : movable) cost->pipe = load->place(cost->pipe_uses);
}

}  // namespace

void charge_overheads(Routine& routine, const InstrFactory& factory, bool is_kernel) {
  if (!factory.machine().optimised) return;
  const ControlFlow flow(routine);
  const Uniformity uniformity(routine, flow);
  for (uint32_t index = 0; index < routine.blocks.size(); ++index) {
    for (Instr& instr : routine.blocks[index].code) {
      charge_companions(instr);
      if (!uniformity.is_divergent(index)) use_uniform_datapath(instr, uniformity);
    }
  }
  if (is_kernel) charge_prologue(routine, flow, factory.machine().architecture);
  charge_convergence(routine, flow, uniformity);
  charge_constant_fetches(routine, flow, factory);
  balance_pipes(routine, flow, factory);
}

}  // namespace warpwise::lower
