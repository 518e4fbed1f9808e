// Managed memory. It never migrates, so hints are checked, can be read back, and change nothing.

#include <algorithm>
#include <span>

#include "base/bits.h"
#include "cuda/runtime/batches.h"
#include "cuda/runtime/call.h"
#include "cuda/runtime/managed_hints.h"

namespace warpwise::cuda {
namespace {

using Hints = ManagedHints::Hints;

constexpr uint64_t kHostPageBytes = 4096;

/// Never destroyed, since programs call CUDA from exit handlers.
ManagedHints& managed_hints() {
  static auto* const instance = new ManagedHints;
  return *instance;
}

device::Allocation managed_at(const void* pointer, size_t bytes) {
  const auto allocation = the_device().allocation_at(number(pointer));
  if (!allocation || allocation->kind != device::MemoryKind::kManaged ||
      bytes > allocation->end() - number(pointer)) {
    refuse(Status::kInvalidValue, "the {} bytes are not within one managed allocation", bytes);
  }
  return *allocation;
}

/// The pages that the bytes touch, as far as they are their allocation's.
ManagedHints::Range managed_pages(const void* pointer, size_t bytes) {
  const device::Allocation allocation = managed_at(pointer, bytes);
  const uint64_t address = number(pointer);
  return {std::max(address / kHostPageBytes * kHostPageBytes, allocation.address),
          std::min(round_up(address + bytes, kHostPageBytes), allocation.end())};
}

/// The host is one NUMA node.
cudaMemLocation checked_location(cudaMemLocation location) {
  check_range("the location's type", location.type, cudaMemLocationTypeDevice,
              cudaMemLocationTypeHostNumaCurrent);
  switch (location.type) {
    case cudaMemLocationTypeDevice: check_device(location.id); return location;
    case cudaMemLocationTypeHost: return {location.type, cudaCpuDeviceId};
    case cudaMemLocationTypeHostNuma:
      check_range("the NUMA node", location.id, 0, INT32_MAX);
      return location;
    default: return {cudaMemLocationTypeHostNuma, 0};
  }
}

int processor_at(cudaMemLocation location) {
  return location.type == cudaMemLocationTypeHostNuma ? cudaCpuDeviceId : location.id;
}

void follow_advice(Hints& hints, cudaMemoryAdvise advice, cudaMemLocation location) {
  switch (advice) {
    case cudaMemAdviseSetReadMostly: hints.read_mostly = true; return;
    case cudaMemAdviseUnsetReadMostly: hints.read_mostly = false; return;
    case cudaMemAdviseSetPreferredLocation: hints.preferred = location; return;
    case cudaMemAdviseUnsetPreferredLocation: hints.preferred = Hints{}.preferred; return;
    case cudaMemAdviseSetAccessedBy: hints.accessed_by.insert(location.id); return;
    case cudaMemAdviseUnsetAccessedBy: hints.accessed_by.erase(location.id); return;
  }
}

void prefetch_managed(const void* pointer, size_t bytes, cudaMemLocation location) {
  const cudaMemLocation to = checked_location(location);
  managed_hints().change(managed_pages(pointer, bytes),
                         [&](Hints& hints) { hints.prefetched = to; });
}

int hint_of(const Hints& hints, cudaMemRangeAttribute attribute) {
  switch (attribute) {
    case cudaMemRangeAttributeReadMostly: return hints.read_mostly;
    case cudaMemRangeAttributePreferredLocation: return processor_at(hints.preferred);
    case cudaMemRangeAttributePreferredLocationType: return hints.preferred.type;
    case cudaMemRangeAttributePreferredLocationId: return hints.preferred.id;
    case cudaMemRangeAttributeLastPrefetchLocation: return processor_at(hints.prefetched);
    case cudaMemRangeAttributeLastPrefetchLocationType: return hints.prefetched.type;
    case cudaMemRangeAttributeLastPrefetchLocationId: return hints.prefetched.id;
    default:
      refuse(Status::kInvalidValue, "a range has no attribute {}", static_cast<int>(attribute));
  }
}

void read_hint(void* data, size_t data_bytes, cudaMemRangeAttribute attribute, const void* pointer,
               size_t bytes) {
  const bool is_list = attribute == cudaMemRangeAttributeAccessedBy;
  if (bytes == 0) refuse(Status::kInvalidValue, "the range is empty");
  if (data_bytes == 0 || data_bytes % sizeof(int) != 0 || (!is_list && data_bytes != sizeof(int))) {
    refuse(Status::kInvalidValue, "the attribute takes {}4 bytes, not {}",
           is_list ? "a multiple of " : "", data_bytes);
  }
  const Hints hints = managed_hints().common_to(managed_pages(pointer, bytes));
  const std::span words(&at(static_cast<int*>(data)), data_bytes / sizeof(int));
  std::ranges::fill(words, is_list ? cudaInvalidDeviceId : hint_of(hints, attribute));
  if (!is_list) return;
  std::copy_n(hints.accessed_by.begin(), std::min(words.size(), hints.accessed_by.size()),
              words.begin());
}

cudaError_t prefetch_batch(const char* name, void** pointers, size_t* sizes, size_t count,
                           cudaMemLocation* locations, size_t* starts, size_t location_count,
                           uint64_t flags, cudaStream_t stream) {
  return call(name, [&] {
    check_flags(flags, 0);
    stream_for_batch(stream, count);
    const std::vector<size_t> chosen = spread_over_batch(starts, location_count, count);
    for (size_t index = 0; index < count; ++index) {
      prefetch_managed((&at(pointers))[index], (&at(sizes))[index],
                       (&at(locations))[chosen[index]]);
    }
  });
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned flags) {
  return call(__func__, [&] {
    at(pointer) = nullptr;
    check_range("the flags' value", flags, cudaMemAttachGlobal, cudaMemAttachHost);
    if (bytes == 0) refuse(Status::kInvalidValue, "managed memory cannot have 0 bytes");
    const uint64_t address = the_device().allocate(bytes, warpwise::device::MemoryKind::kManaged);
    managed_hints().forget({address, address + bytes});
    *pointer = as_pointer(address);
  });
}

cudaError_t cudaMemAdvise(const void* pointer, size_t bytes, cudaMemoryAdvise advice,
                          cudaMemLocation location) {
  return call(__func__, [&] {
    check_range("the advice", advice, cudaMemAdviseSetReadMostly, cudaMemAdviseUnsetAccessedBy);
    const bool names_processor = advice >= cudaMemAdviseSetAccessedBy;
    if (names_processor) {
      check_range("the location's type", location.type, cudaMemLocationTypeDevice,
                  cudaMemLocationTypeHost);
    }
    if (names_processor || advice == cudaMemAdviseSetPreferredLocation) {
      location = checked_location(location);
    }
    managed_hints().change(managed_pages(pointer, bytes),
                           [&](Hints& hints) { follow_advice(hints, advice, location); });
  });
}

cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t bytes, cudaMemLocation location,
                                 unsigned flags, cudaStream_t stream) {
  return call(__func__, [&] {
    check_flags(flags, 0);
    the_device().stream_options(stream_of(stream));
    prefetch_managed(pointer, bytes, location);
  });
}

cudaError_t cudaMemPrefetchBatchAsync(void** pointers, size_t* sizes, size_t count,
                                      cudaMemLocation* locations, size_t* starts,
                                      size_t location_count, unsigned long long flags,
                                      cudaStream_t stream) {
  return prefetch_batch(__func__, pointers, sizes, count, locations, starts, location_count, flags,
                        stream);
}

// Discarded memory may hold anything, and here it keeps what it had.

cudaError_t cudaMemDiscardAndPrefetchBatchAsync(void** pointers, size_t* sizes, size_t count,
                                                cudaMemLocation* locations, size_t* starts,
                                                size_t location_count, unsigned long long flags,
                                                cudaStream_t stream) {
  return prefetch_batch(__func__, pointers, sizes, count, locations, starts, location_count, flags,
                        stream);
}

cudaError_t cudaMemDiscardBatchAsync(void** pointers, size_t* sizes, size_t count,
                                     unsigned long long flags, cudaStream_t stream) {
  return call(__func__, [&] {
    check_flags(flags, 0);
    stream_for_batch(stream, count);
    for (size_t index = 0; index < count; ++index) {
      managed_at((&at(pointers))[index], (&at(sizes))[index]);
    }
  });
}

cudaError_t cudaMemRangeGetAttribute(void* data, size_t data_bytes, cudaMemRangeAttribute attribute,
                                     const void* pointer, size_t bytes) {
  return call(__func__, [&] { read_hint(data, data_bytes, attribute, pointer, bytes); });
}

cudaError_t cudaMemRangeGetAttributes(void** data, size_t* data_bytes,
                                      cudaMemRangeAttribute* attributes, size_t count,
                                      const void* pointer, size_t bytes) {
  return call(__func__, [&] {
    check_range("the number of attributes", static_cast<int64_t>(count), 1, INT32_MAX);
    for (size_t index = 0; index < count; ++index) {
      read_hint((&at(data))[index], (&at(data_bytes))[index], (&at(attributes))[index], pointer,
                bytes);
    }
  });
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* pointer, size_t bytes,
                                     unsigned flags) {
  return call(__func__, [&] {
    the_device().stream_options(stream_of(stream));
    if (flags != cudaMemAttachSingle) {
      check_range("the flags' value", flags, cudaMemAttachGlobal, cudaMemAttachHost);
    } else if (stream_of(stream) == warpwise::device::StreamId::kLegacy) {
      refuse(Status::kInvalidValue, "cudaMemAttachSingle needs a stream other than the legacy one");
    }
    const uint64_t whole = managed_at(pointer, bytes).bytes;
    if (bytes != 0 && bytes != whole) {
      refuse(Status::kInvalidValue, "the length is {}, and must be 0 or the allocation's {}", bytes,
             whole);
    }
  });
}
