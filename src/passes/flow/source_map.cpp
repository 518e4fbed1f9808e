#include "passes/flow/source_map.h"

#include <algorithm>
#include <map>

#include "ptx/line_information.h"

namespace warpwise::passes {

SourceMap::SourceMap(const ptx::Module& module, const FlowGraph& graph)
    : module_(module), graph_(graph), lines_(graph.size()) {
  std::map<ptx::SourceLocation, Lines> latest;
  Lines current;
  const auto follow = [&](const ptx::Loc& loc) {
    Lines lines{loc.location, loc.location};
    if (loc.inlined_at) {
      const Lines caller =
          latest.try_emplace(*loc.inlined_at, Lines{*loc.inlined_at, *loc.inlined_at})
              .first->second;
      const auto file = module.files.find(loc.location.file);
      const bool in_library = file != module.files.end() && ptx::is_library_header(file->second);
      lines = {in_library ? caller.innermost : loc.location, caller.outermost};
    }
    latest[loc.location] = lines;
    // Line 0 marks code that the compiler merged from several lines.
    if (lines.innermost.line != 0) current = lines;
  };
  for (const uint32_t block : graph.order) {
    if (const std::optional<ptx::Loc>& loc = graph.blocks[block].loc) follow(*loc);
    lines_[block].push_back(current);
    for (const ptx::Statement& statement : graph.blocks[block].code) {
      if (const auto* loc = std::get_if<ptx::Loc>(&statement)) follow(*loc);
      lines_[block].push_back(current);
    }
  }
}

Place SourceMap::place_of(const ptx::SourceLocation& location,
                          const ptx::Position& position) const {
  const auto file = module_.files.find(location.file);
  if (location.line == 0 || file == module_.files.end()) return {.line = position.line};
  return {file->second, location.line};
}

Place SourceMap::of(uint32_t block, size_t index) const {
  const ptx::Statement& statement = graph_.blocks[block].code[index];
  ptx::Position position = graph_.blocks[block].position;
  if (const auto* found = std::get_if<ptx::Instruction>(&statement)) position = found->position;
  if (const auto* found = std::get_if<ptx::Variable>(&statement)) position = found->position;
  return place_of(lines_[block][index + 1].innermost, position);
}

Place SourceMap::beginning_of(uint32_t block) const {
  const std::vector<ptx::Statement>& code = graph_.blocks[block].code;
  bool merged = false;
  for (size_t index = 0; index < code.size(); ++index) {
    if (const auto* loc = std::get_if<ptx::Loc>(&code[index])) merged = loc->location.line == 0;
    if (!merged && std::holds_alternative<ptx::Instruction>(code[index])) return of(block, index);
  }
  return place_of(lines_[block].back().innermost, graph_.blocks[block].position);
}

Place SourceMap::first_ending(std::span<const uint32_t> blocks) const {
  const auto ending = [&](uint32_t block) {
    return place_of(lines_[block].back().outermost, graph_.blocks[block].position);
  };
  // Blocks without a branch end with whatever the compiler moved there.
  return ending(std::ranges::min(blocks, {}, [&](uint32_t block) {
    return std::pair(!graph_.blocks[block].branch, ending(block).line);
  }));
}

}  // namespace warpwise::passes
