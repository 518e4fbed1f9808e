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

std::shared_ptr<Code> CodeCache::staged(const std::vector<passes::Staging>& stagings,
                                        const Layout& layout, uint64_t owner, Backend& backend,
                                        Effort& effort) {
  return find_or_build({stagings, layout.presence(), owner}, layout, backend, effort);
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
