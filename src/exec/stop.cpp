#include "exec/stop.h"

#include <algorithm>

#include "base/error.h"
#include "exec/async/mbarrier.h"

namespace warpwise::exec {
namespace {

using lower::OpKind;

constexpr size_t kMaxPlaces = 12;
constexpr size_t kMaxExamples = 4;

constexpr std::string_view kSpinning = "spinning";

std::string_view blocked_state(OpKind kind) {
  switch (kind) {
    case OpKind::kBarrier: return "waiting at a barrier";
    case OpKind::kClusterBarrier: return "waiting at the cluster's barrier";
    case OpKind::kMbarrier: return "waiting at an mbarrier";
    case OpKind::kGroupProduct: return "waiting in wgmma for all 128 threads of a warpgroup";
    case OpKind::kSetRegisters: return "waiting in setmaxnreg for registers";
    default: return "waiting for other lanes";
  }
}

/// The warps that do one thing at one place.
struct Gathering {
  std::string what;
  lower::Origin origin;
  uint64_t warps = 0;
  const Warp* last = nullptr;
  std::string examples;
};

class Census {
 public:
  explicit Census(const lower::Program& program) : program_(program) {}

  void add(const Warp& warp) {
    const Paths& paths = warp.paths;
    for (const Path& path : paths.blocked()) {
      add(warp, path.lanes, blocked_state(program_.ops[path.pc].kind),
          reported_op(program_, paths, path));
    }
    for (const Path& path : paths.parked()) {
      add(warp, path.lanes, "waiting to reconverge", reported_op(program_, paths, path));
    }
    if (paths.active() == 0) return;
    if (warp.spin.repeats) {
      LaneMask lanes = paths.active();
      for (const Path& path : paths.waiting()) lanes |= path.lanes;
      return add(warp, lanes, kSpinning, warp.spin.loop_op);
    }
    add(warp, paths.active(), "running", reported_op(program_, paths, paths.running()));
    for (const Path& path : paths.waiting()) {
      add(warp, path.lanes, "running", reported_op(program_, paths, path));
    }
  }

  std::vector<Gathering> places;

 private:
  void add(const Warp& warp, LaneMask lanes, std::string_view state, uint32_t op) {
    const lower::Origin& origin = program_.origins[op];
    std::string what = text("{} at {}", state, describe_origin(program_, origin));
    const std::optional<uint32_t>& mbarrier = warp.spin.failed_mbarrier;
    if (mbarrier && (state == kSpinning || state == blocked_state(OpKind::kMbarrier))) {
      what += text(", for {}", lacking_at_mbarrier(*warp.block, *mbarrier));
    }
    auto place = std::ranges::find(places, what, &Gathering::what);
    if (place == places.end()) place = places.insert(place, {what, origin});
    if (place->last == &warp) return;
    place->last = &warp;
    if (++place->warps > kMaxExamples) return;
    place->examples += text("{}block {} warp {}", place->warps > 1 ? ", " : "",
                            to_text(warp.block->index), warp.index);
    if (lanes != kAllLanes) place->examples += text(" lanes {:#010x}", lanes);
  }

  const lower::Program& program_;
};

}  // namespace

std::string describe_origin(const lower::Program& program, const lower::Origin& origin) {
  if (origin.line == 0) return text("PTX line {}", origin.ptx_line);
  const std::string_view path = program.files[origin.file];
  return text("{}:{}", path.substr(path.rfind('/') + 1), origin.line);
}

uint32_t reported_op(const lower::Program& program, const Paths& paths, const Path& path) {
  // With -G, built-ins such as atomicAdd and assert are functions that have no lines at all.
  const auto is_users = [&](uint32_t op) {
    return program.origins[op].line != 0 && !program.origins[op].in_library;
  };
  if (is_users(path.pc)) return path.pc;
  for (const uint32_t site : paths.call_sites(path)) {
    if (is_users(site)) return site;
  }
  return path.pc;
}

void stop_thread(Outcome outcome, const Grid& grid, const Warp& warp, unsigned lane,
                 std::string_view deed) {
  stop_thread_at(reported_op(grid.program, warp.paths, warp.paths.running()), outcome, grid, warp,
                 lane, deed);
}

void stop_thread_at(uint32_t op, Outcome outcome, const Grid& grid, const Warp& warp, unsigned lane,
                    std::string_view deed) {
  const lower::Origin& origin = grid.program.origins[op];
  const Dim3 thread = grid.launch.block.at(uint64_t{warp.index} * kWarpSize + lane);
  throw Stop{outcome,
             text("thread {} of block {} at {} {}", to_text(thread), to_text(warp.block->index),
                  describe_origin(grid.program, origin), deed),
             origin};
}

Stop stop_with_warps(Outcome outcome, std::string_view headline, const Grid& grid,
                     std::span<Block* const> blocks) {
  Census census(grid.program);
  for (const Block* block : blocks) {
    for (const Warp& warp : block->warps) census.add(warp);
  }
  Stop stop{outcome, std::string(headline)};
  const std::vector<Gathering>& places = census.places;
  if (!places.empty()) stop.origin = places[0].origin;
  for (const Gathering& place : std::span(places).first(std::min(places.size(), kMaxPlaces))) {
    stop.message += text("\n  {} warp{} {}: {}", place.warps, place.warps == 1 ? "" : "s",
                         place.what, place.examples);
    if (place.warps > kMaxExamples) stop.message += ", ...";
  }
  if (places.size() > kMaxPlaces) {
    stop.message += text("\n  and warps at {} more places", places.size() - kMaxPlaces);
  }
  if (stop.origin.line == 0) stop.message += "\n  Build with -lineinfo to see source lines.";
  return stop;
}

Stop stop_at_cycle_limit(const Grid& grid, std::span<Block* const> blocks) {
  return stop_with_warps(
      Outcome::kCycleLimit,
      text("the launch reached the limit of {} cycles (--max-cycles)", grid.environment.max_cycles),
      grid, blocks);
}

}  // namespace warpwise::exec
