#pragma once

#include <cfenv>

namespace warpwise::alu {

/// Gives this thread the default floating-point mode (round to nearest, subnormals kept, no traps),
/// and puts the simulated program's own mode back afterwards.
class FloatModeGuard {
 public:
  FloatModeGuard() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~FloatModeGuard() { std::fesetenv(&saved_); }
  FloatModeGuard(const FloatModeGuard&) = delete;
  FloatModeGuard& operator=(const FloatModeGuard&) = delete;

 private:
  std::fenv_t saved_{};
};

}  // namespace warpwise::alu
