#pragma once

#include <bit>
#include <concepts>
#include <cstdint>

namespace warpwise {

constexpr unsigned kWarpSize = 32;

/// Bit i stands for lane i of a warp.
using LaneMask = uint32_t;
constexpr LaneMask kAllLanes = ~LaneMask{0};

constexpr LaneMask lane_bit(unsigned lane) { return LaneMask{1} << lane; }

template <std::unsigned_integral T>
constexpr unsigned lowest_bit(T bits) {
  return static_cast<unsigned>(std::countr_zero(bits));
}

template <std::unsigned_integral T>
constexpr unsigned count_bits(T bits) {
  return static_cast<unsigned>(std::popcount(bits));
}

/// Whether the set bits, of which there are some, have no gap between them.
constexpr bool is_run(LaneMask lanes) {
  const LaneMask run = lanes >> lowest_bit(lanes);
  return (run & (run + 1)) == 0;
}

/// The positions of the set bits, lowest first: `for (unsigned lane : SetBits(mask))`.
template <std::unsigned_integral T>
class SetBits {
 public:
  constexpr explicit SetBits(T bits) : bits_(bits) {}
  constexpr SetBits begin() const { return *this; }
  constexpr SetBits end() const { return SetBits(0); }
  constexpr unsigned operator*() const { return lowest_bit(bits_); }
  constexpr void operator++() { bits_ &= bits_ - 1; }
  constexpr bool operator==(const SetBits&) const = default;

 private:
  T bits_;
};

template <std::unsigned_integral T>
constexpr T divide_up(T value, std::type_identity_t<T> step) {
  return (value + step - 1) / step;
}

template <std::unsigned_integral T>
constexpr T round_up(T value, std::type_identity_t<T> step) {
  return divide_up(value, step) * step;
}

/// Scrambles `value` so that every input bit affects every output bit.
constexpr uint64_t mix_bits(uint64_t value) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  value = (value ^ (value >> 32)) * kGoldenRatio;
  value = (value ^ (value >> 29)) * kGoldenRatio;
  return value ^ (value >> 32);
}

}  // namespace warpwise
