#pragma once

#include <cstdint>
#include <initializer_list>
#include <type_traits>

#include "alu/alu.h"
#include "alu/lanewise.h"

namespace warpwise::alu {

/// One row of the instruction table.
struct Form {
  /// The mnemonics that match, such as "add.rn?.ftz?.f32" or "shr.u32|b32". A part is a list of
  /// alternatives, and is optional if it ends in '?'. Types match in order, and modifiers in any
  /// order. A part in capitals is a parameter of FormTable::add or one of the sets in alu.cpp.
  const char* syntax;
  /// The types of the results and the sources, such as "T = T T u32". T and S are the mnemonic's
  /// first and second types, W is twice as wide as T, and cc is the carry flag.
  const char* operands;
  Handler handler;
  Cost cost;
};

/// Where the families put their rows. The first row that matches a mnemonic wins.
class FormTable {
 public:
  /// In the rows' syntax, `types` stands for the part T and `modifiers` for the part M.
  virtual void add(std::initializer_list<Form> forms, const char* types = "",
                   const char* modifiers = "") = 0;

 protected:
  ~FormTable() = default;
};

void add_integer_forms(FormTable& table);
void add_carry_forms(FormTable& table);
void add_bit_field_forms(FormTable& table);
void add_packed_integer_forms(FormTable& table);
void add_scalar_video_forms(FormTable& table);
void add_logic_forms(FormTable& table);
void add_move_forms(FormTable& table);
void add_compare_forms(FormTable& table);
void add_floating_forms(FormTable& table);
void add_approximate_forms(FormTable& table);
void add_half_forms(FormTable& table);
void add_convert_forms(FormTable& table);

/// PTX's name for an integer type of 16 bits or more.
template <typename T>
constexpr const char* integer_name() {
  if (std::is_signed_v<T>) return sizeof(T) == 2 ? "s16" : sizeof(T) == 4 ? "s32" : "s64";
  return sizeof(T) == 2 ? "u16" : sizeof(T) == 4 ? "u32" : "u64";
}

/// Machine operations on one pipe, each of which waits for the one before it.
constexpr Cost chain(spec::Pipe pipe, uint8_t operations) {
  return {pipe, operations, operations, operations};
}

constexpr Cost kAluOp = chain(spec::Pipe::kAlu, 1);
constexpr Cost kImadOp = chain(spec::Pipe::kImad, 1);
constexpr Cost kFp16Op = chain(spec::Pipe::kFp16, 1);
constexpr Cost kFp32Op = chain(spec::Pipe::kFp32, 1);
constexpr Cost kFp64Op = chain(spec::Pipe::kFp64, 1);
constexpr Cost kSfuOp = chain(spec::Pipe::kSfu, 1);

/// Machine registers have 32 bits, so a wide value takes one operation for each half.
template <typename T>
constexpr Cost kAluOpPerWord = sizeof(T) == 8 ? Cost{spec::Pipe::kAlu, 2, 2, 1} : kAluOp;

template <typename T>
constexpr Cost by_width(Cost word, Cost wide) {
  return sizeof(T) == 8 ? wide : word;
}

}  // namespace warpwise::alu
