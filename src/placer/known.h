#pragma once

#include <cstdint>

#include "placer/choice.h"

namespace warpwise::placer {

/// A decision, and the launch for which it was made.
struct Known {
  Layout layout;
  Space space;
  Choice choice;
  uint64_t launches = 0;
  uint64_t next_look = 2;

  /// Whether it is legal for another launch, and that is about as large.
  bool suits(const Layout& now, const Space& legal) const;
};

}  // namespace warpwise::placer
