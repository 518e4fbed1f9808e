#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/operator.h"

namespace warpwise::spec {

struct Term {
  enum class Kind : uint8_t { kNumber, kName, kOperation };

  Kind kind = Kind::kNumber;
  size_t offset = 0;  // In the formula's text.
  double number = 0;
  std::string name;
  Operator op = Operator::kAdd;
  std::array<uint8_t, 3> operands{};  // Earlier terms. The last is repeated to fill the array.
};

/// An expression of a description, in C's syntax, whose names have no meaning yet.
class Formula {
 public:
  static constexpr size_t kMaxLength = 1000;
  static constexpr size_t kMaxTerms = 200;
  static constexpr size_t kMaxNesting = 32;

  /// Gives the value of a name, or throws an Error.
  using Lookup = std::function<double(const Term&)>;
  /// Throws an Error if a name is not one that may be chosen.
  using Check = std::function<void(const Term&)>;

  /// Throws an Error if `source` is malformed. Every message starts with `context`.
  Formula(std::string source, std::string context);

  /// Each comes after its operands, so the last is the whole.
  const std::vector<Term>& terms() const { return terms_; }

  /// In real numbers. It looks up every name, so that a slip on the side not taken is found.
  double value(const Lookup& lookup) const { return value_of(terms_.back(), lookup); }

  /// For a formula that is a name, or picks among names with ?:.
  const std::string& choice(const Lookup& lookup, const Check& check) const {
    return choice_of(terms_.back(), lookup, check);
  }

  /// Throws an Error that points into the text.
  [[noreturn]] void refuse(size_t offset, std::string_view why) const;

 private:
  class Parser;

  double value_of(const Term& term, const Lookup& lookup) const;
  const std::string& choice_of(const Term& term, const Lookup& lookup, const Check& check) const;

  std::string source_;
  std::string context_;
  std::vector<Term> terms_;
};

/// Letters, digits and underscores, not starting with a digit.
bool is_identifier(std::string_view word);

}  // namespace warpwise::spec
