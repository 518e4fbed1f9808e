#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "alu/registers.h"
#include "alu/simd_target.h"
#include "ptx/type.h"
#include "spec/pipe.h"

namespace warpwise::alu {

/// Runs one register-to-register instruction on the lanes in `mask`, which is never empty.
///
/// `operands` lists the results, then the sources. A result may be the same register as a source,
/// and its other lanes keep their values. Those lanes of a source hold anything. A source narrower
/// than a word has anything above its bits; a narrower result is extended to the word by its sign.
/// The host's floating-point mode must be the default one: see FloatModeGuard.
using Handler = void (*)(const Operand* operands, const Registers& registers, LaneMask mask,
                         uint32_t mode);

/// What the instruction becomes in machine code.
struct Cost {
  spec::Pipe pipe = spec::Pipe::kAlu;
  uint8_t operations = 1;  // Issue slots.
  uint8_t pipe_uses = 1;   // How many of them occupy `pipe`.
  uint8_t depth = 1;       // The latency, in multiples of the pipe's.
  uint8_t ahead = 0;       // How many of the slots only prepare for it, and add no latency.
};

struct Binding {
  Handler handler = nullptr;
  uint32_t mode = 0;  // Passed back to the handler.
  std::vector<ptx::Type> results;
  std::vector<ptx::Type> sources;
  Cost cost;
};

/// Finds the instruction with this mnemonic, such as "mad.lo.s32". Nothing if it is not
/// register-to-register, or if any of its modifiers is not supported.
///
/// Operands are in PTX's order, with these additions:
/// - `results` is how many results the instruction is written with: 2 for `setp p|q` and `lop3
/// d|p`.
/// - The carry flag is a predicate: the last result with .cc, the last source of addc, subc, madc.
/// - Formats with no type of their own (tf32, e4m3x2, s16x2) take the bit type of their size.
/// - A mov to or from a vector is "pack.WHOLE.PART" or "unpack.WHOLE.PART", as in "pack.b64.b32".
std::optional<Binding> bind(std::string_view mnemonic, SimdTarget target, unsigned results = 1);

}  // namespace warpwise::alu
