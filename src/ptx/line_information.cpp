#include "ptx/line_information.h"

#include <unordered_map>

#include "base/error.h"
#include "ptx/linker.h"

namespace warpwise::ptx {
namespace {

constexpr std::string_view kStrings = ".debug_str";
constexpr std::string_view kStringsLabel = "$L__debug_str";

/// Maps the module's file numbers to those in `linked`.
std::map<uint32_t, uint32_t> merge_files(const Module& module, Module& linked) {
  std::unordered_map<std::string, uint32_t> known;
  for (const auto& [number, path] : linked.files) known.emplace(path, number);
  std::map<uint32_t, uint32_t> numbers;
  for (const auto& file : module.files) {
    const auto next = static_cast<uint32_t>(linked.files.size() + 1);
    const uint32_t number = known.emplace(file.second, next).first->second;
    numbers[file.first] = number;
    linked.files[number] = file.second;
    const auto stamp = module.file_stamps.find(file.first);
    if (stamp != module.file_stamps.end()) linked.file_stamps[number] = stamp->second;
  }
  return numbers;
}

/// A section of strings has only bytes and labels, so whatever precedes a colon is a label.
void merge_strings(const Module& module, size_t module_index, Module& linked) {
  const std::string suffix = renamed_symbol("", module_index);
  std::string strings;
  for (const Section& section : module.sections) {
    if (section.name != kStrings) continue;
    for (const char c : section.text) {
      if (c == ':') {
        strings.erase(strings.find_last_not_of(" \t\n") + 1);
        strings += suffix;
      }
      strings += c;
    }
  }
  if (strings.empty()) return;
  if (linked.sections.empty()) linked.sections.push_back({std::string(kStrings)});
  linked.sections[0].text += text("\n{}{}:\n{}", kStringsLabel, suffix, strings);
}

/// `reference` is "label" or "label+offset", and the section's own name counts as a label.
std::string moved_reference(std::string_view reference, size_t module_index) {
  const std::string_view label = reference.substr(0, reference.find('+'));
  return renamed_symbol(label == kStrings ? kStringsLabel : label, module_index)
      .append(reference.substr(label.size()));
}

}  // namespace

bool is_library_header(std::string_view path) {
  const auto contains = [&](std::string_view part) {
    return path.find(part) != std::string_view::npos;
  };
  // nvcc reaches its own headers through its bin folder.
  return contains("/bin/../") || contains("-linux/include/") || contains("/include/warpwise/") ||
         contains("/triton/language/") || contains("/numba/cuda/") || contains("/nvidia/cu13/") ||
         path.starts_with("/usr/include/") || path.starts_with("/usr/lib/") ||
         path.starts_with("/usr/local/cuda");
}

void merge_line_information(Module& module, size_t module_index, Module& linked) {
  std::map<uint32_t, uint32_t> numbers = merge_files(module, linked);
  merge_strings(module, module_index, linked);
  for (Function& function : module.functions) {
    for (Statement& statement : function.body) {
      auto* loc = std::get_if<Loc>(&statement);
      if (loc == nullptr) continue;
      loc->location.file = numbers[loc->location.file];
      if (loc->inlined_at) loc->inlined_at->file = numbers[loc->inlined_at->file];
      if (!loc->function_name.empty()) {
        loc->function_name = moved_reference(loc->function_name, module_index);
      }
    }
  }
}

}  // namespace warpwise::ptx
