#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <tuple>
#include <vector>

#include "lower/known_bits.h"

namespace warpwise::lower {

/// A value as something unknown plus a number. Two values with one base differ by their offsets.
struct Form {
  uint32_t base = 0;  // 0 if the value is just the number.
  uint64_t offset = 0;

  auto operator<=>(const Form&) const = default;
};

/// Follows integer arithmetic through the blocks of a routine, taken in order.
///
/// A base is a sum of multiples of unknowns, so `(i + 1) * 4 + p` and `p + i * 4` have the same.
class Forms {
 public:
  Forms(const Routine& routine, const InstrFactory& factory);

  /// Forgets what holds only in the block before.
  void begin_block();
  void step(const Instr& instr);

  /// These describe the moment after the last step.
  Form of(Value value);
  Form address_of(const Instr& access);

  KnownBits bits_of(Form form) const;

 private:
  using Terms = std::map<uint32_t, uint64_t>;  // The factor of each unknown.

  /// One that is `lasting` means the same in every later block.
  struct Unknown {
    KnownBits bits;
    bool lasting;
  };
  struct Base {
    Terms terms;
    KnownBits bits;
    bool lasting;
  };
  struct Entry {
    Form form;
    uint32_t until_block = 0;
  };

  Form intern(const Terms& terms, uint64_t offset, Value like);
  Form unknown(KnownBits bits, bool lasting, Value like);
  std::optional<Form> add_multiple(Form sum, Form form, uint64_t factor, Value like);
  Form computed(const Instr& instr, Form a, Form b, KnownBits bits);
  std::optional<Form> evaluate(const Instr& instr);
  std::optional<Form> multiply(const Instr& instr, IntegerOp op, Form a, Form b);
  bool is_steady(Value value) const { return value.is_register() && steady_[value.index]; }
  void assign(Value to, Form form);

  const InstrFactory& factory_;
  RegisterBits bits_;
  std::vector<bool> steady_;  // Written once, before every read.
  std::vector<Entry> registers_;
  std::vector<Unknown> unknowns_;
  std::vector<Base> bases_;
  std::map<std::pair<bool, Terms>, uint32_t> base_numbers_;
  std::map<uint32_t, Form> constants_;
  std::map<std::tuple<std::string_view, Form, Form>, Form> computed_;  // In this block.
  uint32_t block_ = 0;
};

}  // namespace warpwise::lower
