// The figures are those of Luo et al., and of the Nsight Compute analysis, that h100.toml names.
#include "lower/program.h"
#include "timing/measure.h"

namespace warpwise::test {
namespace {

using exec::Stall;

std::string sum_list(unsigned first, unsigned count) {
  std::string list;
  for (unsigned index = 0; index < count; ++index) {
    list += text("{}%f{}", index == 0 ? "{" : ", ", first + index);
  }
  return list + "}";
}

std::string mma_on(unsigned tile) {
  return text(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {0}, {{%r0, %r0, %r0, %r0}}, "
      "{{%r0, %r0}}, {0};",
      sum_list(4 * tile, 4));
}

std::string wgmma(unsigned n, bool a_in_shared = true) {
  return text("wgmma.mma_async.sync.aligned.m64n{}k16.f32.f16.f16 {}, {}, 0, 1, 1, 1, 0{};", n,
              sum_list(0, n / 2), a_in_shared ? "0" : "{%r0, %r0, %r0, %r0}",
              a_in_shared ? ", 0" : "");
}

const std::string kCommit = "wgmma.commit_group.sync.aligned;";
const std::string kWait = "wgmma.wait_group.sync.aligned 0;";
const Shape kWarpgroup{.block = {128}, .dynamic_shared_bytes = 1024};

TEST_CASE("mma has the latency and the rate that were measured") {
  Simulator simulator(timed());
  CHECK(Chain{.step = mma_on(0)}.cycles_per_step(simulator) == within_3_percent(24.1));
  // 494.4 TFLOP/s on 114 SMs at 1755 MHz.
  const Chain four{.step = mma_on(0) + mma_on(1) + mma_on(2) + mma_on(3),
                   .shape = {.block = {256}}};
  CHECK(8 * 4 * 4096 / four.cycles_per_step(simulator) == within_3_percent(494.4e6 / 114 / 1755));
  const Run run = four.run(simulator, 10);
  CHECK(run.counts.tensor_instructions == 8 * 4 * 10);
  CHECK(run.counts.tensor_operations == 8 * 4 * 10 * 4096);
  CHECK(stalled(timing_of(run), Stall::kMathPipeThrottle) > 0);
}

TEST_CASE("a narrow wgmma is bound by its reads of shared memory") {
  Simulator simulator(timed());
  const auto busy = [&](unsigned n, bool a_in_shared) {
    const Chain chain{
        .step = wgmma(n, a_in_shared), .finish = kCommit + kWait, .shape = kWarpgroup};
    return n / 2.0 / chain.cycles_per_step(simulator, 16);
  };
  for (const auto& [n, share] : {std::pair(256, .97), {64, .97}, {32, .65}, {16, .39}, {8, .21}}) {
    CHECK(busy(n, true) == doctest::Approx(share).epsilon(0.06).scale(0));
  }
  CHECK(busy(32, false) == within_3_percent(.97));
}

TEST_CASE("a warp works on while its wgmma runs, and waits only for the groups that it names") {
  Simulator simulator(timed());
  const auto run = [&](const std::string& code) {
    return timing_of(simulator.run(code, kWarpgroup));
  };
  const std::string group = repeat(wgmma(256), 4) + kCommit;
  const std::string work = repeat("add.u32 %r1, %r1, %t;", 100);
  const std::string keep = "st.shared.u32 [0], %r1;";
  const exec::Timing alone = run(group + kWait + keep);
  CHECK(stalled(alone, Stall::kGmma) > 4 * 500);
  CHECK(alone.units[static_cast<size_t>(spec::Pipe::kTensor)].busy_cycles == 4 * 4 * 128);
  CHECK(run(group + work + kWait + keep).cycles < alone.cycles + 20);
  CHECK(run(group + kWait + work + keep).cycles > alone.cycles + 380);
  const exec::Timing two =
      run(group + group + "wgmma.wait_group.sync.aligned 1;" + work + kWait + keep);
  CHECK(static_cast<double>(two.cycles - alone.cycles) == within_3_percent(4 * 132));
}

TEST_CASE("ldmatrix takes a pass over the banks for each tile and each conflict") {
  Simulator simulator(timed());
  for (const auto& [pitch, passes] : {std::pair(16, 4), {128, 32}}) {
    const Chain chain{
        .prepare = text("and.b32 %r0, %t, 31; mul.lo.u32 %r0, %r0, {};", pitch),
        .step = "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r1, %r2, %r3, %r4}, [%r0];",
        .shape = {.block = {512}, .dynamic_shared_bytes = 4096}};
    CHECK(chain.cycles_per_step(simulator) == within_3_percent(16 * passes));
  }
}

TEST_CASE("128 sums stay in 128 registers round a loop, and no reader passes the wait") {
  Simulator simulator({.rearrange = true});
  std::string code = "mov.u32 %r1, 0; again:" + repeat(wgmma(256), 4) + kCommit + kWait +
                     "add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, %t; @%p0 bra again;";
  code += wgmma(256) + kCommit + kWait;
  for (unsigned sum = 0; sum < 128; ++sum) {
    code += text("mul.f32 %f200, %f{}, 3.0; st.global.f32 [%a0+{}], %f200;", sum, 4 * sum);
  }
  const auto program = simulator.load(code);
  CHECK(program->registers < 144);
  CHECK(program->local_bytes == 0);
  bool in_flight = false;
  for (const lower::Op& op : program->ops) {
    if (op.kind == lower::OpKind::kGroupProduct) in_flight = true;
    if (op.kind == lower::OpKind::kCopyGroup &&
        op.mode_as<lower::CopyGroup>() == lower::CopyGroup::kProductWait) {
      in_flight = false;
    }
    CHECK_FALSE((in_flight && op.cost.pipe == spec::Pipe::kFp32));
  }
}

}  // namespace
}  // namespace warpwise::test
