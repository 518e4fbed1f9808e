// Stream memory operations. Each is a kernel of one thread, so that it waits, is released, is found
// to be deadlocked and is captured by the same rules as the program's own.

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <vector>

#include "cuda/driver/context.h"

namespace warpwise::cuda {
namespace {

constexpr unsigned kMaxBatch = 255;

/// For {0} bits. The conditions are numbered as in CUstreamWaitValue_flags.
constexpr const char* kWordKernels = R"(
.visible .entry cuStreamWriteValue{0}(.param .u64 address, .param .b{0} value) {{
  .reg .u64 %address;
  .reg .b{0} %value;
  ld.param.u64 %address, [address];
  ld.param.b{0} %value, [value];
  st.release.sys.b{0} [%address], %value;
  ret;
}}
.visible .entry cuStreamWaitValue{0}(.param .u64 address, .param .b{0} value, .param .u32 condition) {{
  .reg .u64 %address;
  .reg .b{0} %value, %word, %mixed;
  .reg .u32 %condition;
  .reg .pred %is<4>, %met;
  ld.param.u64 %address, [address];
  ld.param.b{0} %value, [value];
  ld.param.u32 %condition, [condition];
  setp.eq.u32 %is0, %condition, 0;
  setp.eq.u32 %is1, %condition, 1;
  setp.eq.u32 %is2, %condition, 2;
  setp.eq.u32 %is3, %condition, 3;
again:
  ld.acquire.sys.b{0} %word, [%address];
  sub.s{0} %mixed, %word, %value;
  setp.ge.and.s{0} %met, %mixed, 0, %is0;
  @%met ret;
  setp.eq.and.b{0} %met, %word, %value, %is1;
  @%met ret;
  and.b{0} %mixed, %word, %value;
  setp.ne.and.b{0} %met, %mixed, 0, %is2;
  @%met ret;
  or.b{0} %mixed, %word, %value;
  setp.ne.and.b{0} %met, %mixed, -1, %is3;
  @%met ret;
  bra again;
}}
)";

cudaLibrary_t load_word_kernels() {
  const std::string ptx = text(".version 6.3\n.target sm_75\n.address_size 64\n{}{}",
                               text(kWordKernels, 32), text(kWordKernels, 64));
  cudaLibrary_t library = nullptr;
  runtime(cudaLibraryLoadData, &library, ptx.c_str(), nullptr, nullptr, 0U, nullptr, nullptr, 0U);
  return library;
}

/// A wait or a write.
struct WordOperation {
  bool waits;
  unsigned bytes;
  CUdeviceptr address;
  uint64_t value;
  unsigned flags;
};

void check_operation(const WordOperation& operation) {
  if (operation.waits && (operation.flags & CU_STREAM_WAIT_VALUE_FLUSH) != 0) {
    refuse(Status::kNotSupported, "flushing remote writes");
  }
  check_flags(operation.flags, operation.waits ? unsigned{CU_STREAM_WAIT_VALUE_NOR}
                                               : unsigned{CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER});
  const auto allocation = the_device().allocation_at(operation.address);
  if (!allocation || allocation->kind == device::MemoryKind::kManaged ||
      operation.address % operation.bytes != 0) {
    refuse(Status::kInvalidValue,
           "the address must be a multiple of {} in device, pinned or registered memory",
           operation.bytes);
  }
}

void run_in(CUstream stream, std::span<const WordOperation> operations) {
  const UsingDevice scope(device_of(context_of(stream)));
  std::ranges::for_each(operations, check_operation);
  static auto* const library = load_word_kernels();
  for (WordOperation operation : operations) {
    const std::string name =
        text("cuStream{}Value{}", operation.waits ? "Wait" : "Write", operation.bytes * 8);
    cudaKernel_t kernel = nullptr;
    runtime(cudaLibraryGetKernel, &kernel, library, name.c_str());
    std::array<void*, 3> arguments = {&operation.address, &operation.value, &operation.flags};
    runtime(cudaLaunchKernel, kernel, dim3(), dim3(), arguments.data(), 0U, stream);
  }
}

CUresult run_one(const char* name, CUstream stream, const WordOperation& operation) {
  return initialised_call(name, [&] { run_in(stream, {&operation, 1}); });
}

/// Every write already has a barrier before it, so one in a batch adds nothing.
std::vector<WordOperation> operations_in(std::span<const CUstreamBatchMemOpParams> batch) {
  std::vector<WordOperation> operations;
  for (const CUstreamBatchMemOpParams& entry : batch) {
    const CUstreamBatchMemOpType type = entry.operation;
    check_range("the operation", type, CU_STREAM_MEM_OP_WAIT_VALUE_32, CU_STREAM_MEM_OP_BARRIER);
    if (type == CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES) {
      refuse(Status::kNotSupported, "flushing remote writes");
    }
    if (type == CU_STREAM_MEM_OP_BARRIER) continue;
    const bool wide = type >= CU_STREAM_MEM_OP_WAIT_VALUE_64;
    const auto add = [&](bool waits, const auto& given) {
      operations.push_back(
          {waits, wide ? 8U : 4U, given.address, wide ? given.value64 : given.value, given.flags});
    };
    if (type == CU_STREAM_MEM_OP_WAIT_VALUE_32 || type == CU_STREAM_MEM_OP_WAIT_VALUE_64) {
      add(true, entry.waitValue);
    } else {
      add(false, entry.writeValue);
    }
  }
  return operations;
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                             unsigned flags) {
  return run_one(__func__, stream, {true, sizeof value, address, value, flags});
}

CUresult cuStreamWaitValue64(CUstream stream, CUdeviceptr address, cuuint64_t value,
                             unsigned flags) {
  return run_one(__func__, stream, {true, sizeof value, address, value, flags});
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                              unsigned flags) {
  return run_one(__func__, stream, {false, sizeof value, address, value, flags});
}

CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr address, cuuint64_t value,
                              unsigned flags) {
  return run_one(__func__, stream, {false, sizeof value, address, value, flags});
}

CUresult cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams* batch,
                            unsigned flags) {
  return initialised_call(__func__, [&] {
    check_flags(flags, 0);
    check_range("the count", count, 0, kMaxBatch);
    run_in(stream, operations_in({&at(batch), count}));
  });
}
