// The expectations here are what ptxas 13.0 makes of such PTX for sm_75, sm_86 and sm_90, read with
// nvdisasm.
#include "lower/program.h"
#include "support/checks.h"

namespace warpwise::test {
namespace {

using lower::Op;
using lower::OpKind;

std::shared_ptr<const lower::Program> rearranged(std::string_view code,
                                                 std::optional<lower::Resources> resources = {}) {
  return Simulator({.rearrange = true, .from_ptxas = resources}).load(code);
}

/// `pattern` for each number from 0, which is its {0}. Its {1} is that times `stride`.
std::string repeated(uint32_t count, std::string_view pattern, uint32_t stride = 4) {
  std::string code;
  for (uint32_t index = 0; index < count; ++index) {
    code += text(fmt::runtime(pattern), index, index * stride);
  }
  return code;
}

/// The sizes of the accesses to shared memory, in the order of their addresses.
std::string shared_sizes(uint32_t stride, std::string_view body) {
  const auto program = rearranged(text(
      R"(.shared .align 4 .b8 tile[4096]; mov.u32 %r1, tile; mad.lo.u32 %r2, %t, {}, %r1;
         cvt.rn.f32.u32 %f0, %t; {} st.global.f32 [%a0], %f0;)",
      stride, body));
  std::vector<std::pair<int32_t, unsigned>> accesses;
  for (const Op& op : program->ops) {
    if (op.access.space != ptx::Space::kShared) continue;
    accesses.emplace_back(op.access.displacement, op.access.bytes());
  }
  std::ranges::sort(accesses);
  std::string sizes;
  for (const auto& [offset, bytes] : accesses)
    sizes += text("{}{}", sizes.empty() ? "" : " ", bytes);
  return sizes;
}

std::string at_each(std::string_view pattern, std::initializer_list<int> offsets) {
  std::string code;
  for (const int offset : offsets) code += text(fmt::runtime(pattern), offset);
  return code;
}

std::string loads(std::initializer_list<int> offsets) {
  return at_each("ld.shared.f32 %f1, [%r2+{}]; add.f32 %f0, %f0, %f1;", offsets);
}

std::string stores(std::initializer_list<int> offsets) {
  return at_each("add.f32 %f0, %f0, %f0; st.shared.f32 [%r2+{}], %f0;", offsets);
}

TEST_CASE("shared loads merge where three words of four, or an aligned pair, are read") {
  CHECK(shared_sizes(16, loads({12, 8, 4, 0})) == "16");
  CHECK(shared_sizes(16, loads({0, 4, 8})) == "16");
  CHECK(shared_sizes(16, loads({4, 8, 12, 16, 20})) == "16 8");
  CHECK(shared_sizes(16, loads({4, 8})) == "4 4");
  CHECK(shared_sizes(16, loads({0, 12})) == "4 4");
  CHECK(shared_sizes(48, loads({0, 4, 8, 12})) == "16");
  CHECK(shared_sizes(8, loads({0, 4, 8, 12})) == "8 8");
  CHECK(shared_sizes(4, loads({0, 4, 8, 12})) == "4 4 4 4");
  CHECK(shared_sizes(16, "add.u32 %r2, %r2, 4;" + loads({0, 4, 8, 12, 16, 20, 24})) == "16 16");
}

TEST_CASE("shared stores merge only where every word is written") {
  CHECK(shared_sizes(16, stores({0, 4, 8, 12})) == "16");
  CHECK(shared_sizes(16, stores({0, 4, 8})) == "8 4");
  CHECK(shared_sizes(16, stores({4, 8, 12})) == "4 8");
}

TEST_CASE("barriers, shared stores, volatile and narrow types keep loads apart") {
  const auto around = [](const std::string& between) {
    return shared_sizes(16, loads({0}) + between + loads({4}));
  };
  CHECK(around("st.global.f32 [%a1], %f0;") == "8");
  CHECK(around("bar.sync 0;") == "4 4");
  CHECK(around(stores({64})) == "4 4 4");
  CHECK(shared_sizes(16, at_each("ld.volatile.shared.f32 %f0, [%r2+{}];", {0, 4})) == "4 4");
  CHECK(shared_sizes(16, at_each("ld.shared.u16 %h1, [%r2+{}]; st.global.u16 [%a1], %h1;",
                                 {0, 2})) == "2 2");
}

TEST_CASE("shared memory is not read for what a register has, or what nothing uses") {
  CHECK(shared_sizes(4, loads({0, 0})) == "4");
  CHECK(shared_sizes(4, stores({0}) + loads({0})) == "4");
  CHECK(shared_sizes(16, "ld.shared.v4.f32 {%f1, %f2, %f3, %f4}, [%r2]; add.f32 %f0, %f1, %f2;") ==
        "8");
}

/// How many loads are issued before the first floating-point operation.
size_t loads_ahead(std::string_view code, uint32_t registers = 64) {
  const auto program = rearranged(code, lower::Resources{registers});
  const auto use =
      std::ranges::find(program->ops, spec::Pipe::kFp32, [](const Op& op) { return op.cost.pipe; });
  return std::ranges::count(program->ops.begin(), use, OpKind::kLoad, &Op::kind);
}

std::string sum_of(uint32_t count, std::string_view load, std::string_view after = "") {
  return "mad.wide.u32 %rd1, %t, 4, %a0; mov.f32 %f0, 0f00000000;" +
         repeated(count, text("{} %f1, [%rd1+{{1}}]; add.f32 %f0, %f0, %f1; {}", load, after),
                  128) +
         "st.global.f32 [%a1], %f0;";
}

TEST_CASE("loads are hoisted as far as the registers allow") {
  CHECK(loads_ahead(sum_of(16, "ld.global.f32"), 32) == 16);
  const size_t ahead = loads_ahead(sum_of(100, "ld.global.f32"), 32);
  CHECK(ahead >= 24);
  CHECK(ahead < 32);
  CHECK(loads_ahead(sum_of(100, "ld.shared.f32")) == 10);
}

TEST_CASE("a load passes only stores that cannot change what it reads") {
  CHECK(loads_ahead(sum_of(4, "ld.global.f32", "st.global.f32 [%a1], %f0;")) == 1);
  CHECK(loads_ahead(sum_of(4, "ld.global.f32", "st.f32 [%a1], %f0;")) == 1);
  CHECK(loads_ahead(sum_of(4, "ld.global.nc.f32", "st.global.f32 [%a1], %f0;")) == 4);
  CHECK(loads_ahead(sum_of(4, "ld.global.f32", "st.shared.f32 [%t], %f0;")) == 4);
  CHECK(loads_ahead(sum_of(4, "ld.global.f32", "st.global.f32 [%rd1+4], %f0;")) == 4);
}

TEST_CASE("nothing passes a read of the clock or an exit") {
  CHECK(loads_ahead(
            sum_of(4, "ld.global.nc.f32", "mov.u32 %r1, %clock; st.shared.u32 [0], %r1;")) == 1);
  CHECK(loads_ahead(sum_of(4, "ld.global.nc.f32", "setp.eq.u32 %p1, %t, {0}; @%p1 exit;")) == 1);
}

TEST_CASE("debug code stays as it is written") {
  std::string module = kernel_module(sum_of(4, "ld.global.f32"));
  module.insert(module.find('\n', module.find(".target")), ", debug");
  CHECK(loads_ahead(module) == 1);
}

TEST_CASE("sums that share their loads are skewed to fit the registers") {
  // Three outputs of a filter of 60 taps, 30 words apart. Each word is loaded when first needed.
  std::string body = "shl.b32 %r1, %t, 2;" + repeated(3, "mov.f32 %f20{0}, 0f00000000;");
  for (uint32_t tap = 0; tap < 60; ++tap) {
    for (uint32_t output = 0; output < 3; ++output) {
      const uint32_t word = tap + 30 * output;
      if (tap < 30 || output == 2) body += text("ld.shared.f32 %f{}, [%r1+{}];", word, word * 4);
      body += text("fma.rn.f32 %f20{0}, %f{1}, %f{1}, %f20{0};", output, word);
    }
  }
  body += repeated(3, "st.global.f32 [%a0+{1}], %f20{0};");
  CHECK(Simulator().load(body)->register_layout.words > 60);
  CHECK(rearranged(body, lower::Resources{24})->register_layout.words <= 24);
}

/// The loads and multiply-adds of a loop's body, with the ways to count its trips.
std::string loop_of(uint32_t loads, uint32_t more, std::string_view limit = "%r9",
                    std::string_view pragma = "") {
  return text(
      R"(cvt.u32.u64 %r9, %a1; mad.wide.u32 %rd1, %t, 4, %a0; mov.b32 %f0, %t; mov.u32 %r5, 0;
         L: {} {} {} add.s64 %rd1, %rd1, 4100; add.s32 %r5, %r5, 1; setp.lt.s32 %p1, %r5, {};
         @%p1 bra L; st.global.f32 [%a0], %f0;)",
      pragma, repeated(loads, "ld.global.f32 %f1, [%rd1+{1}]; fma.rn.f32 %f0, %f1, %f1, %f0;", 128),
      repeated(more, "fma.rn.f32 %f0, %f0, %f0, %f0;"), limit);
}

