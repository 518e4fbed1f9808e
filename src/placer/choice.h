#pragma once

#include <functional>
#include <span>

#include "placer/legality.h"
#include "placer/profile.h"

namespace warpwise::placer {

struct Choice {
  Placement placement;
  Record record;
};

/// The original placement, with a record of the arrays.
Choice leave_as_written(const spec::Gpu& gpu, const passes::KernelArrays& kernel,
                        const Layout& layout, const Legality& legality);

struct Problem {
  const spec::Gpu& gpu;
  const passes::KernelArrays& kernel;
  const Space& space;
  const Profile& profile;
  const Placement* incumbent = nullptr;  // It stays, unless another placement is clearly better.
  /// Builds the code for a placement other than the original.
  std::function<uint32_t(const Placement&)> registers_of;
};

// Both start from what leave_as_written gives.

void follow_orders(Choice& choice, std::span<const Order> orders, const spec::Gpu& gpu,
                   const Space& space);
void follow_policy(Choice& choice, Policy policy, const Problem& problem);

}  // namespace warpwise::placer
