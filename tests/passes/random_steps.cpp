#include "passes/random_steps.h"

#include <bit>
#include <cmath>

#include "base/error.h"

namespace warpwise::test {
namespace {

using Pair = std::pair<uint32_t, uint32_t>;

constexpr auto kConventions = std::to_array<Convention>({
    {".param .b32 {0}", "st.param.b32 [{0}], %x;", "ld.param.b32 %a, [{0}]; mov.b32 %b, 0;",
     [](uint32_t x, uint32_t) { return Pair(x, 0); }},
    {".reg .b32 {0}", "xor.b32 {0}, %x, %y;", "mov.b32 %a, {0}; mov.b32 %b, 1;",
     [](uint32_t x, uint32_t y) { return Pair(x ^ y, 1); }},
    {".param .align 1 .b8 {0}[3]", "st.param.b8 [{0}], %x; st.param.b8 [{0}+2], %y;",
     "ld.param.s8 %a, [{0}]; ld.param.u8 %b, [{0}+2];",
     [](uint32_t x, uint32_t y) { return Pair((x & 255) - 2 * (x & 128), y & 255); }},
    {".param .align 16 .b8 {0}[16]", "st.param.v4.b32 [{0}], {{%x, %y, %y, %x}};",
     "ld.param.v2.b32 {{%a, %b}}, [{0}+8];", [](uint32_t x, uint32_t y) { return Pair(y, x); }},
    {".param .align 8 .b8 {0}[16]",
     "mov.b64 %wide, {{%y, %x}}; st.param.b64 [{0}], %wide;\n"
     "st.param.b16 [{0}+8], %y; st.param.b16 [{0}+10], %x;",
     "ld.param.b32 %a, [{0}+4]; ld.param.b32 %b, [{0}+8];",
     [](uint32_t x, uint32_t y) { return Pair(x, (y & 0xFFFF) | x << 16); }},
});

/// 1/3, with every bit of its significand in use.
constexpr uint32_t kThird = 0x3EAAAAAB;

Step guarded_arithmetic(Random& random) {
  const uint32_t c = random.word();
  if (random.one_in(2)) {
    return {"setp.lt.u32 %q, %x, %y;", [](HostFrame& s) { s.q = s.x < s.y; }};
  }
  return {text("@%q add.u32 %y, %y, {0}; @!%q xor.b32 %x, %x, {0};", c),
          [=](HostFrame& s) { s.q ? s.y += c : s.x ^= c; }};
}

/// A product is fused with its only reader in the same basic block, and otherwise rounded.
Step multiply_add(Random& random) {
  const bool fused = random.one_in(2);
  return {text("{{ .reg .f32 %n, %product; cvt.rn.f32.u32 %n, %x; mul.f32 %product, %n, 0f{:08X};\n"
               "{} sub.f32 %f, %product, %f; }}",
               kThird, fused ? "" : "@%q bra over; # not.b32 %y, %y; over: #"),
          [=](HostFrame& s) {
            const auto n = static_cast<float>(s.x);
            const auto third = std::bit_cast<float>(kThird);
            s.f = fused ? std::fma(n, third, -s.f) : std::fma(n, third, 0.0F) - s.f;
            if (!fused && !s.q) s.y = ~s.y;
          }};
}

Step local_memory() {
  return {
      "and.b32 %a, %y, 12; cvt.u64.u32 %wide, %a; add.u64 %wide, %wide, %frame; #\n"
      "ld.local.u32 %y, [%wide]; st.local.u32 [%wide], %x;",
      [](HostFrame& s) { s.y = std::exchange(s.local[s.y / 4 % 4], s.x); }};
}

Step own_cell(Random& random) {
  if (random.one_in(2)) {
    return {"ld.volatile.global.u32 %a, [%cell]; add.u32 %x, %x, %a;",
            [](HostFrame& s) { s.x += s.thread.cell; }};
  }
  return {"atom.global.add.u32 %a, [%cell], %y; xor.b32 %x, %x, %a;",
          [](HostFrame& s) { s.x ^= std::exchange(s.thread.cell, s.thread.cell + s.y); }};
}

/// An uneven loop, whose counter and label hide those of the function.
Step shadowing_loop(Random& random) {
  const uint32_t c = random.word();
  return {text("{{ .reg .b32 %y; .reg .pred %q; shr.u32 %y, %x, 30; #\n"
               "node0: {} # {{ .reg .b32 %fuel; add.u32 %fuel, %y, {}; # mad.lo.u32 %x, %x, 5, "
               "%fuel; }}\n"
               "sub.s32 %y, %y, 1; setp.ge.s32 %q, %y, 0; @%q bra node0; # }}",
               random.one_in(2) ? ".pragma \"nounroll\";" : "", c),
          [=](HostFrame& s) {
            for (uint32_t left = (s.x >> 30) + 1; left-- > 0;) s.x = s.x * 5 + left + c;
          }};
}

/// The carry flag is state too, though no instruction names it.
Step carry() {
  return {"add.cc.u32 %x, %x, %y; # addc.u32 %y, %y, 7;", [](HostFrame& s) {
            s.x += s.y;
            s.y += s.x < s.y ? 8 : 7;
          }};
}

}  // namespace

const Convention& random_convention(Random& random) {
  return kConventions[random.below(kConventions.size())];
}

std::string_view declarations() {
  return ".reg .b32 %x, %y, %a, %b, %fuel, %seen<32>; .reg .f32 %f; .reg .pred %p, %q;\n"
         ".reg .b64 %base, %cell, %frame, %wide; .local .align 16 .b8 depot[16];";
}

Step initialisation(uint32_t fuel) {
  return {text("mov.u32 %a, %tid.x; mad.wide.u32 %cell, %a, 4, %base; add.u64 %cell, %cell, 8;\n"
               "mov.u64 %frame, depot; st.local.v4.u32 [%frame], {{%x, %y, %x, %y}};\n"
               "mov.f32 %f, 0f00000000; setp.lt.s32 %q, %x, 0; mov.u32 %fuel, {};",
               fuel),
          [=](HostFrame& s) {
            s.local = {s.x, s.y, s.x, s.y};
            s.q = s.x >> 31 != 0;
            s.fuel = static_cast<int32_t>(fuel);
          }};
}

Step scramble(Random& random) {
  const uint32_t c = random.word();
  return {text("shr.u32 %a, %x, 15; xor.b32 %x, %x, %a; mad.lo.u32 %x, %x, 0x9E3779B1, {};", c),
          [=](HostFrame& s) { s.x = (s.x ^ s.x >> 15) * 0x9E3779B1 + c; }};
}

Step publish() {
  return {
      "ld.global.u32 %a, [%cell]; mad.lo.u32 %a, %a, 33, %x; mad.lo.u32 %a, %a, 33, %y;\n"
      "mov.b32 %b, %f; xor.b32 %a, %a, %b; st.global.u32 [%cell], %a;",
      [](HostFrame& s) {
        s.thread.cell = ((s.thread.cell * 33 + s.x) * 33 + s.y) ^ std::bit_cast<uint32_t>(s.f);
      }};
}

Step random_step(Random& random, bool may_poll) {
  switch (random.below(9)) {
    case 0:
    case 1: return guarded_arithmetic(random);
    case 2:
    case 3: return multiply_add(random);
    case 4: return local_memory();
    case 5: return may_poll ? own_cell(random) : publish();
    case 6: return shadowing_loop(random);
    case 7: return carry();
    default: return publish();
  }
}

Step critical_section(Random& random) {
  const Step inside = random_step(random, true);
  return {text("{{ retry: # atom.global.cas.b32 %a, [%base], 0, 1; setp.ne.u32 %p, %a, 0;\n"
               "@%p bra retry; membar.gl; # {} # ld.volatile.global.u32 %a, [%base+4]; #\n"
               "add.u32 %a, %a, %x; st.volatile.global.u32 [%base+4], %a; membar.gl;\n"
               "atom.global.exch.b32 %a, [%base], 0; }}",
               inside.ptx),
          [=](HostFrame& s) {
            inside.run(s);
            s.thread.shared += s.x;
          }};
}

}  // namespace warpwise::test
