#include "timing/flops.h"

#include <algorithm>

#include "base/error.h"
#include "timing/cycle.h"

namespace warpwise::timing {

void FlopCounter::learn(alu::SimdTarget target) {
  constexpr std::array<std::pair<std::string_view, Worth>, 6> kTypes = {{
      {"f16", {&Flops::fp16, 1}},
      {"bf16", {&Flops::fp16, 1}},
      {"f16x2", {&Flops::fp16, 2}},
      {"bf16x2", {&Flops::fp16, 2}},
      {"f32", {&Flops::fp32, 1}},
      {"f64", {&Flops::fp64, 1}},
  }};
  target_ = target;
  worths_.clear();
  for (const auto& [type, worth] : kTypes) {
    for (const std::string_view name : {"add", "sub", "mul", "fma"}) {
      // One of each set of modifiers that has a handler of its own.
      for (const std::string_view modifiers : {"rn", "rz", "rn.ftz", "rn.relu", "rn.oob"}) {
        if (const auto bound = alu::bind(text("{}.{}.{}", name, modifiers, type), target)) {
          worths_[bound->handler] = {worth.precision, worth.operations * (name == "fma" ? 2 : 1)};
        }
      }
    }
  }
}

Flops FlopCounter::count(const lower::Program& program, const OpProfiles& profiles, double scale) {
  if (target_ != program.target) learn(program.target);
  Flops flops;
  for (size_t op = 0; op < profiles.size(); ++op) {
    if (profiles[op].counts.thread_instructions == 0) continue;
    const auto found = worths_.find(program.ops[op].handler);
    if (found == worths_.end()) continue;
    const auto [precision, operations] = found->second;
    flops.*precision += profiles[op].counts.thread_instructions * operations;
  }
  for (uint64_t* total : {&flops.fp16, &flops.fp32, &flops.fp64}) {
    *total = static_cast<uint64_t>(
        std::min(static_cast<double>(*total) * scale, static_cast<double>(kNever) * 256));
  }
  return flops;
}

}  // namespace warpwise::timing
