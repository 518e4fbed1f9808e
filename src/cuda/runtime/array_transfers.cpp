// Copies to, from and between CUDA arrays.

#include <algorithm>

#include "cuda/runtime/channels.h"
#include "cuda/runtime/transfers.h"

namespace warpwise::cuda {
namespace {

using device::Copy;
using device::Direction;

/// One end of a copy: a place in an array, or in other memory.
class CopyEnd {
 public:
  explicit CopyEnd(device::Place place) : place_(place) {}
  CopyEnd(const void* pointer, size_t pitch) : place_{number(pointer), pitch} {}

  /// `position.x` counts bytes, unless `in_texels`.
  CopyEnd(cudaArray_const_t array, cudaPos position, bool in_texels = false) : at_(position) {
    const exec::Image image = the_device().array(array_id(array)).image;
    const exec::ImageLevel& level = image.levels[0];
    texel_bytes_ = image.format.bytes();
    place_ = {level.address, level.row_pitch, level.slice_pitch};
    size_ = {uint64_t{level.size[0]} * texel_bytes_, level.size[1], level.size[2]};
    if (in_texels) at_.x = bytes_in(position.x);
  }

  bool is_array() const { return texel_bytes_ != 0; }
  uint32_t texel_bytes() const { return texel_bytes_; }
  /// Too many for any array stay too many.
  uint64_t bytes_in(uint64_t texels) const {
    return std::min<uint64_t>(texels, UINT32_MAX) * texel_bytes_;
  }

  /// Throws a Refusal unless the extent fits here.
  device::Place holding(const device::Extent& extent) const {
    const auto fits = [](uint64_t start, uint64_t count, uint64_t size) {
      return start <= size && count <= size - start;
    };
    if (!is_array()) {
      check_pitch(place_.row_pitch, extent.width, extent.height <= 1);
    } else if (!fits(at_.x, extent.width, size_.width) ||
               !fits(at_.y, extent.height, size_.height) ||
               !fits(at_.z, extent.depth, size_.depth)) {
      refuse(Status::kInvalidValue,
             "{} bytes by {} by {} at ({}, {}, {}) do not fit in an array of {} bytes by {} by {}",
             extent.width, extent.height, extent.depth, at_.x, at_.y, at_.z, size_.width,
             size_.height, size_.depth);
    }
    return {place_.address + at_.x + at_.y * place_.row_pitch + at_.z * place_.slice_pitch,
            place_.row_pitch, place_.slice_pitch};
  }

  // For the calls that take an array as one run of bytes, row after row.

  uint64_t left_in_row() const {
    return is_array() && at_.x < size_.width ? size_.width - at_.x : kMaxPitch;
  }
  bool has_rows_of(uint64_t bytes) const { return !is_array() || bytes == size_.width; }

  device::Place take(const device::Extent& rows) {
    if (!is_array()) place_.row_pitch = rows.width;
    const device::Place taken = holding(rows);
    at_.x += rows.width * rows.height;
    if (is_array()) at_ = {at_.x % size_.width, at_.y + at_.x / size_.width, 0};
    return taken;
  }

