// Takes a product's matrices from registers and shared memory to the kernels, and back.
#include "exec/matrix/multiply.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "alu/soft_float.h"
#include "exec/matrix/matrix_kernels.h"
#include "exec/matrix/shared_tiles.h"
#include "exec/stop.h"

namespace warpwise::exec {
namespace {

using lower::Element;
using lower::kTileLines;
using lower::Product;

/// The operands of one warp's product.
class Fragments {
 public:
  Fragments(const lower::Op& op, const Warp& warp, const Grid& grid)
      : product(grid.program.products[op.mode]),
        kernels(matrix_kernels(grid.program.target)),
        lane_kernels_(grid.kernels),
        list_(grid.program.operand_lists[op.target]),
        registers_(warp.registers),
        first_b_(product.a_operands()),
        first_c_(first_b_ + product.b_operands()) {}

  const Product& product;
  const MatrixKernels& kernels;

  /// Another warp of the warpgroup.
  void turn_to(const Warp& warp) { registers_ = warp.registers; }

  template <typename T = uint32_t>
  const T* a(unsigned index) const {
    return registers_.lanes<T>(list_.sources[index]);
  }
  template <typename T = uint32_t>
  const T* b(unsigned index) const {
    return a<T>(first_b_ + index);
  }
  template <typename T = uint32_t>
  const T* c(unsigned index) const {
    return a<T>(first_c_ + index);
  }
  template <typename T = uint32_t>
  T* d(unsigned index) const {
    return registers_.lanes<T>(list_.results[index]);
  }
  const uint32_t* metadata() const { return c(product.sum_operands(product.c)); }
  bool adds_c() const {
    return !product.by_warpgroup || registers_.predicate(list_.sources.back()) != 0;
  }

  /// With the host's widest vectors: the kernels would be slow to read what narrower ones wrote.
  void copy(const uint32_t* from, uint32_t* to) const {
    lane_kernels_.copy_words(from, kAllLanes, to);
  }

  /// Each moves two sums of every lane.
  void read_sums(unsigned tile, Tile* sums) const {
    if (product.c == Element::kF16) return kernels.unpack_halves(c(tile), sums);
    for (unsigned odd = 0; odd < 2; ++odd) copy(c(2 * tile + odd), sums[odd].words.data());
  }
  void write_sums(unsigned tile, const Tile* sums) const {
    if (product.d == Element::kF16) return kernels.pack_halves(sums, d(tile));
    for (unsigned odd = 0; odd < 2; ++odd) copy(sums[odd].words.data(), d(2 * tile + odd));
  }

