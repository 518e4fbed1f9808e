#include "lower/random_program.h"

#include "lower/program.h"
#include "support/checks.h"
#include "support/random.h"

namespace warpwise::test {
namespace {

TEST_CASE("each thread of a random program computes what it would alone") {
  constexpr unsigned kPrograms = 300;
  constexpr uint32_t kThreads = 48;
  Simulator functional;
  Simulator timed({.mode = Mode::kTiming});
  Simulator rearranging({.rearrange = true});
  Simulator spilling({.rearrange = true, .from_ptxas = lower::Resources{16, 96}});
  unsigned divergent = 0;
  unsigned recursive = 0;
  for (uint64_t seed = 0; seed < kPrograms; ++seed) {
    const RandomProgram program(seed);
    const std::string ptx = program.ptx();
    INFO("seed ", seed, "\n", ptx);
    Random random(seed);
    std::vector<uint32_t> inputs(kThreads);
    std::vector<uint32_t> expected;
    expected.reserve(kThreads);
    for (uint32_t& input : inputs) expected.push_back(program.evaluate(input = random.word()));

    const auto lowered = functional.load(ptx);
    const auto count = [&](Simulator& simulator, const auto& loaded) {
      const auto traces = simulator.buffer_of(inputs);
      const Run run = simulator.run(loaded, {.block = {kThreads}}, {traces.address()});
      require_completed(run);
      REQUIRE(traces.contents() == expected);
      return run.counts;
    };
    const exec::Counts counts = count(functional, lowered);
    REQUIRE(counts == count(timed, timed.load(ptx)));
    Simulator& rearranger = seed % 2 == 0 ? rearranging : spilling;
    count(rearranger, rearranger.load(ptx));
    divergent += counts.thread_instructions < counts.warp_instructions * kThreads / 2 ? 1 : 0;
    recursive += lowered->recursive ? 1 : 0;
  }
  CHECK(divergent > kPrograms / 2);
  CHECK(recursive > kPrograms / 10);
}

}  // namespace
}  // namespace warpwise::test
