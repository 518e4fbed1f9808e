#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "lower/integer_op.h"

namespace warpwise::lower {

/// The bits of a number that are the same whenever it is computed.
struct KnownBits {
  uint64_t zeros = 0;
  uint64_t ones = 0;

  static KnownBits exactly(uint64_t value) { return {~value, value}; }

  /// How many of the lowest bits are known.
  unsigned low() const { return static_cast<unsigned>(std::countr_one(zeros | ones)); }
  bool shares_no_bit_with(KnownBits other) const { return (~zeros & ~other.zeros) == 0; }
  bool operator==(const KnownBits&) const = default;
};

KnownBits operator+(KnownBits a, KnownBits b);
KnownBits operator*(KnownBits a, KnownBits b);

/// The known bits of each register, over all the instructions that write it.
class RegisterBits {
 public:
  RegisterBits(const Routine& routine, const InstrFactory& factory);

  KnownBits of(Value value) const;

  /// Of a source of `instr`, after any widening.
  KnownBits source(const Instr& instr, IntegerOp op, unsigned index) const;

  /// Of what `instr` itself writes.
  KnownBits result(const Instr& instr) const;

 private:
  bool include(const Instr& instr);

  const InstrFactory& factory_;
  std::vector<KnownBits> bits_;
  std::vector<uint8_t> changes_;
};

}  // namespace warpwise::lower
