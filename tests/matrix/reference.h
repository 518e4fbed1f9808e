#pragma once

// Matrices on the host, and their places in registers as the PTX manual gives them.

#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "support/checks.h"
#include "support/random.h"

namespace warpwise::test {

struct Number {
  std::string name;
  unsigned bits;
  int exponent_bits;  // 0 for an integer.

  static Number named(const std::string& name) {
    static const std::map<std::string, std::pair<unsigned, int>> kAll = {
        {"f16", {16, 5}}, {"bf16", {16, 8}}, {"tf32", {32, 8}}, {"e4m3", {8, 4}}, {"e5m2", {8, 5}},
        {"f32", {32, 8}}, {"f64", {64, 11}}, {"s8", {8, 0}},    {"u8", {8, 0}},   {"s4", {4, 0}},
        {"u4", {4, 0}},   {"b1", {1, 0}},    {"s32", {32, 0}}};
    return {name, kAll.at(name).first, kAll.at(name).second};
  }

  unsigned in_register() const { return bits == 64 ? 1 : 32 / bits; }

  /// `value` must be exact in the type.
  uint64_t encode(double value) const {
    if (bits == 64) return std::bit_cast<uint64_t>(value);
    if (exponent_bits == 0) return static_cast<uint64_t>(std::llround(value)) % (1ULL << bits);
    if (value == 0) return 0;
    const int fraction_bits = static_cast<int>(bits) - 1 - exponent_bits;
    const int least = 2 - (1 << (exponent_bits - 1));
    const int exponent = std::max(std::ilogb(value), least);
    return (value < 0 ? 1ULL << (bits - 1) : 0) +
           (static_cast<uint64_t>(exponent - least) << fraction_bits) +
           static_cast<uint64_t>(std::ldexp(std::abs(value), fraction_bits - exponent));
  }

  /// Small enough, if floating, that no sum of products rounds.
  double pick(Random& random) const {
    if (exponent_bits != 0) return random.below(9) - 4.0;
    const unsigned range = 1U << std::min(bits, 16U);
    return random.below(range) - (name[0] == 's' ? range / 2.0 : 0);
  }
};

struct Matrix {
  unsigned rows;
  unsigned columns;
  std::vector<double> values = std::vector<double>(size_t{rows} * columns);

  static Matrix random(unsigned rows, unsigned columns, const Number& type, Random& random) {
    Matrix matrix{rows, columns};
    for (double& value : matrix.values) value = type.pick(random);
    return matrix;
  }

  double& at(unsigned row, unsigned column) { return values.at(size_t{row} * columns + column); }
  double at(unsigned row, unsigned column) const {
    return values.at(size_t{row} * columns + column);
  }
};

inline Matrix multiply_add(const Matrix& a, const Matrix& b, Matrix c, bool xors = false) {
  for (unsigned row = 0; row < c.rows; ++row) {
    for (unsigned column = 0; column < c.columns; ++column) {
      double sum = 0;
      for (unsigned k = 0; k < a.columns; ++k) {
        const double left = a.values[row * a.columns + k];
        const double right = b.values[k * b.columns + column];
        sum += xors ? std::abs(left - right) : left * right;
      }
      c.at(row, column) += sum;
    }
  }
  return c;
}

/// A row and a column.
using Place = std::pair<unsigned, unsigned>;

/// Element `i` of a thread. A warp after the first has the next 16 rows.
inline Place place_in_a(unsigned thread, unsigned i, const Number& type) {
  const unsigned group = thread / 32 * 16 + thread % 32 / 4;
  const unsigned member = thread % 4;
  switch (type.bits) {
    case 1: return {group + (i & 32) / 4, member * 32 + (i & 31) + (i >= 64 ? 128 : 0)};
    case 4: return {group + (i & 8), member * 8 + (i & 7) + (i >= 16 ? 32 : 0)};
    case 8: return {group + (i & 4) * 2, member * 4 + (i & 3) + (i >= 8 ? 16 : 0)};
    case 16: return {group + (i & 2) * 4, member * 2 + (i & 1) + (i >= 4 ? 8 : 0)};
    default: return {group + i % 2 * 8, member + (i - i % 2) * 2};
  }
}

inline Place place_in_b(unsigned thread, unsigned i, const Number& type) {
  const unsigned each = type.in_register();
  return {thread % 4 * each + i % each + i / each * 4 * each, thread / 4};
}

inline Place place_in_c(unsigned thread, unsigned i, const Number& /*type*/) {
  return {thread / 32 * 16 + thread % 32 / 4 + (i & 2) * 4, thread % 4 * 2 + (i & 1) + i / 4 * 8};
}

/// The value of each thread in one register.
using Register = std::vector<uint64_t>;
using Registers = std::vector<Register>;

template <typename Element>
Registers registers_of(unsigned threads, unsigned elements, const Number& type, Element element) {
  Registers all(elements / type.in_register(), Register(threads));
  for (unsigned thread = 0; thread < threads; ++thread) {
    for (unsigned i = 0; i < elements; ++i) {
      all[i / type.in_register()][thread] |= type.encode(element(thread, i))
                                             << i % type.in_register() * type.bits;
    }
  }
  return all;
}

inline Registers fragment(const Matrix& matrix, const Number& type,
                          Place (*place)(unsigned, unsigned, const Number&),
                          unsigned threads = 32) {
  return registers_of(threads, matrix.rows * matrix.columns / threads, type,
                      [&](unsigned thread, unsigned i) {
                        const auto [row, column] = place(thread, i, type);
                        return matrix.at(row, column);
                      });
}

/// A matrix with half its elements zero, as it is stored.
struct SparseMatrix {
  Matrix stored;
  Matrix dense;
  Register metadata;

