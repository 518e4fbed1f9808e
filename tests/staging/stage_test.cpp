#include "passes/flow/loops.h"
#include "staging/bench.h"

namespace warpwise::passes {
namespace {

using spec::Route;

REGISTER_EXCEPTION_TRANSLATOR(const Refusal& refusal) { return refusal.reason.c_str(); }

constexpr auto kRoutes = std::to_array({Route::kGlobal, Route::kReadOnly, Route::kBypass,
                                        Route::kConstant, Route::kTexture, Route::kShared});
constexpr uint32_t kTableBytes = 2048;

size_t count_of(const std::string& code, std::string_view part) {
  size_t count = 0;
  for (size_t at = code.find(part); at != std::string::npos; at = code.find(part, at + 1)) ++count;
  return count;
}

/// Moves one array to each route in turn, and compares what the kernel writes through %a0.
void check_every_route(Bench& bench, std::string_view name, uint32_t output_bytes,
                       bool from_base = false) {
  constexpr auto kLoads = std::to_array<std::string_view>(
      {"ld.global.", "ld.global.nc", "ld.global.cg", "ld.const", "tex.1d", "ld.shared"});
  const size_t array = bench.array(name);
  const Extent output = bench.allocate(0, output_bytes);
  Bench::scramble(*bench.extents[array]);
  const Bytes expected = bench.run_original(output);
  REQUIRE(std::ranges::count(expected, 0) < std::ssize(expected));
  size_t sites = 0;
  for (const Site& site : bench.kernel.sites) sites += site.array == array && site.movable ? 1 : 0;

  for (const Route route : kRoutes) {
    bench.stagings[array] = {route, kTableBytes, from_base};
    const ptx::Module staged = stage(bench.kernel, bench.stagings, bench.extents);
    const std::string code = ptx::print(staged);
    INFO(code);
    if (route != bench.kernel.arrays[array].route) {
      CHECK(count_of(code, kLoads[static_cast<size_t>(route)]) >= sites);
    }
    CHECK((bench.run_staged(staged, output) == expected));
    check_assembles(staged);
  }
}

constexpr uint32_t kShapeBytes = 4096;  // Of output, for each thread.

/// Reads on both sides of %d0 in every shape: plainly, and under a guard.
std::string every_shape(std::string_view load) {
  struct Case {
    std::string_view type;
    uint32_t bytes;
    std::string_view registers;
    std::string_view stored;
  };
  constexpr auto kCases = std::to_array<Case>({
      {"u8", 1, "%b0", "b8"},
      {"u8", 1, "%h0", "b16"},
      {"s8", 1, "%h0", "b16"},
      {"s8", 1, "%r0", "b32"},
      {"s8", 1, "%d1", "b64"},
      {"u16", 2, "%r0", "b32"},
      {"s16", 2, "%r0", "b32"},
      {"b16", 2, "%h0", "b16"},
      {"f32", 4, "%f0", "f32"},
      {"s32", 4, "%d1", "b64"},
      {"u32", 4, "%d1", "b64"},
      {"f64", 8, "%fd0", "f64"},
      {"v2.u8", 2, "{%h0, %h1}", "v2.b16"},
      {"v4.s8", 4, "{%r0, %r1, %r2, %r3}", "v4.b32"},
      {"v2.s16", 4, "{%r0, %r1}", "v2.b32"},
      {"v4.u16", 8, "{%h0, %h1, %h2, %h3}", "v4.b16"},
      {"v2.f32", 8, "{%f0, %f1}", "v2.f32"},
      {"v4.u32", 16, "{%r0, %r1, %r2, %r3}", "v4.b32"},
      {"v2.f64", 16, "{%fd0, %fd1}", "v2.f64"},
  });
  std::string body = text(
      "mad.wide.u32 %d2, %t, {}, %a0; sub.s32 %r8, %t, 16; and.b32 %r9, %t, 1;\n"
      "setp.eq.u32 %p0, %r9, 0;\n",
      kShapeBytes);
  uint32_t at = 0;
  for (const auto& [type, bytes, registers, stored] : kCases) {
    body += text("mul.wide.s32 %d3, %r8, {}; add.s64 %d4, %d0, %d3;\n", bytes);
    for (const std::string_view guard : {"", "@!%p0"}) {
      body += text("{} {}.{} {}, [%d4+{}]; st.global.{} [%d2+{}], {};\n", guard, load, type,
                   registers, guard.empty() ? -48 : 32, stored, at += 16, registers);
    }
  }
  return body;
}

TEST_CASE("every route gives the same bits for every shape of load") {
  SUBCASE("through a pointer into the middle of an allocation") {
    for (const std::string_view load : {"ld", "ld.global.nc.L1::evict_last.L2::64B"}) {
      Bench bench("mov.u64 %d0, %a1;" + every_shape(load));
      bench.allocate(1, kTableBytes, 1024);
      check_every_route(bench, "arg1", 32 * kShapeBytes);
    }
  }
  SUBCASE("from a global variable") {
    Bench bench("mov.u64 %d0, table+1024;" + every_shape("ld.global.cs"),
                ".global .align 16 .b8 table[2048];");
    check_every_route(bench, "table", 32 * kShapeBytes);
  }
  SUBCASE("from a constant variable") {
    Bench bench("mov.u64 %d0, table+1024;" + every_shape("ld.const"),
                ".const .align 16 .b8 table[2048] = {1, 2, 3};");
    check_every_route(bench, "table", 32 * kShapeBytes);
  }
}

/// Sums words that it reaches from %d0 in many ways.
std::string winding_addresses(std::string_view space) {
  return text(R"(
    mov.u32 %r0, 0; cvt.u64.u32 %d5, %t; shl.b64 %d5, %d5, 2; add.s64 %d1, %d5, %d0;
    add.s64 %d2, %d1, 64; and.b32 %r1, %t, 1; setp.eq.u32 %p1, %r1, 0;
  loop:
    ld.{0}.u32 %r1, [%d1]; mad.lo.u32 %r0, %r0, 3, %r1;
    add.s64 %d1, %d1, 4; @%p1 add.s64 %d1, %d1, 4;
    setp.lt.u64 %p0, %d1, %d2; @%p0 bra loop;

    selp.b64 %d3, %d1, %d0, %p1; ld.{0}.u32 %r1, [%d3+8]; mad.lo.u32 %r0, %r0, 3, %r1;
    // A register that is not aligned, and one that is far outside.
    add.s64 %d4, %d1, 3; ld.{0}.u32 %r1, [%d4+-7]; mad.lo.u32 %r0, %r0, 3, %r1;
    add.s64 %d6, %d4, 1; ld.{0}.u32 %r1, [%d6]; mad.lo.u32 %r0, %r0, 3, %r1;
    sub.s64 %d7, %d1, 8192; ld.{0}.u32 %r1, [%d7+8196]; mad.lo.u32 %r0, %r0, 3, %r1;
    and.b64 %d8, %d4, -8; ld.{0}.u32 %r1, [%d8+4]; mad.lo.u32 %r0, %r0, 3, %r1;
    // An offset that comes from data, and is scaled in place.
    and.b32 %r1, %r1, 127; cvt.u64.u32 %d9, %r1; shl.b64 %d9, %d9, 3;
    add.s64 %d10, %d0, %d9; ld.{0}.u32 %r1, [%d10]; mad.lo.u32 %r0, %r0, 3, %r1;
    mad.wide.u32 %d11, %t, 4, %a0; st.global.u32 [%d11], %r0;)",
              space);
}

TEST_CASE("an address can be computed in any way") {
  for (const uint64_t skip : {0, 24}) {
    Bench bench("cvta.to.global.u64 %d0, %a1;" + winding_addresses("global"));
    bench.allocate(1, kTableBytes, skip);
    check_every_route(bench, "arg1", 128, skip == 0);
  }
  Bench bench("mov.u64 %d0, table;" + winding_addresses("const") +
                  "ld.const.u32 %r1, [table+12]; red.global.add.u32 [%d11], %r1;",
              ".const .align 16 .b8 table[2048];");
  check_every_route(bench, "table", 128);
}

size_t instructions_in_loops(const ptx::Module& module) {
  const FlowGraph graph(module.functions.back());
  const LoopNest nest(graph.successors());
  size_t count = 0;
  for (uint32_t block = 0; block < graph.size(); ++block) {
    if (nest.innermost[block] == kNoNode) continue;
    for (const ptx::Statement& statement : graph.blocks[block].code) {
      count += std::holds_alternative<ptx::Instruction>(statement) ? 1 : 0;
    }
  }
  return count;
}

constexpr std::string_view kSumLoop = R"(
    cvta.to.global.u64 %d0, %a1; mov.u32 %r0, 0; mov.u32 %r2, 0;
  loop:
    .loc 1 7 0
    ld.global.u32 %r1, [%d0+4];
    .loc 1 8 0
    add.u32 %r0, %r0, %r1; add.s64 %d0, %d0, 4;
    add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 9; @%p0 bra loop;
    st.global.u32 [%a0], %r0;)";

