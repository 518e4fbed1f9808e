#include "report/summary.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "base/error.h"
#include "report/format.h"
#include "report/sample_launch.h"

namespace warpwise::report {
namespace {

using doctest::Contains;

doctest::String summary_of(const std::vector<device::LaunchRecord>& launches,
                           const device::Options& options = test::sample_options()) {
  Summary summary(options);
  for (const device::LaunchRecord& launch : launches) summary.add(launch);
  return summary.render({.seconds = 0.25}, 100).c_str();
}

TEST_CASE("the summary of one launch") {
  CHECK(summary_of({test::sample_launch()}) == R"(
warpwise: simulated NVIDIA H100 80GB HBM3, 10 SMs at 1000 MHz, gto scheduler

scale(float*)
  launch     grid 8x4, block 128, 24 registers, 2.00 KiB shared
  time       2.00 us, 2,000 cycles
  work       10,000 warp instructions, IPC 0.50 per SM, SIMT efficiency 75.0%
  occupancy  50.0% achieved, 75.0% theoretical (limited by registers)
  global     100 requests, 4.5 sectors a request
  shared     50 requests, 7 bank conflicts
  cache hits L1 25.0%, L2 50.0%
  DRAM       4.00 KiB read, 1.00 KiB written, 2.56 GB/s (0.1% of peak)
  stalls     long_scoreboard 66.7%, barrier 33.3%
  hot lines  61.0%  scale.cu:21
             39.0%  scale.cu:3

1 launch, 2.00 us of simulated kernel time. The run took 250 ms on this host.
)");
}

TEST_CASE("repeated launches are folded") {
  std::vector launches(10000, test::sample_launch("step", 1000));
  launches[5] = test::sample_launch("step", 11000);
  launches[5].grid = {99, 1, 1};
  const doctest::String summary = summary_of(launches);
  CHECK(summary == Contains("step  [total of 10,000 launches]"));
  CHECK(summary == Contains("10,010,000 cycles; 1.00 us a launch (1.00 us to 11.0 us)"));
  CHECK(summary == Contains("grid 99, block 128"));
  CHECK(summary == Contains("others differ"));
  CHECK(summary.size() < 1500);
}

TEST_CASE("extrapolated figures are marked") {
  const device::LaunchRecord cut = test::sampled(test::sample_launch(), 10);
  const doctest::String summary = summary_of({cut, test::sample_launch(), cut});
  CHECK(summary == Contains("SAMPLED    figures extrapolated from 20 of 64 blocks, in 2 launches"));
  CHECK(summary == Contains("the program's output is invalid"));
}

TEST_CASE("a changed kernel shows its gain and the hints to write") {
  device::LaunchRecord changed = test::sample_launch();
  changed.result.counts.steering_warp_instructions = 2500;
  changed.result.counts.steering_thread_instructions = 80000;
  device::Attempt attempt{.name = "scale", .before = {3000, 0.25}, .after = {2000, 0.5}};
  attempt.remark = {
      .start = {"/no/such/scale.cu", 12}, .point = {"/no/such/scale.cu", 15}, .threshold = 24};
  changed.tuning = {{.chosen = {attempt}}, false, 9, 20000};
  CHECK(summary_of({changed}) ==
        Contains("(25.0% steering), IPC 0.50 per SM, SIMT efficiency 66.7%"));

  device::LaunchRecord alone = test::sample_launch();
  alone.tuning = {{.left_alone = "why"}, false, 1, 500};
  CHECK(summary_of({alone}) == Contains("reconverge left alone: why\n"));
  CHECK(summary_of({alone, changed}) == Contains(R"(
  reconverge loop merge at scale.cu:15, threshold 24: 1.50x in trials, SIMT efficiency 25.0% to 50.0%
               scale.cu:12  WARPWISE_PREDICT(scale, 24);  before the outer loop
               scale.cu:15  WARPWISE_RECONVERGE(scale);  first in the inner loop's body
             10 trials, 20,500 cycles; applied to 1 of 2 launches
)"));
}

TEST_CASE("a placed kernel shows its arrays, and stays short over many launches") {
  device::LaunchRecord launch = test::sample_launch();
  launch.placement = test::sample_placement();
  std::vector launches = {launch};
  CHECK(summary_of(launches) == Contains(R"(
  placement  table  global to constant  4.00 KiB  irregular  scale.cu:7
             arg0   stays in global     1.00 MiB  affine     scale.cu:9  it is written
             forecast 3,000 cycles (bound by dram) to 2,000 cycles (bound by issue), 1.50x
             copies took 100 cycles, which the time above leaves out
             deciding took 2 builds, 16 warps probed in 900 cycles, and 5 search steps
)"));

  placer::Record& record = launch.placement.value();
  record.effort = {};
  record.occasion = "the input changed";
  record.copy_cycles = 0;
  record.arrays[1].to = "texture";
  launches.insert(launches.end(), 2, launch);
  record.occasion.clear();
  record.arrays[1].to = "global";
  for (int reason = 0; reason < 200; ++reason) {
    record.left_alone = text("reason {}", reason);
    launches.push_back(launch);
  }
  const doctest::String summary = summary_of(launches);
  CHECK(summary == Contains("placement  table  global to texture"));
  CHECK(summary == Contains(R"(
             that was in 2 of 203 launches
             in 1 launch, table to constant
             in 1 launch, left alone: reason 0
             in 199 launches, other choices
)"));
  CHECK(summary == Contains("decided 3 times; the last: the input changed\n"));
}

TEST_CASE("the heading names code that is newer than the GPU") {
  device::Options options = test::sample_options();
  options.gpu.compute = {.major = 7, .minor = 0, .target = "sm_75", .clock_mhz = 1000};
  CHECK(summary_of({test::sample_launch()}, options) ==
        Contains("HBM3 running sm_75 code, 10 SMs"));
}

TEST_CASE("occupancy is averaged over cycles, not launches") {
  std::vector launches = {test::sample_launch("k", 1000), test::sample_launch("k", 3000)};
  launches[0].result.timing = exec::Timing{.cycles = 1000, .achieved_occupancy = 0.1};
  CHECK(summary_of(launches) == Contains("40.0% achieved"));
}

TEST_CASE("WPS is averaged over samples, and counters are added") {
  const doctest::String summary =
      summary_of({test::with_scheduling(test::sample_launch(), 0.2, 300),
                  test::with_scheduling(test::sample_launch(), 1, 0),
                  test::with_scheduling(test::sample_launch(), 0.6, 100)});
  CHECK(summary == Contains(R"(
  scheduling WPS 0.30, 0.50 conflict cycles an instruction, issue slots 75.0% idle
  counters   scheduler.swaps 3,600
  hot lines)"));
}

TEST_CASE("kernels are ranked by time, and untimed ones come last") {
  const doctest::String summary =
      summary_of({test::untimed(test::sample_launch("setup")), test::sample_launch("small", 1000),
                  test::sample_launch("large", 3000)});
  CHECK(summary == Contains(R"(
   share      time  launches    instructions  kernel
   75.0%   3.00 us         1          10,000  large
   25.0%   1.00 us         1          10,000  small
       -   untimed         1          10,000  setup
)"));
  CHECK(summary == Contains("3 launches (2 timed), 4.00 us of simulated kernel time"));
}

TEST_CASE("many kernels stay readable, and one that failed is never left out") {
  std::vector<device::LaunchRecord> launches;
  for (uint64_t i = 1; i <= 500; ++i) {
    launches.push_back(test::sample_launch("k" + std::to_string(i) + std::string(300, 'x'), i));
  }
  launches[0].result.outcome = exec::Outcome::kIllegalAddress;
  const doctest::String summary = summary_of(launches);
  CHECK(summary == Contains("and 480 more"));
  CHECK(summary == Contains("UNFINISHED 1 launch (out-of-bounds)"));
  CHECK(summary != Contains(std::string(100, 'x').c_str()));
  CHECK(std::ranges::count(std::string_view(summary.c_str()), '\n') < 120);
}

TEST_CASE("functional mode shows no time") {
  device::Options options = test::sample_options();
  options.mode = device::Mode::kFunctional;
  const doctest::String summary = summary_of({test::untimed(test::sample_launch())}, options);
  CHECK(summary == Contains("functional mode"));
  CHECK(summary == Contains("90.0%  scale.cu:3"));
  for (const char* word : {"cycles", "IPC", "achieved", "stalls", "DRAM"}) {
    CHECK(summary != Contains(word));
  }
}

TEST_CASE("the summary says why something is missing") {
  device::Options options = test::sample_options();
  options.kernel_pattern = "typo";
  device::LaunchRecord launch = test::untimed(test::sample_launch());
  launch.result.lines.clear();
  CHECK(summary_of({launch}, options) == Contains("No launch was timed"));
  CHECK(summary_of({launch}, options) == Contains("-lineinfo"));
}

TEST_CASE("a kernel's name cannot act on the terminal") {
  CHECK(summary_of({test::sample_launch("a\033[2J\n{}")}) == Contains("a\\x1b[2J\\x0a{}\n"));
}

TEST_CASE("figures have three digits and a unit") {
  CHECK(with_commas(0) == "0");
  CHECK(with_commas(123456) == "123,456");
  CHECK(with_commas(1234567) == "1,234,567");
  CHECK(format_duration(999.4) == "999 ns");
  CHECK(format_duration(999.6) == "1.00 us");
  CHECK(format_duration(99.96e3) == "100 us");
  CHECK(format_duration(7.2e12) == "7200 s");
  CHECK(format_bytes(1023) == "1023 B");
  CHECK(format_bytes(uint64_t{3} << 29) == "1.50 GiB");
}

TEST_CASE("printable text keeps every script and escapes the rest") {
  CHECK(printable("größe\t数😀") == "größe 数😀");
  CHECK(printable("\xC2\x9B") == "\\xc2\\x9b");           // A C1 control.
  CHECK(printable("\xC0\x8A") == "\\xc0\\x8a");           // An overlong line feed.
  CHECK(printable("\xED\xA0\x80") == "\\xed\\xa0\\x80");  // A surrogate.
  CHECK(printable("a\xE2\x82") == "a\\xe2\\x82");         // Cut short.
  CHECK(printable(std::string_view("\0", 1)) == "\\x00");
  CHECK(printable_lines("a\r\nb") == "a\\x0d\nb");
}

TEST_CASE("a long name loses its namespaces, then its innermost arguments") {
  const std::string name =
      "void cub::v1::each<cub::v1::policy<int, 4>, thrust::fill<float>>(long, ns::op<int>)";
  CHECK(shorten_name(name, 200) == name);
  CHECK(shorten_name(name, 60) == "void each<policy<int, 4>, fill<float>>(long, op<int>)");
  CHECK(shorten_name(name, 50) == "void each<policy<...>, fill<...>>(long, op<...>)");
  CHECK(shorten_name(name, 20) == "void each<...>(...)");
}

TEST_CASE("shortening never splits a character") {
  CHECK(shorten("abcdef", 6) == "abcdef");
  CHECK(shorten("abcdefg", 6) == "abc...");
  CHECK(shorten("ööööööö", 6) == "ööö...");
  CHECK(shorten("数数数数", 6) == "数...");
}

}  // namespace
}  // namespace warpwise::report
