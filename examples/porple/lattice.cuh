// The sites of a cube, numbered row by row or at random. Atoms, mesh cells and graph nodes sit on
// it.
#pragma once

#include <numeric>
#include <utility>
#include <vector>

#include "../support.cuh"

constexpr int kMostSide = 128;

class Lattice {
 public:
  static constexpr int kOutside = -1;

  Lattice(int side, bool shuffled) : side_(side), numbers_(side * side * side) {
    std::iota(numbers_.begin(), numbers_.end(), 0);
    Random random(7);
    for (int last = count() - 1; shuffled && last > 0; --last)
      std::swap(numbers_[last], numbers_[random.below(last + 1)]);
  }

  int count() const { return static_cast<int>(numbers_.size()); }

  int at(int x, int y, int z) const {
    const bool inside = x >= 0 && x < side_ && y >= 0 && y < side_ && z >= 0 && z < side_;
    return inside ? numbers_[(z * side_ + y) * side_ + x] : kOutside;
  }

  // For coordinates that are at most one side outside.
  int wrapped(int x, int y, int z) const {
    return at((x + side_) % side_, (y + side_) % side_, (z + side_) % side_);
  }

  // Calls `visit(number, x, y, z)`, row by row.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (int site = 0; site < count(); ++site)
      visit(numbers_[site], site % side_, site / side_ % side_, site / side_ / side_);
  }

 private:
  int side_;
  std::vector<int> numbers_;
};