/// The multiply-adds between each branch and the next, where there are some.
std::vector<unsigned> stretches(std::string_view code) {
  std::vector<unsigned> counts(1);
  const auto program = rearranged(code);
  for (const Op& op : program->ops) {
    if (op.cost.pipe == spec::Pipe::kControl) counts.push_back(0);
    if (op.cost.pipe == spec::Pipe::kFp32) ++counts.back();
  }
  std::erase(counts, 0);
  return counts;
}

TEST_CASE("a small counted loop runs four trips at a time, then two, then one") {
  using Counts = std::vector<unsigned>;
  CHECK(stretches(loop_of(4, 0)) == Counts{16, 8, 4});
  CHECK(stretches(loop_of(15, 0)) == Counts{60, 30, 15});
  CHECK(stretches(loop_of(16, 0)) == Counts{16});
  CHECK(stretches(loop_of(4, 32)) == Counts{144, 72, 36});
  CHECK(stretches(loop_of(4, 40)) == Counts{44});
  CHECK(stretches(loop_of(0, 16)) == Counts{64, 32, 16});
  CHECK(stretches(loop_of(0, 24)) == Counts{24});
  CHECK(stretches(loop_of(4, 0, "%r9", ".pragma \"nounroll\";")) == Counts{4});
  const std::string branch = "setp.eq.u32 %p2, %r5, %t; @%p2 bra M; st.global.u32 [%a0], %t; M:";
  CHECK(stretches(loop_of(4, 0, "%r9", ".pragma \"nounroll\";" + branch)) == Counts{4});
  CHECK(stretches(loop_of(4, 0, "30")) == Counts{120});
  CHECK(stretches(loop_of(8, 64, "1024")) == Counts{72});
  CHECK(loads_ahead(loop_of(4, 0)) == 16);
}

