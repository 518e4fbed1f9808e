// The host's side: it sizes the channels, and launches a grid whose blocks are all resident.

#pragma once

#include <algorithm>
#include <string>

#include "roles.cuh"

namespace warpwise {

/// True if the kernel was launched.
struct LaunchOutcome {
  cudaError_t error = cudaSuccess;
  std::string message;  // Why not, and what to do.

  explicit operator bool() const { return error == cudaSuccess; }
};

namespace messaging {

constexpr uint32_t floor_to_power_of_two(uint64_t value) {
  uint32_t power = 1;
  while (power <= value / 2 && power < 1U << 31) power *= 2;
  return power;
}

constexpr size_t align_to(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

/// Device memory that grows as launches need it.
class Workspace {
 public:
  Workspace() = default;
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() {
    if (memory_ != nullptr) cudaFree(memory_);
    if (released_ != nullptr) cudaEventDestroy(released_);
  }

  char* memory() const { return memory_; }

  cudaError_t reserve(size_t bytes) {
    if (bytes <= bytes_) return cudaSuccess;
    // This waits for the launches that use it.
    if (memory_ != nullptr) cudaFree(memory_);
    const cudaError_t error = cudaMalloc(&memory_, bytes);
    if (error != cudaSuccess) memory_ = nullptr;
    bytes_ = error == cudaSuccess ? bytes : 0;
    return error;
  }

  // A stream takes the memory before a launch, and releases it after.
  cudaError_t take(cudaStream_t stream) {
    if (released_ != nullptr) return cudaStreamWaitEvent(stream, released_);
    return cudaEventCreateWithFlags(&released_, cudaEventDisableTiming);
  }
  cudaError_t release(cudaStream_t stream) { return cudaEventRecord(released_, stream); }

 private:
  cudaEvent_t released_ = nullptr;
  char* memory_ = nullptr;
  size_t bytes_ = 0;
};

/// The steps of one launch, in order. Each returns false if it has refused the launch.
class Launcher {
 public:
  /// What the messages call the library, and its two kinds of block.
  struct Names {
    const char* library;
    const char* receivers;
    const char* senders;
  };

  Launcher(const void* kernel, Transport transport, uint32_t words, Names names,
           LaunchOutcome& outcome)
      : kernel_(kernel),
        clustered_(transport == Transport::kCluster),
        words_(words),
        names_(names),
        outcome_(outcome) {}

  Layout layout;

  bool is_clustered() const { return clustered_; }

  bool refuse(const std::string& why, cudaError_t error = cudaErrorInvalidValue) {
    outcome_ = {error, names_.library + (": " + why)};
    return false;
  }

  bool survey() {
    int device = 0;
    cudaFuncAttributes attributes = {};
    int shared = 0;
    if (!succeeds("finding the GPU", cudaGetDevice(&device)) ||
        !succeeds("finding the kernel", cudaFuncGetAttributes(&attributes, kernel_)) ||
        !ask(sms_, cudaDevAttrMultiProcessorCount, device) ||
        !ask(shared, cudaDevAttrMaxSharedMemoryPerBlock, device)) {
      return false;
    }
    if (attributes.maxThreadsPerBlock < static_cast<int>(kChannelThreads)) {
      return refuse(text("a block has ", kChannelThreads, " threads, and the kernel allows ",
                         attributes.maxThreadsPerBlock, "; declare it __launch_bounds__(",
                         kChannelThreads, ")"),
                    cudaErrorLaunchOutOfResources);
    }
    if (clustered_ && attributes.ptxVersion < 90) {
      return refuse("Transport::kCluster needs a GPU and code of sm_90; use Transport::kGlobal",
                    cudaErrorNotSupported);
    }
    room_ = shared - std::min<size_t>(shared, attributes.sharedSizeBytes);
    return count_resident(room_);
  }

  /// A power of two: at most two for every three SMs, and half of the blocks.
  uint32_t usual_receivers() const {
    const uint32_t most = std::min({static_cast<uint32_t>(sms_) * 2 / 3, resident_ / 2, 64U});
    return floor_to_power_of_two(most);
  }

  /// Sizes the rings and the outboxes. A receiver also gets `spare_bytes`. A `capacity` of 0 is
  /// automatic.
  bool lay_out(uint32_t receivers, uint32_t capacity, bool passes_on, size_t spare_bytes) {
    if (receivers == 0 || receivers > kMaxReceivers) {
      return refuse(
          text("there can be 1 to ", kMaxReceivers, " ", names_.receivers, ", not ", receivers));
    }
    if (capacity != 0 && (capacity < kLeastCapacity || capacity > kMostCapacity ||
                          floor_to_power_of_two(capacity) != capacity)) {
      return refuse(text("the capacity must be a power of two from ", kLeastCapacity, " to ",
                         kMostCapacity, ", not ", capacity));
    }
    layout.receivers = receivers;
    layout.couriers = std::min(receivers, kMostCouriers);
    layout.capacity = capacity != 0 ? capacity : usual_capacity();
    layout.head_words = Head::kValid + align_to(layout.capacity / kLanes, kLanes);
    const size_t ring = clustered_ ? layout.head_words * sizeof(uint32_t) + ring_bytes() : 0;
    layout.outbox_offset = sizeof(BlockState) + ring;
    for (layout.batch = kLanes;; layout.batch /= 2) {
      const size_t outbox = align_to(outbox_bytes(receivers, layout.batch, words_), 16);
      layout.spare_offset = layout.outbox_offset + (passes_on ? outbox : 0);
      shared_bytes_ = std::max(layout.outbox_offset + outbox, layout.spare_offset + spare_bytes);
      if (shared_bytes_ <= room_) return true;
      if (layout.batch > 1) continue;
      return refuse(
          text("a block needs ", shared_bytes_, " bytes of shared memory, and has ", room_,
               " beside the kernel's own; use ", clustered_ ? "a smaller capacity, " : "",
               "smaller messages, or fewer ", names_.receivers),
          cudaErrorLaunchOutOfResources);
    }
  }

  /// Gives receivers so many more bytes after their spare ones, if there is room.
  bool try_to_extend(size_t spare_bytes, size_t more) {
    const size_t end = layout.spare_offset + spare_bytes + more;
    if (end <= room_) shared_bytes_ = std::max(shared_bytes_, end);
    return end <= room_;
  }

  /// 0 is automatic, and then gives at most `most`. Senders that wait slow a receiver on their SM,
  /// so they get the other SMs, unless those are fewer than the receivers.
  bool choose_senders(uint32_t senders, uint32_t most = UINT32_MAX) {
    if (!count_resident(shared_bytes_)) return false;
    const uint32_t receivers = layout.receivers;
    const auto sms = static_cast<uint32_t>(sms_);
    const uint32_t blocks = std::min(resident_, sms >= 2 * receivers ? sms : 2 * sms);
    const uint32_t usual = blocks > receivers ? blocks - receivers : 1;
    layout.senders =
        senders != 0 ? senders : std::min({usual, most, kSendersOfAReceiver * receivers});
    if (uint64_t{layout.receivers} + layout.senders <= resident_) return true;
    return refuse(text(layout.receivers, " ", names_.receivers, " and ", layout.senders, " ",
                       names_.senders, " must all be resident at once, and ",
                       clustered_ ? "a cluster" : "this GPU", " holds ", resident_,
                       " blocks of this kernel; ask for fewer, or leave the numbers at 0"),
                  cudaErrorCooperativeLaunchTooLarge);
  }

  /// Also finds `more` bytes for the caller, which are not cleared.
  bool allocate(Workspace& workspace, size_t more, char*& found) {
    const size_t rings = clustered_ ? 0 : layout.receivers;
    cleared_bytes_ = kLineBytes + rings * layout.head_words * sizeof(uint32_t);
    const size_t end = cleared_bytes_ + rings * ring_bytes();
    if (!succeeds("allocating the channels", workspace.reserve(end + more))) return false;
    layout.tally = reinterpret_cast<uint64_t*>(workspace.memory());
    layout.heads = reinterpret_cast<uint32_t*>(workspace.memory() + kLineBytes);
    layout.entries = reinterpret_cast<uint32_t*>(workspace.memory() + cleared_bytes_);
    found = workspace.memory() + end;
    return true;
  }

  bool launch(Workspace& workspace, void** parameters, cudaStream_t stream) {
    const uint32_t blocks = layout.receivers + layout.senders;
    cudaLaunchAttribute attribute = {};
    if (clustered_) {
      attribute.id = cudaLaunchAttributeClusterDimension;
      attribute.val.clusterDim = {blocks, 1, 1};
    } else {
      attribute.id = cudaLaunchAttributeCooperative;
      attribute.val.cooperative = 1;
    }
    const cudaLaunchConfig_t config = {blocks, kChannelThreads, shared_bytes_,
                                       stream, &attribute,      1};
    return succeeds("waiting for the last launch", workspace.take(stream)) &&
           succeeds("clearing the channels",
                    cudaMemsetAsync(layout.tally, 0, cleared_bytes_, stream)) &&
           succeeds("the launch", cudaLaunchKernelExC(&config, kernel_, parameters)) &&
           succeeds("marking its end", workspace.release(stream));
  }

 private:
  static constexpr uint32_t kLeastCapacity = 2 * kLanes;
  static constexpr uint32_t kMostCapacity = 1 << 20;
  static constexpr uint32_t kSendersOfAReceiver = 48;  // More would only wait for it.
  static constexpr uint32_t kMostClusterBlocks = 16;
  static constexpr size_t kLineBytes = 128;

  static std::string piece(const char* words) { return words; }
  template <class Number>
  static std::string piece(Number number) {
    return std::to_string(number);
  }
  template <class... Pieces>
  static std::string text(Pieces... pieces) {
    return (piece(pieces) + ...);
  }

  bool succeeds(const char* step, cudaError_t error) {
    return error == cudaSuccess ||
           refuse(text(step, " failed: ", cudaGetErrorString(error)), error);
  }

  bool ask(int& value, cudaDeviceAttr attribute, int device) {
    return succeeds("asking about the GPU", cudaDeviceGetAttribute(&value, attribute, device));
  }

  size_t ring_bytes() const { return size_t{layout.capacity} * words_ * sizeof(uint32_t); }

  uint32_t usual_capacity() const {
    if (!clustered_) return 4096;
    return std::max(kLeastCapacity, floor_to_power_of_two(room_ / 3 / sizeof(uint32_t) / words_));
  }

  bool count_resident(size_t shared_bytes) {
    int blocks = 0;
    cudaError_t error = cudaSuccess;
    if (clustered_) {
      const cudaLaunchConfig_t config = {
          kMostClusterBlocks, kChannelThreads, shared_bytes, nullptr, nullptr, 0};
      error = cudaFuncSetAttribute(kernel_, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
      if (error == cudaSuccess) {
        error = cudaOccupancyMaxPotentialClusterSize(&blocks, kernel_, &config);
      }
    } else {
      error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel_, kChannelThreads,
                                                            shared_bytes);
      blocks *= sms_;
    }
    resident_ = blocks;
    return succeeds("finding how many blocks can be resident", error);
  }

  const void* kernel_;
  bool clustered_;
  uint32_t words_;
  Names names_;
  LaunchOutcome& outcome_;
  int sms_ = 0;
  uint32_t resident_ = 0;
  size_t room_ = 0;  // For dynamic shared memory.
  size_t shared_bytes_ = 0;
  size_t cleared_bytes_ = 0;
};

/// Keeps a parameter from taking part in deduction.
template <class T>
using Exactly = std::enable_if_t<true, T>;

}  // namespace messaging
}  // namespace warpwise
