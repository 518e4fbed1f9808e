#include "exec/matrix/shared_tiles.h"

#include <algorithm>

#include "base/error.h"
#include "exec/memory/bad_address.h"
#include "exec/monitor.h"
#include "exec/stop.h"

namespace warpwise::exec {
namespace {

using lower::kTileLines;
using lower::MatrixMove;
using TileRows = std::array<uint32_t, kTileLines>;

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

/// A row covers four banks, so eight fit in one pass.
unsigned passes_for(const TileRows& rows) {
  std::array<uint8_t, kTileLines> depths{};
  for (const uint32_t* row = rows.data(); row != rows.data() + kTileLines; ++row) {
    uint8_t& depth = depths[*row / kTileLineBytes % kTileLines];
    if (depth == 0 || std::find(rows.data(), row, *row) == row) ++depth;
  }
  return std::ranges::max(depths);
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
  const auto write = [&](unsigned index, const Tile& tile) {
    std::ranges::copy(tile.words, warp.registers.lanes<uint32_t>(op.operands[index]));
  };
  context.footprint.clear();
  if (move == MatrixMove::kTranspose) return write(0, source(0).transposed());

  // A result may take the register of the addresses.
  std::array<TileRows, 4> rows;
  for (unsigned lane = 0; lane < op.access.elements * kTileLines; ++lane) {
    rows[lane / kTileLines][lane % kTileLines] = row_offset(op, lane, warp, context.grid);
  }
  for (unsigned index = 0; index < op.access.elements; ++index) {
    context.footprint.shared_wavefronts += passes_for(rows[index]);
    Tile tile;
    if (stores(move)) {
      tile = move == MatrixMove::kStore ? source(1 + index) : source(1 + index).transposed();
    }
    for (unsigned row = 0; row < kTileLines; ++row) {
      std::byte* const place = warp.block->shared + rows[index][row];
      if (stores(move)) {
        context.memory_changed |= std::memcmp(place, tile.row(row), kTileLineBytes) != 0;
        std::memcpy(place, tile.row(row), kTileLineBytes);
      } else {
        std::memcpy(tile.row(row), place, kTileLineBytes);
      }
    }
    if (!stores(move)) write(index, move == MatrixMove::kLoad ? tile : tile.transposed());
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
  Tile tile;
  for (unsigned row = 0; row < kTileLines; ++row) {
    uint32_t address = corner + (row * kTileLineBytes << span_log_);
    address ^= ((address / spec::kLineBytes - base_offset_) & in_span) * kTileLineBytes;
    if (address + kTileLineBytes > grid_.shared_bytes) [[unlikely]] {
      stop_thread(Outcome::kIllegalAddress, grid_, warp_, 0,
                  text("has a wgmma descriptor that reaches {}",
                       describe_bad_address(ptx::Space::kShared, address, grid_)));
    }
    if (grid_.monitor != nullptr) grid_.monitor->product_reads(address, warp_);
    std::memcpy(tile.row(row), warp_.block->shared + address, kTileLineBytes);
  }
  return transposed_ ? tile.transposed() : tile;
}

}  // namespace warpwise::exec
