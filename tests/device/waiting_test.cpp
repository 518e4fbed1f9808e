// Kernels that wait for other work: with and without a clock, on one device and on two.

#include <algorithm>
#include <future>
#include <thread>

#include "device/rig.h"

namespace warpwise::device {
namespace {

constexpr uint32_t kRounds = 50;

/// `consume` waits for `increment`, and `count_tries` too, but in a way that no proof can show.
/// `ping` and `pong` add 1 in turn.
std::string waiting_text() {
  const auto player = [](std::string_view name, int first) {
    return kernel_text(name, text(R"(
      mov.u32 %r1, {};
      again: ld.volatile.global.u32 %r0, [%p];
      setp.ne.u32 %q, %r0, %r1;
      @%q bra again;
      red.global.add.u32 [%p], 1;
      add.u32 %r1, %r1, 2;
      setp.lt.u32 %q, %r1, {};
      @%q bra again;)",
                                  first, 2 * kRounds));
  };
  const auto waiter = [](std::string_view name, std::string_view each_try) {
    return kernel_text(name, text(R"(
      again: {}
      ld.volatile.global.u32 %r0, [%p];
      setp.eq.u32 %q, %r0, 0;
      @%q bra again;
      st.volatile.global.u32 [%p+4], %r0;)",
                                  each_try));
  };
  return increment_text() + kernel_text("stop", "trap;") + player("ping", 0) + player("pong", 1) +
         waiter("consume", "") + waiter("count_tries", "red.global.add.u32 [%p+8], 1;");
}

struct Setting {
  const char* name;
  std::function<void(Options&)> apply;
};

const std::vector<Setting>& settings() {
  static const std::vector<Setting> all{
      {"timed", [](Options&) {}},
      {"functional", [](Options& options) { options.mode = Mode::kFunctional; }},
      {"only the first timed", [](Options& options) { options.launch_count = 1; }},
      {"all but the first timed", [](Options& options) { options.launch_skip = 1; }},
      {"stress",
       [](Options& options) {
         options.mode = Mode::kFunctional;
         options.stress_seed = 7;
       }},
  };
  return all;
}

/// Two streams, which are on two devices if there are two.
struct WaitingRig : Rig {
  explicit WaitingRig(const Options& options)
      : Rig(waiting_text(), options), other(device.peer(static_cast<int>(options.devices) - 1)) {
    if (&other != &device) other.set_peer_access(0, true);
  }

  void submit_second(const char* name) {
    const void* argument = &flags;
    other.submit(other.prepare({module, name}, {}, &argument), second);
  }

  Device& other;
  StreamId first = device.create_stream();
  StreamId second = other.create_stream();
  uint64_t flags = device.allocate(12);
};

void in_every_setting(const std::function<void(WaitingRig&)>& test) {
  for (const Setting& setting : settings()) {
    for (const uint32_t devices : {1, 2}) {
      INFO(text("{}, on {} devices", setting.name, devices));
      Options options = small_gpu(Mode::kTiming);
      options.devices = devices;
      setting.apply(options);
      WaitingRig rig(options);
      test(rig);
    }
  }
}

TEST_CASE("later work ends a kernel's wait, though the host waits only for the kernel") {
  std::function<void(WaitingRig&)> release;
  SUBCASE("a kernel") {
    release = [](WaitingRig& rig) { rig.submit_second("increment"); };
  }
  SUBCASE("a kernel that comes after a query") {
    release = [](WaitingRig& rig) {
      rig.device.allocate(4, MemoryKind::kManaged);  // The query then runs on the watchdog.
      CHECK_FALSE(rig.device.query(rig.first));
      rig.submit_second("increment");
    };
  }
  SUBCASE("a fill") {
    release = [](WaitingRig& rig) { rig.other.fill({{rig.flags}, {1}, 1}, rig.second); };
  }
  SUBCASE("a copy") {
    release = [](WaitingRig& rig) {
      const uint32_t one = 1;
      rig.other.copy({{rig.flags}, {address_of(&one)}, {4}}, rig.second);
    };
  }
  SUBCASE("a host function") {
    release = [](WaitingRig& rig) {
      rig.other.call_on_host([&rig](Status) { at(rig.flags) = 1; }, rig.second);
    };
  }
  in_every_setting([&](WaitingRig& rig) {
    rig.submit("consume", rig.flags, rig.first);
    release(rig);
    rig.device.synchronize(rig.first);
    CHECK(at(rig.flags + 4) == 1);
    CHECK(rig.seen.deterministic);
    CHECK(rig.seen.warnings.empty());
  });
}

TEST_CASE("two kernels can take many turns") {
  in_every_setting([](WaitingRig& rig) {
    rig.submit("ping", rig.flags, rig.first);
    rig.submit_second("pong");
    rig.other.synchronize(rig.second);
    rig.device.synchronize();
    CHECK(at(rig.flags) == 2 * kRounds);
    REQUIRE(rig.seen.launches.size() == 2);
    CHECK(rig.seen.launches[1].start_ns < rig.seen.launches[0].end_ns);
  });
}

TEST_CASE("a launch without a clock makes way even if its wait changes memory") {
  WaitingRig rig(small_gpu());
  rig.submit("count_tries", rig.flags, rig.first);
  rig.submit_second("increment");
  rig.device.synchronize();
  CHECK(at(rig.flags + 4) == 1);
  CHECK(rig.seen.launches.at(0).end_ns >= rig.seen.launches.at(1).end_ns);
}

TEST_CASE("kernels that all wait are a deadlock") {
  in_every_setting([](WaitingRig& rig) {
    rig.submit("consume", rig.flags, rig.first);
    rig.submit_second("consume");
    testing::check_contains(testing::error_of([&] { rig.device.synchronize(); }), "deadlock");
    REQUIRE(rig.seen.launches.size() == 2);
    CHECK(rig.seen.launches[0].failed() != rig.seen.launches[1].failed());
  });
}

TEST_CASE("a fault ends a launch that waits without a clock") {
  WaitingRig rig(small_gpu());
  rig.submit("consume", rig.flags, rig.first);
  rig.submit_second("stop");
  check_refused(Status::kLaunchFailure, "", [&] { rig.device.synchronize(); });
  const auto& launches = rig.seen.launches;
  const auto waiter = std::ranges::find(launches, "consume", &LaunchRecord::name);
  REQUIRE(waiter != launches.end());
  CHECK(waiter->result.outcome == exec::Outcome::kAborted);
}

TEST_CASE("a kernel may wait in device memory for what another thread has yet to launch") {
  in_every_setting([](WaitingRig& rig) {
    rig.submit("consume", rig.flags, rig.first);
    std::promise<void> called;
    const std::jthread thread([&] {
      rig.other.free_bytes();
      called.set_value();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      // This one needs running work to pause.
      std::array<char, 64> registered{};
      rig.other.register_host(address_of(registered.data()), registered.size());
      rig.submit_second("increment");
      rig.other.unregister_host(address_of(registered.data()));
    });
    called.get_future().wait();
    rig.device.synchronize(rig.first);
    CHECK(at(rig.flags + 4) == 1);
  });
}

TEST_CASE("a thread does not inherit the default stream of one that has ended") {
  Rig rig;
  std::array<uint64_t, 2> serials{};
  for (uint64_t& serial : serials) {
    std::thread([&] { serial = rig.device.stream_serial(StreamId::kPerThread); }).join();
  }
  CHECK(serials[0] != serials[1]);
}

}  // namespace
}  // namespace warpwise::device