TEST_CASE("a loop gains no instruction, and keeps its lines and the kernel's bounds") {
  Bench bench(kSumLoop, "", ".maxntid 64, 1, 1");
  bench.allocate(1, 64);
  bench.stagings[bench.array("arg1")] = {Route::kConstant, 64};
  const ptx::Module staged = stage(bench.kernel, bench.stagings, bench.extents);
  CHECK(instructions_in_loops(staged) == instructions_in_loops(bench.original));
  CHECK(staged.functions.back().directive("maxntid") != nullptr);
  const std::string code = ptx::print(staged);
  const size_t line = code.rfind(".loc", code.find("ld.const"));
  CHECK(code.substr(line, 10) == ".loc 1 7 0");
}

TEST_CASE("a block of any shape copies exactly the extents into shared memory") {
  constexpr uint32_t kCapacity = 9216;
  // The last thread passes a word through dynamic shared memory, and then all copy bytes out.
  Bench bench(R"(
      mov.u32 %r0, %ntid.x; mov.u32 %r1, %ntid.y; mov.u32 %r2, %ntid.z;
      mul.lo.u32 %r0, %r0, %r1; mul.lo.u32 %r0, %r0, %r2;
      setp.eq.u32 %p0, %t, 0; @%p0 st.shared.v4.u32 [dynamic], {%r0, %r0, %r0, %r0};
      bar.sync 0;
      ld.shared.u32 %r0, [dynamic+12]; cvt.u64.u32 %d0, %r0; cvt.u64.u32 %d1, %t;
    loop:
      add.s64 %d2, %a1, %d1; ld.global.u8 %r1, [%d2]; add.s64 %d3, %a0, %d1;
      st.global.u8 [%d3], %r1;
      and.b64 %d4, %d1, 31;
      add.s64 %d5, %a2, %d4; ld.global.u8 %r1, [%d5]; st.global.u8 [%d3+9216], %r1;
      add.s64 %d6, %a3, %d4; ld.global.u8 %r1, [%d6]; st.global.u8 [%d3+18432], %r1;
      add.s64 %d1, %d1, %d0; setp.lt.u64 %p0, %d1, 9216; @%p0 bra loop;)",
              ".extern .shared .align 16 .b8 dynamic[];");
  const Extent output = bench.allocate(0, 3 * kCapacity);
  for (const uint32_t index : {1, 2, 3}) {
    const uint32_t bytes = index == 1 ? kCapacity : 48;
    Bench::scramble(bench.allocate(index, bytes));
    bench.stagings[bench.array(text("arg{}", index))] = {Route::kShared, bytes};
  }
  bench.extents[bench.array("arg2")]->bytes = 33;
  const ptx::Module staged = stage(bench.kernel, bench.stagings, bench.extents);
  check_assembles(staged);

  for (const Dim3 block : {Dim3{1}, Dim3{7, 2}, Dim3{5, 3, 3}, Dim3{32, 8, 4}}) {
    for (const uint32_t bytes : {1U, 15U, 16U, 4111U, kCapacity}) {
      INFO(text("{} bytes by {}", bytes, to_text(block)));
      bench.shape = {.block = block, .dynamic_shared_bytes = 16};
      bench.extents[bench.array("arg1")]->bytes = bytes;
      Bytes expected = bench.run_original(output);
      // The simulator's shared memory starts as zeros.
      std::fill(expected.begin() + bytes, expected.begin() + kCapacity, 0);
      CHECK((bench.run_staged(staged, output) == expected));
    }
  }
}

