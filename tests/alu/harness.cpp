#include "alu/harness.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "alu/alu.h"
#include "alu/step.h"
#include "base/error.h"

namespace warpwise::alu::test {
namespace {

uint64_t low_bits(uint64_t value, ptx::Type type) {
  return value & ~uint64_t{0} >> (type == ptx::Type::kPred ? 63 : 64 - 8 * ptx::size_of(type));
}

/// What a register holds for a result of this type.
uint64_t extended(uint64_t value, ptx::Type type) {
  if (!ptx::is_signed(type) || ptx::size_of(type) >= 4) return low_bits(value, type);
  return static_cast<uint32_t>(Integer(ptx::name_of(type)).value(value));
}

std::string describe(const Values& lane) {
  return text("{:#x} {:#x} {:#x} {:#x} {:#x}", lane[0], lane[1], lane[2], lane[3], lane[4]);
}

/// The registers of one warp, and the launch's constants.
class Warp {
 public:
  Warp(const Binding& binding, uint64_t junk) : binding_(binding), junk_(junk) {
    for (uint64_t* word = storage_.data(); word != storage_.data() + storage_.size(); ++word)
      *word = junk;
  }

  /// Runs 32 cases. The first result overwrites source `shared` if there is such a source.
  /// With a `stepper`, that runs in place of the handler.
  void run(const Values* cases, LaneMask mask, size_t shared, Stepper stepper = nullptr) {
    const size_t results = binding_.results.size();
    for (size_t i = 0; i < results + binding_.sources.size(); ++i) {
      operands_[i] = static_cast<Operand>(i * kSlotBytes);
    }
    if (shared < binding_.sources.size()) {
      operands_[0] = operands_[results + shared];
    } else {
      operands_[results] |= kConstantBit;
    }
    for (size_t i = 0; i < binding_.sources.size(); ++i) {
      write(operands_[results + i], binding_.sources[i], cases, i);
    }
    const auto before = read_results();
    if (stepper != nullptr) {
      Step step;
      step.handler = binding_.handler;
      step.mode = binding_.mode;
      std::copy_n(operands_.begin(), step.operands.size(), step.operands.begin());
      if (stepper(&step, &step + 1, registers_, kAllLanes, mask) == &step) fail("a step declined");
    } else {
      binding_.handler(operands_.data(), registers_, mask, binding_.mode);
    }
    after_ = read_results();
    for (const unsigned lane : SetBits(~mask)) {
      idle_lanes_kept_ &= std::memcmp(&before[lane], &after_[lane], sizeof(Values)) == 0;
    }
  }

  const Values& results(unsigned lane) const { return after_[lane]; }
  bool idle_lanes_kept() const { return idle_lanes_kept_; }

 private:
  static constexpr size_t kSlots = 8;
  static constexpr size_t kSlotBytes = kWarpSize * sizeof(uint64_t);

  void write(Operand operand, ptx::Type type, const Values* cases, size_t index) {
    const uint64_t above = junk_ & ~low_bits(~uint64_t{0}, type);
    const bool wide = ptx::size_of(type) == 8;
    auto* words = registers_.lanes<uint32_t>(operand);
    auto* wides = registers_.lanes<uint64_t>(operand);
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const uint64_t value = cases[lane][index];
      if (type == ptx::Type::kPred) {
        registers_.write_predicate(operand, value != 0 ? kAllLanes : 0, lane_bit(lane));
      } else if (wide) {
        wides[lane] = value;
      } else {
        words[lane] = static_cast<uint32_t>(value | above);
      }
    }
  }

  std::array<Values, kWarpSize> read_results() const {
    std::array<Values, kWarpSize> lanes{};
    for (size_t i = 0; i < binding_.results.size(); ++i) {
      const bool predicate = binding_.results[i] == ptx::Type::kPred;
      const bool wide = ptx::size_of(binding_.results[i]) == 8;
      const auto* words = registers_.lanes<uint32_t>(operands_[i]);
      const auto* wides = registers_.lanes<uint64_t>(operands_[i]);
      for (unsigned lane = 0; lane < kWarpSize; ++lane) {
        lanes[lane][i] = predicate ? words[0] >> lane & 1 : wide ? wides[lane] : words[lane];
      }
    }
    return lanes;
  }

