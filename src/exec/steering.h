#pragma once

#include <vector>

#include "lower/program.h"

namespace warpwise::exec {

/// The registers that decide what threads do while they keep to some of a program's operations:
/// those whose values reach a branch, an address, a stored value or another thread.
struct Steering {
  /// For each operation, just before it runs, in order. A register that holds a retry counter at
  /// one place may hold the polled value at another.
  std::vector<std::vector<alu::Operand>> registers;
  bool reads_clock = false;
};

Steering find_steering(const lower::Program& program, const std::vector<bool>& surveyed);

}  // namespace warpwise::exec
