#pragma once

// Turns a rule into a handler.
//
// A rule is a function from one lane's sources to its result. Its signature says how operands are
// stored: bool is a predicate, an 8-byte type is wide, and any other type is a word. A last
// parameter of type Mode receives the modifiers. Several results are a std::pair or a std::array.

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "alu/mode.h"
#include "alu/registers.h"

namespace warpwise::alu {

template <typename T>
using Stored = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

/// One result for a whole warp. All results are computed before any is stored, since they may
/// overwrite sources.
template <typename Bits>
struct alignas(64) Lanes {
  std::array<Bits, kWarpSize> values;
};

/// All ones in the lanes that are true.
struct PredicateLanes : Lanes<uint32_t> {};

/// lane_bit() as a table, which lets vector code test a mask without shifting.
template <typename Bits>
inline constexpr Lanes<Bits> kLaneBits = [] {
  Lanes<Bits> bits{};
  for (unsigned lane = 0; lane < kWarpSize; ++lane) bits.values[lane] = lane_bit(lane);
  return bits;
}();

/// The arguments of a handler.
struct Call {
  const Operand* operands;
  const Registers& registers;
  LaneMask mask;
  Mode mode;
};

/// Which lanes a rule is applied to.
enum class Sweep : uint8_t {
  kActiveLanes,
  kEveryLane,  // Whatever the mask is. The results of idle lanes are to be ignored.
  kFullWarp,   // The mask is known to be full.
};

template <typename T, Sweep kSweep>
class Source {
 public:
  Source(const Call& call, size_t index)
      : values_(call.registers.lanes<Stored<T>>(call.operands[index])), mask_(call.mask) {}

  T operator[](size_t lane) const {
    const Stored<T> bits = values_[lane];
    if constexpr (std::is_floating_point_v<T> && kSweep == Sweep::kEveryLane) {
      // Idle lanes often hold small integers. As floats those are subnormal, and slow the host.
      return std::bit_cast<T>((mask_ & kLaneBits<Stored<T>>.values[lane]) != 0 ? bits : 0);
    } else if constexpr (std::is_floating_point_v<T>) {
      return std::bit_cast<T>(bits);
    } else {
      return static_cast<T>(bits);
    }
  }

 private:
  const Stored<T>* values_;
  Stored<T> mask_;
};

template <Sweep kSweep>
class Source<bool, kSweep> {
 public:
  Source(const Call& call, size_t index) : bits_(call.registers.predicate(call.operands[index])) {}
  bool operator[](size_t lane) const { return (bits_ & kLaneBits<uint32_t>.values[lane]) != 0; }

 private:
  LaneMask bits_;
};

template <Sweep kSweep>
class Source<Mode, kSweep> {
 public:
  Source(const Call& call, size_t /*index*/) : mode_(call.mode) {}
  Mode operator[](size_t /*lane*/) const { return mode_; }

 private:
  Mode mode_;
};

/// A value as a register holds it.
template <typename T>
constexpr Stored<T> to_stored(T value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value ? kAllLanes : 0;
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<Stored<T>>(value);
  } else {
    return static_cast<Stored<T>>(value);
  }
}

template <auto Rule, typename = decltype(Rule)>
class Lanewise;

template <auto Rule, typename Returned, typename... Parameters>
class Lanewise<Rule, Returned (*)(Parameters...)> {
  using Results =
      std::conditional_t<std::is_arithmetic_v<Returned>, std::array<Returned, 1>, Returned>;

 public:
  using ResultIndices = std::make_index_sequence<std::tuple_size_v<Results>>;

  template <size_t kResult, Sweep kSweep>
  static auto evaluate(const Call& call) {
    return read_sources<kResult, kSweep>(call, std::index_sequence_for<Parameters...>());
  }

 private:
  template <size_t kResult, Sweep kSweep, size_t... kIndex>
  static auto read_sources(const Call& call, std::index_sequence<kIndex...> /*indices*/) {
    return sweep<kResult, kSweep>(
        call.mask, Source<Parameters, kSweep>(call, ResultIndices::size() + kIndex)...);
  }

  template <size_t kResult, Sweep kSweep>
  static auto sweep(LaneMask mask, const Source<Parameters, kSweep>... sources) {
    using T = std::tuple_element_t<kResult, Results>;
    std::conditional_t<std::is_same_v<T, bool>, PredicateLanes, Lanes<Stored<T>>> result;
    if constexpr (kSweep != Sweep::kActiveLanes) {
#if !defined(__clang__)
#pragma GCC ivdep  // The result is a local, which no source overlaps.
#endif
      for (size_t lane = 0; lane < kWarpSize; ++lane) {
        result.values[lane] = to_stored(pick<kResult>(Rule(sources[lane]...)));
      }
    } else {
      for (const unsigned lane : SetBits(mask)) {
        result.values[lane] = to_stored(pick<kResult>(Rule(sources[lane]...)));
      }
    }
    return result;
  }

  template <size_t kResult>
  static auto pick(Returned returned) {
    if constexpr (std::is_arithmetic_v<Returned>) {
      return returned;
    } else {
      return std::get<kResult>(returned);
    }
  }
};

void store_active_lanes(const Call& call, size_t index, const Lanes<uint32_t>& result);
void store_active_lanes(const Call& call, size_t index, const Lanes<uint64_t>& result);
void store_active_lanes(const Call& call, size_t index, const PredicateLanes& result);

template <auto Rule, size_t... kResult>
void run_active_lanes(const Call& call, std::index_sequence<kResult...> /*indices*/) {
  [&call](const auto&... results) {
    (store_active_lanes(call, kResult, results), ...);
  }(Lanewise<Rule>::template evaluate<kResult, Sweep::kActiveLanes>(call)...);
}

/// The handler that applies `Rule` to one active lane after another.
template <auto Rule>
void by_lane(const Operand* operands, const Registers& registers, LaneMask mask, uint32_t mode) {
  run_active_lanes<Rule>({operands, registers, mask, Mode(mode)},
                         typename Lanewise<Rule>::ResultIndices());
}

}  // namespace warpwise::alu
