#include <set>

#include "support/checks.h"
#include "timing/measure.h"

namespace warpwise::test {
namespace {

constexpr Shape pair_of(uint32_t threads) {
  return {.grid = {2}, .block = {threads}, .dynamic_shared_bytes = 32768, .cluster = Dim3{2}};
}

const std::string cluster_sync = "barrier.cluster.arrive; barrier.cluster.wait;";
/// Only rank 0 goes on to the steps. %r1 is an address in rank 1, where it finds itself.
const std::string aim = R"(
    mov.u32 %r9, %cluster_ctarank; setp.ne.u32 %p9, %r9, 0; shl.b32 %r2, %t, 4;
    mapa.shared::cluster.u32 %r1, %r2, 1; @%p9 st.shared::cluster.u32 [%r1], %r1;)" +
                        cluster_sync + "@%p9 bra done;";

TEST_CASE("a remote load takes two hops, and remote stores the sender's port") {
  Simulator simulator(timed({"cluster.hop_latency=150", "cluster.send_bytes_per_cycle=8"}));
  const spec::Gpu& gpu = simulator.gpu();
  const Chain loads{aim, "ld.shared::cluster.u32 %r1, [%r1];", "done:" + cluster_sync, pair_of(1)};
  const double ports = 2 * 32 / 8.0;
  CHECK(loads.cycles_per_step(simulator) ==
        within_3_percent(300 + ports + gpu.shared.latency + gpu.cluster.window_latency));
  const Chain stores{aim, "st.shared::cluster.v4.u32 [%r1], {%t, %t, %t, %t};",
                     "done:" + cluster_sync, pair_of(128)};
  CHECK(stores.cycles_per_step(simulator) == within_3_percent(128 * 16 / 8.0));
}

TEST_CASE("a phase of the cluster's barrier takes a hop, and a release the trip to L2 too") {
  Simulator simulator(timed({"cluster.hop_latency=200"}));
  const Chain relaxed{"", "barrier.cluster.arrive.relaxed; barrier.cluster.wait;", "", pair_of(32)};
  CHECK(relaxed.cycles_per_step(simulator) == within_3_percent(200));
  const Chain releasing{"", cluster_sync, "", pair_of(32)};
  CHECK(releasing.cycles_per_step(simulator) == within_3_percent(200 + simulator.gpu().l2.latency));
}

TEST_CASE("a cluster has different SMs of one GPC, in every wave") {
  Simulator simulator(timed({"sm.count=12", "cluster.gpc_ends=[3, 10]"}));
  const auto sms = simulator.buffer(300);
  require_completed(
      simulator.run("mov.u32 %r1, %ctaid.x; mov.u32 %r2, %smid; mad.wide.u32 %rd1, %r1, 4, %a0;"
                    "st.global.u32 [%rd1], %r2;",
                    {.grid = {300}, .block = {1024}, .cluster = Dim3{3}}, {sms.address()}));
  for (size_t first = 0; first < sms.size(); first += 3) {
    const std::set<uint32_t> own(&sms[first], &sms[first] + 3);
    CHECK(own.size() == 3);
    CHECK((*own.begin() < 3) == (*own.rbegin() < 3));
  }
  // The last two are a pair, which is too small.
  CHECK(std::set(sms.begin(), sms.end()) == std::set<uint32_t>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9});
}

TEST_CASE("races between the blocks of clusters end alike on any number of threads") {
  const auto observe = [](unsigned threads) {
    Simulator simulator(timed({}, threads));
    const auto tickets = simulator.buffer(size_t{240} * 128);
    const Run run = simulator.run(
        "mov.u32 %r0, 0; and.b32 %r2, %t, 3; mapa.shared::cluster.u32 %r1, 0, %r2;" + cluster_sync +
            repeat("atom.shared::cluster.exch.b32 %r3, [%r1], %g; mad.lo.u32 %r0, %r0, 31, %r3;",
                   4) +
            "mad.wide.u32 %rd1, %g, 4, %a0; st.global.u32 [%rd1], %r0;" + cluster_sync,
        {.grid = {240}, .block = {128}, .cluster = Dim3{4}}, {tickets.address()});
    return std::pair(timing_of(run), tickets.contents());
  };
  CHECK(observe(1) == observe(5));
}

TEST_CASE("a sample of waves has whole clusters") {
  Simulator simulator(timed());
  const std::string body = repeat(cluster_sync, 8);
  Shape shape{.grid = {224 * 12}, .block = {1024}, .cluster = Dim3{16}};
  const exec::Timing whole = timing_of(simulator.run(body, shape));
  shape.max_waves = 4;
  const exec::Timing sampled = timing_of(simulator.run(body, shape));
  CHECK(sampled.sampled_blocks == 4 * 224);
  CHECK(static_cast<double>(sampled.cycles) == within_3_percent(static_cast<double>(whole.cycles)));
}

}  // namespace
}  // namespace warpwise::test
