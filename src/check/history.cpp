#include "check/history.h"

#include <algorithm>

namespace warpwise::check {

History::Page& History::find_page(uint64_t number) {
  Page& page = pages_[number];
  recent_[number % recent_.size()] = {number, &page};
  return page;
}

uint32_t History::take_cells(uint32_t count) {
  if (used_ % kChunkCells + count > kChunkCells) used_ = round_up(used_, kChunkCells);
  if (used_ / kChunkCells == chunks_.size()) {
    chunks_.push_back(std::make_unique<std::array<Cell, kChunkCells>>());
  }
  used_ += count;
  return used_ - count;
}

void History::split(Line& line, unsigned grain) {
  Cell& whole = line.whole;
  const Line old = line;
  if (!line.split) {
    grain = std::min({grain, whole.write.spread(), whole.first.spread(), whole.last.spread()});
  }
  if (line.cells == 0 || grain < line.grain) {
    line.cells = take_cells(Line::kBytes >> grain);
    line.grain = static_cast<uint8_t>(grain);
  }
  Cell* to = cell(line.cells);
  for (uint32_t byte = 0; byte < Line::kBytes; byte += 1U << line.grain) {
    *to++ = old.split ? cell(old.cells)[byte >> old.grain]
                      : Cell{whole.write.at(byte), whole.first.at(byte), whole.last.at(byte)};
  }
  whole.last.bits = std::max(whole.first.bits, whole.last.bits);
  line.split = true;
}

void History::clear() {
  for (auto& [number, page] : pages_) page = {};
  used_ = 1;
}

}  // namespace warpwise::check
