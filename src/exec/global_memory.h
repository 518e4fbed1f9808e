#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "exec/texture/texture.h"
#include "lower/op.h"

namespace warpwise::exec {

/// The memory that kernels can address: an arena in the host's address space, so that a device
/// pointer is also a host pointer, and host ranges that the program has registered.
///
/// Like a GPU, it checks accesses by page. An overrun that stays on a mapped page is not a fault.
class GlobalMemory {
 public:
  static constexpr uint64_t kPageBytes = uint64_t{2} << 20;
  /// .const variables must lie in the arena's first bytes, and nothing else may.
  static constexpr uint64_t kConstantBytes = lower::kConstantSpaceBytes;

  /// Reserves `bytes` of addresses, which cost nothing until they are written.
  explicit GlobalMemory(uint64_t bytes);
  ~GlobalMemory();
  GlobalMemory(const GlobalMemory&) = delete;
  GlobalMemory& operator=(const GlobalMemory&) = delete;

  /// Aligned to 4 GiB, and the same on every run.
  uint64_t base() const { return base_; }
  uint64_t size() const { return size_; }

  /// Both take whole pages of the arena. A page reads as zero when it is mapped.
  void map(uint64_t address, uint64_t bytes);
  void unmap(uint64_t address, uint64_t bytes);

  void register_host(uint64_t address, uint64_t bytes);
  void unregister_host(uint64_t address);

  bool is_mapped(uint64_t address) const {
    const uint64_t offset = address - base_;
    return offset < size_ ? mapped_[offset / kPageBytes] != 0 : host_range(address) != nullptr;
  }

  /// What the timing model sees in place of a mapped address: independent of the host's layout.
  uint64_t simulated_address(uint64_t address) const {
    const uint64_t offset = address - base_;
    return offset < size_ ? offset : address - host_range(address)->to_simulated;
  }

  /// The objects through which kernels reach it as textures and surfaces.
  TextureTable textures;

 private:
  struct HostRange {
    uint64_t address;
    uint64_t begin;  // The range, widened to host pages.
    uint64_t end;
    uint64_t to_simulated;
  };

  const HostRange* host_range(uint64_t address) const;

  uint64_t base_ = 0;
  uint64_t size_ = 0;
  uint64_t next_simulated_ = 0;
  std::vector<uint8_t> mapped_;
  std::vector<HostRange> host_ranges_;
};

/// The host's view of a global address.
inline std::byte* host_pointer(uint64_t address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace warpwise::exec
