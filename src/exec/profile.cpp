#include "exec/profile.h"

#include <map>
#include <numeric>

namespace warpwise::exec {

LaunchResult summarise(const Grid& grid, const Stop& stop, std::span<Context* const> contexts,
                       std::span<const StallCycles> stalls) {
  const lower::Program& program = grid.program;
  LaunchResult result{.outcome = stop.outcome, .message = stop.message, .line = stop.origin.line};
  if (stop.origin.line != 0) result.file = program.files[stop.origin.file];

  std::map<std::pair<std::string_view, uint32_t>, LineProfile> lines;
  LineProfile* line = nullptr;
  lower::Origin last;
  for (size_t op = 0; op < program.ops.size(); ++op) {
    Counts counts = contexts.empty() ? Counts{} : contexts.front()->counts[op];
    for (size_t index = 1; index < contexts.size(); ++index) counts += contexts[index]->counts[op];
    if (counts.warp_instructions == 0) continue;
    if (Share* const share = grid.environment.share) share->note_counts(op, counts);
    counts.warp_instructions *= program.ops[op].cost.operations;
    counts.thread_instructions *= program.ops[op].cost.operations;
    const lower::Origin& origin = program.origins[op];
    if (origin.steering) {
      counts.steering_warp_instructions = counts.warp_instructions;
      counts.steering_thread_instructions = counts.thread_instructions;
    }
    result.counts += counts;

    if (grid.environment.profile_ptx_lines) {
      PtxLineProfile& issued = result.ptx_lines[origin.ptx_line];
      issued.warp_instructions += counts.warp_instructions;
      issued.thread_instructions += counts.thread_instructions;
      if (!stalls.empty()) issued.stall_cycles += std::reduce(stalls[op].begin(), stalls[op].end());
    }
    if (origin.line == 0) continue;
    if (line == nullptr || origin.line != last.line || origin.file != last.file) {
      line = &lines[{program.files[origin.file], origin.line}];
      last = origin;
    }
    line->counts += counts;
    if (!stalls.empty()) add_stalls(line->stalls, stalls[op]);
  }
  result.lines.reserve(lines.size());
  for (auto& [place, profile] : lines) {
    profile.file = place.first;
    profile.line = place.second;
    result.lines.push_back(std::move(profile));
  }
  return result;
}

}  // namespace warpwise::exec
