// Random counted loops whose accesses overlap, against an interpreter of one thread.
#include <functional>

#include "lower/program.h"
#include "support/checks.h"
#include "support/random.h"

namespace warpwise::test {
namespace {

constexpr uint32_t kLoopingThreads = 40;
constexpr uint32_t kWords = 32;  // That each thread has to itself, in each space.
constexpr uint32_t kValues = 12;

enum Place : uint8_t { kGlobal, kShared, kLocal };
constexpr std::array<std::string_view, 3> kSpaces = {"global", "shared", "local"};

struct LoopThread {
  std::array<std::array<uint32_t, kWords>, 3> memory{};
  std::array<uint32_t, kValues> values{};
  uint32_t counter = 0;
  bool flag = false;
};

using Step = std::function<void(LoopThread&)>;

/// The values are %r0 and on, the counter %r20, and the thread's memory is at %rd0 to %rd2.
class RandomLoops {
 public:
  explicit RandomLoops(uint64_t seed) : random_(seed) {
    ptx_ = text(R"(.shared .align 16 .b32 tile[{0}]; .local .align 16 .b32 depot[{1}];
                   mad.wide.u32 %rd0, %t, {2}, %a0; mov.u64 %rd1, tile; mov.u64 %rd2, depot;
                   mad.wide.u32 %rd1, %t, {2}, %rd1; mov.u32 %r20, 0; setp.ne.u32 %p0, 0, 0;
                   cvta.global.u64 %rd10, %rd0; cvta.shared.u64 %rd11, %rd1;
                   cvta.local.u64 %rd12, %rd2;)",
                kLoopingThreads * kWords, kWords, kWords * 4);
    for (uint32_t word = 0; word < kWords; ++word) {
      copy_word(word % kValues, word, kGlobal, kShared);
      copy_word(word % kValues, word, kGlobal, kLocal);
    }
    for (unsigned part = 0; part < 3; ++part) {
      for (unsigned count = random_.below(12); count > 0; --count) steps_.push_back(any_step());
      add_loop(part);
    }
    for (uint32_t word = 0; word < kWords; ++word) fold_word(word);
  }

  const std::string& ptx() const { return ptx_; }

  void evaluate(std::span<uint32_t> words) const {
    LoopThread thread;
    std::ranges::copy(words, thread.memory[kGlobal].begin());
    for (const Step& step : steps_) step(thread);
    std::ranges::copy(thread.memory[kGlobal], words.begin());
  }

 private:
  void copy_word(uint32_t value, uint32_t word, Place from, Place to) {
    ptx_ += text("ld.{1}.u32 %r{0}, [%rd{2}+{5}]; st.{3}.u32 [%rd{4}+{5}], %r{0};\n", value,
                 kSpaces[from], +from, kSpaces[to], +to, word * 4);
    steps_.emplace_back(
        [=](LoopThread& t) { t.memory[to][word] = t.values[value] = t.memory[from][word]; });
  }

  /// Makes all that the thread has count towards its global memory.
  void fold_word(uint32_t word) {
    ptx_ += text(R"(ld.global.u32 %r30, [%rd0+{0}]; ld.shared.u32 %r31, [%rd1+{0}];
                    ld.local.u32 %r32, [%rd2+{0}]; mad.lo.u32 %r30, %r30, 3, %r31;
                    mad.lo.u32 %r30, %r30, 3, %r32; mad.lo.u32 %r30, %r30, 3, %r{1};
                    st.global.u32 [%rd0+{0}], %r30;)",
                 word * 4, word % kValues);
    steps_.emplace_back([=](LoopThread& t) {
      uint32_t& sum = t.memory[kGlobal][word];
      sum = ((sum * 3 + t.memory[kShared][word]) * 3 + t.memory[kLocal][word]) * 3 +
            t.values[word % kValues];
    });
  }

  /// Neighbouring words in a random order, from an address that may depend on data.
  Step accesses(const std::string& guard) {
    const auto place = random_.pick({kGlobal, kShared, kShared, kLocal});
    const bool generic = random_.one_in(6);
    const bool load = random_.one_in(2);
    const uint32_t mask = random_.pick({0, 0, 12, 14, 15});
    const uint32_t index = random_.one_in(2) ? 20 : random_.below(kValues);
    ptx_ += text("and.b32 %r30, %r{}, {}; mad.wide.u32 %rd5, %r30, 4, %rd{};", index, mask,
                 place + (generic ? 10 : 0));
    const uint32_t first = 4 * random_.below(2);
    std::vector<std::pair<uint32_t, uint32_t>> moves;
    for (unsigned count = 1 + random_.below(5); count > 0; --count) {
      const auto [value, word] =
          moves.emplace_back(random_.below(kValues), first + random_.below(4));
      const std::string space = generic ? "" : text(".{}", kSpaces[place]);
      ptx_ += load ? text("{}ld{}.u32 %r{}, [%rd5+{}];\n", guard, space, value, word * 4)
                   : text("{}st{}.u32 [%rd5+{}], %r{};\n", guard, space, word * 4, value);
    }
    return [=](LoopThread& t) {
      const uint32_t base = (index == 20 ? t.counter : t.values[index]) & mask;
      for (const auto& [value, word] : moves) {
        uint32_t& cell = t.memory[place][base + word];
        (load ? t.values[value] : cell) = load ? cell : t.values[value];
      }
    };
  }

