#include <atomic>
#include <future>
#include <thread>

#include "device/rig.h"
#include "device/work_queue.h"

namespace warpwise::device {
namespace {

using doctest::Approx;

constexpr uint64_t kCopyBytes = 5'500'000;
constexpr double kCopyNs = 2000 + 100'000;  // The h100's overhead, and 55 GB/s.

std::string handshake_text() {
  return increment_text() + kernel_text("answer", R"(
    again: ld.volatile.global.u32 %r0, [%p];
    setp.eq.u32 %q, %r0, 0;
    @%q bra again;
    st.volatile.global.u32 [%p+4], %r0;)");
}

Host eager_host() {
  Host host;
  host.watchdog_delay = std::chrono::milliseconds(1);
  return host;
}

std::atomic_ref<uint32_t> shared_word(uint64_t address) { return std::atomic_ref(at(address)); }

void spin_until_set(uint64_t address) {
  while (shared_word(address) == 0) std::this_thread::yield();
}

struct CopyRig : Rig {
  void upload(StreamId stream) { device.copy({{on_device}, {pinned}, {kCopyBytes}}, stream); }
  void download(StreamId stream) { device.copy({{pinned}, {on_device}, {kCopyBytes}}, stream); }
  double now_in(StreamId stream) { return device.elapsed_ns(start, mark(stream)); }

