#include "exec/matrix/shared_tiles.h"

#include <algorithm>

#include "base/error.h"
#include "exec/matrix/matrix_kernels.h"
#include "exec/memory/bad_address.h"
#include "exec/monitor.h"
#include "exec/stop.h"

namespace warpwise::exec {
namespace {

using lower::kTileLines;
using lower::MatrixMove;

/// The offset in the block's shared memory of the row that a lane names.
uint32_t row_offset(const lower::Op& op, unsigned lane, const Warp& warp, const Grid& grid) {
  const auto fault = [&](Outcome outcome, const std::string& place) {
    stop_thread(outcome, grid, warp, lane,
                text("{} a matrix row of 16 bytes at {}",
                     stores(op.mode_as<MatrixMove>()) ? "writes" : "reads", place));
  };
  auto address = static_cast<uint32_t>(op.access.displacement);
  if (op.access.space == ptx::Space::kShared) {
    address += warp.registers.lanes<uint32_t>(op.source(0))[lane];
  } else {
    const uint64_t generic = warp.registers.lanes<uint64_t>(op.source(0))[lane] +
                             static_cast<uint64_t>(int64_t{op.access.displacement});
    address = static_cast<uint32_t>(generic);
    if (generic - address != lower::kSharedWindow) {
      fault(Outcome::kIllegalAddress,
            text("address {:#x}, which is not in shared memory", generic));
    }
  }
  if (address % kTileLineBytes != 0) {
    fault(Outcome::kMisalignedAddress,
          text("shared address {:#x}, which is not a multiple of 16", address));
  }
  const uint32_t offset = address - warp.block->shared_base;
  if (uint64_t{offset} + kTileLineBytes > grid.shared_bytes) {
    fault(Outcome::kIllegalAddress, describe_bad_address(ptx::Space::kShared, offset, grid));
  }
  return offset;
}

/// The offsets of the rows that the first `count` lanes name.
void find_rows(const lower::Op& op, unsigned count, const Warp& warp, const Grid& grid,
               Addresses& rows) {
  if (op.access.space == ptx::Space::kShared) {
    grid.kernels.word_addresses(
        warp.registers.lanes<uint32_t>(op.source(0)),
        static_cast<uint32_t>(op.access.displacement) - warp.block->shared_base,
        kAllLanes >> (kWarpSize - count), kTileLineBytes, rows);
    const bool inside = uint64_t{rows.highest} + kTileLineBytes <= grid.shared_bytes;
    if (inside && rows.misaligned == 0) return;
  }
  for (unsigned lane = 0; lane < count; ++lane)
    rows.offsets[lane] = row_offset(op, lane, warp, grid);
}

/// A row covers four banks, so eight fit in one pass.
unsigned passes_for(const uint32_t* rows) {
  const auto place_of = [](uint32_t row) { return row / kTileLineBytes % kTileLines; };
  uint32_t places = 0;
  for (unsigned row = 0; row < kTileLines; ++row) places |= 1U << place_of(rows[row]);
  if (count_bits(places) == kTileLines) return 1;
  std::array<uint8_t, kTileLines> depths{};
  for (const uint32_t* row = rows; row != rows + kTileLines; ++row) {
    uint8_t& depth = depths[place_of(*row)];
    if (depth == 0 || std::find(rows, row, *row) == row) ++depth;
  }
  return std::ranges::max(depths);
}

/// Returns whether memory changed.
bool store_rows(const Tile& tile, std::byte* shared, const uint32_t* rows) {
  bool changes = false;
  for (unsigned row = 0; row < kTileLines; ++row) {
    changes |= std::memcmp(shared + rows[row], tile.row(row), kTileLineBytes) != 0;
    std::memcpy(shared + rows[row], tile.row(row), kTileLineBytes);
  }
  return changes;
}

uint32_t descriptor_bytes(uint64_t descriptor, unsigned first_bit) {
  return static_cast<uint32_t>(descriptor >> first_bit & 0x3FFF) * kTileLineBytes;
}

}  // namespace

void move_tiles(const lower::Op& op, Warp& warp, Context& context) {
  const auto move = op.mode_as<MatrixMove>();
  const auto source = [&](unsigned index) {
    return Tile::of(warp.registers.lanes<uint32_t>(op.source(index)));
  };
  const auto result = [&](unsigned index) {
    return warp.registers.lanes<uint32_t>(op.operands[index]);
  };
  context.footprint.clear();
  if (move == MatrixMove::kTranspose) {
    std::ranges::copy(source(0).transposed().words, result(0));
    return;
  }

  // A result may take the register of the addresses.
  Addresses all_rows;
  find_rows(op, op.access.elements * kTileLines, warp, context.grid, all_rows);
  const MatrixKernels& kernels = matrix_kernels(context.grid.program.target);
  for (unsigned index = 0; index < op.access.elements; ++index) {
    const uint32_t* const rows = &all_rows.offsets[size_t{index} * kTileLines];
    context.footprint.shared_wavefronts += passes_for(rows);
    if (stores(move)) {
      const Tile tile = source(1 + index);
      context.memory_changed |= store_rows(move == MatrixMove::kStore ? tile : tile.transposed(),
                                           warp.block->shared, rows);
    } else {
      kernels.load_rows(warp.block->shared, rows, move != MatrixMove::kLoad, result(index));
    }
  }
  Counts& counts = context.counts[warp.paths.pc()];
  ++counts.shared_requests;
  counts.shared_bank_conflicts += context.footprint.shared_wavefronts - op.access.elements;
}

SharedMatrix::SharedMatrix(uint64_t descriptor, bool transposed, const Warp& warp, const Grid& grid)
    : warp_(warp),
      grid_(grid),
      transposed_(transposed),
      start_(descriptor_bytes(descriptor, 0)),
      leading_bytes_(descriptor_bytes(descriptor, 16)),
      stride_bytes_(descriptor_bytes(descriptor, 32)),
      base_offset_(descriptor >> 49 & 7),
      span_log_((4 - (descriptor >> 62)) % 4) {}

Tile SharedMatrix::tile(unsigned line, unsigned depth) const {
  // A swizzle's rows run along the contiguous dimension. With none, M or N takes the stride.
  const bool lines_lead = transposed_ && span_log_ != 0;
  const uint32_t leading = lines_lead ? line : depth;
  const uint32_t in_span = (1U << span_log_) - 1;
  const uint32_t corner = start_ + (lines_lead ? depth : line) * stride_bytes_ +
                          (leading >> span_log_) * leading_bytes_ +
                          (leading & in_span) * kTileLineBytes;
  std::array<uint32_t, kTileLines> rows;
  for (unsigned row = 0; row < kTileLines; ++row) {
    uint32_t address = corner + (row * kTileLineBytes << span_log_);
    address ^= ((address / spec::kLineBytes - base_offset_) & in_span) * kTileLineBytes;
    if (address + kTileLineBytes > grid_.shared_bytes) [[unlikely]] {
      stop_thread(Outcome::kIllegalAddress, grid_, warp_, 0,
                  text("has a wgmma descriptor that reaches {}",
                       describe_bad_address(ptx::Space::kShared, address, grid_)));
    }
    if (grid_.monitor != nullptr) grid_.monitor->product_reads(address, warp_);
    rows[row] = address;
  }
  Tile tile;
  matrix_kernels(grid_.program.target)
      .load_rows(warp_.block->shared, rows.data(), transposed_, tile.words.data());
  return tile;
}

}  // namespace warpwise::exec
