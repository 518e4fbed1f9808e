#include "placer/choice.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "placer/rules.h"
#include "placer/search.h"

namespace warpwise::placer {
namespace {

/// Less than this is within the model's error, and not worth the risk of a loss.
constexpr double kLeastSpeedup = 1.03;
/// A move must pay this much by itself, or it is undone.
constexpr double kLeastSpeedupOfMove = 1.005;
constexpr size_t kMostRivals = 3;
constexpr double kMostRanked = 8192;

void settle(Choice& choice, Placement placement, const spec::MemorySystem& system) {
  choice.placement = std::move(placement);
  for (size_t array = 0; array < choice.placement.size(); ++array) {
    choice.record.arrays[array].to = system.memories[choice.placement[array]].name;
  }
}

Placement without_idle_moves(Placement placement, const Model& model) {
  const Placement original = model.space().original();
  for (size_t array = 0; array < placement.size(); ++array) {
    Placement undone = placement;
    undone[array] = original[array];
    if (model.fits(undone) && model.estimate(undone).cycles() <
                                  model.estimate(placement).cycles() * kLeastSpeedupOfMove) {
      placement = std::move(undone);
    }
  }
  return placement;
}

std::vector<RankedPlacement> rank(const Model& paths, const Model& sums,
                                  const spec::MemorySystem& system) {
  std::vector<RankedPlacement> ranking;
  for_each_placement(paths, [&](const Placement& placement) {
    RankedPlacement& ranked = ranking.emplace_back();
    for (const uint8_t memory : placement) ranked.memories.push_back(system.memories[memory].name);
    ranked.cycles = paths.forecast(placement).cycles;
    ranked.latency_sum = sums.forecast(placement).cycles;
  });
  std::ranges::stable_sort(ranking, {}, &RankedPlacement::cycles);
  return ranking;
}

void add_alternatives(Choice& choice, const Model& model) {
  for (size_t array = 0; array < choice.placement.size(); ++array) {
    Placement moved = choice.placement;
    const std::vector<uint8_t>& memories = model.space().arrays[array].memories;
    for (size_t index = 0; index < memories.size(); ++index) {
      moved[array] = memories[index];
      if (!model.fits(moved)) continue;
      choice.record.arrays[array].legal[index].cycles = model.forecast(moved).cycles;
    }
  }
}

Placement search(Policy policy, const Model& model, const Placement* incumbent, Record& record) {
  const double size = model.space().size();
  if (policy == Policy::kExhaustive && size > kSurelySearched) {
    fail("there are {:.3g} placements, and an exhaustive search takes at most {}", size,
         kSurelySearched);
  }
  const Found found = policy == Policy::kGreedy       ? search_greedily(model)
                      : policy == Policy::kExhaustive ? search_exhaustively(model)
                                                      : branch_and_bound(model);
  record.effort.search_nodes = found.nodes;
  record.searched_cycles = found.cycles;
  const Placement original = model.space().original();
  if (!model.fits(found.placement)) return model.space().original();
  Placement best = without_idle_moves(found.placement, model);
  for (const Placement* known : {incumbent, &original}) {
    if (known != nullptr && model.fits(*known) &&
        model.forecast(*known).cycles < model.forecast(best).cycles * kLeastSpeedup) {
      best = *known;
    }
  }
  return best;
}

Forecast forecast_as_built(const Problem& problem, const Placement& placement) {
  Space space = problem.space;
  if (placement != space.original())
    space.block.registers_per_thread = problem.registers_of(placement);
  return Model(problem.gpu, problem.profile, space).forecast(placement);
}

/// Those that put one of the moved arrays elsewhere, and are forecast to be about as fast.
std::vector<Placement> rivals_of(const Placement& best, const Model& model) {
  const double limit = model.forecast(best).cycles * kLeastSpeedup;
  std::vector<Placement> rivals;
  for (size_t array = 0; array < best.size(); ++array) {
    const std::vector<uint8_t>& memories = model.space().arrays[array].memories;
    if (best[array] == memories.front()) continue;
    for (const uint8_t memory : std::span(memories).subspan(1)) {
      Placement rival = best;
      rival[array] = memory;
      if (rival == best || !model.fits(rival) || model.forecast(rival).cycles > limit) continue;
      rivals.push_back(std::move(rival));
    }
  }
  rivals.resize(std::min(rivals.size(), kMostRivals));
  return rivals;
}

/// ptxas unrolls each placement's code differently, and registers decide how many warps an SM
/// holds. So the best is built and judged again, with its rivals if registers are scarce.
void count_registers(Choice& choice, const Problem& problem, const Model& model) {
  Record& record = choice.record;
  record.after = forecast_as_built(problem, choice.placement);
  const bool is_new = problem.incumbent == nullptr || *problem.incumbent != choice.placement;
  if (is_new && spec::occupancy(problem.gpu, problem.space.block).limiter == "registers") {
    for (Placement& rival : rivals_of(choice.placement, model)) {
      Forecast forecast = forecast_as_built(problem, rival);
      if (forecast.cycles >= record.after.cycles) continue;
      record.after = std::move(forecast);
      settle(choice, std::move(rival), problem.gpu.memory);
    }
  }
  if (record.before.cycles >= record.after.cycles * kLeastSpeedup) return;
  record.after = record.before;
  settle(choice, problem.space.original(), problem.gpu.memory);
}

}  // namespace

Choice leave_as_written(const spec::Gpu& gpu, const passes::KernelArrays& kernel,
                        const Layout& layout, const Legality& legality) {
  Choice choice{legality.space.original(), {.left_alone = legality.refusal}};
  for (uint32_t index = 0; index < kernel.arrays.size(); ++index) {
    const passes::Array& array = kernel.arrays[index];
    const auto first_site = std::ranges::find(kernel.sites, index, &passes::Site::array);
    const std::string& memory = gpu.memory.memories[choice.placement[index]].name;
    ArrayRecord record{
        .name = array.name,
        .place = first_site != kernel.sites.end() ? first_site->place : passes::Place{},
        .bytes = layout.bytes(index),
        .pattern = std::string(name_of(array.pattern)),
        .read_only = legality.arrays[index].read_only,
        .from = memory,
        .to = memory,
        .note = legality.arrays[index].note};
    for (const uint8_t legal : legality.space.arrays[index].memories) {
      record.legal.push_back({gpu.memory.memories[legal].name});
    }
    choice.record.arrays.push_back(std::move(record));
  }
  if (legality.refusal.empty() && legality.space.size() == 1) {
    choice.record.left_alone = "none of its arrays can move";
  }
  return choice;
}

void follow_orders(Choice& choice, std::span<const Order> orders, const spec::Gpu& gpu,
                   const Space& space) {
  Placement placement = choice.placement;
  for (const Order& order : orders) {
    std::vector<ArrayRecord>& arrays = choice.record.arrays;
    const auto named = std::ranges::find(arrays, order.array, &ArrayRecord::name);
    if (named == arrays.end()) continue;
    const auto array = static_cast<size_t>(named - arrays.begin());
    const auto legal = std::ranges::find(named->legal, order.memory, &Alternative::memory);
    if (legal == named->legal.end()) {
      if (named->note.empty()) named->note = text("{} memory cannot hold it", order.memory);
      continue;
    }
    placement[array] = space.arrays[array].memories[legal - named->legal.begin()];
    if (space.fits(placement, gpu.memory)) continue;
    placement[array] = choice.placement[array];
    named->note = text("the other arrays leave too little of {} memory", order.memory);
  }
  if (placement == choice.placement) choice.record.left_alone = "no order moves any of its arrays";
  settle(choice, std::move(placement), gpu.memory);
}

void follow_policy(Choice& choice, Policy policy, const Problem& problem) {
  const spec::Gpu& gpu = problem.gpu;
  const Space& space = problem.space;
  const Profile& profile = problem.profile;
  if (!space.fits(space.original(), gpu.memory)) fail("its constants do not fit in a copy");
  Record& record = choice.record;
  const Model model(gpu, profile, space);
  const auto sums = [&] { return Model(gpu, profile, space, Objective::kLatencySum); };
  settle(choice,
         policy == Policy::kRules ? place_by_rules(problem.kernel, profile, space, gpu.memory)
         : policy == Policy::kLatencySum ? search(policy, sums(), problem.incumbent, record)
                                         : search(policy, model, problem.incumbent, record),
         gpu.memory);
  record.before = model.forecast(space.original());
  record.after = model.forecast(choice.placement);
  if (policy != Policy::kRules && policy != Policy::kLatencySum)
    count_registers(choice, problem, model);
  add_alternatives(choice, model);
  if (policy == Policy::kExhaustive && space.size() <= kMostRanked) {
    record.ranking = rank(model, sums(), gpu.memory);
  }
  if (choice.placement != space.original()) return;
  record.left_alone = policy == Policy::kRules ? "no rule moves any of its arrays"
                                               : text("no placement is forecast to gain {:.0f}%",
                                                      (kLeastSpeedup - 1) * 100);
}

}  // namespace warpwise::placer
