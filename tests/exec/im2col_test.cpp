// Tensor copies in im2col mode, against the definition of a convolution's input matrix.

#include <array>
#include <optional>

#include "lower/tensor_map.h"
#include "support/checks.h"
#include "support/random.h"

namespace warpwise::test {
namespace {

using lower::TensorMap;

constexpr uint32_t kChannels = 12;
constexpr uint32_t kMostPixels = 64;
constexpr uint32_t kTakenChannels = 8;
constexpr uint32_t kTileWords = kMostPixels * kTakenChannels;

/// One of W, H and D.
struct Axis {
  int size;
  int padding;
  int filter;
  int stride;
  int tap;  // The element of the filter that this copy is for.

  int outputs() const { return (size + 2 * padding - filter) / stride + 1; }
};

/// Rows of the matrix are output positions, W first and then the image.
struct Convolution {
  std::vector<Axis> axes;
  int images = 2;
  int first_row = 0;
  uint32_t rows = 1;
  int first_channel = 0;

  size_t rank() const { return axes.size() + 2; }

  /// Where the filter's first element lies for a row, and then the image.
  std::vector<int> base_of(int row) const {
    std::vector<int> base;
    for (const Axis& axis : axes) {
      base.push_back(row % axis.outputs() * axis.stride - axis.padding);
      row /= axis.outputs();
    }
    base.push_back(row);
    return base;
  }

  /// The place in the tensor of a word of the tile. Nothing for padding.
  std::optional<size_t> source_of(uint32_t word) const {
    const std::vector<int> base = base_of(first_row + static_cast<int>(word / kTakenChannels));
    const uint32_t channel = first_channel + word % kTakenChannels;
    int pixel = base.back();
    if (pixel >= images || channel >= kChannels) return std::nullopt;
    for (size_t index = axes.size(); index-- > 0;) {
      const int at = base[index] + axes[index].tap;
      if (at < 0 || at >= axes[index].size) return std::nullopt;
      pixel = pixel * axes[index].size + at;
    }
    return static_cast<size_t>(pixel) * kChannels + channel;
  }

  TensorMap map(uint64_t address) const {
    TensorMap made{.address = address,
                   .last_index = {kChannels - 1},
                   .box = {kTakenChannels, rows},
                   .steps = {1, 1, 1, 1, 1},
                   .last_dimension = static_cast<uint32_t>(rank() - 1),
                   .type = TensorMap::Type::kU32,
                   .mode = TensorMap::Mode::kIm2col};
    const unsigned bits = std::array{16U, 8U, 5U}[axes.size() - 1];
    made.strides[0] = uint64_t{kChannels} * 4;
    for (size_t index = 0; index < axes.size(); ++index) {
      const Axis& axis = axes[index];
      const auto field = [&](int value) { return (value & ((1 << bits) - 1)) << (bits * index); };
      made.last_index[index + 1] = axis.size - 1;
      made.steps[index + 1] = axis.stride;
      made.strides[index + 1] = made.strides[index] * axis.size;
      made.lower_corner |= field(-axis.padding);
      made.upper_corner |= field(axis.padding - (axis.filter - 1));
    }
    made.last_index[rank() - 1] = images - 1;
    return made;
  }

  std::string tensor_operand() const {
    std::string list = text("{}", first_channel);
    for (const int coordinate : base_of(first_row)) list += text(", {}", coordinate);
    return text("[%a0, {{{}}}]", list);
  }

  std::string offsets() const {
    std::string list;
    for (const Axis& axis : axes) list += text("{}{}", list.empty() ? "{" : ", ", axis.tap);
    return list + "}";
  }

  std::string load() const {
    return text(R"(mbarrier.init.shared.b64 [full], 1;
        mbarrier.arrive.expect_tx.shared.b64 _, [full], {0};
        cp.async.bulk.prefetch.tensor.{1}d.L2.global.im2col {2}, {3};
        cp.async.bulk.tensor.{1}d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes
            [tile], {2}, [full], {3};
        wait: mbarrier.try_wait.parity.shared.b64 %p2, [full], 0; @!%p2 bra wait;)",
                rows * kTakenChannels * 4, rank(), tensor_operand(), offsets());
  }

  std::string store(bool adds) const {
    return text(R"(cp{}.async.bulk.tensor.{}d.global.shared::cta{}.im2col_no_offs.bulk_group
        {}, [tile]; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;)",
                adds ? ".reduce" : "", rank(), adds ? ".add" : "", tensor_operand());
  }
};

