#include "placer/reuse.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

namespace warpwise::placer {
namespace {

constexpr uint32_t kFirstTouch = UINT32_MAX;

const std::array<uint32_t, kWindows> kWindowLengths = [] {
  std::array<uint32_t, kWindows> lengths{};
  for (size_t window = 1; window < kWindows; ++window) {
    const double octave = std::ldexp(1.0, static_cast<int>(window / 2));
    lengths[window] = static_cast<uint32_t>(std::lround(octave * (window % 2 == 0 ? 1 : 1.41)));
  }
  return lengths;
}();

/// The shortest window that spans the distance, or kWindows.
size_t window_for(double distance) {
  return std::ranges::lower_bound(kWindowLengths, distance) - kWindowLengths.begin();
}

/// When each number was last seen. A node-based map would take most of the profile's time.
class LastSeen {
 public:
  struct Slot {
    uint32_t number = 0;
    uint32_t time = 0;     // 0 for a new number.
    uint32_t awaited = 0;  // The distance that decided whether it had to be waited for.
  };

  explicit LastSeen(size_t most) : slots_(std::bit_ceil(2 * most + 1)) {}

  /// The caller sets its time.
  Slot& operator[](uint32_t number) {
    size_t at = mix_bits(number) & (slots_.size() - 1);
    while (slots_[at].time != 0 && slots_[at].number != number) at = (at + 1) & (slots_.size() - 1);
    slots_[at].number = number;
    return slots_[at];
  }

  template <typename Visit>
  void for_each_time(Visit visit) const {
    for (const Slot& slot : slots_) {
      if (slot.time != 0) visit(slot.time);
    }
  }

 private:
  std::vector<Slot> slots_;
};

class Histogram {
 public:
  void add(uint32_t distance, float weight) {
    (distance == kFirstTouch ? first_ : bins_[window_for(distance)]) += weight;
  }

  double first_touches() const { return first_; }

  void take_as_reuses(double share, double distance) {
    bins_[window_for(distance)] += first_ * share;
    first_ *= 1 - share;
  }

  Misses misses() const {
    std::array<double, kWindows> beyond{};
    double sum = first_;
    for (size_t window = kWindows; window-- > 0;) beyond[window] = sum += bins_[window + 1];
    Misses result{static_cast<float>(sum)};
    std::ranges::transform(beyond, result.beyond.begin(),
                           [](double count) { return static_cast<float>(count); });
    return result;
  }

 private:
  std::array<double, kWindows + 1> bins_{};
  double first_ = 0;
};

/// The times for which blocks lie untouched. A window misses a block only if it fits in such a gap
/// (Xiang et al., "Linear-time modeling of program working set in shared cache", 2011).
class Gaps {
 public:
  void add(uint32_t length) {
    const size_t window = window_for(length);
    ++counts_[window];
    lengths_[window] += length;
  }

  /// In blocks. Past the trace's end it grows as it did last, up to `most`.
  Curve footprint(double blocks, uint32_t duration, double most) const {
    Curve curve{};
    double count = 0;
    double length = 0;
    for (size_t window = kWindows - 1; window > 0; --window) {
      count += counts_[window + 1];
      length += lengths_[window + 1];
      const double size = kWindowLengths[window];
      if (size > duration) continue;
      curve[window] = static_cast<float>(blocks - (length - count * size) / (duration - size + 1));
    }
    const size_t half = window_for(duration / 2.0 + 1) - 1;
    const double growth = std::max(0.0, blocks - curve[half]) / (duration - kWindowLengths[half]);
    for (size_t window = 1; window < kWindows; ++window) {
      if (kWindowLengths[window] > duration) {
        const double grown = blocks + growth * (kWindowLengths[window] - duration);
        curve[window] = static_cast<float>(std::min(grown, std::max(most, blocks)));
      }
      curve[window] = std::max(curve[window], curve[window - 1]);
    }
    return curve;
  }

 private:
  std::array<double, kWindows + 1> counts_{};
  std::array<double, kWindows + 1> lengths_{};
};

class ReuseMeter {
 public:
  ReuseMeter(size_t lanes, Grain grain, uint64_t extent_bytes)
      : grain_(grain),
        extent_blocks_(divide_up(extent_bytes, grain.block_bytes)),
        extent_pieces_(divide_up(extent_bytes, grain.fetch_bytes)),
        block_times_(lanes),
        piece_times_(lanes) {}

