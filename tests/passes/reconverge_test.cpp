#include "passes/reconverge/reconverge.h"

#include <algorithm>

#include "passes/flow/flow_graph.h"
#include "passes/flow/loops.h"
#include "passes/reconverge/candidates.h"
#include "ptx/parser.h"
#include "ptx/printer.h"
#include "ptx/toolkit.h"
#include "support/checks.h"

namespace warpwise::passes {
namespace {

using namespace test;

// Line 50 is one instruction, in the common code. Line 40 is one in the code that refills lanes.
constexpr uint32_t kCommonLine = 50;
constexpr uint32_t kRefillLine = 40;

constexpr std::string_view kPredict = ".loc 1 10 1\n{ .reg .pred warpwise_predict_0_here; }\n";
constexpr std::string_view kPoint = ".loc 1 20 1\n{ .reg .pred warpwise_reconverge_0_here; }\n";
constexpr std::string_view kCommon = ".loc 1 50 1\nmad.lo.u32 %r0, %r0, 5, %t;\n.loc 1 51 1\n";

/// 32 tasks a thread. Task k of lane t has 1 + (t + k) % 32 trips, so each lane has 528 in all.
std::string loop_nest(std::string_view in_body = "") {
  return text(R"(mov.u32 %r0, 1; mov.u32 %r1, 0;
    {}
    .loc 1 11 1
    task:
    .loc 1 40 1
    add.u32 %r2, %t, %r1;
    .loc 1 41 1
    and.b32 %r2, %r2, 31;
    trip: .pragma "nounroll";
    {}{}
    {}
    sub.s32 %r2, %r2, 1; setp.ge.s32 %p0, %r2, 0;
    @%p0 bra trip;
    .loc 1 11 1
    add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 32;
    @%p1 bra task;)",
              kPredict, kPoint, kCommon, in_body);
}

/// 64 trips. Lane t takes the branch in trips t and t + 32.
std::string rare_branch() {
  return text(R"(mov.u32 %r0, 1; mov.u32 %r1, 0;
    {}
    trip: .pragma "nounroll";
    and.b32 %r2, %r1, 31; setp.ne.u32 %p0, %r2, %t;
    @%p0 bra skip;
    {}{}
    st.volatile.global.u32 [%a1], 0;
    skip:
    add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 64;
    @%p1 bra trip;)",
              kPredict, kPoint, kCommon);
}

constexpr std::string_view kFunctions = R"(
  .func (.param .b32 out) _Z4herej(.param .b32 in) {
    .reg .b32 %x; ld.param.u32 %x, [in];
    .loc 1 50 1
    mad.lo.u32 %x, %x, %x, 3;
    .loc 1 51 1
    st.param.b32 [out], %x; ret;
  }
  .func (.param .b32 out) between(.param .b32 in) {
    .reg .b32 %x;
    .loc 1 60 1
    ld.param.u32 %x, [in]; add.u32 %x, %x, 7;
    { .param .b32 a; .param .b32 r; st.param.b32 [a], %x;
      call.uni (r), _Z4herej, (a); ld.param.b32 %x, [r]; }
    st.param.b32 [out], %x; ret;
  })";

/// Odd lanes call the function, and even ones call it through another.
std::string two_calls() {
  const auto call = [](std::string_view callee) {
    return text(
        "{{ .param .b32 a; .param .b32 r; st.param.b32 [a], %t;\ncall.uni (r), {}, (a);\n"
        "ld.param.b32 %r0, [r]; }}",
        callee);
  };
  return text(
      "{} and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 0;\n@%p0 bra even;\n{}\nbra done;\n"
      "even: {}\ndone:",
      kPredict, call("_Z4herej"), call("between"));
}

