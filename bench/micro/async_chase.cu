// The pointer chase of latency.cu, with each hop a copy of 16 bytes into shared memory.

#include <cuda/barrier>

#include "async.cuh"
#include "chase.cuh"

using namespace micro;

constexpr unsigned kHopBytes = 16;

/// The start of a Node.
struct alignas(kLineBytes) Landed {
  const Node* volatile next;
  volatile unsigned next_word;
};

__global__ void chase_cp_async(Timer timer, Chain chain, unsigned lead_in) {
  __shared__ Landed landed;
  if (!lead_in_then_elect<Path::kL2>(chain, lead_in)) return;
  const Node* node = chain.at(0);
  timer.unrolled<kHopsInTrip>([&](int) {
    ASM_SINCE_SM_80(
        "cp.async.cg.shared.global [%0], [%1], 16; cp.async.commit_group; cp.async.wait_group 0;" ::
            "r"(shared_address(&landed)),
        "l"(node)
        : "memory");
    node = landed.next;
  });
  keep(node);
}

__global__ void chase_bulk(Timer timer, Chain chain, unsigned lead_in) {
  __shared__ Landed landed;
  __shared__ unsigned long long storage;
  if (!lead_in_then_elect<Path::kL2>(chain, lead_in)) return;
  const Barrier barrier{shared_address(&storage)};
  barrier.init_for_copies();
  const Node* node = chain.at(0);
  timer.unrolled<kHopsInTrip>([&](int hop) {
    barrier.arrive_expecting(kHopBytes);
    copy_bulk(shared_address(&landed), node, kHopBytes, barrier);
    barrier.wait(hop % 2);
    node = landed.next;
  });
  keep(node);
}

__global__ void chase_tensor(Timer timer, Chain chain, unsigned lead_in,
                             const __grid_constant__ CUtensorMap map) {
  __shared__ Landed landed;
  __shared__ unsigned long long storage;
  if (!lead_in_then_elect<Path::kL2>(chain, lead_in)) return;
  const Barrier barrier{shared_address(&storage)};
  barrier.init_for_copies();
  unsigned word = chain.index_at(0) * kLineWords;
  timer.unrolled<kHopsInTrip>([&](int hop) {
    barrier.arrive_expecting(kHopBytes);
    ASM_SINCE_SM_90(
        "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2}], [%3];" ::"r"(shared_address(&landed)),
        "l"(&map), "r"(word), "r"(barrier.address)
        : "memory");
    barrier.wait(hop % 2);
    word = landed.next_word;
  });
  keep(word);
}

/// As Luo et al. do it: the bytes are announced after the copy, and libcu++ arrives and waits.
__global__ void chase_bulk_library(Timer timer, Chain chain, unsigned lead_in) {
  __shared__ Landed landed;
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> library;
  if (!lead_in_then_elect<Path::kL2>(chain, lead_in)) return;
  init(&library, 1);
  ASM_SINCE_SM_90("fence.proxy.async.shared::cta;" ::: "memory");
  const Barrier barrier{shared_address(&library)};
  const Node* node = chain.at(0);
  timer.unrolled<kHopsInTrip>([&](int) {
    copy_bulk(shared_address(&landed), node, kHopBytes, barrier);
    ASM_SINCE_SM_90("mbarrier.expect_tx.shared.b64 [%0], %1;" ::"r"(barrier.address), "n"(kHopBytes)
                    : "memory");
    library.arrive_and_wait();
    node = landed.next;
  });
  keep(node);
}

template <void (*kKernel)(Timer, Chain, unsigned)>
double latency(long kib) {
  return cycles_per_hop(kib, [](Timer timer, Chain chain, unsigned lead_in) {
    kKernel<<<1, kWarp>>>(timer, chain, lead_in);
  });
}

double tensor_latency(long kib) {
  return cycles_per_hop(kib, [](Timer timer, Chain chain, unsigned lead_in) {
    const cuuint64_t words = cuuint64_t{chain.length} * kLineWords;
    const CUtensorMap map = tensor_map(chain.nodes, {words}, {kHopBytes / 4});
    chase_tensor<<<1, kWarp>>>(timer, chain, lead_in, map);
  });
}

template <double (*kSlower)(long), double (*kFaster)(long)>
double extra(long) {
  constexpr long kKiBInL2 = 256;
  return kSlower(kKiBInL2) - kFaster(kKiBInL2);
}

int main(int argc, char** argv) {
  const Points sets{1, 4096 * kKiB, {16, 4096, 40960, 524288}, {16}};
  return run(argc, argv,
             {{"chase_cp_async", "cycles", since_sm<80, latency<chase_cp_async>>, sets},
              {"chase_bulk", "cycles", since_sm<90, latency<chase_bulk>>, sets},
              {"chase_bulk_library", "cycles", since_sm<90, latency<chase_bulk_library>>, sets},
              {"chase_tensor", "cycles", since_sm<90, tensor_latency>, sets},
              {"cp_async_extra", "cycles",
               since_sm<80, extra<latency<chase_cp_async>, latency<chase<Path::kL2>>>>},
              {"bulk_extra", "cycles",
               since_sm<90, extra<latency<chase_bulk>, latency<chase<Path::kL2>>>>},
              {"tensor_extra", "cycles", since_sm<90, extra<tensor_latency, latency<chase_bulk>>>}},
             wake_gpu);
}
