// One thread's walk round a chain, against the working set.
#pragma once

#include "chain.cuh"

namespace micro {

constexpr int kHopsInTrip = 32;

/// The warp reads the `lead_in` nodes that come before the start, in order and 32 at a time. That
/// leaves the caches as an endless walk would, for a fraction of its time. True in one lane.
template <Path kPath>
__device__ bool lead_in_then_elect(const Chain& chain, unsigned lead_in) {
  const unsigned first = chain.length - lead_in % chain.length;
  size_t seen = 0;
#pragma unroll 1
  for (unsigned i = threadIdx.x; i < lead_in; i += kWarp) {
    seen += reinterpret_cast<size_t>(follow<kPath>(chain.at(first + i)));
  }
  keep(seen);
  __syncwarp();
  return threadIdx.x == 0;
}

template <Path kPath>
__global__ void chase(Timer timer, Chain chain, unsigned lead_in) {
  if (!lead_in_then_elect<kPath>(chain, lead_in)) return;
  const Node* node = chain.at(0);
  timer.unrolled<kHopsInTrip>([&](int) { node = follow<kPath>(node); });
  keep(node);
}

/// `launch` takes the arguments of `chase`.
template <class Launch>
double cycles_per_hop(long kib, Launch launch) {
  if (kib * kKiB > static_cast<long>(gpu().totalGlobalMem / 2)) return kUnavailable;
  const unsigned lines = kib * kKiB / kLineBytes;
  const Buffer<Node> nodes(lines);
  const Chain chain{nodes.get(), lines};
  const int trips = effort(1024, 64);
  const unsigned lead_in = effort(4, 1) * std::min(lines, 2 * l2_lines());
  link(chain, (trips + 1) * kHopsInTrip);
  const auto walk = [&](Timer timer) { launch(timer, chain, lead_in); };
  return typical([&] { return loop_cycles(trips, walk); }) / (trips * kHopsInTrip);
}

}  // namespace micro
