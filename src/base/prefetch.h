#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace warpwise {

constexpr size_t kHostLineBytes = 64;

inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  // g++ takes a function that only prefetches to have no effect, and drops the calls to it.
  asm volatile("");
}

/// Asks the host to fetch these bytes. Misses that are asked for together overlap, and then cost a
/// few nanoseconds each in place of a hundred.
inline void prefetch(const void* first, size_t bytes) {
  const auto* const start = static_cast<const char*>(first);
  const size_t skew = reinterpret_cast<uintptr_t>(first) % kHostLineBytes;
  for (size_t offset = 0; offset < skew + bytes; offset += kHostLineBytes) {
    prefetch_line(start + offset);
  }
}

template <typename T>
void prefetch(const T& object) {
  prefetch(&object, sizeof(T));
}

/// What a vector holds. Before it is cleared, that is also where its next elements will go.
template <typename T>
void prefetch(const std::vector<T>& elements) {
  prefetch(elements.data(), elements.size() * sizeof(T));
}

}  // namespace warpwise
