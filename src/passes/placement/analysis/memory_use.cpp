#include "passes/placement/analysis/memory_use.h"

#include <algorithm>
#include <vector>

namespace warpwise::passes::analysis {
namespace {

constexpr uint32_t kNominalBytes = 16;

/// "shared::cta" is shared.
std::vector<ptx::Space> spaces_of(const ptx::Instruction& instruction) {
  std::vector<ptx::Space> spaces;
  for (const std::string_view modifier : instruction.modifiers()) {
    const std::optional<ptx::Space> space =
        ptx::space_named(modifier.substr(0, modifier.find("::")));
    if (space) spaces.push_back(*space);
  }
  return spaces;
}

/// A copy names its spaces in the order of its addresses: the target, then the source.
MemoryUse use_of_copy(const ptx::Instruction& copy, const std::vector<ptx::Space>& spaces) {
  const auto global = std::ranges::find(spaces, ptx::Space::kGlobal);
  if (global == spaces.end()) return {.space = ptx::Space::kShared, .writes = true};
  const bool is_first = global == spaces.begin();
  MemoryUse use{.operand = is_first || copy.operands.size() < 2 ? 0U : 1U,
                .space = ptx::Space::kGlobal,
                .bytes = kNominalBytes,
                .writes = is_first && !copy.has("prefetch"),
                .opaque = copy.has("tensor")};
  if (!copy.has("bulk") && copy.operands.size() > 2) {
    use.bytes = static_cast<uint32_t>(copy.operands[2].value);
  }
  return use;
}

}  // namespace

std::optional<MemoryUse> memory_use_of(const ptx::Instruction& instruction) {
  const auto address =
      std::ranges::find(instruction.operands, ptx::Operand::Kind::kAddress, &ptx::Operand::kind);
  if (address == instruction.operands.end()) return std::nullopt;
  const std::vector<ptx::Space> spaces = spaces_of(instruction);
  if (instruction.opcode() == "cp") return use_of_copy(instruction, spaces);

  MemoryUse use{.operand = static_cast<uint32_t>(address - instruction.operands.begin()),
                .space = spaces.empty() ? ptx::Space::kGeneric : spaces.front(),
                .bytes = size_of(type_of(instruction)) * vector_width_of(instruction)};
  if (instruction.is_any_of({"ld", "ldu"})) {
    use.plain = true;
    use.strong = std::ranges::any_of(instruction.modifiers(), [](std::string_view modifier) {
      return modifier == "volatile" || modifier == "relaxed" || modifier == "acquire" ||
             modifier == "mmio" || modifier == "cv";
    });
  } else if (instruction.is_any_of({"mbarrier", "ldmatrix", "stmatrix"})) {
    use.space = ptx::Space::kShared;
    use.writes = instruction.opcode() != "ldmatrix";
  } else if (instruction.is_any_of({"tex", "tld4", "txq", "suld", "suq", "sust", "sured"})) {
    use.opaque = true;
    use.writes = instruction.is_any_of({"sust", "sured"});
  } else if (instruction.opcode() == "wmma") {
    use.bytes = kNominalBytes;
    use.writes = !instruction.has("load");
  } else {
    use.plain = instruction.opcode() == "st" && !instruction.has("bulk");
    use.opaque = instruction.opcode() == "multimem";
    use.writes =
        !instruction.is_any_of({"prefetch", "prefetchu", "applypriority", "createpolicy", "fence"});
  }
  return use;
}

ptx::Type type_of(const ptx::Instruction& instruction) {
  ptx::Type type = ptx::Type::kB32;
  for (const std::string_view modifier : instruction.modifiers()) {
    type = ptx::type_named(modifier).value_or(type);
  }
  return type;
}

uint32_t vector_width_of(const ptx::Instruction& instruction) {
  if (instruction.has("v2")) return 2;
  if (instruction.has("v4")) return 4;
  return instruction.has("v8") ? 8 : 1;
}

}  // namespace warpwise::passes::analysis
