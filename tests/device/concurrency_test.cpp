#include <future>
#include <thread>

#include "device/rig.h"

namespace warpwise::device {
namespace {

using doctest::Approx;

constexpr uint64_t kBusyCycles = 20'000;
constexpr uint32_t kSms = 4;

/// `busy` takes as many cycles as its argument says. `consume` waits for `increment`.
std::string concurrent_text() {
  return increment_text() + kernel_text("stop", "trap;") + kernel_text("busy", R"(
    mov.u64 %d0, %clock64;
    again: mov.u64 %d1, %clock64;
    sub.u64 %d1, %d1, %d0;
    setp.lt.u64 %q, %d1, %p;
    @%q bra again;)") +
         kernel_text("consume", R"(
    again: ld.volatile.global.u32 %r0, [%p];
    setp.eq.u32 %q, %r0, 0;
    @%q bra again;
    st.volatile.global.u32 [%p+4], %r0;)");
}

/// Four blocks fill it.
Options narrow_gpu(Mode mode = Mode::kTiming) {
  Options options = small_gpu(mode);
  options.gpu.sm.max_blocks = 1;
  return options;
}

struct StreamRig : Rig {
  explicit StreamRig(Options options = narrow_gpu()) : Rig(concurrent_text(), std::move(options)) {}

  void busy(StreamId stream, uint32_t blocks = 1, uint64_t cycles = kBusyCycles) {
    device.submit(prepare("busy", cycles, {{blocks}, {32}}), stream);
  }
  /// 100 microseconds on a copy engine.
  void delay(StreamId stream) {
    device.copy({{device.allocate(kDelayBytes)},
                 {device.allocate(kDelayBytes, MemoryKind::kPinned)},
                 {kDelayBytes}},
                stream);
  }
  const std::vector<LaunchRecord>& finished() {
    device.synchronize();
    return seen.launches;
  }

