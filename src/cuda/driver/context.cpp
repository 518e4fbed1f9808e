#include "cuda/driver/context.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

namespace warpwise::cuda {
namespace {

constexpr uint64_t kFirstContextHandle = 0xC0DE;

struct Context {
  CUdevice device = 0;
  bool primary = false;
  unsigned flags = 0;  // Of a created one. The runtime has those of a primary one.
  uint64_t holders = 0;

  bool active() const { return holders != 0 || (primary && runtime_was_called()); }
};

using Owned = std::pair<Resource, uint64_t>;

struct Ownership {
  CUcontext context;
  /// Of memory, whose address can be used again after the runtime has freed it.
  std::optional<device::Allocation> allocation;
};

/// Never destroyed, since programs call CUDA from exit handlers.
struct Contexts {
  std::mutex mutex;
  std::deque<Context> all;  // Destroyed ones too, so that no handle is given out twice.
  std::map<Owned, Ownership> owners;
};

Contexts& contexts() {
  static auto* const instance = new Contexts;
  return *instance;
}

std::atomic<bool> driver_initialised = false;

/// A list with no destructor, for the same reason.
struct ContextStack {
  CUcontext top = nullptr;
  ContextStack* below = nullptr;
};
thread_local ContextStack context_stack;

CUcontext handle_of_context(size_t index) {
  return as_pointer<CUcontext>(kFirstContextHandle + index);
}

/// Gives what `use` returns.
template <typename Use>
auto with_context(CUcontext handle, Use use) {
  const std::scoped_lock lock(contexts().mutex);
  const uint64_t index = number(handle) - kFirstContextHandle;
  if (index >= contexts().all.size()) {
    refuse(status_of(CUDA_ERROR_INVALID_CONTEXT), "there is no such context");
  }
  return use(contexts().all[index]);
}

Context copy_of(CUcontext handle) {
  return with_context(handle, [](const Context& context) { return context; });
}

/// A primary context outlives its holders.
Context existing(CUcontext handle) {
  const Context context = copy_of(handle);
  if (!context.primary && !context.active()) {
    refuse(status_of(CUDA_ERROR_INVALID_CONTEXT), "the context was destroyed");
  }
  return context;
}

void check_context_flags(unsigned flags) {
  check_flags(flags, CU_CTX_FLAGS_MASK);
  if (std::popcount(flags & CU_CTX_SCHED_MASK) > 1) {
    refuse(Status::kInvalidValue, "the flags {:#x} name more than one way to wait", flags);
  }
}

bool is_unchanged(uint64_t address, const Ownership& ownership) {
  if (!ownership.allocation) return true;
  const auto now = the_device().allocation_at(address);
  return now && now->serial == ownership.allocation->serial;
}

void free_memory(const device::Allocation& allocation) {
  const auto release = allocation.kind == device::MemoryKind::kRegistered ? cudaHostUnregister
                       : allocation.on_host()                             ? cudaFreeHost
                                                                          : cudaFree;
  release(as_pointer(allocation.address));
}

/// If the program has freed it through the runtime, this warns and does no harm.
void free_resource(Resource kind, uint64_t handle, const Ownership& ownership) {
  switch (kind) {
    case Resource::kTexture: cudaDestroyTextureObject(handle); return;
    case Resource::kSurface: cudaDestroySurfaceObject(handle); return;
    case Resource::kEvent: cudaEventDestroy(as_pointer<cudaEvent_t>(handle)); return;
    case Resource::kStream: cudaStreamDestroy(as_pointer<cudaStream_t>(handle)); return;
    case Resource::kModule: cudaLibraryUnload(as_pointer<cudaLibrary_t>(handle)); return;
    case Resource::kArray: cudaFreeArray(as_pointer<cudaArray_t>(handle)); return;
    case Resource::kMipmappedArray:
      cudaFreeMipmappedArray(as_pointer<cudaMipmappedArray_t>(handle));
      return;
    case Resource::kMemory:
      if (ownership.allocation && is_unchanged(handle, ownership)) {
        free_memory(*ownership.allocation);
      }
  }
}

std::vector<std::pair<Owned, Ownership>> take_owned(CUcontext context) {
  const std::scoped_lock lock(contexts().mutex);
  std::vector<std::pair<Owned, Ownership>> taken;
  std::erase_if(contexts().owners, [&](const auto& entry) {
    if (entry.second.context == context) taken.emplace_back(entry);
    return entry.second.context == context;
  });
  return taken;
}

bool shares_device(CUcontext handle) {
  return with_context(handle, [](const Context& context) {
    return std::ranges::any_of(contexts().all, [&](const Context& other) {
      return &other != &context && other.device == context.device && other.active();
    });
  });
}

}  // namespace

void initialise() {
  if (driver_initialised.exchange(true)) return;
  // Work that the program never waits for still runs. A forked child has only a copy of it.
  static const pid_t process = getpid();
  static_cast<void>(std::atexit([] {
    if (getpid() == process) driver_call("exit", [] { the_device().finish_work(); });
  }));
}

void check_initialised() {
  if (!driver_initialised && !runtime_was_called()) {
    refuse(status_of(CUDA_ERROR_NOT_INITIALIZED), "the program has not called cuInit");
  }
}

CUcontext top_context() {
  if (runtime_was_called_again()) {
    int device = 0;
    runtime(cudaGetDevice, &device);
    if (context_stack.top == nullptr || copy_of(context_stack.top).device != device) {
      context_stack.top = primary_context(device);
    }
  }
  return context_stack.top;
}

CUcontext current_context() {
  CUcontext context = top_context();
  if (context == nullptr) {
    refuse(status_of(CUDA_ERROR_INVALID_CONTEXT), "this thread has no current context");
  }
  if (!is_active(context)) {
    refuse(status_of(CUDA_ERROR_CONTEXT_IS_DESTROYED),
           "the current context was destroyed, or is a primary one that is not retained");
  }
  return context;
}

void push_context(CUcontext context) {
  const CUdevice device = device_of(context);
  context_stack = {context, top_context() != nullptr ? new ContextStack(context_stack) : nullptr};
  runtime(cudaSetDevice, device);
}

void pop_context() {
  top_context();
  const ContextStack* below = context_stack.below;
  context_stack = below != nullptr ? *below : ContextStack{};
  delete below;
  if (context_stack.top != nullptr) runtime(cudaSetDevice, copy_of(context_stack.top).device);
}

CUdevice device_of(CUcontext context) { return existing(context).device; }

bool is_primary(CUcontext context) { return existing(context).primary; }

uint64_t id_of(CUcontext context) {
  const UsingDevice scope(device_of(context));
  const uint64_t lives = is_primary(context) ? the_device().resets() : 0;
  return (lives << 32) + number(context) - kFirstContextHandle + 1;
}

unsigned flags_of(CUcontext context) {
  if (!is_primary(context)) return existing(context).flags;
  const UsingDevice scope(device_of(context));
  unsigned flags = 0;
  runtime(cudaGetDeviceFlags, &flags);
  return flags & ~unsigned{cudaDeviceMapHost};
}

void set_flags(CUcontext context, unsigned flags) {
  check_context_flags(flags);
  if (!is_primary(context)) return with_context(context, [&](Context& own) { own.flags = flags; });
  const UsingDevice scope(device_of(context));
  runtime(cudaSetDeviceFlags, flags);
}

CUcontext create_context(CUdevice device, unsigned flags) {
  check_device(device);
  check_context_flags(flags);
  const std::scoped_lock lock(contexts().mutex);
  contexts().all.push_back({.device = device, .flags = flags, .holders = 1});
  return handle_of_context(contexts().all.size() - 1);
}

CUcontext primary_context(CUdevice device) {
  check_device(device);
  const std::scoped_lock lock(contexts().mutex);
  std::deque<Context>& all = contexts().all;
  const size_t index = std::ranges::find_if(all,
                                            [&](const Context& context) {
                                              return context.primary && context.device == device;
                                            }) -
                       all.begin();
  if (index == all.size()) all.push_back({.device = device, .primary = true});
  return handle_of_context(index);
}

bool is_active(CUcontext context) { return copy_of(context).active(); }

void hold(CUcontext context) {
  with_context(context, [](Context& held) { ++held.holders; });
}

void let_go(CUcontext context) {
  const bool ended = with_context(context, [](Context& held) {
    if (held.holders == 0) {
      refuse(status_of(CUDA_ERROR_INVALID_CONTEXT), "the context is not retained");
    }
    --held.holders;
    return !held.active();
  });
  if (ended) end_context(context);
}

void end_context(CUcontext context) {
  const UsingDevice scope(with_context(context, [](Context& ending) {
    if (!ending.primary) ending.holders = 0;
    return ending.device;
  }));
  const bool resets = !shares_device(context);
  if (resets) runtime(cudaDeviceReset);
  for (const auto& [owned, ownership] : take_owned(context)) {
    // A reset keeps modules, for the sake of the runtime's.
    if (owned.first == Resource::kModule || (!resets && the_device().fault() == Status::kSuccess)) {
      free_resource(owned.first, owned.second, ownership);
    }
  }
}

void own(Resource kind, uint64_t handle) {
  Ownership ownership{current_context()};
  if (kind == Resource::kMemory) ownership.allocation = the_device().allocation_at(handle);
  const std::scoped_lock lock(contexts().mutex);
  contexts().owners.insert_or_assign({kind, handle}, ownership);
}

void disown(Resource kind, uint64_t handle) {
  const std::scoped_lock lock(contexts().mutex);
  contexts().owners.erase({kind, handle});
}

std::optional<CUcontext> owner_of(Resource kind, uint64_t handle) {
  std::unique_lock lock(contexts().mutex);
  const auto found = contexts().owners.find({kind, handle});
  if (found == contexts().owners.end()) return std::nullopt;
  const Ownership ownership = found->second;
  lock.unlock();
  return is_unchanged(handle, ownership) ? std::optional(ownership.context) : std::nullopt;
}

CUcontext context_of(CUstream stream) {
  if (number(stream) <= number(CU_STREAM_PER_THREAD)) return current_context();
  int device = 0;
  runtime(cudaStreamGetDevice, stream, &device);
  return owner_of(Resource::kStream, number(stream)).value_or(primary_context(device));
}

void check_event_in(CUcontext context, CUevent event) {
  if (owner_of(Resource::kEvent, number(event)).value_or(context) != context) {
    refuse(Status::kInvalidHandle, "the event belongs to another context");
  }
}

UsingDevice::UsingDevice(CUdevice device) {
  runtime(cudaGetDevice, &outer_);
  runtime(cudaSetDevice, device);
}

UsingDevice::~UsingDevice() { cudaSetDevice(outer_); }

}  // namespace warpwise::cuda
