// One family of instruction forms, in inline PTX. forms.inc comes from `generate FAMILY`.
#include "family.h"

namespace capture {

const Form kForms[] = {
#define FORM(number, name, rule, result, sources, ptx) {number, name, rule, result, sources},
#include "forms.inc"
#undef FORM
    {}};

__global__ void run_form(int number, Cases* cases) {
  __shared__ uint64_t scratch[kWarpSize];
  const unsigned i = blockIdx.x * kWarpSize + threadIdx.x;
  const uint64_t a = cases->sources[0][i], b = cases->sources[1][i];
  const uint64_t c = cases->sources[2][i], e = cases->sources[3][i];
  const size_t global = __cvta_generic_to_global(&cases->results[i]);
  const size_t shared = __cvta_generic_to_shared(&scratch[threadIdx.x]);
  uint64_t d = 0;
  switch (number) {
#define FORM(number, name, rule, result, sources, ptx)                      \
  case number:                                                              \
    asm volatile(ptx                                                        \
                 : "=l"(d)                                                  \
                 : "l"(a), "l"(b), "l"(c), "l"(e), "l"(global), "l"(shared) \
                 : "memory");                                               \
    break;
#include "forms.inc"
#undef FORM
  }
  cases->results[i] = d;
}

void launch(const Form& form, Cases* device_cases, int warps) {
  run_form<<<warps, kWarpSize>>>(form.number, device_cases);
}

}  // namespace capture
