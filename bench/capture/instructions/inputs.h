// The inputs that instructions run on. Captures are compared case by case, so a change to an
// existing kind of input makes them useless: add a new kind instead.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace capture {

using Column = std::vector<uint64_t>;

/// Each draw is a statement of its own, since compilers order the parts of an expression freely.
using Random = std::mt19937_64;

/// The values to try for one source.
struct Pool {
  Column edges;
  /// More edges, for an instruction with one source.
  Column limits;
  std::function<uint64_t(Random&)> draw;
};

inline uint64_t all_ones(int bits) { return ~uint64_t{0} >> (64 - bits); }

inline Pool integers(int bits) {
  const uint64_t ones = all_ones(bits);
  const uint64_t top = uint64_t{1} << (bits - 1);
  Pool pool;
  pool.edges = {0, 1, 3, top >> 8 | 5, all_ones(bits / 2), top - 1, top, top + 1, ones - 1, ones};
  for (const int width : {7, 8, 11, 15, 16, 24, 31, 32, 53}) {
    const uint64_t limit = uint64_t{1} << width;
    if (width >= bits - 1) break;
    pool.limits.insert(pool.limits.end(), {limit - 1, limit, limit + 1, ~limit & ones});
  }
  pool.draw = [=](Random& random) {
    const uint64_t value = random() & ones;
    const uint64_t magnitude = value >> random() % bits;
    return random() % 2 == 0 ? magnitude : ~magnitude & ones;
  };
  return pool;
}

struct FloatFormat {
  int exponent_bits;
  int fraction_bits;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  uint64_t sign() const { return uint64_t{1} << (exponent_bits + fraction_bits); }
  uint64_t infinity() const { return all_ones(exponent_bits) << fraction_bits; }

  /// A positive number, rounded toward zero, or infinity if it is too large.
  uint64_t encode(double value) const {
    const int exponent = std::max(std::ilogb(value), 1 - bias());
    if (exponent > bias()) return infinity();
    return (static_cast<uint64_t>(exponent + bias() - 1) << fraction_bits) +
           static_cast<uint64_t>(std::ldexp(value, fraction_bits - exponent));
  }

  /// A number of either sign whose exponent is from `least` to `most`.
  uint64_t draw(Random& random, int least, int most) const {
    const int exponent = least + static_cast<int>(random() % (most - least + 1));
    uint64_t fraction = random();
    // Few significant bits make ties, and exact results, common.
    if (random() % 2 == 0) fraction <<= random() % fraction_bits;
    return (random() % 2 * sign()) | encode(std::ldexp(1.0, exponent)) |
           (fraction & all_ones(fraction_bits));
  }
};

inline Pool floats(FloatFormat format) {
  const uint64_t minus = format.sign();
  const uint64_t normal = uint64_t{1} << format.fraction_bits;
  const uint64_t one = format.encode(1);
  const uint64_t infinity = format.infinity();
  const uint64_t signalling_nan = infinity + 1;
  const uint64_t quiet_nan = minus | infinity | normal / 2 | normal / 8 | 2;
  Pool pool;
  pool.edges = {0,
                minus,
                1,
                minus | (normal - 1),
                normal,
                one - 1,
                one,
                one + 1,
                minus | one,
                infinity - 1,
                infinity,
                minus | infinity,
                signalling_nan,
                quiet_nan};
  // The ends of the integer types and of the narrower formats, and ties next to them.
  for (const int exponent :
       {-150, -134, -126, -25, -14, -10, -1, 7, 8, 15, 16, 31, 32, 63, 64, 128}) {
    const uint64_t power = format.encode(std::ldexp(1.0, exponent));
    if (power == 0 || power == infinity) continue;
    pool.limits.insert(pool.limits.end(), {power - 1, power, minus | (power + 1)});
  }
  for (const double tie : {1.5, 2.5, 1 + 0x1p-8, 1 + 0x1p-11, 464.0, 61440.0, 65520.0}) {
    pool.limits.push_back(format.encode(tie));
  }
  pool.draw = [=](Random& random) {
    if (random() % 4 != 0) return format.draw(random, -5, 8);
    return format.draw(random, 1 - format.bias(), format.bias());
  };
  return pool;
}

