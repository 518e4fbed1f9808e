#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>

namespace warpwise::check {

/// Which bytes of some memory hold a value. It takes a bit for each, and nothing while all do or
/// none does.
class WrittenBytes {
 public:
  void reset(uint64_t bytes, bool written);

  bool all(uint64_t offset, uint64_t bytes) const { return complete_ || scan(offset, bytes); }
  /// A bit for each of at most 16 bytes, set if it holds no value.
  uint32_t missing(uint64_t offset, uint32_t bytes) const;

  void set(uint64_t offset, uint64_t bytes) {
    if (!complete_) fill(offset, bytes);
  }
  void clear(uint64_t offset);

  bool complete() const { return complete_; }

 private:
  struct Free {
    void operator()(uint64_t* words) const { std::free(words); }
  };

  size_t word_count() const { return bytes_ / 64 + 2; }
  bool scan(uint64_t offset, uint64_t bytes) const;
  void fill(uint64_t offset, uint64_t bytes);
  uint64_t* words();

  uint64_t bytes_ = 0;
  bool complete_ = false;
  std::unique_ptr<uint64_t, Free> words_;
};

}  // namespace warpwise::check
