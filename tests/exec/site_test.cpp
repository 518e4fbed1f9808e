// One load and one store in a loop, whose addresses keep their pattern, move, or change it.
#include <array>
#include <cstring>
#include <set>

#include "support/checks.h"
#include "support/random.h"

namespace warpwise::test {
namespace {

constexpr uint32_t kMemoryBytes = 8192;
constexpr uint32_t kRounds = 60;

struct Form {
  uint32_t bytes;
  std::string_view type;
  std::string_view stored;
  std::string_view loaded;
};

constexpr auto kForms = std::to_array<Form>({
    {1, "u8", "%r10", "%r20"},
    {2, "u16", "%r10", "%r20"},
    {4, "u32", "%r10", "%r20"},
    {8, "v2.u32", "{%r10, %r11}", "{%r20, %r21}"},
    {16, "v4.u32", "{%r10, %r11, %r12, %r13}", "{%r20, %r21, %r22, %r23}"},
    {8, "u64", "%rd10", "%rd20"},
    {16, "v2.u64", "{%rd10, %rd11}", "{%rd20, %rd21}"},
});

/// What one lane does in one round.
struct Order {
  uint32_t store_at;
  uint32_t load_at;
  uint32_t runs;
  uint32_t unused;
  std::array<uint32_t, 4> data;
};
using Result = std::array<uint32_t, 4>;

std::string loop_over_orders(const Form& form, bool shared) {
  const auto address = [&](std::string_view offset) {
    return shared ? text("mov.u32 %r5, tile; add.u32 %r5, %r5, {};", offset)
                  : text("mad.wide.u32 %rd5, {}, 1, %a2;", offset);
  };
  const std::string_view space = shared ? "shared" : "global";
  const std::string_view at = shared ? "%r5" : "%rd5";
  const std::string_view unpack = form.loaded.find("%rd") != std::string_view::npos
                                      ? "mov.b64 {%r20, %r21}, %rd20; mov.b64 {%r22, %r23}, %rd21;"
                                      : "";
  return text(R"(.shared .align 128 .b8 tile[{}]; mov.u32 %r0, %t;
      again: mad.wide.u32 %rd1, %r0, 32, %a0; ld.global.v4.u32 {{%r1, %r2, %r3, %r4}}, [%rd1];
      ld.global.v4.u32 {{%r10, %r11, %r12, %r13}}, [%rd1+16]; setp.ne.u32 %p1, %r3, 0;
      mov.b64 %rd10, {{%r10, %r11}}; mov.b64 %rd11, {{%r12, %r13}}; mov.u64 %rd20, 0; mov.u64 %rd21, 0;
      mov.u32 %r20, 0; mov.u32 %r21, 0; mov.u32 %r22, 0; mov.u32 %r23, 0;
      {} @%p1 st.{}.{} [{}], {}; bar.warp.sync -1;
      {} @%p1 ld.{}.{} {}, [{}]; {} bar.warp.sync -1;
      mad.wide.u32 %rd2, %r0, 16, %a1; st.global.v4.u32 [%rd2], {{%r20, %r21, %r22, %r23}};
      add.u32 %r0, %r0, 32; setp.lt.u32 %p2, %r0, {}; @%p2 bra again;)",
              kMemoryBytes, address("%r1"), space, form.type, at, form.stored, address("%r2"),
              space, form.type, form.loaded, at, unpack, kRounds * kWarpSize);
}

/// Rows of lanes with a stride within and a pitch between them, some with noise.
std::array<uint32_t, kWarpSize> random_pattern(Random& random) {
  const uint32_t width = random.pick({4U, 8U, 16U, 32U});
  const uint32_t stride = random.pick({0U, 1U, 1U, 1U, 2U, 3U});
  const uint32_t pitch = random.pick({0U, 1U, 16U, 33U});
  const uint32_t noise = random.pick({1U, 1U, 1U, 4U, 64U});
  std::array<uint32_t, kWarpSize> places{};
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    places[lane] = lane / width * pitch + lane % width * stride + random.below(noise);
  }
  return places;
}

std::vector<Order> random_orders(Random& random, uint32_t bytes) {
  std::vector<Order> orders;
  std::array<uint32_t, kWarpSize> stores{};
  std::array<uint32_t, kWarpSize> loads{};
  LaneMask lanes = kAllLanes;
  for (uint32_t round = 0; round < kRounds; ++round) {
    if (random.one_in(3)) stores = random_pattern(random);
    if (random.one_in(3)) loads = random_pattern(random);
    if (random.one_in(4)) lanes = random.one_in(2) ? kAllLanes : random.lanes();
    if (random.one_in(8)) ++loads[random.below(kWarpSize)];
    const uint32_t shift = random.pick({0U, 0U, 1U, 32U, 35U, 64U});
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      orders.push_back({(stores[lane] + shift) * bytes,
                        (loads[lane] + shift) * bytes,
                        lanes >> lane & 1,
                        0,
                        {random.word(), random.word(), random.word(), random.word()}});
    }
  }
  return orders;
}

