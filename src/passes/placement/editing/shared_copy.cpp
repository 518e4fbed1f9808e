#include "passes/placement/editing/shared_copy.h"

#include <utility>
#include <vector>

#include "base/bits.h"
#include "passes/placement/copy_loop.h"

namespace warpwise::passes::editing {
namespace {

/// Writes loops that each serve as many copies as can be in flight together. In a turn, all loads
/// come before all stores, so that they share one round trip.
class CopyLoops {
 public:
  explicit CopyLoops(const Emitter& out)
      : out_(out), rank_(out.thread_rank()), threads_(out.thread_count()) {
    const auto word = [&] { return out.new_register(ptx::Type::kB32); };
    for (uint32_t index = 0; index < kChunksInFlight; ++index) {
      chunks_.push_back(vector_of({word(), word(), word(), word()}));
      bytes_.push_back(word());
    }
  }

  void add(std::span<const SharedCopy> copies) {
    std::vector<Cursor> cursors;
    for (const SharedCopy& copy : copies) {
      cursors.push_back(
          {.chunk = out_.word("mov.b32", {rank_}),
           .chunks = out_.word("shr.u32", {copy.bytes, integer(lowest_bit(kChunkBytes))})});
    }
    const Operand in_tail = out_.word("mov.b32", {rank_});
    const Operand top = out_.new_label();
    out_.place(top);
    out_.add(ptx::Pragma{{"nounroll"}});

    size_t slot = 0;
    for (size_t index = 0; index < copies.size(); ++index) {
      const auto& [chunk, chunks] = cursors[index];
      for (uint32_t count = 0; count < chunks_per_turn(copies[index].capacity); ++count) {
        move(copies[index], chunk, chunks, kChunkBytes, chunks_[slot++]);
        out_.emit("add.u32", {chunk, chunk, threads_});
      }
      const Operand byte = out_.word("mad.lo.u32", {chunks, integer(kChunkBytes), in_tail});
      move(copies[index], byte, copies[index].bytes, 1, bytes_[index]);
    }
    for (ptx::Instruction& store : std::exchange(stores_, {})) out_.add(std::move(store));

    out_.emit("add.u32", {in_tail, in_tail, threads_});
    Operand more = out_.test("setp.lt.u32", {in_tail, integer(kChunkBytes - 1)});
    for (const auto& [chunk, chunks] : cursors) {
      more = out_.test("setp.lt.or.u32", {chunk, chunks, more});
    }
    out_.emit("bra", {top}, more);
  }

 private:
  struct Cursor {
    Operand chunk;
    Operand chunks;
  };

  /// Element `index` of `count`, if there is one.
  void move(const SharedCopy& copy, const Operand& index, const Operand& count, uint32_t bytes,
            const Operand& data) {
    const std::string type = bytes == 1 ? "u8" : "v4.u32";
    const Operand exists = out_.test("setp.lt.u32", {index, count});
    const Operand from = out_.wide("mad.wide.u32", {index, integer(bytes), copy.from});
    out_.emit("ld.global.nc." + type, {data, address_at(from)}, exists);
    const Operand to = out_.word("mad.lo.u32", {index, integer(bytes), copy.to});
    stores_.push_back({"st.shared." + type, exists, {address_at(to), data}, out_.position()});
  }

  Emitter out_;
  Operand rank_;
  Operand threads_;
  // All loops use these, since a register that is written only under a guard is live from the
  // start.
  std::vector<Operand> chunks_;
  std::vector<Operand> bytes_;
  std::vector<ptx::Instruction> stores_;
};

}  // namespace

void copy_into_shared(std::span<const SharedCopy> copies, const Emitter& out) {
  if (copies.empty()) return;
  CopyLoops loops(out);
  while (!copies.empty()) {
    size_t count = 0;
    uint32_t in_flight = 0;
    for (; count < copies.size(); ++count) {
      in_flight += chunks_per_turn(copies[count].capacity);
      if (in_flight > kChunksInFlight) break;
    }
    loops.add(copies.first(count));
    copies = copies.subspan(count);
  }
  // It is complete, and so free again, before any thread reaches the program's own use of it.
  out.emit("bar.sync", {integer(0)});
}

}  // namespace warpwise::passes::editing
