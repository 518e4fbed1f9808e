#include "tune/reconverger.h"

#include "device/rig.h"
#include "ptx/names.h"

namespace warpwise::tune {
namespace {

using device::at;
using device::LaunchShape;
using device::Mode;
using device::TuningRecord;
using testing::check_contains;

/// 16 tasks. One in eight takes %extra more steps, and the others take one. `ending` follows each.
std::string nest_text(int number, std::string_view ending) {
  std::string step;
  for (int round = 0; round < 24; ++round) {
    step += "mad.lo.u32 %sum, %sum, %sum, %left; xor.b32 %sum, %sum, %seed;\n";
  }
  return text(R"(
    mov.u32 %task, 0;
  TASK{0}:
    mad.lo.u32 %seed, %seed, 1664525, 1013904223;
    setp.lt.u32 %q, %seed, 0x20000000;
    selp.u32 %left, %extra, 0, %q;
  STEP{0}:
    .pragma "nounroll";
    {1}
    sub.s32 %left, %left, 1;
    setp.ge.s32 %q, %left, 0;
    @%q bra STEP{0};
    {2}
    add.u32 %task, %task, 1;
    setp.lt.u32 %q, %task, 16;
    @%q bra TASK{0};)",
              number, step, ending);
}

/// %extra is the first word of memory. The threads' results follow the first four.
std::string walk_text(std::string_view ending = "", int nests = 1) {
  std::string body = R"(
    .reg .b32 %id, %seed, %task, %left, %sum, %extra;
    mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x;
    mad.lo.u32 %id, %r0, %r1, %r2;
    ld.global.u32 %extra, [%p];
    mul.lo.u32 %seed, %id, 2654435761; mov.u32 %sum, 1;)";
  for (int nest = 0; nest < nests; ++nest) body += nest_text(nest, ending);
  return device::kernel_text("walk", body + R"(
    mad.wide.u32 %d0, %id, 4, %p;
    st.global.u32 [%d0+16], %sum;)");
}

constexpr uint32_t kUneven = 20;
constexpr uint64_t kWords = 2048;

struct Walk : device::Rig {
  explicit Walk(const std::string& ptx = walk_text(),
                device::Options options = device::small_gpu(Mode::kTiming), bool tuned = true)
      : Rig(ptx, std::move(options), host(tuned)), data(device.allocate(4 * kWords)) {}

  static device::Host host(bool tuned) {
    device::Host host = device::patient_host();
    if (tuned) host.tuner = std::make_shared<Reconverger>();
    return host;
  }

  TuningRecord launch(uint32_t extra_steps, const LaunchShape& shape = {{1}, {32}}) {
    at(data) = extra_steps;
    device.submit(prepare("walk", data, shape));
    device.synchronize();
    return seen.launches.back().tuning.value_or(TuningRecord());
  }

  std::vector<uint32_t> words() const { return {&at(data), &at(data) + kWords}; }
  uint64_t cycles() const { return seen.launches.back().result.timing.value().cycles; }

  uint64_t data;
};

/// The words and the cycles of one launch with no tuner.
std::pair<std::vector<uint32_t>, uint64_t> plain_outcome(
    const std::string& ptx, uint32_t extra_steps, const LaunchShape& shape = {{1}, {32}},
    const device::Options& options = device::small_gpu(Mode::kTiming)) {
  Walk walk(ptx, options, false);
  walk.launch(extra_steps, shape);
  return {walk.words(), walk.cycles()};
}

TEST_CASE("uneven loops are merged, to the same results in less time") {
  const auto [words, cycles] = plain_outcome(walk_text(), kUneven);
  Walk walk;
  const TuningRecord record = walk.launch(kUneven);
  REQUIRE_MESSAGE(record.reconvergence.chosen.size() == 1, record.reconvergence.left_alone);
  const device::Attempt& chosen = record.reconvergence.chosen[0];
  CHECK(walk.words() == words);
  CHECK(walk.cycles() < cycles * 2 / 3);
  CHECK(chosen.remark.pattern == passes::Pattern::kLoopMerge);
  CHECK(chosen.after.simt_efficiency > 1.5 * chosen.before.simt_efficiency);
  for (const device::ThresholdTrial& trial : chosen.thresholds) {
    if (trial.measured) CHECK(trial.measured->cycles >= chosen.after.cycles);
  }
  CHECK(record.reconvergence.plan.reconverge.at(0).threshold == chosen.remark.threshold);
}

TEST_CASE("predictions in different loops add up") {
  Walk walk(walk_text("", 2));
  const auto [words, cycles] = plain_outcome(walk_text("", 2), kUneven);
  const std::vector<device::Attempt> chosen = walk.launch(kUneven).reconvergence.chosen;
  REQUIRE(chosen.size() == 2);
  CHECK(walk.words() == words);
  CHECK(walk.cycles() < cycles * 2 / 3);
  CHECK(chosen[1].before.cycles == chosen[0].after.cycles);
  CHECK(chosen[0].name != chosen[1].name);
}

