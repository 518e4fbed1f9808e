#include "passes/flow/source_map.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "ptx/line_information.h"

namespace warpwise::passes {

SourceMap::SourceMap(const ptx::Module& module, const FlowGraph& graph)
    : module_(module), graph_(graph), lines_(graph.size()) {
  std::map<ptx::SourceLocation, size_t> latest;
  size_t current = 0;
  const auto follow = [&](const ptx::Loc& loc) {
    Chain chain;
    if (loc.inlined_at) {
      const auto caller = latest.find(*loc.inlined_at);
      chain = caller != latest.end() ? chains_[caller->second] : Chain{*loc.inlined_at};
    }
    const auto file = module.files.find(loc.location.file);
    if (chain.empty() || file == module.files.end() || !ptx::is_library_header(file->second)) {
      chain.push_back(loc.location);
    }
    latest[loc.location] = chains_.size();
    // Line 0 marks code that the compiler merged from several lines.
    if (chain.back().line != 0) current = chains_.size();
    chains_.push_back(std::move(chain));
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

ptx::Position SourceMap::position_of(uint32_t block, size_t index) const {
  const ptx::Statement& statement = graph_.blocks[block].code[index];
  if (const auto* found = std::get_if<ptx::Instruction>(&statement)) return found->position;
  if (const auto* found = std::get_if<ptx::Variable>(&statement)) return found->position;
  return graph_.blocks[block].position;
}

Place SourceMap::of(uint32_t block, size_t index) const {
  return place_of(chain_at(block, index + 1).back(), position_of(block, index));
}

Place SourceMap::beginning_of(uint32_t block) const {
  size_t depth = block == 0 ? 1 : SIZE_MAX;
  const Graph predecessors = reversed(graph_.successors());
  for (const uint32_t before : predecessors[block]) {
    if (graph_.blocks[before].branch) depth = std::min(depth, last_chain(before).size());
  }
  const auto place = [&](const Chain& chain, const ptx::Position& position) {
    return place_of(chain[std::min(depth, chain.size()) - 1], position);
  };
  const std::vector<ptx::Statement>& code = graph_.blocks[block].code;
  bool merged = false;
  for (size_t index = 0; index < code.size(); ++index) {
    if (const auto* loc = std::get_if<ptx::Loc>(&code[index])) merged = loc->location.line == 0;
    if (!merged && std::holds_alternative<ptx::Instruction>(code[index])) {
      return place(chain_at(block, index), position_of(block, index));
    }
  }
  return place(last_chain(block), graph_.blocks[block].position);
}

Place SourceMap::first_ending(std::span<const uint32_t> blocks) const {
  const auto ending = [&](uint32_t block) {
    return place_of(last_chain(block).front(), graph_.blocks[block].position);
  };
  // With -G, inlined code does not say so. It is elsewhere in the file, or in another.
  const std::vector<size_t>& entry = lines_[0];
  const auto known = std::ranges::find_if(entry, [](size_t chain) { return chain != 0; });
  const Place first = place_of(chains_[known != entry.end() ? *known : 0].front(), {});
  // Blocks without a branch end with whatever the compiler moved there.
  return ending(std::ranges::min(blocks, {}, [&](uint32_t block) {
    const Place place = ending(block);
    return std::tuple(place.file != first.file || place.line < first.line,
                      !graph_.blocks[block].branch, place.line);
  }));
}

}  // namespace warpwise::passes
