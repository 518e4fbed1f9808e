#include "check/history.h"

#include <algorithm>

namespace warpwise::check {

History::Page& History::find_page(uint64_t number) {
  Page& page = pages_[number];
  recent_[number % recent_.size()] = {number, &page};
  return page;
}

void History::split(Line& line, unsigned grain) {
  const uint32_t count = Line::kBytes >> grain;
  if (used_ % kChunkCells + count > kChunkCells) used_ = round_up(used_, kChunkCells);
  if (used_ / kChunkCells == chunks_.size()) {
    chunks_.push_back(std::make_unique<std::array<Cell, kChunkCells>>());
  }
  Cell* const to = cell(used_);
  Cell& whole = line.whole;
  if (line.is_split()) {
    const Cell* const from = cell(line.cells);
    for (uint32_t index = 0; index < count; ++index) to[index] = from[index << grain >> line.grain];
  } else {
    for (uint32_t index = 0; index < count; ++index) {
      const uint32_t byte = index << grain;
      to[index] = {whole.write.at(byte), whole.first.at(byte), whole.last.at(byte)};
    }
  }
  line.cells = used_;
  line.grain = static_cast<uint8_t>(grain);
  used_ += count;
}

void History::clear() {
  for (auto& [number, page] : pages_) page = {};
  used_ = 1;
}

}  // namespace warpwise::check
