#include <algorithm>
#include <array>
#include <cstring>

#include "cuda/driver/call.h"
#include "exec/tensor/map_rules.h"

namespace warpwise::cuda {
namespace {

using exec::TensorMap;
using enum TensorMap::Type;

constexpr uint64_t kMaxTensorSize = uint64_t{1} << 32;

/// In the order of CUtensorMapDataType, which is not PTX's.
constexpr std::array kDriverTypes = {kU8,  kU16, kU32,  kS32,        kU64,  kS64,        kF16,
                                     kF32, kF64, kBf16, kF32Flushed, kTf32, kTf32Flushed};

/// The values past `last` and up to `last_known` came with compute capability 10.0.
void check_choice(const char* what, unsigned value, unsigned last, unsigned last_known) {
  check_range(what, value, 0, last_known);
  if (value <= last) return;
  refuse(the_device().gpu().compute.major < 10 ? Status::kInvalidValue : Status::kNotSupported,
         "{} is {}, which needs compute capability 10.0", what, value);
}

void check_place(const CUtensorMap* place) {
  const uint64_t excess = number(place) % exec::kTensorMapAlignment;
  if (place == nullptr) refuse(Status::kInvalidValue, "tensorMap is a null pointer");
  if (excess != 0) {
    refuse(Status::kInvalidValue,
           "tensorMap is {} bytes past a multiple of {}, and must be aligned to that", excess,
           exec::kTensorMapAlignment);
  }
}

/// Leaves `place` as it was if the map breaks a rule.
void store_checked(const TensorMap& map, void* place) {
  if (const auto rule = exec::broken_rule(map)) refuse(Status::kInvalidValue, "{}", *rule);
  std::memcpy(place, &map, sizeof map);
}

template <typename T>
const T* array_argument(const char* name, const T* array) {
  if (array == nullptr) refuse(Status::kInvalidValue, "{} is a null pointer", name);
  return array;
}

/// The arguments that both kinds of map have.
struct TensorArguments {
  CUtensorMapDataType type;
  cuuint32_t rank;
  void* address;
  const cuuint64_t* sizes;
  const cuuint64_t* strides;
  const cuuint32_t* steps;
  CUtensorMapInterleave interleave;
  CUtensorMapSwizzle swizzle;
  CUtensorMapL2promotion promotion;
  CUtensorMapFloatOOBfill fill;
};

/// With no box yet.
TensorMap map_of(const TensorArguments& tensor, unsigned least_rank) {
  check_choice("tensorDataType", tensor.type, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ,
               CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B);
  check_range("tensorRank", tensor.rank, least_rank, lower::kMaxTensorRank);
  check_range("interleave", tensor.interleave, 0, CU_TENSOR_MAP_INTERLEAVE_32B);
  check_choice("swizzle", tensor.swizzle, CU_TENSOR_MAP_SWIZZLE_128B,
               CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B);
  check_range("l2Promotion", tensor.promotion, 0, CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
  check_range("oobFill", tensor.fill, 0, CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA);

  TensorMap map{.address = number(tensor.address),
                .last_dimension = tensor.rank - 1,
                .type = kDriverTypes[tensor.type],
                .interleave = static_cast<TensorMap::Interleave>(tensor.interleave),
                .swizzle = static_cast<TensorMap::Swizzle>(tensor.swizzle),
                .fill = static_cast<TensorMap::Fill>(tensor.fill)};
  for (unsigned index = 0; index < tensor.rank; ++index) {
    const uint64_t size = array_argument("globalDim", tensor.sizes)[index];
    if (size == 0 || size > kMaxTensorSize) {
      refuse(Status::kInvalidValue, "globalDim[{}] is {}, and must be from 1 to 2^32", index, size);
    }
    map.last_index[index] = static_cast<uint32_t>(size - 1);
    if (index > 0) {
      map.strides[index - 1] = array_argument("globalStrides", tensor.strides)[index - 1];
    }
    map.steps[index] = array_argument("elementStrides", tensor.steps)[index];
  }
  return map;
}

uint16_t pack_corner(const char* name, const int* corner, unsigned rank) {
  const unsigned bits = lower::pixel_field_bits(rank);
  const int limit = 1 << (bits - 1);
  uint32_t packed = 0;
  for (unsigned index = 0; index < rank - 2; ++index) {
    const int offset = array_argument(name, corner)[index];
    if (offset < -limit || offset >= limit) {
      refuse(Status::kInvalidValue, "{}[{}] is {}, and must be from {} to {} for a rank of {}",
             name, index, offset, -limit, limit - 1, rank);
    }
    packed |= static_cast<uint32_t>(offset) % (1U << bits) << (bits * index);
  }
  return static_cast<uint16_t>(packed);
}

/// A GPU with no TMA answers as the driver does. That is no failing of warpwise's, so the run goes
/// on.
template <typename Body>
CUresult tensor_map_call(const char* name, Body body) {
  bool has_tma = true;
  const CUresult result = driver_call(name, [&] {
    const spec::Gpu& gpu = the_device().gpu();
    has_tma = gpu.compute.major >= 9;
    if (has_tma) return body();
    the_device().warn(text("{} failed: it needs compute capability 9.0, and the {} has {}.{}", name,
                           gpu.name, gpu.compute.major, gpu.compute.minor));
  });
  return has_tma ? result : CUDA_ERROR_NOT_SUPPORTED;
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuTensorMapEncodeTiled(CUtensorMap* place, CUtensorMapDataType type, cuuint32_t rank,
                                void* address, const cuuint64_t* sizes, const cuuint64_t* strides,
                                const cuuint32_t* box, const cuuint32_t* steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return tensor_map_call(__func__, [&] {
    check_place(place);
    TensorMap map = map_of(
        {type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill}, 1);
    std::copy_n(array_argument("boxDim", box), rank, map.box.begin());
    store_checked(map, place);
  });
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap* place, CUtensorMapDataType type, cuuint32_t rank,
                                 void* address, const cuuint64_t* sizes, const cuuint64_t* strides,
                                 const int* lower_corner, const int* upper_corner,
                                 cuuint32_t channels, cuuint32_t pixels, const cuuint32_t* steps,
                                 CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                 CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return tensor_map_call(__func__, [&] {
    check_place(place);
    TensorMap map = map_of(
        {type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill}, 3);
    map.mode = TensorMap::Mode::kIm2col;
    map.box = {channels, pixels};
    map.lower_corner = pack_corner("pixelBoxLowerCorner", lower_corner, rank);
    map.upper_corner = pack_corner("pixelBoxUpperCorner", upper_corner, rank);
    store_checked(map, place);
  });
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* place, void* address) {
  return tensor_map_call(__func__, [&] {
    check_place(place);
    TensorMap map;
    std::memcpy(static_cast<void*>(&map), static_cast<const void*>(place), sizeof map);
    if (!warpwise::exec::is_tensor_map(map)) {
      refuse(Status::kInvalidValue,
             "tensorMap does not come from cuTensorMapEncodeTiled or cuTensorMapEncodeIm2col");
    }
    map.address = number(address);
    store_checked(map, place);
  });
}
