// Inputs that show a wrong read, and outputs that show a wrong write.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>
#include <warpwise/tile_queue.cuh>

/// Where a matrix lies.
enum class Placing {
  kAligned,  // Each row on 16 bytes, with a gap after it.
  kShifted,  // The same pitch, one element further.
  kFirst,    // With no gaps, just after unmapped memory.
  kLast,     // With no gaps, just before it.
};

struct Trial {
  int rows;
  int length;
  Placing placing;
  warpwise::QueueOptions options;
};

inline void* allocate(size_t bytes) {
  void* memory = nullptr;
  if (cudaMallocManaged(&memory, bytes) != cudaSuccess) std::abort();
  return memory;
}

constexpr size_t kPageBytes = 2 << 20;

/// Pages on both sides of each input. A trial's output is allocated last, and unmaps them.
inline std::vector<void*> fences;

inline void* allocate_fenced(size_t bytes) {
  auto* before = static_cast<char*>(allocate(kPageBytes));
  auto* memory = static_cast<char*>(allocate(bytes));
  auto* after = static_cast<char*>(allocate(kPageBytes));
  if (memory != before + kPageBytes || after != memory + bytes) {
    std::puts("the pages around an input are not its neighbours");
  }
  fences.insert(fences.end(), {before, after});
  return memory;
}

/// Small whole numbers, whose sums are exact in any order, with other numbers all around them.
template <class T>
class Input {
 public:
  Input(int rows, int columns, Placing placing, int seed)
      : rows_(rows), columns_(columns), pitch_(columns), seed_(seed) {
    if (placing == Placing::kAligned || placing == Placing::kShifted) pitch_ = (columns | 15) + 1;
    const size_t size = rows * pitch_;
    const size_t room = (size * sizeof(T) / kPageBytes + 1) * kPageBytes / sizeof(T);
    memory_ = static_cast<T*>(allocate_fenced(room * sizeof(T)));
    const size_t starts[] = {64, 65, 0, room - size};
    const size_t start = starts[static_cast<int>(placing)];
    data_ = memory_ + start;
    for (size_t at = start < 64 ? 0 : start - 64; at < room && at < start + size + 64; ++at) {
      memory_[at] = 101;
    }
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        data_[row * pitch_ + column] = static_cast<T>((*this)(row, column));
      }
    }
  }
  Input(const Input&) = delete;
  ~Input() { cudaFree(memory_); }

  operator warpwise::Matrix<T>() const { return {data_, rows_, columns_, pitch_}; }

  int operator()(int row, int column) const {
    if (row < 0 || row >= rows_ || column < 0 || column >= columns_) return 0;
    const uint32_t mixed = (row * 8191U + column + seed_ * 131071U) * 0x9E3779B1U;
    return 1 + ((mixed ^ mixed >> 15) * 0x85EBCA6BU >> 30);
  }

 private:
  int rows_;
  int columns_;
  size_t pitch_;
  int seed_;
  T* memory_;
  T* data_;
};

/// Zeros, with more of them after its end. It is unaligned if the trial's inputs are shifted.
template <class T>
class Output {
 public:
  Output(size_t size, const Trial& trial)
      : size_(size), trial_(trial), memory_(static_cast<T*>(allocate(bytes()))) {
    std::memset(memory_, 0, bytes());
    for (void* fence : fences) cudaFree(fence);
    fences.clear();
  }
  Output(const Output&) = delete;
  ~Output() { cudaFree(memory_); }

  T* data() const { return memory_ + (trial_.placing == Placing::kShifted ? 1 : 0); }

  /// Ends the program at the first element that is not `expected(index)`.
  template <class Expected>
  void check(const warpwise::QueueLaunch& launched, Expected expected) const {
    if (!launched) fail(launched, launched.message);
    const cudaError_t error = cudaDeviceSynchronize();
    if (error != cudaSuccess) fail(launched, cudaGetErrorName(error));
    for (size_t index = 0; index < size_ + kMargin - 1; ++index) {
      const T wanted = index < size_ ? static_cast<T>(expected(static_cast<int>(index))) : 0;
      if (data()[index] == wanted) continue;
      fail(launched, "result " + std::to_string(index) + " is " + std::to_string(data()[index]) +
                         ", not " + std::to_string(wanted));
    }
  }

 private:
  static constexpr size_t kMargin = 32;
  size_t bytes() const { return (size_ + kMargin) * sizeof(T); }

  [[noreturn]] void fail(const warpwise::QueueLaunch& launched, const std::string& why) const {
    std::printf("%d x %d, placing %d, tile %u, slots %u: %s\n", trial_.rows, trial_.length,
                static_cast<int>(trial_.placing), launched.configuration.tile,
                launched.configuration.queues[0].slots, why.c_str());
    std::exit(EXIT_FAILURE);
  }

  size_t size_;
  Trial trial_;
  T* memory_;
};
