#include "timing/tensor_rates.h"

#include <algorithm>

namespace warpwise::timing {
namespace {

double tensor_rate(const spec::Gpu::Tensor& tensor, const lower::Product& product) {
  using enum lower::Element;
  const double of_halves = product.d == kF16 ? tensor.f16_rate : tensor.mixed_rate;
  switch (product.a) {
    case kF16:
    case kBf16: return of_halves;
    case kTf32: return tensor.tf32_rate;
    case kE4m3:
    case kE5m2: return tensor.mma_widens_fp8 && !product.by_warpgroup ? of_halves : 2 * of_halves;
    case kF64: return tensor.f64_rate;
    case kS4:
    case kU4: return tensor.int4_rate;
    case kB1: return tensor.b1_rate;
    default: return tensor.int8_rate;
  }
}

}  // namespace

double peak_tensor_cycles(const spec::Gpu& gpu, const lower::Product& product) {
  return product.multiply_adds() / tensor_rate(gpu.tensor, product) / (product.sparse ? 2 : 1);
}

double tensor_cycles(const spec::Gpu& gpu, const lower::Product& product) {
  double cycles = peak_tensor_cycles(gpu, product);
  if (product.a != lower::Element::kF64) {
    cycles /= product.by_warpgroup ? gpu.tensor.wgmma_efficiency : gpu.tensor.mma_efficiency;
  }
  return std::max<double>(cycles, gpu.pipeline(spec::Pipe::kTensor).interval);
}

// A tile is 128 bytes, which every layout spreads over all the banks. The warps share B.
uint32_t shared_passes(const lower::Product& product) {
  const uint32_t of_a = lower::kWarpgroupWarps * product.row_tiles() * product.stored_depth_tiles();
  return product.column_tiles() * product.depth_tiles() + (product.a_in_shared ? of_a : 0);
}

}  // namespace warpwise::timing