  static constexpr uint64_t kDelayBytes = 5'500'000;
  StreamId first = device.create_stream();
  StreamId second = device.create_stream();
  uint64_t flags = device.allocate(8);
};

double duration_of(const LaunchRecord& launch) { return launch.end_ns - launch.start_ns; }

double overlap_of(const LaunchRecord& a, const LaunchRecord& b) {
  return std::max(0.0, std::min(a.end_ns, b.end_ns) - std::max(a.start_ns, b.start_ns)) /
         std::min(duration_of(a), duration_of(b));
}

TEST_CASE_FIXTURE(StreamRig, "small kernels in two streams overlap, unless something orders them") {
  busy(first);
  double expected = 0;
  SUBCASE("nothing") { expected = 1; }
  SUBCASE("one stream") { second = first; }
  SUBCASE("an event") { device.wait_for(mark(first), second); }
  SUBCASE("the legacy stream") { second = StreamId::kLegacy; }
  SUBCASE("the host") { device.synchronize(first); }
  busy(second);
  CHECK(overlap_of(finished().at(0), finished().at(1)) == Approx(expected).epsilon(0.02));
}

TEST_CASE_FIXTURE(StreamRig, "a query leaves a kernel running beside the next") {
  busy(first, 1, 3 * kBusyCycles);
  CHECK_FALSE(device.query(first));
  busy(second);
  CHECK(finished().at(1).start_ns == Approx(10'000));
  CHECK(overlap_of(finished().at(0), finished().at(1)) == Approx(1));
}

TEST_CASE("kernels do not overlap without room, or without a clock") {
  Options options = narrow_gpu();
  uint32_t blocks = 1;
  SUBCASE("each fills the GPU") { blocks = kSms; }
  SUBCASE("each would fill it, but for the limit on waves") {
    options.max_waves = 2;
    blocks = 10 * kSms;
  }
  SUBCASE("it holds one grid") { options.gpu.launch.max_grids = 1; }
  SUBCASE("neither is timed") { options.mode = Mode::kFunctional; }
  SUBCASE("the first is not timed") { options.launch_skip = 1; }
  SUBCASE("the second is not timed") { options.launch_count = 1; }
  StreamRig rig(options);
  rig.busy(rig.first, blocks);
  rig.busy(rig.second, blocks);
  const auto& launches = rig.finished();
  CHECK(overlap_of(launches.at(0), launches.at(1)) < 0.02);
  CHECK(launches[1].end_ns > launches[0].end_ns);
}

TEST_CASE_FIXTURE(StreamRig, "a higher priority overtakes the blocks that have not started") {
  busy(first, 3 * kSms, 5000);
  Launch urgent = prepare("busy", 5000, {{kSms}, {32}});
  bool overtakes = true;
  SUBCASE("the same priority") { overtakes = false; }
  SUBCASE("of the stream") { second = device.create_stream({.priority = -1}); }
  SUBCASE("of the launch") { urgent.priority = -1; }
  device.submit(urgent, second);
  CHECK((finished().at(1).end_ns < finished().at(0).end_ns) == overtakes);
}

TEST_CASE_FIXTURE(StreamRig, "records keep the order of the calls") {
  busy(first);
  submit("increment", flags, second);
  device.synchronize(second);
  CHECK(at(flags) == 1);
  CHECK(seen.launches.empty());
  REQUIRE(finished().size() == 2);
  CHECK(seen.launches[0].name == "busy");
  CHECK(seen.launches[0].stream == 1);
  CHECK(seen.launches[1].stream == 2);
  CHECK(seen.launches[1].end_ns < seen.launches[0].end_ns);
}

TEST_CASE_FIXTURE(StreamRig, "a copy overlaps a kernel") {
  const EventId start = mark();
  busy(first, kSms, 100'000);
  delay(second);
  CHECK(device.elapsed_ns(start, mark()) == Approx(102'000));
}

TEST_CASE_FIXTURE(StreamRig, "a kernel may wait for later work in another stream") {
  submit("consume", flags, first);
  SUBCASE("a kernel") { submit("increment", flags, second); }
  SUBCASE("a kernel that comes much later") {
    busy(second, 1, 1'000'000);
    submit("increment", flags, second);
  }
  SUBCASE("a kernel that comes after a query") {
    CHECK_FALSE(device.query(first));
    submit("increment", flags, second);
  }
  SUBCASE("a fill") {
    delay(second);
    device.fill({{flags}, {1}, 1}, second);
  }
  SUBCASE("a host function") {
    delay(second);
    device.call_on_host([&](Status) { at(flags) = 1; }, second);
  }
  device.synchronize();
  CHECK(at(flags + 4) == 1);
  CHECK(seen.deterministic);
}

TEST_CASE("a kernel may wait for earlier work that starts later, with or without a clock") {
  for (const Mode mode : {Mode::kFunctional, Mode::kTiming}) {
    StreamRig rig(narrow_gpu(mode));
    rig.delay(rig.first);
    rig.submit("increment", rig.flags, rig.first);
    rig.submit("consume", rig.flags, rig.second);
    rig.device.synchronize(rig.second);
    CHECK(at(rig.flags + 4) == 1);
  }
}

TEST_CASE_FIXTURE(StreamRig, "a kernel that waits for work that cannot start is a deadlock") {
  submit("consume", flags, first);
  std::function<void()> wait = [&] { device.synchronize(); };
  SUBCASE("behind it in its stream") { submit("increment", flags, first); }
  SUBCASE("never submitted") { busy(second); }
  SUBCASE("never submitted, while the host polls") {
    wait = [&] {
      while (!device.query(first)) {
      }
    };
  }
  testing::check_contains(testing::error_of(wait), "deadlock");
  CHECK(seen.launches.at(0).result.outcome == exec::Outcome::kDeadlock);
}

TEST_CASE_FIXTURE(StreamRig, "a fault ends the kernels beside it, and drops those behind") {
  busy(first);
  submit("increment", flags, first);
  submit("stop", 0, second);
  check_refused(Status::kLaunchFailure, "", [&] { device.synchronize(second); });
  REQUIRE(seen.launches.size() == 2);
  CHECK(seen.launches[0].result.outcome == exec::Outcome::kAborted);
  CHECK(seen.launches[1].result.outcome == exec::Outcome::kTrap);

  device.reset();
  run("increment", device.allocate(4));
  CHECK(seen.launches.size() == 3);
}

TEST_CASE("a fault without a clock ends the timed kernels too") {
  Options options = narrow_gpu();
  options.kernel_pattern = "busy";
  StreamRig rig(options);
  rig.delay(rig.first);
  rig.submit("stop", 0, rig.first);
  rig.busy(rig.second, 1, 1'000'000);
  check_refused(Status::kLaunchFailure, "", [&] { rig.device.synchronize(); });
  REQUIRE(rig.seen.launches.size() == 2);
  CHECK(rig.seen.launches[1].result.outcome == exec::Outcome::kAborted);
}

TEST_CASE_FIXTURE(StreamRig, "a later host function does not hold up a wait for earlier work") {
  bool called = false;
  busy(first);
  device.call_on_host([&](Status) { called = true; }, second);
  device.synchronize(first);
  CHECK_FALSE(called);
  device.synchronize();
  CHECK(called);
}

TEST_CASE_FIXTURE(StreamRig, "a kernel may wait for one that another host thread launches") {
  const uint64_t shared = device.allocate(8, MemoryKind::kPinned);
  submit("consume", shared, first);
  std::promise<void> called;
  const std::jthread other([&] {
    device.free_bytes();
    called.set_value();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    submit("increment", shared, second);
  });
  called.get_future().wait();
  device.synchronize(first);
  CHECK(at(shared + 4) == 1);
}

TEST_CASE("a loop of launches is bound by the host or by the GPU, whichever is slower") {
  Options options = narrow_gpu();
  options.gpu.host.launch_ns = 2500;
  StreamRig rig(options);
  for (const uint64_t cycles : {1, 1, 1, 10'000, 10'000}) rig.busy(rig.first, 1, cycles);
  const auto& launches = rig.finished();
  CHECK(launches.at(2).start_ns - launches.at(1).start_ns == Approx(2500).epsilon(0.001));
  CHECK(launches.at(4).start_ns - launches.at(3).end_ns == Approx(1060).epsilon(0.001));
}

TEST_CASE("recording an event takes time in its stream, and waiting for one takes none") {
  Options options = narrow_gpu();
  options.gpu.launch.event_ns = 700;
  StreamRig rig(options);
  const EventId start = rig.mark(rig.first);
  rig.device.wait_for(start, rig.second);
  CHECK(rig.device.elapsed_ns(start, rig.mark(rig.second)) == Approx(700));
}

}  // namespace
}  // namespace warpwise::device
