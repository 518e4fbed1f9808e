// A cycle of pointers through global memory, one in each line.
#pragma once

#include "timer.cuh"

namespace micro {

struct alignas(kLineBytes) Node {
  const Node* next;
  unsigned next_word;  // For 32-bit atomics: how many words the next node lies past the first.
};

struct Chain {
  Node* nodes;
  unsigned length;
  bool shuffled = true;

  /// The order is computed, because a table of it would take room in the caches. Each step of the
  /// mix permutes the next power of two, and results past the end are mixed again.
  __device__ unsigned index_at(unsigned position) const {
    unsigned index = position % length;
    if (!shuffled) return index;
    const int bits = 32 - __clz(length - 1);
    const unsigned mask = (1U << bits) - 1;
    do {
      index = (index * 0x9e3779b1 + 1) & mask;
      index ^= index >> (bits / 2 + 1);
      index = (index * 0x85ebca6b) & mask;
      index ^= index >> (bits / 2 + 1);
    } while (index >= length);
    return index;
  }

  __device__ Node* at(unsigned position) const { return nodes + index_at(position); }
};

__global__ void link_nodes(Chain chain, unsigned count) {
  const unsigned position = blockIdx.x * blockDim.x + threadIdx.x;
  if (position >= count) return;
  Node* node = chain.at(position);
  const unsigned next = chain.index_at(position + 1);
  node->next = chain.nodes + next;
  node->next_word = next * kLineWords;
}

/// Writes only the nodes that a walk of so many hops reads.
inline void link(const Chain& chain, unsigned hops) {
  const unsigned count = std::min(hops, chain.length);
  link_nodes<<<(count + 255) / 256, 256>>>(chain, count);
}

enum class Path { kL1, kL2, kReadOnly };

template <Path kPath>
__device__ const Node* follow(const Node* node) {
  if (kPath == Path::kL1) asm volatile("ld.global.u64 %0, [%0];" : "+l"(node)::"memory");
  if (kPath == Path::kL2) asm volatile("ld.global.cg.u64 %0, [%0];" : "+l"(node)::"memory");
  if (kPath == Path::kReadOnly) asm volatile("ld.global.nc.u64 %0, [%0];" : "+l"(node)::"memory");
  return node;
}

inline unsigned l2_lines() { return gpu().l2CacheSize / kLineBytes; }

}  // namespace micro