/// Normal f32 numbers with exponents from `least` to `most`.
inline Pool floats_between(int least, int most) {
  constexpr FloatFormat kF32{8, 23};
  return {{kF32.encode(1), kF32.encode(std::ldexp(1.0, least)), kF32.encode(std::ldexp(1.5, most))},
          {},
          [=](Random& random) { return kF32.draw(random, least, most); }};
}

/// Two 16-bit values in a word.
inline Pool pairs(const Pool& half) {
  Pool pool = half;
  for (Column* column : {&pool.edges, &pool.limits}) {
    const Column low = *column;
    for (size_t i = 0; i < low.size(); ++i) (*column)[i] |= low[(i + 5) % low.size()] << 16;
  }
  pool.draw = [half](Random& random) {
    const uint64_t low = half.draw(random);
    return low | half.draw(random) << 16;
  };
  return pool;
}

/// The edges, and words from `least` up to `least + count`.
inline Pool words(Column edges, uint32_t least, uint64_t count) {
  return {std::move(edges), {}, [=](Random& random) { return (least + random() % count) & ~0U; }};
}

inline Pool pool_named(const std::string& kind) {
  if (kind == "f16") return floats({5, 10});
  if (kind == "bf16") return floats({8, 7});
  if (kind == "f32") return floats({8, 23});
  if (kind == "f64") return floats({11, 52});
  if (kind == "pred") return words({0, 1}, 0, 2);
  if (kind == "angle") return floats_between(-12, 0);
  if (kind == "moderate") return floats_between(-60, 60);
  if (kind == "count") return words({0, 1, 15, 16, 31, 32, 33, 63, 64, 255, 257, ~0U}, 0, 70);
  if (kind == "offset") return words({0, 1, 2, 8, 200, ~0U, ~1U, ~8U, ~200U}, ~19U, 40);
  if (kind == "lane") return words({0, 1, 5, 16, 31}, 0, 32);
  if (kind == "segment") return words({0, 0x1F, 0x1000, 0x181F, 0x100F, 0x0A07}, 0, 0x2000);
  if (kind == "bytes") return words({0, ~0U, 0x7FFF'8000, 0x807F'01FE, 0x8000'7F81}, 0, ~0U);
  if (kind == "agreeing") {
    // A warp of zeros, a warp of ones, and half a warp more of ones.
    Column edges(80, 1);
    std::fill_n(edges.begin(), 32, 0);
    return words(edges, 0, 3);
  }
  if (kind == "e4m3x2" || kind == "e5m2x2") {
    Column every_byte;
    for (uint64_t byte = 0; byte < 128; ++byte) every_byte.push_back(byte << 8 | (255 - byte));
    return words(every_byte, 0, 0x1'0000);
  }
  if (kind.ends_with("x2")) return pairs(pool_named(kind.substr(0, kind.size() - 2)));
  if (kind.find_first_of("usb") == 0) return integers(std::stoi(kind.substr(1)));
  throw std::invalid_argument("no kind of input is named " + kind);
}

/// One column for each source. First come all pairs of edges of the two sources that have the most,
/// then at least `seeded` drawn cases, up to a whole number of warps.
inline std::vector<Column> make_inputs(const std::vector<std::string>& kinds, size_t seeded) {
  std::vector<Pool> pools(kinds.size());
  std::ranges::transform(kinds, pools.begin(), pool_named);
  if (Pool& only = pools[0]; pools.size() == 1) {
    only.edges.insert(only.edges.end(), only.limits.begin(), only.limits.end());
  }
  std::vector<size_t> order(pools.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](size_t k) { return pools[k].edges.size(); });
  const size_t first_edges = pools[order[0]].edges.size();
  const size_t edge_cases = first_edges * (pools.size() > 1 ? pools[order[1]].edges.size() : 1);

  std::vector<Column> columns(pools.size(), Column((edge_cases + seeded + 31) / 32 * 32));
  for (size_t rank = 0; rank < order.size(); ++rank) {
    Random random(rank + 1);
    const Pool& pool = pools[order[rank]];
    Column& column = columns[order[rank]];
    for (size_t i = 0; i < column.size(); ++i) {
      const size_t edge = rank == 0 ? i : rank == 1 ? i / first_edges : random();
      column[i] = i < edge_cases ? pool.edges[edge % pool.edges.size()] : pool.draw(random);
    }
  }
  return columns;
}

}  // namespace capture