ptx::Module module_with(std::string_view body, std::string_view functions = "") {
  const std::string stored = text(
      "{}\n.loc 1 90 1\nmul.wide.u32 %rd0, %t, 4; add.u64 %rd0, %rd0, %a0; st.global.u32 [%rd0], "
      "%r0;",
      body);
  return ptx::parse(kernel_module(stored, text(".file 1 \"/src/a.cu\"\n{}", functions)), "a.ptx");
}

struct Outcome {
  std::vector<uint32_t> results;
  Run run;

  uint64_t times(uint32_t line) const {
    return std::ranges::find(run.lines, line, &exec::LineProfile::line)->counts.warp_instructions;
  }
};

Outcome simulate(const std::string& code, Mode mode = Mode::kFunctional) {
  Simulator simulator({.mode = mode});
  const auto results = simulator.buffer(32);
  Run run = simulator.run(code, {.max_cycles = 100'000'000, .profile_ptx_lines = true},
                          {results.address(), simulator.buffer(2).address()});
  require_completed(run);
  return {results.contents(), std::move(run)};
}

/// Whether each loop's header is its only entry. Otherwise ptxas does not reconverge in it.
bool is_reducible(const ptx::Function& function) {
  const Graph graph = FlowGraph(function).successors();
  const std::vector<uint32_t> dominators = immediate_dominators(graph);
  return std::ranges::all_of(LoopNest(graph).loops, [&](const Loop& loop) {
    return std::ranges::all_of(loop.blocks, [&](uint32_t block) {
      return common_dominator(dominators, loop.header(), block) == loop.header();
    });
  });
}

struct Applied : Outcome {
  Remark remark;
};

/// Checks that the results stay the same, and that ptxas accepts the code.
Applied apply(ptx::Module module, Steering steering, uint32_t threshold = 0) {
  const Outcome before = simulate(ptx::print(module));
  std::vector<Prediction> predictions = hinted_predictions(module);
  REQUIRE(predictions.size() == 1);
  predictions[0].threshold = threshold;
  const std::vector<Remark> remarks = reconverge(module, predictions, steering);
  REQUIRE(remarks.size() == 1);
  REQUIRE(remarks[0].refusal == "");
  CHECK(hinted_predictions(module).empty());
  CHECK(is_reducible(module.functions.back()));

  const std::string code = ptx::print(module);
  INFO(code);
  testing::assemble(code, "--warning-as-error");
  CHECK(simulate(code, Mode::kTiming).results == before.results);
  const Outcome after = simulate(code);
  CHECK(after.results == before.results);
  return {after, remarks[0]};
}

std::string refusal_of(ptx::Module module) {
  const std::string before = ptx::print(module);
  const std::vector<Remark> remarks =
      reconverge(module, hinted_predictions(module), Steering::kVotes);
  REQUIRE(remarks.size() == 1);
  CHECK(ptx::print(module) == before);
  return remarks[0].refusal;
}

constexpr std::array kBothSteerings = {Steering::kVotes, Steering::kBarriers};

TEST_CASE("a loop merge runs the inner body once for each trip of the busiest lane") {
  CHECK(simulate(ptx::print(module_with(loop_nest()))).times(kCommonLine) == 32 * 32);
  for (const Steering steering : kBothSteerings) {
    const Applied merged = apply(module_with(loop_nest()), steering);
    CHECK(merged.times(kCommonLine) == 528);
    CHECK(merged.remark.pattern == Pattern::kLoopMerge);
    CHECK(to_text(merged.remark.start) == "a.cu:10");
    CHECK(to_text(merged.remark.point) == "a.cu:20");
    CHECK(merged.remark.threshold == 32);
  }
}

TEST_CASE("tasks with no trips leave the loops with one entry each") {
  std::string body = loop_nest();
  body.insert(body.find("trip:"), "setp.eq.u32 %p2, %r2, 0; @%p2 bra empty;\n");
  body.insert(body.find("add.u32 %r1, %r1, 1"), "empty: ");
  CHECK(apply(module_with(body), Steering::kVotes).times(kCommonLine) == 527);
  CHECK(apply(module_with(body), Steering::kVotes, 24).times(kCommonLine) < 527 * 32 / 24 + 32);
}

