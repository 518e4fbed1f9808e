#include "exec/memory/bad_address.h"

#include "base/error.h"
#include "base/host_memory.h"

namespace warpwise::exec {
namespace {

std::string describe_global(uint64_t address, const GlobalMemory& memory) {
  if (address < GlobalMemory::kPageBytes) {
    return text("global address {:#x}, through a null pointer. Check that it was allocated",
                address);
  }
  const GlobalMemory* peer = memory.peer_at(address);
  if (peer != nullptr && peer->is_mapped(address)) {
    return text(
        "global address {:#x}, in the memory of another device. Call cudaDeviceEnablePeerAccess "
        "(cudaMemPoolSetAccess if it is from cudaMallocAsync or a pool), or launch on that device",
        address);
  }
  // A host address differs from run to run, and reports must not.
  if (peer == nullptr && !memory.holds(address) && host_has_mapped(address, 1)) {
    return "an address in the host's memory. Pass a pointer from cudaMalloc, cudaMallocManaged or "
           "cudaMallocHost";
  }
  return text(
      "global address {:#x}, outside every allocation. Check the index, and that the memory has "
      "not been freed",
      address);
}

}  // namespace

std::string describe_bad_address(ptx::Space space, uint64_t address, const Grid& grid) {
  const lower::Program& program = grid.program;
  const uint64_t in_arena = address - grid.environment.memory.base();
  if (space == ptx::Space::kGlobal && in_arena < GlobalMemory::kConstantBytes) {
    space = ptx::Space::kConst;
    address = in_arena;
  }
  // The lanes' addresses are taken 2 GiB at a time, so ranks from 128 on look global.
  if (space == ptx::Space::kGlobal && address >> 32 == lower::kSharedWindow >> 32 &&
      program.maps_ranks) {
    return text("the shared memory of rank {}, which the cluster does not have",
                static_cast<uint32_t>(address) >> lower::kRankShift);
  }
  if (space == ptx::Space::kShared && program.maps_ranks && address > lower::kSharedOffsetMask) {
    return "a shared address outside its own block, where this instruction cannot go";
  }
  switch (space) {
    case ptx::Space::kGlobal: return describe_global(address, grid.environment.memory);
    case ptx::Space::kShared:
      return text(
          "shared address {:#x}, outside the block's {} static and {} dynamic bytes, which start "
          "at {:#x}. The third value in <<<...>>> sizes an extern __shared__ array",
          address, program.static_shared_bytes, grid.launch.dynamic_shared_bytes,
          grid.gpu.shared.reserved_bytes_per_block);
    case ptx::Space::kLocal:
      return text("local address {:#x}, outside the thread's {} bytes of arrays and stack", address,
                  grid.local_bytes);
    case ptx::Space::kConst:
      return text("constant address {:#x}, outside every __constant__ variable", address);
    default:
      return text("parameter address {:#x}, outside the kernel's {} bytes of parameters", address,
                  program.parameter_bytes);
  }
}

}  // namespace warpwise::exec
