// CUDA's device runtime: what a running grid asks of its GPU, above all to launch other grids.

#include <algorithm>
#include <cstring>
#include <list>
#include <utility>

#include "base/bits.h"
#include "device/child_work.h"
#include "device/internal_buffer.h"
#include "device/node.h"
#include "device/runtime_stubs.h"

namespace warpwise::device {
namespace {

struct ErrorText {
  Status status;
  std::string_view name;
  std::string_view words;
};

/// The errors that these calls give.
constexpr auto kErrorTexts = std::to_array<ErrorText>({
    {Status::kSuccess, "cudaSuccess", "no error"},
    {Status::kInvalidValue, "cudaErrorInvalidValue", "invalid argument"},
    {Status::kOutOfMemory, "cudaErrorMemoryAllocation", "out of memory"},
    {Status::kInvalidConfiguration, "cudaErrorInvalidConfiguration",
     "invalid configuration argument"},
    {Status::kInvalidPitch, "cudaErrorInvalidPitchValue", "invalid pitch argument"},
    {Status::kInvalidDirection, "cudaErrorInvalidMemcpyDirection",
     "invalid copy direction for memcpy"},
    {Status::kTooManyPendingLaunches, "cudaErrorLaunchPendingCountExceeded",
     "launch pending count exceeded"},
    {Status::kInvalidKernel, "cudaErrorInvalidDeviceFunction", "invalid device function"},
    {Status::kUnsupportedLimit, "cudaErrorUnsupportedLimit", "unsupported limit"},
    {Status::kInvalidHandle, "cudaErrorInvalidResourceHandle", "invalid resource handle"},
    {Status::kOutOfResources, "cudaErrorLaunchOutOfResources",
     "too many resources requested for launch"},
    {Status::kInvalidClusterSize, "cudaErrorInvalidClusterSize", "invalid cluster size"},
});

constexpr uint64_t kNonBlockingFlag = 1;
constexpr uint64_t kUntimedEventFlag = 2;
constexpr uint64_t kParameterAlignment = 64;
constexpr uint64_t kScratchChunkBytes = uint64_t{64} << 10;  // More than any kernel's parameters.

LaunchShape shape_in(std::span<const uint64_t> arguments) {
  const auto size_at = [&](size_t index) {
    return Dim3{static_cast<uint32_t>(arguments[index]),
                static_cast<uint32_t>(arguments[index] >> 32),
                static_cast<uint32_t>(arguments[index + 1])};
  };
  return {size_at(0), size_at(2), arguments[4]};
}

Place rows_at(uint64_t address, uint64_t pitch, const Extent& extent) {
  return {address, pitch, pitch * extent.height};
}

}  // namespace

/// A launch that has called the device runtime. It is used with the lock.
class Device::State::ParentGrid {
 public:
  ParentGrid(State& state, const Launch& launch)
      : state_(state),
        module_(launch.module),
        name_(launch.kernel->name),
        stream_{launch.stream, {.priority = launch.grid.priority}} {}

  exec::RuntimeAnswer answer(const exec::RuntimeCall& call) {
    const Thread thread{call.block, call.thread};
    const auto function = static_cast<RuntimeFunction>(call.function);
    if (function == RuntimeFunction::kGetLastError ||
        function == RuntimeFunction::kPeekAtLastError) {
      const auto last = last_errors_.find(thread);
      if (last == last_errors_.end()) return {};
      const uint32_t error = last->second;
      if (function == RuntimeFunction::kGetLastError) last_errors_.erase(last);
      return {.error = error};
    }
    try {
      return {.value = perform(function, call)};
    } catch (const Refusal& refusal) {
      if (!std::exchange(warned_, true)) {
        state_.observer.warning(
            text("a call of the device runtime in {} failed: {}", name_, refusal.what()));
      }
      return {.error = last_errors_[thread] = static_cast<uint32_t>(refusal.status())};
    }
  }

  void start_children(uint64_t ticket, double start_ns) && {
    const auto schedule = [&](Work work, const std::shared_ptr<Stream>& lane, Frontier after) {
      if (auto* launch = std::get_if<Launch>(&work)) state_.admit(*launch, stream_);
      return state_.queue.add(std::move(work), lane, std::move(after), ticket);
    };
    state_.queue.prolong(ticket, std::move(children_).schedule(state_.ordinal, start_ns, schedule));
  }

 private:
  using Thread = std::pair<uint64_t, uint32_t>;

