#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "alu/registers.h"
#include "exec/lane_kernels.h"
#include "lower/op.h"

namespace warpwise::exec {

/// Moves the data of one load, store or atomic whose addresses have been checked.
struct Transfer {
  static constexpr unsigned kMaxData = 4;

  Transfer(const lower::Op& operation, const alu::Registers& warp_registers, std::byte* memory,
           const Addresses& addresses);

  const lower::Op* op;
  alu::Registers registers;  // Results go here.
  std::byte* base;
  const uint32_t* offsets;
  std::array<const std::byte*, kMaxData> data{};  // The sources after the address.
  uint32_t word_stride = 4;                       // From one word of a lane's data to the next.
  bool consecutive;

  void load(LaneMask lanes) const;
  void store(LaneMask lanes) const;
  bool store_would_change(LaneMask lanes) const;
  /// Lane by lane, lowest first. Returns whether memory changed.
  bool update(LaneMask lanes, alu::AtomicRule rule) const;

 private:
  bool update_pairs(LaneMask lanes, alu::AtomicRule rule) const;
  size_t element_offset(unsigned element) const;
  uint64_t read(const std::byte* address) const;
  void write(std::byte* address, uint64_t value) const;
  uint64_t datum(unsigned index, unsigned lane) const;
  void set_result(unsigned index, unsigned lane, uint64_t value) const;
  bool is_one_copy(LaneMask lanes) const;
};

}  // namespace warpwise::exec
