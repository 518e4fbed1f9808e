#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "passes/placement/stage.h"
#include "placer/layout.h"
#include "placer/space.h"

namespace warpwise::placer {

/// The modules that have been built from one kernel.
class CodeCache {
 public:
  /// Both must outlive it.
  CodeCache(const spec::Gpu& gpu, const passes::KernelArrays& kernel)
      : gpu_(gpu), kernel_(kernel) {}

  std::shared_ptr<Code> probe(const Layout& layout, Backend& backend, Effort& effort);
  /// Its record is left empty, and so is all of it for the original placement.
  Decision staged(const Space& space, const Placement& placement, const Layout& layout,
                  uint64_t stream, Backend& backend, Effort& effort);

 private:
  // A probe has no stagings. The number is the stream that owns the constants.
  using Key = std::tuple<std::vector<passes::Staging>, std::vector<bool>, uint64_t>;

  std::shared_ptr<Code> find_or_build(Key key, const Layout& layout, Backend& backend,
                                      Effort& effort);

  const spec::Gpu& gpu_;
  const passes::KernelArrays& kernel_;
  std::map<Key, std::shared_ptr<Code>> built_;
};

}  // namespace warpwise::placer
