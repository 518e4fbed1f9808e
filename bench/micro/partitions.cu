// The latency of single accesses to L2 and DRAM, told apart by how far away the line's home is,
// and the bandwidth between the partitions.

#include "flush.cuh"

using namespace micro;

constexpr int kSamples = 2048;
constexpr int kUnroll = 32;
constexpr int kHops = kSamples + kUnroll;  // The first few are not recorded.

/// A clock is read once in each hop, so two readings differ by a latency, and the clock's own
/// cost hides behind the access. The last of the passes is the one recorded.
template <bool kAtomic>
__global__ void time_hops(Chain chain, int passes, unsigned zero, unsigned* latencies) {
  __shared__ unsigned stamps[kHops];
  unsigned* first = &chain.nodes->next_word;
#pragma unroll 1
  for (int pass = 0; pass < passes; ++pass) {
    const Node* node = chain.at(threadIdx.x);
    unsigned word = (node - chain.nodes) * kLineWords;
#pragma unroll kUnroll
    for (int hop = 0; hop < kHops; ++hop) {
      if (kAtomic) {
        word = atomicAdd(first + word, zero);
      } else {
        node = follow<Path::kL2>(node);
      }
      stamps[hop] = clock();
    }
    keep(node + word);
  }
#pragma unroll 1
  for (int i = kUnroll; i < kHops; ++i) latencies[i - kUnroll] = stamps[i] - stamps[i - 1];
}

enum class Lines { kCold, kReadByOthers, kReadBefore };

template <bool kAtomic>
std::vector<double> latencies_of(const Chain& chain, Lines lines) {
  const Buffer<unsigned> latencies(kSamples);
  link(chain, kHops);
  if (lines != Lines::kReadBefore) flush_l2();
  if (lines == Lines::kReadByOthers) {
    touch<<<gpu().multiProcessorCount, kWarp>>>(chain, kHops);
  }
  time_hops<kAtomic><<<1, 1>>>(chain, lines == Lines::kReadBefore ? 2 : 1, 0, latencies.get());
  const std::vector<unsigned> cycles = latencies.read();
  return {cycles.begin(), cycles.end()};
}

struct Classes {
  double near;
  double far;

  double border() const { return (near + far) / 2; }

  /// The slices of a single partition differ too, but by less than this.
  bool distinct() const { return far > 1.25 * near; }
};

/// Two-medians clustering, which a tail of slow accesses does not move.
Classes classes_of(const std::vector<double>& latencies) {
  Classes classes{quantile(latencies, 0.15), quantile(latencies, 0.85)};
  for (int round = 0; round < 10 && classes.near < classes.far; ++round) {
    std::vector<double> near, far;
    for (const double cycles : latencies)
      (cycles < classes.border() ? near : far).push_back(cycles);
    classes = {quantile(near, 0.5), quantile(far, 0.5)};
  }
  return classes;
}

template <bool kAtomic, Lines kLines, double Classes::*kClass>
double latency(long) {
  const unsigned lines = 8 * kMiB / kLineBytes;
  const Buffer<Node> nodes(lines);
  return typical([&] {
    return classes_of(latencies_of<kAtomic>({nodes.get(), lines}, kLines)).*kClass;
  });
}

/// Atomics run at the home, so their latency shows it, line after line. Neighbouring stretches can
/// have the same home, so the shorter runs are the ones that count.
double home_bytes(long) {
  const Buffer<Node> nodes(kHops);
  const auto latencies = latencies_of<true>({nodes.get(), kHops, false}, Lines::kReadBefore);
  const Classes classes = classes_of(latencies);
  if (!classes.distinct()) return kUnavailable;
  std::vector<double> runs{1};
  for (int i = 1; i < kSamples; ++i) {
    const bool same = (latencies[i] < classes.border()) == (latencies[i - 1] < classes.border());
    same ? void(++runs.back()) : runs.push_back(1);
  }
  return kLineBytes * std::exp2(std::round(std::log2(quantile(runs, 0.3))));
}

