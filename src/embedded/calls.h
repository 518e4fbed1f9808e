#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <optional>

#include "passes/placement/binding.h"

// What the embedded placer asks of CUDA in more than one place. It reaches the driver through the
// runtime, so that a program needs no -lcuda.

namespace warpwise::embedded {

/// Throws an Error that starts with `doing`, unless the call succeeded.
void check(cudaError_t result, const char* doing);

int current_device();
int device_attribute(cudaDeviceAttr attribute, int device);

/// No two contexts of a process have the same, so a reset changes it. Nothing if none is current.
std::optional<uint64_t> current_context_id();

struct Allocation {
  passes::Extent extent;
  std::optional<int> device;  // Nothing for memory on the host.
};

/// Nothing if CUDA does not know the address, or it is in a range that is mapped piece by piece.
std::optional<Allocation> allocation_at(uint64_t address);

inline uint64_t address_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

inline void* pointer_to(uint64_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace warpwise::embedded
