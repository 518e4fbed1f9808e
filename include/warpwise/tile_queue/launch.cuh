// Launches a kernel with the tile, slots and grid that QuCo chooses for it.

#pragma once

#include "../quco/unit.h"
#include "queues.cuh"
#include "request.cuh"
#include "tensor_map.cuh"

namespace warpwise {
namespace detail {

inline bool configure(const void* kernel, QueueLaunch& launch) {
  using std::to_string;
  const quco::Configuration& chosen = launch.configuration;
  const cudaError_t error = quco::configure_launch(kernel, launch.request, launch.configuration);
  if (chosen.status != quco::Status::kTooLarge) {
    return succeeds(launch, "configuring the queues", error);
  }
  return refuse(launch,
                "the queues need " + to_string(chosen.shared_bytes) +
                    " bytes of shared memory with tiles of " + to_string(chosen.tile) +
                    " columns, and a block has room for " + to_string(chosen.room_bytes) +
                    " beside the kernel's own " + to_string(launch.request.shared_bytes),
                cudaErrorLaunchOutOfResources);
}

/// Asks QuCo, and lets the kernel have the shared memory.
inline bool prepare(const void* kernel, const Problem& problem, const QueueOptions& options,
                    QueueLaunch& launch) {
  cudaFuncAttributes attributes = {};
  if (!succeeds(launch, "finding the kernel", cudaFuncGetAttributes(&attributes, kernel))) {
    return false;
  }
  const quco::Request& request = launch.request = request_for(problem, attributes);
  const int threads = (request.consumer_warps + request.producer_warps) * kWarpSize;
  if (threads > attributes.maxThreadsPerBlock) {
    return refuse(launch,
                  "a block has " + std::to_string(threads) +
                      " threads with its producers, and the "
                      "kernel allows " +
                      std::to_string(attributes.maxThreadsPerBlock) +
                      "; declare it __launch_bounds__(Queues::kThreads)",
                  cudaErrorLaunchOutOfResources);
  }
  if (!request_options(options, launch) || !configure(kernel, launch)) return false;

  // All the room, so that another thread's launch of this kernel cannot lower the limit.
  const quco::Configuration& chosen = launch.configuration;
  return static_cast<int>(chosen.shared_bytes) <= attributes.maxDynamicSharedSizeBytes ||
         succeeds(launch, "asking for more shared memory",
                  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                       std::max(chosen.shared_bytes, chosen.room_bytes)));
}

/// How many windows lie wholly inside `extent`, if window i is i * step to (i + 1) * step and has
/// `halo` more on each side.
inline uint32_t inner_windows(uint64_t extent, uint32_t step, uint32_t halo) {
  const uint64_t first = (halo + step - 1) / step;
  const uint64_t end = extent < halo ? 0 : (extent - halo) / step;
  return end > first ? static_cast<uint32_t>(end - first) : 0;
}

inline Source source_for(const Operand& operand, const quco::Descriptor& queue, uint32_t tile) {
  Source source = {};
  source.data = operand.data;
  source.rows = static_cast<uint32_t>(operand.rows);
  source.width = operand.columns * operand.element_bytes;
  // A single row has no pitch, so any will do that keeps it aligned.
  source.pitch = operand.rows > 1
                     ? operand.pitch * operand.element_bytes
                     : round_up(std::min<uint64_t>(source.width, 1U << 30), kChunkBytes);
  source.aligned = (reinterpret_cast<uintptr_t>(operand.data) | source.pitch) % kChunkBytes == 0 &&
                   source.pitch <= INT32_MAX;
  source.offset = queue.data_offset;
  source.slot_bytes = queue.slot_bytes;

  const uint32_t step_rows = operand.goes_down ? tile : operand.lines;
  const uint32_t step_bytes = (operand.goes_down ? operand.lines : tile) * operand.element_bytes;
  source.window_rows = step_rows + 2 * operand.halo_rows;
  source.window_bytes = step_bytes + 2 * operand.halo_bytes;
  source.stride = source.window_bytes + operand.pad_bytes;
  source.row_chunks = Divider::by(source.window_bytes / kChunkBytes);
  source.gap = static_cast<int32_t>(source.pitch - source.window_bytes);
  if (source.aligned) {
    const uint32_t down = inner_windows(source.rows, step_rows, operand.halo_rows);
    const uint32_t across = inner_windows(source.width, step_bytes, operand.halo_bytes);
    source.inner_tiles = operand.goes_down ? down : across;
    source.inner_jobs = operand.goes_down ? across : down;
  }
  return source;
}

/// Fills in all but the step. `maps` has room for the queues that use tensor copies.
inline void lay_out(const Problem& problem, const QueueLaunch& launch, Schedule& schedule,
                    Source* sources, TensorMap* maps) {
  const quco::Request& request = launch.request;
  const quco::Configuration& chosen = launch.configuration;
  schedule.tile = chosen.tile;
  schedule.end = {static_cast<uint32_t>(problem.jobs_along(Follows::kJobRow)),
                  static_cast<uint32_t>(problem.jobs_along(Follows::kJobColumn)),
                  (request.length + chosen.tile - 1) / chosen.tile};
  schedule.last_tile = (request.length - 1) % chosen.tile + 1;
  schedule.slots = request.transport == quco::Transport::kLoads ? kMaxNamedSlots : quco::kMaxSlots;
  for (uint32_t index = 0; index < request.queue_count; ++index) {
    const Operand& operand = problem.operands[index];
    const quco::Descriptor& queue = chosen.queues[index];
    Source& source = sources[index] = source_for(operand, queue, chosen.tile);
    source.resident = request.queues[index].kind == quco::QueueKind::kStationary &&
                      queue.slots >= schedule.end.tile;
    if (!source.resident) {
      schedule.slots = std::min(schedule.slots, queue.slots);
      schedule.barrier_offset = queue.barrier_offset;
    }
    if (operand.uses_tensor && request.transport == quco::Transport::kTma) {
      source.boxes = map_boxes(*maps++, source, source.window_bytes - 2 * operand.halo_bytes,
                               operand.halo_bytes);
    }
  }
}

template <class Queues>
struct Operands;

/// A Matrix for each queue, in braces.
template <bool kDealsTiles, int kWarps, class... Kinds>
struct Operands<BasicQueues<kDealsTiles, kWarps, Kinds...>> {
  Operands(const Matrix<typename Kinds::Element>&... matrices)
      : problem({Operand::of<Kinds>(matrices)...}, kDealsTiles, kWarps) {}

