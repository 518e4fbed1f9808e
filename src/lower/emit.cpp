#include "lower/emit.h"

#include <algorithm>

namespace warpwise::lower {
namespace {

using alu::RegisterClass;

/// For each routine, whether it or one that it calls reads what another thread can change.
std::vector<bool> polling_routines(const std::vector<PlacedRoutine>& routines,
                                   const Graph& callees) {
  std::vector<bool> polling(routines.size());
  auto components = strong_components(callees);
  std::ranges::reverse(components);
  for (const std::vector<uint32_t>& component : components) {
    bool polls = false;
    for (const uint32_t member : component) {
      for (const uint32_t callee : callees[member]) polls |= polling[callee];
      for (const Block& block : routines[member].routine.blocks) {
        for (const Instr& instr : block.code) polls |= instr.op.polls();
      }
    }
    for (const uint32_t member : component) polling[member] = polls;
  }
  return polling;
}

/// The registers whose values come, by any route, from a read that another thread can change.
std::vector<bool> polled_registers(const Routine& routine, const std::vector<bool>& polling) {
  std::vector<bool> polled(routine.registers.size());
  bool call_polled = false;  // The results of the last call are in the argument words.
  // The second pass carries values round a loop once. A miss only delays a yield.
  for (int pass = 0; pass < 2; ++pass) {
    for (const Block& block : routine.blocks) {
      for (const Instr& instr : block.code) {
        if (instr.is_call()) {
          call_polled = instr.op.kind == OpKind::kCallAddress || polling[instr.op.target];
        }
        bool depends = instr.op.polls();
        instr.for_each_use([&](Value use) {
          if (use.is_register()) depends |= polled[use.index];
          if (use.kind == Value::Kind::kFixed && use != kStackPointer) depends |= call_polled;
        });
        for (const Value result : instr.results()) {
          if (depends && result.is_register()) polled[result.index] = true;
        }
      }
    }
  }
  return polled;
}

Loop loop_kind(const Routine& routine, uint32_t header, const std::vector<bool>& polled) {
  const uint32_t end = routine.blocks[header].loop_end;
  const auto leaves = [&](uint32_t target) { return target <= header || target >= end; };
  for (uint32_t index = header; index < end; ++index) {
    const Block& block = routine.blocks[index];
    for (const Instr& instr : block.code) {
      if (!instr.guard.is_register() || !polled[instr.guard.index]) continue;
      const OpKind kind = instr.op.kind;
      if (kind == OpKind::kExit || kind == OpKind::kReturn) return Loop::kSpin;
      if (kind == OpKind::kBranch && (leaves(instr.op.target) || leaves(block.next))) {
        return Loop::kSpin;
      }
    }
  }
  return Loop::kPlain;
}

class Emitter {
 public:
  explicit Emitter(KernelContext& context)
      : factory_(context.factory),
        program_(context.program),
        always_(factory_.literal(RegisterClass::kPredicate, 1)),
        constant_offsets_(factory_.constants().size(), kUnplaced),
        call_tables_(program_.target_tables.size()) {}

  void add(const PlacedRoutine& placed, const std::vector<bool>& polling) {
    placed_ = &placed;
    const std::vector<Block>& blocks = placed.routine.blocks;
    polled_ = polled_registers(placed.routine, polling);
    entries_.push_back(here());
    const size_t first_table = program_.target_tables.size();
    std::vector<uint32_t> starts;
    for (uint32_t index = 0; index < blocks.size(); ++index) {
      starts.push_back(here());
      add_block(index);
    }
    starts.push_back(here());

    for (Op& op : std::span(program_.ops).subspan(entries_.back())) {
      if (op.kind == OpKind::kLoopBack) op.loop_end = starts[blocks[op.target].loop_end];
      if (op.kind == OpKind::kLoopBack || op.kind == OpKind::kBranch) op.target = starts[op.target];
    }
    for (std::vector<Target>& table : std::span(program_.target_tables).subspan(first_table)) {
      for (Target& target : table) target.op = starts[target.op];
    }
  }

