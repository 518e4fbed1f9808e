#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace warpwise::test {

/// A random module whose threads take paths that depend on their data, and what each must compute.
///
/// The kernel takes the address of a word for each thread. It reads its input there, and folds into
/// the same word the values that it passes on its way. Every thread ends, and reads only registers
/// that it has written.
class RandomProgram {
 public:
  explicit RandomProgram(uint64_t seed);
  ~RandomProgram();

  std::string ptx() const;

  /// Interprets the program for one thread, with no help from the simulator.
  uint32_t evaluate(uint32_t input) const;

  struct Code;

 private:
  std::unique_ptr<Code> code_;
};

}  // namespace warpwise::test