  SparseMatrix(unsigned rows, unsigned k, const Number& type, unsigned selector, Random& random)
      : stored(Matrix::random(rows, k / 2, type, random)),
        dense{rows, k},
        metadata(size_t{2} * rows) {
    for (uint64_t& unused : metadata) unused = random.word();
    const unsigned chunk = type.bits == 32 ? 2 : type.bits == 4 ? 8 : 4;
    for (unsigned row = 0; row < rows; ++row) {
      for (unsigned at = 0; at < k / chunk; ++at) {
        const unsigned code =
            chunk == 2 ? random.pick({0b0100U, 0b1110U}) : random.pick({4U, 8U, 9U, 12U, 13U, 14U});
        for (unsigned kept = 0; kept < chunk / 2; ++kept) {
          const unsigned index = code >> (kept * 4 / chunk * 2) & 3;
          const unsigned column = chunk == 8 ? 2 * index + kept % 2 : index * chunk / 4;
          dense.at(row, at * chunk + column) = stored.at(row, at * chunk / 2 + kept);
        }
        // The figures of the manual, which CuTe's ELayout_64x32 and ELayout_64x64 also give.
        const unsigned lower = row % 16 / 8;
        const unsigned member = type.bits <= 8 ? 2 * selector + lower + at / 8 * 2
                                               : selector * (k / chunk / 4) + at / 4;
        const unsigned shift = type.bits <= 8 ? at % 8 * 4 : lower * 16 + at % 4 * 4;
        uint64_t& word = metadata[row / 16 * 32 + row % 8 * 4 + member];
        word = (word & ~(15ULL << shift)) | uint64_t{code} << shift;
      }
    }
  }
};

/// A kernel that fills registers and shared memory, runs some code, and gives registers back.
class Bench {
 public:
  explicit Bench(unsigned threads = 32) : threads_(threads) {}

  /// Each returns the list in braces.
  std::string input(const Registers& registers, bool wide = false) {
    std::string list;
    for (const Register& each : registers) {
      const std::string name = new_register(wide, list);
      before_ += text("ld.global.b{} {}, [%rd0+{}];\n", wide ? 64 : 32, name, 8 * inputs_.size());
      inputs_.insert(inputs_.end(), each.begin(), each.end());
    }
    return list + "}";
  }
  std::string output(size_t count, bool wide = false) {
    std::string list;
    for (size_t index = 0; index < count; ++index) give_back(new_register(wide, list), wide);
    return list + "}";
  }
  std::string input_and_output(const Registers& registers) {
    const unsigned first = next_;
    const std::string list = input(registers);
    for (unsigned index = first; index < next_; ++index) give_back(text("%w{}", index), false);
    return list;
  }

  /// The array `tiles`, whose address is in %r0.
  std::vector<uint8_t> shared;

  Registers run(Simulator& simulator, const std::string& code) const {
    const std::string copy = text(
        "mov.u32 %r0, tiles; mul.lo.u32 %r1, %t, 16; copy: setp.ge.u32 %p0, %r1, {}; @%p0 bra full;"
        "mad.wide.u32 %rd2, %r1, 1, %a2; ld.global.v4.b32 {{%r2, %r3, %r4, %r5}}, [%rd2];"
        "add.u32 %r6, %r0, %r1; st.shared.v4.b32 [%r6], {{%r2, %r3, %r4, %r5}};"
        "add.u32 %r1, %r1, {}; bra copy; full: bar.sync 0;\n",
        shared.size(), 16 * threads_);
    const auto results = simulator.buffer<uint64_t>(outputs_ * threads_ + 1);
    require_completed(simulator.run(
        kernel_module(".reg .b32 %w<256>; .reg .b64 %x<64>; mad.wide.u32 %rd0, %t, 8, %a0;"
                      "mad.wide.u32 %rd1, %t, 8, %a1;" +
                          copy + before_ + code + after_,
                      text(".shared .align 1024 .b8 tiles[{}];", shared.size() + 16)),
        {.block = {threads_}},
        {inputs_.empty() ? 0 : simulator.buffer_of(inputs_).address(), results.address(),
         shared.empty() ? 0 : simulator.buffer_of(shared).address()}));
    Registers all;
    for (size_t index = 0; index < outputs_; ++index) {
      all.emplace_back(&results[index * threads_], &results[(index + 1) * threads_]);
    }
    return all;
  }

 private:
  std::string new_register(bool wide, std::string& list) {
    const std::string name = text("%{}{}", wide ? 'x' : 'w', next_++);
    list += (list.empty() ? "{" : ", ") + name;
    return name;
  }
  void give_back(const std::string& name, bool wide) {
    after_ +=
        text("st.global.b{} [%rd1+{}], {};\n", wide ? 64 : 32, 8 * threads_ * outputs_++, name);
  }

  unsigned threads_;
  unsigned next_ = 0;
  size_t outputs_ = 0;
  std::vector<uint64_t> inputs_;
  std::string before_;
  std::string after_;
};

/// Writes an element at a bit of memory.
inline void put(std::vector<uint8_t>& memory, size_t bit, const Number& type, double value) {
  const uint64_t bits = type.encode(value);
  memory.resize(std::max(memory.size(), (bit / 128 + 1) * 16));
  if (type.bits >= 8) {
    std::memcpy(&memory[bit / 8], &bits, type.bits / 8);
  } else {
    memory[bit / 8] |= static_cast<uint8_t>(bits << bit % 8);
  }
}

/// Each SIMD target without a clock, then the best with one and with all of lowering's passes.
inline std::vector<Setup> matrix_setups() {
  std::vector<Setup> setups;
  for (const alu::SimdTarget target : alu::supported_targets())
    setups.push_back({.target = target});
  setups.push_back({.mode = Mode::kTiming, .rearrange = true});
  return setups;
}

}  // namespace warpwise::test
