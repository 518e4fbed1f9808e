#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/graph.h"
#include "ptx/ast.h"

namespace warpwise::passes {

/// A pass cannot do what was asked of it, though the code is valid.
struct Refusal {
  std::string reason;
};

struct FlowBlock {
  /// Instructions, markers without their braces, and lines, pragmas and labels that nothing jumps
  /// to. An unguarded `ret` or `exit` can come last.
  std::vector<ptx::Statement> code;
  /// A guarded `bra`, or a `brx`. It goes to `targets`, whatever its operands say.
  std::optional<ptx::Instruction> branch;
  std::vector<uint32_t> targets;
  uint32_t next = kNoNode;  // Where lanes go that no branch takes.

  std::string label;            // From the source, if it had one.
  std::optional<ptx::Loc> loc;  // In force as it begins.
  ptx::Position position;       // Of its last instruction.
  bool steering = false;        // See ptx::Marker.

  /// Replaces each successor with `map(successor)`.
  template <typename Map>
  void retarget(Map map) {
    for (uint32_t& target : targets) target = map(target);
    if (next != kNoNode) next = map(next);
  }
};

/// Lanes whose register holds `value` go to `block`.
struct Case {
  int32_t value = 0;
  uint32_t block = 0;
};

/// The body of a function as basic blocks, with no scopes. It starts at block 0, which nothing
/// branches to. Blocks keep their numbers whatever is added.
class FlowGraph {
 public:
  /// With a `prefix`, all of the function's own names get it, so that it can be inlined.
  /// Throws an Error if a branch has no label.
  explicit FlowGraph(const ptx::Function& function, std::string_view prefix = {});

  std::vector<ptx::Statement> to_body() const;

  uint32_t size() const { return static_cast<uint32_t>(blocks.size()); }
  Graph successors() const;

  /// An empty block that counts towards the first line of `like`.
  uint32_t add_block(uint32_t like, uint32_t next = kNoNode);
  uint32_t add_steering(uint32_t like, uint32_t next = kNoNode);
  /// Moves the code from `index` on, and the branch, to a new block that follows.
  uint32_t split(uint32_t block, size_t index);
  /// Moves one statement to a block of its own, and returns that.
  uint32_t isolate(uint32_t block, size_t index);
  /// Takes over the blocks and declarations of `other`. Returns the number of its block 0.
  uint32_t absorb(FlowGraph other);

  ptx::Instruction& emit(uint32_t block, std::string mnemonic, std::vector<ptx::Operand> operands);
  /// Ends `block` with a branch, for the lanes in which `guard` holds.
  void branch(uint32_t block, const ptx::Operand& guard, uint32_t target);
  /// Makes the edges from `sources` to `old_target` go to `target`.
  void redirect(std::span<const uint32_t> sources, uint32_t old_target, uint32_t target);
  /// Returns a block that sends each lane to its case. The last needs no test.
  uint32_t add_dispatch(const ptx::Operand& selector, const std::vector<Case>& cases);

  std::string new_name(std::string_view stem);
  ptx::Operand new_register(ptx::Type type, std::string_view stem);
  /// Also finds a parameter or result, an element of a vector, and one register of a range.
  const ptx::Variable* find_variable(std::string_view name) const;

  std::vector<FlowBlock> blocks;
  std::vector<uint32_t> order;  // Of the text. A line must follow the one that it is inlined at.
  std::vector<ptx::Statement> declarations;
  std::vector<ptx::Variable> parameters;
  std::vector<ptx::Variable> results;

 private:
  class Reader;
  class Writer;

  std::vector<ptx::Statement> trailer_;  // Labels after the last instruction, for debuggers.
  std::string prefix_;                   // Of new names. The function has none that starts so.
  uint32_t names_made_ = 0;
};

ptx::Operand named(std::string name);
ptx::Operand integer(int64_t value);
ptx::Operand negation_of(ptx::Operand predicate);

}  // namespace warpwise::passes
