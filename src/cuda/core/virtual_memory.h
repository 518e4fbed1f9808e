#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#pragma GCC visibility push(default)

namespace warpwise::cuda {

/// Addresses and memory that a program manages apart, and joins as it likes. Any thread may call
/// it. A call that CUDA would fail throws a Refusal.
///
/// Kernels and copies see each unbroken run of accessible mappings as one allocation.
class VirtualMemory {
 public:
  static constexpr uint64_t kGranularity = uint64_t{2} << 20;
  /// In place of a device's ordinal.
  static constexpr int kHost = -1;

  /// What is known of an address in a reservation.
  struct Place {
    uint64_t reservation = 0;
    uint64_t reservation_bytes = 0;
    // The rest are of its mapping. The handle is 0 if it has none.
    uint64_t handle = 0;
    uint64_t mapping = 0;
    uint64_t mapping_bytes = 0;
    int location = 0;
    std::map<int, unsigned> access;
  };

  static VirtualMemory& instance();

  /// `alignment` is a power of two, or 0.
  uint64_t reserve(uint64_t bytes, uint64_t alignment);
  void free_reservation(uint64_t address, uint64_t bytes);

  /// The memory lasts until its handle is released as often as it was given out, and it is
  /// unmapped.
  uint64_t create(uint64_t bytes, int location);
  uint64_t retain(uint64_t address);
  void release(uint64_t handle);
  void check_handle(uint64_t handle);

  void map(uint64_t address, uint64_t bytes, uint64_t handle);
  /// Both take whole mappings. `access` is 0 for none, and any other value allows everything.
  void unmap(uint64_t address, uint64_t bytes);
  void set_access(uint64_t address, uint64_t bytes, int location, unsigned access);

  std::optional<Place> place_of(uint64_t address);

 private:
  class Block;

  struct Reservation {
    uint64_t bytes = 0;
    int device = 0;  // The one whose addresses these are.
    uint64_t taken = 0;
    uint64_t taken_bytes = 0;
  };

  struct Mapping {
    uint64_t bytes = 0;
    int device = 0;
    uint64_t handle = 0;
    std::shared_ptr<const Block> block;
    std::map<int, unsigned> access;
  };

  struct Handle {
    std::shared_ptr<const Block> block;
    uint64_t holders = 0;
  };

  using Mappings = std::map<uint64_t, Mapping>;

  Handle& handle_at(uint64_t handle);
  bool is_reserved(uint64_t address, uint64_t bytes) const;
  bool overlaps_mapping(uint64_t address, uint64_t bytes) const;
  std::pair<Mappings::iterator, Mappings::iterator> whole_mappings(uint64_t address,
                                                                   uint64_t bytes);
  /// Brings what the device's kernels and copies see up to date.
  void publish(int device) const;

  std::mutex mutex_;
  std::map<uint64_t, Reservation> reservations_;
  Mappings mappings_;
  std::map<uint64_t, Handle> handles_;
  uint64_t last_handle_ = 0;
};

}  // namespace warpwise::cuda

#pragma GCC visibility pop
