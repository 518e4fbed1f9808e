#include <cctype>

#include "lower/random_program.h"
#include "support/checks.h"
#include "support/random.h"

namespace warpwise::test {
namespace {

using exec::Outcome;

std::string error_of(Simulator& simulator, std::string_view code) {
  try {
    simulator.run(code, {.block = {40}, .max_cycles = 3000}, {simulator.buffer(256).address()});
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST_CASE("a malformed instruction is an error at its line") {
  const std::vector<std::pair<std::string_view, std::string_view>> cases = {
      {"add.u32 %r1, %r2;", "takes 3 operands, not 2"},
      {"add.u32 %r1, %r2, %nowhere;", "'%nowhere' is not declared"},
      {"add.u32 %r1, %r2, %r256;", "'%r256' is not declared"},
      {"add.u32 %r1, %r2, %p1;", "mixes up a predicate and a number"},
      {"add.u32 1, %r2, %r3;", "needs a register"},
      {"add.u64 %r1, %rd2, %rd3;", "result has the wrong type"},
      {"@%r1 exit;", "guard '%r1' is not a predicate"},
      {"@elsewhere exit;", "guard 'elsewhere' is not a predicate"},
      {"bra %r1;", "'%r1' is not a label"},
      {"a: @%p1 bra a; a: exit;", "'a' is declared twice"},
      {".reg .b32 a; a: exit;", "'a' is declared twice"},
      {"ld.u32 %r1, %rd1;", "needs an [address]"},
      {"ld.v4.u32 {%r1, %r2}, [%rd1];", "needs 4 elements"},
      {"ld.param.u32 %r1, [argument7+64];", "past the kernel's parameters"},
      {"st.const.u32 [%rd1], 1;", "read-only"},
      {".param .b32 a; st.param.b64 [a], 1;", "outside the parameter"},
      {"call kernel;", "'kernel' is not a function"},
      {"bar.arrive 0;", "takes 2 operands"},
      {"alloca.u64 %rd1, 8, 24;", "power of two"},
      {".local .b8 huge[1000000];", "more than 524288 bytes"},
  };
  Simulator simulator;
  for (const auto& [instruction, problem] : cases) {
    const std::string code = kernel_module(instruction, ".extern .global .b32 elsewhere;");
    const std::string_view before(code.data(), code.find(instruction));
    const std::string error = error_of(simulator, code);
    check_contains(error, text("test.ptx:{}:", std::ranges::count(before, '\n') + 1));
    check_contains(error, problem);
  }
}

TEST_CASE("a parameter that is a range of registers is an error") {
  Simulator simulator;
  check_contains(error_of(simulator, kernel_module("call f;", ".func f(.reg .b32 %x<2>) { ret; }")),
                 "test.ptx:4:");
}

TEST_CASE("an unsupported instruction is named if it is reached, and harmless if it is not") {
  for (const std::string_view instruction :
       {"frobnicate.b32 %r1, %r2", "add.u32.sideways %r1, %r2, %r3", "ld.sideways.u32 %r1",
        "barrier.cluster.sideways", "barrier.cluster.wait.relaxed", "bra.sideways", "ret.sideways",
        "exit.sideways", "unpack.b64.b32 %r1, %rd1", "match.any.sync.pred %r1, %p1, 1",
        "mov.v2.pred {%p1, %p2}, {%p3, %p4}", "red.async.add.u32 [%rd1], 1, [%rd2]",
        "sured.b.add.1d.f32.trap [%rd1, {%r1}], %r2"}) {
    const std::string named =
        text("unsupported instruction '{}'", instruction.substr(0, instruction.find(' ')));
    check_stops(text("setp.eq.u32 %p9, %t, 3; @%p9 {};", instruction), {}, Outcome::kUnsupported,
                {"thread (3, 0, 0)", named});
    check_threads(text("mov.u32 %r0, 1; setp.eq.u32 %p9, %t, 99; @%p9 {};", instruction), {},
                  [](uint32_t) { return 1; });
  }
}

TEST_CASE("what no module defines is named when it is reached") {
  check_stops(kernel_module("call missing;", ".extern .func missing();"), {}, Outcome::kUnsupported,
              {"call to 'missing'"});
  check_stops(kernel_module("ld.global.u32 %r1, [absent];", ".extern .global .b32 absent;"), {},
              Outcome::kUnsupported, {"variable 'absent'"});
}

constexpr std::string_view kVariedDeclarations = R"(
.const .b32 table[4] = {1, 2, 3, 4}; .global .b8 pattern[4] = {37, 100, 0};
.extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);
.func (.param .b64 out) f(.param .align 8 .b8 in[8]) {
  .reg .b64 %x; mov.b64 %x, in; ld.local.u64 %x, [%x]; st.param.b64 [out], %x; alloca.u64 %x, 8, 32;
})";

constexpr std::string_view kVariedBody = R"(
  .shared .align 16 .b8 tile[256]; .local .align 16 .b8 depot[32]; .reg .v2 .b32 %v; .reg .b128 %q;
  mov.u32 %r1, tile; mad.lo.u32 %r1, %t, 4, %r1; st.shared.u32 [%r1], %t; setp.lt.u32 %p1|%p2, %t, 9;
  bar.red.popc.u32 %r2, 0, !%p1; barrier.sync 1, 64; ld.shared.v2.u32 %v, [tile+8];
  shfl.sync.bfly.b32 %r3|%p3, %v.x, 1, 31, -1; vote.sync.ballot.b32 %r4, %p3, -1;
  match.all.sync.b64 %r5|%p4, %a0, -1; redux.sync.min.s32 %r6, %r3, -1; elect.sync _|%p5, -1;
  ld.const.v4.u8 {%h1, %h2, _, %h3}, [table]; st.local.v2.u16 [depot+4], {%h1, %h2};
  atom.global.cas.b64 %rd1, [%a0+8], 0, 1; red.shared.add.f32 [tile], 0f3F800000; fence.sc.gpu;
  ld.acquire.gpu.b128 %q, [%a0]; mov.b128 {%rd2, %rd3}, %q; add.cc.u32 %r7, %r4, %r5;
  addc.u32 %r7, %r7, %r6; cvta.local.u64 %rd4, depot; isspacep.local %p6, %rd4; activemask.b32 %r8;
  { .param .b64 a; .param .b64 b; .param .b32 c; st.param.b64 [a], %rd2; @%p6 call (b), f, (a);
    mov.u64 %rd5, pattern; st.param.b64 [a], %rd5; st.param.b64 [b], %rd4; call (c), vprintf, (a, b); }
  again: nanosleep.u32 20; sub.s32 %r2, %r2, 9; setp.gt.s32 %p7, %r2, 0; @%p7 bra again;
  @%p5 st.global.v4.u32 [%a0+16], {%r2, %r7, %r8, %v.y};)";

/// Names, modifiers and numbers, and each other character alone.
std::vector<std::string> tokens_of(const std::string& code) {
  std::vector<std::string> tokens;
  bool in_word = false;
  for (const char character : code) {
    const bool letter =
        std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
    if (!in_word || !letter) tokens.emplace_back();
    tokens.back() += character;
    in_word = letter || character == '%' || character == '.';
  }
  return tokens;
}

/// Puts a token in place of another of its sort, so that most mutants get past the parser.
std::string mutate(std::vector<std::string> tokens, Random& random) {
  const auto sort_of = [](const std::string& token) {
    return token.size() > 1 ? (token[0] == '.' ? 1 : 2) : (std::isdigit(token[0]) != 0 ? 2 : 0);
  };
  for (unsigned edits = 1 + random.below(2); edits > 0;) {
    std::string& token = tokens[random.below(tokens.size())];
    const std::string other = random.one_in(16) ? text("{}", random.wide() >> random.below(64))
                                                : tokens[random.below(tokens.size())];
    if (sort_of(token) == 0 || sort_of(token) != sort_of(other)) continue;
    token = random.one_in(16) ? "  " : other;
    --edits;
  }
  std::string code;
  for (const std::string& token : tokens) code += token;
  return code;
}

TEST_CASE("mutated PTX runs, stops with a message, or is an error with a position") {
  constexpr unsigned kTrials = 2000;
  const std::string varied = kernel_module(kVariedBody, kVariedDeclarations);
  const std::vector sources = {tokens_of(varied), tokens_of(RandomProgram(11).ptx())};
  uint64_t seed = 0;
  on_each(both_modes(), [&](Simulator& simulator) {
    require_completed(simulator.run(varied, {.block = {40}}, {simulator.buffer(256).address()}));
    unsigned ran = 0;
    for (unsigned trial = 0; trial < kTrials; ++trial) {
      Random random(++seed);
      const std::string code = mutate(sources[trial % 4 / 3], random);
      INFO(code);
      const std::string error = error_of(simulator, code);
      ran += error.empty() ? 1 : 0;
      // The harness has limits of its own, and a block may come to need more than an SM has.
      const bool too_large = error.find("no room") != std::string::npos ||
                             error.find("does not fit") != std::string::npos;
      REQUIRE_MESSAGE((error.empty() || too_large || error.starts_with("test.ptx:")), error);
    }
    CHECK(ran > kTrials / 10);
  });
}

}  // namespace
}  // namespace warpwise::test
