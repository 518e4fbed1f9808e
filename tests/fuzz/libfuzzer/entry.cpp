// What libFuzzer calls. FUZZ_TARGET is one of the functions in targets.h.

#include <cstddef>
#include <cstdint>

#include "fuzz/mutate.h"
#include "fuzz/targets.h"

extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  warpwise::fuzz::FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}

/// libFuzzer's own changes seldom get past a parser to the stages behind it.
size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  warpwise::test::Random random(seed);
  if (size == 0 || random.one_in(3)) return LLVMFuzzerMutate(data, size, most);
  std::string input(reinterpret_cast<const char*>(data), size);
  warpwise::fuzz::mutate(input, random);
  return input.copy(reinterpret_cast<char*>(data), most);
}
}
