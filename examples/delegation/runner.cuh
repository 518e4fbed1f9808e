// Launches a critical section and the work that asks for it, in the variant that the command names.
#pragma once

#include <optional>
#include <warpwise/delegate.cuh>

#include "locks.cuh"
#include "workload.cuh"

constexpr int kBlock = 256;

struct Grid {
  int blocks;
  int threads;
};

// At least `threads` threads, spread over the SMs, or all that can be resident if that is 0 or
// more.
template <typename Kernel>
Grid grid_for(Kernel kernel, int threads) {
  int device = 0, sms = 0, blocks_per_sm = 0;
  check(cudaGetDevice(&device));
  check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, device));
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_sm, kernel, kBlock, 0));
  const int resident = sms * blocks_per_sm * kBlock;
  threads = threads == 0 ? resident : std::min(threads, resident);
  const int blocks = sms * blocks_for(threads, sms * kBlock);
  const int block = 32 * blocks_for(threads, 32 * blocks);
  return {blocks_for(threads, block), block};
}

template <typename Section, typename Work>
__global__ void __launch_bounds__(kBlock) with_locks(Locking<Section> locking, Work work) {
  locking.run(work);
}

template <typename Section, typename Work, warpwise::Transport kTransport>
__global__ void __launch_bounds__(warpwise::kDelegationThreads)
    delegated(warpwise::Delegation<Section, kTransport> delegation, Work work) {
  delegation.run(work);
}

constexpr bool kIsBuiltForClusters = std::max({__CUDA_ARCH_LIST__}) >= 900;

class Runner {
 public:
  // Every key of every launch is below `keys`.
  Runner(const Command& command, uint32_t keys) : command_(command), keys_(std::max(keys, 1u)) {}

  // `work` is trivially copyable, and has
  //   template <typename Client> __device__ void operator()(Client& client) const;
  // `keys_in_use` is about how many distinct keys its requests have; 0 means all.
  template <typename Section, typename Work>
  void launch(const Section& section, const Work& work, uint32_t keys_in_use = 0) {
    if (command_.variant() == "locks") {
      const auto kernel = with_locks<Section, Work>;
      const Grid grid = grid_for(kernel, command_["threads"]);
      kernel<<<grid.blocks, grid.threads>>>({section, lock_table()}, work);
      check(cudaGetLastError());
    } else if (command_.variant() == "delegated") {
      delegate<warpwise::Transport::kGlobal>(section, work, keys_in_use);
    } else if constexpr (kIsBuiltForClusters) {
      delegate<warpwise::Transport::kCluster>(section, work, keys_in_use);
    } else {
      throw std::runtime_error("the variant 'cluster' needs a GPU and code of sm_90");
    }
  }

 private:
  template <warpwise::Transport kTransport, typename Section, typename Work>
  void delegate(const Section& section, const Work& work, uint32_t keys_in_use) {
    warpwise::DelegationOptions options;
    options.keys = keys_in_use != 0 ? keys_in_use : keys_;
    options.servers = command_["servers"];
    options.client_blocks = command_["clients"];
    options.capacity = command_["capacity"];
    const warpwise::DelegatedLaunch launched =
        delegator_.launch(options, delegated<Section, Work, kTransport>, section, work);
    if (!launched) throw std::runtime_error(launched.message);
  }

  LockTable lock_table() {
    const uint32_t backoff = command_["backoff"], spacing = command_["spacing"];
    if (!locks_) locks_.emplace(size_t{keys_} * spacing);
    return {
        locks_->get(),
        keys_,
        {backoff, spacing, command_["test"] != 0, command_["combine"] != 0, command_["hold"] != 0}};
  }

  const Command& command_;
  uint32_t keys_;
  std::optional<DeviceArray<uint32_t>> locks_;
  warpwise::Delegator delegator_;
};
