#include "lower/unroll.h"

#include <bit>
#include <tuple>

#include "base/error.h"
#include "lower/control_flow.h"
#include "lower/convert_branches.h"
#include "lower/counted_loop.h"
#include "lower/effects.h"
#include "lower/integer_op.h"
#include "lower/layout.h"

namespace warpwise::lower {
namespace {

/// What unrolling may add to one routine, in instructions.
constexpr size_t kMaxUnrolledGrowth = 20'000;

/// What ptxas seems to weigh, found by trying loops of many sizes.
struct BodyWeight {
  uint32_t weight = 0;  // Machine instructions. An access to global memory counts twice.
  uint32_t far_loads = 0;
  uint32_t near_loads = 0;
  bool meets = false;
  bool leaves = false;

  explicit BodyWeight(std::span<const Instr> body) {
    for (const Instr& instr : body) {
      const OpKind kind = instr.op.kind;
      weight += is_far_access(instr) ? 2 : instr.op.cost.operations;
      if (is_load(instr)) ++(is_far_access(instr) ? far_loads : near_loads);
      meets |= kind == OpKind::kBarrier || kind == OpKind::kCollective ||
               kind == OpKind::kMbarrier || kind == OpKind::kClusterBarrier ||
               (kind == OpKind::kSpecial && instr.op.mode_as<Special>() == Special::kActiveLanes);
      leaves |= effect_of(instr) == Effect::kWall && kind != OpKind::kSpecial;
    }
  }

  bool unrolls_fully(uint64_t trips, bool nested) const {
    if (nested && trips <= 16 && work() <= 200) return true;
    return work() <= 126 && trips * work() <= 1200;
  }

  /// How many trips become one, when they are too many to unroll fully or are not known.
  uint32_t factor(bool known_trips) const {
    // Threads with different counts would meet in different copies.
    if (meets && !known_trips) return 1;
    if (known_trips) {
      const uint32_t fit = std::bit_floor(std::min(300 / work(), 16U));
      return fit >= 4 ? fit : 1;
    }
    const uint32_t most = far_loads > 0 ? 48 : std::min(18 + 4 * near_loads, 80U);
    return work() <= most ? 4 : 1;
  }

 private:
  /// Without the counter and its test.
  uint32_t work() const { return std::max(weight, 3U) - 2; }
};

/// Puts the copies of one loop in new blocks at the end of the routine.
class Unroller {
 public:
  Unroller(Routine& routine, InstrFactory& factory, const CountedLoop& loop, uint32_t block)
      : routine_(routine),
        factory_(factory),
        loop_(loop),
        block_(block),
        original_(routine.blocks[block]) {}

  void fully(uint64_t trips, uint64_t start) {
    Block straight = copies(trips);
    straight.code.insert(straight.code.begin(), own(factory_.move(loop_.counter, number(start))));
    straight.next = loop_.exit;
    if (loop_.exit == kNoBlock) straight.code.push_back(own(InstrFactory::make(OpKind::kExit)));
    routine_.blocks[block_] = std::move(straight);
  }

  /// A loop of `factor` trips at a time, then half as many once, then the loop as it was.
  void partly(uint32_t factor) {
    const auto many = static_cast<uint32_t>(routine_.blocks.size());
    const uint32_t after_many = many + 1;
    const uint32_t before_half = many + 2;
    const uint32_t half = many + 3;
    const uint32_t single = many + 4;
    routine_.blocks.resize(single + 1);
    std::vector<Block>& blocks = routine_.blocks;

    blocks[block_] = {.next = many};
    const Value bound = bound_for(blocks[block_], factor);
    branch(blocks[block_], compare(blocks[block_], before(), bound), false, before_half);

    blocks[many] = copies(factor);
    branch(blocks[many], compare(blocks[many], before(), bound), true, many);
    blocks[many].next = after_many;
    leave_if_done(blocks[after_many], before_half);

    Block& choice = blocks[before_half];
    branch(choice, compare(choice, before(), bound_for(choice, factor / 2)), false, single);
    choice.next = half;
    blocks[half] = copies(factor / 2);
    leave_if_done(blocks[half], single);

    blocks[single] = original_;
    blocks[single].retarget([&](uint32_t target) { return target == block_ ? single : target; });
  }

 private:
  Value number(uint64_t value) { return factory_.literal(loop_.counter.register_class, value); }
  std::string_view before() const { return loop_.step > 0 ? "lt" : "gt"; }

  Instr own(Instr instr) const {
    instr.origin = original_.code.back().origin;
    return instr;
  }

