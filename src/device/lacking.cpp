#include "device/lacking.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "passes/placement/binding.h"
#include "ptx/call_graph.h"
#include "ptx/names.h"

namespace warpwise::device {
namespace {

std::vector<ptx::Instruction> patterns_in(std::string_view list) {
  std::vector<ptx::Instruction> patterns;
  while (!list.empty()) {
    const size_t length = std::min(list.find_first_of(" \t\r\n"), list.size());
    if (length != 0) patterns.push_back({std::string(list.substr(0, length))});
    list.remove_prefix(std::min(length + 1, list.size()));
  }
  return patterns;
}

/// Other modifiers may come between the pattern's: "ld.global.nc" covers "ld.global.cg.nc.f32".
bool covers(const ptx::Instruction& pattern, const ptx::Instruction& instruction) {
  return pattern.opcode() == instruction.opcode() &&
         std::ranges::all_of(pattern.modifiers(),
                             [&](std::string_view modifier) { return instruction.has(modifier); });
}

std::string lacking_instructions(const ptx::Module& module, const ptx::Function& kernel,
                                 const spec::Gpu& gpu) {
  std::vector<ptx::Instruction> unseen = patterns_in(gpu.compute.lacks);
  std::string found;
  if (unseen.empty()) return found;
  const ptx::CallGraph graph(module, kernel);
  for (const ptx::Function* function : graph.functions()) {
    for (const ptx::Statement& statement : function->body) {
      const auto* instruction = std::get_if<ptx::Instruction>(&statement);
      if (instruction == nullptr) continue;
      if (std::erase_if(unseen,
                        [&](const auto& pattern) { return covers(pattern, *instruction); }) != 0) {
        found += (found.empty() ? "" : ", ") + instruction->mnemonic;
      }
    }
  }
  return found;
}

/// A program that has the placer linked in loads probes and placed code under its kernels' names.
bool is_the_placers(const ptx::Function& kernel) {
  return !kernel.parameters.empty() && kernel.parameters.back().name.ends_with(passes::kWordStem);
}

}  // namespace

std::string lacking_warning(const ptx::Module& module, const ptx::Function& kernel,
                            const spec::Gpu& gpu) {
  const std::string lacking = lacking_instructions(module, kernel, gpu);
  if (lacking.empty()) return "";
  return text("{}{} uses {}, which the {} does not have. It runs, but its time is a guess",
              is_the_placers(kernel) ? "the code that the placer made from " : "",
              ptx::demangle(kernel.name), lacking, gpu.name);
}

}  // namespace warpwise::device
