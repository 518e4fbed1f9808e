#include "lower/lower.h"

#include <algorithm>

#include "base/error.h"
#include "lower/decode.h"
#include "lower/emit.h"
#include "lower/fold_constants.h"
#include "lower/fold_offsets.h"
#include "lower/layout.h"
#include "lower/merge_accesses.h"
#include "lower/overheads.h"
#include "lower/reduce_pressure.h"
#include "lower/rename.h"
#include "lower/reuse_loads.h"
#include "lower/schedule.h"
#include "lower/simplify.h"
#include "lower/spill.h"
#include "lower/unroll.h"

namespace warpwise::lower {
namespace {

using alu::RegisterClass;

/// ptxas keeps a few registers for itself, and gives no kernel fewer than this.
constexpr uint32_t kReservedRegisters = 4;
constexpr uint32_t kMinRegisters = 16;
constexpr uint32_t kMaxRegisters = 255;

/// Gives a routine the loops and the accesses that its machine code would have.
void reshape(KernelContext& context, const ptx::Function& function, Routine& routine) {
  InstrFactory& factory = context.factory;
  if (std::ranges::none_of(context.module.pragmas, forbids_unrolling) &&
      std::ranges::none_of(function.pragmas, forbids_unrolling)) {
    unroll_loops(routine, factory);
  }
  rename_values(routine);
  fold_constants(routine, factory);
  reuse_loads(routine, factory);
  fold_offsets(routine, factory);
  merge_accesses(routine, factory);
  tidy(routine);
}

/// The stages that refuse a routine's shape do not know where it is written.
void optimise(KernelContext& context, const ptx::Function& function, Routine& routine,
              bool rearrange) try {
  lay_out(routine);
  simplify(routine, context.factory);
  if (rearrange) reshape(context, function, routine);
} catch (const Error& error) {
  fail("{}:{}: in {}, {}", context.module.origin, function.position.line, function.name,
       error.what());
}

uint32_t beyond(uint32_t count, uint32_t limit) { return count - std::min(count, limit); }

/// The part of ptxas's frame that holds no variables. It may have inlined any of the functions.
uint32_t words_that_ptxas_spilled(const Options& options,
                                  const std::vector<PlacedRoutine>& routines) {
  if (!options.from_ptxas) return 0;
  uint32_t variables = 0;
  for (const PlacedRoutine& placed : routines) variables += placed.routine.frame_bytes;
  return beyond(options.from_ptxas->frame_bytes, variables) / 4;
}

/// How many registers' worth the kernel has to spill: what ptxas did, and what the GPU lacks.
uint32_t words_to_spill(const Options& options, const std::vector<PlacedRoutine>& routines) {
  const Routine& kernel = routines[0].routine;
  const uint32_t needed = peak_pressure(kernel, in_order(live_ranges(kernel))) + kReservedRegisters;
  if (!options.from_ptxas) return beyond(needed, options.max_registers);

  const uint32_t spilled = words_that_ptxas_spilled(options, routines);
  const uint32_t registers = options.from_ptxas->registers;
  const uint32_t lacking = beyond(registers, options.max_registers);
  // A frame also has gaps, so it overstates what must go. The reloaded copies need room too.
  constexpr uint32_t kRoomForCopies = 4;
  const uint32_t excess = beyond(needed, registers - lacking);
  return std::min(spilled + lacking, excess + kRoomForCopies);
}

/// Orders the code within the kernel's registers.
void fit_registers(KernelContext& context, std::vector<PlacedRoutine>& routines) {
  constexpr uint32_t kUsualRegisters = 64;
  Options options = context.options;
  // ptxas reports what a warp starts with, and lets it use all that it takes later.
  if (options.from_ptxas) {
    options.from_ptxas->registers =
        std::max(options.from_ptxas->registers, std::min(context.most_registers, kMaxRegisters));
  }
  const uint32_t registers = options.from_ptxas ? options.from_ptxas->registers : kUsualRegisters;
  const int room = static_cast<int>(std::min(registers, options.max_registers)) -
                   static_cast<int>(kReservedRegisters);
  for (PlacedRoutine& placed : routines) reduce_pressure(placed.routine, context.factory, room);
  // Gaps cannot explain a large frame: ptxas did hold that many values. It gets there by leaving
  // loads where they are while it sinks their readers.
  constexpr uint32_t kLargeFrameWords = 64;
  if (const uint32_t words = words_that_ptxas_spilled(options, routines);
      words > kLargeFrameWords) {
    hoist_loads_until(routines[0].routine, context.factory, room + static_cast<int>(words));
  }
  if (const uint32_t words = words_to_spill(options, routines); words > 0) {
    spill(routines[0].routine, context.factory, words);
  }
  for (PlacedRoutine& placed : routines) {
    schedule(placed.routine, context.factory,
             options.from_ptxas ? std::optional(room) : std::nullopt);
  }
}

/// What a chain of calls holds while the last of them runs.
struct Usage {
  PerClass slots{};
  uint32_t pressure = 0;
  uint32_t stack_bytes = 0;

