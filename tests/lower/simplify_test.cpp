#include "lower/program.h"
#include "support/checks.h"

namespace warpwise::test {
namespace {

size_t operations(std::string_view body) { return Simulator().load(body)->ops.size(); }

TEST_CASE("parameters, copies and unread results cost no operation") {
  CHECK(operations("") == 1);
  CHECK(operations(R"(cvta.to.global.u64 %rd1, %a0; mov.u32 %r1, 7; mov.u32 %r2, %r1;
                      mul.lo.u32 %r3, %t, %t; st.global.u32 [%rd1], %r2;)") == 2);
}

TEST_CASE("an index is scaled and added in one operation") {
  CHECK(operations("mul.wide.u32 %rd1, %t, 4; add.s64 %rd2, %a0, %rd1; st.u32 [%rd2], 0;") == 4);
}

TEST_CASE("an atomic whose result is unread returns none") {
  Simulator simulator;
  CHECK(simulator.load("atom.add.u32 %r1, [%a0], 1;")->ops[0].results == 0);
  CHECK(simulator.load("atom.add.u32 %r1, [%a0], 1; st.u32 [%a1], %r1;")->ops[0].results == 1);
}

TEST_CASE("registers take room only while they are live") {
  std::string chain = "mov.u32 %r0, %t;";
  std::string loads;
  std::string stores;
  for (unsigned index = 0; index < 100; ++index) {
    chain += text("add.u32 %r{}, %r{}, 1;", index + 1, index);
    loads += text("ld.u32 %r{}, [%a0];", index);
    stores += text("st.u32 [%a0], %r{};", index);
  }
  Simulator simulator;
  CHECK(simulator.load(chain + "st.u32 [%a0], %r100;")->register_layout.words <= 2);
  const auto crowded = simulator.load(loads + stores);
  CHECK(crowded->register_layout.words >= 100);
  CHECK(crowded->registers >= 100);
}

TEST_CASE("a kernel of many thousand blocks runs") {
  constexpr uint32_t kSteps = 5000;
  std::string body = "mov.u32 %r0, 0;";
  for (uint32_t step = 0; step < kSteps; ++step) {
    body += text("setp.eq.u32 %p1, %t, {0}; @%p1 bra L{1}; add.u32 %r0, %r0, 1; L{1}:\n", step % 40,
                 step);
  }
  check_threads(body, {}, [](uint32_t) { return kSteps - kSteps / 40; });
}

TEST_CASE("inlined library code counts at the user's line, or else at its own") {
  Simulator simulator;
  const Run run = simulator.run(kernel_module(
      R"(.loc 1 5 0
         .loc 2 70 0, function_name f, inlined_at 1 5 0
         bar.sync 0;
         .loc 2 80 0
         .loc 2 90 0, function_name f, inlined_at 2 80 0
         bar.sync 0;)",
      ".file 1 \"mine.cu\"\n.file 2 \"/usr/include/library.h\""));
  REQUIRE(run.lines.size() == 2);
  CHECK(text("{}:{}", run.lines[0].file, run.lines[0].line) == "/usr/include/library.h:90");
  CHECK(text("{}:{}", run.lines[1].file, run.lines[1].line) == "mine.cu:5");
}

}  // namespace
}  // namespace warpwise::test
