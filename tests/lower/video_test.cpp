// Video instructions with random modifiers and selectors, against the PTX manual's pseudocode.

#include <algorithm>
#include <array>
#include <functional>

#include "support/checks.h"
#include "support/random.h"

namespace warpwise::test {
namespace {

using Exact = __int128_t;
using Reference = std::function<Exact(uint32_t a, uint32_t b, uint32_t c)>;

struct Video {
  std::string text;  // From %r1, %r2 and %r3 to %r0.
  Reference reference;
};

std::string_view word_of(Random& random, std::initializer_list<std::string_view> words) {
  return random.pick(words);
}

std::string_view type_name(bool is_signed) { return is_signed ? ".s32" : ".u32"; }

Exact field(uint64_t word, unsigned bits, unsigned place, bool is_signed) {
  const Exact size = Exact{1} << bits;
  const Exact value = (word >> (bits * place)) % size;
  return is_signed && value >= size / 2 ? value - size : value;
}

Exact clamped(Exact value, unsigned bits, bool is_signed) {
  const Exact lowest = is_signed ? -(Exact{1} << (bits - 1)) : 0;
  return std::clamp(value, lowest, lowest + (Exact{1} << bits) - 1);
}

Exact with_field(Exact word, unsigned bits, unsigned place, Exact value) {
  const Exact mask = ((Exact{1} << bits) - 1) << (bits * place);
  return (word & ~mask) | (value << (bits * place) & mask);
}

Exact compute(std::string_view name, Exact a, Exact b) {
  if (name == "vadd" || name == ".add") return a + b;
  if (name == "vsub") return a - b;
  if (name == "vabsdiff") return std::max(a, b) - std::min(a, b);
  if (name == "vmin" || name == ".min") return std::min(a, b);
  if (name == "vmax" || name == ".max") return std::max(a, b);
  if (name == "vavrg") return a + b >= 0 ? (a + b + 1) >> 1 : (a + b) >> 1;
  if (name == "vshl") return a * (Exact{1} << b);
  if (name == "vshr") return a >> b;
  const bool holds = (name == ".eq" && a == b) || (name == ".ne" && a != b) ||
                     (name == ".lt" && a < b) || (name == ".le" && a <= b) ||
                     (name == ".gt" && a > b) || (name == ".ge" && a >= b);
  return holds ? 1 : 0;
}

std::string_view comparison(Random& random) {
  return word_of(random, {".eq", ".ne", ".lt", ".le", ".gt", ".ge"});
}

/// A scalar operand: its type, and which byte or half it takes.
struct Part {
  bool is_signed;
  unsigned bits;
  unsigned place;

  explicit Part(Random& random)
      : is_signed(random.one_in(2)),
        bits(random.pick({8U, 16U, 32U, 32U})),
        place(random.below(32 / bits)) {}

  std::string selector() const { return bits == 32 ? "" : text(".{}{}", "bh"[bits / 16], place); }
  Exact of(uint32_t word) const { return field(word, bits, place, is_signed); }
};

Video random_scalar(Random& random) {
  const std::string_view opcode =
      word_of(random, {"vadd", "vsub", "vabsdiff", "vmin", "vmax", "vshl", "vshr", "vset"});
  const bool sets = opcode == "vset";
  const bool shifts = opcode.starts_with("vsh");
  Part d(random);
  const Part a(random);
  Part b(random);
  d.is_signed &= !sets;
  b.is_signed &= !shifts;
  const bool sat = !sets && random.one_in(2);
  const std::string_view mode = sets     ? comparison(random)
                                : shifts ? word_of(random, {".clamp", ".wrap"})
                                         : "";
  const std::string_view second = d.bits == 32 ? word_of(random, {"", ".add", ".min", ".max"}) : "";
  return {
      text("{}{}{}{}{}{}{} %r0{}, %r1{}, %r2{}{};", opcode, sets ? "" : type_name(d.is_signed),
           type_name(a.is_signed), type_name(b.is_signed), sat ? ".sat" : "", mode, second,
           d.selector(), a.selector(), b.selector(), d.bits == 32 && second.empty() ? "" : ", %r3"),
      [=](uint32_t x, uint32_t y, uint32_t c) {
        Exact right = b.of(y);
        if (shifts) right = mode == ".wrap" ? right % 32 : std::min<Exact>(right, 32);
        Exact result = compute(sets ? mode : opcode, a.of(x), right);
        if (sat) result = clamped(result, d.bits, d.is_signed);
        if (!second.empty()) return compute(second, result, d.of(c));
        return with_field(c, d.bits, d.place, result);
      }};
}

Video random_multiply_add(Random& random) {
  const Part a(random);
  const Part b(random);
  const bool plus_one = random.one_in(4);
  const bool minus_a = !plus_one && random.one_in(3);
  const bool minus_b = !plus_one && random.one_in(3);
  const bool minus_c = !plus_one && minus_a == minus_b && random.one_in(3);
  const bool sat = random.one_in(2);
  const unsigned scale = random.pick({0U, 7U, 15U});
  const auto sign = [](bool minus) { return minus ? "-" : ""; };
  return {text("vmad{}{}{}{}{}{} %r0, {}%r1{}, {}%r2{}, {}%r3;", type_name(random.one_in(2)),
               type_name(a.is_signed), type_name(b.is_signed), plus_one ? ".po" : "",
               sat ? ".sat" : "", scale != 0 ? text(".shr{}", scale) : "", sign(minus_a),
               a.selector(), sign(minus_b), b.selector(), sign(minus_c)),
          [=](uint32_t x, uint32_t y, uint32_t c) {
            const bool is_signed = a.is_signed || b.is_signed || minus_a != minus_b || minus_c;
            Exact product = a.of(x) * b.of(y);
            if (minus_a != minus_b) product = ~product;
            const int lowest_bit = plus_one || minus_a != minus_b || minus_c ? 1 : 0;
            const Exact sum = product + field(minus_c ? ~c : c, 32, 0, is_signed) + lowest_bit;
            return sat ? clamped(sum >> scale, 32, is_signed) : sum >> scale;
          }};
}

/// A SIMD source: its type, and which of the elements of both sources it takes.
struct Elements {
  bool is_signed;
  std::array<unsigned, 4> places{};
  std::string selector;

