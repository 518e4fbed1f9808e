#include "calibrate/search.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "spec/keys.h"
#include "spec/load.h"

namespace warpwise::calibrate {
namespace {

using spec::Gpu;

const Fit kLatency = {"shared.latency", {false, 1}};
const Fit kRate = {"l2.slice_bytes_per_cycle", {true, 1}};

TEST_CASE("what a method adds to a latency stays out of the key") {
  Gpu gpu = spec::load_gpu("h100");
  CHECK(search(gpu, kLatency, 46, [](const Gpu& g) { return g.shared.latency + 6.0; }) == 46);
  CHECK(gpu.shared.latency == 40);
}

TEST_CASE("a wrong guess of the gain is corrected") {
  for (const double gain : {0.3, 2.0, 7.0}) {
    Gpu gpu = spec::load_gpu("h100");
    search(gpu, kLatency, 40 * gain, [gain](const Gpu& g) { return g.shared.latency * gain; });
    CHECK(gpu.shared.latency == 40);
  }
}

TEST_CASE("an interval is found from a throughput that falls short of its peak") {
  Gpu gpu = spec::load_gpu("h100");
  search(gpu, {"pipe.fp64.interval", {true, -1}}, 1.9,
         [](const Gpu& g) { return 121.6 / g.pipeline(spec::Pipe::kFp64).interval; });
  CHECK(gpu.pipeline(spec::Pipe::kFp64).interval == 64);
}

TEST_CASE("a rate that another limit hides") {
  Gpu gpu = spec::load_gpu("h100", {"l2.slice_bytes_per_cycle=200"});
  const auto capped = [](const Gpu& g) { return std::min(g.l2.slice_bytes_per_cycle, 50.0); };

  SUBCASE("comes down until it is the limit") {
    search(gpu, kRate, 40, capped);
    CHECK(gpu.l2.slice_bytes_per_cycle == doctest::Approx(40).epsilon(0.01));
  }
  SUBCASE("does not run away after a figure that is out of reach") {
    CHECK(search(gpu, kRate, 90, capped) == 50);
    CHECK(gpu.l2.slice_bytes_per_cycle == 200);
    CHECK_FALSE(answers_to_key(gpu, kRate, 50, capped));
  }
}

TEST_CASE("only valid descriptions are simulated") {
  Gpu gpu = spec::load_gpu("h100");
  const auto simulate = [](const Gpu& g) {
    CHECK(spec::conflicts_in(g).empty());
    return static_cast<double>(g.l1.latency);
  };
  search(gpu, {"l1.latency", {false, 1}}, 5000, simulate);
  CHECK(gpu.l1.latency < gpu.l2.latency);
  search(gpu, {"l1.latency", {false, 1}}, -20, simulate);
  CHECK(gpu.l1.latency == 1);
}

TEST_CASE("a figure that the simulator cannot give leaves the key alone") {
  Gpu gpu = spec::load_gpu("h100", {"shared.latency=23"});
  CHECK(std::isnan(search(gpu, kLatency, 40, [](const Gpu&) { return NAN; })));
  search(gpu, kLatency, 40, [](const Gpu& g) { return g.shared.latency == 23 ? 23 : NAN; });
  CHECK(gpu.shared.latency == 23);
}

}  // namespace
}  // namespace warpwise::calibrate
