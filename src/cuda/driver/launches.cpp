// Launches and occupancy.

#include "cuda/driver/launches.h"

#include <algorithm>
#include <climits>
#include <span>

#include "cuda/driver/context.h"

namespace warpwise::cuda {
namespace {

std::span<char> buffer_in(void** extra) {
  char* buffer = nullptr;
  size_t bytes = 0;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    check_range("a name in `extra`", static_cast<int64_t>(number(*extra)),
                CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT);
    if (number(*extra) == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) {
      buffer = static_cast<char*>(extra[1]);
    } else {
      bytes = at(static_cast<size_t*>(extra[1]));
    }
  }
  return {buffer, buffer != nullptr ? bytes : 0};
}

cudaLaunchConfig_t runtime_config(const CUlaunchConfig& config) {
  return {{config.gridDimX, config.gridDimY, config.gridDimZ},
          {config.blockDimX, config.blockDimY, config.blockDimZ},
          config.sharedMemBytes,
          config.hStream,
          same_as<cudaLaunchAttribute*>(config.attrs),
          config.numAttrs};
}

CUresult launch_kernel(const char* name, const CUlaunchConfig* config, CUfunction function,
                       void** pointers, void** extra) {
  return initialised_call(name, [&] {
    const cudaLaunchConfig_t converted = runtime_config(at(config));
    const UsingDevice scope(device_of(context_of(converted.stream)));
    return cudaLaunchKernelExC(&converted, function,
                               KernelArguments(function, pointers, extra).pointers());
  });
}

struct BlockChoice {
  int threads = 0;
  int blocks_per_sm = 0;
};

/// The largest of the blocks that put the most threads on an SM.
BlockChoice best_block(CUfunction function, CUoccupancyB2DSize shared_bytes_for,
                       size_t shared_bytes, int limit, unsigned flags) {
  constexpr int kWarp = 32;
  check_range("the limit on the block's size", limit, 0, INT_MAX);
  cudaFuncAttributes attributes{};
  runtime(cudaFuncGetAttributes, &attributes, function);
  const int most = std::min(limit != 0 ? limit : INT_MAX, attributes.maxThreadsPerBlock);
  BlockChoice best;
  for (int threads = most; threads > 0; threads = (threads - 1) / kWarp * kWarp) {
    int blocks = 0;
    runtime(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, &blocks, function, threads,
            shared_bytes_for != nullptr ? shared_bytes_for(threads) : shared_bytes, flags);
    if (blocks * threads > best.blocks_per_sm * best.threads) best = {threads, blocks};
  }
  return best;
}

template <typename Ask>
CUresult ask_of_launch(const char* name, Ask ask, int* answer, CUfunction function,
                       const CUlaunchConfig* config) {
  return initialised_call(name, [&] {
    const cudaLaunchConfig_t converted = runtime_config(at(config));
    const UsingDevice scope(device_of(context_of(converted.stream)));
    return ask(answer, function, &converted);
  });
}

}  // namespace

KernelArguments::KernelArguments(CUfunction function, void** pointers, void** extra)
    : pointers_(pointers) {
  if (extra == nullptr || *extra == CU_LAUNCH_PARAM_END) return;
  if (pointers != nullptr) {
    refuse(Status::kInvalidValue, "the arguments are given both as pointers and in `extra`");
  }
  const std::span<char> buffer = buffer_in(extra);
  size_t offset = 0;
  size_t bytes = 0;
  while (cudaFuncGetParamInfo(function, into_buffer_.size(), &offset, &bytes) == cudaSuccess) {
    if (offset + bytes > buffer.size()) {
      refuse(Status::kInvalidValue,
             "the arguments' buffer has {} bytes, and argument {} ends at {}", buffer.size(),
             into_buffer_.size(), offset + bytes);
    }
    into_buffer_.push_back(buffer.data() + offset);
  }
  pointers_ = into_buffer_.data();
}

}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void** extra) {
  return launch_kernel(__func__, config, function, arguments, extra);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  const CUlaunchConfig config{grid_x,  grid_y,  grid_z,       block_x,
                              block_y, block_z, shared_bytes, stream};
  return launch_kernel(__func__, &config, function, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void** arguments) {
  CUlaunchAttribute cooperative{CU_LAUNCH_ATTRIBUTE_COOPERATIVE};
  cooperative.value.cooperative = 1;
  const CUlaunchConfig config{grid_x,  grid_y,       grid_z, block_x,      block_y,
                              block_z, shared_bytes, stream, &cooperative, 1};
  return launch_kernel(__func__, &config, function, arguments, nullptr);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
  return relay(__func__, cudaOccupancyMaxActiveBlocksPerMultiprocessor, blocks, function, threads,
               shared_bytes);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction function,
                                                              int threads, size_t shared_bytes,
                                                              unsigned flags) {
  return relay(__func__, cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, blocks, function,
               threads, shared_bytes, flags);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t* shared_bytes, CUfunction function,
                                                 int blocks, int threads) {
  return relay(__func__, cudaOccupancyAvailableDynamicSMemPerBlock, shared_bytes, function, blocks,
               threads);
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int* grid, int* threads, CUfunction function,
                                                   CUoccupancyB2DSize shared_bytes_for,
                                                   size_t shared_bytes, int limit, unsigned flags) {
  return context_call(__func__, [&] {
    const BlockChoice best = best_block(function, shared_bytes_for, shared_bytes, limit, flags);
    int sms = 0;
    runtime(cudaDeviceGetAttribute, &sms, cudaDevAttrMultiProcessorCount,
            device_of(current_context()));
    at(grid) = best.blocks_per_sm * sms;
    at(threads) = best.threads;
  });
}

CUresult cuOccupancyMaxPotentialBlockSize(int* grid, int* threads, CUfunction function,
                                          CUoccupancyB2DSize shared_bytes_for, size_t shared_bytes,
                                          int limit) {
  const OnBehalfOfDriver scope(__func__);
  return cuOccupancyMaxPotentialBlockSizeWithFlags(grid, threads, function, shared_bytes_for,
                                                   shared_bytes, limit, CU_OCCUPANCY_DEFAULT);
}

CUresult cuOccupancyMaxActiveClusters(int* clusters, CUfunction function,
                                      const CUlaunchConfig* config) {
  return ask_of_launch(__func__, cudaOccupancyMaxActiveClusters, clusters, function, config);
}

CUresult cuOccupancyMaxPotentialClusterSize(int* blocks, CUfunction function,
                                            const CUlaunchConfig* config) {
  return ask_of_launch(__func__, cudaOccupancyMaxPotentialClusterSize, blocks, function, config);
}
