#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/type.h"

namespace warpwise::alu::test {

using Int128 = __int128_t;
using Uint128 = __uint128_t;

/// One lane's sources or results, as bits. A predicate is 0 or 1.
using Values = std::array<uint64_t, 5>;
using Reference = std::function<Values(const Values& sources)>;
using Choices = std::initializer_list<std::string_view>;
inline const Choices kRoundings = {"rn", "rz", "rm", "rp"};
inline const Choices kFtz = {"", "ftz"};
inline const Choices kSat = {"", "sat"};

/// Edge values of each type in many combinations, then seeded random ones.
std::vector<Values> cases_for(const std::vector<ptx::Type>& types);

/// The results of an instruction. Fails the test unless they are the same on every target, as a
/// step, under partial masks, with junk above narrow sources, and when a result overwrites a
/// source.
std::vector<Values> run(const std::string& mnemonic, const std::vector<Values>& cases,
                        unsigned results = 1);

/// Compares with a reference, whose results are cut to the sizes of their types.
void check(const std::string& mnemonic, const Reference& reference, unsigned results = 1);
void check(const std::string& mnemonic, const std::vector<Values>& cases,
           const Reference& reference, unsigned results = 1);

/// Every mnemonic made of one choice from each part. An empty choice leaves the part out.
std::vector<std::string> mnemonics(std::initializer_list<Choices> parts);

/// Whether one of the mnemonic's parts is `part`.
bool has(std::string_view mnemonic, std::string_view part);

/// The part that is `from_end` before the last.
std::string_view last_part(std::string_view mnemonic, unsigned from_end = 0);

/// An integer type by its name, such as "s16" or "u4".
struct Integer {
  explicit Integer(std::string_view name);

  Int128 value(uint64_t pattern) const;
  Int128 clamp(Int128 number) const;

  unsigned bits;
  bool is_signed;
};

/// Results of any integer type, modulo 2^64.
template <typename... Numbers>
Values values(Numbers... numbers) {
  return {static_cast<uint64_t>(numbers)...};
}

}  // namespace warpwise::alu::test