TEST_CASE("a short inner loop unrolls fully, and its loads merge across trips") {
  const std::string inner =
      "mov.u32 %r5, 0; L: mad.lo.u32 %r3, %r5, 4, %r2; ld.shared.f32 %f1, [%r3];" +
      repeated(150, "fma.rn.f32 %f0, %f0, %f1, %f0;") +
      "add.u32 %r5, %r5, 1; setp.ne.u32 %p1, %r5, 8; @%p1 bra L;";
  CHECK(shared_sizes(32, inner) == "4");
  CHECK(shared_sizes(32,
                     "O:" + inner + "bar.sync 0; setp.lt.f32 %p2, %f0, 0f3F800000; @%p2 bra O;") ==
        "16 16");
}

TEST_CASE("an unrolled trip steps its pointer and its counter once") {
  const auto program = rearranged(loop_of(4, 0), lower::Resources{32});
  const auto back = std::ranges::find(program->ops, OpKind::kLoopBack, &Op::kind);
  CHECK(back - program->ops.begin() - back->target == 16 + 16 + 3);
}

TEST_CASE("loads whose addresses are ready do not crowd out earlier ones") {
  // A row times a column. ptxas keeps the loads of the two in step.
  const auto program =
      rearranged("mad.wide.u32 %rd0, %t, 4, %a0; mad.wide.u32 %rd1, %t, 4, %a1; mov.u32 %r2, 0;" +
                     repeated(32,
                              "ld.global.u32 %r0, [%rd0+{1}]; ld.global.u16 %r1, [%rd1];"
                              "add.s64 %rd1, %rd1, %a2; mad.lo.u32 %r2, %r0, %r1, %r2;") +
                     "st.global.u32 [%a0], %r2;",
                 lower::Resources{32});
  int lead = 0;
  for (const Op& op : program->ops) {
    if (op.kind != OpKind::kLoad) continue;
    lead += op.access.element_bytes == 4 ? 1 : -1;
    REQUIRE(std::abs(lead) <= 1);
  }
}

TEST_CASE("a kernel spills what ptxas did, or what the GPU has no registers for") {
  const std::string crowded = repeated(80, "ld.volatile.global.u32 %r{0}, [%a0+{1}];") +
                              repeated(80, "st.volatile.global.u32 [%a0+{1}], %r{0};");
  const auto spills = [&](const Setup& setup) {
    const auto program = Simulator(setup).load(crowded);
    return std::ranges::count_if(program->ops, [](const Op& op) {
      return op.kind == OpKind::kStore && op.access.space == ptx::Space::kLocal;
    });
  };
  CHECK(spills({.rearrange = true, .from_ptxas = lower::Resources{64, 0}}) == 0);
  CHECK(spills({.rearrange = true, .from_ptxas = lower::Resources{64, 80}}) == 20);
  CHECK(spills({.overrides = {"sm.max_registers_per_thread=63"},
                .rearrange = true,
                .from_ptxas = lower::Resources{84, 0}}) == 21);
}

TEST_CASE("a large frame is filled even if the code could do without it") {
  const std::string frugal =
      ".shared .b32 s[400]; mov.u32 %r0, s; mad.lo.u32 %r0, %t, 4, %r0;" +
      repeated(300, "ld.shared.u32 %r1, [%r0+{1}]; mad.lo.u32 %r2, %r2, %r1, %r1;") +
      "st.global.u32 [%a0], %r2;";
  CHECK(rearranged(frugal, lower::Resources{64, 100})->local_bytes <= 16);
  CHECK(rearranged(frugal, lower::Resources{64, 800})->local_bytes ==
        doctest::Approx(800).epsilon(0.05));
}

}  // namespace
}  // namespace warpwise::test
