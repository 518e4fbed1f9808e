#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "exec/launch_result.h"
#include "lower/program.h"
#include "spec/gpu.h"
#include "timing/what_if.h"

namespace warpwise::timing {

/// What must have room for an operation to issue: a spec::Pipe, or one of these.
using Port = uint8_t;
constexpr Port kLsuPort = static_cast<Port>(spec::Pipe::kLsu);
constexpr Port kTensorPort = static_cast<Port>(spec::Pipe::kTensor);
constexpr Port kMissPort = spec::kPipeCount;  // The LSU, and a place among the misses in flight.
constexpr Port kNoPort = spec::kPipeCount + 1;
constexpr unsigned kPortCount = spec::kPipeCount + 2;

/// What the scoreboard and the pipelines need to know of one operation.
struct OpTiming {
  Port port = kNoPort;
  uint8_t pipe = 0;
  uint8_t results = 0;
  uint8_t registers = 0;
  bool has_operand_list = false;                  // `slots` then has only its guard.
  exec::Stall reader_stall = exec::Stall::kWait;  // Of a warp that waits for the results.
  exec::Stall port_stall = exec::Stall::kMathPipeThrottle;
  Relief relief = Relief::kNone;
  bool can_lag = false;  // It only computes, on all active lanes, so its values can come later.
  uint16_t instructions = 0;
  uint16_t issue_cycles = 0;
  uint16_t pipe_cycles = 0;
  /// Where it is in the instruction caches. 0 throughout a program that is too small to miss.
  uint32_t code_line = 0;
  uint32_t address = 0;       // In bytes from the start of the program.
  uint32_t latency = 0;       // Unless memory decides it.
  uint32_t first_result = 0;  // Its slot, or one that nothing reads.
  /// Scoreboard slots: the results, then the other registers that it reads, then one that nothing
  /// writes. Most operations can so be served without a loop.
  std::array<uint32_t, lower::kMaxOperands + 1> slots{};
  /// The pieces of a warp's registers that this and the next operations are likely to use.
  uint64_t upcoming_pieces = 0;
};

/// A slot for each register, and the two spare ones.
inline uint32_t scoreboard_slots(const lower::Program& program) {
  return program.register_layout.slot_count() + 2;
}

/// Of each of the 64 pieces that cover a warp's registers.
inline uint32_t register_piece_bytes(const lower::Program& program) {
  return round_up(program.register_layout.bytes() / 64 + 1, lower::RegisterLayout::kWordBytes);
}

/// The program's code starts at `first_code_line`, which is not 0.
std::vector<OpTiming> time_operations(const spec::Gpu& gpu, const lower::Program& program,
                                      uint32_t first_code_line);

/// `reliefs` is a WhatIf's.
std::vector<OpTiming> with_reliefs(std::vector<OpTiming> timings,
                                   const std::vector<Relief>& reliefs);

}  // namespace warpwise::timing
