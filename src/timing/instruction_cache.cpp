#include "timing/instruction_cache.h"

namespace warpwise::timing {

void InstructionCache::preload(uint32_t first_line) {
  const spec::Gpu::Instruction& sizes = gpu_.instruction;
  if (l1_.empty()) {
    l0_.assign(gpu_.sm.subcores, std::vector<uint32_t>(sizes.l0_bytes / spec::kLineBytes));
    l1_.resize(sizes.l1_bytes / spec::kLineBytes);
  }
  for (uint32_t line = first_line; line - first_line < sizes.l0_bytes / spec::kLineBytes; ++line) {
    place_of(line) = {line, 0};
  }
}

/// Code is taken to be in L2 always.
Cycle InstructionCache::request(uint32_t line, Cycle now) {
  Line& held = place_of(line);
  if (held.tag != line) held = {line, now + gpu_.l2.latency};
  return held.ready;
}

Cycle InstructionCache::fetch(uint32_t subcore, uint32_t line, bool straight, Cycle now) {
  const spec::Gpu::Instruction& sizes = gpu_.instruction;
  std::vector<uint32_t>& l0 = l0_[subcore];
  uint32_t& tag = l0[line % static_cast<uint32_t>(l0.size())];
  if (tag == line) {
    // The warp that asked for it first may still be waiting.
    const Line& held = place_of(line);
    return held.tag == line ? held.ready : 0;
  }
  tag = line;

  const Cycle ready = request(line, now);
  for (uint32_t ahead = straight ? sizes.prefetch_lines : 0; ahead <= sizes.prefetch_lines;
       ++ahead) {
    request(line + ahead, now);
  }
  return straight && sizes.prefetch_lines > 0 ? ready : std::max(ready, now + sizes.l1_latency);
}

}  // namespace warpwise::timing
