#include "device/digest.h"

#include <fcntl.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "base/bits.h"
#include "base/descriptor.h"

namespace warpwise::device {
namespace {

std::string_view host_bytes(uint64_t address, uint64_t count) {
  return {reinterpret_cast<const char*>(exec::host_pointer(address)), count};
}

/// Sums the arena by host pages. One that is all zeros counts for nothing, touched or not.
class ArenaDigest {
 public:
  ArenaDigest()
      : zeros_(static_cast<size_t>(getpagesize()), '\0'),
        states_(exec::GlobalMemory::kPageBytes / zeros_.size()),
        page_map_(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)) {}

  uint64_t of_device_page(uint64_t address) {
    constexpr uint64_t kPresentOrSwapped = uint64_t{3} << 62;
    const size_t bytes = states_.size() * sizeof(uint64_t);
    const auto offset = static_cast<off_t>(address / zeros_.size() * sizeof(uint64_t));
    if (pread(page_map_.get(), states_.data(), bytes, offset) != static_cast<ssize_t>(bytes)) {
      states_.assign(states_.size(), kPresentOrSwapped);
    }
    uint64_t sum = 0;
    for (const uint64_t state : states_) {
      const std::string_view page = host_bytes(address, zeros_.size());
      if ((state & kPresentOrSwapped) != 0 && page != zeros_) sum += digest_of(address, page);
      address += page.size();
    }
    return sum;
  }

 private:
  const std::string zeros_;
  std::vector<uint64_t> states_;
  const Descriptor page_map_;
};

}  // namespace

uint64_t digest_of(uint64_t seed, std::string_view bytes) {
  return mix_bits(mix_bits(seed) + std::hash<std::string_view>()(bytes));
}

uint64_t digest_of(Memory& memory) {
  constexpr uint64_t kPage = exec::GlobalMemory::kPageBytes;
  const exec::GlobalMemory& global = memory.global();
  ArenaDigest arena;
  uint64_t sum = 0;
  // The list of allocations lacks what a stream will free later, and a kernel may overrun them.
  for (uint64_t page = global.base(); page < global.base() + global.size(); page += kPage) {
    if (global.is_mapped(page)) sum += arena.of_device_page(page);
  }
  for (const auto& [address, allocation] : memory.allocations()) {
    if (allocation.kind != MemoryKind::kRegistered) continue;
    sum += digest_of(address, host_bytes(address, allocation.bytes));
  }
  return sum;
}

}  // namespace warpwise::device