  Step arithmetic(const std::string& guard) {
    const uint32_t to = random_.below(kValues);
    const uint32_t a = random_.below(kValues);
    const uint32_t b = random_.below(kValues);
    const uint32_t number = random_.pick({1U, 4U, 0xFFFF'FFFFU, random_.word()});
    switch (random_.below(6)) {
      case 0:
        ptx_ += text("{}add.u32 %r{}, %r{}, {};\n", guard, to, a, number);
        return [=](LoopThread& t) { t.values[to] = t.values[a] + number; };
      case 1:
        ptx_ += text("{}xor.b32 %r{}, %r{}, %r20;\n", guard, to, a);
        return [=](LoopThread& t) { t.values[to] = t.values[a] ^ t.counter; };
      case 2:
        ptx_ +=
            text("{0}shr.s32 %r31, %r{2}, 29; {0}sub.u32 %r{1}, %r{3}, %r31;\n", guard, to, a, b);
        return [=](LoopThread& t) {
          t.values[to] =
              t.values[b] - static_cast<uint32_t>(static_cast<int32_t>(t.values[a]) >> 29);
        };
      case 3:
        ptx_ += text("{}setp.lt.u32 %p0, %r{}, %r{};\n", guard, a, b);
        return [=](LoopThread& t) { t.flag = t.values[a] < t.values[b]; };
      default:
        ptx_ += text("{}mad.lo.u32 %r{}, %r{}, {}, %r{};\n", guard, to, a, number, b);
        return [=](LoopThread& t) { t.values[to] = t.values[a] * number + t.values[b]; };
    }
  }

  Step any_step() {
    const bool guarded = random_.one_in(4);
    const bool wanted = random_.one_in(2);
    const std::string guard = !guarded ? "" : wanted ? "@%p0 " : "@!%p0 ";
    const Step step = random_.one_in(2) ? accesses(guard) : arithmetic(guard);
    return [=](LoopThread& t) {
      if (!guarded || t.flag == wanted) step(t);
    };
  }

  /// Its counter may start at the very edge of its type, and its trips may depend on data.
  void add_loop(unsigned label) {
    const bool up = random_.one_in(2);
    const bool is_signed = random_.one_in(2);
    const uint32_t stride = random_.pick({1, 1, 3, 4});
    const uint32_t step = up ? stride : 0 - stride;
    const uint32_t bias = is_signed ? 1U << 31 : 0;
    const uint32_t start = random_.pick({up ? bias : bias - 1, 1000U, 1000U});
    const uint32_t least = random_.pick({1, 2, 7, 150});
    const uint32_t mask = random_.one_in(3) ? 0 : 15;
    const unsigned test = random_.below(3);
    const bool tests_early = random_.one_in(3);

    std::string limit = text("{}", start + least * step);
    if (mask != 0) {
      ptx_ += text("and.b32 %r21, %r0, {}; mad.lo.u32 %r21, %r21, {}, {};", mask, step, limit);
      limit = "%r21";
    }
    ptx_ += text("mov.u32 %r20, {};\nL{}:\n", start, label);
    std::vector<Step> body;
    for (unsigned count = 1 + random_.below(4); count > 0; --count) body.push_back(any_step());
    const std::array<std::string_view, 3> tests = {"ne", up ? "lt" : "gt", up ? "le" : "ge"};
    const std::string setp =
        text("setp.{}.{}32 %p1, %r20, {};", tests[test], is_signed ? 's' : 'u', limit);
    const std::string add = text("add.u32 %r20, %r20, {};", step);
    ptx_ += tests_early ? setp + add : add + setp;
    ptx_ += random_.one_in(2) ? text("@%p1 bra L{};\n", label)
                              : text("@!%p1 bra E{0}; bra L{0}; E{0}:\n", label);

    steps_.emplace_back([=](LoopThread& t) {
      const uint32_t trips =
          least + (t.values[0] & mask) + (test == 2 ? 1 : 0) + (tests_early ? 1 : 0);
      t.counter = start;
      for (uint32_t trip = 0; trip < trips; ++trip, t.counter += step) {
        for (const Step& each : body) each(t);
      }
    });
  }

  Random random_;
  std::string ptx_;
  std::vector<Step> steps_;
};

TEST_CASE("unrolling, merging, reordering and spilling keep what each thread computes") {
  constexpr unsigned kPrograms = 300;
  Simulator plain;
  Simulator roomy({.rearrange = true});
  Simulator tight(
      {.mode = Mode::kTiming, .rearrange = true, .from_ptxas = lower::Resources{16, 160}});
  unsigned unrolled = 0;
  unsigned spilled = 0;
  for (uint64_t seed = 0; seed < kPrograms; ++seed) {
    const RandomLoops loops(seed);
    INFO("seed ", seed, "\n", loops.ptx());
    Random random(seed);
    std::vector<uint32_t> words(size_t{kLoopingThreads} * kWords);
    for (uint32_t& word : words) word = random.word();
    Simulator& simulator = seed % 3 == 0 ? tight : roomy;
    const auto buffer = simulator.buffer_of(words);
    for (size_t thread = 0; thread < kLoopingThreads; ++thread) {
      loops.evaluate(std::span(words).subspan(thread * kWords, kWords));
    }

    const auto program = simulator.load(loops.ptx());
    require_completed(simulator.run(program, {.block = {kLoopingThreads}}, {buffer.address()}));
    REQUIRE(buffer.contents() == words);
    const auto branches = [](const lower::Program& lowered) {
      return std::ranges::count(lowered.ops, lower::OpKind::kLoopBack, &lower::Op::kind);
    };
    const auto as_written = plain.load(loops.ptx());
    unrolled += branches(*program) != branches(*as_written) ? 1 : 0;
    spilled += program->local_bytes > as_written->local_bytes ? 1 : 0;
  }
  CHECK(unrolled > kPrograms / 2);
  CHECK(spilled == kPrograms / 3);
}

}  // namespace
}  // namespace warpwise::test
