#include "ptx/legacy.h"

#include <array>
#include <string_view>

namespace warpwise::ptx {
namespace {

struct LegacyDefault {
  std::string_view written;
  std::string_view implied;  // After the opcode.
  uint64_t last_version;     // 31 for 3.1.
};

// From each instruction's notes and errata in the PTX manual.
constexpr uint64_t kLastWithBareMad = 31;
constexpr auto kLegacyDefaults = std::to_array<LegacyDefault>({
    {"mad.f32", ".rn", kLastWithBareMad},
    {"mad.ftz.f32", ".rn", kLastWithBareMad},
    {"mad.sat.f32", ".rn", kLastWithBareMad},
    {"mad.ftz.sat.f32", ".rn", kLastWithBareMad},
    {"mad.f64", ".rn", 13},
    {"div.f32", ".approx.ftz", 13},
    {"div.f64", ".rn", 13},
    {"rcp.f32", ".approx.ftz", 13},
    {"rcp.f64", ".rn", 13},
    {"sqrt.f32", ".approx.ftz", 13},
    {"sqrt.f64", ".rn", 13},
    {"rsqrt.f32", ".approx.ftz", 13},
    {"rsqrt.f64", ".approx", 13},
    {"sin.f32", ".approx.ftz", 13},
    {"cos.f32", ".approx.ftz", 13},
    {"lg2.f32", ".approx.ftz", 13},
    {"ex2.f32", ".approx.ftz", 13},
});

void spell_out(Instruction& instruction, uint64_t version) {
  for (const LegacyDefault& row : kLegacyDefaults) {
    if (version > row.last_version || instruction.mnemonic != row.written) continue;
    instruction.mnemonic.insert(instruction.opcode().size(), row.implied);
  }
}

uint64_t version_of(const Module& module) {
  return uint64_t{10} * module.version_major + module.version_minor;
}

}  // namespace

bool has_legacy_defaults(const Module& module) { return version_of(module) <= kLastWithBareMad; }

void spell_out_legacy_defaults(Module& module) {
  if (!has_legacy_defaults(module)) return;
  const uint64_t version = version_of(module);
  for (Function& function : module.functions) {
    for (Statement& statement : function.body) {
      if (auto* instruction = std::get_if<Instruction>(&statement))
        spell_out(*instruction, version);
    }
  }
}

}  // namespace warpwise::ptx
