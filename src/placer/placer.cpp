#include "placer/placer.h"

#include <algorithm>
#include <list>
#include <utility>

#include "base/error.h"
#include "placer/code_cache.h"
#include "placer/known.h"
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
        sightings_(kernel_.arrays.size(), is_planned() ? Sighting{.lowest = 0} : Sighting()) {}

  Decision place(const Launch& launch, Backend& backend) {
    const Layout layout = find_layout(kernel_, launch, backend);
    Legality legality = find_legality(gpu_, kernel_, launch, layout, sightings_, backend);
    Known* known = recall(layout, legality.space);
    const Occasion occasion = occasion_to_look(known, layout);
    Effort effort;
    if (occasion.reason != nullptr) {
      const std::optional<Profile> profile = survey(launch, layout, backend, effort);
      legality = find_legality(gpu_, kernel_, launch, layout, sightings_, backend);
      known = &decide(layout, legality, profile, launch.stream, backend, effort);
      if (occasion.is_paid_for) pace_.spend(effort);
    }
    if (known == nullptr) return left_alone("its launches differ too often to repay a decision");
    pace_.earn(known->choice.record.after.cycles * 1e3 / gpu_.compute.clock_mhz);

    Decision decision =
        code_.staged(known->space, known->choice.placement, layout, launch.stream, backend, effort);
    decision.record = known->choice.record;
    known->choice.record.ranking.clear();
    if (decision.code && !stays_resident(*known, *decision.code, legality)) {
      decision = left_alone("once changed, its blocks would not all fit at once");
    }
    if (occasion.reason != nullptr) decision.record.occasion = occasion.reason;
    decision.record.effort = effort;
    return decision;
  }

 private:
  bool is_planned() const { return options_.policy == Policy::kPlanned; }

  struct Occasion {
    const char* reason = nullptr;
    bool is_paid_for = false;  // Out of the allowance.
  };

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

  /// A kernel can rewrite what steers it unseen, so one that is steered by data is also looked at
  /// ever more rarely.
  Occasion occasion_to_look(Known* known, const Layout& layout) {
    constexpr const char* kNewShape = "other sizes or aliases";
    if (known_.empty()) return {"the first launch"};
    if (is_planned()) {
      // Following orders costs no probe, and depends only on what is legal.
      return known == nullptr ? Occasion{kNewShape} : Occasion{};
    }
    const auto if_affordable = [&](const char* reason, bool only_scalars) {
      return pace_.allows(only_scalars) ? Occasion{reason, true} : Occasion{};
    };
    if (known == nullptr) {
      return ++shapes_ < kMostDecisions ? Occasion{kNewShape} : if_affordable(kNewShape, false);
    }
    if (++known->launches >= known->next_look &&
        std::ranges::any_of(kernel_.arrays, &passes::Array::steers)) {
      known->next_look *= 2;
      return {"a periodic look"};
    }
    const bool same_arguments = known->layout.argument_print == layout.argument_print;
    if (!same_arguments && !options_.orders.empty()) return {"new arguments"};
    if (known->layout.data_print != layout.data_print) return if_affordable("new data", false);
    return same_arguments ? Occasion{} : if_affordable("new arguments", true);
  }

  bool stays_resident(const Known& known, const Code& code, const Legality& legality) const {
    const Placement& placement = known.choice.placement;
    spec::BlockResources block = known.space.block;
    block.registers_per_thread = code.registers;
    block.shared_bytes += known.space.bytes_by(spec::Route::kShared, placement, gpu_.memory);
    return spec::occupancy(gpu_, block).blocks_per_sm >= legality.least_blocks;
  }

  std::optional<Profile> survey(const Launch& launch, const Layout& layout, Backend& backend,
                                Effort& effort) {
    if (is_planned()) return std::nullopt;
    const Depth depth = !options_.orders.empty()                  ? Depth::kSightings
                        : options_.policy == Policy::kFullProfile ? Depth::kFull
                                                                  : Depth::kSample;
    const std::shared_ptr<Code> probe = code_.probe(layout, backend, effort);
    return Survey{gpu_, kernel_, launch, layout, backend, *probe, sightings_, effort}.run(depth);
  }

  Known& decide(const Layout& layout, const Legality& legality,
                const std::optional<Profile>& profile, uint64_t stream, Backend& backend,
                Effort& effort) {
    const Space& space = legality.space;
    Known* const before = recall(layout, space);
    Known known{layout, space, leave_as_written(gpu_, kernel_, layout, legality), 1};
    if (space.size() > 1 && profile) {
      const auto registers_of = [&](const Placement& placement) {
        return code_.staged(space, placement, layout, stream, backend, effort).code->registers;
      };
      follow_policy(known.choice, options_.policy,
                    {gpu_, kernel_, space, *profile,
                     before != nullptr ? &before->choice.placement : nullptr, registers_of});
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

  const spec::Gpu& gpu_;
  Options options_;
  passes::KernelArrays kernel_;
  CodeCache code_;
  std::vector<Sighting> sightings_;
  std::list<Known> known_;  // The latest first.
  uint64_t shapes_ = 0;
  Pace pace_;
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
