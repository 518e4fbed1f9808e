// Tensor copies against a reference that places one element at a time, as the PTX manual describes.

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <map>

#include "exec/tensor/map_rules.h"
#include "support/checks.h"
#include "support/random.h"

namespace warpwise::test {
namespace {

using exec::Outcome;
using lower::TensorMap;
using Bytes = std::vector<uint8_t>;
using Type = TensorMap::Type;

constexpr uint32_t kImageBytes = 4096;
constexpr uint32_t kTensorBytes = 16384;

/// The manual's figures: for each 128-byte line of a period, the chunk that each place holds.
const std::array<std::vector<std::string_view>, 4> kSwizzleFigures = {{
    {"01234567"},
    {"01234567", "10325476"},
    {"01234567", "10325476", "23016745", "32107654"},
    {"01234567", "10325476", "23016745", "32107654", "45670123", "54761032", "67452301",
     "76543210"},
}};

struct Case {
  TensorMap map;
  std::array<int32_t, 5> corner{};
  uint32_t buffer = 0;  // From a 1024-byte boundary of shared memory.

  bool interleaved() const { return map.interleave != TensorMap::Interleave::kNone; }
  uint32_t element_bytes() const { return exec::element_type(map.type).bytes; }
  uint32_t unit_bytes() const {
    return interleaved() ? 16 * static_cast<uint32_t>(map.interleave) : element_bytes();
  }
  uint32_t step(unsigned dimension) const {
    return dimension == 0 && !interleaved() ? 1 : map.steps[dimension];
  }

  uint32_t swizzled(uint32_t offset) const {
    const auto& figure = kSwizzleFigures[static_cast<size_t>(map.swizzle)];
    const auto chunk = static_cast<char>('0' + offset % 128 / 16);
    const size_t place = figure[offset / 128 % figure.size()].find(chunk);
    return static_cast<uint32_t>(offset / 128 * 128 + place * 16 + offset % 16);
  }
};

struct Element {
  uint32_t shared;
  std::optional<uint64_t> global;
};

void add_elements(const Case& copy, unsigned dimension, std::optional<uint64_t> global,
                  uint32_t& shared, std::vector<Element>& elements) {
  const TensorMap& map = copy.map;
  for (uint32_t walked = 0; walked < map.box[dimension]; walked += copy.step(dimension)) {
    const int64_t index = int64_t{copy.corner[dimension]} + walked;
    const uint64_t stride = dimension == 0 ? copy.unit_bytes() : map.strides[dimension - 1];
    std::optional<uint64_t> here;
    if (global && index >= 0 && index <= map.last_index[dimension]) here = *global + index * stride;
    if (dimension > 0) {
      add_elements(copy, dimension - 1, here, shared, elements);
      continue;
    }
    for (uint32_t byte = 0; byte < copy.unit_bytes(); byte += copy.element_bytes()) {
      elements.push_back({copy.swizzled(shared), here ? std::optional(*here + byte) : here});
      shared += copy.element_bytes();
    }
  }
  if (dimension == 0 && !copy.interleaved()) shared = round_up(shared, exec::swizzle_span(map));
}

std::vector<Element> elements_of(const Case& copy) {
  std::vector<Element> elements;
  uint32_t shared = copy.buffer;
  add_elements(copy, copy.map.last_dimension, 0, shared, elements);
  return elements;
}

/// Nothing if it came out too large.
std::optional<Case> try_random_case(Random& random, Type type, bool loads) {
  Case copy{.map = {.last_dimension = random.below(5), .type = type},
            .buffer = 128 * random.below(8)};
  TensorMap& map = copy.map;
  map.swizzle = static_cast<TensorMap::Swizzle>(random.below(4));
  if (map.rank() >= 3 && random.one_in(3)) {
    const bool wide = map.swizzle == TensorMap::Swizzle::k32Bytes;
    map.interleave = wide ? TensorMap::Interleave::k32Bytes : TensorMap::Interleave::k16Bytes;
  }
  if (exec::element_type(type).floating && random.one_in(2)) map.fill = TensorMap::Fill::kNan;

  const uint32_t per_chunk = divide_up(16U, copy.unit_bytes());
  const uint32_t span = exec::swizzle_span(map);
  uint64_t extent = copy.unit_bytes();
  uint64_t box_bytes = std::max(span, 16U * 12);
  for (unsigned dimension = 0; dimension < map.rank(); ++dimension) {
    const uint32_t grain = dimension == 0 ? per_chunk : 1;
    const uint32_t most = dimension == 0 && span > 16 ? span / 16 : 6;
    map.box[dimension] = grain * (1 + random.below(most));
    map.steps[dimension] = random.one_in(3) ? 1 + random.below(4) : 1;
    map.last_index[dimension] = random.below(size_t{grain} * 7);
    const uint32_t start =
        random.below(map.last_index[dimension] / grain + 2) / (1 + random.below(3));
    const uint32_t back = loads && random.one_in(3) ? 1 + random.below(2) : 0;
    copy.corner[dimension] = static_cast<int32_t>((start - back) * grain);
    if (dimension > 0) {
      extent = map.strides[dimension - 1] = round_up(extent, 32) + uint64_t{32} * random.below(2);
      box_bytes *= divide_up(map.box[dimension], map.steps[dimension]);
    }
    extent *= map.last_index[dimension] + 1;
  }
  if (extent > kTensorBytes || copy.buffer + box_bytes > kImageBytes) return std::nullopt;
  return copy;
}

Case random_case(Random& random, Type type, bool loads) {
  while (true) {
    if (const std::optional<Case> copy = try_random_case(random, type, loads)) return *copy;
  }
}

std::string tensor_operand(unsigned rank) {
  return text("[%a0, {{{}}}]", std::string_view("%r1, %r2, %r3, %r4, %r5").substr(0, rank * 5 - 2));
}

std::string load_code(unsigned rank) {
  return text(R"(mbarrier.init.shared.b64 [full], 1;
      mbarrier.arrive.expect_tx.shared.b64 _, [full], %r7;
      cp.async.bulk.tensor.{}d.shared::cluster.global.tile.mbarrier::complete_tx::bytes
          [%r6], {}, [full];
      wait: mbarrier.try_wait.parity.shared.b64 %p2, [full], 0; @!%p2 bra wait;)",
              rank, tensor_operand(rank));
}

/// A store if `reduction` is empty.
std::string store_code(unsigned rank, std::string_view reduction) {
  return text(R"(cp{}.async.bulk.tensor.{}d.global.shared::cta{}.bulk_group {}, [%r6];
      cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;)",
              reduction.empty() ? "" : ".reduce", rank, reduction, tensor_operand(rank));
}

