#include "exec/profile.h"

#include <map>

namespace warpwise::exec {
namespace {

/// `weight` is the number of machine operations in each execution.
void add_counts(Counts& total, const Counts& more, uint64_t weight) {
  total.warp_instructions += more.warp_instructions * weight;
  total.thread_instructions += more.thread_instructions * weight;
  total.global_requests += more.global_requests;
  total.global_sectors += more.global_sectors;
  total.shared_requests += more.shared_requests;
  total.shared_bank_conflicts += more.shared_bank_conflicts;
  total.local_requests += more.local_requests;
  total.constant_requests += more.constant_requests;
}

}  // namespace

void add_stalls(StallCycles& total, const StallCycles& more) {
  for (size_t stall = 0; stall < kStallCount; ++stall) total[stall] += more[stall];
}

LaunchResult summarise(const Grid& grid, const Stop& stop, std::span<Context* const> contexts,
                       std::span<const StallCycles> stalls) {
  const lower::Program& program = grid.program;
  LaunchResult result{.outcome = stop.outcome, .message = stop.message, .line = stop.origin.line};
  if (stop.origin.line != 0) result.file = program.files[stop.origin.file];

  std::map<std::pair<std::string_view, uint32_t>, LineProfile> lines;
  for (size_t op = 0; op < program.ops.size(); ++op) {
    Counts counts;
    for (const Context* context : contexts) add_counts(counts, context->counts[op], 1);
    if (counts.warp_instructions == 0) continue;
    const uint64_t weight = program.ops[op].cost.operations;
    add_counts(result.counts, counts, weight);

    const lower::Origin& origin = program.origins[op];
    if (origin.line == 0) continue;
    LineProfile& line = lines[{program.files[origin.file], origin.line}];
    add_counts(line.counts, counts, weight);
    if (!stalls.empty()) add_stalls(line.stalls, stalls[op]);
  }
  for (auto& [place, line] : lines) {
    line.file = place.first;
    line.line = place.second;
    result.lines.push_back(std::move(line));
  }
  return result;
}

}  // namespace warpwise::exec
