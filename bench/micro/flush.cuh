// Filling L2 with chosen lines.
#pragma once

#include "chain.cuh"

namespace micro {

/// Neighbouring positions go to different blocks, and so to SMs of every partition.
__global__ void touch(Chain chain, unsigned count) {
  for (unsigned i = threadIdx.x * gridDim.x + blockIdx.x; i < count; i += blockDim.x * gridDim.x) {
    keep(follow<Path::kL2>(chain.at(i)));
  }
}

/// Replaces all that L2 holds with clean lines.
inline void flush_l2() {
  const unsigned lines = effort(8, 3) * l2_lines() / 2;
  const Buffer<Node> other(lines);
  touch<<<gpu().multiProcessorCount, 256>>>({other.get(), lines, false}, lines);
  finish_kernels();
}

}  // namespace micro
