// Runs the operation number `jobs` on three words of the request, in the rounding mode `splits`.

#include "firmware.h"

using namespace warpwise::quco;

void quco_main(const Table& /*table*/, const Request& request, Configuration& configuration) {
  uint32_t words[] = {request.fixed_tile, request.fixed_slots};
  uint32_t result = 0;
  uint32_t from_float = 0;
  asm volatile("fsrm %0" ::"r"(request.splits));

  constexpr uint32_t kFirst = __COUNTER__ + 1;
  switch (request.jobs) {
#define OPERATION(assembly, expected)                                            \
  case __COUNTER__ - kFirst:                                                     \
    asm volatile("fmv.w.x ft0, %1; fmv.w.x ft1, %2; fmv.w.x ft2, %3;" assembly   \
                 : "+&r"(result)                                                 \
                 : "r"(words[0]), "r"(words[1]), "r"(request.length), "r"(words) \
                 : "t0", "memory");                                              \
    break;
#include "operations.inc"
  }
  asm volatile("fmv.x.w %0, ft3; frflags %1" : "=r"(from_float), "=r"(configuration.blocks));
  configuration.tile = result | from_float;
}
