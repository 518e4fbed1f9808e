#pragma once

#include <cstdint>

namespace warpwise::quco {

/// The major opcodes of RV32IMF, with the manual's names.
enum class Opcode : uint8_t {
  kLoad = 0x03,
  kLoadFp = 0x07,
  kMiscMem = 0x0f,
  kOpImm = 0x13,
  kAuipc = 0x17,
  kStore = 0x23,
  kStoreFp = 0x27,
  kOp = 0x33,
  kLui = 0x37,
  kMadd = 0x43,
  kMsub = 0x47,
  kNmsub = 0x4b,
  kNmadd = 0x4f,
  kOpFp = 0x53,
  kBranch = 0x63,
  kJalr = 0x67,
  kJal = 0x6f,
  kSystem = 0x73,
};

/// The fields of a RISC-V instruction. Immediates are sign-extended.
struct Instruction {
  uint32_t word = 0;

  constexpr uint32_t bits(unsigned high, unsigned low) const {
    return word >> low & ((2U << (high - low)) - 1);
  }
  constexpr uint32_t sign_from(unsigned bit) const { return (0U - (word >> 31)) << bit; }

  constexpr Opcode opcode() const { return static_cast<Opcode>(bits(6, 0)); }
  constexpr uint32_t rd() const { return bits(11, 7); }
  constexpr uint32_t funct3() const { return bits(14, 12); }
  constexpr uint32_t rs1() const { return bits(19, 15); }
  constexpr uint32_t rs2() const { return bits(24, 20); }
  constexpr uint32_t rs3() const { return bits(31, 27); }
  constexpr uint32_t funct7() const { return bits(31, 25); }
  constexpr uint32_t float_format() const { return bits(26, 25); }

  constexpr uint32_t i_immediate() const { return sign_from(11) | bits(30, 20); }
  constexpr uint32_t s_immediate() const { return sign_from(11) | bits(30, 25) << 5 | rd(); }
  constexpr uint32_t u_immediate() const { return bits(31, 12) << 12; }
  constexpr uint32_t b_immediate() const {
    return sign_from(12) | bits(7, 7) << 11 | bits(30, 25) << 5 | bits(11, 8) << 1;
  }
  constexpr uint32_t j_immediate() const {
    return sign_from(20) | bits(19, 12) << 12 | bits(20, 20) << 11 | bits(30, 21) << 1;
  }
};

}  // namespace warpwise::quco
