#pragma once

#include <span>

#include "placer/legality.h"
#include "placer/profile.h"

namespace warpwise::placer {

/// Less than this is within the model's error, and not worth the risk of a loss.
constexpr double kLeastSpeedup = 1.03;

struct Choice {
  Placement placement;
  Record record;
};

/// The original placement, with a record of the arrays.
Choice leave_as_written(const spec::Gpu& gpu, const passes::KernelArrays& kernel,
                        const Layout& layout, const Legality& legality);

// Both start from that.

void follow_orders(Choice& choice, std::span<const Order> orders, const spec::Gpu& gpu,
                   const Space& space);
/// `incumbent`, if there is one, stays unless another placement is clearly better.
void follow_policy(Choice& choice, Policy policy, const spec::Gpu& gpu,
                   const passes::KernelArrays& kernel, const Space& space, const Profile& profile,
                   const Placement* incumbent);

/// Goes back to the original.
void withdraw(Choice& choice, const Space& space, std::string reason);

}  // namespace warpwise::placer
