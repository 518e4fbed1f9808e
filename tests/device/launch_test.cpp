#include <cfenv>

#include "device/rig.h"

namespace warpwise::device {
namespace {

using testing::check_contains;
using testing::error_of;

TEST_CASE("a launch that CUDA refuses is refused with its numbers") {
  Rig rig(increment_text() + kernel_text("bounded", "", ".maxntid 128, 1, 1") +
          kernel_text("exact", "", ".reqntid 8, 4") +
          kernel_text("clustered", "", ".reqnctapercluster 2"));
  const auto refused = [&](Status status, std::string_view words, const char* name,
                           const LaunchShape& shape) {
    check_refused(status, words, [&] { rig.prepare(name, 0, shape); });
  };
  refused(Status::kInvalidConfiguration, "grid (0, 1, 1)", "increment", {{0}, {1}});
  refused(Status::kInvalidConfiguration, "grid (1, 65536, 1)", "increment", {{1, 65536}, {1}});
  refused(Status::kInvalidConfiguration, "block (1, 1, 65)", "increment", {{1}, {1, 1, 65}});
  refused(Status::kInvalidConfiguration, "of 1056 threads", "increment", {{1}, {33, 32}});
  refused(Status::kInvalidValue, "__launch_bounds__ allow 128", "bounded", {{1}, {129}});
  refused(Status::kInvalidValue, "for (8, 4, 1) only", "exact", {{1}, {32}});
  refused(Status::kInvalidClusterSize, "no multiple of its cluster", "clustered", {{3}, {1}});
  refused(Status::kInvalidKernel, "no kernel named absent", "absent", {});
  check_refused(Status::kInvalidValue, "number 1 is null", [&] {
    rig.device.prepare({rig.module, "increment"}, {}, nullptr);
  });
  CHECK_NOTHROW(rig.prepare("bounded", 0, {{0x7fffffff, 65535, 65535}, {16, 8}}));
  CHECK(rig.device.max_threads_per_block({rig.module, "bounded"}) == 128);
  CHECK(rig.device.fault() == Status::kSuccess);
}

TEST_CASE("with __block_size__, a grid counts clusters and the kernel gives the block") {
  Rig rig(kernel_text("sized", "", ".blocksareclusters .reqntid 8, 4 .reqnctapercluster 2, 1, 1"));
  const Launch launch = rig.prepare("sized", 0, {{3, 5}, {1}});
  CHECK(launch.grid.grid == Dim3{6, 5, 1});
  CHECK(launch.grid.block == Dim3{8, 4, 1});
  CHECK(launch.grid.cluster == Dim3{2, 1, 1});
  CHECK_THROWS(rig.prepare("sized", 0, {{0x8000'0001}, {1}}));
}

TEST_CASE("each launch has the next %gridid") {
  Rig rig(kernel_text("note", "mov.u64 %d1, %gridid; st.global.u64 [%p], %d1;"));
  const uint64_t place = rig.device.allocate(8);
  for (const uint64_t expected : {1, 2, 3}) {
    rig.run("note", place);
    CHECK(at<uint64_t>(place) == expected);
  }
}

TEST_CASE("more than 48 KiB of shared memory needs the opt-in") {
  Rig rig(kernel_text("f", ".shared .align 4 .b8 tile[1024]; st.volatile.shared.u32 [tile], 1;"));
  const Symbol kernel{rig.module, "f"};
  CHECK_NOTHROW(rig.prepare("f", 0, {{}, {}, 47 * 1024}));
  check_refused(Status::kInvalidValue, "48129 bytes of dynamic shared memory beside 1024", [&] {
    rig.prepare("f", 0, {{}, {}, 47 * 1024 + 1});
  });
  check_refused(Status::kInvalidValue, "232448",
                [&] { rig.device.set_max_dynamic_shared_bytes(kernel, 226 * 1024 + 1); });
  rig.device.set_max_dynamic_shared_bytes(kernel, 226 * 1024);
  rig.device.submit(rig.prepare("f", 0, {{}, {64}, 226 * 1024}));
  rig.device.reset();
  CHECK(rig.seen.launches.at(0).shared_bytes == 227 * 1024);
  CHECK(rig.seen.launches.at(0).theoretical_occupancy == 2.0 / 64);
  CHECK(rig.device.max_dynamic_shared_bytes(kernel) == 47 * 1024);
}

TEST_CASE("a block with more warps than an SM holds is refused for that") {
  Rig rig;
  spec::Gpu small = rig.device.gpu();
  small.sm.max_warps = 4;
  check_refused(Status::kOutOfResources, "8 warps in a block, and an SM holds 4", [&] {
    check_launch(rig.device.kernel({rig.module, "increment"}), {{}, {256}}, small);
  });
}

TEST_CASE("only a register count from ptxas can refuse a launch") {
  Rig rig;
  Kernel kernel = rig.device.kernel({rig.module, "increment"});
  kernel.registers = 128;
  CHECK(registers_for(kernel, 1024, rig.device.gpu()) == 64);
  CHECK_NOTHROW(check_launch(kernel, {{}, {1024}}, rig.device.gpu()));
  kernel.registers_from = "ptxas";
  CHECK_NOTHROW(check_launch(kernel, {{}, {512}}, rig.device.gpu()));
  check_refused(Status::kOutOfResources, "hold 512 such threads", [&] {
    check_launch(kernel, {{}, {513}}, rig.device.gpu());
  });
}

TEST_CASE("a fault drops later work and sticks until a reset") {
  Rig rig(increment_text() + kernel_text("stop", "trap;"));
  const uint64_t counter = rig.device.allocate(8);
  Status expected = Status::kSuccess;
  SUBCASE("wild") {
    rig.submit("increment", 64);
    expected = Status::kIllegalAddress;
  }
  SUBCASE("misaligned") {
    rig.submit("increment", counter + 1);
    expected = Status::kMisalignedAddress;
  }
  SUBCASE("trap") {
    rig.submit("stop", 0);
    expected = Status::kLaunchFailure;
  }
  rig.submit("increment", counter);
  Status heard = Status::kSuccess;
  rig.device.call_on_host([&](Status fault) { heard = fault; }, StreamId::kLegacy);
  check_refused(expected, "", [&] { rig.device.synchronize(); });
  check_refused(expected, "", [&] { rig.device.allocate(4); });
  CHECK(heard == expected);
  CHECK(at(counter) == 0);
  REQUIRE(rig.seen.launches.size() == 1);
  CHECK_FALSE(rig.seen.launches[0].result.message.empty());

  rig.device.reset();
  CHECK_FALSE(rig.device.allocation_at(counter));
  const uint64_t fresh = rig.device.allocate(4);
  rig.run("increment", fresh);
  CHECK(at(fresh) == 1);
}

TEST_CASE("the cycle limit is recorded, and is no error of the program's") {
  Options options = small_gpu(Mode::kTiming);
  options.max_cycles = 5000;
  Rig rig(kernel_text("endless", "again: red.global.add.u32 [%p], 1; bra again;"), options);
  const std::string message = error_of([&] { rig.run("endless", rig.device.allocate(4)); });
  REQUIRE(rig.seen.launches.size() == 1);
  CHECK(rig.seen.launches[0].result.outcome == exec::Outcome::kCycleLimit);
  CHECK(message == rig.seen.launches[0].result.message);
  CHECK(rig.device.fault() == Status::kSuccess);
}

TEST_CASE("skip and count apply to the launches whose name matches") {
  Options options = small_gpu(Mode::kTiming);
  options.kernel_pattern = "^(b|c)\\(int";
  options.launch_skip = 1;
  options.launch_count = 2;
  Rig rig(kernel_text("_Z1aPi", "") + kernel_text("_Z1bPi", ""), options);
  for (int round = 0; round < 4; ++round) {
    rig.submit("_Z1aPi", 0);
    rig.submit("_Z1bPi", 0);
  }
  rig.device.synchronize();
  std::string timed;
  for (const LaunchRecord& launch : rig.seen.launches) timed += launch.result.timing ? 'T' : '.';
  CHECK(timed == "...T.T..");

  options.kernel_pattern = "(";
  check_contains(error_of([&] { Rig("", options); }), "not a regular expression");
}

TEST_CASE("the clock carries on from one launch to the next") {
  Rig rig(kernel_text("clock", "mov.u64 %d0, %clock64; st.global.u64 [%p], %d0;"),
          small_gpu(Mode::kTiming));
  const uint64_t readings = rig.device.allocate(16);
  rig.submit("clock", readings);
  rig.run("clock", readings + 8);
  const spec::Gpu& gpu = rig.device.gpu();
  const double apart = gpu.cycles_to_ns(at<uint64_t>(readings + 8) - at<uint64_t>(readings));
  const double first = gpu.cycles_to_ns(rig.seen.launches.at(0).result.timing.value().cycles);
  CHECK(apart == doctest::Approx(first + gpu.launch.overhead_ns).epsilon(0.01));
}

TEST_CASE("kernels round to nearest whatever the host does, and leave its mode alone") {
  Rig rig(kernel_text("f", R"(
    .reg .f32 %f;
    ld.global.f32 %f, [%p];
    add.f32 %f, %f, 0f3F800000;
    st.global.f32 [%p], %f;)"));
  const uint64_t value = rig.device.allocate(4);
  at<float>(value) = 0x1p-30F;
  std::fesetround(FE_UPWARD);
  rig.run("f", value);
  CHECK(std::fegetround() == FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  CHECK(at<float>(value) == 1);
}

}  // namespace
}  // namespace warpwise::device