  void link_calls() {
    for (Op& op : program_.ops) {
      if (op.kind == OpKind::kCall) op.target = entries_[op.target];
    }
    for (std::vector<Target>& table : std::span(program_.target_tables).first(call_tables_)) {
      for (Target& target : table) target.op = entries_[target.op];
    }
  }

 private:
  static constexpr uint32_t kUnplaced = ~uint32_t{0};

  uint32_t here() const { return static_cast<uint32_t>(program_.ops.size()); }

  void add_block(uint32_t index) {
    const Block& block = placed_->routine.blocks[index];
    uint32_t next = block.next;
    for (Instr instr : block.code) {
      if (instr.op.kind == OpKind::kBranch) {
        if (instr.op.target == index + 1) {
          std::swap(instr.op.target, next);
          instr.op.guard_flip = ~instr.op.guard_flip;
        }
        add_branch(instr, index);
        continue;
      }
      if (instr.op.kind == OpKind::kSwitch) instr.op.target = add_cases(block.cases);
      add_op(instr);
    }
    if (next == kNoBlock || next == index + 1) return;
    Instr jump = InstrFactory::make(OpKind::kBranch);
    jump.op.target = next;
    const bool written = block.has_written_jump() || program_.origins.empty();
    jump.origin = written ? block.jump_origin : program_.origins.back();
    add_branch(jump, index);
  }

  void add_branch(Instr& branch, uint32_t from) {
    if (branch.op.target <= from) {
      branch.op.kind = OpKind::kLoopBack;
      branch.op.mode =
          static_cast<uint32_t>(loop_kind(placed_->routine, branch.op.target, polled_));
    }
    add_op(branch);
  }

  uint32_t add_cases(const std::vector<uint32_t>& cases) {
    std::vector<Target>& table = program_.target_tables.emplace_back();
    for (const uint32_t block : cases) table.push_back({table.size(), block});
    return static_cast<uint32_t>(program_.target_tables.size() - 1);
  }

  void add_op(const Instr& instr) {
    Op op = instr.op;
    op.guard = operand(instr.guard ? instr.guard : always_);
    if (op.has_operand_list()) {
      op.results = op.sources = 0;
      op.target = static_cast<uint32_t>(program_.operand_lists.size());
      OperandList& list = program_.operand_lists.emplace_back();
      for (const Value result : instr.results()) list.results.push_back(operand(result));
      for (const Value source : instr.sources()) list.sources.push_back(operand(source));
    }
    for (unsigned index = 0; index < unsigned{op.results} + op.sources; ++index) {
      op.operands[index] = operand(instr.values[index]);
    }
    program_.ops.push_back(op);
    program_.origins.push_back(instr.origin);
  }

  alu::Operand operand(Value value) {
    if (value.is_constant()) return constant_offset(value.index) | alu::kConstantBit;
    uint32_t slot = value.index;
    if (value.is_register()) {
      slot = placed_->base[index_of(value.register_class)] + placed_->allocation.slots[slot];
    }
    return program_.register_layout.offset(value.register_class, slot);
  }

  /// Only the constants that are still used take room.
  uint32_t constant_offset(uint32_t index) {
    uint32_t& offset = constant_offsets_[index];
    if (offset == kUnplaced) {
      const Constant& constant = factory_.constants()[index];
      offset = program_.constant_bytes;
      program_.constants.push_back({constant, offset});
      program_.constant_bytes += constant.register_class == RegisterClass::kWide
                                     ? RegisterLayout::kWideBytes
                                     : RegisterLayout::kWordBytes;
    }
    return offset;
  }

  InstrFactory& factory_;
  Program& program_;
  Value always_;
  std::vector<uint32_t> constant_offsets_;
  size_t call_tables_;  // Decoding made these, and they come before the switch tables.
  std::vector<uint32_t> entries_;
  const PlacedRoutine* placed_ = nullptr;
  std::vector<bool> polled_;
};

}  // namespace

void emit_program(KernelContext& context, const std::vector<PlacedRoutine>& routines) {
  Emitter emitter(context);
  const std::vector<bool> polling = polling_routines(routines, context.calls.callees());
  for (const PlacedRoutine& routine : routines) emitter.add(routine, polling);
  emitter.link_calls();
}

}  // namespace warpwise::lower