TEST_CASE("of an unrolled loop and the remainder before it, the unrolled one is merged") {
  std::string body = loop_nest(kPoint);
  body.insert(body.find("trip:"), text("and.b32 %r3, %t, 1; rest: {} sub.s32 %r3, %r3, 1;"
                                       "setp.ge.s32 %p2, %r3, 0; @%p2 bra rest;\n",
                                       kPoint));
  const Applied merged = apply(module_with(body), Steering::kVotes);
  CHECK(merged.times(kCommonLine) == 528);
  CHECK(merged.remark.warning == "");
}

TEST_CASE("copies of a point that lanes reach apart get a warning") {
  std::string body = rare_branch();
  body.insert(body.find("skip:") + 5, text("@!%p0 bra second; {} second:\n", kPoint));
  check_contains(apply(module_with(body), Steering::kVotes).remark.warning, "has 2 copies");
}

TEST_CASE("a prediction can hold its kernel to a number of registers") {
  ptx::Module module = module_with(loop_nest());
  std::vector<Prediction> predictions = hinted_predictions(module);
  predictions.at(0).max_registers = 40;
  reconverge(module, predictions, Steering::kVotes);
  check_contains(ptx::print(module), ".maxnreg 40");
}

TEST_CASE("a threshold trades trips of the common code for refills") {
  for (const Steering steering : kBothSteerings) {
    const Applied hard = apply(module_with(loop_nest()), steering, 32);
    const Applied soft = apply(module_with(loop_nest()), steering, 24);
    CHECK(soft.times(kRefillLine) * 3 < hard.times(kRefillLine));
    CHECK(soft.times(kCommonLine) > 528);
    CHECK(soft.times(kCommonLine) < 528 * 32 / 24 + 32);

    // One waiting lane is enough, so the warp refills only when all are done, as it did before.
    const Applied least = apply(module_with(loop_nest()), steering, 1);
    CHECK(least.times(kCommonLine) == 32 * 32);
    CHECK(least.times(kRefillLine) == 32);
  }
}

TEST_CASE("an iteration delay gathers the lanes that take a branch in different trips") {
  CHECK(simulate(ptx::print(module_with(rare_branch()))).times(kCommonLine) == 64);
  for (const Steering steering : kBothSteerings) {
    const Applied all = apply(module_with(rare_branch()), steering);
    CHECK(all.remark.pattern == Pattern::kIterationDelay);
    CHECK(all.times(kCommonLine) == 2);
    CHECK(apply(module_with(rare_branch()), steering, 8).times(kCommonLine) <= 64 / 8 + 1);
  }
}

TEST_CASE("a function that two branches call, one through another, runs once") {
  CHECK(simulate(ptx::print(module_with(two_calls(), kFunctions))).times(kCommonLine) == 2);
  for (const Steering steering : kBothSteerings) {
    const Applied merged = apply(module_with(two_calls(), kFunctions), steering);
    CHECK(merged.times(kCommonLine) == 1);
    CHECK(merged.remark.pattern == Pattern::kCommonCall);
    CHECK(merged.remark.callee == "_Z4herej");
  }
}

TEST_CASE("the votes do not count towards SIMT efficiency") {
  const exec::Counts counts = apply(module_with(loop_nest()), Steering::kVotes).run.counts;
  CHECK(counts.steering_warp_instructions >= 528 * 3);
  CHECK(counts.simt_efficiency() * 32 * static_cast<double>(counts.warp_instructions) <
        static_cast<double>(counts.thread_instructions));
}

