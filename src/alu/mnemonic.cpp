#include "alu/mnemonic.h"

#include <algorithm>
#include <array>

#include "alu/mode.h"

namespace warpwise::alu {
namespace {

struct ModifierBits {
  std::string_view name;
  uint32_t bits;
};

constexpr uint32_t rounding(Rounding value) { return static_cast<uint32_t>(value); }

// Modifiers that only choose a form, or that are the default, need no bits.
constexpr auto kModifierBits = std::to_array<ModifierBits>({
    {"rz", rounding(Rounding::kTowardZero)},
    {"rm", rounding(Rounding::kDown)},
    {"rp", rounding(Rounding::kUp)},
    {"rna", rounding(Rounding::kNearestAway)},
    {"rni", rounding(Rounding::kNearestEven) | Mode::kIntegral},
    {"rzi", rounding(Rounding::kTowardZero) | Mode::kIntegral},
    {"rmi", rounding(Rounding::kDown) | Mode::kIntegral},
    {"rpi", rounding(Rounding::kUp) | Mode::kIntegral},
    {"eq", kEqual},
    {"ne", kLess | kGreater},
    {"lt", kLess},
    {"le", kLess | kEqual},
    {"gt", kGreater},
    {"ge", kGreater | kEqual},
    {"lo", kLess},
    {"ls", kLess | kEqual},
    {"hi", uint32_t{kGreater} | Mode::kHigh},  // "Higher" in a comparison, else the high half.
    {"hs", kGreater | kEqual},
    {"equ", kUnordered | kEqual},
    {"neu", kUnordered | kLess | kGreater},
    {"ltu", kUnordered | kLess},
    {"leu", kUnordered | kLess | kEqual},
    {"gtu", kUnordered | kGreater},
    {"geu", kUnordered | kGreater | kEqual},
    {"num", kLess | kEqual | kGreater},
    {"nan", kUnordered},
    {"finite", kNormal | kSubnormal},
    {"infinite", kInfinite},
    {"number", kNormal | kSubnormal | kInfinite},
    {"notanumber", kNotANumber},
    {"normal", kNormal},
    {"subnormal", kSubnormal},
    {"f4e", kF4e},
    {"b4e", kB4e},
    {"rc8", kRc8},
    {"ecl", kEcl},
    {"ecr", kEcr},
    {"rc16", kRc16},
    {"shr7", 7},
    {"shr15", 15},
    {"and", Mode::kAnd},
    {"or", Mode::kOr},
    {"ftz", Mode::kFtz},
    {"sat", Mode::kSat},
    {"relu", Mode::kRelu},
    {"satfinite", Mode::kSatFinite},
    {"NaN", Mode::kNan},
    {"xorsign", Mode::kXorSign},
    {"clamp", Mode::kClamp},
    {"shiftamt", Mode::kShiftAmount},
    {"add", Mode::kAccumulate},
});

bool is_among(std::string_view name, std::string_view alternatives) {
  while (!alternatives.empty()) {
    if (take_item(alternatives, '|') == name) return true;
  }
  return false;
}

}  // namespace

std::string_view take_item(std::string_view& text, char separator) {
  const std::string_view item = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(item.size() + 1, text.size()));
  return item;
}

const ValueType* value_type_named(std::string_view name) {
  for (const ValueType& type : kValueTypes) {
    if (type.name == name) return &type;
  }
  return nullptr;
}

Mnemonic::Mnemonic(std::string_view text) {
  // A dot at the end leaves an empty modifier, which no form matches.
  if (text.ends_with('.')) modifiers_.emplace_back();
  opcode_ = take_item(text, '.');
  while (!text.empty()) {
    const std::string_view part = take_item(text, '.');
    if (const ValueType* type = value_type_named(part)) {
      types_.push_back(type);
    } else {
      modifiers_.push_back(part);
    }
  }
}

bool Mnemonic::matches(std::string_view syntax) const {
  size_t types_matched = 0;
  size_t modifiers_matched = 0;
  while (!syntax.empty()) {
    std::string_view part = take_item(syntax, '.');
    const bool optional = part.ends_with('?');
    part.remove_suffix(optional ? 1 : 0);
    const auto in_part = [part](std::string_view name) { return is_among(name, part); };

    // No modifier is in two parts of one form, so counting them finds repeats and conflicts.
    if (types_matched < types_.size() && in_part(types_[types_matched]->name)) {
      ++types_matched;
    } else if (std::ranges::any_of(modifiers_, in_part)) {
      ++modifiers_matched;
    } else if (!optional) {
      return false;
    }
  }
  return types_matched == types_.size() && modifiers_matched == modifiers_.size();
}

uint32_t Mnemonic::mode() const {
  uint32_t bits = 0;
  for (unsigned position = 0; position < types_.size(); ++position) {
    bits |= Mode::type_bits(position, static_cast<uint32_t>(types_[position] - kValueTypes.data()));
  }
  for (const std::string_view modifier : modifiers_) {
    for (const ModifierBits& known : kModifierBits) {
      if (known.name == modifier) bits |= known.bits;
    }
  }
  return bits;
}

}  // namespace warpwise::alu
