// What the placer's model is told of each site and block.

#include "arrays/describe.h"

namespace warpwise::test {
namespace {

/// Of a load from arg0, indexed by the %r0 that `body` leaves.
std::string pattern_after(const std::string& body) {
  const passes::KernelArrays kernel =
      arrays_of(body + "mad.wide.u32 %rd0, %r0, 4, %a0; ld.global.u32 %r9, [%rd0];");
  return std::string(name_of(kernel.arrays[0].pattern));
}

std::string steering_arrays(std::string_view body) {
  std::string names;
  for (const passes::Array& array : arrays_of(body, ".shared .u32 box;").arrays) {
    if (array.steers) names += array.name;
  }
  return names;
}

std::string depths_of(std::string_view body, uint32_t passes::Site::*depth) {
  std::string depths;
  for (const passes::Site& site : arrays_of(body).sites) depths += std::to_string(site.*depth);
  return depths;
}

TEST_CASE("an address is uniform, affine or irregular") {
  CHECK(pattern_after("mul.lo.u32 %r0, %block, %threads;") == "uniform");
  CHECK(pattern_after("ld.global.u32 %r0, [%a1];") == "uniform");
  CHECK(pattern_after("shfl.sync.idx.b32 %r0, %t, 0, 31, -1;") == "uniform");
  CHECK(pattern_after("mad.lo.u32 %r0, %g, %threads, %t;") == "affine");
  CHECK(pattern_after("shl.b32 %r1, %t, 1; or.b32 %r0, %r1, 1;") == "affine");
  CHECK(pattern_after("mul.lo.u32 %r0, %t, %g;") == "irregular");
  CHECK(pattern_after("rem.u32 %r0, %t, 3;") == "irregular");
  CHECK(pattern_after("mad.wide.u32 %rd1, %t, 4, %a1; ld.u32 %r0, [%rd1];") == "irregular");
  CHECK(pattern_after("atom.add.u32 %r0, [%a1], 1;") == "irregular");
}

TEST_CASE("what lanes bring from different paths is irregular") {
  for (const std::string bound : {"%block", "%t"}) {
    const std::string expected = bound == "%t" ? "irregular" : "uniform";
    const std::string start = "mov.u32 %r0, 0; setp.lt.u32 %p0, " + bound + ", 5;";
    CHECK(pattern_after(start + "@%p0 mov.u32 %r0, 1;") == expected);
    CHECK(pattern_after(start + "@%p0 bra L; mov.u32 %r0, 1; L:") == expected);
    const std::string step =
        "add.u32 %r0, %r0, 1; setp.lt.u32 %p1, %r0, " + bound + "; @%p1 bra L;";
    CHECK(pattern_after(text("{}L:{}", start, step)) == expected);
    // The lanes that are still in a loop agree on its counter.
    const passes::KernelArrays inside = arrays_of(
        text("{}@%p0 ret; L: mad.wide.u32 %rd0, %r0, 4, %a0; ld.u32 %r9, [%rd0];{}", start, step));
    CHECK(inside.sites[0].pattern == passes::AccessPattern::kUniform);
  }
}

TEST_CASE("an array steers if its values reach an address or a branch") {
  const std::string loads = "ld.u32 %r0, [%a0]; ld.u32 %r1, [%a1]; st.u32 [%a2], %r1;";
  const std::string index = "mad.wide.u32 %rd0, %r2, 4, %a3; ld.u32 %r3, [%rd0];";
  CHECK(steering_arrays(loads).empty());
  CHECK(steering_arrays(loads + "setp.eq.u32 %p0, %r0, 0; @%p0 ret;") == "arg0");
  CHECK(steering_arrays(loads + "setp.eq.u32 %p0, %r0, 0; @%p0 st.u32 [%a2], 0;") == "arg0");
  CHECK(steering_arrays(loads + "st.shared.u32 [box], %r0; ld.shared.u32 %r2, [box];" + index) ==
        "arg0");
  CHECK(steering_arrays(loads + "ld.u32 %r2, [%a2];" + index) == "arg1arg2");
}

TEST_CASE("a load is as deep as its address, and the stores that it cannot pass") {
  const char* chase =
      "ld.u32 %r0, [%a0]; mad.wide.u32 %rd0, %r0, 4, %a1; ld.u32 %r1, [%rd0]; ld.u32 %r2, [%a2];"
      "@%p0 bra L; L: mad.wide.u32 %rd1, %r1, 4, %a1; ld.u32 %r3, [%rd1];";
  CHECK(depths_of(chase, &passes::Site::depth) == "0100");
  const char* copy =
      "ld.u32 %r0, [%a0]; st.u32 [%a1], %r0; ld.u32 %r3, [%a1+8]; ld.u32 %r1, [%a0+4];"
      "st.u32 [%a1+4], %r1; ld.global.nc.u32 %r2, [%a2]; ld.u32 %r4, [%a0+8];";
  CHECK(depths_of(copy, &passes::Site::depth) == "0101202");
  CHECK(depths_of(copy, &passes::Site::free_depth) == "0100100");
}

TEST_CASE("a site has its size and route, and an array those of most of its loads") {
  const passes::KernelArrays kernel = arrays_of(
      "ld.global.cg.u8 %r0, [%a0]; ld.global.nc.v2.f64 {%fd0, %fd1}, [%a0];"
      "ld.global.nc.u16 %h0, [%a0];");
  CHECK(kernel.sites[0].route == spec::Route::kBypass);
  CHECK(kernel.sites[1].bytes == 16);
  CHECK(kernel.arrays[0].route == spec::Route::kReadOnly);
  const passes::Site& last = kernel.sites[2];
  const ptx::Statement& statement = kernel.graph.blocks[last.block].code[last.statement];
  CHECK(std::get<ptx::Instruction>(statement).mnemonic == "ld.global.nc.u16");
}

TEST_CASE("a block's work counts fused operations, expansions and no moves") {
  const passes::KernelArrays kernel = arrays_of(R"(
    @%p0 bra L; L:
    cvta.to.global.u64 %rd0, %a0; mul.wide.u32 %rd1, %t, 4; add.s64 %rd2, %rd0, %rd1;
    add.s64 %rd3, %rd2, 8; ld.global.f64 %fd0, [%rd3];
    mul.f64 %fd1, %fd0, %fd0; add.f64 %fd2, %fd1, %fd0;
    div.s32 %r0, %t, %g; st.shared.f64 [%r0], %fd2;)");
  const passes::BlockWork& work = kernel.work[kernel.sites[0].block];
  CHECK(work.operations == 29);  // IMAD.WIDE, LDG, DFMA, 24 to divide, STS and EXIT.
  CHECK(work.fp64 == 1);
  CHECK(work.special == 3);
  CHECK(work.shared == 1);
}

}  // namespace
}  // namespace warpwise::test
