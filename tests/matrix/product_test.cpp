// Every form of the table, against products on the host.
#include <iterator>
#include <sstream>

#include "lower/matrix/matrix_forms.h"
#include "matrix/reference.h"

namespace warpwise::test {
namespace {

struct Case {
  std::string opcode;
  unsigned m = 0;
  unsigned n = 0;
  unsigned k = 0;
  Number a;
  Number b;
  Number sum;
  bool xors = false;

  bool sparse() const { return opcode.ends_with(".sp"); }
  std::string shape() const { return text("m{}n{}k{}", m, n, k); }
  std::string bit_operation() const { return a.bits != 1 ? "" : xors ? ".xor.popc" : ".and.popc"; }
  unsigned selectors() const { return 4 * 256 / (k * a.bits) / (a.bits <= 8 ? 2 : 1); }
};

std::vector<std::string> items_of(std::string_view list) {
  std::istringstream stream{std::string(list)};
  return {std::istream_iterator<std::string>(stream), {}};
}

std::vector<Case> cases_of(std::string_view opcode, Random& random) {
  std::vector<Case> cases;
  for (const lower::MatrixForm& form : lower::matrix_forms()) {
    if (!form.opcode.starts_with(opcode)) continue;
    for (const std::string& shape : items_of(form.shapes)) {
      const auto size = [&](char letter) {
        const std::string rest = shape.substr(shape.find(letter) + 1);
        return rest[0] == 'N' ? 8 + 8 * random.below(4) : static_cast<unsigned>(std::stoi(rest));
      };
      for (const std::string& a : items_of(form.inputs)) {
        for (const std::string& b : items_of(form.inputs)) {
          for (const std::string& sum : items_of(form.sums)) {
            cases.push_back({std::string(form.opcode), size('m'), size('n'), size('k'),
                             Number::named(a), Number::named(b), Number::named(sum)});
            if (a != "b1" || opcode == "wgmma") continue;
            cases.push_back(cases.back());
            cases.back().xors = true;
          }
        }
      }
    }
  }
  return cases;
}

void check_mma(Simulator& simulator, const Case& test, Random& random) {
  Bench bench;
  const bool wide = test.a.bits == 64;
  Matrix a = Matrix::random(test.m, test.k, test.a, random);
  Matrix stored = a;
  std::string sparsity;
  if (test.sparse()) {
    const unsigned selector = random.below(test.selectors());
    const SparseMatrix sparse(test.m, test.k, test.a, selector, random);
    a = sparse.dense;
    stored = sparse.stored;
    sparsity = text(", {}, {}", bench.input({sparse.metadata}), selector);
  }
  const Matrix b = Matrix::random(test.k, test.n, test.b, random);
  const Matrix c = Matrix::random(test.m, test.n, test.sum, random);
  const Registers expected = fragment(multiply_add(a, b, c, test.xors), test.sum, place_in_c);
  const std::string code = text(
      "{0}{1}.sync.aligned.{2}.row.col.{3}.{4}.{5}.{3}{6} {7}, {8}, {9}, {10}{11};", test.opcode,
      test.sparse() && random.one_in(2) ? "::ordered_metadata" : "", test.shape(), test.sum.name,
      test.a.name, test.b.name, test.bit_operation(), bench.output(expected.size(), wide),
      bench.input(fragment(stored, test.a, place_in_a), wide),
      bench.input(fragment(b, test.b, place_in_b), wide),
      bench.input(fragment(c, test.sum, place_in_c), wide), sparsity);
  CHECK_MESSAGE(bench.run(simulator, code) == expected, code);
}

TEST_CASE("mma multiplies in every shape and type, dense and sparse") {
  Random random(1);
  std::vector<Setup> setups = matrix_setups();
  setups.push_back({.overrides = {"tensor.sum_bytes=8"}});
  on_each(setups, [&](Simulator& simulator) {
    for (const Case& test : cases_of("mma", random)) {
      if (test.k != 4 || test.a.bits != 16) check_mma(simulator, test, random);
    }
  });
}

Place place_in_quad_sums(unsigned lane, unsigned i, const Number& type) {
  const unsigned high = lane < 16 ? 0 : 4;
  if (type.bits == 16) return {lane % 4 + high, i};
  return {(lane & 1) + (i & 2) + high, (i & 4) + (lane & 2) + (i & 1)};
}

TEST_CASE("mma.m8n8k4 does four products of f16, in each layout") {
  Random random(2);
  Simulator simulator;
  const Number half = Number::named("f16");
  for (unsigned variant = 0; variant < 12; ++variant) {
    const bool a_rows = variant % 2 == 0;
    const bool b_rows = variant % 4 < 2;
    const Number c_type = Number::named(variant < 8 ? "f16" : "f32");
    const Number d_type = Number::named(variant < 4 ? "f16" : "f32");
    std::vector<Matrix> a, b, c, d;
    for (unsigned pair = 0; pair < 4; ++pair) {
      a.push_back(Matrix::random(8, 4, half, random));
      b.push_back(Matrix::random(4, 8, half, random));
      c.push_back(Matrix::random(8, 8, half, random));
      d.push_back(multiply_add(a[pair], b[pair], c[pair]));
    }
    const auto sums = [](const std::vector<Matrix>& all, const Number& type) {
      return registers_of(32, 8, type, [&](unsigned lane, unsigned i) {
        const auto [row, column] = place_in_quad_sums(lane, i, type);
        return all[lane % 16 / 4].at(row, column);
      });
    };
    const Registers left = registers_of(32, 4, half, [&](unsigned lane, unsigned i) {
      const Matrix& own = a[lane % 16 / 4];
      return a_rows ? own.at(lane % 4 + lane / 16 * 4, i) : own.at(i + lane / 16 * 4, lane % 4);
    });
    const Registers right = registers_of(32, 4, half, [&](unsigned lane, unsigned i) {
      const Matrix& own = b[lane % 16 / 4];
      return b_rows ? own.at(lane % 4, i + lane / 16 * 4) : own.at(i, lane % 4 + lane / 16 * 4);
    });
    Bench bench;
    const std::string code =
        text("mma.sync.aligned.m8n8k4.{}.{}.{}.f16.f16.{} {}, {}, {}, {};", a_rows ? "row" : "col",
             b_rows ? "row" : "col", d_type.name, c_type.name, bench.output(d_type.bits / 4),
             bench.input(left), bench.input(right), bench.input(sums(c, c_type)));
    CHECK_MESSAGE(bench.run(simulator, code) == sums(d, d_type), code);
  }
}

/// A matrix in memory for wmma, with a gap after each row or column if it is `strided`.
struct Stored {
  bool by_rows;
  bool strided;
  std::vector<uint8_t> bytes{};
  unsigned stride = 0;

