// Undefined bits on their way from register to register.

#include <algorithm>

#include "base/error.h"
#include "check/undefined_values.h"

namespace warpwise::check {
namespace {

using lower::Collective;
using lower::OpKind;
using LaneWides = std::array<uint64_t, kWarpSize>;

/// Stand-ins for undefined bits. As numbers of any type they are zero, a NaN or -1, very large
/// and very negative. The bytes of each are alike, so they show whether bits are only moved.
constexpr std::array<uint64_t, 4> kProbes = {0, ~uint64_t{0}, 0x7A7A'7A7A'7A7A'7A7A,
                                             0xF9F9'F9F9'F9F9'F9F9};

/// A minimum, a maximum or a comparison may heed nothing but the ends of its type.
constexpr std::array<uint64_t, 16> kExtremes = {
    0x7C00'7C00'7C00'7C00, 0xFC00'FC00'FC00'FC00,   // The infinities of f16,
    0x7F80'7F80'7F80'7F80, 0xFF80'FF80'FF80'FF80,   // bf16,
    0x7F80'0000'7F80'0000, 0xFF80'0000'FF80'0000,   // f32
    0x7FF0'0000'0000'0000, 0xFFF0'0000'0000'0000,   // and f64.
    0x7FFF'7FFF'7FFF'7FFF, 0x8000'8000'8000'8000,   // The ends of s16,
    0x7FFF'FFFF'7FFF'FFFF, 0x8000'0000'8000'0000,   // s32
    0x7FFF'FFFF'FFFF'FFFF, 0x8000'0000'0000'0000,   // and s64.
    0x8505'8505'8505'8505, 0x4545'4545'4545'4545};  // Ordinary numbers.

std::span<const alu::Operand> sources_of(const lower::Op& op) {
  return std::span(op.operands).subspan(op.results, op.sources);
}

/// The sources of which the operation does more than move the bits.
std::span<const alu::Operand> deciding_sources(const lower::Op& op) {
  switch (op.kind) {
    case OpKind::kLoad:
    case OpKind::kStore:
    case OpKind::kSwitch:
    case OpKind::kCallAddress: return sources_of(op).first(1);
    case OpKind::kAtomic:
    case OpKind::kCopy:
    case OpKind::kBulkCopy:
    case OpKind::kPeerCopy: return sources_of(op);
    default: return {};
  }
}

}  // namespace

UndefinedValues::UndefinedValues(const exec::Grid& grid, Reporter& reporter)
    : grid_(grid),
      reporter_(reporter),
      scratch_(
          divide_up<size_t>(grid.program.register_layout.bytes(), sizeof(UndefinedBits::Row))) {}

void UndefinedValues::define_results(const Step& step, const lower::Op& op, LaneMask lanes) const {
  const RegisterShadow shadow = shadow_of(step);
  const std::span<const alu::Operand> results =
      op.has_operand_list() ? std::span(grid_.program.operand_lists[op.target].results)
                            : std::span(op.operands).first(op.results);
  for (const alu::Operand result : results) shadow.define(result, lanes);
}

void UndefinedValues::compute(const Step& step, LaneMask lanes) {
  const RegisterShadow shadow = shadow_of(step);
  const lower::Op& op = step.op;
  // A short branch may have become a guard.
  const LaneMask unsure = shadow.lanes(op.guard) & step.warp.paths.active();
  Source chooser = unsure != 0 ? shadow.source(op.guard) : Source{};
  LaneMask tainted = 0;
  Source source;
  for (const alu::Operand operand : sources_of(op)) {
    const LaneMask undefined = shadow.lanes(operand) & lanes;
    if (undefined == 0) continue;
    if (tainted == 0 || shadow.source(operand).computed) source = shadow.source(operand);
    tainted |= undefined;
  }
  tainted != 0 ? probe(step, lanes, tainted, source) : define_results(step, op, lanes);
  chooser.computed = true;
  for (const unsigned lane : SetBits(unsure)) {
    for (unsigned index = 0; index < op.results; ++index) {
      shadow.undefine(op.operands[index], lane, ~uint64_t{0}, chooser);
    }
  }
}

/// Runs the operation on scratch registers, with the stand-in in place of the undefined bits.
RegisterFile UndefinedValues::run_with(const Step& step, LaneMask lanes, uint64_t stand_in) {
  const lower::Op& op = step.op;
  const RegisterShadow shadow = shadow_of(step);
  auto* const room = reinterpret_cast<std::byte*>(scratch_.data());
  const RegisterFile real(grid_.program.register_layout, step.warp.registers.lanes<std::byte>(0));
  const RegisterFile trial(grid_.program.register_layout, room);
  for (const alu::Operand operand : sources_of(op)) {
    if ((operand & alu::kConstantBit) != 0) continue;
    for (const unsigned lane : SetBits(lanes)) {
      const uint64_t bits = shadow.bits(operand, lane);
      trial.set(operand, lane, (real.get(operand, lane) & ~bits) | (stand_in & bits));
    }
  }
  const alu::Registers registers(room, step.warp.registers.lanes<std::byte>(alu::kConstantBit));
  op.handler(op.operands.data(), registers, lanes, op.mode);
  return trial;
}

/// Runs the operation with several values in place of the undefined bits. The bits of its results
/// that change are undefined. So masks, selections and packing need no rules of their own.
void UndefinedValues::probe(const Step& step, LaneMask lanes, LaneMask tainted, Source source) {
  const lower::Op& op = step.op;
  const RegisterShadow shadow = shadow_of(step);
  struct Outcome {
    uint64_t with_zeros;
    uint64_t changed;
    uint64_t unlike;  // The bits that have differed from a stand-in's.
  };
  std::array<std::array<Outcome, kWarpSize>, lower::kMaxOperands> outcomes;
  LaneMask open = tainted;  // The lanes in which more bits may yet change.
  const auto attempt = [&](uint64_t stand_in, bool shows_moves) {
    const RegisterFile trial = run_with(step, open, stand_in);
    LaneMask left = 0;
    for (unsigned index = 0; index < op.results; ++index) {
      for (const unsigned lane : SetBits(open)) {
        const uint64_t value = trial.get(op.operands[index], lane);
        Outcome& outcome = outcomes[index][lane];
        if (stand_in == 0) outcome = {value, 0, 0};
        outcome.changed |= value ^ outcome.with_zeros;
        if (shows_moves) outcome.unlike |= value ^ stand_in;
        left |= outcome.changed != trial.all_bits(op.operands[index]) ? lane_bit(lane) : 0;
      }
    }
    return left;
  };
  LaneMask left = 0;
  for (const uint64_t stand_in : kProbes) left = attempt(stand_in, true);
  for (const uint64_t stand_in : kExtremes) {
    if (open = left; open != 0) left = attempt(stand_in, false);
  }

  // No stand-in is likely to equal the other side of a comparison.
  const bool decides =
      op.results <= 2 && op.operands[0] < grid_.program.register_layout.words_offset();
  for (const unsigned lane : SetBits(tainted)) {
    const bool forced = decides && std::ranges::any_of(sources_of(op), [&](alu::Operand operand) {
                          return (shadow.bits(operand, lane) & 0xFF) == 0xFF;
                        });
    for (unsigned index = 0; index < op.results; ++index) {
      Outcome& outcome = outcomes[index][lane];
      source.computed |= (outcome.changed & outcome.unlike) != 0;
      outcome.changed |= forced ? 1 : 0;
    }
  }
  define_results(step, op, lanes);
  for (unsigned index = 0; index < op.results; ++index) {
    for (const unsigned lane : SetBits(tainted)) {
      shadow.undefine(op.operands[index], lane, outcomes[index][lane].changed, source);
    }
  }
}

void UndefinedValues::check_uses(const Step& step, LaneMask lanes) {
  const RegisterShadow shadow = shadow_of(step);
  const lower::Op& op = step.op;
  const auto check = [&](alu::Operand operand, LaneMask among, std::string_view use) {
    const LaneMask undefined = shadow.lanes(operand) & among;
    if (undefined == 0) return;
    report(shadow.source(operand), step.actor(lowest_bit(undefined)), use, count_bits(undefined));
    shadow.define(operand, undefined);
  };
  check(op.guard, step.warp.paths.active(), "decides a branch");
  std::string_view use = "forms an address";
  for (const alu::Operand operand : deciding_sources(op)) {
    check(operand, lanes, use);
    if (op.kind == OpKind::kAtomic) use = "goes into an atomic";
  }
}

void UndefinedValues::exchange(const Step& step, LaneMask lanes, LaneMask present) {
  const lower::Op& op = step.op;
  const auto kind = op.mode_as<Collective>();
  const RegisterShadow shadow = shadow_of(step);
  const bool shuffles = kind >= Collective::kShuffleUp && kind <= Collective::kShuffleIndex;
  if (!shuffles) return define_results(step, op, lanes);

  exec::LaneWords numbers;
  exec::LaneWords from;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) numbers[lane] = lane;
  const alu::Registers& registers = step.warp.registers;
  grid_.kernels.shuffle(kind, numbers.data(), registers.lanes<uint32_t>(op.source(2)),
                        registers.lanes<uint32_t>(op.source(3)), from.data());
  const auto* const masks = registers.lanes<uint32_t>(op.source(0));
  const Source moved = shadow.lanes(op.source(1)) != 0 ? shadow.source(op.source(1)) : Source{};
  LaneWides bits{};
  for (const unsigned lane : SetBits(lanes)) bits[lane] = shadow.bits(op.source(1), lane);
  define_results(step, op, lanes);
  // Reductions over a block's last warp often name lanes that have exited or never were.
  const LaneMask absent = step.warp.paths.live() & ~present;
  for (const unsigned lane : SetBits(lanes)) {
    // A mask that leaves out its own lane has been reported already.
    const LaneMask left_out = (masks[lane] & lane_bit(lane)) != 0 ? ~masks[lane] : 0;
    if (((absent | left_out) & lane_bit(from[lane])) == 0) {
      shadow.undefine(op.operands[0], lane, bits[from[lane]], moved);
    } else {
      shadow.undefine(op.operands[0], lane, ~uint64_t{0},
                      {.actor = step.actor(lane), .from_absent_lane = true});
    }
  }
}

void UndefinedValues::report(const Source& source, const Actor& user, std::string_view use,
                             uint64_t times) {
  const Kind kind = source.from_absent_lane ? Kind::kBarrier : Kind::kUninitialised;
  if (reporter_.repeats(kind, source.actor.op, {}, times)) return;
  const std::string consequence = text("The value {} at {}", use, reporter_.line_of(user.op));
  if (source.from_absent_lane) {
    return reporter_.add(kind, source.actor,
                         text("shuffles from a lane that its mask leaves out. {}", consequence), {},
                         user);
  }
  reporter_.add(kind, source.actor,
                text("reads {}, which nothing has written. {}", reporter_.describe(source.location),
                     consequence),
                source.location, user);
}

}  // namespace warpwise::check
