// Handles for other processes: to allocations, events and memory pools.

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstring>
#include <map>

#include "cuda/graph/call.h"
#include "cuda/graph/pools.h"

namespace warpwise::cuda::graph {
namespace {

using device::SharedAllocation;

/// What a handle holds. The tag tells it from garbage, and from a handle of another kind.
template <typename Content>
struct Tagged {
  static constexpr uint64_t kTag = 0x7761'7270'0000'0000 + sizeof(Content);

  Content content{};
  uint64_t tag = kTag;

  Content checked() const {
    if (tag != kTag) refuse(Status::kInvalidHandle, "no process made that handle");
    return content;
  }
};

template <typename Handle, typename Content>
Handle handle_with(const Content& content) {
  const Tagged<Content> tagged{content};
  static_assert(sizeof tagged <= sizeof(Handle));
  Handle handle{};
  std::memcpy(handle.reserved, &tagged, sizeof tagged);
  return handle;
}

template <typename Content, typename Handle>
Content content_of(const Handle& handle) {
  Tagged<Content> tagged;
  std::memcpy(static_cast<void*>(&tagged), handle.reserved, sizeof tagged);
  return tagged.checked();
}

struct ExportedPool {
  cudaMemPoolProps properties{};
  int32_t process = 0;
  device::PoolId id{};
};

/// Where each imported pool came from. The graphs' lock guards it.
std::map<cudaMemPool_t, ExportedPool>& origins() {
  static auto* const all = new std::map<cudaMemPool_t, ExportedPool>;
  return *all;
}

/// Programs try a pointer in each pool that they have, so it must fit only its own.
void check_origin(const SharedAllocation& shared, cudaMemPool_t pool) {
  const auto origin = origins().find(pool);
  if (origin == origins().end() || origin->second.process != shared.process ||
      origin->second.id != device::PoolId{shared.pool}) {
    refuse(Status::kInvalidValue, "the pointer was not exported from that pool");
  }
}

void check_handle_type(cudaMemAllocationHandleType type, unsigned flags) {
  check_flags(flags, 0);
  if (type != cudaMemHandleTypePosixFileDescriptor) {
    refuse(Status::kInvalidValue, "a pool can be shared only as a file descriptor");
  }
}

}  // namespace
}  // namespace warpwise::cuda::graph

using namespace warpwise::cuda;
using namespace warpwise::cuda::graph;
using warpwise::device::EventId;
using warpwise::device::Owner;

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* pointer) {
  return call(__func__, [&] {
    cudaIpcMemHandle_t& result = at(handle);
    result = handle_with<cudaIpcMemHandle_t>(
        the_device().export_memory(number(pointer), Owner::kProgram));
  });
}

cudaError_t cudaIpcOpenMemHandle(void** pointer, cudaIpcMemHandle_t handle, unsigned flags) {
  return call(__func__, [&] {
    check_flags(flags, cudaIpcMemLazyEnablePeerAccess);
    void*& result = at(pointer);
    result = as_pointer(the_device().import_memory(content_of<SharedAllocation>(handle)));
  });
}

cudaError_t cudaIpcCloseMemHandle(void* pointer) {
  return call(__func__, [&] { the_device().close_import(number(pointer)); });
}

cudaError_t cudaIpcGetEventHandle(cudaIpcEventHandle_t* handle, cudaEvent_t event) {
  return call(__func__, [&] {
    at(handle) = handle_with<cudaIpcEventHandle_t>(number(event));
    the_device().share_event(EventId{number(event)});
  });
}

// Recording a shared event waits for it. So no process finds one pending, and each can have its
// own.
cudaError_t cudaIpcOpenEventHandle(cudaEvent_t* event, cudaIpcEventHandle_t handle) {
  return call(__func__, [&] {
    cudaEvent_t& result = at(event);
    content_of<uint64_t>(handle);
    const EventId id = the_device().create_event(false);
    the_device().share_event(id);
    result = as_pointer<cudaEvent_t>(id);
  });
}

// The file only describes the pool. Each pointer's own handle says where its memory is.
cudaError_t cudaMemPoolExportToShareableHandle(void* handle, cudaMemPool_t pool,
                                               cudaMemAllocationHandleType type, unsigned flags) {
  return graph_call(__func__, [&] {
    check_handle_type(type, flags);
    const Tagged<ExportedPool> tagged{{pool_of(pool).properties, getpid(), pool_of(pool).id}};
    if ((tagged.content.properties.handleTypes & type) == 0) {
      refuse(Status::kInvalidValue, "the pool was not created with that handle type");
    }
    int& file = at(static_cast<int*>(handle));
    // Writing past the limit would kill the process.
    if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof tagged) {
      refuse(Status::kOutOfMemory,
             "the limit on a file's size forbids it. Run `ulimit -f unlimited`");
    }
    file = memfd_create("warpwise-memory-pool", 0);
    if (file < 0 || write(file, &tagged, sizeof tagged) != sizeof tagged) {
      refuse(Status::kOutOfMemory, "the host gave no file descriptor");
    }
  });
}

cudaError_t cudaMemPoolImportFromShareableHandle(cudaMemPool_t* pool, void* handle,
                                                 cudaMemAllocationHandleType type, unsigned flags) {
  return graph_call(__func__, [&] {
    check_handle_type(type, flags);
    cudaMemPool_t& result = at(pool);
    Tagged<ExportedPool> tagged;
    if (pread(static_cast<int>(number(handle)), &tagged, sizeof tagged, 0) != sizeof tagged) {
      refuse(Status::kInvalidValue, "the file descriptor is not that of an exported pool");
    }
    result = create_pool(tagged.checked().properties).handle;
    pool_of(result).is_imported = true;
    origins()[result] = tagged.content;
  });
}

cudaError_t cudaMemPoolExportPointer(cudaMemPoolPtrExportData* data, void* pointer) {
  return call(__func__, [&] {
    cudaMemPoolPtrExportData& result = at(data);
    result = handle_with<cudaMemPoolPtrExportData>(
        the_device().export_memory(number(pointer), Owner::kPool));
  });
}

cudaError_t cudaMemPoolImportPointer(void** pointer, cudaMemPool_t pool,
                                     cudaMemPoolPtrExportData* data) {
  return call(__func__, [&] {
    void*& result = at(pointer);
    const auto shared = content_of<SharedAllocation>(at(data));
    auto held = lock();
    check_origin(shared, pool);
    warpwise::device::Device& home = *pool_of(pool).device;
    held.unlock();
    result = as_pointer(home.import_memory(shared));
    note_origin(number(result), pool);
  });
}
