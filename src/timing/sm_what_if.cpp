// Accesses that a trial times as if they were better than they are. No ordinary run comes here.
#include <algorithm>

#include "timing/sm.h"

namespace warpwise::timing {
namespace {

using exec::Footprint;
using exec::LineAccess;
using spec::kLineBytes;
using spec::kSectorBytes;

/// Packs the lanes' data into as few sectors as hold it, within the lines that the access touched.
/// `column` is its first element's place in a line, and chooses among them. So accesses that read
/// the same data still share sectors, and those that read other columns of the same lines get
/// others, as after a transposition.
void coalesce(Footprint& footprint, unsigned bytes, unsigned column) {
  constexpr unsigned kSectors = kLineBytes / kSectorBytes;
  std::vector<LineAccess> touched(footprint.lines().begin(), footprint.lines().end());
  unsigned sectors = 0;
  for (const LineAccess& line : touched) sectors += count_bits(line.sectors);
  const unsigned needed = divide_up(bytes, kSectorBytes);
  if (sectors <= needed) return;

  footprint.line_count = 0;
  footprint.l1_wavefronts = divide_up(bytes, kLineBytes);
  for (unsigned place = column * needed; place < (column + 1) * needed; ++place) {
    if (footprint.line_count == 0 || place % kSectors == 0) {
      footprint.line_storage[footprint.line_count++] = {
          touched[place / kSectors % touched.size()].line, exec::StoreBuffer::kNone, 0, 0, false};
    }
    footprint.line_storage[footprint.line_count - 1].sectors |=
        static_cast<uint8_t>(1U << place % kSectors);
  }
}

}  // namespace

/// Before the operation runs, since a load may overwrite its own address.
void Sm::note_relieved(const lower::Op& op, LaneMask lanes, const WarpSlot& slot) {
  relieved_ = {.bytes = count_bits(lanes) * op.access.bytes(),
               .conflicts = slot.worker->context.counts[slot.pc].shared_bank_conflicts};
  if (slot.timings[slot.pc].relief != Relief::kCoalesced) return;
  const uint64_t address = slot.warp->registers.lanes<uint64_t>(op.source(0))[lowest_bit(lanes)] +
                           static_cast<uint64_t>(op.access.displacement);
  relieved_.column = static_cast<unsigned>(address % kLineBytes) / op.access.bytes();
}

Cycle Sm::relieved_access(const IssuedAccess& access, WarpSlot& slot) {
  exec::Context& context = slot.worker->context;
  Footprint& footprint = context.footprint;
  const Relief relief = slot.timings[slot.pc].relief;
  const std::vector<LineAccess> touched(footprint.lines().begin(), footprint.lines().end());
  if (relief == Relief::kPrefetched) {
    const bool has_data = std::ranges::all_of(
        touched, [](const LineAccess& line) { return line.deferred == exec::StoreBuffer::kNone; });
    return has_data ? memory_.prefetch(access, slot.open_reads) : memory_.access(access);
  }

  if (relief == Relief::kCoalesced) {
    coalesce(footprint, relieved_.bytes, relieved_.column);
  } else {
    footprint.shared_wavefronts -=
        static_cast<uint32_t>(context.counts[slot.pc].shared_bank_conflicts - relieved_.conflicts);
    if (relief != Relief::kConflictFree) footprint.line_count = 0;
  }
  for (LineAccess& line : std::span(footprint.line_storage).first(footprint.line_count)) {
    line.deferred = exec::StoreBuffer::kNone;
  }
  const Cycle done = memory_.access_in_place_of(access, touched);
  footprint.line_count = static_cast<uint32_t>(touched.size());  // It decides the stall's reason.
  return done;
}

}  // namespace warpwise::timing
