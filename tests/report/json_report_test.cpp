#include "report/json_report.h"

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "report/sample_launch.h"

namespace warpwise::report {
namespace {

using nlohmann::json;

json report_of(const std::vector<device::LaunchRecord>& launches, const RunResult& result = {}) {
  JsonReport report(test::sample_options());
  std::string whole = report.opening();
  for (const device::LaunchRecord& launch : launches) whole += report.launch(launch);
  return json::parse(whole + report.closing(result));
}

/// Checks that each member of `expected` is in `actual`, which may have more.
void check_members(const json& actual, const char* expected) {
  const json members = json::parse(expected);
  for (const auto& member : members.items()) {
    INFO(member.key());
    CHECK(actual.at(member.key()) == member.value());
  }
}

TEST_CASE("a run with no launch is a whole report") {
  const json report = report_of({});
  check_members(report, R"({"schema": 1, "gpu": "h100", "mode": "timing", "scheduler": "gto",
                            "kernels": [], "findings": [], "status": "exited"})");
  check_members(report["host"], R"({"threads": 3, "deterministic": true})");
}

TEST_CASE("a placed launch has its arrays, forecasts and costs") {
  device::LaunchRecord launch = test::sample_launch();
  launch.placement = test::sample_placement();
  const json kernel = report_of({launch})["kernels"][0];
  check_members(kernel, R"({"applied": ["placement"]})");
  check_members(kernel["placement"], R"({
      "left_alone": "", "occasion": "the first launch", "copy_cycles": 100, "searched_cycles": 0,
      "before": {"cycles": 3000, "bound": "dram"}, "after": {"cycles": 2000, "bound": "issue"},
      "effort": {"builds": 2, "probed_warps": 16, "probe_cycles": 900, "logged_accesses": 640,
                 "search_nodes": 5},
      "ranking": [{"memories": ["global", "constant"], "cycles": 2000, "latency_sum": 7000}]})");
  check_members(kernel["placement"]["arrays"][1], R"({
      "name": "table", "file": "scale.cu", "line": 7, "bytes": 4096, "pattern": "irregular",
      "read_only": true, "from": "global", "to": "constant", "note": "",
      "legal": {"global": 3000, "constant": 2000}})");

  launch.placement.value().arrays[1].to = "global";
  check_members(report_of({launch})["kernels"][0], R"({"applied": []})");
}

TEST_CASE("a timed launch has the keys of the interface") {
  const json kernel = report_of({test::sample_launch()})["kernels"][0];
  check_members(kernel, R"json({
      "name": "scale(float*)", "status": "completed", "grid": [8, 4, 1], "block": [128, 1, 1],
      "registers": 24, "shared_bytes": 2048, "cycles": 2000, "duration_ns": 2000.0, "ipc": 0.5,
      "warp_instructions": 10000, "thread_instructions": 240000, "simt_efficiency": 0.75,
      "achieved_occupancy": 0.5, "applied": [], "stream": 2, "start_ns": 500.0, "end_ns": 2500.0,
      "extrapolated": false})json");
  check_members(kernel["stalls"], R"({"long_scoreboard": 60000, "barrier": 30000, "wait": 0})");
  check_members(kernel["memory"], R"({
      "global_requests": 100, "global_sectors": 450, "shared_requests": 50,
      "shared_bank_conflicts": 7, "l1_hit_rate": 0.25, "l2_hit_rate": 0.5, "dram_bytes": 5120})");
  check_members(kernel["lines"][1], R"({
      "file": "scale.cu", "path": "/no/such/scale.cu", "line": 21, "warp_instructions": 1000,
      "global_requests": 100, "stalls": {"long_scoreboard": 60000}})");
}

