// What one SM's bulk and tensor copies cost: alone, to issue, and in a stream.
//
// Each kernel does its work twice, and the second pass counts. The first brings the code, and the
// data if it is the same, into the caches.

#include "async.cuh"
#include "flush.cuh"

using namespace micro;

constexpr unsigned kRingBytes = 128 * kKiB;
extern __shared__ __align__(kLineBytes)
char ring[];

template <class Kernel>
bool gets_ring(Kernel kernel, unsigned bytes) {
  if (gpu().sharedMemPerBlockOptin < bytes + kKiB) return false;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  return true;
}

struct Stamps {
  long long start;
  long long issued;
  long long landed;
};

/// One lane of each warp issues `kCopies` copies, and all of them signal one barrier.
template <int kCopies>
__global__ void copy_batch(const char* source, unsigned bytes, Stamps* stamps) {
  __shared__ unsigned long long storage;
  // Unless ptxas knows the addresses to be uniform, it puts a loop over lanes round each copy.
  const unsigned warp = __shfl_sync(~0U, threadIdx.x / kWarp, 0);
  if (threadIdx.x % kWarp != 0) return;
  const Barrier barrier{shared_address(&storage)};
  const unsigned to = shared_address(ring) + warp * kCopies * bytes;
  const char* from = source + warp * kCopies * bytes;
  if (warp == 0) barrier.init_for_copies();
#pragma unroll 1
  for (unsigned pass = 0; pass < 2; ++pass) {
    if (warp == 0) barrier.arrive_expecting(blockDim.x / kWarp * kCopies * bytes);
    __syncthreads();
    const long long start = now();
#pragma unroll
    for (int i = 0; i < kCopies; ++i) copy_bulk(to + i * bytes, from + i * bytes, bytes, barrier);
    const long long issued = now();
    barrier.wait(pass);
    stamps[warp] = {start, issued, now()};
  }
}

/// From the first warp's start until the last has got so far.
template <int kCopies>
double batch_cycles(int warps, unsigned bytes, long long Stamps::*until) {
  const unsigned total = warps * kCopies * bytes;
  if (!gets_ring(copy_batch<kCopies>, total)) return kUnavailable;
  const Buffer<char> source(total);
  const Buffer<Stamps> stamps(warps);
  return typical([&] {
    copy_batch<kCopies><<<1, warps * kWarp, total>>>(source.get(), bytes, stamps.get());
    const std::vector<Stamps> all = stamps.read();
    long long longest = 0;
    for (const Stamps& first : all) {
      for (const Stamps& last : all) longest = std::max(longest, last.*until - first.start);
    }
    return static_cast<double>(longest);
  });
}

double copy_time(long bytes) {
  return bytes % 16 == 0 ? batch_cycles<1>(1, bytes, &Stamps::landed) : kUnavailable;
}

constexpr long kShortCopy = 8 * kKiB;
constexpr long kLongCopy = 64 * kKiB;

double copy_rate(long) {
  return (kLongCopy - kShortCopy) / (copy_time(kLongCopy) - copy_time(kShortCopy));
}

double copy_fixed_cost(long) { return copy_time(kShortCopy) - kShortCopy / copy_rate(0); }

/// What one more copy adds to the issue of a batch, between `kCopies` a warp and twice as many.
template <int kCopies>
double issue_interval(int warps, unsigned bytes) {
  const double shorter = batch_cycles<kCopies>(warps, bytes, &Stamps::issued);
  return (batch_cycles<2 * kCopies>(warps, bytes, &Stamps::issued) - shorter) / (warps * kCopies);
}

double issue_cost(long warps) { return issue_interval<4>(warps, kKiB); }

/// Four warps can issue copies of this size faster than the unit takes them.
double peak_rate(long) { return 4 * kKiB / issue_interval<4>(4, 4 * kKiB); }

constexpr unsigned kRounds = 8;
constexpr unsigned kStreamBytes = kRounds * kRingBytes;

/// Each round fills the ring and has its own barrier. Nothing waits until all have been issued.
__global__ void copy_stream(const char* source, unsigned advance, unsigned bytes,
                            long long* cycles) {
  __shared__ unsigned long long storage[kRounds];
  const auto barrier = [&](unsigned round) { return Barrier{shared_address(storage + round)}; };
  for (unsigned round = 0; round < kRounds; ++round) barrier(round).init_for_copies();
#pragma unroll 1
  for (unsigned pass = 0; pass < 2; ++pass, source += advance) {
    for (unsigned round = 0; round < kRounds; ++round) barrier(round).arrive_expecting(kRingBytes);
    const long long start = now();
#pragma unroll 8
    for (unsigned at = 0; at < kStreamBytes; at += bytes) {
      copy_bulk(shared_address(ring) + at % kRingBytes, source + at, bytes,
                barrier(at / kRingBytes));
    }
    for (unsigned round = 0; round < kRounds; ++round) barrier(round).wait(pass);
    *cycles = now() - start;
  }
}

