// Shuffles, votes, matches and reductions, against the rules of the PTX manual.
#include <array>
#include <functional>
#include <optional>

#include "support/checks.h"
#include "support/random.h"

namespace warpwise::test {
namespace {

struct Lane {
  uint32_t a;
  uint32_t b;
  uint32_t c;
  LaneMask members;  // 0 for a lane that takes no part.
  uint32_t place;    // Which of two copies of the instruction it runs. 2 to exit before either.
  uint32_t value = 0;
  uint32_t predicate = 0;
  uint32_t padding = 0;
};
using Lanes = std::vector<Lane>;

/// What a lane gets. The manual leaves some of it open.
struct Answer {
  std::optional<uint32_t> value{};
  std::optional<bool> predicate{};
};

/// `group` is the lane's members that have not exited.
using Rule = std::function<Answer(const Lanes& lanes, unsigned lane, LaneMask group)>;

/// The instruction reads %r1 to %r3 (a to c), %rd1 (a and b), %p1 (a is odd) and %r4 (members).
/// It writes %r1 and %p1, over its own sources.
std::string kernel_around(std::string_view instruction) {
  return text(R"(mad.wide.u32 %rd9, %t, 32, %a0; ld.v4.u32 {{%r1, %r2, %r3, %r4}}, [%rd9];
                 ld.u32 %r5, [%rd9+16]; setp.eq.u32 %p2, %r5, 2; @%p2 exit;
                 mov.b64 %rd1, {{%r1, %r2}}; and.b32 %r6, %r1, 1; setp.ne.u32 %p1, %r6, 0;
                 setp.eq.u32 %p2, %r4, 0; @%p2 bra done; setp.eq.u32 %p2, %r5, 1; @%p2 bra second;
                 {0}; bra done;
         second: {0};
           done: selp.u32 %r6, 1, 0, %p1; st.u32 [%rd9+20], %r1; st.u32 [%rd9+24], %r6;)",
              instruction);
}

Lanes random_lanes(Random& random) {
  const LaneMask first = random.lanes();
  const LaneMask second = random.lanes() & ~first;
  const bool two_places = random.one_in(2);
  const bool exits = random.one_in(3);
  const bool uniform = random.one_in(2);
  const uint32_t variety = random.pick({1U, 2U, 4U, 1U << 30});
  const uint32_t base = random.word();
  // How CUDA encodes a shuffle's width, or any bits at all.
  const uint32_t width = (32 - (1U << random.below(6))) << 8 | random.pick({0U, 31U});
  const uint32_t distance = random.below(40);
  Lanes lanes;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const LaneMask bit = lane_bit(lane);
    lanes.push_back({.a = base + random.below(variety) * 0x60000001,
                     .b = uniform ? distance : random.below(2) * random.word(),
                     .c = uniform ? width : random.word(),
                     .members = (first & bit) != 0 ? first : ((second & bit) != 0 ? second : 0),
                     .place = exits && random.one_in(4) ? 2 : random.below(two_places ? 2 : 1)});
  }
  return lanes;
}

void check_lanes(const Lanes& before, std::span<const Lane> after, const Rule& rule) {
  LaneMask live = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    if (before[lane].place != 2) live |= lane_bit(lane);
  }
  std::string wrong;
  for (const unsigned lane : SetBits(live)) {
    const Lane& got = after[lane];
    const Answer answer =
        got.members != 0 ? rule(before, lane, got.members & live) : Answer{got.a, got.a % 2 != 0};
    if (got.value != answer.value.value_or(got.value) ||
        (got.predicate != 0) != answer.predicate.value_or(got.predicate != 0)) {
      wrong += text(" lane {} of {:#x}", lane, got.members);
    }
  }
  REQUIRE(wrong == "");
}

void check_rules(const std::vector<std::pair<std::string, Rule>>& rules) {
  Random random(5);
  on_each(all_setups(), [&](Simulator& simulator) {
    for (const auto& each : rules) {
      INFO(each.first);
      const auto program = simulator.load(kernel_around(each.first));
      for (int trial = 0; trial < 60; ++trial) {
        const Lanes before = random_lanes(random);
        const auto after = simulator.buffer_of(before);
        require_completed(simulator.run(program, {}, {after.address()}));
        check_lanes(before, after, each.second);
      }
    }
  });
}

LaneMask those(const Lanes& lanes, LaneMask group, const std::function<bool(const Lane&)>& test) {
  LaneMask found = 0;
  for (const unsigned lane : SetBits(group)) found |= test(lanes[lane]) ? lane_bit(lane) : 0;
  return found;
}

std::pair<std::string, Rule> shuffle(std::string_view mode) {
  return {text("shfl.sync.{}.b32 %r1|%p1, %r1, %r2, %r3, %r4", mode),
          [=](const Lanes& lanes, unsigned lane, LaneMask group) {
            const int self = static_cast<int>(lane);
            const int step = static_cast<int>(lanes[lane].b % 32);
            const int segment = static_cast<int>(lanes[lane].c >> 8) & 31;
            const int last = (self & segment) | (static_cast<int>(lanes[lane].c % 32) & ~segment);
            int from = (self & segment) | (step & ~segment);
            if (mode == "up") from = self - step;
            if (mode == "down") from = self + step;
            if (mode == "bfly") from = self ^ step;
            const bool in_range = mode == "up" ? from >= last : from <= last;
            if (!in_range) from = self;
            Answer answer{.predicate = in_range};
            if ((group >> from & 1) != 0) answer.value = lanes[from].a;
            return answer;
          }};
}

