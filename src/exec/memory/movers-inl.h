// Moves the data of a site whose addresses are checked. Included once for each SIMD target.
#if defined(WARPWISE_EXEC_MOVERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPWISE_EXEC_MOVERS_INL_H
#undef WARPWISE_EXEC_MOVERS_INL_H
#else
#define WARPWISE_EXEC_MOVERS_INL_H
#endif

#include <cstring>

#include "exec/lanes-inl.h"
#include "exec/memory/site.h"
#include "exec/walker.h"

HWY_BEFORE_NAMESPACE();
namespace warpwise::exec::HWY_NAMESPACE {

using Shape = AccessSite::Shape;

constexpr uint32_t kWindowBytes = 2 * kStep * sizeof(uint32_t);

/// Guesses each vector's start from its first lane, and sees whether all lanes then fit.
template <Shape kShape>
HWY_INLINE bool has_shape(AccessSite& site) {
  const Addresses& at = site.at;
  const bool one_window = kShape == Shape::kWindows && site.extent - at.lowest <= kWindowBytes;
  LaneMask fitting = 0;
  site.reach = 0;
  WARPWISE_FOR_VECTORS(lane) {
    const unsigned first = lowest_bit(at.lanes >> lane | lane_bit(kStep - 1));
    uint32_t start = one_window ? at.lowest : at.offsets[lane + first];
    if constexpr (kShape == Shape::kRuns) start -= first * at.access_bytes;
    site.starts[lane / kStep] = static_cast<int32_t>(start);
    const Words within = hn::Sub(hn::Load(kWords, &at.offsets[lane]), words(start));
    if constexpr (kShape == Shape::kRuns) {
      fitting |=
          lanes_of(hn::Eq(within, hn::Mul(hn::Iota(kWords, 0), words(at.access_bytes))), lane);
    } else {
      fitting |= lanes_of(hn::Lt(within, words(kWindowBytes)), lane);
      site.reach = std::max(site.reach, start + kWindowBytes);
    }
  }
  return (at.lanes & ~fitting) == 0;
}

/// `kElements` adjacent elements for each lane, each with a register of its own.
template <typename Element, unsigned kElements>
struct Layout {
  using Register = std::conditional_t<sizeof(Element) == 8, uint64_t, uint32_t>;
  static constexpr hn::ScalableTag<Register> kTag{};
  static constexpr hn::Rebind<Element, decltype(kTag)> kElementTag{};
  static constexpr bool kNarrow = sizeof(Element) < sizeof(Register);
  static constexpr unsigned kBytes = sizeof(Element) * kElements;

  /// A run with gaps needs accesses that leave the gaps alone.
  static HWY_INLINE bool moves_runs(LaneMask lanes) {
    return lanes == kAllLanes || (kElements == 1 && !kNarrow && !HWY_MEM_OPS_MIGHT_FAULT);
  }

  static HWY_INLINE Element* run_at(std::byte* origin, const AccessSite& site, unsigned lane) {
    return reinterpret_cast<Element*>(origin + site.starts[lane / kStep] + lane % kStep * kBytes);
  }

  static HWY_INLINE std::array<Register*, kElements> registers_of(const AccessSite& site,
                                                                  const Walker& walker) {
    std::array<Register*, kElements> all;
    _Pragma("GCC unroll 4") for (unsigned index = 0; index < kElements; ++index) {
      all[index] = walker.lanes<Register>(site.data[index]);
    }
    return all;
  }
};

template <typename Element, unsigned kElements>
class Loader : Layout<Element, kElements> {
  using Base = Layout<Element, kElements>;
  using Base::kBytes, Base::kElementTag, Base::kNarrow, Base::kTag;
  using Register = typename Base::Register;
  using Results = std::array<Register*, kElements>;

 public:
  static HWY_INLINE Shape find_shape(AccessSite& site) {
    if (Base::moves_runs(site.at.lanes) && has_shape<Shape::kRuns>(site)) return Shape::kRuns;
    return !kNarrow && has_shape<Shape::kWindows>(site) ? Shape::kWindows : Shape::kScattered;
  }

