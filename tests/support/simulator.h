#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "alu/simd_target.h"
#include "base/dim3.h"
#include "exec/launch_result.h"
#include "lower/resources.h"
#include "spec/gpu.h"

namespace warpwise::lower {
struct Program;
}

namespace warpwise::test {

enum class Mode : uint8_t { kFunctional, kTiming };

struct Setup {
  Mode mode = Mode::kFunctional;
  unsigned threads = 1;
  alu::SimdTarget target = alu::default_target();
  std::vector<std::string> overrides{};  // "key=value", applied to the H100's description.
  bool optimise = true;                  // False keeps one operation for each instruction.
  bool rearrange = false;  // Most tests are about the very operations that they write.
  std::optional<lower::Resources> from_ptxas{};

  /// "timing on avx2", for messages.
  std::string name() const;
};

std::vector<Setup> both_modes(const std::vector<std::string>& overrides = {});
/// Both modes on each SIMD target of this host.
std::vector<Setup> all_setups(const std::vector<std::string>& overrides = {});

struct Shape {
  Dim3 grid{};
  Dim3 block{32};
  uint32_t dynamic_shared_bytes = 0;
  uint32_t registers = 0;  // 0 for lowering's own count.
  uint64_t max_cycles = 0;
  uint64_t max_waves = 0;
  bool host_can_write = false;  // See exec::Services.
  bool profile_ptx_lines = false;
  std::optional<Dim3> cluster{};
};

struct Run : exec::LaunchResult {
  std::string output;  // Of printf and of failed assertions.
  std::vector<std::string> warnings;

  bool completed() const { return outcome == exec::Outcome::kCompleted; }
};

/// Device memory, which the host can read and write directly.
template <typename T>
struct Buffer : std::span<T> {
  uint64_t address() const { return reinterpret_cast<uint64_t>(this->data()); }
  std::vector<T> contents() const { return {this->begin(), this->end()}; }
};

/// A module with `declarations` and a kernel around `body`. The body can use:
///   %a0 to %a7   the arguments, 64 bits each
///   %t, %g       threadIdx.x, and blockIdx.x * blockDim.x + threadIdx.x
///   %p, %h, %r, %rd, %f and %fd, each numbered 0 to 255: pred, b16, b32, b64, f32 and f64
/// What it does not use costs no instruction.
std::string kernel_module(std::string_view body, std::string_view declarations = "");

/// Runs PTX on one simulated H100, whose memory, caches and clock last from launch to launch.
class Simulator {
 public:
  explicit Simulator(const Setup& setup = {});
  ~Simulator();

  const spec::Gpu& gpu() const;

  /// Zeroed and aligned to 256 bytes. The page after the last buffer is not mapped.
  template <typename T = uint32_t>
  Buffer<T> buffer(size_t count) {
    return {{static_cast<T*>(allocate(count * sizeof(T))), count}};
  }
  template <typename T>
  Buffer<T> buffer_of(const std::vector<T>& values) {
    const Buffer<T> made = buffer<T>(values.size());
    std::copy(values.begin(), values.end(), made.begin());
    return made;
  }
  /// Leaves this many bytes unmapped before the next buffer.
  void skip(uint64_t bytes);
  /// Lets kernels address memory of the host, as cudaHostRegister does.
  void register_host(const void* start, size_t bytes);

  /// Places the variables of a module and lowers its first kernel. Text without ".entry" is a body
  /// for kernel_module. Throws an Error for bad PTX, which messages call "test.ptx".
  std::shared_ptr<const lower::Program> load(std::string_view code);

  /// Each argument is cut to the size of its parameter, and missing ones are zero.
  Run run(const std::shared_ptr<const lower::Program>& program, const Shape& shape = {},
          const std::vector<uint64_t>& arguments = {});
  Run run(std::string_view code, const Shape& shape = {},
          const std::vector<uint64_t>& arguments = {});

 private:
  struct State;

  void* allocate(uint64_t bytes);

  std::unique_ptr<State> state_;
};

}  // namespace warpwise::test
