#include "calibrate/calibrate.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "base/error.h"
#include "calibrate/device_limits.h"
#include "calibrate/fits.h"
#include "spec/load.h"

namespace warpwise::calibrate {
namespace {

using spec::Gpu;

Results device_rows(const Gpu& gpu) {
  Results results{gpu.product};
  for (const char* key : {"compute.major", "compute.minor", "sm.count", "dram.bus_bits",
                          "shared.bytes_per_sm", "l2.bytes"}) {
    results.values[key] = number_in(gpu, key);
  }
  results.values["clock"] = results.values["nominal_clock"] = gpu.compute.clock_mhz;
  return results;
}

/// A GPU that has three measurements, by formula, and fails at the others.
struct Formulas : Laboratory {
  Gpu real = spec::load_gpu("h100", {"shared.latency=31", "sm.count=20", "l2.partitions=1"});

  Results measure(const Experiment& experiment) override {
    if (experiment.program == "device") return device_rows(real);
    Results results = simulate(experiment, real);
    if (results.values.contains("fence_block=1")) results.values["fence_block=1"] = 2;
    return results;
  }

  Results simulate(const Experiment& experiment, const Gpu& gpu) override {
    const std::string& name = experiment.measurements[0];
    if (name == "home_bytes") return {"", {{name, std::nullopt}}};
    if (name == "shared_latency") return {"", {{name, gpu.shared.latency + 6}}};
    if (name == "fence_block=1") return {"", {{name, gpu.sm.block_fence_latency + 10}}};
    if (name == "launch_period") return {"", {{name, 5}}};
    fail("no formula");
  }

  void show_progress(std::string_view /*message*/) override {}
};

std::string line_of(const std::string& toml, std::string_view table, std::string_view key) {
  const size_t start = toml.find(text("\n{} = ", key), toml.find(text("\n[{}]", table))) + 1;
  return toml.substr(start, toml.find('\n', start) - start);
}

TEST_CASE("the file loads, and says truly where each value came from") {
  Formulas laboratory;
  const Description description = calibrate(laboratory, spec::load_gpu("h100"));
  const std::string toml = annotated_toml(description, "formulas");
  const Gpu gpu = spec::parse_gpu(toml, "calibrated.toml");
  CHECK(spec::to_toml(gpu) == spec::to_toml(description.gpu));

  CHECK(gpu.sm.count == 20);
  CHECK(line_of(toml, "sm", "count").ends_with("# [device]"));
  CHECK(gpu.l2.partitions == 1);
  CHECK(gpu.shared.latency == 31);
  CHECK(line_of(toml, "shared", "latency")
            .ends_with("# [measured] shared_latency: 37, and 37 with this value"));
  CHECK(line_of(toml, "sm", "block_fence_latency")
            .ends_with("# [unmatched] fence_block=1: 2, and 11 with this value"));
  CHECK(line_of(toml, "host", "launch_ns").ends_with("# [inherited]"));
  CHECK(line_of(toml, "l1", "latency").ends_with("# [inherited]"));
  CHECK(std::ranges::count(description.warnings, "l1.latency is inherited: no formula") == 1);
}

TEST_CASE("every fit names a number of the description") {
  for (const Fit& fit : all_fits()) CHECK_NOTHROW(number_in(spec::load_gpu("h100"), fit.key));
}

TEST_CASE("assignments rebuild a description on any base") {
  const Gpu gpu = spec::load_gpu("k20c", {R"(product=A "quoted" = name)"});
  CHECK(spec::to_toml(spec::load_gpu("h100", assignments(gpu))) == spec::to_toml(gpu));
}

TEST_CASE("the base is the nearest in capability, and then in SMs") {
  const auto nearest = [](const std::vector<std::string>& overrides) {
    return nearest_builtin(device_rows(spec::load_gpu("h100", overrides))).name;
  };
  CHECK(nearest({}) == "h100");
  CHECK(nearest({"sm.count=114"}) == "h100-pcie");
  CHECK(nearest({"compute.major=7", "compute.minor=5"}) == "v100");
  CHECK(nearest({"compute.major=8", "compute.minor=7"}) == "a6000");
  CHECK(nearest({"compute.major=12"}) == "h100");
}

TEST_CASE("limits") {
  const Gpu base = spec::load_gpu("h100");
  Results device = device_rows(base);

  SUBCASE("a clock that sags is taken as measured") {
    device.values["clock"] = 1754.6;
    CHECK(describe_limits(base, device, 4096).gpu.compute.clock_mhz == 1755);
  }
  SUBCASE("slices and carve-outs follow the device") {
    device.values["dram.bus_bits"] = base.dram.bus_bits / 2;
    device.values["shared.bytes_per_sm"] = 48 * 1024;
    const Gpu gpu = describe_limits(base, device, 4096).gpu;
    CHECK(gpu.l2.slices == base.l2.slices / 2);
    CHECK(gpu.shared.carveouts_kib == std::vector<uint32_t>{0, 8, 16, 32, 48});
  }
  SUBCASE("a newer GPU gets the newest target that the simulator reads") {
    device.values["compute.major"] = 12;
    CHECK(describe_limits(base, device, {}).gpu.compute.target == "sm_90");
  }
  SUBCASE("one that a description cannot have is refused") {
    device.values["sm.count"] = 0;
    CHECK_THROWS_WITH(describe_limits(base, device, {}), doctest::Contains("sm.count = 0"));
  }
}

TEST_CASE("a microbenchmark's output is read, whatever else is mixed in") {
  const Results results = parse_results(
      "a warning\n# warpwise-micro 1 A GPU, rev. 2\nbenchmark,parameter,value,unit\n"
      "chase,16,32.5,cycles\nwarpwise: one, two, three, four\nhome_bytes,,,B\nrate,,1e+06,\n");
  CHECK(results.gpu == "A GPU, rev. 2");
  CHECK(results.values.size() == 3);
  CHECK(results.at("chase=16") == 32.5);
  CHECK(results.at("rate") == 1e6);
  CHECK_FALSE(results.find("home_bytes"));
  CHECK_THROWS_WITH(results.at("home_bytes"), doctest::Contains("cannot measure"));
  CHECK_THROWS_WITH(results.find("chase"), doctest::Contains("no row for chase"));

  CHECK_THROWS_WITH(parse_results(""), doctest::Contains("no results"));
  CHECK_THROWS_WITH(parse_results("# warpwise-micro 2 X\n"), doctest::Contains("format 2"));
  CHECK_THROWS_WITH(parse_results("# warpwise-micro 1 X\na,,nan,B\n"), doctest::Contains("'nan'"));
}

}  // namespace
}  // namespace warpwise::calibrate
