#include "alu/atomic.h"

#include <array>
#include <span>

#include "alu/atomic_sweep.h"
#include "alu/instructions/floating.h"
#include "alu/instructions/half.h"
#include "alu/instructions/integer.h"
#include "alu/instructions/logic.h"
#include "alu/vector_atomic.h"

namespace warpwise::alu {
namespace {

using half::Bf16;
using half::F16;

template <typename T>
T from_bits(uint64_t bits) {
  return std::bit_cast<T>(static_cast<Stored<T>>(bits));
}

/// The atomic form of a rule with two sources of type T.
template <typename T, auto Rule>
uint64_t update(uint64_t old, uint64_t b, uint64_t /*c*/) {
  return to_stored(Rule(from_bits<T>(old), from_bits<T>(b)));
}

template <typename U>
uint64_t cas(uint64_t old, uint64_t b, uint64_t c) {
  return static_cast<U>(static_cast<U>(old) == static_cast<U>(b) ? c : old);
}

template <typename U>
U exch(U /*old*/, U b) {
  return b;
}

uint32_t inc(uint32_t old, uint32_t limit) { return old >= limit ? 0 : old + 1; }
uint32_t dec(uint32_t old, uint32_t limit) { return old == 0 || old > limit ? limit : old - 1; }

float add_flushed(float a, float b) {
  return kModified<floating::add<float>>(a, b, Mode(Mode::kFtz));
}

template <typename Half, auto Operation>
constexpr AtomicRule kOnHalf = update<uint32_t, &half::Rules<Half, Operation>::plain>;

template <typename Half, auto Operation>
constexpr AtomicRule kOnPair = update<uint32_t, &half::Rules<Half, Operation>::plain_pair>;

/// The same rule on both words of 64 bits.
template <AtomicRule Rule>
uint64_t on_both_words(uint64_t old, uint64_t b, uint64_t /*c*/) {
  return Rule(old, b, 0) | Rule(old >> 32, b >> 32, 0) << 32;
}

struct Row {
  std::string_view operation;
  ptx::Type type;
  AtomicRule rule;
};

using enum ptx::Type;

constexpr auto kRows = std::to_array<Row>({
    {"and", kB32, update<uint32_t, logic::bit_and<uint32_t>>},
    {"and", kB64, update<uint64_t, logic::bit_and<uint64_t>>},
    {"or", kB32, update<uint32_t, logic::bit_or<uint32_t>>},
    {"or", kB64, update<uint64_t, logic::bit_or<uint64_t>>},
    {"xor", kB32, update<uint32_t, logic::bit_xor<uint32_t>>},
    {"xor", kB64, update<uint64_t, logic::bit_xor<uint64_t>>},
    {"exch", kB32, update<uint32_t, exch<uint32_t>>},
    {"exch", kB64, update<uint64_t, exch<uint64_t>>},
    {"cas", kB16, cas<uint16_t>},
    {"cas", kB32, cas<uint32_t>},
    {"cas", kB64, cas<uint64_t>},
    {"inc", kU32, update<uint32_t, inc>},
    {"dec", kU32, update<uint32_t, dec>},
    {"add", kU32, update<uint32_t, integer::add<uint32_t>>},
    {"add", kS32, update<uint32_t, integer::add<uint32_t>>},
    {"add", kU64, update<uint64_t, integer::add<uint64_t>>},
    {"add", kS64, update<uint64_t, integer::add<uint64_t>>},
    {"add", kF32, update<float, add_flushed>},
    {"add", kF64, update<double, kPlain<floating::add<double>>>},
    {"add", kF16, kOnHalf<F16, floating::add<float>>},
    {"add", kF16x2, kOnPair<F16, floating::add<float>>},
    {"add", kBf16, kOnHalf<Bf16, floating::add<float>>},
    {"add", kBf16x2, kOnPair<Bf16, floating::add<float>>},
    {"min", kU32, update<uint32_t, integer::min<uint32_t>>},
    {"min", kS32, update<int32_t, integer::min<int32_t>>},
    {"min", kU64, update<uint64_t, integer::min<uint64_t>>},
    {"min", kS64, update<int64_t, integer::min<int64_t>>},
    {"min", kF16, kOnHalf<F16, floating::min<float>>},
    {"min", kF16x2, kOnPair<F16, floating::min<float>>},
    {"min", kBf16, kOnHalf<Bf16, floating::min<float>>},
    {"min", kBf16x2, kOnPair<Bf16, floating::min<float>>},
    {"max", kU32, update<uint32_t, integer::max<uint32_t>>},
    {"max", kS32, update<int32_t, integer::max<int32_t>>},
    {"max", kU64, update<uint64_t, integer::max<uint64_t>>},
    {"max", kS64, update<int64_t, integer::max<int64_t>>},
    {"max", kF16, kOnHalf<F16, floating::max<float>>},
    {"max", kF16x2, kOnPair<F16, floating::max<float>>},
    {"max", kBf16, kOnHalf<Bf16, floating::max<float>>},
    {"max", kBf16x2, kOnPair<Bf16, floating::max<float>>},
});

constexpr auto kTwoWordRows = std::to_array<Row>({
    {"add", kF32, on_both_words<update<float, add_flushed>>},
    {"add", kF16x2, on_both_words<kOnPair<F16, floating::add<float>>>},
    {"add", kBf16x2, on_both_words<kOnPair<Bf16, floating::add<float>>>},
    {"min", kF16x2, on_both_words<kOnPair<F16, floating::min<float>>>},
    {"min", kBf16x2, on_both_words<kOnPair<Bf16, floating::min<float>>>},
    {"max", kF16x2, on_both_words<kOnPair<F16, floating::max<float>>>},
    {"max", kBf16x2, on_both_words<kOnPair<Bf16, floating::max<float>>>},
});

template <typename T, AtomicRule Rule>
bool sweep(std::byte* base, const uint32_t* offsets, LaneMask lanes, const std::byte* b,
           const std::byte* c, std::byte* old) {
  T changes = 0;
  for (const unsigned lane : SetBits(lanes)) {
    T& memory = *reinterpret_cast<T*>(base + offsets[lane]);
    const T before = memory;
    const auto after = static_cast<T>(
        Rule(before, reinterpret_cast<const T*>(b)[lane], reinterpret_cast<const T*>(c)[lane]));
    memory = after;
    changes |= before ^ after;
    if (old != nullptr) reinterpret_cast<T*>(old)[lane] = before;
  }
  return changes != 0;
}

template <typename T, AtomicRule... Rules>
AtomicSweep sweep_among(AtomicRule rule) {
  AtomicSweep found = nullptr;
  ((found = rule == Rules ? sweep<T, Rules> : found), ...);
  return found;
}

template <typename U, typename F, typename S = std::make_signed_t<U>>
AtomicSweep sweep_of(AtomicRule rule) {
  return sweep_among<
      U, cas<U>, update<U, exch<U>>, update<U, integer::add<U>>, update<U, logic::bit_and<U>>,
      update<U, logic::bit_or<U>>, update<U, integer::min<U>>, update<S, integer::min<S>>,
      update<U, integer::max<U>>, update<S, integer::max<S>>, update<F, kPlain<floating::add<F>>>>(
      rule);
}

AtomicRule rule_among(std::span<const Row> rows, std::string_view operation, ptx::Type type) {
  for (const Row& row : rows) {
    if (row.operation == operation && row.type == type) return row.rule;
  }
  return nullptr;
}

}  // namespace

AtomicRule atomic_rule(std::string_view operation, ptx::Type type, ptx::Space space) {
  if (operation == "add" && type == kF32 && space == ptx::Space::kShared) {
    return update<float, kPlain<floating::add<float>>>;
  }
  return rule_among(kRows, operation, type);
}

AtomicSweep atomic_sweep(AtomicRule rule, unsigned bytes) {
  if (bytes == 8) return sweep_of<uint64_t, double>(rule);
  if (bytes != 4) return nullptr;
  constexpr AtomicRule kAddFlushed = update<float, add_flushed>;
  return rule == kAddFlushed ? sweep<uint32_t, kAddFlushed> : sweep_of<uint32_t, float>(rule);
}

AtomicRule vector_atomic_rule(std::string_view operation, ptx::Type type, unsigned bytes) {
  if (type == kF16) type = kF16x2;
  if (type == kBf16) type = kBf16x2;
  const AtomicRule two_words = rule_among(kTwoWordRows, operation, type);
  return two_words != nullptr && bytes == 4 ? rule_among(kRows, operation, type) : two_words;
}

}  // namespace warpwise::alu