TEST_CASE("a timed launch has WPS, its units and the plug-ins' counters") {
  const json kernel =
      report_of({test::with_scheduling(test::sample_launch(), 0.25, 160)})["kernels"][0];
  check_members(kernel, R"({
      "wps": 0.25, "conflict_cycles_per_instruction": 0.5, "under_utilisation": 0.75,
      "progress": {"wps_by_sm": [0.123, null], "wps_over_time": [1, 0.5], "span_cycles": 1024},
      "counters": {"scheduler.swaps": 1200, "scheduler.timeouts": 0}})");
  check_members(kernel["units"], R"({
      "sfu": {"conflicts": 100, "conflict_cycles": 4000, "idle": 0.5},
      "fp64": {"conflicts": 0, "conflict_cycles": 0, "idle": 1},
      "issue": {"conflicts": 900, "conflict_cycles": 70000, "idle": 0.75},
      "instruction_cache": {"conflicts": 5, "conflict_cycles": 1000}})");
}

TEST_CASE("a functional launch leaves out the keys that need timing") {
  const json kernel = report_of({test::untimed(test::sample_launch())})["kernels"][0];
  for (const char* key :
       {"cycles", "start_ns", "end_ns", "duration_ns", "ipc", "achieved_occupancy", "stalls", "wps",
        "progress", "units", "under_utilisation", "counters"}) {
    CHECK_FALSE(kernel.contains(key));
  }
  for (const char* key : {"l1_hit_rate", "l2_hit_rate", "dram_bytes"}) {
    CHECK_FALSE(kernel["memory"].contains(key));
  }
  CHECK_FALSE(kernel["lines"][0].contains("stalls"));
  CHECK(kernel["memory"]["global_sectors"] == 450);
}

TEST_CASE("skipped blocks mark the launch, and the run's output") {
  CHECK(report_of({test::sample_launch()})["output_valid"] == true);
  const json report = report_of({test::sampled(test::sample_launch(), 10), test::sample_launch()});
  CHECK(report["output_valid"] == false);
  check_members(report["kernels"][0], R"({"extrapolated": true, "sampled_blocks": 10})");
  CHECK_FALSE(report["kernels"][1].contains("sampled_blocks"));
}

TEST_CASE("code that is newer than the GPU is labelled") {
  check_members(report_of({}), R"({"code_target": "sm_90", "code_newer_than_gpu": false})");
  device::Options options = test::sample_options();
  options.gpu.compute = {.major = 3, .minor = 5, .target = "sm_75"};
  const JsonReport report(options);
  check_members(json::parse(report.opening() + report.closing({})), R"({
      "compute_capability": "3.5", "code_target": "sm_75", "code_newer_than_gpu": true})");
}

TEST_CASE("a launch that ran nothing has rates of zero, not null") {
  device::LaunchRecord launch;
  launch.result.timing.emplace();
  const json kernel = report_of({launch})["kernels"][0];
  check_members(kernel, R"({"simt_efficiency": 0.0, "ipc": 0.0, "lines": []})");
  check_members(kernel["memory"], R"({"l1_hit_rate": 0.0, "l2_hit_rate": 0.0})");
}

TEST_CASE("launches keep their order, and odd names stay text") {
  const json kernels =
      report_of({test::sample_launch("b\"\\\n"), test::sample_launch("a\xFF")})["kernels"];
  CHECK(kernels[0]["name"] == "b\"\\\n");
  CHECK(kernels[1]["name"] == "a\xEF\xBF\xBD");
}

TEST_CASE("the end of a run is recorded") {
  device::LaunchRecord launch = test::sample_launch();
  launch.result.outcome = exec::Outcome::kDeadlock;
  const json report = report_of({launch}, {.status = RunStatus::kStopped,
                                           .exit_status = 125,
                                           .findings = {{"deadlock", "k", "/a/b.cu", 12, "stuck"}},
                                           .peak_rss_bytes = 99,
                                           .nondeterminism = {"host threads"}});
  check_members(report, R"({"status": "stopped", "exit_status": 125})");
  check_members(report["kernels"][0], R"({"status": "deadlock"})");
  check_members(report["findings"][0], R"({"kind": "deadlock", "kernel": "k", "file": "b.cu",
                                           "line": 12, "message": "stuck"})");
  check_members(report["host"], R"({"peak_rss_bytes": 99, "deterministic": false})");
}

}  // namespace
}  // namespace warpwise::report
