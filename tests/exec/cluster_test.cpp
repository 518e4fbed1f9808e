// What goes wrong in a cluster. tests/programs/clusters.cu has what goes right.
#include "support/checks.h"

namespace warpwise::test {
namespace {

using exec::Outcome;

constexpr std::string_view kSharedVariables =
    ".shared .align 16 .b32 word[8]; .shared .align 8 .b64 bar;";
constexpr Shape kPair = {.grid = {2}, .cluster = Dim3{2}};
const std::string cluster_sync = "barrier.cluster.arrive; barrier.cluster.wait;";

/// %r9 is the block's rank, %p9 whether that is 0, and %r8 and %r7 the other's word and mbarrier.
std::string in_pair(const std::string& body) {
  return R"(mov.u32 %r9, %cluster_ctarank; setp.eq.u32 %p9, %r9, 0; xor.b32 %r6, %r9, 1;
            mapa.shared::cluster.u32 %r8, word, %r6; mapa.shared::cluster.u32 %r7, bar, %r6;)" +
         body;
}

void check_fault(const std::string& body, Outcome outcome, std::string_view words,
                 const Shape& shape = kPair) {
  check_stops(kernel_module(in_pair(body), kSharedVariables), shape, outcome, {words});
}

TEST_CASE("a block that has exited has no shared memory") {
  const char* const copy =
      "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes"
      " [%r8], [word], 16, [%r7];";
  for (const char* access :
       {"ld.volatile.shared::cluster.u32 %r1, [%r8];", "st.shared::cluster.u32 [%r8], 1;",
        "red.shared::cluster.add.u32 [%r8], 1;", "mbarrier.arrive.shared::cluster.b64 _, [%r7];",
        copy}) {
    check_fault(text("@!%p9 exit; {} {}", cluster_sync, access), Outcome::kIllegalAddress,
                "rank 1 in its cluster, which has exited");
  }
}

TEST_CASE("an address must lead into the cluster") {
  const auto load_from = [](uint32_t rank) {
    return text("cvta.shared.u64 %rd1, word; mapa.u64 %rd1, %rd1, {}; ld.volatile.u32 %r1, [%rd1];",
                rank);
  };
  check_fault(load_from(2), Outcome::kIllegalAddress, "rank 2, and the cluster's ranks end at 1");
  check_fault(load_from(255), Outcome::kIllegalAddress, "rank 255, which the cluster does not");
  check_fault(load_from(1), Outcome::kIllegalAddress, "the launch has no clusters", {});
  check_fault("st.shared::cluster.u32 [%r8+65536], 1;", Outcome::kIllegalAddress,
              "outside the block's");
  check_fault("st.shared.u32 [%r8], 1;", Outcome::kIllegalAddress, "needs .shared::cluster");
  check_fault("cp.async.ca.shared.global [%r8], [%a0], 4;", Outcome::kIllegalAddress,
              "outside its own block");
}

TEST_CASE("another block's mbarrier takes only arrivals and bytes") {
  check_fault("mbarrier.arrive.shared::cluster.b64 _, [%r7];" + cluster_sync,
              Outcome::kIllegalInstruction, "that is not initialised");
  check_fault(
      "cvt.u64.u32 %rd1, %r7; cvta.shared::cluster.u64 %rd1, %rd1;"
      "mbarrier.try_wait.parity.b64 %p1, [%rd1], 0;",
      Outcome::kIllegalAddress, "outside its own block");
  check_fault(
      "cvt.u64.u32 %rd1, %r7; cvta.shared::cluster.u64 %rd1, %rd1;"
      "mbarrier.init.b64 [%rd1], 1;",
      Outcome::kIllegalInstruction, "an mbarrier of another block");
  check_fault(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%r8], [%a0], 16, [bar];",
      Outcome::kIllegalInstruction, "Both must be in one block");
}

TEST_CASE("a thread arrives once in each phase") {
  check_fault("@%p9 barrier.cluster.arrive; @%p9 barrier.cluster.arrive; barrier.cluster.wait;",
              Outcome::kIllegalInstruction, "twice in one phase");
}

TEST_CASE("deadlocks at the cluster's barrier are reported") {
  check_fault("@%p9 barrier.cluster.arrive; barrier.cluster.wait;", Outcome::kDeadlock,
              "2 warps waiting at the cluster's barrier");
  const std::string poll =
      "again: ld.volatile.shared::cluster.u32 %r1, [%r8]; setp.eq.and.u32 %p1, %r1, 0, %p9;"
      "@%p1 bra again;";
  check_fault(poll + cluster_sync, Outcome::kDeadlock, "1 warp waiting at the cluster's barrier");
  check_fault(poll + cluster_sync, Outcome::kDeadlock, "1 warp spinning");
}

TEST_CASE("a long spin on another block's shared memory is no deadlock") {
  check_threads(
      in_pair(R"(
      @%p9 bra poll;
      mov.u32 %r1, 0;
      work: add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 100000; @%p1 bra work;
      st.volatile.shared.u32 [word], %r1; mov.u32 %r0, %r1;
      bra done;
      poll: ld.volatile.shared::cluster.u32 %r0, [%r8]; setp.eq.u32 %p1, %r0, 0; @%p1 bra poll;
      done:)" +
              cluster_sync),
      kPair, [](uint32_t) { return 100000; }, kSharedVariables);
}

TEST_CASE("without clusters, a block is a cluster of one") {
  check_threads(
      "st.shared.u32 [word], 5; mapa.shared::cluster.u32 %r1, word, 0;" + cluster_sync +
          "ld.shared::cluster.u32 %r0, [%r1]; mov.u32 %r1, %clusterid.x; add.u32 %r0, %r0, %r1;"
          "mov.pred %p1, %is_explicit_cluster; @%p1 trap;",
      {.grid = {3}, .block = {64}}, [](uint32_t thread) { return 5 + thread / 64; },
      kSharedVariables);
}

}  // namespace
}  // namespace warpwise::test
