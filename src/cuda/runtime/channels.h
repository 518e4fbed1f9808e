#pragma once

#include <cuda_runtime_api.h>

#include "device/texture_source.h"

namespace warpwise::cuda {

/// Throws a Refusal for channels that no texture can have.
exec::TexelFormat format_of(const cudaChannelFormatDesc& channels);
cudaChannelFormatDesc channels_of(exec::TexelFormat format);

/// cudaResViewFormatNone has none.
std::optional<exec::TexelFormat> format_of(cudaResourceViewFormat view);
cudaResourceViewFormat view_format_of(std::optional<exec::TexelFormat> format);

inline device::ArrayId array_id(const void* array) {
  return device::ArrayId{reinterpret_cast<uint64_t>(array)};
}

}  // namespace warpwise::cuda