 private:
  device::Place place_;
  device::Extent size_;
  cudaPos at_{};
  uint32_t texel_bytes_ = 0;
};

Direction direction_between(const CopyEnd& to, const CopyEnd& from, cudaMemcpyKind kind) {
  const Direction direction = direction_of(kind);
  if (direction == Direction::kHostToHost || (to.is_array() && direction == Direction::kToHost) ||
      (from.is_array() && direction == Direction::kToDevice)) {
    refuse(Status::kInvalidDirection, "the direction puts the array on the host");
  }
  return direction;
}

Copy box_between(const CopyEnd& to, const CopyEnd& from, device::Extent extent,
                 cudaMemcpyKind kind) {
  return {to.holding(extent), from.holding(extent), extent, direction_between(to, from, kind)};
}

std::vector<Copy> run_between(CopyEnd to, CopyEnd from, uint64_t bytes, cudaMemcpyKind kind) {
  const Direction direction = direction_between(to, from, kind);
  std::vector<Copy> copies;
  while (bytes != 0) {
    device::Extent rows{std::min({bytes, to.left_in_row(), from.left_in_row()})};
    if (to.has_rows_of(rows.width) && from.has_rows_of(rows.width))
      rows.height = bytes / rows.width;
    copies.push_back({to.take(rows), from.take(rows), rows, direction});
    bytes -= rows.width * rows.height;
  }
  return copies;
}

CopyEnd in_array(cudaArray_const_t array, size_t x, size_t y) { return {array, cudaPos{x, y, 0}}; }

CopyEnd solid_end(cudaArray_const_t array, const cudaPitchedPtr& pitched, cudaPos position) {
  if ((array == nullptr) == (pitched.ptr == nullptr)) {
    refuse(Status::kInvalidValue, "each end of the copy needs either an array or a pointer");
  }
  return array != nullptr ? CopyEnd(array, position, true) : CopyEnd(place_of(pitched, position));
}

}  // namespace

Copy solid_with_array(const cudaMemcpy3DParms& parameters) {
  const CopyEnd to = solid_end(parameters.dstArray, parameters.dstPtr, parameters.dstPos);
  const CopyEnd from = solid_end(parameters.srcArray, parameters.srcPtr, parameters.srcPos);
  if (to.is_array() && from.is_array() && to.texel_bytes() != from.texel_bytes()) {
    refuse(Status::kInvalidValue, "the arrays have texels of {} and {} bytes", from.texel_bytes(),
           to.texel_bytes());
  }
  const auto [width, height, depth] = parameters.extent;
  // Only these calls pass over a direction that puts the array on the host.
  direction_of(parameters.kind);
  return box_between(to, from, {(to.is_array() ? to : from).bytes_in(width), height, depth},
                     cudaMemcpyDefault);
}

}  // namespace warpwise::cuda

using namespace warpwise::cuda;

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch,
                                size_t width, size_t height, cudaMemcpyKind kind) {
  return transfer(__func__, {}, [&] {
    return box_between(in_array(to, x, y), {from, pitch}, {width, height}, kind);
  });
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from,
                                     size_t pitch, size_t width, size_t height, cudaMemcpyKind kind,
                                     cudaStream_t stream) {
  return transfer(__func__, stream, [&] {
    return box_between(in_array(to, x, y), {from, pitch}, {width, height}, kind);
  });
}

cudaError_t cudaMemcpy2DFromArray(void* to, size_t pitch, cudaArray_const_t from, size_t x,
                                  size_t y, size_t width, size_t height, cudaMemcpyKind kind) {
  return transfer(__func__, {}, [&] {
    return box_between({to, pitch}, in_array(from, x, y), {width, height}, kind);
  });
}

cudaError_t cudaMemcpy2DFromArrayAsync(void* to, size_t pitch, cudaArray_const_t from, size_t x,
                                       size_t y, size_t width, size_t height, cudaMemcpyKind kind,
                                       cudaStream_t stream) {
  return transfer(__func__, stream, [&] {
    return box_between({to, pitch}, in_array(from, x, y), {width, height}, kind);
  });
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y,
                                     cudaArray_const_t from, size_t from_x, size_t from_y,
                                     size_t width, size_t height, cudaMemcpyKind kind) {
  return transfer(__func__, {}, [&] {
    return box_between(in_array(to, to_x, to_y), in_array(from, from_x, from_y), {width, height},
                       kind);
  });
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t bytes,
                              cudaMemcpyKind kind) {
  return transfer(__func__, {}, [&] {
    return run_between(in_array(to, x, y), {from, 0}, bytes, kind);
  });
}

cudaError_t cudaMemcpyToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from,
                                   size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return transfer(__func__, stream, [&] {
    return run_between(in_array(to, x, y), {from, 0}, bytes, kind);
  });
}

cudaError_t cudaMemcpyFromArray(void* to, cudaArray_const_t from, size_t x, size_t y, size_t bytes,
                                cudaMemcpyKind kind) {
  return transfer(__func__, {}, [&] {
    return run_between({to, 0}, in_array(from, x, y), bytes, kind);
  });
}

cudaError_t cudaMemcpyFromArrayAsync(void* to, cudaArray_const_t from, size_t x, size_t y,
                                     size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return transfer(__func__, stream, [&] {
    return run_between({to, 0}, in_array(from, x, y), bytes, kind);
  });
}

cudaError_t cudaMemcpyArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from,
                                   size_t from_x, size_t from_y, size_t bytes,
                                   cudaMemcpyKind kind) {
  return transfer(__func__, {}, [&] {
    return run_between(in_array(to, to_x, to_y), in_array(from, from_x, from_y), bytes, kind);
  });
}