TEST_CASE("shuffles") {
  check_rules({shuffle("up"), shuffle("down"), shuffle("bfly"), shuffle("idx")});
}

TEST_CASE("votes") {
  const auto vote = [](std::string_view operands, Answer (*answer)(LaneMask odd, LaneMask group)) {
    const Rule rule = [=](const Lanes& lanes, unsigned /*lane*/, LaneMask group) {
      return answer(those(lanes, group, [](const Lane& each) { return each.a % 2 != 0; }), group);
    };
    return std::pair{text("vote.sync.{}, %r4", operands), rule};
  };
  check_rules({
      vote("all.pred %p1, %p1",
           [](auto odd, auto group) {
             return Answer{{}, odd == group};
           }),
      vote("any.pred %p1, %p1",
           [](auto odd, auto) {
             return Answer{{}, odd != 0};
           }),
      vote("uni.pred %p1, %p1",
           [](auto odd, auto group) {
             return Answer{{}, odd == 0 || odd == group};
           }),
      vote("ballot.b32 %r1, %p1", [](auto odd, auto) { return Answer{odd}; }),
      vote("ballot.b32 %r1, !%p1", [](auto odd, auto group) { return Answer{group & ~odd}; }),
  });
}

TEST_CASE("matches") {
  const auto match = [](bool all, bool wide) -> Rule {
    return [=](const Lanes& lanes, unsigned lane, LaneMask group) {
      const LaneMask same = those(lanes, group, [&](const Lane& other) {
        return other.a == lanes[lane].a && (!wide || other.b == lanes[lane].b);
      });
      return all ? Answer{same == group ? group : 0, same == group} : Answer{same};
    };
  };
  check_rules({{"match.any.sync.b32 %r1, %r1, %r4", match(false, false)},
               {"match.any.sync.b64 %r1, %rd1, %r4", match(false, true)},
               {"match.all.sync.b32 %r1|%p1, %r1, %r4", match(true, false)},
               {"match.all.sync.b64 %r1|%p1, %rd1, %r4", match(true, true)}});
}

TEST_CASE("reductions") {
  const auto redux = [](std::string_view name, auto start, auto combine) {
    const Rule rule = [=](const Lanes& lanes, unsigned /*lane*/, LaneMask group) {
      auto total = start;
      for (const unsigned lane : SetBits(group)) {
        total = combine(total, static_cast<decltype(start)>(lanes[lane].a));
      }
      return Answer{static_cast<uint32_t>(total)};
    };
    return std::pair{text("redux.sync.{} %r1, %r1, %r4", name), rule};
  };
  check_rules({redux("add.s32", 0U, std::plus()), redux("and.b32", ~0U, std::bit_and()),
               redux("or.b32", 0U, std::bit_or()), redux("xor.b32", 0U, std::bit_xor()),
               redux("min.u32", ~0U, std::ranges::min), redux("max.u32", 0U, std::ranges::max),
               redux("min.s32", INT32_MAX, std::ranges::min),
               redux("max.s32", INT32_MIN, std::ranges::max)});
}

TEST_CASE("an election tells every member which one won") {
  check_rules({{"elect.sync %r1|%p1, %r4", [](const Lanes&, unsigned lane, LaneMask group) {
                  return Answer{lowest_bit(group), lane == lowest_bit(group)};
                }}});
}

TEST_CASE("a shuffle from a lane that is not there gives zero, whatever ran before") {
  check_threads(
      R"(add.u32 %r1, %t, 100; setp.ge.u32 %p1, %t, 20; @%p1 mov.u32 %r0, 0; @%p1 bra done;
                   shfl.sync.down.b32 %r0, %r1, 8, 31, 0xFFFFF; done:)",
      {}, [](uint32_t t) { return t < 12 ? t + 108 : 0; });
}

TEST_CASE("a full mask does not wait for lanes that the block lacks, or that exit later") {
  check_threads("redux.sync.add.u32 %r0, 1, -1;", {.block = {40}},
                [](uint32_t t) { return t < 32 ? 32 : 8; });
  check_threads(R"(setp.lt.u32 %p1, %t, 5; @!%p1 bra leave; vote.sync.ballot.b32 %r0, %p1, -1;
                   bra done; leave: st.u32 [%a1], 1; exit; done:)",
                {}, [](uint32_t t) { return t < 5 ? 31 : 0; });
}

TEST_CASE("bar.warp.sync orders memory between the two sides of a branch") {
  check_threads(R"(.shared .b32 word; setp.eq.u32 %p1, %t, 31; @%p1 bra writer;
                   bar.warp.sync -1; ld.shared.u32 %r0, [word]; bra done;
           writer: st.shared.u32 [word], 7; bar.warp.sync -1; mov.u32 %r0, 7; done:)",
                {}, [](uint32_t) { return 7; });
}

TEST_CASE("activemask, and the forms without .sync, see the lanes that pass the guard") {
  const auto expected = [](uint32_t t) { return t < 12 ? 0xFFF : 0; };
  const std::string start = "mov.u32 %r0, 0; setp.lt.u32 %p1, %t, 12;";
  check_threads(start + "@%p1 activemask.b32 %r0;", {}, expected);
  check_threads(start + "@%p1 vote.ballot.b32 %r0, %p1;", {}, expected);
}

}  // namespace
}  // namespace warpwise::test
