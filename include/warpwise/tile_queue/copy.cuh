// Copies of a window that the producers' threads share out.

#pragma once

#include "window.cuh"

namespace warpwise::detail {

template <int kBytes>
using Unit = std::conditional_t<
    kBytes == 16, uint4,
    std::conditional_t<kBytes == 8, uint2,
                       std::conditional_t<kBytes == 4, uint32_t,
                                          std::conditional_t<kBytes == 2, uint16_t, uint8_t>>>>;

template <int kBytes>
WARPWISE_DEVICE_ Unit<kBytes> load_unit(const char* from) {
  return __ldcg(reinterpret_cast<const Unit<kBytes>*>(from));
}

template <int kBytes>
WARPWISE_DEVICE_ void store_unit(uint32_t offset, Unit<kBytes> value) {
  *reinterpret_cast<Unit<kBytes>*>(shared_memory() + offset) = value;
}

/// cp.async moves at least a word.
template <int kBytes>
constexpr bool kCopiesAsynchronously = kTransport != quco::Transport::kLoads&& kBytes >= 4;

/// Reads `valid` bytes, and fills the rest of the unit with zeros. With 0, `from` can be anything.
template <int kBytes>
WARPWISE_DEVICE_ void copy_async(uint32_t offset, const char* from, uint32_t valid) {
  const uint32_t to = shared_address(offset);
  const size_t global = __cvta_generic_to_global(from);
  if constexpr (kBytes == kChunkBytes) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(global), "r"(valid)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(global),
                 "n"(kBytes), "r"(valid)
                 : "memory");
  }
}

/// Starts cp.async for all chunks of an aligned window.
template <class Clipping, class Kind>
WARPWISE_DEVICE_ void copy_chunks(const Window<Kind>& window, uint32_t thread) {
  constexpr int kBatch = 4 * kProducerThreads;
  const Clipping clip(window);
  const auto start = [&](uint32_t first, int further) {
    const Chunk chunk = window.chunk(first, further);
    copy_async<kChunkBytes>(chunk.to, chunk.from, clip.valid_bytes(chunk.at));
  };
  uint32_t first = thread;
#pragma unroll 1
  for (; first + (kBatch - kProducerThreads) < clip.chunks(); first += kBatch) {
#pragma unroll
    for (int further = 0; further < kBatch; further += kProducerThreads) start(first, further);
  }
#pragma unroll 1
  for (; first < clip.chunks(); first += kProducerThreads) start(first, 0);
}

constexpr int kRunElements = 8 * kProducerThreads;

/// The usual case of copy_elements: long rows inside the matrix, which need no checks.
template <class Kind>
WARPWISE_DEVICE_ void copy_runs(const Window<Kind>& window, uint32_t own_byte, uint32_t end_byte) {
  constexpr int kBytes = Kind::kElementBytes;
#pragma unroll 1
  for (uint32_t row = 0; row < window.needed_rows(); ++row) {
#pragma unroll 1
    for (Spot at = {row, own_byte}; at.byte < end_byte; at.byte += kRunElements * kBytes) {
#pragma unroll
      for (int more = 0; more < kRunElements * kBytes; more += kProducerThreads * kBytes) {
        copy_async<kBytes>(window.to(at) + more, window.from(at) + more, kBytes);
      }
    }
  }
}

/// Copies the bytes from `first_byte` to `end_byte` of each row of any window, with zeros for what
/// is outside the matrix.
template <class Kind>
WARPWISE_DEVICE_ void copy_elements(const Window<Kind>& window, uint32_t thread,
                                    uint32_t first_byte, uint32_t end_byte) {
  constexpr int kBytes = Kind::kElementBytes;
  constexpr int kBatch = 4;
  const Inside rows = window.inside_rows();
  const Inside bytes = window.inside_bytes();
  const Divider across = Divider::by((end_byte - first_byte) / kBytes);
  const uint32_t count = window.needed_rows() * across.divisor;
  if constexpr (kCopiesAsynchronously<kBytes>) {
    if (across.divisor % kRunElements == 0 && rows.first == 0 && rows.end == window.needed_rows() &&
        bytes.first <= first_byte && end_byte <= bytes.end) {
      return copy_runs(window, first_byte + thread * kBytes, end_byte);
    }
  }
#pragma unroll 1
  for (uint32_t first = thread; first < count; first += kBatch * kProducerThreads) {
    const auto for_each_in_batch = [&](auto visit) {
#pragma unroll
      for (int held = 0; held < kBatch; ++held) {
        const uint32_t index = first + held * kProducerThreads;
        const uint32_t row = Window<Kind>::kOneRow ? 0 : across.quotient(index);
        const Spot at = {row, first_byte + (index - row * across.divisor) * kBytes};
        if (index < count) visit(held, at, rows.has(at.row) & bytes.has(at.byte));
      }
    };
    if constexpr (kCopiesAsynchronously<kBytes>) {
      for_each_in_batch([&](int, const Spot& at, bool inside) {
        copy_async<kBytes>(window.to(at), window.from(at), inside ? kBytes : 0);
      });
    } else {
      Unit<kBytes> values[kBatch] = {};
      for_each_in_batch([&](int held, const Spot& at, bool inside) {
        if (inside) values[held] = load_unit<kBytes>(window.from(at));
      });
      for_each_in_batch(
          [&](int held, const Spot& at, bool) { store_unit<kBytes>(window.to(at), values[held]); });
    }
  }
}

}  // namespace warpwise::detail