TEST_CASE("a lock that a lane holds while it waits at the point is given back") {
  const std::string body = text(R"(mov.u32 %r0, 1; mov.u32 %r1, 0;
    {}
    lock:
    atom.global.cas.b32 %r2, [%a1], 0, 1; setp.ne.u32 %p0, %r2, 0;
    @%p0 bra lock;
    {}{}
    add.u32 %r1, %r1, 1; setp.eq.u32 %p1, %r1, 2;
    @%p1 bra last;
    atom.global.exch.b32 %r2, [%a1], 0;
    bra lock;
    last:
    atom.global.exch.b32 %r2, [%a1], 0;)",
                                kPredict, kPoint, kCommon);
  for (const Steering steering : kBothSteerings) {
    for (const uint32_t threshold : {32U, 8U, 1U}) {
      CHECK(apply(module_with(body), steering, threshold).times(kCommonLine) == 64);
    }
  }
}

TEST_CASE("what needs the warp together is refused, with its line") {
  const auto refused = [](std::string_view instruction, std::string_view functions = "") {
    return refusal_of(module_with(loop_nest(text(".loc 1 33 1\n{}", instruction)), functions));
  };
  check_contains(refused("bar.sync 0;"), "a.cu:33: 'bar.sync' is a barrier");
  check_contains(refused("barrier.arrive 1, 32;"), "a.cu:33: 'barrier.arrive' is a barrier");
  for (const std::string_view instruction :
       {"bar.warp.sync 1;", "shfl.sync.idx.b32 %r9, %t, 0, 31, 1;", "activemask.b32 %r9;",
        "vote.sync.ballot.b32 %r9, %p0, 1;", "match.any.sync.b32 %r9, %t, 1;",
        "redux.sync.add.u32 %r9, %t, 1;", "elect.sync _|%p9, 1;",
        "ldmatrix.sync.aligned.m8n8.x1.b16 {%r9}, [%a1];"}) {
    check_contains(refused(instruction), text("a.cu:33: '{}' is warp-synchronous",
                                              instruction.substr(0, instruction.find(' '))));
  }
  const std::string_view deep = R"(.func inner() { .loc 1 70 1
    bar.sync 0; ret; }
    .func outer() { .loc 1 80 1
    call.uni inner; ret; })";
  check_contains(
      refused("call.uni outer;", deep),
      "a.cu:33: in the call of outer, a.cu:80: in the call of inner, a.cu:70: 'bar.sync'");
  check_contains(refused("call.uni far;", ".extern .func far();"), "far is in another file");
  check_contains(refused("call.uni spin;", R"(.global .u32 flag; .func spin() {
    .reg .b32 %x; .reg .pred %q;
    again: .loc 1 70 1
    ld.volatile.global.u32 %x, [flag]; setp.eq.u32 %q, %x, 0; @%q bra again; ret; })"),
                 "a.cu:70: this loop may wait for another thread");
}

TEST_CASE("barriers before and after the loops are left where they are") {
  std::string body = loop_nest() + "\nbar.sync 0; shfl.sync.bfly.b32 %r0, %r0, 1, 31, -1;";
  body.insert(body.find("task:"), "bar.sync 0;\n");
  for (const Steering steering : kBothSteerings) {
    CHECK(apply(module_with(body), steering).times(kCommonLine) == 528);
  }
}

TEST_CASE("a hint that cannot help says why") {
  check_contains(refusal_of(module_with(kPredict)),
                 "a.cu:10: no WARPWISE_RECONVERGE(here) follows");
  check_contains(refusal_of(module_with(text("{}{}", kPoint, kPredict))),
                 "no thread gets from here");
  check_contains(refusal_of(module_with(text("{}trip: {} sub.u32 %t, %t, 1; setp.gt.s32 %p0, %t, 0;"
                                             "@%p0 bra trip;",
                                             kPredict, kPoint))),
                 "warpwise::tasks");
  check_contains(refusal_of(module_with("{ .reg .pred warpwise_predict_33_here; }")),
                 "a threshold is from 1 to 32");
}

