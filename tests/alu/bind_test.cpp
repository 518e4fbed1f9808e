#include <doctest/doctest.h>

#include <cfenv>
#include <cstdlib>
#include <set>

#include "alu/alu.h"
#include "alu/float_mode.h"
#include "alu/harness.h"
#include "base/error.h"

namespace warpwise::alu::test {
namespace {

Binding bound(std::string_view mnemonic, unsigned results = 1) {
  return alu::bind(mnemonic, default_target(), results).value();
}

std::string signature(std::string_view mnemonic, unsigned results = 1) {
  const Binding binding = bound(mnemonic, results);
  std::string names;
  for (const ptx::Type type : binding.results) names += text("{} ", ptx::name_of(type));
  names += "=";
  for (const ptx::Type type : binding.sources) names += text(" {}", ptx::name_of(type));
  return names;
}

TEST_CASE("a binding lists the types of its operands") {
  CHECK(signature("mad.wide.s32") == "s64 = s32 s32 s64");
  CHECK(signature("shl.b64") == "b64 = b64 u32");
  CHECK(signature("popc.b64") == "u32 = b64");
  CHECK(signature("setp.lt.and.f64", 2) == "pred pred = f64 f64 pred");
  CHECK(signature("madc.hi.cc.u32") == "u32 pred = u32 u32 u32 pred");
  CHECK(signature("cvt.rn.satfinite.e4m3x2.f32") == "b16 = f32 f32");
  CHECK(signature("unpack.b64.b16") == "b16 b16 b16 b16 = b64");
}

TEST_CASE("modifiers come in any order") {
  for (const char* mnemonic : {"cvt.sat.ftz.rzi.s32.f32", "cvt.s32.f32.rzi.sat.ftz"}) {
    CHECK(bound(mnemonic).handler == bound("cvt.rzi.ftz.sat.s32.f32").handler);
    CHECK(bound(mnemonic).mode == bound("cvt.rzi.ftz.sat.s32.f32").mode);
  }
}

TEST_CASE("what PTX does not have is not bound") {
  for (const std::string mnemonic : {"",
                                     ".",
                                     "add",
                                     "add.",
                                     "add.s32.",
                                     "add..s32",
                                     "ld.global.f32",
                                     "add.b32",
                                     "add.s32.s32",
                                     "add.sat.u32",
                                     "add.rn.s32",
                                     "add.ftz.f64",
                                     "add.rn.rz.f32",
                                     "add.ftz.ftz.f32",
                                     "add.fast.f32",
                                     "add.rz.f16",
                                     "add.sat.bf16",
                                     "mul.s32",
                                     "mul.lo.hi.s32",
                                     "mul.wide.s64",
                                     "fma.f32",
                                     "div.f32",
                                     "neg.u32",
                                     "min.xorsign.f32",
                                     "min.NaN.f64",
                                     "sin.f32",
                                     "ex2.approx.bf16",
                                     "setp.lt.b32",
                                     "setp.lo.s32",
                                     "setp.ltu.s32",
                                     "setp.lt.f16x2",
                                     "cvt.f32.s32",
                                     "cvt.s32.f32",
                                     "cvt.rn.s32.f32",
                                     "cvt.f32.f64",
                                     "cvt.rn.f64.f32",
                                     "cvt.sat.s32.s16",
                                     "cvt.rn.e4m3x2.f32",
                                     "cvt.rn.sat.relu.f16.f32",
                                     "pack.b64.b8",
                                     "add.T",
                                     "cvt.RND.f32.s32",
                                     "add.rn?.f32"}) {
    CHECK_MESSAGE(!alu::bind(mnemonic, default_target()), mnemonic);
  }
  CHECK_FALSE(alu::bind("add.s32", default_target(), 2));
}

TEST_CASE("costs follow the machine code") {
  CHECK(bound("add.s64").cost.operations == 2);
  CHECK(bound("mad.wide.s32").cost.operations == 1);
  CHECK(bound("div.s32").cost.operations == 24);
  CHECK(bound("mad.lo.s32").cost.pipe == spec::Pipe::kImad);
  CHECK(bound("fma.rn.f32").cost.pipe == spec::Pipe::kFp32);
  CHECK(bound("setp.lt.f32").cost.pipe == spec::Pipe::kAlu);
  CHECK(bound("setp.lt.f64").cost.pipe == spec::Pipe::kFp64);
  CHECK(bound("ex2.approx.ftz.f32").cost.pipe == spec::Pipe::kSfu);
}

TEST_CASE("common forms have a handler for each target") {
  const std::vector<SimdTarget> targets = supported_targets();
  for (const std::string mnemonic :
       {"add.s32",          "add.s64",        "mad.lo.s32",  "mul.wide.u32",    "rem.u32",
        "shl.b64",          "shf.l.wrap.b32", "mov.f32",     "selp.f64",        "setp.ge.s32",
        "setp.ltu.ftz.f32", "fma.rn.f32",     "mul.ftz.f32", "fma.rm.f32",      "div.rn.f64",
        "ex2.approx.f32",   "fma.rn.f16x2",   "cvt.s64.s32", "cvt.rzi.s32.f32", "unpack.b64.b32"}) {
    std::set<Handler> handlers;
    for (const SimdTarget target : targets)
      handlers.insert(alu::bind(mnemonic, target).value().handler);
    CHECK_MESSAGE(handlers.size() == targets.size(), mnemonic);
  }
}

TEST_CASE("WARPWISE_SIMD chooses the target") {
  const std::vector<SimdTarget> targets = supported_targets();
  setenv("WARPWISE_SIMD", std::string(name_of(targets.back())).c_str(), 1);
  CHECK(default_target() == targets.back());
  setenv("WARPWISE_SIMD", "mmx", 1);
  CHECK_THROWS_WITH_AS(default_target(), doctest::Contains("'mmx'"), Error);
  unsetenv("WARPWISE_SIMD");
  CHECK(default_target() == targets.front());
}

TEST_CASE("the guard hides the program's rounding mode, then puts it back") {
  std::fesetround(FE_UPWARD);
  {
    const FloatModeGuard guard;
    CHECK(run("add.f32", {{0x3F80'0000, 1}})[0][0] == 0x3F80'0000);
  }
  CHECK(std::fegetround() == FE_UPWARD);
  std::fesetround(FE_TONEAREST);
}

}  // namespace
}  // namespace warpwise::alu::test
