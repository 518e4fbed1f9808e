#include "cuda/runtime/jit_options.h"

#include <cuda.h>

#include <algorithm>

#include "base/bits.h"
#include "cuda/runtime/call.h"
#include "ptx/ast.h"

namespace warpwise::cuda {
namespace {

/// The most with which a block of this size can be launched.
uint32_t registers_for_block(uint32_t threads) {
  constexpr uint32_t kGrain = 8;
  cudaDeviceProp properties{};
  cudaGetDeviceProperties(&properties, static_cast<int>(the_device().ordinal()));
  check_range("the number of threads", threads, 1, properties.maxThreadsPerBlock);
  const auto whole_warps = static_cast<uint32_t>(round_up(threads, 4 * properties.warpSize));
  return properties.regsPerBlock / whole_warps / kGrain * kGrain;
}

}  // namespace

void RegisterLimits::apply_to(ptx::Module& module) const {
  const uint32_t most = std::min(registers, the_device().gpu().sm.max_registers_per_thread);
  for (ptx::Function& function : module.functions) {
    if (!function.is_kernel || !function.has_body) continue;
    const auto has = [&](const char* name) { return function.directive(name) != nullptr; };
    const auto set = [&](const char* name, uint32_t value) {
      if (value == 0 || (has(name) && !overrides)) return;
      std::erase_if(function.directives, [&](const auto& other) { return other.name == name; });
      function.directives.push_back({name, {value}});
    };
    // As with ptxas, a kernel's own launch bounds come before a limit on registers.
    if (overrides || !(has("maxntid") || has("reqntid"))) set("maxnreg", most);
    if (!has("reqntid")) set("maxntid", max_threads);
    if (has("maxntid") || has("reqntid")) set("minnctapersm", min_blocks);
  }
}

JitOptions::JitOptions(const cudaJitOption* names, void** values, unsigned count) {
  for (unsigned index = 0; index < count; ++index) take((&at(names))[index], (&at(values))[index]);
}

// The runtime's options are some of the driver's, with the same numbers.
void JitOptions::take(int name, void*& value) {
  check_range("an option's name", name, 0, CU_JIT_NUM_OPTIONS - 1);
  const auto amount = static_cast<unsigned>(number(value));
  Log& log = name <= CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES ? information_ : errors_;
  switch (name) {
    case CU_JIT_MAX_REGISTERS: limits_.registers = amount; return;
    case CU_JIT_THREADS_PER_BLOCK:
      if (limits_.registers == 0 && amount != 0) limits_.registers = registers_for_block(amount);
      return;
    case CU_JIT_MAX_THREADS_PER_BLOCK: limits_.max_threads = amount; return;
    case CU_JIT_MIN_CTA_PER_SM: limits_.min_blocks = amount; return;
    case CU_JIT_OVERRIDE_DIRECTIVE_VALUES: limits_.overrides = amount != 0; return;
    case CU_JIT_WALL_TIME: milliseconds_ = &value; return;
    case CU_JIT_INFO_LOG_BUFFER:
    case CU_JIT_ERROR_LOG_BUFFER: log.buffer = static_cast<char*>(value); return;
    case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES:
    case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: log = {log.buffer, &value, amount}; return;
    case CU_JIT_GLOBAL_SYMBOL_COUNT:
      if (amount != 0) refuse(Status::kNotSupported, "device symbols bound to host addresses");
      return;
    default: return;
  }
}

void JitOptions::give_results(std::string_view errors) const {
  information_.write("");
  errors_.write(errors);
  // Host code takes no simulated time.
  if (milliseconds_ != nullptr) *milliseconds_ = nullptr;
}

void JitOptions::Log::write(std::string_view message) const {
  if (buffer == nullptr || room == 0) return;
  const size_t length = message.copy(buffer, room - 1);
  buffer[length] = '\0';
  *size = as_pointer(length);
}

}  // namespace warpwise::cuda
