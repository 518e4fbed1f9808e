#include "lower/lower.h"

#include "base/bits.h"
#include "fuzz/printed_ptx.h"

namespace warpwise::fuzz {
namespace {

/// They follow from the length, so that the input stays plain PTX.
lower::Options options_for(std::string_view input) {
  const uint64_t bits = mix_bits(input.size());
  lower::Options options;
  options.address_of = [next = uint64_t{0}](std::string_view) mutable { return next += 256; };
  options.architecture = (bits & 1) != 0 ? 90 : 75;
  options.for_checking = (bits & 6) == 0;
  options.rearrange = !options.for_checking;
  if ((bits & 8) != 0) options.max_registers = 16;
  if ((bits & 16) != 0) {
    options.from_ptxas = {.registers = 1 + static_cast<uint32_t>(bits >> 8) % 40,
                          .frame_bytes = static_cast<uint32_t>(bits >> 32) % 512};
  }
  return options;
}

}  // namespace

bool lower_target(std::string_view input) {
  return accepts<Error>(kPtxOrigin, [&] {
    const ptx::Module module = ptx::parse(input, kPtxOrigin);
    for (const ptx::Function& function : module.functions) {
      if (function.is_kernel && function.has_body) {
        lower::lower_kernel(module, function, options_for(input));
      }
    }
  });
}

}  // namespace warpwise::fuzz
