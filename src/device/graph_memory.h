#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "device/memory.h"
#include "device/plan.h"
#include "device/pool.h"

namespace warpwise::device {

/// The buffers and conditions of graphs.
///
/// A buffer has its addresses from the start, and pages from its allocation to its free. The
/// device's capacity is charged for the most that launches have needed at once, until a trim.
/// Launches in one stream cannot overlap, so they share.
class GraphMemory {
 public:
  /// What a launch will do to the buffers.
  struct Change {
    std::set<uint64_t> allocated;  // Afterwards.
    uint64_t bytes = 0;            // Of those that it uses and does not leave allocated.
  };

  /// How to take what earlier launches left allocated. An upload has no use for it.
  enum class Leftovers : uint8_t { kRefused, kFreed, kIgnored };

  /// While it lives, the host's checks see the buffer at `address`, allocated or not.
  class Preview {
   public:
    Preview(GraphMemory& owner, uint64_t address);
    ~Preview();
    Preview(const Preview&) = delete;
    Preview& operator=(const Preview&) = delete;

   private:
    Memory& memory_;
    const Allocation* shown_ = nullptr;
  };

  explicit GraphMemory(Memory& memory) : memory_(memory) {}

  std::shared_ptr<const GraphBuffer> create_buffer(uint64_t bytes);
  /// Null unless one starts there.
  std::shared_ptr<const GraphBuffer> buffer_at(uint64_t address) const;
  std::shared_ptr<const Condition> create_condition();

  /// Throws a Refusal if the launch would allocate a buffer twice, or free one twice.
  Change foresee(const Plan& plan, Leftovers leftovers) const;
  /// Throws a Refusal if the device has no room.
  void reserve(const Change& change, uint64_t stream);
  void note_launch(const Change& change, const Pool::Pending& end);
  void note_free(const Allocation& allocation, const Pool::Pending& end);

  // As the work runs.
  void map(const Allocation& allocation);
  void unmap(const Allocation& allocation);

  void trim();

  PoolAttributes attributes;

 private:
  struct Entry {
    Allocation allocation;
    std::weak_ptr<const GraphBuffer> user;
    std::shared_ptr<const GraphBuffer> kept;  // While it has pages.
  };

  struct Lease {
    uint64_t bytes = 0;
    Pool::Pending end;
  };

  uint64_t pages_of(uint64_t bytes) const;
  uint64_t demand(const Change& change, uint64_t stream);
  void set_reserved(uint64_t bytes);
  void sweep();

  Memory& memory_;
  std::map<uint64_t, Entry> buffers_;
  std::set<uint64_t> allocated_;
  std::vector<Lease> leases_;
  std::vector<std::pair<Allocation, std::weak_ptr<const Condition>>> conditions_;
};

}  // namespace warpwise::device
