#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "passes/placement/editing/dataflow.h"
#include "passes/placement/editing/editor.h"

namespace warpwise::passes::editing {

/// How an address becomes one of 32 bits: (address - base) >> shift, plus a start.
struct Frame {
  std::optional<uint32_t> array;  // None for a plain number, whose base and start are 0.
  uint32_t shift = 0;

  auto operator<=>(const Frame&) const = default;
};

/// Where an array's addresses start, before and after it moves.
struct Move {
  Operand base;  // Unused for a constant variable.
  Operand start = integer(0);
  bool from_base = false;  // As in Staging.
};

/// Gives an address register a twin that holds it in a frame. The twin is computed wherever the
/// register is, and by the same arithmetic where that is exact. So a pointer is translated once, at
/// its root, and the 64-bit arithmetic is left unused unless something else needs it.
class Offsets {
 public:
  /// `moves` has an entry for each array.
  Offsets(const KernelArrays& kernel, const Dataflow& flow, Editor& editor,
          std::vector<Move> moves);

  /// A register, a variable or a number in the frame, for use in `out`.
  Operand of(const Operand& value, const Frame& frame, const Emitter& out);
  /// The code that must follow each step, for all that `of` has given.
  std::vector<Code> definitions() &&;

 private:
  struct Facts {
    bool is_pointer = false;
    uint32_t zeros = 0;  // Low bits that are sure to be 0.

    bool operator==(const Facts&) const = default;
  };

  struct Twin {
    Operand original;
    Frame frame;
    Operand twin;
  };

  /// An instruction that computes a twin, but for its result.
  struct Rule {
    std::string mnemonic;
    std::vector<Operand> sources;
  };

  void find_facts();
  Facts facts_of(const Operand& value) const;
  Facts result_of(const ptx::Instruction& instruction) const;
  bool loads_pointer(const ptx::Instruction& instruction, const Array& array) const;
  bool is_base(const Operand& value, uint32_t array) const;
  bool has_plain_sources(const ptx::Instruction& instruction) const;

  void define(const Twin& twin, const ptx::Instruction& writer, const Emitter& out);
  std::optional<Rule> rule_for(const ptx::Instruction& writer, const Frame& frame,
                               const Emitter& out);
  std::optional<Rule> sum_rule(const ptx::Instruction& writer, const Frame& frame,
                               const Emitter& out);
  std::optional<Rule> product_rule(const ptx::Instruction& writer, const Frame& frame,
                                   const Emitter& out);
  Operand translate(const Operand& value, const Frame& frame, const Emitter& out);

  const KernelArrays& kernel_;
  const Dataflow& flow_;
  Editor& editor_;
  std::vector<Move> moves_;
  std::unordered_map<std::string_view, Facts> facts_;
  std::map<std::pair<std::string, Frame>, Operand> twins_;
  std::vector<Twin> undefined_;
};

}  // namespace warpwise::passes::editing