  /// Parameters that a thread is filling in.
  struct Buffer {
    uint64_t bytes = 0;
    uint64_t function = 0;  // With the shape, unless those come with the launch.
    LaunchShape shape;
  };

  uint64_t perform(RuntimeFunction function, const exec::RuntimeCall& call) {
    using enum RuntimeFunction;
    const auto& at = call.arguments;
    const auto stream = [&](size_t index) { return ChildWork::StreamName{at[index], call.block}; };
    switch (function) {
      case kGetErrorString: return error_text(at[0], &ErrorText::words);
      case kGetErrorName: return error_text(at[0], &ErrorText::name);
      case kGetDevice: return state_.ordinal;
      case kGetDeviceCount: return state_.node.states.size();
      case kGetLimit: return limit(at[1]);
      case kMalloc: return allocate(at[1]);
      case kOccupancy: return occupancy(at[1], static_cast<uint32_t>(at[2]), at[3]);
      case kCreateStream:
        require(at[1] == kNonBlockingFlag, "a kernel's streams need cudaStreamNonBlocking");
        return children_.create_stream();
      case kCreateEvent:
        require((at[1] & kUntimedEventFlag) != 0, "a kernel's events need cudaEventDisableTiming");
        return children_.create_event();
      case kGetPlainBuffer: return open_buffer({.bytes = at[1]});
      case kGetBuffer:
        return open_buffer({state_.kernel(kernel_at(at[0])).program->parameter_bytes, at[0],
                            shape_in(std::span(at).subspan(1))});
      case kFree: require(state_.heap.release(at[0]), "cudaFree's pointer is not in use"); break;
      case kDestroyStream: children_.destroy_stream(at[0]); break;
      case kDestroyEvent: children_.destroy_event(at[0]); break;
      case kRecordEvent: children_.record(at[0], stream(1)); break;
      case kAwaitEvent: children_.await(at[1], stream(0)); break;
      case kCopy: copy(at[0], at[2], at[1], at[2], {at[2]}, at[3], stream(4)); break;
      case kCopy2D: copy(at[0], at[1], at[2], at[3], {at[4], at[5]}, at[6], stream(7)); break;
      case kFill: fill(at[0], at[2], at[1], {at[2]}, stream(3)); break;
      case kFill2D: fill(at[0], at[1], at[2], {at[3], at[4]}, stream(5)); break;
      case kLaunch: launch(close_buffer(at[0]), at[0], stream(1)); break;
      case kLaunchPlain:
        launch(
            {at[1] != 0 ? close_buffer(at[1]).bytes : 0, at[0], shape_in(std::span(at).subspan(2))},
            at[1], stream(7));
        break;
      case kGetLastError:
      case kPeekAtLastError: break;
    }
    return 0;
  }

  static void require(bool holds, std::string_view problem) {
    if (!holds) refuse(Status::kInvalidValue, "{}", problem);
  }

  uint64_t limit(uint64_t which) {
    if (which >= state_.limits.size())
      refuse(Status::kUnsupportedLimit, "there is no limit {}", which);
    return state_.limits[which];
  }

  uint64_t allocate(uint64_t bytes) {
    const uint64_t capacity = state_.limit(Limit::kHeapBytes);
    const uint64_t address = state_.heap.allocate(bytes, state_.memory, capacity);
    if (address != 0) return address;
    refuse(Status::kOutOfMemory,
           "cudaMalloc finds no {} bytes in a heap of {}. Raise "
           "cudaLimitMallocHeapSize",
           bytes, capacity);
  }

  Symbol kernel_at(uint64_t address) {
    const ptx::Function* function = state_.module(module_).function_at(address);
    if (function == nullptr || !function->is_kernel) {
      refuse(Status::kInvalidKernel, "{:#x} is not a kernel of its module", address);
    }
    return {module_, function->name};
  }

  uint64_t occupancy(uint64_t function, uint32_t threads, uint64_t dynamic_shared_bytes) {
    const Kernel& kernel = state_.kernel(kernel_at(function));
    return device::blocks_per_sm(kernel, threads, dynamic_shared_bytes,
                                 kernel.preferred_carveout_percent, state_.options.gpu);
  }

  /// Device memory that lasts as long as the grid runs.
  uint64_t scratch(uint64_t bytes) {
    require(bytes <= kScratchChunkBytes, "no kernel has so many bytes of parameters");
    const uint64_t size = round_up(std::max<uint64_t>(bytes, 1), kParameterAlignment);
    if (size > scratch_left_) {
      chunks_.emplace_back(kScratchChunkBytes, state_.memory, "the parameters of child grids");
      scratch_left_ = kScratchChunkBytes;
    }
    scratch_left_ -= size;
    return chunks_.back().address() + scratch_left_;
  }

