#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "exec/async/in_flight.h"
#include "exec/block.h"

namespace warpwise::exec {

struct Context;
struct Transfer;

/// What lanes of a warp ask of another block in their cluster. It holds all that it needs of their
/// registers, so that the warp can go on.
struct Message {
  enum class Kind : uint8_t { kAccess, kMbarrier, kSignal };

  Kind kind = Kind::kAccess;
  uint32_t rank = 0;
  const lower::Op* op = nullptr;
  Warp* warp = nullptr;
  Signal signal;  // Its `lanes` and `op` serve every kind, and its `barrier` all but an access.

  LaneWords words{};  // An access's offsets in that block, or an mbarrier operation's values.
  std::vector<std::byte> data;  // The sources of a store or an atomic.

  // Its size, for the timing model.
  uint32_t bytes = 0;  // In whole sectors.
  uint32_t wavefronts = 1;

  bool wants_reply() const { return kind == Kind::kAccess && op->results > 0; }
};

/// A byte of a cluster's shared memory.
struct SharedPlace {
  uint32_t rank;
  uint32_t offset;
};

/// Where a shared address leads, if the warp's current operation may go there. Otherwise it throws
/// a Stop, in which the lane `does` something. The offset is not checked.
SharedPlace locate_shared(uint32_t address, const Warp& warp, unsigned lane, const Grid& grid,
                          std::string_view does);

/// Throws a Stop, which blames operation `op`, if that block of the warp's cluster has exited.
Block& block_of_rank(uint32_t rank, const Warp& warp, unsigned lane, uint32_t op, const Grid& grid);

/// From these lanes at the warp's current operation.
Message make_message(Message::Kind kind, uint32_t rank, LaneMask lanes, Warp& warp,
                     const Grid& grid);
/// Copies the addresses and the sources of an access into its message.
void load_message(Message& message, const Transfer& transfer);

/// Counts it, with its `useful_bytes`. With a clock, it is left in the context for the timing
/// model. Without, it arrives and is performed.
void send(Message message, uint32_t useful_bytes, Context& context);
/// Throws a Stop if its block has exited.
void check_arrival(const Message& message, const Grid& grid);
/// Results go to the sender's registers. A write is lost if its block has exited since it arrived.
void perform(const Message& message, Context& context);

}  // namespace warpwise::exec
