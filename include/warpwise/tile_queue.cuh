// Queues of tiles in shared memory. Hidden producer warps fill them, and the tile's size and the
// number of slots are chosen at each launch. docs/tile-queues.md is the manual.
//
//   using namespace warpwise;
//   // 8 consumer warps. A job is 8 rows of a matrix, and every job reads the same vector.
//   using Queues = JobQueues<8, Streaming<float, 8>, Stationary<float>>;
//
//   __global__ void matvec(const __grid_constant__ Queues queues, float* y, unsigned rows) {
//     auto consumer = queues.start();  // Only threads 0 to 255 return.
//     for (auto job : consumer) {
//       float sum = 0;
//       for (auto tile : job) {
//         auto [a, x] = tile;  // A slot of each queue.
//         for (auto c : warp_columns<4>(tile)) sum = dot(a(consumer.warp(), c), x[c], sum);
//       }
//       ...  // The job's rows begin at job.row().
//     }
//   }
//
//   auto launched = launch(matvec, {{a, rows, columns}, {x, columns}}, y, rows);
//   if (!launched) std::puts(launched.message.c_str());
//
// TileQueues deals single tiles to the blocks, where JobQueues deals whole jobs:
//
//   using Queues = TileQueues<8, Streaming<float>, Streaming<float>>;
//   for (auto tile : consumer) transform(tile, z, [](float x, float y) { return x + y; });
//
// | File in tile_queue/ | Has                                                                |
// |---------------------|--------------------------------------------------------------------|
// | kinds.cuh           | Streaming, Stationary, Stencil, and the panels of a matrix product |
// | tile.cuh            | What a tile holds, and the loops over its columns                  |
// | consumer.cuh        | The loops over jobs and tiles; sync and reduce among consumers     |
// | options.h           | A policy, an intensity or a fixed tile; what a launch returns      |
//
// Consumers must use consumer.sync() for __syncthreads(), and may leave a loop only as whole warps.
// It needs only nvcc and C++17. Tiles move by TMA from sm_90, by cp.async from sm_80, and through
// registers before that.

#pragma once

#include "tile_queue/launch.cuh"
#include "tile_queue/queues.cuh"