TEST_CASE("the decision is the same in both modes, and on any number of threads") {
  const TuningRecord timed = Walk().launch(kUneven, {{8}, {64}});
  device::Options options = device::small_gpu(Mode::kFunctional);
  options.threads = 3;
  const TuningRecord other = Walk(walk_text(), options).launch(kUneven, {{8}, {64}});
  CHECK(other.reconvergence.plan == timed.reconvergence.plan);
  CHECK(other.trial_cycles == timed.trial_cycles);
}

TEST_CASE("a convergent launch costs one trial, and runs as it is") {
  const auto expected = plain_outcome(walk_text(), 0);
  Walk walk;
  const TuningRecord record = walk.launch(0);
  CHECK(record.trials == 1);
  check_contains(record.reconvergence.left_alone, "no loop or call could save");
  CHECK(std::pair(walk.words(), walk.cycles()) == expected);
}

TEST_CASE("results that depend on the order of atomics leave the kernel alone") {
  const std::string ptx = walk_text("atom.global.add.u32 %r3, [%p+4], 1; add.u32 %sum, %sum, %r3;");
  const auto expected = plain_outcome(ptx, kUneven);
  Walk walk(ptx);
  check_contains(walk.launch(kUneven).reconvergence.left_alone, "other bytes in memory");
  CHECK(std::pair(walk.words(), walk.cycles()) == expected);
}

TEST_CASE("atomics whose order does not matter are no obstacle") {
  Walk walk(walk_text("red.global.add.u32 [%p+4], 1;"));
  CHECK(walk.launch(kUneven).reconvergence.chosen.size() == 1);
  CHECK(at(walk.data + 4) == 32 * 16);
}

TEST_CASE("later launches reuse the decision, and it is checked ever more rarely") {
  Walk walk(walk_text(), device::small_gpu());
  walk.launch(kUneven);
  for (int number = 2; number <= 70; ++number) {
    const TuningRecord record = walk.launch(kUneven);
    CHECK(record.reused);
    CHECK(record.reconvergence.chosen.size() == 1);
    CHECK(record.trials == (number == 2 || number == 4 || number == 16 || number == 64 ? 1 : 0));
  }
}

TEST_CASE("a new kind of input, or a much larger grid, is decided again") {
  Walk walk(walk_text(), device::small_gpu());
  walk.launch(0);
  CHECK(walk.launch(0, {{3}, {32}}).reused);
  CHECK_FALSE(walk.launch(0, {{8}, {32}}).reused);
  CHECK(walk.launch(kUneven).reconvergence.chosen.empty());
  const TuningRecord fourth = walk.launch(kUneven);
  CHECK_FALSE(fourth.reused);
  CHECK(fourth.reconvergence.chosen.size() == 1);
}

TEST_CASE("only selected launches are tuned, with or without a clock") {
  for (const Mode mode : {Mode::kTiming, Mode::kFunctional}) {
    device::Options options = device::small_gpu(mode);
    options.launch_skip = 1;
    options.launch_count = 1;
    Walk walk(walk_text(), options);
    for (const bool tuned : {false, true, false}) {
      walk.launch(0);
      CHECK(walk.seen.launches.back().tuning.has_value() == tuned);
    }
  }
}

TEST_CASE("a large grid is timed on a sample, which predicts the whole") {
  device::Options options = device::small_gpu(Mode::kTiming);
  options.gpu.sm.count = 1;
  options.gpu.sm.max_blocks = 2;
  const LaunchShape shape{{40}, {32}};
  const auto [words, cycles] = plain_outcome(walk_text(), kUneven, shape, options);
  Walk walk(walk_text(), options);
  const TuningRecord record = walk.launch(kUneven, shape);
  const device::Attempt& chosen = record.reconvergence.chosen.at(0);
  CHECK(walk.words() == words);
  CHECK(chosen.before.cycles == doctest::Approx(cycles).epsilon(0.2));
  CHECK(chosen.after.cycles == doctest::Approx(walk.cycles()).epsilon(0.2));
  CHECK(record.trial_cycles < record.trials * walk.cycles() / 2);
}

TEST_CASE("a launch that faults is left to fault") {
  Walk walk(walk_text("trap;"));
  device::check_refused(device::Status::kLaunchFailure, "", [&] { walk.launch(kUneven); });
  REQUIRE(walk.seen.launches.size() == 1);
  check_contains(walk.seen.launches[0].tuning.value().reconvergence.left_alone,
                 "did not complete a trial");
}

TEST_CASE("a hint is named after the function alone") {
  CHECK(ptx::plain_name("walk") == "walk");
  CHECK(ptx::plain_name("void tree::walk<4, pair<int, a::b> >(float*)") == "walk");
  CHECK(ptx::plain_name("(anonymous namespace)::shade_2(Hit const&)") == "shade_2");
  CHECK(ptx::plain_name("apply(int (*)(int))") == "apply");
}

}  // namespace
}  // namespace warpwise::tune
