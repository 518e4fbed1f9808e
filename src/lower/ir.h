#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "lower/op.h"
#include "lower/program.h"

namespace warpwise::lower {

/// An operand, before registers are allocated.
struct Value {
  enum class Kind : uint8_t {
    kNone,
    kRegister,  // Into Routine::registers.
    kConstant,  // Into the constant pool.
    kFixed,     // A word that all routines share: the stack pointer, or an argument word.
  };

  Kind kind = Kind::kNone;
  alu::RegisterClass register_class = alu::RegisterClass::kWord;
  uint32_t index = 0;

  bool is_register() const { return kind == Kind::kRegister; }
  bool is_constant() const { return kind == Kind::kConstant; }
  bool is_wide() const { return register_class == alu::RegisterClass::kWide; }
  explicit operator bool() const { return kind != Kind::kNone; }
  bool operator==(const Value&) const = default;
};

constexpr Value kStackPointer{Value::Kind::kFixed, alu::RegisterClass::kWord, 0};
constexpr Value argument_word(uint32_t index) {
  return {Value::Kind::kFixed, alu::RegisterClass::kWord, index + 1};
}

/// An Op whose operands are still values. Its `target` is a block, or for a call a routine.
struct Instr {
  Op op;
  std::array<Value, kMaxOperands> values{};
  Value guard;
  Origin origin;
  std::string_view mnemonic;  // Of an ALU instruction.
  bool paired = false;        // Its cost allows for work that it shares with another instruction.

  std::vector<Value> listed{};  // In place of `values`, if the operation has an operand list.

  std::span<Value> operands() {
    return {listed.empty() ? values.data() : listed.data(), size_t{op.results} + op.sources};
  }
  std::span<const Value> operands() const {
    return {listed.empty() ? values.data() : listed.data(), size_t{op.results} + op.sources};
  }
  std::span<Value> results() { return operands().first(op.results); }
  std::span<Value> sources() { return operands().subspan(op.results); }
  std::span<const Value> results() const { return operands().first(op.results); }
  std::span<const Value> sources() const { return operands().subspan(op.results); }

  bool is_move() const { return mnemonic.starts_with("mov."); }
  bool is_call() const { return op.kind == OpKind::kCall || op.kind == OpKind::kCallAddress; }

  /// Visits each value that it reads, the guard included.
  template <typename Visit>
  void for_each_use(Visit visit) const {
    for (const Value& value : sources()) visit(value);
    if (guard) visit(guard);
  }
};

constexpr uint32_t kNoBlock = ~uint32_t{0};

/// Only the last instruction can be a branch or a switch. A guarded exit or return can be anywhere.
struct Block {
  std::vector<Instr> code;
  uint32_t next = kNoBlock;      // Where lanes go that no branch takes.
  std::vector<uint32_t> cases;   // Of a switch.
  uint32_t loop_end = kNoBlock;  // Set by layout on loop headers: see Op::loop_end.
  Origin jump_origin;            // Of the PTX branch that `next` stands for, if there was one.
  bool stays_rolled = false;     // .pragma "nounroll"

  /// What a pass adds has no line until it is printed.
  bool has_written_jump() const { return jump_origin.ptx_line != 0 || jump_origin.steering; }

  const Instr* branch() const {
    return !code.empty() && code.back().op.kind == OpKind::kBranch ? &code.back() : nullptr;
  }

  std::vector<uint32_t> successors() const {
    std::vector<uint32_t> all = cases;
    if (const Instr* last = branch()) all.push_back(last->op.target);
    if (next != kNoBlock) all.push_back(next);
    return all;
  }

  /// Replaces each successor with `map(successor)`.
  template <typename Map>
  void retarget(Map map) {
    for (uint32_t& target : cases) target = map(target);
    if (branch() != nullptr) code.back().op.target = map(code.back().op.target);
    if (next != kNoBlock) next = map(next);
  }
};

/// One PTX function. It starts at its first block, which nothing branches to.
struct Routine {
  std::vector<Block> blocks;
  std::vector<alu::RegisterClass> registers;
  uint32_t frame_bytes = 0;

  Value new_register(alu::RegisterClass register_class) {
    registers.push_back(register_class);
    return {Value::Kind::kRegister, register_class, static_cast<uint32_t>(registers.size() - 1)};
  }
};

}  // namespace warpwise::lower
