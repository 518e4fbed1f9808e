#pragma once

#include <cstdint>
#include <cstring>

#include "check/state.h"

namespace warpwise::check {

/// Reads and writes one lane of any class of register, in storage that has the registers' layout.
class RegisterFile {
 public:
  RegisterFile(const lower::RegisterLayout& layout, std::byte* base)
      : layout_(layout), base_(base) {}

  bool is_predicate(alu::Operand operand) const { return operand < layout_.words_offset(); }

  uint64_t all_bits(alu::Operand operand) const {
    if (is_predicate(operand)) return 1;
    return operand < layout_.wides_offset() ? UINT32_MAX : UINT64_MAX;
  }

  uint64_t get(alu::Operand operand, unsigned lane) const {
    if (is_predicate(operand)) return *as<uint32_t>(operand) >> lane & 1;
    return operand < layout_.wides_offset() ? as<uint32_t>(operand)[lane]
                                            : as<uint64_t>(operand)[lane];
  }

  void set(alu::Operand operand, unsigned lane, uint64_t value) const {
    if (is_predicate(operand)) {
      LaneMask& all = *as<uint32_t>(operand);
      all = (value & 1) != 0 ? all | lane_bit(lane) : all & ~lane_bit(lane);
    } else if (operand < layout_.wides_offset()) {
      as<uint32_t>(operand)[lane] = static_cast<uint32_t>(value);
    } else {
      as<uint64_t>(operand)[lane] = value;
    }
  }

 private:
  template <typename T>
  T* as(alu::Operand operand) const {
    return reinterpret_cast<T*>(base_ + operand);
  }

  const lower::RegisterLayout& layout_;
  std::byte* base_;
};

/// A warp's UndefinedBits, by operand. It keeps Warp::traced up to date.
class RegisterShadow {
 public:
  RegisterShadow(const Step& step, const lower::RegisterLayout& layout)
      : warp_(step.warp), layout_(layout), state_(step.block.registers[step.warp.index]) {}

  /// The lanes in which it has undefined bits.
  LaneMask lanes(alu::Operand operand) const {
    if (state_.slots == 0 || (operand & alu::kConstantBit) != 0) return 0;
    return state_.lanes[layout_.slot_at(operand)];
  }
  uint64_t bits(alu::Operand operand, unsigned lane) const {
    return (lanes(operand) & lane_bit(lane)) != 0 ? file().get(operand, lane) : 0;
  }
  const Source& source(alu::Operand operand) const {
    return state_.sources[layout_.slot_at(operand)];
  }

  void define(alu::Operand operand, LaneMask defined) const {
    if ((lanes(operand) & defined) == 0) return;
    LaneMask& left = state_.lanes[layout_.slot_at(operand)];
    left &= ~defined;
    if (left == 0) --state_.slots;
    warp_.traced = state_.slots != 0;
  }

  /// A register keeps the source of its first undefined lane.
  void undefine(alu::Operand operand, unsigned lane, uint64_t bits, const Source& source) const {
    if (bits == 0) return;
    if (state_.lanes.empty()) {
      state_.bits.resize(divide_up<size_t>(layout_.bytes(), sizeof(UndefinedBits::Row)));
      state_.lanes.resize(layout_.slot_count());
      state_.sources.resize(layout_.slot_count());
    }
    const uint32_t slot = layout_.slot_at(operand);
    if (state_.lanes[slot] == 0) {
      ++state_.slots;
      state_.sources[slot] = source;
    }
    state_.lanes[slot] |= lane_bit(lane);
    file().set(operand, lane, bits);
    warp_.traced = true;
  }

 private:
  RegisterFile file() const { return {layout_, reinterpret_cast<std::byte*>(state_.bits.data())}; }

  exec::Warp& warp_;
  const lower::RegisterLayout& layout_;
  UndefinedBits& state_;
};

}  // namespace warpwise::check
