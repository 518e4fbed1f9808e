// Products of tiles. Each vector lane computes the sum that the same lane of the warp holds: for
// one step along K, four neighbours share an element of A, and every four have the same four of B.
#include "exec/matrix/matrix_kernels.h"

#include <algorithm>
#include <bit>

#include "alu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "exec/matrix/matrix_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "exec/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace warpwise::exec::HWY_NAMESPACE {
namespace {

using lower::Element;

constexpr hn::ScalableTag<int32_t> kInts;
constexpr hn::ScalableTag<int16_t> kShorts;
constexpr hn::ScalableTag<float> kFloats;
using Ints = hn::Vec<decltype(kInts)>;
using Floats = hn::Vec<decltype(kFloats)>;

constexpr int kFraction = alu::kF32Format.fraction_bits;
constexpr int kBias = alu::kF32Format.bias();
constexpr uint32_t kSign = 0x8000'0000;
constexpr uint32_t kInfinity = 0x7F80'0000;

// The exponents given to zero, and to infinities and NaNs. Any sum of two still tells them apart.
constexpr int kZeroExponent = -2000;
constexpr int kSpecialExponent = 8000;
/// Within this of 0, the terms that matter and their scale are all normal in f32.
constexpr int kSafeExponent = 100;

constexpr size_t kMaxSteps = 64;

HWY_INLINE Ints ints(int value) { return hn::Set(kInts, value); }
HWY_INLINE Words as_words(auto vector) { return hn::BitCast(kWords, vector); }
HWY_INLINE Ints as_ints(auto vector) { return hn::BitCast(kInts, vector); }
HWY_INLINE Floats as_floats(auto vector) { return hn::BitCast(kFloats, vector); }
HWY_INLINE auto as_shorts(auto vector) { return hn::BitCast(kShorts, vector); }
HWY_INLINE Floats power_of_two(Ints exponent) {
  return as_floats(hn::ShiftLeft<kFraction>(hn::Add(exponent, ints(kBias))));
}

/// One word for each step along K and each sum: 32 of A, or 8 of B.
template <size_t kWidth>
struct alignas(64) Factors {
  std::array<uint32_t, kMaxSteps * kWidth> values;
  /// Two steps in each word: exponents, or else integers.
  std::array<uint32_t, kMaxSteps * kWidth> pairs;
};
using RowFactors = Factors<kWarpSize>;
using ColumnFactors = Factors<lower::kTileLines>;

/// Stores four steps, which are what the four lanes of each row hold.
template <size_t kWidth>
HWY_INLINE void store_steps(Words vector, size_t lane, uint32_t* steps) {
  if constexpr (kWidth == kWarpSize) {
    hn::Store(hn::Broadcast<0>(vector), kWords, steps + lane);
    hn::Store(hn::Broadcast<1>(vector), kWords, steps + kWidth + lane);
    hn::Store(hn::Broadcast<2>(vector), kWords, steps + 2 * kWidth + lane);
    hn::Store(hn::Broadcast<3>(vector), kWords, steps + 3 * kWidth + lane);
  } else {
    hn::Store(vector, kWords, steps + lane);
  }
}

/// Some lanes of a tile of B, once it is ordered by step, then even and odd columns.
HWY_INLINE Words by_steps(const Tile& tile, size_t lane) {
  alignas(64) static constexpr std::array<uint32_t, kWarpSize> kSources = [] {
    std::array<uint32_t, kWarpSize> sources{};
    for (uint32_t to = 0; to < kWarpSize; ++to) sources[to] = to % 4 * 8 + (to & 4) + to / 8;
    return sources;
  }();
  return look_up(tile.words.data(), as_ints(hn::Load(kWords, &kSources[lane])));
}

struct Decoded {
  Words value;
  Ints exponent;
};

/// The element at the top of each word.
template <Element kElement>
HWY_INLINE Decoded decode_float(Words top) {
  constexpr alu::FloatFormat kFormat = format_of(kElement);
  constexpr int kUnused = 31 - kFormat.exponent_bits - kFormat.fraction_bits;
  const Ints magnitude = as_ints(hn::ShiftRight<kUnused>(hn::And(top, words(~kSign))));
  const Ints field = hn::Max(hn::ShiftRight<kFormat.fraction_bits>(magnitude), ints(1));
  const auto special = hn::Gt(magnitude, ints(static_cast<int>(kFormat.largest())));
  const Ints widened = hn::ShiftLeft<kFraction - kFormat.fraction_bits>(magnitude);
  Ints value = widened;
  if constexpr (kFormat.bias() != kBias) {
    const Floats subnormal =
        hn::Mul(hn::ConvertTo(kFloats, magnitude),
                power_of_two(ints(1 - kFormat.bias() - kFormat.fraction_bits)));
    value = hn::IfThenElse(hn::Eq(field, ints(1)), as_ints(subnormal),
                           hn::Add(widened, ints((kBias - kFormat.bias()) << kFraction)));
    value = hn::IfThenElse(special, hn::Or(widened, ints(kInfinity)), value);
  }
  Ints exponent = hn::Sub(field, ints(kFormat.bias()));
  exponent = hn::IfThenElse(hn::Eq(magnitude, ints(0)), ints(kZeroExponent), exponent);
  return {hn::Or(as_words(value), hn::And(top, words(kSign))),
          hn::IfThenElse(special, ints(kSpecialExponent), exponent)};
}

HWY_INLINE Words pair_of(Ints low, Ints high) {
  return hn::Or(hn::And(as_words(low), words(0xFFFF)), hn::ShiftLeft<16>(as_words(high)));
}

constexpr size_t elements_in_word(Element element) { return 32 / bits_of(element); }
constexpr size_t pairs_in_word(Element element) {
  return element == Element::kB1 ? 1 : std::max<size_t>(elements_in_word(element) / 2, 1);
}

/// For an integer, the `exponent` is its value.
template <Element kElement>
HWY_INLINE Decoded decode_element(Words word, size_t index) {
  constexpr int kBits = bits_of(kElement);
  const Words top = hn::ShiftLeftSame(word, 32 - kBits * static_cast<int>(index + 1));
  if constexpr (kElement == Element::kS8 || kElement == Element::kS4) {
    return {top, hn::ShiftRight<32 - kBits>(as_ints(top))};
  } else if constexpr (is_integral(kElement)) {
    return {top, as_ints(hn::ShiftRight<32 - kBits>(top))};
  } else {
    return decode_float<kElement>(top);
  }
}

/// The exponents of both elements of each word, for the types of 16 bits.
template <Element kElement>
HWY_INLINE Words exponent_pairs(Words word) {
  constexpr alu::FloatFormat kFormat = format_of(kElement);
  const auto shorts = [](auto value)
                          HWY_ATTR { return hn::Set(kShorts, static_cast<int16_t>(value)); };
  const auto magnitude = hn::And(as_shorts(word), shorts(0x7FFF));
  const auto field = hn::Max(hn::ShiftRight<kFormat.fraction_bits>(magnitude), shorts(1));
  const auto finite = hn::IfThenElse(hn::Eq(magnitude, shorts(0)), shorts(kZeroExponent),
                                     hn::Sub(field, shorts(kFormat.bias())));
  return as_words(hn::IfThenElse(hn::Gt(magnitude, shorts(kFormat.largest())),
                                 shorts(kSpecialExponent), finite));
}

/// An element as a factor, for which one NaN is as good as another.
template <Element kElement>
HWY_INLINE Words factor_of(Words word, size_t index) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  if constexpr (kElement == Element::kF16) {
    constexpr hn::Rebind<uint16_t, decltype(kWords)> kBits;
    constexpr hn::Rebind<hwy::float16_t, decltype(kWords)> kHalves;
    const auto bits = hn::TruncateTo(kBits, index == 0 ? word : hn::ShiftRight<16>(word));
    return as_words(hn::PromoteTo(kFloats, hn::BitCast(kHalves, bits)));
  }
#endif
  return decode_element<kElement>(word, index).value;
}

