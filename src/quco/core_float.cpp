// The F extension.

#include "quco/core.h"

namespace warpwise::quco {
namespace {

constexpr uint32_t kDynamicRounding = 7;

/// Values of funct7.
enum FloatOperation : uint32_t {
  kAdd = 0x00,
  kSubtract = 0x04,
  kMultiply = 0x08,
  kDivide = 0x0c,
  kInjectSign = 0x10,
  kMinOrMax = 0x14,
  kNarrow = 0x20,
  kSquareRoot = 0x2c,
  kCompare = 0x50,
  kToInteger = 0x60,
  kFromInteger = 0x68,
  kMoveOutOrClassify = 0x70,
  kMoveIn = 0x78,
};

}  // namespace

void Core::check_single(bool is_single) const {
  if (!is_single) illegal("an instruction of double or another precision, which the unit lacks");
}

alu::Rounding Core::rounding() const {
  const uint32_t mode = instruction_.funct3() == kDynamicRounding ? frm_ : instruction_.funct3();
  if (mode > static_cast<uint32_t>(alu::Rounding::kNearestAway)) illegal("a bad rounding mode");
  return static_cast<alu::Rounding>(mode);
}

void Core::transfer_float() {
  const Instruction in = instruction_;
  check_single(in.funct3() == 2);
  if (in.opcode() == Opcode::kLoadFp) {
    return retire(kFloats + in.rd(), bus_.load(address(in.i_immediate()), 4), kLoadCost);
  }
  bus_.store(address(in.s_immediate()), 4, read(kFloats + in.rs2()));
  retire(0, 0);
}

void Core::multiply_add() {
  const Instruction in = instruction_;
  check_single(in.float_format() == 0);
  // Two bits of the opcode negate the product and the addend.
  const uint32_t a = read(kFloats + in.rs1()) ^ in.bits(3, 3) * FloatUnit::kSign;
  const uint32_t b = read(kFloats + in.rs2());
  const uint32_t c = read(kFloats + in.rs3()) ^ in.bits(2, 2) * FloatUnit::kSign;
  retire(kFloats + in.rd(), float_unit_.multiply_add(a, b, c, rounding()), kFloatCost);
}

void Core::compute_float() {
  const Instruction in = instruction_;
  check_single(in.float_format() == 0 && in.funct7() != kNarrow);
  if (in.funct7() >= kToInteger) return convert_or_move();

  FloatUnit& unit = float_unit_;
  const uint32_t rd = kFloats + in.rd();
  const uint32_t a = read(kFloats + in.rs1());
  if (in.funct7() == kSquareRoot && in.rs2() == 0) {
    return retire(rd, unit.square_root(a, rounding()), kFloatDivideCost);
  }
  const uint32_t b = read(kFloats + in.rs2());
  switch (in.funct7()) {
    case kAdd: return retire(rd, unit.add(a, b, rounding()), kFloatCost);
    case kSubtract: return retire(rd, unit.add(a, b ^ FloatUnit::kSign, rounding()), kFloatCost);
    case kMultiply: return retire(rd, unit.multiply(a, b, rounding()), kFloatCost);
    case kDivide: return retire(rd, unit.divide(a, b, rounding()), kFloatDivideCost);
    case kInjectSign: return inject_sign(a, b);
    case kMinOrMax:
      if (in.funct3() > 1) illegal();
      return retire(rd, unit.extreme(a, b, in.funct3() == 1));
    case kCompare:
      if (in.funct3() > 2) illegal();
      return retire(in.rd(),
                    in.funct3() == 2 ? unit.equal(a, b) : unit.less(a, b, in.funct3() == 0));
    default: illegal();
  }
}

void Core::inject_sign(uint32_t a, uint32_t b) {
  if (instruction_.funct3() > 2) illegal();
  const uint32_t sign = std::array{b, ~b, a ^ b}[instruction_.funct3()];
  retire(kFloats + instruction_.rd(), (a & ~FloatUnit::kSign) | (sign & FloatUnit::kSign));
}

void Core::convert_or_move() {
  const Instruction in = instruction_;
  const bool from_integer = in.funct7() == kFromInteger || in.funct7() == kMoveIn;
  const uint32_t a = read(from_integer ? in.rs1() : kFloats + in.rs1());
  const uint32_t rd = from_integer ? kFloats + in.rd() : in.rd();
  if (in.funct7() == kToInteger && in.rs2() <= 1) {
    return retire(rd, float_unit_.to_integer(a, in.rs2() == 0, rounding()), kFloatCost);
  }
  if (in.funct7() == kFromInteger && in.rs2() <= 1) {
    return retire(rd, float_unit_.from_integer(a, in.rs2() == 0, rounding()), kFloatCost);
  }
  const bool moves_out = in.funct7() == kMoveOutOrClassify;
  if (in.rs2() != 0 || (!moves_out && in.funct7() != kMoveIn)) illegal();
  if (in.funct3() > (moves_out ? 1U : 0U)) illegal();
  retire(rd, in.funct3() == 0 ? a : FloatUnit::classify(a));
}

}  // namespace warpwise::quco