  Elements(Random& random, unsigned count, unsigned first) : is_signed(random.one_in(2)) {
    const bool selects = !random.one_in(3);
    if (selects) selector = count == 4 ? ".b" : ".h";
    for (unsigned index = count; index-- > 0;) {
      places[index] = selects ? random.below(size_t{2} * count) : first + index;
      if (selects) selector += text("{}", places[index]);
    }
  }
};

Video random_simd(Random& random) {
  const std::string_view opcode =
      word_of(random, {"vadd", "vsub", "vavrg", "vabsdiff", "vmin", "vmax", "vset", "vset"});
  const bool sets = opcode == "vset";
  const unsigned count = random.pick({2U, 4U});
  const unsigned bits = 32 / count;
  const bool is_signed = random.one_in(2);
  const Elements a(random, count, 0);
  const Elements b(random, count, count);
  const std::string_view test = sets ? comparison(random) : "";
  const std::string_view second = word_of(random, {"", ".add", sets ? "" : ".sat"});
  const unsigned mask = 1 + random.below((1U << count) - 1);
  std::string written_mask = count == 4 ? ".b" : ".h";
  for (unsigned index = count; index-- > 0;) {
    if ((mask >> index & 1) != 0) written_mask += text("{}", index);
  }
  return {text("{}{}{}{}{}{}{} %r0{}, %r1{}, %r2{}, %r3;", opcode, count,
               sets ? "" : type_name(is_signed), type_name(a.is_signed), type_name(b.is_signed),
               test, second, written_mask, a.selector, b.selector),
          [=](uint32_t x, uint32_t y, uint32_t c) {
            const uint64_t both = uint64_t{y} << 32 | x;
            Exact result = c;
            for (const unsigned index : SetBits(mask)) {
              Exact element =
                  compute(sets ? test : opcode, field(both, bits, a.places[index], a.is_signed),
                          field(both, bits, b.places[index], b.is_signed));
              if (second == ".sat") element = clamped(element, bits, is_signed);
              result =
                  second == ".add" ? result + element : with_field(result, bits, index, element);
            }
            return result;
          }};
}

void check_random(Video (*make)(Random&), unsigned forms) {
  Simulator simulator;
  constexpr uint32_t kThreads = 128;
  const auto sources = simulator.buffer(size_t{4} * kThreads);
  const auto results = simulator.buffer(kThreads);
  for (unsigned seed = 0; seed < forms; ++seed) {
    Random random(seed);
    const Video video = make(random);
    INFO(video.text);
    for (uint32_t& word : sources) {
      word = random.one_in(2) ? random.word()
                              : random.pick({0U, 1U, 31U, 32U, 33U, 0x7F80'FF00U, 0x7FFF'FFFFU,
                                             0x8000'0000U, 0x8000'7FFFU, 0xFFFF'FFFFU});
    }
    require_completed(simulator.run(
        "mad.wide.u32 %rd1, %t, 16, %a0; ld.global.v4.u32 {%r1, %r2, %r3, _}, [%rd1];" +
            video.text + "mad.wide.u32 %rd1, %t, 4, %a1; st.global.u32 [%rd1], %r0;",
        {.block = {kThreads}}, {sources.address(), results.address()}));
    check_each(results, [&](size_t thread) {
      return video.reference(sources[4 * thread], sources[4 * thread + 1], sources[4 * thread + 2]);
    });
  }
}

TEST_CASE("scalar video instructions select, saturate, and then combine or merge") {
  check_random(random_scalar, 600);
}

TEST_CASE("vmad negates, adds one, scales and saturates") {
  check_random(random_multiply_add, 200);
}

TEST_CASE("SIMD video instructions take any elements, and write or add those in their mask") {
  check_random(random_simd, 400);
}

TEST_CASE("a guarded video instruction may write its own sources") {
  check_threads(
      R"(mov.u32 %r0, 0x01020304; setp.lt.u32 %p1, %t, 5;
         @%p1 vadd.u32.u32.u32 %r0.b3, %r0.b0, %r0.b1, %r0;
         @%p1 vadd4.u32.u32.u32 %r0.b10, %r0.b0123, %r0, %r0;)",
      {}, [](uint32_t thread) { return thread < 5 ? 0x0702050BU : 0x01020304U; });
}

TEST_CASE("a selector that names no element is an error") {
  Simulator simulator;
  for (const std::string_view bad :
       {"vadd.u32.u32.u32 %r0, %r1.b4, %r2", "vadd.u32.u32.u32 %r0, %r1.h01, %r2",
        "vadd.u32.u32.u32.add %r0.b0, %r1, %r2, %r3", "vadd4.u32.u32.u32 %r0, %r1.b0128, %r2, %r3",
        "vadd2.u32.u32.u32 %r0, %r1.b0123, %r2, %r3", "vadd2.u32.u32.u32 %r0.h2, %r1, %r2, %r3",
        "vmad.s32.s32.s32 %r0, -%r1, %r2, -%r3"}) {
    CHECK_THROWS_WITH_AS(simulator.load(text("{};", bad)), doctest::Contains("malformed"), Error);
  }
}

}  // namespace
}  // namespace warpwise::test
