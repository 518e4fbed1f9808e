#include "passes/placement/editing/logger.h"

#include <utility>

namespace warpwise::passes::editing {
namespace {

/// So many records wait in registers, to be skipped by one branch.
constexpr size_t kRecordsPerBranch = 6;

}  // namespace

Logger::Logger(const KernelArrays& kernel, Editor& editor)
    : editor_(editor), layout_(kernel), log_(editor.parameter(kLogWord)) {
  const Emitter out = editor.entry();
  const auto warps_in = [&](const Operand& threads) {
    return out.word("shr.u32", {threads, integer(lowest_bit(kWarpSize))});
  };
  const Operand warps = warps_in(out.word("add.u32", {out.thread_count(), integer(kWarpSize - 1)}));
  const Operand warp = out.wide(
      "mad.wide.u32",
      {out.read("%ctaid.x"), warps, out.wide("cvt.u64.u32", {warps_in(out.thread_rank())})});
  const Operand first = out.wide("add.s64", {log_, integer(layout_.first_warp)});
  warp_ = out.wide("mad.lo.u64", {warp, editor.parameter(kWarpBytesWord), first});
  lane_ = out.read("%laneid");
  fuel_ = out.word("mov.b32", {editor.parameter(kFuelWord, ptx::Type::kU32)});
}

void Logger::burn_fuel(const Emitter& out) const {
  const Operand dry = out.test("setp.eq.u32", {fuel_, integer(0)});
  out.emit("st.global.u32", {address_at(warp_, LogLayout::kRanDry), integer(1)}, dry);
  out.emit("exit", {}, dry);
  out.emit("sub.u32", {fuel_, fuel_, integer(1)});
}

void Logger::mark_strayed(uint32_t array, const Guard& guard, const Emitter& out) const {
  out.emit("st.global.u8", {address_at(log_, array), integer(1)}, guard);
}

void Logger::begin_block(uint32_t block, uint32_t sites, const Emitter& out) {
  lanes_ = out.word("activemask.b32", {});
  leader_ = out.word("bfind.u32", {lanes_});
  is_leader_ = out.test("setp.eq.u32", {leader_, lane_});
  recorded_ = 0;
  const Operand counter = address_at(warp_, LogLayout::kPasses + int64_t{8} * block);
  if (sites == 0) return out.emit("red.global.add.u64", {counter, integer(1)}, is_leader_);
  reserve(counter, sites, out);
}

void Logger::reserve(const Operand& counter, uint32_t sites, const Emitter& out) {
  if (blocks_with_sites_ % 32 == 0) {
    finished_.push_back(editor_.entry().word("mov.b32", {integer(0)}));
  }
  const Operand& flags = finished_.back();
  const Operand bit = integer(int64_t{1} << blocks_with_sites_++ % 32);
  const Operand capacity = editor_.parameter(kCapacityWord, ptx::Type::kU32);
  slot_ = out.word("mov.b32", {capacity});

  const Operand knows = out.test("setp.ne.u32", {out.word("and.b32", {flags, bit}), integer(0)});
  const Operand finished = out.test("vote.sync.any.pred", {knows, lanes_});
  out.emit("red.global.add.u64", {counter, integer(1)},
           out.test("and.pred", {finished, is_leader_}));
  const Operand done = out.new_label();
  out.emit("bra", {done}, finished);

  const Operand pass = out.wide("mov.b64", {integer(-1)});
  out.emit("atom.global.add.u64", {pass, counter, integer(1)}, is_leader_);
  out.emit("atom.global.add.u32", {slot_, address_at(warp_, LogLayout::kReserved), integer(sites)},
           out.test("setp.lt.u64", {pass, editor_.parameter(kPassesWord)}));
  out.emit("shfl.sync.idx.b32", {slot_, slot_, leader_, integer(kWarpSize - 1), lanes_});
  out.emit("or.b32", {flags, flags, bit}, out.test("setp.ge.u32", {slot_, capacity}));
  out.place(done);
}

void Logger::record(uint32_t site, const Operand& offset, const Guard& guard, const Emitter& out) {
  Pending& pending = pending_.emplace_back(Pending{site, out.word("cvt.u32.u64", {offset})});
  if (guard) {
    // A copy, since the block may write the predicate again.
    pending.guard = out.test(guard->negated ? "not.pred" : "mov.pred", {named(guard->name)});
  }
  if (pending_.size() == kRecordsPerBranch) flush(out);
}

void Logger::flush(const Emitter& out) {
  if (pending_.empty()) return;
  const Operand capacity = editor_.parameter(kCapacityWord, ptx::Type::kU32);
  const Operand done = out.new_label();
  out.emit("bra", {done}, out.test("setp.ge.u32", {slot_, capacity}));

  const Operand room = out.word("sub.u32", {capacity, slot_});
  const Operand records =
      out.wide("mad.wide.u32", {slot_, integer(LogLayout::kRecordBytes), warp_});
  const Operand column = out.wide("mad.wide.u32", {lane_, integer(4), records});
  for (const auto& [site, offset, guard] : std::exchange(pending_, {})) {
    const Operand logs = out.compare("gt", "u32", room, integer(recorded_), guard);
    const int64_t at = layout_.first_record + int64_t{LogLayout::kRecordBytes} * recorded_++;
    out.emit("st.global.u32", {address_at(column, at + LogLayout::kOffsets), offset}, logs);
    const Operand number = out.word("mov.b32", {integer(site)});
    if (!guard) {
      out.emit("st.global.v2.u32", {address_at(records, at), vector_of({number, lanes_})}, logs);
      continue;
    }
    // A vote here could wait for lanes that a guarded barrier holds.
    out.emit("st.global.u32", {address_at(records, at + LogLayout::kSite), number}, logs);
    out.emit("red.global.or.b32",
             {address_at(records, at + LogLayout::kLanes), out.read("%lanemask_eq")}, logs);
  }
  out.place(done);
}

}  // namespace warpwise::passes::editing