/// Runs code in one thread, with the map at %a0, the corner from %r1 on, the buffer at %r6 and the
/// box's bytes in %r7. Shared memory is a copy of `image` before, and is copied back after.
class Bench {
 public:
  explicit Bench(Simulator& simulator)
      : tensor(simulator.buffer<uint8_t>(kTensorBytes)),
        image(simulator.buffer<uint8_t>(kImageBytes)),
        simulator_(simulator),
        map_(simulator.buffer<TensorMap>(1)),
        numbers_(simulator.buffer<int32_t>(8)) {}

  void scramble(Random& random) const {
    for (const auto& buffer : {tensor, image}) {
      for (size_t at = 0; at < buffer.size(); at += 8) {
        const uint64_t bits = random.wide();
        std::memcpy(&buffer[at], &bits, sizeof bits);
      }
    }
  }

  Run run(const Case& copy, const std::string& code, size_t bytes = 0) {
    map_[0] = copy.map;
    map_[0].address += tensor.address();
    std::ranges::copy(copy.corner, numbers_.begin());
    numbers_[5] = static_cast<int32_t>(copy.buffer);
    numbers_[6] = static_cast<int32_t>(bytes);
    auto& program = programs_[code];
    if (!program) program = simulator_.load(around(code));
    return simulator_.run(program, {.block = {kImageBytes / 16}},
                          {map_.address(), numbers_.address(), image.address()});
  }

  const Buffer<uint8_t> tensor;
  const Buffer<uint8_t> image;

 private:
  static std::string around(const std::string& code) {
    return text(R"(.shared .align 1024 .b8 tile[{}]; .shared .b64 full;
        mov.u32 %r10, tile; mad.lo.u32 %r11, %t, 16, %r10; mad.wide.u32 %rd1, %t, 16, %a2;
        ld.global.v2.u64 {{%rd2, %rd3}}, [%rd1]; st.shared.v2.u64 [%r11], {{%rd2, %rd3}};
        fence.proxy.async; bar.sync 0; setp.ne.u32 %p1, %t, 0; @%p1 bra done;
        ld.global.v4.u32 {{%r1, %r2, %r3, %r4}}, [%a1];
        ld.global.v4.u32 {{%r5, %r6, %r7, %r8}}, [%a1+16]; add.u32 %r6, %r6, %r10;
        {}
        done: bar.sync 0;
        ld.shared.v2.u64 {{%rd2, %rd3}}, [%r11]; st.global.v2.u64 [%rd1], {{%rd2, %rd3}};)",
                kImageBytes, code);
  }

  Simulator& simulator_;
  Buffer<TensorMap> map_;
  Buffer<int32_t> numbers_;
  std::map<std::string, std::shared_ptr<const lower::Program>> programs_;
};