template <Element kElement>
HWY_INLINE Words pair_at(Words word, size_t pair) {
  if constexpr (kElement == Element::kB1) {
    return word;
  } else if constexpr (bits_of(kElement) == 16) {
    return exponent_pairs<kElement>(word);
  } else {
    const Ints low = decode_element<kElement>(word, 2 * pair).exponent;
    return pair_of(
        low, bits_of(kElement) == 32 ? low : decode_element<kElement>(word, 2 * pair + 1).exponent);
  }
}

template <Element kElement, size_t kWidth>
void decode_tiles(const Tile* tiles, size_t depth, uint32_t negation, Factors<kWidth>& factors) {
  constexpr size_t kElements = elements_in_word(kElement);
  constexpr size_t kPairs = pairs_in_word(kElement);
  for (size_t at = 0; at < depth; ++at) {
    _Pragma("GCC unroll 2") for (size_t lane = 0; lane < kWarpSize; lane += kStep) {
      const Words word = kWidth == kWarpSize ? hn::Load(kWords, &tiles[at].words[lane])
                                             : by_steps(tiles[at], lane);
      for (size_t pair = 0; pair < kPairs; ++pair) {
        store_steps<kWidth>(pair_at<kElement>(word, pair), lane,
                            &factors.pairs[(at * kPairs + pair) * 4 * kWidth]);
      }
      if constexpr (!is_integral(kElement)) {
        _Pragma("GCC unroll 4") for (size_t index = 0; index < kElements; ++index) {
          store_steps<kWidth>(hn::Xor(factor_of<kElement>(word, index), words(negation)), lane,
                              &factors.values[(at * kElements + index) * 4 * kWidth]);
        }
      }
    }
  }
}