  Block copies(uint64_t count) const {
    Block block;
    for (uint64_t copy = 0; copy < count; ++copy) {
      block.code.insert(block.code.end(), original_.code.begin(), original_.code.end() - 1);
    }
    return block;
  }

  Value compute(Block& block, std::string_view opcode, Value a, Value b) {
    const Value result = routine_.new_register(
        opcode.starts_with("setp") ? alu::RegisterClass::kPredicate : a.register_class);
    const std::string mnemonic =
        text("{}.{}{}", opcode, loop_.is_signed ? 's' : 'u', a.is_wide() ? 64 : 32);
    block.code.push_back(own(factory_.alu(mnemonic, {result, a, b})));
    return result;
  }

  /// While what the last trip tested is short of this, `trips` more will run. It saturates.
  Value bound_for(Block& block, uint32_t trips) {
    const uint64_t all = mask_of(loop_.counter);
    const uint64_t lowest = loop_.is_signed ? all / 2 + 1 : 0;
    const uint64_t distance = static_cast<uint64_t>(loop_.step) * (trips - 1);
    const Value edge = number((loop_.step > 0 ? lowest : lowest - 1) + distance);
    const Value clamped = compute(block, loop_.step > 0 ? "max" : "min", loop_.limit, edge);
    return compute(block, "add", clamped, number(0 - distance));
  }

  /// Compares what the last trip tested. Before the first, that is what a trip would have.
  Value compare(Block& block, std::string_view test, Value with) {
    Value tested = loop_.counter;
    if (loop_.lead != 0) {
      tested = compute(block, "add", tested, number(static_cast<uint64_t>(loop_.lead)));
    }
    return compute(block, text("setp.{}", test), tested, with);
  }

  void branch(Block& block, Value predicate, bool when, uint32_t target) const {
    Instr instr = own(InstrFactory::make(target == kNoBlock ? OpKind::kExit : OpKind::kBranch));
    instr.guard = predicate;
    instr.op.guard_flip = when ? 0 : kAllLanes;
    instr.op.target = target;
    block.code.push_back(instr);
  }

  void leave_if_done(Block& block, uint32_t otherwise) {
    std::string_view goes_on = before();
    if (loop_.test == CountedLoop::Test::kDiffers) goes_on = "ne";
    if (loop_.test == CountedLoop::Test::kUpTo) goes_on = loop_.step > 0 ? "le" : "ge";
    branch(block, compare(block, goes_on, loop_.limit), false, loop_.exit);
    block.next = otherwise;
  }

  Routine& routine_;
  InstrFactory& factory_;
  const CountedLoop& loop_;
  uint32_t block_;
  Block original_;
};

}  // namespace

bool forbids_unrolling(const ptx::Pragma& pragma) {
  return std::ranges::count(pragma.strings, "nounroll") > 0;
}

void unroll_loops(Routine& routine, InstrFactory& factory) {
  // All are found first, as unrolling one changes the ways into the next.
  const ControlFlow flow(routine);
  std::vector<std::tuple<uint32_t, CountedLoop, bool>> loops;
  uint32_t outermost_after = 0;
  for (uint32_t block = 0; block < routine.blocks.size(); ++block) {
    const bool nested = block < outermost_after;
    if (flow.loop[block] == block)
      outermost_after = std::max(outermost_after, flow.loop_after[block]);
    if (routine.blocks[block].stays_rolled) continue;
    if (const auto loop = find_counted_loop(routine, factory, flow.predecessors, block)) {
      loops.emplace_back(block, *loop, nested);
    }
  }

  size_t growth = 0;
  for (const auto& [block, loop, nested] : loops) {
    const std::vector<Instr>& code = routine.blocks[block].code;
    const BodyWeight body({code.data(), code.size() - 1});
    if (body.leaves) continue;
    const bool fully = loop.trips && body.unrolls_fully(*loop.trips, nested);
    const uint32_t factor = body.factor(loop.trips.has_value());
    const size_t added = code.size() * (fully ? *loop.trips : factor + factor / 2);
    if ((!fully && factor == 1) || growth + added > kMaxUnrolledGrowth) continue;
    growth += added;
    Unroller unroller(routine, factory, loop, block);
    if (fully) {
      unroller.fully(*loop.trips, loop.start.value_or(0));
    } else {
      unroller.partly(factor);
    }
  }
  if (growth == 0) return;
  lay_out(routine);
  convert_branches(routine);
}

}  // namespace warpwise::lower
