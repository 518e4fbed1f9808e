// Undefined bits on their way from register to register.

#include <algorithm>

#include "base/error.h"
#include "check/undefined_values.h"

namespace warpwise::check {
namespace {

using lower::Collective;
using lower::OpKind;
using LaneWides = std::array<uint64_t, kWarpSize>;

/// Stand-ins for undefined bits. As numbers of any type they are zero, a NaN or -1, very large,
/// very negative, and ordinary.
constexpr std::array<uint64_t, 5> kProbes = {0, ~uint64_t{0}, 0x7A7A'7A7A'7A7A'7A7A,
                                             0xF9F9'F9F9'F9F9'F9F9, 0x8505'8505'8505'8505};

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

/// Runs the operation with several values in place of the undefined bits. The bits of its results
/// that change are undefined. So masks, selections and packing need no rules of their own.
void UndefinedValues::probe(const Step& step, LaneMask lanes, LaneMask tainted, Source source) {
  const lower::Op& op = step.op;
  const RegisterShadow shadow = shadow_of(step);
  auto* const room = reinterpret_cast<std::byte*>(scratch_.data());
  const RegisterFile real(grid_.program.register_layout, step.warp.registers.lanes<std::byte>(0));
  const RegisterFile trial(grid_.program.register_layout, room);
  const alu::Registers registers(room, step.warp.registers.lanes<std::byte>(alu::kConstantBit));

  std::array<LaneWides, lower::kMaxOperands> with_zeros;
  std::array<LaneWides, lower::kMaxOperands> changed;
  LaneMask compares = 0;  // No stand-in is likely to equal the other side.
  for (const uint64_t stand_in : kProbes) {
    for (const alu::Operand operand : sources_of(op)) {
      if ((operand & alu::kConstantBit) != 0) continue;
      for (const unsigned lane : SetBits(tainted)) {
        const uint64_t bits = shadow.bits(operand, lane);
        trial.set(operand, lane, (real.get(operand, lane) & ~bits) | (stand_in & bits));
        compares |= (bits & 0xFF) == 0xFF ? lane_bit(lane) : 0;
      }
    }
    op.handler(op.operands.data(), registers, tainted, op.mode);
    for (unsigned index = 0; index < op.results; ++index) {
      for (const unsigned lane : SetBits(tainted)) {
        const uint64_t value = trial.get(op.operands[index], lane);
        if (stand_in == 0) with_zeros[index][lane] = value;
        uint64_t& bits = changed[index][lane];
        bits = stand_in == 0 ? 0 : bits | (value ^ with_zeros[index][lane]);
        // Bits that are only moved stay whole bytes of the stand-in.
        source.computed |= (bits & (value ^ stand_in)) != 0 && stand_in != kProbes.back();
      }
    }
  }
  define_results(step, op, lanes);
  for (unsigned index = 0; index < op.results; ++index) {
    const bool decides = op.results <= 2 && real.is_predicate(op.operands[0]);
    for (const unsigned lane : SetBits(tainted)) {
      const uint64_t forced = decides ? compares >> lane & 1 : 0;
      shadow.undefine(op.operands[index], lane, changed[index][lane] | forced, source);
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
  const Source moved = shadow.lanes(op.source(1)) != 0 ? shadow.source(op.source(1)) : Source{};
  LaneWides bits{};
  for (const unsigned lane : SetBits(lanes)) bits[lane] = shadow.bits(op.source(1), lane);
  define_results(step, op, lanes);
  // Reductions over a block's last warp often read lanes that have exited or never were.
  const LaneMask absent = step.warp.paths.live() & ~present;
  for (const unsigned lane : SetBits(lanes)) {
    if ((absent & lane_bit(from[lane])) == 0) {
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
