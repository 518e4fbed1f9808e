// Cooperative launches, whose blocks wait for each other.

#include <cooperative_groups.h>

#include "cases.h"

namespace cg = cooperative_groups;

namespace {

constexpr unsigned kRounds = 3;

/// In each round, every thread takes the value of its twin in the next block.
__global__ void rotate(uint32_t* values) {
  const cg::grid_group grid = cg::this_grid();
  const unsigned own = grid.thread_rank();
  values[own] = scramble(own);
  for (unsigned round = 0; round < kRounds; ++round) {
    grid.sync();
    const uint32_t next = values[(own + blockDim.x) % grid.size()];
    grid.sync();
    values[own] = next + 1;
  }
}

__global__ void is_valid(int* valid) { *valid = cg::this_grid().is_valid(); }

__global__ void linger(long long cycles) {
  for (const long long end = clock64() + cycles * (1 + blockIdx.x % 3); clock64() < end;) {
    __nanosleep(500);
  }
}

unsigned most_blocks(unsigned threads) {
  int per_sm = 0, sms = 0;
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, rotate, threads, 0);
  cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
  return per_sm * sms;
}

void start(uint32_t* values, unsigned blocks, unsigned threads, cudaStream_t stream = nullptr) {
  void* arguments[] = {&values};
  cudaLaunchCooperativeKernel(rotate, blocks, threads, arguments, 0, stream);
}

void check(const uint32_t* values, unsigned blocks, unsigned threads) {
  expect(values, blocks * threads, [=](unsigned index) {
    return scramble((index + kRounds * threads) % (blocks * threads)) + kRounds;
  });
}

void full_grid() {
  int supported = 0;
  cudaDeviceGetAttribute(&supported, cudaDevAttrCooperativeLaunch, 0);
  expect_value(supported, 1);
  const unsigned blocks = most_blocks(96);
  uint32_t* values = managed<uint32_t>(blocks * 96);
  start(values, blocks, 96);
  check(values, blocks, 96);
}

void by_attribute() {
  cudaLaunchAttribute cooperative{cudaLaunchAttributeCooperative};
  cooperative.val.cooperative = 1;
  const cudaLaunchConfig_t config{3, 32, 0, nullptr, &cooperative, 1};
  int* valid = managed<int>(2);
  cudaLaunchKernelEx(&config, is_valid, valid + 1);
  is_valid<<<3, 32>>>(valid);
  expect(valid, 2, [](unsigned index) { return index; });
}

/// Either grid needs every warp slot, so neither may start in the gaps that the first kernel
/// leaves.
void beside_others() {
  cudaStream_t streams[3];
  for (int index = 0; index < 3; ++index) {
    cudaStreamCreateWithPriority(&streams[index], cudaStreamNonBlocking, -index);
  }
  const unsigned blocks = most_blocks(512);
  uint32_t* values = managed<uint32_t>(2 * blocks * 512);
  linger<<<blocks, 96, 0, streams[0]>>>(20000);
  start(values, blocks, 512, streams[1]);
  start(values + blocks * 512, blocks, 512, streams[2]);
  check(values, blocks, 512);
  check(values + blocks * 512, blocks, 512);
}

void too_large() { start(nullptr, most_blocks(96) + 1, 96); }

}  // namespace

int main(int argc, char** argv) {
  const Case cases[] = {{"full-grid", full_grid},
                        {"by-attribute", by_attribute},
                        {"beside-others", beside_others},
                        {"too-large", too_large}};
  return run_cases(argc, argv, cases);
}
