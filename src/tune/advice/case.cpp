#include "tune/advice/case.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace warpwise::tune {

Case::Case(const spec::Gpu& description, const device::Finished& finished)
    : gpu(description),
      launch(finished.launch),
      program(*launch.grid.program),
      record(finished.record),
      timing(record.result.timing.value()),  // NOLINT(bugprone-unchecked-optional-access)
      utilisation(record.activity.utilisation),
      profiles(finished.profiles),
      wave_blocks(std::max<uint64_t>(device::wave_blocks(*launch.kernel, launch.grid, gpu), 1)),
      blocks_run(timing.sampled_blocks != 0 ? timing.sampled_blocks : launch.grid.grid.count()) {
  std::map<uint32_t, uint32_t> ends;  // By header.
  for (uint32_t op = 0; op < size(); ++op) {
    operations += runs(op);
    all_instructions += instructions(op);
    const exec::StallCycles& stalls = profiles[op].stalls;
    warp_cycles += std::accumulate(stalls.begin(), stalls.end(), instructions(op));
    if (program.ops[op].kind == lower::OpKind::kLoopBack) ends[program.ops[op].target] = op + 1;
  }
  for (const auto& [header, end] : ends) loops.push_back({header, end});
}

uint64_t Case::sum(const OpList& ops, uint64_t exec::Counts::*counter) const {
  uint64_t total = 0;
  for (const uint32_t op : ops) total += counts(op).*counter;
  return total;
}

double Case::stall_share(exec::Stall reason) const {
  const uint64_t all = std::accumulate(timing.stalls.begin(), timing.stalls.end(),
                                       record.result.counts.warp_instructions);
  return share_of(timing.stalls[static_cast<size_t>(reason)], all);
}

double Case::top_utilisation() const { return std::ranges::max(utilisation); }

std::optional<Stretch> Case::innermost_loop(uint32_t op) const {
  std::optional<Stretch> found;
  for (const Stretch& loop : loops) {
    if (loop.holds(op)) found = loop;
  }
  return found;
}

std::vector<OpList> Case::by_line(const std::function<bool(uint32_t)>& test) const {
  std::map<std::array<uint32_t, 3>, OpList> lines;
  for (uint32_t op = 0; op < size(); ++op) {
    if (runs(op) == 0 || !test(op)) continue;
    const lower::Origin& origin = program.origins[op];
    lines[{origin.file, origin.line, origin.line == 0 ? origin.ptx_line : 0}].push_back(op);
  }
  std::vector<OpList> lists;
  lists.reserve(lines.size());
  for (auto& [place, ops] : lines) lists.push_back(std::move(ops));
  return lists;
}

Suspect Case::suspect(device::Cause cause, std::optional<uint32_t> op) const {
  Suspect made{.tip = {.cause = cause}};
  if (!op) {
    made.tip.file = launch.kernel->file;
    made.tip.line = launch.kernel->line;
  } else if (const lower::Origin& origin = program.origins[*op]; origin.line != 0) {
    made.tip.file = program.files[origin.file];
    made.tip.line = origin.line;
  }
  return made;
}

void Case::relieve(Suspect& suspect, const OpList& ops, timing::Relief relief) const {
  suspect.what_if.reliefs.resize(size());
  for (const uint32_t op : ops) suspect.what_if.reliefs[op] = relief;
}

}  // namespace warpwise::tune