template <size_t kWidth>
auto decoder_of(Element element) {
  switch (element) {
    case Element::kF16: return decode_tiles<Element::kF16, kWidth>;
    case Element::kBf16: return decode_tiles<Element::kBf16, kWidth>;
    case Element::kTf32: return decode_tiles<Element::kTf32, kWidth>;
    case Element::kE4m3: return decode_tiles<Element::kE4m3, kWidth>;
    case Element::kE5m2: return decode_tiles<Element::kE5m2, kWidth>;
    case Element::kS8: return decode_tiles<Element::kS8, kWidth>;
    case Element::kU8: return decode_tiles<Element::kU8, kWidth>;
    case Element::kS4: return decode_tiles<Element::kS4, kWidth>;
    case Element::kU4: return decode_tiles<Element::kU4, kWidth>;
    default: return decode_tiles<Element::kB1, kWidth>;
  }
}

HWY_INLINE Words of_row(const uint32_t* steps, size_t step, size_t lane) {
  return hn::Load(kWords, steps + step * kWarpSize + lane);
}

HWY_INLINE Words of_column(const uint32_t* steps, size_t step, size_t odd) {
  return hn::LoadDup128(kWords, steps + step * lower::kTileLines + 4 * odd);
}

/// The steps of one row of tiles and one column that are added at once.
struct SumBlock {
  const uint32_t* a_values;
  const uint32_t* b_values;
  const uint32_t* a_pairs;
  const uint32_t* b_pairs;
  size_t steps;
  size_t pair_steps;
};

HWY_INLINE Floats round_to_half(Floats magnitude) {
  constexpr float kLeastNormal = 0x1p-14F;
  constexpr float kTooLarge = 65520;
  // Adding this leaves just the bits that f16 has.
  const Floats leading = as_floats(
      hn::And(as_words(hn::Max(magnitude, hn::Set(kFloats, kLeastNormal))), words(kInfinity)));
  const Floats shift = hn::Mul(leading, hn::Set(kFloats, 0x1p13F));
  const Floats rounded = hn::Sub(hn::Add(magnitude, shift), shift);
  return hn::IfThenElse(hn::Ge(magnitude, hn::Set(kFloats, kTooLarge)), as_floats(words(kInfinity)),
                        rounded);
}

/// The sums of one vector, on their way through a block.
class FloatSums {
 public:
  HWY_INLINE FloatSums(const SumRules& rules, const uint32_t* sums, Words exponent_pairs)
      : before_(hn::Load(kWords, sums)) {
    const Ints both = as_ints(exponent_pairs);
    Ints largest = hn::Max(hn::ShiftRight<16>(both), hn::ShiftRight<16>(hn::ShiftLeft<16>(both)));
    largest = hn::Max(largest, decode_float<Element::kF32>(before_).exponent);
    // Where every term is zero, any scale will do.
    largest = hn::IfThenZeroElse(hn::Lt(largest, ints(kZeroExponent / 2)), largest);
    largest = hn::Max(largest, ints(rules.least_exponent));
    unsafe_ = hn::Sub(ints(kSafeExponent), hn::Abs(largest));
    last_place_ = hn::Sub(largest, ints(rules.fraction_bits));
    scale_ = power_of_two(hn::Neg(last_place_));
  }

