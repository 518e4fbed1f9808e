#pragma once

#include <doctest/doctest.h>

#include <ostream>
#include <string>
#include <string_view>

#include "base/bits.h"
#include "base/error.h"
#include "support/contains.h"
#include "support/simulator.h"

namespace warpwise::test {

inline void require_completed(const Run& run) { REQUIRE_MESSAGE(run.completed(), run.message); }

/// Compares each element with `expected(index)`, and reports the first that differs.
template <typename T, typename Rule>
void check_each(const Buffer<T>& got, Rule expected) {
  uint32_t index = 0;
  while (index < got.size() && got[index] == static_cast<T>(expected(index))) ++index;
  CHECK_MESSAGE(index == got.size(), text("element {} is {}, not {}", index, got[index],
                                          static_cast<T>(expected(index))));
}

/// Calls `check(simulator)` with a new simulator for each setup.
template <typename Check>
void on_each(const std::vector<Setup>& setups, Check check) {
  for (const Setup& setup : setups) {
    INFO(setup.name());
    Simulator simulator(setup);
    check(simulator);
  }
}

/// Runs a body that leaves each thread's result in %r0, and compares with `expected(%g)`. The
/// body's %a1 points at 4 KiB of zeros.
template <typename Rule>
void check_threads(Simulator& simulator, std::string_view body, const Shape& shape, Rule expected,
                   std::string_view declarations = "") {
  const auto results = simulator.buffer(shape.grid.count() * shape.block.count());
  const std::string store = "\n mad.wide.u32 %rd0, %g, 4, %a0; st.global.u32 [%rd0], %r0;";
  const Run run = simulator.run(kernel_module(std::string(body) + store, declarations), shape,
                                {results.address(), simulator.buffer(1024).address()});
  require_completed(run);
  CHECK(run.warnings.empty());
  check_each(results, expected);
}

/// The same in both modes.
template <typename Rule>
void check_threads(std::string_view body, const Shape& shape, Rule expected,
                   std::string_view declarations = "") {
  on_each(both_modes(), [&](Simulator& simulator) {
    check_threads(simulator, body, shape, expected, declarations);
  });
}

/// Checks in both modes that a launch ends so, with a message that has all of `parts`. Its %a0
/// points at 4 KiB of zeros.
inline void check_stops(std::string_view code, const Shape& shape, exec::Outcome outcome,
                        const std::vector<std::string_view>& parts) {
  on_each(both_modes(), [&](Simulator& simulator) {
    const Run run = simulator.run(code, shape, {simulator.buffer(1024).address()});
    INFO(text("{}\n{}", code, run.message));
    CHECK(run.outcome == outcome);
    for (const std::string_view part : parts) check_contains(run.message, part);
  });
}

}  // namespace warpwise::test