  uint64_t on_device = device.allocate(kCopyBytes);
  uint64_t pinned = device.allocate(kCopyBytes, MemoryKind::kPinned);
  StreamId first = device.create_stream();
  StreamId second = device.create_stream();
  EventId start = mark();
};

TEST_CASE("work runs only when it is waited for, or when the queue is full") {
  Rig rig;
  const uint64_t counter = rig.device.allocate(4);
  const StreamId stream = rig.device.create_stream();
  rig.submit("increment", counter, stream);
  const EventId first = rig.mark(stream);
  rig.submit("increment", counter, stream);
  rig.device.destroy_stream(stream);
  CHECK(at(counter) == 0);
  rig.device.synchronize(first);
  CHECK(at(counter) == 1);
  for (size_t count = 0; count < WorkQueue::kMaxLength; ++count) rig.submit("increment", counter);
  CHECK(at(counter) == 2);
  CHECK(rig.seen.deterministic);
}

TEST_CASE_FIXTURE(CopyRig, "copies in one direction take turns") {
  upload(first);
  upload(second);
  CHECK(now_in(first) == Approx(kCopyNs));
  CHECK(now_in(second) == Approx(2 * kCopyNs));
}

TEST_CASE_FIXTURE(CopyRig, "copies in opposite directions overlap, unless something orders them") {
  upload(first);
  double expected = 2 * kCopyNs;
  SUBCASE("nothing") { expected = kCopyNs; }
  SUBCASE("an event") { device.wait_for(mark(first), second); }
  SUBCASE("the legacy stream") { mark(StreamId::kLegacy); }
  SUBCASE("the host") { device.synchronize(first); }
  SUBCASE("the legacy stream, which a non-blocking one ignores") {
    second = device.create_stream({.non_blocking = true});
    mark(StreamId::kLegacy);
    expected = kCopyNs;
  }
  download(second);
  CHECK(now_in(second) == Approx(expected));
}

TEST_CASE("events around a kernel give its cycles and the launch overhead") {
  Rig rig(increment_text(), small_gpu(Mode::kTiming));
  const EventId start = rig.mark();
  rig.submit("increment", rig.device.allocate(4));
  const double elapsed = rig.device.elapsed_ns(start, rig.mark());
  const auto cycles = static_cast<double>(rig.seen.launches.at(0).result.timing.value().cycles);
  CHECK(elapsed == Approx(1060 + cycles / 1.98));
}

TEST_CASE("without a clock, more work still takes more time") {
  Rig rig;
  const uint64_t counter = rig.device.allocate(4);
  const auto time_of = [&](uint32_t blocks) {
    const EventId start = rig.mark();
    rig.device.submit(rig.prepare("increment", counter, {{blocks}, {256}}));
    return rig.device.elapsed_ns(start, rig.mark());
  };
  const double small = time_of(1);
  CHECK(small > 1060);
  CHECK(time_of(200) > small);
  CHECK(time_of(1) == Approx(small));
}

TEST_CASE_FIXTURE(CopyRig, "polling lets time pass, and adds none") {
  upload(first);
  CHECK(device.query(second));
  int polls = 1;
  while (!device.query(first)) ++polls;
  CHECK(polls == 4);  // 10, 20, 40 and 80 microseconds.
  CHECK(now_in(second) == Approx(kCopyNs));
  CHECK(seen.deterministic);
}

TEST_CASE("stale and unsuitable handles are refused") {
  Rig rig;
  Device& device = rig.device;
  const StreamId stream = device.create_stream();
  const EventId recorded = rig.mark();
  const EventId untimed = device.create_event(false);
  check_refused(Status::kInvalidHandle, "never recorded",
                [&] { device.elapsed_ns(recorded, untimed); });
  device.record(untimed);
  check_refused(Status::kInvalidHandle, "without timing",
                [&] { device.elapsed_ns(recorded, untimed); });
  check_refused(Status::kInvalidHandle, "default",
                [&] { device.destroy_stream(StreamId::kLegacy); });
  device.reset();
  device.create_stream();
  check_refused(Status::kInvalidHandle, "destroyed", [&] { device.synchronize(stream); });
  check_refused(Status::kInvalidHandle, "destroyed", [&] { device.query(recorded); });
}

TEST_CASE("a host function runs in its turn, and may not call the device") {
  Rig rig;
  const uint64_t counter = rig.device.allocate(4);
  uint32_t seen = 0;
  rig.submit("increment", counter);
  rig.device.call_on_host(
      [&](Status) {
        seen = at(counter);
        check_refused(Status::kNotPermitted, "may not", [&] { rig.device.synchronize(); });
      },
      StreamId::kLegacy);
  rig.run("increment", counter);
  CHECK(seen == 1);
}

TEST_CASE("the watchdog runs work for a host that waits without a call") {
  Rig rig(handshake_text(), small_gpu(), eager_host());
  SUBCASE("on memory") {
    const uint64_t flag = rig.device.allocate(4, MemoryKind::kManaged);
    rig.submit("increment", flag);
    spin_until_set(flag);
  }
  SUBCASE("on a host function") {
    const auto called = std::make_shared<std::promise<void>>();
    std::future<void> waiting = called->get_future();
    rig.device.call_on_host([called](Status) { called->set_value(); }, StreamId::kLegacy);
    waiting.wait();
  }
  rig.device.synchronize();
  CHECK_FALSE(rig.seen.deterministic);
}

TEST_CASE("a kernel may wait for a host that polls it first") {
  for (const Mode mode : {Mode::kFunctional, Mode::kTiming}) {
    Rig rig(handshake_text(), small_gpu(mode));
    const uint64_t flags = rig.device.allocate(8, MemoryKind::kPinned);
    rig.submit("answer", flags);
    CHECK_FALSE(rig.device.query(StreamId::kLegacy));
    rig.mark();
    shared_word(flags) = 9;
    rig.device.synchronize();
    CHECK(at(flags + 4) == 9);
    // It stands still between the calls.
    CHECK(rig.seen.deterministic);
  }
}

TEST_CASE("a timed kernel that is left waiting for the host goes on without a call") {
  Rig rig(handshake_text(), small_gpu(Mode::kTiming), eager_host());
  const uint64_t flags = rig.device.allocate(8, MemoryKind::kPinned);
  rig.submit("answer", flags);
  for (int poll = 0; poll < 20; ++poll) CHECK_FALSE(rig.device.query(StreamId::kLegacy));
  SUBCASE("the host writes") { shared_word(flags) = 1; }
  SUBCASE("the host launches") {
    rig.submit("increment", flags, rig.device.create_stream({.non_blocking = true}));
  }
  spin_until_set(flags + 4);
  rig.device.synchronize();
  CHECK_FALSE(rig.seen.deterministic);
}

TEST_CASE("a kernel may wait for a thread that never calls the device") {
  Rig rig(handshake_text());
  const uint64_t flags = rig.device.allocate(8, MemoryKind::kPinned);
  const std::jthread stranger([&](const std::stop_token& stop) {
    // That is lost when the kernel is first found to be stuck.
    while (rig.seen.deterministic && !stop.stop_requested()) std::this_thread::yield();
    shared_word(flags) = 9;
    while (!stop.stop_requested()) std::this_thread::yield();
  });
  rig.run("answer", flags);
  CHECK(at(flags + 4) == 9);
}

TEST_CASE("a kernel that waits for a host that waits for it is a deadlock") {
  int polls = 0;
  SUBCASE("run by the host") {}
  SUBCASE("run by the watchdog") { polls = 20; }
  for (const Mode mode : {Mode::kFunctional, Mode::kTiming}) {
    Rig rig(handshake_text(), small_gpu(mode));
    rig.submit("answer", rig.device.allocate(8, MemoryKind::kPinned));
    for (int poll = 0; poll < polls; ++poll) CHECK_FALSE(rig.device.query(StreamId::kLegacy));
    CHECK_THROWS_AS(rig.device.synchronize(), Error);
    CHECK(rig.seen.launches.at(0).result.outcome == exec::Outcome::kDeadlock);
  }
}

TEST_CASE("a failure on the watchdog reaches a host that makes no call") {
  std::promise<std::string> failure;
  Host host = eager_host();
  host.on_failure = [&](std::string_view message) { failure.set_value(std::string(message)); };
  Options options = small_gpu();
  options.max_cycles = 1000;
  Rig rig(kernel_text("endless", "again: red.global.add.u32 [%p], 1; bra again;"), options, host);
  rig.submit("endless", rig.device.allocate(4, MemoryKind::kManaged));
  const std::string message = failure.get_future().get();
  CHECK(testing::error_of([&] { rig.device.synchronize(); }) == message);
}

TEST_CASE("several host threads can share a device") {
  constexpr uint32_t kRounds = 25;
  Rig rig;
  const uint64_t total = rig.device.allocate(4);
  std::atomic<uint32_t> correct = 0;
  const auto work = [&] {
    for (uint32_t round = 0; round < kRounds; ++round) {
      const uint64_t own = rig.device.allocate(4);
      uint32_t result = 0;
      rig.device.fill({{own}, {4}, 0}, StreamId::kPerThread);
      rig.submit("increment", own, StreamId::kPerThread);
      rig.submit("increment", total, StreamId::kPerThread);
      rig.device.copy({{address_of(&result)}, {own}, {4}}, StreamId::kPerThread);
      correct += result == 1 ? 1 : 0;
      rig.device.free(own);
    }
  };
  {
    const std::jthread one(work);
    const std::jthread two(work);
    work();
  }
  CHECK(correct == 3 * kRounds);
  CHECK(at(total) == 3 * kRounds);
  CHECK_FALSE(rig.seen.deterministic);
}

}  // namespace
}  // namespace warpwise::device
