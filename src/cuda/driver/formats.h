#pragma once

#include "cuda/driver/call.h"

namespace warpwise::cuda {

/// A texel, as the driver describes it.
struct ArrayFormat {
  CUarray_format format;
  unsigned channels;
};

cudaChannelFormatDesc channels_for(ArrayFormat texel);
ArrayFormat format_for(const cudaChannelFormatDesc& channels);
size_t texel_bytes_of(cudaArray_t array);

}  // namespace warpwise::cuda