  uint64_t error_text(uint64_t error, std::string_view ErrorText::*part) {
    const auto* row =
        std::ranges::find(kErrorTexts, static_cast<Status>(error), &ErrorText::status);
    const std::string_view found =
        row != kErrorTexts.end() ? row->*part : "unrecognized error code";
    const auto [entry, added] = texts_.try_emplace(found);
    if (added) {
      entry->second = scratch(found.size() + 1);
      std::memcpy(exec::host_pointer(entry->second), found.data(), found.size());
    }
    return entry->second;
  }

  uint64_t open_buffer(const Buffer& buffer) {
    const uint64_t address = scratch(buffer.bytes);
    buffers_[address] = buffer;
    return address;
  }

  Buffer close_buffer(uint64_t address) {
    const auto buffer = buffers_.extract(address);
    require(!buffer.empty(), "a launch's parameters are not in a buffer that is in use");
    return buffer.mapped();
  }

  void launch(const Buffer& buffer, uint64_t address, ChildWork::StreamName stream) {
    Launch child = state_.prepare(kernel_at(buffer.function), buffer.shape);
    const uint32_t bytes = child.kernel->program->parameter_bytes;
    require(bytes <= buffer.bytes, "a launch's buffer is smaller than its kernel's parameters");
    child.grid.parameters.assign(exec::host_pointer(address), exec::host_pointer(address + bytes));
    children_.add(std::move(child), stream);
  }

  /// Unlike the host's copies, these may use the heap.
  void require_allocated(const Place& place, const Extent& extent) const {
    if (place.row_pitch < extent.width) {
      refuse(Status::kInvalidPitch, "rows of {} bytes do not fit in a pitch of {}", extent.width,
             place.row_pitch);
    }
    const Allocation* allocation = state_.memory.find(place.address);
    const __uint128_t span = __uint128_t{extent.height - 1} * place.row_pitch + extent.width;
    require(allocation != nullptr && span <= allocation->end() - place.address,
            "a copy or a fill must lie within one allocation of global memory");
  }

  void copy(uint64_t to, uint64_t to_pitch, uint64_t from, uint64_t from_pitch,
            const Extent& extent, uint64_t direction, ChildWork::StreamName stream) {
    if (direction != static_cast<uint64_t>(Direction::kDeviceToDevice) &&
        direction != static_cast<uint64_t>(Direction::kInferred)) {
      refuse(Status::kInvalidDirection, "a kernel can only copy from device to device");
    }
    if (extent.empty()) return;
    const Copy asked{rows_at(to, to_pitch, extent), rows_at(from, from_pitch, extent), extent,
                     Direction::kDeviceToDevice};
    require_allocated(asked.to, extent);
    require_allocated(asked.from, extent);
    children_.add(CheckedCopy{asked}, stream);
  }

  void fill(uint64_t to, uint64_t pitch, uint64_t value, const Extent& extent,
            ChildWork::StreamName stream) {
    if (extent.empty()) return;
    const Fill asked{rows_at(to, pitch, extent), extent, static_cast<uint8_t>(value)};
    require_allocated(asked.to, extent);
    children_.add(asked, stream);
  }

  State& state_;
  ModuleId module_;
  std::string name_;
  StreamEntry stream_;  // Its children are reported in its own stream, and have its priority.
  ChildWork children_;
  std::map<Thread, uint32_t> last_errors_;
  std::map<uint64_t, Buffer> buffers_;
  std::map<std::string_view, uint64_t> texts_;
  std::list<InternalBuffer> chunks_;
  uint64_t scratch_left_ = 0;
  bool warned_ = false;
};

exec::RuntimeAnswer Device::State::call_runtime(const Launch& launch, uint64_t ticket,
                                                const exec::RuntimeCall& call) {
  const Lock lock = queue.lock();
  std::shared_ptr<ParentGrid>& parent = parents_[ticket];
  if (!parent) parent = std::make_shared<ParentGrid>(*this, launch);
  return parent->answer(call);
}

void Device::State::start_children(const KernelRunner::Ended& ended) {
  const auto parent = parents_.extract(ended.ticket);
  if (parent.empty() || ended.record.result.outcome != exec::Outcome::kCompleted) return;
  std::move(*parent.mapped()).start_children(ended.ticket, ended.record.end_ns);
}

}  // namespace warpwise::device
