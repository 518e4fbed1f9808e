#include "device/placed_code.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "ptx/printer.h"

namespace warpwise::device {
namespace {

std::vector<std::byte> extend_arguments(const exec::Launch& original, const lower::Program& program,
                                        std::span<const uint64_t> words) {
  const std::vector<lower::Parameter>& own = original.program->parameters;
  if (program.parameters.size() != own.size() + words.size()) {
    fail("internal error: placed code takes {} arguments, and is given {}",
         program.parameters.size(), own.size() + words.size());
  }
  // The program's own come first, and so lie where they did.
  std::vector<std::byte> bytes = original.parameters;
  bytes.resize(program.parameter_bytes);
  for (size_t index = 0; index < words.size(); ++index) {
    std::memcpy(&bytes[program.parameters[own.size() + index].offset], &words[index],
                sizeof(uint64_t));
  }
  return bytes;
}

}  // namespace

std::shared_ptr<PlacedCode> PlacedCode::load(const ptx::Module& code, const Launch& original,
                                             const Ptxas* ptxas, const spec::Gpu& gpu,
                                             Memory& memory) {
  const auto function = std::ranges::find_if(code.functions, &ptx::Function::is_kernel);
  if (function == code.functions.end()) fail("internal error: placed code has no kernel");
  // Estimates are compared only with estimates.
  const bool assembles = ptxas != nullptr && original.kernel->registers_from != kOwnAllocator;
  ModuleCode source{.ptx = code,
                    .text_for_ptxas = assembles ? ptx::print(code) : "",
                    .listed = original.kernel->listing != nullptr};
  auto placed = std::make_shared<PlacedCode>(std::move(source), original.module, gpu, memory);
  placed->kernel_ = &placed->module_.kernel(function->name, assembles ? *ptxas : Ptxas());
  if (assembles && placed->kernel_->registers_from == kOwnAllocator) {
    fail("ptxas is missing, or cannot assemble the changed code");
  }
  placed->registers =
      registers_for(*placed->kernel_, static_cast<uint32_t>(original.grid.block.count()), gpu);
  return placed;
}

PlacedCode::PlacedCode(ModuleCode code, ModuleId origin, const spec::Gpu& gpu, Memory& memory)
    : gpu_(gpu),
      module_(std::move(code), static_cast<uint64_t>(origin), gpu, memory, Owner::kInternal) {}

Launch PlacedCode::in_place_of(Launch original, Dim3 grid, std::span<const uint64_t> words) const {
  Kernel kernel = *kernel_;
  kernel.name = original.kernel->name;
  kernel.max_dynamic_shared_bytes = original.kernel->max_dynamic_shared_bytes;
  check_launch(kernel, {grid, original.grid.block, original.grid.dynamic_shared_bytes}, gpu_);

  original.grid.parameters = extend_arguments(original.grid, *kernel.program, words);
  original.grid.grid = grid;
  original.grid = with_code_of(kernel, std::move(original.grid), gpu_);
  original.kernel = std::make_shared<const Kernel>(std::move(kernel));
  return original;
}

}  // namespace warpwise::device