 private:
  const LaneKernels& lane_kernels_;
  const lower::OperandList& list_;
  alu::Registers registers_;
  unsigned first_b_;
  unsigned first_c_;
};

/// Spreads a tile of a sparse A over two. Each pair of bits of the metadata places a byte or, of
/// wider types, two.
void expand_sparse(const Tile& stored, const Fragments& fragments, unsigned row_tile,
                   unsigned depth, Tile* dense) {
  const Product& product = fragments.product;
  const size_t unit = bits_of(product.a) <= 8 ? 1 : 2;
  const unsigned holder = unit == 1 ? 2 * (product.selector + depth) + row_tile
                                    : product.selector * product.stored_depth_tiles() + depth;
  dense[0] = dense[1] = {};
  for (unsigned row = 0; row < kTileLines; ++row) {
    const uint32_t places =
        fragments.metadata()[4 * row + holder] >> (unit == 1 ? 0 : 16 * row_tile);
    for (size_t index = 0; index < kTileLineBytes / unit; ++index) {
      const size_t byte = (index / 2 * 4 + (places >> 2 * index & 3)) * unit;
      std::copy_n(stored.row(row) + index * unit, unit,
                  dense[byte / kTileLineBytes].row(row) + byte % kTileLineBytes);
    }
  }
}

/// Where half a tile is added at a time, each becomes two that are half zeros.
void split_tiles(Tile* tiles, size_t count) {
  for (size_t index = count; index-- > 0;) {
    const Tile whole = tiles[index];
    for (size_t lane = 0; lane < kWarpSize; ++lane) {
      tiles[2 * index].words[lane] = lane % 4 < 2 ? whole.words[lane] : 0;
      tiles[2 * index + 1].words[lane] = lane % 4 < 2 ? 0 : whole.words[lane];
    }
  }
}

void multiply_tiles(TileProduct& job, const MatrixKernels& kernels) {
  if (!is_integral(job.product.a) && job.rules.block_bytes < kTileLineBytes) {
    split_tiles(job.a, job.rows * job.depth);
    split_tiles(job.b, job.columns * job.depth);
    job.depth *= 2;
  }
  kernels.multiply(job);
}

constexpr std::array<uint16_t, 256> kHalvesOfE4m3 = [] {
  std::array<uint16_t, 256> halves{};
  for (unsigned bits = 1; bits < 128; ++bits) {
    // A subnormal one is shifted until it has the leading bit of a normal one.
    const auto shift = static_cast<unsigned>(std::max(std::countl_zero(bits) - 28, 0));
    halves[bits] =
        static_cast<uint16_t>(bits == 127 ? 0x7FFF : (bits << shift << 7) + ((8 - shift) << 10));
    halves[128 + bits] = halves[bits] | 0x8000;
  }
  return halves;
}();

/// Each line of tiles becomes twice as long: the lower halves of its words, then the upper.
void widen_tiles(Element element, Tile* tiles, size_t lines, size_t depth) {
  const auto widen = [&](uint32_t word) -> uint32_t {
    return element == Element::kE4m3 ? kHalvesOfE4m3[word & 0xFF] : (word & 0xFF) << 8;
  };
  for (size_t index = lines * depth; index-- > 0;) {
    const Tile narrow = tiles[index];
    Tile* const lower = &tiles[index + index / depth * depth];
    for (size_t lane = 0; lane < kWarpSize; ++lane) {
      const uint32_t word = narrow.words[lane];
      lower->words[lane] = widen(word) | widen(word >> 8) << 16;
      lower[depth].words[lane] = widen(word >> 16) | widen(word >> 24) << 16;
    }
  }
}

/// As Hopper does an mma of fp8: products of f16 from zero, and then an ordinary addition of C.
void multiply_as_halves(const TileProduct& job, const MatrixKernels& kernels,
                        const spec::Gpu& gpu) {
  Product wide = job.product;
  wide.a = wide.b = Element::kF16;
  widen_tiles(job.product.a, job.a, job.rows, job.depth);
  widen_tiles(job.product.b, job.b, job.columns, job.depth);
  std::array<Tile, 4> products{};
  TileProduct widened{wide,  SumRules(gpu, wide), job.rows, job.columns, 2 * job.depth, job.a,
                      job.b, products.data()};
  multiply_tiles(widened, kernels);
  for (size_t index = 0; index < products.size(); ++index) {
    kernels.add_sums(products[index], job.rules.to_half, job.sums[index]);
  }
}

/// A product of any type but f64, for one warp or four.
class TileMultiplier {
 public:
  TileMultiplier(const lower::Op& op, std::span<Warp> warps, const Warp& running, const Grid& grid)
      : op_(op),
        warps_(warps),
        running_(running),
        grid_(grid),
        product_(grid.program.products[op.mode]),
        columns_(product_.column_tiles()),
        depth_(product_.depth_tiles()) {}

  void run() {
    Fragments fragments(op_, running_, grid_);
    read_b(fragments);
    for (unsigned warp = 0; warp < warps_.size(); ++warp) {
      fragments.turn_to(warps_[warp]);
      read_a(fragments, warp);
      const bool adds = fragments.adds_c();
      for_each_sum(warp, [&](unsigned tile, Tile* sums) {
        if (adds) return fragments.read_sums(tile, sums);
        sums[0] = sums[1] = {};
      });
    }
    TileProduct job{product_,
                    SumRules(grid_.gpu, product_),
                    warps_.size() * product_.row_tiles(),
                    columns_,
                    depth_,
                    a_.data(),
                    b_.data(),
                    sums_.data()};
    const MatrixKernels& kernels = fragments.kernels;
    if (widens_fp8(grid_.gpu, product_) && !product_.sparse) {
      multiply_as_halves(job, kernels, grid_.gpu);
    } else {
      multiply_tiles(job, kernels);
    }
    for (unsigned warp = 0; warp < warps_.size(); ++warp) {
      fragments.turn_to(warps_[warp]);
      for_each_sum(warp, [&](unsigned tile, Tile* sums) { fragments.write_sums(tile, sums); });
    }
  }

