// The inputs that instructions are tested on.

#include <cmath>
#include <map>
#include <random>

#include "alu/float_reference.h"
#include "alu/harness.h"

namespace warpwise::alu::test {
namespace {

using Patterns = std::vector<uint64_t>;

uint64_t all_ones(unsigned bits) { return ~uint64_t{0} >> (64 - bits); }

Patterns integer_edges(unsigned bits) {
  const uint64_t top = uint64_t{1} << (bits - 1);
  return {0,   1,     2,           8,         16,      31,  32,      33,           63,          64,
          255, 0x100, 0x8000'7FFF, 0x80'0000, top - 1, top, top + 1, ~uint64_t{1}, ~uint64_t{0}};
}

Patterns float_edges(const Float& format) {
  const uint64_t one = format.rounded(1);
  const uint64_t infinity = format.rounded(INFINITY);
  const uint64_t normal = uint64_t{1} << (format.precision - 1);
  Patterns edges{0,
                 1,
                 normal - 1,
                 normal,
                 one - 1,
                 one,
                 one + 1,
                 format.rounded(1.5),
                 infinity - 1,
                 infinity,
                 infinity + 1,
                 format.rounded(NAN)};
  for (const uint64_t positive : Patterns(edges))
    edges.push_back(positive | uint64_t{1} << (format.bits - 1));
  return edges;
}

/// Numbers near the limits of the integer types and the narrow formats.
Real random_limit(std::mt19937_64& random) {
  static constexpr std::array kExponents{-150, -149, -134, -127, -126, -25, -24, -15, -14, -10, -1,
                                         7,    8,    9,    15,   16,   31,  32,  63,  64,  128};
  return std::ldexp(1.0L, kExponents[random() % kExponents.size()]);
}

uint64_t random_float(const Float& format, std::mt19937_64& random) {
  const uint64_t sign = random() % 2 << (format.bits - 1);
  const auto precision = static_cast<unsigned>(format.precision);
  // Few significant bits make ties, and exact results, common.
  const uint64_t fraction = (random() << random() % precision) & all_ones(precision - 1);
  switch (random() % 5) {
    case 0: return random();
    case 1:
      return sign | (format.rounded(random_limit(random)) - (fraction >> random() % precision));
    case 2: return sign | format.rounded(random_limit(random)) | fraction;
    default:
      return sign | format.rounded(std::ldexp(1.0L, static_cast<int>(random() % 14) - 5)) |
             fraction;
  }
}

uint64_t random_integer(std::mt19937_64& random) {
  switch (random() % 4) {
    case 0: return random() % 80 - 8;
    case 1: return random() >> random() % 64;
    case 2:
      return (random() % 2 == 0 ? 1 : ~uint64_t{0}) * (random() >> random() % 64 << random() % 40);
    default: return random();
  }
}

/// The values to try for one source.
class Pool {
 public:
  explicit Pool(ptx::Type type)
      : name_(ptx::name_of(type)),
        is_float_(ptx::is_float(type)),
        bits_(type == ptx::Type::kPred ? 1 : 8 * ptx::size_of(type)),
        edges_(is_float_    ? float_edges(Float(name_))
               : bits_ == 1 ? Patterns{0, 1}
                            : integer_edges(bits_)) {}

  size_t edge_count() const { return edges_.size(); }

  uint64_t edge(size_t index, std::mt19937_64& random) const {
    return with_high_half(edges_[index % edges_.size()], edges_[random() % edges_.size()]);
  }

  uint64_t any(std::mt19937_64& random) const {
    if (random() % 16 == 0) return edge(random(), random);
    if (!is_float_) return random_integer(random) & all_ones(bits_);
    const uint64_t low = random_float(Float(name_), random);
    return with_high_half(low, random_float(Float(name_), random));
  }

 private:
  uint64_t with_high_half(uint64_t low, uint64_t high) const {
    return (name_.ends_with("x2") ? (low & 0xFFFF) | high << 16 : low) & all_ones(bits_);
  }

  std::string_view name_;
  bool is_float_;
  unsigned bits_;
  Patterns edges_;
};

std::vector<Values> generate(const std::vector<ptx::Type>& types) {
  constexpr size_t kRandomCases = 512;
  std::mt19937_64 random(2);
  const std::vector<Pool> pools(types.begin(), types.end());
  // Every pair of edges of the first two sources, with any edges of the others.
  const size_t first_edges = pools[0].edge_count();
  const size_t edge_cases = first_edges * (pools.size() > 1 ? pools[1].edge_count() : 1);
  std::vector<Values> cases(edge_cases + kRandomCases);
  for (size_t i = 0; i < cases.size(); ++i) {
    for (size_t k = 0; k < pools.size(); ++k) {
      const size_t edge = k == 0 ? i : k == 1 ? i / first_edges : random();
      cases[i][k] = i < edge_cases ? pools[k].edge(edge, random) : pools[k].any(random);
    }
  }
  return cases;
}

}  // namespace

std::vector<Values> cases_for(const std::vector<ptx::Type>& types) {
  static std::map<std::vector<ptx::Type>, std::vector<Values>> generated;
  std::vector<Values>& cases = generated[types];
  if (cases.empty()) cases = generate(types);
  return cases;
}

}  // namespace warpwise::alu::test
