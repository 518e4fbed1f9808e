#include "support/checks.h"

namespace warpwise::test {
namespace {

using exec::Outcome;

/// Only thread 37 of block 1 adds `offset` to its address, %rd1.
void check_fault(std::string_view address, int64_t offset, std::string_view access, Outcome outcome,
                 std::string_view deed) {
  const std::string body = text(R"(.shared .align 16 .b8 tile[64]; .local .align 16 .b8 depot[64];
              {}; setp.eq.u32 %p1, %g, 101; @%p1 add.s64 %rd1, %rd1, {}; {};)",
                                address, offset, access);
  check_stops(kernel_module(body, ".const .b32 table[4];"), {.grid = {2}, .block = {64}}, outcome,
              {"thread (37, 0, 0) of block (1, 0, 0) at PTX line", deed});
}

TEST_CASE("an access outside memory names its thread, size, space and address") {
  const auto check = [](std::string_view address, int64_t offset, std::string_view access,
                        std::string_view deed) {
    check_fault(address, offset, access, Outcome::kIllegalAddress, deed);
  };
  check("mov.u64 %rd1, %a0", 1 << 30, "ld.global.u32 %r1, [%rd1]", "reads 4 bytes at global");
  check("mov.u64 %rd1, %a0", int64_t{1} << 60, "st.u8 [%rd1], 0", "writes 1 byte");
  check("mov.u64 %rd1, %a0", -(int64_t{1} << 40), "red.add.u64 [%rd1], 1", "atomically updates 8");
  check("mov.u64 %rd1, tile", 4096, "ld.shared.u32 %r1, [%rd1]", "shared address 0x1400");
  check("mov.u64 %rd1, tile", -2048, "st.shared.u32 [%rd1], 0", "shared address 0xfffffc00");
  check("cvta.shared.u64 %rd1, tile", 4096, "st.u32 [%rd1], 0", "shared address 0x1400");
  check("mov.u64 %rd1, depot", 64, "st.local.u32 [%rd1], 0", "local address 0x40");
  check("mov.u64 %rd1, depot", -4, "ld.local.u32 %r1, [%rd1]", "local address 0xfffffffc");
  check("mov.u64 %rd1, table", 8 << 20, "ld.const.u32 %r1, [%rd1]", "constant address 0x800000");
  check("mov.u64 %rd1, argument0", 64, "ld.param.u32 %r1, [%rd1]", "parameter address 0x40");
}

TEST_CASE("an access must be aligned to its whole size") {
  const auto check = [](std::string_view address, int64_t offset, std::string_view access,
                        std::string_view deed) {
    check_fault(address, offset, access, Outcome::kMisalignedAddress, deed);
  };
  check("mov.u64 %rd1, %a0", 2, "ld.global.u32 %r1, [%rd1]", "not a multiple of 4");
  check("mov.u64 %rd1, %a0", 8, "st.v4.u32 [%rd1], {0, 0, 0, 0}", "not a multiple of 16");
  check("mov.u64 %rd1, %a0", 4, "atom.exch.b64 %rd2, [%rd1], 0", "not a multiple of 8");
  check("mov.u64 %rd1, tile", 2, "ld.shared.u32 %r1, [%rd1]", "shared address 0x402");
  check("mov.u64 %rd1, depot", 1, "ld.local.v2.u8 {%h1, %h2}, [%rd1]", "not a multiple of 2");
}

TEST_CASE("null, an address of another space, and read-only memory fault") {
  check_stops("ld.u32 %r1, [%a1+8];", {}, Outcome::kIllegalAddress, {"global address 0x8,"});
  check_stops(".shared .b32 x; cvta.shared.u64 %rd1, x; ld.global.u32 %r1, [%rd1];", {},
              Outcome::kIllegalAddress, {"global address"});
  check_stops("cvta.param.u64 %rd1, argument0; st.u32 [%rd1], 0;", {}, Outcome::kIllegalAddress,
              {"read-only"});
}

TEST_CASE("a fault in a library's function is reported at the user's line") {
  on_each(both_modes(), [](Simulator& simulator) {
    const Run run = simulator.run(kernel_module(".loc 1 12 3\n call helper;", R"(
        .file 1 "/home/me/saxpy.cu"
        .file 2 "/usr/include/helper.h"
        .func helper() {
          .loc 2 99 1
          trap;
        })"));
    CHECK(run.outcome == Outcome::kTrap);
    check_contains(run.message, "at saxpy.cu:12 traps");
    CHECK(run.file == "/home/me/saxpy.cu");
    CHECK(run.line == 12);
  });
}

TEST_CASE("the next launch runs as if the one that faulted had not") {
  on_each(both_modes(), [](Simulator& simulator) {
    const Run run = simulator.run(
        "atom.add.u32 %r1, [%a0], 1; setp.eq.u32 %p1, %g, 700; @%p1 trap; bar.sync 0; st.u32 "
        "[%a0], %r1;",
        {.grid = {20}, .block = {128}}, {simulator.buffer(1).address()});
    CHECK(run.outcome == Outcome::kTrap);
    check_threads(simulator, "bar.sync 0; mov.u32 %r0, %g;", {.grid = {20}, .block = {128}},
                  [](uint32_t g) { return g; });
  });
}

}  // namespace
}  // namespace warpwise::test
