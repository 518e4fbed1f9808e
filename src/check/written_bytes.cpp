#include "check/written_bytes.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace warpwise::check {
namespace {

/// The bits from `offset` to `end`, as far as they are in the first one's word.
uint64_t bits_in_word(uint64_t offset, uint64_t end) {
  const uint64_t count = std::min(end - offset, 64 - offset % 64);
  return ~uint64_t{0} >> (64 - count) << offset % 64;
}

}  // namespace

void WrittenBytes::reset(uint64_t bytes, bool written) {
  bytes_ = bytes;
  complete_ = written;
  words_.reset();
}

// calloc leaves the pages of a large block untouched.
uint64_t* WrittenBytes::words() {
  if (!words_) words_.reset(static_cast<uint64_t*>(std::calloc(word_count(), sizeof(uint64_t))));
  if (!words_) fail("the host has no memory left to check an allocation of {} bytes", bytes_);
  return words_.get();
}

bool WrittenBytes::scan(uint64_t offset, uint64_t bytes) const {
  if (!words_) return false;
  for (const uint64_t end = offset + bytes; offset < end; offset = (offset | 63) + 1) {
    if ((bits_in_word(offset, end) & ~words_.get()[offset / 64]) != 0) return false;
  }
  return true;
}

uint32_t WrittenBytes::missing(uint64_t offset, uint32_t bytes) const {
  if (complete_) return 0;
  uint32_t bits = 0;
  if (words_) std::memcpy(&bits, reinterpret_cast<const char*>(words_.get()) + offset / 8, 4);
  return ~(bits >> offset % 8) & ((1U << bytes) - 1);
}

void WrittenBytes::fill(uint64_t offset, uint64_t bytes) {
  if (bytes == bytes_) return reset(bytes_, true);
  uint64_t* const all = words();
  for (const uint64_t end = offset + bytes; offset < end; offset = (offset | 63) + 1) {
    all[offset / 64] |= bits_in_word(offset, end);
  }
}

void WrittenBytes::clear(uint64_t offset) {
  if (complete_) std::fill_n(words(), word_count(), ~uint64_t{0});
  complete_ = false;
  words()[offset / 64] &= ~(uint64_t{1} << offset % 64);
}

}  // namespace warpwise::check
