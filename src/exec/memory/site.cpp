#include "exec/memory/site.h"

#include <algorithm>

#include "exec/context.h"

namespace warpwise::exec {

AccessSite::AccessSite(uint32_t index, const Context& context)
    : pc(index), op(&context.grid.program.ops[index]) {
  const lower::Access& access = op->access;
  const bool shared = access.space == ptx::Space::kShared;
  at.lanes = 0;
  displacement = access.displacement;
  address = op->source(0);
  const bool load = op->kind == lower::OpKind::kLoad;
  std::copy_n(&op->operands[load ? 0 : op->results + 1],
              std::min<size_t>(load ? op->results : op->sources - 1, data.size()), data.begin());

  // Moving all lanes by a word only renames the banks, unless each holds two words of a row.
  const uint32_t bank_period = context.grid.gpu.shared.bank_bytes == 4 ? 4 : 2 * kLineBytes;
  origin_mask = std::max(shared ? bank_period : kSectorBytes, access.bytes()) - 1;

  if (op->kind == lower::OpKind::kAtomic) {
    rule = shared ? op->shared_rule : op->global_rule;
    const bool one_register =
        access.elements == 1 && access.element_bytes == (access.wide_data ? 8 : 4);
    if (one_register) sweep = alu::atomic_sweep(rule, access.element_bytes);
  }
  const bool direct = !context.has_clock() && context.perturbation == nullptr;
  if (shared || direct) stepper = site_stepper(*op, context.grid.program.target);
}

bool AccessSite::adopt(LaneMask lanes, const LaneKernels& kernels) {
  if (at.lanes != lanes || at.misaligned != 0 || at.highest > INT32_MAX) {
    at.lanes = 0;
    return false;
  }
  kernels.rebase(at, at.lowest & ~origin_mask);
  first_lane = lowest_bit(lanes);
  first_offset = at.offsets[first_lane];
  extent = at.highest + at.access_bytes;
  return true;
}

bool AccessSite::learn(const uint32_t* pointers, uint32_t shift, LaneMask lanes,
                       const Context& context) {
  const Grid& grid = context.grid;
  grid.kernels.word_addresses(pointers, shift, lanes, op->access.bytes(), at);
  if (!adopt(lanes, grid.kernels)) return false;
  wavefronts = count_wavefronts(at, shared_rules(*op, grid.gpu), grid.kernels);
  return true;
}

bool AccessSite::learn(const uint64_t* pointers, LaneMask lanes, const Context& context) {
  const LaneKernels& kernels = context.grid.kernels;
  lines_known_ = 0;
  kernels.wide_addresses(pointers, displacement, lanes, op->access.bytes(), at);
  if (!at.consecutive) {
    // The host's cache misses then overlap with the counting.
    _Pragma("GCC unroll 32") for (const uint32_t offset : at.offsets) {
      __builtin_prefetch(host_pointer(at.base + offset));
    }
  }
  if (!adopt(lanes, kernels)) return false;
  within_two_pages = at.highest < GlobalMemory::kPageBytes;
  const bool run = at.consecutive && is_run(lanes);
  sector_lanes_ = run ? 0 : kernels.first_of_each(at, ~(kSectorBytes - 1), kWarpSize);
  sectors =
      run ? at.highest / kSectorBytes - at.lowest / kSectorBytes + 1 : count_bits(sector_lanes_);
  return true;
}

unsigned AccessSite::list_sectors(LineGroup* groups) const {
  unsigned count = 0;
  for (const unsigned lane : SetBits(sector_lanes_)) {
    const uint32_t offset = at.offsets[lane];
    groups[count++] = {offset & ~(kLineBytes - 1), LaneMask{1} << lane,
                       static_cast<uint8_t>(1U << offset % kLineBytes / kSectorBytes)};
  }
  return count;
}

void AccessSite::announce(uint64_t origin, const Warp& warp, const Grid& grid) {
  Listener* const listener = grid.environment.listener;
  if (listener == nullptr) {
    unheard = UINT32_MAX;
    return;
  }
  if (!lines_) lines_ = std::make_unique<decltype(lines_)::element_type>();
  const auto skew = static_cast<uint32_t>(origin % kLineBytes);
  Lines& lines = (*lines_)[skew / kSectorBytes];
  const auto bit = static_cast<uint8_t>(1U << skew / kSectorBytes);

  // Lines count from a base at the start of one.
  at.base = origin - skew;
  if (skew != 0) grid.kernels.rebase(at, -skew);
  // A gather seldom comes again, and has few sectors that share a line.
  const bool gathers =
      sector_lanes_ != 0 && op->kind == lower::OpKind::kLoad && at.highest > sectors * kLineBytes;
  if (gathers) {
    lines.count = list_sectors(lines.groups.data());
  } else if ((lines_known_ & bit) == 0) {
    lines.count = grid.kernels.coalesce(at, lines.groups.data());
    lines_known_ |= bit;
  }
  sector_lanes_ = 0;
  unheard = listener->access(*op, warp, at, {lines.groups.data(), lines.count});
  if (skew != 0) grid.kernels.rebase(at, skew);
}

void AccessSite::transfer(std::byte* origin, const alu::Registers& registers,
                          Context& context) const {
  if (sweep != nullptr) {
    const auto lanes_of = [&](alu::Operand operand) { return registers.lanes<std::byte>(operand); };
    context.memory_changed |=
        sweep(origin, at.offsets.data(), at.lanes, lanes_of(data[0]), lanes_of(data[1]),
              op->results > 0 ? lanes_of(op->operands[0]) : nullptr);
    return;
  }
  const Transfer general(*op, registers, origin, at);
  switch (op->kind) {
    case lower::OpKind::kLoad: return general.load(at.lanes);
    case lower::OpKind::kStore: return general.store(at.lanes);
    default: context.memory_changed |= general.update(at.lanes, rule);
  }
}

}  // namespace warpwise::exec
