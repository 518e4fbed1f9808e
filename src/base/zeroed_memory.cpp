#include "base/zeroed_memory.h"

#include <sys/mman.h>

#include "base/error.h"

namespace warpwise {

ZeroedMemory::ZeroedMemory(size_t bytes) : size_(bytes) {
  if (bytes == 0) return;
  void* const mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) {
    fail("the host refused {} MiB of address space; check `ulimit -v`", bytes >> 20);
  }
  data_ = static_cast<std::byte*>(mapped);
}

ZeroedMemory::~ZeroedMemory() {
  if (data_ != nullptr) munmap(data_, size_);
}

}  // namespace warpwise
