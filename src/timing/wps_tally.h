#pragma once

#include <cstdint>
#include <vector>

#include "exec/launch_result.h"
#include "timing/progress_meter.h"

namespace warpwise::timing {

/// A launch's samples of WPS, by SM and by time. Tallies can be split and added in any way.
class WpsTally {
 public:
  static constexpr size_t kMaxSpans = 64;

  /// `elapsed` is the time since the launch began.
  void add(uint32_t sm, Cycle elapsed, const Similarities& similarities);
  WpsTally& operator+=(const WpsTally& more);

  exec::Progression result() const;

 private:
  void add_at(Cycle elapsed, const Similarities& similarities);
  void double_spans();

  std::vector<Similarities> by_sm_;
  std::vector<Similarities> by_span_;
  unsigned span_bits_ = 8;  // Spans are a power of two, and double when there would be too many.
};

}  // namespace warpwise::timing
