#include "sampling/block_log.h"

#include <algorithm>
#include <utility>

#include "exec/block.h"

namespace warpwise::sampling {

exec::Counts sum_of(const OpCounts& counts) {
  exec::Counts sum;
  for (const exec::Counts& each : counts) sum += each;
  return sum;
}

BlockLog::BlockLog(Dim3 grid, size_t ops, std::span<const uint64_t> skipped,
                   std::span<BlockWork> works)
    : counts(ops), grid_(grid), skipped_(skipped), works_(works) {
  blocks = released = grid.count() - skipped.size();
}

uint64_t BlockLog::block_number(uint64_t index) {
  while (passed_ < skipped_.size() && skipped_[passed_] <= index + passed_) ++passed_;
  return index + passed_;
}

void BlockLog::warp_ran(const exec::Warp& warp, uint64_t work) {
  turn_[warp.index] += static_cast<uint32_t>(work);
  operations += work;
}

void BlockLog::block_ran(const exec::Block& block, uint64_t /*cycle*/) {
  uint32_t total = 0;
  uint32_t longest = 0;
  for (uint32_t& work : std::span(turn_).first(block.warps.size())) {
    total += work;
    longest = std::max(longest, std::exchange(work, 0));
  }
  longest_warp = std::max(longest_warp, static_cast<float>(longest));
  if (!works_.empty()) {
    BlockWork& work = works_[number_in(grid_, block.index)];
    work.total += static_cast<float>(total);
    work.longest_warp += static_cast<float>(longest);
  }
  blocks_done += block.finished() ? 1 : 0;
  pausing |= !block.finished() && operations - last_end_ > patience;
  if (block.finished() || pausing) last_end_ = operations;
}

TimedBlocks::TimedBlocks(Dim3 grid, std::span<const uint64_t> numbers)
    : works(numbers.size()), ends(numbers.size()), grid_(grid), numbers_(numbers) {}

uint64_t TimedBlocks::block_number(uint64_t index) {
  ++started;
  return numbers_[index];
}

void TimedBlocks::warp_ran(const exec::Warp& /*warp*/, uint64_t work) {
  current_.total += static_cast<float>(work);
  current_.longest_warp = std::max(current_.longest_warp, static_cast<float>(work));
}

void TimedBlocks::block_ran(const exec::Block& block, uint64_t cycle) {
  const auto place = std::ranges::lower_bound(numbers_, number_in(grid_, block.index));
  const auto index = static_cast<size_t>(place - numbers_.begin());
  works[index] = std::exchange(current_, {});
  ends[index] = cycle;
  ++ended;
}

}  // namespace warpwise::sampling