  HWY_INLINE void add(Words a, Words b) {
    products_ = hn::Add(products_, align(hn::Mul(as_floats(a), as_floats(b))));
  }

  /// Returns false, and leaves the sums as they were, if any needs the general code.
  HWY_INLINE bool store(const SumRules& rules, uint32_t* sums) const {
    const Ints addend = align(as_floats(before_));
    const Ints total = hn::Add(products_, addend);
    const Ints magnitude = hn::Abs(total);
    const Ints overflow = hn::And(hn::Xor(total, products_), hn::Xor(total, addend));
    if (!hn::AllFalse(kInts, hn::Lt(hn::Or3(unsafe_, overflow, magnitude), ints(0)))) return false;

    // Without the first bit that f32 cannot hold, converting rounds towards zero.
    const Floats truncated =
        hn::ConvertTo(kFloats, hn::AndNot(hn::ShiftRight<kFraction + 1>(magnitude), magnitude));
    Words result = as_words(hn::Mul(truncated, power_of_two(last_place_)));
    if (rules.to_half) {
      const auto inexact = hn::Ne(hn::ConvertInRangeTo(kInts, truncated), magnitude);
      const Words sticky = as_words(hn::IfThenElseZero(inexact, ints(1)));
      result = as_words(round_to_half(as_floats(hn::Or(result, sticky))));
    } else {
      result = hn::And(result, words(~0U << std::max(kFraction - rules.fraction_bits, 0)));
    }
    hn::Store(hn::Or(result, hn::And(as_words(total), words(kSign))), kWords, sums);
    return true;
  }

 private:
  HWY_INLINE Ints align(Floats term) const {
    return hn::ConvertInRangeTo(kInts, hn::Mul(term, scale_));
  }

  Words before_;
  Ints unsafe_;  // Where it is negative.
  Ints last_place_;
  Floats scale_;
  Ints products_ = ints(0);  // The description's limits keep it from overflowing.
};

HWY_NOINLINE void add_one_by_one(const TileProduct& job, const SumBlock& block, size_t first,
                                 size_t odd, Tile& sums) {
  std::array<float, kMaxSteps> a;
  std::array<float, kMaxSteps> b;
  for (size_t lane = first; lane < first + kStep; ++lane) {
    for (size_t step = 0; step < block.steps; ++step) {
      a[step] = std::bit_cast<float>(block.a_values[step * kWarpSize + lane]);
      b[step] = std::bit_cast<float>(block.b_values[step * lower::kTileLines + 4 * odd + lane % 4]);
    }
    sums.words[lane] = std::bit_cast<uint32_t>(
        sum_block(job.product, job.rules, {a.data(), block.steps}, {b.data(), block.steps},
                  std::bit_cast<float>(sums.words[lane])));
  }
}

/// With `kSteps`, the block has that many steps, in pairs.
template <size_t kSteps = 0>
HWY_INLINE void add_floats(const TileProduct& job, const SumBlock& block, Tile* sums) {
  const size_t steps = kSteps != 0 ? kSteps : block.steps;
  const size_t pair_steps = kSteps != 0 ? kSteps / 2 : block.pair_steps;
  for (size_t lane = 0; lane < kWarpSize; lane += kStep) {
    auto even_most = hn::Set(kShorts, 2 * kZeroExponent);
    auto odd_most = even_most;
    _Pragma("GCC unroll 8") for (size_t step = 0; step < pair_steps; ++step) {
      const auto a = as_shorts(of_row(block.a_pairs, step, lane));
      even_most = hn::Max(even_most, hn::Add(a, as_shorts(of_column(block.b_pairs, step, 0))));
      odd_most = hn::Max(odd_most, hn::Add(a, as_shorts(of_column(block.b_pairs, step, 1))));
    }
    FloatSums even(job.rules, &sums[0].words[lane], as_words(even_most));
    FloatSums odd(job.rules, &sums[1].words[lane], as_words(odd_most));
    _Pragma("GCC unroll 8") for (size_t step = 0; step < steps; ++step) {
      const Words a = of_row(block.a_values, step, lane);
      even.add(a, of_column(block.b_values, step, 0));
      odd.add(a, of_column(block.b_values, step, 1));
    }
    if (!even.store(job.rules, &sums[0].words[lane])) add_one_by_one(job, block, lane, 0, sums[0]);
    if (!odd.store(job.rules, &sums[1].words[lane])) add_one_by_one(job, block, lane, 1, sums[1]);
  }
}