TEST_CASE("variables that stay keep the program's contents, or else their own") {
  Bench bench(R"(
      ld.const.u32 %r0, [scale]; ld.global.u32 %r1, [own+4]; mul.lo.u32 %r0, %r0, %r1;
      st.global.u32 [result], %r0;)",
              ".const .u32 scale = 2; .global .u32 own[2] = {0, 5}; .global .u32 result;");
  device::at(bench.variable("scale").base) = 3;
  bench.extents[bench.array("own")].reset();
  const ptx::Module staged = stage(bench.kernel, bench.stagings, bench.extents);
  check_assembles(staged);
  CHECK(staged.find_variable("result") == nullptr);
  CHECK((bench.run_staged(staged, bench.variable("result")) == Bytes{15, 0, 0, 0}));
}

TEST_CASE("a staging that cannot be right is refused") {
  Bench bench(kSumLoop);
  const auto try_it = [&] { stage(bench.kernel, bench.stagings, bench.extents); };
  bench.stagings[bench.array("arg1")] = {Route::kShared, 64};
  CHECK(refusal_in(try_it) == "arg1 cannot move: it has no extent");
  bench.allocate(1, 65);
  CHECK_THROWS_WITH(passes::bind(bench.kernel, bench.stagings, bench.extents),
                    "the copy of arg1 needs a multiple of 16 bytes that holds 65, and has 64");
}

}  // namespace
}  // namespace warpwise::passes