  void include(const Usage& other) {
    for (size_t kind = 0; kind < slots.size(); ++kind) {
      slots[kind] = std::max(slots[kind], other.slots[kind]);
    }
    pressure = std::max(pressure, other.pressure);
    stack_bytes = std::max(stack_bytes, other.stack_bytes);
  }

  Usage with(const PlacedRoutine& placed) const {
    Usage sum{slots, pressure + placed.allocation.pressure,
              stack_bytes + placed.routine.frame_bytes};
    for (size_t kind = 0; kind < slots.size(); ++kind)
      sum.slots[kind] += placed.allocation.used[kind];
    return sum;
  }
};

void save_for_recursion(KernelContext& context, Routine& routine,
                        const std::vector<uint32_t>& cycle) {
  const auto in_cycle = [&](uint32_t callee) { return std::ranges::count(cycle, callee) > 0; };
  save_across_calls(routine, context.factory, [&](const Instr& call) {
    if (call.op.kind == OpKind::kCall) return in_cycle(call.op.target);
    return std::ranges::any_of(context.program.target_tables[call.op.target], in_cycle,
                               &Target::op);
  });
}

/// Allocates callers before callees, and stacks each routine's slots on those of its callers.
/// Routines that call each other share theirs. Returns the peak.
Usage place(KernelContext& context, std::vector<PlacedRoutine>& routines) {
  const Graph& callees = context.calls.callees();
  std::vector<Usage> on_entry(routines.size());
  on_entry[0].slots[index_of(RegisterClass::kWord)] = argument_word(context.argument_words).index;

  Usage peak;
  for (const std::vector<uint32_t>& component : strong_components(callees)) {
    const bool recursive = is_cyclic(callees, component);
    context.program.recursive |= recursive;
    Usage below;
    for (const uint32_t member : component) below.include(on_entry[member]);

    Usage above;
    for (const uint32_t member : component) {
      PlacedRoutine& placed = routines[member];
      if (recursive) save_for_recursion(context, placed.routine, component);
      placed.allocation = allocate_registers(placed.routine);
      placed.base = below.slots;
      above.include(below.with(placed));
    }
    for (const uint32_t member : component) {
      for (const uint32_t callee : callees[member]) on_entry[callee].include(above);
    }
    peak.include(above);
  }
  return peak;
}

}  // namespace

Program lower_kernel(const ptx::Module& module, const ptx::Function& kernel,
                     const Options& options) {
  KernelContext context(module, kernel, options);
  const bool rearrange = options.rearrange && context.factory.machine().optimised;
  std::vector<PlacedRoutine> routines;
  for (const ptx::Function* function : context.calls.functions()) {
    Routine routine = decode(context, *function);
    optimise(context, *function, routine, rearrange);
    charge_overheads(routine, context.factory, function->is_kernel);
    routines.push_back({.routine = std::move(routine)});
  }
  if (rearrange) fit_registers(context, routines);

  const Usage peak = place(context, routines);
  Program& program = context.program;
  program.register_layout = {peak.slots[index_of(RegisterClass::kPredicate)],
                             peak.slots[index_of(RegisterClass::kWord)],
                             peak.slots[index_of(RegisterClass::kWide)]};
  program.registers = std::clamp(peak.pressure + kReservedRegisters, kMinRegisters, kMaxRegisters);
  program.local_bytes = peak.stack_bytes;
  emit_program(context, routines);
  return std::move(program);
}

}  // namespace warpwise::lower
