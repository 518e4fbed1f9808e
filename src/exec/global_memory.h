#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "exec/texture/texture.h"
#include "lower/op.h"

namespace warpwise::exec {

/// The memory that kernels can address: an arena in the host's address space, so that a device
/// pointer is also a host pointer, host ranges that the program has registered, and parts of the
/// arenas of other GPUs.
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

  /// Both take whole pages of the arena. A page reads as zero when it is mapped. Every peer reaches
  /// one that is `shared`.
  void map(uint64_t address, uint64_t bytes, bool shared = false);
  void unmap(uint64_t address, uint64_t bytes);

  void register_host(uint64_t address, uint64_t bytes);
  void unregister_host(uint64_t address);

  /// Another GPU's memory, which must last as long as kernels run.
  void add_peer(const GlobalMemory& peer) { peers_.push_back({&peer}); }
  /// Whether kernels also reach those of its pages that are not shared.
  void set_peer_access(const GlobalMemory& peer, bool enabled);
  bool has_peer_access(const GlobalMemory& peer) const;
  /// The peer whose arena holds `address`, if any does.
  const GlobalMemory* peer_at(uint64_t address) const;

  bool holds(uint64_t address) const { return address - base_ < size_; }

  bool is_mapped(uint64_t address) const {
    const uint64_t offset = address - base_;
    return offset < size_ ? mapped_[offset / kPageBytes] != Page::kUnmapped
                          : is_mapped_outside(address);
  }

  /// What the timing model sees in place of a mapped address: independent of the host's layout.
  uint64_t simulated_address(uint64_t address) const {
    const uint64_t offset = address - base_;
    return offset < size_ ? offset : simulated_outside(address);
  }

  /// The objects through which kernels reach it as textures and surfaces.
  TextureTable textures;

 private:
  enum class Page : uint8_t { kUnmapped, kOwn, kShared };

  struct Peer {
    const GlobalMemory* memory;
    bool enabled = false;
  };

  struct HostRange {
    uint64_t address;
    uint64_t begin;  // The range, widened to host pages.
    uint64_t end;
    uint64_t to_simulated;
  };

  const HostRange* host_range(uint64_t address) const;
  bool is_mapped_outside(uint64_t address) const;
  uint64_t simulated_outside(uint64_t address) const;

  uint64_t base_ = 0;
  uint64_t size_ = 0;
  uint64_t next_simulated_ = 0;
  std::vector<Page> mapped_;
  std::vector<Peer> peers_;
  std::vector<HostRange> host_ranges_;
};

/// The host's view of a global address.
inline std::byte* host_pointer(uint64_t address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace warpwise::exec