 private:
  void for_each_sum(unsigned warp, auto visit) {
    Tile* sums = &sums_[size_t{2} * warp * product_.row_tiles() * columns_];
    for (unsigned row = 0; row < product_.row_tiles(); ++row) {
      for (unsigned column = 0; column < columns_; ++column, sums += 2) {
        visit(product_.tile_index(row, column, columns_), sums);
      }
    }
  }

  void read_a(const Fragments& fragments, unsigned warp) {
    const unsigned stored = product_.sparse ? depth_ / 2 : depth_;
    for (unsigned row = 0; row < product_.row_tiles(); ++row) {
      const unsigned line = warp * product_.row_tiles() + row;
      for (unsigned at = 0; at < stored; ++at) {
        if (!product_.a_in_shared && !product_.sparse) {
          fragments.copy(fragments.a(product_.tile_index(row, at, stored)),
                         a_[line * depth_ + at].words.data());
          continue;
        }
        const Tile tile =
            product_.a_in_shared
                ? SharedMatrix(*fragments.a<uint64_t>(0), product_.a_transposed, running_, grid_)
                      .tile(line, at)
                : Tile::of(fragments.a(product_.tile_index(row, at, stored)));
        if (product_.sparse) {
          expand_sparse(tile, fragments, row, at, &a_[line * depth_ + 2 * at]);
        } else {
          a_[line * depth_ + at] = tile;
        }
      }
    }
  }

  void read_b(const Fragments& fragments) {
    if (!product_.by_warpgroup) {
      for (unsigned tile = 0; tile < columns_ * depth_; ++tile) {
        fragments.copy(fragments.b(tile), b_[tile].words.data());
      }
      return;
    }
    const uint64_t descriptor = *fragments.b<uint64_t>(0);
    for (const Warp& warp : warps_) {
      if (*Fragments(op_, warp, grid_).b<uint64_t>(0) == descriptor) continue;
      stop_thread(
          Outcome::kIllegalInstruction, grid_, running_, 0,
          "gives wgmma a descriptor of B that differs from another warp's of its warpgroup");
    }
    const SharedMatrix matrix(descriptor, product_.b_transposed, running_, grid_);
    for (unsigned column = 0; column < columns_; ++column) {
      for (unsigned at = 0; at < depth_; ++at) b_[column * depth_ + at] = matrix.tile(column, at);
    }
  }

  const lower::Op& op_;
  std::span<Warp> warps_;
  const Warp& running_;
  const Grid& grid_;
  const Product& product_;
  unsigned columns_;
  unsigned depth_;
  std::array<Tile, kMaxRowTiles * kMaxDepthTiles> a_;
  std::array<Tile, kMaxColumnTiles * kMaxDepthTiles> b_;
  std::array<Tile, 2 * kMaxRowTiles * kMaxColumnTiles> sums_;
};

/// The two registers of one tile of f64.
using DoubleSums = std::array<double, size_t{2} * kWarpSize>;

void add_rounded(const double* a, const double* b, alu::Rounding rounding, DoubleSums& sums) {
  for (size_t index = 0; index < sums.size(); ++index) {
    const size_t row = index % kWarpSize / 4;
    const size_t column = 2 * (index % 4) + index / kWarpSize;
    for (size_t k = 0; k < 4; ++k) {
      sums[index] = alu::fma_rounded(a[4 * row + k], b[4 * column + k], sums[index], rounding);
    }
  }
}

/// A chain of fused multiply-adds, in the order of K.
void multiply_double_fragments(const Fragments& fragments) {
  const Product& product = fragments.product;
  std::array<DoubleSums, 2> sums;
  for (unsigned row = 0; row < product.row_tiles(); ++row) {
    for (unsigned odd = 0; odd < 2; ++odd) {
      std::copy_n(fragments.c<double>(2 * row + odd), kWarpSize,
                  &sums[row][size_t{odd} * kWarpSize]);
    }
    for (unsigned at = 0; at < product.depth_tiles(); ++at) {
      const auto* const a = fragments.a<double>(product.tile_index(row, at, product.depth_tiles()));
      if (product.rounding == alu::Rounding::kNearestEven) {
        fragments.kernels.multiply_doubles(a, fragments.b<double>(at), sums[row].data());
      } else {
        add_rounded(a, fragments.b<double>(at), product.rounding, sums[row]);
      }
    }
  }
  // Hosts differ in which NaN they pass on.
  const auto nan = std::bit_cast<double>(alu::kF64Format.canonical_nan());
  for (unsigned index = 0; index < 2 * product.row_tiles(); ++index) {
    const double* const from = &sums[index / 2][size_t{index} % 2 * kWarpSize];
    std::transform(from, from + kWarpSize, fragments.d<double>(index),
                   [&](double sum) { return std::isnan(sum) ? nan : sum; });
  }
}

/// Where the elements of mma.m8n8k4 are: in which lane, and which of that lane's.
struct QuadPair {
  struct Place {
    unsigned lane;
    unsigned element;
  };

