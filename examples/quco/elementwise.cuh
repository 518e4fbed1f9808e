// A function of one element of each of several vectors. `Function::of` takes the elements.
#pragma once

#include <utility>

#include "workload.cuh"

template <int kInputs>
struct Vectors {
  Array of[kInputs];
};

constexpr int kElementwiseThreads = 128;

template <typename Function, int kLoads, size_t... kInput>
__global__ void __launch_bounds__(kElementwiseThreads)
    elementwise_plain(Vectors<sizeof...(kInput)> in, Array out) {
  constexpr int kStride = 4 * kElementwiseThreads;
  const int first = blockIdx.x * kLoads * kStride + 4 * threadIdx.x;
  float4 values[kLoads][sizeof...(kInput)] = {};
#pragma unroll
  for (int load = 0; load < kLoads; ++load) {
    const int column = first + load * kStride;
    if (column < out.columns) ((values[load][kInput] = in.of[kInput].load(0, column)), ...);
  }
#pragma unroll
  for (int load = 0; load < kLoads; ++load) {
    const float4* of = values[load];
    out.store(0, first + load * kStride,
              {Function::of(of[kInput].x...), Function::of(of[kInput].y...),
               Function::of(of[kInput].z...), Function::of(of[kInput].w...)});
  }
}

template <typename Function, typename Queues>
__global__ void __launch_bounds__(Queues::kThreads)
    elementwise_queued(const __grid_constant__ Queues queues, float* out) {
  auto consumer = queues.start();
  for (auto tile : consumer) {
    warpwise::transform(tile, out, [](auto... elements) { return Function::of(elements...); });
  }
}

template <size_t>
struct InputQueue {
  using Kind = warpwise::Streaming<float>;
};

template <typename Function, size_t... kInput>
int run_elementwise(const Arguments& arguments, std::index_sequence<kInput...>) {
  using Queues = warpwise::TileQueues<4, typename InputQueue<kInput>::Kind...>;
  constexpr int kLoads = sizeof...(kInput) == 1 ? 2 : 1;
  const int length = arguments.size[0];

  const Data in[] = {Data::random(1, length, kInput)...};
  const Data out(1, length, [&](int, int i) { return Function::of(in[kInput](0, i)...); });

  const auto plain = [&] {
    elementwise_plain<Function, kLoads, kInput...>
        <<<divide_up(length, 4 * kLoads * kElementwiseThreads), kElementwiseThreads>>>(
            {{in[kInput].array()...}}, out.array());
  };
  const auto queued = [&](const warpwise::QueueOptions& options) {
    return warpwise::launch(options, elementwise_queued<Function, Queues>,
                            {in[kInput].array().queue()...}, out.array().data);
  };
  return run(arguments, {{out, kVectorTiles, plain, queued}});
}

template <typename Function>
int run_elementwise(int argc, char** argv) {
  return run_elementwise<Function>(parse_arguments(argc, argv, "LENGTH", {1000003}),
                                   std::make_index_sequence<Function::kInputs>{});
}
