// The latency of one thread's dependent loads, in each memory and against the working set.

#include "chase.cuh"

using namespace micro;

template <Path kPath>
double chase_latency(long kib) {
  check(cudaFuncSetAttribute(chase<kPath>, cudaFuncAttributePreferredSharedMemoryCarveout, 0));
  return cycles_per_hop(kib, [](Timer timer, Chain chain, unsigned lead_in) {
    chase<kPath><<<1, kWarp>>>(timer, chain, lead_in);
  });
}

double l1_capacity(long) { return knee(2, 1024, chase_latency<Path::kL1>); }
double l1_midpoint(long) { return knee(2, 1024, chase_latency<Path::kL1>, 0.5); }

/// A word holds either the next one's address, or its index, which costs a multiply-add.
template <bool kIndexed>
__global__ void chase_shared(Timer timer) {
  constexpr unsigned kWords = 64;
  __shared__ unsigned words[kWords];
  const auto link_to = [&](unsigned index) -> unsigned {
    return kIndexed ? index : __cvta_generic_to_shared(words + index);
  };
  for (unsigned i = 0; i < kWords; ++i) words[i] = link_to((i + 1) % kWords);

  unsigned next = link_to(threadIdx.x);
  timer.unrolled<kHopsInTrip>([&](int) {
    if (kIndexed) {
      next = words[next];
    } else {
      asm volatile("ld.shared.u32 %0, [%0];" : "+r"(next)::"memory");
    }
  });
  keep(next);
}

template <bool kIndexed>
double shared_latency(long) {
  return cycles_per_trip(chase_shared<kIndexed>, 1) / kHopsInTrip;
}

constexpr long kConstantBytes = 60 * kKiB;
constexpr long kConstantStride = 64;
__constant__ unsigned constants[kConstantBytes / 4];

__global__ void find_constants(unsigned* address) {
  *address = __cvta_generic_to_constant(constants);
}

__global__ void chase_constant(Timer timer, int nodes) {
  // If the address were uniform, the loads would take the uniform datapath.
  unsigned next = __cvta_generic_to_constant(constants + threadIdx.x);
  const auto hop = [&](int) { asm volatile("ld.const.u32 %0, [%0];" : "+r"(next)); };
#pragma unroll 1
  for (int i = 0; i < nodes; ++i) hop(i);
  timer.unrolled<kHopsInTrip>(hop);
  keep(next);
}

double constant_latency(long bytes) {
  const Buffer<unsigned> address(1);
  find_constants<<<1, 1>>>(address.get());
  const unsigned first = address.read()[0];
  const int nodes = bytes / kConstantStride;
  std::vector<unsigned> words(nodes * kConstantStride / 4);
  for (int i = 0; i < nodes; ++i) {
    words[i * kConstantStride / 4] = first + (i + 1) % nodes * kConstantStride;
  }
  check(cudaMemcpyToSymbol(constants, words.data(), words.size() * 4));
  return cycles_per_trip(chase_constant, 1, nodes) / kHopsInTrip;
}

double constant_capacity(long) {
  constexpr long kStep = 256;
  return kStep * knee(1, 96, [](long steps) { return constant_latency(steps * kStep); });
}

int main(int argc, char** argv) {
  Points sets{1, 4096 * kKiB, {}, {16, 128, 512, 4096}};
  for (double kib = 8; kib < 600 * kKiB; kib *= 1.25) sets.usual.push_back(kib);
  const Points few_sets{sets.least, sets.most, {4, 16, 64, 256, 1024, 4096}, {4, 512}};
  const Points constant_sets{
      kConstantStride, kConstantBytes, {512, 1024, 2048, 4096, 16384, 49152}, {512, 16384}};
  return run(argc, argv,
             {{"chase", "cycles", chase_latency<Path::kL1>, sets},
              {"chase_l2", "cycles", chase_latency<Path::kL2>, few_sets},
              {"chase_read_only", "cycles", chase_latency<Path::kReadOnly>, few_sets},
              {"l1_capacity", "KiB", l1_capacity},
              {"l1_midpoint", "KiB", l1_midpoint},
              {"shared_latency", "cycles", shared_latency<false>},
              {"shared_indexed_latency", "cycles", shared_latency<true>},
              {"constant_latency", "cycles", constant_latency, constant_sets},
              {"constant_capacity", "B", constant_capacity}},
             wake_gpu);
}
