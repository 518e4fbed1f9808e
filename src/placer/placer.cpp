#include "placer/placer.h"

#include <algorithm>
#include <list>
#include <utility>

#include "base/error.h"
#include "placer/code_cache.h"
#include "placer/known.h"
#include "placer/model.h"
#include "placer/pace.h"
#include "placer/survey.h"

namespace warpwise::placer {
namespace {

constexpr size_t kMostDecisions = 32;

Decision left_alone(std::string reason) { return {.record = {.left_alone = std::move(reason)}}; }

}  // namespace

class Placer::State {
 public:
  State(const spec::Gpu& gpu, Options options, passes::KernelArrays kernel)
      : gpu_(gpu),
        options_(std::move(options)),
        kernel_(std::move(kernel)),
        code_(gpu, kernel_),
        sightings_(kernel_.arrays.size()) {}

  Decision place(const Launch& launch, Backend& backend) {
    const Layout layout = find_layout(kernel_, launch, backend);
    Legality legality = find_legality(gpu_, kernel_, launch, layout, sightings_, backend);
    Known* known = recall(layout, legality.space);
    const std::string occasion = occasion_to_look(known, layout);
    Effort effort;
    if (!occasion.empty()) {
      const std::optional<Profile> profile = survey(launch, layout, backend, effort);
      legality = find_legality(gpu_, kernel_, launch, layout, sightings_, backend);
      known = &decide(layout, legality, profile, effort);
      if (profile && options_.policy != Policy::kRules) {
        count_registers(*known, *profile, launch.stream, backend, effort);
      }
    }
    if (known == nullptr) return left_alone("its launches differ too often to repay a decision");
    pace_.earn(known->choice.record.after.cycles * 1e3 / gpu_.compute.clock_mhz);

    if (const passes::Array* array = pointer_in_doubt(*known, layout, backend)) {
      return left_alone(
          text("its arguments change too often to check each time which allocation {} "
               "is used on: it starts one and ends another",
               array->name));
    }

    Decision decision = carry_out(*known, launch.stream, layout, backend, effort);
    if (decision.code && blocks_per_sm(*known, *decision.code) < legality.least_blocks) {
      return left_alone("once changed, its blocks would not all fit at once");
    }
    if (pays_for_look_) pace_.spend(effort);
    known->choice.record.ranking.clear();
    decision.record.occasion = occasion;
    decision.record.effort = effort;
    return decision;
  }

 private:
  /// Prefers one that was made for the same data, and moves it to the front.
  Known* recall(const Layout& layout, const Space& space) {
    const auto suits = [&](const Known& known) { return known.suits(layout, space); };
    auto found = std::ranges::find_if(known_, [&](const Known& known) {
      return known.layout.data_print == layout.data_print && suits(known);
    });
    if (found == known_.end()) found = std::ranges::find_if(known_, suits);
    if (found == known_.end()) return nullptr;
    known_.splice(known_.begin(), known_, found);
    return &known_.front();
  }

  /// Empty if there is none. A kernel can rewrite what steers it unseen, so one that is steered by
  /// data is also looked at ever more rarely.
  std::string occasion_to_look(Known* known, const Layout& layout) {
    pays_for_look_ = false;
    if (known_.empty()) return "the first launch";
    const auto if_affordable = [&](const char* occasion, bool only_scalars) {
      pays_for_look_ = pace_.allows(only_scalars);
      return pays_for_look_ ? occasion : "";
    };
    if (known == nullptr) {
      constexpr const char* kNewShape = "other sizes or aliases";
      return ++shapes_ < kMostDecisions ? kNewShape : if_affordable(kNewShape, false);
    }
    if (++known->launches >= known->next_look &&
        std::ranges::any_of(kernel_.arrays, &passes::Array::steers)) {
      known->next_look *= 2;
      return "a periodic look";
    }
    const bool same_arguments = known->layout.argument_print == layout.argument_print;
    if (!same_arguments && !options_.orders.empty()) return "new arguments";
    if (known->layout.data_print != layout.data_print) return if_affordable("new data", false);
    return same_arguments ? "" : if_affordable("new arguments", true);
  }

  /// One past the end of an allocation may be the start of the next. A probe tells which is meant,
  /// but only for the arguments that it had.
  const passes::Array* pointer_in_doubt(const Known& known, const Layout& layout,
                                        Backend& backend) const {
    const Placement original = known.space.original();
    if (known.layout.argument_print == layout.argument_print ||
        known.choice.placement == original) {
      return nullptr;
    }
    for (size_t index = 0; index < original.size(); ++index) {
      const passes::Array& array = kernel_.arrays[index];
      const std::optional<passes::Extent>& extent = layout.extents[index];
      const bool matters = array.written || known.choice.placement[index] != original[index];
      if (matters && array.variable.empty() && extent && layout.pointers[index] == extent->base &&
          backend.storage_at(extent->base - 1)) {
        return &array;
      }
    }
    return nullptr;
  }

  std::optional<Profile> survey(const Launch& launch, const Layout& layout, Backend& backend,
                                Effort& effort) {
    const Depth depth = !options_.orders.empty()                  ? Depth::kSightings
                        : options_.policy == Policy::kFullProfile ? Depth::kFull
                                                                  : Depth::kSample;
    const std::shared_ptr<Code> probe = code_.probe(layout, backend, effort);
    return Survey{gpu_, kernel_, launch, layout, backend, *probe, sightings_, effort}.run(depth);
  }

