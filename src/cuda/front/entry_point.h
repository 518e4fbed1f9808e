#pragma once

#include <cuda.h>

#include <cstdint>

namespace warpwise::cuda {

struct EntryPoint {
  void* function = nullptr;
  CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
};

/// The driver's function `name`, with the signature that it had in CUDA `version`. The runtime's
/// flags and statuses have the same numbers as the driver's.
EntryPoint find_entry_point(const char* name, int64_t version, uint64_t flags);

}  // namespace warpwise::cuda