  /// Returns the distance that decides whether it must wait.
  uint32_t touch(const Touch& touch) {
    std::array<uint32_t, kWarpSize> pieces{};
    auto* end = pieces.begin();
    for (const unsigned lane : SetBits(touch.access->lanes)) {
      *end++ = touch.access->offsets[lane] >> lowest_bit(grain_.fetch_bytes);
    }
    std::sort(pieces.begin(), end);
    end = std::unique(pieces.begin(), end);

    const unsigned shift = lowest_bit(grain_.block_bytes / grain_.fetch_bytes);
    uint32_t farthest = 0;
    for (const auto* piece = pieces.begin(); piece != end;) {
      const uint32_t block = *piece >> shift;
      uint32_t of_block = 0;
      for (; piece != end && *piece >> shift == block; ++piece) {
        LastSeen::Slot& seen = piece_times_[*piece];
        const uint32_t last = std::exchange(seen.time, touch.time);
        const uint32_t distance = last == 0 ? kFirstTouch : touch.time - last;
        pieces_.add(distance, touch.weight);
        of_block = std::max(of_block, distance);
        seen.awaited = std::max(distance, last >= touch.turn ? seen.awaited : 0);
        farthest = std::max(farthest, seen.awaited);
      }
      requests_.add(of_block, touch.weight);
      const uint32_t last = std::exchange(block_times_[block].time, touch.time);
      blocks_ += last == 0 ? 1 : 0;
      gaps_.add(touch.time - last);
    }
    return farthest;
  }

  void wait(uint32_t distance, float weight) { waits_.add(distance, weight); }

  Reuse finish(uint32_t duration) {
    block_times_.for_each_time([&](uint32_t last) { gaps_.add(duration + 1 - last); });
    const auto extent_blocks = static_cast<double>(extent_blocks_);
    const double excess = 1 - static_cast<double>(extent_pieces_) / pieces_.first_touches();
    if (excess > 0) {
      for (Histogram* histogram : {&requests_, &pieces_, &waits_}) {
        histogram->take_as_reuses(excess, duration * std::max(1.0, extent_blocks / blocks_));
      }
    }
    Reuse reuse{gaps_.footprint(blocks_, duration, extent_blocks), requests_.misses(),
                pieces_.misses(), waits_.misses()};
    for (float& blocks : reuse.footprint) blocks *= static_cast<float>(grain_.block_bytes);
    return reuse;
  }

 private:
  Grain grain_;
  uint64_t extent_blocks_;
  uint64_t extent_pieces_;
  LastSeen block_times_;
  LastSeen piece_times_;
  double blocks_ = 0;
  Gaps gaps_;
  Histogram requests_;
  Histogram pieces_;
  Histogram waits_;
};

void add_share(Curve& sum, const Curve& curve, float share) {
  for (size_t window = 0; window < kWindows; ++window) sum[window] += curve[window] * share;
}

}  // namespace

uint32_t window_length(size_t window) { return kWindowLengths[window]; }

void Reuse::add(const Reuse& other, float share) {
  add_share(footprint, other.footprint, share);
  for (const auto misses : {&Reuse::requests, &Reuse::pieces, &Reuse::waits}) {
    (this->*misses).all += (other.*misses).all * share;
    add_share((this->*misses).beyond, (other.*misses).beyond, share);
  }
}

Reuse measure_reuse(std::span<const Touch> touches, uint32_t duration, Grain grain,
                    uint64_t extent_bytes) {
  if (touches.empty()) return {};
  size_t lanes = 0;
  for (const Touch& touch : touches) lanes += count_bits(touch.access->lanes);
  ReuseMeter meter(lanes, grain, extent_bytes);
  uint32_t farthest = 0;
  for (size_t index = 0; index < touches.size(); ++index) {
    const Touch& touch = touches[index];
    farthest = std::max(farthest, meter.touch(touch));
    if (index + 1 == touches.size() || touches[index + 1].wait != touch.wait) {
      meter.wait(std::exchange(farthest, 0), touch.weight);
    }
  }
  return meter.finish(duration);
}

}  // namespace warpwise::placer