HWY_INLINE void add_integers(const lower::Product& product, const SumBlock& block, Tile* sums) {
  for (size_t odd = 0; odd < 2; ++odd) {
    for (size_t lane = 0; lane < kWarpSize; lane += kStep) {
      Ints total = ints(0);
      for (size_t step = 0; step < block.pair_steps; ++step) {
        const Words a = of_row(block.a_pairs, step, lane);
        const Words b = of_column(block.b_pairs, step, odd);
        total = hn::Add(
            total, product.a == Element::kB1
                       ? as_ints(hn::PopulationCount(product.xors ? hn::Xor(a, b) : hn::And(a, b)))
                       : hn::WidenMulPairwiseAdd(kInts, as_shorts(a), as_shorts(b)));
      }
      const Ints before = as_ints(hn::Load(kWords, &sums[odd].words[lane]));
      total = product.saturates ? hn::SaturatedAdd(before, total) : hn::Add(before, total);
      hn::Store(as_words(total), kWords, &sums[odd].words[lane]);
    }
  }
}

void multiply(const TileProduct& job) {
  const lower::Product& product = job.product;
  std::array<ColumnFactors, kMaxColumnTiles> columns;
  const auto decode_column = decoder_of<lower::kTileLines>(product.b);
  for (size_t column = 0; column < job.columns; ++column) {
    decode_column(job.b + column * job.depth, job.depth, 0, columns[column]);
  }

  const bool integral = is_integral(product.a);
  const size_t block_tiles =
      integral ? job.depth
               : std::clamp<size_t>(job.rules.block_bytes / kTileLineBytes, 1, job.depth);
  const size_t steps = integral ? 0 : 4 * elements_in_word(product.a);
  const size_t pair_steps = 4 * pairs_in_word(product.a);
  const auto decode_row = decoder_of<kWarpSize>(product.a);
  RowFactors a;
  for (size_t row = 0; row < job.rows; ++row) {
    decode_row(job.a + row * job.depth, job.depth, product.negates ? kSign : 0, a);
    for (size_t at = 0; at < job.depth; at += block_tiles) {
      for (size_t column = 0; column < job.columns; ++column) {
        const ColumnFactors& b = columns[column];
        const SumBlock block{&a.values[at * steps * kWarpSize],
                             &b.values[at * steps * lower::kTileLines],
                             &a.pairs[at * pair_steps * kWarpSize],
                             &b.pairs[at * pair_steps * lower::kTileLines],
                             block_tiles * steps,
                             block_tiles * pair_steps};
        Tile* const sums = job.sums + 2 * (row * job.columns + column);
        if (integral) {
          add_integers(product, block, sums);
        } else if (block.steps == 16 && block.pair_steps == 8) {
          add_floats<16>(job, block, sums);
        } else {
          add_floats(job, block, sums);
        }
      }
    }
  }
}

void load_rows(const std::byte* base, const uint32_t* offsets, bool transposes, uint32_t* to) {
  constexpr hn::FixedTag<uint16_t, lower::kTileLines> kRow;
  using Rows = std::array<hn::Vec<decltype(kRow)>, lower::kTileLines>;
  Rows rows;
  _Pragma("GCC unroll 8") for (size_t row = 0; row < rows.size(); ++row) {
    rows[row] = hn::LoadU(kRow, reinterpret_cast<const uint16_t*>(base + offsets[row]));
  }
  // Three perfect shuffles swap the three bits of the row with those of the column.
  _Pragma("GCC unroll 3") for (unsigned round = 0; round < 3 && transposes; ++round) {
    const Rows before = rows;
    _Pragma("GCC unroll 4") for (size_t row = 0; row < 4; ++row) {
      rows[2 * row] = hn::InterleaveLower(kRow, before[row], before[row + 4]);
      rows[2 * row + 1] = hn::InterleaveUpper(kRow, before[row], before[row + 4]);
    }
  }
  _Pragma("GCC unroll 8") for (size_t row = 0; row < rows.size(); ++row) {
    hn::StoreU(rows[row], kRow, reinterpret_cast<uint16_t*>(to + 4 * row));
  }
}

