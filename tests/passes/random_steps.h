#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "support/random.h"

// The straight parts of a random graph, each as PTX and as what it does on the host.
namespace warpwise::test {

/// In PTX, a place where a hint may be written.
constexpr char kHintSlot = '#';

struct HostThread {
  uint32_t cell = 0;    // Its own word of global memory, at %cell.
  uint32_t shared = 0;  // What it has added, under the lock, to the word at %base + 4.
  bool exited = false;
};

/// The registers and local memory of one call of a function.
struct HostFrame {
  HostThread& thread;
  uint32_t x = 0;
  uint32_t y = 0;
  float f = 0;
  bool q = false;
  int32_t fuel = 0;
  std::array<uint32_t, 4> local{};
  std::array<uint32_t, 32> seen{};  // %x at the start of each node.
  bool returned = false;
};

struct Step {
  std::string ptx;
  std::function<void(HostFrame&)> run;
};

/// A way to pass %x and %y to a function, or back. They arrive in %a and %b. `{0}` is the name.
struct Convention {
  std::string_view declaration;
  std::string_view send;
  std::string_view receive;
  std::pair<uint32_t, uint32_t> (*pass)(uint32_t x, uint32_t y);
};

const Convention& random_convention(Random& random);

/// Declares a function's registers.
std::string_view declarations();
/// Gives them their first values, from %x, %y and %base.
Step initialisation(uint32_t fuel);
/// Gives %x its next pseudo-random value, whose top bits decide branches.
Step scramble(Random& random);
/// Folds all that the frame holds into the thread's cell.
Step publish();

/// Only if it `may_poll` does it read memory in a way that could wait for another thread.
Step random_step(Random& random, bool may_poll);
Step critical_section(Random& random);

}  // namespace warpwise::test