void on_each_bench(const std::function<void(Bench&)>& check) {
  on_each(both_modes({"sm.count=1"}), [&](Simulator& simulator) {
    Bench bench(simulator);
    check(bench);
  });
}

uint64_t read_bits(const Bytes& from, uint64_t at, size_t bytes) {
  uint64_t bits = 0;
  std::memcpy(&bits, &from[at], bytes);
  return bits;
}

/// Keeps 11 significant bits, by the host's own rounding.
uint64_t nearest_tf32(uint64_t bits) {
  const auto value = std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (!std::isfinite(value) || value == 0) return bits;
  const double step = std::ldexp(1.0, std::max(std::ilogb(value), -126) - 10);
  return std::bit_cast<uint32_t>(static_cast<float>(std::nearbyint(value / step) * step));
}

TEST_CASE("a tensor load places each element, and fills those outside the tensor") {
  on_each_bench([](Bench& bench) {
    for (unsigned seed = 0; seed < 400; ++seed) {
      CAPTURE(seed);
      Random random(seed);
      const Case copy = random_case(random, static_cast<Type>(seed % 13), true);
      const bool rounds = copy.map.type == Type::kTf32 || copy.map.type == Type::kTf32Flushed;
      bench.scramble(random);
      const Bytes tensor = bench.tensor.contents();
      Bytes expected = bench.image.contents();
      const std::vector<Element> elements = elements_of(copy);
      for (const auto& [shared, global] : elements) {
        uint64_t bits = copy.map.fill == TensorMap::Fill::kNan ? 0x7FF77FF77FF77FF7 : 0;
        if (global) bits = read_bits(tensor, *global, copy.element_bytes());
        if (global && rounds) bits = nearest_tf32(bits);
        std::memcpy(&expected[shared], &bits, copy.element_bytes());
      }
      require_completed(
          bench.run(copy, load_code(copy.map.rank()), elements.size() * copy.element_bytes()));
      REQUIRE(bench.image.contents() == expected);
    }
  });
}

using Combine = std::function<uint64_t(uint64_t old, uint64_t value)>;

void check_writes(Bench& bench, uint64_t seed, Type type, std::string_view reduction,
                  const Combine& combine) {
  INFO(text("seed {}, {}{}", seed, exec::element_type(type).name, reduction));
  Random random(seed);
  const Case copy = random_case(random, type, false);
  bench.scramble(random);
  if (!reduction.empty() && exec::element_type(type).floating) {
    // With no top bit in an exponent, there is no NaN, whose bits the host would choose otherwise.
    for (const auto& buffer : {bench.tensor, bench.image}) {
      for (size_t at = 1; at < buffer.size(); at += 2) buffer[at] &= 0xBF;
    }
  }
  const Bytes image = bench.image.contents();
  Bytes expected = bench.tensor.contents();
  const size_t bytes = copy.element_bytes();
  for (const auto& [shared, global] : elements_of(copy)) {
    if (!global) continue;
    const uint64_t bits =
        combine(read_bits(expected, *global, bytes), read_bits(image, shared, bytes));
    std::memcpy(&expected[*global], &bits, bytes);
  }
  require_completed(bench.run(copy, store_code(copy.map.rank(), reduction)));
  REQUIRE(bench.tensor.contents() == expected);
}

TEST_CASE("a tensor store writes the elements inside the tensor, and nothing else") {
  on_each_bench([](Bench& bench) {
    for (unsigned seed = 0; seed < 300; ++seed) {
      check_writes(bench, seed, static_cast<Type>(seed % 13), "",
                   [](uint64_t, uint64_t value) { return value; });
    }
  });
}

template <typename T>
Combine lesser() {
  return [](uint64_t a, uint64_t b) { return static_cast<T>(a) < static_cast<T>(b) ? a : b; };
}

template <typename T>
Combine greater() {
  return [](uint64_t a, uint64_t b) { return static_cast<T>(a) > static_cast<T>(b) ? a : b; };
}

uint64_t float_sum(uint64_t a, uint64_t b) {
  const auto as_float = [](uint64_t bits) {
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  };
  return std::bit_cast<uint32_t>(as_float(a) + as_float(b));
}

uint64_t greater_half(uint64_t a, uint64_t b) {
  const auto order = [](uint64_t bits) { return bits >= 0x8000 ? 0xFFFF - bits : bits + 0x8000; };
  return order(a) > order(b) ? a : b;
}

