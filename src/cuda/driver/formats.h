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

}  // namespace warpwise::cuda
