// One warp's issue rate against the size of its loop, which shows the instruction caches.

#include "timer.cuh"

using namespace micro;

constexpr int kSegmentKiB = 4;
constexpr int kSegments = 48;
constexpr int kSegmentLength = kSegmentKiB * kKiB / 16;  // An instruction has 16 bytes.
constexpr int kExitLength = 2;                           // A comparison and a branch.

// Eight independent multiply-adds, so that only fetching can hold the warp up.
#define EIGHT                                                                          \
  "fma.rn.f32 %0, %0, %0, %0; fma.rn.f32 %1, %1, %1, %1; fma.rn.f32 %2, %2, %2, %2;\n" \
  "fma.rn.f32 %3, %3, %3, %3; fma.rn.f32 %4, %4, %4, %4; fma.rn.f32 %5, %5, %5, %5;\n" \
  "fma.rn.f32 %6, %6, %6, %6; fma.rn.f32 %7, %7, %7, %7;\n"
#define FOUR_TIMES(text) text text text text

/// A trip runs the first so many segments.
__global__ void run_segments(Timer timer, int segments) {
  float x[8];
#pragma unroll
  for (int i = 0; i < 8; ++i) x[i] = threadIdx.x + i + 1;
  timer.loop([&] {
#pragma unroll
    for (int segment = 1; segment <= kSegments; ++segment) {
      asm volatile(FOUR_TIMES(FOUR_TIMES(EIGHT EIGHT))
                   : "+f"(x[0]), "+f"(x[1]), "+f"(x[2]), "+f"(x[3]), "+f"(x[4]), "+f"(x[5]),
                     "+f"(x[6]), "+f"(x[7]));
      if (segment == segments) break;
    }
  });
#pragma unroll
  for (int i = 0; i < 8; ++i) keep(x[i]);
}

double cycles_per_instruction(long kib) {
  if (kib % kSegmentKiB != 0) return kUnavailable;
  const int segments = kib / kSegmentKiB;
  return cycles_per_trip(run_segments, kWarp, segments) /
         (segments * (kSegmentLength + kExitLength));
}

double capacity(long) {
  return kSegmentKiB * knee(6, kSegments, [](long segments) {
           return cycles_per_instruction(segments * kSegmentKiB);
         });
}

int main(int argc, char** argv) {
  Points sizes{kSegmentKiB, kSegments * kSegmentKiB, {}, {8, 24, 48, 96, 192}};
  for (long kib = sizes.least; kib <= sizes.most; kib += kSegmentKiB) sizes.usual.push_back(kib);
  return run(argc, argv,
             {{"loop_size", "cycles", cycles_per_instruction, sizes},
              {"instruction_capacity", "KiB", capacity}},
             wake_gpu);
}
