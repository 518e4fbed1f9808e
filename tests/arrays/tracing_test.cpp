// Which array each access reaches, and which kernels are refused.

#include "arrays/describe.h"

namespace warpwise::test {
namespace {

struct Case {
  const char* body;
  const char* expected;
  const char* declarations = "";
};

void check_traced(std::initializer_list<Case> cases) {
  for (const Case& each : cases) {
    INFO(std::string(each.body));
    CHECK(outcome_of(each.body, each.declarations) == each.expected);
  }
}

void check_refused(std::initializer_list<Case> cases) {
  for (const Case& each : cases)
    check_contains(outcome_of(each.body, each.declarations), each.expected);
}

TEST_CASE("an access belongs to the pointer that its address starts from") {
  check_traced({
      {"mad.wide.u32 %rd0, %t, 4, %a0; ld.f32 %f0, [%rd0+4]; st.global.f32 [%a1], %f0;",
       "arg0:m arg1:w"},
      {"mov.u64 %rd0, %a2; L: ld.global.u32 %r0, [%rd0]; add.s64 %rd0, %rd0, %a3;"
       "setp.lt.u64 %p0, %rd0, %a4; @%p0 bra L;",
       "arg2:m"},
      {"add.s64 %rd0, %a0, 15; and.b64 %rd1, %rd0, -16; st.u32 [%rd1], 0;", "arg0:w"},
      {"and.b64 %rd0, %a0, 12; shl.b64 %rd1, %rd0, 1; add.s64 %rd2, %a0, %rd1; st.u32 [%rd2], 0;",
       "arg0:w"},
      {"mov.b64 {%r0, %r1}, %a1; shfl.sync.idx.b32 %r2, %r0, 0, 31, -1;"
       "shfl.sync.idx.b32 %r3, %r1, 0, 31, -1; mov.b64 %rd0, {%r2, %r3}; st.u32 [%rd0], 0;",
       "arg1:w"},
      {"atom.global.add.u32 %r0, [%a0], 1; red.global.max.u32 [%a1], %r0;", "arg0:w arg1:w"},
  });
}

TEST_CASE("a 64-bit index or offset is no array") {
  check_traced({
      {"shl.b64 %rd0, %a1, 2; add.s64 %rd1, %rd0, %a0; ld.u32 %r0, [%rd1];", "arg0:m"},
      {"cvta.to.global.u64 %rd0, %a1; add.s64 %rd1, %a0, %rd0; ld.global.u8 %r0, [%rd1];",
       "arg1:m"},
      {"ld.u64 %rd0, [%a0]; add.s64 %rd1, %rd0, %a1; ld.u32 %r0, [%rd1];", "arg0:m"},
      // Nothing tells these two apart.
      {"add.s64 %rd0, %a0, %a1; st.u8 [%rd0], 0;", "arg0:!W arg1:!W"},
  });
}

TEST_CASE("a difference of pointers can lead from one array to another") {
  check_traced({
      {"sub.s64 %rd0, %a1, %a0; add.s64 %rd1, %a0, %rd0; st.u32 [%rd1], 0;", "arg1:w"},
      {"sub.s64 %rd0, %a1, %a0; shr.s64 %rd1, %rd0, 2; mad.lo.s64 %rd2, %rd1, 4, %a0;"
       "st.u32 [%rd2], 0;",
       "arg0:!W arg1:!W"},
      {"sub.s64 %rd0, %a1, %a0; shr.s64 %rd1, %rd0, 2; mad.lo.s64 %rd2, %rd1, 4, %a2;"
       "st.u32 [%rd2], 0;",
       "arg2:w"},
  });
}

/// Of a kernel that makes %rd1 from arg0's data, and adds it to arg1.
std::string with_offset(const char* make, const char* access) {
  return outcome_of(text(".local .align 8 .b8 depot[8]; {} cvta.to.global.u64 %rd2, %a1;"
                         "add.s64 %rd3, %rd2, %rd1; {}",
                         make, access),
                    ".shared .u64 box;");
}

TEST_CASE("64 bits from memory may lead a pointer to any allocation") {
  for (const char* make : {
           "ld.u64 %rd1, [%a0];",
           "ld.u64 %rd0, [%a0]; shl.b64 %rd1, %rd0, 2;",
           "ld.v2.u64 {%rd4, %rd0}, [%a0]; mad.lo.s64 %rd1, %rd0, 12, 4;",
           "ld.u64 %rd0, [%a0]; and.b64 %rd1, %rd0, -16;",
           "ld.v2.u32 {%r0, %r1}, [%a0]; mov.b64 %rd1, {%r0, %r1};",
           "ld.u64 %rd0, [%a0]; mov.b64 {%r0, %r1}, %rd0; mov.b64 %rd1, {%r0, %r1};",
           "ld.s32 %rd0, [%a0]; shl.b64 %rd1, %rd0, 32;",
           "ld.f64 %fd0, [%a0]; cvt.rzi.s64.f64 %rd1, %fd0;",
           "ld.u64 %rd0, [%a0]; st.local.u64 [depot], %rd0; ld.local.u64 %rd1, [depot];",
           "ld.u64 %rd0, [%a0]; st.shared.u64 [box], %rd0; ld.shared.u64 %rd1, [box];",
       }) {
    INFO(std::string(make));
    CHECK(with_offset(make, "ld.global.u8 %r2, [%rd3];") == "arg0:m arg1:!");
    check_contains(with_offset(make, "st.global.u8 [%rd3], 0;"), "64-bit offset from memory");
  }
}

TEST_CASE("32 bits from memory are taken to be an index") {
  for (const char* make : {
           "ld.s32 %rd0, [%a0]; shl.b64 %rd1, %rd0, 2;",
           "ld.s32 %rd0, [%a0]; mov.b64 {%r0, %r1}, %rd0; mov.b64 %rd1, {%r0, %r1};",
           "ld.u64 %rd0, [%a0]; cvt.u32.u64 %r0, %rd0; mul.wide.s32 %rd1, %r0, 4;",
           "ld.u64 %rd0, [%a0]; and.b64 %rd1, %rd0, 1023;",
           "ld.f64 %fd0, [%a0]; cvt.rzi.s32.f64 %r0, %fd0; cvt.s64.s32 %rd1, %r0;",
           "ld.u64 %rd0, [%a0]; setp.eq.u64 %p0, %rd0, 0; selp.b64 %rd1, 4, 8, %p0;",
       }) {
    INFO(std::string(make));
    CHECK(with_offset(make, "ld.global.u8 %r2, [%rd3];") == "arg0:m arg1:m");
    CHECK(with_offset(make, "st.global.u8 [%rd3], 0;") == "arg0:m arg1:w");
  }
}

TEST_CASE("an access that may reach several places pins each array") {
  check_traced({
      {"selp.b64 %rd0, %a0, %a1, %p0; ld.u32 %r0, [%rd0]; ld.u32 %r0, [%a0];", "arg0:m! arg1:!"},
      {"mov.u64 %rd0, %a0; @%p0 mov.u64 %rd0, %a1; st.u32 [%rd0], 0;", "arg0:!W arg1:!W"},
      {"cvta.shared.u64 %rd0, box; selp.b64 %rd1, %rd0, %a0, %p0; st.u32 [%rd1], 0;", "arg0:!W",
       ".shared .u64 box;"},
  });
}

TEST_CASE("pointers are followed through local memory") {
  const std::string spill =
      ".local .align 8 .b8 depot[32]; mov.u64 %rd0, depot; cvta.local.u64 %rd1, %rd0;"
      "st.v2.u64 [%rd1], {%a0, %a1}; st.u32 [%rd1+16], %t;";
  const std::string use = "ld.local.u64 %rd2, [depot+8]; st.u32 [%rd2], 0;";
  CHECK(outcome_of(spill + use) == "arg1:w");
  for (const char* spoil : {"st.u8 [%rd1+13], 1;", "red.add.u32 [%rd1+8], 4;",
                            "mad.wide.u32 %rd3, %t, 8, %rd1; st.u64 [%rd3], %a2;"}) {
    check_contains(outcome_of(text("{}{}{}", spill, spoil, use)), "unknown origin");
  }
}

TEST_CASE("pointers are found inside a structure") {
  const passes::KernelArrays kernel = arrays_of(R"(.version 8.0 .target sm_90 .address_size 64
    .entry k(.param .u32 n, .param .align 16 .b8 s[48]) {
      .reg .b64 %rd<9>; .reg .b32 %r<3>;
      ld.param.v2.u64 {%rd0, %rd1}, [s]; ld.u32 %r0, [%rd0]; st.u32 [%rd1], %r0;
      mov.b64 %rd2, s; ld.param.u64 %rd3, [%rd2+16]; ld.u32 %r0, [%rd3];
      cvta.param.u64 %rd4, %rd2; add.s64 %rd5, %rd4, 16; ld.u64 %rd6, [%rd5+8]; ld.u32 %r0, [%rd6];
      ld.param.v2.u32 {%r1, %r2}, [s+40]; mov.b64 %rd7, {%r1, %r2}; ld.u32 %r0, [%rd7];
    })");
  CHECK(describe(kernel) == "arg1+0:m arg1+8:w arg1+16:m arg1+24:m arg1+40:m");
  CHECK(kernel.arrays[3].parameter == 1);
  CHECK(kernel.arrays[3].offset == 24);
  CHECK(kernel.parameter_bytes == std::vector<uint32_t>{4, 48});
}

TEST_CASE("only plain loads can move") {
  check_traced({
      {"cp.async.ca.shared.global [box], [%a0], 8; prefetch.global.L2 [%a1];"
       "wmma.load.a.sync.aligned.row.m16n16k16.global.s8 {%r0, %r1}, [%a2], 16;"
       "ld.global.L2::cache_hint.u32 %r0, [%a3], %rd9;",
       "arg0:r arg1:r arg2:r arg3:r", ".shared .u64 box;"},
      {"ld.volatile.u32 %r0, [%a0]; ld.global.cv.u32 %r1, [%a1]; ld.relaxed.gpu.u32 %r2, [%a2];",
       "arg0:r! arg1:r! arg2:r!"},
      {"cp.async.bulk.global.shared::cta.bulk_group [%a0], [box], 16; discard.global.L2 [%a1], 128;"
       "wmma.store.d.sync.aligned.row.m8n8k4.f64 [%a2], {%fd0, %fd1};",
       "arg0:w arg1:w arg2:w", ".shared .u64 box;"},
      {"cvta.const.u64 %rd0, table; ld.u32 %r0, [%rd0]; ld.const.u32 %r1, [table+4];", "table:rm!",
       ".const .u32 table[4];"},
  });
}

constexpr const char* kHelpers = R"(
  .extern .func (.param .b64 got) malloc(.param .b64 bytes);
  .extern .func elsewhere();
  .func (.param .b64 out) next(.param .b64 in) {
    .reg .b64 %x; .shared .u32 calls[3];
    red.shared.add.u32 [calls], 1;
    ld.param.b64 %x, [in]; add.s64 %x, %x, 4; st.param.b64 [out], %x;
  }
  .func again() { call again; })";

std::string call(const char* callee, const char* argument, const char* result) {
  return text(
      "{{ .param .b64 in; .param .b64 out; st.param.b64 [in], {}; call (out), {}, (in);"
      "ld.param.b64 {}, [out]; }}",
      argument, callee, result);
}

TEST_CASE("calls are inlined, and the module keeps only what the kernel names") {
  const passes::KernelArrays kernel = arrays_of(
      call("next", "%a0", "%rd0") + call("next", "%a1", "%rd1") + call("malloc", "%a2", "%rd2") +
          "ld.u32 %r0, [%rd0]; st.u32 [%rd1], %r0; st.u32 [%rd2], %r0;",
      std::string(".global .u32 unused;") + kHelpers);
  CHECK(describe(kernel) == "arg0:m arg1:w");
  CHECK(kernel.module.functions.size() == 2);
  CHECK(kernel.kernel().name == "kernel");
  CHECK(kernel.module.variables.size() == 1);
  CHECK(kernel.static_shared_bytes == 12);
}

TEST_CASE("a variable is never written only if no function can write it") {
  const passes::KernelArrays kernel = arrays_of(
      "ld.global.u32 %r0, [a]; ld.global.u32 %r0, [b]; ld.global.u32 %r0, [c];"
      "ld.global.u32 %r0, [d]; ld.const.u32 %r0, [e];",
      R"(.global .u32 a; .global .u32 b; .global .u32 c; .global .u32 d; .const .u32 e;
         .global .u64 holder = d;
         .func other() { .reg .b64 %x, %y; mov.u64 %x, b; add.s64 %y, %x, 0; st.u32 [%y], 1;
                         }
         .func leak() { .reg .b64 %x; mov.u64 %x, c; st.global.u64 [holder], %x; })");
  std::string never;
  for (const passes::Array& array : kernel.arrays) never += array.never_written ? array.name : "";
  CHECK(never == "ae");
  CHECK(kernel.arrays[4].route == spec::Route::kConstant);
}

TEST_CASE("a write that might reach any array refuses the kernel") {
  check_refused({
      {"ld.u64 %rd0, [%a0];\n st.u32 [%rd0], 0;", ", st.u32 writes through a pointer of unknown"},
      {"ld.u64 %rd0, [%a0]; add.s64 %rd1, %rd0, %a1; red.add.u32 [%rd1], 1;", "at PTX line"},
      {"shr.u64 %rd0, %a0, 4; shl.b64 %rd1, %rd0, 4; st.u32 [%rd1], 0;", "unknown origin"},
      {"cvta.to.global.u64 %rd0, %a0; shl.b64 %rd1, %rd0, 0; add.s64 %rd2, %rd1, %a1;"
       "st.u32 [%rd2], 0;",
       "unknown origin"},
      {"st.global.u32 [4096], 0;", "unknown origin"},
      {"sust.b.1d.b32.trap [%a0, {%t}], {%t};", "handle or map"},
      {"cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%a0, {%t}], [%t];", "handle or map"},
      {"call elsewhere;", "calls elsewhere", kHelpers},
      {"call again;", "again is recursive", kHelpers},
      {"type: .callprototype _ (); call %a0, type;", "through a pointer"},
  });
  CHECK(outcome_of("ld.u64 %rd0, [%a0]; ld.u32 %r0, [%rd0]; tex.1d.v4.u32.s32 {%r0, %r1, %r2, %r3},"
                   "[%a1, {%t}];") == "arg0:m");
}

TEST_CASE("a kernel that may wait for a writer outside it is refused") {
  check_refused({
      {"L: ld.volatile.u32 %r0, [%a0]; setp.eq.u32 %p0, %r0, 0; @%p0 bra L;", "writer outside"},
      {"L: atom.sys.or.b32 %r0, [%a0], 0; setp.eq.u32 %p0, %r0, 0; @%p0 bra L;", "writer outside"},
      {"ld.acquire.gpu.u32 %r0, [%a0];", "writer outside"},
      {"atom.acq_rel.add.u32 %r0, [%a0], 1;", "writer outside"},
      {"membar.gl;", "writer outside"},
      {"fence.sc.sys;", "writer outside"},
      {"griddepcontrol.wait;", "another kernel"},
      {"wgmma.fence.sync.aligned;", "through descriptors"},
  });
  check_traced({
      {"membar.cta; fence.proxy.async; st.release.gpu.u32 [%a0], 1;", "arg0:w"},
      {"L: ld.volatile.shared.u32 %r0, [%t]; setp.eq.u32 %p0, %r0, 0; @%p0 bra L;", ""},
      {"ld.relaxed.sys.u32 %r0, [%a0]; L: atom.sys.cas.b32 %r1, [%a0], %r0, %t;"
       "setp.ne.u32 %p0, %r0, %r1; mov.u32 %r0, %r1; @%p0 bra L;",
       "arg0:rw!"},
  });
}

TEST_CASE("what a module of its own would change is refused") {
  check_refused({
      {"mov.u32 %r0, %total_smem_size;", "%total_smem_size"},
      {"barrier.cluster.arrive;", "clusters"},
      {"mov.u32 %r0, %cluster_ctaid.x;", "clusters"},
      {"mov.u64 %rd0, next;", "address of next", kHelpers},
      {"ld.global.u64 %rd0, [b];", "b holds the address", ".global .u32 a; .global .u64 b = a;"},
      {"cvta.const.u64 %rd0, c; st.u64 [%a0], %rd0;", "constant variable c", ".const .u32 c;"},
      {"ld.const.u32 %r0, [%a0];", "unknown origin"},
  });
  CHECK(outcome_of("mov.u32 %r0, %dynamic_smem_size; st.u32 [%a0], %r0;") == "arg0:w");
}

TEST_CASE("calls that multiply without end are refused") {
  std::string functions = ".func f0() { ret; }";
  for (int level = 1; level <= 40; ++level) {
    functions += text(".func f{0}() {{ call f{1}; call f{1}; }}", level, level - 1);
  }
  check_contains(outcome_of("call f40;", functions), "too many calls");
}

}  // namespace
}  // namespace warpwise::test
