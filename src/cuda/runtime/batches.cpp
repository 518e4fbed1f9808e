// Batches of copies. Each copy takes as long as it would alone.

#include "cuda/runtime/batches.h"

#include <algorithm>
#include <span>

#include "cuda/runtime/channels.h"
#include "cuda/runtime/transfers.h"

namespace warpwise::cuda {
namespace {

/// Nothing is submitted until all the arguments have been read.
class CopyBatch {
 public:
  void add(const device::Copy& copy, cudaMemcpySrcAccessOrder order, unsigned flags) {
    check_range("the source's access order", order, cudaMemcpySrcAccessOrderStream,
                cudaMemcpySrcAccessOrderAny);
    check_flags(flags, cudaMemcpyFlagPreferOverlapWithCompute);
    copies_.push_back(copy);
    // Pageable memory is always read during the call.
    host_waits_ |= order == cudaMemcpySrcAccessOrderDuringApiCall &&
                   the_device().allocation_at(copy.from.address).has_value();
  }

  void submit_to(device::StreamId stream) const {
    submit(copies_, stream);
    if (host_waits_) the_device().synchronize(stream);
  }

 private:
  std::vector<device::Copy> copies_;
  bool host_waits_ = false;
};

/// An operand as cudaMemcpy3D takes it.
struct BatchOperand {
  cudaArray_t array = nullptr;
  cudaPos position{};
  cudaPitchedPtr pitched{};
};

size_t element_bytes_of(const cudaMemcpy3DBatchOp& operation) {
  for (const cudaMemcpy3DOperand& end : {operation.src, operation.dst}) {
    if (end.type != cudaMemcpyOperandTypeArray) continue;
    return the_device().array(array_id(end.op.array.array)).shape.format.bytes();
  }
  return 1;
}

BatchOperand operand_of(const cudaMemcpy3DOperand& end, cudaExtent extent, size_t element_bytes) {
  check_range("an operand's type", end.type, cudaMemcpyOperandTypePointer,
              cudaMemcpyOperandTypeArray);
  if (end.type == cudaMemcpyOperandTypeArray) {
    const auto [x, y, z] = end.op.array.offset;
    return {end.op.array.array, {x, y, z}};
  }
  const size_t row = end.op.ptr.rowLength != 0 ? end.op.ptr.rowLength : extent.width;
  const size_t layer = end.op.ptr.layerHeight != 0 ? end.op.ptr.layerHeight : extent.height;
  if (row < extent.width || layer < extent.height || row > SIZE_MAX / element_bytes) {
    refuse(Status::kInvalidValue, "layers of {} by {} cannot hold a copy of {} by {}", row, layer,
           extent.width, extent.height);
  }
  return {.pitched = {end.op.ptr.ptr, row * element_bytes, row, layer}};
}

device::Copy copy_in_batch(const cudaMemcpy3DBatchOp& operation) {
  const auto [width, height, depth] = operation.extent;
  if (width == 0 || height == 0 || depth == 0) {
    refuse(Status::kInvalidValue, "a copy of {} by {} by {} is empty", width, height, depth);
  }
  const size_t element_bytes = element_bytes_of(operation);
  const BatchOperand from = operand_of(operation.src, operation.extent, element_bytes);
  const BatchOperand to = operand_of(operation.dst, operation.extent, element_bytes);
  if (from.array == nullptr && to.array == nullptr) {
    return {place_of(to.pitched), place_of(from.pitched), {width, height, depth}};
  }
  return solid_with_array({from.array, from.position, from.pitched, to.array, to.position,
                           to.pitched, operation.extent, cudaMemcpyDefault});
}

}  // namespace

device::StreamId stream_for_batch(cudaStream_t stream, size_t count) {
  const device::StreamId id = stream_of(stream);
  if (id == device::StreamId::kLegacy) {
    refuse(Status::kInvalidValue, "a batch needs a stream other than the legacy one");
  }
  the_device().stream_options(id);
  check_range("the size of the batch", static_cast<int64_t>(count), 1, INT32_MAX);
  return id;
}

std::vector<size_t> spread_over_batch(const size_t* starts, size_t settings, size_t count) {
  check_range("the number of settings", static_cast<int64_t>(settings), 1,
              static_cast<int64_t>(count));
  const std::span firsts(&at(starts), settings);
  if (firsts.front() != 0 || firsts.back() >= count ||
      std::ranges::adjacent_find(firsts, std::greater_equal()) != firsts.end()) {
    refuse(Status::kInvalidValue, "the indices must rise from 0, and stay below {}", count);
  }
  std::vector<size_t> chosen;
  for (size_t setting = 0; setting < settings; ++setting) {
    chosen.resize(setting + 1 < settings ? firsts[setting + 1] : count, setting);
  }
  return chosen;
}

}  // namespace warpwise::cuda

using namespace warpwise::cuda;

cudaError_t cudaMemcpyBatchAsync(void* const* to, const void* const* from, const size_t* sizes,
                                 size_t count, cudaMemcpyAttributes* attributes, size_t* starts,
                                 size_t attribute_count, cudaStream_t stream) {
  return call(__func__, [&] {
    const auto id = stream_for_batch(stream, count);
    const std::vector<size_t> chosen = spread_over_batch(starts, attribute_count, count);
    CopyBatch batch;
    for (size_t index = 0; index < count; ++index) {
      const cudaMemcpyAttributes& asked = (&at(attributes))[chosen[index]];
      batch.add({{number((&at(to))[index])}, {number((&at(from))[index])}, {(&at(sizes))[index]}},
                asked.srcAccessOrder, asked.flags);
    }
    batch.submit_to(id);
  });
}

cudaError_t cudaMemcpy3DBatchAsync(size_t count, cudaMemcpy3DBatchOp* operations,
                                   unsigned long long flags, cudaStream_t stream) {
  return call(__func__, [&] {
    check_flags(flags, 0);
    const auto id = stream_for_batch(stream, count);
    CopyBatch batch;
    for (const cudaMemcpy3DBatchOp& operation : std::span(&at(operations), count)) {
      batch.add(copy_in_batch(operation), operation.srcAccessOrder, operation.flags);
    }
    batch.submit_to(id);
  });
}