struct Expected {
  std::vector<Result> results;
  uint64_t sectors = 0;
  uint64_t conflicts = 0;  // Of accesses no wider than a word.

  void count(std::span<const Order> round, uint32_t Order::*at) {
    std::set<uint32_t> touched;
    std::array<std::set<uint32_t>, 32> banks;
    size_t deepest = 1;
    for (const Order& order : round) {
      if (order.runs == 0) continue;
      touched.insert(order.*at / 32);
      std::set<uint32_t>& bank = banks[order.*at / 4 % 32];
      bank.insert(order.*at / 4);
      deepest = std::max(deepest, bank.size());
    }
    sectors += touched.size();
    conflicts += deepest - 1;
  }
};

Expected follow(const std::vector<Order>& orders, uint32_t bytes) {
  Expected expected;
  std::vector<std::byte> memory(kMemoryBytes);
  for (size_t first = 0; first < orders.size(); first += kWarpSize) {
    const std::span round(&orders[first], kWarpSize);
    for (const Order& order : round) {
      if (order.runs != 0) std::memcpy(&memory[order.store_at], order.data.data(), bytes);
    }
    for (const Order& order : round) {
      Result& result = expected.results.emplace_back();
      if (order.runs != 0) std::memcpy(result.data(), &memory[order.load_at], bytes);
    }
    expected.count(round, &Order::store_at);
    expected.count(round, &Order::load_at);
  }
  return expected;
}

TEST_CASE("data and counts are right whatever pattern an access had before") {
  constexpr uint64_t kOtherSectors = uint64_t{kRounds} * (32 + 32 + 16);
  Random random(11);
  on_each(all_setups(), [&](Simulator& simulator) {
    for (const Form& form : kForms) {
      for (const bool shared : {false, true}) {
        INFO(text("{} in {} memory", form.type, shared ? "shared" : "global"));
        const std::vector<Order> orders = random_orders(random, form.bytes);
        const Expected expected = follow(orders, form.bytes);
        const auto results = simulator.buffer<Result>(orders.size());
        const Run run = simulator.run(loop_over_orders(form, shared), {},
                                      {simulator.buffer_of(orders).address(), results.address(),
                                       simulator.buffer<char>(kMemoryBytes).address()});
        require_completed(run);
        CHECK((results.contents() == expected.results));
        CHECK(run.counts.global_sectors == kOtherSectors + (shared ? 0 : expected.sectors));
        if (shared && form.bytes <= 4)
          CHECK(run.counts.shared_bank_conflicts == expected.conflicts);
      }
    }
  });
}

TEST_CASE("an access that keeps its pattern still faults when it goes wrong") {
  const auto stepping = [](std::string_view load, unsigned step) {
    return text(R"(.shared .align 128 .b8 tile[256]; mov.u32 %r1, tile; mad.lo.u32 %r1, %t, 4, %r1;
        mad.wide.u32 %rd1, %t, 4, %a0; again: {}; add.u32 %r1, %r1, {}; add.u64 %rd1, %rd1, {};
        setp.eq.u32 %p1, %r2, 0; @%p1 bra again;)",
                load, step, step);
  };
  for (const std::string_view load : {"ld.shared.u32 %r2, [%r1]", "ld.global.u32 %r2, [%rd1]"}) {
    check_stops(stepping(load, 96), {}, exec::Outcome::kIllegalAddress, {"reads 4 bytes"});
    check_stops(stepping(load, 34), {}, exec::Outcome::kMisalignedAddress, {"multiple of 4"});
  }
}

TEST_CASE("a long stretch runs and counts each operation once, round one that takes the long way") {
  constexpr uint32_t kLength = 700;
  std::string body = ".shared .b32 word; cvta.shared.u64 %rd1, word; mov.u32 %r0, %t;";
  for (uint32_t index = 0; index < kLength; ++index) {
    body += index == 300 ? "ld.u32 %r1, [%rd1]; add.u32 %r0, %r0, %r1;" : "";
    body += "mad.lo.u32 %r0, %r0, %r0, %t;";
  }
  std::vector<exec::Counts> counts;
  on_each(both_modes(), [&](Simulator& simulator) {
    check_threads(simulator, body, {}, [](uint32_t thread) {
      uint32_t value = thread;
      for (uint32_t index = 0; index < kLength; ++index) value = value * value + thread;
      return value;
    });
    counts.push_back(
        simulator.run(body + "st.global.u32 [%a0], %r0;", {}, {simulator.buffer(1).address()})
            .counts);
  });
  CHECK(counts.front().warp_instructions > kLength);
  CHECK((counts.front() == counts.back()));
}

}  // namespace
}  // namespace warpwise::test
