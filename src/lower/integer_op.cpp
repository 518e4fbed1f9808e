#include "lower/integer_op.h"

#include <algorithm>

namespace warpwise::lower {

IntegerOp integer_op(const Instr& instr) {
  using enum IntegerOp::Kind;
  struct Stem {
    std::string_view name;
    IntegerOp::Kind kind;
    bool widens = false;
  };
  static constexpr auto kStems = std::to_array<Stem>({
      {"mov", kCopy},
      {"cvt.u32", kCopy},
      {"cvt.s32", kCopy},
      {"cvt.u64", kCopy, true},
      {"cvt.s64", kCopy, true},
      {"add", kAdd},
      {"sub", kSubtract},
      {"mul.lo", kMultiply},
      {"mad.lo", kMultiply},
      {"mul.wide", kMultiply, true},
      {"mad.wide", kMultiply, true},
      {"shl", kShiftLeft},
      {"shr", kShiftRight},
      {"and", kAnd},
      {"or", kOr},
      {"xor", kXor},
      {"selp", kSelect},
  });

  const std::string_view mnemonic = instr.mnemonic;
  const size_t dot = mnemonic.rfind('.');
  if (dot == std::string_view::npos || instr.op.results != 1) return {};
  const std::string_view type = mnemonic.substr(dot + 1);
  const bool word = type.ends_with("32");
  if (type.size() != 3 || type[0] == 'f' || !(word || type.ends_with("64"))) return {};
  const auto* stem = std::ranges::find(kStems, mnemonic.substr(0, dot), &Stem::name);
  if (stem == kStems.end()) return {};
  return {stem->kind, type[0] == 's', stem->widens && word};
}

}  // namespace warpwise::lower