  static HWY_INLINE bool declines(const AccessSite& /*site*/, const Context& /*context*/) {
    return false;
  }

  /// `room` bytes from the origin are safe to read.
  static HWY_INLINE void move(std::byte* origin, uint64_t room, const AccessSite& site,
                              LaneMask lanes, const Walker& walker) {
    const Results to = Base::registers_of(site, walker);
    if (site.shape == Shape::kRuns) {
      if (lanes != kAllLanes) return from_broken_runs(origin, site, lanes, to[0]);
      WARPWISE_FOR_VECTORS_OF(kTag, lane) { from_run(Base::run_at(origin, site, lane), lane, to); }
    } else if (site.shape == Shape::kWindows && site.reach <= room) {
      from_windows(origin, site, lanes, to);
    } else {
      gather(origin, site, lanes, to);
    }
  }

 private:
  static HWY_INLINE void from_run(const Element* run, unsigned lane, const Results& to) {
    hn::Vec<decltype(kTag)> a, b, c, d;  // NOLINT(readability-isolate-declaration)
    if constexpr (kNarrow) {
      a = hn::PromoteTo(kTag, hn::LoadU(kElementTag, run));
    } else if constexpr (kElements == 1) {
      a = hn::LoadU(kTag, run);
    } else if constexpr (kElements == 2) {
      hn::LoadInterleaved2(kTag, run, a, b);
    } else {
      hn::LoadInterleaved4(kTag, run, a, b, c, d);
    }
    hn::Store(a, kTag, to[0] + lane);
    if constexpr (kElements > 1) hn::Store(b, kTag, to[1] + lane);
    if constexpr (kElements > 2) {
      hn::Store(c, kTag, to[2] + lane);
      hn::Store(d, kTag, to[3] + lane);
    }
  }

  static HWY_INLINE void from_broken_runs(std::byte* origin, const AccessSite& site, LaneMask lanes,
                                          Register* to) {
    if constexpr (kElements == 1 && !kNarrow) {
      WARPWISE_FOR_VECTORS_OF(kTag, lane) {
        hn::Store(hn::MaskedLoadOr(hn::Load(kTag, to + lane), mask_of(kTag, lanes, lane), kTag,
                                   Base::run_at(origin, site, lane)),
                  kTag, to + lane);
      }
    }
  }

  static HWY_INLINE auto widen(auto offsets) {
    if constexpr (sizeof(Register) == 8) {
      return hn::PromoteTo(kTag, offsets);
    } else {
      return offsets;
    }
  }

  static HWY_INLINE void from_windows(const std::byte* origin, const AccessSite& site,
                                      LaneMask lanes, const Results& to) {
    if constexpr (!kNarrow) {
      constexpr hn::Rebind<uint32_t, decltype(kTag)> kOffsets;
      constexpr unsigned kLanes = hn::MaxLanes(kTag);
      WARPWISE_FOR_VECTORS_OF(kTag, lane) {
        const auto start = static_cast<uint32_t>(site.starts[lane / kStep]);
        const auto* const window = reinterpret_cast<const Element*>(origin + start);
        const auto low = hn::LoadU(kTag, window);
        const auto high = hn::LoadU(kTag, window + kLanes);
        const auto within =
            hn::Sub(hn::Load(kOffsets, &site.at.offsets[lane]), hn::Set(kOffsets, start));
        const auto first = hn::ShiftRight<lowest_bit(sizeof(Element))>(widen(within));
        _Pragma("GCC unroll 4") for (unsigned element = 0; element < kElements; ++element) {
          const auto index =
              hn::And(hn::Add(first, hn::Set(kTag, element)), hn::Set(kTag, 2 * kLanes - 1));
          blend(hn::TwoTablesLookupLanes(kTag, low, high, hn::IndicesFromVec(kTag, index)), lanes,
                lane, kTag, to[element]);
        }
      }
    }
  }