Convolution random_convolution(Random& random, bool loads) {
  const auto below = [&](int limit) { return static_cast<int>(random.below(limit)); };
  Convolution made{.axes = std::vector<Axis>(1 + random.below(3))};
  int outputs = made.images;
  for (Axis& axis : made.axes) {
    axis = {3 + below(4), loads ? below(3) : 0, 1 + below(3), 1 + below(3), 0};
    if (loads) axis.tap = below(axis.filter);
    outputs *= axis.outputs();
  }
  made.first_row = below(outputs);
  made.rows = 1 + random.below(kMostPixels);
  made.first_channel = 4 * below(3);
  return made;
}

/// Runs code in one thread. Shared memory's `tile` is a copy of ours before, and is copied back.
struct Im2colBench {
  explicit Im2colBench(Simulator& used) : simulator(used) {}

  Run run(const TensorMap& described, const std::string& code) {
    for (uint32_t index = 0; index < tensor.size(); ++index) tensor[index] = 1 + index;
    for (uint32_t index = 0; index < tile.size(); ++index) tile[index] = (1 + index) << 16;
    map[0] = described;
    return simulator.run(text(R"(.shared .align 128 .b32 tile[{}]; .shared .b64 full;
        mov.u32 %r1, tile; mad.lo.u32 %r1, %t, 4, %r1; mad.wide.u32 %rd1, %t, 4, %a1;
        ld.global.u32 %r2, [%rd1]; st.shared.u32 [%r1], %r2;
        fence.proxy.async; bar.sync 0; setp.ne.u32 %p1, %t, 0; @%p1 bra done;
        {}
        done: bar.sync 0; ld.shared.u32 %r2, [%r1]; st.global.u32 [%rd1], %r2;)",
                              kTileWords, code),
                         {.block = {kTileWords}}, {map.address(), tile.address()});
  }

  Simulator& simulator;
  Buffer<uint32_t> tensor = simulator.buffer(size_t{2} * 6 * 6 * 6 * kChannels);
  Buffer<uint32_t> tile = simulator.buffer(kTileWords);
  Buffer<TensorMap> map = simulator.buffer<TensorMap>(1);
};

TEST_CASE("an im2col load gathers the rows of a convolution's matrix, with zeros for padding") {
  on_each(both_modes({"sm.count=1"}), [](Simulator& simulator) {
    Im2colBench bench(simulator);
    for (unsigned seed = 0; seed < 100; ++seed) {
      CAPTURE(seed);
      Random random(seed);
      const Convolution copy = random_convolution(random, true);
      require_completed(bench.run(copy.map(bench.tensor.address()), copy.load()));
      check_each(bench.tile, [&](uint32_t word) -> size_t {
        if (word >= copy.rows * kTakenChannels) return (1 + word) << 16;
        return copy.source_of(word) ? 1 + *copy.source_of(word) : 0;
      });
    }
  });
}

TEST_CASE("an im2col store or reduction scatters them, and skips what is outside") {
  on_each(both_modes({"sm.count=1"}), [](Simulator& simulator) {
    Im2colBench bench(simulator);
    for (unsigned seed = 0; seed < 60; ++seed) {
      CAPTURE(seed);
      Random random(seed);
      const Convolution copy = random_convolution(random, false);
      const bool adds = seed % 2 == 0;
      require_completed(bench.run(copy.map(bench.tensor.address()), copy.store(adds)));
      std::vector<uint32_t> written(bench.tensor.size());
      for (uint32_t word = 0; word < copy.rows * kTakenChannels; ++word) {
        if (const auto place = copy.source_of(word)) written[*place] = (1 + word) << 16;
      }
      check_each(bench.tensor, [&](uint32_t index) {
        return written[index] + (adds || written[index] == 0 ? 1 + index : 0);
      });
    }
  });
}

TEST_CASE("an im2col copy faults on a tiled map, or outside its pixel box") {
  Simulator simulator;
  Im2colBench bench(simulator);
  const Convolution copy{.axes = {{5, 1, 3, 1, 0}}};
  const auto check = [&](void (*change)(TensorMap&), std::string_view words) {
    TensorMap map = copy.map(bench.tensor.address());
    change(map);
    const Run run = bench.run(map, copy.load());
    CHECK(run.outcome == exec::Outcome::kIllegalInstruction);
    check_contains(run.message, words);
  };
  check([](TensorMap& map) { map.lower_corner = 0; },
        "at -1 in dimension 1, where the map's pixel box goes from 0 to 3");
  check(
      [](TensorMap& map) {
        map.mode = TensorMap::Mode::kTiled;
        map.box[2] = 1;
      },
      "in .im2col mode, with a tensor map from cuTensorMapEncodeTiled");
}

}  // namespace
}  // namespace warpwise::test