TEST_CASE("a tensor reduction combines each element by its type") {
  struct Row {
    std::string_view reduction;
    Type type;
    Combine combine;
  };
  const std::vector<Row> rows = {
      {".add", Type::kU32, std::plus()},
      {".add", Type::kS32, std::plus()},
      {".add", Type::kU64, std::plus()},
      {".add", Type::kF32, float_sum},
      {".min", Type::kU32, lesser<uint32_t>()},
      {".min", Type::kS32, lesser<int32_t>()},
      {".min", Type::kS64, lesser<int64_t>()},
      {".max", Type::kU64, greater<uint64_t>()},
      {".max", Type::kS32, greater<int32_t>()},
      {".max", Type::kF16, greater_half},
      {".max", Type::kBf16, greater_half},
      {".inc", Type::kU32, [](uint64_t a, uint64_t b) { return a >= b ? 0 : a + 1; }},
      {".dec", Type::kU32, [](uint64_t a, uint64_t b) { return a == 0 || a > b ? b : a - 1; }},
      {".and", Type::kU32, std::bit_and()},
      {".or", Type::kS64, std::bit_or()},
      {".xor", Type::kU64, std::bit_xor()},
  };
  on_each_bench([&](Bench& bench) {
    for (unsigned seed = 0; seed < 10 * rows.size(); ++seed) {
      const Row& row = rows[seed % rows.size()];
      check_writes(bench, seed, row.type, row.reduction, row.combine);
    }
  });
}

/// The first 8 by 4 words of a matrix of 32 by 16.
Case plain_case() {
  return {.map = {.strides = {128},
                  .last_index = {31, 15},
                  .box = {8, 4},
                  .steps = {1, 1},
                  .last_dimension = 1,
                  .type = Type::kU32}};
}

TEST_CASE("a tensor copy's fault says what is wrong") {
  on_each_bench([](Bench& bench) {
    const auto check = [&](const std::string& code, void (*change)(Case&), Outcome outcome,
                           std::string_view words) {
      Case copy = plain_case();
      if (change != nullptr) change(copy);
      const Run run = bench.run(copy, code, 128);
      CHECK(run.outcome == outcome);
      check_contains(run.message, words);
    };
    const std::string load = load_code(2);
    using enum Outcome;
    check(
        load, [](Case& c) { c.buffer = 64; }, kMisalignedAddress, "not a multiple of 128");
    check(
        load, [](Case& c) { c.buffer = 1 << 16; }, kIllegalAddress, "of 128 bytes, which reaches");
    check(
        load, [](Case& c) { c.corner[0] = -3; }, kIllegalInstruction, "byte -12 of a row");
    check(
        load, [](Case& c) { c.map = {}; }, kIllegalInstruction, "no tensor map");
    check(
        load, [](Case& c) { c.map.zeros[3] = 1; }, kIllegalInstruction, "no tensor map");
    check(
        load, [](Case& c) { c.map.box[1] = 300; }, kIllegalInstruction, "boxDim[1] is 300");
    check(
        load, [](Case& c) { c.map.address = 1 << 30; }, kIllegalAddress, "global address");
    check(load_code(3), nullptr, kIllegalInstruction, ".3d instruction and a tensor map of rank 2");
    check("add.u64 %a0, %a0, 32;" + load, nullptr, kMisalignedAddress, "32 bytes past");
    check("mov.u64 %a0, 0;" + load, nullptr, kIllegalAddress, "tensor map at global address 0x0");
    check("cvta.shared.u64 %a0, tile;" + load, nullptr, kIllegalAddress, "map in shared memory");
    check(
        store_code(2, ""), [](Case& c) { c.corner[1] = -1; }, kIllegalInstruction, "negative");
    check(
        store_code(2, ".inc"), [](Case& c) { c.map.type = Type::kF32; }, kIllegalInstruction,
        ".inc, which elements of FLOAT32 do not allow");
    check("cp.async.bulk.prefetch.tensor.3d.L2.global.im2col::w [%a0, {0, 0, 0}], {%h1};", nullptr,
          kUnsupported, "the .im2col::w mode");
  });
}

TEST_CASE("prefetches change nothing, however large the box") {
  on_each_bench([](Bench& bench) {
    Random random(1);
    bench.scramble(random);
    const Bytes before = bench.image.contents();
    require_completed(bench.run(plain_case(), R"(prefetch.tensormap [%a0];
        cp.async.bulk.prefetch.tensor.2d.L2.global.tile [%a0, {%r1, 14}];)"));
    Case huge;
    huge.map.last_dimension = 4;
    huge.map.box.fill(256);
    huge.map.steps.fill(1);
    require_completed(
        bench.run(huge, "cp.async.bulk.prefetch.tensor.5d.L2.global " + tensor_operand(5) + ";"));
    CHECK(bench.image.contents() == before);
  });
}

}  // namespace
}  // namespace warpwise::test