  alignas(64) std::array<uint64_t, 2 * kSlots * kWarpSize> storage_;
  const Binding& binding_;
  uint64_t junk_;
  Registers registers_{reinterpret_cast<std::byte*>(storage_.data()),
                       reinterpret_cast<std::byte*>(&storage_[kSlots * kWarpSize])};
  std::array<Operand, kSlots> operands_{};
  std::array<Values, kWarpSize> after_{};
  bool idle_lanes_kept_ = true;
};

Binding bind_or_fail(const std::string& mnemonic, SimdTarget target, unsigned results) {
  const std::optional<Binding> binding = alu::bind(mnemonic, target, results);
  if (!binding) fail("{} with {} results is not bound", mnemonic, results);
  return *binding;
}

/// Throws unless the binding gives `expected`, with a full mask and with a random one.
void require_same(const Binding& binding, Stepper stepper, const Values* cases,
                  const Values* expected, std::mt19937_64& random, const std::string& name) {
  for (const LaneMask mask : {kAllLanes, static_cast<LaneMask>(random()) | 0x100}) {
    Warp warp(binding, random());
    warp.run(cases, mask, random() % (binding.sources.size() + 1), stepper);
    if (!warp.idle_lanes_kept()) fail("{} wrote a lane outside {:#x}", name, mask);
    for (const unsigned lane : SetBits(mask)) {
      if (std::memcmp(&warp.results(lane), &expected[lane], sizeof(Values)) == 0) continue;
      fail("{} of {} gave {} under mask {:#x}, and {} before", name, describe(cases[lane]),
           describe(warp.results(lane)), mask, describe(expected[lane]));
    }
  }
}

}  // namespace

std::vector<Values> run(const std::string& mnemonic, const std::vector<Values>& cases,
                        unsigned results) {
  static const std::vector<SimdTarget> targets = supported_targets();
  std::vector<Values> padded = cases;
  padded.resize(round_up(cases.size(), kWarpSize));
  std::vector<Values> found;
  std::mt19937_64 random(1);

  const Binding baseline = bind_or_fail(mnemonic, targets.back(), results);
  for (size_t first = 0; first < padded.size(); first += kWarpSize) {
    Warp warp(baseline, 0);
    warp.run(&padded[first], kAllLanes, baseline.sources.size());
    for (unsigned lane = 0; lane < kWarpSize; ++lane) found.push_back(warp.results(lane));
  }
  for (const SimdTarget target : targets) {
    const Binding binding = bind_or_fail(mnemonic, target, results);
    const Stepper stepper = stepper_for(binding.handler, binding.mode, target);
    const bool has_own_step = stepper != stepper_for(nullptr, 0, target);
    const bool seen = binding.handler == baseline.handler && target != targets.back();
    if (seen && !has_own_step) continue;
    const std::string name = text("{} on {}", mnemonic, name_of(target));
    for (size_t first = 0; first < padded.size(); first += kWarpSize) {
      require_same(binding, nullptr, &padded[first], &found[first], random, name);
      if (has_own_step) require_same(binding, stepper, &padded[first], &found[first], random, name);
    }
  }
  found.resize(cases.size());
  return found;
}

void check(const std::string& mnemonic, const std::vector<Values>& cases,
           const Reference& reference, unsigned results) {
  const Binding binding = bind_or_fail(mnemonic, default_target(), results);
  const std::vector<Values> found = run(mnemonic, cases, results);
  std::string difference;
  for (size_t i = 0; i < cases.size() && difference.empty(); ++i) {
    Values expected = reference(cases[i]);
    for (size_t k = 0; k < expected.size(); ++k) {
      expected[k] = k < binding.results.size() ? extended(expected[k], binding.results[k]) : 0;
    }
    if (found[i] == expected) continue;
    difference = text("{} of {} gave {}, not {}", mnemonic, describe(cases[i]), describe(found[i]),
                      describe(expected));
  }
  CHECK_MESSAGE(difference.empty(), difference);
}

void check(const std::string& mnemonic, const Reference& reference, unsigned results) {
  check(mnemonic, cases_for(bind_or_fail(mnemonic, default_target(), results).sources), reference,
        results);
}

std::vector<std::string> mnemonics(std::initializer_list<Choices> parts) {
  std::vector<std::string> all{""};
  for (const Choices& choices : parts) {
    std::vector<std::string> longer;
    for (const std::string& start : all) {
      for (const std::string_view choice : choices) {
        longer.push_back(text("{}{}{}", start, start.empty() || choice.empty() ? "" : ".", choice));
      }
    }
    all = std::move(longer);
  }
  return all;
}

bool has(std::string_view mnemonic, std::string_view part) {
  return text(".{}.", mnemonic).find(text(".{}.", part)) != std::string::npos;
}

std::string_view last_part(std::string_view mnemonic, unsigned from_end) {
  for (; from_end > 0; --from_end) mnemonic = mnemonic.substr(0, mnemonic.rfind('.'));
  return mnemonic.substr(mnemonic.rfind('.') + 1);
}

Integer::Integer(std::string_view name)
    : bits(static_cast<unsigned>(std::stoi(std::string(name.substr(1))))),
      is_signed(name[0] == 's') {}

Int128 Integer::value(uint64_t pattern) const {
  const Int128 modulus = Int128{1} << bits;
  const Int128 residue = pattern & (modulus - 1);
  return is_signed && residue >= modulus / 2 ? residue - modulus : residue;
}

Int128 Integer::clamp(Int128 number) const {
  const Int128 limit = Int128{1} << (is_signed ? bits - 1 : bits);
  const Int128 lowest = is_signed ? -limit : 0;
  return number < lowest ? lowest : number >= limit ? limit - 1 : number;
}

}  // namespace warpwise::alu::test
