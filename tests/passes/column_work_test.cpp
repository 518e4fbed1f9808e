#include "passes/column_work.h"

#include "ptx/parser.h"
#include "support/checks.h"

namespace warpwise::passes {
namespace {

// Four warps cover 128 columns, one for each thread.
constexpr std::string_view kColumns = "{ .reg .pred warpwise_columns_128_4; }\n";

std::string loop_around(std::string_view body, std::string_view label = "column") {
  return text("{0}: {1} add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, %t; @%p0 bra {0};\n", label,
              body);
}

std::optional<quco::Work> work_in(const std::string& body, std::string_view functions = "") {
  const ptx::Module module = ptx::parse(test::kernel_module(body, functions), "a.ptx");
  return work_per_column(module, module.functions.back());
}

quco::Work work_of(const std::string& body, std::string_view functions = "") {
  return work_in(body, functions).value_or(quco::Work{-1, -1, -1, -1});
}

const std::string& saxpy_step() {
  static const std::string step = text(
      "{} ld.shared.f32 %f0, [%r0]; ld.shared.f32 %f1, [%r2]; fma.rn.f32 %f2, %f0, %f3, %f1;"
      "st.global.f32 [%a0], %f2;",
      kColumns);
  return step;
}

TEST_CASE("a column of saxpy is two operations, two loads and a store") {
  const quco::Work work = work_of(loop_around(saxpy_step()));
  CHECK(work.operations == 2);
  CHECK(work.shared_bytes == 8);
  CHECK(work.stored_bytes == 4);
  CHECK(work.instructions == 7.0F / 32);
}

TEST_CASE("an unrolled loop counts, and its remainder does not") {
  const quco::Work work = work_of(loop_around(saxpy_step() + saxpy_step(), "unrolled") +
                                  loop_around(saxpy_step(), "remainder"));
  CHECK(work.operations == 2);
  CHECK(work.instructions == 11.0F / 64);
}

TEST_CASE("inner loops, branches and calls count as often as they run") {
  const std::string_view multiply_add = "fma.rn.f32 %f2, %f0, %f3, %f1;";
  CHECK(work_of(loop_around(text("{} mov.u32 %r5, 0; inner: {} add.s32 %r5, %r5, 2;"
                                 "setp.ne.s32 %p1, %r5, 40; @%p1 bra inner;",
                                 kColumns, multiply_add)))
            .operations == 40);
  CHECK(
      work_of(loop_around(text("{}{}", kColumns, loop_around(multiply_add, "inner")))).operations ==
      16);
  CHECK(
      work_of(loop_around(text("{} @%p1 bra skip; {} skip:", kColumns, multiply_add))).operations ==
      1);
  CHECK(work_of(loop_around(text("{} call.uni square;", kColumns)),
                ".func square() { .reg .b32 h; mul.rn.f16x2 h, h, h; ret; }")
            .operations == 2);
}

TEST_CASE("a kernel with no loop over a tile has no known work") {
  CHECK(!work_in(loop_around("add.f32 %f0, %f0, %f0;")));
}

}  // namespace
}  // namespace warpwise::passes