/// The least latency of an atomic from this block's SM to each of some lines.
__global__ void time_homes(Node* nodes, int count, int stride, unsigned zero, unsigned* latencies) {
  for (int i = 0; i < count; ++i) {
    unsigned* word = &nodes[(blockIdx.x * count + i) * stride].next_word;
    unsigned value = threadIdx.x;
    unsigned least = ~0U;
    unsigned before = 0;
#pragma unroll 1
    for (int hop = 0; hop < 6; ++hop) {
      value = atomicAdd(word + (value & zero), zero);
      const unsigned now = clock();
      if (hop >= 2) least = min(least, now - before);
      before = now;
    }
    keep(value);
    latencies[blockIdx.x * count + i] = least;
  }
}

constexpr int kWriterThreads = 256;

/// Each block writes, again and again, the lines in its row of the list. -1 ends a row early.
__global__ void write_lines(Node* nodes, const int* lists, int trips) {
  const int line = lists[(blockIdx.x * blockDim.x + threadIdx.x) / 8];
  if (line < 0) return;
  uint4* part = reinterpret_cast<uint4*>(nodes + line) + threadIdx.x % 8;
#pragma unroll 1
  for (int trip = 0; trip < trips; ++trip) {
    asm volatile("st.volatile.global.v4.u32 [%0], {%1, %1, %1, %1};" ::"l"(part), "r"(trip));
  }
}

/// Every SM stores to lines whose home is far from it, so each direction carries half the bytes.
/// This relies on a grid of one block for each SM being placed in the same way every time.
double link_bandwidth(long) {
  const double home = home_bytes(0);
  if (!std::isfinite(home)) return kUnavailable;
  constexpr int kLinesPerBlock = kWriterThreads / 8;
  const int blocks = gpu().multiProcessorCount;
  const int stride = home / kLineBytes;
  const int per_block = 16 * std::max(1, kLinesPerBlock / stride);  // Stretches to choose from.
  const Buffer<Node> nodes(blocks * per_block * stride);
  const Buffer<unsigned> latencies(blocks * per_block);
  time_homes<<<blocks, 1>>>(nodes.get(), per_block, stride, 0, latencies.get());
  const std::vector<unsigned> cycles = latencies.read();
  const double border = classes_of({cycles.begin(), cycles.end()}).border();

  std::vector<int> lines(blocks * kLinesPerBlock, -1);
  double bytes = 0;
  for (int block = 0; block < blocks; ++block) {
    int found = 0;
    for (int line = block * per_block * stride;
         line < (block + 1) * per_block * stride && found < kLinesPerBlock; ++line) {
      if (cycles[line / stride] > border) lines[block * kLinesPerBlock + found++] = line;
    }
    bytes += found * kLineBytes;
  }
  const Buffer<int> lists(lines.size());
  check(cudaMemcpy(lists.get(), lines.data(), lines.size() * sizeof(int), cudaMemcpyHostToDevice));
  return bytes / 2 / ns_per_trip(effort(4096, 24), [&](int trips) {
           write_lines<<<blocks, kWriterThreads>>>(nodes.get(), lists.get(), trips);
         });
}

int main(int argc, char** argv) {
  constexpr auto kNear = &Classes::near;
  constexpr auto kFar = &Classes::far;
  return run(argc, argv,
             {{"l2_near_hit_latency", "cycles", latency<false, Lines::kReadByOthers, kNear>},
              {"l2_far_hit_latency", "cycles", latency<false, Lines::kReadByOthers, kFar>},
              {"dram_near_latency", "cycles", latency<false, Lines::kCold, kNear>},
              {"dram_far_latency", "cycles", latency<false, Lines::kCold, kFar>},
              {"atomic_l2_near_latency", "cycles", latency<true, Lines::kReadBefore, kNear>},
              {"atomic_l2_far_latency", "cycles", latency<true, Lines::kReadBefore, kFar>},
              {"atomic_dram_near_latency", "cycles", latency<true, Lines::kCold, kNear>},
              {"atomic_dram_far_latency", "cycles", latency<true, Lines::kCold, kFar>},
              {"home_bytes", "B", home_bytes},
              {"link_bandwidth", "GB/s", link_bandwidth}},
             wake_gpu);
}
