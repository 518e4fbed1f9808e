#pragma once

#include <cstdint>
#include <vector>

#include "lower/ir.h"

namespace warpwise::lower {

/// How often each register is written and read. A guarded write counts twice, as it keeps a value.
struct Tally {
  explicit Tally(const Routine& routine);

  bool unread(Value value) const { return value.is_register() && reads[value.index] == 0; }

  std::vector<uint32_t> writes;
  std::vector<uint32_t> reads;
};

/// The registers with one write, which has no guard and comes before every read, as in SSA form.
std::vector<bool> steady_registers(const Routine& routine, const Tally& tally);

/// Walks a routine in order, and knows at each instruction where its sources were computed.
class Definitions {
 public:
  explicit Definitions(Routine& routine);

  /// Calls `visit(instr)` for each instruction. It may change that one's sources and kind, and the
  /// cost of any, but not the length of a block.
  template <typename Visit>
  void walk(Visit visit) {
    for (block_ = 0; block_ < routine_.blocks.size(); ++block_) {
      block_start_ = now_;
      for (Instr& instr : routine_.blocks[block_].code) {
        visit(instr);
        record(instr);
      }
    }
  }

  uint32_t block() const { return block_; }

  /// The instruction with no guard that gave `value`, its only result. Null if there is no one
  /// such, or if its sources may have changed since.
  Instr* of(Value value) const;
  /// The same, and null unless it is in this block.
  Instr* nearby(Value value) const;

  /// Whether it has the same value wherever it can be read.
  bool steady(Value value) const {
    return value.is_constant() || (value.is_register() && steady_[value.index]);
  }
  /// Counted before the walk.
  uint32_t reads(Value value) const { return value.is_register() ? tally_.reads[value.index] : 0; }
  /// Tells apart the values that a register has in the course of the walk.
  uint32_t version(Value value) const { return last_[value.index].time; }

 private:
  struct Write {
    Instr* instr = nullptr;
    uint32_t time = 0;
  };

  void record(Instr& instr);

  Routine& routine_;
  Tally tally_;
  std::vector<bool> steady_;
  std::vector<Write> last_;
  uint32_t block_ = 0;
  uint32_t block_start_ = 0;
  uint32_t now_ = 1;
};

/// Puts `with` in the place of `instr`, under the same guard and on the same line.
void replace(Instr& instr, Instr with);

/// Whether the instruction is `opcode` on integers of this many bits: "add" and 32 for add.s32 or
/// add.u32, but not for add.sat.s32. False for null.
bool is_integer(const Instr* instr, std::string_view opcode, unsigned bits);

/// False for null.
bool has_opcode(const Instr* instr, std::initializer_list<std::string_view> opcodes);

/// Adds issue slots that come before the instruction and do not delay its result.
void charge_ahead(Instr& instr, unsigned operations);

}  // namespace warpwise::lower