  unsigned number;

  unsigned lane_of(unsigned half, unsigned member) const { return 16 * half + 4 * number + member; }

  /// `line` is a row of A or a column of B.
  Place factor(unsigned line, unsigned k, bool transposed) const {
    return transposed ? Place{lane_of(line / 4, k), line % 4}
                      : Place{lane_of(line / 4, line % 4), k};
  }

  Place sum(unsigned row, unsigned column, Element type) const {
    if (type == Element::kF16) return {lane_of(row / 4, row % 4), column};
    return {lane_of(row / 4, (row & 1) | (column & 2)), (row & 2) | (column & 5)};
  }
};

void multiply_by_quad_pairs(const Fragments& fragments, const SumRules& rules) {
  const Product& product = fragments.product;
  std::array<Tile, 4> a;
  std::array<Tile, 4> b;
  std::array<Tile, 8> c;
  std::array<Tile, 8> d;
  for (unsigned pair = 0; pair < 2; ++pair) {
    fragments.kernels.unpack_halves(fragments.a(pair), &a[size_t{2} * pair]);
    fragments.kernels.unpack_halves(fragments.b(pair), &b[size_t{2} * pair]);
  }
  for (unsigned pair = 0; pair < 4; ++pair) fragments.read_sums(pair, &c[size_t{2} * pair]);
  const auto value = [](std::span<const Tile> matrix, QuadPair::Place place) {
    return std::bit_cast<float>(matrix[place.element].words[place.lane]);
  };
  for (unsigned index = 0; index < 4 * kTileLines * kTileLines; ++index) {
    const QuadPair quads{index / (kTileLines * kTileLines)};
    const unsigned row = index / kTileLines % kTileLines;
    const unsigned column = index % kTileLines;
    std::array<float, 4> left;
    std::array<float, 4> right;
    for (unsigned k = 0; k < 4; ++k) {
      left[k] = value(a, quads.factor(row, k, product.a_transposed));
      right[k] = value(b, quads.factor(column, k, product.b_transposed));
    }
    const QuadPair::Place to = quads.sum(row, column, product.d);
    d[to.element].words[to.lane] = std::bit_cast<uint32_t>(
        sum_block(product, rules, left, right, value(c, quads.sum(row, column, product.c))));
  }
  for (unsigned pair = 0; pair < 4; ++pair) fragments.write_sums(pair, &d[size_t{2} * pair]);
}

}  // namespace

void multiply_matrices(const lower::Op& op, std::span<Warp> warps, const Warp& running,
                       Context& context) {
  const Grid& grid = context.grid;
  const Product& product = grid.program.products[op.mode];
  if (product.a == Element::kF64) {
    multiply_double_fragments(Fragments(op, running, grid));
  } else if (product.by_quad_pairs()) {
    multiply_by_quad_pairs(Fragments(op, running, grid), SumRules(grid.gpu, product));
  } else {
    TileMultiplier(op, warps, running, grid).run();
  }
  Counts& counts = context.counts[running.paths.pc()];
  counts.tensor_instructions += warps.size() * op.cost.operations;
  counts.tensor_operations += 2 * warps.size() * product.multiply_adds();
}

}  // namespace warpwise::exec