  void fill(const Matrix& matrix, const Number& type) {
    stride = (by_rows ? matrix.columns : matrix.rows) + (strided ? 256 / type.bits : 0);
    for (unsigned row = 0; row < matrix.rows; ++row) {
      for (unsigned column = 0; column < matrix.columns; ++column) {
        const size_t index = by_rows ? row * stride + column : column * stride + row;
        put(bytes, index * type.bits, type, matrix.at(row, column));
      }
    }
  }
  const char* layout() const { return by_rows ? "row" : "col"; }
  std::string stride_operand() const { return strided ? text(", {}", stride) : ""; }
};

std::string register_list(char letter, unsigned elements, const Number& type) {
  const unsigned count =
      type.name == "f16" && letter < 'c' ? 8 : elements / 32 / type.in_register();
  std::string list;
  for (unsigned index = 0; index < count; ++index) {
    list += text("{}%{}{}", index == 0 ? "{" : ", ", type.bits == 64 ? "x" : "w",
                 (letter - 'a') * 8 + index);
  }
  return list + "}";
}

void check_wmma(Simulator& simulator, const Case& test, std::string_view space, Random& random) {
  const std::array types = {test.a, test.b, test.sum, test.sum};
  std::vector<Matrix> all = {Matrix::random(test.m, test.k, test.a, random),
                             Matrix::random(test.k, test.n, test.b, random),
                             Matrix::random(test.m, test.n, test.sum, random)};
  all.push_back(multiply_add(all[0], all[1], all[2], test.xors));
  Bench bench;
  std::vector<Stored> stored;
  std::vector<std::string> lists;
  std::string code;
  for (unsigned index = 0; index < 4; ++index) {
    const Matrix& matrix = all[index];
    const bool by_rows = types[index].bits < 8 ? index == 0 : random.one_in(2);
    const bool too_short = (by_rows ? matrix.columns : matrix.rows) * types[index].bits < 128;
    stored.push_back({by_rows, too_short || random.one_in(2)});
    stored.back().fill(matrix, types[index]);
    const auto letter = static_cast<char>('a' + index);
    lists.push_back(register_list(letter, matrix.rows * matrix.columns, types[index]));
    if (letter == 'd') break;
    code += text("wmma.load.{}.sync.aligned.{}.{}{}.{} {}, [{}+{}]{};\n", letter,
                 stored.back().layout(), test.shape(), space, types[index].name, lists.back(),
                 space == ".shared" ? "%r0" : "%a2", bench.shared.size(),
                 stored.back().stride_operand());
    bench.shared.insert(bench.shared.end(), stored.back().bytes.begin(), stored.back().bytes.end());
  }
  const auto result = simulator.buffer<uint8_t>(stored[3].bytes.size());
  code += text("wmma.mma{}.sync.aligned.{}.{}.{}.{}{}.{} {}, {}, {}, {};\n", test.bit_operation(),
               stored[0].layout(), stored[1].layout(), test.shape(), test.sum.name,
               test.a.name == "f16" ? "" : text(".{}.{}", test.a.name, test.b.name), test.sum.name,
               lists[3], lists[0], lists[1], lists[2]);
  code +=
      text("mov.u64 %rd9, {}; wmma.store.d.sync.aligned.{}.{}.{} [%rd9], {}{};", result.address(),
           stored[3].layout(), test.shape(), test.sum.name, lists[3], stored[3].stride_operand());
  bench.run(simulator, code);
  CHECK_MESSAGE(result.contents() == stored[3].bytes, code);
}

TEST_CASE("wmma loads, multiplies and stores in every shape, type, layout and space") {
  Random random(3);
  on_each(matrix_setups(), [&](Simulator& simulator) {
    for (const Case& test : cases_of("wmma", random)) {
      if (test.a.name != test.b.name) continue;
      for (const char* space : {"", ".global", ".shared", ".shared"}) {
        check_wmma(simulator, test, space, random);
      }
    }
  });
}

/// Lays a matrix out as the manual's canonical layouts say, and returns its descriptor without the
/// address of `tiles`. `at(line, k)` is an element. The pattern may start at any 128 bytes.
template <typename Element>
uint64_t lay_out(std::vector<uint8_t>& shared, unsigned lines, unsigned depth, const Number& type,
                 bool transposed, Random& random, Element at) {
  const unsigned t = 128 / type.bits;
  unsigned swizzle = random.below(4);
  if (!transposed && swizzle == 1 && depth > 2 * t) swizzle = 2;
  const unsigned width = 1U << swizzle;
  const unsigned atom = 8 * width * t;
  // In elements. The leading offset is the larger, or else the smaller.
  const bool lines_lead = transposed && swizzle != 0;
  const unsigned lbo = lines_lead ? atom * (depth / 8) : swizzle == 0 ? atom : t;
  const unsigned sbo = lines_lead ? atom : swizzle == 0 ? atom * (depth / t + 1) : atom;
  const size_t base_offset = swizzle != 0 && random.one_in(2) ? random.below(8) : 0;
  const size_t start = round_up(shared.size(), size_t{1024}) + 128 * base_offset;
  // A step along K within the swizzle's rows, as each later wgmma of a tile has.
  const unsigned skipped = !transposed && width * t >= 2 * depth ? depth : 0;
  for (unsigned line = 0; line < lines; ++line) {
    for (unsigned k = 0; k < depth; ++k) {
      size_t index = line % 8 * width * t + line / 8 * sbo + k % t + k / t * lbo + skipped;
      if (transposed) {
        index = line % (width * t) + line / (width * t) * (swizzle == 0 ? sbo : lbo) +
                k % 8 * width * t + k / 8 * (swizzle == 0 ? lbo : sbo);
      }
      const size_t bit = index * type.bits;
      put(shared, 8 * start + (bit ^ (bit >> 10 & (width - 1)) << 7), type, at(line, k));
    }
  }
  return (start / 16 + skipped / t) | uint64_t{lbo / t} << 16 | uint64_t{sbo / t} << 32 |
         base_offset << 49 | uint64_t{(4 - swizzle) % 4} << 62;
}

void check_wgmma(Simulator& simulator, const Case& test, bool a_in_shared, Random& random) {
  Bench bench(128);
  Matrix a = Matrix::random(64, test.k, test.a, random);
  Matrix stored = a;
  std::string rest;
  if (test.sparse()) {
    const unsigned selector = random.below(test.selectors());
    const SparseMatrix sparse(64, test.k, test.a, selector, random);
    a = sparse.dense;
    stored = sparse.stored;
    rest = text(", {}, {}", bench.input({sparse.metadata}), selector);
  }
  const Matrix b = Matrix::random(test.k, test.n, test.b, random);
  const Matrix c = Matrix::random(64, test.n, test.sum, random);
  const bool adds = !random.one_in(4);
  rest += random.one_in(2) ? text(", {:d}", adds) : ", %p1";
  if (test.a.exponent_bits != 0) {
    const std::array scales = {random.pick({1, -1}), random.pick({1, -1})};
    for (double& value : a.values) value *= scales[0] * scales[1];
    rest += text(", {}, {}", scales[0], scales[1]);
  }
  const bool a_turned = test.a.bits == 16 && random.one_in(2);
  const bool b_turned = test.a.bits == 16 && random.one_in(2);
  if (test.a.bits == 16) {
    rest += a_in_shared ? text(", {:d}, {:d}", a_turned, b_turned) : text(", {:d}", b_turned);
  }
  const uint64_t of_a = lay_out(bench.shared, 64, stored.columns, test.a, a_turned, random,
                                [&](unsigned row, unsigned k) { return stored.at(row, k); });
  const uint64_t of_b = lay_out(bench.shared, test.n, test.k, test.b, b_turned, random,
                                [&](unsigned column, unsigned k) { return b.at(k, column); });
  const std::string code = text(
      "shr.u32 %r9, %r0, 4; mad.wide.u32 %rd8, %r9, 1, {:#x}; mad.wide.u32 %rd9, %r9, 1, {:#x};"
      "setp.{}.u32 %p1, %t, 999; wgmma.fence.sync.aligned;"
      "wgmma.mma_async{}.sync.aligned.{}.{}.{}.{}{} {}, {}, %rd9{};"
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;",
      of_a, of_b, adds ? "lt" : "gt", test.sparse() ? ".sp" : "", test.shape(), test.sum.name,
      test.a.name, test.b.name, test.bit_operation(),
      bench.input_and_output(fragment(c, test.sum, place_in_c, 128)),
      a_in_shared ? "%rd8" : bench.input(fragment(stored, test.a, place_in_a, 128)), rest);
  const Matrix d = multiply_add(a, b, adds ? c : Matrix{64, test.n});
  CHECK_MESSAGE(bench.run(simulator, code) == fragment(d, test.sum, place_in_c, 128), code);
}

TEST_CASE("wgmma multiplies in every type, from registers and from each layout of shared memory") {
  Random random(4);
  on_each(matrix_setups(), [&](Simulator& simulator) {
    const std::vector<Case> cases = cases_of("wgmma", random);
    for (const Case& test : cases) check_wgmma(simulator, test, random.one_in(2), random);
    Case widest = cases[1];
    for (unsigned trial = 0; trial < 8; ++trial) {
      widest.n = trial == 0 ? 256 : 72;
      check_wgmma(simulator, widest, true, random);
    }
  });
}

}  // namespace
}  // namespace warpwise::test