  /// Scalar loads beat the gather instructions of most hosts.
  static HWY_INLINE void gather(const std::byte* origin, const AccessSite& site, LaneMask lanes,
                                const Results& to) {
    if (kElements > 1 && lanes == kAllLanes) {
      alignas(64) std::array<Element, size_t{kWarpSize} * kElements> run;
      _Pragma("GCC unroll 8") for (size_t lane = 0; lane < kWarpSize; ++lane) {
        std::memcpy(&run[lane * kElements], origin + site.at.offsets[lane], kBytes);
      }
      WARPWISE_FOR_VECTORS_OF(kTag, lane) { from_run(&run[lane * kElements], lane, to); }
      return;
    }
    for (const unsigned lane : SetBits(lanes)) {
      const auto* const from = reinterpret_cast<const Element*>(origin + site.at.offsets[lane]);
      _Pragma("GCC unroll 4") for (unsigned element = 0; element < kElements; ++element) {
        to[element][lane] = from[element];
      }
    }
  }
};

/// While the watch wants to know whether a store changes memory, it takes the long way.
HWY_INLINE bool is_watched(const Context& context) {
  return context.watch.watches_memory() && !context.memory_changed;
}

template <typename Element, unsigned kElements>
class Storer : Layout<Element, kElements> {
  using Base = Layout<Element, kElements>;
  using Base::kBytes, Base::kElementTag, Base::kNarrow, Base::kTag;
  using Sources = std::array<typename Base::Register*, kElements>;

 public:
  static HWY_INLINE Shape find_shape(AccessSite& site) {
    const bool runs = Base::moves_runs(site.at.lanes) && has_shape<Shape::kRuns>(site);
    return runs ? Shape::kRuns : Shape::kScattered;
  }

  static HWY_INLINE bool declines(const AccessSite& /*site*/, const Context& context) {
    return is_watched(context);
  }

  static HWY_INLINE void move(std::byte* origin, uint64_t /*room*/, const AccessSite& site,
                              LaneMask lanes, const Walker& walker) {
    const Sources from = Base::registers_of(site, walker);
    if (site.shape != Shape::kRuns) return scatter(origin, site, lanes, from);
    if (lanes == kAllLanes) {
      WARPWISE_FOR_VECTORS_OF(kTag, lane) { to_run(from, lane, Base::run_at(origin, site, lane)); }
    } else if constexpr (kElements == 1 && !kNarrow) {
      WARPWISE_FOR_VECTORS_OF(kTag, lane) {
        hn::BlendedStore(hn::Load(kTag, from[0] + lane), mask_of(kTag, lanes, lane), kTag,
                         Base::run_at(origin, site, lane));
      }
    }
  }

 private:
  static HWY_INLINE void to_run(const Sources& from, unsigned lane, Element* run) {
    const auto part = [&](unsigned index) HWY_ATTR { return hn::Load(kTag, from[index] + lane); };
    if constexpr (kNarrow) {
      hn::StoreU(hn::TruncateTo(kElementTag, part(0)), kElementTag, run);
    } else if constexpr (kElements == 1) {
      hn::StoreU(part(0), kTag, run);
    } else if constexpr (kElements == 2) {
      hn::StoreInterleaved2(part(0), part(1), kTag, run);
    } else {
      hn::StoreInterleaved4(part(0), part(1), part(2), part(3), kTag, run);
    }
  }

  static HWY_INLINE void scatter(std::byte* origin, const AccessSite& site, LaneMask lanes,
                                 const Sources& from) {
    for (const unsigned lane : SetBits(lanes)) {
      auto* const to = reinterpret_cast<Element*>(origin + site.at.offsets[lane]);
      _Pragma("GCC unroll 4") for (unsigned element = 0; element < kElements; ++element) {
        to[element] = static_cast<Element>(from[element][lane]);
      }
    }
  }
};

/// Atomics, and the rarer types.
struct AnyMover {
  static HWY_INLINE Shape find_shape(AccessSite& /*site*/) { return Shape::kScattered; }

  static HWY_INLINE bool declines(const AccessSite& site, const Context& context) {
    return site.op->kind == lower::OpKind::kStore && is_watched(context);
  }

  static HWY_INLINE void move(std::byte* origin, uint64_t /*room*/, const AccessSite& site,
                              LaneMask /*lanes*/, const Walker& walker) {
    site.transfer(origin, walker, walker.context);
  }
};

}  // namespace warpwise::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
