// Atomics on 128 bits, and on vectors.

#include <array>

#include "support/checks.h"

namespace warpwise::test {
namespace {

TEST_CASE("a loop of 128-bit compare-and-swaps loses no update to either half") {
  on_each(both_modes(), [](Simulator& simulator) {
    const auto pair = simulator.buffer<uint64_t>(2);
    require_completed(simulator.run(R"(.reg .b128 %old, %seen, %new;
        ld.relaxed.gpu.b128 %old, [%a0];
        again: mov.b128 {%rd1, %rd2}, %old; cvt.u64.u32 %rd3, %g;
        add.u64 %rd4, %rd2, %rd3; mov.b128 %new, {%rd1, %rd4};
        atom.acq_rel.gpu.cas.b128 %seen, [%a0], %old, %new;
        mov.b128 {%rd5, %rd6}, %seen; mov.b128 %old, %seen;
        setp.ne.u64 %p1, %rd5, %rd1; setp.ne.or.u64 %p1, %rd6, %rd2, %p1; @%p1 bra again;
        red.add.u64 [%a0], 1;)",
                                    {.grid = {3}, .block = {40}}, {pair.address()}));
    CHECK(pair.contents() == std::vector<uint64_t>{120, 119 * 120 / 2});
  });
}

TEST_CASE("a 128-bit exchange hands each thread the whole value before its own") {
  for (const std::string_view place : {"global.exch.b128 %q, [%a1]", "shared.exch.b128 %q, [s]"}) {
    check_threads(text(R"(.reg .b128 %q; .shared .align 16 .b8 s[16];
        add.u32 %r1, %t, 1; mul.lo.u32 %r2, %r1, 100; mov.b128 %q, {{%r1, 0, 0, %r2}};
        atom.{}, %q; mov.b128 {{%r1, _, _, %r2}}, %q; add.u32 %r0, %r1, %r2;)",
                       place),
                  {}, [](uint32_t thread) { return 101 * thread; });
  }
}

TEST_CASE("a wide atomic must be aligned to its whole size") {
  check_stops(".reg .b128 %q; atom.global.exch.b128 %q, [%a0+8], %q;", {},
              exec::Outcome::kMisalignedAddress, {"16 bytes"});
  check_stops("red.global.add.v2.f32 [%a0+4], {1.0, 1.0};", {}, exec::Outcome::kMisalignedAddress,
              {"8 bytes"});
}

std::string list_of(char kind, unsigned first, unsigned count) {
  std::string list;
  for (unsigned index = 0; index < count; ++index) {
    list += text("{}%{}{}", index == 0 ? "{" : ", ", kind, first + index);
  }
  return list + "}";
}

/// `bits` has the encodings of 0 to 9 in an element of type T, which a register of `kind` holds.
template <typename T>
void check_vectors(std::string_view type, char kind, const std::array<T, 10>& bits,
                   std::initializer_list<std::string_view> operations) {
  constexpr std::array<unsigned, 8> kOld = {1, 5, 2, 0, 4, 3, 6, 2};
  constexpr std::array<unsigned, 8> kOperand = {3, 2, 2, 7, 1, 5, 0, 4};
  on_each(both_modes(), [&](Simulator& simulator) {
    for (const std::string_view operation : operations) {
      for (unsigned count = 2; count * sizeof(T) <= 16; count *= 2) {
        const auto memory = simulator.buffer<T>(16);
        std::string body;
        std::string stores;
        for (unsigned index = 0; index < count; ++index) {
          memory[index] = bits[kOld[index]];
          body += text("mov.b{} %{}{}, {};", 8 * sizeof(T), kind, 1 + index, bits[kOperand[index]]);
          stores += text("st.global.b{} [%a0+{}], %{}{};", 8 * sizeof(T), (8 + index) * sizeof(T),
                         kind, 1 + index);
        }
        const std::string list = list_of(kind, 1, count);
        body += text("atom.global.{}.v{}.{} {}, [%a0], {};", operation, count, type, list, list);
        INFO(body);
        require_completed(simulator.run(body + stores, {.block = {1}}, {memory.address()}));
        check_each(memory, [&](unsigned index) -> T {
          if (index % 8 >= count) return 0;
          if (index >= 8) return bits[kOld[index - 8]];
          const auto [least, most] = std::minmax(kOld[index], kOperand[index]);
          return bits[operation == "add" ? least + most : operation == "min" ? least : most];
        });
      }
    }
  });
}

TEST_CASE("a vector atomic updates and returns each element") {
  constexpr std::array<uint16_t, 10> kF16 = {0,      0x3C00, 0x4000, 0x4200, 0x4400,
                                             0x4500, 0x4600, 0x4700, 0x4800, 0x4880};
  constexpr std::array<uint16_t, 10> kBf16 = {0,      0x3F80, 0x4000, 0x4040, 0x4080,
                                              0x40A0, 0x40C0, 0x40E0, 0x4100, 0x4110};
  const auto times = [](const std::array<uint16_t, 10>& halves, uint32_t factor) {
    std::array<uint32_t, 10> words{};
    for (size_t index = 0; index < words.size(); ++index) words[index] = halves[index] * factor;
    return words;
  };
  check_vectors("f32", 'r', times(kBf16, 0x10000), {"add"});
  check_vectors("noftz.f16", 'h', kF16, {"add", "min", "max"});
  check_vectors("noftz.bf16", 'h', kBf16, {"add", "min", "max"});
  check_vectors("noftz.f16x2", 'r', times(kF16, 0x10001), {"add", "min", "max"});
  check_vectors("noftz.bf16x2", 'r', times(kBf16, 0x10001), {"add", "min", "max"});
}

TEST_CASE("a vector reduction is one request") {
  on_each(both_modes(), [](Simulator& simulator) {
    const auto sums = simulator.buffer<float>(4);
    const Run run =
        simulator.run("red.global.add.v4.f32 [%a0], {1.0, 2.0, 3.0, 4.0};", {}, {sums.address()});
    CHECK(sums.contents() == std::vector<float>{32, 64, 96, 128});
    CHECK(run.counts.global_requests == 1);
  });
}

}  // namespace
}  // namespace warpwise::test
