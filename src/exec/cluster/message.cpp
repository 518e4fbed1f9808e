#include "exec/cluster/message.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "exec/async/mbarrier.h"
#include "exec/context.h"
#include "exec/stop.h"

namespace warpwise::exec {
namespace {

size_t source_bytes(const lower::Op& op) {
  return size_t{kWarpSize} * (op.access.wide_data ? 8 : 4);
}

void perform_access(const Message& message, Block& target, Context& context) {
  const lower::Op& op = *message.op;
  const LaneMask lanes = message.signal.lanes;
  const Addresses addresses{.offsets = message.words};
  Transfer transfer(op, message.warp->registers, target.shared, addresses);
  for (unsigned index = 1; index < op.sources; ++index) {
    transfer.data[index - 1] = &message.data[(index - 1) * source_bytes(op)];
  }
  if (op.kind == lower::OpKind::kLoad) {
    transfer.load(lanes);
  } else if (op.kind == lower::OpKind::kAtomic) {
    context.memory_changed |= transfer.update(lanes, op.shared_rule);
  } else {
    context.memory_changed |= context.watch.watches_memory() && transfer.store_would_change(lanes);
    transfer.store(lanes);
  }
}

}  // namespace

SharedPlace locate_shared(uint32_t address, const Warp& warp, unsigned lane, const Grid& grid,
                          std::string_view does) {
  const uint32_t own = warp.block->rank;
  if (!grid.program.maps_ranks) return {own, address};
  const SharedPlace place{address >> lower::kRankShift, address & lower::kSharedOffsetMask};
  if (place.rank == own) return place;
  if (place.rank >= grid.cluster.count()) {
    stop_thread(
        Outcome::kIllegalAddress, grid, warp, lane,
        text("{} in the shared memory of rank {}, and {}", does, place.rank,
             grid.launch.cluster ? text("the cluster's ranks end at {}", grid.cluster.count() - 1)
                                 : "the launch has no clusters"));
  }
  if (!grid.program.ops[warp.paths.pc()].may_reach_cluster()) {
    stop_thread(Outcome::kIllegalAddress, grid, warp, lane,
                text("{} in the shared memory of rank {}, from rank {}. That needs "
                     ".shared::cluster or a generic address",
                     does, place.rank, own));
  }
  return place;
}

Block& block_of_rank(uint32_t rank, const Warp& warp, unsigned lane, uint32_t op,
                     const Grid& grid) {
  if (rank == warp.block->rank) return *warp.block;
  if (Block* const block = warp.block->cluster->blocks[rank]) return *block;
  stop_thread_at(op, Outcome::kIllegalAddress, grid, warp, lane,
                 text("uses the shared memory of rank {} in its cluster, which has exited. End the "
                      "kernel with cluster.sync()",
                      rank));
}

Message make_message(Message::Kind kind, uint32_t rank, LaneMask lanes, Warp& warp,
                     const Grid& grid) {
  const uint32_t blamed = reported_op(grid.program, warp.paths, warp.paths.running());
  return {kind, rank, &grid.program.ops[warp.paths.pc()], &warp, {.lanes = lanes, .op = blamed}};
}

void load_message(Message& message, const Transfer& transfer) {
  std::copy_n(transfer.offsets, kWarpSize, message.words.begin());
  for (unsigned index = 1; index < message.op->sources; ++index) {
    const std::byte* const source = transfer.data[index - 1];
    message.data.insert(message.data.end(), source, source + source_bytes(*message.op));
  }
}

void send(Message message, uint32_t useful_bytes, Context& context) {
  Counts& counts = context.counts[message.warp->paths.pc()];
  // The report of st.async is part of its store.
  counts.remote_shared_requests += message.op->cost.operations != 0 ? 1 : 0;
  counts.remote_shared_bytes += useful_bytes;
  if (context.has_clock()) return context.messages.push_back(std::move(message));
  check_arrival(message, context.grid);
  perform(message, context);
}

void check_arrival(const Message& message, const Grid& grid) {
  block_of_rank(message.rank, *message.warp, lowest_bit(message.signal.lanes), message.signal.op,
                grid);
}

void perform(const Message& message, Context& context) {
  if (message.wants_reply()) check_arrival(message, context.grid);
  Block* const target = message.warp->block->cluster->blocks[message.rank];
  if (target == nullptr) return;
  switch (message.kind) {
    case Message::Kind::kAccess: return perform_access(message, *target, context);
    case Message::Kind::kMbarrier: return change_remote_mbarrier(message, *target, context);
    case Message::Kind::kSignal: return deliver(message.signal, *target, *message.warp, context);
  }
}

}  // namespace warpwise::exec