  Problem problem;
};

/// Keeps a parameter from taking part in deduction.
template <class T>
using Given = std::enable_if_t<true, T>;

}  // namespace detail

/// Launches `kernel(queues, arguments...)`, where the queues read `matrices`. With no job, or no
/// tile to deal, it launches nothing and succeeds.
template <class Queues, class... Parameters>
QueueLaunch launch(QueueOptions options, void (*kernel)(Queues, Parameters...),
                   const detail::Given<detail::Operands<Queues>>& matrices,
                   detail::Given<Parameters>... arguments) {
  using Shape = typename Queues::Shape;
  const void* function = reinterpret_cast<const void*>(kernel);
  const detail::Problem& problem = matrices.problem;
  QueueLaunch result;
  if (!detail::apply_environment(options, result) || !detail::check_problem(problem, result) ||
      problem.is_empty() || !detail::prepare(function, problem, options, result)) {
    return result;
  }

  Queues queues = {};
  detail::Plan<Shape>& plan = queues.plan;
  detail::TensorMap* maps = nullptr;
  if constexpr (Shape::kTensors > 0) maps = plan.maps;
  detail::lay_out(problem, result, plan.schedule, plan.sources, maps);
  const quco::Configuration& chosen = result.configuration;
  plan.schedule.step = detail::place_of<Shape>(chosen.blocks, plan.schedule.end);

  const unsigned warps = result.request.consumer_warps + result.request.producer_warps;
  void* parameters[] = {&queues, &arguments...};
  detail::succeeds(result, "the launch",
                   cudaLaunchKernel(function, chosen.blocks, warps * detail::kWarpSize, parameters,
                                    chosen.shared_bytes, options.stream));
  return result;
}

template <class Queues, class... Parameters>
QueueLaunch launch(void (*kernel)(Queues, Parameters...),
                   const detail::Given<detail::Operands<Queues>>& matrices,
                   detail::Given<Parameters>... arguments) {
  return warpwise::launch(QueueOptions{}, kernel, matrices, arguments...);
}

}  // namespace warpwise
