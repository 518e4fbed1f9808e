// An array that both the host and the device hold.
#pragma once

#include <memory>

#include "../support.cuh"
#include "array.cuh"

// Inputs are small integers. Every sum is then exact in any order, so all variants must give the
// same bytes as the CPU.
class Data {
 public:
  template <typename ValueAt>
  Data(int rows, int columns, ValueAt value_at)
      : array_{nullptr, rows, columns, 4 * divide_up(columns, 4)} {
    constexpr long long kMostElements = 1 << 28;
    if (1LL * rows * array_.pitch > kMostElements) {
      std::fprintf(stderr, "an array of %d x %d is over the limit of %lld elements\n", rows,
                   columns, kMostElements);
      std::exit(2);
    }
    host_.resize(array_.index(rows, 0));
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        host_[array_.index(row, column)] = value_at(row, column);
      }
    }
    device_ = std::make_unique<DeviceArray<float>>(host_);
    array_.data = device_->get();
  }

  // From -4 to 4.
  static Data random(int rows, int columns, uint32_t seed) {
    Random random(seed);
    return {rows, columns, [&](int, int) { return static_cast<float>(random.below(9) - 4); }};
  }

  const Array& array() const { return array_; }
  float operator()(int row, int column) const { return host_[array_.index(row, column)]; }
  std::vector<float> download() const { return device_->download(); }

  // Fills the device's copy with NaNs, so that a launch must write every element.
  void spoil() const {
    check(cudaMemset2D(array_.data, array_.pitch * sizeof(float), 0xff,
                       array_.columns * sizeof(float), array_.rows));
  }

  // The padding counts, since no kernel may write it.
  int differences() const {
    const std::vector<float> found = download();
    int count = 0;
    for (size_t i = 0; i < found.size(); ++i) count += found[i] != host_[i];
    return count;
  }

 private:
  Array array_;
  std::vector<float> host_;
  std::unique_ptr<DeviceArray<float>> device_;
};

inline float row_product(const Data& a, int row_of_a, const Data& b, int row_of_b) {
  float sums[4] = {};
  for (int column = 0; column < a.array().pitch; column += 4) {
    for (int i = 0; i < 4; ++i) sums[i] += a(row_of_a, column + i) * b(row_of_b, column + i);
  }
  return sums[0] + sums[1] + sums[2] + sums[3];
}
