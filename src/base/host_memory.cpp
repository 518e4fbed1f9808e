#include "base/host_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

namespace warpwise {

bool host_has_mapped(uint64_t address, uint64_t bytes) {
  constexpr uint64_t kUserSpaceEnd = uint64_t{1} << 57;
  if (address == 0 || address >= kUserSpaceEnd || bytes >= kUserSpaceEnd) return false;
  const uint64_t into_page = address % static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  void* page = reinterpret_cast<void*>(address - into_page);  // NOLINT(performance-no-int-to-ptr)
  // On Linux this does nothing but look for holes in the range.
  return msync(page, into_page + bytes, MS_ASYNC) == 0 || errno != ENOMEM;
}

}  // namespace warpwise