template <bool kFromDram>
double sustained_rate(long kib) {
  const unsigned bytes = kib * kKiB;
  if (kRingBytes % bytes != 0 || !gets_ring(copy_stream, kRingBytes)) return kUnavailable;
  const Buffer<char> source(2 * kStreamBytes);
  const Buffer<long long> cycles(1);
  return typical([&] {
    if (kFromDram) flush_l2();
    const unsigned advance = kFromDram ? kStreamBytes : 0;
    copy_stream<<<1, 1, kRingBytes>>>(source.get(), advance, bytes, cycles.get());
    return static_cast<double>(kStreamBytes) / cycles.read()[0];
  });
}

constexpr unsigned kBoxBytes = 16 * kKiB;

/// Loads one box three times, the last time through an equal map that has not been used.
__global__ void load_box(const __grid_constant__ CUtensorMap map,
                         const __grid_constant__ CUtensorMap twin, long long* cycles) {
  __shared__ unsigned long long storage;
  const Barrier barrier{shared_address(&storage)};
  barrier.init_for_copies();
#pragma unroll 1
  for (unsigned pass = 0; pass < 3; ++pass) {
    [[maybe_unused]] const CUtensorMap* used = pass < 2 ? &map : &twin;
    barrier.arrive_expecting(kBoxBytes);
    const long long start = now();
    ASM_SINCE_SM_90(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {0, 0, 0}], [%2];" ::"r"(shared_address(ring)),
        "l"(used), "r"(barrier.address)
        : "memory");
    barrier.wait(pass % 2);
    cycles[pass] = now() - start;
  }
}

/// The tensor's rows are 4 KiB apart. A box has at most 256 of them in a plane.
std::vector<long long> box_cycles(unsigned row_bytes) {
  constexpr unsigned kWidth = 1024;
  constexpr unsigned kSide = 256;
  const unsigned rows = kBoxBytes / row_bytes;
  const unsigned planes = rows > kSide ? kSide : 1;
  const Buffer<unsigned> tensor(size_t{kWidth} * kSide * planes);
  const Buffer<long long> cycles(3);
  const CUtensorMap map =
      tensor_map(tensor.get(), {kWidth, kSide, planes}, {row_bytes / 4, rows / planes, planes});
  load_box<<<1, 1, kBoxBytes>>>(map, map, cycles.get());
  return cycles.read();
}

double box_latency(long row_bytes) {
  if (kBoxBytes % row_bytes != 0) return kUnavailable;
  return typical([&]() -> double { return box_cycles(row_bytes)[1]; });
}

double first_use_extra(long) {
  return typical([] {
    const std::vector<long long> cycles = box_cycles(256);
    return static_cast<double>(cycles[2] - cycles[1]);
  });
}

int main(int argc, char** argv) {
  const Points bytes{16, kRingBytes, {16, 1024, 4096, 16384, 65536}, {16, 16384}};
  const Points warps{1, 16, {1, 2, 4}, {1, 4}};
  const Points copies{1, kRingBytes / kKiB, {4, 16}, {16}};
  const Points rows{16, 1024, {16, 64, 256, 1024}, {16, 256}};
  return run(argc, argv,
             {{"bulk_copy_time", "cycles", since_sm<90, copy_time>, bytes},
              {"bulk_copy_fixed_cost", "cycles", since_sm<90, copy_fixed_cost>},
              {"bulk_copy_rate", "B/cycle", since_sm<90, copy_rate>},
              {"bulk_issue", "cycles", since_sm<90, issue_cost>, warps},
              {"bulk_peak_rate", "B/cycle", since_sm<90, peak_rate>},
              {"bulk_stream_l2", "B/cycle", since_sm<90, sustained_rate<false>>, copies},
              {"bulk_stream_dram", "B/cycle", since_sm<90, sustained_rate<true>>, copies},
              {"box_latency", "cycles", since_sm<90, box_latency>, rows},
              {"tensor_map_first_use", "cycles", since_sm<90, first_use_extra>}},
             wake_gpu);
}
