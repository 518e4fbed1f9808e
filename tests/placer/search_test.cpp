#include "placer/search.h"

#include <doctest/doctest.h>

#include "placer/made_up_launch.h"
#include "spec/load.h"

namespace warpwise::placer {
namespace {

using test::MadeUpArray;
using Reads = MadeUpArray::Reads;

std::string best_memory(const spec::Gpu& gpu, MadeUpArray array) {
  const auto [profile, space] = test::make_up_launch(gpu, {array}, 8, 64);
  return gpu.memory.memories[branch_and_bound(Model(gpu, profile, space)).placement[0]].name;
}

TEST_CASE("branch and bound finds what exhaustive search does, and greedy search no better") {
  test::Random random(1);
  int greedy_misses = 0;
  for (const char* name : {"k20c", "gtx480", "gtx1080ti", "h100"}) {
    const spec::Gpu gpu = spec::load_gpu(name);
    for (uint32_t round = 0; round < 30; ++round) {
      CAPTURE(round);
      const auto [profile, space] =
          test::make_up_launch(gpu, test::random_arrays(1 + round % 6, 1 << 18, random), 4, 4);
      for (const Objective objective : {Objective::kPaths, Objective::kLatencySum}) {
        const Model model(gpu, profile, space, objective);
        const Found best = search_exhaustively(model);
        const Found found = branch_and_bound(model);
        CHECK(found.is_best);
        CHECK(model.fits(found.placement));
        CHECK(found.cycles == doctest::Approx(best.cycles).epsilon(1e-8));
        const double greedy = search_greedily(model).cycles;
        CHECK(greedy >= found.cycles);
        greedy_misses += greedy > found.cycles ? 1 : 0;
      }
    }
  }
  CHECK(greedy_misses > 0);  // Or the bounds were never put to the test.
}

TEST_CASE("a large search keeps to its nodes, and still beats the greedy one") {
  test::Random random(2);
  const spec::Gpu gpu = spec::load_gpu("k20c");
  double ratio = 1;
  for (int round = 0; round < 6; ++round) {
    const auto [profile, space] = test::make_up_launch(gpu, test::random_arrays(16, 8192, random));
    const Model model(gpu, profile, space);
    const Found found = branch_and_bound(model);
    CHECK((found.is_best || found.nodes == kMaxNodes));
    CHECK(model.fits(found.placement));
    ratio *= found.cycles / search_greedily(model).cycles;
  }
  CHECK(ratio < 0.99);
}

TEST_CASE("copies that do not fit together are never chosen") {
  const spec::Gpu gpu = spec::load_gpu("k20c");
  const MadeUpArray table{Reads::kAtRandom, 32768};
  const auto [profile, space] = test::make_up_launch(gpu, {table, table, table});
  size_t placements = 0;
  for_each_placement(Model(gpu, profile, space), [&](const Placement&) { ++placements; });
  // Of 5^3, 13 have two or more in shared memory, and one has three in constant.
  CHECK(placements == 125 - 13 - 1);
}

TEST_CASE("the model knows what each memory is for") {
  const spec::Gpu fermi = spec::load_gpu("gtx480");
  CHECK(best_memory(fermi, {Reads::kAtRandom, 2048}) == "shared");
  CHECK(best_memory(fermi, {Reads::kAtRandom, 1 << 18}) != "global");
  CHECK(best_memory(fermi, {Reads::kInOrder, 1 << 24}) != "texture");
  const spec::Gpu kepler = spec::load_gpu("k20c");
  CHECK(best_memory(kepler, {Reads::kSameWord, 16384}) != "global");
}

TEST_CASE("a changed description changes the choice") {
  const MadeUpArray table{Reads::kAtRandom, 2048};
  CHECK(best_memory(spec::load_gpu("gtx480", {"memory.shared.serialise=address1 != address2",
                                              "memory.constant.serialise=false"}),
                    table) == "constant");
}

TEST_CASE("arrays that share a cache take hits from each other") {
  const spec::Gpu gpu = spec::load_gpu("k20c");
  const MadeUpArray table{Reads::kAtRandom, 8192};
  const auto [profile, space] = test::make_up_launch(gpu, {table, table}, 8, 64);
  const Model model(gpu, profile, space);
  const auto texture = static_cast<uint8_t>(gpu.memory.reached_by(spec::Route::kTexture));
  const uint32_t l2 = Paths::of_cache(gpu.memory.memories[texture].caches.back());
  // One fits in the 12 KiB of the texture cache, and two do not.
  CHECK(model.estimate({texture, texture}).loads[l2] >
        4 * model.estimate({texture, kOpen}).loads[l2]);
}

}  // namespace
}  // namespace warpwise::placer
