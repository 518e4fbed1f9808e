#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/prefetch.h"
#include "check/knowledge.h"

namespace warpwise::check {

/// One access, in a word whose order is that of time. 0 is none.
struct Stamp {
  static constexpr uint64_t kLaneMask = kWarpSize - 1;
  static constexpr unsigned kSpreadAt = 5;
  static constexpr uint64_t kWrites = 1 << 8;
  static constexpr uint64_t kStrong = 1 << 9;       // Atomic, volatile or scoped.
  static constexpr uint64_t kBlockScope = 1 << 10;  // Strong only for its own block.
  static constexpr uint64_t kLockstep = 1 << 11;    // Volatile in shared memory, and no poll.
  static constexpr uint64_t kRepeats = 1 << 12;     // It wrote what another thread just had.
  static constexpr unsigned kOpAt = 13;
  static constexpr uint32_t kMaxOp = (1U << 19) - 1;
  static constexpr uint64_t kAsync = uint64_t{1} << 63;  // So it is never old enough to ignore.
  /// In a whole line's stamp, each lane has 2^spread bytes. With this one, a lane has them all.
  static constexpr uint64_t kOneLane = 7 << kSpreadAt;

  uint64_t bits = 0;

  static uint64_t first_of(Segment segment) { return uint64_t{segment} << 32; }
  Segment segment() const { return static_cast<Segment>((bits & ~kAsync) >> 32); }
  uint32_t op() const { return static_cast<uint32_t>(bits) >> kOpAt; }
  unsigned lane() const { return bits & kLaneMask; }
  unsigned spread() const { return bits == 0 ? 7 : bits >> kSpreadAt & 7; }
  bool has(uint64_t flag) const { return (bits & flag) != 0; }

  /// The part of a whole line's stamp that is at this byte.
  Stamp at(uint32_t byte) const { return {bits == 0 ? 0 : (bits | kOneLane) + (byte >> spread())}; }
};

/// What has been done to some bytes: the last plain write, and two of the accesses since.
struct Cell {
  Stamp write;
  Stamp first;
  Stamp last;
};

/// The history of 128 bytes. While warps take them whole and in order, one cell tells it all.
struct Line {
  static constexpr uint32_t kBytes = 128;

  /// While it is split, `write` and `last` are only bounds: on its cells' writes, and all else.
  Cell whole;
  uint32_t cells = 0;  // They are kept when it becomes whole again.
  uint8_t grain = 0;   // Each has 2^grain bytes.
  bool split = false;
};

/// The lines of one memory. They take room only where they are used.
class History {
 public:
  Line& line(uint64_t address) {
    const uint64_t number = address / kPageBytes;
    const Recent& recent = recent_[number % recent_.size()];
    Page& page = recent.number == number ? *recent.page : find_page(number);
    return page[address % kPageBytes / Line::kBytes];
  }

  /// Splits the line into cells of at most 2^grain bytes, and gives the first.
  Cell* cells(Line& line, unsigned grain) {
    if (!line.split || line.grain > grain) split(line, grain);
    return cell(line.cells);
  }

  void prefetch(const Line& line, uint64_t address) {
    if (line.split) prefetch_line(cell(line.cells) + (address % Line::kBytes >> line.grain));
  }

  bool is_full() const { return used_ > kMaxCells; }
  void clear();

 private:
  static constexpr uint64_t kPageBytes = 16 << 10;
  static constexpr uint32_t kChunkCells = 1 << 12;
  static constexpr uint32_t kMaxCells = 1 << 24;
  using Page = std::array<Line, kPageBytes / Line::kBytes>;

  struct Recent {
    uint64_t number = ~uint64_t{0};
    Page* page = nullptr;
  };

  Cell* cell(uint32_t index) { return &(*chunks_[index / kChunkCells])[index % kChunkCells]; }
  Page& find_page(uint64_t number);
  uint32_t take_cells(uint32_t count);
  void split(Line& line, unsigned grain);

  std::array<Recent, 1024> recent_;
  std::unordered_map<uint64_t, Page> pages_;
  std::vector<std::unique_ptr<std::array<Cell, kChunkCells>>> chunks_;
  uint32_t used_ = 1;
};

}  // namespace warpwise::check
