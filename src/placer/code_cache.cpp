#include "placer/code_cache.h"

#include <algorithm>
#include <utility>

namespace warpwise::placer {
namespace {

/// Only a program that keeps making streams comes near it.
constexpr size_t kMostModules = 64;

}  // namespace

std::shared_ptr<Code> CodeCache::probe(const Layout& layout, Backend& backend, Effort& effort) {
  return find_or_build({{}, layout.presence(), 0}, layout, backend, effort);
}

Decision CodeCache::staged(const Space& space, const Placement& placement, const Layout& layout,
                           uint64_t stream, Backend& backend, Effort& effort) {
  if (placement == space.original()) return {};
  std::vector<passes::Staging> stagings;
  for (size_t index = 0; index < placement.size(); ++index) {
    const Space::Array& array = space.arrays[index];
    const spec::Route route = placement[index] == array.memories.front()
                                  ? kernel_.arrays[index].route
                                  : gpu_.memory.memories[placement[index]].route;
    const bool is_copied = route == spec::Route::kConstant || route == spec::Route::kShared;
    const bool is_rebased = is_copied || route == spec::Route::kTexture;
    stagings.push_back(
        {route, is_copied ? array.capacity : 0, is_rebased && layout.at_base(index)});
  }
  passes::Binding binding = passes::bind(kernel_, stagings, layout.extents);
  const uint64_t owner = binding.copies.empty() ? 0 : stream;
  return {find_or_build({std::move(stagings), layout.presence(), owner}, layout, backend, effort),
          std::move(binding)};
}

std::shared_ptr<Code> CodeCache::find_or_build(Key key, const Layout& layout, Backend& backend,
                                               Effort& effort) {
  if (const auto known = built_.find(key); known != built_.end()) return known->second;
  if (built_.size() == kMostModules) built_.clear();
  const std::vector<passes::Staging>& stagings = std::get<0>(key);
  // Then a probe runs with blocks of any size.
  const uint32_t registers =
      std::min(gpu_.sm.registers / gpu_.sm.max_threads_per_block, gpu_.sm.max_registers_per_thread);
  ++effort.builds;
  std::shared_ptr<Code> code =
      stagings.empty() ? backend.build(make_probe(kernel_, layout.extents, registers), false)
                       : backend.build(stage(kernel_, stagings, layout.extents), true);
  return built_.emplace(std::move(key), std::move(code)).first->second;
}

}  // namespace warpwise::placer
