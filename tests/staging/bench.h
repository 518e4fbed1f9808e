#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <vector>

#include "device/rig.h"
#include "passes/placement/probe.h"
#include "passes/placement/stage.h"
#include "ptx/parser.h"
#include "ptx/printer.h"
#include "ptx/toolkit.h"

namespace warpwise::passes {

using Bytes = std::vector<uint8_t>;

/// A kernel of four pointers, which are in %a0 to %a3. %t is the thread's number in its block.
inline std::string bench_module(std::string_view body, std::string_view declarations,
                                std::string_view directives) {
  return text(R"(.version 8.3
.target sm_75
.address_size 64
{}
.visible .entry k(.param .u64 p0, .param .u64 p1, .param .u64 p2, .param .u64 p3) {} {{
.reg .pred %p<8>; .reg .b8 %b<4>; .reg .b16 %h<4>; .reg .b32 %t, %r<16>; .reg .f32 %f<4>;
.reg .b64 %a<4>, %d<16>; .reg .f64 %fd<4>;
.loc 1 1 0
ld.param.u64 %a0, [p0]; ld.param.u64 %a1, [p1]; ld.param.u64 %a2, [p2]; ld.param.u64 %a3, [p3];
{{ .reg .b32 x, y, z, w, h;
mov.u32 x, %tid.x; mov.u32 y, %tid.y; mov.u32 z, %tid.z; mov.u32 w, %ntid.x; mov.u32 h, %ntid.y;
mad.lo.u32 y, z, h, y; mad.lo.u32 %t, y, w, x; }}
{}
ret;
}}
.file 1 "bench.cu"
)",
              declarations, directives, body);
}

inline void check_assembles(const ptx::Module& module) {
  const std::string code = ptx::print(module);
  INFO(code);
  CHECK_NOTHROW(testing::assemble(code, "--warning-as-error"));
  CHECK_NOTHROW(testing::assemble(code, "-arch=sm_75"));
}

template <typename Action>
std::string refusal_in(Action action) {
  try {
    action();
  } catch (const Refusal& refusal) {
    return refusal.reason;
  }
  return "nothing was refused";
}

/// One kernel on a simulated GPU, launched as the placer would launch it.
class Bench {
 public:
  explicit Bench(std::string_view body, std::string_view declarations = "",
                 std::string_view directives = "", device::Mode mode = device::Mode::kFunctional)
      : original(ptx::parse(bench_module(body, declarations, directives), "bench.ptx")),
        kernel(find_arrays(original, original.functions.back())),
        gpu(device::small_gpu(mode), seen_, device::patient_host()),
        program_(gpu.add_ptx(ptx::print(original), "bench.ptx")) {
    for (const Array& array : kernel.arrays) {
      stagings.push_back({array.route});
      extents.push_back(array.variable.empty() ? std::nullopt
                                               : std::optional(variable(array.variable)));
    }
  }

  size_t array(std::string_view name) const {
    const auto found = std::ranges::find(kernel.arrays, name, &Array::name);
    REQUIRE_MESSAGE((found != kernel.arrays.end()), std::string(name));
    return found - kernel.arrays.begin();
  }

  Extent variable(const std::string& name) {
    const device::Allocation found = gpu.variable({program_, name});
    return {found.address, found.bytes};
  }

  /// Makes argument `index` point `skip` bytes into a new allocation of zeros.
  Extent allocate(uint32_t index, uint64_t bytes, uint64_t skip = 0) {
    const Extent extent{gpu.allocate(bytes), bytes};
    std::memset(&device::at(extent.base), 0, bytes);
    arguments[index] = extent.base + skip;
    for (size_t each = 0; each < kernel.arrays.size(); ++each) {
      if (kernel.arrays[each].name == text("arg{}", index)) extents[each] = extent;
    }
    return extent;
  }

  /// With bytes that are never 0.
  static void scramble(const Extent& extent) {
    for (uint64_t index = 0; index < extent.bytes; ++index) {
      device::at<uint8_t>(extent.base + index) = 1 + mix_bits(extent.base + index) % 255;
    }
  }

  static Bytes contents(const Extent& extent) {
    const uint8_t* first = &device::at<uint8_t>(extent.base);
    return {first, first + extent.bytes};
  }

  // Each of these two gives `output`, which starts as zeros.
  Bytes run_original(const Extent& output) { return run(program_, {}, output); }
  Bytes run_staged(const ptx::Module& staged, const Extent& output) {
    const device::ModuleId module = gpu.add_ptx(ptx::print(staged), "staged.ptx");
    Binding binding = passes::bind(kernel, stagings, extents);
    for (const auto& [word, extent, bytes] : binding.textures) {
      binding.words[word] =
          gpu.create_texture(device::linear_texture(extent.base, extent.bytes, bytes));
    }
    for (const auto& [name, from] : binding.copies) {
      const device::Allocation to = gpu.variable({module, name});
      REQUIRE(to.bytes >= from.bytes);
      gpu.copy({{to.address}, {from.base}, {from.bytes}});
    }
    return run(module, binding.words, output);
  }

  Trace probe(ProbeSample sample) {
    sample.grid = shape.grid;
    sample.block = shape.block;
    sample.dynamic_shared_bytes = shape.dynamic_shared_bytes;
    const size_t bytes = log_bytes(kernel, sample);
    const Extent log{gpu.allocate(bytes + kFence), bytes + kFence};
    Binding binding = bind_probe(kernel, extents, sample);
    binding.words[0] = log.base;
    const std::string code = ptx::print(make_probe(kernel, extents));
    INFO(code);
    const device::LaunchShape whole = shape;
    shape.grid = {sample.blocks};
    const Bytes logged = run(gpu.add_ptx(code, "probe.ptx"), binding.words, log);
    shape = whole;
    CHECK(std::count(logged.end() - kFence, logged.end(), 0) == kFence);
    return read_log(kernel, sample, std::as_bytes(std::span(logged).first(bytes)));
  }

 private:
  static constexpr ptrdiff_t kFence = 1024;

  Bytes run(device::ModuleId module, const std::vector<uint64_t>& words, const Extent& output) {
    std::memset(&device::at(output.base), 0, output.bytes);
    std::vector<const void*> values;
    values.reserve(arguments.size() + words.size());
    for (const uint64_t& argument : arguments) values.push_back(&argument);
    for (const uint64_t& word : words) values.push_back(&word);
    gpu.submit(gpu.prepare({module, "k"}, shape, values.data()));
    gpu.synchronize();
    return contents(output);
  }

  device::Transcript seen_;

 public:
  ptx::Module original;
  KernelArrays kernel;
  device::Device gpu;
  device::LaunchShape shape{.block = {32}};
  std::array<uint64_t, 4> arguments{};
  Extents extents;
  std::vector<Staging> stagings;

 private:
  device::ModuleId program_;
};

}  // namespace warpwise::passes