/// The best candidate in code whose hints are taken out, and what it makes of the common line.
std::pair<Remark, uint64_t> automatic(std::string body, std::string_view functions = "") {
  for (const std::string_view hint : {kPredict, kPoint}) {
    if (const size_t at = body.find(hint); at != std::string::npos) {
      const size_t marker = hint.find('{');
      body.erase(at + marker, hint.size() - marker);
    }
  }
  const std::string code = ptx::print(module_with(body, functions));
  ptx::Module module = ptx::parse(code, "a.ptx");
  DivergenceProfile profile;
  for (const auto& [line, issued] : simulate(code).run.ptx_lines) {
    profile[line] = {issued.warp_instructions, issued.thread_instructions};
  }
  const std::vector<Candidate> found = find_candidates(module, module.functions.back(), profile);
  REQUIRE(!found.empty());
  CHECK(found[0].saving > 0);
  CHECK(found[0].saving < 1);
  const Remark remark = reconverge(module, {&found[0].prediction, 1}, Steering::kVotes).at(0);
  return {remark, simulate(ptx::print(module)).times(kCommonLine)};
}

TEST_CASE("a profile finds each pattern without hints") {
  const auto [merge, trips] = automatic(loop_nest());
  CHECK(merge.pattern == Pattern::kLoopMerge);
  CHECK(merge.start.line == 11);
  CHECK(merge.point.line == kCommonLine);
  CHECK(trips == 528);

  const auto [delay, branches] = automatic(rare_branch());
  CHECK(delay.pattern == Pattern::kIterationDelay);
  CHECK(branches == 2);

  const auto [call, calls] = automatic(two_calls(), kFunctions);
  CHECK(call.pattern == Pattern::kCommonCall);
  CHECK(calls == 1);
}

TEST_CASE("a loop that begins with a uniform loop is merged, and not that one") {
  std::string body = loop_nest();
  body.insert(body.find(kPoint), "mov.u32 %r5, 0;\nuniform: .pragma \"nounroll\";\n");
  body.insert(body.find("sub.s32 %r2"),
              "add.u32 %r5, %r5, 1; setp.lt.u32 %p5, %r5, 3;\n@%p5 bra uniform;\n");
  const ptx::Module module = ptx::parse(ptx::print(module_with(body)), "a.ptx");
  const FlowGraph graph(module.functions.back());
  DivergenceProfile profile;
  uint32_t header = 0;
  for (uint32_t block = 0; block < graph.size(); ++block) {
    const FlowBlock& code = graph.blocks[block];
    if (code.label == "trip") header = block;
    const bool inside = header != 0 && block <= header + 2;
    if (block != header || block == 0) profile[code.position.line] = {100, inside ? 1600U : 3200U};
  }
  const std::vector<Candidate> found = find_candidates(module, module.functions.back(), profile);
  REQUIRE(found.size() == 2);  // After the hint.
  CHECK(found[1].prediction.point.block == header);
}

TEST_CASE("a point that begins with an inlined function is named by the call") {
  std::string body = loop_nest();
  const std::string_view line = ".loc 1 50 1\n";
  body.replace(body.find(line), line.size(),
               ".loc 1 21 1\n.loc 1 50 1, function_name $name, inlined_at 1 21 1\n");
  CHECK(automatic(body).first.point.line == 21);
}

TEST_CASE("a profile with full warps has no candidates") {
  const ptx::Module module = module_with(
      "mov.u32 %r1, 0;\na:\nmov.u32 %r2, 0;\nb:\nadd.u32 %r2, %r2, 1;\nsetp.lt.u32 %p0, %r2, 9;\n"
      "@%p0 bra b;\nadd.u32 %r1, %r1, 1;\nsetp.lt.u32 %p0, %r1, 9;\n@%p0 bra a;");
  DivergenceProfile profile;
  for (uint32_t line = 0; line < 100; ++line) profile[line] = {10, 320};
  CHECK(find_candidates(module, module.functions.back(), profile).empty());
}

}  // namespace
}  // namespace warpwise::passes