  Known& decide(const Layout& layout, const Legality& legality,
                const std::optional<Profile>& profile, Effort& effort) {
    const Space& space = legality.space;
    Known* const before = recall(layout, space);
    Known known{layout, space, leave_as_written(gpu_, kernel_, layout, legality), 1};
    if (space.size() > 1 && profile) {
      follow_policy(known.choice, options_.policy, gpu_, kernel_, space, *profile,
                    before != nullptr ? &before->choice.placement : nullptr);
      effort.search_nodes += known.choice.record.effort.search_nodes;
    } else if (space.size() > 1) {
      follow_orders(known.choice, options_.orders, gpu_, space);
    }
    if (before != nullptr) {
      known.launches = before->launches;
      known.next_look = before->next_look;
      if (before->layout.data_print == layout.data_print) known_.pop_front();
    }
    if (known_.size() == kMostDecisions) known_.pop_back();
    return known_.emplace_front(std::move(known));
  }

  /// Staged code may need more registers, and so leave room for fewer warps than the model had.
  void count_registers(Known& known, const Profile& profile, uint64_t stream, Backend& backend,
                       Effort& effort) {
    const std::shared_ptr<Code> code = carry_out(known, stream, known.layout, backend, effort).code;
    if (!code || code->registers <= known.space.block.registers_per_thread) return;
    Space space = known.space;
    space.block.registers_per_thread = code->registers;
    Record& record = known.choice.record;
    record.after = Model(gpu_, profile, space).forecast(known.choice.placement);
    if (options_.policy == Policy::kLatencySum ||
        record.before.cycles >= record.after.cycles * kLeastSpeedup) {
      return;
    }
    withdraw(
        known.choice, space,
        text("its best placement takes {} registers, and then gains too little", code->registers));
  }

  std::vector<passes::Staging> stagings_of(const Known& known, const Layout& layout) const {
    std::vector<passes::Staging> stagings;
    for (size_t index = 0; index < kernel_.arrays.size(); ++index) {
      const Space::Array& array = known.space.arrays[index];
      const uint8_t memory = known.choice.placement[index];
      const spec::Route route = memory == array.memories.front()
                                    ? kernel_.arrays[index].route
                                    : gpu_.memory.memories[memory].route;
      const bool is_copied = route == spec::Route::kConstant || route == spec::Route::kShared;
      const std::optional<passes::Extent>& extent = layout.extents[index];
      const bool is_rebased = is_copied || route == spec::Route::kTexture;
      stagings.push_back({route, is_copied ? array.capacity : 0,
                          is_rebased && extent && extent->base == layout.pointers[index]});
    }
    return stagings;
  }

  Decision carry_out(const Known& known, uint64_t stream, const Layout& layout, Backend& backend,
                     Effort& effort) {
    Decision decision{.record = known.choice.record};
    if (known.choice.placement == known.space.original()) return decision;
    const std::vector<passes::Staging> stagings = stagings_of(known, layout);
    decision.binding = passes::bind(kernel_, stagings, layout.extents);
    const uint64_t owner = decision.binding.copies.empty() ? 0 : stream;
    decision.code = code_.staged(stagings, layout, owner, backend, effort);
    return decision;
  }

  uint32_t blocks_per_sm(const Known& known, const Code& code) const {
    spec::BlockResources block = known.space.block;
    block.registers_per_thread = code.registers;
    block.shared_bytes +=
        known.space.bytes_by(spec::Route::kShared, known.choice.placement, gpu_.memory);
    return spec::occupancy(gpu_, block).blocks_per_sm;
  }

  const spec::Gpu& gpu_;
  Options options_;
  passes::KernelArrays kernel_;
  CodeCache code_;
  std::vector<Sighting> sightings_;
  std::list<Known> known_;  // The latest first.
  uint64_t shapes_ = 0;
  Pace pace_;
  bool pays_for_look_ = false;
};

Placer::Placer(const spec::Gpu& gpu, Options options, const ptx::Module& module,
               std::string_view kernel) {
  try {
    const ptx::Function* const function = module.find_function(kernel);
    if (function == nullptr || !function->has_body) fail("its PTX is missing");
    passes::KernelArrays arrays = passes::find_arrays(module, *function);
    if (std::ranges::none_of(arrays.sites, &passes::Site::movable)) {
      fail("it has no plain loads from an array that can be traced");
    }
    state_ = std::make_unique<State>(gpu, std::move(options), std::move(arrays));
  } catch (const passes::Refusal& refusal) {
    refusal_ = refusal.reason;
  } catch (const Error& error) {
    refusal_ = error.what();
  }
}

Placer::~Placer() = default;

// What has failed once would fail again, and as slowly.
Decision Placer::place(const Launch& launch, Backend& backend) {
  try {
    if (refusal_.empty()) return state_->place(launch, backend);
  } catch (const passes::Refusal& refusal) {
    refusal_ = refusal.reason;
  } catch (const Error& error) {
    refusal_ = error.what();
  }
  return left_alone(refusal_);
}

}  // namespace warpwise::placer
