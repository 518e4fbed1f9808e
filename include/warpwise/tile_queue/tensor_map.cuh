// The tensor map by which one copy brings a window of many rows.

#pragma once

#include <cuda.h>

#include <cstring>

#include "plan.cuh"

namespace warpwise::detail {

using EncodeTiled = decltype(&cuTensorMapEncodeTiled);

/// Through the runtime, so that programs need no -lcuda. Null if the driver has none.
inline EncodeTiled tensor_map_encoder() {
  static const EncodeTiled encode = [] {
    constexpr unsigned kFirstVersion = 12000;
    void* function = nullptr;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, kFirstVersion,
                                     cudaEnableDefault, nullptr);
    return reinterpret_cast<EncodeTiled>(function);
  }();
  return encode;
}

/// Dimension 0 is a row, or a piece of one; 1 counts the pieces; 2 counts the rows.
inline bool encode(TensorMap& map, const Source& source, uint32_t element_bytes,
                   uint64_t piece_bytes, uint32_t box_piece_bytes) {
  const EncodeTiled encoder = tensor_map_encoder();
  if (encoder == nullptr) return false;
  const CUtensorMapDataType type = element_bytes == 8   ? CU_TENSOR_MAP_DATA_TYPE_UINT64
                                   : element_bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                   : element_bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                                        : CU_TENSOR_MAP_DATA_TYPE_UINT8;
  const cuuint64_t sizes[] = {piece_bytes / element_bytes, source.width / piece_bytes, source.rows};
  const cuuint64_t strides[] = {round_up(piece_bytes, kChunkBytes), source.pitch};
  const cuuint32_t box[] = {box_piece_bytes / element_bytes, source.stride / box_piece_bytes,
                            source.window_rows};
  const cuuint32_t every_element[] = {1, 1, 1};
  CUtensorMap encoded;
  if (encoder(&encoded, type, 3, const_cast<char*>(source.data), sizes, strides, box, every_element,
              CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
              CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS) {
    return false;
  }
  std::memcpy(&map, &encoded, sizeof map);
  return true;
}

/// Windows are `step_bytes` apart along a row. A box is as wide as a slot's stride, so it also
/// fetches the padding. No boxes are returned if a map cannot describe them.
inline Boxes map_boxes(TensorMap& map, const Source& source, uint32_t step_bytes,
                       uint32_t halo_bytes) {
  if (!source.aligned || source.width == 0 || source.rows == 0) return {};

  // The widest elements make the widest box. Coordinates are signed 32-bit numbers.
  uint32_t element_bytes = 8;
  while (source.width % element_bytes != 0) element_bytes /= 2;
  if (source.stride <= kMaxBoxSide * element_bytes) {
    const bool reaches = (source.width + source.stride) / element_bytes <= INT32_MAX;
    if (!reaches || !encode(map, source, element_bytes, source.width, source.stride)) return {};
    return {UINT32_MAX, step_bytes / element_bytes, halo_bytes / element_bytes, 0};
  }

  // The map leaves out a row's last piece if it is short, since it would reach past the row's end.
  if (source.stride != step_bytes || step_bytes % kBoxRowBytes != 0 ||
      source.width < kBoxRowBytes || !encode(map, source, 8, kBoxRowBytes, kBoxRowBytes)) {
    return {};
  }
  const uint32_t whole_windows = static_cast<uint32_t>(source.width / step_bytes);
  return {source.width % kBoxRowBytes == 0 ? UINT32_MAX : whole_windows, 0, 0,
          step_bytes / kBoxRowBytes};
}

}  // namespace warpwise::detail
