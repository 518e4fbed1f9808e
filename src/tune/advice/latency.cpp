// Loads whose latency nothing hides, though they could have been issued sooner.
#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "tune/advice/case.h"

namespace warpwise::tune {
namespace {

/// Beyond this, a load waits for a busy unit, and issuing it sooner gains nothing.
constexpr double kSaturated = 0.8;

bool loads_from_afar(const Case& kernel, uint32_t op) {
  return kernel.program.ops[op].kind == lower::OpKind::kLoad &&
         kernel.counts(op).global_requests != 0;
}

/// For each load, the cycles that later operations waited for it. Of the loads that one reads, the
/// last takes the blame.
std::map<uint32_t, uint64_t> waits_by_load(const Case& kernel) {
  std::map<uint32_t, uint64_t> waits;
  std::map<alu::Operand, uint32_t> writers;
  for (uint32_t at = 0; at < kernel.size(); ++at) {
    if (kernel.runs(at) == 0) continue;
    const lower::Op& op = kernel.program.ops[at];
    std::optional<uint32_t> load;
    for (unsigned source = 0; source < op.sources; ++source) {
      const auto writer = writers.find(op.source(source));
      if (writer == writers.end() || !loads_from_afar(kernel, writer->second)) continue;
      load = std::max(load.value_or(0), writer->second);
    }
    if (load) {
      waits[*load] += kernel.profiles[at].stalls[static_cast<size_t>(exec::Stall::kLongScoreboard)];
    }
    for (unsigned result = 0; result < op.results; ++result) writers[op.operands[result]] = at;
  }
  return waits;
}

/// Goes through `code` once, and gives the loads whose addresses need one of `loaded`: the
/// registers whose values come from memory. With `seed`, every load adds to those.
std::set<uint32_t> follow_loads(const Case& kernel, Stretch code, std::set<alu::Operand>& loaded,
                                bool seed) {
  std::set<uint32_t> dependent;
  for (uint32_t at = code.begin; at < code.end; ++at) {
    if (kernel.runs(at) == 0) continue;
    const lower::Op& op = kernel.program.ops[at];
    bool depends = loaded.contains(op.guard);
    for (unsigned source = 0; source < op.sources; ++source) {
      depends |= loaded.contains(op.source(source));
    }
    if (depends) dependent.insert(at);
    for (const alu::Operand result : std::span(op.operands).first(op.results)) {
      if (depends || (seed && loads_from_afar(kernel, at))) {
        loaded.insert(result);
      } else if ((op.guard & alu::kConstantBit) != 0) {
        loaded.erase(result);
      }
    }
  }
  return dependent;
}

/// The loads that no batching can move: they follow pointers. In a loop, only those count whose
/// addresses come from an earlier trip.
std::set<uint32_t> chasers(const Case& kernel, const std::optional<Stretch>& loop) {
  std::set<alu::Operand> loaded;
  std::set<uint32_t> dependent =
      follow_loads(kernel, loop.value_or(Stretch{0, kernel.size()}), loaded, true);
  return loop ? follow_loads(kernel, *loop, loaded, false) : dependent;
}

bool fills_shared_tiles(const Case& kernel, Stretch loop) {
  const auto body = std::span(kernel.program.ops).subspan(loop.begin, loop.end - loop.begin);
  return std::ranges::any_of(body, [](const lower::Op& op) {
    return op.kind == lower::OpKind::kStore && op.access.space == ptx::Space::kShared;
  });
}

/// Whether one of the loads comes after a store that may, for all the compiler knows, change it.
bool held_by_store(const Case& kernel, const OpList& loads) {
  const auto& ops = kernel.program.ops;
  uint32_t store = 0;
  while (store < kernel.size() &&
         (ops[store].kind != lower::OpKind::kStore || kernel.counts(store).global_requests == 0)) {
    ++store;
  }
  return std::ranges::any_of(loads,
                             [&](uint32_t op) { return op > store && !ops[op].access.read_only; });
}

/// PTX does not say which pointers are __restrict__, so no cure may assume that one is not.
std::string latency_cure(const Case& kernel, bool in_loop, const OpList& loads) {
  if (in_loop) {
    return "Have more loads in flight: load several trips' values before using the first, or use "
           "wider loads.";
  }
  if (held_by_store(kernel, loads)) {
    return "A load comes after a store, and the compiler keeps that order if they may overlap. "
           "Load into variables before the first store.";
  }
  return "Have more loads in flight: use wider loads, or share the loads among more threads.";
}

/// The loads of one loop wait together, so none gains by coming early alone.
std::optional<Suspect> late_loads(const Case& kernel, const std::optional<Stretch>& loop,
                                  OpList loads, std::map<uint32_t, uint64_t>& waits) {
  const std::set<uint32_t> fixed = chasers(kernel, loop);
  std::erase_if(loads, [&](uint32_t op) { return fixed.contains(op); });
  if (loads.size() < (loop ? 1U : 2U)) return std::nullopt;
  uint64_t waited = 0;
  for (const uint32_t op : loads) waited += waits[op];

  Suspect suspect = kernel.suspect(
      device::Cause::kLatency, std::ranges::max(loads, {}, [&](uint32_t op) { return waits[op]; }));
  kernel.relieve(suspect, loads, timing::Relief::kPrefetched);
  const double share = share_of(waited, kernel.warp_cycles);
  suspect.promise = share * (1 - kernel.top_utilisation() / kSaturated);
  suspect.tip.evidence = text("warps spend {:.0f}% of their time on long_scoreboard for {} loads",
                              100 * share, loop ? "this loop's" : "this and other");
  suspect.tip.cure = latency_cure(kernel, loop.has_value(), loads);
  if (loop && fills_shared_tiles(kernel, *loop)) {
    suspect.tip.cure += " Tile queues load the next tiles while this one is in use.";
    suspect.tip.technique = "tile-queues";
  }
  return suspect;
}

}  // namespace

void suspect_latency(const Case& kernel, Suspects& suspects) {
  const auto is_uncoalesced = [&](uint32_t op) {
    return std::ranges::any_of(suspects, [&](const Suspect& other) {
      return other.tip.cause == device::Cause::kUncoalesced &&
             other.what_if.reliefs[op] != timing::Relief::kNone;
    });
  };
  std::map<std::optional<uint32_t>, OpList> by_loop;
  for (uint32_t op = 0; op < kernel.size(); ++op) {
    if (!loads_from_afar(kernel, op) || kernel.program.ops[op].polls() || is_uncoalesced(op)) {
      continue;
    }
    const std::optional<Stretch> loop = kernel.innermost_loop(op);
    by_loop[loop ? std::optional(loop->begin) : std::nullopt].push_back(op);
  }
  std::map<uint32_t, uint64_t> waits = waits_by_load(kernel);
  for (const auto& [header, loads] : by_loop) {
    if (auto suspect = late_loads(kernel, kernel.innermost_loop(loads.front()), loads, waits)) {
      suspects.push_back(std::move(*suspect));
    }
  }
}

}  // namespace warpwise::tune
