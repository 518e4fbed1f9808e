// A filter of 17 taps along a signal that has zeros around it.
#include "workload.cuh"

constexpr int kReach = 8;
constexpr int kTaps = 2 * kReach + 1;

struct Filter {
  float taps[kTaps];

  // Four results. `read` gives four samples, at an offset from the first result.
  template <typename Read>
  __device__ float4 apply(Read read) const {
    float window[kTaps + 3];
#pragma unroll
    for (int first = 0; first < kTaps; first += 4) {
      const float4 samples = read(first - kReach);
      window[first] = samples.x;
      window[first + 1] = samples.y;
      window[first + 2] = samples.z;
      window[first + 3] = samples.w;
    }
    float sums[4] = {};
#pragma unroll
    for (int tap = 0; tap < kTaps; ++tap) {
#pragma unroll
      for (int i = 0; i < 4; ++i) sums[i] += taps[tap] * window[tap + i];
    }
    return {sums[0], sums[1], sums[2], sums[3]};
  }
};

constexpr int kThreads = 128;

// Neighbouring threads share their samples through L1.
__global__ void __launch_bounds__(kThreads) fir_plain(Array in, Filter filter, Array out) {
  const int column = 4 * (blockIdx.x * kThreads + threadIdx.x);
  const auto read = [&](int offset) {
    const int first = column + offset;
    return first >= 0 && first < in.columns ? in.load(0, first) : float4{};
  };
  out.store(0, column, filter.apply(read));
}

constexpr int kConsumerWarps = 8;
using Queues = warpwise::TileQueues<kConsumerWarps, warpwise::Stencil<float, 1, kReach, 0>>;

__global__ void __launch_bounds__(Queues::kThreads)
    fir_queued(const __grid_constant__ Queues queues, Filter filter, Array out) {
  auto consumer = queues.start();
  for (auto tile : consumer) {
    const auto in = tile.get<0>();
    for (auto column : warpwise::block_columns<4>(tile)) {
      const auto read = [&](int offset) {
        return as_float4(in[warpwise::Span<4>{column + offset}]);
      };
      out.store(0, tile.start() + column, filter.apply(read));
    }
  }
}

int main(int argc, char** argv) {
  const Arguments arguments = parse_arguments(argc, argv, "LENGTH", {800001});
  const int length = arguments.size[0];
  const Data in = Data::random(1, length, 0);
  Filter filter;
  Random random(1);
  for (float& tap : filter.taps) tap = static_cast<float>(1 + random.below(8));
  const Data out(1, length, [&](int, int i) {
    float sum = 0;
    for (int tap = 0; tap < kTaps; ++tap) {
      const int place = i + tap - kReach;
      if (place >= 0 && place < length) sum += filter.taps[tap] * in(0, place);
    }
    return sum;
  });

  const auto plain = [&] {
    fir_plain<<<divide_up(length, 4 * kThreads), kThreads>>>(in.array(), filter, out.array());
  };
  const auto queued = [&](const warpwise::QueueOptions& options) {
    return warpwise::launch(options, fir_queued, {in.array().queue()}, filter, out.array());
  };
  return run(arguments, {{out, {4 * kConsumerWarps * kWarp, 8192, 1}, plain, queued}});
}
