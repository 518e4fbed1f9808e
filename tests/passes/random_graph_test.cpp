// Speculative reconvergence changes when threads run, and never what they compute.
#include "passes/random_graph.h"

#include <cstdlib>

#include "passes/flow/flow_graph.h"
#include "passes/passes.h"
#include "passes/reconverge/reconverge.h"
#include "ptx/parser.h"
#include "ptx/printer.h"
#include "ptx/toolkit.h"
#include "support/checks.h"

namespace warpwise::test {
namespace {

using passes::Steering;

constexpr std::string_view kHeader = ".version 8.8\n.target sm_90\n.address_size 64\n";

/// From 0, or "FIRST COUNT" from the environment, for a longer search or to repeat a failure.
std::vector<uint64_t> seeds(uint64_t count) {
  uint64_t first = 0;
  if (const char* wanted = std::getenv("WARPWISE_GRAPH_SEEDS")) {
    char* rest = nullptr;
    first = std::strtoull(wanted, &rest, 10);
    count = std::strtoull(rest, nullptr, 10);
  }
  std::vector<uint64_t> all(count);
  for (uint64_t& seed : all) seed = first++;
  return all;
}

/// The block of a label, or now and then one a little further on.
passes::BlockName block_at(const ptx::Module& module, const RandomGraph::Label& label,
                           Random& random) {
  if (label.name.empty()) return {label.function, 0};
  const passes::FlowGraph graph(
      *std::ranges::find(module.functions, label.function, &ptx::Function::name));
  const auto is_label = [&](const ptx::Statement& statement) {
    const auto* each = std::get_if<ptx::Label>(&statement);
    return each != nullptr && each->name == label.name;
  };
  const auto found = std::ranges::find_if(graph.blocks, [&](const passes::FlowBlock& block) {
    return block.label == label.name || std::ranges::any_of(block.code, is_label);
  });
  REQUIRE((found != graph.blocks.end()));
  const auto block = static_cast<uint32_t>(found - graph.blocks.begin());
  return {label.function, std::min(block + random.pick({0U, 0U, 1U, 2U}), graph.size() - 1)};
}

struct Rewritten {
  ptx::Module module;
  std::vector<passes::Remark> remarks;
};

Rewritten rewrite(const RandomGraph& graph, uint64_t seed, std::optional<Steering> steering) {
  Rewritten result{ptx::parse(std::string(kHeader) + graph.ptx(), "graph.ptx")};
  ptx::Module& module = result.module;
  if (!steering) return result;
  Random random(seed);
  if (random.one_in(2)) passes::run_pass("fuse", module);
  std::vector<passes::Prediction> predictions = passes::hinted_predictions(module);
  for (const RandomGraph::Guess& guess : graph.guesses()) {
    predictions.push_back({.start = block_at(module, guess.start, random),
                           .point = block_at(module, guess.point, random),
                           .threshold = guess.threshold});
  }
  result.remarks = passes::reconverge(module, predictions, *steering);
  return result;
}

/// Runs a graph in both modes, and compares its memory with what the host computes.
class Trial {
 public:
  void begin(const RandomGraph& graph, uint64_t seed) {
    Random random(seed);
    threads_ = random.pick({32U, 32U, 45U, 64U, 7U});
    loader_ = random.one_in(4) ? &timed_ : &functional_;
    input_ = {0, 0};
    while (input_.size() < threads_ + 2) input_.push_back(random.word());
    expected_ = graph.evaluate(input_);
  }

  /// Returns whether any steering ran.
  bool check(ptx::Module module) {
    passes::run_pass("fuse", module);
    const auto program = loader_->load(ptx::print(module));
    bool steered = false;
    for (Simulator* simulator : {&functional_, &timed_}) {
      const auto memory = simulator->buffer_of(input_);
      const Run run = simulator->run(program, {.block = {threads_}, .max_cycles = 200'000'000},
                                     {memory.address()});
      CHECK_MESSAGE(run.completed(), run.message);
      CHECK((memory.contents() == expected_));
      steered |= run.counts.steering_warp_instructions > 0;
    }
    return steered;
  }

 private:
  Simulator functional_{{.rearrange = true}};
  Simulator timed_{{.mode = Mode::kTiming, .optimise = false}};
  Simulator* loader_ = nullptr;  // Its way of lowering serves both.
  uint32_t threads_ = 0;
  std::vector<uint32_t> input_;
  std::vector<uint32_t> expected_;
};

/// What the graphs have put to the test, with one kind of steering.
struct Coverage {
  size_t predictions = 0;
  std::map<passes::Pattern, size_t> applied;
  size_t steered = 0;
  size_t irreducible = 0;
  size_t locking = 0;
  size_t several = 0;

  void add(const RandomGraph& graph, const std::vector<passes::Remark>& remarks, bool ran) {
    size_t count = 0;
    for (const passes::Remark& remark : remarks) {
      ++predictions;
      if (!remark.refusal.empty()) continue;
      ++applied[remark.pattern];
      ++count;
    }
    if (!ran) return;
    ++steered;
    irreducible += graph.irreducible() ? 1 : 0;
    locking += graph.locks() ? 1 : 0;
    several += count > 1 ? 1 : 0;
  }

  void check(size_t graphs) {
    const size_t merges = applied[passes::Pattern::kLoopMerge];
    const size_t delays = applied[passes::Pattern::kIterationDelay];
    const size_t calls = applied[passes::Pattern::kCommonCall];
    const size_t meetings = applied[passes::Pattern::kCommonCode];
    INFO(merges, " + ", delays, " + ", calls, " + ", meetings, " applied of ", predictions);
    CHECK(merges + delays + calls + meetings > predictions / 2);
    CHECK(std::min({merges, delays, calls, meetings}) >= graphs / 20);
    CHECK(steered > graphs / 2);
    CHECK(std::min({irreducible, locking, several}) >= graphs / 20);
  }
};

TEST_CASE("each thread of a random graph computes the same with any predictions") {
  const std::vector<uint64_t> all = seeds(150);
  Trial trial;
  std::map<Steering, Coverage> coverage;
  for (const uint64_t seed : all) {
    INFO("seed ", seed);
    const RandomGraph graph(seed);
    trial.begin(graph, seed);
    CHECK_FALSE(trial.check(rewrite(graph, seed, std::nullopt).module));
    for (const Steering steering : {Steering::kVotes, Steering::kBarriers}) {
      INFO(std::string(steering == Steering::kVotes ? "votes" : "barriers"));
      const Rewritten after = rewrite(graph, seed, steering);
      coverage[steering].add(graph, after.remarks, trial.check(after.module));
    }
  }
  for (auto& [steering, covered] : coverage) covered.check(all.size());
}

TEST_CASE("ptxas takes the plain output for random graphs without a warning") {
  constexpr size_t kFunctionsAtOnce = 100;
  const std::vector<uint64_t> all = seeds(100);
  ptx::Module batch = ptx::parse(kHeader, "batch.ptx");
  for (const uint64_t seed : all) {
    const ptx::Module plain = rewrite(RandomGraph(seed), seed, Steering::kVotes).module;
    batch.functions.insert(batch.functions.end(), plain.functions.begin(), plain.functions.end());
    if (batch.functions.size() < kFunctionsAtOnce && seed != all.back()) continue;
    INFO("up to seed ", seed);
    CHECK_NOTHROW(testing::assemble(ptx::print(batch), "--warning-as-error"));
    batch.functions.clear();
  }
}

}  // namespace
}  // namespace warpwise::test
