#include "device/rig.h"

namespace warpwise::device {
namespace {

using doctest::Approx;

Options two_gpus(Mode mode) {
  Options options = small_gpu(mode);
  options.devices = 2;
  return options;
}

/// `walk` has each thread add to a word of its own, many times.
std::string walking_text() {
  return increment_text() + kernel_text("walk", R"(
    mov.u32 %r0, %tid.x;
    mad.wide.u32 %d0, %r0, 128, %p;
    mov.u32 %r1, 0;
    again: atom.global.add.u32 %r2, [%d0], 1;
    add.u32 %r1, %r1, 1;
    setp.lt.u32 %q, %r2, 40;
    @%q bra again;)");
}

struct PairRig : Rig {
  explicit PairRig(Mode mode = Mode::kTiming) : Rig(walking_text(), two_gpus(mode)) {}

  void launch_on(Device& where, const char* name, uint64_t pointer, uint32_t threads = 1) {
    const void* argument = &pointer;
    where.submit(where.prepare({module, name}, {{1}, {threads}}, &argument));
  }

  Device& other = device.peer(1);
};

TEST_CASE_FIXTURE(PairRig, "two devices run at once, each as fast as one alone") {
  Rig alone(walking_text(), small_gpu(Mode::kTiming));
  alone.device.submit(alone.prepare("walk", alone.device.allocate(1 << 15), {{1}, {256}}));
  alone.device.synchronize();
  const LaunchRecord& expected = alone.seen.launches.at(0);

  for (Device* each : {&device, &other}) launch_on(*each, "walk", each->allocate(1 << 15), 256);
  device.synchronize();
  other.synchronize();
  for (const uint32_t number : {0, 1}) {
    CHECK(seen.launches.at(number).device == number);
    CHECK(seen.launches[number].start_ns == expected.start_ns);
    CHECK(seen.launches[number].end_ns == expected.end_ns);
  }
}

TEST_CASE_FIXTURE(PairRig, "an event orders the work of two devices on one clock") {
  launch_on(device, "walk", device.allocate(1 << 15), 256);
  other.wait_for(mark(), StreamId::kLegacy);
  launch_on(other, "increment", other.allocate(4));
  other.synchronize();
  CHECK(seen.launches.at(1).start_ns - seen.launches.at(0).end_ns == Approx(1060).epsilon(0.001));
}

TEST_CASE_FIXTURE(PairRig,
                  "a copy between devices crosses the link once with peer access, else twice") {
  constexpr uint64_t kBytes = 550'000;  // 10 microseconds, and 2 of overhead.
  const Copy copy{{other.allocate(kBytes)}, {device.allocate(kBytes)}, {kBytes}};
  const auto time_copy = [&] {
    const EventId start = mark();
    device.copy(copy);
    return device.elapsed_ns(start, mark());
  };
  CHECK(time_copy() == Approx(24'000));
  device.set_peer_access(1, true);
  CHECK(time_copy() == Approx(12'000));
}

TEST_CASE("a kernel faults on a peer's memory without access, and only its own device fails") {
  for (const Mode mode : {Mode::kFunctional, Mode::kTiming}) {
    PairRig rig(mode);
    const uint64_t word = rig.device.allocate(4);
    rig.device.set_peer_access(1, true);  // The other way.
    rig.launch_on(rig.other, "increment", word);
    check_refused(Status::kIllegalAddress, "", [&] { rig.other.synchronize(); });
    testing::check_contains(rig.seen.launches.at(0).result.message, "cudaDeviceEnablePeerAccess");
    rig.run("increment", word);

    rig.other.reset();
    rig.other.set_peer_access(0, true);
    rig.launch_on(rig.other, "increment", word);
    rig.other.synchronize();
    CHECK(at(word) == 2);
  }
}

TEST_CASE_FIXTURE(PairRig, "each device has its own capacity") {
  const uint64_t all = device.free_bytes();
  const uint64_t taken = device.allocate(all);
  CHECK(other.free_bytes() == all);
  other.free(taken);
  CHECK(device.free_bytes() == all);
}

}  // namespace
}  // namespace warpwise::device
