// Runs the scenario number `jobs`. With any other number it counts its runs in `tile`.

#include "firmware.h"

using namespace warpwise::quco;

static uint32_t runs = 100;

void quco_main(const Table& /*table*/, const Request& request, Configuration& configuration) {
  uint32_t before = 0;
  uint32_t after = 0;
  constexpr uint32_t kFirst = __COUNTER__ + 1;
  switch (request.jobs) {
#define FAULT(assembly, words)       \
  case __COUNTER__ - kFirst:         \
    asm volatile(assembly ::: "t0"); \
    break;
#define TIMED(assembly, cycles)                                                                   \
  case __COUNTER__ - kFirst:                                                                      \
    asm volatile("rdcycle %0;" assembly "; rdcycle %1" : "=&r"(before), "=r"(after)::"t0", "t1"); \
    configuration.predicted_cycles = after - before - 1;                                          \
    break;
#include "scenarios.inc"
    default: configuration.tile = ++runs;
  }
}
