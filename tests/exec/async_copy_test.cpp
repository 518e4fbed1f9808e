#include <bit>
#include <numeric>

#include "support/async.h"
#include "support/checks.h"

namespace warpwise::test {
namespace {

using exec::Outcome;

/// Both modes, with every lowering pass at work.
std::vector<Setup> rearranged() {
  std::vector<Setup> setups = both_modes();
  for (Setup& setup : setups) setup.rearrange = true;
  return setups;
}

template <typename T>
Buffer<T> counting(Simulator& simulator, size_t count) {
  const Buffer<T> buffer = simulator.buffer<T>(count);
  std::iota(buffer.begin(), buffer.end(), T{1});
  return buffer;
}

TEST_CASE("cp.async copies what it is told to, and zeroes the rest") {
  struct Form {
    std::string_view modifiers;
    std::string_view operands;  // %r1 is half the lane's number, and %p1 whether that is odd.
    unsigned bytes;
    unsigned (*read)(unsigned lane);
  };
  for (const Form& form : {
           Form{"ca.shared.global", "4", 4, [](unsigned) { return 4U; }},
           Form{"ca.shared::cta.global.L2::128B", "8, 3", 8, [](unsigned) { return 3U; }},
           Form{"cg.shared.global.L2::cache_hint", "16, %a2", 16, [](unsigned) { return 16U; }},
           Form{"cg.shared.global", "16, %r1", 16, [](unsigned lane) { return lane / 2; }},
           Form{"ca.shared.global.L2::cache_hint", "8, %p1, %a2", 8,
                [](unsigned lane) { return lane / 2 % 2 == 0 ? 8U : 0U; }},
       }) {
    INFO(form.operands);
    on_each(rearranged(), [&](Simulator& simulator) {
      const auto in = counting<uint8_t>(simulator, 528);
      const auto out = simulator.buffer<uint8_t>(512);
      require_completed(simulator.run(
          with_mbarrier(text(R"(shr.u32 %r1, %t, 1; and.b32 %r2, %r1, 1; setp.ne.u32 %p1, %r2, 0;
              mad.lo.u32 %r3, %t, 16, %r100; mad.wide.u32 %rd0, %t, 16, %a0;
              st.shared.v2.u64 [%r3+32], {{-1, -1}};
              cp.async.{} [%r3+32], [%rd0+16], {}; cp.async.wait_all;
              ld.shared.v2.u64 {{%rd2, %rd3}}, [%r3+32];
              mad.wide.u32 %rd1, %t, 16, %a1; st.global.v2.u64 [%rd1], {{%rd2, %rd3}};)",
                             form.modifiers, form.operands)),
          {}, {in.address(), out.address()}));
      check_each(out, [&](uint32_t at) {
        return at % 16 >= form.bytes ? 0xFF : at % 16 < form.read(at / 16) ? in[at + 16] : 0;
      });
    });
  }
}

TEST_CASE("a copy sees its thread's earlier writes, and no load is reused across it") {
  const std::string small = "cp.async.ca.shared.global [tile], [%a0], 4;";
  for (const std::string& copy :
       {small + "cp.async.commit_group; cp.async.wait_group 0;",
        small + "cp.async.mbarrier.arrive.noinc.shared.b64 [bar];" + await_phase("0"),
        small + "cp.async.mbarrier.arrive.b64 [bar]; mbarrier.arrive.b64 _, [bar];" +
            await_phase("0"),
        "fence.proxy.async;" + load_tile("%a0", 16) + await_phase("0")}) {
    INFO(copy);
    on_each(rearranged(), [&](Simulator& simulator) {
      const auto data = simulator.buffer(64);
      require_completed(
          simulator.run(with_mbarrier("st.shared.u32 [tile], 100; ld.shared.u32 %r0, [tile];"
                                      "st.global.u32 [%a0], 20; red.global.add.u32 [%a0], 3;" +
                                      copy +
                                      "ld.shared.u32 %r1, [tile]; add.u32 %r0, %r0, %r1;"
                                      "st.global.u32 [%a0+128], %r0;"),
                        {.block = {1}}, {data.address()}));
      CHECK(data[32] == 123);
    });
  }
}

TEST_CASE("bulk copies go in and out at any multiple of 16, even after their block has ended") {
  for (const unsigned bytes : {0U, 16U, 144U, 20000U}) {
    on_each(rearranged(), [&](Simulator& simulator) {
      const auto in = counting<uint32_t>(simulator, 6000);
      const auto out = simulator.buffer(6000);
      const Run run = simulator.run(
          with_mbarrier("@%p0 cp.async.bulk.prefetch.L2.global [%a0], 256;" +
                        load_tile("%a0+48", bytes) + await_phase("0") +
                        "fence.proxy.async.shared::cta;" + store_tile("%a1+112", bytes)),
          {.block = {64}}, {in.address(), out.address()});
      require_completed(run);
      check_each(out, [&](uint32_t at) { return at - 28 < bytes / 4 ? in[at - 16] : 0; });
    });
  }
}

/// Two blocks each reduce 16 bytes of `value` into 16 bytes of `old`.
template <typename T>
void check_reduction(std::string_view form, T old, T value, T expected) {
  INFO(form);
  on_each(both_modes(), [&](Simulator& simulator) {
    const auto in = simulator.buffer_of(std::vector<T>(16 / sizeof(T), value));
    const auto out = simulator.buffer_of(std::vector<T>(32 / sizeof(T), old));
    require_completed(simulator.run(
        with_mbarrier(
            load_tile("%a0", 16) + await_phase("0") +
            text("cp.reduce.async.bulk.global.shared::cta.bulk_group.{} [%a1], [tile], 16;"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;",
                 form)),
        {.grid = {2}, .block = {1}}, {in.address(), out.address()}));
    check_each(out, [&](uint32_t at) { return at < in.size() ? expected : old; });
  });
}

TEST_CASE("a bulk reduction combines each element") {
  check_reduction<int64_t>("add.u64", 1, 0xFFFF'FFFF, 0x1'FFFF'FFFF);
  check_reduction<int64_t>("min.s64", 5, -7, -7);
  check_reduction<int64_t>("max.u64", 5, -7, -7);
  check_reduction<int64_t>("xor.b64", 5, -7, 5);
  check_reduction<int32_t>("add.s32", 5, -7, -9);
  check_reduction<int32_t>("max.s32", 5, -7, 5);
  check_reduction<int32_t>("inc.u32", 2, 3, 0);
  check_reduction<int32_t>("dec.u32", 1, 3, 3);
  check_reduction<int32_t>("and.b32", 6, 3, 2);
  check_reduction<int32_t>("or.b32", 6, 3, 7);
  check_reduction<int32_t>("add.f32", std::bit_cast<int32_t>(1.0F), std::bit_cast<int32_t>(0.25F),
                           std::bit_cast<int32_t>(1.5F));
  check_reduction<int64_t>("add.f64", std::bit_cast<int64_t>(1.0), std::bit_cast<int64_t>(0.25),
                           std::bit_cast<int64_t>(1.5));
  check_reduction<uint16_t>("add.noftz.f16", 0x3C00, 0x4000, 0x4500);  // 1 + 2 + 2
  check_reduction<uint16_t>("min.bf16", 0x3F80, 0xC000, 0xC000);
}

TEST_CASE("a copy's faults say what is wrong") {
  const auto check = [](std::string_view code, Outcome outcome, std::string_view part) {
    check_stops(with_mbarrier(code), {.block = {1}}, outcome, {"PTX line", part});
  };
  const Outcome misaligned = Outcome::kMisalignedAddress;
  const Outcome outside = Outcome::kIllegalAddress;
  check("cp.async.cg.shared.global [tile+8], [%a0], 16;", misaligned, "16 bytes to shared address");
  check("cp.async.ca.shared.global [tile], [%a0+4], 8;", misaligned, "8 bytes from global address");
  check("cp.async.ca.shared.global [tile+99996], [%a0], 4;", outside, "outside the block's");
  check("cp.async.ca.shared.global [tile], [%a1], 4;", outside, "null pointer");
  check("cp.async.ca.shared.global [tile], [%a0], 4, 5;", Outcome::kIllegalInstruction, "of 5");
  check("cp.async.ca.shared.global [tile], [%a1], 4, 0; trap;", Outcome::kTrap, "traps");
  check(load_tile("%a0", 24), Outcome::kIllegalInstruction, "24 bytes, which is not a multiple");
  check(load_tile("%a0+8", 16), misaligned, "global address");
  check(load_tile("%a1", 16), outside, "reads global address 0x0");
  check(load_tile("%a0", 65536), outside, "writes shared address");
  check(store_tile("%a1", 16), outside, "writes global address 0x0");
  check(
      "mbarrier.inval.b64 [bar]; cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes"
      " [tile], [%a0], 16, [bar];",
      Outcome::kIllegalInstruction, "not initialised");
  check(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [tile], [%a0], 16, [bar], 3;",
      Outcome::kIllegalInstruction, "some of the ranks from 0 to 0");
  check(
      "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes"
      " [tile], [tile+16], 16, [bar];",
      Outcome::kIllegalInstruction, "must go to another block");
}

}  // namespace
}  // namespace warpwise::test
