#pragma once

#include <span>
#include <vector>

#include "exec/memory/store_buffer.h"
#include "timing/memory/l2_guide.h"

namespace warpwise::timing {

/// What one SM sent to L2 during a window.
struct Outbox {
  std::span<Request> requests;
  const exec::StoreBuffer* store_buffer;
};

/// All the slices of L2: the second phase of each window, in which writes take effect.
class L2 {
 public:
  L2(const spec::Gpu& gpu, unsigned threads, Plugins& plugins);

  /// Serves the requests of a window from `begin` that go to part `part` of `parts` of the slices,
  /// in order of cycle and then of outbox. Parts may run at the same time. Returns whether memory
  /// changed; see StoreBuffer::perform.
  bool serve(std::span<const Outbox> outboxes, Cycle begin, unsigned part, unsigned parts,
             bool watch);

  /// Those since the last call for this account.
  L2Counts take_counts(Account account);

  /// See Engine::pass_through_l2.
  void pass_through(uint64_t address, uint64_t bytes, bool written);
  void clear();
  void set_guide(L2Guide* guide) { guide_ = guide; }

 private:
  struct Sent {
    Request* request;
    const exec::StoreBuffer* store_buffer;
    Cycle time;  // Its cycle in the window; once it is served, when it is done.
  };

  struct Slices {
    uint32_t first;
    uint32_t count;
  };

  struct alignas(64) Scratch {
    std::vector<uint32_t> starts;
    std::vector<Sent> own;  // In the order of the outboxes, and then spare room.
    std::vector<Sent*> order;
    L2Ledger ledger;
  };

  void gather(std::span<const Outbox> outboxes, Cycle begin, Slices slices, Scratch& scratch) const;
  void prefetch_ahead(std::span<Sent* const> coming) const;

  Cycle window_;
  uint64_t lines_;
  std::vector<SliceGroup> groups_;
  std::vector<Scratch> scratch_;
  L2Guide* guide_ = nullptr;
};

}  // namespace warpwise::timing
