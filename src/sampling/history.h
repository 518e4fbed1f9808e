#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>

#include "exec/launch.h"
#include "sampling/estimate.h"
#include "sampling/signature.h"

namespace warpwise::sampling {

/// Launches of one kernel and shape that began alike.
class Series {
 public:
  explicit Series(Signature opening) : opening_(std::move(opening)) {}

  bool begins_like(const Signature& opening) const;
  /// Whether the next launch can go untimed. It is not while the caches settle, nor now and then.
  bool is_trusted() const;

  /// A launch has been timed, wholly or in part.
  void add(const Signature& signature, Estimate estimate);
  /// One has not. Gives its figures, or nothing if it is no repeat after all.
  std::optional<Estimate> repeat(const Signature& signature, const OpCounts& counts);
  const Estimate& latest() const { return latest_; }

 private:
  static constexpr uint32_t kFirstInterval = 16;

  void start_again();

  Signature opening_;
  Signature whole_;
  Estimate latest_;
  double previous_cycles_ = 0;
  uint32_t timings_ = 0;  // In a row, of launches that did the same.
  uint32_t timings_needed_ = 2;
  uint32_t repeats_ = 0;  // Since the last of them.
  uint32_t interval_ = kFirstInterval;
};

class History {
 public:
  /// Makes one if there is none.
  std::shared_ptr<Series> series_of(const exec::Launch& launch, const Signature& opening);

 private:
  using Shape = std::tuple<std::shared_ptr<const lower::Program>, std::array<uint32_t, 9>>;

  std::map<Shape, std::list<std::shared_ptr<Series>>> shapes_;  // The latest first.
  size_t operations_ = 0;  // Of all series' programs, for each of which they keep figures.
};

}  // namespace warpwise::sampling
