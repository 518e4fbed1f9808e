#pragma once

#include "device/texture_source.h"

namespace warpwise::device {

// Each throws a Refusal for what CUDA would refuse.

/// The image of an array, as if it were at address 0.
exec::Image lay_out(const ArrayShape& shape);
uint64_t bytes_of(const exec::Image& array);

exec::Image image_of_memory(const TextureSource& source, const spec::Gpu& gpu);
exec::Image image_of_view(exec::Image array, const ArrayView& view);
void check_sampler(const exec::Sampler& sampler, const exec::Image& image);

}  // namespace warpwise::device
