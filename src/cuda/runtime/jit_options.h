#pragma once

#include <driver_types.h>

#include <cstdint>
#include <string_view>

#include "base/error.h"

namespace warpwise::ptx {
struct Module;
}

namespace warpwise::cuda {

/// What the options ask of the count of registers. 0 asks nothing.
struct RegisterLimits {
  uint32_t registers = 0;
  uint32_t max_threads = 0;
  uint32_t min_blocks = 0;
  bool overrides = false;  // Over the kernels' own directives.

  /// Gives the kernels the directives that say the same.
  void apply_to(ptx::Module& module) const;

  bool operator==(const RegisterLimits&) const = default;
};

/// The options of one load or link. Those that only tune the compiler are passed over.
class JitOptions {
 public:
  /// The values must outlive it, since results go there.
  JitOptions(const cudaJitOption* names, void** values, unsigned count);

  const RegisterLimits& limits() const { return limits_; }

  /// Gives what `work` returns, and fills in the logs whether it throws or not.
  template <typename Work>
  auto logging(Work work) const {
    give_results("");
    try {
      return work();
    } catch (const Error& error) {
      give_results(error.what());
      throw;
    }
  }

 private:
  struct Log {
    char* buffer = nullptr;
    void** size = nullptr;
    unsigned room = 0;

    void write(std::string_view message) const;
  };

  void take(int name, void*& value);
  void give_results(std::string_view errors) const;

  RegisterLimits limits_;
  Log information_;
  Log errors_;
  void** milliseconds_ = nullptr;
};

}  // namespace warpwise::cuda
