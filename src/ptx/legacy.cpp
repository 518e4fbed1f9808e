#include "ptx/legacy.h"

#include <algorithm>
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

bool is_bare_mad(const Instruction& instruction) {
  const auto has = [&](const char* modifier) { return instruction.has(modifier); };
  return instruction.opcode() == "mad" && (has("f32") || has("f64")) &&
         std::ranges::none_of(std::array{"rn", "rz", "rm", "rp"}, has);
}

void spell_out(Instruction& instruction, uint64_t version) {
  if (is_bare_mad(instruction)) instruction.mnemonic.insert(instruction.opcode().size(), ".rn");
  for (const LegacyDefault& row : kLegacyDefaults) {
    if (version > row.last_version || instruction.mnemonic != row.written) continue;
    instruction.mnemonic.insert(instruction.opcode().size(), row.implied);
  }
}

}  // namespace

void spell_out_legacy_defaults(Module& module) {
  const uint64_t version = uint64_t{10} * module.version_major + module.version_minor;
  if (version > kLastWithBareMad) return;
  for (Function& function : module.functions) {
    for (Statement& statement : function.body) {
      if (auto* instruction = std::get_if<Instruction>(&statement))
        spell_out(*instruction, version);
    }
  }
}

}  // namespace warpwise::ptx