void unpack_halves(const uint32_t* halves, Tile* singles) {
  for (size_t lane = 0; lane < kWarpSize; lane += kStep) {
    for (size_t odd = 0; odd < 2; ++odd) {
      hn::Store(decode_element<Element::kF16>(hn::LoadU(kWords, halves + lane), odd).value, kWords,
                &singles[odd].words[lane]);
    }
  }
}

HWY_INLINE Ints half_of(Words single) {
  constexpr alu::FloatFormat kHalf = alu::kF16Format;
  const Ints magnitude = as_ints(hn::And(single, words(~kSign)));
  const Ints normal = hn::ShiftRight<kFraction - kHalf.fraction_bits>(
      hn::Sub(magnitude, ints((kBias - kHalf.bias()) << kFraction)));
  // The last place of this number is that of a subnormal f16.
  const Floats half = hn::Set(kFloats, 0.5F);
  const Ints subnormal = hn::Sub(as_ints(hn::Add(as_floats(magnitude), half)), as_ints(half));
  Ints result = hn::IfThenElse(hn::Lt(normal, ints(kHalf.smallest_normal())), subnormal,
                               hn::Min(normal, ints(kHalf.infinity())));
  result = hn::Or(result, as_ints(hn::ShiftRight<16>(hn::And(single, words(kSign)))));
  return hn::IfThenElse(hn::Gt(magnitude, ints(kInfinity)), ints(kHalf.canonical_nan()), result);
}

void pack_halves(const Tile* singles, uint32_t* halves) {
  for (size_t lane = 0; lane < kWarpSize; lane += kStep) {
    hn::StoreU(pair_of(half_of(hn::Load(kWords, &singles[0].words[lane])),
                       half_of(hn::Load(kWords, &singles[1].words[lane]))),
               kWords, halves + lane);
  }
}

void add_sums(const Tile& more, bool to_half, Tile& sums) {
  for (size_t lane = 0; lane < kWarpSize; lane += kStep) {
    const Floats exact = hn::Add(as_floats(hn::Load(kWords, &more.words[lane])),
                                 as_floats(hn::Load(kWords, &sums.words[lane])));
    const Floats sum = to_half ? hn::CopySign(round_to_half(hn::Abs(exact)), exact) : exact;
    const Floats nan = as_floats(words(alu::kF32Format.canonical_nan()));
    hn::Store(as_words(hn::IfThenElse(hn::IsNaN(exact), nan, sum)), kWords, &sums.words[lane]);
  }
}

/// Written plainly, since Highway's multiply-add rounds twice where the host has no fused one.
void multiply_doubles(const double* HWY_RESTRICT a, const double* HWY_RESTRICT b,
                      double* HWY_RESTRICT sums) {
  for (size_t odd = 0; odd < 2; ++odd) {
    for (size_t step = 0; step < 4; ++step) {
      for (size_t row = 0; row < lower::kTileLines; ++row) {
        for (size_t pair = 0; pair < 4; ++pair) {
          double& sum = sums[odd * kWarpSize + 4 * row + pair];
          sum = __builtin_fma(a[4 * row + step], b[8 * pair + 4 * odd + step], sum);
        }
      }
    }
  }
}

const MatrixKernels& matrix_table() {
  static constexpr MatrixKernels kTable = {multiply,    load_rows, unpack_halves,
                                           pack_halves, add_sums,  multiply_doubles};
  return kTable;
}

}  // namespace
}  // namespace warpwise::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpwise::exec {

const MatrixKernels& matrix_kernels(alu::SimdTarget target) {
  return WARPWISE_FOR_TARGET(target, matrix_table)();
}

}  // namespace warpwise::exec
#endif
